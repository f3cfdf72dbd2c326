/* SPDX-License-Identifier: MIT */
#ifndef NPU_TENSORFILE_UTIL_H
#define NPU_TENSORFILE_UTIL_H

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define __printf(string, first) __attribute__((__format__(__printf__, string, first)))
#define __noreturn __attribute__((__noreturn__))

#endif /* NPU_TENSORFILE_UTIL_H */
