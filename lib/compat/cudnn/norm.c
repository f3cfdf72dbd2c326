// SPDX-License-Identifier: MIT
/*
 * The norm operations, forward and backward.
 *
 * cuDNN has no attribute for the reduced axes or the number of groups, so begin() infers them from
 * the shapes of the scale and the statistics. That also fixes the shape that each tensor must have
 * for its role, which take() checks, so that a refusal can name cuDNN's attribute.
 */

#include <inttypes.h>
#include <stdlib.h>

#include "recorder.h"

#define FWD(name) CUDNN_ATTR_OPERATION_NORM_FWD_##name
#define BWD(name) CUDNN_ATTR_OPERATION_NORM_BWD_##name

enum role {
	LIKE_X,
	PARAMETER,
	GRADIENT,
	STATISTIC,
	SCALAR,
};

/* This is too large for a small stack, so it lives on the heap. */
struct cudnn_norm {
	struct recorder *recorder;
	const struct desc *op;
	uint32_t mode;
	uint32_t axes;
	uint32_t groups;
	/* The dims that each role must have. */
	struct npu_tensor shapes[SCALAR];
	/* libnpu needs a parameter to span every reduced dim, so the caller's may be repeated. */
	struct npu_tensor spread;
	struct npu_tensor tensors[CUDNN_MAX_ATTRIBUTES];
	uint32_t taken;
};

static uint64_t dim_of(const struct desc *tensor, uint32_t i)
{
	if (i >= desc_count(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS))
		return 1;
	return desc_values(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS)[i].integer;
}

/* Layer and RMS norm reduce the dims in which the statistics are 1, or else the scale is not. */
static int shape_by_axes(struct cudnn_norm *n, const struct desc *scale,
			 const struct desc *statistic)
{
	const struct npu_tensor *x = &n->shapes[LIKE_X];

	for (uint32_t i = 0; i < x->rank; i++) {
		bool reduced = x->dims[i] == 1 ||
			       (statistic ? dim_of(statistic, i) == 1 : dim_of(scale, i) != 1);

		n->axes |= (uint32_t)reduced << i;
		n->shapes[STATISTIC].dims[i] = reduced ? 1 : x->dims[i];
		n->spread.dims[i] = reduced ? x->dims[i] : 1;
		n->shapes[PARAMETER].dims[i] = dim_of(scale, i) == 1 ? 1 : n->spread.dims[i];
	}
	if (n->axes)
		return 0;
	return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH, "%s",
			  statistic ? "INV_VARIANCE_DESC: expected extent 1 on the reduced axes" :
				      "SCALE_DESC: expected the extents of X on the reduced axes");
}

static int shape_by_channels(struct cudnn_norm *n, const struct desc *statistic)
{
	const struct npu_tensor *x = &n->shapes[LIKE_X];

	for (uint32_t i = 0; i < x->rank; i++) {
		n->shapes[PARAMETER].dims[i] = i == 1 ? x->dims[i] : 1;
		n->shapes[STATISTIC].dims[i] =
			i == 1 || (!i && n->mode != NPU_NORM_BATCH) ? x->dims[i] : 1;
	}
	n->spread = n->shapes[PARAMETER];
	if (n->mode != NPU_NORM_GROUP)
		return 0;
	if (!statistic)
		return front_fail(-EINVAL,
				  "group norm needs INV_VARIANCE_DESC as {N,G,1,1}, to know G");
	if (x->dims[1] % dim_of(statistic, 1))
		return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
				  "INV_VARIANCE_DESC: expected {N,G,1,1} with G dividing %" PRIu64,
				  x->dims[1]);
	n->groups = dim_of(statistic, 1);
	n->shapes[STATISTIC].dims[1] = n->groups;
	return 0;
}

