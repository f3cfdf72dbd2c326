// SPDX-License-Identifier: MIT
/* Device memory. An allocation is a buffer, and a device pointer is an address in its mapping. */

#include <inttypes.h>

#include "front.h"

int front_malloc(void **pointer, size_t size)
{
	struct npu_device *device;
	struct npu_buffer *buffer;
	int ret = FRONT_NEED(pointer) ?: front_device(&device) ?:
		  front_check(npu_buffer_create(device, size, 0, &buffer));

	if (pointer)
		*pointer = ret ? NULL : npu_buffer_data(buffer);
	return ret;
}

int front_free(void *pointer)
{
	struct npu_buffer *buffer;
	uint64_t offset;
	int ret = front_locate("the pointer", pointer, 0, &buffer, &offset);

	if (ret)
		return ret;
	if (offset)
		return front_fail(-EINVAL, "the pointer is %" PRIu64 " bytes into its allocation",
				  offset);
	npu_buffer_release(buffer);
	return 0;
}

bool front_on_device(const void *pointer)
{
	struct npu_device *device;
	struct npu_buffer *buffer;
	uint64_t offset;

	return !front_device(&device) && !npu_buffer_find(device, pointer, &buffer, &offset);
}

int front_locate(const char *name, const void *pointer, uint64_t bytes, struct npu_buffer **buffer,
		 uint64_t *offset)
{
	struct npu_device *device;
	int ret = front_device(&device);

	if (ret)
		return ret;
	if (!pointer)
		return front_fail(-EFAULT, "%s has a NULL address", name);
	if (npu_buffer_find(device, pointer, buffer, offset))
		return front_fail(-EINVAL,
				  "%s (%p) is not device memory: it is the program's, or freed",
				  name, pointer);
	if (bytes > npu_buffer_size(*buffer) - *offset)
		return front_fail(-EINVAL,
				  "%s overruns its allocation: it needs %" PRIu64
				  " bytes, and %" PRIu64 " are left",
				  name, bytes, npu_buffer_size(*buffer) - *offset);
	return 0;
}
