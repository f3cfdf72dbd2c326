// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turning the sums of a product into its output: the scale, bias, activation and residual. */

#include "npu_cmd.h"
#include "unit.h"

static bool is_absent_or_dense_f32(const struct npu_gemm *gemm, u32 operand)
{
	const struct npu_gemm_matrix *matrix = &gemm->matrices[operand];

	return !matrix->data ||
	       (matrix->dtype == NPU_DTYPE_F32 && matrix->col.step == matrix->size);
}

struct npu_gemm_epilogue npu_gemm_read_epilogue(const struct npu_plan *plan)
{
	const struct npu_gemm *gemm = (const void *)plan->state;
	const struct npu_gemm_matrix *out = &gemm->matrices[NPU_GEMM_OUT];
	const u32 activation = gemm->problem.activation;

	return (struct npu_gemm_epilogue){
		.alpha = npu_scalar_load(plan, gemm->problem.alpha, 1),
		.beta = npu_scalar_load(plan, gemm->problem.beta, 1),
		.activation = activation,
		.activates_last = gemm->problem.activates_last,
		.by_panel = gemm->nr_units && gemm->method != NPU_GEMM_DOTS && gemm->k &&
			    gemm->nr_segments == 1 && gemm->n % NPU_GEMM_TILE == 0 &&
			    (activation == NPU_FUNC_IDENTITY || activation == NPU_FUNC_RELU) &&
			    out->col.step == out->size &&
			    is_absent_or_dense_f32(gemm, NPU_GEMM_BIAS) &&
			    is_absent_or_dense_f32(gemm, NPU_GEMM_RESIDUAL),
	};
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

static void finish_row(const struct npu_gemm_unit *unit, u64 row)
{
	const struct npu_gemm_epilogue *epilogue = &unit->epilogue;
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
	if (epilogue->activation != NPU_FUNC_IDENTITY && !epilogue->activates_last)
		npu_row_apply(epilogue->activation, sums, unit->cols);
	if (unit->data[NPU_GEMM_RESIDUAL] && epilogue->beta != 0) {
		load_row(scratch->row, unit, NPU_GEMM_RESIDUAL, row);
		scale_add(sums, epilogue->beta, scratch->row, sums, unit->cols);
	}
	if (epilogue->activates_last)
		npu_row_apply(epilogue->activation, sums, unit->cols);
	npu_row_store(unit->data[NPU_GEMM_OUT] + row * out->row.step, out->dtype, out->col.step,
		      sums, unit->cols);
}

void npu_gemm_finish_unit(const struct npu_gemm_unit *unit)
{
	for (u64 row = 0; row < unit->rows; row++)
		finish_row(unit, row);
}

/* The address of an element, or NULL if the operand is absent. */
NPU_INLINE u8 *element_of(const struct npu_gemm_unit *unit, u32 operand, u64 row, u64 col)
{
	const struct npu_gemm_matrix *matrix = &unit->gemm->matrices[operand];
	u8 *data = unit->data[operand];

	return data ? data + row * matrix->row.step + col * matrix->size : NULL;
}

/* This must give the bits that finish_row() gives. */
NPU_INLINE void finish_panel_as(u32 dtype, const struct npu_gemm_unit *unit,
				const struct npu_gemm_panel *panel, u64 row, u64 col)
{
	const struct npu_gemm_epilogue epilogue = unit->epilogue;
	const u64 bytes = sizeof(float) * NPU_GEMM_TILE * panel->nr_strips;

	for (u64 i = 0; i < panel->height; i++, row++) {
		const u8 *sums = (const u8 *)(panel->sums + i * panel->pitch);
		const u8 *bias = element_of(unit, NPU_GEMM_BIAS, row, col);
		const u8 *residual = element_of(unit, NPU_GEMM_RESIDUAL, row, col);
		u8 *out = element_of(unit, NPU_GEMM_OUT, row, col);

		for (u64 at = 0; at < bytes; at += sizeof(vf)) {
			vf y = vf_load(sums + at);

			if (bias)
				y = vf_fma(vf_set1(epilogue.alpha), y, vf_load(bias + at));
			else
				y *= epilogue.alpha;
			if (epilogue.activation == NPU_FUNC_RELU && !epilogue.activates_last)
				y = vf_relu(y);
			if (residual && epilogue.beta != 0)
				y = vf_fma(vf_set1(epilogue.beta), vf_load(residual + at), y);
			if (epilogue.activation == NPU_FUNC_RELU && epilogue.activates_last)
				y = vf_relu(y);
			vf_store_as(dtype, out + at / sizeof(float) * npu_element_size(dtype), y);
		}
	}
}

void npu_gemm_finish_panel(const struct npu_gemm_unit *unit, const struct npu_gemm_panel *panel,
			   u64 row, u64 col)
{
	const u32 dtype = unit->gemm->matrices[NPU_GEMM_OUT].dtype;

	npu_call_with_float_type(finish_panel_as, dtype, unit, panel, row, col);
}
