// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each test gives an operator one bad argument, which the message must name. */

#include "grid.h"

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

#define REFUSED(text, ...) EXPECT_STATUS(INVALID, text, PLAN(__VA_ARGS__))

TEST(arithmetic_gives_no_integer_of_a_float_and_no_boolean)
{
	aclTensor *whole = typed(ACL_INT32), *truth = typed(ACL_BOOL);

	REFUSED("out is i32", Mul, X, whole, whole);
	REFUSED("out is i32", Div, whole, whole, whole);
	REFUSED("out is i32", Sin, whole, whole);
	REFUSED("self is i32", InplaceMuls, whole, scalar(0.5F));
	REFUSED("out is ACL_BOOL", Add, truth, truth, scalar(1), truth);
	MUST(PLAN(EqTensor, X, X, truth));
}

TEST(a_value_that_a_double_cannot_hold_is_refused)
{
	REFUSED("value has more than 53", InplaceFillScalar, typed(ACL_INT64),
		aclCreateScalar(&(int64_t){ INT64_MAX }, ACL_INT64));
}

TEST(activations_check_their_options)
{
	EXPECT_STATUS(NULLPTR, "both NULL", PLAN(Clamp, X, NULL, NULL, X));
	REFUSED("approximate is 2", GeluV2, X, 2, X);
	REFUSED("no two halves", SwiGlu, floats("2x5"), 1, floats("2x2"));
	REFUSED("out is 2x4, but must be 2x2", SwiGlu, X, 1, X);
}

TEST(reductions_check_their_dims_and_outputs)
{
	REFUSED("out is 2, but must be 2x1", ReduceSum, X, INTS(1), true, ACL_FLOAT, floats("2"));
	REFUSED("given twice", Mean, X, INTS(1, -1), false, ACL_FLOAT, floats("2"));
	REFUSED("axis 2", Norm, X, scalar(2), INTS(2), false, floats("2"));
	REFUSED("out has type 0", Cumsum, X, 1, ACL_FLOAT16, X);
	REFUSED("must be i32 or i64", ArgMax, X, 1, false, floats("2"));
	REFUSED("dim is -3", Argsort, X, -3, false, typed(ACL_INT64));
	REFUSED("labels is 4", SoftmaxCrossEntropyWithLogits, X, floats("4"), floats("2"), NULL);
}

TEST(rearranging_checks_its_numbers)
{
	REFUSED("dims has 1", Permute, X, INTS(0), X);
	REFUSED("out is 2x4, but must be 4x2", Permute, X, INTS(1, 0), X);
	REFUSED("step is 0", Slice, X, 0, 0, 2, 0, X);
	REFUSED("repeats[1] is negative", Repeat, X, INTS(1, -1), X);
	REFUSED("repeats has 1", Repeat, X, INTS(1), X);
	REFUSED("outputSize is 4", RepeatInterleaveIntWithDim, X, 2, 1, 4, floats("2x8"));
	REFUSED("shifts has 2", Roll, X, INTS(1, 1), INTS(0), X);
	REFUSED("mirrored by 4", ReflectionPad1d, X, INTS(4, 0), floats("2x8"));
	REFUSED("needs two dims", Tril, floats("4"), 0, floats("4"));
	REFUSED("cannot be joined", Cat, LIST(X, floats("2x3")), 0, floats("4x4"));
	REFUSED("does not fit the range", Arange, scalar(0), scalar(5), scalar(1), floats("4"));
	REFUSED("steps of 0", Arange, scalar(0), scalar(4), scalar(0), floats("4"));
}

TEST(indexing_checks_its_indices)
{
	aclTensor *three = label(ACL_INT32, "3", ND, NULL, allocate(12));

	REFUSED("index is 2 of f32", IndexSelect, X, 0, floats("2"), X);
	REFUSED("has 2 slices", InplaceIndexCopy, X, 0, three, X);
	REFUSED("index[1] is 2", InplaceIndexFillTensor, X, 0, INTS(1, 2), scalar(0));
}

