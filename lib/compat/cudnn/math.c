// SPDX-License-Identifier: MIT
/* The matmul and pointwise operations, and their settings. */

#include <float.h>
#include <inttypes.h>

#include "internal.h"

#define MATMUL(name)	CUDNN_ATTR_OPERATION_MATMUL_##name
#define POINTWISE(name)	CUDNN_ATTR_OPERATION_POINTWISE_##name
#define SETTING(name)	CUDNN_ATTR_POINTWISE_##name

/* Callers' ids are not negative, so these are free. */
#define FIRST_TEMPORARY (1ULL << 63)

int matmul_finalize_settings(struct desc *desc)
{
	return tensor_check_compute_type(desc, CUDNN_ATTR_MATMUL_COMP_TYPE);
}

/* Give @wanted the dims of @a and @b broadcast together, matching them from the last. */
static void broadcast(struct npu_tensor *wanted, const struct npu_tensor *a,
		      const struct npu_tensor *b)
{
	const struct npu_tensor *shorter = a->rank < b->rank ? a : b;

	*wanted = shorter == a ? *b : *a;
	for (uint32_t back = 1; back <= shorter->rank; back++)
		if (wanted->dims[wanted->rank - back] == 1)
			wanted->dims[wanted->rank - back] = shorter->dims[shorter->rank - back];
}

/* The second operand must agree with the result wherever it is not 1. */
static int check_second(const struct desc *op, cudnnBackendAttributeName_t name,
			const struct npu_tensor *b, const struct npu_tensor *result, uint32_t skip)
{
	struct npu_tensor wanted = *b;

	for (uint32_t back = skip + 1; back <= b->rank; back++)
		if (b->dims[b->rank - back] != 1)
			wanted.dims[b->rank - back] = result->dims[result->rank - back];
	return tensor_check_dims(op, name, b, &wanted);
}

int matmul_record(struct recorder *recorder, const struct desc *desc)
{
	struct npu_matmul op = { .size = sizeof(op) };
	struct npu_tensor a, b, c, wanted_b, wanted_c;
	int ret = tensor_take(recorder, desc, MATMUL(ADESC), false, &a, &op.a) ?:
		  tensor_take(recorder, desc, MATMUL(BDESC), false, &b, &op.b) ?:
		  tensor_take(recorder, desc, MATMUL(CDESC), false, &c, &op.out);

	if (ret)
		return ret;
	if (desc_integer(desc, MATMUL(IRREGULARLY_STRIDED_BATCH_COUNT)) > 1)
		return front_fail(-EOPNOTSUPP, "%s: expected at most 1",
				  desc_name(desc, MATMUL(IRREGULARLY_STRIDED_BATCH_COUNT)));
	if (a.rank < 2 || b.rank != a.rank)
		return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
				  "%s has %u dims and BDESC %u; expected the same, 2 or more",
				  desc_name(desc, MATMUL(ADESC)), a.rank, b.rank);
	if (a.dtype != b.dtype && a.dtype != NPU_F32 && b.dtype != NPU_F32)
		return front_fail(-EOPNOTSUPP, "%s and BDESC mix HALF with BFLOAT16",
				  desc_name(desc, MATMUL(ADESC)));
	wanted_b = b;
	wanted_b.dims[b.rank - 2] = a.dims[a.rank - 1];
	broadcast(&wanted_c, &a, &b);
	wanted_c.dims[a.rank - 2] = a.dims[a.rank - 2];
	wanted_c.dims[a.rank - 1] = b.dims[a.rank - 1];
	return tensor_check_dims(desc, MATMUL(BDESC), &b, &wanted_b) ?:
	       check_second(desc, MATMUL(BDESC), &b, &wanted_c, 2) ?:
	       tensor_check_dims(desc, MATMUL(CDESC), &c, &wanted_c) ?:
	       front_check(npu_cmdbuf_matmul(recorder->cmdbuf, &op));
}

