// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sort, against qsort() with the original place as the last key. */

#include <math.h>

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

struct entry {
	exact_t value;
	uint64_t place;
};

static int compare(const void *left, const void *right, void *descending)
{
	const struct entry *a = left, *b = right;
	int order = !!isnan(a->value) - !!isnan(b->value) ?:
		    (a->value > b->value) - (a->value < b->value);

	return (*(bool *)descending ? -order : order) ?: a->place < b->place ? -1 : 1;
}

static bool sorts(struct rig *rig, struct npu_sort op)
{
	uint64_t length = op.x->dims[op.axis], step = tensor_step(op.x, op.axis);
	exact_t *values = rig_exact_values(rig, op.x, NULL);
	exact_t *places = rig_exact_values(rig, op.x, NULL);
	struct entry *row = rig_alloc(rig, length * sizeof(*row));
	bool descending = op.flags;

	for (uint64_t first = 0; first < tensor_count(op.x); first++) {
		if (first / step % length)
			continue;
		for (uint64_t i = 0; i < length; i++)
			row[i] = (struct entry){ values[first + i * step], i };
		qsort_r(row, length, sizeof(*row), compare, &descending);
		for (uint64_t i = 0; i < length; i++) {
			values[first + i * step] = row[i].value;
			places[first + i * step] = row[i].place;
		}
	}
	op.size = sizeof(op);
	rig_expect_exactly(rig, "values", op.values, values);
	rig_expect_exactly(rig, "indices", op.indices, places);
	return rig_check(rig, npu_cmdbuf_sort(rig->cmdbuf, &op));
}

/* Many of the values are equal. */
static struct npu_sort make_case(struct rig *rig, uint32_t dtype, struct shape shape, int round)
{
	static const double specials[] = { NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, 1 };
	struct npu_tensor *x = rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape));
	struct npu_sort op = { .flags = round % 2 ? NPU_SORT_DESCENDING : 0, .x = x };

	if (dtype_is_integer(dtype))
		rig_hard_integers(rig, x);
	else
		rig_randomize(rig, x, -9, 9);
	for (uint64_t i = 0; i < tensor_count(x); i++)
		if (!rng_range(&rig->rng, 0, 3))
			tensor_set(x, i, specials[rng_range(&rig->rng, 0, 7)]);
	op.values = round % 5 ? rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape)) : x;
	op.indices = rig_tensor(rig, round % 3 ? NPU_I32 : NPU_I64, RIG_ANY, SHAPE(shape));
	return op;
}

TEST_F(op, sort_is_stable_in_any_type_and_on_any_axis)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 72; round++, rig_clear(rig)) {
		struct shape shape = rig_random_shape(rig, 1, 300);
		struct npu_sort op = make_case(rig, NPU_F16 + round / 6, shape, round);

		op.axis = rng_range(&rig->rng, 0, shape.rank - 1);
		ASSERT_TRUE(sorts(rig, op)) TH_LOG("round %d", round);
	}
}

TEST_F(op, long_rows_are_merged_across_phases)
{
	static const struct shape shapes[] = {
		{ 2, { 1024, 1 } }, { 2, { 1025, 2 } }, { 2, { 8195, 1 } }, { 2, { 0, 3 } },
	};
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(shapes); i++, rig_clear(rig))
		ASSERT_TRUE(sorts(rig, make_case(rig, NPU_F32, shapes[i], i)));
}

TEST_F(op, wrong_sorts_are_refused)
{
	struct rig *rig = &self->rig;
	struct npu_sort good = make_case(rig, NPU_F32, (struct shape){ 1, { 4 } }, 2), op;

	good.size = sizeof(good);
	op = good;
	op.flags = 2;
	EXPECT_REFUSED(EINVAL, "flags", npu_cmdbuf_sort(rig->cmdbuf, &op));
	op = good;
	op.pad = 1;
	EXPECT_REFUSED(EINVAL, "pad", npu_cmdbuf_sort(rig->cmdbuf, &op));
	op = good;
	op.indices = rig_tensor(rig, NPU_I32, RIG_DENSE, DIMS(5));
	EXPECT_REFUSED(EINVAL, "indices is 5", npu_cmdbuf_sort(rig->cmdbuf, &op));
}

TEST_HARNESS_MAIN
