// SPDX-License-Identifier: MIT
/* The table of operators, and the reasons for which a node is left to the CPU. */

#include "operator.h"
#include "window.h"

#define INPUT(index)	(1U << (index))
#define ALL_BUT_FIRST	(~INPUT(0))

static const char *refuse_pow(const struct onnx_node *node)
{
	if (compose_is_integer(node->inputs[0]->dtype) && compose_is_float(node->inputs[1]->dtype))
		return "a float power of an integer would be rounded to f32";
	return NULL;
}

static const char *refuse_cast(const struct onnx_node *node)
{
	if (node->inputs[0]->dtype == NPU_F64 && node->outputs[0]->is_boolean)
		return "the device does not compare f64";
	return NULL;
}

/* For operators that work with one more dim than their operands have. */
static const char *refuse_full_rank(const struct onnx_node *node)
{
	if (node->inputs[0]->rank == NPU_MAX_RANK || node->inputs[1]->rank == NPU_MAX_RANK)
		return "an operand has too many dims";
	return NULL;
}

static const char *refuse_matmul(const struct onnx_node *node)
{
	return compose_is_integer(node->inputs[0]->dtype) ? refuse_full_rank(node) : NULL;
}

static const char *refuse_gemm(const struct onnx_node *node)
{
	if (compose_is_integer(node->inputs[0]->dtype) &&
	    (node->alpha != 1 || onnx_float(node, "beta", 1) != 1))
		return "it scales integers by a float";
	return NULL;
}

static const char *refuse_window(const struct onnx_node *node)
{
	const struct onnx_numbers *kernel = onnx_attribute(node, "kernel_shape");
	const struct onnx_value *weight = onnx_node_input(node, 1);
	uint32_t rank = weight && weight->rank ? weight->rank : node->inputs[0]->rank;

	if (kernel)
		rank = 2 + kernel->count;
	if (rank <= 2 || rank > 2 + WINDOW_MAX_DIMS)
		return "it is not known to have one or two spatial dims";
	if (onnx_int(node, "ceil_mode", 0) && !strcmp(onnx_text(node, "auto_pad", ""), "VALID"))
		return "ONNX and the runtime disagree on ceil_mode with VALID padding";
	return onnx_node_output(node, 1) ? "it gives the indices too" : NULL;
}

static const char *refuse_conv_transpose(const struct onnx_node *node)
{
	if (onnx_attribute(node, "output_shape") ||
	    !strncmp(onnx_text(node, "auto_pad", ""), "SAME", 4))
		return "its padding follows from the output's shape";
	return refuse_window(node);
}

static const char *refuse_batch_norm(const struct onnx_node *node)
{
	if (node->nr_outputs > 1 || onnx_int(node, "training_mode", 0))
		return "it is in training mode";
	return onnx_int(node, "spatial", 1) ? NULL : "it has statistics for each position";
}

static const char *refuse_reduce_min(const struct onnx_node *node)
{
	return node->inputs[0]->is_boolean ? "it reduces booleans" : NULL;
}

#define UNARY(type, first, last, types, func) { type, first, last, types, onnx_unary, func }
#define BINARY(type, first, last, func) \
	{ type, first, last, ONNX_NUMBERS, onnx_binary, func, .fold = onnx_fold_elementwise }
#define REDUCE(type, last, kind, ...) \
	{ type, 1, last, ONNX_NUMBERS, onnx_reduce, kind, INPUT(1), __VA_ARGS__ }

