// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The forward norm. The reference and its error bound are in norm_case.c. */

#include <math.h>

#include "common/test.h"
#include "ops/norm_case.h"

/* The known answers are given to eight digits, and take a few roundings to compute. */
#define KNOWN_SLACK 3e-7

RIG_FIXTURE(norm, 1)

#define VECTOR(rig, dtype, ...) \
	rig_tensor_of(rig, dtype, DIMS(sizeof(VALUES(__VA_ARGS__)) / sizeof(double)), \
		      VALUES(__VA_ARGS__))

static struct npu_tensor *blank(struct rig *rig, uint64_t count)
{
	return rig_tensor(rig, NPU_F32, RIG_DENSE, 1, &count);
}

static struct npu_norm norm_of(struct rig *rig, uint32_t mode, const struct npu_tensor *x)
{
	return (struct npu_norm){
		.size = sizeof(struct npu_norm),
		.mode = mode,
		.flags = NPU_NORM_TRAINING,
		.epsilon = 1e-5f,
		.factor = 0.1f,
		.x = x,
		.y = rig_tensor(rig, x->dtype, RIG_DENSE, x->rank, x->dims),
	};
}

/* A batch norm of one channel, whose running mean 0 and variance 1 are updated in place. */
static struct npu_norm running_norm_of(struct rig *rig, const struct npu_tensor *x)
{
	struct npu_norm op = norm_of(rig, NPU_NORM_BATCH, x);

	op.running_mean = VECTOR(rig, NPU_F32, 0);
	op.running_var = VECTOR(rig, NPU_F32, 1);
	op.running_mean_out = op.running_mean;
	op.running_var_out = op.running_var;
	return op;
}

static int run(struct rig *rig, const struct npu_norm *op)
{
	return npu_cmdbuf_norm(rig->cmdbuf, op) ?: rig_run(rig);
}

static bool holds(struct rig *rig, const struct npu_tensor *t, const double *want)
{
	double *slack = rig_doubles(rig, tensor_count(t));

	for (uint64_t i = 0; i < tensor_count(t); i++)
		slack[i] = KNOWN_SLACK * fabs(want[i]);
	return rig_matches(rig, t, want, slack);
}

TEST_F(norm, large_mean_does_not_cancel)
{
	struct rig *rig = &self->rig;
	struct npu_norm op =
		norm_of(rig, NPU_NORM_LAYER, VECTOR(rig, NPU_F32, 10000, 10001, 10002, 10003));

	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(-1.3416354, -0.4472118, 0.4472118, 1.3416354)));
}

TEST_F(norm, mean_between_two_floats_is_subtracted_exactly)
{
	struct rig *rig = &self->rig;
	struct npu_norm op = norm_of(rig, NPU_NORM_LAYER, VECTOR(rig, NPU_F32, 1e7, 1e7 + 1));

	op.epsilon = 0;
	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(-1, 1)));
}

TEST_F(norm, constant_row_gives_zeros)
{
	static const double constants[] = { 1234, 0.1, -3e38, 1e-40 };
	static const uint64_t lengths[] = { 256, 4099, 77, 3 };
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < ARRAY_SIZE(constants); i++) {
		struct npu_tensor *x = blank(rig, lengths[i]);
		struct npu_norm op = norm_of(rig, NPU_NORM_LAYER, x);

		rig_randomize(rig, x, constants[i], constants[i]);
		op.mean = blank(rig, 1);
		op.inv_std = blank(rig, 1);
		ASSERT_OK(run(rig, &op));
		EXPECT_TRUE(rig_matches(rig, op.y, rig_doubles(rig, lengths[i]), NULL));
		EXPECT_TRUE(holds(rig, op.inv_std, VALUES(316.22777)));
		EXPECT_TRUE(tensor_get(op.mean, 0) == tensor_get(x, 0));
	}
}

TEST_F(norm, f16_squares_do_not_overflow)
{
	struct rig *rig = &self->rig;
	struct npu_norm op =
		norm_of(rig, NPU_NORM_RMS, VECTOR(rig, NPU_F16, 1000, -1000, 1000, -1000));

	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(1, -1, 1, -1)));
}

