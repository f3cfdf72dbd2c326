// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The slow path of a norm, in f64, for values whose differences or squares leave the range of f32.
 *
 * The fast path always runs first, and its results show when this is needed: a sum is not finite,
 * or a group's statistics are extreme. Ordinary data never comes here, but NaNs and infinities do.
 */

#include "norm_task.h"

#define LINE NPU_NORM_BUNDLE

/* Up to LINE elements of one group of a view, from element @first on. */
static const float *load_line(struct npu_norm_task *task, u32 role, u64 group, u64 first,
			      u64 length)
{
	const struct npu_norm_block *block = &task->block;
	const struct npu_norm_view *view = &block->views[role];
	u64 apart = block->across ? view->step : view->pitch;
	u64 step = block->across ? view->pitch : view->step;

	npu_row_load(task->lines[role], view->data + group * apart + first * step,
		     role <= NPU_NORM_OUT ? block->dtype : NPU_DTYPE_F32, step,
		     npu_min(length - first, LINE));
	return task->lines[role];
}

static bool is_finite(const struct npu_norm_block *block, u64 group)
{
	return __builtin_isfinite(block->first[group]) && __builtin_isfinite(block->second[group]);
}

/* The sum of x - @centre over one group of the block, and of its square. */
static void sum_around(struct npu_norm_task *task, u64 group, u64 length, double centre,
		       double *sum, double *squares)
{
	double terms = 0, products = 0;

	for (u64 first = 0; first < length; first += LINE) {
		const float *x = load_line(task, NPU_NORM_X, group, first, length);

		for (u64 i = 0; i < npu_min(length - first, LINE); i++) {
			terms += x[i] - centre;
			products += (x[i] - centre) * (x[i] - centre);
		}
	}
	*sum = task->norm->rms ? 0 : terms;
	*squares = products;
}

/* f64 has bits to spare for the 4096 terms of a block, so any element will do as the centre. */
void npu_norm_redo_moments(struct npu_norm_task *task, u64 length)
{
	const struct npu_norm_block *block = &task->block;
	const double each = 1 / (double)(s64)length;

	npu_norm_clear_sums(task, &task->redone);
	task->redone.count = length;
	for (u64 group = 0; group < task->nr_groups; group++) {
		double centre = task->groups->centre[group];
		double sum = block->first[group], squares = block->second[group];

		if (!is_finite(block, group) || squares < npu_norm_least_squares(task)) {
			centre = task->norm->rms ? 0 : *load_line(task, NPU_NORM_X, group, 0, 1);
			sum_around(task, group, length, centre, &sum, &squares);
		}
		task->redone.first[group] = centre + sum * each;
		task->redone.second[group] = squares - sum * (sum * each);
	}
}

static void add_gradients(struct npu_norm_task *task, struct npu_norm_sums *sums, u64 group,
			  u64 first, u64 length)
{
	const float *x = load_line(task, NPU_NORM_X, group, first, length);
	const float *dy = load_line(task, NPU_NORM_DY, group, first, length);
	const float *scale = load_line(task, NPU_NORM_SCALE, group, first, length);
	const float *centre = load_line(task, NPU_NORM_CENTRE, group, first, length);
	const float *gain = load_line(task, NPU_NORM_GAIN, group, first, length);
	const float *shift = load_line(task, NPU_NORM_SHIFT, group, first, length);

	for (u64 i = 0; i < npu_min(length - first, LINE); i++) {
		double g = (double)dy[i] * scale[i];

		sums->first[group] += g;
		sums->second[group] += g * (((double)x[i] - centre[i]) * gain[i] + shift[i]);
	}
}

void npu_norm_redo_gradients(struct npu_norm_task *task, struct npu_norm_sums *sums, u64 length)
{
	for (u64 group = 0; group < task->nr_groups; group++) {
		if (is_finite(&task->block, group))
			continue;
		for (u64 first = 0; first < length; first += LINE)
			add_gradients(task, sums, group, first, length);
		task->block.first[group] = 0;
		task->block.second[group] = 0;
	}
}

void npu_norm_redo_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums)
{
	struct npu_norm_groups *groups = task->groups;

	for (u64 i = 0; i < task->nr_groups; i++) {
		groups->mean[i] = sums ? sums->first[i] : groups->centre[i];
		groups->inv_std[i] = groups->gain[i];
		if (!sums)
			continue;
		groups->inv_std[i] = 1 / __builtin_sqrt(sums->second[i] / (double)(s64)sums->count +
							task->epsilon);
		groups->gain[i] = (float)groups->inv_std[i];
		groups->shift[i] =
			(float)((groups->centre[i] - groups->mean[i]) * groups->inv_std[i]);
	}
}

/* Show the operand's stage as its view, and return the floats from one of its rows to the next. */
static u64 view_stage(struct npu_norm_task *task, u32 role)
{
	u64 padded = npu_round_up(task->block.lanes, 16);

	task->stages[role].from = NULL;
	task->block.views[role] = (struct npu_norm_view){ (u8 *)task->stages[role].values,
							  padded * sizeof(float), sizeof(float) };
	return padded;
}

/* value = (value - mean) * inv_std in the stage, with a mean of 0 unless @centred. */
static void standardize(struct npu_norm_task *task, u32 role, bool centred)
{
	const struct npu_norm_block *block = &task->block;
	const struct npu_norm_groups *groups = task->groups;

	for (u64 row = 0; row < block->rows; row++) {
		float *values = (float *)(block->views[role].data + row * block->views[role].pitch);

		for (u64 lane = 0; lane < block->lanes; lane++) {
			u64 group = block->across ? lane : row;

			values[lane] =
				(float)((values[lane] - (centred ? groups->mean[group] : 0)) *
					groups->inv_std[group]);
		}
	}
}

void npu_norm_view_extreme(struct npu_norm_task *task, u32 last)
{
	const u8 *x = npu_norm_address(task, NPU_NORM_X);
	u64 padded = view_stage(task, NPU_NORM_X);

	for (u64 row = 0; row < task->block.rows; row++)
		npu_norm_load_lanes(task, task->stages[NPU_NORM_X].values + row * padded,
				    &task->norm->operands[NPU_NORM_X],
				    x + row * npu_norm_pitch(task, NPU_NORM_X), task->block.lanes);
	standardize(task, NPU_NORM_X, true);
	if (last == NPU_NORM_OUT)
		view_stage(task, NPU_NORM_OUT);
}

void npu_norm_scale_extreme(struct npu_norm_task *task)
{
	standardize(task, NPU_NORM_OUT, false);
}
