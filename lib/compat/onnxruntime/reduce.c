// SPDX-License-Identifier: MIT
/* Reductions. */

#include "record.h"

static void reduce(struct onnx_recorder *r, uint32_t kind, uint32_t axes, bool keep_dims)
{
	const struct npu_tensor *x = onnx_input(r, 0);
	struct npu_tensor *shape = compose_keep(&r->c, x);
	uint32_t rank = 0;

	for (uint32_t i = 0; i < x->rank; i++)
		if (keep_dims || !(axes & 1U << i))
			shape->dims[rank++] = axes & 1U << i ? 1 : x->dims[i];
	shape->rank = rank;
	compose_reduce(&r->c, kind, x, axes, onnx_output(r, 0, shape, keep_dims ? x : NULL));
}

static uint32_t all_axes(struct onnx_recorder *r)
{
	return (1U << onnx_slot(r, 0)->tensor->rank) - 1;
}

void onnx_reduce(struct onnx_recorder *r)
{
	const struct onnx_numbers *list = onnx_list(r, 1, "axes");
	uint32_t axes = list && list->count ? 0 : all_axes(r);

	if ((!list || !list->count) && onnx_int(r->node, "noop_with_empty_axes", 0))
		axes = 0;
	for (uint64_t i = 0; list && i < list->count; i++)
		axes |= 1U << compose_axis(&r->c, list->items[i], onnx_slot(r, 0)->tensor->rank);
	if (axes)
		reduce(r, r->node->func, axes, onnx_int(r->node, "keepdims", 1));
	else
		onnx_identity(r);
}

void onnx_global_pool(struct onnx_recorder *r)
{
	reduce(r, r->node->func, all_axes(r) & ~3U, true);
}

void onnx_argmax(struct onnx_recorder *r)
{
	uint32_t rank = onnx_slot(r, 0)->tensor->rank;
	uint32_t axis = compose_axis(&r->c, onnx_int(r->node, "axis", 0), rank);
	bool last = onnx_int(r->node, "select_last_index", 0);

	reduce(r, last ? NPU_REDUCE_ARGMAX_LAST : NPU_REDUCE_ARGMAX, 1U << axis,
	       onnx_int(r->node, "keepdims", 1));
}
