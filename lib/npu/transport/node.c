// SPDX-License-Identifier: MIT
/* A node of the driver: opening it, buffers and command buffers. */

#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>
#include <xf86drm.h>

#include "backing.h"
#include "node.h"
#include "node_ring.h"
#include "npu/cmdbuf/trace_stamps.h"
#include "npu/core/fork.h"
#include "pool/pool.h"

/* PRIME gives the same handle for the same memory, and one close ends it for all. */
struct shared_handle {
	u32 handle;
	u32 users;
};

static int describe(struct npu_device *device, struct npu_node *node)
{
	struct drm_npu_query query = {};
	int ret;

	if (!npu_node_is_ours(node->fd))
		return npu_fail(-ENOENT, "device_open: %s is not a node of the npu driver",
				device->name);
	ret = npu_node_ioctl(device, DRM_IOCTL_NPU_QUERY, &query);
	if (ret)
		return npu_device_fail(device, "device_open", ret);
	node->version = query.version;
	device->cmdset = npu_cmdset_shared(query.cmd_version, query.opcodes);
	device->submit = npu_ring_probe() ? NPU_SUBMIT_RING : NPU_SUBMIT_IOCTL;
	device->info = (struct npu_device_info){
		.threads = query.threads,
		.backend = query.backend == DRM_NPU_BACKEND_KERNEL ? "kernel" : "vhost-user",
		.isa = npu_pool_isa_name(query.isa),
		.memory_total = query.memory_total,
		.timeout_ms = query.timeout_ms,
		.deadline_ms = query.deadline_ms,
		.max_buffers = query.max_buffers,
		.max_streams = query.max_queues,
		.max_cmdbufs = query.max_cmdbufs,
		.max_jobs = query.max_jobs,
		.max_slots = query.max_slots,
		.max_cmdbuf_size = query.max_cmdbuf_size,
		.max_cmd_bytes = query.max_cmd_bytes,
		.max_work = query.max_work,
	};
	return 0;
}

static void node_close(struct npu_device *device)
{
	struct npu_node *node = device->priv;

	npu_fork_forget(node->fd);
	/* A completion that has not been collected would keep the file open. */
	npu_ring_drain();
	close(node->fd);
	pthread_mutex_destroy(&node->shared_lock);
	free(node);
}

