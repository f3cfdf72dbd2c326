/* SPDX-License-Identifier: MIT */
#ifndef NPU_DECODE_H
#define NPU_DECODE_H

#include <stdbool.h>
#include <stdio.h>

bool npu_dump_has_magic(const void *data, size_t size);

/* Print as much of a dump as makes sense. Returns NULL, or what is wrong with the rest. */
const char *npu_dump_decode(FILE *out, const void *data, size_t size);

#endif /* NPU_DECODE_H */
