/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stepping through some dims of several strided tensors at once. */
#ifndef NPU_ENGINE_WALK_H
#define NPU_ENGINE_WALK_H

#include "engine/core/plan.h"

#define NPU_WALK_OPERANDS	8
#define NPU_WALK_ALL_AXES	((1U << NPU_CMD_MAX_RANK) - 1)

/* Innermost dim first, with dims of 1 dropped and neighbours merged. The rank is at least 1. */
struct npu_walk {
	u32 rank;
	u32 nr_operands;
	u64 count;
	u64 dims[NPU_CMD_MAX_RANK];
	/* In bytes, by dim and then by operand. */
	u64 strides[NPU_CMD_MAX_RANK][NPU_WALK_OPERANDS];
};

struct npu_cursor {
	u64 index[NPU_CMD_MAX_RANK];
	/* In bytes, by operand. */
	u64 offsets[NPU_WALK_OPERANDS];
};

/*
 * Walk those dims of operands[0] that are in @axes, in the order of its strides. The others have
 * the same rank; an absent one stays at offset 0, and a dim of 1 broadcasts.
 */
void npu_walk_init(struct npu_walk *walk, u32 axes, const struct npu_cmd_tensor *const *operands,
		   u32 nr_operands);

/* @position is less than walk->count. */
void npu_walk_seek(const struct npu_walk *walk, struct npu_cursor *cursor, u64 position);

/* The elements from the cursor to the end of the innermost dim. */
NPU_INLINE u64 npu_walk_run(const struct npu_walk *walk, const struct npu_cursor *cursor)
{
	return walk->dims[0] - cursor->index[0];
}

/* Move on by at most npu_walk_run() elements. Past the end, the walk starts again. */
static inline void npu_walk_step(const struct npu_walk *walk, struct npu_cursor *cursor, u64 count)
{
	for (u32 dim = 0; dim < walk->rank; dim++, count = 1) {
		bool wraps = cursor->index[dim] + count == walk->dims[dim];
		u64 delta = wraps ? -cursor->index[dim] : count;

		cursor->index[dim] += delta;
		for (u32 i = 0; i < walk->nr_operands; i++)
			cursor->offsets[i] += delta * walk->strides[dim][i];
		if (!wraps)
			return;
	}
}

#endif
