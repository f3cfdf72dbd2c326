// SPDX-License-Identifier: MIT
/*
 * Creating, sharing and finding buffers.
 *
 * A buffer that its owner has released is "retired": it lives on while command buffers and jobs
 * refer to it. Before an allocation fails for lack of memory, it takes back what the streams only
 * keep for reuse, and waits for the jobs that hold retired buffers.
 */

#include <search.h>

#include "buffer.h"
#include "fault.h"

/* Buffers are equal if they overlap, so a one-byte key finds the buffer around it. */
static int compare_addresses(const void *left, const void *right)
{
	const struct npu_buffer *a = left, *b = right;
	uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;

	if (a_start < b_start)
		return b_start - a_start < a->size ? 0 : -1;
	return a_start == b_start || a_start - b_start < b->size ? 0 : 1;
}

static struct npu_buffer *new_buffer(struct npu_device *device, u64 size)
{
	struct npu_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return NULL;
	buffer->device = device;
	buffer->refs = 1;
	buffer->size = size;
	buffer->fd = -1;
	return buffer;
}

static void free_buffer(struct npu_buffer *buffer)
{
	struct npu_device *device = buffer->device;

	npu_defer_cancel();
	npu_hook(device, buffer_freeing, buffer);
	device->transport->buffer_destroy(buffer);
	device->memory_charged -= buffer->charged;
	device->nr_retired -= buffer->retired;
	free(buffer);
	npu_device_put(device);
}

void npu_buffer_put(struct npu_buffer *buffer)
{
	if (buffer && npu_ref_put(&buffer->refs))
		free_buffer(buffer);
}

void npu_buffer_retire(struct npu_buffer *buffer)
{
	if (!buffer)
		return;
	buffer->retired = true;
	buffer->device->nr_retired++;
	npu_buffer_put(buffer);
}

static void reclaim(struct npu_device *device)
{
	u64 used;

	device->trim(device);
	device->transport->memory_used(device, &used);
	if (device->nr_retired)
		device->drain(device);
}

static int fail_count(const char *call, const struct npu_device *device)
{
	return npu_fail(-ENOSPC, "%s: the device handle has its limit of %u buffers", call,
			device->info.max_buffers);
}

/* Try once to create the buffer. This never waits, and sets no message. */
static int try_create(struct npu_device *device, u64 size, u32 flags, struct npu_buffer **out)
{
	u64 charged = flags & NPU_BUFFER_UNCHARGED ? 0 : size;
	struct npu_buffer *buffer;
	int ret = -ENOMEM;

	if (!npu_charge(&device->memory_charged, charged, device->info.memory_total))
		return ret;
	buffer = new_buffer(device, size);
	if (buffer) {
		buffer->charged = charged;
		buffer->shareable = flags & NPU_BUFFER_SHAREABLE;
		ret = device->transport->buffer_create(buffer, flags & NPU_BUFFER_STAGE_FAULT);
	}
	if (ret) {
		device->memory_charged -= charged;
		free(buffer);
		return ret;
	}
	npu_ref_get(&device->refs);
	*out = buffer;
	return 0;
}

int npu_buffer_alloc(const char *call, struct npu_device *device, u64 size, u32 flags,
		     struct npu_buffer **out)
{
	u64 total = device->info.memory_total;
	int ret = try_create(device, size, flags, out);

	if (flags & NPU_BUFFER_OPTIONAL)
		return ret;
	if (ret == -ENOMEM && (flags & NPU_BUFFER_STAGE_FAULT))
		return npu_fail(ret, "%s: out of memory for %llu bytes (a staged fault)", call,
				size);
	if (ret == -ENOSPC || (ret == -ENOMEM && size <= total)) {
		reclaim(device);
		ret = try_create(device, size, flags, out);
	}
	if (ret == -ENOMEM && device->transport->driver_holds_buffers &&
	    size <= total - device->memory_charged) {
		device->drain(device);
		ret = try_create(device, size, flags, out);
	}
	if (ret == -ENOMEM && size > total - device->memory_charged)
		return npu_fail(ret,
				"%s: out of memory: %llu bytes are wanted, and %llu of %llu are in use",
				call, size, (u64)device->memory_charged, total);
	if (ret == -ENOMEM)
		return npu_fail(ret, "%s: out of memory for %llu bytes", call, size);
	if (ret == -ENOSPC)
		return fail_count(call, device);
	return ret ? npu_device_fail(device, call, ret) : 0;
}

/* Give a new buffer to the caller. */
static int publish(const char *call, struct npu_buffer *buffer, bool imported,
		   struct npu_buffer **out)
{
	struct npu_device *device = buffer->device;
	void *node;

