// SPDX-License-Identifier: MIT

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "device.h"
#include "log.h"
#include "object.h"

#define SLICE_NS	(2 * NPU_NS_PER_MS)
/*
 * Workers go on for this long after the last look at the requests. The driver takes three times as
 * long to give up, so a device that was stopped meanwhile reads its HALT before it starts a task.
 */
#define LEASE_NS	(500 * NPU_NS_PER_MS)
/* The most replies that one batch can cause. */
#define BATCH_REPLIES	(NPU_VIRTIO_MAX_BATCH / sizeof(struct npu_virtio_header))
/* Room for one survey of progress as well, so that a survey never holds up a batch. */
#define MAX_NOTICES	(BATCH_REPLIES + (size_t)NPU_MAX_QUEUES)
#define MAX_EVENT_BYTES	16384
#define KNOWN_FLAGS	(NPU_VIRTIO_F_REPLY | NPU_VIRTIO_F_MORE | NPU_VIRTIO_F_CONTINUED)

struct event {
	struct npu_virtio_header header;
	struct npu_virtio_result result;
};

struct npu_device {
	bool greeted;
	u64 progress_ns;
	u64 next_survey;

	/* The request whose fragments are being joined; its type is 0 if there is none. */
	struct npu_virtio_header partial;
	u32 partial_size;
	int partial_error;

	/* Events that wait for a buffer, ahead of any DONE. INFO does if its type is set. */
	struct {
		struct npu_virtio_header header;
		struct npu_virtio_info info;
	} greeting;
	u32 first_notice;
	u32 nr_notices;
	struct event notices[MAX_NOTICES];

	struct npu_objects objects;
	u64 batch[NPU_VIRTIO_MAX_BATCH / sizeof(u64)];
	u64 body[NPU_VIRTIO_MAX_BODY / sizeof(u64)];
};

static const struct handler {
	int (*run)(struct npu_objects *objects, struct npu_request *request);
	u32 size;
	/* More may follow the struct. */
	bool open;
} handlers[] = {
	[NPU_VIRTIO_BUFFER_CREATE] = { npu_buffer_create, sizeof(struct npu_virtio_buffer), true },
	[NPU_VIRTIO_BUFFER_DESTROY] = { npu_buffer_destroy, 0, false },
	[NPU_VIRTIO_CMDBUF_CREATE] = { npu_cmdbuf_create, sizeof(struct npu_virtio_cmdbuf), true },
	[NPU_VIRTIO_CMDBUF_DESTROY] = { npu_cmdbuf_destroy, 0, false },
	[NPU_VIRTIO_QUEUE_CREATE] = { npu_queue_create, sizeof(struct npu_virtio_queue), false },
	[NPU_VIRTIO_QUEUE_DESTROY] = { npu_queue_destroy, 0, false },
	[NPU_VIRTIO_QUEUE_ABORT] = { npu_queue_abort, sizeof(struct npu_virtio_abort), false },
	[NPU_VIRTIO_SUBMIT] = { npu_job_submit, sizeof(struct npu_virtio_submit), true },
};

static struct npu_virtio_header event_header(u16 type, u32 size, u32 id, u32 tag)
{
	return (struct npu_virtio_header){
		.type = htole16(type),
		.size = htole32(size),
		.id = htole32(id),
		.tag = htole32(tag),
	};
}

static struct event job_event(u16 type, const struct npu_job *job, int error)
{
	return (struct event){
		event_header(type, sizeof(struct npu_virtio_result), job->queue->id, job->tag),
		{ htole32(-error), htole32(job->sched.command), htole64(job->sched.busy_ns) },
	};
}

static void add_notice(struct npu_device *device, struct event event)
{
	device->notices[(device->first_notice + device->nr_notices++) % MAX_NOTICES] = event;
}

static void reply(struct npu_device *device, const struct npu_request *request, int error)
{
	struct event event = {
		event_header(NPU_VIRTIO_REPLY, sizeof(event.result), request->id, request->tag),
		{ .error = htole32(-error), .command = htole32(request->command) },
	};

	add_notice(device, event);
}

