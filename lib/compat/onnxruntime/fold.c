// SPDX-License-Identifier: MIT
/*
 * Shape arithmetic, done while recording. A function declines whatever is unusual or wrong, and the
 * operator's ordinary code then computes it on the device, or words the error.
 */

#include "record.h"

static const struct onnx_numbers *known(struct onnx_recorder *r, uint32_t index)
{
	return onnx_slot(r, index)->known;
}

static uint32_t rank_of(struct onnx_recorder *r, uint32_t index)
{
	return onnx_slot(r, index)->tensor->rank;
}

/* Element @i of an input that may be a single number, which then repeats. */
static int64_t element(struct onnx_recorder *r, uint32_t index, uint64_t i)
{
	return known(r, index)->items[known(r, index)->count == 1 ? 0 : i];
}

/* @value in the type of the node's result. */
static int64_t narrow(struct onnx_recorder *r, uint64_t value)
{
	if (r->node->outputs[0]->is_boolean)
		return value != 0;
	return r->node->outputs[0]->dtype == NPU_I32 ? (int32_t)value : (int64_t)value;
}

/* Whether the first input is a vector, and the node works along it. */
static bool is_along_vector(struct onnx_recorder *r, int64_t axis)
{
	return rank_of(r, 0) == 1 && (axis == 0 || axis == -1);
}

void onnx_shape(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_slot(r, 0)->tensor;
	int64_t start = onnx_int(r->node, "start", 0), *dims;
	uint64_t count = onnx_slice_range(x->rank, &start, onnx_int(r->node, "end", x->rank), 1);

	dims = onnx_output_known(r, 1, count);
	for (uint64_t i = 0; dims && i < count; i++)
		dims[i] = (int64_t)x->dims[start + i];
}

void onnx_size(struct onnx_recorder *r)
{
	int64_t *size = onnx_output_known(r, 0, 1);

	if (size)
		*size = (int64_t)compose_elements(onnx_slot(r, 0)->tensor);
}

/* Room for the result of inputs that broadcast together. NULL if they do not. */
static int64_t *broadcast_result(struct onnx_recorder *r, uint64_t *count)
{
	uint32_t rank = 0;

	*count = 1;
	for (uint32_t i = 0; i < r->node->nr_inputs; i++) {
		if (*count == 1)
			*count = known(r, i)->count;
		else if (known(r, i)->count != 1 && known(r, i)->count != *count)
			return NULL;
		rank |= rank_of(r, i);
	}
	return onnx_output_known(r, rank, *count);
}

/* This follows the device: results wrap, and dividing by 0 gives 0. */
static uint64_t apply(uint32_t func, int64_t a, int64_t b)
{
	switch (func) {
	case NPU_NEG:
		return -(uint64_t)a;
	case NPU_ADD:
		return (uint64_t)a + b;
	case NPU_SUB:
		return (uint64_t)a - b;
	case NPU_MUL:
		return (uint64_t)a * b;
	case NPU_DIV:
		if (b == -1)
			return -(uint64_t)a;
		return b ? a / b : 0;
	case NPU_MIN:
		return a < b ? a : b;
	case NPU_MAX:
		return a > b ? a : b;
	case NPU_LESS:
		return a < b;
	case NPU_LESS_EQUAL:
		return a <= b;
	default:
		return a == b;
	}
}

bool onnx_fold_elementwise(struct onnx_recorder *r)
{
	uint32_t operands = npu_func_operands(r->node->func);
	uint64_t count;
	int64_t *out = r->node->nr_inputs == operands ? broadcast_result(r, &count) : NULL;

	for (uint64_t i = 0; out && i < count; i++)
		out[i] = narrow(r, apply(r->node->func, element(r, 0, i),
					 element(r, operands - 1, i)));
	return out;
}

bool onnx_fold_where(struct onnx_recorder *r)
{
	uint64_t count;
	int64_t *out = broadcast_result(r, &count);

	for (uint64_t i = 0; out && i < count; i++)
		out[i] = element(r, element(r, 0, i) ? 1 : 2, i);
	return out;
}

bool onnx_fold_cast(struct onnx_recorder *r)
{
	uint64_t count;
	int64_t *out = broadcast_result(r, &count);

	for (uint64_t i = 0; out && i < count; i++)
		out[i] = narrow(r, element(r, 0, i));
	return out;
}

bool onnx_fold_gather(struct onnx_recorder *r)
{
	const struct onnx_numbers *indices = known(r, 1);
	int64_t extent = (int64_t)known(r, 0)->count, *out;

	if (!is_along_vector(r, onnx_int(r->node, "axis", 0)))
		return false;
	out = onnx_output_known(r, rank_of(r, 1), indices->count);
	for (uint64_t i = 0; out && i < indices->count; i++) {
		int64_t index = indices->items[i];

		if (index < -extent || index >= extent)
			return false;
		out[i] = known(r, 0)->items[index < 0 ? index + extent : index];
	}
	return out;
}

bool onnx_fold_concat(struct onnx_recorder *r)
{
	uint64_t count = 0;
	int64_t *out;

	for (uint32_t i = 0; i < r->node->nr_inputs; i++) {
		if (rank_of(r, i) != 1)
			return false;
		count += known(r, i)->count;
	}
	if (!is_along_vector(r, onnx_int(r->node, "axis", 0)))
		return false;
	out = onnx_output_known(r, 1, count);
	for (uint32_t i = 0; out && i < r->node->nr_inputs; out += known(r, i++)->count)
		memcpy(out, known(r, i)->items, known(r, i)->count * sizeof(*out));
	return out;
}

bool onnx_fold_slice(struct onnx_recorder *r)
{
	const struct onnx_numbers *starts = onnx_required_list(r, 1, "starts");
	const struct onnx_numbers *ends = onnx_required_list(r, 2, "ends");
	const struct onnx_numbers *axes = onnx_list(r, 3, "axes"), *steps = onnx_list(r, 4, NULL);
	int64_t start, step, *out;
	uint64_t count;

	if (starts->count != 1 || ends->count != 1 || (axes && axes->count != 1) ||
	    (steps && steps->count != 1))
		return false;
	start = starts->items[0];
	step = steps ? steps->items[0] : 1;
	if (!step || !is_along_vector(r, axes ? axes->items[0] : 0))
		return false;
	count = onnx_slice_range(known(r, 0)->count, &start, ends->items[0], step);
	out = onnx_output_known(r, 1, count);
	for (uint64_t i = 0; out && i < count; i++)
		out[i] = known(r, 0)->items[start + i * step];
	return out;
}

bool onnx_fold_constant_of_shape(struct onnx_recorder *r)
{
	const struct onnx_numbers *dims = known(r, 0);
	int64_t *out;

	if (dims->count != 1 || (uint64_t)dims->items[0] > ONNX_SMALL)
		return false;
	out = onnx_output_known(r, 1, dims->items[0]);
	for (int64_t i = 0; out && i < dims->items[0]; i++)
		out[i] = onnx_int(r->node, "value", 0);
	return out;
}
