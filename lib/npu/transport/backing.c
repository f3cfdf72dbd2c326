// SPDX-License-Identifier: MIT
/* Mapping the file behind a buffer, for both transports. */

#include <sys/mman.h>

#include "backing.h"

int npu_backing_map(struct npu_buffer *buffer, int fd, u64 offset, u64 size)
{
	void *data = mmap(NULL, size, PROT_READ | (buffer->read_only ? 0 : PROT_WRITE), MAP_SHARED,
			  fd, (off_t)offset);

	if (data == MAP_FAILED)
		return -errno;
	/* A child's copy of the mapping would keep a node's memory and its file alive. */
	if (buffer->device->transport->driver_holds_buffers)
		madvise(data, size, MADV_DONTFORK);
	buffer->data = data;
	buffer->mapped = size;
	return 0;
}

void npu_backing_free(struct npu_buffer *buffer)
{
	/* The sanitizer may have taken the mapping. */
	if (buffer->mapped)
		munmap(buffer->data, buffer->mapped);
}