static void report_progress(void *arg, const struct npu_job *job)
{
	add_notice(arg, job_event(NPU_VIRTIO_PROGRESS, job, 0));
}

void npu_device_reset(struct npu_device *device)
{
	npu_objects_clear(&device->objects);
	device->greeted = false;
	device->partial.type = 0;
	device->greeting.header.type = 0;
	device->nr_notices = 0;
	device->next_survey = NPU_SCHED_NEVER;
}

void npu_device_pause(struct npu_device *device, bool pause)
{
	npu_jobs_pause(&device->objects, pause);
}

static int hello(struct npu_device *device, const struct npu_request *request)
{
	const struct npu_virtio_hello *args = request->body;
	struct npu_objects *objects = &device->objects;
	struct npu_virtio_info *info = &device->greeting.info;

	if (request->size < sizeof(*args))
		return -EINVAL;
	if (le32toh(args->version) != NPU_VIRTIO_VERSION)
		return npu_fail(EPROTONOSUPPORT,
				"the guest speaks wire version %u and this device %u: %s",
				le32toh(args->version), NPU_VIRTIO_VERSION,
				"use npu.ko and npu-vhost-user of one release");
	if (request->size != sizeof(*args) || request->id || !args->progress_ms)
		return -EINVAL;

	npu_device_reset(device);
	device->greeted = true;
	device->progress_ns = le32toh(args->progress_ms) * NPU_NS_PER_MS;
	objects->max_buffer_bytes = objects->memory->bytes * NPU_BUFFER_BYTES_PER_RAM;
	info->max_buffer_bytes = htole64(objects->max_buffer_bytes);
	device->greeting.header = event_header(NPU_VIRTIO_INFO, sizeof(*info), 0, request->tag);
	return 0;
}

static int execute(struct npu_device *device, u16 type, struct npu_request *request)
{
	const struct handler *handler;

	if (type == NPU_VIRTIO_HELLO)
		return hello(device, request);
	if (type >= ARRAY_SIZE(handlers) || !handlers[type].run)
		return -EOPNOTSUPP;
	if (!device->greeted)
		return -EPROTO;
	handler = &handlers[type];
	if (request->size < handler->size || (request->size > handler->size && !handler->open))
		return -EINVAL;
	return handler->run(&device->objects, request);
}

/* Returns 1 while fragments are missing; with the last, 0 and the whole body in @request. */
static int join(struct npu_device *device, const struct npu_virtio_header *header,
		struct npu_request *request)
{
	struct npu_virtio_header *partial = &device->partial;
	u16 flags = le16toh(header->flags);

	if (!(flags & NPU_VIRTIO_F_CONTINUED)) {
		*partial = *header;
		device->partial_size = 0;
		device->partial_error = 0;
	} else if (!partial->type || partial->type != header->type || partial->id != header->id ||
		   partial->tag != header->tag) {
		return -EPROTO;
	}
	if (request->size > sizeof(device->body) - device->partial_size) {
		device->partial_error = -E2BIG;
	} else {
		memcpy((u8 *)device->body + device->partial_size, request->body, request->size);
		device->partial_size += request->size;
	}
	if (flags & NPU_VIRTIO_F_MORE)
		return 1;
	request->body = device->body;
	request->size = device->partial_size;
	return device->partial_error;
}

static void handle(struct npu_device *device, const struct npu_virtio_header *header,
		   struct npu_request *request)
{
	u16 flags = le16toh(header->flags);
	int ret = 0;

	if (flags & ~KNOWN_FLAGS)
		ret = -EINVAL;
	else if (flags & (NPU_VIRTIO_F_MORE | NPU_VIRTIO_F_CONTINUED))
		ret = join(device, header, request);
	if (ret > 0)
		return;
	device->partial.type = 0;
	if (!ret)
		ret = execute(device, le16toh(header->type), request);
	if (ret || (flags & NPU_VIRTIO_F_REPLY))
		reply(device, request, ret);
}

