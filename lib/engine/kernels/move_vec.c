// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every byte passes through a register, so operands that overlap never reach memcpy(). */

#include "move.h"
#include "move_chunk.h"
#include "move_rows.h"

/* A shorter row has too many partial cache lines for non-temporal stores. */
#define NON_TEMPORAL_ROW 1024

typedef UNALIGNED(u8, 16) v16x8;
typedef UNALIGNED(u16, 16) v8x16;
typedef UNALIGNED(u64, 16) v2x64;
typedef u64 vq __attribute__((__vector_size__(sizeof(vf))));

/* At least @width bytes, the last chunk overlapping. With @advance 0, one chunk is repeated. */
NPU_INLINE void move_run(u8 *to, const u8 *from, u64 advance, u64 bytes, u64 width)
{
	u64 last = bytes - width;

	if (width == sizeof(vf))
		for (u64 i = 0; i < last; i += width)
			move_chunk(to + i, from + i * advance, width);
	else
		move_chunk(to, from, width);
	move_chunk(to + last, from + last * advance, width);
}

/* Fewer bytes than a cache line has, with no byte beyond them touched. */
NPU_INLINE void move_edge(u8 *to, const u8 *from, u64 advance, u64 bytes)
{
#pragma GCC unroll 6
	for (u64 width = LINE / 2; width; width /= 2) {
		if (!(bytes & width))
			continue;
		move_run(to, from, advance, width, npu_min(width, sizeof(vf)));
		to += width;
		from += width * advance;
	}
}

NPU_INLINE void non_temporal_run(u8 *to, const u8 *from, u64 advance, u64 bytes)
{
	u64 i = -(unsigned long)to % LINE;

	move_edge(to, from, advance, i);
	for (u64 end = bytes - (bytes - i) % LINE; i < end; i += sizeof(vf))
		non_temporal_chunk(to + i, from + i * advance, sizeof(vf));
	move_edge(to + i, from + i * advance, advance, bytes - i);
}

NPU_INLINE vq splat(const u8 *element, u64 size)
{
	const vq zeros = {};
	u64 word = 0;

	if (size == 1) {
		word = *element * 0x0101010101010101ULL;
	} else if (size == 2) {
		__builtin_memcpy(&word, element, 2);
		word *= 0x0001000100010001ULL;
	} else if (size == 4) {
		__builtin_memcpy(&word, element, 4);
		word *= 0x0000000100000001ULL;
	} else {
		__builtin_memcpy(&word, element, 8);
	}
	return word + zeros;
}

/* With @width 0, the rows are written with non-temporal stores. */
NPU_INLINE void move_runs(struct npu_view to, struct npu_view from, u64 advance, u64 bytes,
			  u64 rows, u64 width)
{
	u64 size = npu_element_size(to.dtype);

	for (u64 row = 0; row < rows; row++) {
		const u8 *source = from.data + row * from.pitch;
		vq pattern;

		if (!advance) {
			pattern = splat(source, size);
			source = (const u8 *)&pattern;
		}
		if (width)
			move_run(to.data + row * to.pitch, source, advance, bytes, width);
		else
			non_temporal_run(to.data + row * to.pitch, source, advance, bytes);
	}
}

/* The rows of @to are dense. Those of @from are too, or with @advance 0 repeat one element. */
NPU_INLINE void move_rows(struct npu_view to, struct npu_view from, u64 advance, u64 bytes,
			  u64 rows)
{
	if (to.non_temporal && bytes >= NON_TEMPORAL_ROW)
		move_runs(to, from, advance, bytes, rows, 0);
	else if (bytes >= sizeof(vf))
		move_runs(to, from, advance, bytes, rows, sizeof(vf));
	else if (bytes >= 32)
		move_runs(to, from, advance, bytes, rows, 32);
	else if (bytes >= 16)
		move_runs(to, from, advance, bytes, rows, 16);
	else if (bytes >= 8)
		move_runs(to, from, advance, bytes, rows, 8);
	else if (bytes >= 4)
		move_runs(to, from, advance, bytes, rows, 4);
	else
		move_runs(to, from, advance, bytes, rows, 2);
}

static void copy_rows(const struct npu_view *to, const struct npu_view *from, u64 bytes, u64 rows)
{
	move_rows(*to, *from, 1, bytes, rows);
}

static void fill_rows(const struct npu_view *to, const struct npu_view *from, u64 bytes, u64 rows)
{
	move_rows(*to, *from, 0, bytes, rows);
}

NPU_INLINE void move_each(struct npu_view to, struct npu_view from, u64 cols, u64 rows, u64 size)
{
	for (u64 row = 0; row < rows; row++)
		for (u64 col = 0; col < cols; col++)
			move_chunk(npu_view_at(to, col, row).data, npu_view_at(from, col, row).data,
				   size);
}

static void move_elements(struct npu_view to, struct npu_view from, u64 cols, u64 rows)
{
	u64 size = npu_element_size(to.dtype);

	/* A very short inner loop is mostly overhead. */
	if (cols < 8 && rows > cols) {
		u64 across = cols;

		to = npu_view_turned(to);
		from = npu_view_turned(from);
		cols = rows;
		rows = across;
	}
	if (size == 1)
		move_each(to, from, cols, rows, 1);
	else if (size == 2)
		move_each(to, from, cols, rows, 2);
	else if (size == 4)
		move_each(to, from, cols, rows, 4);
	else
		move_each(to, from, cols, rows, 8);
}

#define SHUFFLE(type, ...) ((v16x8)__builtin_shufflevector((type)a, (type)b, __VA_ARGS__))

