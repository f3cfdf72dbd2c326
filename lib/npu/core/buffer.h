/* SPDX-License-Identifier: MIT */
/* Buffers: memory that both the program and the device can reach. */
#ifndef NPU_LIB_BUFFER_H
#define NPU_LIB_BUFFER_H

#include "device.h"

struct npu_buffer {
	struct npu_device *device;
	atomic_uint refs;
	u64 size;
	/* What it counts towards the memory limit. */
	u64 charged;
	bool shareable;
	bool retired;
	/* What the sanitizer knows of it, or NULL. */
	struct npu_allocation *allocation;

	/* From the transport. */
	void *data;
	bool read_only;
	/* Both are equal for buffers that are the same memory: a handle, an address or an inode. */
	u64 identity;
	u64 file_system;
	/* The length of the mapping at @data, or 0 for memory from the heap. */
	size_t mapped;
	/* A shareable embedded buffer's memfd, in @keeper's table or else in the program's. */
	struct npu_fd_keeper *keeper;
	int fd;
};

static inline bool npu_buffer_same_memory(const struct npu_buffer *a, const struct npu_buffer *b)
{
	return a->identity == b->identity && a->file_system == b->file_system;
}

/* Flags for npu_buffer_alloc(), besides the public ones. */
enum {
	/* The buffer does not count towards the handle's memory limit. */
	NPU_BUFFER_UNCHARGED = 1 << 16,
	/* The caller can do without it, so neither wait for memory nor set a message. */
	NPU_BUFFER_OPTIONAL = 1 << 17,
	/* Have the device fail the allocation. */
	NPU_BUFFER_STAGE_FAULT = 1 << 18,
};

/* A buffer that npu_buffer_find() does not see. *@buffer is written only on success. */
int npu_buffer_alloc(const char *call, struct npu_device *device, u64 size, u32 flags,
		     struct npu_buffer **buffer);
void npu_buffer_put(struct npu_buffer *buffer);

/* Drop the owner's reference; @buffer may be NULL. */
void npu_buffer_retire(struct npu_buffer *buffer);

/* Check that @buffer is the device's, holds @size bytes at @offset and, if need be, is writable. */
int npu_buffer_check(const char *call, const char *name, const struct npu_buffer *buffer,
		     const struct npu_device *device, u64 offset, u64 size, bool written);

#endif
