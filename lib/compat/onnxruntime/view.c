// SPDX-License-Identifier: MIT
/* Operators whose results are views of their inputs, so that they mostly record nothing. */

#include <inttypes.h>

#include "record.h"

void onnx_identity(struct onnx_recorder *r)
{
	*onnx_output_slot(r, 0) = *onnx_slot(r, 0);
	onnx_output_slot(r, 0)->exclusive = false;
}

/* The first input's type and dims, in a tensor that the caller may change. */
static struct npu_tensor *copy_shape(struct onnx_recorder *r)
{
	return compose_keep(&r->c, onnx_slot(r, 0)->tensor);
}

/* The output has the elements of the first input in the same order, and the dims of @shape. */
static void reshape(struct onnx_recorder *r, const struct npu_tensor *shape)
{
	const struct onnx_slot *in = onnx_slot(r, 0);
	const struct npu_tensor *source = in->on_device ? in->tensor : in->unshaped, *view = NULL;

	if (!compose_require(&r->c, compose_elements(shape) == compose_elements(in->tensor),
			     "%s cannot be reshaped to %s", compose_shape(in->tensor),
			     compose_shape(shape)))
		return;
	if (source)
		view = compose_try_reshape(&r->c, source, shape->rank, shape->dims);
	*onnx_output_slot(r, 0) = (struct onnx_slot){ .tensor = view ?: shape, .on_device = view,
						      .known = in->known,
						      .unshaped = view ? NULL : source };
}

void onnx_reshape(struct onnx_recorder *r)
{
	const struct onnx_numbers *list = onnx_required_list(r, 1, NULL);
	const struct npu_tensor *x = onnx_slot(r, 0)->tensor;
	struct npu_tensor *shape = copy_shape(r);
	uint64_t *inferred = NULL;

	if (!compose_check_rank(&r->c, list->count))
		return;
	shape->rank = list->count;
	for (uint32_t i = 0; i < shape->rank; i++) {
		int64_t dim = list->items[i];
		bool copied = !dim && !onnx_int(r->node, "allowzero", 0);

		if (!compose_require(&r->c, copied ? i < x->rank : dim >= (inferred ? 0 : -1),
				     "dim %u of the new shape for %s cannot be %" PRId64, i,
				     compose_shape(x), dim))
			return;
		shape->dims[i] = copied ? x->dims[i] : (uint64_t)llabs(dim);
		if (dim == -1)
			inferred = &shape->dims[i];
	}
	if (inferred && compose_require(&r->c, compose_elements(shape),
					"a dim of -1 cannot be inferred beside one of 0"))
		*inferred = compose_elements(x) / compose_elements(shape);
	reshape(r, shape);
}

void onnx_flatten(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_slot(r, 0)->tensor;
	int64_t axis = onnx_int(r->node, "axis", 1);
	uint32_t first = axis == x->rank ? x->rank : compose_axis(&r->c, axis, x->rank);
	struct npu_tensor *shape = copy_shape(r);

	shape->rank = 2;
	shape->dims[0] = 1;
	shape->dims[1] = 1;
	for (uint32_t i = 0; i < x->rank; i++)
		shape->dims[i >= first] *= x->dims[i];
	reshape(r, shape);
}

void onnx_squeeze(struct onnx_recorder *r)
{
	const struct onnx_numbers *list = onnx_list(r, 1, "axes");
	const struct npu_tensor *x = onnx_slot(r, 0)->tensor;
	struct npu_tensor *shape = copy_shape(r);
	uint32_t axes = 0, rank = 0;

	for (uint64_t i = 0; list && i < list->count; i++)
		axes |= 1U << compose_axis(&r->c, list->items[i], x->rank);
	for (uint32_t i = 0; i < x->rank; i++) {
		if (axes ? axes & 1U << i : x->dims[i] == 1)
			compose_require(&r->c, x->dims[i] == 1, "dim %u of %s is not 1", i,
					compose_shape(x));
		else
			shape->dims[rank++] = x->dims[i];
	}
	shape->rank = rank;
	reshape(r, shape);
}

void onnx_unsqueeze(struct onnx_recorder *r)
{
	const struct onnx_numbers *list = onnx_required_list(r, 1, "axes");
	const struct npu_tensor *x = onnx_slot(r, 0)->tensor;
	struct npu_tensor *shape = copy_shape(r);
	uint32_t axes, next = 0;

	if (!compose_check_rank(&r->c, x->rank + list->count))
		return;
	shape->rank = x->rank + list->count;
	axes = compose_axes(&r->c, list->items, list->count, shape->rank);
	for (uint32_t i = 0; i < shape->rank; i++)
		shape->dims[i] = axes & 1U << i ? 1 : x->dims[next++];
	reshape(r, shape);
}

bool onnx_permutation(const struct onnx_node *node, uint32_t rank, uint32_t *order)
{
	const struct onnx_numbers *perm = onnx_attribute(node, "perm");
	uint32_t taken = 0;

	if (perm && perm->count != rank)
		return false;
	for (uint32_t i = 0; i < rank; i++) {
		if (perm && (uint64_t)perm->items[i] >= rank)
			return false;
		order[i] = perm ? perm->items[i] : rank - 1 - i;
		taken |= 1U << order[i];
	}
	return taken == (1U << rank) - 1;
}

