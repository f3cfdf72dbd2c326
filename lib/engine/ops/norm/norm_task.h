/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The state of one task of a norm. For *_vec.c only. */
#ifndef NPU_ENGINE_NORM_TASK_H
#define NPU_ENGINE_NORM_TASK_H

#include "norm_block.h"
#include "engine/kernels/row.h"

#define npu_norm_enter_box	NPU_VEC_NAME(npu_norm_enter_box)
#define npu_norm_enter_bundle	NPU_VEC_NAME(npu_norm_enter_bundle)
#define npu_norm_enter_span	NPU_VEC_NAME(npu_norm_enter_span)
#define npu_norm_load_lanes	NPU_VEC_NAME(npu_norm_load_lanes)
#define npu_norm_store_lanes	NPU_VEC_NAME(npu_norm_store_lanes)
#define npu_norm_load_groups	NPU_VEC_NAME(npu_norm_load_groups)
#define npu_norm_store_groups	NPU_VEC_NAME(npu_norm_store_groups)
#define npu_norm_view_constant	NPU_VEC_NAME(npu_norm_view_constant)
#define npu_norm_view_data	NPU_VEC_NAME(npu_norm_view_data)
#define npu_norm_view_floats	NPU_VEC_NAME(npu_norm_view_floats)
#define npu_norm_view_groups	NPU_VEC_NAME(npu_norm_view_groups)
#define npu_norm_clear_sums	NPU_VEC_NAME(npu_norm_clear_sums)
#define npu_norm_merge_sums	NPU_VEC_NAME(npu_norm_merge_sums)
#define npu_norm_sum_part	NPU_VEC_NAME(npu_norm_sum_part)
#define npu_norm_finish_step	NPU_VEC_NAME(npu_norm_finish_step)
#define npu_norm_short_rows	NPU_VEC_NAME(npu_norm_short_rows)
#define npu_norm_redo_moments	NPU_VEC_NAME(npu_norm_redo_moments)
#define npu_norm_redo_gradients	NPU_VEC_NAME(npu_norm_redo_gradients)
#define npu_norm_redo_statistics NPU_VEC_NAME(npu_norm_redo_statistics)
#define npu_norm_view_extreme	NPU_VEC_NAME(npu_norm_view_extreme)
#define npu_norm_scale_extreme	NPU_VEC_NAME(npu_norm_scale_extreme)

/* For the roles up to the bias, and the three saved statistics. */
#define NPU_NORM_NR_STAGES 8

/* An operand's block as dense f32, and where that came from. */
struct npu_norm_stage {
	float values[NPU_NORM_BLOCK + 16];
	const u8 *from;
	u64 rows;
	u64 lanes;
} __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));

/* In the worker's scratch. The lanes beyond a bundle's groups hold garbage, which goes nowhere. */
struct npu_norm_task {
	struct npu_norm_block block;
	struct npu_norm_sums sums;
	struct npu_norm_groups own_groups;
	/* Values for each group, on their way from or to an operand. */
	float values[2][NPU_NORM_BUNDLE];
	/* For the slow path: the sums of one block, and a piece of one group of each operand. */
	struct npu_norm_sums redone;
	float lines[NPU_NORM_NR_ROLES][NPU_NORM_BUNDLE];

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
	/* A row steps over this many indices of its axis. */
	u64 row_scale;
	/*
	 * With a fold, the lanes are runs of this length, which follow each other along @run_axis.
	 */
	u64 run;
	u32 run_axis;
	/* The bundle. With a fold, each lane counts as a group. */
	u64 bundle;
	u64 nr_groups;
	struct npu_norm_groups *groups;

	struct npu_norm_stage stages[NPU_NORM_NR_STAGES];
};

_Static_assert(sizeof(struct npu_norm_task) <= NPU_WORKER_SCRATCH, "a task must fit");
_Static_assert(sizeof(struct npu_norm_task) + sizeof(struct npu_norm_scratch) <= NPU_LIMIT_SCRATCH,
	       "a lone worker and the job together must stay within the limit");

/* Places and operands, in norm_view_vec.c */

void npu_norm_enter_box(struct npu_norm_task *task);
/* These return false, or a length of 0, if the last box ends before that piece. */
bool npu_norm_enter_bundle(struct npu_norm_task *task, u64 bundle, struct npu_norm_groups *groups);
u64 npu_norm_enter_span(struct npu_norm_task *task, u64 span);
/* Move one row of a block, which starts at @at in @operand, to and from f32. */
void npu_norm_load_lanes(const struct npu_norm_task *task, float *to,
			 const struct npu_norm_operand *operand, const u8 *at, u64 lanes);
