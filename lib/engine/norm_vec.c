// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tasks of a norm. A block is summed in f32, and blocks are combined in f64.
 *
 * The squares of a block are taken around the mean of at least a quarter as many elements of the
 * same group. They are then at most five times what the block adds to the squares around the true
 * mean, so little cancels, whatever the data.
 */

#include "norm_block.h"
#include "row.h"

#define VD_LANES	(VF_LANES / 2)
/* How far to fetch ahead across groups. Along them, it is the next tile. */
#define ROWS_AHEAD	32
/* For the roles up to the bias, and the three saved statistics. */
#define NR_STAGES	8

typedef double vd __attribute__((__vector_size__(8 * VD_LANES)));
typedef float vd_narrow __attribute__((__vector_size__(4 * VD_LANES)));

/* An operand's block as dense f32, and where that came from. */
struct stage {
	float values[NPU_NORM_BLOCK];
	const u8 *from;
	u64 rows;
	u64 lanes;
} __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));

/* In the worker's scratch. The lanes beyond a tile's groups hold garbage, which goes nowhere. */
struct task {
	struct npu_norm_block block;
	struct npu_norm_sums sums;
	struct npu_norm_groups own_groups;
	/* Values for each group, on their way from or to an operand. */
	float values[2][NPU_NORM_TILE];

	const struct npu_norm_plan *norm;
	const struct npu_norm_sweep *sweep;
	struct npu_norm_scratch *scratch;
	struct npu_norm_phase phase;
	float epsilon;
	float factor;
	/* The box's place in x, how far x goes on from there, and the block's place in the box. */
	u64 origin[NPU_NORM_AXES];
	u64 limit[NPU_NORM_AXES];
	u64 index[NPU_NORM_AXES];
	u32 row_axis;
	u32 lane_axis;
	/* The tile. */
	u64 tile;
	u64 nr_groups;
	struct npu_norm_groups *groups;

	struct stage stages[NR_STAGES];
};

_Static_assert(sizeof(struct task) <= NPU_WORKER_SCRATCH, "a task must fit");

NPU_INLINE vd vd_load(const double *from)
{
	vd v;

	__builtin_memcpy(&v, from, sizeof(v));
	return v;
}

NPU_INLINE void vd_store(double *to, vd v)
{
	__builtin_memcpy(to, &v, sizeof(v));
}

NPU_INLINE vd vd_load_floats(const float *from)
{
	vd_narrow v;

	__builtin_memcpy(&v, from, sizeof(v));
	return __builtin_convertvector(v, vd);
}

NPU_INLINE void vd_store_floats(float *to, vd v)
{
	vd_narrow narrow = __builtin_convertvector(v, vd_narrow);

	__builtin_memcpy(to, &narrow, sizeof(narrow));
}

static void enter_box(struct task *task)
{
	const struct npu_norm_plan *norm = task->norm;
	u64 box = task->phase.box;

	for (u32 axis = 0; axis < NPU_NORM_AXES; axis++) {
		task->origin[axis] = 0;
		task->limit[axis] = ~0ULL;
		task->index[axis] = 0;
	}
	for (u32 i = 0; box; i++) {
		u32 axis = norm->box_order[i];
		u64 count = npu_div_up(norm->x->dims[axis], norm->box[axis]);

		task->origin[axis] = box % count * norm->box[axis];
		if (count > 1)
			task->limit[axis] = norm->x->dims[axis] - task->origin[axis];
		box /= count;
	}
}

/* Go to a tile or span, and return its length: 0 if the last box ends before it. */
static u64 enter_piece(struct task *task, const struct npu_norm_side *side, u64 piece)
{
	u64 length = side->piece;

	for (u32 dim = 0; dim < side->rank; dim++) {
		u32 axis = side->axes[dim];
		u64 radix = dim ? side->dims[dim] : side->pieces_per_run;
		u64 end = npu_min(side->dims[dim], task->limit[axis]), at = piece;

		piece = 0;
		if (at >= radix) {
			piece = at / radix;
			at %= radix;
		}
		if (!dim)
			at *= side->piece;
		if (at >= end)
			return 0;
		if (!dim)
			length = npu_min(length, end - at);
		task->index[axis] = at;
	}
	return length;
}

static bool enter_tile(struct task *task, u64 tile, struct npu_norm_groups *groups)
{
	task->tile = tile;
	task->groups = groups;
	task->block.groups = groups;
	task->nr_groups = enter_piece(task, &task->sweep->kept, tile);
	return task->nr_groups;
}

