// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/ops/fill/fill.h"
#include "pad.h"

_Static_assert(sizeof(struct npu_pad_state) <= NPU_PLAN_STATE, "the state must fit");

static int pad_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_pad *cmd = command;
	int ret;

	ret = npu_check_tensor(check, "src", &cmd->src, 0) ?:
	      npu_check_tensor(check, "dst", &cmd->dst, NPU_OPERAND_OUTPUT);
	if (ret)
		return ret;
	if (cmd->dst.dtype != cmd->src.dtype)
		return npu_refuse(check, -EINVAL, "dst", "must have the type of src");
	if (cmd->dst.rank != cmd->src.rank)
		return npu_refuse(check, -EINVAL, "dst", "must have the rank of src");
	for (u32 dim = cmd->dst.rank; dim < NPU_CMD_MAX_RANK; dim++)
		if (cmd->before[dim])
			return npu_refuse(check, -EINVAL, "before", "must be zero beyond the rank");
	check->needs->work = npu_operand_elements(&cmd->dst);
	return npu_check_fill_value(check, cmd->value, &cmd->dst);
}

static s64 bounded(s64 value, s64 low, s64 high)
{
	return value < low ? low : value > high ? high : value;
}

static struct npu_pad_range find_range(const struct npu_cmd_pad *cmd, u32 dim)
{
	s64 from = (s64)cmd->src.dims[dim], to = (s64)cmd->dst.dims[dim];
	s64 before = bounded(cmd->before[dim], -from, to);

	return (struct npu_pad_range){ bounded(before, 0, to), bounded(before + from, 0, to) };
}

/* Put a dim outside those of the walk, or merge it with the last if that has no padding. */
static void append_dim(struct npu_pad_state *state, const struct npu_cmd_pad *cmd, u32 dim)
{
	struct npu_walk *walk = &state->tiling.walk;
	struct npu_pad_range range = find_range(cmd, dim);
	u64 size = npu_element_size(cmd->dst.dtype);
	u64 to = cmd->dst.strides[dim] * size, from = npu_operand_stride(&cmd->src, dim) * size;
	u32 at = walk->rank;
	u64 inner = 1;

	if (at && state->ranges[at - 1].end - state->ranges[at - 1].begin == walk->dims[at - 1] &&
	    to == walk->strides[at - 1][0] * walk->dims[at - 1] &&
	    from == walk->strides[at - 1][1] * walk->dims[at - 1]) {
		inner = walk->dims[--at];
	} else {
		walk->strides[at][0] = to;
		walk->strides[at][1] = from;
		walk->rank++;
	}
	walk->dims[at] = inner * cmd->dst.dims[dim];
	state->ranges[at] = (struct npu_pad_range){ inner * range.begin, inner * range.end };
}

static void pad_plan(struct npu_plan *plan)
{
	const struct npu_cmd_pad *cmd = plan->command;
	const struct npu_cmd_tensor *dst = &cmd->dst, *operands[] = { dst, &cmd->src };
	struct npu_pad_state *state = (void *)plan->state;
	struct npu_tiling *tiling = &state->tiling;
	u32 order[NPU_CMD_MAX_RANK], rank = 0, crossed;
	bool disjoint = false;

	plan->nr_phases = 1;
	npu_tiling_bind(tiling, plan, operands, 2);
	state->origin = 0;
	for (u32 dim = 0; dim < dst->rank; dim++) {
		struct npu_pad_range range = find_range(cmd, dim);
		u32 at = rank;

		disjoint |= range.begin == range.end;
		state->origin -= (u64)cmd->before[dim] * npu_operand_stride(&cmd->src, dim);
		if (dst->dims[dim] <= 1)
			continue;
		for (rank++; at && dst->strides[order[at - 1]] > dst->strides[dim]; at--)
			order[at] = order[at - 1];
		order[at] = dim;
	}
	state->origin *= npu_element_size(dst->dtype);

	/* Start from one element, which is all there is if no dim is longer. */
	npu_walk_init(&tiling->walk, 0, operands, 2);
	state->ranges[0] = (struct npu_pad_range){ 0, 1 };
	state->ranges[1] = state->ranges[0];
	tiling->walk.rank = !rank;
	tiling->walk.count = npu_operand_elements(dst);
	for (u32 i = 0; i < rank; i++)
		append_dim(state, cmd, order[i]);
	if (disjoint)
		state->ranges[0].end = state->ranges[0].begin;

	crossed = npu_tiling_cross(tiling);
	if (crossed) {
		struct npu_pad_range rows = state->ranges[crossed];

		state->ranges[crossed] = state->ranges[1];
		state->ranges[1] = rows;
	}
	npu_tiling_cut(tiling, crossed ? NPU_TILE_EDGE : NPU_TILE_ELEMENTS, NPU_EFFORT_NONE);
}

const struct npu_op npu_pad_op = {
	.name = "pad",
	.size = sizeof(struct npu_cmd_pad),
	.check = pad_check,
	.plan = pad_plan,
	.count_tasks = npu_tiling_count_tasks,
	.run = NPU_TASK_TABLE(npu_pad_task),
};
