/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that the in-kernel back end must know of the processor, for x86-64 and for arm64. */
#ifndef NPU_CPU_ARCH_H
#define NPU_CPU_ARCH_H

#include <linux/fpu.h>

#include "npu_backend.h"

#ifdef CONFIG_ARM64

#define NPU_SYS_FPCR sys_reg(3, 3, 4, 4, 0)

static inline u32 npu_cpu_isa(void)
{
	return NPU_ISA_NEON;
}

static inline u32 npu_cpu_features(void)
{
	return 0;
}

/* Unlike x86, arm64 leaves the rounding and flushing that the last user task chose in force. */
static inline void npu_cpu_fpu_begin(void)
{
	kernel_fpu_begin();
	write_sysreg_s(0, NPU_SYS_FPCR);
}

#else

static inline u32 npu_cpu_isa(void)
{
	if (!boot_cpu_has(X86_FEATURE_AVX2) || !boot_cpu_has(X86_FEATURE_FMA) ||
	    !boot_cpu_has(X86_FEATURE_F16C) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		return NPU_ISA_GENERIC;
	if (!boot_cpu_has(X86_FEATURE_AVX512F) || !boot_cpu_has(X86_FEATURE_AVX512BW) ||
	    !boot_cpu_has(X86_FEATURE_AVX512DQ) || !boot_cpu_has(X86_FEATURE_AVX512VL) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL))
		return NPU_ISA_AVX2;
	return NPU_ISA_AVX512;
}

static inline u32 npu_cpu_features(void)
{
	if (npu_cpu_isa() == NPU_ISA_AVX512 && boot_cpu_has(X86_FEATURE_AVX512_BF16))
		return NPU_FEATURE_BF16_DOT;
	return 0;
}

static inline void npu_cpu_fpu_begin(void)
{
	kernel_fpu_begin();
}

#endif

#endif
