/* SPDX-License-Identifier: MIT */
/* The hooks that put devices, streams and jobs into NPU_TRACE. Without a trace they do nothing. */
#ifndef NPU_LIB_TRACE_JOB_H
#define NPU_LIB_TRACE_JOB_H

#include "pending.h"

int npu_trace_add_device(struct npu_device *device);
void npu_trace_remove_device(struct npu_device *device);
void npu_trace_add_stream(const struct npu_stream *stream);

/* Bind room for a job's timestamps. *pending is for npu_trace_add_job(), or else for free(). */
int npu_trace_prepare_job(const char *call, struct npu_stream *stream, struct npu_request *request,
			  struct npu_pending **pending);
void npu_trace_add_job(struct npu_stream *stream, const struct npu_request *request,
		       struct npu_pending *pending);

#endif
