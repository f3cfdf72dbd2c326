// SPDX-License-Identifier: MIT
/* Operators that move elements, or make them from a few numbers. */

#include <inttypes.h>
#include <math.h>

#include "record.h"

void onnx_concat(struct onnx_recorder *r)
{
	uint32_t count = r->node->nr_inputs;
	const struct npu_tensor **parts = onnx_arena_array(&r->arena, count, sizeof(void *));
	struct npu_tensor *shape = compose_keep(&r->c, onnx_slot(r, 0)->tensor);
	uint32_t axis = compose_axis(&r->c, onnx_int(r->node, "axis", 0), shape->rank);

	if (!compose_check(&r->c, parts, -ENOMEM, "the program is out of memory"))
		return;
	if (count == 1) {
		onnx_identity(r);
		return;
	}
	shape->dims[axis] = 0;
	for (uint32_t i = 0; i < count; i++) {
		parts[i] = onnx_input(r, i);
		shape->dims[axis] += parts[i]->dims[axis];
	}
	compose_concat(&r->c, parts, count, axis, onnx_output(r, 0, shape, parts[0]));
}

void onnx_tile(struct onnx_recorder *r)
{
	const struct npu_tensor *counts = onnx_input_dims(r, 1), *x = onnx_input(r, 0);

	if (compose_require(&r->c, counts->rank == x->rank, "%s cannot be repeated %s times",
			    compose_shape(x), compose_shape(counts)))
		onnx_set_output(r, 0, compose_repeat(&r->c, x, counts->dims, NULL));
}

void onnx_gather(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0);
	const struct onnx_slot *indices = onnx_slot(r, 1);
	struct composer *c = &r->c;
	uint32_t axis = compose_axis(c, onnx_int(r->node, "axis", 0), x->rank);
	int64_t index, extent = (int64_t)x->dims[axis];

	if (!indices->known || indices->tensor->rank) {
		onnx_set_output(r, 0, compose_gather(c, x, axis, onnx_input(r, 1), NULL));
		return;
	}
	/* A single known index picks a view. */
	index = indices->known->items[0];
	compose_require(c, index >= -extent && index < extent,
			"index %" PRId64 " is out of range for dim %u of %s", index, axis,
			compose_shape(x));
	x = compose_slice(c, x, axis, index < 0 ? index + extent : index, 1, 1);
	onnx_set_output(r, 0, compose_squeeze(c, x, 1U << axis));
}

/* @count copies of index @index of dim @axis. */
static const struct npu_tensor *repeat_edge(struct composer *c, const struct npu_tensor *x,
					    uint32_t axis, uint64_t index, uint64_t count)
{
	struct npu_tensor *edge = compose_keep(c, compose_slice(c, x, axis, index, 1, 1));

	edge->dims[axis] = count;
	edge->strides[axis] = 0;
	return edge;
}

/* Pad one dim with its own elements. Each round adds at most one period on each side. */
static const struct npu_tensor *pad_from_itself(struct composer *c, const struct npu_tensor *x,
						uint32_t axis, uint64_t before, uint64_t after,
						const char *mode)
{
	bool wraps = !strcmp(mode, "wrap");
	bool reflects = !strcmp(mode, "reflect") && x->dims[axis] > 1;
	uint64_t period = wraps || reflects ? x->dims[axis] - reflects : UINT64_MAX;
	const struct npu_tensor *original = x;

	compose_require(c, x->dims[axis] || (!before && !after),
			"dim %u of %s has no elements to pad with", axis, compose_shape(x));
	while ((before || after) && !c->error) {
		uint64_t front = before < period ? before : period, extent = x->dims[axis];
		uint64_t back = after < period ? after : period;
		const struct npu_tensor *parts[3] = { NULL, x, NULL };

		if (wraps) {
			parts[0] = compose_slice(c, original, axis, period - front, front, 1);
			parts[2] = compose_slice(c, original, axis, 0, back, 1);
		} else if (reflects) {
			parts[0] = compose_walk(c, x, axis, front, front, -1);
			parts[2] = compose_walk(c, x, axis, extent - 2, back, -1);
		} else {
			parts[0] = repeat_edge(c, x, axis, 0, front);
			parts[2] = repeat_edge(c, x, axis, extent - 1, back);
		}
		x = compose_concat(c, parts, 3, axis, NULL);
		before -= front;
		after -= back;
	}
	return x;
}

/* Returns whether all is well. */
static bool read_pads(struct onnx_recorder *r, uint32_t rank, int64_t *before, int64_t *after)
{
	const struct onnx_numbers *pads = onnx_required_list(r, 1, "pads");
	const struct onnx_numbers *axes = onnx_list(r, 3, NULL);
	uint64_t count = axes ? axes->count : rank;

	if (!compose_require(&r->c, pads->count == 2 * count,
			     "pads has %" PRIu64 " entries for %" PRIu64 " dims",
			     pads->count, count))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t axis = compose_axis(&r->c, axes ? axes->items[i] : i, rank);

		before[axis] = pads->items[i];
		after[axis] = pads->items[count + i];
	}
	return !r->c.error;
}

