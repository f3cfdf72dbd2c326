/* SPDX-License-Identifier: MIT */
/* The exact set of bytes that a strided tensor covers. Nothing here needs the lock. */
#ifndef NPU_LIB_SANITIZE_REGION_H
#define NPU_LIB_SANITIZE_REGION_H

#include "engine/engine.h"

struct npu_step {
	u64 count;
	u64 stride;
};

/*
 * The bytes at @begin plus a multiple of each step's stride. The steps are sorted by stride, and
 * the first has a stride of 1, so that its count is the length of a "run" of adjacent bytes.
 */
struct npu_region {
	u64 begin;
	u64 end;
	u32 nr_steps;
	struct npu_step steps[NPU_CMD_MAX_RANK + 1];
};

/* Neither the range nor the tensor may be empty. The tensor's slot starts at @base. */
void npu_region_of_range(struct npu_region *region, u64 begin, u64 size);
void npu_region_of_tensor(struct npu_region *region, u64 base, const struct npu_cmd_tensor *tensor);

u64 npu_region_hash(const struct npu_region *region);

/*
 * Do the two have a byte in common? True is certain. So is false, except for contrived strides for
 * which the search takes more than a million steps.
 */
bool npu_region_meets(const struct npu_region *a, const struct npu_region *b);

/* Does @outer have every byte of @inner? True is certain; false may mean that it is hard to tell. */
bool npu_region_covers(const struct npu_region *outer, const struct npu_region *inner);

/* A position in the runs of a region. It starts as { .begin = region->begin }. */
struct npu_run {
	u64 begin;
	u64 indices[NPU_CMD_MAX_RANK + 1];
};

/* Move to the next run, or return false after the last. */
bool npu_region_next_run(const struct npu_region *region, struct npu_run *run);

#endif
