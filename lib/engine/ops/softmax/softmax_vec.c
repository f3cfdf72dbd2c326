// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/kernels/func_exp.h"
#include "engine/kernels/move.h"
#include "npu_cmd.h"
#include "softmax.h"

#define MINUS_INFINITY	(-__builtin_inff())
/* The terms that are summed in f32. Such sums are added up in f64. */
#define BLOCK		256
/* Dense rows of up to this length are worth transposing. */
#define SHORT_ROW	48

/* Some elements of a row: their maximum, and the sum of exp(element - shift(maximum)). */
struct part {
	double sum;
	float max;
};

struct job_scratch {
	/* By row of the batch, and then by segment of the window. */
	struct part parts[NPU_SOFTMAX_PARTS];
	struct part totals[NPU_SOFTMAX_PARTS / 2];
};

_Static_assert(sizeof(struct job_scratch) <= NPU_SOFTMAX_SCRATCH, "the parts must fit");
_Static_assert((NPU_SOFTMAX_LONG + NPU_PATCH_ELEMENTS) * sizeof(float) <= NPU_WORKER_SCRATCH,
	       "a long patch must fit, and a piece of its mask");

/* With nothing left in a row, every term must be 0 and not NaN. */
NPU_INLINE float shift(float max)
{
	return max == MINUS_INFINITY ? 0.0f : max;
}

/* The vector at @at, with minus infinity from @count on. */
NPU_INLINE vf load_last(const float *row, u64 at, u64 count)
{
	return vf_select(vi_first((s32)count - (s32)at), vf_load(row + at), vf_set1(MINUS_INFINITY));
}

/* Each lane changes places with the one that is @distance away. */
#if VF_LANES == 16
#define PARTNERS(d) QUAD(0, d), QUAD(4, d), QUAD(8, d), QUAD(12, d)
#elif VF_LANES == 8
#define PARTNERS(d) QUAD(0, d), QUAD(4, d)
#else
#define PARTNERS(d) QUAD(0, d)
#endif
#define QUAD(i, d) (i) ^ (d), ((i) + 1) ^ (d), ((i) + 2) ^ (d), ((i) + 3) ^ (d)
#define EXCHANGE(v, distance) __builtin_shufflevector(v, v, PARTNERS((distance) % VF_LANES))

NPU_INLINE float largest_lane(vf v)
{
	v = vf_at_least(v, EXCHANGE(v, 8));
	v = vf_at_least(v, EXCHANGE(v, 4));
	v = vf_at_least(v, EXCHANGE(v, 2));
	return vf_at_least(v, EXCHANGE(v, 1))[0];
}

/* NaNs are passed over; they reach the sum. */
NPU_INLINE float find_max(const float *row, u64 count)
{
	vf even = vf_set1(MINUS_INFINITY), odd = even;
	u64 i = 0;

	for (; i + 2ULL * VF_LANES <= count; i += 2ULL * VF_LANES) {
		even = vf_at_least(even, vf_load(row + i));
		odd = vf_at_least(odd, vf_load(row + i + VF_LANES));
	}
	for (; i < count; i += VF_LANES)
		even = vf_at_least(even, load_last(row, i, count));
	return largest_lane(vf_at_least(even, odd));
}

/* Write exp(element - shift(max)) to @terms, with room for @count rounded up to 16, and sum it. */
static double exponentiate(float *terms, const float *row, u64 count, float max)
{
	const float by = shift(max);
	double sum = 0.0;

	for (u64 i = 0; i < count;) {
		u64 end = npu_min(count, i + BLOCK);
		vf lanes[VF_PARTS] = {};

		for (; i < end; i += 16) {
#pragma GCC unroll 4
			for (u64 part = 0; part < VF_PARTS; part++) {
				u64 at = i + part * VF_LANES;
				vf x = i + 16 <= end ? vf_load(row + at) : load_last(row, at, end);
				vf term = vf_exp_of_negative(x - by);

				vf_store(terms + at, term);
				lanes[part] += term;
			}
		}
		sum += vf_sum16(lanes);
	}
	return sum;
}

