/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One segment of one unit of a product, and the two ways to sum it. For *_vec.c only. */
#ifndef NPU_ENGINE_MATMUL_UNIT_H
#define NPU_ENGINE_MATMUL_UNIT_H

#include "matmul.h"
#include "engine/kernels/row.h"

#define npu_matmul_tiles	NPU_VEC_NAME(npu_matmul_tiles)
#define npu_matmul_dots		NPU_VEC_NAME(npu_matmul_dots)
#define npu_matmul_pack_b	NPU_VEC_NAME(npu_matmul_pack_b)

/* A block is the part of b that is packed, or prefetched, at once. */
#define NPU_MATMUL_BLOCK_DEPTH	256U
#define NPU_MATMUL_BLOCK_COLS	64U

/* The worker's scratch. */
struct npu_matmul_scratch {
	/* It is kept for the next unit with the same rows and segment. */
	float a[NPU_MATMUL_MAX_A];
	float sums[NPU_MATMUL_MAX_SUMS];
	float lanes[NPU_MATMUL_DOT_ROWS * NPU_MATMUL_MAX_COLS * NPU_MATMUL_TILE];
	u8 b[sizeof(float) * NPU_MATMUL_BLOCK_DEPTH * NPU_MATMUL_BLOCK_COLS];
	float bias[NPU_MATMUL_MAX_COLS];
	float row[NPU_MATMUL_MAX_COLS];
};

struct npu_matmul_unit {
	const struct npu_matmul_plan *mm;
	struct npu_matmul_scratch *scratch;
	/* The first element of each operand that belongs to the unit and the segment. */
	u8 *data[NPU_MATMUL_OPERANDS];
	/* The b of the equally wide unit that this worker is likely to get next, or NULL. */
	const u8 *next_b;
	u32 rows;
	u32 cols;
	u32 depth;
	/* scratch->a already holds these rows of a. */
	bool a_kept;
};

/*
 * Both leave the product in scratch->sums, with rows mm->unit_cols apart. What they leave beyond
 * the unit's columns means nothing. The depth is not 0.
 */
void npu_matmul_tiles(const struct npu_matmul_unit *unit);
void npu_matmul_dots(const struct npu_matmul_unit *unit);

/*
 * Copy a block that starts at @from, on a tile's corner, into strips of 16 columns of the same
 * type, each with room for NPU_MATMUL_BLOCK_DEPTH rows. Not for plain NZ, which is strips already.
 */
void npu_matmul_pack_b(u8 *to, const struct npu_matmul_matrix *b, const u8 *from, u32 depth,
		       u32 cols);

NPU_INLINE u64 npu_matmul_offset(const struct npu_matmul_axis *axis, u64 index)
{
	return index / NPU_MATMUL_TILE * axis->tile + index % NPU_MATMUL_TILE * axis->step;
}

#endif
