/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The GEMM core: out = activation(alpha * (a @ b) + bias) + beta * residual. It knows no command.
 * A command describes its product as a &struct npu_gemm_problem, and may bring its own parts for
 * reading b; see unit.h.
 *
 * The output is cut into units: some rows by some columns of one matrix of the batch. k is cut into
 * segments. A task takes one segment of one or more units. If there are several segments, each is a
 * phase and the running sums wait in the job's scratch. The units then go through all those phases
 * in rounds of as many as fit there.
 *
 * The order of a sum depends only on the segment's depth and on whether the method is dot products.
 * The rest may follow the instruction set and the thread count.
 */
#ifndef NPU_ENGINE_GEMM_H
#define NPU_ENGINE_GEMM_H

#include "engine/kernels/walk.h"

/* The columns of a strip of b, and the depth of one of its tiles. */
#define NPU_GEMM_TILE		16U
#define NPU_GEMM_SEGMENT	4096U
/* A quantized b has one scale for at least this many rows. */
#define NPU_GEMM_GROUP		32U
/* The bytes of a cache line. Dot products read a quantized column in lines, and need a whole one. */
#define NPU_GEMM_LINE		64U

/* The bounds of a unit, which lay out the worker's scratch. */
#define NPU_GEMM_MAX_COLS	512U
#define NPU_GEMM_MAX_A		(24 * NPU_GEMM_SEGMENT)
#define NPU_GEMM_MAX_SUMS	32768U
#define NPU_GEMM_DOT_ROWS	3U

/* The operands, as the walk over the batch numbers them. */
enum npu_gemm_operand {
	NPU_GEMM_OUT,
	NPU_GEMM_A,
	NPU_GEMM_BIAS,
	NPU_GEMM_RESIDUAL,
	NPU_GEMM_B,
	NPU_GEMM_OPERANDS,
};

/* A product whose shapes have been checked. */
struct npu_gemm_problem {
	/* They all have one rank. The bias and the residual may be absent tensors. */
	const struct npu_cmd_tensor *operands[NPU_GEMM_OPERANDS];
	const struct npu_cmd_scalar *alpha;
	const struct npu_cmd_scalar *beta;
	u32 activation;
	/* The activation follows the residual instead. */
	bool activates_last;
	/* If not 0, b holds integers of this many bits, and the command's own parts read it. */
	u32 b_bits;
};

enum npu_gemm_method {
	/* Outer products, with vectors along n. */
	NPU_GEMM_OUTER,
	/* The same on pairs of bf16, with NPU_FEATURE_BF16_DOT. */
	NPU_GEMM_PAIRS,
	/* Dot products, with vectors along k. */
	NPU_GEMM_DOTS,
};

/* Index i of a dim lies i / 16 * tile + i % 16 * step bytes on. That describes every layout. */
struct npu_gemm_axis {
	u64 step;
	u64 tile;
};

struct npu_gemm_matrix {
	u8 *data;
	struct npu_gemm_axis row;
	struct npu_gemm_axis col;
	u32 dtype;
	u32 size;
	/* Whole tiles may be read, whatever the dims. */
	bool tiled;
};

/* The state of a plan. */
struct npu_gemm {
	struct npu_gemm_problem problem;
	/* These are all transposed, and a and b exchanged, if the product is better computed so. */
	struct npu_gemm_matrix matrices[NPU_GEMM_OPERANDS];
	struct npu_walk batch;
	u64 m, n, k;

	u32 segment;
	enum npu_gemm_method method;

	u32 unit_rows;
	u32 unit_cols;
	u64 row_units;
	u64 col_units;
	u64 nr_units;
	u64 nr_segments;
	u64 round_units;
	u64 task_units;
};

/* Returns how many units the round of @phase has. The first of them goes to @first. */
NPU_INLINE u64 npu_gemm_round(const struct npu_gemm *gemm, u64 phase, u64 *first)
{
	*first = phase / gemm->nr_segments * gemm->round_units;
	return npu_min(gemm->round_units, gemm->nr_units - *first);
}

/* Outer products read dense rows of f32 where they lie. Any other a is packed first. */
NPU_INLINE bool npu_gemm_leaves_a(const struct npu_gemm *gemm)
{
	const struct npu_gemm_matrix *a = &gemm->matrices[NPU_GEMM_A];

	return gemm->method == NPU_GEMM_OUTER && a->dtype == NPU_DTYPE_F32 &&
	       a->col.step == a->size;
}

/* The multiply-adds, or the greatest u64 if there are more, and the bytes of the job's scratch. */
u64 npu_gemm_work(const struct npu_gemm_problem *problem);
u32 npu_gemm_scratch_size(const struct npu_gemm_problem *problem);

void npu_gemm_plan(struct npu_plan *plan, const struct npu_gemm_problem *problem);
u64 npu_gemm_count_tasks(const struct npu_plan *plan, u64 phase);

/* The task for a b of floats. */
NPU_TASK_DECLARE(npu_gemm_task);

#endif
