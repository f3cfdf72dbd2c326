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

void npu_staging_free(struct npu_staging *staging);

#endif
