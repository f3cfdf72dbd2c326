// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The norm commands: what they accept, and the part that each operand plays. */

#include "norm.h"

#define FORWARD_FLAGS (NPU_CMD_NORM_RMS | NPU_CMD_NORM_GIVEN_INV_STD | NPU_CMD_NORM_GIVEN_RUNNING)

#define INPUT		NPU_OPERAND_FLOAT
#define OUTPUT		(NPU_OPERAND_FLOAT | NPU_OPERAND_OUTPUT)
#define OPTIONAL	NPU_OPERAND_OPTIONAL

#define F32_INFINITY	0x7f800000U
#define F32_MINUS_ZERO	0x80000000U

static int check_input(struct npu_check *check, const struct npu_cmd_tensor *x, u32 axes,
		       const struct npu_cmd_scalar *epsilon)
{
	int ret = npu_check_tensor(check, "x", x, INPUT) ?:
		  npu_check_scalar(check, "epsilon", epsilon);

	if (ret)
		return ret;
	if (axes >> x->rank)
		return npu_refuse(check, -EINVAL, "axes", "names a dim beyond the rank of x");
	if (epsilon->value >= F32_INFINITY && epsilon->value != F32_MINUS_ZERO)
		return npu_refuse(check, -EINVAL, "epsilon", "must be finite and not negative");
	check->needs->work = npu_operand_elements(x);
	check->needs->scratch_size = offsetof(struct npu_norm_scratch, saved);
	return 0;
}

static int check_like_x(struct npu_check *check, const char *name, const struct npu_cmd_tensor *t,
			u32 flags, const struct npu_cmd_tensor *x)
{
	return npu_check_tensor(check, name, t, flags) ?: npu_check_same_dims(check, name, t, x);
}

static int check_parameter(struct npu_check *check, const char *name,
			   const struct npu_cmd_tensor *t, u32 flags,
			   const struct npu_cmd_tensor *x)
{
	return npu_check_tensor(check, name, t, flags | OPTIONAL) ?:
	       npu_check_broadcasts(check, name, t, x);
}

static int check_statistic(struct npu_check *check, const char *name,
			   const struct npu_cmd_tensor *t, u32 flags,
			   const struct npu_cmd_tensor *x, u32 axes)
{
	int ret = npu_check_tensor(check, name, t, flags);

	if (ret || !npu_operand_present(t))
		return ret;
	if (t->rank != x->rank)
		return npu_refuse(check, -EINVAL, name, "has the wrong rank");
	for (u32 i = 0; i < x->rank; i++)
		if (t->dims[i] != (axes >> i & 1 ? 1 : x->dims[i]))
			return npu_refuse(check, -EINVAL, name,
					  "must have the dims of x, with 1 on the reduced axes");
	return 0;
}

static int check_rms(struct npu_check *check, u32 flags, const struct npu_cmd_tensor *mean)
{
	if ((flags & NPU_CMD_NORM_RMS) && npu_operand_present(mean))
		return npu_refuse(check, -EINVAL, "mean", "cannot be given for an RMS norm");
	return 0;
}

static int check_running(struct npu_check *check, const struct npu_cmd_norm *cmd)
{
	const struct npu_cmd_tensor *const tensors[] = {
		&cmd->running_mean, &cmd->running_var, &cmd->running_mean_out, &cmd->running_var_out
	};
	static const char *const names[] = {
		"running_mean", "running_var", "running_mean_out", "running_var_out"
	};
	bool updates = false;

	for (u32 i = 0; i < ARRAY_SIZE(tensors) && !cmd->flags; i++)
		updates |= npu_operand_present(tensors[i]);
	for (u32 i = 0; i < ARRAY_SIZE(tensors); i++) {
		bool input = i < 2;
		bool wanted = updates || (input && cmd->flags == NPU_CMD_NORM_GIVEN_RUNNING);
		int ret;

		if (!wanted && npu_operand_present(tensors[i]))
			return npu_refuse(check, -EINVAL, names[i],
					  "cannot be given with these flags");
		ret = check_statistic(check, names[i], tensors[i],
				      (input ? INPUT : OUTPUT) | (wanted ? 0 : OPTIONAL), &cmd->x,
				      cmd->axes);
		if (ret)
			return ret;
	}
	if (updates && npu_norm_extent(&cmd->x, cmd->axes) == 1)
		return npu_refuse(check, -EINVAL, "running_var_out",
				  "needs more than one value in each group for an unbiased variance");
	return 0;
}