static u64 enter_span(struct task *task, u64 span)
{
	u64 length = enter_piece(task, &task->sweep->summed, span);

	task->block.rows = task->block.across ? length : task->nr_groups;
	task->block.lanes = task->block.across ? task->nr_groups : length;
	return length;
}

static u8 *address(const struct task *task, u32 role)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];
	u64 from_origin = role < NPU_NORM_CENTRE ? ~0ULL : 0, offset = 0;

	for (u32 axis = 0; axis < task->norm->x->rank; axis++)
		offset += (task->index[axis] + (task->origin[axis] & from_origin)) *
			  operand->strides[axis];
	return operand->data + offset;
}

static void fill_groups(const struct task *task, float *to, float value)
{
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(to + i, vf_set1(value));
}

/* One element for each of the tile's groups. */
static void load_groups(const struct task *task, float *to, u32 role, float absent)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	if (operand->data)
		npu_row_load(to, address(task, role), operand->dtype,
			     operand->strides[task->sweep->kept.axes[0]], task->nr_groups);
	else
		fill_groups(task, to, absent);
}

static void store_groups(const struct task *task, u32 role, const float *from)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	if (operand->data)
		npu_row_store(address(task, role), operand->dtype,
			      operand->strides[task->sweep->kept.axes[0]], from, task->nr_groups);
}

static struct stage *stage_of(struct task *task, u32 role)
{
	if (role >= NPU_NORM_CENTRE)
		role -= NPU_NORM_NR_ROLES - NR_STAGES;
	return &task->stages[role];
}

static bool is_dense(const struct task *task, u32 role, u32 dtype)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	return operand->dtype == dtype &&
	       operand->strides[task->lane_axis] == npu_element_size(dtype);
}

/* A view in which each row repeats one element. */
static void view_repeated(struct task *task, u32 role, const u8 *from, u32 dtype, u64 pitch)
{
	struct stage *stage = stage_of(task, role);
	u64 rows = pitch ? task->block.rows : 1;

	stage->from = NULL;
	npu_row_load(task->values[0], from, dtype, pitch, rows);
	for (u64 row = 0; row < rows; row++)
		for (u32 i = 0; i < 16; i += VF_LANES)
			vf_store(stage->values + row * 16 + i, vf_set1(task->values[0][row]));
	task->block.views[role] =
		(struct npu_norm_view){ (u8 *)stage->values, pitch ? 16 * sizeof(float) : 0, 0 };
}

static void view_constant(struct task *task, u32 role, bool one)
{
	static const float constants[2][16] __attribute__((__aligned__(NPU_SCRATCH_ALIGN))) = {
		{}, { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 }
	};

	task->block.views[role] = (struct npu_norm_view){ .data = (u8 *)constants[one] };
}

/* View the operand where it lies if that is dense @dtype, and else in its stage. */
static void view_operand(struct task *task, u32 role, u32 dtype)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];
	u64 pitch = operand->strides[task->row_axis], step = operand->strides[task->lane_axis];
	u64 rows = pitch ? task->block.rows : 1, lanes = task->block.lanes;
	struct npu_norm_view *view = &task->block.views[role];
	struct stage *stage = stage_of(task, role);
	u64 padded = npu_round_up(lanes, 16);
	u8 *from = address(task, role);

	if (is_dense(task, role, dtype)) {
		*view = (struct npu_norm_view){ from, pitch, step };
		return;
	}
	if (!step && role > NPU_NORM_OUT) {
		view_repeated(task, role, from, operand->dtype, pitch);
		return;
	}
	*view = (struct npu_norm_view){ (u8 *)stage->values, pitch ? padded * sizeof(float) : 0,
					sizeof(float) };
	if (role == NPU_NORM_OUT ||
	    (stage->from == from && stage->rows == rows && stage->lanes == lanes))
		return;
	stage->from = from;
	stage->rows = rows;
	stage->lanes = lanes;
	for (u64 row = 0; row < rows; row++)
		npu_row_load(stage->values + row * padded, from + row * pitch, operand->dtype, step,
			     lanes);
}

/* View those of x, dy and out, up to @last, that the command has. */
static void view_data(struct task *task, u32 last)
{
	const struct npu_norm_operand *operands = task->norm->operands;
	u32 dtype = operands[NPU_NORM_X].dtype;

	for (u32 role = NPU_NORM_X; role <= last; role++)
		if (operands[role].data && !is_dense(task, role, dtype))
			dtype = NPU_DTYPE_F32;
	task->block.dtype = dtype;
	for (u32 role = NPU_NORM_X; role <= last; role++)
		if (operands[role].data)
			view_operand(task, role, dtype);
}

