// SPDX-License-Identifier: MIT
/* Putting jobs on a stream. */

#include <stdio.h>
#include <sys/eventfd.h>

#include "bind.h"
#include "npu/cmdbuf/outline.h"
#include "npu/core/fault.h"
#include "pending.h"
#include "staging.h"
#include "submit.h"
#include "trace_job.h"

void npu_stream_begin_submit(struct npu_stream *stream)
{
	pthread_mutex_lock(&stream->submit_lock);
	stream->clears_at_begin = stream->nr_clears;
}

void npu_stream_end_submit(struct npu_stream *stream)
{
	/*
	 * A job can end before @submitted counts it. A poller that cleared the descriptor in
	 * between has missed that job, so signal again.
	 */
	if (stream->nr_clears != stream->clears_at_begin)
		eventfd_write(stream->eventfd, 1);
	pthread_mutex_unlock(&stream->submit_lock);
}

int npu_stream_make_room(const char *call, struct npu_stream *stream, u32 count)
{
	struct npu_device *device = stream->device;
	u64 last = stream->submitted + count;
	int ret;

	/*
	 * The notes are a ring of max_jobs entries, so waiting for room also keeps the note of a
	 * failed job from being overwritten before it is read.
	 */
	if (last <= stream->finished + device->info.max_jobs)
		return 0;
	ret = npu_stream_await(stream, last - device->info.max_jobs, NPU_SCHED_NEVER);
	npu_pending_settle(stream);
	return ret ? npu_device_fail(device, call, ret) : 0;
}

/* Number, tag and submit jobs for which there is room. */
static int send(const char *call, struct npu_stream *stream, struct npu_request *requests,
		u32 count, enum npu_job_kind kind, bool counted)
{
	struct npu_device *device = stream->device;
	u64 first = stream->submitted + 1, number = stream->nr_jobs;
	u32 accepted = 0;
	int ret;

	for (u32 i = 0; i < count; i++) {
		struct npu_job_note *note = &stream->notes[(first + i) % device->info.max_jobs];
		struct npu_request *request = &requests[i];

		if (counted) {
			npu_fault_next_job(request);
			number++;
		}
		if (request->fault == NPU_FAULT_LOST)
			stream->losing_job = number;
		npu_outline_put(note->outline);
		*note = (struct npu_job_note){
			.number = number,
			.outline = request->cmdbuf ? npu_outline_get(request->cmdbuf->outline) : NULL,
			.kind = kind,
			.traced = request->cmdbuf && request->cmdbuf->traced,
			.staged_error = request->fault == NPU_FAULT_ERROR,
		};
	}
	ret = device->transport->queue_submit(stream, first, requests, count, &accepted);
	stream->submitted = first - 1 + accepted;
	stream->nr_jobs += counted ? accepted : 0;
	/* The jobs behind one that has lost the device fail with it, however early that is seen. */
	if (ret == -ENODEV && accepted) {
		device->lost = true;
		return 0;
	}
	return ret ? npu_device_fail(device, call, ret) : 0;
}

int npu_stream_push(const char *call, struct npu_stream *stream, struct npu_request *request,
		    enum npu_job_kind kind, bool continues)
{
	struct npu_pending *trace = NULL;
	int ret = npu_stream_make_room(call, stream, 1);

	if (!ret && request->cmdbuf && request->cmdbuf->traced)
		ret = npu_trace_prepare_job(call, stream, request, &trace);
	else if (!ret && request->cmdbuf && request->cmdbuf->probed)
		ret = npu_staging_take(call, stream, &stream->trace_staging,
				       request->cmdbuf->needs.items[NPU_TRACE_SLOT].bytes,
				       &request->bindings[NPU_TRACE_SLOT]);
	if (!ret)
		ret = send(call, stream, request, 1, kind,
			   kind < NPU_JOB_EVENT_RECORD && !continues);
	if (ret)
		free(trace);
	else if (trace)
		npu_trace_add_job(stream, request, trace);
	if (!ret && kind == NPU_JOB_PLAIN)
		npu_hook(stream->device, job_submitted, stream, request);
	return ret;
}