TEST_F(norm, no_finite_value_overflows_or_underflows)
{
	static const double sizes[] = { 2e19, 1e25, 0x1.fffffep127, 1e-25, 0x1p-149 };
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		double s = sizes[i / 2];
		struct npu_tensor *x = rig_tensor_of(rig, NPU_F32, DIMS(2, 4),
						     VALUES(s, -s, -s, -s, 3, -3, -3, -3));
		struct npu_norm op = norm_of(rig, i % 2 ? NPU_NORM_RMS : NPU_NORM_LAYER, x);
		double high = i % 2 ? 1 : sqrt(3), low = -1 / high;

		op.epsilon = 0;
		ASSERT_OK(run(rig, &op));
		EXPECT_TRUE(holds(rig, op.y, VALUES(high, low, low, low, high, low, low, low)));
	}
}

TEST_F(norm, a_running_variance_takes_its_share_of_one_too_large_for_f32)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *x = rig_tensor_of(rig, NPU_F32, DIMS(2, 1), VALUES(0x1p64, -0x1p64));
	struct npu_norm op = running_norm_of(rig, x);

	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.running_var, VALUES(0.1 * 0x1p129)));
}

TEST_F(norm, short_dense_dims_share_the_lanes)
{
	EXPECT_TRUE(norm_case_short_dense_dims(&self->rig, norm_case_forward));
}

TEST_F(norm, small_epsilon_is_obeyed)
{
	struct rig *rig = &self->rig;
	struct npu_norm op = norm_of(rig, NPU_NORM_LAYER, VECTOR(rig, NPU_F32, -0.001, 0.001));

	op.epsilon = 1e-6f;
	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(-0.7071068, 0.7071068)));
}

TEST_F(norm, running_variance_is_unbiased)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *x = rig_tensor_of(rig, NPU_F32, DIMS(4, 1, 1, 1), VALUES(1, 2, 3, 4));
	struct npu_norm op = running_norm_of(rig, x);

	op.inv_std = blank(rig, 1);
	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.running_mean, VALUES(0.25)));
	EXPECT_TRUE(holds(rig, op.running_var, VALUES(1.0666667)));
	EXPECT_TRUE(holds(rig, op.inv_std, VALUES(0.8944236)));
}

TEST_F(norm, one_value_a_channel_has_no_running_variance)
{
	struct rig *rig = &self->rig;
	struct npu_norm op =
		running_norm_of(rig, rig_tensor_of(rig, NPU_F32, DIMS(1, 1, 1, 1), VALUES(5)));

	EXPECT_REFUSED(EINVAL, "one value", npu_cmdbuf_norm(rig->cmdbuf, &op));
	ASSERT_OK(rig_run(rig));
	EXPECT_TRUE(holds(rig, op.running_mean, VALUES(0)));
	EXPECT_TRUE(holds(rig, op.running_var, VALUES(1)));
}

TEST_F(norm, empty_batch_writes_nothing)
{
	const double *old = VALUES(1, 2, 3, 4, 5);
	struct rig *rig = &self->rig;
	struct npu_norm op =
		norm_of(rig, NPU_NORM_BATCH, rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 5, 9)));
	const struct npu_tensor **outputs[] = { &op.mean, &op.inv_std, &op.running_mean_out,
						&op.running_var_out };

	op.running_mean = VECTOR(rig, NPU_F32, 9, 9, 9, 9, 9);
	op.running_var = op.running_mean;
	for (uint32_t i = 0; i < ARRAY_SIZE(outputs); i++)
		*outputs[i] = rig_tensor_of(rig, NPU_F32, DIMS(5), old);
	ASSERT_OK(run(rig, &op));
	for (uint32_t i = 0; i < ARRAY_SIZE(outputs); i++)
		EXPECT_TRUE(holds(rig, *outputs[i], old));
}

TEST_F(norm, nan_and_infinity_stay_in_their_group)
{
	const double *x = VALUES(1, NAN, 1, 3, INFINITY, 2, 7, 5);
	struct rig *rig = &self->rig;
	struct npu_norm op =
		norm_of(rig, NPU_NORM_LAYER, rig_tensor_of(rig, NPU_F32, DIMS(4, 2), x));

	op.epsilon = 0;
	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(NAN, NAN, -1, 1, NAN, NAN, 1, -1)));
}