static int check_forward(struct npu_check *check, const void *command)
{
	const struct npu_cmd_norm *cmd = command;
	u32 saved = cmd->flags & NPU_CMD_NORM_GIVEN_INV_STD ? INPUT : OUTPUT | OPTIONAL;

	if (cmd->flags & ~FORWARD_FLAGS)
		return npu_refuse(check, -EINVAL, "flags", "has an unknown bit");
	if (cmd->flags & (cmd->flags - 1))
		return npu_refuse(check, -EINVAL, "flags", "has more than one bit");
	return check_input(check, &cmd->x, cmd->axes, &cmd->epsilon) ?:
	       npu_check_scalar(check, "factor", &cmd->factor) ?:
	       check_parameter(check, "scale", &cmd->scale, INPUT, &cmd->x) ?:
	       check_parameter(check, "bias", &cmd->bias, INPUT, &cmd->x) ?:
	       check_like_x(check, "y", &cmd->y, OUTPUT, &cmd->x) ?:
	       check_rms(check, cmd->flags, &cmd->mean) ?:
	       check_statistic(check, "mean", &cmd->mean, saved, &cmd->x, cmd->axes) ?:
	       check_statistic(check, "inv_std", &cmd->inv_std, saved, &cmd->x, cmd->axes) ?:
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
		return npu_refuse(check, -E2BIG, "inv_std",
				  "is needed to sum more than 2^16 parameters over more than 2^17 groups");
	return 0;
}

static int check_backward(struct npu_check *check, const void *command)
{
	const struct npu_cmd_norm_backward *cmd = command;
	bool has_mean = npu_operand_present(&cmd->mean);
	bool needs_mean = npu_operand_present(&cmd->inv_std) && !cmd->flags;
	const struct npu_cmd_tensor *sum =
		npu_operand_present(&cmd->dscale) ? &cmd->dscale : &cmd->dbias;

	if (cmd->flags & ~NPU_CMD_NORM_RMS)
		return npu_refuse(check, -EINVAL, "flags", "has a bit other than RMS");
	return check_input(check, &cmd->x, cmd->axes, &cmd->epsilon) ?:
	       check_like_x(check, "dy", &cmd->dy, INPUT, &cmd->x) ?:
	       check_parameter(check, "scale", &cmd->scale, INPUT, &cmd->x) ?:
	       check_rms(check, cmd->flags, &cmd->mean) ?:
	       check_statistic(check, "mean", &cmd->mean, INPUT | (needs_mean ? 0 : OPTIONAL),
			       &cmd->x, cmd->axes) ?:
	       check_statistic(check, "inv_std", &cmd->inv_std, INPUT | (has_mean ? 0 : OPTIONAL),
			       &cmd->x, cmd->axes) ?:
	       check_like_x(check, "dx", &cmd->dx, OUTPUT, &cmd->x) ?:
	       check_parameter(check, "dscale", &cmd->dscale, OUTPUT, &cmd->x) ?:
	       check_parameter(check, "dbias", &cmd->dbias, OUTPUT, &cmd->x) ?:
	       npu_check_same_dims(check, "dbias", &cmd->dbias, sum) ?:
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

const struct npu_op npu_norm_op = {
	.name = "norm",
	.size = sizeof(struct npu_cmd_norm),
	.check = check_forward,
	.plan = plan_forward,
	.count_tasks = count_tasks,
	.run = NPU_TASK_TABLE(npu_norm_task),
};

const struct npu_op npu_norm_backward_op = {
	.name = "norm backward",
	.size = sizeof(struct npu_cmd_norm_backward),
	.check = check_backward,
	.plan = plan_backward,
	.count_tasks = count_tasks,
	.run = NPU_TASK_TABLE(npu_norm_task),
};
