/* SPDX-License-Identifier: MIT */
/* Where in the program something was asked for: a backtrace and, for a submit, the job. */
#ifndef NPU_LIB_SANITIZE_SITE_H
#define NPU_LIB_SANITIZE_SITE_H

#include "backtrace.h"
#include "npu/cmdbuf/outline.h"

struct npu_site {
	atomic_uint refs;
	u32 stream;
	u64 job;
	/* NULL unless the job runs a command buffer of the program's. */
	struct npu_outline *outline;
	/* For the other jobs: "an upload" or "a download". */
	const char *transfer;
	struct npu_backtrace trace;
};

/* The caller's site, or NULL. Call this before taking the lock. */
struct npu_site *npu_site_here(void);

/* These two accept NULL, and need no lock. */
struct npu_site *npu_site_get(struct npu_site *site);
void npu_site_put(struct npu_site *site);

#endif
