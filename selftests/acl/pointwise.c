// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operators that work on each element, against their formulas. */

#include "grid.h"

/* Run an operator on x, and compare y with a formula in a, the element of x. */
#define CHECK(y, formula, op, ...) \
	do { \
		RUN(op, __VA_ARGS__); \
		EXPECT_GRID(y, RELATIVE, ({ double a = AT(x, i, j); formula; })); \
	} while (0)

#define CHECK_UNARY(op, formula) CHECK(y, formula, op, of(x), of(y))
#define CHECK_IN_PLACE(formula, op, ...) CHECK(x, formula, op, of(grid_upload(x)), ##__VA_ARGS__)

static double clamp(double a, double low, double high)
{
	return fmin(fmax(a, low), high);
}

static double gelu_tanh(double a)
{
	return a / (1 + exp(-2 * sqrt(2 / M_PI) * (a + 0.044715 * a * a * a)));
}

TEST(functions_of_one_element)
{
	for_each_float(dtype) {
		struct grid *x = GRID(dtype, draw(1, 5), draw(1, 40)), *y = grid_like(dtype, x);

		SET(x, 0, 0, 0);
		CHECK_UNARY(Abs, fabs(a));
		CHECK_UNARY(Neg, -a);
		CHECK_UNARY(Sign, (a > 0) - (a < 0));
		CHECK_UNARY(Exp, exp(a));
		CHECK_UNARY(Log, log(a));
		CHECK_UNARY(Sqrt, sqrt(a));
		CHECK_UNARY(Sin, sin(a));
		CHECK_UNARY(Cos, cos(a));
		CHECK(y, clamp(a, -1, 2.5), Clamp, of(x), scalar(-1), scalar(2.5F), of(y));
		CHECK(y, fmin(a, 2), Clamp, of(x), scalar(-INFINITY), scalar(2), of(y));
		CHECK(y, fmin(a, 1), Clamp, of(x), NULL, scalar(1), of(y));
		CHECK(y, fmax(a, 1), ClampMin, of(x), scalar(1), of(y));
		CHECK_IN_PLACE(fmin(a, 1), InplaceClampMax, scalar(1));
		CHECK_IN_PLACE(exp(a), InplaceExp);
		CHECK_IN_PLACE(sin(a), InplaceSin);
		CHECK_IN_PLACE(cos(a), InplaceCos);
	}
}

TEST(sine_is_accurate_at_the_angles_of_a_long_context)
{
	struct grid *x = GRID_IN(NPU_F32, 0, 131072, 3, 50), *y = grid_like(NPU_F32, x);

	RUN(Sin, of(x), of(y));
	EXPECT_GRID(y, 0x1p-22, sin(AT(x, i, j)));
}

TEST(activations)
{
	for_each_float(dtype) {
		struct grid *x = GRID(dtype, draw(2, 5), draw(1, 40)), *y = grid_like(dtype, x);

		SET(x, 0.5, 0, 0);
		SET(x, -0x1p-12, 1, 0);
		CHECK_UNARY(Relu, fmax(a, 0));
		CHECK_UNARY(Sigmoid, 1 / (1 + exp(-a)));
		CHECK_UNARY(Silu, a / (1 + exp(-a)));
		CHECK_UNARY(Tanh, tanh(a));
		CHECK(y, a > 0 ? a : a / 4, LeakyRelu, of(x), scalar(0.25F), of(y));
		CHECK(y, 3 * (a > 0 ? a : 2 * expm1(a / 2)), Elu, of(x), scalar(2), scalar(3),
		      scalar(0.5F), of(y));
		CHECK(y, 4 * a > 6 ? a : log1p(exp(4 * a)) / 4, Softplus, of(x), scalar(4),
		      scalar(6), of(y));
		RUN(Hardsigmoid, of(x), of(y));
		EXPECT_GRID(y, 0x1p-23, clamp(AT(x, i, j) / 6 + 0.5, 0, 1));
		RUN(Hardswish, of(x), of(y));
		EXPECT_GRID(y, 0x1p-21, AT(x, i, j) * clamp(AT(x, i, j) / 6 + 0.5, 0, 1));
		RUN(GeluV2, of(x), 0, of(y));
		EXPECT_GRID(y, 0x1p-20, reference_gelu(AT(x, i, j)));
		RUN(GeluV2, of(x), 1, of(y));
		EXPECT_GRID(y, 0x1p-20, gelu_tanh(AT(x, i, j)));
		CHECK_IN_PLACE(a <= 0.5 ? 7 : a, InplaceThreshold, scalar(0.5F), scalar(7));
	}
}

