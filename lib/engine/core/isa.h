/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The instruction sets for which each *_vec.c file is built. */
#ifndef NPU_ENGINE_ISA_H
#define NPU_ENGINE_ISA_H

#include "env.h"

#define NPU_NR_ISAS (NPU_ISA_NEON + 1)

#if defined(__x86_64__)
#define NPU_BUILT_ISAS(ROW, name) \
	ROW(NPU_ISA_GENERIC, name##_generic) \
	ROW(NPU_ISA_AVX2, name##_avx2) \
	ROW(NPU_ISA_AVX512, name##_avx512)
#elif defined(__aarch64__)
#define NPU_BUILT_ISAS(ROW, name) \
	ROW(NPU_ISA_GENERIC, name##_generic) \
	ROW(NPU_ISA_NEON, name##_neon)
#else
#define NPU_BUILT_ISAS(ROW, name) ROW(NPU_ISA_GENERIC, name##_generic)
#endif

#define NPU_ISA_FUNCTION(isa, function)	[isa] = (function),
#define NPU_ISA_TRUE(isa, function)	[isa] = true,

struct npu_worker;
typedef void npu_task_fn(struct npu_worker *worker);

/* Declare, and list for &npu_op.run, the builds of the function NPU_VEC_NAME(name). */
#define NPU_TASK_DECLARE(name) npu_task_fn name##_generic, name##_avx2, name##_avx512, name##_neon
#define NPU_TASK_TABLE(name) { NPU_BUILT_ISAS(NPU_ISA_FUNCTION, name) }
/* The same list for an integer-only task, which is built once. */
#define NPU_PLAIN_TASK(function) { [0 ... NPU_NR_ISAS - 1] = (function) }

/* What a CPU may have beyond its instruction set. A kernel that uses one gives the same bits. */
enum npu_feature {
	/* AVX-512 BF16. */
	NPU_FEATURE_BF16_DOT = 1 << 0,
};

/* Was the engine built for this &enum npu_isa? The back end finds out whether the CPU has it. */
static inline bool npu_isa_built(u32 isa)
{
	static const bool built[NPU_NR_ISAS] = { NPU_BUILT_ISAS(NPU_ISA_TRUE, unused) };

	return isa < NPU_NR_ISAS && built[isa];
}

#endif