static void view_floats(struct task *task, u32 role)
{
	if (task->norm->operands[role].data)
		view_operand(task, role, NPU_DTYPE_F32);
	else
		view_constant(task, role, role == NPU_NORM_SCALE);
}

static void view_groups(struct task *task, u32 role, float *values)
{
	if (task->block.across)
		task->block.views[role] = (struct npu_norm_view){ (u8 *)values, 0, sizeof(float) };
	else
		view_repeated(task, role, (u8 *)values, NPU_DTYPE_F32, sizeof(float));
}

static void clear_sums(const struct task *task, struct npu_norm_sums *sums)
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

static void merge_sums(const struct task *task, u32 step, struct npu_norm_sums *sums,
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
static void estimate_centre(struct task *task, u64 length)
{
	struct npu_norm_block *block = &task->block;
	u64 *extent = block->across ? &block->rows : &block->lanes;
	float *centre = task->groups->centre, each;

	*extent = npu_min(length, npu_round_up(npu_div_up(length, 4), block->across ? 1 : 32));
	each = 1.0f / (float)(s64)*extent;
	load_groups(task, centre, NPU_NORM_X, 0);
	npu_norm_block_run(block, NPU_NORM_SUM_MOMENTS);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(centre + i, vf_load(centre + i) + vf_load(block->first + i) * each);
	*extent = length;
}

static void sum_moments(struct task *task, struct npu_norm_sums *sums, u64 length)
{
	struct npu_norm_block *block = &task->block;
	double weight = share(sums, length), each = 1 / (double)(s64)length;
	float *centre = task->groups->centre;
	bool rms = task->norm->rms;

	view_data(task, NPU_NORM_X);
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

static void sum_gradients(struct task *task, u32 step, struct npu_norm_sums *sums)
{
	struct npu_norm_block *block = &task->block;

	view_data(task, NPU_NORM_DY);
	if (step == NPU_NORM_AVERAGES) {
		view_groups(task, NPU_NORM_CENTRE, task->groups->centre);
		view_groups(task, NPU_NORM_GAIN, task->groups->gain);
		view_groups(task, NPU_NORM_SHIFT, task->groups->shift);
	} else {
		for (u32 role = NPU_NORM_CENTRE; role <= NPU_NORM_SHIFT; role++)
			view_floats(task, role);
	}
	if (step == NPU_NORM_AVERAGES && !task->norm->own_parameters)
		view_floats(task, NPU_NORM_SCALE);
	else
		view_constant(task, NPU_NORM_SCALE, true);
	npu_norm_block_run(block, NPU_NORM_SUM_GRADIENTS);
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd_store(sums->first + i,
			 vd_load(sums->first + i) + vd_load_floats(block->first + i));
		vd_store(sums->second + i,
			 vd_load(sums->second + i) + vd_load_floats(block->second + i));
	}
}

static u64 part_end(const struct npu_norm_sweep *sweep, u64 part)
{
	return npu_min((part + 1) * sweep->spans_per_part, sweep->summed.nr_pieces);
}

static void sum_part(struct task *task, u32 step, struct npu_norm_sums *sums, u64 part)
{
	const struct npu_norm_sweep *sweep = task->sweep;

	for (u64 span = part * sweep->spans_per_part; span < part_end(sweep, part); span++) {
		u64 length = enter_span(task, span);

		if (!length)
			continue;
		if (step == NPU_NORM_STATISTICS)
			sum_moments(task, sums, length);
		else
			sum_gradients(task, step, sums);
		sums->count += length;
	}
}

static void update_running(struct task *task, u32 role, u32 out_role, const float *values,
			   float correction)
{
	float *running = task->values[1];

	load_groups(task, running, role, 0);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(running + i, vf_load(running + i) * (1 - task->factor) +
				      vf_load(values + i) * (correction * task->factor));
	store_groups(task, out_role, running);
}

/* The mean is split in two floats, so that x - mean is accurate even where the mean is large. */
static void split_moments(struct task *task, const struct npu_norm_sums *sums, float *variance)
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

static void find_statistics(struct task *task, const struct npu_norm_sums *sums)
{
	struct npu_norm_groups *groups = task->groups;
	bool given_running = task->norm->given_running;
	float *variance = task->values[0];

	fill_groups(task, groups->shift, 0);
	if (task->norm->given_inv_std) {
		load_groups(task, groups->centre, NPU_NORM_MEAN, 0);
		load_groups(task, groups->gain, NPU_NORM_INV_STD, 0);
		return;
	}
	if (given_running) {
		load_groups(task, groups->centre, NPU_NORM_RUNNING_MEAN, 0);
		load_groups(task, variance, NPU_NORM_RUNNING_VAR, 0);
	} else {
		split_moments(task, sums, variance);
	}
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf gain = 1.0f / vf_sqrt(vf_load(variance + i) + task->epsilon);

		vf_store(groups->gain + i, gain);
		if (!given_running)
			vf_store(groups->shift + i, vf_load(groups->shift + i) * gain);
	}
	store_groups(task, NPU_NORM_MEAN, groups->centre);
	store_groups(task, NPU_NORM_INV_STD, groups->gain);
}

