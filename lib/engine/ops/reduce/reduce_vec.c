// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tasks of a reduction. A minimum is found as the maximum of the reversed order. There are four
 * methods, each of which can add a run of elements to the lanes and can merge two lanes.
 */

#include "engine/kernels/element.h"
#include "engine/kernels/row.h"
#include "reduce.h"

/* The lanes of a unit that is one output. */
#define DEALT_LANES	16U
#define INFINITY_BITS	0x7f800000
#define GREATEST	0x7fffffff

enum reduce_method { FLOAT_SUM, FLOAT_MAX, INTEGER_SUM, GREATEST_KEY };

struct reduce_unit {
	const struct npu_cmd_reduce *cmd;
	const struct npu_reduce_state *state;
	enum reduce_method method;
	struct npu_order order;
	/* All ones for a minimum. */
	u64 reverse;
	/* Element i of a run goes to lane i % lanes. This is a multiple of 16. */
	u64 lanes;
	u64 outputs;
	struct npu_reduce_totals *totals;
	/* Room for NPU_REDUCE_LANES floats. */
	float *row;
};

static enum reduce_method method_of(const struct npu_cmd_reduce *cmd)
{
	bool sums = cmd->kind == NPU_CMD_REDUCE_SUM || cmd->kind == NPU_CMD_REDUCE_MEAN;

	if (npu_element_is_float(cmd->out.dtype))
		return sums ? FLOAT_SUM : FLOAT_MAX;
	return sums ? INTEGER_SUM : GREATEST_KEY;
}

/* Turn the bits of floats into signed integers of the same order, or back. */
NPU_INLINE vi ordered(vi bits)
{
	return bits ^ (bits >> 31 & GREATEST);
}

static void clear_totals(const struct reduce_unit *unit)
{
	const struct npu_order order = unit->order;
	u64 least = 0;

	if (unit->method == FLOAT_MAX)
		least = (u32)~INFINITY_BITS * 0x100000001ULL;
	else if (unit->reverse)
		least = ~(~0ULL >> (64 - 8 * order.size));
	for (u64 lane = 0; lane < unit->lanes; lane++) {
		unit->totals->values[lane] = least;
		unit->totals->places[lane] = 0;
	}
}

static void add_floats(const struct reduce_unit *unit, const float *row, u64 count)
{
	for (u64 lane = 0; lane < unit->lanes; lane += VD_LANES) {
		vd sum = vd_load(unit->totals->sums + lane);

		for (u64 i = lane; i < count; i += unit->lanes)
			sum += vd_load_floats(row + i);
		vd_store(unit->totals->sums + lane, sum);
	}
}

static void compare_floats(const struct reduce_unit *unit, const float *row, u64 count)
{
	const s32 flip = (s32)(unit->reverse & SIGN_BIT);

	for (u64 lane = 0; lane < unit->lanes; lane += VF_LANES) {
		vi most = (vi)vf_load(unit->totals->maxima + lane);

		for (u64 i = lane; i < count; i += unit->lanes) {
			vf x = vf_load(row + i);
			vi key = ordered((vi)vf_select(vf_is_nan(x), (vf)(GREATEST | (vi) {}),
						       (vf)((vi)x ^ flip)));

			most = (vi)vf_select((key > most) & vi_first((s32)(count - i)), (vf)key,
					     (vf)most);
		}
		vf_store(unit->totals->maxima + lane, (vf)most);
	}
}

static void offer_key(const struct reduce_unit *unit, u64 lane, u64 key, u64 place)
{
	struct npu_reduce_totals *totals = unit->totals;
	bool last = unit->cmd->kind == NPU_CMD_REDUCE_ARGMAX_LAST;

	if (key > totals->values[lane] ||
	    (key == totals->values[lane] && (place > totals->places[lane]) == last)) {
		totals->values[lane] = key;
		totals->places[lane] = place;
	}
}

/* @place is that of the first element among those that its output combines. */
static void add_run(const struct reduce_unit *unit, const u8 *from, u64 step, u64 count, u64 place)
{
	const bool across = unit->state->across;

	if (unit->method == FLOAT_SUM || unit->method == FLOAT_MAX) {
		const float *row = (const float *)from;

		if (unit->cmd->x.dtype != NPU_DTYPE_F32 || step != sizeof(float) ||
		    count % DEALT_LANES) {
			npu_row_load(unit->row, from, unit->cmd->x.dtype, step, count);
			row = unit->row;
		}
		(unit->method == FLOAT_SUM ? add_floats : compare_floats)(unit, row, count);
		return;
	}
	/* These methods are exact, so one output needs only one lane. */
	for (u64 i = 0; i < count; i++, from += step) {
		u64 lane = across ? i : 0, bits = npu_bits_load(from, unit->order.size);

		if (unit->method == INTEGER_SUM)
			unit->totals->values[lane] += npu_integer_load(from, unit->order);
		else
			offer_key(unit, lane, npu_order_key(bits, unit->order) ^ unit->reverse,
				  across ? place : place + i);
	}
}

