/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Moving a patch between a tensor and the dense rows that a command computes on. For *_vec.c only.
 *
 * Rows have a type. Those of f32 serve the float tensors. Another type of row, such as exact 64-bit
 * integers, needs only its own load and store, and gets every stride and transposition from here.
 */
#ifndef NPU_ENGINE_MOVE_ROWS_H
#define NPU_ENGINE_MOVE_ROWS_H

#include "move.h"

/* Shorter rows are gathered before they are converted. */
#define NPU_LONG_ROW 64

/* Pass a constant one to the functions below, so that they make no indirect call. */
struct npu_row_type {
	u32 dtype;
	/* These convert from and to a tensor's type, under the rules of npu_row_load(). */
	void (*load)(void *to, const u8 *from, u32 dtype, u64 stride, u64 count);
	void (*store)(u8 *to, u32 dtype, u64 stride, const void *from, u64 count);
};

NPU_INLINE void npu_move_in_as(const struct npu_row_type *type, void *to,
			       const struct npu_view *from, u64 cols, u64 rows,
			       struct npu_move_scratch *scratch)
{
	struct npu_view packed = npu_view_dense(scratch->packed, from->dtype, cols);
	u64 size = packed.step, pitch = cols * npu_element_size(type->dtype);

	if (from->step <= size && npu_view_is_flat(from, cols, rows)) {
		type->load(to, from->data, from->dtype, from->step, cols * rows);
	} else if (from->step <= size && cols >= NPU_LONG_ROW) {
		for (u64 row = 0; row < rows; row++)
			type->load((u8 *)to + row * pitch, from->data + row * from->pitch,
				   from->dtype, from->step, cols);
	} else {
		npu_move_bits(&packed, from, cols, rows, scratch);
		type->load(to, packed.data, from->dtype, size, cols * rows);
	}
}

NPU_INLINE void npu_move_out_as(const struct npu_row_type *type, const struct npu_view *to,
				void *from, u64 cols, u64 rows, struct npu_move_scratch *scratch)
{
	struct npu_view packed = npu_view_dense(scratch->packed, to->dtype, cols);
	u64 size = packed.step;

	if (to->dtype == type->dtype) {
		packed.data = from;
		npu_move_bits(to, &packed, cols, rows, scratch);
	} else if (to->step == size && !to->non_temporal && npu_view_is_flat(to, cols, rows)) {
		type->store(to->data, to->dtype, size, from, cols * rows);
	} else {
		type->store(packed.data, to->dtype, size, from, cols * rows);
		npu_move_bits(to, &packed, cols, rows, scratch);
	}
}

#endif
