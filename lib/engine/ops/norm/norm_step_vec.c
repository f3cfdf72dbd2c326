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

/* Are the block's sums all finite, and the second ones at least @least in size? */
static bool sums_are_ordinary(const struct npu_norm_task *task, float least)
{
	vi odd = {};

	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf first = vf_abs(vf_load(task->block.first + i));
		vf second = vf_abs(vf_load(task->block.second + i));

		odd |= ~((first + second < __builtin_inff()) & (second >= least)) &
		       vi_first((s32)(task->nr_groups - i));
	}
	return !vi_any(odd);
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
	if (!sums_are_ordinary(task, npu_norm_least_squares(task))) {
		npu_norm_redo_moments(task, length);
		npu_norm_merge_sums(task, NPU_NORM_STATISTICS, sums, &task->redone);
		return;
	}
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd sum = vd_load_floats(block->first + i), offset = sum * each;

		add_moments(sums, i, weight, vd_load_floats(centre + i) + offset,
			    vd_load_floats(block->second + i) - sum * offset);
	}
	sums->count += length;
}

static void sum_gradients(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums,
			  u64 length)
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
	if (!sums_are_ordinary(task, 0))
		npu_norm_redo_gradients(task, sums, length);
	sums->count += length;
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
			sum_gradients(task, step, sums, length);
	}
}

/* running = (1 - factor) * running + weight * values */
static void update_running(struct npu_norm_task *task, u32 role, u32 out_role, const float *values,
			   float weight)
{
	float *running = task->values[1];

	npu_norm_load_groups(task, running, role, 0);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(running + i, vf_load(running + i) * (1 - task->factor) +
				      vf_load(values + i) * weight);
	npu_norm_store_groups(task, out_role, running);
}

static void update_running_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums,
				      float *variance)
{
	double count = (double)(s64)sums->count;
	float weight = (float)(count / (count - 1)) * task->factor;

	/* The variance may be too large for f32 where its share is not. */
	if (task->groups->extreme) {
		for (u64 i = 0; i < task->nr_groups; i++)
			variance[i] = (float)(sums->second[i] / count * weight);
		weight = 1;
	}
	update_running(task, NPU_NORM_RUNNING_MEAN, NPU_NORM_RUNNING_MEAN_OUT, task->groups->centre,
		       task->factor);
	update_running(task, NPU_NORM_RUNNING_VAR, NPU_NORM_RUNNING_VAR_OUT, variance, weight);
}

/* The mean is split in two floats, so that x - mean is accurate even where the mean is large. */
static void split_moments(struct npu_norm_task *task, const struct npu_norm_sums *sums,
			  float *variance)
{
	struct npu_norm_groups *groups = task->groups;
	double each = 1 / (double)(s64)sums->count;

	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd mean = vd_load(sums->first + i);

		vd_store_floats(groups->centre + i, mean);
		vd_store_floats(groups->shift + i, vd_load_floats(groups->centre + i) - mean);
		vd_store_floats(variance + i, vd_load(sums->second + i) * each);
	}
}

/* Could x - centre overflow in any group, or has a variance that was @computed left f32's range? */
static bool has_extremes(const struct npu_norm_task *task, bool computed)
{
	vi any = {};

	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf gain = computed ? vf_load(task->groups->gain + i) : vf_set1(1);

		any |= ((vf_abs(vf_load(task->groups->centre + i)) >= 0x1p100f) |
			(gain < 0x1p-62f) | (gain > 0x1p50f)) &
		       vi_first((s32)(task->nr_groups - i));
	}
	return vi_any(any);
}

static void find_gain(struct npu_norm_task *task, const float *variance, bool computed)
{
	struct npu_norm_groups *groups = task->groups;

	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf gain = 1.0f / vf_sqrt(vf_load(variance + i) + task->epsilon);

		vf_store(groups->gain + i, gain);
		if (computed)
			vf_store(groups->shift + i, vf_load(groups->shift + i) * gain);
	}
}

static void find_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums)
{
	const struct npu_norm_plan *norm = task->norm;
	struct npu_norm_groups *groups = task->groups;
	bool computed = npu_norm_step_sums(norm, NPU_NORM_STATISTICS);
	float *variance = task->values[0];

	if (computed) {
		split_moments(task, sums, variance);
	} else {
		npu_norm_fill_groups(task, groups->shift, 0);
		npu_norm_load_groups(task, groups->centre,
				     norm->given_running ? NPU_NORM_RUNNING_MEAN : NPU_NORM_MEAN,
				     0);
	}
	if (norm->given_running)
		npu_norm_load_groups(task, variance, NPU_NORM_RUNNING_VAR, 0);
	if (norm->given_inv_std)
		npu_norm_load_groups(task, groups->gain, NPU_NORM_INV_STD, 0);
	else
		find_gain(task, variance, computed);

	groups->extreme = has_extremes(task, computed);
	if (groups->extreme)
		npu_norm_redo_statistics(task, computed ? sums : NULL);
	if (norm->operands[NPU_NORM_RUNNING_MEAN_OUT].data)
		update_running_statistics(task, sums, variance);
	if (norm->given_inv_std)
		return;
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
	if (groups->extreme) {
		npu_norm_fill_groups(task, groups->centre, 0);
		npu_norm_fill_groups(task, groups->gain, 1);
		npu_norm_fill_groups(task, groups->shift, 0);
	}
	if (norm->backward || !norm->uniform_parameters)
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
	u64 at = task->bundle / kept->pieces_per_run * kept->dims[0] + task->index[kept->axes[0]];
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

/* Give every lane of a group the sums of all its lanes, which have equally many elements. */
static void merge_lanes(const struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums)
{
	const struct npu_norm_fold *fold = &task->sweep->fold;
	const u64 lanes = fold->extent, nr_groups = task->nr_groups / lanes;
	const u64 apart = fold->inner ? 1 : nr_groups, end = lanes * apart;
	const bool moments = step == NPU_NORM_STATISTICS;

	for (u64 group = 0; group < nr_groups; group++) {
		double *first = sums->first + group * (fold->inner ? lanes : 1);
		double *second = sums->second + (first - sums->first);
		double origin = moments ? first[0] : 0, total = 0, spread = 0, squares = 0;

		for (u64 i = 0; i < end; i += apart) {
			total += first[i] - origin;
			squares += second[i];
		}
		if (moments)
			total = origin + total / (double)(s64)lanes;
		for (u64 i = 0; moments && i < end; i += apart)
			spread += (first[i] - total) * (first[i] - total);
		for (u64 i = 0; i < end; i += apart) {
			first[i] = total;
			second[i] = squares + spread * (double)(s64)sums->count;
		}
	}
	sums->count *= lanes;
}

void npu_norm_finish_step(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums)
{
	if (task->sweep->fold.summed && sums->count)
		merge_lanes(task, step, sums);
	if (step == NPU_NORM_STATISTICS)
		finish_statistics(task, sums);
	else if (step == NPU_NORM_AVERAGES)
		finish_averages(task, sums);
	else
		finish_parameters(task, sums);
}
