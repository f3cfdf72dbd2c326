// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Select: each element of the output comes from one of two inputs. It only moves bits. */

#include "engine/core/describe.h"
#include "engine/kernels/element.h"
#include "engine/kernels/patch.h"

#define NPU_COMMAND struct npu_cmd_select
static const struct npu_field fields[] = {
	NPU_INPUT(condition, NPU_TYPE(U8), NPU_BROADCASTS_TO(out)),
	NPU_INPUT(a, NPU_ANY_TYPE, NPU_TYPE_OF(out), NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_INPUT(b, NPU_ANY_TYPE, NPU_TYPE_OF(out), NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_OUTPUT(out, NPU_ANY_TYPE),
};

static void select_plan(struct npu_plan *plan)
{
	const struct npu_cmd_select *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->out, &cmd->condition, &cmd->a, &cmd->b };

	plan->nr_phases = 1;
	npu_grid_init((void *)plan->state, plan, operands, ARRAY_SIZE(operands), NPU_EFFORT_EXP);
}

static void select_patch(const struct npu_grid *grid, const struct npu_patch *patch)
{
	const struct npu_view out = npu_patch_view(grid, patch, 0);
	const struct npu_view condition = npu_patch_view(grid, patch, 1);
	const struct npu_view a = npu_patch_view(grid, patch, 2),
			      b = npu_patch_view(grid, patch, 3);
	const u32 size = npu_element_size(out.dtype);

	for (u64 row = 0; row < patch->rows; row++) {
		for (u64 col = 0; col < patch->cols; col++) {
			u64 yes = npu_bits_load(npu_view_at(a, col, row).data, size);
			u64 no = npu_bits_load(npu_view_at(b, col, row).data, size);

			npu_bits_store(npu_view_at(out, col, row).data, size,
				       *npu_view_at(condition, col, row).data ? yes : no);
		}
	}
}

static void select_task(struct npu_worker *worker)
{
	const struct npu_grid *grid = (const void *)worker->plan->state;
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task)
		select_patch(grid, &patch);
}

const struct npu_op npu_select_op = {
	NPU_DESCRIPTION("select", 2, fields),
	.plan = select_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_PLAIN_TASK(select_task),
};
