// SPDX-License-Identifier: MIT
/*
 * The device and its streams.
 *
 * libnpu's streams are independent, but the vendors' default stream is ordered with every blocking
 * stream. Recording an event after each job would be costly, so each stream only has two flags that
 * say which side has had work since the two were last ordered. The next use of the other side sees
 * the flag, records an event, and waits for it.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "front.h"

struct stream {
	struct npu_stream *npu;
	bool blocking;
	bool unpromised;
	/* It has had work since the default stream last waited for it. */
	bool ahead;
	/* The default stream has had work since this one last waited for it. */
	bool behind;
	/* A wait has reported its failure to the program. */
	atomic_bool reported;

	LIST_ENTRY(stream) link;
};

/* The lock guards the variables below it, and each stream's @ahead and @behind. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct npu_device *the_device;
static struct npu_stream *default_stream;
/* The event by which follow() orders two streams. */
static struct npu_event *order_event;
static LIST_HEAD(, stream) streams, lost_streams;
/* The device, once it is fully set up. This is read without the lock, which may be held long. */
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
	if (!ret && !order_event)
		ret = npu_event_create(the_device, NPU_EVENT_NO_TIMING, &order_event);
	*device = the_device;
	ready = ret ? NULL : the_device;
	pthread_mutex_unlock(&lock);
	return ret ? front_fail(-ENXIO, "%s", npu_error_message()) : 0;
}

int front_stream_create(enum front_stream_order order, void **handle)
{
	bool blocking = order != FRONT_NON_BLOCKING;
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
	*stream = (struct stream){ .npu = npu, .blocking = blocking, .behind = blocking,
				   .unpromised = order == FRONT_BLOCKING_UNPROMISED };
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&streams, stream, link);
	pthread_mutex_unlock(&lock);
	return 0;
}

/* If *@due, make @later wait for all that @earlier has been given, and clear *@due. */
static int follow(struct npu_stream *later, struct npu_stream *earlier, bool *due, bool unpromised)
{
	int ret;

	if (!*due)
		return 0;
	npu_sanitizer_ignore_waits(unpromised);
	ret = npu_event_record(order_event, earlier) ?: npu_stream_wait_event(later, order_event);
	npu_sanitizer_ignore_waits(false);
	*due = ret;
	return ret;
}

int front_stream_destroy(const void *handle)
{
	struct stream *stream = front_handle_take(FRONT_STREAM, handle);
	bool unreported;

	if (!stream)
		return front_handle_unknown("stream");
	unreported = npu_stream_sync(stream->npu) && !stream->reported;
	pthread_mutex_lock(&lock);
	/* The default stream inherits a failure that would otherwise be lost. */
	follow(default_stream, stream->npu, &unreported, true);
	LIST_REMOVE(stream, link);
	pthread_mutex_unlock(&lock);
	npu_stream_release(stream->npu);
	free(stream);
	return 0;
}

int front_stream_check(const void *handle)
{
	if (handle && !front_handle_find(FRONT_STREAM, handle))
		return front_handle_unknown("stream");
	return 0;
}

int front_stream_enter(const void *handle, struct npu_stream **npu)
{
	struct stream *stream = front_handle_find(FRONT_STREAM, handle);
	struct npu_device *device;
	int ret = handle && !stream ? front_handle_unknown("stream") : front_device(&device);

	if (ret)
		return ret;
	pthread_mutex_lock(&lock);
	*npu = stream ? stream->npu : default_stream;
	if (stream)
		ret = follow(stream->npu, default_stream, &stream->behind, stream->unpromised);
	else
		LIST_FOREACH(stream, &streams, link)
			ret = ret ?: follow(default_stream, stream->npu, &stream->ahead,
					    stream->unpromised);
	pthread_mutex_unlock(&lock);
	return front_check(ret);
}

/*
 * The flags are set after the submit. If they were set before it, another thread could clear them
 * by waiting for an event that does not cover the new work.
 */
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

int front_stream_wait(const void *handle, int64_t timeout_ns)
{
	struct stream *stream = front_handle_find(FRONT_STREAM, handle);
	struct npu_stream *npu;
	int ret;

	if (handle && !stream)
		return front_handle_unknown("stream");
	ret = front_stream_enter(handle, &npu) ?: front_check(npu_stream_wait(npu, timeout_ns));
	if (stream && ret != -ETIME)
		stream->reported = ret;
	return ret;
}

int front_stream_wait_unpromised(void)
{
	struct npu_stream *npu;
	int ret = front_stream_enter(NULL, &npu);

	if (ret)
		return ret;
	npu_sanitizer_ignore_waits(true);
	ret = npu_stream_sync(npu);
	npu_sanitizer_ignore_waits(false);
	return front_check(ret);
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

/* Forget a lost device, so that the next call opens another. Its streams stay unusable. */
static void drop_device(void)
{
	struct stream *stream;

	while ((stream = LIST_FIRST(&streams))) {
		LIST_REMOVE(stream, link);
		LIST_INSERT_HEAD(&lost_streams, stream, link);
		stream->behind = false;
	}
	ready = NULL;
	npu_event_release(order_event);
	npu_stream_release(default_stream);
	npu_device_release(the_device);
	order_event = NULL;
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
