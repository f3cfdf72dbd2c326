// SPDX-License-Identifier: MIT
/* Buffers, command buffers and queues. */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "object.h"

_Static_assert(sizeof(struct npu_slot_needs) <= NPU_VIRTIO_SLOT_BYTES, "slots pass their budget");

static int check_new_id(struct npu_vhost_objects *objects, u32 id, u32 max, bool taken)
{
	if (!id || id > max)
		return -EINVAL;
	objects->highest_id = npu_max(objects->highest_id, id);
	return taken ? -EEXIST : 0;
}

bool npu_vhost_request_has_array(const struct npu_vhost_request *request, size_t head, __le32 count,
				 __le32 stride, size_t size)
{
	return le32toh(stride) == size && request->size == head + (u64)le32toh(count) * size;
}

int npu_vhost_buffer_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	const struct npu_virtio_buffer *args = request->body;
	const struct npu_virtio_run *runs = (const void *)(args + 1);
	struct npu_vhost_buffer *buffer;
	int ret;

	ret = check_new_id(objects, request->id, NPU_MAX_BUFFERS,
			   npu_vhost_object_find(objects->buffers, request->id));
	if (ret)
		return ret;
	if (!npu_vhost_request_has_array(request, sizeof(*args), args->nr_runs, args->stride,
					 sizeof(*runs)))
		return -EINVAL;
	buffer = calloc(1, sizeof(*buffer));
	if (!buffer)
		return -ENOMEM;
	ret = npu_vhost_view_create(&buffer->view, objects->memory, runs, le32toh(args->nr_runs),
				    objects->max_runs - objects->runs,
				    objects->max_buffer_bytes - objects->buffer_bytes);
	if (ret) {
		free(buffer);
		return ret;
	}
	objects->runs += buffer->view.cost;
	objects->buffer_bytes += buffer->view.size;
	objects->buffers[request->id] = buffer;
	return 0;
}

int npu_vhost_buffer_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	struct npu_vhost_buffer *buffer = npu_vhost_object_find(objects->buffers, request->id);

	if (!buffer)
		return -ENOENT;
	if (buffer->users)
		return -EBUSY;
	objects->runs -= buffer->view.cost;
	objects->buffer_bytes -= buffer->view.size;
	objects->buffers[request->id] = NULL;
	npu_vhost_view_destroy(&buffer->view);
	free(buffer);
	return 0;
}

static u64 cmdbuf_cost(u32 size, u32 nr_slots)
{
	return size + (u64)nr_slots * NPU_VIRTIO_SLOT_BYTES;
}

int npu_vhost_cmdbuf_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	const struct npu_virtio_cmdbuf *args = request->body;
	u32 size = request->size - sizeof(*args), nr_slots = le32toh(args->nr_slots);
	u64 cost = cmdbuf_cost(size, nr_slots);
	struct npu_vhost_cmdbuf *cmdbuf;
	struct npu_refusal why;
	int ret;

	ret = check_new_id(objects, request->id, NPU_MAX_CMDBUFS,
			   npu_vhost_object_find(objects->cmdbufs, request->id));
	if (ret)
		return ret;
	if (args->pad)
		return -EINVAL;
	if (nr_slots > NPU_LIMIT_SLOTS)
		return -E2BIG;
	if (cost > NPU_MAX_CMD_BYTES - objects->cmd_bytes)
		return -ENOSPC;
	cmdbuf = malloc(sizeof(*cmdbuf) + cost);
	if (!cmdbuf)
		return -ENOMEM;
	cmdbuf->users = 0;
	cmdbuf->program = (struct npu_program){
		.commands = memcpy(cmdbuf->commands, args + 1, size),
		.size = size,
		.nr_slots = nr_slots,
		.slots = (void *)&cmdbuf->commands[size / sizeof(u64)],
	};
	ret = npu_program_validate(&cmdbuf->program, npu_cmdset_built(), &why);
	if (ret) {
		request->command = why.command;
		free(cmdbuf);
		return ret;
	}
	objects->cmd_bytes += cost;
	objects->cmdbufs[request->id] = cmdbuf;
	return 0;
}

int npu_vhost_cmdbuf_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	struct npu_vhost_cmdbuf *cmdbuf = npu_vhost_object_find(objects->cmdbufs, request->id);

	if (!cmdbuf)
		return -ENOENT;
	if (cmdbuf->users)
		return -EBUSY;
	objects->cmd_bytes -= cmdbuf_cost(cmdbuf->program.size, cmdbuf->program.nr_slots);
	objects->cmdbufs[request->id] = NULL;
	free(cmdbuf);
	return 0;
}

int npu_vhost_queue_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	const struct npu_virtio_queue *args = request->body;
	struct npu_vhost_queue *queue;
	int ret;

	ret = check_new_id(objects, request->id, NPU_MAX_QUEUES,
			   npu_vhost_object_find(objects->queues, request->id));
	if (ret)
		return ret;
	if (args->pad || !args->timeout_ms || !args->deadline_ms)
		return -EINVAL;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return -ENOMEM;
	ret = npu_sched_queue_init(&queue->sched, le32toh(args->priority),
				   le32toh(args->timeout_ms), le32toh(args->deadline_ms));
	if (ret) {
		free(queue);
		return ret;
	}
	queue->id = request->id;
	objects->queues[request->id] = queue;
	return 0;
}

int npu_vhost_queue_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	struct npu_vhost_queue *queue = npu_vhost_object_find(objects->queues, request->id);

	if (!queue)
		return -ENOENT;
	if (queue->nr_jobs)
		return -EBUSY;
	objects->queues[request->id] = NULL;
	free(queue);
	return 0;
}

void npu_vhost_objects_clear(struct npu_vhost_objects *objects)
{
	npu_vhost_jobs_clear(objects);
	for (; objects->highest_id; objects->highest_id--) {
		struct npu_vhost_request request = { .id = objects->highest_id };

		npu_vhost_buffer_destroy(objects, &request);
		npu_vhost_cmdbuf_destroy(objects, &request);
		npu_vhost_queue_destroy(objects, &request);
	}
}
