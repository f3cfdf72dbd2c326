// SPDX-License-Identifier: MIT
/* The pointwise operation and its settings. */

#include <float.h>
#include <inttypes.h>

#include "recorder.h"

#define POINTWISE(name)	CUDNN_ATTR_OPERATION_POINTWISE_##name
#define SETTING(name)	CUDNN_ATTR_POINTWISE_##name

static const struct pointwise_mode {
	cudnnPointwiseMode_t mode;
	uint32_t func;
	/* The attribute that holds its second input, or 0 if it has only one. */
	cudnnBackendAttributeName_t second;
} modes[] = {
	{ CUDNN_POINTWISE_ADD, NPU_ADD, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_SUB, NPU_SUB, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_MUL, NPU_MUL, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_DIV, NPU_DIV, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_MIN, NPU_MIN, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_MAX, NPU_MAX, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_IDENTITY, NPU_IDENTITY, 0 },
	{ CUDNN_POINTWISE_NEG, NPU_IDENTITY, 0 },
	{ CUDNN_POINTWISE_SQRT, NPU_SQRT, 0 },
	{ CUDNN_POINTWISE_RSQRT, NPU_RSQRT, 0 },
	{ CUDNN_POINTWISE_EXP, NPU_EXP, 0 },
	{ CUDNN_POINTWISE_RELU_FWD, NPU_RELU, 0 },
	{ CUDNN_POINTWISE_TANH_FWD, NPU_TANH, 0 },
	{ CUDNN_POINTWISE_SIGMOID_FWD, NPU_SIGMOID, 0 },
	{ CUDNN_POINTWISE_SWISH_FWD, NPU_SILU, 0 },
	{ CUDNN_POINTWISE_GELU_FWD, NPU_GELU, 0 },
	{ CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, NPU_GELU_TANH, 0 },
};

/* Returns NULL for a mode outside the subset. */
static const struct pointwise_mode *mode_of(const struct desc *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (modes[i].mode == desc_integer(settings, SETTING(MODE)))
			return &modes[i];
	return NULL;
}

/* Unless @holds, fail because the setting @name is not @value, the only one supported. */
static int only(const struct desc *desc, cudnnBackendAttributeName_t name, bool holds,
		const char *value)
{
	return holds ? 0 : front_fail(-EOPNOTSUPP, "%s: expected %s for this mode",
				      desc_name(desc, name), value);
}

static int finalize_settings(struct desc *desc)
{
	const struct pointwise_mode *mode = mode_of(desc);
	uint32_t func = mode ? mode->func : NPU_IDENTITY;
	bool selects = func == NPU_RELU || func == NPU_MIN || func == NPU_MAX;

	if (!mode)
		return front_fail(-EOPNOTSUPP, "%s %" PRId64 " is not supported",
				  desc_name(desc, SETTING(MODE)),
				  desc_integer(desc, SETTING(MODE)));
	return tensor_check_compute_type(desc, SETTING(MATH_PREC)) ?:
	       only(desc, SETTING(NAN_PROPAGATION),
		    !selects || desc_integer(desc, SETTING(NAN_PROPAGATION)) == CUDNN_PROPAGATE_NAN,
		    "CUDNN_PROPAGATE_NAN") ?:
	       only(desc, SETTING(RELU_LOWER_CLIP_SLOPE),
		    func != NPU_RELU || !desc_real(desc, SETTING(RELU_LOWER_CLIP_SLOPE)), "0") ?:
	       only(desc, SETTING(SWISH_BETA),
		    func != NPU_SILU || desc_real(desc, SETTING(SWISH_BETA)) == 1, "1");
}

/* A ReLU with other clips than the usual ones is a max and then a min. */
static int record_clips(struct recorder *recorder, struct npu_elementwise op, double lower,
			double upper)
{
	const struct npu_tensor *out = op.out;
	struct npu_tensor bound, raised;

	recorder_temporary(recorder, NPU_F32, NULL, &bound);
	recorder_temporary(recorder, NPU_F32, out, &raised);
	op.func = NPU_MAX;
	op.b = &bound;
	op.out = &raised;
	return front_check(npu_cmdbuf_fill(recorder->cmdbuf, &bound, (float)lower)) ?:
	       front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op)) ?:
	       front_check(npu_cmdbuf_fill(recorder->cmdbuf, &bound, (float)upper)) ?:
	       recorder_apply(recorder, NPU_MIN, &raised, &bound, out);
}

