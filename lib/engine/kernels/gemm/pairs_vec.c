// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Laying out bf16 in pairs for vf_dot_bf16(), and deciding whether that instruction may be used.
 *
 * The instruction is two FMAs, except that it flushes subnormal numbers. If every operand is zero
 * or at least 2^-56, then every product and every sum is a multiple of 2^-126, and nothing is
 * flushed. A block in which a or b has a smaller operand is marked, and goes to a microkernel of
 * plain FMAs.
 *
 * An odd depth is padded with -0 in a and +0 in b. Adding their product, -0, changes no sum.
 */

#include "unit.h"

#ifdef VF_BF16_DOT

#define TILE		NPU_GEMM_TILE
#define BLOCK_DEPTH	NPU_GEMM_BLOCK_DEPTH
#define MINUS_ZERO	0x8000
/* The bits of 2^-56. */
#define LEAST_SAFE	((127 - 56) << 7)

/* Keep the least of twice each magnitude, less one. That wraps a zero around to the greatest. */
NPU_INLINE vs watch(vs least, vu pairs)
{
	return vs_min_unsigned(least, (vs)pairs + (vs)pairs - 1);
}

NPU_INLINE bool saw_tiny(vs least)
{
	return vi_any((vi)(least < 2 * LEAST_SAFE - 1));
}

static vs pair_row(u8 *to, const u8 *from, u64 depth, vs least)
{
	for (u64 k = 0; k < depth; k += 2ULL * VF_LANES) {
		vs elements = MINUS_ZERO | (vs) {};
		vu pairs;

		if (k + 2ULL * VF_LANES <= depth)
			elements = (vs)vf_load(from + k * sizeof(u16));
		else
			__builtin_memcpy(&elements, from + k * sizeof(u16),
					 (depth - k) * sizeof(u16));
		pairs = (vu)elements << 16 | (vu)elements >> 16;
		least = watch(least, pairs);
		/* This may run into the next row, which comes later. */
		vf_store(to + k * sizeof(u16), (vf)pairs);
	}
	return least;
}

void npu_gemm_pair_a(const struct npu_gemm_unit *unit)
{
	const u64 pitch = unit->gemm->matrices[NPU_GEMM_A].row.step;

	for (u64 k = 0; k < unit->depth; k += BLOCK_DEPTH) {
		const u8 *from = unit->data[NPU_GEMM_A] + k * sizeof(u16);
		struct npu_gemm_rows to = npu_gemm_place_a(unit, k);
		vs least = ~(vs) {};

		for (u64 row = 0; row < unit->rows; row++)
			least = pair_row((u8 *)to.data + row * to.pitch, from + row * pitch,
					 npu_gemm_block_depth(unit, k), least);
		unit->scratch->tiny_a[k / BLOCK_DEPTH] = saw_tiny(least);
	}
}

_Static_assert(VF_LANES == TILE, "a vector must hold the pairs of one strip");

#define ZIP4(i) 16 + (i), (i), 17 + (i), (i) + 1, 18 + (i), (i) + 2, 19 + (i), (i) + 3

/* @rows has one row of a strip in its low half, and the next in its high half. */
NPU_INLINE vu zip(vs rows)
{
	return (vu)__builtin_shufflevector(rows, rows, ZIP4(0), ZIP4(4), ZIP4(8), ZIP4(12));
}

static vs pair_strip(u8 *to, const u8 *from, u64 step, u64 depth, vs least)
{
	const u64 row_bytes = sizeof(vh);
	u64 k = 0;

	/* Each tile has a minimum of its own, so that it need not wait for the one before. */
	for (; step == row_bytes && k + TILE <= depth; k += TILE) {
		vs of_tile = ~(vs) {};

		for_each_unrolled(u64 i = 0; i < TILE; i += 2) {
			vu pairs = zip((vs)vf_load(from + (k + i) * row_bytes));

			of_tile = watch(of_tile, pairs);
			vf_store(to + (k + i) * row_bytes, (vf)pairs);
		}
		least = vs_min_unsigned(least, of_tile);
	}
	for (; k < depth; k += 2) {
		vu pairs = (vu)vf_load_bf16(from + k * step);

		if (k + 1 < depth)
			pairs |= vu_widen(vh_load(from + (k + 1) * step));
		least = watch(least, pairs);
		vf_store(to + k * row_bytes, (vf)pairs);
	}
	return least;
}

struct npu_gemm_strips npu_gemm_pair_b(const struct npu_gemm_unit *unit,
				       const struct npu_gemm_block *block,
				       struct npu_gemm_strips strips)
{
	const u64 strip_bytes = sizeof(u16) * BLOCK_DEPTH * TILE;
	struct npu_gemm_scratch *scratch = unit->scratch;
	vs least = ~(vs) {};
	bool tiny;

	for (u64 s = 0; s * TILE < block->cols; s++)
		least = pair_strip(scratch->spare + s * strip_bytes, strips.data + s * strips.strip,
				   strips.step, block->depth, least);
	tiny = saw_tiny(least) || scratch->tiny_a[block->k / BLOCK_DEPTH];
	return (struct npu_gemm_strips){
		.data = scratch->spare,
		.strip = strip_bytes,
		.step = TILE * sizeof(u32),
		.format = tiny ? NPU_GEMM_TINY_PAIRS : NPU_GEMM_BF16_PAIRS,
	};
}

#endif
