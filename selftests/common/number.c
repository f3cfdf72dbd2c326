// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/number.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

struct format {
	uint32_t size;
	/* Both are 0 for an integer type. */
	int fraction_bits;
	int bias;
	bool is_unsigned;
};

static const struct format formats[] = {
	[NPU_F16] = { 2, 10, 15 },
	[NPU_BF16] = { 2, 7, 127 },
	[NPU_F32] = { 4, 23, 127 },
	[NPU_F64] = { 8, 52, 1023 },
	[NPU_I8] = { 1 },
	[NPU_U8] = { 1, .is_unsigned = true },
	[NPU_I16] = { 2 },
	[NPU_U16] = { 2, .is_unsigned = true },
	[NPU_I32] = { 4 },
	[NPU_U32] = { 4, .is_unsigned = true },
	[NPU_I64] = { 8 },
	[NPU_U64] = { 8, .is_unsigned = true },
};

static struct format format_of(uint32_t dtype)
{
	if (dtype >= sizeof(formats) / sizeof(*formats) || !formats[dtype].size)
		abort();
	return formats[dtype];
}

uint32_t dtype_size(uint32_t dtype)
{
	return format_of(dtype).size;
}

bool dtype_is_integer(uint32_t dtype)
{
	return !format_of(dtype).bias;
}

static uint64_t largest_integer(struct format format)
{
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * format.size);

	return format.is_unsigned ? all_ones : all_ones / 2;
}

exact_t dtype_max(uint32_t dtype)
{
	return largest_integer(format_of(dtype));
}

exact_t dtype_min(uint32_t dtype)
{
	return format_of(dtype).is_unsigned ? 0 : -dtype_max(dtype) - 1;
}

/* Faster than ldexp(), which matters in an emulated guest. */
static double power_of_two(int exponent)
{
	uint64_t bits = (uint64_t)(exponent + 1023) << 52;
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static int exponent_of(struct format format, double value)
{
	uint64_t bits;
	int exponent;

	memcpy(&bits, &value, sizeof(bits));
	exponent = (int)(bits >> 52 & 0x7ff) - 1023;
	if (exponent > format.bias)
		return format.bias;
	return exponent < 1 - format.bias ? 1 - format.bias : exponent;
}

double dtype_ulp(uint32_t dtype, double value)
{
	struct format format = format_of(dtype);

	return power_of_two(exponent_of(format, value) - format.fraction_bits);
}

static double decode_half(struct format format, uint16_t bits)
{
	int one = 1 << format.fraction_bits, field = (bits & 0x7fff) / one, fraction = bits % one;
	double value;

	if (field == 2 * format.bias + 1)
		value = fraction ? NAN : INFINITY;
	else if (field)
		value = (one + fraction) * power_of_two(field - format.bias - format.fraction_bits);
	else
		value = fraction * power_of_two(1 - format.bias - format.fraction_bits);
	return bits & 0x8000 ? -value : value;
}

static uint16_t encode_half(struct format format, double value)
{
	int exponent = exponent_of(format, value), one = 1 << format.fraction_bits;
	double units = rint(fabs(value) * power_of_two(format.fraction_bits - exponent));
	int bits = (2 * format.bias + 1) * one;

	if (isnan(value))
		bits += one / 2;
	else if (units <= 2 * one)
		bits = (exponent + format.bias - 1) * one + (int)units;
	return bits | (signbit(value) ? 0x8000 : 0);
}

static exact_t load_integer(struct format format, const void *from)
{
	uint64_t bits = 0, largest = largest_integer(format);

	memcpy(&bits, from, format.size);
	if (bits <= largest)
		return bits;
	/* The sign bit is set, and is extended. */
	return (int64_t)(bits | ~largest);
}

static void store_integer(uint32_t dtype, void *to, exact_t value)
{
	uint64_t bits;

	if (isnan(value))
		value = 0;
	else if (value < dtype_min(dtype))
		value = dtype_min(dtype);
	else if (value > dtype_max(dtype))
		value = dtype_max(dtype);
	bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
	memcpy(to, &bits, dtype_size(dtype));
}

double number_load(uint32_t dtype, const void *from)
{
	if (dtype == NPU_F32)
		return *(const float *)from;
	if (dtype == NPU_F64)
		return *(const double *)from;
	if (dtype_is_integer(dtype))
		return (double)load_integer(format_of(dtype), from);
	return decode_half(format_of(dtype), *(const uint16_t *)from);
}

exact_t number_load_exact(uint32_t dtype, const void *from)
{
	if (dtype_is_integer(dtype))
		return load_integer(format_of(dtype), from);
	return number_load(dtype, from);
}

void number_store(uint32_t dtype, void *to, double value)
{
	if (dtype == NPU_F32)
		*(float *)to = (float)value;
	else if (dtype == NPU_F64)
		*(double *)to = value;
	else if (dtype_is_integer(dtype))
		store_integer(dtype, to, value);
	else
		*(uint16_t *)to = encode_half(format_of(dtype), value);
}

/*
 * If @value lies between two doubles, take the one whose last bit is set. That one is never a tie
 * in a narrower type, so rounding it again gives the same result as rounding @value once.
 */
static double round_to_odd(exact_t value)
{
	double nearest = (double)value;
	uint64_t bits;

	memcpy(&bits, &nearest, sizeof(bits));
	if (nearest == value || bits & 1)
		return nearest;
	return nextafter(nearest, value > nearest ? INFINITY : -INFINITY);
}

void number_store_exact(uint32_t dtype, void *to, exact_t value)
{
	if (dtype_is_integer(dtype))
		store_integer(dtype, to, value);
	else
		number_store(dtype, to, dtype == NPU_F64 ? (double)value : round_to_odd(value));
}

bool number_is_near(uint32_t dtype, const void *element, double want, double slack)
{
	double got, beyond;

	if (dtype_is_integer(dtype))
		return number_load_exact(dtype, element) == want;
	got = number_load(dtype, element);
	if (isnan(want) || isnan(got))
		return isnan(want) && isnan(got);
	if (got == want || dtype == NPU_F64 || isinf(want))
		return got == want;
	/* Infinity stands for all that lies beyond the largest number. */
	beyond = power_of_two(format_of(dtype).bias + 1);
	if (isinf(got) && got * want > 0 && fabs(want) >= beyond)
		return true;
	if (isinf(got))
		got = copysign(beyond, got);
	return fabs(got - want) <= dtype_ulp(dtype, want) + slack;
}

bool number_is_exactly(uint32_t dtype, const void *element, exact_t want)
{
	union {
		uint16_t half;
		float single;
		double wide;
	} rounded;

	if (isnan(want) && !dtype_is_integer(dtype))
		return isnan(number_load(dtype, element));
	number_store_exact(dtype, &rounded, want);
	return !memcmp(element, &rounded, dtype_size(dtype));
}
