/* SPDX-License-Identifier: MIT */
/* Mapping the file behind a buffer, for both transports. */
#ifndef NPU_LIB_BACKING_H
#define NPU_LIB_BACKING_H

#include "npu/core/buffer.h"

/* Map @size bytes of @fd, shared, and writable unless the buffer is read-only. */
int npu_backing_map(struct npu_buffer *buffer, int fd, u64 offset, u64 size);
void npu_backing_free(struct npu_buffer *buffer);

#endif
