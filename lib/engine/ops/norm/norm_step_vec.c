// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The steps of a norm. A block is summed in f32, and blocks are combined in f64.
 *
 * The squares of a block are taken around the mean of at least a quarter as many elements of the
 * same group. They are then at most five times what the block adds to the squares around the true
 * mean, so little cancels, whatever the data.
 */

#include "norm_task.h"

void npu_norm_clear_sums(const struct npu_norm_task *task, struct npu_norm_sums *sums)
{
	const vd zero = {};

	sums->count = 0;
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd_store(sums->first + i, zero);
		vd_store(sums->second + i, zero);
	}
}

/* Chan's update, with @weight being the new elements' share of all. */
NPU_INLINE void add_moments(struct npu_norm_sums *sums, u64 i, double weight, vd mean, vd squares)
{
	vd old = vd_load(sums->first + i), delta = mean - old;

	squares += delta * delta * (weight * (double)(s64)sums->count);
	vd_store(sums->first + i, old + delta * weight);
	vd_store(sums->second + i, vd_load(sums->second + i) + squares);
}

static double share(const struct npu_norm_sums *sums, u64 count)
{
	return sums->count ? (double)(s64)count / (double)(s64)(sums->count + count) : 1;
}

void npu_norm_merge_sums(const struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums,
			 const struct npu_norm_sums *more)
{
	double weight = share(sums, more->count);

	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd first = vd_load(more->first + i), second = vd_load(more->second + i);

		if (step == NPU_NORM_STATISTICS) {
			add_moments(sums, i, weight, first, second);
		} else {
			vd_store(sums->first + i, vd_load(sums->first + i) + first);
			vd_store(sums->second + i, vd_load(sums->second + i) + second);
		}
	}
	sums->count += more->count;
}

/* The mean of the block's first quarter. It is exact for a constant group. */
static void estimate_centre(struct npu_norm_task *task, u64 length)
{
	struct npu_norm_block *block = &task->block;
	u64 *extent = block->across ? &block->rows : &block->lanes;
	float *centre = task->groups->centre, each;

	*extent = npu_min(length, npu_round_up(npu_div_up(length, 4), block->across ? 1 : 32));
	each = 1.0f / (float)(s64)*extent;
	npu_norm_load_groups(task, centre, NPU_NORM_X, 0);
	npu_norm_block_run(block, NPU_NORM_SUM_MOMENTS);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(centre + i, vf_load(centre + i) + vf_load(block->first + i) * each);
	*extent = length;
}

static void sum_moments(struct npu_norm_task *task, struct npu_norm_sums *sums, u64 length)
{
	struct npu_norm_block *block = &task->block;
	double weight = share(sums, length), each = 1 / (double)(s64)length;
	float *centre = task->groups->centre;
	bool rms = task->norm->rms;

	npu_norm_view_data(task, NPU_NORM_X);
	if (!rms && 4 * sums->count < length)
		estimate_centre(task, length);
	else
		for (u64 i = 0; i < task->nr_groups; i += VD_LANES)
			vd_store_floats(centre + i, vd_load(sums->first + i));
	npu_norm_block_run(block, rms ? NPU_NORM_SUM_SQUARES : NPU_NORM_SUM_MOMENTS);
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd sum = vd_load_floats(block->first + i), offset = sum * each;

		add_moments(sums, i, weight, vd_load_floats(centre + i) + offset,
			    vd_load_floats(block->second + i) - sum * offset);
	}
}

static void sum_gradients(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums)
{
	struct npu_norm_block *block = &task->block;

	npu_norm_view_data(task, NPU_NORM_DY);
	if (step == NPU_NORM_AVERAGES) {
		npu_norm_view_groups(task, NPU_NORM_CENTRE, task->groups->centre);
		npu_norm_view_groups(task, NPU_NORM_GAIN, task->groups->gain);
		npu_norm_view_groups(task, NPU_NORM_SHIFT, task->groups->shift);
	} else {
		for (u32 role = NPU_NORM_CENTRE; role <= NPU_NORM_SHIFT; role++)
			npu_norm_view_floats(task, role);
	}
	if (step == NPU_NORM_AVERAGES && !task->norm->own_parameters)
		npu_norm_view_floats(task, NPU_NORM_SCALE);
	else
		npu_norm_view_constant(task, NPU_NORM_SCALE, true);
	npu_norm_block_run(block, NPU_NORM_SUM_GRADIENTS);
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd_store(sums->first + i,
			 vd_load(sums->first + i) + vd_load_floats(block->first + i));
		vd_store(sums->second + i,
			 vd_load(sums->second + i) + vd_load_floats(block->second + i));
	}
}

void npu_norm_sum_part(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums, u64 part)
{
	u64 end = npu_norm_part_end(task->sweep, part);

	for (u64 span = part * task->sweep->spans_per_part; span < end; span++) {
		u64 length = npu_norm_enter_span(task, span);

		if (!length)
			continue;
		if (step == NPU_NORM_STATISTICS)
			sum_moments(task, sums, length);
		else
			sum_gradients(task, step, sums);
		sums->count += length;
	}
}

static void update_running(struct npu_norm_task *task, u32 role, u32 out_role, const float *values,
			   float correction)
{
	float *running = task->values[1];

	npu_norm_load_groups(task, running, role, 0);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(running + i, vf_load(running + i) * (1 - task->factor) +
				      vf_load(values + i) * (correction * task->factor));
	npu_norm_store_groups(task, out_role, running);
}

