/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The vector types, and what needs no particular instruction. VF_LANES must be defined first. */
#ifndef NPU_ENGINE_SIMD_TYPES_H
#define NPU_ENGINE_SIMD_TYPES_H

#include "engine/core/plan.h"

/* The registers that hold 16 lanes. */
#define VF_PARTS (16 / VF_LANES)

typedef float vf __attribute__((__vector_size__(4 * VF_LANES)));
typedef s32 vi __attribute__((__vector_size__(4 * VF_LANES)));
typedef u32 vu __attribute__((__vector_size__(4 * VF_LANES)));
/* Half a register: one 16-bit element for each lane. */
typedef u16 vh __attribute__((__vector_size__(2 * VF_LANES)));
/* A whole register of 16-bit elements: a pair for each lane. */
typedef short vs __attribute__((__vector_size__(4 * VF_LANES)));

NPU_INLINE vf vf_set1(float value)
{
	/* Adding a vector of zeros would turn -0 into +0. Subtracting one does not. */
	return value - (vf) {};
}

/* Loads and stores need no alignment. */
NPU_INLINE vf vf_load(const void *from)
{
	vf v;

	__builtin_memcpy(&v, from, sizeof(v));
	return v;
}

NPU_INLINE void vf_store(void *to, vf v)
{
	__builtin_memcpy(to, &v, sizeof(v));
}

NPU_INLINE vh vh_load(const void *from)
{
	vh v;

	__builtin_memcpy(&v, from, sizeof(v));
	return v;
}

NPU_INLINE void vh_store(void *to, vh v)
{
	__builtin_memcpy(to, &v, sizeof(v));
}

/* @mask is the result of a comparison. */
NPU_INLINE vf vf_select(vi mask, vf yes, vf no)
{
	return (vf)((mask & (vi)yes) | (~mask & (vi)no));
}

NPU_INLINE vf vf_abs(vf v)
{
	return (vf)((vu)v & 0x7fffffff);
}

NPU_INLINE vi vf_is_nan(vf v)
{
	return (vi)vf_abs(v) > 0x7f800000;
}

#endif
