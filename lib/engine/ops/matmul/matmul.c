// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul: its checks. matmul_plan.c cuts it into tasks. */

#include "engine/core/func.h"
#include "matmul.h"

static int check_operands(struct npu_check *check, const struct npu_cmd_matmul *cmd)
{
	const u32 optional = NPU_OPERAND_FLOAT | NPU_OPERAND_OPTIONAL;

	return npu_check_scalar(check, "alpha", &cmd->alpha) ?:
	       npu_check_scalar(check, "beta", &cmd->beta) ?:
	       npu_check_tensor(check, "a", &cmd->a, NPU_OPERAND_FLOAT) ?:
	       npu_check_tensor(check, "b", &cmd->b, NPU_OPERAND_FLOAT | NPU_OPERAND_TILED) ?:
	       npu_check_tensor(check, "bias", &cmd->bias, optional) ?:
	       npu_check_tensor(check, "residual", &cmd->residual, optional) ?:
	       npu_check_tensor(check, "out", &cmd->out, NPU_OPERAND_FLOAT | NPU_OPERAND_OUTPUT);
}

static int check_batch(struct npu_check *check, const char *name, const struct npu_cmd_tensor *t,
		       const struct npu_cmd_tensor *out)
{
	if (t->rank != out->rank)
		return npu_refuse(check, -EINVAL, name, "has the wrong rank");
	for (u32 i = 0; i + 2 < t->rank; i++)
		if (t->dims[i] != out->dims[i] && t->dims[i] != 1)
			return npu_refuse(check, -EINVAL, name,
					  "has batch dims that do not broadcast");
	return 0;
}

static int check_shapes(struct npu_check *check, const struct npu_cmd_matmul *cmd)
{
	u32 row = cmd->out.rank - 2U, col = cmd->out.rank - 1U;
	int ret;

	if (cmd->out.rank < 2)
		return npu_refuse(check, -EINVAL, "out", "has a rank below 2");
	ret = check_batch(check, "a", &cmd->a, &cmd->out) ?:
	      check_batch(check, "b", &cmd->b, &cmd->out);
	if (ret)
		return ret;
	if (cmd->b.dims[row] != cmd->a.dims[col])
		return npu_refuse(check, -EINVAL, "b", "must have as many rows as a has columns");
	if (cmd->out.dims[row] != cmd->a.dims[row] || cmd->out.dims[col] != cmd->b.dims[col])
		return npu_refuse(check, -EINVAL, "out",
				  "must have the rows of a and the columns of b");
	return npu_check_broadcasts(check, "bias", &cmd->bias, &cmd->out) ?:
	       npu_check_broadcasts(check, "residual", &cmd->residual, &cmd->out);
}

static int matmul_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_matmul *cmd = command;
	int ret;

	if (cmd->pad)
		return npu_refuse(check, -EINVAL, "pad", "is not zero");
	if (npu_func_operands(cmd->activation) != 1)
		return npu_refuse(check, -EINVAL, "activation", "is no function of one operand");
	ret = check_operands(check, cmd) ?: check_shapes(check, cmd);
	if (ret)
		return ret;
	if (cmd->a.dtype != cmd->b.dtype && cmd->a.dtype != NPU_DTYPE_F32 &&
	    cmd->b.dtype != NPU_DTYPE_F32)
		return npu_refuse(check, -EOPNOTSUPP, "a and b", "mix f16 with bf16");
	if (__builtin_mul_overflow(npu_operand_elements(&cmd->out),
				   npu_max(cmd->a.dims[cmd->a.rank - 1], 1), &check->needs->work))
		check->needs->work = ~0ULL;
	check->needs->scratch_size = npu_matmul_scratch_size(cmd);
	return 0;
}

const struct npu_op npu_matmul_op = {
	.name = "matmul",
	.size = sizeof(struct npu_cmd_matmul),
	.check = matmul_check,
	.plan = npu_matmul_make_plan,
	.count_tasks = npu_matmul_count_tasks,
	.run = NPU_TASK_TABLE(npu_matmul_task),
};
