// SPDX-License-Identifier: MIT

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

void npu_buffer_put(struct npu_buffer *buffer)
{
	struct npu_device *device = NPU_DEVICE_OF(buffer);

	if (!buffer || !npu_ref_put(&buffer->refs))
		return;
	device->transport->buffer_destroy(buffer);
	device->memory_charged -= buffer->charged;
	device->nr_retired -= buffer->retired;
	free(buffer);
	npu_device_put(device);
}

void npu_buffer_retire(struct npu_buffer *buffer)
{
	if (!buffer)
		return;
	buffer->retired = true;
	buffer->device->nr_retired++;
	npu_buffer_put(buffer);
}

/* Get back the released buffers that only jobs hold. With @unseen, only the driver knows of them. */
static void reclaim(struct npu_device *device, bool unseen)
{
	u64 used;

	device->transport->memory_used(device, &used);
	if (device->nr_retired || unseen)
		device->drain(device);
}

static int fail_count(const char *call, const struct npu_device *device)
{
	return npu_fail(-ENOSPC, "%s: the device handle has its limit of %u buffers", call,
			device->info.max_buffers);
}

static int charge_memory(const char *call, struct npu_device *device, u64 size)
{
	if (npu_charge(&device->memory_charged, size, device->info.memory_total))
		return 0;
	if (size <= device->info.memory_total)
		reclaim(device, false);
	if (npu_charge(&device->memory_charged, size, device->info.memory_total))
		return 0;
	return npu_fail(-ENOMEM,
			"%s: out of memory: %llu bytes are wanted, and %llu of %llu are in use",
			call, size, (u64)device->memory_charged, (u64)device->info.memory_total);
}

static int create_buffer(const char *call, struct npu_device *device, u64 size, u64 charged,
			 u32 flags, bool stage_fault, struct npu_buffer **out)
{
	struct npu_buffer *buffer;
	int ret = charge_memory(call, device, charged);

	if (ret)
		return ret;
	ret = -ENOMEM;
	buffer = new_buffer(device, size);
	if (buffer) {
		buffer->charged = charged;
		buffer->shareable = flags & NPU_BUFFER_SHAREABLE;
		ret = device->transport->buffer_create(buffer, stage_fault);
	}
	if (ret == -ENOSPC || (ret == -ENOMEM && buffer && !stage_fault)) {
		reclaim(device, ret == -ENOMEM && device->transport->driver_holds_buffers);
		ret = device->transport->buffer_create(buffer, stage_fault);
	}
	if (!ret) {
		npu_ref_get(&device->refs);
		*out = buffer;
		return 0;
	}
	device->memory_charged -= charged;
	free(buffer);
	if (ret == -ENOMEM)
		return npu_fail(ret, "%s: out of memory for %llu bytes%s", call, size,
				stage_fault ? " (a staged fault)" : "");
	return ret == -ENOSPC ? fail_count(call, device) : npu_device_fail(device, call, ret);
}

int npu_buffer_create_internal(const char *call, struct npu_device *device, u64 size, bool charge,
			       struct npu_buffer **buffer)
{
	return create_buffer(call, device, size, charge ? size : 0, 0, false, buffer);
}

/* Give a new buffer to the caller. */
static int publish(const char *call, struct npu_buffer *buffer, struct npu_buffer **out)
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
	*out = buffer;
	return 0;
}

int npu_buffer_create(struct npu_device *device, uint64_t size, uint32_t flags,
		      struct npu_buffer **out)
{
	static const char call[] = "buffer_create";
	struct npu_buffer *buffer = NULL;
	int ret;

	if (!out)
		return npu_fail_null(call, "buffer");
	*out = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	if (flags & ~NPU_BUFFER_SHAREABLE)
		return npu_fail_flags(call, flags);
	ret = create_buffer(call, device, size, size, flags, npu_fault_next_buffer(), &buffer);
	return buffer ? publish(call, buffer, out) : ret;
}

int npu_buffer_import(struct npu_device *device, int fd, struct npu_buffer **out)
{
	static const char call[] = "buffer_import";
	struct npu_buffer *buffer;
	int ret;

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
		return publish(call, buffer, out);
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
	return buffer ? buffer->data : NULL;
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