static void finish_statistics(struct task *task, const struct npu_norm_sums *sums)
{
	const struct npu_norm_plan *norm = task->norm;
	struct npu_norm_groups *groups = task->groups;
	float *scale = task->values[0], *bias = task->values[1];

	find_statistics(task, sums);
	if (norm->saves) {
		store_groups(task, NPU_NORM_CENTRE, groups->centre);
		store_groups(task, NPU_NORM_GAIN, groups->gain);
		store_groups(task, NPU_NORM_SHIFT, groups->shift);
	}
	if (norm->backward || !norm->folded)
		return;
	load_groups(task, scale, NPU_NORM_SCALE, 1);
	load_groups(task, bias, NPU_NORM_BIAS, 0);
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES) {
		vf_store(groups->gain + i, vf_load(groups->gain + i) * vf_load(scale + i));
		vf_store(groups->shift + i,
			 vf_fma(vf_load(groups->shift + i), vf_load(scale + i), vf_load(bias + i)));
	}
}

/* Add what the earlier boxes summed, and keep the total for the later ones. */
static void carry_sums(struct task *task, struct npu_norm_sums *sums)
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

static void finish_parameters(struct task *task, struct npu_norm_sums *sums)
{
	if (task->norm->carried_boxes > 1)
		carry_sums(task, sums);
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd_store_floats(task->values[0] + i, vd_load(sums->first + i));
		vd_store_floats(task->values[1] + i, vd_load(sums->second + i));
	}
	store_groups(task, NPU_NORM_DBIAS, task->values[0]);
	store_groups(task, NPU_NORM_DSCALE, task->values[1]);
}

static void finish_averages(struct task *task, struct npu_norm_sums *sums)
{
	double each = 1 / (double)(s64)sums->count;
	float *scale = task->values[0];

	if (task->norm->own_parameters) {
		finish_parameters(task, sums);
		load_groups(task, scale, NPU_NORM_SCALE, 1);
	} else {
		fill_groups(task, scale, 1);
	}
	for (u64 i = 0; i < task->nr_groups; i += VD_LANES) {
		vd weight = vd_load_floats(scale + i) * each;

		vd_store_floats(task->groups->avg_g + i, vd_load(sums->first + i) * weight);
		vd_store_floats(task->groups->avg_gh + i, vd_load(sums->second + i) * weight);
	}
	if (task->norm->rms)
		fill_groups(task, task->groups->avg_g, 0);
}

static void finish_step(struct task *task, u32 step, struct npu_norm_sums *sums)
{
	if (step == NPU_NORM_STATISTICS)
		finish_statistics(task, sums);
	else if (step == NPU_NORM_AVERAGES)
		finish_averages(task, sums);
	else
		finish_parameters(task, sums);
}

static enum npu_norm_kernel map_kernel(const struct npu_norm_plan *norm)
{
	if (norm->backward)
		return NPU_NORM_MAP_GRADIENT;
	if (norm->folded)
		return NPU_NORM_MAP_PLAIN;
	if (norm->rms && !norm->operands[NPU_NORM_BIAS].data)
		return NPU_NORM_MAP_SCALED;
	return NPU_NORM_MAP_AFFINE;
}

