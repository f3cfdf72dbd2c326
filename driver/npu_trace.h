/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM npu

#if !defined(NPU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NPU_TRACE_H

#include <linux/tracepoint.h>

#include <drm/drm_file.h>

#include "npu_device.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_queue.h"

/* The client is fdinfo's drm-client-id. Only npu_job_end sets result and busy_ns. */
DECLARE_EVENT_CLASS(npu_job,
		    TP_PROTO(const struct npu_drm_job *job),
		    TP_ARGS(job),
		    TP_STRUCT__entry(__field(u64, client)
				     __field(u64, seq)
				     __field(u64, busy_ns)
				     __field(u32, minor)
				     __field(u32, queue)
				     __field(int, result)),
		    TP_fast_assign(__entry->client = job->queue->nfile->client_id;
				   __entry->seq = job->base.seq;
				   __entry->busy_ns = job->busy_ns;
				   __entry->minor = job->queue->nfile->ndev->drm.accel->index;
				   __entry->queue = job->queue->id;
				   __entry->result = job->result;),
		    TP_printk("accel=%u client=%llu queue=%u seq=%llu result=%d busy_ns=%llu",
			      __entry->minor, __entry->client, __entry->queue, __entry->seq,
			      __entry->result, __entry->busy_ns));

DEFINE_EVENT(npu_job, npu_job_submit, TP_PROTO(const struct npu_drm_job *job), TP_ARGS(job));
/* The back end has the job, and all before it on its queue have ended. */
DEFINE_EVENT(npu_job, npu_job_start, TP_PROTO(const struct npu_drm_job *job), TP_ARGS(job));
DEFINE_EVENT(npu_job, npu_job_end, TP_PROTO(const struct npu_drm_job *job), TP_ARGS(job));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE npu_trace
#include <trace/define_trace.h>
