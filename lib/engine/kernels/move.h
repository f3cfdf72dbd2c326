/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Moving a patch, which is not empty and has at most NPU_PATCH_ELEMENTS. For *_vec.c only. Views
 * may overlap in any way.
 */
#ifndef NPU_ENGINE_MOVE_H
#define NPU_ENGINE_MOVE_H

#include "patch.h"
#include "row.h"

#define npu_move	NPU_VEC_NAME(npu_move)
#define npu_move_bits	NPU_VEC_NAME(npu_move_bits)
#define npu_move_fill	NPU_VEC_NAME(npu_move_fill)
#define npu_move_in	NPU_VEC_NAME(npu_move_in)
#define npu_move_out	NPU_VEC_NAME(npu_move_out)

/* The start of a worker's scratch. A command may put more behind it, such as rows of other types. */
struct npu_move_scratch {
	/* For callers, though npu_move() converts in the first. Vectors may run past the end. */
	float patches[2][NPU_PATCH_ELEMENTS + 16];
	/* These hold a patch in its own type: while it is converted, and while it is transposed. */
	u64 packed[NPU_PATCH_ELEMENTS];
	u64 staged[NPU_PATCH_ELEMENTS];
};

_Static_assert(sizeof(struct npu_move_scratch) <= NPU_WORKER_SCRATCH, "the patches must fit");

/* The types are the same, or both float. */
void npu_move(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
	      struct npu_move_scratch *scratch);

/* The types are the same. */
void npu_move_bits(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
		   struct npu_move_scratch *scratch);

/* @value is the bits of an element. */
void npu_move_fill(struct npu_view to, u64 value, u64 cols, u64 rows);

/* These convert between any float type and f32 with no gaps between the rows. */
void npu_move_in(float *to, const struct npu_view *from, u64 cols, u64 rows,
		 struct npu_move_scratch *scratch);
void npu_move_out(const struct npu_view *to, float *from, u64 cols, u64 rows,
		  struct npu_move_scratch *scratch);

/* Call this at the end of a task that wrote @view. A lock does not order non-temporal stores. */
NPU_INLINE void npu_move_finish(const struct npu_view *view)
{
#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2)
	if (view->non_temporal)
		_mm_sfence();
#endif
}

#endif