/* Returns an error if the batch cannot be split into requests, and then drops the rest of it. */
static int handle_batch(struct npu_device *device, u32 size)
{
	const u8 *at = (const u8 *)device->batch, *end = at + size;

	while (at < end) {
		const struct npu_virtio_header *header = (const void *)at;
		struct npu_request request;

		if ((size_t)(end - at) < sizeof(*header))
			return -EINVAL;
		if (le16toh(header->type) == NPU_VIRTIO_HALT) {
			npu_device_reset(device);
			break;
		}
		/* Forgetting takes a while, and the clock is read only between batches. */
		if (le16toh(header->type) == NPU_VIRTIO_HELLO && at != (const u8 *)device->batch)
			return -EPROTO;
		at += sizeof(*header);
		request = (struct npu_request){
			.id = le32toh(header->id),
			.tag = le32toh(header->tag),
			.body = at,
			.size = le32toh(header->size),
		};
		if (request.size % sizeof(u64) || request.size > (size_t)(end - at))
			return -EINVAL;
		at += request.size;
		handle(device, header, &request);
	}
	return 0;
}

static void take_batch(struct npu_device *device, struct npu_ring *ring)
{
	struct npu_chain chain;
	int ret = npu_ring_get(ring, &chain, false);

	if (!ret && chain.size > sizeof(device->batch))
		ret = -E2BIG;
	if (!ret)
		npu_ring_read(ring, &chain, device->batch);
	npu_ring_put(ring, &chain, 0);
	if (!ret)
		ret = handle_batch(device, chain.size);
	if (ret) {
		device->partial.type = 0;
		reply(device, &(struct npu_request){}, ret);
	}
}

/* Only a guest that leaves its replies unread has to wait. */
static bool batch_ready(const struct npu_device *device, struct npu_ring *ring)
{
	return MAX_NOTICES - device->nr_notices >= BATCH_REPLIES && npu_ring_pending(ring);
}

static bool has_events(const struct npu_device *device)
{
	return device->greeting.header.type || device->nr_notices ||
	       !TAILQ_EMPTY(&device->objects.done);
}

static u32 pack_events(struct npu_device *device, u8 *out, u32 room)
{
	u32 size = 0;

	if (device->greeting.header.type) {
		size = sizeof(device->greeting);
		memcpy(out, &device->greeting, size);
		device->greeting.header.type = 0;
	}
	for (; has_events(device) && room - size >= sizeof(struct event);
	     size += sizeof(struct event)) {
		struct npu_job *job = TAILQ_FIRST(&device->objects.done);
		struct event event;

		if (device->nr_notices) {
			event = device->notices[device->first_notice];
			device->first_notice = (device->first_notice + 1) % MAX_NOTICES;
			device->nr_notices--;
		} else {
			event = job_event(NPU_VIRTIO_DONE, job, job->sched.result);
			npu_job_free(&device->objects, job);
		}
		memcpy(out + size, &event, sizeof(event));
	}
	return size;
}

static void give_events(struct npu_device *device, struct npu_ring *ring)
{
	/* A guest can offer useless buffers as fast as they are returned. */
	for (u32 i = 0; i < ring->size && has_events(device) && npu_ring_pending(ring); i++) {
		u8 events[MAX_EVENT_BYTES];
		struct npu_chain chain;
		u32 size = 0;

		if (!npu_ring_get(ring, &chain, true) && chain.size >= NPU_VIRTIO_MIN_EVENTS) {
			size = pack_events(device, events, npu_min(chain.size, sizeof(events)));
			npu_ring_write(ring, &chain, events, size);
		}
		npu_ring_put(ring, &chain, size);
	}
}

static void survey(struct npu_device *device, u64 now)
{
	if (now >= device->next_survey && !device->nr_notices)
		npu_jobs_survey(&device->objects, report_progress, device);
	if (now >= device->next_survey || device->next_survey == NPU_SCHED_NEVER)
		device->next_survey = device->objects.nr_jobs ? now + device->progress_ns :
								NPU_SCHED_NEVER;
}

