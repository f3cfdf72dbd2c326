/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The vector layer, for *_vec.c only. A vf is one native register of VF_LANES floats, and C's
 * operators work on it. Every function gives the same bits in each lane on every instruction set
 * with FMA. A reduction must not depend on VF_LANES: keep a multiple of 16 lanes, which is VF_PARTS
 * registers, and fold them with vf_sum16().
 */
#ifndef NPU_ENGINE_VEC_H
#define NPU_ENGINE_VEC_H

#include "engine/core/plan.h"

#if defined(NPU_VEC_AVX512)
#define NPU_VEC_NAME(name) name##_avx512
#define VF_LANES	16
#define VF_REGISTERS	32
#elif defined(NPU_VEC_AVX2)
#define NPU_VEC_NAME(name) name##_avx2
#define VF_LANES	8
#define VF_REGISTERS	16
#elif defined(NPU_VEC_NEON)
#define NPU_VEC_NAME(name) name##_neon
#define VF_LANES	4
#define VF_REGISTERS	32
#else
#define NPU_VEC_NAME(name) name##_generic
#define VF_LANES	4
#define VF_REGISTERS	16
#endif

#define VF_PARTS (16 / VF_LANES)

#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2)
/* Keep out mm_malloc.h, which wants libc. */
#define _MM_MALLOC_H_INCLUDED
#define __MM_MALLOC_H
#include <immintrin.h>
#elif defined(NPU_VEC_NEON) && defined(__KERNEL__)
#include <asm/neon-intrinsics.h>
#elif defined(NPU_VEC_NEON)
#include <arm_neon.h>
#endif

typedef float vf __attribute__((__vector_size__(4 * VF_LANES)));
typedef s32 vi __attribute__((__vector_size__(4 * VF_LANES)));
typedef u32 vu __attribute__((__vector_size__(4 * VF_LANES)));
typedef u16 vh __attribute__((__vector_size__(2 * VF_LANES)));

NPU_INLINE vf vf_set1(float value)
{
	/* Subtracting keeps the sign of a zero. */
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

#if defined(NPU_VEC_AVX512)

#define vf_fma(a, b, c)		((vf)_mm512_fmadd_ps(a, b, c))
#define vf_sqrt(v)		((vf)_mm512_sqrt_ps(v))
#define vf_from_f16(h)		((vf)_mm512_cvtph_ps((__m256i)(h)))
#define vf_to_f16(v)		((vh)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT))
#define vu_widen(h)		((vu)_mm512_cvtepu16_epi32((__m256i)(h)))
#define vu_narrow(u)		((vh)_mm512_cvtepi32_epi16((__m512i)(u)))

#elif defined(NPU_VEC_AVX2)

#define vf_fma(a, b, c)		((vf)_mm256_fmadd_ps(a, b, c))
#define vf_sqrt(v)		((vf)_mm256_sqrt_ps(v))
#define vf_from_f16(h)		((vf)_mm256_cvtph_ps((__m128i)(h)))
#define vf_to_f16(v)		((vh)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT))
#define vu_widen(h)		((vu)_mm256_cvtepu16_epi32((__m128i)(h)))

/* Each lane is below 65536. */
NPU_INLINE vh vu_narrow(vu u)
{
	return (vh)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)u),
				    _mm256_extracti128_si256((__m256i)u, 1));
}

#elif defined(NPU_VEC_NEON)

#define vf_fma(a, b, c)		((vf)vfmaq_f32(c, a, b))
#define vf_sqrt(v)		((vf)vsqrtq_f32(v))
#define vf_from_f16(h)		((vf)vcvt_f32_f16((float16x4_t)(h)))
#define vf_to_f16(v)		((vh)vcvt_f16_f32(v))
#define vu_widen(h)		((vu)vmovl_u16(h))
#define vu_narrow(u)		((vh)vmovn_u32(u))

#else

#define vf_fma(a, b, c)		((a) * (b) + (c))
#define vu_widen(h)		__builtin_convertvector(h, vu)
#define vu_narrow(u)		__builtin_convertvector(u, vh)

NPU_INLINE vf vf_sqrt(vf v)
{
	for (u32 i = 0; i < VF_LANES; i++)
		v[i] = __builtin_sqrtf(v[i]);
	return v;
}

NPU_INLINE vf vf_from_f16(vh half)
{
	vu bits = vu_widen(half);
	vi size = (vi)(bits & 0x7fff);
	vf normal = (vf)((size << 13) + ((127 - 15) << 23));
	vf denormal = __builtin_convertvector(size, vf) * 0x1p-24f;
	vf special = (vf)((size << 13) | 0x7f800000);
	vf v = vf_select(size < 0x400, denormal, vf_select(size < 0x7c00, normal, special));

	return (vf)((vu)v | (bits & 0x8000) << 16);
}

NPU_INLINE vh vf_to_f16(vf v)
{
	vf size = vf_abs(v);
	vu bits = (vu)size;
	vu normal = (bits - ((127 - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
	/* The last place of 0.5 is that of an f16 denormal, so the addition rounds. */
	vu denormal = (vu)(size + 0.5f) - 0x3f000000;
	vu special = 0x7c00 | ((vu)vf_is_nan(v) & 0x200);
	vf half = vf_select(size < 0x1p-14f, (vf)denormal,
			    vf_select(size < 65536.0f, (vf)normal, (vf)special));

	return vu_narrow((vu)half | ((vu)v >> 16 & 0x8000));
}

#endif

NPU_INLINE vf vf_from_bf16(vh half)
{
	return (vf)(vu_widen(half) << 16);
}

NPU_INLINE vh vf_to_bf16(vf v)
{
	vu bits = (vu)v;
	vu rounded = bits + 0x7fff + (bits >> 16 & 1);

	/* Rounding would turn some NaNs into infinities or zeros. */
	return vu_narrow((vu)vf_select(vf_is_nan(v), (vf)(bits | 0x400000), (vf)rounded) >> 16);
}

/* VF_LANES elements of a float type. */
NPU_INLINE vf vf_load_as(u32 dtype, const void *from)
{
	if (dtype == NPU_DTYPE_F32)
		return vf_load(from);
	if (dtype == NPU_DTYPE_F16)
		return vf_from_f16(vh_load(from));
#ifdef NPU_VEC_AVX2
	/* The load fills both halves for free, so one shuffle does for a widening and a shift. */
	return (vf)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)vh_load(from)),
				       (__m256i)(vu){ 0x0100ffff, 0x0302ffff, 0x0504ffff, 0x0706ffff,
						      0x0908ffff, 0x0b0affff, 0x0d0cffff, 0x0f0effff });
#else
	return vf_from_bf16(vh_load(from));
#endif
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

/* Lane i is added to lane i + 8, then likewise with 4, 2 and 1. */
NPU_INLINE float vf_sum16(const vf parts[VF_PARTS])
{
	typedef float quad __attribute__((__vector_size__(16)));
	quad q[4], sum;

	__builtin_memcpy(q, parts, sizeof(q));
	sum = (q[0] + q[2]) + (q[1] + q[3]);
	return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

#endif
