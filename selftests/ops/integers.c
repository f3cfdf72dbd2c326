// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Conversions, integer arithmetic, comparisons and select, which are all exact. */

#include <math.h>

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

/* Limits of the types, and values that a second rounding would get wrong. */
static const exact_t edges[] = {
	NAN, INFINITY, -INFINITY, -0.0, 0.99, -0.99, 127.5, -128.5, 255.9, 65519.99, 65520, 1e300,
	0x1p31L, -0x1p31L - 1, 0x1p32L, 0x1p63L, -0x1p63L, 0x1p64L, 0x1p-25L + 0x1p-70L, 1e-300,
	1 + 0x1p-11L + 0x1p-50L, 1 + 0x1p-8L + 0x1p-50L, 0x1p62L + 0x1p38L + 1,
	0x1p62L + 0x1p54L + 1, -0x1p62L - 0x1p38L - 1, 0x1p62L + 0x1p9L + 1, 0x1p24L + 0x1p16L + 1,
	0x1p62L + 0x1p38L,
};

static struct npu_tensor *hard_values(struct rig *rig, uint32_t dtype, struct shape shape)
{
	struct npu_tensor *t = rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape));

	return dtype_is_integer(dtype) ? rig_hard_integers(rig, t) :
					 rig_randomize(rig, t, -300, 300);
}

TEST_F(op, every_type_converts_to_every_other_with_one_rounding)
{
	struct rig *rig = &self->rig;

	for (uint32_t from = NPU_F16; from <= NPU_U64; from++) {
		for (uint32_t to = NPU_F16; to <= NPU_U64; to++, rig_clear(rig)) {
			struct shape shape = { 2, { 3, from == to + 1 ? 1500 : 25 } };
			struct npu_tensor *src = hard_values(rig, from, shape);
			struct npu_tensor *dst = rig_tensor(rig, to, RIG_ANY, SHAPE(shape));

			for (int i = 0; i < ARRAY_SIZE(edges); i++)
				tensor_set_exact(src, i, edges[i]);
			rig_expect_exactly(rig, "dst", dst, rig_exact_values(rig, src, dst));
			ASSERT_TRUE(rig_check(rig, npu_cmdbuf_copy(rig->cmdbuf, src, dst)));
		}
	}
}

