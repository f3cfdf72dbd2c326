/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One segment of one unit of a product, and the parts that compute it. For *_vec.c only.
 *
 *	run_vec.c	finds each unit, and adds up the segments
 *	outer_vec.c	takes a unit through its blocks, as outer products
 *	pack_a_vec.c	lays out a for the microkernels
 *	pack_b_vec.c	lays out a block of b as strips
 *	pairs_vec.c	does both for the processor's bf16 arithmetic
 *	micro_vec.c	has the microkernels
 *	dots_vec.c	computes a unit as dot products instead
 *	finish_vec.c	turns the sums into the rows of out
 */
#ifndef NPU_ENGINE_GEMM_UNIT_H
#define NPU_ENGINE_GEMM_UNIT_H

#include "engine/kernels/row.h"
#include "gemm.h"

#define npu_gemm_run		NPU_VEC_NAME(npu_gemm_run)
#define npu_gemm_outer		NPU_VEC_NAME(npu_gemm_outer)
#define npu_gemm_dots		NPU_VEC_NAME(npu_gemm_dots)
#define npu_gemm_fold		NPU_VEC_NAME(npu_gemm_fold)
#define npu_gemm_read_epilogue	NPU_VEC_NAME(npu_gemm_read_epilogue)
#define npu_gemm_finish_unit	NPU_VEC_NAME(npu_gemm_finish_unit)
#define npu_gemm_finish_panel	NPU_VEC_NAME(npu_gemm_finish_panel)
#define npu_gemm_pack_a		NPU_VEC_NAME(npu_gemm_pack_a)
#define npu_gemm_place_a	NPU_VEC_NAME(npu_gemm_place_a)
#define npu_gemm_pack_b		NPU_VEC_NAME(npu_gemm_pack_b)
#define npu_gemm_place_b	NPU_VEC_NAME(npu_gemm_place_b)
#define npu_gemm_pair_a		NPU_VEC_NAME(npu_gemm_pair_a)
#define npu_gemm_pair_b		NPU_VEC_NAME(npu_gemm_pair_b)
#define npu_gemm_panel_rows	NPU_VEC_NAME(npu_gemm_panel_rows)
#define npu_gemm_panel_strips	NPU_VEC_NAME(npu_gemm_panel_strips)
#define npu_gemm_multiply	NPU_VEC_NAME(npu_gemm_multiply)

/* A block is the part of b that is packed, or prefetched, at once. */
#define NPU_GEMM_BLOCK_DEPTH	256U
#define NPU_GEMM_BLOCK_COLS	64U
/* The most rows of a that an ordinary microkernel takes. They are called a panel. */
#define NPU_GEMM_HEIGHT		(VF_LANES * VF_REGISTERS > 64 ? 6U : 2U)
/* For dot products, the rows of a lie this far apart, and so in different sets of the cache. */
#define NPU_GEMM_A_PITCH	(NPU_GEMM_SEGMENT + 5 * NPU_GEMM_TILE)
#define NPU_GEMM_SPARE		(176U << 10)

/* The worker's scratch. */
struct npu_gemm_scratch {
	/* It is kept for the next unit with the same rows and segment. */
	float a[NPU_GEMM_MAX_A + NPU_GEMM_TILE];
	float sums[NPU_GEMM_MAX_SUMS];
	float lanes[NPU_GEMM_DOT_ROWS * NPU_GEMM_MAX_COLS * NPU_GEMM_TILE];
	u8 b[sizeof(float) * NPU_GEMM_BLOCK_DEPTH * NPU_GEMM_BLOCK_COLS];
	float bias[NPU_GEMM_MAX_COLS];
	float row[NPU_GEMM_MAX_COLS];
	/* For a part that makes its strips in two steps. */
	u8 spare[NPU_GEMM_SPARE];
	/* For each block of the kept a: it has a bf16 that the dot product could get wrong. */
	bool tiny_a[NPU_GEMM_SEGMENT / NPU_GEMM_BLOCK_DEPTH];
};

struct npu_gemm_epilogue {
	float alpha;
	float beta;
	u32 activation;
	bool activates_last;
	/* It is simple enough to follow each panel at once, so that its stores overlap the next. */
	bool by_panel;
};

struct npu_gemm_unit {
	const struct npu_plan *plan;
	const struct npu_gemm *gemm;
	struct npu_gemm_scratch *scratch;
	struct npu_gemm_epilogue epilogue;
	/* The first element of each operand that belongs to the unit and the segment. */
	u8 *data[NPU_GEMM_OPERANDS];
	/* The b of the equally wide unit that this worker is likely to get next, or NULL. */
	const u8 *next_b;
	/* Where the unit and the segment start in b. */
	u64 k;
	u64 col;
	u32 rows;
	u32 cols;
	u32 depth;
	/* scratch->a already holds these rows of a. */
	bool a_kept;
};

/* A block of b, and its place in the unit. */
struct npu_gemm_block {
	const u8 *data;
	u32 k, col;
	u32 depth, cols;
};

