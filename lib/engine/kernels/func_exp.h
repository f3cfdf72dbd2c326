/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The exponential, in parts that other functions are built from. For *_vec.c only. */
#ifndef NPU_ENGINE_FUNC_EXP_H
#define NPU_ENGINE_FUNC_EXP_H

#include "engine/simd/vec.h"

/* Adding this rounds to an integer, which then stands in the low bits. */
#define VF_ROUNDER 0x1.8p23f

/* @bound, unless @v is beyond it or NaN. */
#if defined(NPU_VEC_AVX512)
#define vf_at_least(v, bound)	((vf)_mm512_max_ps(bound, v))
#define vf_at_most(v, bound)	((vf)_mm512_min_ps(bound, v))
#elif defined(NPU_VEC_AVX2)
#define vf_at_least(v, bound)	((vf)_mm256_max_ps(bound, v))
#define vf_at_most(v, bound)	((vf)_mm256_min_ps(bound, v))
#else
NPU_INLINE vf vf_at_least(vf v, vf bound)
{
	return vf_select(bound > v, bound, v);
}

NPU_INLINE vf vf_at_most(vf v, vf bound)
{
	return vf_select(bound < v, bound, v);
}
#endif

NPU_INLINE vf vf_clamp(vf v, float low, float high)
{
	return vf_at_most(vf_at_least(v, vf_set1(low)), vf_set1(high));
}

/* One step of Horner's rule. */
NPU_INLINE vf vf_horner(vf sum, vf x, float coefficient)
{
	return vf_fma(sum, x, vf_set1(coefficient));
}

/* v * 2^n, rounded once, for an integer n from -250 to 250 and a v that is normal at 2^(n/2). */
NPU_INLINE vf vf_scale(vf v, vf n)
{
#ifdef NPU_VEC_AVX512
	return (vf)_mm512_scalef_ps(v, n);
#else
	vu biased = (vu)(n + (VF_ROUNDER + 2 * 127));
	vu half = biased >> 1;

	return v * (vf)(half << 23) * (vf)((biased - half) << 23);
#endif
}

/* The number (1 + fraction) * 2^n. */
struct vf_power {
	vf fraction;
	vf n;
};

/* exp(x + tail), where |x| is at most 170 and @tail is a rounding error of it. */
NPU_INLINE struct vf_power vf_exp_parts(vf x, vf tail)
{
	vf n = vf_horner(x, vf_set1(0x1.715476p+0f), VF_ROUNDER) - VF_ROUNDER;
	/* The head of ln 2 has 15 bits, so this is exact even without FMA. */
	vf head = vf_fma(n, vf_set1(-0x1.62e4p-1f), x);
	vf r = head + vf_fma(n, vf_set1(-0x1.7f7d1cp-20f), tail);
	/* A minimax fit of expm1(r) = r + r^2 p(r) for |r| <= ln(2)/2; relative error 1.4e-8. */
	vf p = vf_horner(vf_set1(0x1.6b9c54p-10f), r, 0x1.122544p-7f);

	p = vf_horner(p, r, 0x1.5556f2p-5f);
	p = vf_horner(p, r, 0x1.5554b4p-3f);
	p = vf_horner(p, r, 0x1.fffffep-2f);
	return (struct vf_power){ .fraction = vf_fma(p, r * r, r), .n = n };
}

/* The same bits as vf_exp() gives, in fewer steps, for an @x that is not positive. */
NPU_INLINE vf vf_exp_of_negative(vf x)
{
	vi kept = ~(x < -104.0f);
	struct vf_power e = vf_exp_parts((vf)((vi)x & kept), vf_set1(0.0f));
	/* This is 2^(n + 64), so only the last product can round. */
	vf power = (vf)((vu)(e.n + (VF_ROUNDER + 127 + 64)) << 23);

	return (e.fraction + 1.0f) * power * (vf)((vi)vf_set1(0x1p-64f) & kept);
}

NPU_INLINE vf vf_exp(vf x)
{
	/* Masks are full of minus infinity, and some processors are very slow to underflow. */
	vi kept = ~(x < -104.0f);
	vf bounded = vf_at_most((vf)((vi)x & kept), vf_set1(89.0f));
	struct vf_power e = vf_exp_parts(bounded, vf_set1(0.0f));

	return (vf)((vi)vf_scale(e.fraction + 1.0f, e.n) & kept);
}

#endif
