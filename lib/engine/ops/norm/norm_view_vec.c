// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finding a block of a norm, and showing its operands to the loops as dense rows. */

#include "norm_task.h"

void npu_norm_enter_box(struct npu_norm_task *task)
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

/* Go to a bundle or span, and return its length: 0 if the last box ends before it. */
static u64 enter_piece(struct npu_norm_task *task, const struct npu_norm_side *side, u64 piece)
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

bool npu_norm_enter_bundle(struct npu_norm_task *task, u64 bundle, struct npu_norm_groups *groups)
{
	task->bundle = bundle;
	task->groups = groups;
	task->own_groups.extreme = false;
	task->block.groups = groups;
	task->nr_groups = enter_piece(task, &task->sweep->kept, bundle) * task->sweep->fold.extent;
	return task->nr_groups;
}

u64 npu_norm_enter_span(struct npu_norm_task *task, u64 span)
{
	u64 length = enter_piece(task, &task->sweep->summed, span);

	task->index[task->row_axis] *= task->row_scale;
	task->block.rows = task->block.across ? length : task->nr_groups;
	task->block.lanes = task->block.across ? task->nr_groups : length;
	return length;
}

void npu_norm_load_lanes(const struct npu_norm_task *task, float *to,
			 const struct npu_norm_operand *operand, const u8 *at, u64 lanes)
{
	u64 run = npu_norm_is_even(task, operand) ? lanes : task->run;

	for (u64 lane = 0; lane < lanes; lane += run, at += operand->strides[task->run_axis])
		npu_row_load(to + lane, at, operand->dtype, operand->strides[task->lane_axis], run);
}

void npu_norm_store_lanes(const struct npu_norm_task *task, const struct npu_norm_operand *operand,
			  u8 *at, const float *from, u64 lanes)
{
	u64 run = npu_norm_is_even(task, operand) ? lanes : task->run;
	u64 step = operand->strides[task->lane_axis];

	/* The lanes of one group have one value, which is stored once for each run. */
	for (u64 lane = 0; lane < lanes; lane += run, at += operand->strides[task->run_axis])
		npu_row_store(at, operand->dtype, step, from + lane, step ? run : 1);
}

void npu_norm_load_groups(const struct npu_norm_task *task, float *to, u32 role, float absent)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	if (!operand->data)
		npu_norm_fill_groups(task, to, absent);
	else if (task->block.across)
		npu_norm_load_lanes(task, to, operand, npu_norm_address(task, role),
				    task->nr_groups);
	else
		npu_row_load(to, npu_norm_address(task, role), operand->dtype,
			     operand->strides[task->row_axis], task->nr_groups);
}

void npu_norm_store_groups(const struct npu_norm_task *task, u32 role, const float *from)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	if (operand->data && task->block.across)
		npu_norm_store_lanes(task, operand, npu_norm_address(task, role), from,
				     task->nr_groups);
	else if (operand->data)
		npu_row_store(npu_norm_address(task, role), operand->dtype,
			      operand->strides[task->row_axis], from, task->nr_groups);
}

static struct npu_norm_stage *stage_of(struct npu_norm_task *task, u32 role)
{
	if (role >= NPU_NORM_CENTRE)
		role -= NPU_NORM_NR_ROLES - NPU_NORM_NR_STAGES;
	return &task->stages[role];
}

/* A view in which each row repeats one element. */
static void view_repeated(struct npu_norm_task *task, u32 role, const u8 *from, u32 dtype,
			  u64 pitch)
{
	struct npu_norm_stage *stage = stage_of(task, role);
	u64 rows = pitch ? task->block.rows : 1;

	stage->from = NULL;
	npu_row_load(task->values[0], from, dtype, pitch, rows);
	for (u64 row = 0; row < rows; row++)
		for (u32 i = 0; i < 16; i += VF_LANES)
			vf_store(stage->values + row * 16 + i, vf_set1(task->values[0][row]));
	task->block.views[role] =
		(struct npu_norm_view){ (u8 *)stage->values, pitch ? 16 * sizeof(float) : 0, 0 };
}

void npu_norm_view_constant(struct npu_norm_task *task, u32 role, bool one)
{
	static const float constants[2][16] __attribute__((__aligned__(NPU_SCRATCH_ALIGN))) = {
		{}, { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 }
	};

	task->block.views[role] = (struct npu_norm_view){ .data = (u8 *)constants[one] };
}

/* View the operand where it lies if that is dense @dtype, and else in its stage. */
static void view_operand(struct npu_norm_task *task, u32 role, u32 dtype)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];
	u64 pitch = npu_norm_pitch(task, role), step = operand->strides[task->lane_axis];
	u64 rows = pitch ? task->block.rows : 1, lanes = task->block.lanes;
	struct npu_norm_view *view = &task->block.views[role];
	struct npu_norm_stage *stage = stage_of(task, role);
	u64 padded = npu_round_up(lanes, 16);
	u8 *from = npu_norm_address(task, role);

	if (npu_norm_is_dense(task, role, dtype)) {
		*view = (struct npu_norm_view){ from, pitch, step };
		return;
	}
	if (!step && role > NPU_NORM_OUT && npu_norm_is_even(task, operand)) {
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
		npu_norm_load_lanes(task, stage->values + row * padded, operand, from + row * pitch,
				    lanes);
}

void npu_norm_view_data(struct npu_norm_task *task, u32 last)
{
	const struct npu_norm_operand *operands = task->norm->operands;
	u32 dtype = task->groups->extreme ? NPU_DTYPE_F32 : operands[NPU_NORM_X].dtype;

	for (u32 role = NPU_NORM_X; role <= last; role++)
		if (operands[role].data && !npu_norm_is_dense(task, role, dtype))
			dtype = NPU_DTYPE_F32;
	task->block.dtype = dtype;
	for (u32 role = NPU_NORM_X; role <= last; role++)
		if (operands[role].data)
			view_operand(task, role, dtype);
	if (task->groups->extreme)
		npu_norm_view_extreme(task, last);
}

void npu_norm_view_floats(struct npu_norm_task *task, u32 role)
{
	if (task->norm->operands[role].data)
		view_operand(task, role, NPU_DTYPE_F32);
	else
		npu_norm_view_constant(task, role, role == NPU_NORM_SCALE);
}

void npu_norm_view_groups(struct npu_norm_task *task, u32 role, float *values)
{
	if (task->block.across)
		task->block.views[role] = (struct npu_norm_view){ (u8 *)values, 0, sizeof(float) };
	else
		view_repeated(task, role, (u8 *)values, NPU_DTYPE_F32, sizeof(float));
}
