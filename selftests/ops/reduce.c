// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reduce. Floats are summed in f64, so a sum is within 2^-40 of the sum of its terms' sizes. */

#include <math.h>

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

/* What the elements of one output have come to. */
struct total {
	exact_t sum, sizes, best;
	uint64_t wrapped_sum, count, place;
};

static void add_element(struct total *total, uint32_t kind, exact_t x)
{
	bool equal = x == total->best || (isnan(x) && isnan(total->best));
	bool better = (kind == NPU_REDUCE_MIN ? x < total->best : x > total->best) ||
		      (isnan(x) && !equal);

	if (!total->count || better || (equal && kind == NPU_REDUCE_ARGMAX_LAST)) {
		total->best = x;
		total->place = total->count;
	}
	total->sum += x;
	total->sizes += fabsl(x);
	if (isfinite(x))
		total->wrapped_sum += x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
	total->count++;
}

static exact_t float_result(const struct total *total, uint32_t kind)
{
	if (kind <= NPU_REDUCE_MEAN)
		return total->sum / (kind == NPU_REDUCE_MEAN ? total->count : 1);
	return total->count ? total->best : kind == NPU_REDUCE_MAX ? -INFINITY : INFINITY;
}

static exact_t integer_result(const struct total *total, const struct npu_reduce *op)
{
	uint64_t bits = total->wrapped_sum, count = total->count ?: 1;

	if (op->kind >= NPU_REDUCE_ARGMAX)
		return total->place;
	if (op->kind >= NPU_REDUCE_MAX && !total->count)
		return (op->kind == NPU_REDUCE_MAX ? dtype_min : dtype_max)(op->x->dtype);
	if (op->kind >= NPU_REDUCE_MAX)
		return total->best;
	if (op->kind == NPU_REDUCE_MEAN)
		bits = dtype_min(op->x->dtype) ? (uint64_t)((int64_t)bits / (int64_t)count) :
						 bits / count;
	return number_load_exact(op->out->dtype, &bits);
}

static bool reduces(struct rig *rig, uint32_t kind, uint32_t axes, const struct npu_tensor *x)
{
	struct npu_reduce op = { sizeof(op), kind, axes, .x = x };
	const exact_t *values = rig_exact_values(rig, x, NULL);
	uint32_t dtype = dtype_is_integer(x->dtype) ? x->dtype : rig_float_type(rig);
	struct npu_tensor like = *x;
	struct total *totals;
	double *want, *slack;
	exact_t *exact;

	if (kind >= NPU_REDUCE_ARGMAX || (kind == NPU_REDUCE_SUM && dtype == NPU_I32))
		dtype = kind == NPU_REDUCE_ARGMAX ? NPU_I32 : NPU_I64;
	for (uint32_t i = 0; i < x->rank; i++)
		like.dims[i] = axes >> i & 1 ? 1 : x->dims[i];
	op.out = rig_tensor(rig, dtype, RIG_ANY, like.rank, like.dims);
	totals = rig_alloc(rig, tensor_count(op.out) * sizeof(*totals));
	for (uint64_t i = 0; i < tensor_count(x); i++)
		add_element(&totals[tensor_broadcast_index(op.out, x, i)], kind, values[i]);

	exact = rig_exact_values(rig, op.out, NULL);
	want = rig_doubles(rig, tensor_count(op.out));
	slack = rig_doubles(rig, tensor_count(op.out));
	for (uint64_t i = 0; i < tensor_count(op.out); i++) {
		exact[i] = dtype_is_integer(dtype) ? integer_result(&totals[i], &op) :
						     float_result(&totals[i], kind);
		want[i] = exact[i];
		slack[i] = isfinite(want[i]) ? 0x1p-40 * totals[i].sizes : 0;
	}
	if (dtype_is_integer(dtype) || kind > NPU_REDUCE_MEAN)
		rig_expect_exactly(rig, "out", op.out, exact);
	else
		rig_expect(rig, "out", op.out, want, slack);
	return rig_check(rig, npu_cmdbuf_reduce(rig->cmdbuf, &op));
}

static struct npu_tensor *random_x(struct rig *rig, uint32_t dtype, struct shape shape)
{
	struct npu_tensor *x = rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape));

	return dtype_is_integer(dtype) ? rig_hard_integers(rig, x) : rig_randomize(rig, x, -4, 4);
}

