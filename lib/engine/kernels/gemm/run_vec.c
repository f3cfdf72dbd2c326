// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tasks of a product: finding the units, and adding up the segments. */

#include "unit.h"

_Static_assert(sizeof(struct npu_gemm_scratch) <= NPU_WORKER_SCRATCH, "the scratch must fit");

static void locate(struct npu_gemm_unit *unit, u64 index, u64 segment)
{
	const struct npu_gemm *gemm = unit->gemm;
	u64 band = index / gemm->col_units, k = segment * gemm->segment;
	u64 row = band % gemm->row_units * gemm->unit_rows;
	u64 col = index % gemm->col_units * gemm->unit_cols;
	struct npu_cursor cursor;

	npu_walk_seek(&gemm->batch, &cursor, band / gemm->row_units);
	unit->k = k;
	unit->col = col;
	unit->rows = npu_min(gemm->unit_rows, gemm->m - row);
	unit->cols = npu_min(gemm->unit_cols, gemm->n - col);
	unit->depth = npu_min(gemm->segment, gemm->k - k);
	for (u32 i = 0; i < NPU_GEMM_OPERANDS; i++) {
		const struct npu_gemm_matrix *matrix = &gemm->matrices[i];

		unit->data[i] = matrix->data;
		if (matrix->data)
			unit->data[i] += cursor.offsets[i] +
				npu_gemm_offset(&matrix->row, i == NPU_GEMM_B ? k : row) +
				npu_gemm_offset(&matrix->col, i == NPU_GEMM_A ? k : col);
	}
	unit->next_b = NULL;
	if (unit->depth && col + 2ULL * gemm->unit_cols <= gemm->n)
		unit->next_b = unit->data[NPU_GEMM_B] +
			npu_gemm_offset(&gemm->matrices[NPU_GEMM_B].col, gemm->unit_cols);
}

/*
 * Add the unit's sums to those of the segments before it, in both places. The rounding error is
 * carried along (Kahan), so that it does not grow with k.
 */
static void carry(const struct npu_gemm_unit *unit, float *carried, bool first)
{
	for (u64 row = 0; row < unit->rows; row++) {
		float *sums = unit->scratch->sums + row * unit->gemm->unit_cols;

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

static void multiply(const struct npu_gemm_unit *unit, const struct npu_gemm_parts *parts)
{
	if (!unit->depth)
		__builtin_memset(unit->scratch->sums, 0,
				 sizeof(float) * unit->rows * unit->gemm->unit_cols);
	else if (unit->gemm->method == NPU_GEMM_DOTS)
		parts->dots(unit);
	else
		npu_gemm_outer(unit, parts);
}

void npu_gemm_run(struct npu_worker *worker, const struct npu_gemm_parts *parts)
{
	const struct npu_plan *plan = worker->plan;
	const struct npu_gemm *gemm = (const void *)plan->state;
	struct npu_gemm_unit unit = { .plan = plan, .gemm = gemm, .scratch = worker->scratch,
				      .epilogue = npu_gemm_read_epilogue(plan) };
	u64 segment = worker->phase % gemm->nr_segments, begin = worker->task * gemm->task_units;
	u64 first, count = npu_gemm_round(gemm, worker->phase, &first);
	float *carried = plan->scratch;

	for (u64 i = begin; i < npu_min(begin + gemm->task_units, count); i++) {
		u64 band = (first + i) / gemm->col_units + 1;

		locate(&unit, first + i, segment);
		unit.a_kept = worker->kept[0] == band && worker->kept[1] == segment;
		worker->kept[0] = band;
		worker->kept[1] = segment;
		multiply(&unit, parts);
		if (gemm->nr_segments > 1)
			carry(&unit, carried + 2 * i * gemm->unit_rows * gemm->unit_cols, !segment);
		if (segment + 1 == gemm->nr_segments && !unit.epilogue.by_panel)
			npu_gemm_finish_unit(&unit);
	}
}

void NPU_VEC_NAME(npu_gemm_task)(struct npu_worker *worker)
{
	static const struct npu_gemm_parts floats = { npu_gemm_place_b, npu_gemm_dots };

	npu_gemm_run(worker, &floats);
}
