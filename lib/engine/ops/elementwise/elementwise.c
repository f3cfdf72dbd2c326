// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/core/func.h"

static int elementwise_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_elementwise *cmd = command;
	u32 operands = npu_func_operands(cmd->func);
	int ret;

	if (!operands)
		return npu_refuse(check, -EINVAL, "func", "is unknown");
	if (cmd->pad)
		return npu_refuse(check, -EINVAL, "pad", "must be zero");
	if (operands == 1 && npu_operand_present(&cmd->b))
		return npu_refuse(check, -EINVAL, "b",
				  "is given, but the function takes one operand");
	ret = npu_check_scalar(check, "alpha", &cmd->alpha) ?:
	      npu_check_scalar(check, "beta", &cmd->beta) ?:
	      npu_check_tensor(check, "a", &cmd->a, NPU_OPERAND_FLOAT) ?:
	      npu_check_tensor(check, "b", &cmd->b,
			       NPU_OPERAND_FLOAT | (operands == 1 ? NPU_OPERAND_OPTIONAL : 0)) ?:
	      npu_check_tensor(check, "out", &cmd->out, NPU_OPERAND_FLOAT | NPU_OPERAND_OUTPUT) ?:
	      npu_check_broadcasts(check, "a", &cmd->a, &cmd->out) ?:
	      npu_check_broadcasts(check, "b", &cmd->b, &cmd->out);
	if (ret)
		return ret;
	check->needs->work = npu_operand_elements(&cmd->out);
	return 0;
}

static void elementwise_plan(struct npu_plan *plan)
{
	const struct npu_cmd_elementwise *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->out, &cmd->a, &cmd->b };
	bool cheap = cmd->func <= NPU_FUNC_RELU || npu_operand_present(&cmd->b);

	plan->nr_phases = 1;
	npu_tiling_init((void *)plan->state, plan, operands, 2 + npu_operand_present(&cmd->b),
			cheap ? NPU_EFFORT_ARITHMETIC : NPU_EFFORT_EXP);
}

const struct npu_op npu_elementwise_op = {
	.name = "elementwise",
	.size = sizeof(struct npu_cmd_elementwise),
	.check = elementwise_check,
	.plan = elementwise_plan,
	.count_tasks = npu_tiling_count_tasks,
	.run = NPU_TASK_TABLE(npu_elementwise_task),
};
