// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A conversion passes through a row of 64-bit integers or of doubles. Where that row cannot hold a
 * value and a narrower float follows, the value is rounded to odd: any lost bit sets the last bit
 * that is kept. The final rounding then gives what a single one would have.
 */

#include "element.h"
#include "engine/core/func.h"
#include "move_rows.h"
#include "wide.h"

/* The floats that are converted at once, on the stack. */
#define CHUNK 64U

static void load_integers(void *to, const u8 *from, u32 dtype, u64 stride, u64 count)
{
	const struct npu_order order = npu_order_of(dtype);

	for (u64 i = 0; i < count; i++)
		((u64 *)to)[i] = npu_integer_load(from + i * stride, order);
}

static void store_integers(u8 *to, u32 dtype, u64 stride, const void *from, u64 count)
{
	const u32 size = npu_element_size(dtype);

	for (u64 i = 0; i < count; i++)
		npu_bits_store(to + i * stride, size, ((const u64 *)from)[i]);
}

static void load_doubles(void *to, const u8 *from, u32 dtype, u64 stride, u64 count)
{
	float chunk[CHUNK];

	if (dtype == NPU_DTYPE_F64) {
		load_integers(to, from, NPU_DTYPE_U64, stride, count);
		return;
	}
	for (u64 i = 0; i < count; i++) {
		if (i % CHUNK == 0)
			npu_row_load(chunk, from + i * stride, dtype, stride,
				     npu_min(count - i, CHUNK));
		((double *)to)[i] = chunk[i % CHUNK];
	}
}

static float float_rounded_to_odd(double value)
{
	union { float value; u32 bits; } near = { (float)value };

	if (near.value == value || __builtin_isinf(near.value))
		return near.value;
	near.bits -= __builtin_fabs(near.value) > __builtin_fabs(value);
	near.bits |= 1;
	return near.value;
}

/* @dtype is f16, bf16 or f32. */
static void store_doubles(u8 *to, u32 dtype, u64 stride, const void *from, u64 count)
{
	float chunk[CHUNK] = {};

	for (u64 first = 0; first < count; first += CHUNK) {
		const double *values = (const double *)from + first;
		u64 length = npu_min(count - first, CHUNK);

		for (u64 i = 0; i < length; i++)
			chunk[i] = dtype == NPU_DTYPE_F32 ? (float)values[i] :
							    float_rounded_to_odd(values[i]);
		npu_row_store(to + first * stride, dtype, stride, chunk, length);
	}
}

static const struct npu_row_type integer_rows = { NPU_DTYPE_U64, load_integers, store_integers };
static const struct npu_row_type double_rows = { NPU_DTYPE_F64, load_doubles, store_doubles };

void npu_integers_in(u64 *to, const struct npu_view *from, u64 cols, u64 rows,
		     struct npu_wide_scratch *scratch)
{
	npu_move_in_as(&integer_rows, to, from, cols, rows, &scratch->move);
}

void npu_integers_out(const struct npu_view *to, u64 *from, u64 cols, u64 rows,
		      struct npu_wide_scratch *scratch)
{
	npu_move_out_as(&integer_rows, to, from, cols, rows, &scratch->move);
}

NPU_INLINE bool is_negative(u64 value, bool is_signed)
{
	return is_signed && (s64)value < 0;
}

NPU_INLINE u64 magnitude(u64 a, u64 unused, bool is_signed)
{
	return is_negative(a, is_signed) ? -a : a;
}

/* Convert a row in place, to the values of the integer type @to. */
static void saturate(u64 *row, u64 count, u32 to, u32 from)
{
	const struct npu_order order = npu_order_of(to);
	const u64 highest = order.sign ? order.sign - 1 : ~0ULL >> (64 - 8 * order.size);
	const s64 lowest = (s64)-order.sign;
	const bool is_signed = npu_element_is_signed(from),
		   is_integer = npu_element_is_integer(from);

	for (u64 i = 0; i < count; i++) {
		double value = ((const double *)row)[i];

		if (is_integer && is_negative(row[i], is_signed))
			row[i] = (s64)row[i] < lowest ? (u64)lowest : row[i];
		else if (is_integer)
			row[i] = npu_min(row[i], highest);
		else if (value < 0)
			row[i] = value <= (double)lowest ? lowest : (s64)value;
		else if (value > 0)
			row[i] = value >= (double)highest ? highest : (u64)value;
		else
			row[i] = 0;
	}
}