/* Read the caller's job into *@job, and check all but its bindings. */
static int read_job(const char *call, const struct npu_stream *stream, const struct npu_job *user,
		    u32 stride, struct npu_job *job)
{
	int ret = npu_struct_read(call, "job", user, job);

	if (ret)
		return ret;
	if (stride < user->size || stride % _Alignof(struct npu_job))
		return npu_fail(-EINVAL, "%s: stride is %u, which does not fit a job of %u bytes",
				call, stride, user->size);
	if (job->flags)
		return npu_fail_flags(call, job->flags);
	ret = npu_device_check_handle(call, "cmdbuf", NPU_DEVICE_OF(job->cmdbuf));
	if (ret)
		return ret;
	if (job->cmdbuf->device != stream->device)
		return npu_fail(-EINVAL, "%s: cmdbuf belongs to another device handle", call);
	if (!job->cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is not finalized", call);
	return 0;
}

static int add_request(const char *call, struct npu_stream *stream, const struct npu_job *user,
		       u32 stride)
{
	struct npu_job job;
	int ret = read_job(call, stream, user, stride, &job);

	if (ret)
		return ret;
	if (!npu_array_reserve(&stream->requests, 1) ||
	    !npu_array_reserve(&stream->bindings, job.cmdbuf->slots.count))
		return npu_fail_memory(call);
	ret = npu_job_bind(call, &job, stream->bindings.items + stream->bindings.count);
	stream->bindings.count += job.cmdbuf->slots.count;
	stream->requests.items[stream->requests.count++] =
		(struct npu_request){ .cmdbuf = job.cmdbuf };
	return ret;
}

/* Make the stream's workspace hold @size bytes. Jobs in flight keep the one that is replaced. */
static int grow_workspace(const char *call, struct npu_stream *stream, u64 size)
{
	struct npu_device *device = stream->device;
	u64 old = npu_buffer_size(stream->workspace), ample = old + old / 4;

	if (size <= old)
		return 0;
	npu_buffer_retire(stream->workspace);
	stream->workspace = NULL;
	/* A shape that grows a little each time should not cost an allocation each time. */
	if (!npu_buffer_alloc(call, device, device->memory_limit ? size : npu_max(size, ample),
			      NPU_BUFFER_OPTIONAL, &stream->workspace))
		return 0;
	/* The allocation trims the other streams, but not this one, whose lock is held. */
	npu_stream_trim(stream, false);
	return npu_buffer_alloc(call, device, size, 0, &stream->workspace);
}

/* Point the requests at their bindings, which no longer move, and lend them a workspace. */
static int complete_requests(const char *call, struct npu_stream *stream)
{
	struct npu_slot_binding *bindings = stream->bindings.items;
	struct npu_request *requests = stream->requests.items;
	u64 size = 0;
	int ret;

	for (size_t i = 0; i < stream->requests.count; i++) {
		requests[i].bindings = bindings;
		if (!bindings[NPU_WORKSPACE_SLOT].buffer)
			size = npu_max(size,
				       requests[i].cmdbuf->needs.items[NPU_WORKSPACE_SLOT].bytes);
		bindings += requests[i].cmdbuf->slots.count;
	}
	ret = grow_workspace(call, stream, size);
	for (size_t i = 0; size && i < stream->requests.count; i++)
		if (!requests[i].bindings[NPU_WORKSPACE_SLOT].buffer)
			requests[i].bindings[NPU_WORKSPACE_SLOT].buffer = stream->workspace;
	return ret;
}

static int send_requests(const char *call, struct npu_stream *stream)
{
	struct npu_device *device = stream->device;
	size_t count = stream->requests.count, step;
	bool one_by_one = device->trace_id || device->hooks;
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i += step) {
		struct npu_request *requests = stream->requests.items + i;

		step = one_by_one ? 1 : npu_min(count - i, device->info.max_jobs);
		if (step == 1) {
			ret = npu_stream_push(call, stream, requests, NPU_JOB_PLAIN, false);
			continue;
		}
		ret = npu_stream_make_room(call, stream, step);
		if (!ret)
			ret = send(call, stream, requests, step, NPU_JOB_PLAIN, true);
	}
	return ret;
}

/* Say in front of the message which of several jobs it is about. */
static void name_job_in_message(const char *call, u32 index)
{
	char cause[512];

	snprintf(cause, sizeof(cause), "%s", npu_error_message() + strlen(call));
	npu_error_set("%s: jobs[%u]%s", call, index, cause);
}

static int submit(const char *call, struct npu_stream *stream, const struct npu_job *jobs,
		  u32 count, u32 stride, u32 *submitted)
{
	int ret = npu_device_check(call, "stream", NPU_DEVICE_OF(stream));
	u64 before;

	npu_defer_cancel();
	if (submitted)
		*submitted = 0;
	if (ret || !count)
		return ret;
	if (!jobs)
		return npu_fail_null(call, "jobs");
	stride = stride ? stride : jobs->size;

	npu_stream_begin_submit(stream);
	before = stream->submitted;
	stream->requests.count = 0;
	stream->bindings.count = 0;
	for (u32 i = 0; !ret && i < count; i++) {
		ret = add_request(call, stream,
				  (const void *)((const u8 *)jobs + (size_t)i * stride), stride);
		if (ret && count > 1)
			name_job_in_message(call, i);
	}
	if (!ret)
		ret = complete_requests(call, stream);
	if (!ret)
		ret = send_requests(call, stream);
	if (submitted)
		*submitted = stream->submitted - before;
	npu_stream_end_submit(stream);
	return ret;
}

int npu_stream_submit_jobs(struct npu_stream *stream, const struct npu_job *jobs, uint32_t count,
			   uint32_t stride, uint32_t *submitted)
{
	return submit("stream_submit_jobs", stream, jobs, count, stride, submitted);
}

int npu_stream_submit(struct npu_stream *stream, struct npu_cmdbuf *cmdbuf)
{
	const struct npu_job job = { .size = sizeof(job), .cmdbuf = cmdbuf };

	return submit("stream_submit", stream, &job, 1, 0, NULL);
}
