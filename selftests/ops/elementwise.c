// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The bound is one unit in the last place of the output, plus the units of f32 at the exact result
 * that the table below gives. It is relative, also where the result is tiny. The reference starts
 * from the scaled operands rounded to f32, as the device does.
 */

#include <float.h>

#include "ops/copy_rig.h"

static const struct func {
	uint32_t number;
	double ulps;
} funcs[] = {
	{ NPU_IDENTITY }, { NPU_RELU }, { NPU_GELU, 7 }, { NPU_GELU_TANH, 2 }, { NPU_SIGMOID, 2 },
	{ NPU_SILU, 3 }, { NPU_TANH, 2 }, { NPU_SQRT }, { NPU_RSQRT, 1 }, { NPU_EXP, 1 },
	{ NPU_ADD }, { NPU_SUB }, { NPU_MUL }, { NPU_DIV }, { NPU_MIN }, { NPU_MAX },
};

static const double specials[] = {
	0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, FLT_MIN, -FLT_MIN, 0x1p-149,
	-0x1p-149, 0x1.8p-130, 88.72283, 88.72284, -87.4, -103.9, -104.1, -108, -13.5, -10.2, 1e-20,
};

static double gated(double a, double u)
{
	return a == -INFINITY ? 0 : a / (1 + exp(-u));
}

static double reference(uint32_t func, double a, double b)
{
	if (isnan(a) || isnan(b))
		return NAN;
	switch (func) {
	case NPU_RELU:
		return fmax(a, 0);
	case NPU_GELU:
		return a == -INFINITY ? 0 : a / 2 * erfc(-a * M_SQRT1_2);
	case NPU_GELU_TANH:
		return gated(a, 2 * sqrt(M_2_PI) * (a + 0.044715 * a * a * a));
	case NPU_SIGMOID:
		return gated(1, a);
	case NPU_SILU:
		return gated(a, a);
	case NPU_TANH:
		return tanh(a);
	case NPU_SQRT:
		return sqrt(a);
	case NPU_RSQRT:
		return 1 / sqrt(a);
	case NPU_EXP:
		return exp(a);
	case NPU_ADD:
		return a + b;
	case NPU_SUB:
		return a - b;
	case NPU_MUL:
		return a * b;
	case NPU_DIV:
		return a / b;
	case NPU_MIN:
		return fmin(a, b);
	case NPU_MAX:
		return fmax(a, b);
	default:
		return a;
	}
}

static bool computes(struct rig *rig, const struct func *func, struct npu_elementwise op)
{
	uint64_t count = tensor_count(op.out);
	double *want = rig_values(rig, op.a, op.out), *slack = rig_doubles(rig, count);
	double *b = op.b ? rig_values(rig, op.b, op.out) : rig_doubles(rig, count);
	float alpha = op.alpha ? *op.alpha : 1, beta = op.beta ? *op.beta : 1;

	op.size = sizeof(op);
	op.func = func->number;
	for (uint64_t i = 0; i < count; i++) {
		want[i] = reference(op.func, alpha * (float)want[i], beta * (float)b[i]);
		slack[i] = func->ulps * dtype_ulp(NPU_F32, want[i]);
	}
	if (npu_cmdbuf_elementwise(rig->cmdbuf, &op) || rig_run(rig)) {
		fprintf(stderr, "# %s\n", npu_error_message());
		return false;
	}
	return rig_matches(rig, op.out, want, slack);
}

TEST_F(op, elementwise_takes_any_types_strides_and_broadcasts)
{
	static const float alpha = -1.37f, beta = 0.61f;
	struct rig *rig = &self->rig;

	for (int round = 0; round < 112; round++, rig_clear(rig)) {
		const struct func *func = &funcs[round % ARRAY_SIZE(funcs)];
		struct shape shape = random_shape(rig, 0, round % 7 ? 400 : 10000);
		struct npu_elementwise op = { .alpha = round % 3 ? NULL : &alpha };

		op.a = random_floats(rig, broadcast_shape(rig, shape, shape.rank), 6);
		if (func->number >= NPU_ADD) {
			op.b = random_floats(rig, broadcast_shape(rig, shape, shape.rank), 6);
			op.beta = round % 5 < 2 ? &beta : NULL;
		}
		op.out = rig_tensor(rig, rig_float_type(rig), RIG_ANY, SHAPE(shape));
		ASSERT_TRUE(computes(rig, func, op)) TH_LOG("round %d", round);
	}
}

