// SPDX-License-Identifier: MIT
/* The device, its streams and their events. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "front.h"

struct stream {
	struct npu_stream *npu;
	bool blocking;
	/* It has had work since the default stream last waited for it. */
	bool ahead;
	/* The default stream has had work since this one last waited for it. */
	bool behind;
	/* A synchronization has told of its failure. */
	atomic_bool reported;

	LIST_ENTRY(stream) link;
};

/* Guards all below. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct npu_device *the_device;
static struct npu_stream *default_stream;
static struct npu_event *baton;
static LIST_HEAD(, stream) streams, lost_streams;
/* The device once all of the above is there. Read without the lock, which a submit may hold long. */
static struct npu_device *_Atomic ready;

int front_device(struct npu_device **device)
{
	int ret = 0;

	*device = ready;
	if (*device)
		return 0;
	pthread_mutex_lock(&lock);
	if (!the_device)
		ret = npu_device_open(NULL, &the_device);
	if (!ret && !default_stream)
		ret = npu_stream_create(the_device, NPU_PRIORITY_NORMAL, &default_stream);
	if (!ret && !baton)
		ret = npu_event_create(the_device, NPU_EVENT_NO_TIMING, &baton);
	*device = the_device;
	ready = ret ? NULL : the_device;
	pthread_mutex_unlock(&lock);
	return ret ? front_fail(-ENXIO, "%s", npu_error_message()) : 0;
}

int front_stream_create(bool blocking, void **handle)
{
	struct npu_device *device;
	struct npu_stream *npu;
	struct stream *stream;
	int ret = front_device(&device) ?:
		  front_check(npu_stream_create(device, NPU_PRIORITY_NORMAL, &npu));

	if (ret)
		return ret;
	stream = malloc(sizeof(*stream));
	ret = front_handle_add(FRONT_STREAM, stream, handle);
	if (ret) {
		npu_stream_release(npu);
		free(stream);
		return ret;
	}
	*stream = (struct stream){ .npu = npu, .blocking = blocking, .behind = blocking };
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&streams, stream, link);
	pthread_mutex_unlock(&lock);
	return 0;
}

static int unknown(const char *what)
{
	return front_fail(-EBADF, "the %s was destroyed, or never created", what);
}

static int follow(struct npu_stream *later, struct npu_stream *earlier, bool *due)
{
	int ret = 0;

	if (*due)
		ret = npu_event_record(baton, earlier) ?: npu_stream_wait_event(later, baton);
	*due = ret;
	return ret;
}

int front_stream_destroy(const void *handle)
{
	struct stream *stream = front_handle_take(FRONT_STREAM, handle);
	bool untold;

	if (!stream)
		return unknown("stream");
	untold = npu_stream_sync(stream->npu) && !stream->reported;
	pthread_mutex_lock(&lock);
	/* The default stream inherits a failure that would otherwise be lost. */
	follow(default_stream, stream->npu, &untold);
	LIST_REMOVE(stream, link);
	pthread_mutex_unlock(&lock);
	npu_stream_release(stream->npu);
	free(stream);
	return 0;
}

int front_stream_check(const void *handle)
{
	return handle && !front_handle_find(FRONT_STREAM, handle) ? unknown("stream") : 0;
}

int front_stream_enter(const void *handle, struct npu_stream **npu)
{
	struct stream *stream = front_handle_find(FRONT_STREAM, handle);
	struct npu_device *device;
	int ret = handle && !stream ? unknown("stream") : front_device(&device);

	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	*npu = stream ? stream->npu : default_stream;
	if (stream)
		ret = follow(stream->npu, default_stream, &stream->behind);
	else
		LIST_FOREACH(stream, &streams, link)
			ret = ret ?: follow(default_stream, stream->npu, &stream->ahead);
	pthread_mutex_unlock(&lock);
	return front_check(ret);
}

/* Only now: before the submit, another thread could clear a flag without covering the work. */
int front_stream_leave(const void *handle, int result)
{
	struct stream *stream = front_handle_find(FRONT_STREAM, handle);

	pthread_mutex_lock(&lock);
	if (stream)
		stream->ahead = stream->blocking;
	else
		LIST_FOREACH(stream, &streams, link)
			stream->behind = stream->blocking;
	pthread_mutex_unlock(&lock);
	return result;
}

int front_stream_sync(const void *handle)
{
	struct stream *stream = front_handle_find(FRONT_STREAM, handle);
	struct npu_stream *npu;
	int ret = front_stream_enter(handle, &npu) ?: front_check(npu_stream_sync(npu));

	if (stream)
		stream->reported = ret;
	return ret;
}

int front_stream_submit(const void *handle, const struct npu_job *job)
{
	struct npu_stream *npu;

	return front_stream_enter(handle, &npu) ?:
	       front_stream_leave(handle, front_check(npu_stream_submit_jobs(npu, job, 1, 0, NULL)));
}

int front_device_sync(void)
{
	struct npu_device *device;
	struct stream *stream;
	int ret = front_device(&device) ?: front_check(npu_device_sync(device));

	pthread_mutex_lock(&lock);
	LIST_FOREACH(stream, &streams, link)
		stream->reported = ret;
	pthread_mutex_unlock(&lock);
	return ret;
}

/* The next call opens it anew. The streams that are left can only be destroyed. */
static void drop_device(void)
{
	struct stream *stream;

	while ((stream = LIST_FIRST(&streams))) {
		LIST_REMOVE(stream, link);
		LIST_INSERT_HEAD(&lost_streams, stream, link);
		stream->behind = false;
	}
	ready = NULL;
	npu_event_release(baton);
	npu_stream_release(default_stream);
	npu_device_release(the_device);
	baton = NULL;
	default_stream = NULL;
	the_device = NULL;
}

int front_device_reset(void)
{
	struct npu_device *device;
	struct stream *stream;
	int ret = front_device(&device);

	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	ret = npu_stream_reset(default_stream);
	LIST_FOREACH(stream, &streams, link) {
		ret = ret ?: npu_stream_reset(stream->npu);
		stream->reported = false;
	}
	if (ret == -ENODEV || ret == -EBADF) {
		drop_device();
		ret = 0;
	}
	pthread_mutex_unlock(&lock);
	return front_check(ret);
}

int front_event_create(void **handle)
{
	struct npu_event *event = NULL;
	struct npu_device *device;
	int ret = front_device(&device) ?: front_check(npu_event_create(device, 0, &event)) ?:
		  front_handle_add(FRONT_EVENT, event, handle);

	if (ret)
		npu_event_release(event);
	return ret;
}

int front_event_destroy(const void *handle)
{
	struct npu_event *event = front_handle_take(FRONT_EVENT, handle);

	npu_event_release(event);
	return event ? 0 : unknown("event");
}

static int find_event(const void *handle, struct npu_event **event)
{
	*event = front_handle_find(FRONT_EVENT, handle);
	return *event ? 0 : unknown("event");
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
