// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/core/describe.h"
#include "softmax.h"

/* The parts that a task folds. */
#define FOLD_PARTS	2048
/* What a row costs, however short it is. */
#define ROW_EFFORT	256

_Static_assert(sizeof(struct npu_softmax_state) <= NPU_PLAN_STATE, "the state must fit");
_Static_assert(NPU_PATCH_ELEMENTS / NPU_SOFTMAX_SEGMENT * NPU_SOFTMAX_WINDOW <= NPU_SOFTMAX_PARTS,
	       "a band's window must fit");

static const struct npu_choice softmax_flags[] = {
	{ "empty_is_nan", NPU_CMD_SOFTMAX_EMPTY_IS_NAN, 2 },
	{}
};

#define NPU_COMMAND struct npu_cmd_softmax
static const struct npu_field fields[] = {
	NPU_INPUT(x, NPU_FLOATS, NPU_MAY_BE(out)),
	NPU_INPUT(mask, NPU_FLOATS, NPU_OPTIONAL, NPU_BROADCASTS_TO(x)),
	NPU_OUTPUT(out, NPU_FLOATS, NPU_DIMS_OF(x)),
	NPU_AXIS(axis, x),
	NPU_SCALAR(scale),
	{ .name = "flags", .offset = NPU_AT(pad), .size = sizeof(u32), .kind = NPU_FIELD_FLAGS,
	  .choices = softmax_flags },
};

static int softmax_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_softmax *cmd = command;

	if (cmd->x.dims[cmd->axis] > NPU_SOFTMAX_SEGMENT)
		check->needs->scratch_size = NPU_SOFTMAX_SCRATCH;
	return 0;
}

static void plan_segments(struct npu_plan *plan)
{
	struct npu_softmax_state *state = (void *)plan->state;
	const struct npu_walk *walk = &state->grid.walk;
	u64 segments = walk->dims[0], band_parts;

	state->window_segments = npu_min(segments, NPU_SOFTMAX_WINDOW);
	state->nr_windows = npu_div_up(segments, NPU_SOFTMAX_WINDOW);
	band_parts = state->window_segments * state->grid.patch_rows;
	/* The patches of a phase follow one another, so bands cannot share it window by window. */
	state->batch_bands = state->nr_windows > 1 ? 1 : NPU_SOFTMAX_PARTS / band_parts;
	state->fold_bands = npu_div_up(FOLD_PARTS, band_parts);
	plan->nr_phases = npu_div_up(walk->count / segments, state->batch_bands) *
			  (2 * state->nr_windows + 1);
}

static bool suits_long_patches(const struct npu_grid *grid)
{
	for (u32 i = 0; i < grid->walk.nr_operands; i++)
		if (grid->views[i].step != npu_element_size(grid->views[i].dtype))
			return false;
	return grid->patch_rows == 1 && grid->cols <= NPU_SOFTMAX_LONG;
}

/* Join the segments of each row again. */
static void plan_long_patches(struct npu_grid *grid)
{
	grid->walk.count /= grid->walk.dims[0];
	grid->walk.dims[0] = 1;
	grid->patch_cols = grid->cols;
	grid->task_patches = npu_grid_share(grid, grid->walk.count, grid->cols * NPU_EFFORT_EXP);
}

static void softmax_plan(struct npu_plan *plan)
{
	const struct npu_cmd_softmax *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->out, &cmd->x, &cmd->mask };
	u32 nr_operands = 2 + npu_operand_present(&cmd->mask);
	struct npu_grid *grid = (void *)plan->state;

	npu_grid_bind(grid, plan, operands, nr_operands);
	npu_walk_init(&grid->walk, ~(1U << cmd->axis), operands, nr_operands);
	npu_grid_prepend(grid, operands, cmd->axis);
	npu_grid_cut(grid, npu_grid_cross(grid) ? NPU_SOFTMAX_SEGMENT : NPU_PATCH_ELEMENTS,
		       NPU_EFFORT_EXP + ROW_EFFORT / npu_max(grid->walk.dims[0], 1));
	plan->nr_phases = 1;
	if (!grid->walk.count || grid->walk.dims[0] == 1)
		return;
	if (suits_long_patches(grid))
		plan_long_patches(grid);
	else
		plan_segments(plan);
}

void npu_softmax_find_phase(const struct npu_plan *plan, u64 number,
			    struct npu_softmax_phase *phase)
{
	const struct npu_softmax_state *state = (const void *)plan->state;
	const struct npu_walk *walk = &state->grid.walk;
	u64 segments = walk->dims[0], steps, step;

	*phase = (struct npu_softmax_phase){ .step = NPU_SOFTMAX_WHOLE, .end = walk->count };
	if (plan->nr_phases == 1)
		return;
	steps = 2 * state->nr_windows + 1;
	step = number % steps;
	phase->first_band = number / steps * state->batch_bands;
	phase->nr_bands = npu_min(walk->count / segments - phase->first_band, state->batch_bands);
	if (step == steps - 1) {
		phase->step = NPU_SOFTMAX_WRITE;
		phase->nr_segments = segments;
	} else {
		phase->step = step % 2 ? NPU_SOFTMAX_FOLD : NPU_SOFTMAX_MEASURE;
		phase->first_segment = step / 2 * NPU_SOFTMAX_WINDOW;
		phase->nr_segments = npu_min(segments - phase->first_segment, NPU_SOFTMAX_WINDOW);
	}
	phase->begin = phase->first_band * segments + phase->first_segment;
	phase->end = phase->begin + phase->nr_bands * phase->nr_segments;
}

static u64 softmax_count_tasks(const struct npu_plan *plan, u64 number)
{
	const struct npu_softmax_state *state = (const void *)plan->state;
	struct npu_softmax_phase phase;

	npu_softmax_find_phase(plan, number, &phase);
	if (phase.step == NPU_SOFTMAX_FOLD)
		return npu_div_up(phase.nr_bands, state->fold_bands);
	return npu_max(npu_div_up(phase.end - phase.begin, state->grid.task_patches), 1);
}

const struct npu_op npu_softmax_op = {
	NPU_DESCRIPTION("softmax", 1, fields),
	.check = softmax_check,
	.plan = softmax_plan,
	.count_tasks = softmax_count_tasks,
	.run = NPU_TASK_TABLE(npu_softmax_task),
};
