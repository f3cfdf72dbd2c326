// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The norm commands: what they accept, and the part that each operand plays. */

#include "engine/core/describe.h"
#include "norm.h"

#define F32_INFINITY	0x7f800000U
#define F32_MINUS_ZERO	0x80000000U

/* The mean or the like of each group of x. */
#define STATISTIC	NPU_OPTIONAL, NPU_REDUCES(x, axes)
/* A scale, a bias, or the gradient of one. */
#define PARAMETER	NPU_OPTIONAL, NPU_BROADCASTS_TO(x)

/* The checks that the two directions share. */
static int check_common(struct npu_check *check, u32 flags, const struct npu_cmd_tensor *x,
			const struct npu_cmd_tensor *mean, const struct npu_cmd_scalar *epsilon)
{
	if (epsilon->value >= F32_INFINITY && epsilon->value != F32_MINUS_ZERO)
		return npu_refuse(check, -EINVAL, epsilon,
				  "epsilon must be finite and not negative");
	if ((flags & NPU_CMD_NORM_RMS) && npu_operand_present(mean))
		return npu_refuse(check, -EINVAL, mean, "mean is given, but RMS norm has none");
	check->needs->work = npu_operand_elements(x);
	check->needs->scratch_size = offsetof(struct npu_norm_scratch, saved);
	return 0;
}

static int require_if(struct npu_check *check, bool needed, const struct npu_cmd_tensor *t)
{
	if (needed && !npu_operand_present(t))
		return npu_refuse(check, -EINVAL, t, "{this.name} is missing");
	return 0;
}

static int require_exactly_if(struct npu_check *check, bool needed, const struct npu_cmd_tensor *t)
{
	if (!needed && npu_operand_present(t))
		return npu_refuse(check, -EINVAL, t,
				  "{this.name} cannot be given with flags {flags}");
	return require_if(check, needed, t);
}

static int check_running(struct npu_check *check, const struct npu_cmd_norm *cmd)
{
	bool updates = !cmd->flags && (npu_operand_present(&cmd->running_mean) ||
				       npu_operand_present(&cmd->running_var) ||
				       npu_operand_present(&cmd->running_mean_out) ||
				       npu_operand_present(&cmd->running_var_out));
	bool reads = updates || cmd->flags == NPU_CMD_NORM_GIVEN_RUNNING;
	int ret = require_exactly_if(check, reads, &cmd->running_mean) ?:
		  require_exactly_if(check, reads, &cmd->running_var) ?:
		  require_exactly_if(check, updates, &cmd->running_mean_out) ?:
		  require_exactly_if(check, updates, &cmd->running_var_out);

	if (!ret && updates && npu_norm_extent(&cmd->x, cmd->axes) == 1)
		return npu_refuse(check, -EINVAL, &cmd->running_var_out,
				  "running_var_out needs more than one value in each group of x, {x}, for an unbiased variance");
	return ret;
}

static bool gives_inv_std(const void *command)
{
	const struct npu_cmd_norm *cmd = command;

	return cmd->flags & NPU_CMD_NORM_GIVEN_INV_STD;
}

static int check_forward(struct npu_check *check, const void *command)
{
	const struct npu_cmd_norm *cmd = command;

	if (cmd->flags & (cmd->flags - 1))
		return npu_refuse(check, -EINVAL, &cmd->flags,
				  "flags is {flags}, which has more than one bit");
	return check_common(check, cmd->flags, &cmd->x, &cmd->mean, &cmd->epsilon) ?:
	       require_if(check, gives_inv_std(cmd), &cmd->mean) ?:
	       require_if(check, gives_inv_std(cmd), &cmd->inv_std) ?:
	       check_running(check, cmd);
}

