/* SPDX-License-Identifier: MIT */
#ifndef NPU_VHOST_LOG_H
#define NPU_VHOST_LOG_H

/* Write a line to stderr, unless there have been many of late: a guest can cause them at will. */
void npu_vhost_log(const char *format, ...) __attribute__((__format__(printf, 1, 2)));

/* Log the message, and evaluate to -@error. */
#define npu_vhost_fail(error, ...) (npu_vhost_log(__VA_ARGS__), -(error))

#endif
