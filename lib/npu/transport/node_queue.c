// SPDX-License-Identifier: MIT
/* A stream on a node, which is one queue of the driver. */

#include <sys/eventfd.h>
#include <unistd.h>
#include <xf86drm.h>

#include "node.h"
#include "node_ring.h"

struct queue {
	u32 id;

	/* Under the stream's submit_lock: the arguments of the jobs that are being submitted. */
	NPU_ARRAY(struct npu_node_submit) submits;
	NPU_ARRAY(struct drm_npu_binding) bindings;
};

int npu_node_queue_create(struct npu_stream *stream, u32 priority)
{
	struct npu_device *device = stream->device;
	struct drm_npu_queue_create create = {
		.flags = DRM_NPU_QUEUE_EVENTFD,
		.priority = priority,
		.timeout_ms = device->info.timeout_ms,
		.deadline_ms = device->info.deadline_ms,
		.eventfd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	struct queue *queue;
	int ret;

	if (create.eventfd < 0)
		return -errno;
	queue = calloc(1, sizeof(*queue));
	ret = queue ? npu_node_ioctl(device, DRM_IOCTL_NPU_QUEUE_CREATE, &create) : -ENOMEM;
	if (ret) {
		free(queue);
		close(create.eventfd);
		return ret;
	}
	queue->id = create.queue;
	stream->priv = queue;
	stream->eventfd = create.eventfd;
	return 0;
}

static int control(struct npu_stream *stream, u32 request)
{
	const struct queue *queue = stream->priv;
	struct drm_npu_queue_id id = { .queue = queue->id };

	return npu_node_ioctl(stream->device, request, &id);
}

void npu_node_queue_destroy(struct npu_stream *stream)
{
	struct queue *queue = stream->priv;

	control(stream, DRM_IOCTL_NPU_QUEUE_DESTROY);
	free(queue->submits.items);
	free(queue->bindings.items);
	free(queue);
}

int npu_node_queue_abort(struct npu_stream *stream)
{
	return control(stream, DRM_IOCTL_NPU_QUEUE_ABORT);
}

int npu_node_queue_reset(struct npu_stream *stream)
{
	return control(stream, DRM_IOCTL_NPU_QUEUE_RESET);
}

static u32 count_slots(const struct npu_request *request)
{
	return request->cmdbuf ? request->cmdbuf->program.nr_slots : 0;
}

static void translate(const struct npu_request *request, struct npu_node_submit *submit,
		      struct drm_npu_binding *bindings)
{
	u32 nr_slots = count_slots(request);

	submit->args = (struct drm_npu_submit){
		.cmdbuf = request->cmdbuf ? request->cmdbuf->handle : 0,
		.fault = request->fault,
		.fault_ms = request->fault_ms,
		.bindings = { sizeof(*bindings), nr_slots, (uintptr_t)bindings },
	};
	for (u32 i = 0; i < nr_slots; i++) {
		const struct npu_slot_binding *binding = &request->bindings[i];

		bindings[i].handle = binding->buffer ? binding->buffer->identity : 0;
		bindings[i].inline_size = binding->inline_size;
		bindings[i].offset = binding->offset;
		memcpy(bindings[i].data, binding->data, sizeof(bindings[i].data));
	}
	if (request->after) {
		const struct queue *other = request->after->priv;
		struct drm_npu_after *after = &submit->after;

		*after = (struct drm_npu_after){ .queue = other->id, .seq = request->after_seq };
		submit->args.after = (struct drm_npu_array){ sizeof(*after), 1, (uintptr_t)after };
	}
	if (request->fence) {
		struct drm_npu_sync *sync = &submit->in_sync;

		*sync = (struct drm_npu_sync){ .handle = request->fence };
		submit->args.in_syncs = (struct drm_npu_array){ sizeof(*sync), 1, (uintptr_t)sync };
	}
}

static int submit_by_ring(struct npu_device *device, const struct npu_node_submit *submits,
			  u32 count, u32 *accepted)
{
	const struct npu_node *node = device->priv;
	u32 cmd_op = node->version >= 2 ? DRM_NPU_URING_ENQUEUE : DRM_IOCTL_NPU_SUBMIT;
	bool forbidden = false;
	int ret = npu_ring_submit(node->fd, cmd_op, submits, count, accepted, &forbidden);

	if (forbidden)
		device->submit = NPU_SUBMIT_IOCTL;
	return ret;
}

int npu_node_queue_submit(struct npu_stream *stream, u64 first_seq,
			  const struct npu_request *requests, u32 count, u32 *accepted)
{
	struct queue *queue = stream->priv;
	size_t nr_bindings = 0;
	int ret = 0;

	for (u32 i = 0; i < count; i++)
		nr_bindings += count_slots(&requests[i]);
	if (!npu_array_reserve(&queue->submits, count) ||
	    !npu_array_reserve(&queue->bindings, nr_bindings + 1))
		return -ENOMEM;
	nr_bindings = 0;
	for (u32 i = 0; i < count; i++) {
		struct npu_node_submit *submit = &queue->submits.items[i];

		translate(&requests[i], submit, queue->bindings.items + nr_bindings);
		submit->args.queue = queue->id;
		submit->args.seq = first_seq + i;
		nr_bindings += count_slots(&requests[i]);
	}

	if (!strcmp(stream->device->submit, NPU_SUBMIT_RING))
		ret = submit_by_ring(stream->device, queue->submits.items, count, accepted);
	while (!ret && *accepted < count) {
		ret = npu_node_ioctl(stream->device, DRM_IOCTL_NPU_SUBMIT,
				     &queue->submits.items[*accepted].args);
		*accepted += !ret;
	}
	return ret;
}

int npu_node_queue_wait(struct npu_stream *stream, u64 seq, u64 until,
			struct npu_queue_state *state)
{
	const struct queue *queue = stream->priv;
	struct drm_npu_queue_wait wait = {
		.queue = queue->id,
		.seq = seq,
		.timeout_ns = (s64)npu_min(until, INT64_MAX),
	};
	int ret = npu_node_ioctl(stream->device, DRM_IOCTL_NPU_QUEUE_WAIT, &wait);

	*state = (struct npu_queue_state){ wait.finished, wait.error_seq, -(int)wait.error,
					   wait.error_command };
	return ret;
}

int npu_node_fence_export(struct npu_device *device, struct npu_stream *stream, u64 seq, int result,
			  int *fd)
{
	const struct npu_node *node = device->priv;
	struct drm_npu_queue_fence fence = { .error = -result };
	int ret;

	if (node->version < 2)
		return -EOPNOTSUPP;
	if (stream) {
		const struct queue *queue = stream->priv;

		fence = (struct drm_npu_queue_fence){ .queue = queue->id, .seq = seq };
	}
	ret = npu_node_ioctl(device, DRM_IOCTL_NPU_QUEUE_FENCE, &fence);
	if (!ret)
		*fd = fence.fd;
	return ret;
}

/* A job can only wait for a syncobj, so the sync_file's fence is put into a new one. */
int npu_node_fence_import(struct npu_device *device, int fd, u32 *fence)
{
	const struct npu_node *node = device->priv;
	int ret;

	if (drmSyncobjCreate(node->fd, 0, fence))
		return -errno;
	if (!drmSyncobjImportSyncFile(node->fd, *fence, fd))
		return 0;
	ret = -errno;
	npu_node_fence_destroy(device, *fence);
	return ret;
}

void npu_node_fence_destroy(struct npu_device *device, u32 fence)
{
	const struct npu_node *node = device->priv;

	drmSyncobjDestroy(node->fd, fence);
}
