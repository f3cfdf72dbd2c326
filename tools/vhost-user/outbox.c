// SPDX-License-Identifier: MIT
/* Queue events, and pack them into the guest's buffers. */

#include <endian.h>
#include <string.h>

#include "outbox.h"

#define MAX_EVENT_BYTES	16384

static struct npu_virtio_header event_header(u16 type, u32 size, u32 id, u32 tag)
{
	return (struct npu_virtio_header){
		.type = htole16(type),
		.size = htole32(size),
		.id = htole32(id),
		.tag = htole32(tag),
	};
}

static struct npu_vhost_event job_event(u16 type, const struct npu_vhost_job *job, int error)
{
	return (struct npu_vhost_event){
		event_header(type, sizeof(struct npu_virtio_result), job->queue->id, job->tag),
		{ .error = htole32(-error),
		  .command = htole32(job->work.sched.command),
		  .busy_ns = htole64(job->work.sched.busy_ns) },
	};
}

static void add_notice(struct npu_vhost_outbox *outbox, struct npu_vhost_event event)
{
	outbox->notices[(outbox->first_notice + outbox->nr_notices++) % NPU_MAX_NOTICES] = event;
}

void npu_vhost_outbox_greet(struct npu_vhost_outbox *outbox, u32 tag)
{
	outbox->greeting = event_header(NPU_VIRTIO_INFO, sizeof(outbox->info), 0, tag);
}

void npu_vhost_outbox_reply(struct npu_vhost_outbox *outbox,
			    const struct npu_vhost_request *request,
			    int error)
{
	struct npu_vhost_event event = {
		event_header(NPU_VIRTIO_REPLY, sizeof(event.result), request->id, request->tag),
		{ .error = htole32(-error), .command = htole32(request->command) },
	};

	add_notice(outbox, event);
}

void npu_vhost_outbox_progress(void *outbox, const struct npu_vhost_job *job)
{
	add_notice(outbox, job_event(NPU_VIRTIO_PROGRESS, job, 0));
}

bool npu_vhost_outbox_has_room(const struct npu_vhost_outbox *outbox)
{
	return NPU_MAX_NOTICES - outbox->nr_notices >= NPU_BATCH_REPLIES;
}

bool npu_vhost_outbox_pending(const struct npu_vhost_outbox *outbox)
{
	return outbox->greeting.type || outbox->nr_notices || !TAILQ_EMPTY(&outbox->objects->done);
}

/* Take the oldest notice or, if there is none, the DONE of the oldest job. */
static struct npu_vhost_event take_event(struct npu_vhost_outbox *outbox)
{
	struct npu_vhost_job *job = TAILQ_FIRST(&outbox->objects->done);
	struct npu_vhost_event event;

	if (outbox->nr_notices) {
		event = outbox->notices[outbox->first_notice];
		outbox->first_notice = (outbox->first_notice + 1) % NPU_MAX_NOTICES;
		outbox->nr_notices--;
	} else {
		event = job_event(NPU_VIRTIO_DONE, job, job->work.sched.result);
		npu_vhost_job_free(outbox->objects, job);
	}
	return event;
}

/* @room is at least NPU_VIRTIO_MIN_EVENTS, which INFO fits. Returns the bytes that were used. */
static u32 pack_events(struct npu_vhost_outbox *outbox, u8 *out, u32 room)
{
	u32 size = 0;

	if (outbox->greeting.type) {
		memcpy(out, &outbox->greeting, sizeof(outbox->greeting));
		memcpy(out + sizeof(outbox->greeting), &outbox->info, sizeof(outbox->info));
		size = sizeof(outbox->greeting) + sizeof(outbox->info);
		outbox->greeting.type = 0;
	}
	while (npu_vhost_outbox_pending(outbox) && room - size >= sizeof(struct npu_vhost_event)) {
		struct npu_vhost_event event = take_event(outbox);

		memcpy(out + size, &event, sizeof(event));
		size += sizeof(event);
	}
	return size;
}

void npu_vhost_outbox_flush(struct npu_vhost_outbox *outbox, struct npu_vhost_ring *ring)
{
	/* The loop is bounded because a guest can offer useless buffers as fast as they return. */
	for (u32 i = 0; i < ring->size; i++) {
		u8 events[MAX_EVENT_BYTES];
		struct npu_vhost_chain chain;
		u32 size = 0;

		if (!npu_vhost_outbox_pending(outbox) || !npu_vhost_ring_pending(ring))
			break;
		if (!npu_vhost_ring_get(ring, &chain, true) &&
		    chain.size >= NPU_VIRTIO_MIN_EVENTS) {
			size = pack_events(outbox, events, npu_min(chain.size, sizeof(events)));
			npu_vhost_ring_write(ring, &chain, events, size);
		}
		npu_vhost_ring_put(ring, &chain, size);
	}
}

void npu_vhost_outbox_clear(struct npu_vhost_outbox *outbox)
{
	outbox->greeting.type = 0;
	outbox->nr_notices = 0;
}
