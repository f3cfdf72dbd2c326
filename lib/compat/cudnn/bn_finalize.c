// SPDX-License-Identifier: MIT
/*
 * The operation that finishes a batch norm whose sums were computed elsewhere. For each channel:
 *
 *	mean     = sum / count
 *	variance = max(sum of squares / count - mean * mean, 0)
 *	inv_std  = 1 / sqrt(variance + epsilon)
 *	eq_scale = scale * inv_std
 *	eq_bias  = bias - mean * eq_scale
 *
 * The norm of x is then eq_scale * x + eq_bias. The running statistics are updated as in a batch
 * norm. All of this is composed of elementwise commands on temporaries in f32.
 */

#include <stdlib.h>

#include "recorder.h"

#define BN(name) CUDNN_ATTR_OPERATION_BN_FINALIZE_##name

/* The caller's tensors come first, in the order of names[], and then the temporaries. */
enum bn_tensor {
	SUM, SQUARES, SCALE, BIAS, EQ_SCALE, EQ_BIAS, SAVED_MEAN, SAVED_INV_STD,
	OLD_MEAN, OLD_VARIANCE, NEW_MEAN, NEW_VARIANCE, FACTOR, EPSILON, COUNT,
	MEAN, VARIANCE, WORK, NUMBER, OTHER_NUMBER, NR_TENSORS,
};

static const cudnnBackendAttributeName_t names[] = {
	[SUM] = BN(Y_SUM_DESC),
	[SQUARES] = BN(Y_SQ_SUM_DESC),
	[SCALE] = BN(SCALE_DESC),
	[BIAS] = BN(BIAS_DESC),
	[EQ_SCALE] = BN(EQ_SCALE_DESC),
	[EQ_BIAS] = BN(EQ_BIAS_DESC),
	[SAVED_MEAN] = BN(SAVED_MEAN_DESC),
	[SAVED_INV_STD] = BN(SAVED_INV_STD_DESC),
	[OLD_MEAN] = BN(PREV_RUNNING_MEAN_DESC),
	[OLD_VARIANCE] = BN(PREV_RUNNING_VAR_DESC),
	[NEW_MEAN] = BN(UPDATED_RUNNING_MEAN_DESC),
	[NEW_VARIANCE] = BN(UPDATED_RUNNING_VAR_DESC),
	[FACTOR] = BN(EXP_AVERATE_FACTOR_DESC),
	[EPSILON] = BN(EPSILON_DESC),
	[COUNT] = BN(ACCUM_COUNT_DESC),
};

/* This lives on the heap. After the first failure, the steps below do nothing. */
struct bn_finalize {
	struct recorder *recorder;
	/* A tensor that the caller has not set has no dtype. */
	struct npu_tensor tensors[NR_TENSORS];
	int error;
};

static void apply(struct bn_finalize *bn, enum bn_tensor out, uint32_t func, enum bn_tensor a,
		  enum bn_tensor b)
{
	const struct npu_tensor *t = bn->tensors;

	bn->error = bn->error ?: recorder_apply(bn->recorder, func, &t[a], &t[b], &t[out]);
}

static void apply_in_place(struct bn_finalize *bn, enum bn_tensor out, uint32_t func)
{
	const struct npu_tensor *t = &bn->tensors[out];

	bn->error = bn->error ?: recorder_apply(bn->recorder, func, t, NULL, t);
}

/* This converts the type, and skips an output that the caller has not set. */
static void copy(struct bn_finalize *bn, enum bn_tensor out, enum bn_tensor from)
{
	if (!bn->error && bn->tensors[out].dtype)
		bn->error = front_check(npu_cmdbuf_copy(bn->recorder->cmdbuf, &bn->tensors[from],
							&bn->tensors[out]));
}

static void fill(struct bn_finalize *bn, enum bn_tensor out, double value)
{
	if (!bn->error)
		bn->error = front_check(npu_cmdbuf_fill(bn->recorder->cmdbuf, &bn->tensors[out],
							value));
}

static int take_tensors(struct bn_finalize *bn, const struct desc *op)
{
	struct npu_tensor *t = bn->tensors;
	bool running = false;

	for (enum bn_tensor i = OLD_MEAN; i <= NEW_VARIANCE; i++)
		running |= !!desc_child(op, names[i]);
	for (enum bn_tensor i = SUM; i <= COUNT; i++) {
		enum tensor_use use = i == COUNT ? USE_COUNT : i < FACTOR ? USE_FLOATS : USE_SCALAR;
		const struct npu_tensor *given = NULL;
		int ret;

		/* Callers set the factor even if it has no running statistics to weigh. */
		if (i == FACTOR && !running)
			continue;
		ret = recorder_take(bn->recorder, op, names[i], use, &t[i], &given);
		if (!ret && use == USE_FLOATS)
			ret = tensor_check_dims(op, names[i], given, &t[SUM]);
		if (!ret && running && !given && i >= OLD_MEAN)
			ret = front_fail(-EINVAL, "%s is required with any running statistic",
					 desc_name(op, names[i]));
		if (ret)
			return ret;
		/* Callers give a scalar any number of dims. Without them it fits every result. */
		if (given && use != USE_FLOATS) {
			t[i].rank = 0;
			t[i].flags |= NPU_TENSOR_VIEW;
		}
	}
	for (enum bn_tensor i = MEAN; i < NR_TENSORS; i++)
		recorder_temporary(bn->recorder, NPU_F32, i < NUMBER ? &t[SUM] : NULL, &t[i]);
	return 0;
}

