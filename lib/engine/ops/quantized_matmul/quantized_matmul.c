// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul on a weight of 8 or 4 bits: its checks. The GEMM core plans it. */

#include "engine/core/describe.h"
#include "quantized_matmul.h"

static const struct npu_choice widths[] = {
	{ "8", 8, 2 },
	{ "4", 4, 2 },
	{}
};

#define NPU_COMMAND struct npu_cmd_quantized_matmul
static const struct npu_field fields[] = {
	NPU_CHOICE(bits, widths),
	NPU_NUMBER(group, u32),
	NPU_INPUT(a, NPU_FLOATS),
	NPU_INPUT(b, NPU_TYPE(I8) | NPU_TYPE(U8)),
	NPU_INPUT(scale, NPU_FLOATS),
	NPU_INPUT(bias, NPU_FLOATS, NPU_OPTIONAL, NPU_BROADCASTS_TO(out)),
	NPU_OUTPUT(out, NPU_FLOATS),
};

static struct npu_gemm_problem problem_of(const struct npu_cmd_quantized_matmul *cmd)
{
	static const struct npu_cmd_tensor absent;
	static const struct npu_cmd_scalar one;

	return (struct npu_gemm_problem){
		.operands = {
			[NPU_GEMM_OUT] = &cmd->out,
			[NPU_GEMM_A] = &cmd->a,
			[NPU_GEMM_BIAS] = &cmd->bias,
			[NPU_GEMM_RESIDUAL] = &absent,
			[NPU_GEMM_B] = &cmd->b,
		},
		.alpha = &one,
		.beta = &one,
		.b_bits = cmd->bits,
	};
}

static int require_dims(struct npu_check *check, const struct npu_cmd_tensor *tensor, u64 rows,
			u64 cols)
{
	if (tensor->rank == 2 && tensor->dims[0] == rows && tensor->dims[1] == cols)
		return 0;
	check->why->numbers[0] = rows;
	check->why->numbers[1] = cols;
	return npu_refuse(check, -EINVAL, tensor,
			  "{this.name} is {this}, but must be {0}x{1} for a of {a}, {bits} bits and group {group}");
}

static int quantized_matmul_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_quantized_matmul *cmd = command;
	const struct npu_gemm_problem problem = problem_of(cmd);
	u64 k = cmd->a.dims[1], n = cmd->b.dims[1];
	int ret;

	if (cmd->a.rank != 2 || cmd->b.rank != 2)
		return npu_refuse(check, -EINVAL, cmd->a.rank != 2 ? &cmd->a : &cmd->b,
				  "a is {a} and b is {b}, but both need rank 2");
	if (cmd->b.dtype != (cmd->bits == 8 ? NPU_DTYPE_I8 : NPU_DTYPE_U8))
		return npu_refuse(check, -EINVAL, &cmd->b,
				  "b is {b.type} with {bits} bits, but 8 bits are i8 and 4 bits are u8");
	if (cmd->group % NPU_GEMM_GROUP)
		return npu_refuse(check, -EOPNOTSUPP, &cmd->group,
				  "group is {group}, but must be a multiple of 32");
	ret = require_dims(check, &cmd->b, npu_div_up(k, 8 / cmd->bits), n) ?:
	      require_dims(check, &cmd->scale, cmd->group ? npu_div_up(k, cmd->group) : 1, n) ?:
	      require_dims(check, &cmd->out, cmd->a.dims[0], n);
	if (ret)
		return ret;
	check->needs->work = npu_gemm_work(&problem);
	check->needs->scratch_size = npu_gemm_scratch_size(&problem);
	return 0;
}

static void quantized_matmul_plan(struct npu_plan *plan)
{
	const struct npu_gemm_problem problem = problem_of(plan->command);

	npu_gemm_plan(plan, &problem);
}

const struct npu_op npu_quantized_matmul_op = {
	NPU_DESCRIPTION("quantized_matmul", 2, fields),
	.weight = NPU_AT(b),
	.check = quantized_matmul_check,
	.plan = quantized_matmul_plan,
	.count_tasks = npu_gemm_count_tasks,
	.run = NPU_TASK_TABLE(npu_quantized_matmul_task),
};