static void add_segment(const struct reduce_unit *unit, const u8 *x, u64 segment)
{
	const struct npu_reduce_state *state = unit->state;
	const struct npu_walk *reduced = &state->reduced;
	u64 place = segment * state->segment, end = npu_min(place + state->segment, reduced->count);
	struct npu_cursor cursor;

	npu_walk_seek(reduced, &cursor, place);
	for (u64 count = 1; place < end; place += count) {
		if (state->across) {
			add_run(unit, x + cursor.offsets[0], state->kept.strides[0][0],
				unit->outputs, place);
		} else {
			count = npu_min(npu_min(npu_walk_run(reduced, &cursor), end - place),
					NPU_REDUCE_LANES);
			add_run(unit, x + cursor.offsets[0], reduced->strides[0][0], count, place);
		}
		npu_walk_step(reduced, &cursor, count);
	}
}

static void write_floats(const struct reduce_unit *unit, u8 *out, u64 step)
{
	struct npu_reduce_totals *totals = unit->totals;
	bool mean = unit->cmd->kind == NPU_CMD_REDUCE_MEAN;
	double count = mean ? (double)(s64)unit->state->reduced.count : 1;

	for (u64 lane = 1; !unit->state->across && lane < DEALT_LANES; lane++) {
		if (unit->method == FLOAT_SUM)
			totals->sums[0] += totals->sums[lane];
		else if (totals->maxima[lane] > totals->maxima[0])
			totals->maxima[0] = totals->maxima[lane];
	}
	for (u64 i = 0; unit->method == FLOAT_SUM && i < unit->outputs; i += VD_LANES)
		vd_store_floats(unit->row + i, vd_load(totals->sums + i) / count);
	for (u64 i = 0; unit->method == FLOAT_MAX && i < unit->outputs; i += VF_LANES)
		vf_store(unit->row + i, (vf)(ordered((vi)vf_load(totals->maxima + i)) ^
					     (s32)(unit->reverse & SIGN_BIT)));
	npu_row_store(out, unit->cmd->out.dtype, step, unit->row, unit->outputs);
}

static u64 integer_result(const struct reduce_unit *unit, u64 lane)
{
	u64 value = unit->totals->values[lane], count = npu_max(unit->state->reduced.count, 1);

	if (npu_reduce_finds_index(unit->cmd))
		return unit->totals->places[lane];
	if (unit->method == GREATEST_KEY)
		return (value ^ unit->reverse) - unit->order.sign;
	if (unit->cmd->kind == NPU_CMD_REDUCE_SUM)
		return value;
	return unit->order.sign ? (u64)((s64)value / (s64)count) : value / count;
}

static void write_outputs(const struct reduce_unit *unit, u8 *out)
{
	u64 step = unit->state->kept.strides[0][1];

	if (npu_element_is_float(unit->cmd->out.dtype)) {
		write_floats(unit, out, step);
		return;
	}
	for (u64 i = 0; i < unit->outputs; i++)
		npu_bits_store(out + i * step, npu_element_size(unit->cmd->out.dtype),
			       integer_result(unit, i));
}

void NPU_VEC_NAME(npu_reduce_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_cmd_reduce *cmd = plan->command;
	const struct npu_reduce_state *state = (const void *)plan->state;
	struct npu_reduce_totals *own = worker->scratch, *carried = plan->scratch;
	struct reduce_unit unit = {
		.cmd = cmd,
		.state = state,
		.method = method_of(cmd),
		.order = npu_order_of(cmd->x.dtype),
		.reverse = cmd->kind == NPU_CMD_REDUCE_MIN ? ~0ULL : 0,
		.lanes = npu_round_up(state->width, DEALT_LANES),
		.row = (float *)(own + 1),
	};
	const u8 *x = npu_plan_data(plan, &cmd->x);
	u8 *out = npu_plan_data(plan, &cmd->out);
	u64 segment = worker->phase % state->nr_segments, begin = worker->task * state->task_units;
	u64 first, count = npu_reduce_round(state, worker->phase, &first);

	for (u64 i = begin; i < npu_min(begin + state->task_units, count); i++) {
		u64 run = (first + i) / state->run_units;
		u64 column = (first + i) % state->run_units * state->width;
		struct npu_cursor cursor;

		npu_walk_seek(&state->kept, &cursor, run * state->kept.dims[0] + column);
		unit.outputs = npu_min(state->kept.dims[0] - column, state->width);
		unit.totals = state->nr_segments > 1 ? &carried[i] : own;
		if (!segment)
			clear_totals(&unit);
		if (x)
			add_segment(&unit, x + cursor.offsets[0], segment);
		if (segment + 1 == state->nr_segments)
			write_outputs(&unit, out + cursor.offsets[1]);
	}
}
