// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul's tasks: finding the units, adding up the segments, and the epilogue. */

#include "matmul_unit.h"

_Static_assert(sizeof(struct npu_matmul_scratch) <= NPU_WORKER_SCRATCH, "the scratch must fit");

struct epilogue {
	float alpha;
	float beta;
	u32 activation;
};

static void locate(struct npu_matmul_unit *unit, u64 index, u64 segment)
{
	const struct npu_matmul_plan *mm = unit->mm;
	u64 band = index / mm->col_units, k = segment * mm->segment;
	u64 row = band % mm->row_units * mm->unit_rows, col = index % mm->col_units * mm->unit_cols;
	struct npu_cursor cursor;

	npu_walk_seek(&mm->batch, &cursor, band / mm->row_units);
	unit->rows = npu_min(mm->unit_rows, mm->m - row);
	unit->cols = npu_min(mm->unit_cols, mm->n - col);
	unit->depth = npu_min(mm->segment, mm->k - k);
	for (u32 i = 0; i < NPU_MATMUL_OPERANDS; i++) {
		const struct npu_matmul_matrix *matrix = &mm->matrices[i];

		unit->data[i] = matrix->data;
		if (matrix->data)
			unit->data[i] += cursor.offsets[i] +
				npu_matmul_offset(&matrix->row, i == NPU_MATMUL_B ? k : row) +
				npu_matmul_offset(&matrix->col, i == NPU_MATMUL_A ? k : col);
	}
	unit->next_b = NULL;
	if (unit->depth && col + 2ULL * mm->unit_cols <= mm->n)
		unit->next_b = unit->data[NPU_MATMUL_B] +
			npu_matmul_offset(&mm->matrices[NPU_MATMUL_B].col, mm->unit_cols);
}

/*
 * Add the unit's sums to those of the segments before it, in both places. The rounding error is
 * carried along (Kahan), so that it does not grow with k.
 */
static void carry(const struct npu_matmul_unit *unit, float *carried, bool first)
{
	for (u64 row = 0; row < unit->rows; row++) {
		float *sums = unit->scratch->sums + row * unit->mm->unit_cols;

		for (u32 col = 0; col < unit->cols; col += VF_LANES, carried += 2UL * VF_LANES) {
			vf sum = vf_load(sums + col), error = {};

			if (!first) {
				vf old = vf_load(carried), term = sum + vf_load(carried + VF_LANES);

				sum = old + term;
				error = term - (sum - old);
				/* An infinite sum must not turn into NaN. */
				error = vf_select(vf_abs(error) < __builtin_inff(), error, (vf) {});
			}
			vf_store(sums + col, sum);
			vf_store(carried, sum);
			vf_store(carried + VF_LANES, error);
		}
	}
}

static void load_row(float *to, const struct npu_matmul_unit *unit, u32 operand, u64 row)
{
	const struct npu_matmul_matrix *matrix = &unit->mm->matrices[operand];

	npu_row_load(to, unit->data[operand] + row * matrix->row.step, matrix->dtype,
		     matrix->col.step, unit->cols);
}

/* to = factor * x + y */
static void scale_add(float *to, float factor, const float *x, const float *y, u32 count)
{
	for (u32 i = 0; i < count; i += VF_LANES)
		vf_store(to + i, vf_fma(vf_set1(factor), vf_load(x + i), vf_load(y + i)));
}

static void finish_row(const struct npu_matmul_unit *unit, const struct epilogue *epilogue, u64 row)
{
	const struct npu_matmul_matrix *matrices = unit->mm->matrices;
	const struct npu_matmul_matrix *out = &matrices[NPU_MATMUL_OUT];
	struct npu_matmul_scratch *scratch = unit->scratch;
	float *sums = scratch->sums + row * unit->mm->unit_cols;

	if (unit->data[NPU_MATMUL_BIAS]) {
		if (!row || matrices[NPU_MATMUL_BIAS].row.step)
			load_row(scratch->bias, unit, NPU_MATMUL_BIAS, row);
		scale_add(sums, epilogue->alpha, sums, scratch->bias, unit->cols);
	} else if (epilogue->alpha != 1) {
		npu_row_scale(sums, epilogue->alpha, unit->cols);
	}
	if (epilogue->activation != NPU_FUNC_IDENTITY)
		npu_row_apply(epilogue->activation, sums, unit->cols);
	if (unit->data[NPU_MATMUL_RESIDUAL] && epilogue->beta != 0) {
		load_row(scratch->row, unit, NPU_MATMUL_RESIDUAL, row);
		scale_add(sums, epilogue->beta, scratch->row, sums, unit->cols);
	}
	npu_row_store(unit->data[NPU_MATMUL_OUT] + row * out->row.step, out->dtype, out->col.step,
		      sums, unit->cols);
}

static void multiply(const struct npu_matmul_unit *unit)
{
	if (!unit->depth)
		__builtin_memset(unit->scratch->sums, 0,
				 sizeof(float) * unit->rows * unit->mm->unit_cols);
	else if (unit->mm->dot)
		npu_matmul_dots(unit);
	else
		npu_matmul_tiles(unit);
}

void NPU_VEC_NAME(npu_matmul_task)(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_cmd_matmul *cmd = plan->command;
	const struct npu_matmul_plan *mm = npu_matmul_plan(plan);
	const struct epilogue epilogue = {
		.alpha = npu_scalar_load(plan, &cmd->alpha, 1),
		.beta = npu_scalar_load(plan, &cmd->beta, 1),
		.activation = cmd->activation,
	};
	struct npu_matmul_unit unit = { .mm = mm, .scratch = worker->scratch };
	u64 segment = worker->phase % mm->nr_segments, begin = worker->task * mm->task_units;
	u64 first, count = npu_matmul_round(mm, worker->phase, &first);

	for (u64 i = begin; i < npu_min(begin + mm->task_units, count); i++) {
		u64 band = (first + i) / mm->col_units + 1;

		locate(&unit, first + i, segment);
		unit.a_kept = worker->kept[0] == band && worker->kept[1] == segment;
		worker->kept[0] = band;
		worker->kept[1] = segment;
		multiply(&unit);
		if (mm->nr_segments > 1)
			carry(&unit, (float *)plan->scratch + 2 * i * mm->unit_rows * mm->unit_cols,
			      !segment);
		for (u32 row = 0; segment + 1 == mm->nr_segments && row < unit.rows; row++)
			finish_row(&unit, &epilogue, row);
	}
}
