// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <math.h>

#include "common/test.h"
#include "ops/softmax_case.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

TEST_F(op, softmax_takes_any_axis_type_stride_and_mask)
{
	static const float scale = 0.37f;
	struct rig *rig = &self->rig;

	for (int round = 0; round < 100; round++, rig_clear(rig)) {
		struct shape shape = rig_random_shape(rig, 1, round % 7 ? 500 : 12000);
		struct npu_softmax op = { .scale = round % 3 ? NULL : &scale };

		op.axis = rng_range(&rig->rng, 0, shape.rank - 1);
		op.x = rig_random_floats(rig, shape, 8);
		op.out = rig_tensor(rig, rig_float_type(rig), RIG_ANY, SHAPE(shape));
		if (round % 2) {
			shape = rig_broadcast_shape(rig, shape, shape.rank);
			op.mask = rig_random_floats(rig, shape, 2);
		}
		for (uint64_t i = 0; op.mask && i < tensor_count(op.mask); i++)
			if (!rng_range(&rig->rng, 0, 3))
				tensor_set(op.mask, i, -INFINITY);
		ASSERT_TRUE(softmaxes(rig, op)) TH_LOG("round %d", round);
	}
}

TEST_F(op, softmax_joins_the_segments_of_long_rows)
{
	EXPECT_TRUE(softmaxes_noise(&self->rig, 1, DIMS(2, 8193)));
	EXPECT_TRUE(softmaxes_noise(&self->rig, 1, DIMS(2, 530, 19)));
}

/* Tiles of these widths do not hold a multiple of 16 rows. */
TEST_F(op, softmax_keeps_short_strided_rows_whole)
{
	EXPECT_TRUE(softmaxes_noise(&self->rig, 0, DIMS(81, 70)));
	EXPECT_TRUE(softmaxes_noise(&self->rig, 0, DIMS(250, 17)));
}

TEST_F(op, softmax_leaves_out_whatever_is_masked)
{
	static const uint64_t lengths[] = { 7, 9000 };
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint64_t n = lengths[i];
		struct npu_softmax op = { .axis = 1 };

		op.x = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(2, n));
		op.mask = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(2, n));
		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(2, n));
		/* The first row keeps nothing, the second only its end. The rest of x is NaN. */
		for (uint64_t j = 0; j < 2 * n; j++)
			tensor_set(op.mask, j, j < 2 * n - 2 ? -INFINITY : 0);
		tensor_set(op.x, n, INFINITY);
		tensor_set(op.x, 2 * n - 2, -1000);
		tensor_set(op.x, 2 * n - 1, -1000);
		ASSERT_TRUE(softmaxes(rig, op)) TH_LOG("case %d", i);
		EXPECT_TRUE(tensor_get(op.out, 0) == 0 && tensor_get(op.out, 2 * n - 1) == 0.5);
	}
}

/* Each length takes another path: rows in lanes, in a patch, one by one, and in segments. */
TEST_F(op, an_empty_row_is_nan_only_on_request)
{
	static const uint64_t lengths[] = { 7, 100, 512, 40000 };
	struct rig *rig = &self->rig;

	for (int i = 0; i < 2 * ARRAY_SIZE(lengths); i++, rig_clear(rig)) {
		struct npu_softmax op = { .axis = 1 };
		uint64_t n = lengths[i / 2], rows = n > 100 ? 2 : 20;
		struct npu_tensor *x = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(rows, n));

		op.flags = i % 2 ? NPU_SOFTMAX_EMPTY_IS_NAN : 0;
		op.x = rig_randomize(rig, x, -4, 4);
		op.out = x;
		for (uint64_t j = 1; j < 2 * n; j++)
			tensor_set(op.x, j, -INFINITY);
		ASSERT_TRUE(softmaxes(rig, op)) TH_LOG("case %d", i);
		EXPECT_EQ(i % 2, !!isnan(tensor_get(op.out, n)));
	}
}

TEST_F(op, softmax_keeps_a_nan_or_an_infinity_to_its_row)
{
	static const double values[] = {
		1, 2, 3, 1, NAN, 3, 200, 201, -200, 1, INFINITY, 3, 3, 2, 1,
	};
	struct rig *rig = &self->rig;
	struct npu_tensor *x = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(5, 3));

	for (int i = 0; i < ARRAY_SIZE(values); i++)
		tensor_set(x, i, values[i]);
	EXPECT_TRUE(softmaxes(rig, (struct npu_softmax){ .axis = 1, .x = x, .out = x }));
}

TEST_F(op, empty_softmax_writes_nothing)
{
	EXPECT_TRUE(softmaxes_noise(&self->rig, 1, DIMS(3, 0)));
	EXPECT_TRUE(softmaxes_noise(&self->rig, 1, DIMS(0, 5000)));
}

TEST_F(op, wrong_softmax_is_refused)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *x = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 4));
	struct npu_tensor *other = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 5));
	struct npu_softmax op = { .size = sizeof(op), .axis = 2, .x = x, .out = x };

	EXPECT_REFUSED(EINVAL, "axis", npu_cmdbuf_softmax(rig->cmdbuf, &op));
	op.axis = 1;
	op.mask = other;
	EXPECT_REFUSED(EINVAL, "mask", npu_cmdbuf_softmax(rig->cmdbuf, &op));
	op.mask = NULL;
	op.flags = 2;
	EXPECT_REFUSED(EINVAL, "flags", npu_cmdbuf_softmax(rig->cmdbuf, &op));
	op.flags = 0;
	op.out = other;
	EXPECT_REFUSED(EINVAL, "out", npu_cmdbuf_softmax(rig->cmdbuf, &op));
}

TEST_HARNESS_MAIN
