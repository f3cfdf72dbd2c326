// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The backward norm. The reference and its error bound are in norm_case.c. */

#include "common/test.h"
#include "ops/norm_case.h"

#define RECOMPUTED (NORM_USUAL & ~NORM_SAVED)

RIG_FIXTURE(backward, 2)

static struct npu_norm_backward batch_of(struct rig *rig, uint32_t rank, const uint64_t *dims)
{
	return (struct npu_norm_backward){
		.size = sizeof(struct npu_norm_backward),
		.mode = NPU_NORM_BATCH,
		.x = rig_tensor(rig, NPU_F32, RIG_DENSE, rank, dims),
		.dy = rig_tensor(rig, NPU_F32, RIG_DENSE, rank, dims),
		.dx = rig_tensor(rig, NPU_F32, RIG_DENSE, rank, dims),
		.dscale = rig_tensor(rig, NPU_F32, RIG_STRIDED, 1, &dims[1]),
		.dbias = rig_tensor(rig, NPU_F16, RIG_STRIDED, 1, &dims[1]),
	};
}

TEST_F(backward, gradients_use_saved_statistics)
{
	EXPECT_TRUE(norm_case_every_mode(&self->rig, norm_case_backward, NORM_USUAL));
}

TEST_F(backward, gradients_recompute_statistics)
{
	EXPECT_TRUE(norm_case_every_mode(&self->rig, norm_case_backward, RECOMPUTED));
}

TEST_F(backward, gradients_match_finite_differences)
{
	struct norm_case c = { .dtype = NPU_F32, .options = RECOMPUTED, .dims = { 2, 4, 2, 3 } };

	for (c.mode = NPU_NORM_LAYER; c.mode <= NPU_NORM_GROUP; c.mode++) {
		c.axes = c.mode <= NPU_NORM_RMS ? 0xa : 0;
		c.groups = c.mode == NPU_NORM_GROUP ? 2 : 0;
		for (c.layout = NORM_NCHW; c.layout <= NORM_STRIDED; c.layout++)
			EXPECT_TRUE(norm_case_differences(&self->rig, &c));
	}
}

TEST_F(backward, gradients_have_exact_tails)
{
	EXPECT_TRUE(norm_case_every_tail(&self->rig, norm_case_backward));
}

TEST_F(backward, gradients_of_hard_data_stay_accurate)
{
	EXPECT_TRUE(norm_case_hard_data(&self->rig, norm_case_backward));
}

TEST_F(backward, gradients_may_span_tasks)
{
	struct norm_case c = { NPU_NORM_BATCH, NPU_F32, NORM_NHWC, RECOMPUTED, { 2, 3, 41, 63 } };

	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
	c.mode = NPU_NORM_INSTANCE;
	EXPECT_TRUE(norm_case_backward(&self->rig, &c));
}

TEST_F(backward, gradients_of_random_cases_match)
{
	for (uint32_t i = 0; i < 80; i++) {
		struct norm_case c = norm_case_random(&self->rig, 1200);

		ASSERT_TRUE(norm_case_backward(&self->rig, &c));
	}
}

TEST_F(backward, gradients_of_an_empty_batch_are_zero)
{
	struct rig *rig = &self->rig;

	for (uint32_t mode = NPU_NORM_BATCH; mode <= NPU_NORM_INSTANCE; mode++) {
		struct npu_norm_backward op = batch_of(rig, DIMS(0, 300, 9));

		op.mode = mode;
		ASSERT_OK(npu_cmdbuf_norm_backward(rig->cmdbuf, &op));
		ASSERT_OK(rig_run(rig));
		EXPECT_TRUE(rig_matches(rig, op.dscale, rig_doubles(rig, 300), NULL));
		EXPECT_TRUE(rig_matches(rig, op.dbias, rig_doubles(rig, 300), NULL));
	}
}

TEST_F(backward, gradient_mistakes_are_named)
{
	struct rig *rig = &self->rig;
	const struct npu_norm_backward good = batch_of(rig, DIMS(4, 2, 3));
	struct npu_norm_backward op = good;

	op.dy = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4, 2, 2));
	EXPECT_REFUSED(EINVAL, "dy", npu_cmdbuf_norm_backward(rig->cmdbuf, &op));
	op = good;
	op.inv_std = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(2));
	EXPECT_REFUSED(EINVAL, "mean", npu_cmdbuf_norm_backward(rig->cmdbuf, &op));
	op = good;
	op.dscale = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3));
	EXPECT_REFUSED(EINVAL, "dscale", npu_cmdbuf_norm_backward(rig->cmdbuf, &op));
	ASSERT_OK(npu_cmdbuf_norm_backward(rig->cmdbuf, &good));
}

TEST_F(backward, short_dense_dims_share_the_lanes)
{
	EXPECT_TRUE(norm_case_short_dense_dims(&self->rig, norm_case_backward));
}

TEST_HARNESS_MAIN