static uint64_t low_bits(exact_t value)
{
	return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static exact_t wrapped(uint32_t dtype, uint64_t bits)
{
	return number_load_exact(dtype, &bits);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
	uint64_t root = exponent ? power(base, exponent / 2) : 1;

	return root * root * (exponent % 2 ? base : 1);
}

static exact_t integer_result(uint32_t func, uint32_t dtype, exact_t a, exact_t b)
{
	uint64_t x = low_bits(a), y = low_bits(b);

	switch (func) {
	case NPU_RELU:
		return fmaxl(a, 0);
	case NPU_NEG:
		return wrapped(dtype, -x);
	case NPU_ABS:
		return wrapped(dtype, low_bits(fabsl(a)));
	case NPU_ADD:
		return wrapped(dtype, x + y);
	case NPU_SUB:
		return wrapped(dtype, x - y);
	case NPU_MUL:
		return wrapped(dtype, x * y);
	case NPU_DIV:
		return b ? wrapped(dtype, low_bits((a - fmodl(a, b)) / b)) : 0;
	case NPU_MIN:
		return fminl(a, b);
	case NPU_MAX:
		return fmaxl(a, b);
	case NPU_POW:
		return b < 0 && fabsl(a) != 1 ? 0 : wrapped(dtype, power(x, y));
	case NPU_EQUAL:
		return a == b;
	case NPU_LESS:
		return a < b;
	case NPU_LESS_EQUAL:
		return a <= b;
	default:
		return a;
	}
}

static bool computes(struct rig *rig, uint32_t func, uint32_t dtype, uint32_t out_type)
{
	struct shape shape = rig_random_shape(rig, 1, 150);
	struct npu_elementwise op = { .size = sizeof(op), .func = func };
	exact_t *want, *b;

	op.a = hard_values(rig, dtype, shape);
	if (npu_func_operands(func) == 2)
		op.b = hard_values(rig, dtype, rig_broadcast_shape(rig, shape, shape.rank));
	op.out = rig_tensor(rig, out_type, RIG_ANY, SHAPE(shape));
	want = rig_exact_values(rig, op.a, op.out);
	b = rig_exact_values(rig, op.b ?: op.a, op.out);
	for (uint64_t i = 0; i < tensor_count(op.out); i++)
		want[i] = integer_result(func, dtype, want[i], b[i]);
	rig_expect_exactly(rig, "out", op.out, want);
	return rig_check(rig, npu_cmdbuf_elementwise(rig->cmdbuf, &op));
}

TEST_F(op, integer_arithmetic_is_exact_modulo_the_range)
{
	static const uint32_t funcs[] = {
		NPU_IDENTITY, NPU_RELU, NPU_NEG, NPU_ABS, NPU_ADD, NPU_SUB, NPU_MUL, NPU_DIV,
		NPU_MIN, NPU_MAX, NPU_POW,
	};
	struct rig *rig = &self->rig;

	for (int round = 0; round < 8 * ARRAY_SIZE(funcs); round++, rig_clear(rig)) {
		uint32_t dtype = NPU_I8 + round % 8, func = funcs[round / 8];

		ASSERT_TRUE(computes(rig, func, dtype, dtype)) TH_LOG("func %u", func);
	}
}

TEST_F(op, comparisons_read_and_write_floats_and_integers)
{
	static const uint32_t outs[] = { NPU_U8, NPU_F16, NPU_I64, NPU_F32 };
	struct rig *rig = &self->rig;

	for (uint32_t dtype = NPU_F16; dtype <= NPU_U64; dtype++)
		for (uint32_t func = NPU_EQUAL; dtype != NPU_F64 && func <= NPU_LESS_EQUAL; func++)
			ASSERT_TRUE(computes(rig, func, dtype, outs[(dtype + func) % 4]));
}

TEST_F(op, select_takes_any_type_and_broadcasts)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 48; round++, rig_clear(rig)) {
		uint32_t dtype = NPU_F16 + round % NPU_U64;
		struct shape shape = rig_random_shape(rig, 0, round ? 300 : 10000);
		struct npu_tensor *a = hard_values(rig, dtype, shape);
		struct npu_tensor *b = hard_values(rig, dtype,
						   rig_broadcast_shape(rig, shape, shape.rank));
		struct npu_tensor *condition =
			hard_values(rig, NPU_U8, rig_broadcast_shape(rig, shape, shape.rank));
		struct npu_tensor *out = round % 5 ? rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape)) :
						     a;
		exact_t *want = rig_exact_values(rig, a, out),
			*other = rig_exact_values(rig, b, out);
		const double *chosen = rig_values(rig, condition, out);

		for (uint64_t i = 0; i < tensor_count(out); i++)
			want[i] = chosen[i] ? want[i] : other[i];
		rig_expect_exactly(rig, "out", out, want);
		ASSERT_TRUE(rig_check(rig, npu_cmdbuf_select(rig->cmdbuf, condition, a, b, out)));
	}
}

#define RECORD(...) \
	npu_cmdbuf_elementwise(rig->cmdbuf, \
			       &(struct npu_elementwise){ sizeof(struct npu_elementwise), __VA_ARGS__ })

TEST_F(op, integers_mix_with_no_other_type)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *a = rig_tensor(rig, NPU_I32, RIG_DENSE, DIMS(4));
	struct npu_tensor *floats = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4));
	struct npu_tensor *wider = rig_tensor(rig, NPU_I64, RIG_DENSE, DIMS(4));
	const float two = 2;

	EXPECT_REFUSED(EOPNOTSUPP, "b is f32", RECORD(NPU_ADD, a, floats, a));
	EXPECT_REFUSED(EOPNOTSUPP, "out is i64", RECORD(NPU_ADD, a, a, wider));
	EXPECT_REFUSED(EOPNOTSUPP, "out is i32", RECORD(NPU_ADD, floats, floats, a));
	EXPECT_REFUSED(EOPNOTSUPP, "alpha", RECORD(NPU_ADD, a, a, a, &two));
	EXPECT_REFUSED(EOPNOTSUPP, "u8", npu_cmdbuf_select(rig->cmdbuf, wider, a, a, a));
}

TEST_HARNESS_MAIN
