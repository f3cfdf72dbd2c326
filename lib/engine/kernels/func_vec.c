// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The functions of one and of two elements. An error in the argument of exp() is a relative error
 * in its result, so where that argument is computed, its rounding error is carried along.
 */

#include "engine/core/func.h"
#include "func_double.h"
#include "func_exp.h"
#include "row.h"

/* a * b - product, where @product is a * b rounded. */
NPU_INLINE vf product_error(vf a, vf b, vf product)
{
#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2) || defined(NPU_VEC_NEON)
	return vf_fma(a, b, -product);
#else
	vf a_high = (vf)((vu)a & ~0xfffU), a_low = a - a_high;
	vf b_high = (vf)((vu)b & ~0xfffU), b_low = b - b_high;

	return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

/* a + b - sum, where @sum is a + b rounded. */
NPU_INLINE vf sum_error(vf a, vf b, vf sum)
{
	vf b_part = sum - a;

	return (a - (sum - b_part)) + (b - b_part);
}

/* x * sigmoid(u + tail). Scaling comes last, since exp(u) is denormal before the result is. */
NPU_INLINE vf gate(vf x, vf u, vf tail)
{
	vu flip = ~(vu)u & SIGN_BIT;
	struct vf_power e = vf_exp_parts((vf)((vu)u ^ flip), (vf)((vu)tail ^ flip));
	vf above = vf_select(u < 0.0f, vf_scale(vf_fma(x, e.fraction, x), e.n), x);

	return above / (vf_scale(e.fraction + 1.0f, e.n) + 1.0f);
}

NPU_INLINE vf sigmoid(vf x)
{
	return gate(vf_set1(1.0f), vf_clamp(x, -120.0f, 20.0f), vf_set1(0.0f));
}

NPU_INLINE vf silu(vf x)
{
	x = vf_at_least(x, vf_set1(-120.0f));
	return gate(x, vf_at_most(x, vf_set1(20.0f)), vf_set1(0.0f));
}

/* x * sigmoid(x * (c1 + c3 x^2)), with c1 = 2 sqrt(2/pi) and c3 = 0.044715 c1. */
NPU_INLINE vf gelu_tanh(vf x)
{
	const vf c1 = vf_set1(0x1.988454p+0f), c1_tail = vf_set1(-0x1.857936p-25f);
	const vf c3 = vf_set1(0x1.2444f2p-4f), c3_tail = vf_set1(0x1.49b16ap-29f);
	vf bounded = vf_at_least(x, vf_set1(-11.5f));
	vf t = vf_at_most(bounded, vf_set1(6.0f));
	vf square = t * t;
	vf term = c3 * square;
	vf sum = c1 + term;
	vf u = t * sum;
	vf tail = vf_fma(c3, product_error(t, t, square), vf_fma(c3_tail, square, c1_tail));

	tail += product_error(c3, square, term) + sum_error(c1, term, sum);
	return gate(bounded, u, vf_fma(t, tail, product_error(t, sum, u)));
}

/*
 * The normal distribution's tail beyond t is exp(-t^2/2) p(t) / q(t): a minimax fit for t up to
 * 15, with a relative error of 2.1e-8. No coefficient is negative, so nothing cancels.
 */
NPU_INLINE vf scaled_normal_tail(vf factor, vf t)
{
	vf half = t * -0.5f, u = half * t;
	struct vf_power e = vf_exp_parts(u, product_error(half, t, u));
	vf p = vf_horner(vf_set1(0x1.0e2388p-8f), t, 0x1.4d4f32p-5f);
	vf q = vf_horner(vf_set1(0x1.5290a2p-7f), t, 0x1.a1c45cp-4f);

	p = vf_horner(p, t, 0x1.77a3fp-3f);
	p = vf_horner(p, t, 0x1.c11a88p-2f);
	p = vf_horner(p, t, 0.5f);
	q = vf_horner(q, t, 0x1.e139bp-2f);
	q = vf_horner(q, t, 0x1.340cdcp+0f);
	q = vf_horner(q, t, 0x1.accf72p+0f);
	q = vf_horner(q, t, 1.0f);
	return vf_scale(factor * (vf_fma(p, e.fraction, p) / q), e.n);
}

NPU_INLINE vf gelu(vf x)
{
	vf bounded = vf_clamp(x, -15.0f, 6.0f);
	vf beyond = scaled_normal_tail(bounded, vf_abs(bounded));

	return vf_select(x > 0.0f, x - beyond, beyond);
}

/* Up to 1 this is the Taylor series, whose terms are 2/sqrt(pi) x (-x^2)^n / (n! (2n + 1)). */
NPU_INLINE vf error_function(vf x)
{
	static const float terms[] = {
		1.4807193e-8f, -1.6365844e-7f, 1.6462114e-6f, -1.4925650e-5f, 1.2055333e-4f,
		-8.5483270e-4f, 5.2239776e-3f, -2.6866171e-2f, 1.1283792e-1f, -3.7612639e-1f,
		/* The first term's factor, less 1. */
		1.28379167e-1f,
	};
	vf t = vf_at_most(vf_abs(x), vf_set1(4.5f)), sum = {};
	vf far = 1.0f - scaled_normal_tail(vf_set1(2.0f), t * 0x1.6a09e6p+0f);

	for_each_unrolled(u32 i = 0; i < ARRAY_SIZE(terms); i++)
		sum = vf_horner(sum, t * t, terms[i]);
	return (vf)((vu)vf_select(t > 1.0f, far, vf_fma(sum, t, t)) | ((vu)x & SIGN_BIT));
}

/* m / (m + 2), with m = expm1(2|x|). */
NPU_INLINE vf hyperbolic_tangent(vf x)
{
	vf t = vf_at_most(vf_abs(x), vf_set1(10.0f));
	struct vf_power e = vf_exp_parts(t + t, vf_set1(0.0f));
	vf power = vf_scale(vf_set1(1.0f), e.n);
	vf m = vf_fma(e.fraction, power, power - 1.0f);

	return (vf)((vu)(m / (m + 2.0f)) | ((vu)x & SIGN_BIT));
}

/* Equal operands may be zeros of either sign, of which the negative one is the less. */
NPU_INLINE vf minimum(vf a, vf b)
{
	return vf_select(a == b, (vf)((vu)a | (vu)b), vf_select((a < b) | vf_is_nan(a), a, b));
}

NPU_INLINE vf maximum(vf a, vf b)
{
	return -minimum(-a, -b);
}

#define identity(x)		(x)
#define reciprocal_sqrt(x)	(1.0f / vf_sqrt(x))
#define negate(x)		(-(x))
#define one_if(mask)		((vf)((mask) & (vi)vf_set1(1.0f)))
#define equal(a, b)		one_if((a) == (b))
#define less(a, b)		one_if((a) < (b))
#define less_or_equal(a, b)	one_if((a) <= (b))
#define add(a, b)		((a) + (b))
#define subtract(a, b)		((a) - (b))
#define multiply(a, b)		((a) * (b))
#define divide(a, b)		((a) / (b))

#define MAP(expression)							\
	do {								\
		for (u64 i = 0; i < count; i += VF_LANES) {		\
			vf a = vf_load(row + i);			\
									\
			vf_store(row + i, expression);			\
		}							\
	} while (0)

/* Each loop is a function of its own, which keeps the stack frames small. */
#define DEFINE_APPLY(func, name, kernel, ...) \
	static __attribute__((__noinline__)) void apply_##func(float *row, u64 count) \
	{ \
		MAP(kernel(a)); \
	}
#define DEFINE_COMBINE(func, name, kernel, ...) \
	static __attribute__((__noinline__)) void combine_##func(float *row, const float *other, \
								 u64 count) \
	{ \
		MAP(kernel(a, vf_load(other + i))); \
	}

NPU_FUNCS_OF_ONE(DEFINE_APPLY)
NPU_FUNCS_OF_TWO(DEFINE_COMBINE)

#define APPLY(func, ...) \
	case NPU_FUNC_##func: \
		apply_##func(row, count); \
		break;

#define COMBINE(func, ...) \
	case NPU_FUNC_##func: \
		combine_##func(row, other, count); \
		break;

void npu_row_apply(u32 func, float *row, u64 count)
{
	/* This is the usual case, and needs no pass over the row. */
	if (func == NPU_FUNC_IDENTITY)
		return;
	switch (func) {
	NPU_FUNCS_OF_ONE(APPLY)
	}
}

void npu_row_combine(u32 func, float *row, const float *other, u64 count)
{
	switch (func) {
	NPU_FUNCS_OF_TWO(COMBINE)
	}
}

void npu_row_scale(float *row, float factor, u64 count)
{
	if (factor != 1.0f)
		MAP(a * factor);
}
