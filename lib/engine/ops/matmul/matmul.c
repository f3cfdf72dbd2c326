// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul: its checks. The GEMM core does the rest. */

#include "engine/core/describe.h"
#include "engine/kernels/gemm/gemm.h"

/* The dim that is @back places from the end, counting from 1. A missing dim is 1. */
static u64 dim_from_end(const struct npu_cmd_tensor *t, u32 back)
{
	return back <= t->rank ? t->dims[t->rank - back] : 1;
}

/* Put the dims of a @ b into the refusal, to be shown if out differs. */
static int find_product(struct npu_check *check, const struct npu_cmd_matmul *cmd)
{
	const struct npu_cmd_tensor *a = &cmd->a, *b = &cmd->b;
	u32 rank = npu_max(npu_max(a->rank, b->rank), cmd->out.rank);
	u64 *dims = check->why->numbers;

	if (a->rank < 2 || b->rank < 2)
		return npu_refuse(check, -EINVAL, a->rank < 2 ? a : b,
				  "a is {a} and b is {b}, but both need rank 2 or more");
	if (dim_from_end(a, 1) != dim_from_end(b, 2))
		return npu_refuse(check, -EINVAL, b, "a is {a} but b is {b}");
	check->why->rank = rank;
	dims[rank - 1] = dim_from_end(b, 1);
	dims[rank - 2] = dim_from_end(a, 2);
	for (u32 back = 3; back <= rank; back++) {
		u64 of_a = dim_from_end(a, back), of_b = dim_from_end(b, back);

		if (of_a != of_b && of_a != 1 && of_b != 1)
			return npu_refuse(check, -EINVAL, b,
					  "a is {a} but b is {b}, whose batch dims do not broadcast");
		dims[rank - back] = of_a == 1 ? of_b : of_a;
	}
	return 0;
}

static int check_product(struct npu_check *check, const void *command)
{
	const struct npu_cmd_matmul *cmd = command;
	const struct npu_cmd_tensor *out = &cmd->out;
	const u64 *dims = check->why->numbers;
	int ret = find_product(check, cmd);
	bool fits;

	if (ret)
		return ret;
	fits = out->rank == check->why->rank;
	/* A batch dim of 1 in the product broadcasts to that of out. */
	for (u32 i = 0; fits && i < out->rank; i++)
		fits = out->dims[i] == dims[i] || (i + 2 < out->rank && dims[i] == 1);
	if (!fits)
		return npu_refuse(check, -EINVAL, out,
				  "a is {a} and b is {b}, so out must be {dims}, not {out}");
	if (cmd->a.rank != out->rank || cmd->b.rank != out->rank)
		return npu_refuse(check, -EINVAL, out,
				  "a is {a}, b is {b} and out is {out}, but they must have one rank");
	return 0;
}

static const struct npu_choice matmul_flags[] = {
	{ "activate_last", NPU_CMD_MATMUL_ACTIVATE_LAST, 2 },
	{}
};

#define NPU_COMMAND struct npu_cmd_matmul
static const struct npu_field fields[] = {
	NPU_INPUT(a, NPU_FLOATS),
	NPU_INPUT(b, NPU_FLOATS, NPU_ANY_LAYOUT, NPU_RULE(check_product)),
	NPU_INPUT(bias, NPU_FLOATS, NPU_OPTIONAL, NPU_BROADCASTS_TO(out)),
	NPU_INPUT(residual, NPU_FLOATS, NPU_OPTIONAL, NPU_BROADCASTS_TO(out), NPU_MAY_BE(out)),
	NPU_OUTPUT(out, NPU_FLOATS),
	NPU_SCALAR(alpha),
	NPU_SCALAR(beta),
	NPU_ACTIVATION_FUNC(activation),
	{ .name = "flags", .offset = NPU_AT(pad), .size = sizeof(u32), .kind = NPU_FIELD_FLAGS,
	  .choices = matmul_flags },
};

static struct npu_gemm_problem problem_of(const struct npu_cmd_matmul *cmd)
{
	return (struct npu_gemm_problem){
		.operands = {
			[NPU_GEMM_OUT] = &cmd->out,
			[NPU_GEMM_A] = &cmd->a,
			[NPU_GEMM_BIAS] = &cmd->bias,
			[NPU_GEMM_RESIDUAL] = &cmd->residual,
			[NPU_GEMM_B] = &cmd->b,
		},
		.alpha = &cmd->alpha,
		.beta = &cmd->beta,
		.activation = cmd->activation,
		.activates_last = cmd->pad & NPU_CMD_MATMUL_ACTIVATE_LAST,
	};
}

static int matmul_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_matmul *cmd = command;
	const struct npu_gemm_problem problem = problem_of(cmd);

	if (cmd->a.dtype != cmd->b.dtype && cmd->a.dtype != NPU_DTYPE_F32 &&
	    cmd->b.dtype != NPU_DTYPE_F32)
		return npu_refuse(check, -EOPNOTSUPP, &cmd->b,
				  "a is {a.type} and b is {b.type}, but f16 does not mix with bf16");
	check->needs->work = npu_gemm_work(&problem);
	check->needs->scratch_size = npu_gemm_scratch_size(&problem);
	return 0;
}

static void matmul_plan(struct npu_plan *plan)
{
	const struct npu_gemm_problem problem = problem_of(plan->command);

	npu_gemm_plan(plan, &problem);
}

const struct npu_op npu_matmul_op = {
	NPU_DESCRIPTION("matmul", 1, fields),
	.weight = NPU_AT(b),
	.check = matmul_check,
	.plan = matmul_plan,
	.count_tasks = npu_gemm_count_tasks,
	.run = NPU_TASK_TABLE(npu_gemm_task),
};