/* What it takes to sum @sum, which is dscale or dbias. */
static int check_parameter_sum(struct npu_check *check, const struct npu_cmd_norm_backward *cmd,
			       const struct npu_cmd_tensor *sum)
{
	struct npu_command_needs *needs = check->needs;

	if (!npu_operand_present(sum))
		return 0;
	needs->work = npu_max(needs->work, npu_operand_elements(sum));
	if (npu_operand_present(&cmd->inv_std) || !npu_operand_elements(&cmd->x))
		return 0;
	needs->scratch_size = offsetof(struct npu_norm_scratch, carry);
	if (npu_norm_extent(&cmd->x, ~cmd->axes & ~npu_norm_long_axes(sum)) <= NPU_NORM_BOX)
		return 0;
	needs->scratch_size = sizeof(struct npu_norm_scratch);
	if (npu_norm_extent(sum, cmd->axes) > NPU_NORM_CARRY)
		return npu_refuse(check, -E2BIG, &cmd->inv_std,
				  "inv_std is needed to sum more than 2^16 parameters over more than 2^17 groups");
	return 0;
}

static int check_backward(struct npu_check *check, const void *command)
{
	const struct npu_cmd_norm_backward *cmd = command;
	const struct npu_cmd_tensor *sum =
		npu_operand_present(&cmd->dscale) ? &cmd->dscale : &cmd->dbias;
	bool has_mean = npu_operand_present(&cmd->mean);

	if (!cmd->flags && has_mean != npu_operand_present(&cmd->inv_std))
		return npu_refuse(check, -EINVAL, has_mean ? &cmd->inv_std : &cmd->mean,
				  "only one of mean and inv_std is given");
	return check_common(check, cmd->flags, &cmd->x, &cmd->mean, &cmd->epsilon) ?:
	       npu_check_shape(check, &cmd->dbias, NPU_SHAPE_SAME, sum, 0) ?:
	       check_parameter_sum(check, cmd, sum);
}

static void plan_forward(struct npu_plan *plan)
{
	const struct npu_cmd_norm *cmd = plan->command;
	struct npu_norm_plan *norm = (void *)plan->state;
	const struct npu_cmd_tensor *const tensors[NPU_NORM_NR_ROLES] = {
		[NPU_NORM_X] = &cmd->x,
		[NPU_NORM_OUT] = &cmd->y,
		[NPU_NORM_SCALE] = &cmd->scale,
		[NPU_NORM_BIAS] = &cmd->bias,
		[NPU_NORM_MEAN] = &cmd->mean,
		[NPU_NORM_INV_STD] = &cmd->inv_std,
		[NPU_NORM_RUNNING_MEAN] = &cmd->running_mean,
		[NPU_NORM_RUNNING_VAR] = &cmd->running_var,
		[NPU_NORM_RUNNING_MEAN_OUT] = &cmd->running_mean_out,
		[NPU_NORM_RUNNING_VAR_OUT] = &cmd->running_var_out,
	};

	__builtin_memset(norm, 0, sizeof(*norm));
	norm->epsilon = &cmd->epsilon;
	norm->factor = &cmd->factor;
	norm->axes = cmd->axes;
	norm->rms = cmd->flags & NPU_CMD_NORM_RMS;
	norm->given_inv_std = cmd->flags & NPU_CMD_NORM_GIVEN_INV_STD;
	norm->given_running = cmd->flags & NPU_CMD_NORM_GIVEN_RUNNING;
	npu_norm_plan_init(plan, tensors);
}

static void plan_backward(struct npu_plan *plan)
{
	const struct npu_cmd_norm_backward *cmd = plan->command;
	struct npu_norm_plan *norm = (void *)plan->state;
	const struct npu_cmd_tensor *const tensors[NPU_NORM_NR_ROLES] = {
		[NPU_NORM_X] = &cmd->x,
		[NPU_NORM_DY] = &cmd->dy,
		[NPU_NORM_OUT] = &cmd->dx,
		[NPU_NORM_SCALE] = &cmd->scale,
		[NPU_NORM_MEAN] = &cmd->mean,
		[NPU_NORM_INV_STD] = &cmd->inv_std,
		[NPU_NORM_DSCALE] = &cmd->dscale,
		[NPU_NORM_DBIAS] = &cmd->dbias,
	};

	__builtin_memset(norm, 0, sizeof(*norm));
	norm->epsilon = &cmd->epsilon;
	norm->axes = cmd->axes;
	norm->backward = true;
	norm->rms = cmd->flags & NPU_CMD_NORM_RMS;
	norm->given_inv_std = npu_operand_present(&cmd->inv_std);
	npu_norm_plan_init(plan, tensors);
}