/* Interleave the elements of @a and @b. */
NPU_INLINE void zip(v16x8 *out, v16x8 a, v16x8 b, u64 size)
{
	if (size == 1) {
		out[0] = SHUFFLE(v16x8, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
		out[1] = SHUFFLE(v16x8, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
				 14, 30, 15, 31);
	} else if (size == 2) {
		out[0] = SHUFFLE(v8x16, 0, 8, 1, 9, 2, 10, 3, 11);
		out[1] = SHUFFLE(v8x16, 4, 12, 5, 13, 6, 14, 7, 15);
	} else if (size == 4) {
		out[0] = SHUFFLE(v4x32, 0, 4, 1, 5);
		out[1] = SHUFFLE(v4x32, 2, 6, 3, 7);
	} else {
		out[0] = SHUFFLE(v2x64, 0, 2);
		out[1] = SHUFFLE(v2x64, 1, 3);
	}
}

/* A square of n rows of 16 bytes is transposed by log2(n) perfect shuffles. */
NPU_INLINE void transpose_square(u8 *to, u64 to_pitch, const u8 *from, u64 from_step, u64 size)
{
	const u64 n = 16 / size;
	v16x8 v[16], next[16];

#pragma GCC unroll 16
	for (u64 i = 0; i < n; i++)
		v[i] = *(const v16x8 *)(from + i * from_step);
#pragma GCC unroll 4
	for (int round = 0; round < __builtin_ctz(n); round++) {
#pragma GCC unroll 8
		for (u64 i = 0; i < n / 2; i++)
			zip(&next[2 * i], v[i], v[i + n / 2], size);
#pragma GCC unroll 16
		for (u64 i = 0; i < n; i++)
			v[i] = next[i];
	}
#pragma GCC unroll 16
	for (u64 i = 0; i < n; i++)
		*(v16x8 *)(to + i * to_pitch) = v[i];
}

/* The last squares overlap the ones before them. */
NPU_INLINE void transpose_squares(struct npu_view to, struct npu_view from, u64 cols, u64 rows,
				  u64 size)
{
	const u64 n = 16 / size;

	for (u64 i = 0; i < rows; i += n) {
		for (u64 j = 0; j < cols; j += n) {
			u64 row = npu_min(i, rows - n), col = npu_min(j, cols - n);

			transpose_square(to.data + row * to.pitch + col * size, to.pitch,
					 from.data + col * from.step + row * size, from.step, size);
		}
	}
}

/* The rows of @to and the columns of @from are dense, and at least 16 bytes long. */
static void transpose(const struct npu_view *to, struct npu_view from, u64 cols, u64 rows,
		      struct npu_move_scratch *scratch)
{
	u64 size = to->step;

	/* Columns that lie far apart may share a cache set, so read each line only once. */
	if (from.step > 4ULL * LINE) {
		struct npu_view staged = npu_view_dense(scratch->staged, from.dtype, rows);

		from = npu_view_turned(from);
		copy_rows(&staged, &from, rows * size, cols);
		from = npu_view_turned(staged);
	}
	if (size == 1)
		transpose_squares(*to, from, cols, rows, 1);
	else if (size == 2)
		transpose_squares(*to, from, cols, rows, 2);
	else if (size == 4)
		transpose_squares(*to, from, cols, rows, 4);
	else
		transpose_squares(*to, from, cols, rows, 8);
}

/* @scratch is needed only if @from has a step. */
static void move_bits(struct npu_view to, struct npu_view from, u64 cols, u64 rows,
		      struct npu_move_scratch *scratch)
{
	u64 size = npu_element_size(to.dtype);

	if (to.data == from.data && to.step == from.step && to.pitch == from.pitch)
		return;
	if (rows > 1 && (cols == 1 || to.pitch < to.step)) {
		u64 across = cols;

		to = npu_view_turned(to);
		from = npu_view_turned(from);
		cols = rows;
		rows = across;
	}
	if (npu_view_is_flat(&to, cols, rows) && npu_view_is_flat(&from, cols, rows)) {
		cols *= rows;
		rows = 1;
	}
	if (to.step == size && cols > 1 && from.step == size)
		copy_rows(&to, &from, cols * size, rows);
	else if (to.step == size && cols > 1 && !from.step)
		fill_rows(&to, &from, cols * size, rows);
	else if (to.step == size && from.pitch == size && npu_min(cols, rows) * size >= 16)
		transpose(&to, from, cols, rows, scratch);
	else
		move_elements(to, from, cols, rows);
}

void npu_move_fill(struct npu_view to, u64 value, u64 cols, u64 rows)
{
	struct npu_view from = { .data = (u8 *)&value, .dtype = to.dtype };

	move_bits(to, from, cols, rows, NULL);
}

void npu_move_bits(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
		   struct npu_move_scratch *scratch)
{
	move_bits(*to, *from, cols, rows, scratch);
}

static const struct npu_row_type f32_rows = { NPU_DTYPE_F32, npu_row_load, npu_row_store };

void npu_move_in(float *to, const struct npu_view *from, u64 cols, u64 rows,
		 struct npu_move_scratch *scratch)
{
	npu_move_in_as(&f32_rows, to, from, cols, rows, scratch);
}

void npu_move_out(const struct npu_view *to, float *from, u64 cols, u64 rows,
		  struct npu_move_scratch *scratch)
{
	npu_move_out_as(&f32_rows, to, from, cols, rows, scratch);
}

void npu_move(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
	      struct npu_move_scratch *scratch)
{
	if (to->dtype == from->dtype) {
		move_bits(*to, *from, cols, rows, scratch);
	} else {
		npu_move_in(scratch->patches[0], from, cols, rows, scratch);
		npu_move_out(to, scratch->patches[0], cols, rows, scratch);
	}
}
