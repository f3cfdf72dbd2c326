// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/kernels/move.h"
#include "fill.h"

void NPU_VEC_NAME(npu_fill_task)(struct npu_worker *worker)
{
	const struct npu_grid *grid = (const void *)worker->plan->state;
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task) {
		struct npu_view to = npu_patch_view(grid, &patch, 0);

		npu_move(&to, &grid->views[1], patch.cols, patch.rows, worker->scratch);
	}
	npu_move_finish(&grid->views[0]);
}
