// SPDX-License-Identifier: MIT
/* Attributes, and lists of numbers. */

#include "graph.h"

struct onnx_numbers *onnx_numbers_create(struct onnx_arena *arena, uint64_t count)
{
	uint64_t words = sizeof(struct onnx_numbers) / sizeof(int64_t) + count;
	struct onnx_numbers *numbers = onnx_arena_array(arena, words, sizeof(int64_t));

	if (numbers)
		numbers->count = count;
	return numbers;
}

static int64_t read_integer(uint32_t dtype, const uint8_t *element)
{
	size_t size = npu_dtype_size(dtype);
	int64_t value = compose_is_signed(dtype) && element[size - 1] & 0x80 ? -1 : 0;

	memcpy(&value, element, size);
	return value;
}

static double read_real(uint32_t dtype, const void *element)
{
	switch (dtype) {
	case NPU_F16:
		return npu_f16_to_float(*(const uint16_t *)element);
	case NPU_BF16:
		return npu_bf16_to_float(*(const uint16_t *)element);
	case NPU_F32:
		return *(const float *)element;
	case NPU_F64:
		return *(const double *)element;
	default:
		return (double)read_integer(dtype, element);
	}
}

struct onnx_numbers *onnx_numbers_read(struct onnx_arena *arena, const struct npu_tensor *shape,
				       const void *data)
{
	struct onnx_numbers *numbers = onnx_numbers_create(arena, compose_elements(shape));
	size_t size = npu_dtype_size(shape->dtype);

	if (!numbers || !numbers->count || !size)
		return numbers;
	numbers->real = read_real(shape->dtype, data);
	for (uint64_t i = 0; compose_is_integer(shape->dtype) && i < numbers->count; i++)
		numbers->items[i] = read_integer(shape->dtype, (const uint8_t *)data + i * size);
	return numbers;
}

static const struct onnx_attribute *find(const struct onnx_node *node, const char *name)
{
	static const struct onnx_attribute absent;

	for (uint32_t i = 0; i < node->nr_attributes; i++)
		if (!strcmp(node->attributes[i].name, name))
			return &node->attributes[i];
	return &absent;
}

const struct onnx_numbers *onnx_attribute(const struct onnx_node *node, const char *name)
{
	return find(node, name)->numbers;
}

int64_t onnx_int(const struct onnx_node *node, const char *name, int64_t otherwise)
{
	const struct onnx_numbers *numbers = onnx_attribute(node, name);

	return numbers && numbers->count ? numbers->items[0] : otherwise;
}

float onnx_float(const struct onnx_node *node, const char *name, float otherwise)
{
	const struct onnx_numbers *numbers = onnx_attribute(node, name);

	return numbers ? (float)numbers->real : otherwise;
}

const char *onnx_text(const struct onnx_node *node, const char *name, const char *otherwise)
{
	return find(node, name)->text ?: otherwise;
}