/* The value is a tensor, so a mask of the padding selects between it and the padded input. */
static const struct npu_tensor *pad_with_tensor(struct composer *c, const struct npu_tensor *x,
						const int64_t *before, const int64_t *after,
						const struct npu_tensor *value)
{
	const struct npu_tensor *inside =
		compose_broadcast(c, compose_constant(c, NPU_U8, 1), x->rank, x->dims);

	inside = compose_pad(c, inside, before, after, 0, NULL);
	x = compose_pad(c, x, before, after, 0, NULL);
	return compose_select(c, inside, x, compose_reshape(c, value, 0, NULL), x);
}

void onnx_pad(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0), *value = onnx_input(r, 2);
	const struct onnx_numbers *known = value ? r->node->inputs[2]->known : NULL;
	int64_t before[NPU_MAX_RANK] = {}, after[NPU_MAX_RANK] = {};
	const char *mode = onnx_text(r->node, "mode", "constant");
	struct composer *c = &r->c;

	if (!read_pads(r, x->rank, before, after))
		return;
	if (strcmp(mode, "constant")) {
		for (uint32_t i = 0; i < x->rank && !c->error; i++) {
			uint64_t front = before[i] < 0 ? -(uint64_t)before[i] : 0;
			uint64_t back = after[i] < 0 ? -(uint64_t)after[i] : 0;

			x = compose_slice(c, x, i, front, x->dims[i] - front - back, 1);
			x = pad_from_itself(c, x, i, before[i] + front, after[i] + back, mode);
		}
	} else if (!value || !compose_elements(value)) {
		x = compose_pad(c, x, before, after, onnx_float(r->node, "value", 0), NULL);
	} else if (known && (compose_is_float(x->dtype) || fabs(known->real) < 0x1p31) &&
		   x->dtype != NPU_U64) {
		x = compose_pad(c, x, before, after, known->real, NULL);
	} else {
		x = pad_with_tensor(c, x, before, after, value);
	}
	onnx_set_output(r, 0, x);
}

static uint64_t count_integer_steps(int64_t start, int64_t limit, int64_t delta)
{
	if (delta > 0)
		return start < limit ? ((uint64_t)limit - start - 1) / delta + 1 : 0;
	return start > limit ? ((uint64_t)start - limit - 1) / -(uint64_t)delta + 1 : 0;
}

void onnx_range(struct onnx_recorder *r)
{
	const struct onnx_numbers *start = onnx_required_list(r, 0, NULL);
	const struct onnx_numbers *limit = onnx_required_list(r, 1, NULL);
	const struct onnx_numbers *delta = onnx_required_list(r, 2, NULL);
	uint32_t dtype = r->node->outputs[0]->dtype;
	struct npu_tensor shape = { .size = sizeof(shape), .rank = 1 };
	const struct npu_tensor *steps;
	struct composer *c = &r->c;

	if (!compose_require(c, start->count == 1 && limit->count == 1 && delta->count == 1,
			     "start, limit and delta must be one number each") ||
	    !compose_require(c, delta->items[0] || delta->real != 0, "delta is 0"))
		return;
	if (compose_is_integer(dtype)) {
		shape.dims[0] = count_integer_steps(start->items[0], limit->items[0],
						    delta->items[0]);
	} else {
		double count = ceil((float)(limit->real - start->real) / delta->real);

		if (!compose_require(c, count < 0x1p62, "the range from %g to %g has no end",
				     start->real, limit->real))
			return;
		shape.dims[0] = count > 0 ? (uint64_t)count : 0;
	}
	/* The numbers are taken from the tensors, as a double does not hold every integer. */
	steps = compose_wrap(c, compose_range(c, NPU_I64, 0, 1, shape.dims[0], NULL),
			     compose_is_float(dtype) ? NPU_F32 : dtype);
	steps = compose_binary(c, NPU_MUL, steps, onnx_input(r, 2), NULL);
	compose_binary(c, NPU_ADD, steps, onnx_input(r, 0), onnx_output(r, 0, &shape, NULL));
}

void onnx_constant_of_shape(struct onnx_recorder *r)
{
	const struct onnx_numbers *value = onnx_attribute(r->node, "value");
	const struct npu_tensor *shape = onnx_input_dims(r, 0), *one;
	const struct npu_tensor scalar = { .dtype = shape->dtype };

	if (value && compose_is_integer(shape->dtype))
		one = onnx_upload(r, value, &scalar);
	else
		one = compose_constant(&r->c, shape->dtype, value ? value->real : 0);
	onnx_set_output(r, 0, compose_broadcast(&r->c, one, shape->rank, shape->dims));
}
