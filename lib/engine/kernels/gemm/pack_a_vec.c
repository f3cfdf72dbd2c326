// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Laying out a unit's rows of a as f32. The microkernels take any strides, so nothing is
 * transposed. An a with dense columns is packed column by column, and any other block by block and
 * row by row.
 */

#include "unit.h"

#define BLOCK_DEPTH	NPU_GEMM_BLOCK_DEPTH
#define COLUMNS_AHEAD	16U

enum a_layout { A_IN_PLACE, A_BY_COLUMNS, A_BY_ROWS };

static enum a_layout layout_of(const struct npu_gemm_unit *unit)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];

	if (npu_gemm_leaves_a(unit->gemm))
		return A_IN_PLACE;
	if (a->row.step == a->size && a->col.step > a->size && unit->rows >= VF_LANES)
		return A_BY_COLUMNS;
	return A_BY_ROWS;
}

struct npu_gemm_rows npu_gemm_place_a(const struct npu_gemm_unit *unit, u32 k)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	const u64 size = unit->gemm->method == NPU_GEMM_PAIRS ? sizeof(u16) : sizeof(float);
	const u8 *packed = (const u8 *)unit->scratch->a + size * k * unit->rows;
	enum a_layout layout = layout_of(unit);

	if (layout == A_IN_PLACE)
		return (struct npu_gemm_rows){ unit->data[NPU_GEMM_A] + k * size, a->row.step,
					       size };
	if (layout == A_BY_COLUMNS)
		return (struct npu_gemm_rows){ packed, size, size * unit->rows };
	return (struct npu_gemm_rows){
		packed, size * npu_round_up(npu_gemm_block_depth(unit, k), NPU_GEMM_TILE),
		sizeof(u32)
	};
}

/* Widen @count dense elements, which fill at least one vector. The last vector may overlap. */
NPU_INLINE void widen_as(u32 dtype, float *to, const u8 *from, u64 count, u64 ahead)
{
	const u64 size = npu_element_size(dtype), last = count - VF_LANES;

	for (u64 i = 0; i < count * size; i += NPU_GEMM_LINE)
		__builtin_prefetch(from + ahead + i, 0, 2);
	__builtin_prefetch(from + ahead + count * size - 1, 0, 2);
	for (u64 i = 0; i < last; i += VF_LANES)
		vf_store(to + i, vf_load_as(dtype, from + i * size));
	vf_store(to + last, vf_load_as(dtype, from + last * size));
}

NPU_INLINE void widen(u32 dtype, float *to, const u8 *from, u64 count, u64 ahead)
{
	npu_call_with_float_type(widen_as, dtype, to, from, count, ahead);
}

static void pack_columns(const struct npu_gemm_unit *unit)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	const u64 rows = unit->rows, depth = unit->depth, step = a->col.step;
	const u8 *from = unit->data[NPU_GEMM_A];
	float *to = unit->scratch->a;

	for (u64 k = 0; k < depth; k++)
		widen(a->dtype, to + k * rows, from + k * step, rows,
		      k + COLUMNS_AHEAD < depth ? COLUMNS_AHEAD * step : 0);
}

static void pack_row(const struct npu_gemm_unit *unit, u64 row)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];

	for (u64 k = 0; k < unit->depth; k += BLOCK_DEPTH) {
		const u8 *from = unit->data[NPU_GEMM_A] + row * a->row.step + k * a->col.step;
		u64 depth = npu_gemm_block_depth(unit, k);
		float *to = unit->scratch->a + k * unit->rows +
			    row * npu_round_up(depth, NPU_GEMM_TILE);

		if (a->col.step == a->size && depth >= VF_LANES)
			widen(a->dtype, to, from, depth,
			      row + 2 < unit->rows ? 2 * a->row.step : 0);
		else
			npu_row_load(to, from, a->dtype, a->col.step, depth);
	}
}

void npu_gemm_pack_a(const struct npu_gemm_unit *unit)
{
	enum a_layout layout = layout_of(unit);

	if (layout == A_BY_COLUMNS)
		pack_columns(unit);
	for (u64 row = 0; layout == A_BY_ROWS && row < unit->rows; row++)
		pack_row(unit, row);
}
