// SPDX-License-Identifier: MIT
/* A stream's life: creation, abort, reset and release. */

#include "pending.h"
#include "staging.h"
#include "trace_job.h"
#include "wait.h"

static int create_queue(const char *call, struct npu_stream *stream, u32 priority)
{
	struct npu_device *device = stream->device;
	int ret;

	stream->epoch = npu_epoch_create(0);
	stream->notes = calloc(device->info.max_jobs, sizeof(*stream->notes));
	if (!stream->epoch || !stream->notes)
		return npu_fail_memory(call);
	ret = device->transport->queue_create(stream, priority);
	if (ret == -ENOSPC)
		return npu_fail(ret, "%s: the device handle has its limit of %u streams", call,
				device->info.max_streams);
	if (ret == -EACCES)
		return npu_fail(ret, "%s: high priority needs CAP_SYS_NICE", call);
	return ret ? npu_device_fail(device, call, ret) : 0;
}

int npu_stream_create(struct npu_device *device, uint32_t priority, struct npu_stream **out)
{
	static const char call[] = "stream_create";
	struct npu_stream *stream;
	int ret;

	npu_defer_cancel();
	if (!out)
		return npu_fail_null(call, "stream");
	*out = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	if (priority > NPU_PRIORITY_HIGH)
		return npu_fail(-EINVAL, "%s: priority %u is unknown", call, priority);
	stream = malloc(sizeof(*stream));
	if (!stream)
		return npu_fail_memory(call);
	*stream = (struct npu_stream){ .device = device, .refs = 1, .eventfd = -1, .pins = 1 };
	TAILQ_INIT(&stream->pending);
	pthread_mutex_init(&stream->submit_lock, NULL);
	npu_ref_get(&device->refs);
	ret = create_queue(call, stream, priority);
	if (ret) {
		npu_stream_put(stream);
		return ret;
	}

	pthread_mutex_lock(&device->lock);
	stream->number = ++device->last_stream;
	TAILQ_INSERT_TAIL(&device->streams, stream, link);
	device->nr_streams++;
	pthread_mutex_unlock(&device->lock);
	npu_trace_add_stream(stream);
	npu_hook(device, stream_created, stream);
	*out = stream;
	return 0;
}

int npu_stream_abort(struct npu_stream *stream)
{
	int ret = npu_device_check("stream_abort", "stream", NPU_DEVICE_OF(stream));

	npu_defer_cancel();
	if (ret)
		return ret;
	ret = stream->device->transport->queue_abort(stream);
	return ret ? npu_device_fail(stream->device, "stream_abort", ret) : 0;
}

/* With the submit_lock held. */
static int reset(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;
	struct npu_epoch *epoch;
	int ret = npu_stream_await(stream, stream->submitted, NPU_SCHED_NEVER);

	npu_pending_settle(stream);
	npu_clock_reached(device, npu_clock_now(device, stream));
	if (ret)
		return ret;
	epoch = npu_epoch_create(stream->submitted);
	if (!epoch)
		return -ENOMEM;
	pthread_mutex_lock(&device->reset_lock);
	ret = device->transport->queue_reset(stream);
	if (!ret) {
		struct npu_epoch *fresh = epoch;

		pthread_mutex_lock(&device->lock);
		epoch = stream->epoch;
		stream->epoch = fresh;
		pthread_mutex_unlock(&device->lock);
	}
	pthread_mutex_unlock(&device->reset_lock);
	npu_epoch_put(epoch);
	return ret;
}

int npu_stream_reset(struct npu_stream *stream)
{
	int ret = npu_device_check_handle("stream_reset", "stream", NPU_DEVICE_OF(stream));

	npu_defer_cancel();
	if (ret)
		return ret;
	pthread_mutex_lock(&stream->submit_lock);
	ret = reset(stream);
	pthread_mutex_unlock(&stream->submit_lock);
	return ret ? npu_device_fail(stream->device, "stream_reset", ret) : 0;
}

void npu_stream_release(struct npu_stream *stream)
{
	struct npu_device *device = NPU_DEVICE_OF(stream);

	npu_defer_cancel();
	if (!stream || npu_device_inherited(device))
		return;
	/* From here on every point is known to be reached, so nobody pins the queue again. */
	npu_stream_await(stream, stream->submitted, NPU_SCHED_NEVER);
	npu_pending_settle(stream);
	npu_hook(device, stream_released, stream);
	pthread_mutex_lock(&device->lock);
	TAILQ_REMOVE(&device->streams, stream, link);
	device->nr_streams--;
	pthread_mutex_unlock(&device->lock);

	/* npu_device_trim() may still have found the stream. */
	pthread_mutex_lock(&stream->submit_lock);
	npu_stream_trim(stream, true);
	pthread_mutex_unlock(&stream->submit_lock);
	npu_cmdbuf_put(stream->clock);
	free(stream->requests.items);
	free(stream->bindings.items);
	npu_stream_unpin(stream);
	npu_stream_put(stream);
}