/* @names are the attributes of the mode, x, the scale and the inverse variance. */
static int begin(struct cudnn_norm *n, const cudnnBackendAttributeName_t names[4])
{
	static const uint32_t modes[] = {
		[CUDNN_LAYER_NORM] = NPU_NORM_LAYER, [CUDNN_INSTANCE_NORM] = NPU_NORM_INSTANCE,
		[CUDNN_BATCH_NORM] = NPU_NORM_BATCH, [CUDNN_GROUP_NORM] = NPU_NORM_GROUP,
		[CUDNN_RMS_NORM] = NPU_NORM_RMS,
	};
	const struct desc *x = desc_child(n->op, names[1]);
	const struct desc *statistic = desc_child(n->op, names[3]);
	int64_t mode = desc_integer(n->op, names[0]);
	int ret;

	if ((uint64_t)mode >= ARRAY_SIZE(modes))
		return front_fail(-EOPNOTSUPP,
				  "%s is %" PRId64 "; expected CUDNN_RMS_NORM or below",
				  desc_name(n->op, names[0]), mode);
	n->mode = modes[mode];
	n->spread.rank = desc_count(x, CUDNN_ATTR_TENSOR_DIMENSIONS);
	for (uint32_t i = 0; i < n->spread.rank; i++)
		n->spread.dims[i] = dim_of(x, i);
	for (uint32_t role = 0; role < SCALAR; role++)
		n->shapes[role] = n->spread;
	if (n->mode == NPU_NORM_LAYER || n->mode == NPU_NORM_RMS)
		ret = shape_by_axes(n, desc_child(n->op, names[2]), statistic);
	else if (n->spread.rank < 2)
		ret = front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
				 "%s has 1 dim; expected {N,C,...}", desc_name(n->op, names[1]));
	else
		ret = shape_by_channels(n, statistic);
	n->shapes[GRADIENT] = n->shapes[PARAMETER];
	return ret;
}

static int take(struct cudnn_norm *n, cudnnBackendAttributeName_t name, enum role role,
		const struct npu_tensor **field)
{
	struct npu_tensor *t = &n->tensors[n->taken++];
	int ret = recorder_take(n->recorder, n->op, name, role == SCALAR ? USE_SCALAR : USE_FLOATS,
				t, field);

	if (ret || !*field || role == SCALAR)
		return ret;
	ret = tensor_check_dims(n->op, name, t, &n->shapes[role]);
	for (uint32_t i = 0; !ret && (role == PARAMETER || role == GRADIENT) && i < t->rank; i++) {
		if (t->dims[i] == n->spread.dims[i])
			continue;
		if (role == GRADIENT || t->storage == NPU_STORAGE_VIRTUAL)
			return front_fail(-EOPNOTSUPP, "%s must span every reduced axis here",
					  desc_name(n->op, name));
		/* The stride of a dim of 1 is 0 already, so a larger extent repeats it. */
		t->dims[i] = n->spread.dims[i];
		t->flags |= NPU_TENSOR_VIEW;
	}
	return ret;
}

static int need(struct cudnn_norm *n, cudnnBackendAttributeName_t name, bool needed,
		const char *when)
{
	if (!needed || desc_child(n->op, name))
		return 0;
	return front_fail(-EINVAL, "%s is required %s, and was not set", desc_name(n->op, name),
			  when);
}

/* An output that a mode lacks is refused. Ignoring it would leave the caller stale values. */
static int forbid(struct cudnn_norm *n, cudnnBackendAttributeName_t name, bool forbidden)
{
	if (!forbidden || !desc_child(n->op, name))
		return 0;
	return front_fail(-EOPNOTSUPP, "%s has no meaning in this mode; expected it unset",
			  desc_name(n->op, name));
}

/* Inference writes only y. It reads the statistics, or ignores them. */
static bool forward_writes(const struct desc *op, cudnnBackendAttributeName_t name)
{
	return name == FWD(YDESC) || desc_integer(op, FWD(PHASE)) == CUDNN_NORM_FWD_TRAINING;
}

