// SPDX-License-Identifier: MIT
/* A stream's life: creation, waits, abort, reset and release. */

#include <sys/eventfd.h>
#include <unistd.h>

#include "stream.h"
#include "trace.h"

static struct npu_epoch *new_epoch(u64 start)
{
	struct npu_epoch *epoch = malloc(sizeof(*epoch));

	if (epoch)
		*epoch = (struct npu_epoch){ .refs = 1, .start = start };
	return epoch;
}

static void put_epoch(struct npu_epoch *epoch)
{
	if (epoch && npu_ref_put(&epoch->refs))
		free(epoch);
}

void npu_stream_put(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;

	if (!npu_ref_put(&stream->refs))
		return;
	put_epoch(stream->epoch);
	free(stream->notes);
	pthread_mutex_destroy(&stream->submit_lock);
	free(stream);
	npu_device_put(device);
}

static int create_queue(const char *call, struct npu_stream *stream, u32 priority)
{
	struct npu_device *device = stream->device;
	int ret;

	stream->epoch = new_epoch(0);
	stream->notes = reallocarray(NULL, device->info.max_jobs, sizeof(*stream->notes));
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
	*out = stream;
	return 0;
}

bool npu_stream_pin(struct npu_stream *stream, u64 seq)
{
	struct npu_device *device = stream->device;
	bool pinned;

	pthread_mutex_lock(&device->lock);
	pinned = stream->finished < seq && !device->lost;
	stream->pins += pinned;
	pthread_mutex_unlock(&device->lock);
	return pinned;
}

void npu_stream_unpin(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;
	bool last;

	pthread_mutex_lock(&device->lock);
	last = !--stream->pins;
	pthread_mutex_unlock(&device->lock);
	if (!last)
		return;
	device->transport->queue_destroy(stream);
	if (stream->eventfd >= 0)
		close(stream->eventfd);
}

static void note_progress(struct npu_stream *stream, const struct npu_queue_state *state)
{
	struct npu_device *device = stream->device;
	struct npu_epoch *epoch;

	pthread_mutex_lock(&device->lock);
	epoch = stream->epoch;
	/* The state may have been read before a reset. */
	if (state->error_seq > epoch->start && !epoch->error_seq) {
		epoch->error_seq = state->error_seq;
		epoch->note = stream->notes[state->error_seq % device->info.max_jobs];
		epoch->error = epoch->note.kind == NPU_JOB_EVENT_FAILED && state->error == -EIO ?
				       -ECANCELED : state->error;
		epoch->command = state->error_command;
		if (epoch->note.traced)
			epoch->command = npu_trace_command_index(epoch->command);
	}
	if (state->error == -ENODEV)
		device->lost = true;
	stream->finished = npu_max(stream->finished, state->finished);
	pthread_mutex_unlock(&device->lock);
}

int npu_stream_reach(struct npu_stream *stream, u64 seq, u64 until)
{
	struct npu_device *device = stream->device;
	struct npu_queue_state state;
	int ret = 0;

	if (stream->finished < seq && npu_stream_pin(stream, seq)) {
		ret = device->transport->queue_wait(stream, seq, until, &state);
		if (!ret || ret == -ETIME)
			note_progress(stream, &state);
		else
			device->lost = true;
		npu_stream_unpin(stream);
	}
	return device->lost ? -ENODEV : ret;
}

void npu_point_get_locked(struct npu_point *point, struct npu_stream *stream)
{
	*point = (struct npu_point){ stream, stream->epoch, stream->submitted };
	npu_ref_get(&stream->refs);
	npu_ref_get(&point->epoch->refs);
}

void npu_point_get(struct npu_point *point, struct npu_stream *stream)
{
	pthread_mutex_lock(&stream->device->lock);
	npu_point_get_locked(point, stream);
	pthread_mutex_unlock(&stream->device->lock);
}

void npu_point_put(struct npu_point *point)
{
	put_epoch(point->epoch);
	npu_stream_put(point->stream);
}

bool npu_point_failed(const struct npu_point *point)
{
	struct npu_device *device = point->stream->device;
	bool failed;

	pthread_mutex_lock(&device->lock);
	failed = point->epoch->error_seq && point->epoch->error_seq <= point->seq;
	pthread_mutex_unlock(&device->lock);
	return failed;
}

/* The epoch's failure, which no longer changes. */
static int report_failure(const char *call, const struct npu_point *point)
{
	static const char *const kinds[] = {
		[NPU_JOB_PLAIN] = "",
		[NPU_JOB_UPLOAD] = ", an upload,",
		[NPU_JOB_DOWNLOAD] = ", a download,",
	};
	const struct npu_epoch *epoch = point->epoch;
	const char *what = "failed";
	u32 kind = epoch->note.kind;

	if (epoch->error == -ETIMEDOUT)
		what = "timed out";
	else if (epoch->error == -ECANCELED && kind > NPU_JOB_EVENT_RECORD)
		what = "was cancelled by a failure before the event, or by an abort";
	else if (epoch->error == -ECANCELED)
		what = "was cancelled by an abort";
	if (kind < ARRAY_SIZE(kinds))
		return npu_fail(epoch->error, "%s: job %llu of stream %u%s %s at command %u", call,
				epoch->note.number, point->stream->number, kinds[kind], what,
				epoch->command);
	return npu_fail(epoch->error, "%s: the %s an event after job %llu of stream %u %s", call,
			kind == NPU_JOB_EVENT_RECORD ? "record of" : "wait for", epoch->note.number,
			point->stream->number, what);
}

