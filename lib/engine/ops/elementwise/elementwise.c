// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/core/describe.h"

#define NUMBERS (NPU_FLOATS | NPU_INTEGERS)

#define NPU_COMMAND struct npu_cmd_elementwise
static const struct npu_field fields[] = {
	NPU_FUNC(func),
	NPU_INPUT(a, NUMBERS, NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_INPUT(b, NUMBERS, NPU_OPTIONAL, NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_OUTPUT(out, NUMBERS),
	NPU_SCALAR(alpha),
	NPU_SCALAR(beta),
	NPU_PADDING(pad),
};

/* Float types mix with each other, but an integer type only goes with itself. */
static int check_mix(struct npu_check *check, const struct npu_cmd_tensor *a,
		     const struct npu_cmd_tensor *other)
{
	if (!npu_operand_present(other) || a->dtype == other->dtype ||
	    (npu_element_is_float(a->dtype) && npu_element_is_float(other->dtype)))
		return 0;
	return npu_refuse(check, -EOPNOTSUPP, other,
			  "a is {a.type} and {this.name} is {this.type}, but only f16, bf16 and f32 mix");
}

static int check_integers(struct npu_check *check, const struct npu_cmd_elementwise *cmd)
{
	if (!npu_element_is_integer(cmd->a.dtype))
		return 0;
	if (!npu_func_takes_integers(cmd->func))
		return npu_refuse(check, -EOPNOTSUPP, &cmd->a,
				  "a is {a.type}, but func {func} takes only f16, bf16 or f32");
	if (cmd->alpha.kind || cmd->beta.kind)
		return npu_refuse(check, -EOPNOTSUPP, cmd->alpha.kind ? &cmd->alpha : &cmd->beta,
				  "a is {a.type}, but {this.name} only scales f16, bf16 or f32");
	return npu_check_since(check, 2, &cmd->a);
}

static int elementwise_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_elementwise *cmd = command;
	const struct npu_function *function = npu_func_find(cmd->func);
	u32 operands = function->operands;

	if (operands == 1 && npu_operand_present(&cmd->b))
		return npu_refuse(check, -EINVAL, &cmd->b,
				  "func {func} takes one operand, but b is given");
	if (operands == 2 && !npu_operand_present(&cmd->b))
		return npu_refuse(check, -EINVAL, &cmd->b,
				  "func {func} takes two operands, but b is missing");
	return check_integers(check, cmd) ?: check_mix(check, &cmd->a, &cmd->b) ?:
	       function->traits & NPU_COMPARES ? 0 : check_mix(check, &cmd->a, &cmd->out);
}

static enum npu_patch_effort effort_of(const struct npu_cmd_elementwise *cmd)
{
	u32 traits = npu_func_find(cmd->func)->traits;

	if (traits & NPU_VERY_COSTLY)
		return NPU_EFFORT_POW;
	if (npu_element_is_integer(cmd->a.dtype) || npu_element_is_integer(cmd->out.dtype))
		return NPU_EFFORT_SCALAR;
	return traits & NPU_COSTLY ? NPU_EFFORT_EXP : NPU_EFFORT_ARITHMETIC;
}

static void elementwise_plan(struct npu_plan *plan)
{
	const struct npu_cmd_elementwise *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->out, &cmd->a, &cmd->b };

	plan->nr_phases = 1;
	npu_grid_init((void *)plan->state, plan, operands, 2 + npu_operand_present(&cmd->b),
		      effort_of(cmd));
}

const struct npu_op npu_elementwise_op = {
	NPU_DESCRIPTION("elementwise", 1, fields),
	.check = elementwise_check,
	.plan = elementwise_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_TASK_TABLE(npu_elementwise_task),
};
