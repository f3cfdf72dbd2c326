// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/core/describe.h"
#include "pad.h"

_Static_assert(sizeof(struct npu_pad_state) <= NPU_PLAN_STATE, "the state must fit");

/* If nothing is added in front or cropped there, the elements of src stay where they are. */
static bool is_unshifted(const void *command)
{
	const struct npu_cmd_pad *cmd = command;

	for (u32 dim = 0; dim < NPU_CMD_MAX_RANK; dim++)
		if (cmd->before[dim])
			return false;
	return true;
}

#define NPU_COMMAND struct npu_cmd_pad
static const struct npu_field fields[] = {
	NPU_INPUT(src, NPU_ANY_TYPE, NPU_MAY_START_AT(dst, is_unshifted)),
	NPU_OUTPUT(dst, NPU_ANY_TYPE, NPU_TYPE_OF(src)),
	NPU_PER_DIM(before, dst),
	NPU_ELEMENT(value, dst),
};

static int pad_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_pad *cmd = command;

	if (cmd->dst.rank != cmd->src.rank)
		return npu_refuse(check, -EINVAL, &cmd->dst,
				  "src is {src} but dst is {dst}, of another rank");
	return 0;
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
	struct npu_walk *walk = &state->grid.walk;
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
	struct npu_grid *grid = &state->grid;
	u32 order[NPU_CMD_MAX_RANK], rank = 0, crossed;
	bool disjoint = false;

	plan->nr_phases = 1;
	npu_grid_bind(grid, plan, operands, 2);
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
	npu_walk_init(&grid->walk, 0, operands, 2);
	state->ranges[0] = (struct npu_pad_range){ 0, 1 };
	state->ranges[1] = state->ranges[0];
	grid->walk.rank = !rank;
	grid->walk.count = npu_operand_elements(dst);
	for (u32 i = 0; i < rank; i++)
		append_dim(state, cmd, order[i]);
	if (disjoint)
		state->ranges[0].end = state->ranges[0].begin;

	crossed = npu_grid_cross(grid);
	if (crossed) {
		struct npu_pad_range rows = state->ranges[crossed];

		state->ranges[crossed] = state->ranges[1];
		state->ranges[1] = rows;
	}
	npu_grid_cut(grid, crossed ? NPU_PATCH_EDGE : NPU_PATCH_ELEMENTS, NPU_EFFORT_NONE);
}

const struct npu_op npu_pad_op = {
	NPU_DESCRIPTION("pad", 1, fields),
	.check = pad_check,
	.plan = pad_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_TASK_TABLE(npu_pad_task),
};
