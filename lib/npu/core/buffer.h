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

	/* From the transport. */
	void *data;
	bool read_only;
	/* Equal for buffers that are the same memory. */
	u64 identity;
	size_t mapped;
	int fd;
};

/* A buffer of the library's own, which npu_buffer_find() and the staged faults do not see. */
int npu_buffer_create_internal(const char *call, struct npu_device *device, u64 size, bool charge,
			       struct npu_buffer **buffer);
void npu_buffer_put(struct npu_buffer *buffer);

/* Drop the owner's reference; @buffer may be NULL. */
void npu_buffer_retire(struct npu_buffer *buffer);

/* Check that @buffer is the device's, holds @size bytes at @offset and, if need be, is writable. */
int npu_buffer_check(const char *call, const char *name, const struct npu_buffer *buffer,
		     const struct npu_device *device, u64 offset, u64 size, bool written);

#endif
