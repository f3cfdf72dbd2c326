// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Norms that take many tasks, phases or boxes. They are too large for an emulated guest. */

#include "common/test.h"
#include "ops/norm_case.h"

#define RECOMPUTED (NORM_USUAL & ~NORM_SAVED)

RIG_FIXTURE(large, 3)

/* It takes more tasks than one wave has. */
TEST_F(large, millions_of_elements_stay_accurate)
{
	struct norm_case c = { NPU_NORM_BATCH, NPU_F32, NORM_NHWC, NORM_USUAL | NORM_RUNNING,
			       .dims = { 1, 2, 1000003 }, .data = NORM_LARGE_MEAN };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
}

TEST_F(large, one_huge_group_survives_a_first_outlier)
{
	struct norm_case c = { NPU_NORM_INSTANCE, NPU_F32, NORM_NCHW, NORM_USUAL,
			       .dims = { 1, 1, 2100001 }, .data = NORM_OUTLIER_FIRST };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
}

/* An output of 8 MiB is written around the caches. */
TEST_F(large, streamed_outputs_match)
{
	struct norm_case c = { NPU_NORM_RMS, NPU_F32, NORM_NCHW, NORM_SCALE, { 2011, 1072 } };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
	c = (struct norm_case){ NPU_NORM_BATCH, NPU_BF16, NORM_NHWC, .dims = { 2, 96, 22003 } };
	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
}

TEST_F(large, split_groups_take_several_rounds)
{
	struct norm_case c = { NPU_NORM_INSTANCE, NPU_BF16, NORM_NHWC, NORM_USUAL,
			       .dims = { 35, 2, 4001 }, .data = NORM_RAMP };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
	c.options = RECOMPUTED;
	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
}

TEST_F(large, wide_batches_take_several_tiles)
{
	struct norm_case c = { NPU_NORM_BATCH, NPU_F16, NORM_NCHW, NORM_USUAL, { 601, 531 } };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
}

TEST_F(large, parameters_are_summed_over_several_boxes)
{
	struct norm_case c = { NPU_NORM_LAYER, NPU_F32, NORM_NCHW, RECOMPUTED, { 140001, 3 } };

	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
	c = (struct norm_case){ NPU_NORM_INSTANCE, NPU_F32, NORM_NHWC, RECOMPUTED,
				.dims = { 131101, 2, 2 } };
	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
}

TEST_F(large, boxes_may_divide_the_parameters)
{
	struct norm_case c = { NPU_NORM_INSTANCE, NPU_F32, NORM_STRIDED, RECOMPUTED,
			       .dims = { 301, 467, 3 } };

	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
}

TEST_F(large, larger_random_cases_match)
{
	for (uint32_t i = 0; i < 40; i++) {
		struct norm_case c = norm_case_random(&self->rig, 100000);

		ASSERT_TRUE(norm_case_forward(&self->rig, &c));
		ASSERT_TRUE(norm_case_backward(&self->rig, &c));
	}
}

TEST_HARNESS_MAIN
