/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The vector layer in portable C, which has no FMA. vec.h says what each function does. A test that
 * models another instruction set defines the first four names itself.
 */
#ifndef NPU_ENGINE_SIMD_GENERIC_H
#define NPU_ENGINE_SIMD_GENERIC_H

#ifndef NPU_VEC_NAME
#define NPU_VEC_NAME(name) name##_generic
#define VF_LANES	4
#define VF_REGISTERS	16
#define vf_fma(a, b, c)	((a) * (b) + (c))
#endif

#include "types.h"

#define vu_widen(h)		__builtin_convertvector(h, vu)
#define vu_narrow(u)		__builtin_convertvector(u, vh)
#define vf_load_bf16(from)	((vf)(vu_widen(vh_load(from)) << 16))

NPU_INLINE vi vi_dot_pairs(vu a, vu b)
{
	return ((vi)(a << 16) >> 16) * ((vi)(b << 16) >> 16) + ((vi)a >> 16) * ((vi)b >> 16);
}

NPU_INLINE vd vd_load_floats(const float *from)
{
	vd_narrow v;

	__builtin_memcpy(&v, from, sizeof(v));
	return __builtin_convertvector(v, vd);
}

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
