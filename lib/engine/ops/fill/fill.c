// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/core/describe.h"
#include "fill.h"

#define NPU_COMMAND struct npu_cmd_fill
static const struct npu_field fields[] = {
	NPU_OUTPUT(dst, NPU_ANY_TYPE),
	NPU_ELEMENT(value, dst),
};

/* A fill is a move from a source whose strides are all zero. */
static void fill_plan(struct npu_plan *plan)
{
	static const struct npu_cmd_tensor absent;
	const struct npu_cmd_fill *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->dst, &absent };
	struct npu_grid *grid = (void *)plan->state;

	plan->nr_phases = 1;
	npu_grid_init(grid, plan, operands, 2, NPU_EFFORT_NONE);
	grid->views[1].data = (u8 *)&cmd->value;
	grid->views[1].dtype = cmd->dst.dtype;
}

const struct npu_op npu_fill_op = {
	NPU_DESCRIPTION("fill", 1, fields),
	.plan = fill_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_TASK_TABLE(npu_fill_task),
};
