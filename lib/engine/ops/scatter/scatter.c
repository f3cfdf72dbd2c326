// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Scatter: each element of the input is written at an index.
 *
 * Of equal indices the last must win, so the axis is never shared among tasks. The grid covers the
 * other dims, and a task takes its patches through the positions of the axis in order. If that
 * would take too long, the axis is cut into segments, and each segment is a phase.
 */

#include "engine/core/describe.h"
#include "engine/kernels/index.h"

struct scatter_state {
	struct npu_index_grid index;
	u64 segment;
};

#define NPU_COMMAND struct npu_cmd_indexed_copy
static const struct npu_field fields[] = {
	NPU_AXIS(axis, src),
	NPU_INPUT(src, NPU_ANY_TYPE, NPU_TYPE_OF(dst)),
	NPU_INPUT(indices, NPU_INDICES, NPU_BROADCASTS_TO(src)),
	NPU_OUTPUT(dst, NPU_ANY_TYPE, NPU_UPDATED, NPU_INDEXED_LIKE(src, axis)),
	NPU_PADDING(pad),
};

static int scatter_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_indexed_copy *cmd = command;

	return npu_index_check(check, &cmd->src, &cmd->dst);
}

static void scatter_plan(struct npu_plan *plan)
{
	const struct npu_cmd_indexed_copy *cmd = plan->command;
	struct scatter_state *state = (void *)plan->state;
	struct npu_grid *grid = &state->index.grid;
	u64 length = cmd->src.dims[cmd->axis], moves;

	plan->nr_phases = 1;
	npu_index_grid_init(&state->index, plan, ~(1U << cmd->axis));
	if (!npu_operand_elements(&cmd->src)) {
		grid->walk.count = 0;
		return;
	}
	/* This is how often a task can move a patch. */
	moves = npu_max(NPU_TASK_COST / (grid->patch_cols * grid->patch_rows * state->index.effort),
			1);
	state->segment = npu_min(length, moves);
	grid->task_patches = moves / state->segment;
	plan->nr_phases = npu_div_up(length, state->segment);
}

static void scatter_segment(struct npu_worker *worker, struct npu_patch patch)
{
	const struct npu_cmd_indexed_copy *cmd = worker->plan->command;
	const struct scatter_state *state = (const void *)worker->plan->state;
	u64 src_step = npu_operand_stride(&cmd->src, cmd->axis) * npu_element_size(cmd->src.dtype);
	u64 index_step =
		npu_operand_stride(&cmd->indices, cmd->axis) * npu_element_size(cmd->indices.dtype);
	u64 first = worker->phase * state->segment, *offsets = patch.cursor.offsets;

	offsets[NPU_INDEX_PLAIN] += first * src_step;
	offsets[NPU_INDEX_INDICES] += first * index_step;
	for (u64 left = npu_min(cmd->src.dims[cmd->axis] - first, state->segment); left; left--) {
		if (!npu_index_move(&state->index, &patch))
			npu_task_fail(worker);
		offsets[NPU_INDEX_PLAIN] += src_step;
		offsets[NPU_INDEX_INDICES] += index_step;
	}
}

static void scatter_task(struct npu_worker *worker)
{
	const struct npu_grid *grid = (const void *)worker->plan->state;
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task)
		scatter_segment(worker, patch);
}

const struct npu_op npu_scatter_op = {
	NPU_DESCRIPTION("scatter", 2, fields),
	.failure = NPU_INDEX_FAILURE,
	.check = scatter_check,
	.plan = scatter_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_PLAIN_TASK(scatter_task),
};