/* What a row with nothing left in it becomes. */
NPU_INLINE float empty_value(const struct npu_plan *plan)
{
	const struct npu_cmd_softmax *cmd = plan->command;

	return cmd->pad & NPU_CMD_SOFTMAX_EMPTY_IS_NAN ? __builtin_nanf("") : 0.0f;
}

NPU_INLINE void normalize(float *to, const float *terms, u64 count, double sum, float empty)
{
	float factor = sum == 0.0 ? empty : (float)(1.0 / sum);

	for (u64 i = 0; i < count; i += VF_LANES)
		vf_store(to + i, vf_load(terms + i) * factor);
}

/* x = scale * x + mask */
static void add_mask(float *x, const float *mask, float scale, u64 count)
{
	for (u64 i = 0; i < count; i += VF_LANES) {
		vf m = vf_load(mask + i);

		vf_store(x + i, vf_select(m == MINUS_INFINITY, m,
					  vf_fma(vf_load(x + i), vf_set1(scale), m)));
	}
}

/* Load one operand's patch, row by row, or if @turned column by column. */
static void move_patch_in(float *to, const struct npu_grid *grid, const struct npu_patch *patch,
			  u32 operand, bool turned, struct npu_move_scratch *scratch)
{
	struct npu_view view = npu_patch_view(grid, patch, operand);

	if (turned)
		view = npu_view_turned(view);
	npu_move_in(to, &view, turned ? patch->rows : patch->cols, turned ? patch->cols : patch->rows,
		    scratch);
}

/* Leaves scale * x + mask in the scratch's first patch. */
static void load_patch(const struct npu_grid *grid, const struct npu_patch *patch, float scale,
		       bool turned, struct npu_move_scratch *scratch)
{
	float *x = scratch->patches[0], *mask = scratch->patches[1];
	u64 count = patch->cols * patch->rows;

	move_patch_in(x, grid, patch, 1, turned, scratch);
	if (grid->walk.nr_operands == 2) {
		npu_row_scale(x, scale, count);
		return;
	}
	move_patch_in(mask, grid, patch, 2, turned, scratch);
	add_mask(x, mask, scale, count);
}

/* Are the patch's rows whole, dense, and long enough to be worked on one at a time? */
static bool suits_rows(const struct npu_grid *grid)
{
	for (u32 i = 0; i < grid->walk.nr_operands; i++)
		if (grid->views[i].step != npu_element_size(grid->views[i].dtype))
			return false;
	return grid->patch_cols == grid->cols && grid->cols >= BLOCK;
}

/* Returns scale * x + mask for one row: where x lies if that is all there is to it, else in @line. */
static const float *load_row(const struct npu_grid *grid, const struct npu_patch *patch, u64 row,
			     float scale, float *line)
{
	struct npu_view x = npu_view_at(npu_patch_view(grid, patch, 1), 0, row);
	const bool masked = grid->walk.nr_operands > 2;
	float *mask = line + NPU_SOFTMAX_LONG;

	if (x.dtype == NPU_DTYPE_F32 && !masked && scale == 1 && patch->cols % 16 == 0)
		return (const float *)x.data;
	npu_row_load(line, x.data, x.dtype, x.step, patch->cols);
	if (!masked)
		npu_row_scale(line, scale, patch->cols);
	for (u64 col = 0; masked && col < patch->cols; col += NPU_PATCH_ELEMENTS) {
		struct npu_view view = npu_view_at(npu_patch_view(grid, patch, 2), col, row);
		u64 count = npu_min(patch->cols - col, NPU_PATCH_ELEMENTS);

		npu_row_load(mask, view.data, view.dtype, view.step, count);
		add_mask(line + col, mask, scale, count);
	}
	return line;
}

