/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The vector layer for arm64's Advanced SIMD. vec.h says what each function does. */
#ifndef NPU_ENGINE_SIMD_NEON_H
#define NPU_ENGINE_SIMD_NEON_H

#define NPU_VEC_NAME(name) name##_neon
#define VF_LANES	4
#define VF_REGISTERS	32

#include "types.h"

#ifdef __KERNEL__
/* The intrinsics bring <stdint.h>, whose 64-bit types are not those of <linux/types.h>. */
#define int64_t		neon_int64_t
#define uint64_t	neon_uint64_t
#include <asm/neon-intrinsics.h>
#undef int64_t
#undef uint64_t
#else
#include <arm_neon.h>
#endif

#define vf_fma(a, b, c)		((vf)vfmaq_f32(c, a, b))
#define vf_sqrt(v)		((vf)vsqrtq_f32(v))
#define vf_from_f16(h)		((vf)vcvt_f32_f16((float16x4_t)(h)))
#define vf_to_f16(v)		((vh)vcvt_f16_f32(v))
#define vu_widen(h)		((vu)vmovl_u16(h))
#define vu_narrow(u)		((vh)vmovn_u32(u))
#define vf_load_bf16(from)	((vf)(vu_widen(vh_load(from)) << 16))
#define vd_load_floats(from)	((vd)vcvt_f64_f32(vld1_f32(from)))

NPU_INLINE vi vi_dot_pairs(vu a, vu b)
{
	int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;

	return (vi)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

#endif
