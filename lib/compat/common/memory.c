// SPDX-License-Identifier: MIT
/* A device pointer is an address in a buffer's mapping. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "front.h"

#define HOST_ALIGN 256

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

int front_malloc_host(void **pointer, size_t size)
{
	int ret = FRONT_NEED(pointer);

	if (!ret && posix_memalign(pointer, HOST_ALIGN, size))
		ret = front_fail(-ENOMEM, "cannot allocate %zu bytes of host memory", size);
	return ret;
}

int front_free_host(void *pointer)
{
	struct npu_device *device;

	if (front_on_device(pointer))
		return front_fail(-EINVAL, "the pointer is device memory");
	/* A copy to it may be pending. If that fails, its stream will say so. */
	if (!front_device(&device))
		npu_device_sync(device);
	free(pointer);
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
				  "%s (%p) is not device memory: it is the host's, or freed",
				  name, pointer);
	if (bytes > npu_buffer_size(*buffer) - *offset)
		return front_fail(-EINVAL,
				  "%s overruns its allocation: it needs %" PRIu64
				  " bytes, and %" PRIu64 " are left",
				  name, bytes, npu_buffer_size(*buffer) - *offset);
	return 0;
}

/* Describe @count bytes; without a buffer if they are the host's. */
static int describe(const char *name, const void *pointer, size_t count, bool on_device,
		    struct npu_tensor *bytes)
{
	*bytes = (struct npu_tensor){ .size = sizeof(*bytes), .dtype = NPU_U8, .rank = 1,
				      .dims = { count } };
	if (on_device || !pointer)
		return front_locate(name, pointer, count, &bytes->buffer, &bytes->offset);
	if (front_on_device(pointer))
		return front_fail(-EINVAL, "%s is device memory, but the kind of copy says host",
				  name);
	return 0;
}

/* Copy @src or, without it, fill with @value. */
static int run_on_device(struct npu_stream *stream, const struct npu_tensor *dst,
			 const struct npu_tensor *src, uint8_t value)
{
	struct npu_cmdbuf *cmdbuf = NULL;
	struct npu_device *device;
	int ret = front_device(&device) ?: front_check(npu_cmdbuf_create(device, 0, &cmdbuf));

	if (!ret)
		ret = front_check((src ? npu_cmdbuf_copy(cmdbuf, src, dst) :
					 npu_cmdbuf_fill(cmdbuf, dst, value)) ?:
				  npu_cmdbuf_finalize(cmdbuf) ?: npu_stream_submit(stream, cmdbuf));
	npu_cmdbuf_release(cmdbuf);
	return ret;
}

int front_memcpy(void *dst, const void *src, size_t count, uint32_t kind, const void *handle,
		 bool wait)
{
	struct npu_stream *stream;
	struct npu_tensor to, from;
	int ret;

	if (kind > FRONT_BY_POINTERS)
		return front_fail(-EDOM, "%u is no kind of copy", kind);
	if (!count)
		return front_stream_check(handle);
	if (kind == FRONT_BY_POINTERS)
		kind = front_on_device(dst) * FRONT_HOST_TO_DEVICE +
		       front_on_device(src) * FRONT_DEVICE_TO_HOST;
	ret = describe("the destination", dst, count, kind & FRONT_HOST_TO_DEVICE, &to) ?:
	      describe("the source", src, count, kind & FRONT_DEVICE_TO_HOST, &from) ?:
	      front_stream_enter(handle, &stream);
	if (ret)
		return ret;

	if (kind == FRONT_HOST_TO_DEVICE) {
		ret = front_check(npu_stream_upload(stream, to.buffer, to.offset, src, count));
	} else if (kind == FRONT_DEVICE_TO_HOST) {
		ret = front_check(npu_stream_download(stream, dst, from.buffer, from.offset,
						      count));
	} else if (kind == FRONT_DEVICE_TO_DEVICE) {
		ret = dst == src ? 0 : run_on_device(stream, &to, &from, 0);
	} else {
		ret = front_check(npu_stream_sync(stream));
		if (!ret)
			memmove(dst, src, count);
	}
	return front_stream_leave(handle, ret) ?: wait ? front_check(npu_stream_sync(stream)) : 0;
}

int front_memset(void *dst, int value, size_t count, const void *handle, bool wait)
{
	struct npu_stream *stream;
	struct npu_tensor to;
	int ret;

	if (!count)
		return front_stream_check(handle);
	ret = describe("the destination", dst, count, true, &to) ?:
	      front_stream_enter(handle, &stream) ?:
	      front_stream_leave(handle, run_on_device(stream, &to, NULL, value));
	return ret || !wait ? ret : front_check(npu_stream_sync(stream));
}
