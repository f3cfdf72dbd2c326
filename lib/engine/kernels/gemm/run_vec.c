// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tasks of a product: finding the units, adding up the segments, and finishing the rows. */

#include "npu_cmd.h"
#include "unit.h"

_Static_assert(sizeof(struct npu_gemm_scratch) <= NPU_WORKER_SCRATCH, "the scratch must fit");

struct epilogue {
	float alpha;
	float beta;
	u32 activation;
	/* All that follows the sums is cheap, and on dense f32, so it is done in one pass. */
	bool is_plain;
};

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

static void load_row(float *to, const struct npu_gemm_unit *unit, u32 operand, u64 row)
{
	const struct npu_gemm_matrix *matrix = &unit->gemm->matrices[operand];

	npu_row_load(to, unit->data[operand] + row * matrix->row.step, matrix->dtype,
		     matrix->col.step, unit->cols);
}

/* to = factor * x + y */
static void scale_add(float *to, float factor, const float *x, const float *y, u32 count)
{
	for (u32 i = 0; i < count; i += VF_LANES)
		vf_store(to + i, vf_fma(vf_set1(factor), vf_load(x + i), vf_load(y + i)));
}

static bool is_dense_f32(const struct npu_gemm_matrix *matrix)
{
	return !matrix->data || (matrix->dtype == NPU_DTYPE_F32 && matrix->col.step == matrix->size);
}

static bool is_plain(const struct npu_gemm *gemm)
{
	const struct npu_gemm_matrix *matrices = gemm->matrices;
	u32 activation = gemm->problem.activation;

	return (activation == NPU_FUNC_IDENTITY || activation == NPU_FUNC_RELU) &&
	       gemm->n % VF_LANES == 0 && is_dense_f32(&matrices[NPU_GEMM_OUT]) &&
	       is_dense_f32(&matrices[NPU_GEMM_BIAS]) && is_dense_f32(&matrices[NPU_GEMM_RESIDUAL]);
}

/* NULL if the operand is absent. */
static u8 *row_of(const struct npu_gemm_unit *unit, u32 operand, u64 row)
{
	u8 *data = unit->data[operand];

	return data ? data + row * unit->gemm->matrices[operand].row.step : NULL;
}

/* This gives the same bits as finish_row(). */
static void finish_plain_row(const struct npu_gemm_unit *unit, struct epilogue epilogue, u64 row)
{
	const u8 *sums = (const u8 *)(unit->scratch->sums + row * unit->gemm->unit_cols);
	const u8 *residual = epilogue.beta != 0 ? row_of(unit, NPU_GEMM_RESIDUAL, row) : NULL;
	const u8 *bias = row_of(unit, NPU_GEMM_BIAS, row);
	const u64 bytes = unit->cols * sizeof(float);
	u8 *out = row_of(unit, NPU_GEMM_OUT, row);

	for (u64 i = 0; i < bytes; i += sizeof(vf)) {
		vf y = vf_load(sums + i);

		y = bias ? vf_fma(vf_set1(epilogue.alpha), y, vf_load(bias + i)) :
			   y * epilogue.alpha;
		if (epilogue.activation == NPU_FUNC_RELU)
			y = vf_relu(y);
		if (residual)
			y = vf_fma(vf_set1(epilogue.beta), vf_load(residual + i), y);
		vf_store(out + i, y);
	}
}

static void finish_row(const struct npu_gemm_unit *unit, const struct epilogue *epilogue, u64 row)
{
	const struct npu_gemm_matrix *matrices = unit->gemm->matrices;
	const struct npu_gemm_matrix *out = &matrices[NPU_GEMM_OUT];
	struct npu_gemm_scratch *scratch = unit->scratch;
	float *sums = scratch->sums + row * unit->gemm->unit_cols;

	if (unit->data[NPU_GEMM_BIAS]) {
		if (!row || matrices[NPU_GEMM_BIAS].row.step)
			load_row(scratch->bias, unit, NPU_GEMM_BIAS, row);
		scale_add(sums, epilogue->alpha, sums, scratch->bias, unit->cols);
	} else if (epilogue->alpha != 1) {
		npu_row_scale(sums, epilogue->alpha, unit->cols);
	}
	if (epilogue->activation != NPU_FUNC_IDENTITY)
		npu_row_apply(epilogue->activation, sums, unit->cols);
	if (unit->data[NPU_GEMM_RESIDUAL] && epilogue->beta != 0) {
		load_row(scratch->row, unit, NPU_GEMM_RESIDUAL, row);
		scale_add(sums, epilogue->beta, scratch->row, sums, unit->cols);
	}
	npu_row_store(unit->data[NPU_GEMM_OUT] + row * out->row.step, out->dtype, out->col.step,
		      sums, unit->cols);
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
	const struct epilogue epilogue = {
		.alpha = npu_scalar_load(plan, gemm->problem.alpha, 1),
		.beta = npu_scalar_load(plan, gemm->problem.beta, 1),
		.activation = gemm->problem.activation,
		.is_plain = is_plain(gemm),
	};
	struct npu_gemm_unit unit = { .plan = plan, .gemm = gemm, .scratch = worker->scratch };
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
		for (u32 row = 0; segment + 1 == gemm->nr_segments && row < unit.rows; row++) {
			if (epilogue.is_plain)
				finish_plain_row(&unit, epilogue, row);
			else
				finish_row(&unit, &epilogue, row);
		}
	}
}

void NPU_VEC_NAME(npu_gemm_task)(struct npu_worker *worker)
{
	static const struct npu_gemm_parts floats = { npu_gemm_place_b, npu_gemm_dots };

	npu_gemm_run(worker, &floats);
}
