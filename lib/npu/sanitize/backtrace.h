/* SPDX-License-Identifier: MIT */
/* The caller's backtrace, quickly enough for every submit. */
#ifndef NPU_LIB_SANITIZE_BACKTRACE_H
#define NPU_LIB_SANITIZE_BACKTRACE_H

#include "state.h"

#define NPU_BACKTRACE_FRAMES 24

struct npu_backtrace {
	u64 hash;
	u32 nr_frames;
	/* Return addresses, innermost first. The first few are the library's own. */
	void *frames[NPU_BACKTRACE_FRAMES];
};

/* The caller does not hold the lock. */
void npu_backtrace_take(struct npu_backtrace *trace);

#endif
