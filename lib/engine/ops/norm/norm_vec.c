// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tasks of a norm: taking bundles through their steps, and mapping blocks to the output. */

#include "norm_task.h"

/* How far to fetch ahead across groups. Along them, it is the next bundle. */
#define ROWS_AHEAD 32

static enum npu_norm_kernel map_kernel(const struct npu_norm_plan *norm)
{
	if (norm->backward)
		return NPU_NORM_MAP_GRADIENT;
	if (norm->uniform_parameters)
		return NPU_NORM_MAP_PLAIN;
	if (norm->rms && !norm->operands[NPU_NORM_BIAS].data)
		return NPU_NORM_MAP_SCALED;
	return NPU_NORM_MAP_AFFINE;
}

static void map_block(struct npu_norm_task *task)
{
	const struct npu_norm_operand *out = &task->norm->operands[NPU_NORM_OUT];
	struct npu_norm_block *block = &task->block;
	const struct npu_norm_view *view = &block->views[NPU_NORM_OUT];
	enum npu_norm_kernel kernel = map_kernel(task->norm);
	bool direct;
	u8 *to;

	npu_norm_view_data(task, NPU_NORM_OUT);
	if (kernel != NPU_NORM_MAP_PLAIN)
		npu_norm_view_floats(task, NPU_NORM_SCALE);
	if (kernel == NPU_NORM_MAP_AFFINE)
		npu_norm_view_floats(task, NPU_NORM_BIAS);
	direct = view->data != (u8 *)task->stages[NPU_NORM_OUT].values;
	block->non_temporal =
		task->norm->non_temporal && direct &&
		!(((unsigned long)view->data | view->pitch | block->lanes * view->step) %
		  NPU_NORM_LINE);
	npu_norm_block_run(block, kernel);
	if (direct)
		return;
	if (task->groups->extreme && task->norm->backward)
		npu_norm_scale_extreme(task);
	to = npu_norm_address(task, NPU_NORM_OUT);
	for (u64 row = 0; row < block->rows; row++)
		npu_norm_store_lanes(task, out, to + row * npu_norm_pitch(task, NPU_NORM_OUT),
				     (const float *)(view->data + row * view->pitch), block->lanes);
}

static void map_part(struct npu_norm_task *task, u64 part)
{
	const struct npu_norm_sweep *sweep = task->sweep;

	for (u64 span = part * sweep->spans_per_part; span < npu_norm_part_end(sweep, part); span++)
		if (npu_norm_enter_span(task, span))
			map_block(task);
}

static void run_whole_bundles(struct npu_norm_task *task, u64 number)
{
	const struct npu_norm_sweep *sweep = task->sweep;
	u64 end = npu_min((number + 1) * sweep->bundles_per_task, sweep->kept.nr_pieces);

	for (u64 bundle = number * sweep->bundles_per_task; bundle < end; bundle++) {
		if (!npu_norm_enter_bundle(task, bundle, &task->own_groups) ||
		    (sweep->short_rows && npu_norm_short_rows(task)))
			continue;
		for (u32 step = sweep->first_step; step <= sweep->last_step; step++) {
			npu_norm_clear_sums(task, &task->sums);
			if (npu_norm_step_sums(task->norm, step))
				npu_norm_sum_part(task, step, &task->sums, 0);
			npu_norm_finish_step(task, step, &task->sums);
		}
		if (sweep->maps)
			map_part(task, 0);
	}
}

static void run_sum_part(struct npu_norm_task *task, u64 number)
{
	const struct npu_norm_phase *phase = &task->phase;
	struct npu_norm_sums *sums = &task->scratch->tallies[number];
	u64 tallies = task->sweep->nr_tallies, bundle = number / tallies;
	/* Only the averages build on what an earlier step of this sweep found. */
	bool borrows = phase->step != NPU_NORM_AVERAGES;

	if (!npu_norm_enter_bundle(task, phase->first_bundle + bundle,
				 borrows ? &task->own_groups : &task->scratch->groups[bundle]))
		return;
	if (!phase->wave)
		npu_norm_clear_sums(task, sums);
	npu_norm_sum_part(task, phase->step, sums, phase->wave * tallies + number % tallies);
}

static void run_finish_step(struct npu_norm_task *task, u64 bundle)
{
	u64 tallies = task->sweep->nr_tallies;
	u32 step = task->phase.step;

	if (!npu_norm_enter_bundle(task, task->phase.first_bundle + bundle,
				   &task->scratch->groups[bundle]))
		return;
	npu_norm_clear_sums(task, &task->sums);
	for (u64 tally = 0; tally < tallies && npu_norm_step_sums(task->norm, step); tally++)
		npu_norm_merge_sums(task, step, &task->sums,
				    &task->scratch->tallies[bundle * tallies + tally]);
	npu_norm_finish_step(task, step, &task->sums);
}

static void run_map_part(struct npu_norm_task *task, u64 number)
{
	/* Backwards, to begin with what the sums left in the caches. */
	u64 part = task->phase.nr_tasks - 1 - number, bundle = part / task->sweep->nr_parts;

	if (npu_norm_enter_bundle(task, task->phase.first_bundle + bundle,
				  &task->scratch->groups[bundle]))
		map_part(task, part % task->sweep->nr_parts);
}

static void find_axes(struct npu_norm_task *task)
{
	const struct npu_norm_sweep *sweep = task->sweep;
	const struct npu_norm_fold *fold = &sweep->fold;

	task->row_axis = sweep->across ? sweep->summed.axes[0] : sweep->kept.axes[0];
	task->lane_axis = sweep->across ? sweep->kept.axes[0] : sweep->summed.axes[0];
	task->row_scale = fold->inner ? 1 : fold->extent;
	task->run = 0;
	task->run_axis = fold->inner ? task->lane_axis : fold->axis;
	if (fold->extent > 1)
		task->run = fold->inner ? fold->extent : sweep->kept.piece;
	if (fold->inner)
		task->lane_axis = fold->axis;
}

void NPU_VEC_NAME(npu_norm_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_norm_plan *norm = (const void *)plan->state;
	struct npu_norm_task *task = worker->scratch;
	const struct npu_norm_sweep *sweep;

	npu_norm_plan_phase(norm, worker->phase, &task->phase);
	if (task->phase.action == NPU_NORM_IDLE)
		return;
	sweep = task->phase.sweep;
	task->norm = norm;
	task->sweep = sweep;
	task->scratch = plan->scratch;
	task->epsilon = npu_scalar_load(plan, norm->epsilon, 1e-5f);
	task->factor = norm->factor ? npu_scalar_load(plan, norm->factor, 0.1f) : 0;
	task->block.across = sweep->across;
	find_axes(task);
	task->block.ahead = norm->cached ? 0 : npu_norm_pitch(task, NPU_NORM_X) *
					       (sweep->across ? ROWS_AHEAD : sweep->kept.piece);
	for (u32 i = 0; i < NPU_NORM_NR_STAGES; i++)
		task->stages[i].from = NULL;
	npu_norm_enter_box(task);

	if (task->phase.action == NPU_NORM_WHOLE_BUNDLES)
		run_whole_bundles(task, worker->task);
	else if (task->phase.action == NPU_NORM_SUM_PART)
		run_sum_part(task, worker->task);
	else if (task->phase.action == NPU_NORM_FINISH_STEP)
		run_finish_step(task, worker->task);
	else
		run_map_part(task, worker->task);
	if (norm->non_temporal)
		npu_norm_block_drain();
}
