// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each test gives an operator one bad argument, which the message must name. */

#include "rig.h"

/* A new tensor that every operator here accepts, as an input or as the result. */
#define X floats("2x4")

static aclTensor *floats(const char *view)
{
	return label(ACL_FLOAT, view, ND, NULL, allocate(128));
}

static aclTensor *typed(aclDataType type)
{
	return label(type, "2x4", ND, NULL, allocate(64));
}

TEST(add_needs_alpha)
{
	EXPECT_STATUS(NULLPTR, "alpha is NULL", PLAN(Add, X, X, NULL, X));
}

TEST(mul_needs_its_second_operand)
{
	EXPECT_STATUS(NULLPTR, "other is NULL", PLAN(Mul, X, NULL, X));
}

TEST(out_must_not_be_larger_than_the_operands)
{
	EXPECT_STATUS(INVALID, "out is 3x2x4", PLAN(Mul, X, X, floats("3x2x4")));
}

TEST(operands_must_broadcast)
{
	EXPECT_STATUS(INVALID, "does not broadcast", PLAN(Mul, X, floats("3"), X));
}

TEST(complex_numbers_are_refused)
{
	EXPECT_STATUS(INVALID, "self has type 16", PLAN(Gelu, typed(ACL_COMPLEX64), X));
}

TEST(gelu_refuses_integers)
{
	EXPECT_STATUS(INVALID, "i32", PLAN(Gelu, typed(ACL_INT32), X));
}

TEST(an_unknown_format_is_refused)
{
	EXPECT_STATUS(INVALID, "self has format 33",
		      PLAN(Gelu, label(ACL_FLOAT, "2x4", 33, NULL, allocate(32)), X));
}

TEST(a_cast_needs_out_of_its_type)
{
	EXPECT_STATUS(INVALID, "out has type 0", PLAN(Cast, X, ACL_FLOAT16, X));
}

TEST(a_cast_to_bool_is_refused)
{
	EXPECT_STATUS(INVALID, "ACL_BOOL", PLAN(Cast, X, ACL_BOOL, typed(ACL_BOOL)));
}

TEST(a_cast_to_an_integer_is_refused)
{
	EXPECT_STATUS(INVALID, "convert", PLAN(Cast, X, ACL_INT32, typed(ACL_INT32)));
}

TEST(softmax_needs_a_dim_of_self)
{
	EXPECT_STATUS(INVALID, "dim is 2", PLAN(Softmax, X, 2, X));
}

TEST(pads_come_in_pairs)
{
	EXPECT_STATUS(INVALID, "pad has 1", PLAN(ConstantPadNd, X, integers("0"), scalar(0), X));
}

TEST(there_is_at_most_one_pair_of_pads_for_each_dim)
{
	EXPECT_STATUS(INVALID, "pad has 6",
		      PLAN(ConstantPadNd, X, integers("0x0x0x0x0x0"), scalar(0), X));
}

TEST(out_must_have_the_padded_shape)
{
	EXPECT_STATUS(INVALID, "dim 1", PLAN(ConstantPadNd, X, integers("0x1"), scalar(0), X));
}

TEST(layer_norm_reduces_only_the_last_dims)
{
	EXPECT_STATUS(INVALID, "normShape",
		      PLAN(LayerNorm, X, integers("2"), NULL, NULL, 1, X, NULL, NULL));
}

TEST(rms_norm_needs_gamma_over_the_last_dims)
{
	EXPECT_STATUS(INVALID, "gamma", PLAN(RmsNorm, X, floats("2"), 1, X, NULL));
}

TEST(batch_inference_needs_running_statistics)
{
	EXPECT_STATUS(NULLPTR, "runningMean",
		      PLAN(BatchNorm, X, NULL, NULL, NULL, NULL, false, 0, 1, X, NULL, NULL));
}

TEST(group_norm_needs_the_sizes_of_x)
{
	EXPECT_STATUS(INVALID, "HxW 2",
		      PLAN(GroupNorm, X, NULL, NULL, 2, 4, 2, 2, 1, X, NULL, NULL));
}

TEST(group_norm_needs_a_group)
{
	EXPECT_STATUS(INVALID, "groups is 0",
		      PLAN(GroupNorm, X, NULL, NULL, 2, 4, 1, 0, 1, X, NULL, NULL));
}

TEST(groups_must_divide_the_channels)
{
	EXPECT_STATUS(INVALID, "groups is 3",
		      PLAN(GroupNorm, X, NULL, NULL, 2, 4, 1, 3, 1, X, NULL, NULL));
}

TEST_HARNESS_MAIN
