// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A unit as dot products, for very few rows and a b whose columns are dense, where transposing b
 * would cost more than the sum. Each output has 16 lanes. Lane i adds up, in order, the products
 * whose k is i modulo 16, and the lanes are folded at the end.
 */

#include "unit.h"

#define TILE		NPU_GEMM_TILE
#define MAX_ROWS	NPU_GEMM_DOT_ROWS
#define MAX_COLS	(8U / VF_PARTS)
/* The columns that are summed together, as far as the registers go. */
#define COLS(rows)	((rows) == 1 || VF_REGISTERS == 32 ? MAX_COLS : MAX_COLS / 2)
/* Each tile of k of an NZ weight is a stream of its own. This many are read side by side. */
#define PASS_TILES	8U
/* Those streams are too short for the processor to foresee, so they are prefetched this far. */
#define LEAD_COLS	32U
/* Of any other b, this many columns are done at once, so that their lanes stay in the cache. */
#define CHUNK_COLS	32U

/* Some whole tiles of k, of some columns. */
struct dot_pass {
	const float *a;
	const u8 *b;
	u64 col_step;
	u64 tile_step;
	/* The columns of b from here on. Even a prefetch stays inside them. */
	u64 left;
	/* The offset of the tiles to prefetch for the next pass. They overlap these if it is short. */
	u64 next;
	/* By column, and then by row. */
	float *lanes;
	u64 nr_tiles;
	u64 cols;
	bool first;
};

/* What to prefetch of an NZ weight: a later column than @col, or an early one of the next pass. */
NPU_INLINE const u8 *tiles_ahead(const struct dot_pass *pass, u64 col, u64 col_step)
{
	const u64 span = npu_round_up(pass->cols, TILE), at = col + npu_min(span, LEAD_COLS);

	return pass->b + (at < span ? at * col_step : pass->next + (at - span) * col_step);
}

NPU_INLINE void add_tiles(const struct dot_pass *pass, u64 col, u32 dtype, u64 rows, bool tiled)
{
	const u64 size = npu_element_size(dtype), cols = COLS(rows);
	const u64 col_step = tiled ? TILE * size : pass->col_step;
	const u64 lead = col + cols + MAX_COLS <= pass->left ? MAX_COLS : 0;
	const u8 *ahead = tiled ? tiles_ahead(pass, col, col_step) :
				  pass->b + (col + lead) * col_step;
	float *lanes = pass->lanes + col * rows * TILE;
	vf sums[MAX_COLS * MAX_ROWS * VF_PARTS];
	const float *a = pass->a;
	const u8 *b = pass->b + col * col_step;
	u64 column[MAX_COLS];

	/* In place of a column that is not there, the last one is computed again. */
	for_each_unrolled(u64 c = 0; c < cols; c++)
		column[c] = (tiled ? c : npu_min(c, pass->cols - col - 1)) * col_step;
	for_each_unrolled(u64 i = 0; i < cols * rows * VF_PARTS; i++)
		sums[i] = pass->first ? (vf) {} : vf_load(lanes + i * VF_LANES);
	for (u64 tile = 0; tile < pass->nr_tiles; tile++, a += TILE) {
		for_each_unrolled(u64 i = 0; i < cols * VF_PARTS; i++) {
			const u64 c = i / VF_PARTS, v = i % VF_PARTS;
			vf term = vf_load_as(dtype, b + column[c] + v * VF_LANES * size);

			if (!v && !tiled)
				__builtin_prefetch(ahead + column[c], 0, 2);
			if (!v && tiled && column[c] % NPU_GEMM_LINE == 0)
				__builtin_prefetch(ahead + column[c], 0, 3);
			for_each_unrolled(u64 r = 0; r < rows; r++) {
				vf *sum = &sums[(c * rows + r) * VF_PARTS + v];

				*sum = vf_fma(vf_load(a + r * NPU_GEMM_A_PITCH + v * VF_LANES), term,
					      *sum);
			}
		}
		b += pass->tile_step;
		ahead += pass->tile_step;
	}
	for_each_unrolled(u64 i = 0; i < cols * rows * VF_PARTS; i++)
		vf_store(lanes + i * VF_LANES, sums[i]);
}

