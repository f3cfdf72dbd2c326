// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "move_tiling.h"

/* Costs are in the time that it takes to move a byte of main memory, about 0.1 ns. */
#define TASK_COST	(512U << 10)
#define TILE_COST	512
#define MISS_COST	128
#define SCALAR_COST	12

/* An output of this size would push most of itself out of the caches. */
#define STREAM_BYTES	(16U << 20)

void npu_tiling_bind(struct npu_tiling *tiling, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands)
{
	u64 bytes = npu_operand_elements(operands[0]) * npu_element_size(operands[0]->dtype);

	for (u32 i = 0; i < nr_operands; i++)
		tiling->views[i] = (struct npu_view){
			.data = npu_plan_data(plan, operands[i]),
			.dtype = operands[i]->dtype,
			.tiled = operands[i]->layout != NPU_LAYOUT_ND,
		};
	tiling->views[0].stream = bytes >= STREAM_BYTES;
}

void npu_tiling_prepend(struct npu_tiling *tiling, const struct npu_cmd_tensor *const *operands,
			u32 dim)
{
	struct npu_walk *walk = &tiling->walk;

	for (u32 at = walk->rank++; at; at--) {
		walk->dims[at] = walk->dims[at - 1];
		for (u32 i = 0; i < walk->nr_operands; i++)
			walk->strides[at][i] = walk->strides[at - 1][i];
	}
	walk->dims[0] = operands[0]->dims[dim];
	walk->count *= walk->dims[0];
	for (u32 i = 0; i < walk->nr_operands; i++)
		walk->strides[0][i] =
			npu_operand_stride(operands[i], dim) * npu_element_size(operands[i]->dtype);
}

static void exchange(u64 *a, u64 *b)
{
	u64 kept = *a;

	*a = *b;
	*b = kept;
}

u32 npu_tiling_cross(struct npu_tiling *tiling)
{
	struct npu_walk *walk = &tiling->walk;
	u32 best = 0;

	for (u32 i = 0; i < walk->nr_operands && !best; i++)
		for (u32 dim = 1; dim < walk->rank; dim++)
			if (walk->strides[dim][i] && walk->strides[dim][i] < walk->strides[best][i])
				best = dim;
	if (best > 1) {
		exchange(&walk->dims[1], &walk->dims[best]);
		for (u32 i = 0; i < walk->nr_operands; i++)
			exchange(&walk->strides[1][i], &walk->strides[best][i]);
	}
	return best;
}

/* Of @runs runs of @length elements. */
static u64 run_cost(u64 runs, u64 apart, u64 length, u64 stride)
{
	return runs * npu_max(length * npu_min(stride, MISS_COST), npu_min(apart, MISS_COST));
}

static u64 tile_cost(const struct npu_tiling *tiling, u64 effort)
{
	u64 cols = tiling->tile_cols, rows = tiling->tile_rows;
	u64 cost = TILE_COST + cols * rows * effort;

	for (u32 i = 0; i < tiling->walk.nr_operands; i++) {
		const struct npu_view *view = &tiling->views[i];

		if (view->tiled) {
			cost += npu_round_up(cols, NPU_CMD_NZ_TILE) *
				npu_round_up(rows, NPU_CMD_NZ_TILE) * sizeof(u16);
			continue;
		}
		if (rows > 1 && view->pitch && view->pitch < view->step)
			cost += run_cost(cols, view->step, rows, view->pitch);
		else
			cost += run_cost(rows, view->pitch, cols, view->step);
		cost += SCALAR_COST * rows *
			(view->step > npu_element_size(view->dtype) ? cols : 1);
	}
	return cost;
}

/* Where there is room for an NZ tile, no cut falls inside one. */
static u64 fit(u64 extent, u64 across)
{
	u64 most = NPU_TILE_ELEMENTS / across;

	if (extent <= most)
		return extent;
	return most < NPU_CMD_NZ_TILE ? most : most - most % NPU_CMD_NZ_TILE;
}

void npu_tiling_cut(struct npu_tiling *tiling, u64 width, u64 effort)
{
	struct npu_walk *walk = &tiling->walk;

	tiling->task_tiles = 1;
	if (!walk->count)
		return;
	if (walk->rank == 1) {
		__builtin_memset(walk->strides[1], 0, sizeof(walk->strides[1]));
		walk->dims[walk->rank++] = 1;
	}
	tiling->cols = walk->dims[0];
	tiling->rows = walk->dims[1];
	tiling->tile_rows = fit(tiling->rows, npu_min(tiling->cols, width));
	tiling->tile_cols = fit(tiling->cols, tiling->tile_rows);
	walk->dims[0] = npu_div_up(tiling->cols, tiling->tile_cols);
	walk->dims[1] = npu_div_up(tiling->rows, tiling->tile_rows);
	for (u32 i = 0; i < walk->nr_operands; i++) {
		tiling->views[i].step = walk->strides[0][i];
		tiling->views[i].pitch = walk->strides[1][i];
		walk->strides[0][i] *= tiling->tile_cols;
		walk->strides[1][i] *= tiling->tile_rows;
	}
	walk->count = 1;
	for (u32 dim = 0; dim < walk->rank; dim++)
		walk->count *= walk->dims[dim];
	if (walk->count > 1)
		tiling->task_tiles = npu_max(TASK_COST / tile_cost(tiling, effort), 1);
}

void npu_tiling_init(struct npu_tiling *tiling, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands,
		     enum npu_tile_effort effort)
{
	npu_tiling_bind(tiling, plan, operands, nr_operands);
	npu_walk_init(&tiling->walk, NPU_WALK_ALL_AXES, operands, nr_operands);
	npu_tiling_cut(tiling, npu_tiling_cross(tiling) ? NPU_TILE_EDGE : NPU_TILE_ELEMENTS,
		       effort);
}

u64 npu_tiling_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct npu_tiling *tiling = (const void *)plan->state;

	return npu_max(npu_div_up(tiling->walk.count, tiling->task_tiles), 1);
}

static void measure(const struct npu_tiling *tiling, struct npu_tile *tile)
{
	tile->col = tile->cursor.index[0] * tiling->tile_cols;
	tile->row = tile->cursor.index[1] * tiling->tile_rows;
	tile->cols = npu_min(tiling->cols - tile->col, tiling->tile_cols);
	tile->rows = npu_min(tiling->rows - tile->row, tiling->tile_rows);
}

bool npu_tile_first(const struct npu_tiling *tiling, struct npu_tile *tile, u64 task, u64 begin,
		    u64 end)
{
	begin += task * tiling->task_tiles;
	if (begin >= end)
		return false;
	tile->left = npu_min(end - begin, tiling->task_tiles) - 1;
	npu_walk_seek(&tiling->walk, &tile->cursor, begin);
	measure(tiling, tile);
	return true;
}

bool npu_tile_next(const struct npu_tiling *tiling, struct npu_tile *tile)
{
	if (!tile->left)
		return false;
	tile->left--;
	npu_walk_step(&tiling->walk, &tile->cursor, 1);
	measure(tiling, tile);
	return true;
}
