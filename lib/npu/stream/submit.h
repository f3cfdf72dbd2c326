/* SPDX-License-Identifier: MIT */
/* Putting jobs on a stream. */
#ifndef NPU_LIB_SUBMIT_H
#define NPU_LIB_SUBMIT_H

#include "stream.h"

/* Take and drop the submit_lock around a submit. The two calls after them need it. */
void npu_stream_begin_submit(struct npu_stream *stream);
void npu_stream_end_submit(struct npu_stream *stream);

/* Wait until @count more jobs fit. */
int npu_stream_make_room(const char *call, struct npu_stream *stream, u32 count);

/*
 * Submit one job. With @continues it is a further piece of the caller's last job, so it gets no
 * number and no staged fault of its own.
 */
int npu_stream_push(const char *call, struct npu_stream *stream, struct npu_request *request,
		    enum npu_job_kind kind, bool continues);

#endif