static void record_statistics(struct bn_finalize *bn)
{
	copy(bn, NUMBER, COUNT);
	apply(bn, MEAN, NPU_DIV, SUM, NUMBER);
	apply(bn, VARIANCE, NPU_DIV, SQUARES, NUMBER);
	apply(bn, WORK, NPU_MUL, MEAN, MEAN);
	apply(bn, VARIANCE, NPU_SUB, VARIANCE, WORK);
	apply_in_place(bn, VARIANCE, NPU_RELU);
	copy(bn, SAVED_MEAN, MEAN);

	copy(bn, NUMBER, EPSILON);
	apply(bn, WORK, NPU_ADD, VARIANCE, NUMBER);
	apply_in_place(bn, WORK, NPU_RSQRT);
	copy(bn, SAVED_INV_STD, WORK);

	apply(bn, WORK, NPU_MUL, WORK, SCALE);
	copy(bn, EQ_SCALE, WORK);
	apply(bn, WORK, NPU_MUL, WORK, MEAN);
	apply(bn, EQ_BIAS, NPU_SUB, BIAS, WORK);
}

/* updated = (1 - factor) * old + factor * statistic, which overwrites the statistic. */
static void record_average(struct bn_finalize *bn, enum bn_tensor updated, enum bn_tensor old,
			   enum bn_tensor statistic)
{
	copy(bn, NUMBER, FACTOR);
	apply(bn, statistic, NPU_MUL, statistic, NUMBER);
	fill(bn, OTHER_NUMBER, 1);
	apply(bn, NUMBER, NPU_SUB, OTHER_NUMBER, NUMBER);
	apply(bn, WORK, NPU_MUL, old, NUMBER);
	apply(bn, updated, NPU_ADD, WORK, statistic);
}

static void record_running(struct bn_finalize *bn)
{
	/* The running variance is the unbiased one: variance * count / (count - 1). */
	copy(bn, NUMBER, COUNT);
	fill(bn, OTHER_NUMBER, 1);
	apply(bn, OTHER_NUMBER, NPU_SUB, NUMBER, OTHER_NUMBER);
	apply(bn, NUMBER, NPU_DIV, NUMBER, OTHER_NUMBER);
	apply(bn, VARIANCE, NPU_MUL, VARIANCE, NUMBER);
	record_average(bn, NEW_MEAN, OLD_MEAN, MEAN);
	record_average(bn, NEW_VARIANCE, OLD_VARIANCE, VARIANCE);
}

static int record(struct recorder *recorder, const struct desc *op)
{
	struct bn_finalize *bn;
	int ret = tensor_check_compute_type(op, BN(MATH_PREC));

	if (ret)
		return ret;
	if (desc_integer(op, BN(STATS_MODE)) != CUDNN_BN_FINALIZE_STATISTICS_TRAINING)
		return front_fail(-EOPNOTSUPP, "%s: expected TRAINING",
				  desc_name(op, BN(STATS_MODE)));
	bn = calloc(1, sizeof(*bn));
	if (!bn)
		return front_out_of_memory();
	bn->recorder = recorder;
	bn->error = take_tensors(bn, op);
	record_statistics(bn);
	if (bn->tensors[OLD_MEAN].dtype)
		record_running(bn);
	ret = bn->error;
	free(bn);
	return ret;
}

static const struct cudnn_attribute attributes[] = {
	VALUE(OPERATION_BN_FINALIZE_STATS_MODE, BN_FINALIZE_STATS_MODE, REQUIRED, 0),
	VALUE(OPERATION_BN_FINALIZE_MATH_PREC, DATA_TYPE, REQUIRED, 0),
	CHILD(OPERATION_BN_FINALIZE_Y_SUM_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_Y_SQ_SUM_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_SCALE_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_BIAS_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_PREV_RUNNING_MEAN_DESC, &tensor_kind, 0),
	CHILD(OPERATION_BN_FINALIZE_PREV_RUNNING_VAR_DESC, &tensor_kind, 0),
	CHILD(OPERATION_BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_UPDATED_RUNNING_VAR_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_SAVED_MEAN_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_SAVED_INV_STD_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_EQ_SCALE_DESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_EQ_BIAS_DESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_BN_FINALIZE_ACCUM_COUNT_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_EPSILON_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_BN_FINALIZE_EXP_AVERATE_FACTOR_DESC, &tensor_kind, 0),
	{},
};

const struct kind bn_finalize_kind = {
	KIND(OPERATION_BN_FINALIZE_STATISTICS),
	.attributes = attributes,
	.finalize = recorder_check_operation,
	.record = record,
};
