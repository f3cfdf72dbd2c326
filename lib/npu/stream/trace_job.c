// SPDX-License-Identifier: MIT
/* Writing the timestamps of jobs that have ended to the trace. */

#include <stdio.h>

#include "npu/cmdbuf/outline.h"
#include "npu/core/trace_file.h"
#include "staging.h"
#include "trace_job.h"

struct traced_job {
	struct npu_pending pending;
	struct npu_job_note note;
};

/* Taken before any device's locks. */
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, npu_device) devices;
static u32 last_device;

static void before_fork(void)
{
	pthread_mutex_lock(&devices_lock);
	npu_trace_file_lock();
}

static void after_fork(void)
{
	npu_trace_file_unlock();
	pthread_mutex_unlock(&devices_lock);
}

static void in_child(void)
{
	LIST_INIT(&devices);
	npu_trace_file_close();
	after_fork();
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, in_child);
}

int npu_trace_add_device(struct npu_device *device)
{
	const char *setting = secure_getenv("NPU_TRACE");
	int ret;

	if (!setting || !*setting)
		return 0;
	pthread_mutex_lock(&devices_lock);
	npu_trace_file_lock();
	ret = npu_trace_file_open(setting);
	if (!ret) {
		device->trace_id = ++last_device;
		LIST_INSERT_HEAD(&devices, device, trace_link);
		npu_trace_file_emit("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":\"npu (%s)\"}}",
				    device->trace_id, device->info.backend);
		npu_trace_file_flush();
	}
	npu_trace_file_unlock();
	pthread_mutex_unlock(&devices_lock);
	if (ret)
		return npu_fail(ret,
				"device_open: cannot write NPU_TRACE, %s, as a regular file: %s",
				setting, strerror(-ret));
	return 0;
}

void npu_trace_remove_device(struct npu_device *device)
{
	if (!device->trace_id)
		return;
	pthread_mutex_lock(&devices_lock);
	LIST_REMOVE(device, trace_link);
	pthread_mutex_unlock(&devices_lock);
}

void npu_trace_add_stream(const struct npu_stream *stream)
{
	if (!stream->device->trace_id)
		return;
	npu_trace_file_lock();
	npu_trace_file_emit("{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"stream %u\"}}",
			    stream->device->trace_id, stream->number, stream->number);
	npu_trace_file_flush();
	npu_trace_file_unlock();
}

static void emit_span(const struct npu_stream *stream, const char *category, const char *name,
		      u64 begin, u64 end, const char *args)
{
	npu_trace_file_emit("{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%llu.%03llu,\"dur\":%llu.%03llu,\"args\":{%s}}",
			    category, name, stream->device->trace_id, stream->number, begin / 1000, begin % 1000,
			    (end - begin) / 1000, (end - begin) % 1000, args);
}

static void emit_command(const struct npu_stream *stream, const struct npu_outline *outline,
			 u64 job, u32 command, const u64 *stamps)
{
	const char *label = npu_outline_label(outline, command);
	char text[NPU_MAX_LABEL + 1] = "", args[NPU_MAX_LABEL + 96];

	/* This keeps the file valid JSON, whatever bytes the label has. */
	for (size_t i = 0; label[i]; i++)
		text[i] = label[i] < ' ' || label[i] > '~' || strchr("\"\\", label[i]) ? '?' : label[i];
	snprintf(args, sizeof(args), "\"job\":%llu,\"command\":%u%s%s%s", job, command,
		 *text ? ",\"label\":\"" : "", text, *text ? "\"" : "");
	emit_span(stream, "command", npu_outline_op(outline, command)->name, stamps[command],
		  stamps[command + 1], args);
}

static void write_job(const struct npu_pending *pending, bool succeeded)
{
	static const char *const kinds[] = {
		[NPU_JOB_PLAIN] = "job",
		[NPU_JOB_UPLOAD] = "upload",
		[NPU_JOB_DOWNLOAD] = "download",
		[NPU_JOB_EVENT_RECORD] = "event",
	};
	const struct npu_job_note *note = &((const struct traced_job *)pending)->note;
	const struct npu_stream *stream = pending->point.stream;
	struct npu_cmdbuf *cmdbuf = pending->target;
	const u64 *stamps = pending->data;
	char args[96];
	u32 ran = 0;

	/* On a lost device the job may not have stopped yet. A job that never ran has no times. */
	if (stream->finished >= pending->point.seq && stamps[0]) {
		while (ran < cmdbuf->nr_commands && stamps[ran + 1])
			ran++;
		npu_trace_file_lock();
		snprintf(args, sizeof(args), "\"job\":%llu,\"succeeded\":%s", note->number,
			 succeeded ? "true" : "false");
		emit_span(stream, "job", kinds[note->kind], stamps[0], stamps[ran], args);
		for (u32 i = 0; note->kind == NPU_JOB_PLAIN && i < ran; i++)
			emit_command(stream, cmdbuf->outline, note->number, i, stamps);
		npu_trace_file_flush();
		npu_trace_file_unlock();
	}
	npu_cmdbuf_put(cmdbuf);
}

int npu_trace_prepare_job(const char *call, struct npu_stream *stream, struct npu_request *request,
			  struct npu_pending **pending)
{
	struct npu_slot_binding *binding = &request->bindings[NPU_TRACE_SLOT];
	u64 size = request->cmdbuf->needs.items[NPU_TRACE_SLOT].bytes;
	int ret = npu_staging_take(call, stream, &stream->trace_staging, size, binding);
	struct traced_job *job;

	if (ret)
		return ret;
	memset((u8 *)binding->buffer->data + binding->offset, 0, size);
	job = calloc(1, sizeof(*job));
	if (!job)
		return npu_fail_memory(call);
	*pending = &job->pending;
	return 0;
}

void npu_trace_add_job(struct npu_stream *stream, const struct npu_request *request,
		       struct npu_pending *pending)
{
	((struct traced_job *)pending)->note =
		stream->notes[stream->submitted % stream->device->info.max_jobs];
	pending->finish = write_job;
	pending->target = request->cmdbuf;
	npu_ref_get(&request->cmdbuf->refs);
	npu_pending_add(stream, pending, &request->bindings[NPU_TRACE_SLOT]);
}

/* Write the jobs that have ended but were never waited for. */
static __attribute__((destructor)) void finish_trace(void)
{
	struct npu_device *device;

	pthread_mutex_lock(&devices_lock);
	for (device = LIST_FIRST(&devices); device; device = LIST_NEXT(device, trace_link))
		npu_pending_settle_only(device, write_job);
	pthread_mutex_unlock(&devices_lock);
}
