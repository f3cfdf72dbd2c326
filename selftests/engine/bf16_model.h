/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A scalar model of AVX-512 with BF16, as the vector layer of a second build of the GEMM core. That
 * build has the same lanes, microkernels and packing as the real one, on any processor.
 */
#ifndef SELFTESTS_ENGINE_BF16_MODEL_H
#define SELFTESTS_ENGINE_BF16_MODEL_H

#include <math.h>

#define NPU_VEC_NAME(name) name##_model
#define VF_LANES	16
#define VF_REGISTERS	32
#define VF_BF16_DOT

#include "engine/simd/types.h"

/* The model's functions are not inlined, or the microkernels would take minutes to compile. */
#define MODEL static __attribute__((__noinline__, __unused__))

npu_task_fn npu_gemm_task_model;

/* How often the instruction has been used. */
extern u64 model_dots;

MODEL vf vf_fma(vf a, vf b, vf c)
{
	for (u32 i = 0; i < VF_LANES; i++)
		c[i] = fmaf(a[i], b[i], c[i]);
	return c;
}

MODEL vf flushed(vf v)
{
	for (u32 i = 0; i < VF_LANES; i++)
		v[i] = fabsf(v[i]) < 0x1p-126f ? copysignf(0, v[i]) : v[i];
	return v;
}

/* VDPBF16PS. */
MODEL vf vf_dot_bf16(vu a, vu b, vf sum)
{
	model_dots++;
	sum = vf_fma(flushed((vf)(a & 0xffff0000)), flushed((vf)(b & 0xffff0000)), flushed(sum));
	return flushed(vf_fma(flushed((vf)(a << 16)), flushed((vf)(b << 16)), flushed(sum)));
}

MODEL vs vs_min_unsigned(vs a, vs b)
{
	for (u32 i = 0; i < 2 * VF_LANES; i++)
		a[i] = b[i] < a[i] ? b[i] : a[i];
	return a;
}

#endif
