// SPDX-License-Identifier: MIT
/* Results that jobs write to staging memory, and that a wait then brings to the host. */

#include "pending.h"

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
