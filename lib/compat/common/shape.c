// SPDX-License-Identifier: MIT
/* Arithmetic on dims, axes and element types. */

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "compose.h"

uint64_t compose_elements(const struct npu_tensor *t)
{
	uint64_t count = 1;

	for (uint32_t i = 0; i < t->rank; i++)
		if (__builtin_mul_overflow(count, t->dims[i], &count))
			count = UINT64_MAX;
	return count;
}

bool compose_same_dims(const struct npu_tensor *a, const struct npu_tensor *b)
{
	return a->rank == b->rank && !memcmp(a->dims, b->dims, a->rank * sizeof(*a->dims));
}

const char *compose_shape(const struct npu_tensor *t)
{
	/* A dim takes up to 20 digits, and an "x" or the final NUL. */
	static __thread char texts[4][NPU_MAX_RANK * 21];
	static __thread uint32_t turn;
	char *text = texts[turn++ % ARRAY_SIZE(texts)];
	size_t used = 0;

	for (uint32_t i = 0; i < t->rank; i++)
		used += snprintf(text + used, sizeof(*texts) - used, "%s%" PRIu64, i ? "x" : "",
				 t->dims[i]);
	return t->rank ? text : "a scalar";
}

uint32_t compose_axis(struct composer *c, int64_t axis, uint32_t rank)
{
	if (!compose_require(c, axis >= -(int64_t)rank && axis < rank,
			     "axis %" PRId64 " is out of range for a tensor of %u dims",
			     axis, rank))
		return 0;
	return axis < 0 ? axis + rank : axis;
}

uint32_t compose_axes(struct composer *c, const int64_t *axes, uint64_t count, uint32_t rank)
{
	uint32_t mask = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint32_t bit = 1U << compose_axis(c, axes[i], rank);

		if (!compose_require(c, !(mask & bit), "axis %" PRId64 " is given twice", axes[i]))
			return 0;
		mask |= bit;
	}
	return mask;
}

void compose_widen(struct composer *c, struct npu_tensor *shape, const struct npu_tensor *t)
{
	uint32_t rank = shape->rank > t->rank ? shape->rank : t->rank;
	uint64_t dims[NPU_MAX_RANK];

	for (uint32_t from_end = 1; from_end <= rank; from_end++) {
		uint64_t have = from_end <= shape->rank ? shape->dims[shape->rank - from_end] : 1;
		uint64_t want = from_end <= t->rank ? t->dims[t->rank - from_end] : 1;

		if (!compose_require(c, have == want || have == 1 || want == 1,
				     "%s and %s do not broadcast together", compose_shape(shape),
				     compose_shape(t)))
			return;
		dims[rank - from_end] = have == 1 ? want : have;
	}
	shape->rank = rank;
	memcpy(shape->dims, dims, rank * sizeof(*dims));
}

bool compose_is_float(uint32_t dtype)
{
	return dtype == NPU_F16 || dtype == NPU_BF16 || dtype == NPU_F32;
}

bool compose_is_signed(uint32_t dtype)
{
	return dtype == NPU_I8 || dtype == NPU_I16 || dtype == NPU_I32 || dtype == NPU_I64;
}

bool compose_is_integer(uint32_t dtype)
{
	return compose_is_signed(dtype) || dtype == NPU_U8 || dtype == NPU_U16 ||
	       dtype == NPU_U32 || dtype == NPU_U64;
}

double compose_lowest(uint32_t dtype)
{
	if (compose_is_signed(dtype))
		return -(double)(1ULL << (8 * npu_dtype_size(dtype) - 1));
	return compose_is_integer(dtype) ? 0 : -INFINITY;
}

uint32_t compose_promote(uint32_t a, uint32_t b)
{
	uint32_t wider = npu_dtype_size(a) >= npu_dtype_size(b) ? a : b;
	size_t size = npu_dtype_size(wider);

	if (compose_is_integer(a) != compose_is_integer(b))
		return compose_is_integer(a) ? b : a;
	if (!compose_is_integer(a))
		return a != b && size == 2 ? NPU_F32 : wider;
	if (compose_is_signed(a) == compose_is_signed(b) ||
	    (compose_is_signed(wider) && npu_dtype_size(a) != npu_dtype_size(b)))
		return wider;
	/* The unsigned type is at least as wide as the signed one, so neither holds the other. */
	if (size == 1)
		return NPU_I16;
	return size == 2 ? NPU_I32 : NPU_I64;
}