static u64 count_tasks(const struct npu_plan *plan, u64 index)
{
	struct npu_norm_phase phase;

	npu_norm_plan_phase((const void *)plan->state, index, &phase);
	return phase.nr_tasks;
}

static const struct npu_choice forward_flags[] = {
	{ "rms", NPU_CMD_NORM_RMS, 1 },
	{ "given-inv-std", NPU_CMD_NORM_GIVEN_INV_STD, 1 },
	{ "given-running", NPU_CMD_NORM_GIVEN_RUNNING, 1 },
	{}
};

#define NPU_COMMAND struct npu_cmd_norm
static const struct npu_field forward_fields[] = {
	NPU_INPUT(x, NPU_FLOATS, NPU_MAY_BE(y)),
	NPU_INPUT(scale, NPU_FLOATS, PARAMETER),
	NPU_INPUT(bias, NPU_FLOATS, PARAMETER),
	NPU_OUTPUT(y, NPU_FLOATS, NPU_DIMS_OF(x)),
	NPU_OUTPUT(mean, NPU_FLOATS, STATISTIC, NPU_INPUT_IF(gives_inv_std)),
	NPU_OUTPUT(inv_std, NPU_FLOATS, STATISTIC, NPU_INPUT_IF(gives_inv_std)),
	NPU_INPUT(running_mean, NPU_FLOATS, STATISTIC, NPU_MAY_BE(running_mean_out)),
	NPU_INPUT(running_var, NPU_FLOATS, STATISTIC, NPU_MAY_BE(running_var_out)),
	NPU_OUTPUT(running_mean_out, NPU_FLOATS, STATISTIC),
	NPU_OUTPUT(running_var_out, NPU_FLOATS, STATISTIC),
	NPU_FLAGS(flags, forward_flags),
	NPU_AXES(axes, x),
	NPU_SCALAR(epsilon),
	NPU_SCALAR(factor),
};

const struct npu_op npu_norm_op = {
	NPU_DESCRIPTION("norm", 1, forward_fields),
	.check = check_forward,
	.plan = plan_forward,
	.count_tasks = count_tasks,
	.run = NPU_TASK_TABLE(npu_norm_task),
};

static const struct npu_choice backward_flags[] = {
	{ "rms", NPU_CMD_NORM_RMS, 1 },
	{}
};

#undef NPU_COMMAND
#define NPU_COMMAND struct npu_cmd_norm_backward
static const struct npu_field backward_fields[] = {
	NPU_INPUT(x, NPU_FLOATS),
	NPU_INPUT(dy, NPU_FLOATS, NPU_DIMS_OF(x)),
	NPU_INPUT(scale, NPU_FLOATS, PARAMETER),
	NPU_INPUT(mean, NPU_FLOATS, STATISTIC),
	NPU_INPUT(inv_std, NPU_FLOATS, STATISTIC),
	NPU_OUTPUT(dx, NPU_FLOATS, NPU_DIMS_OF(x)),
	NPU_OUTPUT(dscale, NPU_FLOATS, PARAMETER),
	NPU_OUTPUT(dbias, NPU_FLOATS, PARAMETER),
	NPU_FLAGS(flags, backward_flags),
	NPU_AXES(axes, x),
	NPU_SCALAR(epsilon),
};

const struct npu_op npu_norm_backward_op = {
	NPU_DESCRIPTION("norm_backward", 1, backward_fields),
	.check = check_backward,
	.plan = plan_backward,
	.count_tasks = count_tasks,
	.run = NPU_TASK_TABLE(npu_norm_task),
};