/* Convert a row of integers in place, to doubles on their way to the type @to. */
static void make_doubles(u64 *row, u64 count, u32 to, u32 from)
{
	const bool is_signed = npu_element_is_signed(from);
	const u64 lost = (1 << 11) - 1;

	for (u64 i = 0; i < count; i++) {
		u64 size = magnitude(row[i], 0, is_signed);

		if (to != NPU_DTYPE_F64 && size >> 53)
			size = (size | ((size & lost) + lost)) & ~lost;
		((double *)row)[i] = is_negative(row[i], is_signed) ? -(double)size : (double)size;
	}
}

void npu_convert(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
		 struct npu_wide_scratch *scratch)
{
	u64 *row = scratch->patches[0];

	if (to->dtype == from->dtype ||
	    (npu_element_is_float(to->dtype) && npu_element_is_float(from->dtype))) {
		npu_move(to, from, cols, rows, &scratch->move);
		return;
	}
	if (npu_element_is_integer(from->dtype))
		npu_integers_in(row, from, cols, rows, scratch);
	else
		npu_move_in_as(&double_rows, row, from, cols, rows, &scratch->move);
	if (npu_element_is_integer(to->dtype)) {
		saturate(row, cols * rows, to->dtype, from->dtype);
		npu_integers_out(to, row, cols, rows, scratch);
		return;
	}
	if (npu_element_is_integer(from->dtype))
		make_doubles(row, cols * rows, to->dtype, from->dtype);
	npu_move_out_as(&double_rows, to, row, cols, rows, &scratch->move);
}

NPU_INLINE bool is_less(u64 a, u64 b, bool is_signed)
{
	return is_signed ? (s64)a < (s64)b : a < b;
}

NPU_INLINE u64 quotient(u64 a, u64 b, bool is_signed)
{
	u64 size = b ? magnitude(a, 0, is_signed) / magnitude(b, 0, is_signed) : 0;

	return is_negative(a ^ b, is_signed) ? -size : size;
}

NPU_INLINE u64 power(u64 a, u64 b, bool is_signed)
{
	u64 result = 1;

	/* A negative power of anything but 1 and -1 rounds to 0. */
	if (is_negative(b, is_signed) && magnitude(a, 0, is_signed) != 1)
		return 0;
	for (; b; b /= 2, a *= a)
		result *= b % 2 ? a : 1;
	return result;
}

#define keep(a, b, is_signed)			(a)
#define positive_part(a, b, is_signed)		(is_negative(a, is_signed) ? 0 : (a))
#define negative(a, b, is_signed)		(-(a))
#define sum(a, b, is_signed)			((a) + (b))
#define difference(a, b, is_signed)		((a) - (b))
#define product(a, b, is_signed)		((a) * (b))
#define lesser(a, b, is_signed)			(is_less(a, b, is_signed) ? (a) : (b))
#define greater(a, b, is_signed)		(is_less(a, b, is_signed) ? (b) : (a))
#define is_equal(a, b, is_signed)		((a) == (b))
#define is_less_or_equal(a, b, is_signed)	(!is_less(b, a, is_signed))

#define APPLY(func, kernel) \
	case NPU_FUNC_##func: \
		for (u64 i = 0; i < count; i++) \
			a[i] = kernel(a[i], b[i], is_signed); \
		break;

void npu_integers_apply(u32 func, bool is_signed, u64 *a, const u64 *b, u64 count)
{
	switch (func) {
	NPU_FUNCS_OF_INTEGERS(APPLY)
	}
}
