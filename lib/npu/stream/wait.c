// SPDX-License-Identifier: MIT
/* The caller's waits, the messages of failed jobs, and a stream's descriptor for poll(). */

#include <sys/eventfd.h>
#include <time.h>

#include "pending.h"
#include "staging.h"
#include "wait.h"

static u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NPU_NS_PER_MS + now.tv_nsec;
}

/* Fail with the first error of the point's epoch. That never changes, so no lock is needed. */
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
	if (kind == NPU_JOB_PLAIN && epoch->op) {
		bool by_itself = epoch->error == -EIO && !epoch->note.staged_error &&
				 epoch->op->failure;

		return npu_fail(epoch->error,
				"%s: job %llu of stream %u %s at command %u (%s%s%s)%s%s", call,
				epoch->note.number, point->stream->number, what, epoch->command,
				epoch->op->name, *epoch->label ? " of " : "", epoch->label,
				by_itself ? ": " : "",
				by_itself ? epoch->op->failure : "");
	}
	if (kind < ARRAY_SIZE(kinds))
		return npu_fail(epoch->error, "%s: job %llu of stream %u%s %s at command %u", call,
				epoch->note.number, point->stream->number, kinds[kind], what,
				epoch->command);
	return npu_fail(epoch->error, "%s: the %s an event after job %llu of stream %u %s", call,
			kind == NPU_JOB_EVENT_RECORD ? "record of" : "wait for", epoch->note.number,
			point->stream->number, what);
}

void npu_clock_reached(struct npu_device *device, struct npu_clock *clock)
{
	npu_hook(device, clock_awaited, NULL, clock);
	free(clock);
}

int npu_point_wait(const char *call, const struct npu_point *point, const struct npu_clock *clock,
		   s64 timeout_ns)
{
	struct npu_stream *stream = point->stream;
	u64 until = timeout_ns ? NPU_SCHED_NEVER : 0;
	int ret;

	if (timeout_ns < NPU_FOREVER)
		return npu_fail(-EINVAL, "%s: timeout_ns is %lld; only NPU_FOREVER may be negative",
				call, timeout_ns);
	if (timeout_ns > 0)
		until = now_ns() + timeout_ns;
	ret = npu_stream_await(stream, point->seq, until);
	npu_pending_settle(stream);
	if (ret == -ETIME)
		return npu_fail(ret, "%s: stream %u has not finished within %lld ns", call,
				stream->number, timeout_ns);
	npu_hook(stream->device, clock_awaited, NULL, clock);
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

static int wait_for_end(const char *call, struct npu_stream *stream, s64 timeout_ns)
{
	int ret = npu_device_check_handle(call, "stream", NPU_DEVICE_OF(stream));
	struct npu_clock *clock;
	struct npu_point point;

	npu_defer_cancel();
	if (ret)
		return ret;
	/* Clear the descriptor before reading the state, so that a later job signals again. */
	if (!timeout_ns && stream->watched)
		clear_fd(stream);
	/* The clock is taken first, so that it never holds a job that the point lacks. */
	clock = npu_clock_now(stream->device, stream);
	npu_point_get(&point, stream);
	ret = npu_point_wait(call, &point, clock, timeout_ns);
	free(clock);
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
	npu_stream_await(stream, stream->submitted, 0);
	if (stream->finished > stream->reported || stream->device->lost)
		eventfd_write(stream->eventfd, 1);
	stream->watched = true;
	return 0;
}

int npu_stream_get_fd(struct npu_stream *stream, int *fd)
{
	static const char call[] = "stream_get_fd";
	int ret = npu_device_check_handle(call, "stream", NPU_DEVICE_OF(stream));

	npu_defer_cancel();
	if (ret)
		return ret;
	if (!fd)
		return npu_fail_null(call, "fd");
	/* The reset_lock is borrowed here, because nobody holds it across a long wait. */
	pthread_mutex_lock(&stream->device->reset_lock);
	if (!stream->watched)
		ret = start_watching(stream);
	pthread_mutex_unlock(&stream->device->reset_lock);
	if (ret)
		return npu_device_fail(stream->device, call, ret);
	*fd = stream->eventfd;
	return 0;
}

/* The present end of every stream, in an array that ends with an empty point; or NULL. */
static struct npu_point *get_ends(struct npu_device *device)
{
	struct npu_stream *stream;
	struct npu_point *points;
	u32 count = 0;

	pthread_mutex_lock(&device->lock);
	points = calloc(device->nr_streams + 1, sizeof(*points));
	for (stream = TAILQ_FIRST(&device->streams); stream && points;
	     stream = TAILQ_NEXT(stream, link))
		npu_point_get_locked(&points[count++], stream);
	pthread_mutex_unlock(&device->lock);
	return points;
}

/* Wait for the present end of every stream. With @call, report the first failure. */
static int wait_for_streams(struct npu_device *device, const char *call)
{
	struct npu_point *points = get_ends(device);
	int ret = 0;

	npu_defer_cancel();
	if (!points)
		return call ? npu_fail_memory(call) : -ENOMEM;
	for (struct npu_point *point = points; point->stream; point++) {
		if (call && !ret) {
			ret = npu_point_wait(call, point, NULL, NPU_FOREVER);
		} else {
			npu_stream_await(point->stream, point->seq, NPU_SCHED_NEVER);
			npu_pending_settle(point->stream);
		}
		npu_point_put(point);
	}
	free(points);
	return ret;
}

void npu_device_trim(struct npu_device *device)
{
	struct npu_point *points = get_ends(device);

	for (struct npu_point *point = points; point && point->stream; point++) {
		struct npu_stream *stream = point->stream;

		/* A stream that is being submitted to, perhaps by this thread, needs its memory. */
		if (!pthread_mutex_trylock(&stream->submit_lock)) {
			npu_stream_trim(stream, !npu_stream_await(stream, stream->submitted, 0));
			pthread_mutex_unlock(&stream->submit_lock);
		}
		npu_point_put(point);
	}
	free(points);
}

void npu_device_drain(struct npu_device *device)
{
	wait_for_streams(device, NULL);
}

int npu_device_sync(struct npu_device *device)
{
	int ret = npu_device_check_handle("device_sync", "device", device);

	if (!ret) {
		struct npu_clock *clock = npu_clock_now(device, NULL);

		ret = wait_for_streams(device, "device_sync");
		npu_clock_reached(device, clock);
	}
	return ret ? ret : npu_device_check("device_sync", "device", device);
}