/* A row leaves out the fields that its operator does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct onnx_operator operators[] = {
	{ "MatMul", 1, 13, ONNX_NUMBERS, onnx_matmul, .refuse = refuse_matmul },
	{ "Gemm", 7, 13, ONNX_NUMBERS, onnx_gemm, .refuse = refuse_gemm },
	{ "Conv", 1, 22, ONNX_FLOATS, onnx_conv, .refuse = refuse_window },
	{ "ConvTranspose", 1, 22, ONNX_FLOATS, onnx_conv_transpose,
	  .refuse = refuse_conv_transpose },
	{ "MaxPool", 1, 22, ONNX_NUMBERS, onnx_max_pool, .refuse = refuse_window },
	{ "AveragePool", 1, 22, ONNX_FLOATS, onnx_average_pool, .refuse = refuse_window },
	{ "GlobalAveragePool", 1, 22, ONNX_FLOATS, onnx_global_pool, NPU_REDUCE_MEAN },
	{ "GlobalMaxPool", 1, 22, ONNX_FLOATS, onnx_global_pool, NPU_REDUCE_MAX },

	{ "LayerNormalization", 17, 17, ONNX_FLOATS, onnx_layer_norm, NPU_NORM_LAYER },
	{ "RMSNormalization", 23, 23, ONNX_FLOATS, onnx_layer_norm, NPU_NORM_RMS },
	{ "BatchNormalization", 7, 15, ONNX_FLOATS, onnx_channel_norm, NPU_NORM_BATCH,
	  .refuse = refuse_batch_norm },
	{ "InstanceNormalization", 6, 22, ONNX_FLOATS, onnx_channel_norm, NPU_NORM_INSTANCE },
	{ "GroupNormalization", 18, 21, ONNX_FLOATS, onnx_channel_norm, NPU_NORM_GROUP,
	  .refuse = refuse_full_rank },
	{ "Softmax", 1, 13, ONNX_FLOATS, onnx_softmax },

	BINARY("Add", 7, 14, NPU_ADD),
	BINARY("Sub", 7, 14, NPU_SUB),
	BINARY("Mul", 7, 14, NPU_MUL),
	BINARY("Div", 7, 14, NPU_DIV),
	BINARY("Min", 6, 13, NPU_MIN),
	BINARY("Max", 6, 13, NPU_MAX),
	BINARY("Sum", 6, 13, NPU_ADD),
	{ "Pow", 7, 15, ONNX_NUMBERS, onnx_pow, .refuse = refuse_pow },
	{ "Neg", 6, 13, ONNX_NUMBERS, onnx_unary, NPU_NEG, .fold = onnx_fold_elementwise },
	UNARY("Abs", 6, 13, ONNX_NUMBERS, NPU_ABS),
	UNARY("Relu", 6, 14, ONNX_NUMBERS, NPU_RELU),
	UNARY("Sqrt", 6, 13, ONNX_FLOATS, NPU_SQRT),
	UNARY("Exp", 6, 13, ONNX_FLOATS, NPU_EXP),
	UNARY("Log", 6, 13, ONNX_FLOATS, NPU_LOG),
	UNARY("Erf", 9, 13, ONNX_FLOATS, NPU_ERF),
	UNARY("Sin", 7, 22, ONNX_FLOATS, NPU_SIN),
	UNARY("Cos", 7, 22, ONNX_FLOATS, NPU_COS),
	UNARY("Tanh", 6, 13, ONNX_FLOATS, NPU_TANH),
	UNARY("Sigmoid", 6, 13, ONNX_FLOATS, NPU_SIGMOID),
	UNARY("Gelu", 20, 20, ONNX_FLOATS, NPU_GELU),
	{ "Reciprocal", 6, 13, ONNX_FLOATS, onnx_reciprocal },
	{ "Clip", 6, 13, ONNX_NUMBERS, onnx_clip },

	BINARY("Equal", 7, 19, NPU_EQUAL),
	BINARY("Less", 7, 13, NPU_LESS),
	BINARY("LessOrEqual", 12, 16, NPU_LESS_EQUAL),
	{ "Greater", 7, 13, ONNX_NUMBERS, onnx_greater, NPU_LESS },
	{ "GreaterOrEqual", 12, 16, ONNX_NUMBERS, onnx_greater, NPU_LESS_EQUAL },
	BINARY("And", 7, 7, NPU_MIN),
	BINARY("Or", 7, 7, NPU_MAX),
	{ "Xor", 7, 7, ONNX_NUMBERS, onnx_xor },
	{ "Not", 1, 1, ONNX_NUMBERS, onnx_not },
	{ "IsNaN", 9, 20, ONNX_FLOATS, onnx_is_nan },
	{ "Where", 9, 16, ONNX_ANY, onnx_where, .fold = onnx_fold_where },
	{ "Cast", 6, 28, ONNX_ANY, onnx_cast, .refuse = refuse_cast, .fold = onnx_fold_cast },

	REDUCE("ReduceSum", 13, NPU_REDUCE_SUM),
	REDUCE("ReduceMean", 18, NPU_REDUCE_MEAN),
	REDUCE("ReduceMax", 20, NPU_REDUCE_MAX),
	REDUCE("ReduceMin", 20, NPU_REDUCE_MIN, refuse_reduce_min),
	{ "ArgMax", 1, 13, ONNX_NUMBERS, onnx_argmax },

	{ "Identity", 1, 25, ONNX_ANY, onnx_identity },
	{ "Reshape", 5, 25, ONNX_ANY, onnx_reshape, .shaping = INPUT(1) },
	{ "Flatten", 1, 25, ONNX_ANY, onnx_flatten },
	{ "Squeeze", 1, 25, ONNX_ANY, onnx_squeeze, .shaping = INPUT(1) },
	{ "Unsqueeze", 1, 25, ONNX_ANY, onnx_unsqueeze, .shaping = INPUT(1) },
	{ "Transpose", 1, 25, ONNX_ANY, onnx_transpose },
	{ "Expand", 8, 13, ONNX_ANY, onnx_expand, .shaping = INPUT(1) },
	{ "Slice", 1, 13, ONNX_ANY, onnx_slice, .shaping = ALL_BUT_FIRST, .fold = onnx_fold_slice },
	{ "Split", 2, 18, ONNX_ANY, onnx_split, .shaping = INPUT(1) },
	{ "Concat", 4, 13, ONNX_ANY, onnx_concat, .fold = onnx_fold_concat },
	{ "Tile", 6, 13, ONNX_ANY, onnx_tile, .shaping = INPUT(1) },
	{ "Gather", 1, 13, ONNX_ANY, onnx_gather, .fold = onnx_fold_gather },
	{ "Pad", 2, 25, ONNX_ANY, onnx_pad, .shaping = INPUT(1) | INPUT(3) },
	{ "Range", 11, 27, ONNX_NUMBERS, onnx_range, .shaping = INPUT(0) | INPUT(1) | INPUT(2) },
	{ "ConstantOfShape", 9, 25, ONNX_ANY, onnx_constant_of_shape, .shaping = INPUT(0),
	  .fold = onnx_fold_constant_of_shape },
	{ "Shape", 1, 25, ONNX_ANY, onnx_shape },
	{ "Size", 1, 25, ONNX_ANY, onnx_size },
};

const struct onnx_operator onnx_fused_layer_norm = {
	.type = "spelled-out layer norm", .record = onnx_spelled_norm, .func = NPU_NORM_LAYER,
};

const struct onnx_operator onnx_fused_rms_norm = {
	.type = "spelled-out RMS norm", .record = onnx_spelled_norm, .func = NPU_NORM_RMS,
};

const struct onnx_operator *onnx_operator_find(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (!strcmp(operators[i].type, type))
			return &operators[i];
	return NULL;
}

static const char *refuse_values(const struct onnx_node *node, struct onnx_value *const *values,
				 uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (!values[i])
			continue;
		if (!values[i]->dtype)
			return "the device lacks the type of an operand";
		if (values[i]->dtype == NPU_F64 && node->op->types != ONNX_ANY)
			return "the device does not compute in f64";
		if (values[i]->rank > NPU_MAX_RANK)
			return "an operand has too many dims";
	}
	return NULL;
}

const char *onnx_node_refusal(const struct onnx_node *node)
{
	const char *reason;

	if (!node->op)
		return "the provider lacks this operator";
	if (node->version < node->op->first || node->version > node->op->last)
		return "the provider lacks this version of the operator";
	if (!node->inputs[0] || !node->outputs[0])
		return "its first input or output is absent";
	reason = refuse_values(node, node->inputs, node->nr_inputs) ?:
		 refuse_values(node, node->outputs, node->nr_outputs);
	if (reason)
		return reason;
	if (node->op->types == ONNX_FLOATS && !compose_is_float(node->inputs[0]->dtype))
		return "the device does this only for floats";
	return node->op->refuse ? node->op->refuse(node) : NULL;
}
