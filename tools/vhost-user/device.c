// SPDX-License-Identifier: MIT
/*
 * The device takes batches of requests from one virtqueue, and answers with events on the other.
 * A batch is copied out of guest memory before it is read, so the guest cannot change what was
 * checked. A request that is larger than a batch comes in fragments, which are joined here. All of
 * this runs on the main thread; only jobs run on the pool's threads.
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "device.h"
#include "log.h"
#include "object.h"
#include "outbox.h"

#define SLICE_NS	(2 * NPU_NS_PER_MS)
/*
 * Workers may start tasks for this long after the main thread last looked at the requests. The
 * driver takes three times as long to give up on the device and send HALT. So if the process was
 * stopped for that long, it reads the HALT before any worker starts another task.
 */
#define LEASE_NS	(500 * NPU_NS_PER_MS)
#define KNOWN_FLAGS	(NPU_VIRTIO_F_REPLY | NPU_VIRTIO_F_MORE | NPU_VIRTIO_F_CONTINUED)

struct npu_vhost_device {
	bool greeted;
	u64 progress_ns;
	u64 next_survey;

	/* The request whose fragments are being joined; its type is 0 if there is none. */
	struct npu_virtio_header partial;
	u32 partial_size;
	int partial_error;

	struct npu_vhost_outbox outbox;
	struct npu_vhost_objects objects;
	u64 batch[NPU_VIRTIO_MAX_BATCH / sizeof(u64)];
	u64 body[NPU_VIRTIO_MAX_BODY / sizeof(u64)];
};

#define BODY(name) sizeof(struct npu_virtio_##name)

static const struct request_handler {
	int (*run)(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
	u32 size;
	/* More may follow the struct. */
	bool open_ended;
} handlers[] = {
	[NPU_VIRTIO_BUFFER_CREATE] = { npu_vhost_buffer_create, BODY(buffer), true },
	[NPU_VIRTIO_BUFFER_DESTROY] = { npu_vhost_buffer_destroy, 0, false },
	[NPU_VIRTIO_CMDBUF_CREATE] = { npu_vhost_cmdbuf_create, BODY(cmdbuf), true },
	[NPU_VIRTIO_CMDBUF_DESTROY] = { npu_vhost_cmdbuf_destroy, 0, false },
	[NPU_VIRTIO_QUEUE_CREATE] = { npu_vhost_queue_create, BODY(queue), false },
	[NPU_VIRTIO_QUEUE_DESTROY] = { npu_vhost_queue_destroy, 0, false },
	[NPU_VIRTIO_QUEUE_ABORT] = { npu_vhost_queue_abort, BODY(abort), false },
	[NPU_VIRTIO_SUBMIT] = { npu_vhost_job_submit, BODY(submit), true },
};

void npu_vhost_device_reset(struct npu_vhost_device *device)
{
	npu_vhost_objects_clear(&device->objects);
	device->greeted = false;
	device->partial.type = 0;
	npu_vhost_outbox_clear(&device->outbox);
	device->next_survey = NPU_SCHED_NEVER;
}

void npu_vhost_device_pause(struct npu_vhost_device *device, bool pause)
{
	npu_vhost_jobs_pause(&device->objects, pause);
}

static int hello(struct npu_vhost_device *device, const struct npu_vhost_request *request)
{
	const struct npu_virtio_hello *args = request->body;
	struct npu_vhost_objects *objects = &device->objects;

	if (request->size < sizeof(*args))
		return -EINVAL;
	if (le32toh(args->version) != NPU_VIRTIO_VERSION)
		return npu_vhost_fail(EPROTONOSUPPORT,
				      "the guest speaks wire version %u and this device %u: %s",
				      le32toh(args->version), NPU_VIRTIO_VERSION,
				      "use npu.ko and npu-vhost-user of one release");
	if (request->size != sizeof(*args) || request->id || !args->progress_ms)
		return -EINVAL;

	npu_vhost_device_reset(device);
	device->greeted = true;
	device->progress_ns = le32toh(args->progress_ms) * NPU_NS_PER_MS;
	objects->max_buffer_bytes = objects->memory->bytes * NPU_BUFFER_BYTES_PER_RAM;
	device->outbox.info.max_buffer_bytes = htole64(objects->max_buffer_bytes);
	npu_vhost_outbox_greet(&device->outbox, request->tag);
	return 0;
}

static int execute(struct npu_vhost_device *device, u16 type, struct npu_vhost_request *request)
{
	const struct request_handler *handler;

	if (type == NPU_VIRTIO_HELLO)
		return hello(device, request);
	if (type >= ARRAY_SIZE(handlers) || !handlers[type].run)
		return -EOPNOTSUPP;
	if (!device->greeted)
		return -EPROTO;
	handler = &handlers[type];
	if (request->size < handler->size || (request->size > handler->size &&
					      !handler->open_ended))
		return -EINVAL;
	return handler->run(&device->objects, request);
}

/* Returns 1 while fragments are missing; with the last, 0 and the whole body in @request. */
static int join(struct npu_vhost_device *device, const struct npu_virtio_header *header,
		struct npu_vhost_request *request)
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

static void handle(struct npu_vhost_device *device, const struct npu_virtio_header *header,
		   struct npu_vhost_request *request)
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
		npu_vhost_outbox_reply(&device->outbox, request, ret);
}

