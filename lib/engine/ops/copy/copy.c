// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "copy.h"
#include "engine/core/describe.h"

#define TILE NPU_CMD_NZ_TILE

_Static_assert(sizeof(struct npu_copy_state) <= NPU_PLAN_STATE, "the state must fit");

#define NPU_COMMAND struct npu_cmd_copy
static const struct npu_field fields[] = {
	NPU_INPUT(src, NPU_ANY_TYPE, NPU_ANY_LAYOUT, NPU_BROADCASTS_TO(dst)),
	NPU_OUTPUT(dst, NPU_ANY_TYPE, NPU_ANY_LAYOUT),
};

static bool converts_in_vectors(const struct npu_cmd_copy *cmd)
{
	return npu_element_is_float(cmd->src.dtype) && npu_element_is_float(cmd->dst.dtype);
}

static int copy_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_copy *cmd = command;
	const struct npu_cmd_tensor *src = &cmd->src, *dst = &cmd->dst;

	for (u32 dim = npu_operand_strided_rank(src); dim < src->rank; dim++)
		if (src->dims[dim] != dst->dims[dim])
			return npu_refuse(check, -EINVAL, src,
					  "src is {src} and NZ, so its last two dims cannot broadcast to dst, {dst}");
	if (src->dtype != dst->dtype && !converts_in_vectors(cmd))
		return npu_check_since(check, 2, dst);
	return 0;
}

/*
 * The corners of NZ tiles lie evenly spaced, as if by strides. Those go into the walk, and the
 * grid is cut at such corners only.
 */
static void plan_tiled(struct npu_copy_state *state, const struct npu_plan *plan,
		       const struct npu_cmd_tensor *const *operands, enum npu_patch_effort effort)
{
	struct npu_grid *grid = &state->grid;
	struct npu_walk *walk = &grid->walk;
	u32 lead = operands[0]->layout != NPU_LAYOUT_ND ? operands[0]->layout : operands[1]->layout;
	u32 batch = operands[0]->rank - 2U, turn = lead == NPU_LAYOUT_NZ_T;
	bool packs_rows;

	npu_grid_bind(grid, plan, operands, 2);
	npu_walk_init(walk, (1U << batch) - 1, operands, 2);
	npu_grid_prepend(grid, operands, batch + turn);
	npu_grid_prepend(grid, operands, batch + !turn);
	for (u32 i = 0; i < 2; i++) {
		u64 size = npu_element_size(operands[i]->dtype);
		u32 across = operands[i]->layout != lead;

		if (operands[i]->layout == NPU_LAYOUT_ND)
			continue;
		state->layouts[i] = across ? NPU_LAYOUT_NZ_T : NPU_LAYOUT_NZ;
		walk->strides[across][i] = npu_round_up(walk->dims[!across], TILE) * size;
		walk->strides[!across][i] = TILE * size;
	}
	/* Rows a power of two apart evict each other, so read no more at once than an NZ tile has. */
	packs_rows = operands[1]->layout == NPU_LAYOUT_ND &&
		     walk->strides[0][1] == npu_element_size(operands[1]->dtype);
	npu_grid_cut(grid, packs_rows ? NPU_PATCH_ELEMENTS / TILE : NPU_PATCH_EDGE, effort);
}

static void copy_plan(struct npu_plan *plan)
{
	const struct npu_cmd_copy *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->dst, &cmd->src };
	struct npu_copy_state *state = (void *)plan->state;
	enum npu_patch_effort effort = NPU_EFFORT_NONE;

	if (cmd->dst.dtype != cmd->src.dtype)
		effort = converts_in_vectors(cmd) ? NPU_EFFORT_ARITHMETIC : NPU_EFFORT_SCALAR;
	plan->nr_phases = 1;
	state->layouts[0] = NPU_LAYOUT_ND;
	state->layouts[1] = NPU_LAYOUT_ND;
	if (cmd->dst.layout != NPU_LAYOUT_ND || cmd->src.layout != NPU_LAYOUT_ND)
		plan_tiled(state, plan, operands, effort);
	else
		npu_grid_init(&state->grid, plan, operands, 2, effort);
}

const struct npu_op npu_copy_op = {
	NPU_DESCRIPTION("copy", 1, fields),
	.check = copy_check,
	.plan = copy_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_TASK_TABLE(npu_copy_task),
};