/* Whether @order only transposes matrices that the slot's waiting Reshape leaves as they are. */
static bool commutes_with_reshape(const struct onnx_slot *slot, const uint32_t *order)
{
	const struct npu_tensor *x = slot->tensor, *source = slot->unshaped;

	if (!source || source->rank < 2 || x->rank < 2)
		return false;
	for (uint32_t i = 0; i < x->rank - 2; i++)
		if (order[i] != i)
			return false;
	return order[x->rank - 1] == x->rank - 2 &&
	       !memcmp(x->dims + x->rank - 2, source->dims + source->rank - 2,
		       2 * sizeof(*x->dims));
}

void onnx_transpose(struct onnx_recorder *r)
{
	const struct onnx_slot *in = onnx_slot(r, 0);
	uint32_t order[NPU_MAX_RANK] = {};
	struct npu_tensor *shape;

	if (!compose_require(&r->c, onnx_permutation(r->node, in->tensor->rank, order),
			     "perm is no order of the dims of %s", compose_shape(in->tensor)))
		return;
	if (!commutes_with_reshape(in, order)) {
		onnx_set_output(r, 0, compose_permute(&r->c, onnx_input(r, 0), order));
		return;
	}
	shape = copy_shape(r);
	for (uint32_t i = 0; i < shape->rank; i++)
		shape->dims[i] = in->tensor->dims[order[i]];
	*onnx_output_slot(r, 0) = (struct onnx_slot){
		.tensor = shape,
		.unshaped = compose_move_axis(&r->c, in->unshaped, -1, -2),
	};
}

void onnx_expand(struct onnx_recorder *r)
{
	struct npu_tensor *shape = onnx_input_dims(r, 1);
	const struct npu_tensor *x = onnx_input(r, 0);

	compose_widen(&r->c, shape, x);
	onnx_set_output(r, 0, compose_broadcast(&r->c, x, shape->rank, shape->dims));
}

static int64_t clamp_index(int64_t index, int64_t extent, int64_t low, int64_t high)
{
	index += index < 0 ? extent : 0;
	if (index < low)
		return low;
	return index > high ? high : index;
}

uint64_t onnx_slice_range(uint64_t dim, int64_t *start, int64_t end, int64_t step)
{
	int64_t extent = (int64_t)dim, last = step > 0 ? extent : extent - 1, distance;

	*start = extent ? clamp_index(*start, extent, 0, last) : 0;
	end = clamp_index(end, extent, step > 0 ? 0 : -1, last);
	distance = step > 0 ? end - *start : *start - end;
	if (!extent || distance <= 0)
		return 0;
	return (distance - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
}

void onnx_slice(struct onnx_recorder *r)
{
	const struct onnx_numbers *starts = onnx_required_list(r, 1, "starts");
	const struct onnx_numbers *ends = onnx_required_list(r, 2, "ends");
	const struct onnx_numbers *axes = onnx_list(r, 3, "axes"), *steps = onnx_list(r, 4, NULL);
	const struct npu_tensor *x = onnx_input(r, 0);
	struct composer *c = &r->c;

	compose_require(c, ends->count == starts->count && (!axes || axes->count == ends->count) &&
			(!steps || steps->count == ends->count),
			"starts, ends, axes and steps differ in length");
	for (uint32_t i = 0; i < starts->count && !c->error; i++) {
		uint32_t axis = compose_axis(c, axes ? axes->items[i] : i, x->rank);
		int64_t start = starts->items[i], step = steps ? steps->items[i] : 1;
		uint64_t count;

		if (!compose_require(c, step, "a step is 0"))
			return;
		count = onnx_slice_range(x->dims[axis], &start, ends->items[i], step);
		x = compose_walk(c, x, axis, start, count, step);
	}
	onnx_set_output(r, 0, x);
}

void onnx_split(struct onnx_recorder *r)
{
	const struct onnx_numbers *sizes = onnx_list(r, 1, "split");
	const struct npu_tensor *x = onnx_input(r, 0);
	uint32_t axis = compose_axis(&r->c, onnx_int(r->node, "axis", 0), x->rank);
	uint32_t parts = r->node->nr_outputs;
	uint64_t left = x->dims[axis], even = (left + parts - 1) / parts;

	if (sizes && !sizes->count)
		sizes = NULL;
	compose_require(&r->c, !sizes || sizes->count == parts,
			"split has %" PRIu64 " entries, but there are %u outputs", sizes->count,
			parts);
	for (uint32_t i = 0; i < parts && !r->c.error; i++) {
		uint64_t count = even < left ? even : left;

		count = sizes ? (uint64_t)sizes->items[i] : count;
		compose_require(&r->c, i + 1 < parts ? count <= left : count == left,
				"the parts do not add up to dim %u of %s", axis, compose_shape(x));
		onnx_set_output(r, i,
				compose_slice(&r->c, x, axis, x->dims[axis] - left, count, 1));
		left -= count;
	}
}