TEST(gated_units_multiply_the_two_halves)
{
	for_each_float(dtype) {
		int64_t rows = draw(1, 4), n = draw(1, 20);
		struct grid *x = GRID(dtype, 2 * rows, 2 * n), *y = GRID(dtype, 2 * rows, n);
		struct grid *gelu = grid_like(dtype, y), *top = GRID(dtype, rows, 2 * n);

		RUN(SwiGlu, of(x), -1, of(y));
		EXPECT_GRID(y, RELATIVE, AT(x, i, j) / (1 + exp(-AT(x, i, j))) * AT(x, i, n + j));
		RUN(GeGluV3, of(x), 1, 0, true, of(y), of(gelu));
		EXPECT_GRID(y, 0x1p-18, gelu_tanh(AT(x, i, j)) * AT(x, i, n + j));
		EXPECT_GRID(gelu, 0x1p-20, gelu_tanh(AT(x, i, j)));
		RUN(GeGluV3, of(x), 0, 1, false, of(top), NULL);
		EXPECT_GRID(top, 0x1p-18, reference_gelu(AT(x, rows + i, j)) * AT(x, i, j));
	}
}

TEST(arithmetic_broadcasts_and_mixes_float_types)
{
	for_each_float(dtype) {
		struct grid *x = GRID_IN(dtype, 0.5, 4, draw(1, 5), draw(1, 40));
		struct grid *row = GRID(NPU_F16, 1, x->dims[1]), *y = grid_like(NPU_F32, x);

		CHECK(y, a - 2 * AT(row, 0, j), Sub, of(x), of(row), scalar(2), of(y));
		CHECK(y, a / AT(row, 0, j), Div, of(x), of(row), of(y));
		CHECK(y, a * 0.1F, Muls, of(x), scalar(0.1F), of(y));
		CHECK(y, pow(0.75, a), PowScalarTensor, scalar(0.75F), of(x), of(y));
		CHECK(y, a > 2, GtScalar, of(SET(x, 2, 0, 0)), scalar(2), of(y));
		CHECK_IN_PLACE(a + 2 * AT(row, 0, j), InplaceAdd, of(row), scalar(2));
		CHECK_IN_PLACE(a - 2 * AT(row, 0, j), InplaceSub, of(row), scalar(2));
		CHECK_IN_PLACE(a * AT(row, 0, j), InplaceMul, of(row));
		CHECK_IN_PLACE(a / AT(row, 0, j), InplaceDiv, of(row));
		CHECK_IN_PLACE(pow(a, AT(row, 0, j)), InplacePowTensorTensor, of(row));
		CHECK_IN_PLACE(a + 0.75, InplaceAdds, scalar(3), scalar(0.25F));
		CHECK_IN_PLACE(a - 0.75, InplaceSubs, scalar(3), scalar(0.25F));
		CHECK_IN_PLACE(a * 3, InplaceMuls, scalar(3));
		CHECK_IN_PLACE(a / 3, InplaceDivs, scalar(3));
	}
}

TEST(integers_become_floats_beside_a_float_and_in_a_division)
{
	struct grid *x = GRID_IN(NPU_I32, -1e6, 1e6, 3, 1), *small = GRID_IN(NPU_I8, 1, 99, 3, 9);
	struct grid *row = GRID(NPU_F16, 1, 9), *y = GRID(NPU_F32, 3, 9);

	CHECK(y, a * AT(row, 0, j), Mul, of(x), of(row), of(y));
	CHECK(y, a / AT(small, i, j), Div, of(x), of(small), of(y));
	RUN(Mul, of(small), of(row), of(y));
	EXPECT_GRID(y, 0, AT(small, i, j) * AT(row, 0, j));
}

TEST(integers_that_no_f32_holds_stay_exact)
{
	struct grid *x = GRID_IN(NPU_I32, 1 << 26, (1 << 26) + 3, 4, 9), *y = grid_like(NPU_I32, x);
	struct grid *other = GRID_IN(NPU_I32, 1 << 26, (1 << 26) + 3, 4, 9);
	int64_t middle = (1 << 26) + 1;

	CHECK(y, a == AT(other, i, j), EqTensor, of(x), of(other), of(y));
	CHECK(y, a > middle, GtScalar, of(x), aclCreateScalar(&middle, ACL_INT64), of(y));
	CHECK(y, a - 3 * AT(other, i, j), Sub, of(x), of(other), scalar(3), of(y));
	CHECK(y, a * 5, Muls, of(x), scalar(5), of(y));
	CHECK_UNARY(Neg, -a);
}

TEST(casts_convert_between_floats_and_integers)
{
	struct grid *x = GRID_IN(NPU_I64, -2e9, 2e9, 4, 9), *y = grid_like(NPU_I32, x);

	CHECK(y, a, Cast, of(x), ACL_INT32, of(y));
	x = grid_like(NPU_F32, x);
	CHECK(y, trunc(a) + 0, Cast, of(x), ACL_INT32, of(y));
}

TEST_HARNESS_MAIN