TEST_F(op, functions_are_accurate_from_denormals_to_overflow)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(9000));

	for (int i = 0; i < 9000; i += 3) {
		int exponent = (int)rng_range(&rig->rng, 0, 276) - 149;

		tensor_set(a, i, ldexp(rng_uniform(&rig->rng, -2, 2), exponent));
		tensor_set(a, i + 1, rng_uniform(&rig->rng, -112, 92));
		tensor_set(a, i + 2, rng_uniform(&rig->rng, -15, 6));
	}
	for (const struct func *func = funcs; func->number < NPU_ADD; func++) {
		struct npu_elementwise op = { .a = a };

		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(9000));
		EXPECT_TRUE(computes(rig, func, op)) TH_LOG("function %u", func->number);
	}
}

TEST_F(op, functions_are_right_for_special_values)
{
	const uint64_t count = ARRAY_SIZE(specials);
	struct rig *rig = &self->rig;
	struct npu_tensor *row = vector_of(rig, NPU_F32, specials, count), column = *row;

	column.rank = 2;
	column.dims[1] = 1;
	for (int i = 0; i < ARRAY_SIZE(funcs); i++) {
		struct npu_elementwise op = { .a = row };

		op.b = funcs[i].number >= NPU_ADD ? &column : NULL;
		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(count, count));
		EXPECT_TRUE(computes(rig, &funcs[i], op)) TH_LOG("function %u", funcs[i].number);
	}
}

TEST_F(op, elementwise_works_in_place)
{
	static const struct func sub = { NPU_SUB };
	struct rig *rig = &self->rig;
	struct shape shape = { 2, { 75, 83 } };
	struct npu_tensor *a = random_floats(rig, shape, 9), *b = random_floats(rig, shape, 9);

	EXPECT_TRUE(computes(rig, &sub, (struct npu_elementwise){ .a = a, .b = b, .out = a }));
	EXPECT_TRUE(computes(rig, &sub, (struct npu_elementwise){ .a = a, .b = b, .out = b }));
}

TEST_F(op, empty_elementwise_writes_nothing)
{
	struct rig *rig = &self->rig;
	struct npu_elementwise op = { .a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(1, 3)) };

	op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 3));
	EXPECT_TRUE(computes(rig, funcs, op));
}

#define RECORD(number, first, second) \
	npu_cmdbuf_elementwise(rig->cmdbuf, &(struct npu_elementwise){ \
		sizeof(struct npu_elementwise), number, first, second, out })

TEST_F(op, wrong_elementwise_is_refused)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4));
	struct npu_tensor *out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4));
	struct npu_tensor *ints = rig_tensor(rig, NPU_I32, RIG_DENSE, DIMS(4));
	struct npu_tensor *longer = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(5));

	EXPECT_REFUSED(EINVAL, "func", RECORD(NPU_EXP + 1, a, NULL));
	EXPECT_REFUSED(EINVAL, "func", RECORD(NPU_MAX + 1, a, a));
	EXPECT_REFUSED(EINVAL, "b is", RECORD(NPU_ADD, a, NULL));
	EXPECT_REFUSED(EINVAL, "one operand", RECORD(NPU_EXP, a, a));
	EXPECT_REFUSED(EINVAL, "broadcast", RECORD(NPU_ADD, a, longer));
	EXPECT_REFUSED(EOPNOTSUPP, "f32", RECORD(NPU_EXP, ints, NULL));
}

TEST_HARNESS_MAIN
