// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "copy.h"

#define TILE NPU_CMD_NZ_TILE

_Static_assert(sizeof(struct npu_copy_state) <= NPU_PLAN_STATE, "the state must fit");

static int copy_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_copy *cmd = command;
	const struct npu_cmd_tensor *src = &cmd->src, *dst = &cmd->dst;
	int ret;

	ret = npu_check_tensor(check, "src", src, NPU_OPERAND_TILED) ?:
	      npu_check_tensor(check, "dst", dst, NPU_OPERAND_TILED | NPU_OPERAND_OUTPUT) ?:
	      npu_check_broadcasts(check, "src", src, dst);
	if (ret)
		return ret;
	if (src->layout != NPU_LAYOUT_ND && (src->dims[src->rank - 1] != dst->dims[dst->rank - 1] ||
					     src->dims[src->rank - 2] != dst->dims[dst->rank - 2]))
		return npu_refuse(check, -EINVAL, "src",
				  "is NZ, so its last two dims cannot broadcast");
	if (src->dtype != dst->dtype &&
	    !(npu_element_is_float(src->dtype) && npu_element_is_float(dst->dtype)))
		return npu_refuse(check, -EOPNOTSUPP, "dst",
				  "must have the type of src, unless both are f16, bf16 or f32");
	check->needs->work = npu_operand_elements(dst);
	return 0;
}

/*
 * The corners of NZ tiles lie evenly spaced, as if by strides. Those go into the walk, which the
 * tiling cuts at such corners only.
 */
static void plan_tiled(struct npu_copy_state *state, const struct npu_plan *plan,
		       const struct npu_cmd_tensor *const *operands, enum npu_tile_effort effort)
{
	struct npu_tiling *tiling = &state->tiling;
	struct npu_walk *walk = &tiling->walk;
	u32 lead = operands[0]->layout != NPU_LAYOUT_ND ? operands[0]->layout : operands[1]->layout;
	u32 batch = operands[0]->rank - 2U, turn = lead == NPU_LAYOUT_NZ_T;
	bool packs_rows;

	npu_tiling_bind(tiling, plan, operands, 2);
	npu_walk_init(walk, (1U << batch) - 1, operands, 2);
	npu_tiling_prepend(tiling, operands, batch + turn);
	npu_tiling_prepend(tiling, operands, batch + !turn);
	for (u32 i = 0; i < 2; i++) {
		u32 across = operands[i]->layout != lead;

		if (operands[i]->layout == NPU_LAYOUT_ND)
			continue;
		state->layouts[i] = across ? NPU_LAYOUT_NZ_T : NPU_LAYOUT_NZ;
		walk->strides[across][i] = npu_round_up(walk->dims[!across], TILE) * sizeof(u16);
		walk->strides[!across][i] = TILE * sizeof(u16);
	}
	/* Rows a power of two apart evict each other, so read no more at once than a tile has. */
	packs_rows = operands[1]->layout == NPU_LAYOUT_ND &&
		     walk->strides[0][1] == npu_element_size(operands[1]->dtype);
	npu_tiling_cut(tiling, packs_rows ? NPU_TILE_ELEMENTS / TILE : NPU_TILE_EDGE, effort);
}

static void copy_plan(struct npu_plan *plan)
{
	const struct npu_cmd_copy *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->dst, &cmd->src };
	struct npu_copy_state *state = (void *)plan->state;
	enum npu_tile_effort effort =
		cmd->dst.dtype == cmd->src.dtype ? NPU_EFFORT_NONE : NPU_EFFORT_ARITHMETIC;

	plan->nr_phases = 1;
	state->layouts[0] = NPU_LAYOUT_ND;
	state->layouts[1] = NPU_LAYOUT_ND;
	if (cmd->dst.layout != NPU_LAYOUT_ND || cmd->src.layout != NPU_LAYOUT_ND)
		plan_tiled(state, plan, operands, effort);
	else
		npu_tiling_init(&state->tiling, plan, operands, 2, effort);
}

const struct npu_op npu_copy_op = {
	.name = "copy",
	.size = sizeof(struct npu_cmd_copy),
	.check = copy_check,
	.plan = copy_plan,
	.count_tasks = npu_tiling_count_tasks,
	.run = NPU_TASK_TABLE(npu_copy_task),
};