/* -1 for a mode outside the subset. */
static int func_of(const struct desc *settings)
{
	static const struct {
		cudnnPointwiseMode_t mode;
		int func;
	} funcs[] = {
		{ CUDNN_POINTWISE_ADD, NPU_ADD },
		{ CUDNN_POINTWISE_SUB, NPU_SUB },
		{ CUDNN_POINTWISE_MUL, NPU_MUL },
		{ CUDNN_POINTWISE_DIV, NPU_DIV },
		{ CUDNN_POINTWISE_MIN, NPU_MIN },
		{ CUDNN_POINTWISE_MAX, NPU_MAX },
		{ CUDNN_POINTWISE_IDENTITY, NPU_IDENTITY },
		{ CUDNN_POINTWISE_NEG, NPU_IDENTITY },
		{ CUDNN_POINTWISE_SQRT, NPU_SQRT },
		{ CUDNN_POINTWISE_RSQRT, NPU_RSQRT },
		{ CUDNN_POINTWISE_EXP, NPU_EXP },
		{ CUDNN_POINTWISE_RELU_FWD, NPU_RELU },
		{ CUDNN_POINTWISE_TANH_FWD, NPU_TANH },
		{ CUDNN_POINTWISE_SIGMOID_FWD, NPU_SIGMOID },
		{ CUDNN_POINTWISE_SWISH_FWD, NPU_SILU },
		{ CUDNN_POINTWISE_GELU_FWD, NPU_GELU },
		{ CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, NPU_GELU_TANH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(funcs); i++)
		if (funcs[i].mode == desc_integer(settings, SETTING(MODE)))
			return funcs[i].func;
	return -1;
}

static int only(const struct desc *desc, cudnnBackendAttributeName_t name, bool holds,
		const char *value)
{
	return holds ? 0 : front_fail(-EOPNOTSUPP, "%s: expected %s for this mode",
				      desc_name(desc, name), value);
}

int pointwise_finalize_settings(struct desc *desc)
{
	int func = func_of(desc);
	bool selects = func == NPU_RELU || func == NPU_MIN || func == NPU_MAX;

	if (func < 0)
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

static struct npu_tensor temporary(struct recorder *recorder, struct npu_tensor like)
{
	like.flags = 0;
	like.dtype = NPU_F32;
	like.storage = NPU_STORAGE_VIRTUAL;
	like.id = FIRST_TEMPORARY + recorder->nr_temporaries++;
	return like;
}

/* A ReLU with other clips than the usual ones is a max and then a min. */
static int record_clips(struct recorder *recorder, struct npu_elementwise op, double lower,
			double upper)
{
	struct npu_tensor bound = temporary(recorder, (struct npu_tensor){ .size = sizeof(bound) });
	struct npu_tensor raised = temporary(recorder, *op.out);
	struct npu_elementwise cap = { .size = sizeof(cap), .func = NPU_MIN, .a = &raised,
				       .b = &bound, .out = op.out };

	op.func = NPU_MAX;
	op.b = &bound;
	op.out = &raised;
	return npu_cmdbuf_fill(recorder->cmdbuf, &bound, (float)lower) ?:
	       npu_cmdbuf_elementwise(recorder->cmdbuf, &op) ?:
	       npu_cmdbuf_fill(recorder->cmdbuf, &bound, (float)upper) ?:
	       npu_cmdbuf_elementwise(recorder->cmdbuf, &cap);
}

int pointwise_record(struct recorder *recorder, const struct desc *desc)
{
	const struct desc *settings = desc_child(desc, POINTWISE(PW_DESCRIPTOR));
	double lower = desc_real(settings, SETTING(RELU_LOWER_CLIP));
	double upper = desc_real(settings, SETTING(RELU_UPPER_CLIP));
	float alpha = (float)desc_real(desc, POINTWISE(ALPHA1));
	float beta = (float)desc_real(desc, POINTWISE(ALPHA2));
	struct npu_elementwise op = { .size = sizeof(op), .func = func_of(settings),
				      .alpha = &alpha };
	struct npu_tensor x, b, y, wanted;
	int ret = tensor_take(recorder, desc, POINTWISE(XDESC), false, &x, &op.a) ?:
		  tensor_take(recorder, desc, POINTWISE(BDESC), false, &b, &op.b) ?:
		  tensor_take(recorder, desc, POINTWISE(YDESC), false, &y, &op.out);

	if (ret)
		return ret;
	if (!op.b != (op.func < NPU_ADD))
		return front_fail(-EINVAL, "%s must be set exactly if the mode takes two inputs",
				  desc_name(desc, POINTWISE(BDESC)));
	/* The result may be larger than either input, so it takes part. */
	broadcast(&wanted, &x, &y);
	ret = tensor_check_dims(desc, POINTWISE(YDESC), &y, &wanted);
	if (!ret && op.b) {
		op.beta = &beta;
		ret = b.rank > y.rank ? tensor_check_dims(desc, POINTWISE(BDESC), &b, &y) :
					check_second(desc, POINTWISE(BDESC), &b, &y, 0);
	}
	if (desc_integer(settings, SETTING(MODE)) == CUDNN_POINTWISE_NEG)
		alpha = -alpha;
	if (!ret && op.func == NPU_RELU && (lower || upper < FLT_MAX))
		return front_check(record_clips(recorder, op, lower, upper));
	return ret ?: front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op));
}
