/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The columns of the grid are the axis. Rows that fit in a patch take one phase. So do dense rows
 * that fit in a worker's scratch: each of those is one long patch.
 *
 * Any other rows are cut into segments, one to a patch. A band is the patches that hold the same rows.
 * One phase measures segments into the job's scratch, the next folds those into each row's total,
 * and a last one writes. To bound the scratch, this is done for a batch of bands at a time, and the
 * first two phases repeat for each window of segments.
 */
#ifndef NPU_ENGINE_SOFTMAX_H
#define NPU_ENGINE_SOFTMAX_H

#include "engine/kernels/patch.h"

/* The least width of a patch that does not hold whole rows. */
#define NPU_SOFTMAX_SEGMENT	256
/* The most elements of a long patch. */
#define NPU_SOFTMAX_LONG	(160U << 10)
#define NPU_SOFTMAX_WINDOW	1024
/* The segments of a batch's window. No row has fewer than two. */
#define NPU_SOFTMAX_PARTS	16384
#define NPU_SOFTMAX_PART_SIZE	16
#define NPU_SOFTMAX_SCRATCH	(NPU_SOFTMAX_PARTS / 2 * 3 * NPU_SOFTMAX_PART_SIZE)

struct npu_softmax_state {
	struct npu_grid grid;
	/* The rest is set only for rows that are cut into segments. */
	u64 window_segments;
	u64 nr_windows;
	u64 batch_bands;
	u64 fold_bands;
};

enum npu_softmax_step {
	NPU_SOFTMAX_WHOLE,
	NPU_SOFTMAX_MEASURE,
	NPU_SOFTMAX_FOLD,
	NPU_SOFTMAX_WRITE,
};

struct npu_softmax_phase {
	enum npu_softmax_step step;
	/* The batch, and the window in it. */
	u64 first_band;
	u64 nr_bands;
	u64 first_segment;
	u64 nr_segments;
	/* The patches that it covers. */
	u64 begin;
	u64 end;
};

void npu_softmax_find_phase(const struct npu_plan *plan, u64 number,
			    struct npu_softmax_phase *phase);

NPU_TASK_DECLARE(npu_softmax_task);

#endif
