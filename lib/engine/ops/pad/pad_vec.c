// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/kernels/move.h"
#include "npu_cmd.h"
#include "pad.h"

/* The part of @range within the @count indices from @first on, counted from there. */
static struct npu_pad_range clip(struct npu_pad_range range, u64 first, u64 count)
{
	return (struct npu_pad_range){
		.begin = npu_min(npu_max(range.begin, first) - first, count),
		.end = npu_min(npu_max(range.end, first) - first, count),
	};
}

static bool plane_has_source(const struct npu_pad_state *state, const struct npu_patch *patch)
{
	for (u32 dim = 2; dim < state->grid.walk.rank; dim++)
		if (patch->cursor.index[dim] < state->ranges[dim].begin ||
		    patch->cursor.index[dim] >= state->ranges[dim].end)
			return false;
	return true;
}

static void pad_patch(const struct npu_pad_state *state, const struct npu_patch *patch, u64 value,
		     struct npu_move_scratch *scratch)
{
	struct npu_pad_range cols = clip(state->ranges[0], patch->col, patch->cols);
	struct npu_pad_range rows = clip(state->ranges[1], patch->row, patch->rows);
	struct npu_view to = npu_patch_view(&state->grid, patch, 0), from = state->grid.views[1];
	u64 width = cols.end - cols.begin, height = rows.end - rows.begin;
	struct npu_view inside;

	if (!width || !height || !plane_has_source(state, patch)) {
		npu_move_fill(to, value, patch->cols, patch->rows);
		return;
	}
	inside = npu_view_at(to, cols.begin, rows.begin);
	from.data += state->origin + patch->cursor.offsets[1] + cols.begin * from.step +
		     rows.begin * from.pitch;
	npu_move(&inside, &from, width, height, scratch);

	if (rows.begin)
		npu_move_fill(to, value, patch->cols, rows.begin);
	if (cols.begin)
		npu_move_fill(npu_view_at(to, 0, rows.begin), value, cols.begin, height);
	if (cols.end < patch->cols)
		npu_move_fill(npu_view_at(inside, width, 0), value, patch->cols - cols.end, height);
	if (rows.end < patch->rows)
		npu_move_fill(npu_view_at(to, 0, rows.end), value, patch->cols,
			      patch->rows - rows.end);
}

void NPU_VEC_NAME(npu_pad_task)(struct npu_worker *worker)
{
	const struct npu_pad_state *state = (const void *)worker->plan->state;
	const struct npu_cmd_pad *cmd = worker->plan->command;
	struct npu_patch patch;

	npu_for_each_patch(&state->grid, &patch, worker->task)
		pad_patch(state, &patch, cmd->value, worker->scratch);
	npu_move_finish(&state->grid.views[0]);
}