static void map_block(struct task *task)
{
	const struct npu_norm_operand *out = &task->norm->operands[NPU_NORM_OUT];
	struct npu_norm_block *block = &task->block;
	const struct npu_norm_view *view = &block->views[NPU_NORM_OUT];
	enum npu_norm_kernel kernel = map_kernel(task->norm);
	bool direct;
	u8 *to;

	view_data(task, NPU_NORM_OUT);
	if (kernel != NPU_NORM_MAP_PLAIN)
		view_floats(task, NPU_NORM_SCALE);
	if (kernel == NPU_NORM_MAP_AFFINE)
		view_floats(task, NPU_NORM_BIAS);
	direct = is_dense(task, NPU_NORM_OUT, block->dtype);
	block->streams =
		task->norm->streams && direct &&
		!(((unsigned long)view->data | view->pitch | block->lanes * view->step) %
		  NPU_NORM_LINE);
	npu_norm_block_run(block, kernel);
	if (direct)
		return;
	to = address(task, NPU_NORM_OUT);
	for (u64 row = 0; row < block->rows; row++)
		npu_row_store(to + row * out->strides[task->row_axis], out->dtype,
			      out->strides[task->lane_axis],
			      (const float *)(view->data + row * view->pitch), block->lanes);
}

static void map_part(struct task *task, u64 part)
{
	const struct npu_norm_sweep *sweep = task->sweep;

	for (u64 span = part * sweep->spans_per_part; span < part_end(sweep, part); span++)
		if (enter_span(task, span))
			map_block(task);
}

static void run_whole_tiles(struct task *task, u64 number)
{
	const struct npu_norm_sweep *sweep = task->sweep;
	u64 end = npu_min((number + 1) * sweep->tiles_per_task, sweep->kept.nr_pieces);

	for (u64 tile = number * sweep->tiles_per_task; tile < end; tile++) {
		if (!enter_tile(task, tile, &task->own_groups))
			continue;
		for (u32 step = sweep->first_step; step <= sweep->last_step; step++) {
			clear_sums(task, &task->sums);
			if (npu_norm_step_sums(task->norm, step))
				sum_part(task, step, &task->sums, 0);
			finish_step(task, step, &task->sums);
		}
		if (sweep->maps)
			map_part(task, 0);
	}
}

static void run_sum_part(struct task *task, u64 number)
{
	const struct npu_norm_phase *phase = &task->phase;
	struct npu_norm_sums *sums = &task->scratch->slots[number];
	u64 slots = task->sweep->nr_slots, tile = number / slots;
	/* The statistics' step only borrows the groups, for its centres. */
	bool borrows = phase->step == NPU_NORM_STATISTICS;

	if (!enter_tile(task, phase->first_tile + tile,
			borrows ? &task->own_groups : &task->scratch->groups[tile]))
		return;
	if (!phase->wave)
		clear_sums(task, sums);
	sum_part(task, phase->step, sums, phase->wave * slots + number % slots);
}

static void run_finish_step(struct task *task, u64 tile)
{
	u64 slots = task->sweep->nr_slots;
	u32 step = task->phase.step;

	if (!enter_tile(task, task->phase.first_tile + tile, &task->scratch->groups[tile]))
		return;
	clear_sums(task, &task->sums);
	for (u64 slot = 0; slot < slots && npu_norm_step_sums(task->norm, step); slot++)
		merge_sums(task, step, &task->sums, &task->scratch->slots[tile * slots + slot]);
	finish_step(task, step, &task->sums);
}

static void run_map_part(struct task *task, u64 number)
{
	/* Backwards, to begin with what the sums left in the caches. */
	u64 part = task->phase.nr_tasks - 1 - number, tile = part / task->sweep->nr_parts;

	if (enter_tile(task, task->phase.first_tile + tile, &task->scratch->groups[tile]))
		map_part(task, part % task->sweep->nr_parts);
}

void NPU_VEC_NAME(npu_norm_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_norm_plan *norm = (const void *)plan->state;
	struct task *task = worker->scratch;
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
	task->row_axis = sweep->across ? sweep->summed.axes[0] : sweep->kept.axes[0];
	task->lane_axis = sweep->across ? sweep->kept.axes[0] : sweep->summed.axes[0];
	task->block.ahead = norm->operands[NPU_NORM_X].strides[task->row_axis] *
			    (sweep->across ? ROWS_AHEAD : sweep->kept.piece);
	for (u32 i = 0; i < NR_STAGES; i++)
		task->stages[i].from = NULL;
	enter_box(task);

	if (task->phase.action == NPU_NORM_WHOLE_TILES)
		run_whole_tiles(task, worker->task);
	else if (task->phase.action == NPU_NORM_SUM_PART)
		run_sum_part(task, worker->task);
	else if (task->phase.action == NPU_NORM_FINISH_STEP)
		run_finish_step(task, worker->task);
	else
		run_map_part(task, worker->task);
	if (norm->streams)
		npu_norm_block_drain();
}
