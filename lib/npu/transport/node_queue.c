// SPDX-License-Identifier: MIT
/*
 * A stream on a node: one queue and one io_uring.
 *
 * The ring carries the submits and their refusals. Results are read with the wait ioctl: a CQE is
 * posted by the thread that submitted, which may be busy or gone when another one waits.
 */

#include <liburing.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "node.h"

struct submit {
	struct drm_npu_submit args;
	struct drm_npu_after after;
};

/* But for the id, under the stream's submit_lock. */
struct queue {
	u32 id;
	bool has_ring;
	struct io_uring ring;

	NPU_ARRAY(struct submit) submits;
	NPU_ARRAY(struct drm_npu_binding) bindings;
};

static int open_ring(struct io_uring *ring, u32 entries)
{
	/* The CQ, twice as long, holds all that can be in flight. Nobody waits for it: no IPIs. */
	return io_uring_queue_init(entries, ring,
				   IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN);
}

const char *npu_node_probe_submit(void)
{
	struct io_uring ring;
	bool allowed;

	if (open_ring(&ring, 1))
		return "ioctl";
	allowed = io_uring_get_events(&ring) >= 0;
	io_uring_queue_exit(&ring);
	return allowed ? "io_uring" : "ioctl";
}

static void close_ring(struct queue *queue)
{
	if (queue->has_ring)
		io_uring_queue_exit(&queue->ring);
	queue->has_ring = false;
}

static int add_ring(struct npu_device *device, struct queue *queue)
{
	int ret;

	if (strcmp(device->submit, "io_uring") != 0)
		return 0;
	ret = open_ring(&queue->ring, device->info.max_jobs);
	queue->has_ring = !ret;
	if (ret == -EMFILE || ret == -ENFILE)
		return ret;
	/* A sandbox that was entered after the open, or the limit on locked memory. */
	if (ret)
		device->submit = "ioctl";
	return 0;
}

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
	ret = queue ? add_ring(device, queue) : -ENOMEM;
	if (!ret)
		ret = npu_node_ioctl(device, DRM_IOCTL_NPU_QUEUE_CREATE, &create);
	if (ret) {
		if (queue)
			close_ring(queue);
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
	close_ring(queue);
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

static void translate(const struct npu_request *request, struct submit *submit,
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
}

static void add_sqe(struct io_uring *ring, int fd, const struct drm_npu_submit *args)
{
	const struct drm_npu_uring_cmd payload = { .ptr = (uintptr_t)args, .size = sizeof(*args) };
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	/* The SQ is empty between submits, and as long as the largest. */
	if (!sqe)
		__builtin_trap();
	memset(sqe, 0, sizeof(*sqe));
	sqe->opcode = IORING_OP_URING_CMD;
	sqe->fd = fd;
	sqe->cmd_op = DRM_IOCTL_NPU_SUBMIT;
	sqe->user_data = args->seq;
	memcpy((u8 *)sqe + offsetof(struct io_uring_sqe, cmd), &payload, sizeof(payload));
}

/*
 * Empty the CQ. A refusal is posted before the system call returns, and after one, the gap in the
 * sequence refuses the rest. Returns the first, having cut *accepted down to the jobs before it.
 */
static int find_refusal(struct io_uring *ring, u64 first_seq, u32 *accepted)
{
	struct io_uring_cqe *cqe;
	int ret = 0;

	while (!io_uring_peek_cqe(ring, &cqe)) {
		if (cqe->res < 0 && cqe->user_data - first_seq < *accepted) {
			*accepted = cqe->user_data - first_seq;
			ret = cqe->res;
		}
		io_uring_cqe_seen(ring, cqe);
	}
	return ret;
}

/* If the ring itself fails it is closed, and the jobs that it has not taken are left over. */
static int submit_by_ring(struct npu_stream *stream, u64 first_seq, u32 count, u32 *accepted)
{
	const struct npu_node *node = stream->device->priv;
	struct queue *queue = stream->priv;
	int ret;

	for (u32 i = 0; i < count; i++)
		add_sqe(&queue->ring, node->fd, &queue->submits.items[i].args);
	do {
		ret = io_uring_submit(&queue->ring);
	} while ((ret > 0 || ret == -EINTR) && io_uring_sq_ready(&queue->ring));
	*accepted = count - io_uring_sq_ready(&queue->ring);
	ret = find_refusal(&queue->ring, first_seq, accepted);
	if (io_uring_sq_ready(&queue->ring)) {
		close_ring(queue);
		stream->device->submit = "ioctl";
	}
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
		struct submit *submit = &queue->submits.items[i];

		translate(&requests[i], submit, queue->bindings.items + nr_bindings);
		submit->args.queue = queue->id;
		submit->args.seq = first_seq + i;
		nr_bindings += count_slots(&requests[i]);
	}

	if (queue->has_ring)
		ret = submit_by_ring(stream, first_seq, count, accepted);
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
