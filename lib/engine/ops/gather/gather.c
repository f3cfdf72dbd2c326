// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gather: each element of the output is read at an index. The patches may go in any order. */

#include "engine/core/describe.h"
#include "engine/kernels/index.h"

#define NPU_COMMAND struct npu_cmd_indexed_copy
static const struct npu_field fields[] = {
	NPU_AXIS(axis, src),
	NPU_INPUT(src, NPU_ANY_TYPE, NPU_TYPE_OF(dst), NPU_INDEXED_LIKE(dst, axis)),
	NPU_INPUT(indices, NPU_INDICES, NPU_BROADCASTS_TO(dst)),
	NPU_OUTPUT(dst, NPU_ANY_TYPE),
	NPU_PADDING(pad),
};

static int gather_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_indexed_copy *cmd = command;

	return npu_index_check(check, &cmd->dst, &cmd->src);
}

static void gather_plan(struct npu_plan *plan)
{
	plan->nr_phases = 1;
	npu_index_grid_init((void *)plan->state, plan, NPU_WALK_ALL_AXES);
}

static void gather_task(struct npu_worker *worker)
{
	const struct npu_index_grid *index = (const void *)worker->plan->state;
	struct npu_patch patch;

	npu_for_each_patch(&index->grid, &patch, worker->task)
		if (!npu_index_move(index, &patch))
			npu_task_fail(worker);
}

const struct npu_op npu_gather_op = {
	NPU_DESCRIPTION("gather", 2, fields),
	.failure = NPU_INDEX_FAILURE,
	.check = gather_check,
	.plan = gather_plan,
	.count_tasks = npu_grid_count_tasks,
	.run = NPU_PLAIN_TASK(gather_task),
};
