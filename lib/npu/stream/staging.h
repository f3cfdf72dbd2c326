/* SPDX-License-Identifier: MIT */
/* The memory through which bytes pass between the program and a stream's jobs. */
#ifndef NPU_LIB_STAGING_H
#define NPU_LIB_STAGING_H

#include "stream.h"

/* The most that can be staged in one piece. */
#define NPU_STAGING_BLOCK (8ULL << 20)

/* Find @size bytes for the stream's next job, waiting for earlier jobs if need be. */
int npu_staging_take(const char *call, struct npu_stream *stream, struct npu_staging *staging,
		     u64 size, struct npu_slot_binding *binding);

/* The same for a transfer, which can do without. Only -ENODEV comes with a message. */
int npu_staging_try(const char *call, struct npu_stream *stream, u64 size,
		    struct npu_slot_binding *binding);

/* Release the memory that the stream keeps for its next jobs. All three need the submit_lock. */
void npu_stream_trim(struct npu_stream *stream, bool workspace_too);

#endif
