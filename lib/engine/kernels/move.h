/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Moving a tile, which is not empty and has at most NPU_TILE_ELEMENTS. For *_vec.c only. Views
 * may overlap in any way.
 */
#ifndef NPU_ENGINE_MOVE_H
#define NPU_ENGINE_MOVE_H

#include "move_tiling.h"
#include "row.h"

#define npu_move	NPU_VEC_NAME(npu_move)
#define npu_move_fill	NPU_VEC_NAME(npu_move_fill)
#define npu_move_in	NPU_VEC_NAME(npu_move_in)
#define npu_move_out	NPU_VEC_NAME(npu_move_out)

/* A worker's scratch. */
struct npu_move_scratch {
	/* For callers, though npu_move() converts in the first. Vectors may run past the end. */
	float tiles[2][NPU_TILE_ELEMENTS + 16];
	u32 packed[NPU_TILE_ELEMENTS];
	u64 staged[NPU_TILE_ELEMENTS];
};

_Static_assert(sizeof(struct npu_move_scratch) <= NPU_WORKER_SCRATCH, "the tiles must fit");

/* The types are the same, or both float. */
void npu_move(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
	      struct npu_move_scratch *scratch);

/* @value is the bits of an element. */
void npu_move_fill(struct npu_view to, u64 value, u64 cols, u64 rows);

/* Between any float type and f32 with no gaps between the rows. */
void npu_move_in(float *to, const struct npu_view *from, u64 cols, u64 rows,
		 struct npu_move_scratch *scratch);
void npu_move_out(const struct npu_view *to, float *from, u64 cols, u64 rows,
		  struct npu_move_scratch *scratch);

/* Ends a task that has moved or filled @view: streaming stores are not ordered by a lock. */
NPU_INLINE void npu_move_finish(const struct npu_view *view)
{
#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2)
	if (view->stream)
		_mm_sfence();
#endif
}

#endif