void npu_norm_store_lanes(const struct npu_norm_task *task, const struct npu_norm_operand *operand,
			  u8 *at, const float *from, u64 lanes);
/* These move one element for each of the bundle's groups. */
void npu_norm_load_groups(const struct npu_norm_task *task, float *to, u32 role, float absent);
void npu_norm_store_groups(const struct npu_norm_task *task, u32 role, const float *from);
void npu_norm_view_constant(struct npu_norm_task *task, u32 role, bool one);
/* View those of x, dy and out, up to @last, that the command has. */
void npu_norm_view_data(struct npu_norm_task *task, u32 last);
void npu_norm_view_floats(struct npu_norm_task *task, u32 role);
void npu_norm_view_groups(struct npu_norm_task *task, u32 role, float *values);

/* Steps, in norm_step_vec.c */

void npu_norm_clear_sums(const struct npu_norm_task *task, struct npu_norm_sums *sums);
void npu_norm_merge_sums(const struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums,
			 const struct npu_norm_sums *more);
void npu_norm_sum_part(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums, u64 part);
void npu_norm_finish_step(struct npu_norm_task *task, u32 step, struct npu_norm_sums *sums);

/*
 * In norm_short_vec.c: do a whole bundle, or return false, with nothing written, if it is extreme.
 */
bool npu_norm_short_rows(struct npu_norm_task *task);

/* The slow path for values that overflow or underflow f32, in norm_extreme_vec.c */

/*
 * Put a block's moments in task->redone. The groups whose f32 sums cannot be trusted get new ones.
 */
void npu_norm_redo_moments(struct npu_norm_task *task, u64 length);
/* Add the true sums to @sums for each group whose f32 sums are not finite, and clear those. */
void npu_norm_redo_gradients(struct npu_norm_task *task, struct npu_norm_sums *sums, u64 length);
/* Make the bundle extreme. @sums is NULL if the statistics were given. */
void npu_norm_redo_statistics(struct npu_norm_task *task, const struct npu_norm_sums *sums);
/* Change the views of the data up to @last, so that x is shown as h and out is staged. */
void npu_norm_view_extreme(struct npu_norm_task *task, u32 last);
/* Multiply the staged dx by the inverse deviation. */
void npu_norm_scale_extreme(struct npu_norm_task *task);

/* A smaller sum of squares may have underflowed. That matters only beside a tiny epsilon. */
NPU_INLINE float npu_norm_least_squares(const struct npu_norm_task *task)
{
	return task->epsilon < 0x1p-80f ? 0x1p-80f : 0;
}

NPU_INLINE u64 npu_norm_pitch(const struct npu_norm_task *task, u32 role)
{
	return task->norm->operands[role].strides[task->row_axis] * task->row_scale;
}

/* Do the operand's lanes lie evenly spaced, even from one run to the next? */
NPU_INLINE bool npu_norm_is_even(const struct npu_norm_task *task,
				 const struct npu_norm_operand *operand)
{
	return !task->run ||
	       operand->strides[task->run_axis] == operand->strides[task->lane_axis] * task->run;
}

NPU_INLINE u8 *npu_norm_address(const struct npu_norm_task *task, u32 role)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];
	u64 from_origin = role < NPU_NORM_CENTRE ? ~0ULL : 0, offset = 0;

	for (u32 axis = 0; axis < task->norm->x->rank; axis++)
		offset += (task->index[axis] + (task->origin[axis] & from_origin)) *
			  operand->strides[axis];
	return operand->data + offset;
}

NPU_INLINE void npu_norm_fill_groups(const struct npu_norm_task *task, float *to, float value)
{
	for (u64 i = 0; i < task->nr_groups; i += VF_LANES)
		vf_store(to + i, vf_set1(value));
}

NPU_INLINE bool npu_norm_is_dense(const struct npu_norm_task *task, u32 role, u32 dtype)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];

	return operand->dtype == dtype && npu_norm_is_even(task, operand) &&
	       operand->strides[task->lane_axis] == npu_element_size(dtype);
}

NPU_INLINE u64 npu_norm_part_end(const struct npu_norm_sweep *sweep, u64 part)
{
	return npu_min((part + 1) * sweep->spans_per_part, sweep->summed.nr_pieces);
}

#endif
