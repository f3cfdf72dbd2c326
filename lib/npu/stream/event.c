// SPDX-License-Identifier: MIT
/*
 * Events. Recording one makes a mark: a point in the stream and, for a timed event, the result of a
 * timestamp job. A stream waits for an event with an empty job that the device holds until then.
 */

#include "event.h"
#include "pending.h"
#include "staging.h"
#include "submit.h"
#include "wait.h"

/* One record of an event. A wait that has begun keeps its record, even if the event moves on. */
struct mark {
	atomic_uint refs;
	struct npu_point point;
	/* Valid once a wait for the point has succeeded. */
	u64 time;
	/* The sanitizer's view of the point, or NULL. */
	struct npu_clock *clock;
};

struct npu_event {
	struct npu_device *device;
	bool timed;
	/* NULL until the first record. Under the device's lock. */
	struct mark *mark;
};

static struct mark *get_mark(struct npu_event *event)
{
	struct mark *mark;

	pthread_mutex_lock(&event->device->lock);
	mark = event->mark;
	if (mark)
		npu_ref_get(&mark->refs);
	pthread_mutex_unlock(&event->device->lock);
	return mark;
}

static void put_mark(struct mark *mark)
{
	if (mark && npu_ref_put(&mark->refs)) {
		npu_point_put(&mark->point);
		free(mark->clock);
		free(mark);
	}
}

int npu_event_get_point(const char *call, struct npu_event *event, struct npu_device **device,
			struct npu_point *point)
{
	int ret = npu_device_check(call, "event", NPU_DEVICE_OF(event));
	struct mark *mark;

	if (ret)
		return ret;
	*device = event->device;
	*point = (struct npu_point){};
	mark = get_mark(event);
	if (mark) {
		*point = mark->point;
		npu_ref_get(&point->stream->refs);
		npu_ref_get(&point->epoch->refs);
		put_mark(mark);
	}
	return 0;
}

void npu_event_assume_awaited(struct npu_event *event)
{
	struct mark *mark = get_mark(event);

	if (mark)
		npu_hook(event->device, clock_awaited, NULL, mark->clock);
	put_mark(mark);
}

int npu_event_create(struct npu_device *device, uint32_t flags, struct npu_event **event)
{
	static const char call[] = "event_create";
	int ret;

	if (!event)
		return npu_fail_null(call, "event");
	*event = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	if (flags & ~NPU_EVENT_NO_TIMING)
		return npu_fail_flags(call, flags);
	*event = malloc(sizeof(**event));
	if (!*event)
		return npu_fail_memory(call);
	**event = (struct npu_event){ .device = device, .timed = !(flags & NPU_EVENT_NO_TIMING) };
	npu_ref_get(&device->refs);
	return 0;
}

void npu_event_release(struct npu_event *event)
{
	if (!event || npu_device_inherited(event->device))
		return;
	put_mark(event->mark);
	npu_device_put(event->device);
	free(event);
}

static int check_pair(const char *call, struct npu_event *event, struct npu_stream *stream)
{
	int ret = npu_device_check(call, "event", NPU_DEVICE_OF(event));

	if (!ret)
		ret = npu_device_check_handle(call, "stream", NPU_DEVICE_OF(stream));
	if (!ret && event->device != stream->device)
		return npu_fail(-EINVAL, "%s: event and stream belong to different device handles",
				call);
	return ret;
}

/* Make the stream's command buffer for events, which writes one timestamp to its only slot. */
static int make_clock(struct npu_stream *stream)
{
	const struct npu_tensor time = { .size = sizeof(time), .dtype = NPU_U64,
					 .storage = NPU_STORAGE_BOUND };
	struct npu_cmdbuf *clock;
	int ret = npu_cmdbuf_create(stream->device, 0, &clock);

	if (!ret)
		ret = npu_cmdbuf_timestamp(clock, &time);
	if (!ret)
		ret = npu_cmdbuf_finalize(clock);
	if (ret)
		npu_cmdbuf_put(clock);
	else
		stream->clock = clock;
	return ret;
}

static void keep_time(const struct npu_pending *pending, bool succeeded)
{
	struct mark *mark = pending->target;

	if (succeeded)
		memcpy(&mark->time, pending->data, sizeof(mark->time));
	put_mark(mark);
}

/* With the submit_lock held: submit a timestamp, and set the mark behind it. */
static int stamp(const char *call, struct npu_stream *stream, struct mark *mark)
{
	struct npu_slot_binding bindings[NPU_FIRST_SLOT + 1] = {};
	struct npu_request request = { .bindings = bindings };
	struct npu_pending *pending;
	int ret = stream->clock ? 0 : make_clock(stream);

	if (!ret)
		ret = npu_staging_take(call, stream, &stream->staging, sizeof(mark->time),
				       &bindings[NPU_FIRST_SLOT]);
	if (ret)
		return ret;
	pending = malloc(sizeof(*pending));
	if (!pending)
		return npu_fail_memory(call);
	request.cmdbuf = stream->clock;
	ret = npu_stream_push(call, stream, &request, NPU_JOB_EVENT_RECORD, false);
	if (ret) {
		free(pending);
		return ret;
	}
	npu_point_get(&mark->point, stream);
	npu_ref_get(&mark->refs);
	*pending = (struct npu_pending){ .finish = keep_time, .target = mark };
	npu_pending_add(stream, pending, &bindings[NPU_FIRST_SLOT]);
	return 0;
}

