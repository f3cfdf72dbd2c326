// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/ops/copy/copy.h"
#include "fill.h"

static int fill_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_fill *cmd = command;
	int ret;

	ret = npu_check_tensor(check, "dst", &cmd->dst, NPU_OPERAND_OUTPUT) ?:
	      npu_check_fill_value(check, cmd->value, &cmd->dst);
	if (ret)
		return ret;
	check->needs->work = npu_operand_elements(&cmd->dst);
	return 0;
}

static void fill_plan(struct npu_plan *plan)
{
	static const struct npu_cmd_tensor absent;
	const struct npu_cmd_fill *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->dst, &absent };
	struct npu_copy_state *state = (void *)plan->state;

	plan->nr_phases = 1;
	state->layouts[0] = NPU_LAYOUT_ND;
	state->layouts[1] = NPU_LAYOUT_ND;
	npu_tiling_init(&state->tiling, plan, operands, 2, NPU_EFFORT_NONE);
	state->tiling.views[1].data = (u8 *)&cmd->value;
	state->tiling.views[1].dtype = cmd->dst.dtype;
}

const struct npu_op npu_fill_op = {
	.name = "fill",
	.size = sizeof(struct npu_cmd_fill),
	.check = fill_check,
	.plan = fill_plan,
	.count_tasks = npu_tiling_count_tasks,
	.run = NPU_TASK_TABLE(npu_copy_task),
};
