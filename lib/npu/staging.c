// SPDX-License-Identifier: MIT
/* The bounded memory through which bytes pass between the host and a stream's jobs. */

#include "stream.h"

#define FIRST_BLOCK	(16ULL << 10)
#define STAGING_ALIGN	64

/* Make the other block the current one, empty, with @size bytes or more. */
static int turn(const char *call, struct npu_stream *stream, struct npu_staging *staging, u64 size)
{
	struct npu_staging_block *block = &staging->blocks[!staging->current];
	u64 room = npu_buffer_size(block->buffer);
	u64 until = room < NPU_STAGING_BLOCK ? 0 : NPU_SCHED_NEVER;
	/* The job that it was last taken for may have been refused. */
	int ret = npu_stream_reach(stream, npu_min(block->last_seq, stream->submitted), until);

	/* What the block's jobs wrote must leave it first. */
	npu_pending_settle(stream->device);
	if (ret == -ENODEV)
		return npu_device_fail(stream->device, call, ret);
	/* Rather than wait for a block that may still grow, leave it to its jobs. */
	if (ret || room < size) {
		struct npu_buffer *larger;

		room = npu_min(npu_max(npu_max(4 * room, size), FIRST_BLOCK), NPU_STAGING_BLOCK);
		ret = npu_buffer_create_internal(call, stream->device, room, false, &larger);
		if (ret)
			return ret;
		npu_buffer_put(block->buffer);
		block->buffer = larger;
	}
	block->used = 0;
	staging->current = !staging->current;
	return 0;
}

int npu_staging_take(const char *call, struct npu_stream *stream, struct npu_staging *staging,
		     u64 size, struct npu_slot_binding *binding)
{
	struct npu_staging_block *block = &staging->blocks[staging->current];

	size = npu_round_up(size, STAGING_ALIGN);
	if (block->used + size > npu_buffer_size(block->buffer)) {
		int ret = turn(call, stream, staging, size);

		if (ret)
			return ret;
		block = &staging->blocks[staging->current];
	}
	*binding = (struct npu_slot_binding){ .buffer = block->buffer, .offset = block->used };
	block->used += size;
	block->last_seq = stream->submitted + 1;
	return 0;
}

void npu_staging_free(struct npu_staging *staging)
{
	for (u32 i = 0; i < ARRAY_SIZE(staging->blocks); i++)
		npu_buffer_put(staging->blocks[i].buffer);
}

void npu_pending_add(struct npu_stream *stream, struct npu_pending *pending,
		     const struct npu_slot_binding *staged)
{
	struct npu_device *device = stream->device;

	pending->buffer = staged->buffer;
	pending->data = (const u8 *)staged->buffer->data + staged->offset;
	npu_ref_get(&pending->buffer->refs);
	npu_point_get(&pending->point, stream);
	pthread_mutex_lock(&device->pending_lock);
	TAILQ_INSERT_TAIL(&device->pending, pending, link);
	device->nr_pending++;
	pthread_mutex_unlock(&device->pending_lock);
}

/*
 * Newest first, and with a fresh look at the streams after each that has ended: then whatever a job
 * had to wait for is seen to have ended too, and two downloads to one place arrive in order.
 */
static void mark_ended(struct npu_device *device)
{
	struct npu_pending *pending = TAILQ_LAST(&device->pending, npu_pending_list);

	device->poll_round++;
	for (; pending; pending = TAILQ_PREV(pending, npu_pending_list, link)) {
		struct npu_stream *stream = pending->point.stream;

		if (stream->poll_round != device->poll_round)
			npu_stream_reach(stream, pending->point.seq, 0);
		stream->poll_round = device->poll_round;
		pending->ended = stream->finished >= pending->point.seq || device->lost;
		device->poll_round += pending->ended;
	}
}

void npu_pending_settle_only(struct npu_device *device, npu_pending_finish *only)
{
	struct npu_pending *pending, *next;

	if (!device->nr_pending)
		return;
	pthread_mutex_lock(&device->pending_lock);
	mark_ended(device);
	for (pending = TAILQ_FIRST(&device->pending); pending; pending = next) {
		struct npu_point *point = &pending->point;

		next = TAILQ_NEXT(pending, link);
		if (!pending->ended || (only && pending->finish != only))
			continue;
		TAILQ_REMOVE(&device->pending, pending, link);
		pending->finish(pending,
				point->stream->finished >= point->seq && !npu_point_failed(point));
		npu_buffer_put(pending->buffer);
		npu_point_put(point);
		free(pending);
		device->nr_pending--;
	}
	pthread_mutex_unlock(&device->pending_lock);
}

void npu_pending_settle(struct npu_device *device)
{
	npu_pending_settle_only(device, NULL);
}

/* The stream, with a reference, and the job of the newest download into the range. */
static struct npu_stream *find_download(struct npu_device *device, uintptr_t host, u64 size,
					u64 *seq)
{
	struct npu_stream *stream = NULL;
	struct npu_pending *pending;

	pthread_mutex_lock(&device->pending_lock);
	pending = TAILQ_LAST(&device->pending, npu_pending_list);
	for (; pending && !stream; pending = TAILQ_PREV(pending, npu_pending_list, link)) {
		uintptr_t target = (uintptr_t)pending->target;

		if (pending->is_download && target < host + size && host < target + pending->size) {
			stream = pending->point.stream;
			*seq = pending->point.seq;
			npu_ref_get(&stream->refs);
		}
	}
	pthread_mutex_unlock(&device->pending_lock);
	return stream;
}

void npu_pending_flush(struct npu_device *device, const void *host, u64 size)
{
	while (device->nr_pending) {
		u64 seq;
		struct npu_stream *stream = find_download(device, (uintptr_t)host, size, &seq);

		if (!stream)
			return;
		npu_stream_reach(stream, seq, NPU_SCHED_NEVER);
		npu_pending_settle(device);
		npu_stream_put(stream);
	}
}
