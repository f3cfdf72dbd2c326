/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The vector layer, for *_vec.c only. Those files are built once for each instruction set, and
 * NPU_VEC_NAME() gives each build's functions their own names.
 *
 * A vf is one native register of VF_LANES floats, and C's operators work on it. Every function
 * gives the same bits in each lane on every instruction set with FMA. A reduction must not depend
 * on VF_LANES: keep a multiple of 16 lanes, which is VF_PARTS registers, and fold them with
 * vf_sum16().
 *
 * The header of each instruction set provides these:
 *
 *	vf_fma(a, b, c)		a * b + c
 *	vf_sqrt(v)		the square root, correctly rounded
 *	vf_from_f16(h)		f16 to f32
 *	vf_to_f16(v)		f32 to f16, rounded to nearest even
 *	vu_widen(h)		16 bits to 32, with zeros
 *	vu_narrow(u)		32 bits to 16; each lane must be below 65536
 *	vf_load_bf16(from)	VF_LANES elements of bf16, as f32
 *	vi_dot_pairs(a, b)	in each lane, the sum of two products of signed 16-bit integers
 *	vd_load_floats(from)	VD_LANES floats, as doubles
 *
 * One that defines VF_BF16_DOT also provides these:
 *
 *	vf_dot_bf16(a, b, sum)	Each lane of @a and @b is a pair of bf16. One FMA adds the product
 *				of the high halves to @sum, and a second that of the low halves.
 *				Both take subnormal operands for zero, and flush subnormal results.
 *				It may only run if the plan has NPU_FEATURE_BF16_DOT.
 *	vs_min_unsigned(a, b)	the lesser of each two 16-bit elements, read as unsigned
 */
#ifndef NPU_ENGINE_VEC_H
#define NPU_ENGINE_VEC_H

#if defined(NPU_VEC_AVX512)
#include "avx512.h"
#elif defined(NPU_VEC_AVX2)
#include "avx2.h"
#elif defined(NPU_VEC_NEON)
#include "neon.h"
#else
#include "generic.h"
#endif

/*
 * A for loop whose count is constant once it is inlined. Given a number, clang would unroll it that
 * many times before inlining, which takes very long to compile.
 */
#ifdef __clang__
#define for_each_unrolled(...) _Pragma("unroll") for (__VA_ARGS__)
#else
#define for_each_unrolled(...) _Pragma("GCC unroll 24") for (__VA_ARGS__)
#endif

/* The high 16 bits of each lane. An instruction set may have a quicker way. */
#ifndef vu_high_halves
#define vu_high_halves(u) vu_narrow((u) >> 16)
#endif

/* For a @v whose NaNs are quiet, as those from arithmetic are. They stay NaNs when cut short. */
NPU_INLINE vh vf_result_to_bf16(vf v)
{
	vu bits = (vu)v;

	return vu_high_halves(bits + ((0x7fff + (bits >> 16 & 1)) & (vu)(v >= -__builtin_inff())));
}

NPU_INLINE vh vf_to_bf16(vf v)
{
	return vf_result_to_bf16((vf)((vu)v | (~(vu)(v >= -__builtin_inff()) & 0x400000)));
}

/* VF_LANES elements of a float type. */
NPU_INLINE vf vf_load_as(u32 dtype, const void *from)
{
	if (dtype == NPU_DTYPE_F32)
		return vf_load(from);
	if (dtype == NPU_DTYPE_F16)
		return vf_from_f16(vh_load(from));
	return vf_load_bf16(from);
}

NPU_INLINE void vf_store_as(u32 dtype, void *to, vf v)
{
	if (dtype == NPU_DTYPE_F32)
		vf_store(to, v);
	else if (dtype == NPU_DTYPE_F16)
		vh_store(to, vf_to_f16(v));
	else
		vh_store(to, vf_to_bf16(v));
}

/*
 * Call an inline @function with the float type @dtype as a constant first argument. The compiler
 * then makes a copy for each type, whose loops do not test the type again.
 */
#define npu_call_with_float_type(function, dtype, ...) do {		\
	const u32 float_type = (dtype);					\
									\
	if (float_type == NPU_DTYPE_F32)				\
		function(NPU_DTYPE_F32, __VA_ARGS__);			\
	else if (float_type == NPU_DTYPE_F16)				\
		function(NPU_DTYPE_F16, __VA_ARGS__);			\
	else								\
		function(NPU_DTYPE_BF16, __VA_ARGS__);			\
} while (0)

/* Lane i is added to lane i + 8, then likewise with 4, 2 and 1. */
NPU_INLINE float vf_sum16(const vf parts[VF_PARTS])
{
	vf4 q[4], sum;

	__builtin_memcpy(q, parts, sizeof(q));
	sum = (q[0] + q[2]) + (q[1] + q[3]);
	return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

#endif
