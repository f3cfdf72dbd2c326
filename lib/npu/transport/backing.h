/* SPDX-License-Identifier: MIT */
/* The memory behind buffers, where it is not the driver's own. */
#ifndef NPU_LIB_BACKING_H
#define NPU_LIB_BACKING_H

#include "npu/core/buffer.h"

/* Zeroed memory of this process; in a sealed memfd if the buffer is shareable. */
int npu_backing_create(struct npu_buffer *buffer);

/* All of a dma-buf or a sealed memfd. */
int npu_backing_import(struct npu_buffer *buffer, int fd);

/* Map @size bytes of @fd, shared, and writable unless the buffer is read-only. */
int npu_backing_map(struct npu_buffer *buffer, int fd, u64 offset, u64 size);

/* Undo any of the three. */
void npu_backing_free(struct npu_buffer *buffer);

#endif
