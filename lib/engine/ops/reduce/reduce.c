// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reduce: its checks and its plan. */

#include "engine/core/describe.h"
#include "engine/kernels/patch.h"
#include "reduce.h"

/* Beside its elements, the costs of a unit and of each run of elements, as in patch.h. */
#define UNIT_COST	1024U
#define RUN_COST	256U

_Static_assert(sizeof(struct npu_reduce_state) <= NPU_PLAN_STATE, "the state must fit");

static const struct npu_choice kinds[] = {
	{ "sum", NPU_CMD_REDUCE_SUM, 2 },
	{ "mean", NPU_CMD_REDUCE_MEAN, 2 },
	{ "max", NPU_CMD_REDUCE_MAX, 2 },
	{ "min", NPU_CMD_REDUCE_MIN, 2 },
	{ "argmax", NPU_CMD_REDUCE_ARGMAX, 2 },
	{ "argmax-last", NPU_CMD_REDUCE_ARGMAX_LAST, 2 },
	{}
};

#define NPU_COMMAND struct npu_cmd_reduce
static const struct npu_field fields[] = {
	NPU_CHOICE(kind, kinds),
	NPU_AXES(axes, x),
	NPU_INPUT(x, NPU_FLOATS | NPU_INTEGERS),
	NPU_OUTPUT(out, NPU_FLOATS | NPU_INTEGERS, NPU_REDUCES(x, axes)),
};

static int check_index(struct npu_check *check, const struct npu_cmd_reduce *cmd)
{
	u64 length;

	if (!cmd->axes || (cmd->axes & (cmd->axes - 1)))
		return npu_refuse(check, -EINVAL, &cmd->axes,
				  "axes is {axes}, but an index is found along exactly one");
	length = cmd->x.dims[__builtin_ctz(cmd->axes)];
	if (!length)
		return npu_refuse(check, -EINVAL, &cmd->x,
				  "x is {x}, so it has no greatest element");
	if (cmd->out.dtype != NPU_DTYPE_I64 &&
	    (cmd->out.dtype != NPU_DTYPE_I32 || length > 1ULL << 31))
		return npu_refuse(check, -EOPNOTSUPP, &cmd->out,
				  "out is {out.type}, but an index must be i64, or i32 if it fits");
	return 0;
}

static int reduce_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_reduce *cmd = command;

	check->needs->work = npu_max(check->needs->work, npu_operand_elements(&cmd->x));
	check->needs->scratch_size = NPU_REDUCE_ROUND * sizeof(struct npu_reduce_totals);
	if (npu_reduce_finds_index(cmd))
		return check_index(check, cmd);
	if (npu_element_is_float(cmd->x.dtype) != npu_element_is_float(cmd->out.dtype))
		return npu_refuse(check, -EOPNOTSUPP, &cmd->out,
				  "x is {x.type} and out is {out.type}, but both must be float or both integer");
	return 0;
}

/* The cost of an element, when the elements are taken in the order of the first dim of @walk. */
static u64 element_cost(const struct npu_cmd_reduce *cmd, const struct npu_walk *walk)
{
	bool in_vectors = npu_element_is_float(cmd->x.dtype) && !npu_reduce_finds_index(cmd) &&
			  walk->strides[0][0] == npu_element_size(cmd->x.dtype);

	return (in_vectors ? 1 : NPU_EFFORT_SCALAR) + npu_min(walk->strides[0][0], NPU_MISS_COST) +
	       npu_div_up(RUN_COST, npu_max(npu_min(walk->dims[0], NPU_REDUCE_LANES), 1));
}

static void reduce_plan(struct npu_plan *plan)
{
	const struct npu_cmd_reduce *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->x, &cmd->out };
	struct npu_reduce_state *state = (void *)plan->state;
	const struct npu_walk *kept = &state->kept, *reduced = &state->reduced;
	u64 cost, fixed;

	npu_walk_init(&state->kept, ~cmd->axes, operands, 2);
	npu_walk_init(&state->reduced, cmd->axes, operands, 1);
	state->across = element_cost(cmd, kept) < element_cost(cmd, reduced);
	state->width = state->across ? npu_max(npu_min(kept->dims[0], NPU_REDUCE_LANES), 1) : 1;
	state->run_units = npu_div_up(kept->dims[0], state->width);
	state->nr_units = kept->count ? kept->count / kept->dims[0] * state->run_units : 0;

	cost = state->width * element_cost(cmd, state->across ? kept : reduced);
	fixed = UNIT_COST + state->width * NPU_MISS_COST;
	state->segment = npu_max(npu_min(NPU_TASK_COST / cost, reduced->count), 1);
	state->nr_segments = npu_max(npu_div_up(reduced->count, state->segment), 1);
	state->task_units = npu_max(NPU_TASK_COST / (state->segment * cost + fixed), 1);
	state->round_units = state->nr_segments > 1 ? NPU_REDUCE_ROUND :
						      npu_max(state->nr_units, 1);
	plan->nr_phases =
		npu_max(npu_div_up(state->nr_units, state->round_units) * state->nr_segments, 1);
}

static u64 reduce_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct npu_reduce_state *state = (const void *)plan->state;
	u64 first;

	return npu_max(npu_div_up(npu_reduce_round(state, phase, &first), state->task_units), 1);
}

const struct npu_op npu_reduce_op = {
	NPU_DESCRIPTION("reduce", 2, fields),
	.check = reduce_check,
	.plan = reduce_plan,
	.count_tasks = reduce_count_tasks,
	.run = NPU_TASK_TABLE(npu_reduce_task),
};
