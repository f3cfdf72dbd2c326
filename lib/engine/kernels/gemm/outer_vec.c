// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A unit as outer products. b is cut into blocks, and the microkernels multiply each block with
 * every panel of a while they prefetch the next block. The sums of the blocks are added in order.
 */

#include "unit.h"

#define TILE		NPU_GEMM_TILE
#define BLOCK_DEPTH	NPU_GEMM_BLOCK_DEPTH
#define BLOCK_COLS	NPU_GEMM_BLOCK_COLS
/* A lone row passes over plain NZ so quickly that it is best to prefetch only this many k ahead. */
#define LONE_ROW_LEAD	64U

static struct npu_gemm_block block_at(const struct npu_gemm_unit *unit, u32 k, u32 col)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];

	return (struct npu_gemm_block){
		.data = unit->data[NPU_GEMM_B] + npu_gemm_offset(&b->row, k) +
			npu_gemm_offset(&b->col, col),
		.k = k,
		.col = col,
		.depth = npu_gemm_block_depth(unit, k),
		.cols = npu_min(unit->cols - col, BLOCK_COLS),
	};
}

/* Blocks follow each other in the direction in which b is closer together. The last has no data. */
static struct npu_gemm_block next_block(const struct npu_gemm_unit *unit,
					struct npu_gemm_block block)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	bool down = block.k + BLOCK_DEPTH < unit->depth;
	bool across = block.col + BLOCK_COLS < unit->cols;
	bool k_first = b->row.tile < b->col.tile;

	if (down && (k_first || !across))
		return block_at(unit, block.k + BLOCK_DEPTH, k_first ? block.col : 0);
	if (across)
		return block_at(unit, k_first ? 0 : block.k, block.col + BLOCK_COLS);
	return (struct npu_gemm_block){};
}

/* Even a prefetch stays inside b: where @next is too small, the scratch stands in for it. */
static struct npu_gemm_ahead place_ahead(const struct npu_gemm_unit *unit,
					 const struct npu_gemm_block *block,
					 const struct npu_gemm_block *next, u32 strip, u32 nr_strips)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	u64 whole_strips = b->tiled ? npu_div_up(next->cols, TILE) : next->cols / TILE;
	const u8 *from = next->data;

	if (unit->rows == 1 && b->tiled && b->col.step == b->size && next->depth >= LONE_ROW_LEAD)
		from = block->data + LONE_ROW_LEAD * b->row.step;
	else if (next->depth < block->depth || whole_strips < strip + nr_strips ||
		 (unit->gemm->problem.b_bits && b->row.step != b->size))
		return (struct npu_gemm_ahead){ .data = unit->scratch->b };
	return (struct npu_gemm_ahead){
		.data = from + strip * b->col.tile,
		.strip = b->col.tile,
		.step = b->row.step == b->size ? b->col.step : b->row.step,
		.tile = b->row.tile,
	};
}

/*
 * Give panel @index of @count its share of the next block of a tiled b, so that memory is kept
 * evenly busy. That is a part of one strip if the strips are dense and the panels many, and else a
 * part of each tile.
 */
static void share_ahead(struct npu_gemm_panel *panel, const struct npu_gemm_ahead *whole, u32 index,
			u32 count)
{
	const u32 step = whole->step, nr_strips = panel->nr_strips;
	struct npu_gemm_ahead *share = &panel->ahead;
	u32 strip, first, sharers;

	if (whole->tile != TILE * whole->step || count < nr_strips) {
		share->data = whole->data + step * TILE * index / count;
		share->step = step / count;
		return;
	}
	strip = ((index + 1) * nr_strips - 1) / count;
	first = strip * count / nr_strips;
	sharers = (strip + 1) * count / nr_strips - first;
	share->data = whole->data + strip * whole->strip +
		      step * panel->depth * (index - first) / sharers;
	share->strip = 0;
	share->step = step / sharers;
	share->tile = share->step * TILE;
}

/* Fetch what a strip of a panel's rows will need of out or of the residual. */
static void prefetch_rows(const struct npu_gemm_unit *unit, u32 operand, u64 row, u64 height,
			  u64 col)
{
	const struct npu_gemm_matrix *matrix = &unit->gemm->matrices[operand];

	for (u64 r = row; unit->data[operand] && r < row + height; r++)
		__builtin_prefetch(unit->data[operand] + col * matrix->col.step +
				   r * matrix->row.step, 0, 2);
}

