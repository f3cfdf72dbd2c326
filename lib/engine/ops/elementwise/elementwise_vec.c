// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/kernels/move.h"

void NPU_VEC_NAME(npu_elementwise_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_cmd_elementwise *cmd = plan->command;
	const struct npu_tiling *tiling = (const void *)plan->state;
	struct npu_move_scratch *scratch = worker->scratch;
	float alpha = npu_scalar_load(plan, &cmd->alpha, 1.0f);
	float beta = npu_scalar_load(plan, &cmd->beta, 1.0f);
	float *a = scratch->tiles[0], *b = scratch->tiles[1];
	struct npu_tile tile;

	npu_for_each_tile(tiling, &tile, worker->task) {
		struct npu_view view = npu_tile_view(tiling, &tile, 1);
		u64 count = tile.cols * tile.rows;

		npu_move_in(a, &view, tile.cols, tile.rows, scratch);
		npu_row_scale(a, alpha, count);
		if (npu_operand_present(&cmd->b)) {
			view = npu_tile_view(tiling, &tile, 2);
			npu_move_in(b, &view, tile.cols, tile.rows, scratch);
			npu_row_scale(b, beta, count);
			npu_row_combine(cmd->func, a, b, count);
		} else {
			npu_row_apply(cmd->func, a, count);
		}
		view = npu_tile_view(tiling, &tile, 0);
		npu_move_out(&view, a, tile.cols, tile.rows, scratch);
	}
	npu_move_finish(&tiling->views[0]);
}