TEST_F(norm, input_may_repeat_by_stride_zero)
{
	struct rig *rig = &self->rig;
	const uint64_t strides[] = { 0, 1, 0 };
	struct npu_tensor *x = rig_tensor_at(rig, NPU_F16, DIMS(2, 2, 3), strides, 0);
	struct npu_norm op = norm_of(rig, NPU_NORM_LAYER, x);

	tensor_set(x, 0, 4);
	tensor_set(x, 3, 8);
	op.axes = 6;
	ASSERT_OK(run(rig, &op));
	EXPECT_TRUE(holds(rig, op.y, VALUES(-1, -1, -1, 1, 1, 1, -1, -1, -1, 1, 1, 1)));
}

TEST_F(norm, nhwc_works_at_an_offset)
{
	struct norm_case c = { NPU_NORM_BATCH, NPU_F32, NORM_NHWC, NORM_USUAL, { 1, 64, 8, 8 } };

	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
}

TEST_F(norm, every_mode_trains)
{
	EXPECT_TRUE(norm_case_every_mode(&self->rig, norm_case_forward, NORM_USUAL | NORM_RUNNING));
}

TEST_F(norm, every_mode_infers)
{
	EXPECT_TRUE(norm_case_every_mode(&self->rig, norm_case_forward,
					 NORM_SCALE | NORM_BIAS | NORM_INFERENCE));
}

TEST_F(norm, every_mode_works_in_place)
{
	EXPECT_TRUE(norm_case_every_mode(&self->rig, norm_case_forward,
					 NORM_IN_PLACE | NORM_INFERENCE | NORM_RUNNING));
}

TEST_F(norm, every_tail_is_exact)
{
	EXPECT_TRUE(norm_case_every_tail(&self->rig, norm_case_forward));
}

TEST_F(norm, hard_data_stays_accurate)
{
	EXPECT_TRUE(norm_case_hard_data(&self->rig, norm_case_forward));
}

TEST_F(norm, groups_may_span_tasks)
{
	struct norm_case c = { NPU_NORM_BATCH, NPU_F32, NORM_NHWC, .dims = { 3, 3, 41, 43 } };

	c.options = NORM_USUAL | NORM_RUNNING | NORM_IN_PLACE;
	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
	c.options |= NORM_INFERENCE;
	EXPECT_TRUE(norm_case_forward(&self->rig, &c));
}

TEST_F(norm, random_cases_match)
{
	for (uint32_t i = 0; i < 100; i++) {
		struct norm_case c = norm_case_random(&self->rig, 1500);

		ASSERT_TRUE(norm_case_forward(&self->rig, &c));
	}
}

TEST_F(norm, mistakes_are_named)
{
	struct rig *rig = &self->rig;
	const struct npu_norm good =
		running_norm_of(rig, rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4, 1, 3)));
	struct npu_norm op = good;

	op.epsilon = -1;
	EXPECT_REFUSED(EINVAL, "epsilon", npu_cmdbuf_norm(rig->cmdbuf, &op));
	op = good;
	op.y = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4, 1, 2));
	EXPECT_REFUSED(EINVAL, "y ", npu_cmdbuf_norm(rig->cmdbuf, &op));
	op = good;
	op.x = rig_tensor(rig, NPU_I32, RIG_DENSE, DIMS(4, 1, 3));
	EXPECT_REFUSED(EOPNOTSUPP, "x ", npu_cmdbuf_norm(rig->cmdbuf, &op));
	op = good;
	op.scale = blank(rig, 2);
	EXPECT_REFUSED(EINVAL, "scale", npu_cmdbuf_norm(rig->cmdbuf, &op));
	op = good;
	op.running_var_out = NULL;
	EXPECT_REFUSED(EINVAL, "running", npu_cmdbuf_norm(rig->cmdbuf, &op));
	ASSERT_OK(run(rig, &good));
}

TEST_HARNESS_MAIN
