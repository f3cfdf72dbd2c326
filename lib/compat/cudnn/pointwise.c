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
	{ CUDNN_POINTWISE_POW, NPU_POW, POINTWISE(BDESC) },
	{ CUDNN_POINTWISE_IDENTITY, NPU_IDENTITY, 0 },
	{ CUDNN_POINTWISE_NEG, NPU_IDENTITY, 0 },
	{ CUDNN_POINTWISE_ABS, NPU_ABS, 0 },
	{ CUDNN_POINTWISE_LOG, NPU_LOG, 0 },
	{ CUDNN_POINTWISE_SIN, NPU_SIN, 0 },
	{ CUDNN_POINTWISE_COS, NPU_COS, 0 },
	{ CUDNN_POINTWISE_ERF, NPU_ERF, 0 },
	{ CUDNN_POINTWISE_SQRT, NPU_SQRT, 0 },
	{ CUDNN_POINTWISE_RSQRT, NPU_RSQRT, 0 },
	{ CUDNN_POINTWISE_EXP, NPU_EXP, 0 },
	{ CUDNN_POINTWISE_RELU_FWD, NPU_RELU, 0 },
	{ CUDNN_POINTWISE_TANH_FWD, NPU_TANH, 0 },
	{ CUDNN_POINTWISE_SIGMOID_FWD, NPU_SIGMOID, 0 },
	{ CUDNN_POINTWISE_SWISH_FWD, NPU_SILU, 0 },
	{ CUDNN_POINTWISE_GELU_FWD, NPU_GELU, 0 },
	{ CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, NPU_GELU_TANH, 0 },
	{ CUDNN_POINTWISE_RELU_BWD, NPU_RELU, POINTWISE(DYDESC) },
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