int npu_point_wait(const char *call, const struct npu_point *point, s64 timeout_ns)
{
	struct npu_stream *stream = point->stream;
	u64 until = timeout_ns ? NPU_SCHED_NEVER : 0;
	int ret;

	if (timeout_ns < NPU_FOREVER)
		return npu_fail(-EINVAL, "%s: timeout_ns is %lld; only NPU_FOREVER may be negative",
				call, timeout_ns);
	if (timeout_ns > 0)
		until = npu_pool_now() + timeout_ns;
	ret = npu_stream_reach(stream, point->seq, until);
	npu_pending_settle(stream->device);
	if (ret == -ETIME)
		return npu_fail(ret, "%s: stream %u has not finished within %lld ns", call,
				stream->number, timeout_ns);
	if (ret && stream->losing_job)
		return npu_fail(ret,
				"%s: job %llu of stream %u failed at command 0: the device is lost",
				call, (u64)stream->losing_job, stream->number);
	if (stream->device->lost)
		return npu_device_fail(stream->device, call, -ENODEV);
	return npu_point_failed(point) ? report_failure(call, point) : 0;
}

static void clear_fd(struct npu_stream *stream)
{
	eventfd_t count;

	eventfd_read(stream->eventfd, &count);
	stream->nr_clears++;
}

void npu_stream_begin_submit(struct npu_stream *stream)
{
	pthread_mutex_lock(&stream->submit_lock);
	stream->clears_at_begin = stream->nr_clears;
}

void npu_stream_end_submit(struct npu_stream *stream)
{
	/* A job can end, and a poller swallow its signal, before the job is on our books. */
	if (stream->nr_clears != stream->clears_at_begin)
		eventfd_write(stream->eventfd, 1);
	pthread_mutex_unlock(&stream->submit_lock);
}

static int wait_for_end(const char *call, struct npu_stream *stream, s64 timeout_ns)
{
	int ret = npu_device_check_handle(call, "stream", NPU_DEVICE_OF(stream));
	struct npu_point point;

	if (ret)
		return ret;
	/* Before the state is read, so that a job that ends later signals again. */
	if (!timeout_ns && stream->watched)
		clear_fd(stream);
	npu_point_get(&point, stream);
	ret = npu_point_wait(call, &point, timeout_ns);
	atomic_store_explicit(&stream->reported, npu_min(point.seq, stream->finished),
			      memory_order_relaxed);
	npu_point_put(&point);
	return ret;
}

int npu_stream_wait(struct npu_stream *stream, int64_t timeout_ns)
{
	return wait_for_end("stream_wait", stream, timeout_ns);
}

int npu_stream_sync(struct npu_stream *stream)
{
	return wait_for_end("stream_sync", stream, NPU_FOREVER);
}

/* Make the descriptor say whether a job has ended since the caller's last wait. */
static int start_watching(struct npu_stream *stream)
{
	if (stream->eventfd < 0)
		stream->eventfd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stream->eventfd < 0)
		return -errno;
	clear_fd(stream);
	npu_stream_reach(stream, stream->submitted, 0);
	if (stream->finished > stream->reported || stream->device->lost)
		eventfd_write(stream->eventfd, 1);
	stream->watched = true;
	return 0;
}

int npu_stream_get_fd(struct npu_stream *stream, int *fd)
{
	static const char call[] = "stream_get_fd";
	int ret = npu_device_check_handle(call, "stream", NPU_DEVICE_OF(stream));

	if (ret)
		return ret;
	if (!fd)
		return npu_fail_null(call, "fd");
	/* Any lock that is never held across a long wait would do. */
	pthread_mutex_lock(&stream->device->reset_lock);
	if (!stream->watched)
		ret = start_watching(stream);
	pthread_mutex_unlock(&stream->device->reset_lock);
	if (ret)
		return npu_device_fail(stream->device, call, ret);
	*fd = stream->eventfd;
	return 0;
}

int npu_stream_abort(struct npu_stream *stream)
{
	int ret = npu_device_check("stream_abort", "stream", NPU_DEVICE_OF(stream));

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
	int ret = npu_stream_reach(stream, stream->submitted, NPU_SCHED_NEVER);

	npu_pending_settle(device);
	if (ret)
		return ret;
	epoch = new_epoch(stream->submitted);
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
	put_epoch(epoch);
	return ret;
}

int npu_stream_reset(struct npu_stream *stream)
{
	int ret = npu_device_check_handle("stream_reset", "stream", NPU_DEVICE_OF(stream));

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

	if (!stream || npu_device_inherited(device))
		return;
	/* From here on every point is known to be reached, so nobody pins the queue again. */
	npu_stream_reach(stream, stream->submitted, NPU_SCHED_NEVER);
	npu_pending_settle(device);
	pthread_mutex_lock(&device->lock);
	TAILQ_REMOVE(&device->streams, stream, link);
	device->nr_streams--;
	pthread_mutex_unlock(&device->lock);

	npu_staging_free(&stream->staging);
	npu_staging_free(&stream->trace_staging);
	npu_buffer_put(stream->workspace);
	npu_cmdbuf_put(stream->clock);
	free(stream->requests.items);
	free(stream->bindings.items);
	npu_stream_unpin(stream);
	npu_stream_put(stream);
}
