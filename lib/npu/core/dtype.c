// SPDX-License-Identifier: MIT
/* Element types. Conversions are done in integers, so the caller's FP environment has no say. */

#include "tensor.h"

struct format {
	int exponent_bits;
	int fraction_bits;
};

static const struct format formats[] = {
	[NPU_F16] = { 5, 10 },
	[NPU_BF16] = { 8, 7 },
	[NPU_F32] = { 8, 23 },
	[NPU_F64] = { 11, 52 },
};

size_t npu_dtype_size(uint32_t dtype)
{
	return npu_element_size(dtype);
}

const char *npu_dtype_name(uint32_t dtype)
{
	return npu_element_find(dtype)->name;
}

NPU_INLINE int bias(struct format format)
{
	return (1 << (format.exponent_bits - 1)) - 1;
}

NPU_INLINE u64 infinity(struct format format)
{
	return ((1ULL << format.exponent_bits) - 1) << format.fraction_bits;
}

NPU_INLINE u64 sign_bit(struct format format)
{
	return 1ULL << (format.exponent_bits + format.fraction_bits);
}

/* Multiply by 2^shift, to nearest even. */
NPU_INLINE u64 scale(u64 value, int shift)
{
	if (shift >= 0)
		return value << shift;
	if (shift < -62)
		return 0;
	return (value + (1ULL << (-shift - 1)) - 1 + (value >> -shift & 1)) >> -shift;
}

NPU_INLINE u64 convert(u64 bits, struct format from, struct format to)
{
	u64 sign = bits & sign_bit(from) ? sign_bit(to) : 0;
	u64 magnitude = bits & (sign_bit(from) - 1), one = 1ULL << from.fraction_bits;
	u64 digits = magnitude & (one - 1);
	int field = (int)(magnitude >> from.fraction_bits), unit, exponent;

	if (magnitude > infinity(from))
		return sign | infinity(to) | 1ULL << (to.fraction_bits - 1) |
		       digits << (63 - from.fraction_bits) >> (63 - to.fraction_bits);
	if (magnitude == infinity(from))
		return sign | infinity(to);
	if (!magnitude)
		return sign;

	/* The value is digits * 2^unit. */
	digits |= field ? one : 0;
	unit = (field ? field : 1) - bias(from) - from.fraction_bits;
	exponent = unit + 63 - __builtin_clzll(digits);
	if (exponent < 1 - bias(to))
		exponent = 1 - bias(to);
	/* The leading one, and a carry out of the rounding, add to the exponent field. */
	magnitude = ((u64)(exponent + bias(to) - 1) << to.fraction_bits) +
		    scale(digits, unit + to.fraction_bits - exponent);
	return sign | npu_min(magnitude, infinity(to));
}

u32 npu_float_bits(float value)
{
	u32 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static float float_from_bits(u32 bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

uint16_t npu_f16_from_float(float value)
{
	return convert(npu_float_bits(value), formats[NPU_F32], formats[NPU_F16]);
}

float npu_f16_to_float(uint16_t bits)
{
	return float_from_bits(convert(bits, formats[NPU_F16], formats[NPU_F32]));
}

uint16_t npu_bf16_from_float(float value)
{
	return convert(npu_float_bits(value), formats[NPU_F32], formats[NPU_BF16]);
}

float npu_bf16_to_float(uint16_t bits)
{
	return float_from_bits((u32)bits << 16);
}

static bool encode_float(u32 dtype, double value, u64 *bits)
{
	struct format wide = formats[NPU_F64], format = formats[dtype];
	u64 given;

	memcpy(&given, &value, sizeof(given));
	*bits = dtype == NPU_F64 ? given : convert(given, wide, format);
	return (*bits & ~sign_bit(format)) != infinity(format) ||
	       (given & ~sign_bit(wide)) == infinity(wide);
}

int npu_dtype_encode(const char *call, u32 dtype, double value, u64 *bits)
{
	bool is_signed = npu_element_find(dtype)->kind == NPU_ELEMENT_SIGNED;
	u64 top = 1ULL << (8 * npu_element_size(dtype) - 1);
	double low = is_signed ? -(double)top : 0;

	if (dtype < ARRAY_SIZE(formats)) {
		if (encode_float(dtype, value, bits))
			return 0;
	} else if (value >= low && value < low + 2 * (double)top) {
		*bits = is_signed ? (u64)(s64)value : (u64)value;
		if ((is_signed ? (double)(s64)*bits : (double)*bits) != value)
			return npu_fail(-EINVAL, "%s: value %.17g is no whole number, as %s needs",
					call, value, npu_dtype_name(dtype));
		*bits &= top | (top - 1);
		return 0;
	}
	return npu_fail(-EINVAL, "%s: value %.17g is outside the range of %s", call, value,
			npu_dtype_name(dtype));
}
