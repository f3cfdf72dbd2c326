/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Moving elements between a plain tensor and an indexed one, for gather and scatter. Nothing else
 * in the engine takes an address from tensor data. This is integer-only.
 */
#ifndef NPU_ENGINE_INDEX_H
#define NPU_ENGINE_INDEX_H

#include "engine/core/check.h"
#include "patch.h"

#define NPU_INDEX_FAILURE "an index is out of range"

/* The operands, as the grid numbers them. */
enum { NPU_INDEX_PLAIN, NPU_INDEX_INDICES, NPU_INDEX_INDEXED, NPU_INDEX_OPERANDS };

struct npu_index_grid {
	/* It goes over the plain tensor, and stays at index 0 of the indexed one. */
	struct npu_grid grid;
	/* The indexed tensor's extent on the axis, and its stride there in bytes. */
	u64 extent;
	u64 stride;
	/* The cost of moving one element, for cutting tasks. */
	u64 effort;
	/* The indexed tensor is the output. */
	bool scatters;
};

/* Refuse a command for which every index would be out of range. */
int npu_index_check(struct npu_check *check, const struct npu_cmd_tensor *plain,
		    const struct npu_cmd_tensor *indexed);

/* Cut the dims of the command that are in @axes into patches. */
void npu_index_grid_init(struct npu_index_grid *index, const struct npu_plan *plan, u32 axes);

/* Move one patch. Returns false at the first index that is out of range. */
bool npu_index_move(const struct npu_index_grid *index, const struct npu_patch *patch);

#endif
