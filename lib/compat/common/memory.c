// SPDX-License-Identifier: MIT
/* Device memory. An allocation is a buffer, and a device pointer is an address in its mapping. */

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "front.h"

const char *front_slack_variable;

static int add_slack(size_t size, uint64_t *total)
{
	const char *text = front_slack_variable ? getenv(front_slack_variable) : NULL;
	char *end;

	*total = size;
	if (!text || !*text)
		return 0;
	if (!isdigit((unsigned char)*text) ||
	    __builtin_add_overflow(size, strtoull(text, &end, 10), total) || *end)
		return front_fail(-EINVAL, "%s is \"%s\"; it must be a number of bytes",
				  front_slack_variable, text);
	return 0;
}

static int overrun(const char *name, uint64_t bytes, uint64_t left)
{
	front_fail(-EINVAL, "%s overruns its allocation: it needs %" PRIu64 " bytes, and %" PRIu64
		   " are left", name, bytes, left);
	if (front_slack_variable)
		front_fail(-EINVAL, "%s. %s=BYTES adds room behind each allocation",
			   front_message(), front_slack_variable);
	return -EINVAL;
}

int front_malloc(void **pointer, size_t size)
{
	struct npu_device *device;
	struct npu_buffer *buffer;
	uint64_t total;
	int ret = FRONT_NEED(pointer) ?: add_slack(size, &total) ?: front_device(&device) ?:
		  front_check(npu_buffer_create(device, total, 0, &buffer));

	if (!ret)
		npu_sanitizer_note(NPU_NOTE_DEVICE_MEMORY, npu_buffer_data(buffer), size);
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
	npu_sanitizer_note(NPU_NOTE_FREED, pointer, 0);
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
	if (npu_buffer_find(device, pointer, buffer, offset)) {
		npu_sanitizer_note(NPU_NOTE_USED, pointer, 0);
		return front_fail(-EINVAL,
				  "%s (%p) is not device memory: it is the program's, or freed",
				  name, pointer);
	}
	if (bytes > npu_buffer_size(*buffer) - *offset)
		return overrun(name, bytes, npu_buffer_size(*buffer) - *offset);
	return 0;
}
