// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The product as dot products, for very few rows and a b whose columns are dense, where transposing
 * b would cost more than the sum. Lane i adds up, in order, the products whose k is i modulo 16,
 * and vf_sum16() folds the lanes.
 */

#include "unit.h"

#define TILE		NPU_GEMM_TILE
/* The columns that are summed together, in eight registers. */
#define COLS		(8U / VF_PARTS)
/* Each tile of k of an NZ weight is a stream of its own. This many are read side by side. */
#define PASS_TILES	8U

/* Some whole tiles of k, of one row and up to COLS columns. */
struct pass {
	const float *a;
	const u8 *b;
	u64 col_step;
	u64 tile_step;
	/* From each element to one that is wanted soon. */
	u64 ahead;
	float *lanes;
	u32 nr_tiles;
	u32 cols;
	bool first;
};

NPU_INLINE void add_tiles(const struct pass *pass, u32 dtype)
{
	const u64 size = npu_element_size(dtype);
	float *lanes = pass->lanes;
	vf sums[COLS][VF_PARTS];
	u64 column[COLS];

	/* In place of a column that is not there, the last one is computed again. */
	for_each_unrolled(u64 c = 0; c < COLS; c++) {
		column[c] = npu_min(c, pass->cols - 1) * pass->col_step;
		for_each_unrolled(u64 v = 0; v < VF_PARTS; v++)
			sums[c][v] = pass->first ? (vf) {} :
						   vf_load(lanes + c * TILE + v * VF_LANES);
	}
	for (u64 tile = 0; tile < pass->nr_tiles; tile++) {
		const u8 *b = pass->b + tile * pass->tile_step;
		const float *a = pass->a + tile * TILE;

		for_each_unrolled(u32 c = 0; c < COLS; c++) {
			__builtin_prefetch(b + pass->ahead + column[c], 0, 2);
			for_each_unrolled(u64 v = 0; v < VF_PARTS; v++) {
				vf term = vf_load_as(dtype, b + column[c] + v * VF_LANES * size);

				sums[c][v] = vf_fma(vf_load(a + v * VF_LANES), term, sums[c][v]);
			}
		}
	}
	for_each_unrolled(u64 c = 0; c < COLS; c++)
		for_each_unrolled(u64 v = 0; v < VF_PARTS; v++)
			vf_store(lanes + c * TILE + v * VF_LANES, sums[c][v]);
}

NPU_INLINE void add_whole_tiles(const struct npu_gemm_unit *unit, u32 dtype)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	const u64 nr_tiles = unit->depth / TILE, lead = b->tiled ? 2 * TILE : COLS;
	struct pass pass = { .col_step = b->col.step, .tile_step = b->row.tile };

	for (u64 tile = 0; tile < nr_tiles; tile += pass.nr_tiles) {
		pass.nr_tiles = b->tiled ? npu_min(nr_tiles - tile, PASS_TILES) : nr_tiles;
		pass.first = !tile;
		for (u64 col = 0; col < unit->cols; col += COLS) {
			pass.b = unit->data[NPU_GEMM_B] + tile * pass.tile_step +
				 col * pass.col_step;
			pass.cols = npu_min(unit->cols - col, COLS);
			/* Even a prefetch stays inside b. */
			if (col + lead + pass.cols <= unit->cols)
				pass.ahead = lead * pass.col_step;
			else if (tile + 2ULL * pass.nr_tiles <= nr_tiles &&
				 col + lead >= unit->cols && lead + pass.cols <= unit->cols)
				pass.ahead = pass.nr_tiles * pass.tile_step -
					     (unit->cols - lead) * pass.col_step;
			else
				pass.ahead = 0;
			for (u64 row = 0; row < unit->rows; row++) {
				pass.a = unit->scratch->a + row * NPU_GEMM_SEGMENT + tile * TILE;
				pass.lanes = unit->scratch->lanes +
					     (row * NPU_GEMM_MAX_COLS + col) * TILE;
				add_tiles(&pass, dtype);
			}
		}
	}
}

/* Add what is left of k, where both factors are padded with zeros, and fold the lanes. */
static void fold_row(const struct npu_gemm_unit *unit, u64 row)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	struct npu_gemm_scratch *scratch = unit->scratch;
	const u64 rest = unit->depth % TILE, whole = unit->depth - rest;
	const float *a = scratch->a + row * NPU_GEMM_SEGMENT + whole;
	const float *lanes = scratch->lanes + row * NPU_GEMM_MAX_COLS * TILE;
	float *sums = scratch->sums + row * unit->gemm->unit_cols;

	for (u64 col = 0; col < unit->cols; col++) {
		vf parts[VF_PARTS];

		if (rest)
			npu_row_load(scratch->row, unit->data[NPU_GEMM_B] + col * b->col.step +
				     whole / TILE * b->row.tile, b->dtype, b->size, rest);
		for_each_unrolled(u64 v = 0; v < VF_PARTS; v++) {
			u64 i = v * VF_LANES;

			parts[v] = whole ? vf_load(lanes + col * TILE + i) : (vf) {};
			if (rest)
				parts[v] = vf_fma(vf_load(a + i), vf_load(scratch->row + i),
						  parts[v]);
		}
		sums[col] = vf_sum16(parts);
	}
}

void npu_gemm_dots(const struct npu_gemm_unit *unit)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	u32 dtype = unit->gemm->matrices[NPU_GEMM_B].dtype;

	for (u64 row = 0; !unit->a_kept && row < unit->rows; row++)
		npu_row_load(unit->scratch->a + row * NPU_GEMM_SEGMENT,
			     unit->data[NPU_GEMM_A] + row * a->row.step, a->dtype, a->col.step,
			     unit->depth);
	if (dtype == NPU_DTYPE_F32)
		add_whole_tiles(unit, NPU_DTYPE_F32);
	else if (dtype == NPU_DTYPE_F16)
		add_whole_tiles(unit, NPU_DTYPE_F16);
	else
		add_whole_tiles(unit, NPU_DTYPE_BF16);
	for (u32 row = 0; row < unit->rows; row++)
		fold_row(unit, row);
}
