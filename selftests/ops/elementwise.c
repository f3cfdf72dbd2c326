// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The bound is one unit in the last place of the output, plus the units of f32 at the exact result
 * that common/reference.c gives. It is relative, also where the result is tiny. The reference
 * starts from the scaled operands rounded to f32, as the device does.
 */

#include <float.h>
#include <math.h>

#include "common/reference.h"
#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

static const double specials[] = {
	0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, FLT_MIN, -FLT_MIN, 0x1p-149,
	-0x1p-149, 0x1.8p-130, 88.72283, 88.72284, -87.4, -103.9, -104.1, -108, -13.5, -10.2, 1e-20,
	2, -2, 3, -3, 0.5, 1e5, 0x1p20, 0x1.fffffep23, 0x1.f37c8ap95,
};

static bool computes(struct rig *rig, const struct reference *func, struct npu_elementwise op)
{
	uint64_t count = tensor_count(op.out);
	double *want = rig_values(rig, op.a, op.out), *slack = rig_doubles(rig, count);
	double *b = op.b ? rig_values(rig, op.b, op.out) : rig_doubles(rig, count);
	float alpha = op.alpha ? *op.alpha : 1, beta = op.beta ? *op.beta : 1;

	op.size = sizeof(op);
	op.func = func->func;
	for (uint64_t i = 0; i < count; i++) {
		want[i] = reference_apply(func, alpha * (float)want[i], beta * (float)b[i]);
		slack[i] = func->slack_ulps * dtype_ulp(NPU_F32, want[i]);
	}
	rig_expect(rig, "out", op.out, want, slack);
	return rig_check(rig, npu_cmdbuf_elementwise(rig->cmdbuf, &op));
}

static struct npu_tensor *random_operand(struct rig *rig, struct shape out)
{
	return rig_random_floats(rig, rig_broadcast_shape(rig, out, out.rank), 6);
}

TEST_F(op, elementwise_takes_any_types_strides_and_broadcasts)
{
	static const float alpha = -1.37f, beta = 0.61f;
	struct rig *rig = &self->rig;

	for (int round = 0; round < 112; round++, rig_clear(rig)) {
		const struct reference *func = &references[round % nr_references];
		struct shape shape = rig_random_shape(rig, 0, round % 7 ? 400 : 10000);
		struct npu_elementwise op = { .alpha = round % 3 ? NULL : &alpha };

		op.a = random_operand(rig, shape);
		if (func->binary) {
			op.b = random_operand(rig, shape);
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
	for (const struct reference *func = references; func < references + nr_references; func++) {
		struct npu_elementwise op = { .a = a };

		if (!func->unary)
			continue;
		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(9000));
		EXPECT_TRUE(computes(rig, func, op)) TH_LOG("%s", func->name);
	}
}

TEST_F(op, functions_are_right_for_special_values)
{
	const uint64_t count = ARRAY_SIZE(specials);
	struct rig *rig = &self->rig;
	struct npu_tensor *row = rig_tensor_of(rig, NPU_F32, DIMS(count), specials), column = *row;

	column.rank = 2;
	column.dims[1] = 1;
	for (const struct reference *func = references; func < references + nr_references; func++) {
		struct npu_elementwise op = { .a = row };

		op.b = func->binary ? &column : NULL;
		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(count, count));
		EXPECT_TRUE(computes(rig, func, op)) TH_LOG("%s", func->name);
	}
}

TEST_F(op, powers_that_f32_holds_are_exact)
{
	struct rig *rig = &self->rig;
	struct npu_elementwise op = { .size = sizeof(op), .func = NPU_POW };

	op.a = rig_tensor_of(rig, NPU_F32, DIMS(6), VALUES(3, -3, 10, 2, 49, 4095));
	op.b = rig_tensor_of(rig, NPU_F32, DIMS(6), VALUES(2, 15, 10, -149, 0.5, 2));
	op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(6));
	rig_expect_exactly(rig, "out", op.out,
			   (exact_t[]){ 9, -14348907, 1e10, 0x1p-149, 7, 16769025 });
	EXPECT_TRUE(rig_check(rig, npu_cmdbuf_elementwise(rig->cmdbuf, &op)));
}

TEST_F(op, elementwise_works_in_place)
{
	const struct reference *sub = reference_find(NPU_SUB);
	struct rig *rig = &self->rig;
	struct shape shape = { 2, { 75, 83 } };
	struct npu_tensor *a = rig_random_floats(rig, shape, 9);
	struct npu_tensor *b = rig_random_floats(rig, shape, 9);

	EXPECT_TRUE(computes(rig, sub, (struct npu_elementwise){ .a = a, .b = b, .out = a }));
	EXPECT_TRUE(computes(rig, sub, (struct npu_elementwise){ .a = a, .b = b, .out = b }));
}

TEST_F(op, empty_elementwise_writes_nothing)
{
	struct rig *rig = &self->rig;
	struct npu_elementwise op = { .a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(1, 3)) };

	op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 3));
	EXPECT_TRUE(computes(rig, reference_find(NPU_IDENTITY), op));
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

	/* This also fails for a new function that has no reference yet. */
	for (uint32_t func = 0; func < 256; func++) {
		if (reference_find(func))
			continue;
		EXPECT_REFUSED(EINVAL, "func", RECORD(func, a, NULL));
		EXPECT_REFUSED(EINVAL, "func", RECORD(func, a, a));
	}
	EXPECT_REFUSED(EINVAL, "b is", RECORD(NPU_ADD, a, NULL));
	EXPECT_REFUSED(EINVAL, "one operand", RECORD(NPU_EXP, a, a));
	EXPECT_REFUSED(EINVAL, "broadcast", RECORD(NPU_ADD, a, longer));
	EXPECT_REFUSED(EOPNOTSUPP, "f32", RECORD(NPU_EXP, ints, NULL));
}

TEST_HARNESS_MAIN