static int node_open(struct npu_device *device, u32 threads)
{
	struct npu_node *node = calloc(1, sizeof(*node));
	int ret;

	if (!node)
		return npu_fail_memory("device_open");
	node->fd = open(device->name, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (node->fd < 0) {
		ret = -errno;
		free(node);
		return npu_fail(ret, "device_open: cannot open %s: %s%s", device->name,
				strerror(-ret),
				strchr(device->name, '/') ? "" : "; give embedded or a path");
	}
	npu_fork_close_in_child(node->fd);
	pthread_mutex_init(&node->shared_lock, NULL);
	device->priv = node;
	ret = describe(device, node);
	if (ret)
		node_close(device);
	return ret;
}

static int node_memory_used(struct npu_device *device, u64 *bytes)
{
	struct drm_npu_query query = {};
	int ret = npu_node_ioctl(device, DRM_IOCTL_NPU_QUERY, &query);

	*bytes = query.memory_used;
	return ret;
}

static int compare_handles(const void *left, const void *right)
{
	const struct shared_handle *a = left, *b = right;

	return (a->handle > b->handle) - (a->handle < b->handle);
}

/* With the shared_lock held. On failure the handle had no other user. */
static int share_handle(struct npu_node *node, u32 handle)
{
	struct shared_handle key = { handle, 1 }, *entry, **found;

	found = tfind(&key, &node->shared, compare_handles);
	if (found) {
		(*found)->users++;
		return 0;
	}
	entry = malloc(sizeof(*entry));
	if (entry) {
		*entry = key;
		if (tsearch(entry, &node->shared, compare_handles))
			return 0;
	}
	free(entry);
	return -ENOMEM;
}

static void put_handle(const struct npu_buffer *buffer)
{
	struct npu_node *node = buffer->device->priv;
	struct shared_handle key = { .handle = buffer->identity }, *entry, **found;
	struct drm_gem_close gem = { .handle = key.handle };

	pthread_mutex_lock(&node->shared_lock);
	found = tfind(&key, &node->shared, compare_handles);
	entry = found ? *found : NULL;
	if (!entry || !--entry->users) {
		tdelete(&key, &node->shared, compare_handles);
		free(entry);
		npu_node_ioctl(buffer->device, DRM_IOCTL_GEM_CLOSE, &gem);
	}
	pthread_mutex_unlock(&node->shared_lock);
}

static int node_buffer_create(struct npu_buffer *buffer, bool stage_fault)
{
	struct drm_npu_bo_create create = {
		.size = npu_max(buffer->size, 1),
		.flags = stage_fault ? DRM_NPU_BO_FAULT_NOMEM : 0,
	};
	struct npu_node *node = buffer->device->priv;
	int ret = npu_node_ioctl(buffer->device, DRM_IOCTL_NPU_BO_CREATE, &create);

	if (ret)
		return ret;
	buffer->identity = create.handle;
	if (buffer->shareable) {
		pthread_mutex_lock(&node->shared_lock);
		ret = share_handle(node, create.handle);
		pthread_mutex_unlock(&node->shared_lock);
	}
	if (!ret)
		ret = npu_backing_map(buffer, node->fd, create.mmap_offset, create.size);
	if (ret)
		put_handle(buffer);
	return ret;
}

static int node_buffer_import(struct npu_buffer *buffer, int fd)
{
	struct npu_node *node = buffer->device->priv;
	struct drm_prime_handle prime = { .fd = fd };
	struct drm_npu_bo_info info = {};
	int ret;

	pthread_mutex_lock(&node->shared_lock);
	ret = npu_node_ioctl(buffer->device, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);
	if (!ret) {
		buffer->identity = prime.handle;
		ret = share_handle(node, prime.handle);
	}
	pthread_mutex_unlock(&node->shared_lock);
	info.handle = buffer->identity;
	if (!ret)
		ret = npu_node_ioctl(buffer->device, DRM_IOCTL_NPU_BO_INFO, &info);
	if (!ret) {
		buffer->size = info.size;
		buffer->read_only = info.flags & DRM_NPU_BO_READ_ONLY;
		ret = npu_backing_map(buffer, info.mmap_offset ? node->fd : fd, info.mmap_offset,
				      info.size);
	}
	if (ret && info.handle)
		put_handle(buffer);
	return ret;
}

static int node_buffer_export(struct npu_buffer *buffer, int *fd)
{
	const struct npu_node *node = buffer->device->priv;

	if (drmPrimeHandleToFD(node->fd, buffer->identity, DRM_CLOEXEC | DRM_RDWR, fd))
		return -errno;
	return 0;
}

static void node_buffer_destroy(struct npu_buffer *buffer)
{
	npu_backing_free(buffer);
	put_handle(buffer);
}

static int node_cmdbuf_create(struct npu_cmdbuf *cmdbuf, char *reason, size_t reason_size)
{
	struct drm_npu_cmdbuf_create create = {
		.commands = (uintptr_t)cmdbuf->program.commands,
		.size = cmdbuf->program.size,
		.nr_slots = cmdbuf->program.nr_slots,
	};
	int ret = npu_node_ioctl(cmdbuf->device, DRM_IOCTL_NPU_CMDBUF_CREATE, &create);
	u32 command = create.error_command;

	cmdbuf->handle = create.cmdbuf;
	if (ret && *create.reason)
		snprintf(reason, reason_size, "command %u: %s",
			 cmdbuf->traced ? npu_trace_command_index(command) : command,
			 create.reason);
	return ret;
}

static void node_cmdbuf_destroy(struct npu_cmdbuf *cmdbuf)
{
	struct drm_npu_cmdbuf_destroy destroy = { .cmdbuf = cmdbuf->handle };

	npu_node_ioctl(cmdbuf->device, DRM_IOCTL_NPU_CMDBUF_DESTROY, &destroy);
}

const struct npu_transport npu_node_transport = {
	.driver_holds_buffers = true,
	.open = node_open,
	.close = node_close,
	.memory_used = node_memory_used,
	.buffer_create = node_buffer_create,
	.buffer_import = node_buffer_import,
	.buffer_export = node_buffer_export,
	.buffer_destroy = node_buffer_destroy,
	.cmdbuf_create = node_cmdbuf_create,
	.cmdbuf_destroy = node_cmdbuf_destroy,
	.queue_create = npu_node_queue_create,
	.queue_destroy = npu_node_queue_destroy,
	.queue_submit = npu_node_queue_submit,
	.queue_wait = npu_node_queue_wait,
	.queue_abort = npu_node_queue_abort,
	.queue_reset = npu_node_queue_reset,
	.fence_export = npu_node_fence_export,
	.fence_import = npu_node_fence_import,
	.fence_destroy = npu_node_fence_destroy,
};
