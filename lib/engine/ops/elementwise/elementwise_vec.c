// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/kernels/move.h"
#include "npu_cmd.h"

void NPU_VEC_NAME(npu_elementwise_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_cmd_elementwise *cmd = plan->command;
	const struct npu_grid *grid = (const void *)plan->state;
	struct npu_move_scratch *scratch = worker->scratch;
	float alpha = npu_scalar_load(plan, &cmd->alpha, 1.0f);
	float beta = npu_scalar_load(plan, &cmd->beta, 1.0f);
	float *a = scratch->patches[0], *b = scratch->patches[1];
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task) {
		struct npu_view view = npu_patch_view(grid, &patch, 1);
		u64 count = patch.cols * patch.rows;

		npu_move_in(a, &view, patch.cols, patch.rows, scratch);
		npu_row_scale(a, alpha, count);
		if (npu_operand_present(&cmd->b)) {
			view = npu_patch_view(grid, &patch, 2);
			npu_move_in(b, &view, patch.cols, patch.rows, scratch);
			npu_row_scale(b, beta, count);
			npu_row_combine(cmd->func, a, b, count);
		} else {
			npu_row_apply(cmd->func, a, count);
		}
		view = npu_patch_view(grid, &patch, 0);
		npu_move_out(&view, a, patch.cols, patch.rows, scratch);
	}
	npu_move_finish(&grid->views[0]);
}
