/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The vector layer for AVX-512 F, BW, DQ and VL. vec.h says what each function does. */
#ifndef NPU_ENGINE_SIMD_AVX512_H
#define NPU_ENGINE_SIMD_AVX512_H

#define NPU_VEC_NAME(name) name##_avx512
#define VF_LANES	16
#define VF_REGISTERS	32

#include "types.h"

/* Keep out mm_malloc.h, which needs libc. */
#define _MM_MALLOC_H_INCLUDED
#define __MM_MALLOC_H
#include <immintrin.h>

#define vf_fma(a, b, c)		((vf)_mm512_fmadd_ps(a, b, c))
#define vf_sqrt(v)		((vf)_mm512_sqrt_ps(v))
#define vf_from_f16(h)		((vf)_mm512_cvtph_ps((__m256i)(h)))
#define vf_to_f16(v)		((vh)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT))
#define vu_widen(h)		((vu)_mm512_cvtepu16_epi32((__m256i)(h)))
#define vu_narrow(u)		((vh)_mm512_cvtepi32_epi16((__m512i)(u)))
#define vf_load_bf16(from)	((vf)(vu_widen(vh_load(from)) << 16))
#define vd_load_floats(from)	((vd)_mm512_cvtps_pd(_mm256_loadu_ps(from)))
#define vi_dot_pairs(a, b)	((vi)_mm512_madd_epi16((__m512i)(a), (__m512i)(b)))

#define VF_BF16_DOT
#define vs_min_unsigned(a, b)	((vs)_mm512_min_epu16((__m512i)(a), (__m512i)(b)))

/*
 * The intrinsic would need -mavx512bf16, which lets the compiler use that extension anywhere in the
 * file. The statement is volatile so that it is never moved ahead of the test for the feature.
 */
NPU_INLINE vf vf_dot_bf16(vu a, vu b, vf sum)
{
	__asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
	return sum;
}

#endif