/* What a microkernel finds in b. With pairs, a has pairs too, and otherwise it is f32. */
enum npu_gemm_format {
	NPU_GEMM_F16,
	NPU_GEMM_BF16,
	NPU_GEMM_F32,
	/* Two bf16 in 32 bits, with the earlier k in the high half. */
	NPU_GEMM_BF16_PAIRS,
	/* The same, but some are so small that they must be multiplied by FMAs. */
	NPU_GEMM_TINY_PAIRS,
	NPU_GEMM_FORMATS,
};

/* A block as strips of 16 columns. @strip leads to the next strip and @step to the next k. */
struct npu_gemm_strips {
	const u8 *data;
	u64 strip;
	u64 step;
	enum npu_gemm_format format;
};

/*
 * One block's worth of the unit's rows of a. @pitch leads to the next row and @step to the next k.
 */
struct npu_gemm_rows {
	const u8 *data;
	u64 pitch;
	u64 step;
};

/* What a microkernel prefetches: for each strip, @step further at each k and @tile at each 16th. */
struct npu_gemm_ahead {
	const u8 *data;
	u64 strip;
	u64 step;
	u64 tile;
};

/* One call of a microkernel: a panel times some strips, into rows of sums that are @pitch apart. */
struct npu_gemm_panel {
	struct npu_gemm_rows a;
	struct npu_gemm_strips b;
	struct npu_gemm_ahead ahead;
	float *sums;
	u64 pitch;
	u32 height;
	u32 nr_strips;
	/* The steps along k, of which a pair is one. */
	u32 depth;
	/* The sums are set, and not added to. */
	bool first;
};

/* How a command's b is read. */
struct npu_gemm_parts {
	/* Returns a block as strips, where it lies or in the scratch. */
	struct npu_gemm_strips (*place_b)(const struct npu_gemm_unit *unit,
					  const struct npu_gemm_block *block);
	/* Computes a whole unit by NPU_GEMM_DOTS, as npu_gemm_dots() does. */
	void (*dots)(const struct npu_gemm_unit *unit);
};

void npu_gemm_run(struct npu_worker *worker, const struct npu_gemm_parts *parts);

/*
 * Both leave the product in scratch->sums, with rows gemm->unit_cols apart. What they leave beyond
 * the unit's columns means nothing. The depth is not 0. If the epilogue is by panel,
 * npu_gemm_outer() writes out instead.
 */
void npu_gemm_outer(const struct npu_gemm_unit *unit, const struct npu_gemm_parts *parts);
void npu_gemm_dots(const struct npu_gemm_unit *unit);

/* Fold scratch->lanes, which has 16 for each row of each column, into the sums from @col on. */
void npu_gemm_fold(const struct npu_gemm_unit *unit, u64 col, u64 cols);

struct npu_gemm_epilogue npu_gemm_read_epilogue(const struct npu_plan *plan);

/* Write out: all of a unit, or with by_panel, a panel that starts at @row and @col of the unit. */
void npu_gemm_finish_unit(const struct npu_gemm_unit *unit);
void npu_gemm_finish_panel(const struct npu_gemm_unit *unit, const struct npu_gemm_panel *panel,
			   u64 row, u64 col);

/* Lay out the unit's a in the scratch, and find the block of it that starts at @k. */
void npu_gemm_pack_a(const struct npu_gemm_unit *unit);
struct npu_gemm_rows npu_gemm_place_a(const struct npu_gemm_unit *unit, u32 k);

/*
 * Copy a block that starts at @from, on a tile's corner, into strips of the same 16-bit or 32-bit
 * elements, each with room for NPU_GEMM_BLOCK_DEPTH rows. Not for plain NZ, which is strips
 * already.
 */
void npu_gemm_pack_b(u8 *to, const struct npu_gemm_matrix *b, const u8 *from, u32 depth, u32 cols);
struct npu_gemm_strips npu_gemm_place_b(const struct npu_gemm_unit *unit,
					const struct npu_gemm_block *block);

/* With VF_BF16_DOT: lay out a as pairs, and turn a block's strips of bf16 into strips of pairs. */
void npu_gemm_pair_a(const struct npu_gemm_unit *unit);
struct npu_gemm_strips npu_gemm_pair_b(const struct npu_gemm_unit *unit,
				       const struct npu_gemm_block *block,
				       struct npu_gemm_strips strips);

/* The most rows that a panel should have, where a block has @nr_strips of @format. */
u32 npu_gemm_panel_rows(enum npu_gemm_format format, u32 nr_strips);
/* The strips that the microkernel for @height rows takes at once, where a block has @nr_strips. */
u32 npu_gemm_panel_strips(u32 height, u32 nr_strips);
void npu_gemm_multiply(const struct npu_gemm_panel *panel);

NPU_INLINE u64 npu_gemm_offset(const struct npu_gemm_axis *axis, u64 index)
{
	return index / NPU_GEMM_TILE * axis->tile + index % NPU_GEMM_TILE * axis->step;
}

/* The depth of the block that starts at @k. */
NPU_INLINE u32 npu_gemm_block_depth(const struct npu_gemm_unit *unit, u32 k)
{
	return npu_min(unit->depth - k, NPU_GEMM_BLOCK_DEPTH);
}

#endif