static void run_rows(const struct npu_grid *grid, const struct npu_patch *patch, float scale,
		     float empty, float *line)
{
	for (u64 row = 0, cols = patch->cols; row < patch->rows; row++) {
		struct npu_view out = npu_view_at(npu_patch_view(grid, patch, 0), 0, row);
		const float *x = load_row(grid, patch, row, scale, line);
		double sum = exponentiate(line, x, cols, find_max(x, cols));

		if (out.dtype == NPU_DTYPE_F32 && cols % VF_LANES == 0) {
			normalize((float *)out.data, line, cols, sum, empty);
			continue;
		}
		normalize(line, line, cols, sum, empty);
		npu_row_store(out.data, out.dtype, out.step, line, cols);
	}
}

/* @position counts the patches of the phase. A row's terms run into the next, which comes later. */
static void run_patch(struct npu_worker *worker, const struct npu_softmax_phase *phase,
		     const struct npu_patch *patch, u64 position)
{
	const struct npu_softmax_state *state = (const void *)worker->plan->state;
	struct npu_view out = npu_patch_view(&state->grid, patch, 0);
	struct job_scratch *job = worker->plan->scratch;
	struct npu_move_scratch *scratch = worker->scratch;
	u64 cols = patch->cols, first = 0, segment = 0;

	if (phase->step != NPU_SOFTMAX_WHOLE) {
		first = position / phase->nr_segments * state->grid.patch_rows;
		segment = position % phase->nr_segments;
	}
	for (u64 row = 0; row < patch->rows; row++) {
		const float *x = scratch->patches[0] + row * cols;
		float *terms = scratch->patches[1] + row * cols;
		struct part part;
		double sum;

		if (phase->step == NPU_SOFTMAX_WRITE)
			part = job->totals[first + row];
		else
			part.max = find_max(x, cols);
		sum = exponentiate(terms, x, cols, part.max);
		if (phase->step != NPU_SOFTMAX_WRITE)
			part.sum = sum;
		if (phase->step == NPU_SOFTMAX_MEASURE)
			job->parts[(first + row) * state->window_segments + segment] = part;
		else
			normalize(terms, terms, cols, part.sum, empty_value(worker->plan));
	}
	if (phase->step != NPU_SOFTMAX_MEASURE)
		npu_move_out(&out, scratch->patches[1], cols, patch->rows, scratch);
}

/*
 * The softmax of one vector of whole rows, each in a lane, whose @length elements lie @pitch apart.
 * The terms are added in the same order as exponentiate() adds them.
 */
NPU_INLINE void run_lanes(float *terms, const float *x, u64 length, u64 pitch, float empty,
			  vf *sums)
{
	vf max = vf_set1(MINUS_INFINITY), factor;

	for (u64 i = 0; i < length; i++)
		max = vf_at_least(max, vf_load(x + i * pitch));
	max = (vf)((vi)max & (max != MINUS_INFINITY));
	_Pragma("GCC unroll 2")
	for (u64 i = 0; i < length; i++) {
		vf term = vf_exp_of_negative(vf_load(x + i * pitch) - max);

		vf_store(terms + i * pitch, term);
		sums[i % 16] = i < 16 ? term : sums[i % 16] + term;
	}
	for_each_unrolled(u64 half = 8; half; half /= 2)
		for (u64 i = half; i < npu_min(length, 2 * half); i++)
			sums[i - half] += sums[i];
	factor = vf_select(sums[0] != 0.0f, 1.0f / sums[0], vf_set1(empty));
	for (u64 i = 0; i < length; i++)
		vf_store(terms + i * pitch, vf_load(terms + i * pitch) * factor);
}

/* The shortest rows have a build of their own, where the loops would cost more than the work. */
NPU_INLINE void run_all_lanes(struct npu_move_scratch *scratch, u64 length, u64 rows, float empty)
{
	/* These would take too much of the kernel's stack. */
	vf *sums = (vf *)scratch->staged;

	for (u64 row = 0; row < rows; row += VF_LANES) {
		/* The last vector overlaps the one before it, and computes those rows again. */
		u64 first = npu_min(row, rows - VF_LANES);

		run_lanes(scratch->patches[1] + first, scratch->patches[0] + first, length, rows,
			  empty, sums);
	}
}

