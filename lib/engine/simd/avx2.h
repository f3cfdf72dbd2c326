/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The vector layer for AVX2, FMA and F16C. vec.h says what each function does. */
#ifndef NPU_ENGINE_SIMD_AVX2_H
#define NPU_ENGINE_SIMD_AVX2_H

#define NPU_VEC_NAME(name) name##_avx2
#define VF_LANES	8
#define VF_REGISTERS	16

#include "types.h"

/* Keep out mm_malloc.h, which needs libc. */
#define _MM_MALLOC_H_INCLUDED
#define __MM_MALLOC_H
#include <immintrin.h>

#define vf_fma(a, b, c)		((vf)_mm256_fmadd_ps(a, b, c))
#define vf_sqrt(v)		((vf)_mm256_sqrt_ps(v))
#define vf_from_f16(h)		((vf)_mm256_cvtph_ps((__m128i)(h)))
#define vf_to_f16(v)		((vh)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT))
#define vu_widen(h)		((vu)_mm256_cvtepu16_epi32((__m128i)(h)))
#define vd_load_floats(from)	((vd)_mm256_cvtps_pd(_mm_loadu_ps(from)))
#define vi_dot_pairs(a, b)	((vi)_mm256_madd_epi16((__m256i)(a), (__m256i)(b)))

NPU_INLINE vh vu_narrow(vu u)
{
	return (vh)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)u),
				    _mm256_extracti128_si256((__m256i)u, 1));
}

NPU_INLINE vh vu_high_halves(vu u)
{
	const vu order = { 0x07060302, 0x0f0e0b0a, 0, 0, 0x07060302, 0x0f0e0b0a };
	__m256i packed = _mm256_shuffle_epi8((__m256i)u, (__m256i)order);

	return (vh)_mm256_castsi256_si128(_mm256_permute4x64_epi64(packed, 0x08));
}

#define vu_high_halves vu_high_halves

/* The load fills both halves of the register for free, so one shuffle both widens and shifts. */
NPU_INLINE vf vf_load_bf16(const void *from)
{
	const vu order = { 0x0100ffff, 0x0302ffff, 0x0504ffff, 0x0706ffff,
			   0x0908ffff, 0x0b0affff, 0x0d0cffff, 0x0f0effff };

	return (vf)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)vh_load(from)),
				       (__m256i)order);
}

#endif