int npu_event_record(struct npu_event *event, struct npu_stream *stream)
{
	static const char call[] = "event_record";
	int ret = check_pair(call, event, stream);
	struct mark *mark, *old;

	npu_defer_cancel();
	if (ret)
		return ret;
	mark = malloc(sizeof(*mark));
	if (!mark)
		return npu_fail_memory(call);
	*mark = (struct mark){ .refs = 1, .clock = npu_clock_now(stream->device, stream) };
	if (event->timed) {
		npu_stream_begin_submit(stream);
		ret = stamp(call, stream, mark);
		npu_stream_end_submit(stream);
	} else {
		npu_point_get(&mark->point, stream);
	}
	if (ret) {
		free(mark->clock);
		free(mark);
		return ret;
	}
	pthread_mutex_lock(&event->device->lock);
	old = event->mark;
	event->mark = mark;
	pthread_mutex_unlock(&event->device->lock);
	put_mark(old);
	return 0;
}

int npu_event_wait(struct npu_event *event, int64_t timeout_ns)
{
	static const char call[] = "event_wait";
	int ret = npu_device_check_handle(call, "event", NPU_DEVICE_OF(event));
	struct mark *mark;

	npu_defer_cancel();
	if (ret)
		return ret;
	mark = get_mark(event);
	if (!mark)
		return npu_device_check(call, "event", event->device);
	ret = npu_point_wait(call, &mark->point, mark->clock, timeout_ns);
	put_mark(mark);
	return ret;
}

/* Submit a job that waits for @point, whose stream is pinned. */
static int push_wait(const char *call, struct npu_stream *stream, const struct npu_point *point)
{
	struct npu_request request = { .after = point->stream, .after_seq = point->seq };
	struct npu_pending *pending = malloc(sizeof(*pending));
	int ret;

	if (!pending)
		return npu_fail_memory(call);
	ret = npu_stream_push(call, stream, &request, NPU_JOB_EVENT_WAIT, false);
	if (ret)
		free(pending);
	else
		npu_pending_add_wait(stream, pending, point);
	return ret;
}

/* With the submit_lock and the reset_lock held, and room for a job. */
static int hold(const char *call, struct npu_stream *stream, const struct npu_point *point)
{
	struct npu_request request = {};
	int ret;

	if (npu_stream_pin(point->stream, point->seq)) {
		ret = push_wait(call, stream, point);
		npu_stream_unpin(point->stream);
		return ret;
	}
	/* The point has been reached, so its results can be delivered before any later ones. */
	npu_pending_settle(point->stream);
	if (!npu_point_failed(point))
		return npu_device_check(call, "stream", stream->device);
	/* The device may have forgotten that failure, through a reset or with the queue. */
	request.fault = NPU_FAULT_ERROR;
	return npu_stream_push(call, stream, &request, NPU_JOB_EVENT_FAILED, false);
}

int npu_stream_wait_event(struct npu_stream *stream, struct npu_event *event)
{
	static const char call[] = "stream_wait_event";
	int ret = check_pair(call, event, stream);
	struct mark *mark = ret ? NULL : get_mark(event);

	npu_defer_cancel();
	if (!mark)
		return ret;
	npu_stream_begin_submit(stream);
	/* An event of this stream since its last reset needs no job: order and poison do it. */
	if (mark->point.epoch != stream->epoch) {
		ret = npu_stream_make_room(call, stream, 1);
		pthread_mutex_lock(&stream->device->reset_lock);
		if (!ret)
			ret = hold(call, stream, &mark->point);
		pthread_mutex_unlock(&stream->device->reset_lock);
	}
	if (!ret)
		npu_hook(stream->device, clock_awaited, stream, mark->clock);
	npu_stream_end_submit(stream);
	put_mark(mark);
	return ret;
}

static int read_time(const char *call, const char *name, struct npu_event *event, u64 *time)
{
	int ret = npu_device_check_handle(call, name, NPU_DEVICE_OF(event));
	struct mark *mark;

	npu_defer_cancel();
	if (ret)
		return ret;
	if (!event->timed)
		return npu_fail(-EINVAL, "%s: %s was created with NPU_EVENT_NO_TIMING", call, name);
	mark = get_mark(event);
	if (!mark)
		return npu_fail(-EINVAL, "%s: %s was never recorded", call, name);
	ret = npu_point_wait(call, &mark->point, mark->clock, 0);
	if (!ret)
		*time = mark->time;
	put_mark(mark);
	return ret == -ETIME ? npu_fail(ret, "%s: %s is not yet complete", call, name) : ret;
}

int npu_event_elapsed(struct npu_event *start, struct npu_event *end, int64_t *ns)
{
	static const char call[] = "event_elapsed";
	u64 from = 0, to = 0;
	int ret;

	if (!ns)
		return npu_fail_null(call, "ns");
	if (start && end && start->device != end->device)
		return npu_fail(-EINVAL, "%s: start and end belong to different device handles",
				call);
	ret = read_time(call, "start", start, &from);
	if (!ret)
		ret = read_time(call, "end", end, &to);
	if (!ret)
		*ns = (s64)(to - from);
	return ret;
}
