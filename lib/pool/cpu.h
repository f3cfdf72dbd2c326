/* SPDX-License-Identifier: MIT */
/* What the machine offers to the pool. */
#ifndef NPU_POOL_CPU_H
#define NPU_POOL_CPU_H

#include "pool.h"

#define NPU_CACHE_LINE 64

/* Each returns 0, or -EINVAL with the cause in @why. */
int npu_cpu_choose_threads(u32 wanted, u32 *threads, char *why, size_t why_size);
int npu_cpu_choose_isa(u32 *isa, char *why, size_t why_size);

/* The bits of &enum npu_feature that the CPU offers to the kernels for @isa. */
u32 npu_cpu_features(u32 isa);

/* Give this thread the FP environment that the engine needs; returns what to restore. */
u64 npu_cpu_fp_enter(void);
void npu_cpu_fp_leave(u64 saved);

static inline void npu_cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