TEST_F(op, every_kind_works_on_any_type_and_axes)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 150; round++, rig_clear(rig)) {
		uint32_t kind = round % 6, dtype = rng_range(&rig->rng, NPU_I8, NPU_U64);
		struct shape shape = rig_random_shape(rig, 1, 400);
		uint32_t axes = rng_range(&rig->rng, 0, (1 << shape.rank) - 1);
		struct npu_tensor *x =
			random_x(rig, round / 6 % 2 ? dtype : rig_float_type(rig), shape);

		if (kind >= NPU_REDUCE_ARGMAX)
			axes = 1U << axes % shape.rank;
		if (tensor_count(x) || kind < NPU_REDUCE_ARGMAX)
			ASSERT_TRUE(reduces(rig, kind, axes, x)) TH_LOG("round %d", round);
	}
}

TEST_F(op, nan_and_infinity_reach_only_their_own_outputs)
{
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < 12; i++, rig_clear(rig)) {
		struct npu_tensor *x = random_x(rig, NPU_F32, (struct shape){ 2, { 19, 37 } });

		tensor_set(x, 5, NAN);
		tensor_set(x, 30, -NAN);
		tensor_set(x, 40, INFINITY);
		tensor_set(x, 80, -INFINITY);
		ASSERT_TRUE(reduces(rig, i / 2, 1 + i % 2, x));
	}
}

/* The wide gaps make the segments short. */
TEST_F(op, long_reductions_are_carried_between_phases)
{
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < 6; i++, rig_clear(rig)) {
		uint32_t dtype = i == 1 ? NPU_I32 : NPU_F32;
		struct npu_tensor *along =
			rig_tensor_at(rig, dtype, DIMS(9001), (uint64_t[]){ 32 }, 0);
		struct npu_tensor *across = rig_tensor_at(rig, dtype, DIMS(30, 300),
							  (uint64_t[]){ 9600, 24 }, 0);

		ASSERT_TRUE(reduces(rig, i, 1, rig_randomize(rig, along, -50, 50)));
		ASSERT_TRUE(reduces(rig, i, 1, rig_randomize(rig, across, -50, 50)));
	}
}

TEST_F(op, reducing_nothing_gives_the_neutral_value)
{
	struct rig *rig = &self->rig;

	for (uint32_t kind = NPU_REDUCE_SUM; kind <= NPU_REDUCE_MIN; kind++) {
		ASSERT_TRUE(reduces(rig, kind, 1, rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(0, 3))));
		ASSERT_TRUE(reduces(rig, kind, 1, rig_tensor(rig, NPU_I16, RIG_DENSE, DIMS(0, 3))));
		ASSERT_TRUE(reduces(rig, kind, 2, rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 3))));
	}
}

#define DENSE(dtype, ...) rig_tensor(rig, dtype, RIG_DENSE, DIMS(__VA_ARGS__))
#define RECORD(kind, axes, x, out) \
	npu_cmdbuf_reduce(rig->cmdbuf, \
			  &(struct npu_reduce){ sizeof(struct npu_reduce), kind, axes, 0, x, out })

TEST_F(op, wrong_reductions_are_refused)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *x = DENSE(NPU_F32, 3, 4), *out = DENSE(NPU_F32, 3, 1);
	struct npu_tensor *index = DENSE(NPU_I32, 3, 1);

	EXPECT_REFUSED(EINVAL, "kind 6", RECORD(6, 2, x, out));
	EXPECT_REFUSED(EINVAL, "reduced axes", RECORD(NPU_REDUCE_SUM, 1, x, out));
	EXPECT_REFUSED(EOPNOTSUPP, "both", RECORD(NPU_REDUCE_SUM, 2, x, index));
	EXPECT_REFUSED(EOPNOTSUPP, "i64", RECORD(NPU_REDUCE_ARGMAX, 2, x, out));
	EXPECT_REFUSED(EINVAL, "exactly one",
		       RECORD(NPU_REDUCE_ARGMAX, 3, x, DENSE(NPU_I32, 1, 1)));
	EXPECT_REFUSED(EINVAL, "no greatest", RECORD(NPU_REDUCE_ARGMAX, 2, DENSE(NPU_F32, 3, 0), index));
}

TEST_HARNESS_MAIN