static bool has_clips(const struct desc *settings)
{
	return desc_real(settings, SETTING(RELU_LOWER_CLIP)) ||
	       desc_real(settings, SETTING(RELU_UPPER_CLIP)) < FLT_MAX;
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
	       only(desc, SETTING(RELU_LOWER_CLIP),
		    mode->mode != CUDNN_POINTWISE_RELU_BWD || !has_clips(desc),
		    "0, and no upper clip,") ?:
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

/*
 * Replace @t, the column of bytes that holds the BOOLEAN tensor @mask, by the mask's elements as 0
 * or 1 in f32. A byte holds eight elements, lowest bit first. Multiplying it by 128, 64, ... 1
 * wraps around and so brings each bit to the top in turn, where a division by 128 isolates it.
 */
static int unpack_mask(struct recorder *recorder, const struct desc *mask, struct npu_tensor *t)
{
	struct npu_tensor factors = { .rank = 1, .dims = { 8 } }, bits = *t, part;
	int ret;

	bits.dims[1] = 8;
	recorder_temporary(recorder, NPU_U8, &factors, &factors);
	recorder_temporary(recorder, NPU_U8, &bits, &bits);
	ret = front_check(npu_cmdbuf_fill(recorder->cmdbuf, &factors, 1));
	/* The loop ends on the first factor, so that @part is the divisor 128. */
	for (uint32_t i = 7; !ret && i--;)
		ret = front_check(npu_tensor_slice(&factors, 0, i, 1, 1, &part) ?:
				  npu_cmdbuf_fill(recorder->cmdbuf, &part, 128 >> i));
	ret = ret ?: recorder_apply(recorder, NPU_MUL, t, &factors, &bits) ?:
	      recorder_apply(recorder, NPU_DIV, &bits, &part, &bits);
	if (ret)
		return ret;
	part = tensor_describe(mask);
	part.flags |= NPU_TENSOR_VIEW;
	part.storage = bits.storage;
	part.id = bits.id;
	recorder_temporary(recorder, NPU_F32, &part, t);
	return front_check(npu_cmdbuf_copy(recorder->cmdbuf, &part, t));
}

static int take_input(struct recorder *recorder, const struct desc *desc,
		      cudnnBackendAttributeName_t name, struct npu_tensor *tensor,
		      const struct npu_tensor **field)
{
	int ret = recorder_take(recorder, desc, name, USE_FLOATS_OR_MASK, tensor, field);

	if (ret || tensor->dtype != NPU_U8)
		return ret;
	return unpack_mask(recorder, desc_child(desc, name), tensor);
}

/* dx = x <= 0 ? 0 : dy. A product with 0 would turn an infinite dy into NaN. */
static int record_relu_backward(struct recorder *recorder, const struct npu_tensor *x,
				const struct npu_tensor *dy, const struct npu_tensor *dx)
{
	struct npu_tensor zero, off, converted;
	int ret;

	recorder_temporary(recorder, dx->dtype, NULL, &zero);
	recorder_temporary(recorder, NPU_U8, x, &off);
	ret = front_check(npu_cmdbuf_fill(recorder->cmdbuf, &zero, 0)) ?:
	      recorder_apply(recorder, NPU_LESS_EQUAL, x, &zero, &off);
	if (!ret && dy->dtype != dx->dtype) {
		recorder_temporary(recorder, dx->dtype, dy, &converted);
		ret = front_check(npu_cmdbuf_copy(recorder->cmdbuf, dy, &converted));
		dy = &converted;
	}
	return ret ?: front_check(npu_cmdbuf_select(recorder->cmdbuf, &off, &zero, dy, dx));
}

/* Besides x, exactly the mode's second input, if it has one, and its @result must be set. */
static int check_tensors(const struct desc *desc, cudnnBackendAttributeName_t second,
			 cudnnBackendAttributeName_t result)
{
	static const cudnnBackendAttributeName_t names[] = {
		POINTWISE(BDESC), POINTWISE(YDESC), POINTWISE(DYDESC), POINTWISE(DXDESC),
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		bool needed = names[i] == second || names[i] == result;

		if (needed != !!desc_child(desc, names[i]))
			return front_fail(-EINVAL, "%s %s", desc_name(desc, names[i]),
					  needed ? "is required in this mode, and was not set" :
						   "has no meaning in this mode");
	}
	return 0;
}

static int record(struct recorder *recorder, const struct desc *desc)
{
	const struct desc *settings = desc_child(desc, POINTWISE(PW_DESCRIPTOR));
	const struct pointwise_mode *mode = mode_of(settings);
	bool backward = mode->second == POINTWISE(DYDESC);
	cudnnBackendAttributeName_t result = backward ? POINTWISE(DXDESC) : POINTWISE(YDESC);
	float alpha = (float)desc_real(desc, POINTWISE(ALPHA1));
	float beta = (float)desc_real(desc, POINTWISE(ALPHA2));
	struct npu_elementwise op = { .size = sizeof(op), .func = mode->func, .alpha = &alpha };
	struct npu_tensor x, b, y, wanted;
	int ret = check_tensors(desc, mode->second, result) ?:
		  take_input(recorder, desc, POINTWISE(XDESC), &x, &op.a) ?:
		  recorder_take(recorder, desc, result, USE_FLOATS, &y, &op.out);

	if (ret)
		return ret;
	/* The result may be larger than both inputs, so they are checked against it. */
	tensor_broadcast_dims(&wanted, &x, &y);
	ret = tensor_check_dims(desc, result, &y, &wanted);
	if (!ret && mode->second) {
		op.beta = &beta;
		ret = take_input(recorder, desc, mode->second, &b, &op.b) ?:
		      tensor_check_broadcast(desc, mode->second, &b, &y, 0);
	}
	if (ret)
		return ret;
	if (backward)
		return only(desc, POINTWISE(ALPHA1), alpha == 1, "1") ?:
		       only(desc, POINTWISE(ALPHA2), beta == 1, "1") ?:
		       record_relu_backward(recorder, &x, &b, &y);
	if (mode->func == NPU_RELU && has_clips(settings))
		return record_clips(recorder, op, desc_real(settings, SETTING(RELU_LOWER_CLIP)),
				    desc_real(settings, SETTING(RELU_UPPER_CLIP)));
	if (mode->mode == CUDNN_POINTWISE_NEG)
		alpha = -alpha;
	return front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op));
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
	CHILD(OPERATION_POINTWISE_YDESC, &tensor_kind, OUTPUT),
	VALUE(OPERATION_POINTWISE_ALPHA1, DOUBLE, 0, 1),
	VALUE(OPERATION_POINTWISE_ALPHA2, DOUBLE, 0, 1),
	CHILD(OPERATION_POINTWISE_DXDESC, &tensor_kind, OUTPUT),
	CHILD(OPERATION_POINTWISE_DYDESC, &tensor_kind, 0),
	CHILD(OPERATION_POINTWISE_TDESC, &tensor_kind, REFUSED),
	{},
};

const struct kind pointwise_kind = {
	KIND(OPERATION_POINTWISE),
	.attributes = operation_attributes,
	.finalize = recorder_check_operation,
	.record = record,
};
