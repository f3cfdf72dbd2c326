/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The vector types, and what needs no particular instruction. VF_LANES must be defined first. */
#ifndef NPU_ENGINE_SIMD_TYPES_H
#define NPU_ENGINE_SIMD_TYPES_H

#include "engine/core/plan.h"

#define SIGN_BIT 0x80000000U

/* The registers that hold 16 lanes. */
#define VF_PARTS (16 / VF_LANES)

typedef float vf __attribute__((__vector_size__(4 * VF_LANES)));
typedef s32 vi __attribute__((__vector_size__(4 * VF_LANES)));
typedef u32 vu __attribute__((__vector_size__(4 * VF_LANES)));
/* Half a register: one 16-bit element for each lane. */
typedef u16 vh __attribute__((__vector_size__(2 * VF_LANES)));
/* A whole register of 16-bit elements: a pair for each lane. */
typedef u16 vs __attribute__((__vector_size__(4 * VF_LANES)));
/* A whole register of doubles, and the half that holds as many floats. */
#define VD_LANES (VF_LANES / 2)
typedef double vd __attribute__((__vector_size__(8 * VD_LANES)));
typedef float vd_narrow __attribute__((__vector_size__(4 * VD_LANES)));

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

NPU_INLINE vd vd_load(const double *from)
{
	vd v;

	__builtin_memcpy(&v, from, sizeof(v));
	return v;
}

NPU_INLINE void vd_store(double *to, vd v)
{
	__builtin_memcpy(to, &v, sizeof(v));
}

NPU_INLINE void vd_store_floats(float *to, vd v)
{
	vd_narrow narrow = __builtin_convertvector(v, vd_narrow);

	__builtin_memcpy(to, &narrow, sizeof(narrow));
}

/* Four floats, whatever the instruction set. */
typedef float vf4 __attribute__((__vector_size__(16)));

NPU_INLINE vf4 vf4_load(const float *from)
{
	vf4 v;

	__builtin_memcpy(&v, from, sizeof(v));
	return v;
}

NPU_INLINE void vf4_store(float *to, vf4 v)
{
	__builtin_memcpy(to, &v, sizeof(v));
}

NPU_INLINE void vf4_transpose(vf4 rows[4])
{
	vf4 a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
	vf4 b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
	vf4 c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
	vf4 d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);

	rows[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5);
	rows[1] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
	rows[2] = __builtin_shufflevector(b, d, 0, 1, 4, 5);
	rows[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
}

/* @mask is the result of a comparison. */
NPU_INLINE vf vf_select(vi mask, vf yes, vf no)
{
	return (vf)((mask & (vi)yes) | (~mask & (vi)no));
}

/* Is the comparison true in any lane? */
NPU_INLINE bool vi_any(vi mask)
{
	u64 words[VF_LANES / 2], any = 0;

	__builtin_memcpy(words, &mask, sizeof(mask));
	for (u32 i = 0; i < ARRAY_SIZE(words); i++)
		any |= words[i];
	return any;
}

/* A comparison that is true in the first @count lanes. */
NPU_INLINE vi vi_first(s32 count)
{
	static const s32 lanes[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

	return (vi)vf_load(lanes) < count;
}

NPU_INLINE vf vf_abs(vf v)
{
	return (vf)((vu)v & 0x7fffffff);
}

NPU_INLINE vf vf_relu(vf x)
{
	return (vf)((vi)x & ~(x <= 0.0f));
}

NPU_INLINE vi vf_is_nan(vf v)
{
	return (vi)vf_abs(v) > 0x7f800000;
}

#endif