/* Returns an error if the batch cannot be split into requests, and then drops the rest of it. */
static int handle_batch(struct npu_vhost_device *device, u32 size)
{
	const u8 *at = (const u8 *)device->batch, *end = at + size;

	while (at < end) {
		const struct npu_virtio_header *header = (const void *)at;
		struct npu_vhost_request request;

		if ((size_t)(end - at) < sizeof(*header))
			return -EINVAL;
		if (le16toh(header->type) == NPU_VIRTIO_HALT) {
			npu_vhost_device_reset(device);
			break;
		}
		/* HELLO can take long, and the time is checked only between batches. */
		if (le16toh(header->type) == NPU_VIRTIO_HELLO && at != (const u8 *)device->batch)
			return -EPROTO;
		at += sizeof(*header);
		request = (struct npu_vhost_request){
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

static void take_batch(struct npu_vhost_device *device, struct npu_vhost_ring *ring)
{
	struct npu_vhost_chain chain;
	int ret = npu_vhost_ring_get(ring, &chain, false);

	if (!ret && chain.size > sizeof(device->batch))
		ret = -E2BIG;
	if (!ret)
		npu_vhost_ring_read(ring, &chain, device->batch);
	npu_vhost_ring_put(ring, &chain, 0);
	if (!ret)
		ret = handle_batch(device, chain.size);
	if (ret) {
		device->partial.type = 0;
		npu_vhost_outbox_reply(&device->outbox, &(struct npu_vhost_request){}, ret);
	}
}

/* A batch waits while the outbox is full, which means that the guest reads no replies. */
static bool batch_ready(const struct npu_vhost_device *device, struct npu_vhost_ring *ring)
{
	return npu_vhost_outbox_has_room(&device->outbox) && npu_vhost_ring_pending(ring);
}

/* Report the progress of the running jobs when that is due, and plan the next time. */
static void survey(struct npu_vhost_device *device, u64 now)
{
	if (now >= device->next_survey && !device->outbox.nr_notices)
		npu_vhost_jobs_survey(&device->objects, npu_vhost_outbox_progress, &device->outbox);
	if (now >= device->next_survey || device->next_survey == NPU_SCHED_NEVER)
		device->next_survey = device->objects.nr_jobs ? now + device->progress_ns :
								NPU_SCHED_NEVER;
}

/* @looked is a time before the last look at the requests. */
static void renew_lease(struct npu_vhost_device *device, u64 looked)
{
	npu_sched_lease(npu_pool_lock(device->objects.pool), looked + LEASE_NS);
	npu_pool_unlock(device->objects.pool);
}

u64 npu_vhost_device_run(struct npu_vhost_device *device, struct npu_vhost_ring *rings)
{
	struct npu_vhost_ring *requests = &rings[NPU_VIRTIO_VQ_REQUESTS];
	struct npu_vhost_ring *events = &rings[NPU_VIRTIO_VQ_EVENTS];
	struct npu_vhost_outbox *outbox = &device->outbox;
	u64 now = npu_pool_now(), until = now + SLICE_NS;

	npu_vhost_jobs_collect(&device->objects, false);
	npu_vhost_ring_want_kicks(requests, false);
	for (; now < until && batch_ready(device, requests); now = npu_pool_now()) {
		take_batch(device, requests);
		renew_lease(device, now);
	}
	if (!npu_vhost_ring_pending(requests))
		renew_lease(device, now);
	npu_vhost_ring_want_kicks(requests, true);
	survey(device, now);
	npu_vhost_jobs_collect(&device->objects, true);

	/* A job that lost its memory must not be reported as a success. */
	if (!npu_vhost_mapping_faulted())
		npu_vhost_outbox_flush(outbox, events);
	npu_vhost_ring_want_kicks(events, npu_vhost_outbox_pending(outbox));
	npu_vhost_ring_call(events);
	npu_vhost_ring_call(requests);

	if (batch_ready(device, requests) || (npu_vhost_outbox_pending(outbox) &&
					      npu_vhost_ring_pending(events)))
		return now;
	return npu_min(device->next_survey,
		       device->objects.nr_jobs ? now + LEASE_NS / 2 : NPU_SCHED_NEVER);
}

int npu_vhost_device_wake_fd(const struct npu_vhost_device *device)
{
	return device->objects.wake;
}

static void describe(struct npu_vhost_device *device)
{
	const struct npu_sched *sched = npu_pool_lock(device->objects.pool);

	device->outbox.info = (struct npu_virtio_info){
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

struct npu_vhost_device *npu_vhost_device_create(const struct npu_vhost_memory *memory, u32 threads,
						 u32 max_runs)
{
	struct npu_pool_config config = { .threads = threads, .ended = npu_vhost_job_ended };
	struct npu_vhost_device *device = calloc(1, sizeof(*device));
	struct npu_vhost_objects *objects;
	char why[256];

	if (!device) {
		npu_vhost_log("out of memory");
		return NULL;
	}
	device->next_survey = NPU_SCHED_NEVER;
	objects = &device->objects;
	device->outbox.objects = objects;
	objects->memory = memory;
	objects->max_runs = max_runs;
	TAILQ_INIT(&objects->done);
	TAILQ_INIT(&objects->scratch_waiters);
	TAILQ_INIT(&objects->ended);
	objects->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (objects->wake < 0) {
		npu_vhost_log("cannot create an eventfd: %s", strerror(errno));
		goto free_device;
	}
	config.context = objects;
	if (npu_pool_create(&config, &objects->pool, why, sizeof(why))) {
		npu_vhost_log("%s", why);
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

void npu_vhost_device_destroy(struct npu_vhost_device *device)
{
	npu_vhost_device_reset(device);
	npu_pool_destroy(device->objects.pool);
	close(device->objects.wake);
	free(device);
}
