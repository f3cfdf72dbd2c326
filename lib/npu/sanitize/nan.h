/* SPDX-License-Identifier: MIT */
/* The "nan" check. The callers of these functions do not hold the lock. */
#ifndef NPU_LIB_SANITIZE_NAN_H
#define NPU_LIB_SANITIZE_NAN_H

#include "npu/stream/stream.h"
#include "site.h"

/* Put probes around the commands of the program; false if memory has run out. */
bool npu_nan_add_probes(struct npu_cmdbuf *cmdbuf);

/* Look at the probes' results once the job, which has just been submitted, has ended. */
void npu_nan_watch(struct npu_stream *stream, const struct npu_request *request,
		   struct npu_site *site);

#endif
