// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Packing a block of b into strips. It moves bits and converts nothing. */

#include "unit.h"

#define TILE NPU_GEMM_TILE

/* Every instruction set can interleave within 16 bytes; x86 does two such lanes at once. */
#define LANE_BYTES 16U

typedef u16 lane __attribute__((__vector_size__(LANE_BYTES)));

#if defined(NPU_VEC_AVX2) || defined(NPU_VEC_AVX512)
#define NR_LANES 2U
#define LANES(...) __VA_ARGS__, SECOND(__VA_ARGS__)
#define SECOND(a, b, c, d, e, f, g, h) \
	(a) + 8, (b) + 8, (c) + 8, (d) + 8, (e) + 8, (f) + 8, (g) + 8, (h) + 8
#else
#define NR_LANES 1U
#define LANES(...) __VA_ARGS__
#endif

typedef u16 lanes __attribute__((__vector_size__(LANE_BYTES * NR_LANES)));

/* The index of the second operand's first element. */
#define Y (8 * NR_LANES)

NPU_INLINE lanes zip_low(lanes x, lanes y, u64 size)
{
	if (size == 2)
		return __builtin_shufflevector(x, y, LANES(0, Y, 1, Y + 1, 2, Y + 2, 3, Y + 3));
	return __builtin_shufflevector(x, y, LANES(0, 1, Y, Y + 1, 2, 3, Y + 2, Y + 3));
}

NPU_INLINE lanes zip_high(lanes x, lanes y, u64 size)
{
	if (size == 2)
		return __builtin_shufflevector(x, y, LANES(4, Y + 4, 5, Y + 5, 6, Y + 6, 7, Y + 7));
	return __builtin_shufflevector(x, y, LANES(4, 5, Y + 4, Y + 5, 6, 7, Y + 6, Y + 7));
}

NPU_INLINE lanes load_lanes(const u8 *from, u64 apart)
{
	lane low;

	__builtin_memcpy(&low, from, sizeof(low));
#if NR_LANES == 2
	lane high;

	__builtin_memcpy(&high, from + apart, sizeof(high));
	return (lanes)_mm256_set_m128i((__m128i)high, (__m128i)low);
#else
	return low;
#endif
}

/* Transpose one square in each lane. Each round of zips rotates the bits of an element's index. */
NPU_INLINE void transpose_squares(u8 *to, const u8 *from, u64 step, u64 size)
{
	const u64 edge = LANE_BYTES / size;
	lanes v[8], zipped[8];

	for_each_unrolled(u64 i = 0; i < edge; i++)
		v[i] = load_lanes(from + i * step, edge * step);
	for_each_unrolled(u64 left = edge; left > 1; left /= 2) {
		for_each_unrolled(u64 i = 0; i < edge / 2; i++) {
			zipped[2 * i] = zip_low(v[i], v[i + edge / 2], size);
			zipped[2 * i + 1] = zip_high(v[i], v[i + edge / 2], size);
		}
		for_each_unrolled(u64 i = 0; i < edge; i++)
			v[i] = zipped[i];
	}
	for_each_unrolled(u64 i = 0; i < edge; i++) {
		lanes row = v[i];

		__builtin_memcpy(to + i * TILE * size, &row, sizeof(row));
	}
}

NPU_INLINE void transpose_tile(u8 *to, const u8 *from, u64 step, u64 size)
{
	const u64 edge = LANE_BYTES / size;

	for (u64 col = 0; col < TILE; col += edge * NR_LANES)
		for (u64 k = 0; k < TILE; k += edge)
			transpose_squares(to + (k * TILE + col) * size,
					  from + col * step + k * size, step, size);
}

NPU_INLINE void copy_tile(u8 *to, const u8 *from, u64 step, u64 depth, u64 size)
{
	for (u64 k = 0; k < depth; k++)
		for_each_unrolled(u64 i = 0; i < TILE * size; i += sizeof(vh))
			vh_store(to + k * TILE * size + i, vh_load(from + k * step + i));
}

NPU_INLINE void gather_tile(u8 *to, const struct npu_gemm_matrix *b, const u8 *from, u64 depth,
			    u64 cols, u64 size)
{
	const u64 row_step = b->row.step, col_step = b->col.step;

	for (u64 k = 0; k < depth; k++, to += TILE * size) {
		__builtin_memset(to, 0, TILE * size);
		for (u64 col = 0; col < cols; col++)
			__builtin_memcpy(to + col * size, from + k * row_step + col * col_step,
					 size);
	}
}

NPU_INLINE void pack(u8 *to, const struct npu_gemm_matrix *b, const u8 *from, u32 depth, u32 cols,
		     u64 size)
{
	for (u64 k = 0; k < depth; k += TILE) {
		for (u64 col = 0; col < cols; col += TILE) {
			const u8 *tile = from + k / TILE * b->row.tile + col / TILE * b->col.tile;
			u8 *packed = to + (col * NPU_GEMM_BLOCK_DEPTH + k * TILE) * size;
			u64 high = npu_min(depth - k, TILE), wide = npu_min(cols - col, TILE);

			if (b->tiled && size == 2)
				transpose_tile(packed, tile, TILE * size, size);
			else if (wide == TILE && b->col.step == size)
				copy_tile(packed, tile, b->row.step, high, size);
			else if (wide == TILE && high == TILE && b->row.step == size)
				transpose_tile(packed, tile, b->col.step, size);
			else
				gather_tile(packed, b, tile, high, wide, size);
		}
	}
}

void npu_gemm_pack_b(u8 *to, const struct npu_gemm_matrix *b, const u8 *from, u32 depth, u32 cols)
{
	if (b->size == 2)
		pack(to, b, from, depth, cols, 2);
	else
		pack(to, b, from, depth, cols, 4);
}

struct npu_gemm_strips npu_gemm_place_b(const struct npu_gemm_unit *unit,
					const struct npu_gemm_block *block)
{
	static const enum npu_gemm_format formats[] = {
		[NPU_DTYPE_F16] = NPU_GEMM_F16,
		[NPU_DTYPE_BF16] = NPU_GEMM_BF16,
		[NPU_DTYPE_F32] = NPU_GEMM_F32,
	};
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	/* Far-apart rows would evict each other, so they are packed if they are read repeatedly. */
	bool read_once = unit->rows <= NPU_GEMM_HEIGHT || unit->gemm->method == NPU_GEMM_PAIRS;
	u64 step = (u64)TILE * b->size;

	if (b->col.step == b->size && (b->tiled || (read_once && block->cols % TILE == 0)))
		return (struct npu_gemm_strips){ block->data, b->col.tile, b->row.step,
						 formats[b->dtype] };
	npu_gemm_pack_b(unit->scratch->b, b, block->data, block->depth, block->cols);
	return (struct npu_gemm_strips){ unit->scratch->b, step * NPU_GEMM_BLOCK_DEPTH, step,
					 formats[b->dtype] };
}
