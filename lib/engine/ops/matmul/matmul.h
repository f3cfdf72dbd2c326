/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a product is cut up.
 *
 * The output is cut into units: some rows by some columns of one matrix of the batch. k is cut into
 * segments. A task takes one segment of one or more units. If there are several segments, each is a
 * phase and the running sums wait in the job's scratch; the units go through all those phases in
 * rounds of as many as fit there.
 *
 * The order of a sum depends on @segment and @dot alone. The rest may follow the instruction set
 * and the thread count.
 */
#ifndef NPU_ENGINE_MATMUL_H
#define NPU_ENGINE_MATMUL_H

#include "engine/kernels/walk.h"
#include "npu_cmd.h"

/* The columns of a strip of b, and the depth of one of its tiles. */
#define NPU_MATMUL_TILE		16U
#define NPU_MATMUL_SEGMENT	4096U

/* The bounds of a unit, which lay out the worker's scratch. */
#define NPU_MATMUL_MAX_COLS	512U
#define NPU_MATMUL_MAX_A	(24 * NPU_MATMUL_SEGMENT)
#define NPU_MATMUL_MAX_SUMS	32768U
#define NPU_MATMUL_DOT_ROWS	3U

/* The operands, as the walk over the batch numbers them. */
enum npu_matmul_operand {
	NPU_MATMUL_OUT,
	NPU_MATMUL_A,
	NPU_MATMUL_BIAS,
	NPU_MATMUL_RESIDUAL,
	NPU_MATMUL_B,
	NPU_MATMUL_OPERANDS,
};

/* Index i of a dim lies i / 16 * tile + i % 16 * step bytes on. That describes every layout. */
struct npu_matmul_axis {
	u64 step;
	u64 tile;
};

struct npu_matmul_matrix {
	u8 *data;
	struct npu_matmul_axis row;
	struct npu_matmul_axis col;
	u32 dtype;
	u32 size;
	/* Whole tiles may be read, whatever the dims. */
	bool tiled;
};

struct npu_matmul_plan {
	struct npu_matmul_matrix matrices[NPU_MATMUL_OPERANDS];
	struct npu_walk batch;
	u64 m, n, k;

	u32 segment;
	/* The vectors run along k, not along n. */
	bool dot;

	u32 unit_rows;
	u32 unit_cols;
	u64 row_units;
	u64 col_units;
	u64 nr_units;
	u64 nr_segments;
	u64 round_units;
	u64 task_units;
};

NPU_INLINE const struct npu_matmul_plan *npu_matmul_plan(const struct npu_plan *plan)
{
	return (const void *)plan->state;
}

/* The units of the round that @phase belongs to; the first is returned in @first. */
NPU_INLINE u64 npu_matmul_round(const struct npu_matmul_plan *mm, u64 phase, u64 *first)
{
	*first = phase / mm->nr_segments * mm->round_units;
	return npu_min(mm->round_units, mm->nr_units - *first);
}

/* These take a command that has passed its checks. */
u32 npu_matmul_scratch_size(const struct npu_cmd_matmul *cmd);
void npu_matmul_make_plan(struct npu_plan *plan);
u64 npu_matmul_count_tasks(const struct npu_plan *plan, u64 phase);
NPU_TASK_DECLARE(npu_matmul_task);

#endif
