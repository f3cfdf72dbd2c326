// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A forward norm of very short rows, for which the steps' work on each group would cost many times
 * more than its elements. A bundle is transposed so that each lane holds one group, normalized in
 * f32, and transposed back.
 *
 * The transposes move squares of 4 groups by 4 elements. Where a row ends inside a square, the
 * square runs into the next row, so they work on copies with room behind them.
 */

#include "norm_task.h"

#define PITCH NPU_NORM_BUNDLE

static void rows_to_lanes(float *lanes, const float *rows, u64 length, u64 count)
{
	for (u64 first = 0; first < length; first += 4) {
		for (u64 group = 0; group < count; group += 4) {
			vf4 square[4];

			for_each_unrolled(u64 i = 0; i < 4; i++)
				square[i] = vf4_load(rows + (group + i) * length + first);
			vf4_transpose(square);
			for_each_unrolled(u64 i = 0; i < 4; i++)
				vf4_store(lanes + (first + i) * PITCH + group, square[i]);
		}
	}
}

/* The ends of the rows go first, so that what they spill is written over afterwards. */
static void lanes_to_rows(float *rows, const float *lanes, u64 length, u64 count)
{
	for (u64 end = npu_round_up(length, 4); end; end -= 4) {
		for (u64 group = 0; group < count; group += 4) {
			vf4 square[4];

			for_each_unrolled(u64 i = 0; i < 4; i++)
				square[i] = vf4_load(lanes + (end - 4 + i) * PITCH + group);
			vf4_transpose(square);
			for_each_unrolled(u64 i = 0; i < 4; i++)
				vf4_store(rows + (group + i) * length + end - 4, square[i]);
		}
	}
}

/*
 * Leave x - mean in the lanes, and the statistics in the task's groups. Returns false if a variance
 * may have overflowed or underflowed. The mean is found as an offset from the first element, so it
 * is accurate however large it is.
 */
static bool centre_lanes(struct npu_norm_task *task, float *lanes, u64 length)
{
	const float each = 1.0f / (float)(s64)length, least = npu_norm_least_squares(task);
	const bool rms = task->norm->rms;
	const u8 *x = npu_norm_address(task, NPU_NORM_X),
		 *out = npu_norm_address(task, NPU_NORM_OUT);
	const u64 x_step = task->norm->operands[NPU_NORM_X].strides[task->lane_axis];
	const u64 out_step = task->norm->operands[NPU_NORM_OUT].strides[task->lane_axis];
	vi odd = {};

	for (u64 group = 0; group < task->nr_groups; group += VF_LANES) {
		vf origin = rms ? (vf) {} : vf_load(lanes + group), offset = {}, squares = {};

		/* Meanwhile, fetch the next bundle of x and this one of the output. */
		for (u64 i = 0; i < VF_LANES * x_step; i += NPU_NORM_LINE) {
			__builtin_prefetch(x + (task->nr_groups + group) * x_step + i, 0, 2);
			__builtin_prefetch(out + group * out_step + i, 0, 2);
		}
		for (u64 i = 1; !rms && i < length; i++)
			offset += vf_load(lanes + i * PITCH + group) - origin;
		offset *= each;
		for (u64 i = 0; i < length; i++) {
			vf term = vf_load(lanes + i * PITCH + group) - origin - offset;

			vf_store(lanes + i * PITCH + group, term);
			squares = vf_fma(term, term, squares);
		}
		odd |= ~((squares < 0x1p120f) & (squares >= least)) &
		       vi_first((s32)(task->nr_groups - group));
		vf_store(task->groups->centre + group, origin + offset);
		vf_store(task->groups->gain + group,
			 1.0f / vf_sqrt(squares * each + task->epsilon));
	}
	return !vi_any(odd);
}

/* The element of the scale or the bias for place @i of a row. */
static vf parameter(const struct npu_norm_task *task, u32 role, u64 i, float absent)
{
	const struct npu_norm_operand *operand = &task->norm->operands[role];
	float value[16];

	if (!operand->data)
		return vf_set1(absent);
	npu_row_load(value, npu_norm_address(task, role) + i * operand->strides[task->row_axis],
		     operand->dtype, 0, 1);
	return vf_set1(value[0]);
}

bool npu_norm_short_rows(struct npu_norm_task *task)
{
	const struct npu_norm_operand *x = &task->norm->operands[NPU_NORM_X];
	const struct npu_norm_operand *out = &task->norm->operands[NPU_NORM_OUT];
	const u64 length = npu_norm_enter_span(task, 0), count = task->nr_groups;
	float *rows = task->stages[NPU_NORM_OUT].values, *lanes = rows + NPU_NORM_BLOCK / 2 + 64;

	npu_row_load(rows, npu_norm_address(task, NPU_NORM_X), x->dtype, npu_element_size(x->dtype),
		     length * count);
	rows_to_lanes(lanes, rows, length, count);
	if (!centre_lanes(task, lanes, length))
		return false;
	for (u64 i = 0; i < length; i++) {
		vf scale = parameter(task, NPU_NORM_SCALE, i, 1);
		vf bias = parameter(task, NPU_NORM_BIAS, i, 0);
		const float *gain = task->groups->gain;

		for (u64 group = 0; group < count; group += VF_LANES) {
			float *at = lanes + i * PITCH + group;

			vf_store(at, vf_fma(vf_load(at) * vf_load(gain + group), scale, bias));
		}
	}
	lanes_to_rows(rows, lanes, length, count);
	npu_row_store(npu_norm_address(task, NPU_NORM_OUT), out->dtype,
		      npu_element_size(out->dtype), rows, length * count);
	npu_norm_store_groups(task, NPU_NORM_MEAN, task->groups->centre);
	npu_norm_store_groups(task, NPU_NORM_INV_STD, task->groups->gain);
	return true;
}