/* Low panels are slow, so the rows that are @left are shared out evenly. */
static u32 panel_height(u32 left, u32 most)
{
	u32 panels;

	if (left >= 5 * most)
		return most;
	panels = (left + most - 1) / most;
	return (left + panels - 1) / panels;
}

static void multiply_block(const struct npu_gemm_unit *unit, const struct npu_gemm_block *block,
			   struct npu_gemm_strips b, const struct npu_gemm_block *next)
{
	const struct npu_gemm_rows a = npu_gemm_place_a(unit, block->k);
	const bool pairs = b.format >= NPU_GEMM_BF16_PAIRS;
	const bool finishes = unit->epilogue.by_panel && block->k + block->depth == unit->depth;
	u64 nr_strips = npu_div_up(block->cols, TILE);
	/* The panels differ by one row at most, unless they are many. The lowest is the widest. */
	u32 highest = npu_gemm_panel_rows(b.format, nr_strips);
	u32 nr_panels = npu_div_up(unit->rows, highest);
	u32 width = npu_gemm_panel_strips(unit->rows / nr_panels, nr_strips);
	struct npu_gemm_panel panel = {
		.a = a,
		.b = b,
		.pitch = unit->gemm->unit_cols,
		.depth = pairs ? npu_div_up(block->depth, 2) : block->depth,
		.first = !block->k,
	};

	for (u64 strip = 0; strip < nr_strips; strip += width) {
		u64 col = block->col + strip * TILE;
		struct npu_gemm_ahead ahead;

		panel.nr_strips = npu_min(nr_strips - strip, width);
		panel.b.data = b.data + strip * b.strip;
		ahead = place_ahead(unit, block, next, strip, panel.nr_strips);
		/* A step of pairs covers two rows of b, if those follow each other evenly. */
		if (pairs && ahead.tile == TILE * ahead.step) {
			ahead.step *= 2;
			ahead.tile *= 2;
		}
		panel.ahead = ahead;
		for (u64 row = 0, i = 0; row < unit->rows; row += panel.height, i++) {
			panel.height = panel_height(unit->rows - row, highest);
			panel.a.data = a.data + row * a.pitch;
			if (unit->gemm->matrices[NPU_GEMM_B].tiled && ahead.step)
				share_ahead(&panel, &ahead, i, nr_panels);
			panel.sums = unit->scratch->sums;
			/* Sums that are used up at once can all take the same, cached, place. */
			if (!finishes || !panel.first)
				panel.sums += row * panel.pitch + col;
			for (u64 s = 0; panel.first && s < panel.nr_strips; s++) {
				u64 at = col + s * TILE;

				prefetch_rows(unit, NPU_GEMM_OUT, row, panel.height, at);
				prefetch_rows(unit, NPU_GEMM_RESIDUAL, row, panel.height, at);
			}
			npu_gemm_multiply(&panel);
			if (finishes)
				npu_gemm_finish_panel(unit, &panel, row, col);
		}
	}
}

static void prepare_a(const struct npu_gemm_unit *unit)
{
#ifdef VF_BF16_DOT
	if (unit->gemm->method == NPU_GEMM_PAIRS) {
		npu_gemm_pair_a(unit);
		return;
	}
#endif
	npu_gemm_pack_a(unit);
}

void npu_gemm_outer(const struct npu_gemm_unit *unit, const struct npu_gemm_parts *parts)
{
	struct npu_gemm_block block = block_at(unit, 0, 0), beyond = {};

	if (!unit->a_kept)
		prepare_a(unit);
	if (unit->next_b) {
		beyond = block;
		beyond.data = unit->next_b;
	}
	while (block.data) {
		struct npu_gemm_block next = next_block(unit, block);
		struct npu_gemm_strips b = parts->place_b(unit, &block);

#ifdef VF_BF16_DOT
		if (unit->gemm->method == NPU_GEMM_PAIRS)
			b = npu_gemm_pair_b(unit, &block, b);
#endif
		multiply_block(unit, &block, b, next.data ? &next : &beyond);
		block = next;
	}
}