/* The mean is split in two floats, so that x - mean is accurate even where the mean is large. */
static void split_moments(struct npu_norm_task *task, const struct npu_norm_sums *sums,
			  float *variance)
{
	struct npu_norm_groups *groups = task->groups;
	double count = (double)(s64)sums->count, each = 1 / count;

	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd mean = vd_load(sums->first + i);

		vd_store_floats(groups->centre + i, mean);
		vd_store_floats(groups->shift + i, vd_load_floats(groups->centre + i) - mean);
		vd_store_floats(variance + i, vd_load(sums->second + i) * each);
	}
	if (!task->norm->operands[NPU_NORM_RUNNING_MEAN_OUT].data)
		return;
	update_running(task, NPU_NORM_RUNNING_MEAN, NPU_NORM_RUNNING_MEAN_OUT, groups->centre, 1);
	update_running(task, NPU_NORM_RUNNING_VAR, NPU_NORM_RUNNING_VAR_OUT, variance,
		       (float)(count / (count - 1)));
}

static void find_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums)
{
	struct npu_norm_groups *groups = task->groups;
	bool given_running = task->norm->given_running;
	float *variance = task->values[0];

	npu_norm_fill_groups(task, groups->shift, 0);
	if (task->norm->given_inv_std) {
		npu_norm_load_groups(task, groups->centre, NPU_NORM_MEAN, 0);
		npu_norm_load_groups(task, groups->gain, NPU_NORM_INV_STD, 0);
		return;
	}
	if (given_running) {
		npu_norm_load_groups(task, groups->centre, NPU_NORM_RUNNING_MEAN, 0);
		npu_norm_load_groups(task, variance, NPU_NORM_RUNNING_VAR, 0);
	} else {
		split_moments(task, sums, variance);
	}
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf gain = 1.0f / vf_sqrt(vf_load(variance + i) + task->epsilon);

		vf_store(groups->gain + i, gain);
		if (!given_running)
			vf_store(groups->shift + i, vf_load(groups->shift + i) * gain);
	}
	npu_norm_store_groups(task, NPU_NORM_MEAN, groups->centre);
	npu_norm_store_groups(task, NPU_NORM_INV_STD, groups->gain);
}

static void finish_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums)
{
	const struct npu_norm_plan *norm = task->norm;
	struct npu_norm_groups *groups = task->groups;
	float *scale = task->values[0], *bias = task->values[1];

	find_statistics(task, sums);
	if (norm->saves) {
		npu_norm_store_groups(task, NPU_NORM_CENTRE, groups->centre);
		npu_norm_store_groups(task, NPU_NORM_GAIN, groups->gain);
		npu_norm_store_groups(task, NPU_NORM_SHIFT, groups->shift);
	}
	if (norm->backward || !norm->folded)
		return;
	npu_norm_load_groups(task, scale, NPU_NORM_SCALE, 1);
	npu_norm_load_groups(task, bias, NPU_NORM_BIAS, 0);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf_store(groups->gain + i, vf_load(groups->gain + i) * vf_load(scale + i));
		vf_store(groups->shift + i,
			 vf_fma(vf_load(groups->shift + i), vf_load(scale + i), vf_load(bias + i)));
	}
}

/* Add what the earlier boxes summed, and keep the total for the later ones. */
static void carry_sums(struct npu_norm_task *task, struct npu_norm_sums *sums)
{
	const struct npu_norm_side *kept = &task->sweep->kept;
	u64 at = task->tile / kept->pieces_per_run * kept->dims[0] + task->index[kept->axes[0]];
	bool continues = task->phase.box % task->norm->carried_boxes;

	for (u64 i = 0; i < task->nr_groups; i++) {
		double *carry = task->scratch->carry[at + i];

		if (continues) {
			sums->first[i] += carry[0];
			sums->second[i] += carry[1];
		}
		carry[0] = sums->first[i];
		carry[1] = sums->second[i];
	}
}

static void finish_parameters(struct npu_norm_task *task, struct npu_norm_sums *sums)
{
	if (task->norm->carried_boxes > 1)
		carry_sums(task, sums);
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd_store_floats(task->values[0] + i, vd_load(sums->first + i));
		vd_store_floats(task->values[1] + i, vd_load(sums->second + i));
	}
	npu_norm_store_groups(task, NPU_NORM_DBIAS, task->values[0]);
	npu_norm_store_groups(task, NPU_NORM_DSCALE, task->values[1]);
}

static void finish_averages(struct npu_norm_task *task, struct npu_norm_sums *sums)
{
	double each = 1 / (double)(s64)sums->count;
	float *scale = task->values[0];

	if (task->norm->own_parameters) {
		finish_parameters(task, sums);
		npu_norm_load_groups(task, scale, NPU_NORM_SCALE, 1);
	} else {
		npu_norm_fill_groups(task, scale, 1);
	}
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd weight = vd_load_floats(scale + i) * each;

		vd_store_floats(task->groups->avg_g + i, vd_load(sums->first + i) * weight);
		vd_store_floats(task->groups->avg_gh + i, vd_load(sums->second + i) * weight);
	}
	if (task->norm->rms)
		npu_norm_fill_groups(task, task->groups->avg_g, 0);
}

void npu_norm_finish_step(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums)
{
	if (step == NPU_NORM_STATISTICS)
		finish_statistics(task, sums);
	else if (step == NPU_NORM_AVERAGES)
		finish_averages(task, sums);
	else
		finish_parameters(task, sums);
}
