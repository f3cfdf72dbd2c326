// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "copy.h"
#include "engine/kernels/move_chunk.h"
#include "engine/kernels/wide.h"

#define TILE		NPU_CMD_NZ_TILE
#define TILE_ROW	(TILE * sizeof(u16))
/* Fetched further ahead, the lines of a patch's rows evict each other before they are read. */
#define ROW_AHEAD	(4 * LINE)

/* From @col and @row on, which are multiples of 16, and as far as the layout has strides. */
NPU_INLINE struct npu_view strip_view(const struct npu_copy_state *state,
				      const struct npu_patch *patch, u32 operand, u64 col, u64 row)
{
	struct npu_view view = npu_view_at(npu_patch_view(&state->grid, patch, operand), col, row);

	if (state->layouts[operand] == NPU_LAYOUT_NZ)
		view.step = npu_element_size(view.dtype);
	else if (state->layouts[operand] == NPU_LAYOUT_NZ_T)
		view.pitch = npu_element_size(view.dtype);
	return view;
}

/*
 * Write @runs dense runs, @pitch apart, of @length rows of NZ tiles each. The source is read in
 * too many places at once for the processor to foresee, so what lies @ahead of it is fetched.
 */
NPU_INLINE void gather_runs(u8 *to, u64 pitch, struct npu_view from, u64 length, u64 runs,
			    u64 ahead, bool non_temporal)
{
	for (u64 run = 0; run < runs; run++) {
#pragma GCC unroll 2
		for (u64 i = 0; i < length; i++) {
			const u8 *source = npu_view_at(from, i, run).data;

			__builtin_prefetch(source + ahead, 0, 2);
			if (non_temporal)
				non_temporal_chunk(to + run * pitch + i * TILE_ROW, source, TILE_ROW);
			else
				move_chunk(to + run * pitch + i * TILE_ROW, source, TILE_ROW);
		}
	}
}

/* Pack or unpack whole 16-bit tiles, if that is all to do. Returns the columns that are done. */
static u64 copy_whole_tiles(const struct npu_copy_state *state, const struct npu_patch *patch)
{
	struct npu_view to = npu_patch_view(&state->grid, patch, 0);
	struct npu_view from = npu_patch_view(&state->grid, patch, 1);
	bool last = patch->col + 2 * patch->cols > state->grid.cols;
	u64 ahead = last ? 0 : patch->cols * from.step;
	u64 length = patch->cols / TILE, runs = patch->rows, pitch = to.pitch;

	if (to.dtype != from.dtype || npu_element_size(to.dtype) != sizeof(u16) ||
	    to.tiled == from.tiled || patch->rows % TILE ||
	    (to.tiled ? from.step : to.step) != sizeof(u16))
		return 0;
	from.step *= TILE;
	if (to.tiled) {
		from = npu_view_turned(from);
		runs = length;
		length = patch->rows;
		pitch = to.step * TILE;
		ahead = ROW_AHEAD;
	}
	if (to.non_temporal && ((unsigned long)to.data | pitch) % LINE == 0)
		gather_runs(to.data, pitch, from, length, runs, ahead, true);
	else
		gather_runs(to.data, pitch, from, length, runs, ahead, false);
	return patch->cols - patch->cols % TILE;
}

static void copy_strips(const struct npu_copy_state *state, const struct npu_patch *patch,
			struct npu_wide_scratch *scratch)
{
	u64 height = state->layouts[1] == NPU_LAYOUT_NZ_T ? TILE : patch->rows;

	for (u64 col = copy_whole_tiles(state, patch); col < patch->cols; col += TILE) {
		for (u64 row = 0; row < patch->rows; row += height) {
			struct npu_view to = strip_view(state, patch, 0, col, row);
			struct npu_view from = strip_view(state, patch, 1, col, row);
			u64 cols = npu_min(patch->cols - col, TILE);
			u64 rows = npu_min(patch->rows - row, height);

			npu_convert(&to, &from, cols, rows, scratch);
			if (state->layouts[0] != NPU_LAYOUT_NZ)
				continue;
			if (cols < TILE)
				npu_move_fill(npu_view_at(to, cols, 0), 0, TILE - cols, rows);
			if (rows % TILE)
				npu_move_fill(npu_view_at(to, 0, rows), 0, TILE, -rows % TILE);
		}
	}
}

void NPU_VEC_NAME(npu_copy_task)(struct npu_worker *worker)
{
	const struct npu_copy_state *state = (const void *)worker->plan->state;
	const struct npu_grid *grid = &state->grid;
	bool tiled = grid->views[0].tiled || grid->views[1].tiled;
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task) {
		struct npu_view to = npu_patch_view(grid, &patch, 0);
		struct npu_view from = npu_patch_view(grid, &patch, 1);

		if (tiled)
			copy_strips(state, &patch, worker->scratch);
		else
			npu_convert(&to, &from, patch.cols, patch.rows, worker->scratch);
	}
	npu_move_finish(&grid->views[0]);
}