static int take_running(struct cudnn_norm *n, struct npu_norm *op)
{
	const struct npu_tensor *x = &n->shapes[LIKE_X];
	bool given = false, several = false;
	int ret = 0;

	for (int name = FWD(EXP_AVG_FACTOR_DESC); name <= FWD(OUTPUT_RUNNING_VAR_DESC); name++) {
		ret = ret ?: forbid(n, name, n->mode != NPU_NORM_BATCH);
		given |= desc_count(n->op, name);
	}
	for (int name = FWD(EXP_AVG_FACTOR_DESC); name <= FWD(OUTPUT_RUNNING_VAR_DESC); name++)
		ret = ret ?: need(n, name, given, "with any other running statistic");
	for (uint32_t i = 0; i < x->rank; i++)
		several |= i != 1 && x->dims[i] > 1;
	if (!ret && given && !several)
		ret = front_fail(-EINVAL, "%s is unbiased; expected 2 or more values a channel",
				 desc_name(n->op, FWD(OUTPUT_RUNNING_VAR_DESC)));
	return ret ?: take(n, FWD(EXP_AVG_FACTOR_DESC), SCALAR, &op->factor_tensor) ?:
	       take(n, FWD(INPUT_RUNNING_MEAN_DESC), STATISTIC, &op->running_mean) ?:
	       take(n, FWD(INPUT_RUNNING_VAR_DESC), STATISTIC, &op->running_var) ?:
	       take(n, FWD(OUTPUT_RUNNING_MEAN_DESC), STATISTIC, &op->running_mean_out) ?:
	       take(n, FWD(OUTPUT_RUNNING_VAR_DESC), STATISTIC, &op->running_var_out);
}

static int forward(struct cudnn_norm *n)
{
	static const cudnnBackendAttributeName_t names[] = { FWD(MODE), FWD(XDESC), FWD(SCALE_DESC),
							     FWD(INV_VARIANCE_DESC) };
	const struct desc *desc = n->op;
	struct npu_norm op = { .size = sizeof(op) };
	bool training = desc_integer(desc, FWD(PHASE)) == CUDNN_NORM_FWD_TRAINING;
	int ret = begin(n, names);
	bool given = n->mode == NPU_NORM_BATCH && !training;

	ret = ret ?: need(n, FWD(BIAS_DESC), n->mode != NPU_NORM_RMS, "except for RMS norm") ?:
	      need(n, FWD(EPSILON_DESC), !given, "except for batch inference") ?:
	      need(n, FWD(MEAN_DESC), given, "as an input of batch inference") ?:
	      need(n, FWD(INV_VARIANCE_DESC), given, "as an input of batch inference") ?:
	      forbid(n, FWD(MEAN_DESC), training && n->mode == NPU_NORM_RMS) ?:
	      take(n, FWD(XDESC), LIKE_X, &op.x) ?: take(n, FWD(YDESC), LIKE_X, &op.y) ?:
	      take(n, FWD(SCALE_DESC), PARAMETER, &op.scale) ?:
	      take(n, FWD(BIAS_DESC), PARAMETER, &op.bias);
	/* What inference does not use is ignored, since callers set it all the same. */
	if (!ret && !given)
		ret = take(n, FWD(EPSILON_DESC), SCALAR, &op.epsilon_tensor);
	if (!ret && (training || given))
		ret = take(n, FWD(MEAN_DESC), STATISTIC, &op.mean) ?:
		      take(n, FWD(INV_VARIANCE_DESC), STATISTIC, &op.inv_std);
	if (!ret && training)
		ret = take_running(n, &op);
	op.mode = n->mode;
	op.axes = n->axes;
	op.groups = n->groups;
	op.flags = training ? NPU_NORM_TRAINING : 0;
	return ret ?: front_check(npu_cmdbuf_norm(n->recorder->cmdbuf, &op));
}

