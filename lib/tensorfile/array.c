// SPDX-License-Identifier: MIT
/* The size and the elements of an array. */
#include <string.h>

#include "internal.h"

int npu_array_bytes(const struct npu_array *array, uint64_t *bytes)
{
	int64_t product = (int64_t)npu_dtype_size(array->dtype);
	bool empty = false;

	for (uint32_t i = 0; i < array->rank; i++) {
		if (!array->dims[i])
			empty = true;
		else if (__builtin_mul_overflow(product, array->dims[i], &product))
			return npu_file_fail("the shape is too large");
	}
	*bytes = empty ? 0 : product;
	return 0;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only big-endian files are swapped");

uint64_t npu_array_bits(const struct npu_array *array, uint64_t index, size_t size)
{
	uint64_t bits = 0;

	memcpy(&bits, (const char *)array->data + index * size, size);
	return array->big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

double npu_array_value(const struct npu_array *array, uint64_t index)
{
	union {
		uint64_t bits;
		double f64;
		float f32;
	} element;

	switch (array->dtype) {
	case NPU_F16:
		return npu_f16_to_float(npu_array_bits(array, index, 2));
	case NPU_BF16:
		return npu_bf16_to_float(npu_array_bits(array, index, 2));
	case NPU_F32:
		element.bits = npu_array_bits(array, index, 4);
		return element.f32;
	default:
		element.bits = npu_array_bits(array, index, 8);
		return element.f64;
	}
}
