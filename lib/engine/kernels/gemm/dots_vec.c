// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A unit as dot products, for very few rows and a b whose columns are dense, where transposing b
 * would cost more than the sum. Each output has 16 lanes. Lane i adds up, in order, the products
 * whose k is i modulo 16, and the lanes are folded at the end.
 */

#include "unit.h"

#define TILE		NPU_GEMM_TILE
#define LINE		NPU_GEMM_LINE
#define MAX_ROWS	NPU_GEMM_DOT_ROWS
#define MAX_COLS	(8U / VF_PARTS)
/* The columns that are summed together, as far as the registers go. */
#define COLS(rows)	((rows) == 1 || VF_REGISTERS == 32 ? MAX_COLS : MAX_COLS / 2)
/* Each tile of k of an NZ weight is a stream of its own. This many are read side by side. */
#define PASS_TILES	6U
/* Those streams are too short for the processor to foresee, so they are prefetched this far. */
#define LEAD_COLS	48U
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

/* Add one tile of k to the lanes in @sums. The columns of b lie at @offsets. */
NPU_INLINE void add_tile(vf *sums, const float *a, const u8 *b, const u64 *offsets, u32 dtype,
			 u64 rows)
{
	const u64 size = npu_element_size(dtype), cols = COLS(rows);

	for_each_unrolled(u64 i = 0; i < cols * VF_PARTS; i++) {
		const u64 c = i / VF_PARTS, v = i % VF_PARTS;
		vf term = vf_load_as(dtype, b + offsets[c] + v * VF_LANES * size);

		for_each_unrolled(u64 r = 0; r < rows; r++) {
			vf *sum = &sums[(c * rows + r) * VF_PARTS + v];

			*sum = vf_fma(vf_load(a + r * NPU_GEMM_A_PITCH + v * VF_LANES), term, *sum);
		}
	}
}

/*
 * The tiles are unrolled so that each stream has loads of its own. One load that went from stream
 * to stream would make the processor prefetch along that stride, which costs bandwidth.
 */
NPU_INLINE void add_nz_tiles(vf *sums, const struct dot_pass *pass, u64 col, u32 dtype, u64 rows)
{
	const u64 step = TILE * npu_element_size(dtype), span = npu_round_up(pass->cols, TILE);
	const u64 cols = COLS(rows), lead = col + npu_min(span, LEAD_COLS);
	/* What is prefetched is a later column, or an early one of the next pass. */
	const u8 *ahead = pass->b + (lead < span ? lead * step : pass->next + (lead - span) * step);
	const u8 *b = pass->b + col * step;
	u64 offsets[MAX_COLS];

	for_each_unrolled(u64 c = 0; c < cols; c++)
		offsets[c] = c * step;
	for_each_unrolled(u64 tile = 0; tile < PASS_TILES; tile++) {
		const u64 at = tile * pass->tile_step;

		if (tile == pass->nr_tiles)
			break;
		for_each_unrolled(u64 i = 0; i < cols * step; i += LINE)
			__builtin_prefetch(ahead + at + i);
		add_tile(sums, pass->a + tile * TILE, b + at, offsets, dtype, rows);
	}
}

/* Memory is quickest if the next columns are prefetched one after the other, not side by side. */
NPU_INLINE void add_nd_tiles(vf *sums, const struct dot_pass *pass, u64 col, u32 dtype, u64 rows)
{
	const u64 step = TILE * npu_element_size(dtype), cols = COLS(rows);
	const u64 col_bytes = npu_max(pass->nr_tiles * step, LINE);
	const u8 *b = pass->b + col * pass->col_step;
	const u8 *ahead = col + 2ULL * MAX_COLS <= pass->left ? b + MAX_COLS * pass->col_step : NULL;
	u64 offsets[MAX_COLS], fetched = 0;

	/* In place of a column that is not there, the last one is computed again. */
	for_each_unrolled(u64 c = 0; c < cols; c++)
		offsets[c] = npu_min(c, pass->cols - col - 1) * pass->col_step;
	for (u64 tile = 0; tile < pass->nr_tiles; tile++) {
		for_each_unrolled(u64 i = 0; i < cols * step; i += LINE) {
			if (!ahead)
				break;
			__builtin_prefetch(ahead + fetched);
			fetched += LINE;
			if (fetched >= col_bytes) {
				fetched -= col_bytes;
				ahead += pass->col_step;
			}
		}
		add_tile(sums, pass->a + tile * TILE, b + tile * step, offsets, dtype, rows);
	}
}

NPU_INLINE void add_columns(const struct dot_pass *pass, u64 col, u32 dtype, u64 rows, bool tiled)
{
	const u64 count = COLS(rows) * rows * VF_PARTS;
	float *lanes = pass->lanes + col * rows * TILE;
	vf sums[MAX_COLS * MAX_ROWS * VF_PARTS];

	for_each_unrolled(u64 i = 0; i < count; i++)
		sums[i] = pass->first ? (vf) {} : vf_load(lanes + i * VF_LANES);
	if (tiled)
		add_nz_tiles(sums, pass, col, dtype, rows);
	else
		add_nd_tiles(sums, pass, col, dtype, rows);
	for_each_unrolled(u64 i = 0; i < count; i++)
		vf_store(lanes + i * VF_LANES, sums[i]);
}

#define DEFINE(type, tiled, rows) \
	static void add_pass_##type##_##tiled##_##rows(struct dot_pass pass) \
	{ \
		for (u64 col = 0; col < pass.cols; col += COLS(rows)) \
			add_columns(&pass, col, NPU_DTYPE_##type, rows, tiled); \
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
