/* SPDX-License-Identifier: MIT */
/* The memory behind the embedded device's buffers. */
#ifndef NPU_LIB_EMBEDDED_MEMORY_H
#define NPU_LIB_EMBEDDED_MEMORY_H

#include "fd_keeper.h"
#include "npu/core/buffer.h"

struct npu_embedded_memory {
	/* The bytes of the machine, or the limit of the process's cgroup if that is lower. */
	u64 total;
	bool in_cgroup;
	/* Held from a look at the cgroup until the new buffer's pages are counted there. */
	pthread_mutex_t cgroup_lock;
	/* The bytes that may be allocated before the next look. */
	u64 allowance;
	struct npu_fd_keepers keepers;
};

void npu_embedded_memory_init(struct npu_embedded_memory *memory);
void npu_embedded_memory_destroy(struct npu_embedded_memory *memory);

/* Give @buffer zeroed memory, which is a sealed memfd if the buffer is shareable. */
int npu_embedded_memory_create(struct npu_embedded_memory *memory, struct npu_buffer *buffer);

/* Give @buffer all of a dma-buf or of a sealed memfd. */
int npu_embedded_memory_import(struct npu_buffer *buffer, int fd);

int npu_embedded_memory_export(struct npu_buffer *buffer, int *fd);
void npu_embedded_memory_free(struct npu_buffer *buffer);

#endif
