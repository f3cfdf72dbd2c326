/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The bits of one element of any type, and their order. This is integer-only. */
#ifndef NPU_ENGINE_ELEMENT_H
#define NPU_ENGINE_ELEMENT_H

#include "engine/core/dtype.h"

#define NPU_TOP_BIT (1ULL << 63)

/* The bits of an element of @size bytes, extended with zeros. */
NPU_INLINE u64 npu_bits_load(const u8 *from, u32 size)
{
	if (size == 1)
		return *from;
	if (size == 2)
		return *(const u16 *)from;
	return size == 4 ? *(const u32 *)from : *(const u64 *)from;
}

/* Store the low @size bytes of @bits. */
NPU_INLINE void npu_bits_store(u8 *to, u32 size, u64 bits)
{
	if (size == 1)
		*to = bits;
	else if (size == 2)
		*(u16 *)to = bits;
	else if (size == 4)
		*(u32 *)to = bits;
	else
		*(u64 *)to = bits;
}

NPU_INLINE u64 npu_bits_sign(u32 size)
{
	return NPU_TOP_BIT >> (64 - 8 * size);
}

/* What it takes to read and compare the elements of one type without looking it up again. */
struct npu_order {
	u32 size;
	/* The sign bit, or 0 for an unsigned type. */
	u64 sign;
	/* The bits of infinity, or 0 for an integer type. */
	u64 infinity;
};

NPU_INLINE struct npu_order npu_order_of(u32 dtype)
{
	static const u64 infinities[NPU_TYPE_BITS] = {
		[NPU_DTYPE_F16] = 0x7c00,
		[NPU_DTYPE_BF16] = 0x7f80,
		[NPU_DTYPE_F32] = 0x7f800000,
		[NPU_DTYPE_F64] = 0x7ff0000000000000,
	};
	const struct npu_element *element = npu_element_find(dtype);

	return (struct npu_order){
		.size = element->size,
		.sign = element->kind == NPU_ELEMENT_UNSIGNED ? 0 : npu_bits_sign(element->size),
		.infinity = infinities[dtype],
	};
}

/* An integer's value, modulo 2^64. */
NPU_INLINE u64 npu_integer_load(const u8 *from, struct npu_order order)
{
	return (npu_bits_load(from, order.size) ^ order.sign) - order.sign;
}

/*
 * An unsigned number that compares as the element does. The two zeros are equal, and NaN is the
 * greatest. The key of an integer is its value plus its sign bit.
 */
NPU_INLINE u64 npu_order_key(u64 bits, struct npu_order order)
{
	u64 size = bits & ~order.sign;

	if (!order.infinity)
		return bits ^ order.sign;
	if (size > order.infinity)
		return ~0ULL;
	return bits & order.sign ? order.sign - size : order.sign + size;
}

#endif