TEST(windows_check_their_numbers)
{
	aclTensor *image = floats("1x2x3x3"), *pixel = floats("1x2x1x1");
	aclIntArray *zero = INTS(0), *one = INTS(1), *three = INTS(3);

	MUST(PLAN(MaxPool, image, three, one, 0, zero, one, false, pixel));
	REFUSED("kernelSize has 3", MaxPool, image, INTS(3, 3, 3), one, 0, zero, one, false, pixel);
	REFUSED("stride is 0", MaxPool, image, three, zero, 0, zero, one, false, pixel);
	REFUSED("autoPad is 1", MaxPool, image, three, one, 1, zero, one, false, pixel);
	REFUSED("all must be equal", MaxPool, image, three, one, 0, INTS(0, 1, 0, 1), one, false,
		pixel);
	REFUSED("NHWC", MaxPool, label(ACL_FLOAT, "1x2x3x3", ACL_FORMAT_NHWC, NULL, NULL), three,
		one, 0, zero, one, false, pixel);
	REFUSED("divisorOverride is 2", AvgPool2d, image, three, one, zero, false, true, 2, 0,
		pixel);
	REFUSED("the result is 1x18x1", Im2col, image, three, one, zero, one, floats("1x9x2"));
	REFUSED("groups is 0", Convolution, image, floats("2x1x3x3"), NULL, one, zero, one, false,
		NULL, 0, pixel, 0);
	REFUSED("outputSize", UpsampleNearest2d, image, INTS(1, -1), pixel);
}

TEST(attention_refuses_what_it_would_otherwise_ignore)
{
	aclTensor *q = floats("1x2x2x4");
	aclTensorList *k = LIST(floats("1x3x1x4"));

	MUST(PLAN_ATTENTION(q, k, k, NULL, NULL, 2, 1, "BSND", 1, 0, q));
	EXPECT_STATUS(INVALID, "mask is not supported",
		      PLAN_ATTENTION(q, k, k, NULL, X, 2, 1, "BSND", 1, 0, q));
	EXPECT_STATUS(INVALID, "heads is 4",
		      PLAN_ATTENTION(q, k, k, NULL, NULL, 4, 1, "BSND", 1, 0, q));
	EXPECT_STATUS(INVALID, "BNSD", PLAN_ATTENTION(q, k, k, NULL, NULL, 2, 1, "BNSD", 1, 0, q));
	EXPECT_STATUS(INVALID, "sparseMode is 3",
		      PLAN_ATTENTION(q, k, k, NULL, NULL, 2, 1, "BSND", 1, 3, q));
	EXPECT_STATUS(INVALID, "key has 2",
		      PLAN_ATTENTION(q, LIST(X, X), k, NULL, NULL, 2, 1, "BSND", 1, 0, q));
	EXPECT_STATUS(INVALID, "the value 1x1x2x4",
		      PLAN_ATTENTION(q, k, LIST(floats("1x2x1x4")), NULL, NULL, 2, 1, "BSND", 1, 0,
				     q));
	REFUSED("mode is 2", RotaryPositionEmbedding, X, X, X, 2, X);
	REFUSED("must be even", RotaryPositionEmbedding, floats("3"), floats("3"), floats("3"), 0,
		floats("3"));
}

#define REFUSED_WEIGHT(text, type, view, bytes, bias, group) \
	REFUSED(text, WeightQuantBatchMatmulV2, floats("1x32"), \
		label(type, view, ND, NULL, allocate(bytes)), floats("1x2"), NULL, NULL, NULL, \
		bias, group, floats("1x2"))

TEST(a_quantized_product_checks_its_weight)
{
	REFUSED_WEIGHT("weight overruns", ACL_INT4, "32x2/1x32", 31, NULL, 32);
	REFUSED_WEIGHT("its strides must be", ACL_INT4, "32x2/2x1", 32, NULL, 32);
	REFUSED_WEIGHT("weight has type 4", ACL_UINT8, "32x2", 64, NULL, 32);
	REFUSED_WEIGHT("weight is 31x2", ACL_INT8, "31x2", 64, NULL, 32);
	REFUSED_WEIGHT("bias is not supported", ACL_INT8, "32x2", 64, X, 32);
	REFUSED_WEIGHT("groupSize is 16", ACL_INT8, "32x2", 64, NULL, 16);
	REFUSED("mat2 has type 29", Mm, X, typed(ACL_INT4), X, 0);
	EXPECT_STATUS(1, "middle of a byte",
		      !aclCreateTensor(NULL, 0, ACL_INT4, NULL, 1, ND, NULL, 0, NULL));
}

TEST(the_other_products_check_their_dims)
{
	REFUSED("vec is 2", Mv, X, floats("2"), floats("2"), 0);
	REFUSED("the matrix is 2x4", TriangularSolve, X, X, false, false, false, X, NULL);
}

TEST_HARNESS_MAIN