#define DEFINE(type, tiled, rows) \
	static void add_pass_##type##_##tiled##_##rows(struct dot_pass pass) \
	{ \
		for (u64 col = 0; col < pass.cols; col += COLS(rows)) \
			add_tiles(&pass, col, NPU_DTYPE_##type, rows, tiled); \
	}
#define LIST(type, tiled, rows) [NPU_DTYPE_##type][tiled][rows] = add_pass_##type##_##tiled##_##rows,
#define ROWS(ROW, type, tiled) ROW(type, tiled, 1) ROW(type, tiled, 2) ROW(type, tiled, 3)
#define VARIANTS(ROW) \
	ROWS(ROW, F16, 0) ROWS(ROW, BF16, 0) ROWS(ROW, F32, 0) \
	ROWS(ROW, F16, 1) ROWS(ROW, BF16, 1) ROWS(ROW, F32, 1)

VARIANTS(DEFINE)

static void add_whole_tiles(const struct npu_gemm_unit *unit, u64 col, u64 cols)
{
	static void (*const add_pass[][2][MAX_ROWS + 1])(struct dot_pass) = { VARIANTS(LIST) };
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	const u64 nr_tiles = unit->depth / TILE;
	struct dot_pass pass = {
		.col_step = b->col.step,
		.tile_step = b->row.tile,
		.left = unit->gemm->n - unit->col - col,
		.lanes = unit->scratch->lanes,
		.cols = cols,
	};
	u64 tile = 0;

	do {
		pass.a = unit->scratch->a + tile * TILE;
		pass.b = unit->data[NPU_GEMM_B] + tile * pass.tile_step + col * pass.col_step;
		pass.nr_tiles = b->tiled ? npu_min(nr_tiles - tile, PASS_TILES) : nr_tiles;
		pass.first = !tile;
		tile += pass.nr_tiles;
		pass.next = npu_min(nr_tiles - tile, PASS_TILES) * pass.tile_step;
		add_pass[b->dtype][b->tiled][unit->rows](pass);
	} while (tile < nr_tiles);
}

/* Add the last tile of k, which is not whole. Both factors are padded with zeros. */
static void add_rest(const struct npu_gemm_unit *unit, u64 col, u64 cols)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	const u64 rest = unit->depth % TILE, whole = unit->depth - rest;
	struct npu_gemm_scratch *scratch = unit->scratch;
	float *lanes = scratch->lanes;

	for (u64 c = col; rest && c < col + cols; c++) {
		npu_row_load(scratch->row,
			     unit->data[NPU_GEMM_B] + c * b->col.step + whole / TILE * b->row.tile,
			     b->dtype, b->size, rest);
		for (u64 i = 0; i < (u64)unit->rows * TILE; i += VF_LANES, lanes += VF_LANES) {
			vf a = vf_load(scratch->a + i / TILE * NPU_GEMM_A_PITCH + whole + i % TILE);

			vf_store(lanes,
				 vf_fma(a, vf_load(scratch->row + i % TILE), vf_load(lanes)));
		}
	}
}

/* This adds in the order of vf_sum16(), for four columns at once. */
static void fold_row(float *sums, const float *lanes, u64 pitch, u64 cols)
{
	for (u64 col = 0; col < cols; col += 4) {
		vf4 quads[4];

		for_each_unrolled(u64 c = 0; c < 4; c++) {
			const float *at = lanes + (col + c) * pitch;

			quads[c] = (vf4_load(at) + vf4_load(at + 8)) +
				   (vf4_load(at + 4) + vf4_load(at + 12));
		}
		vf4_transpose(quads);
		vf4_store(sums + col, (quads[0] + quads[2]) + (quads[1] + quads[3]));
	}
}

void npu_gemm_fold(const struct npu_gemm_unit *unit, u64 col, u64 cols)
{
	for (u64 row = 0; row < unit->rows; row++)
		fold_row(unit->scratch->sums + row * unit->gemm->unit_cols + col,
			 unit->scratch->lanes + row * TILE, (u64)unit->rows * TILE, cols);
}

void npu_gemm_dots(const struct npu_gemm_unit *unit)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	const u64 chunk = unit->gemm->matrices[NPU_GEMM_B].tiled ? unit->cols : CHUNK_COLS;
	struct npu_gemm_scratch *scratch = unit->scratch;

	for (u64 row = 0; !unit->a_kept && row < unit->rows; row++)
		npu_row_load(scratch->a + row * NPU_GEMM_A_PITCH,
			     unit->data[NPU_GEMM_A] + row * a->row.step, a->dtype, a->col.step,
			     unit->depth);
	for (u64 col = 0; col < unit->cols; col += chunk) {
		u64 cols = npu_min(unit->cols - col, chunk);

		add_whole_tiles(unit, col, cols);
		add_rest(unit, col, cols);
		npu_gemm_fold(unit, col, cols);
	}
}