	pthread_mutex_lock(&device->lock);
	node = tsearch(buffer, &device->buffers, compare_addresses);
	pthread_mutex_unlock(&device->lock);
	if (!node) {
		npu_buffer_put(buffer);
		return npu_fail_memory(call);
	}
	npu_hook(device, buffer_published, buffer, imported);
	*out = buffer;
	return 0;
}

int npu_buffer_create(struct npu_device *device, uint64_t size, uint32_t flags,
		      struct npu_buffer **out)
{
	static const char call[] = "buffer_create";
	struct npu_buffer *buffer = NULL;
	int ret;

	npu_defer_cancel();
	if (!out)
		return npu_fail_null(call, "buffer");
	*out = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	if (flags & ~NPU_BUFFER_SHAREABLE)
		return npu_fail_flags(call, flags);
	if (npu_fault_next_buffer())
		flags |= NPU_BUFFER_STAGE_FAULT;
	ret = npu_buffer_alloc(call, device, size, flags, &buffer);
	return buffer ? publish(call, buffer, false, out) : ret;
}

int npu_buffer_import(struct npu_device *device, int fd, struct npu_buffer **out)
{
	static const char call[] = "buffer_import";
	struct npu_buffer *buffer;
	int ret;

	npu_defer_cancel();
	if (!out)
		return npu_fail_null(call, "buffer");
	*out = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	buffer = new_buffer(device, 0);
	if (!buffer)
		return npu_fail_memory(call);
	ret = device->transport->buffer_import(buffer, fd);
	if (!ret) {
		npu_ref_get(&device->refs);
		return publish(call, buffer, true, out);
	}
	free(buffer);
	if (ret == -EINVAL || ret == -EBADF)
		return npu_fail(-EINVAL, "%s: fd %d is not %s", call, fd,
				ret == -EBADF ? "open" : "a dma-buf that this device can use");
	return ret == -ENOSPC ? fail_count(call, device) : npu_device_fail(device, call, ret);
}

int npu_buffer_export(struct npu_buffer *buffer, int *fd)
{
	static const char call[] = "buffer_export";
	int ret = npu_device_check(call, "buffer", NPU_DEVICE_OF(buffer));

	npu_defer_cancel();
	if (ret)
		return ret;
	if (!fd)
		return npu_fail_null(call, "fd");
	if (!buffer->shareable)
		return npu_fail(-EINVAL, "%s: buffer was not created with NPU_BUFFER_SHAREABLE",
				call);
	ret = buffer->device->transport->buffer_export(buffer, fd);
	return ret ? npu_device_fail(buffer->device, call, ret) : 0;
}

void npu_buffer_release(struct npu_buffer *buffer)
{
	if (!buffer || npu_device_inherited(buffer->device))
		return;
	pthread_mutex_lock(&buffer->device->lock);
	tdelete(buffer, &buffer->device->buffers, compare_addresses);
	pthread_mutex_unlock(&buffer->device->lock);
	npu_buffer_retire(buffer);
}

void *npu_buffer_data(const struct npu_buffer *buffer)
{
	return buffer && !npu_device_inherited(buffer->device) ? buffer->data : NULL;
}

uint64_t npu_buffer_size(const struct npu_buffer *buffer)
{
	return buffer ? buffer->size : 0;
}

int npu_buffer_find(struct npu_device *device, const void *pointer, struct npu_buffer **buffer,
		    uint64_t *offset)
{
	static const char call[] = "buffer_find";
	const struct npu_buffer key = { .data = (void *)pointer };
	int ret = npu_device_check_handle(call, "device", device);
	struct npu_buffer **node;

	if (ret)
		return ret;
	if (!buffer)
		return npu_fail_null(call, "buffer");
	pthread_mutex_lock(&device->lock);
	node = tfind(&key, &device->buffers, compare_addresses);
	*buffer = node ? *node : NULL;
	if (node && offset)
		*offset = (uintptr_t)pointer - (uintptr_t)(*node)->data;
	pthread_mutex_unlock(&device->lock);
	return node ? 0 : npu_fail(-ENOENT, "%s: %p is in no buffer of this device", call, pointer);
}

int npu_buffer_check(const char *call, const char *name, const struct npu_buffer *buffer,
		     const struct npu_device *device, u64 offset, u64 size, bool written)
{
	if (!buffer)
		return npu_fail(-EINVAL, "%s: %s has no buffer", call, name);
	if (buffer->device != device)
		return npu_fail(npu_device_inherited(buffer->device) ? -EBADF : -EINVAL,
				"%s: the buffer of %s belongs to another device handle", call,
				name);
	if (offset > buffer->size || size > buffer->size - offset)
		return npu_fail(-EINVAL,
				"%s: %s needs %llu bytes at offset %llu, but its buffer has %llu bytes",
				call, name, size, offset, buffer->size);
	if (written && buffer->read_only)
		return npu_fail(-EACCES, "%s: %s is written, but its buffer is read-only", call,
				name);
	return 0;
}