static int record(struct recorder *recorder, const struct desc *desc)
{
	const struct desc *settings = desc_child(desc, POINTWISE(PW_DESCRIPTOR));
	double lower = desc_real(settings, SETTING(RELU_LOWER_CLIP));
	double upper = desc_real(settings, SETTING(RELU_UPPER_CLIP));
	float alpha = (float)desc_real(desc, POINTWISE(ALPHA1));
	float beta = (float)desc_real(desc, POINTWISE(ALPHA2));
	struct npu_elementwise op = { .size = sizeof(op), .func = mode_of(settings)->func,
				      .alpha = &alpha };
	struct npu_tensor x, b, y, wanted;
	int ret = recorder_take(recorder, desc, POINTWISE(XDESC), USE_FLOATS, &x, &op.a) ?:
		  recorder_take(recorder, desc, POINTWISE(BDESC), USE_FLOATS, &b, &op.b) ?:
		  recorder_take(recorder, desc, POINTWISE(YDESC), USE_FLOATS, &y, &op.out);

	if (ret)
		return ret;
	if (!op.b != !mode_of(settings)->second)
		return front_fail(-EINVAL, "%s must be set exactly if the mode takes two inputs",
				  desc_name(desc, POINTWISE(BDESC)));
	/* The result may be larger than both inputs, so they are checked against it. */
	tensor_broadcast_dims(&wanted, &x, &y);
	ret = tensor_check_dims(desc, POINTWISE(YDESC), &y, &wanted);
	if (!ret && op.b) {
		op.beta = &beta;
		ret = tensor_check_broadcast(desc, POINTWISE(BDESC), &b, &y, 0);
	}
	if (desc_integer(settings, SETTING(MODE)) == CUDNN_POINTWISE_NEG)
		alpha = -alpha;
	if (!ret && op.func == NPU_RELU && (lower || upper < FLT_MAX))
		return record_clips(recorder, op, lower, upper);
	return ret ?: front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op));
}

static const struct cudnn_attribute settings_attributes[] = {
	VALUE(POINTWISE_MODE, POINTWISE_MODE, REQUIRED, 0),
	VALUE(POINTWISE_MATH_PREC, DATA_TYPE, REQUIRED, 0),
	VALUE(POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, 0, CUDNN_PROPAGATE_NAN),
	VALUE(POINTWISE_RELU_LOWER_CLIP, DOUBLE, 0, 0),
	VALUE(POINTWISE_RELU_UPPER_CLIP, DOUBLE, 0, DBL_MAX),
	VALUE(POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, 0, 0),
	VALUE(POINTWISE_ELU_ALPHA, DOUBLE, 0, 1),
	VALUE(POINTWISE_SOFTPLUS_BETA, DOUBLE, 0, 1),
	VALUE(POINTWISE_SWISH_BETA, DOUBLE, 0, 1),
	VALUE(POINTWISE_AXIS, INT64, 0, -1),
	{},
};

const struct kind pointwise_settings_kind = {
	KIND(POINTWISE),
	.attributes = settings_attributes,
	.finalize = finalize_settings,
};

static const struct cudnn_attribute operation_attributes[] = {
	CHILD(OPERATION_POINTWISE_PW_DESCRIPTOR, &pointwise_settings_kind, REQUIRED),
	CHILD(OPERATION_POINTWISE_XDESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_POINTWISE_BDESC, &tensor_kind, 0),
	CHILD(OPERATION_POINTWISE_YDESC, &tensor_kind, REQUIRED | OUTPUT),
	VALUE(OPERATION_POINTWISE_ALPHA1, DOUBLE, 0, 1),
	VALUE(OPERATION_POINTWISE_ALPHA2, DOUBLE, 0, 1),
	CHILD(OPERATION_POINTWISE_DXDESC, &tensor_kind, REFUSED),
	CHILD(OPERATION_POINTWISE_DYDESC, &tensor_kind, REFUSED),
	CHILD(OPERATION_POINTWISE_TDESC, &tensor_kind, REFUSED),
	{},
};

const struct kind pointwise_kind = {
	KIND(OPERATION_POINTWISE),
	.attributes = operation_attributes,
	.finalize = recorder_check_operation,
	.record = record,
};