/* @looked is a time before a batch was taken, or none was found. */
static void renew_lease(struct npu_device *device, u64 looked)
{
	npu_sched_lease(npu_pool_lock(device->objects.pool), looked + LEASE_NS);
	npu_pool_unlock(device->objects.pool);
}

u64 npu_device_run(struct npu_device *device, struct npu_ring *rings)
{
	struct npu_ring *requests = &rings[NPU_VIRTIO_VQ_REQUESTS];
	struct npu_ring *events = &rings[NPU_VIRTIO_VQ_EVENTS];
	u64 now = npu_pool_now(), until = now + SLICE_NS;

	npu_jobs_collect(&device->objects, false);
	npu_ring_want_kicks(requests, false);
	for (; now < until && batch_ready(device, requests); now = npu_pool_now()) {
		take_batch(device, requests);
		renew_lease(device, now);
	}
	if (!npu_ring_pending(requests))
		renew_lease(device, now);
	npu_ring_want_kicks(requests, true);
	survey(device, now);
	npu_jobs_collect(&device->objects, true);

	/* A job that lost its memory must not be reported as a success. */
	if (!npu_mapping_faulted())
		give_events(device, events);
	npu_ring_want_kicks(events, has_events(device));
	npu_ring_call(events);
	npu_ring_call(requests);

	if (batch_ready(device, requests) || (has_events(device) && npu_ring_pending(events)))
		return now;
	return npu_min(device->next_survey,
		       device->objects.nr_jobs ? now + LEASE_NS / 2 : NPU_SCHED_NEVER);
}

int npu_device_wake_fd(const struct npu_device *device)
{
	return device->objects.wake;
}

static void describe(struct npu_device *device)
{
	const struct npu_sched *sched = npu_pool_lock(device->objects.pool);

	device->greeting.info = (struct npu_virtio_info){
		.cmd_version = htole32(NPU_CMD_VERSION),
		.isa = htole32(sched->isa),
		.opcodes = htole64(npu_cmdset_built().opcodes),
		.threads = htole32(sched->threads),
		.max_buffers = htole32(NPU_MAX_BUFFERS),
		.max_cmdbufs = htole32(NPU_MAX_CMDBUFS),
		.max_queues = htole32(NPU_MAX_QUEUES),
		.queue_jobs = htole32(NPU_QUEUE_JOBS),
		.queue_bindings = htole32(NPU_QUEUE_BINDINGS),
		.max_runs = htole32(device->objects.max_runs),
		.max_cmd_bytes = htole64(NPU_MAX_CMD_BYTES),
	};
	npu_pool_unlock(device->objects.pool);
}

struct npu_device *npu_device_create(const struct npu_memory *memory, u32 threads, u32 max_runs)
{
	struct npu_pool_config config = { .threads = threads, .ended = npu_job_ended };
	struct npu_device *device = calloc(1, sizeof(*device));
	struct npu_objects *objects;
	char why[256];

	if (!device) {
		npu_log("out of memory");
		return NULL;
	}
	device->next_survey = NPU_SCHED_NEVER;
	objects = &device->objects;
	objects->memory = memory;
	objects->max_runs = max_runs;
	TAILQ_INIT(&objects->done);
	TAILQ_INIT(&objects->scratch_waiters);
	TAILQ_INIT(&objects->ended);
	objects->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (objects->wake < 0) {
		npu_log("cannot create an eventfd: %s", strerror(errno));
		goto free_device;
	}
	config.context = objects;
	if (npu_pool_create(&config, &objects->pool, why, sizeof(why))) {
		npu_log("%s", why);
		goto close_wake;
	}
	describe(device);
	return device;

close_wake:
	close(objects->wake);
free_device:
	free(device);
	return NULL;
}

void npu_device_destroy(struct npu_device *device)
{
	npu_device_reset(device);
	npu_pool_destroy(device->objects.pool);
	close(device->objects.wake);
	free(device);
}