/* Is it faster to give each lane a row of its own? */
static bool suits_lanes(const struct npu_grid *grid, const struct npu_patch *patch)
{
	const struct npu_view *x = &grid->views[1];

	return patch->cols == grid->cols && patch->rows >= VF_LANES &&
	       patch->cols <= (x->pitch < x->step ? BLOCK : SHORT_ROW);
}

static void run_turned_patch(const struct npu_grid *grid, const struct npu_patch *patch,
			     float empty, struct npu_move_scratch *scratch)
{
	struct npu_view out = npu_view_turned(npu_patch_view(grid, patch, 0));

	if (patch->cols == 2)
		run_all_lanes(scratch, 2, patch->rows, empty);
	else
		run_all_lanes(scratch, patch->cols, patch->rows, empty);
	npu_move_out(&out, scratch->patches[1], patch->rows, patch->cols, scratch);
}

/* Add @count parts to @total, in their order. */
static void fold_row(struct part *total, const struct part *parts, u64 count, float *weights)
{
	float max;

	for (u64 i = 0; i < count; i++)
		weights[i] = parts[i].max;
	weights[count] = total->max;
	max = find_max(weights, count + 1);
	for (u64 i = 0; i <= count; i += VF_LANES)
		vf_store(weights + i, vf_exp(load_last(weights, i, count + 1) - shift(max)));
	total->max = max;
	total->sum *= weights[count];
	for (u64 i = 0; i < count; i++)
		total->sum += parts[i].sum * weights[i];
}

static void fold(struct npu_worker *worker, const struct npu_softmax_phase *phase)
{
	const struct npu_softmax_state *state = (const void *)worker->plan->state;
	const struct npu_grid *grid = &state->grid;
	struct job_scratch *job = worker->plan->scratch;
	u64 begin = worker->task * state->fold_bands;
	u64 end = npu_min(begin + state->fold_bands, phase->nr_bands);

	for (u64 band = begin; band < end; band++) {
		u64 above = (phase->first_band + band) % grid->walk.dims[1] * grid->patch_rows;
		u64 rows = npu_min(grid->rows - above, grid->patch_rows);
		u64 first = band * grid->patch_rows;

		for (u64 row = first; row < first + rows; row++) {
			if (!phase->first_segment)
				job->totals[row] = (struct part){ .max = MINUS_INFINITY };
			fold_row(&job->totals[row], &job->parts[row * state->window_segments],
				 phase->nr_segments, worker->scratch);
		}
	}
}

void NPU_VEC_NAME(npu_softmax_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_cmd_softmax *cmd = plan->command;
	const struct npu_grid *grid = (const void *)plan->state;
	float scale = npu_scalar_load(plan, &cmd->scale, 1.0f);
	u64 position = worker->task * grid->task_patches;
	struct npu_softmax_phase phase;
	struct npu_patch patch;

	npu_softmax_find_phase(plan, worker->phase, &phase);
	if (phase.step == NPU_SOFTMAX_FOLD) {
		fold(worker, &phase);
		return;
	}
	if (!npu_patch_first(grid, &patch, worker->task, phase.begin, phase.end))
		return;
	do {
		bool turned = suits_lanes(grid, &patch);

		if (suits_rows(grid)) {
			run_rows(grid, &patch, scale, empty_value(plan), worker->scratch);
			continue;
		}
		load_patch(grid, &patch, scale, turned, worker->scratch);
		if (turned)
			run_turned_patch(grid, &patch, empty_value(plan), worker->scratch);
		else
			run_patch(worker, &phase, &patch, position++);
	} while (npu_patch_next(grid, &patch));
	npu_move_finish(&grid->views[0]);
}
