// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "copy.h"
#include "move.h"

#define TILE	NPU_CMD_NZ_TILE

/* From @col and @row on, which are multiples of 16, and as far as the layout has strides. */
NPU_INLINE struct npu_view strip_view(const struct npu_copy_state *state,
				      const struct npu_tile *tile, u32 operand, u64 col, u64 row)
{
	struct npu_view view = npu_view_at(npu_tile_view(&state->tiling, tile, operand), col, row);

	if (state->layouts[operand] == NPU_LAYOUT_NZ)
		view.step = sizeof(u16);
	else if (state->layouts[operand] == NPU_LAYOUT_NZ_T)
		view.pitch = sizeof(u16);
	return view;
}

static void copy_strips(const struct npu_copy_state *state, const struct npu_tile *tile,
			struct npu_move_scratch *scratch)
{
	u64 height = state->layouts[1] == NPU_LAYOUT_NZ_T ? TILE : tile->rows;

	for (u64 col = 0; col < tile->cols; col += TILE) {
		for (u64 row = 0; row < tile->rows; row += height) {
			struct npu_view to = strip_view(state, tile, 0, col, row);
			struct npu_view from = strip_view(state, tile, 1, col, row);
			u64 cols = npu_min(tile->cols - col, TILE);
			u64 rows = npu_min(tile->rows - row, height);

			npu_move(&to, &from, cols, rows, scratch);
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
	const struct npu_tiling *tiling = &state->tiling;
	bool tiled = state->layouts[0] != NPU_LAYOUT_ND || state->layouts[1] != NPU_LAYOUT_ND;
	struct npu_tile tile;

	npu_for_each_tile(tiling, &tile, worker->task) {
		struct npu_view to = npu_tile_view(tiling, &tile, 0);
		struct npu_view from = npu_tile_view(tiling, &tile, 1);

		if (tiled)
			copy_strips(state, &tile, worker->scratch);
		else
			npu_move(&to, &from, tile.cols, tile.rows, worker->scratch);
	}
	npu_move_finish(&tiling->views[0]);
}
