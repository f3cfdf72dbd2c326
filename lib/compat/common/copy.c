// SPDX-License-Identifier: MIT
/*
 * Copies and fills of bytes.
 *
 * Programs count on an "asynchronous" call to block whenever the vendors' runtimes do:
 *
 * from                   to                 on return
 * device                 device             the copy is queued
 * device                 pinned             the copy is queued
 * device                 pageable           the data has arrived
 * pinned or pageable     device             the source has been read, and the copy is queued
 * pinned or pageable     pinned or pageable the data has arrived
 *
 * A fill of device memory is queued, and one of pinned memory is done on return. A fill of pageable
 * memory is refused, because such a pointer cannot be told from one to freed device memory.
 */

#include <string.h>

#include "front.h"

/* Check @count bytes at @pointer and describe them. The tensor has a buffer if @on_device. */
static int describe(const char *name, const void *pointer, size_t count, bool on_device,
		    struct npu_tensor *bytes)
{
	size_t pinned;

	*bytes = (struct npu_tensor){ .size = sizeof(*bytes), .dtype = NPU_U8, .rank = 1,
				      .dims = { count } };
	if (on_device || !pointer)
		return front_locate(name, pointer, count, &bytes->buffer, &bytes->offset);
	npu_sanitizer_note(NPU_NOTE_USED, pointer, 0);
	if (front_on_device(pointer))
		return front_fail(-EINVAL, "%s is device memory, but the kind of copy says host",
				  name);
	pinned = front_pinned_bytes(pointer);
	if (pinned && count > pinned)
		return front_fail(-EINVAL,
				  "%s overruns its allocation: it needs %zu bytes of the %zu left",
				  name, count, pinned);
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
		 enum front_wait wait)
{
	struct npu_stream *stream;
	struct npu_tensor to, from;
	bool to_device, from_device, unpromised;
	int ret;

	if (kind > FRONT_BY_POINTERS)
		return front_fail(-EDOM, "%u is no kind of copy", kind);
	if (!count)
		return front_stream_check(handle);
	if (kind == FRONT_BY_POINTERS) {
		to_device = front_on_device(dst);
		from_device = front_on_device(src);
	} else {
		to_device = kind == FRONT_HOST_TO_DEVICE || kind == FRONT_DEVICE_TO_DEVICE;
		from_device = kind == FRONT_DEVICE_TO_HOST || kind == FRONT_DEVICE_TO_DEVICE;
	}
	ret = describe("the destination", dst, count, to_device, &to) ?:
	      describe("the source", src, count, from_device, &from);
	if (ret)
		return ret;
	if (!to_device && !from_device) {
		ret = front_stream_wait(handle, NPU_FOREVER);
		if (!ret)
			memmove(dst, src, count);
		return ret;
	}

	/* An upload of pageable memory waits for the earlier work, but may itself arrive later. */
	unpromised = wait == FRONT_FINISHED_UNPROMISED && to_device && !front_pinned_bytes(src);
	if (unpromised && !from_device)
		ret = front_stream_wait(handle, NPU_FOREVER);
	ret = ret ?: front_stream_enter(handle, &stream);
	if (ret)
		return ret;
	if (!from_device)
		ret = front_check(npu_stream_upload(stream, to.buffer, to.offset, src, count));
	else if (!to_device)
		ret = front_check(npu_stream_download(stream, dst, from.buffer, from.offset,
						      count));
	else if (dst != src)
		ret = run_on_device(stream, &to, &from, 0);
	front_stream_leave(handle, ret);
	/* Wait after a failure too, because the first part of the copy may be under way. */
	if (unpromised)
		ret = front_stream_wait_unpromised() ?: ret;
	else if (wait || (!to_device && !front_pinned_bytes(dst)))
		ret = front_stream_wait(handle, NPU_FOREVER) ?: ret;
	return ret;
}

int front_memset(void *dst, int value, size_t count, const void *handle, enum front_wait wait)
{
	bool pinned = front_pinned_bytes(dst);
	struct npu_stream *stream;
	struct npu_tensor to;
	int ret;

	if (!count)
		return front_stream_check(handle);
	ret = describe("the destination", dst, count, !pinned, &to);
	if (!ret && !pinned)
		ret = front_stream_enter(handle, &stream) ?:
		      front_stream_leave(handle, run_on_device(stream, &to, NULL, value));
	if (!ret && wait == FRONT_FINISHED_UNPROMISED && !pinned)
		ret = front_stream_wait_unpromised();
	else if (!ret && (wait || pinned))
		ret = front_stream_wait(handle, NPU_FOREVER);
	if (!ret && pinned)
		memset(dst, value, count);
	return ret;
}
