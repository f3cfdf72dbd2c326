// SPDX-License-Identifier: MIT
/*
 * Delivering downloads, event times and trace records.
 *
 * A job writes such a result to staging memory, and no thread of the library picks it up. Instead
 * each stream has a queue of pending results in the order of its jobs, and a caller that waits for
 * the stream "settles" it: it delivers from the front of the queue for as long as the jobs have
 * ended.
 *
 * A wait must also deliver the results of other streams that its jobs were ordered after. So a job
 * that waits for an event has an entry in the queue too. On reaching that entry, settling goes on
 * in the event's stream up to the event, and then returns. Two ordered downloads to the same memory
 * thus arrive in order, and a wait costs nothing for the results of unrelated streams.
 */

#include "pending.h"

/* A wait also settles the other streams in turn, until this many of them have had nothing to give. */
#define FRUITLESS_LOOKS 4

static bool is_download(const struct npu_pending *pending)
{
	return pending->destination.end > pending->destination.begin;
}

static void enqueue(struct npu_stream *stream, struct npu_pending *pending)
{
	struct npu_device *device = stream->device;

	npu_point_get(&pending->point, stream);
	pthread_mutex_lock(&device->pending_lock);
	if (TAILQ_EMPTY(&stream->pending)) {
		TAILQ_INSERT_TAIL(&device->pending_streams, stream, pending_link);
		device->nr_pending_streams++;
	}
	TAILQ_INSERT_TAIL(&stream->pending, pending, link);
	if (is_download(pending)) {
		pending->destination.id = (uintptr_t)pending;
		npu_range_add(&device->downloads, &pending->destination);
	}
	device->nr_pending++;
	pthread_mutex_unlock(&device->pending_lock);
}

void npu_pending_add(struct npu_stream *stream, struct npu_pending *pending,
		     const struct npu_slot_binding *staged)
{
	pending->buffer = staged->buffer;
	pending->data = (const u8 *)staged->buffer->data + staged->offset;
	npu_ref_get(&pending->buffer->refs);
	enqueue(stream, pending);
}

void npu_pending_add_wait(struct npu_stream *stream, struct npu_pending *pending,
			  const struct npu_point *awaited)
{
	*pending = (struct npu_pending){};
	npu_point_copy(&pending->awaited, awaited);
	enqueue(stream, pending);
}

static void ask_for_all(const struct npu_pending *pending, bool succeeded)
{
	pending->point.stream->device->settles_all = true;
}

void npu_pending_add_fence(struct npu_stream *stream, struct npu_pending *pending)
{
	*pending = (struct npu_pending){ .finish = ask_for_all };
	enqueue(stream, pending);
}

/* The functions from here to npu_pending_settle() need the pending_lock. */

static void dequeue(struct npu_pending *pending)
{
	struct npu_stream *stream = pending->point.stream;
	struct npu_device *device = stream->device;

	TAILQ_REMOVE(&stream->pending, pending, link);
	if (TAILQ_EMPTY(&stream->pending)) {
		TAILQ_REMOVE(&device->pending_streams, stream, pending_link);
		device->nr_pending_streams--;
	}
	if (is_download(pending))
		npu_range_remove(&device->downloads, &pending->destination);
}

/* Deliver and free an entry that has left its queue. */
static void finish(struct npu_device *device, struct npu_pending *pending)
{
	struct npu_point *point = &pending->point;

	if (pending->finish)
		pending->finish(pending,
				point->stream->finished >= point->seq && !npu_point_failed(point));
	if (pending->awaited.stream)
		npu_point_put(&pending->awaited);
	npu_buffer_put(pending->buffer);
	npu_point_put(point);
	free(pending);
	/* Only now may another waiter conclude, without the lock, that all has been delivered. */
	device->nr_pending--;
}

static bool has_ended(const struct npu_pending *pending)
{
	return npu_stream_await(pending->point.stream, pending->point.seq, 0) != -ETIME;
}

/*
 * Settle one stream, and those that it has waited for. A chain of waits can be of any length, so
 * this does not recurse: the waits that are being followed form a stack, linked by their @outer.
 */
static void settle_stream(struct npu_stream *stream)
{
	struct npu_pending *wait = NULL;

	for (;;) {
		struct npu_stream *current = wait ? wait->awaited.stream : stream;
		struct npu_pending *pending = TAILQ_FIRST(&current->pending);

		if (pending && (!wait || pending->point.seq <= wait->awaited.seq) &&
		    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed entry was dequeued */
		    has_ended(pending)) {
			dequeue(pending);
			if (pending->awaited.stream) {
				pending->outer = wait;
				wait = pending;
				continue;
			}
		} else if (wait) {
			pending = wait;
			wait = wait->outer;
		} else {
			return;
		}
		finish(stream->device, pending);
	}
}

/* Settle streams from the front of the list, and send them to its back. */
static void settle_others(struct npu_device *device, const struct npu_stream *except)
{
	u32 count = device->nr_pending_streams, looks = device->settles_all ? count : FRUITLESS_LOOKS;

	device->settles_all = false;
	while (count-- && looks && device->nr_pending_streams) {
		struct npu_stream *stream = TAILQ_FIRST(&device->pending_streams);
		u32 before = device->nr_pending;

		TAILQ_REMOVE(&device->pending_streams, stream, pending_link);
		TAILQ_INSERT_TAIL(&device->pending_streams, stream, pending_link);
		npu_ref_get(&stream->refs);
		if (stream != except)
			settle_stream(stream);
		npu_stream_put(stream);
		looks -= device->nr_pending == before;
	}
}

void npu_pending_settle(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;

	if (!device->nr_pending)
		return;
	pthread_mutex_lock(&device->pending_lock);
	settle_stream(stream);
	do
		settle_others(device, stream);
	while (device->settles_all);
	pthread_mutex_unlock(&device->pending_lock);
}

void npu_pending_settle_only(struct npu_device *device, npu_pending_finish *only)
{
	struct npu_stream *stream, *next_stream;
	struct npu_pending *pending, *next;

	npu_defer_cancel();
	pthread_mutex_lock(&device->pending_lock);
	for (stream = TAILQ_FIRST(&device->pending_streams); stream; stream = next_stream) {
		next_stream = TAILQ_NEXT(stream, pending_link);
		for (pending = TAILQ_FIRST(&stream->pending); pending; pending = next) {
			next = TAILQ_NEXT(pending, link);
			if (pending->finish == only && has_ended(pending)) {
				dequeue(pending);
				finish(device, pending);
			}
		}
	}
	pthread_mutex_unlock(&device->pending_lock);
}

/* Find a download into the range, and copy the point at which it ends. */
static bool find_download(struct npu_device *device, u64 begin, u64 end, struct npu_point *point)
{
	const struct npu_pending *pending;

	pthread_mutex_lock(&device->pending_lock);
	pending = (struct npu_pending *)npu_range_find(device->downloads, begin, end);
	if (pending)
		npu_point_copy(point, &pending->point);
	pthread_mutex_unlock(&device->pending_lock);
	return pending;
}

void npu_pending_flush(struct npu_device *device, const void *memory, u64 size)
{
	u64 begin = (uintptr_t)memory;
	struct npu_point point;

	while (device->nr_pending && find_download(device, begin, begin + size, &point)) {
		npu_stream_await(point.stream, point.seq, NPU_SCHED_NEVER);
		npu_pending_settle(point.stream);
		npu_point_put(&point);
	}
}