static int backward(struct cudnn_norm *n)
{
	static const cudnnBackendAttributeName_t names[] = { BWD(MODE), BWD(XDESC), BWD(SCALE_DESC),
							     BWD(INV_VARIANCE_DESC) };
	const struct desc *desc = n->op;
	struct npu_norm_backward op = { .size = sizeof(op) };
	bool saved = desc_child(desc, BWD(INV_VARIANCE_DESC));
	int ret = begin(n, names) ?:
		  need(n, BWD(DBIAS_DESC), n->mode != NPU_NORM_RMS, "except for RMS norm") ?:
		  need(n, BWD(EPSILON_DESC), !saved, "without the saved statistics") ?:
		  need(n, BWD(MEAN_DESC), saved && n->mode != NPU_NORM_RMS,
		       "with INV_VARIANCE_DESC") ?:
		  take(n, BWD(XDESC), LIKE_X, &op.x) ?: take(n, BWD(DYDESC), LIKE_X, &op.dy) ?:
		  take(n, BWD(DXDESC), LIKE_X, &op.dx) ?:
		  take(n, BWD(SCALE_DESC), PARAMETER, &op.scale) ?:
		  take(n, BWD(DSCALE_DESC), GRADIENT, &op.dscale) ?:
		  take(n, BWD(DBIAS_DESC), GRADIENT, &op.dbias) ?:
		  (saved ? take(n, BWD(INV_VARIANCE_DESC), STATISTIC, &op.inv_std) :
			   take(n, BWD(EPSILON_DESC), SCALAR, &op.epsilon_tensor));

	if (!ret && saved && n->mode != NPU_NORM_RMS)
		ret = take(n, BWD(MEAN_DESC), STATISTIC, &op.mean);
	op.mode = n->mode;
	op.axes = n->axes;
	op.groups = n->groups;
	return ret ?: front_check(npu_cmdbuf_norm_backward(n->recorder->cmdbuf, &op));
}

static int record(struct recorder *recorder, const struct desc *op)
{
	struct cudnn_norm *n = calloc(1, sizeof(*n));
	int ret;

	if (!n)
		return front_out_of_memory();
	n->recorder = recorder;
	n->op = op;
	ret = op->kind == &norm_forward_kind ? forward(n) : backward(n);
	free(n);
	return ret;
}

static const struct cudnn_attribute forward_attributes[] = {
	VALUE(OPERATION_NORM_FWD_MODE, NORM_MODE, REQUIRED, 0),
	VALUE(OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, REQUIRED, 0),
	CHILD(OPERATION_NORM_FWD_XDESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_NORM_FWD_MEAN_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_NORM_FWD_INV_VARIANCE_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_NORM_FWD_SCALE_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_NORM_FWD_BIAS_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_FWD_EPSILON_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_NORM_FWD_YDESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_NORM_FWD_PEER_STAT_DESCS, &tensor_kind, LIST | REFUSED),
	{},
};

const struct kind norm_forward_kind = {
	KIND(OPERATION_NORM_FORWARD),
	.attributes = forward_attributes,
	.finalize = recorder_check_operation,
	.record = record,
	.writes = forward_writes,
};

static const struct cudnn_attribute backward_attributes[] = {
	VALUE(OPERATION_NORM_BWD_MODE, NORM_MODE, REQUIRED, 0),
	CHILD(OPERATION_NORM_BWD_XDESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_NORM_BWD_MEAN_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_BWD_INV_VARIANCE_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_BWD_DYDESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_NORM_BWD_SCALE_DESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_NORM_BWD_EPSILON_DESC, &tensor_kind, 0),
	CHILD(OPERATION_NORM_BWD_DSCALE_DESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_NORM_BWD_DBIAS_DESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_NORM_BWD_DXDESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_NORM_BWD_PEER_STAT_DESCS, &tensor_kind, LIST | REFUSED),
	{},
};

const struct kind norm_backward_kind = {
	KIND(OPERATION_NORM_BACKWARD),
	.attributes = backward_attributes,
	.finalize = recorder_check_operation,
	.record = record,
};
