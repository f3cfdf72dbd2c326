// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/core/describe.h"

#define NPU_COMMAND struct npu_cmd_elementwise
static const struct npu_field fields[] = {
	NPU_FUNC(func),
	NPU_INPUT(a, NPU_FLOATS, NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_INPUT(b, NPU_FLOATS, NPU_OPTIONAL, NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_OUTPUT(out, NPU_FLOATS),
	NPU_SCALAR(alpha),
	NPU_SCALAR(beta),
	NPU_PADDING(pad),
};

static int elementwise_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_elementwise *cmd = command;
	u32 operands = npu_func_find(cmd->func)->operands;

	if (operands == 1 && npu_operand_present(&cmd->b))
		return npu_refuse(check, -EINVAL, &cmd->b,
				  "func {func} takes one operand, but b is given");
	if (operands == 2 && !npu_operand_present(&cmd->b))
		return npu_refuse(check, -EINVAL, &cmd->b,
				  "func {func} takes two operands, but b is missing");
	return 0;
}

static void elementwise_plan(struct npu_plan *plan)
{
	const struct npu_cmd_elementwise *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->out, &cmd->a, &cmd->b };
	bool costly = npu_func_find(cmd->func)->traits & NPU_COSTLY;

	plan->nr_phases = 1;
	npu_grid_init((void *)plan->state, plan, operands, 2 + npu_operand_present(&cmd->b),
		      costly ? NPU_EFFORT_EXP : NPU_EFFORT_ARITHMETIC);
}

const struct npu_op npu_elementwise_op = {
	NPU_DESCRIPTION("elementwise", 1, fields),
	.check = elementwise_check,
	.plan = elementwise_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_TASK_TABLE(npu_elementwise_task),
};
