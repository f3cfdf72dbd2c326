// SPDX-License-Identifier: MIT
/* Events, which are libnpu's own behind a handle. */

#include "front.h"

int front_event_create(uint32_t flags, void **handle)
{
	struct npu_event *event = NULL;
	struct npu_device *device;
	int ret = front_device(&device) ?: front_check(npu_event_create(device, flags, &event)) ?:
		  front_handle_add(FRONT_EVENT, event, handle);

	if (ret)
		npu_event_release(event);
	return ret;
}

int front_event_destroy(const void *handle)
{
	struct npu_event *event = front_handle_take(FRONT_EVENT, handle);

	npu_event_release(event);
	return event ? 0 : front_handle_unknown("event");
}

static int find_event(const void *handle, struct npu_event **event)
{
	*event = front_handle_find(FRONT_EVENT, handle);
	return *event ? 0 : front_handle_unknown("event");
}

int front_event_record(const void *handle, const void *stream)
{
	struct npu_stream *npu;
	struct npu_event *event;

	return find_event(handle, &event) ?: front_stream_enter(stream, &npu) ?:
	       front_stream_leave(stream, front_check(npu_event_record(event, npu)));
}

int front_event_wait(const void *handle, int64_t timeout_ns)
{
	struct npu_event *event;

	return find_event(handle, &event) ?: front_check(npu_event_wait(event, timeout_ns));
}

int front_event_elapsed(const void *start, const void *end, float *ms)
{
	struct npu_event *from, *to;
	int64_t ns;
	int ret = FRONT_NEED(ms) ?: find_event(start, &from) ?: find_event(end, &to) ?:
		  front_check(npu_event_elapsed(from, to, &ns));

	if (!ret)
		*ms = (float)((double)ns * 1e-6);
	return ret;
}

int front_stream_wait_event(const void *stream, const void *event)
{
	struct npu_stream *npu;
	struct npu_event *point;

	return find_event(event, &point) ?: front_stream_enter(stream, &npu) ?:
	       front_stream_leave(stream, front_check(npu_stream_wait_event(npu, point)));
}
