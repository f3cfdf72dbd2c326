/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The functions of f32 that are computed in f64, and so are almost always correctly rounded: the
 * logarithm, the power, the sine and the cosine. For *_vec.c only.
 *
 * A vector of doubles is wider than a register, so it is never passed to a function or compared.
 * All the special cases are decided on the floats.
 */
#ifndef NPU_ENGINE_FUNC_DOUBLE_H
#define NPU_ENGINE_FUNC_DOUBLE_H

#include "engine/simd/vec.h"

typedef double doubles __attribute__((__vector_size__(8 * VF_LANES)));
typedef u64 double_bits __attribute__((__vector_size__(8 * VF_LANES)));

#define to_doubles(v)	__builtin_convertvector(v, doubles)
#define to_floats(v)	__builtin_convertvector(v, vf)

/* Adding this rounds a double to an integer, which then stands in the low bits. */
#define DOUBLE_ROUNDER	0x1.8p52
#define LN_2		0x1.62e42fefa39efp-1
#define HALF_PI		0x1.921fb54442d18p+0
#define VF_INFINITY	vf_set1(__builtin_inff())
#define VF_NAN		vf_set1(__builtin_nanf(""))

/*
 * For a positive, finite x = m 2^e with m near 1, the logarithm is e ln(2) + 2 atanh(s), where
 * s = (m - 1) / (m + 1). For any other x the result is finite and meaningless.
 */
NPU_INLINE void find_log(doubles *log, vf x)
{
	const s32 root_of_half = 0x3f3504f3;
	vi denormal = x < 0x1p-126f;
	vi bits = (vi)vf_abs(vf_select(denormal, x * 0x1p24f, x)), e = (bits - root_of_half) >> 23;
	doubles m = to_doubles((vf)((vu)bits - ((vu)e << 23))), s = (m - 1.0) / (m + 1.0), sum = {};

	for_each_unrolled(int n = 15; n > 0; n -= 2)
		sum = sum * (s * s) + 2.0 / n;
	*log = to_doubles(e - (denormal & 24)) * LN_2 + s * sum;
}

NPU_INLINE vf vf_log(vf x)
{
	doubles log;

	find_log(&log, x);
	return vf_select(x > 0.0f, vf_select(x == VF_INFINITY, x, to_floats(log)),
			 vf_select(x == 0.0f, -VF_INFINITY, VF_NAN));
}

/* exp(t) is 2^n exp(r) for a small r, and that is its Taylor series. |t| is at most 200. */
NPU_INLINE vf exp_of_doubles(const doubles *t)
{
	doubles rounded = *t * (1 / LN_2) + DOUBLE_ROUNDER;
	doubles r = *t - (rounded - DOUBLE_ROUNDER) * LN_2, sum = {};
	double factor = 1.0 / 3628800;

	for_each_unrolled(int n = 10; n >= 0; factor *= n--)
		sum = sum * r + (n ? factor : 1.0);
	return to_floats(sum * (doubles)(((double_bits)rounded + 1023) << 52));
}

/* @size to the power of @y, for a @size that is not negative. */
NPU_INLINE vf power_of_size(vf size, vf y)
{
	vi extreme = (size == 0.0f) | (size == VF_INFINITY), beyond;
	doubles t;
	vf estimate;

	find_log(&t, size);
	estimate = y * vf_select(extreme, (size - 1.0f) * VF_INFINITY, to_floats(t));
	beyond = ~(vf_abs(estimate) < 200.0f);
	t *= to_doubles((vf)((vi)y & ~beyond));
	return vf_select(beyond, (vf)((estimate > 0.0f) & (vi)VF_INFINITY), exp_of_doubles(&t));
}

NPU_INLINE vi is_whole(vf size)
{
	return (size >= 0x1p23f) | (size + 0x1p23f - 0x1p23f == size);
}

NPU_INLINE vf vf_pow(vf x, vf y)
{
	vi whole = is_whole(vf_abs(y)), odd = whole & ~is_whole(vf_abs(y) * 0.5f);
	vi undefined = vf_is_nan(x) | vf_is_nan(y) | ((x < 0.0f) & (x > -VF_INFINITY) & ~whole);
	vi one = (y == 0.0f) | (x == 1.0f) | ((x == -1.0f) & (vf_abs(y) == VF_INFINITY));
	vf power = (vf)((vu)power_of_size(vf_abs(x), y) | ((vu)x & (vu)odd & SIGN_BIT));

	return vf_select(one, vf_set1(1.0f), vf_select(undefined, VF_NAN, power));
}

/*
 * Returns the angle in turns of 2^64, modulo one turn, for the bits of a positive f32 of at least
 * 2^20. It is the significand times those 96 bits of 1 / (2 pi) that neither make whole turns nor
 * are too small to matter.
 */
static inline u64 turns_of_large_angle(u32 bits)
{
	/* 1 / (2 pi), beginning 32 places before the point. */
	static const u32 inverse[] = { 0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770,
				       0x36d8a566, 0x4f10e410, 0x7f9458ea };
	u32 skipped = (bits >> 23) - 150 + 32;
	const u32 *words = inverse + skipped / 32;
	u64 significand = (bits & 0x7fffff) | 0x800000, parts[3];

	for (u32 i = 0; i < 3; i++)
		parts[i] = ((u64)words[i] << 32 | words[i + 1]) << skipped % 32 >> 32;
	return (significand * parts[0] << 32) + significand * parts[1] +
	       (significand * parts[2] >> 32);
}

/* The sine of @size plus @quarters quarter turns, for a @size that is not negative. */
NPU_INLINE vf shifted_sine(vf size, u32 quarters)
{
	/* The head of pi / 2 has 33 bits, so its product with a count of 20 bits is exact. */
	const double head = 0x1.921fb544p+0, tail = 0x1.0b4611a626331p-34;
	doubles rounded = to_doubles(size) * (1 / HALF_PI) + DOUBLE_ROUNDER;
	doubles count = rounded - DOUBLE_ROUNDER, sine = {}, cosine = {};
	doubles r = to_doubles(size) - count * head - count * tail;
	vu quadrant = __builtin_convertvector((double_bits)rounded, vu);
	vi large = (size >= 0x1p20f) & (size < VF_INFINITY);
	double factor = 1.0 / 6227020800;

	for (u32 i = 0; vi_any(large) && i < VF_LANES; i++) {
		u64 turns = large[i] ? turns_of_large_angle(((vu)size)[i]) : 0;

		if (!large[i])
			continue;
		quadrant[i] = (turns + (1ULL << 61)) >> 62;
		r[i] = (double)(s64)(turns << 2) * (HALF_PI * 0x1p-64);
	}
	/* The two Taylor series, up to the powers 13 and 12. */
	for_each_unrolled(int n = 13; n > 0; n -= 2) {
		sine = (n > 1 ? factor : 1.0) - sine * (r * r);
		cosine = (n > 1 ? factor * n : 1.0) - cosine * (r * r);
		factor *= n * (n - 1);
	}
	quadrant += quarters;
	return (vf)((vu)vf_select((quadrant & 1) != 0, to_floats(cosine), to_floats(sine * r)) ^
		    (quadrant & 2) << 30);
}

NPU_INLINE vf vf_sin(vf x)
{
	return (vf)((vu)shifted_sine(vf_abs(x), 0) ^ ((vu)x & SIGN_BIT));
}

NPU_INLINE vf vf_cos(vf x)
{
	return shifted_sine(vf_abs(x), 1);
}

#endif
