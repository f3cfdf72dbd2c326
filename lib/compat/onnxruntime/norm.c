// SPDX-License-Identifier: MIT
/* Normalization and softmax. */

#include <inttypes.h>

#include "record.h"

/* Whether @t is absent, or has one value for each place along @axes of @x and no more dims. */
static bool covers(const struct npu_tensor *t, const struct npu_tensor *x, uint32_t axes)
{
	if (!t || t->rank > x->rank)
		return !t;
	for (uint32_t i = 0; i < x->rank; i++) {
		uint64_t extent = i + t->rank < x->rank ? 1 : t->dims[i + t->rank - x->rank];

		if (extent != (axes & 1U << i ? x->dims[i] : 1))
			return false;
	}
	return true;
}

/* A layer or RMS norm of the node's input. Its scale and its bias broadcast in any way. */
static void normalize(struct onnx_recorder *r, struct npu_norm *op)
{
	const struct npu_tensor *scale = onnx_input(r, 1), *bias = onnx_input(r, 2), *y;
	struct composer *c = &r->c;

	op->size = sizeof(*op);
	op->mode = r->node->func;
	if (covers(scale, op->x, op->axes) && covers(bias, op->x, op->axes)) {
		op->scale = scale;
		op->bias = bias;
		op->y = onnx_output_over(r, 0);
		compose_call(c, npu_cmdbuf_norm(c->cmdbuf, op));
		return;
	}
	op->y = compose_temporary(c, NPU_F32, op->x->rank, op->x->dims);
	compose_call(c, npu_cmdbuf_norm(c->cmdbuf, op));
	y = onnx_add_to(r, scale ? compose_binary(c, NPU_MUL, op->y, scale, NULL) : op->y, bias);
	onnx_set_output(r, 0, compose_cast(c, y, r->node->outputs[0]->dtype));
}

void onnx_layer_norm(struct onnx_recorder *r)
{
	struct npu_norm op = { .x = onnx_input(r, 0),
			       .epsilon = onnx_float(r->node, "epsilon", 1e-5f) };
	uint32_t first = compose_axis(&r->c, onnx_int(r->node, "axis", -1), op.x->rank);
	struct npu_tensor *statistics = compose_keep(&r->c, op.x);

	for (uint32_t i = first; i < op.x->rank; i++) {
		op.axes |= 1U << i;
		statistics->dims[i] = 1;
	}
	op.mean = onnx_output(r, 1, statistics, NULL);
	op.inv_std = onnx_output(r, 2, statistics, NULL);
	normalize(r, &op);
}

void onnx_spelled_norm(struct onnx_recorder *r)
{
	struct npu_norm op = { .x = onnx_input(r, 0), .epsilon = r->node->epsilon };

	op.axes = 1U << compose_axis(&r->c, r->node->axis, op.x->rank);
	normalize(r, &op);
}

/* In opset 18, a group norm has a scale and a bias for each group, not for each channel. */
static const struct npu_tensor *by_channel(struct composer *c, const struct npu_tensor *t,
					   const struct npu_norm *op)
{
	const uint64_t dims[] = { op->groups, op->x->dims[1] / op->groups };

	t = compose_broadcast(c, compose_unsqueeze(c, t, -1), 2, dims);
	return compose_reshape(c, t, 1, &op->x->dims[1]);
}

/* Batch, instance and group norm. */
void onnx_channel_norm(struct onnx_recorder *r)
{
	struct npu_norm op = { .size = sizeof(op), .mode = r->node->func, .x = onnx_input(r, 0),
			       .epsilon = onnx_float(r->node, "epsilon", 1e-5f),
			       .scale = onnx_input(r, 1), .bias = onnx_input(r, 2),
			       .running_mean = onnx_input(r, 3), .running_var = onnx_input(r, 4) };
	int64_t groups = onnx_int(r->node, "num_groups", 0);
	struct composer *c = &r->c;

	if (op.mode == NPU_NORM_GROUP) {
		if (!compose_require(c, groups > 0 && groups <= UINT32_MAX,
				     "num_groups is %" PRId64, groups))
			return;
		op.groups = groups;
		if (r->node->version < 21) {
			op.scale = by_channel(c, op.scale, &op);
			op.bias = by_channel(c, op.bias, &op);
		}
	}
	op.y = onnx_output_over(r, 0);
	/* A batch norm takes a vector for a batch with one channel. */
	if (op.x->rank == 1) {
		op.x = compose_unsqueeze(c, op.x, 1);
		op.y = compose_unsqueeze(c, op.y, 1);
	}
	compose_call(c, npu_cmdbuf_norm(c->cmdbuf, &op));
}

static void softmax(struct composer *c, const struct npu_tensor *x, uint32_t axis,
		    const struct npu_tensor *out)
{
	struct npu_softmax op = { .size = sizeof(op), .axis = (int32_t)axis, .x = x, .out = out,
				  .flags = NPU_SOFTMAX_EMPTY_IS_NAN };

	compose_call(c, npu_cmdbuf_softmax(c->cmdbuf, &op));
}

void onnx_softmax(struct onnx_recorder *r)
{
	/* Before opset 13, the axis and all dims after it made one row. */
	bool flattens = r->node->version < 13;
	const struct npu_tensor *x = onnx_input(r, 0);
	struct composer *c = &r->c;
	uint32_t axis = compose_axis(c, onnx_int(r->node, "axis", flattens ? 1 : -1), x->rank);
	uint64_t matrix[] = { 1, 1 };

	if (!flattens || axis + 1 == x->rank) {
		softmax(c, x, axis, onnx_output_over(r, 0));
		return;
	}
	for (uint32_t i = 0; i < x->rank; i++)
		matrix[i >= axis] *= x->dims[i];
	softmax(c, compose_reshape(c, x, 2, matrix), 1,
		compose_try_reshape(c, onnx_output(r, 0, x, NULL), 2, matrix));
}
