/* SPDX-License-Identifier: MIT */
/* NPU_TRACE: a timeline in the Trace Event Format. Each hook does nothing without one. */
#ifndef NPU_LIB_TRACE_H
#define NPU_LIB_TRACE_H

#include "stream.h"

int npu_trace_add_device(struct npu_device *device);
void npu_trace_remove_device(struct npu_device *device);
void npu_trace_add_stream(const struct npu_stream *stream);

/* Put timestamps around the commands of the program; false if memory has run out. */
bool npu_trace_add_stamps(struct npu_cmdbuf *cmdbuf);

/* The recorded command that an index into such a program belongs to. */
static inline u32 npu_trace_command_index(u32 index)
{
	return index ? (index - 1) / 2 : 0;
}

/* Bind room for a job's timestamps. *pending is for npu_trace_add_job(), or else for free(). */
int npu_trace_prepare_job(const char *call, struct npu_stream *stream, struct npu_request *request,
			  struct npu_pending **pending);
void npu_trace_add_job(struct npu_stream *stream, const struct npu_request *request,
		       struct npu_pending *pending);

#endif
