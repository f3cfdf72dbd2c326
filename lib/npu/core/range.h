/* SPDX-License-Identifier: MIT */
/*
 * A set of ranges that may overlap, in which adding, removing and searching take logarithmic time.
 * A set is a pointer to its root, or NULL. The ranges lie inside their owners, so nothing
 * allocates.
 */
#ifndef NPU_LIB_RANGE_H
#define NPU_LIB_RANGE_H

#include "engine/engine.h"

struct npu_range {
	/* The numbers from @begin up to, but without, @end. */
	u64 begin;
	u64 end;
	/* Unique in the set. It orders the ranges that begin at the same number. */
	u64 id;

	/* The rest belongs to the set. */
	struct npu_range *left;
	struct npu_range *right;
	/* The greatest end of this range and of all those below it. */
	u64 max_end;
};

void npu_range_add(struct npu_range **set, struct npu_range *range);
void npu_range_remove(struct npu_range **set, struct npu_range *range);

/* The first range of @set that overlaps the one from @begin to @end, or NULL. */
struct npu_range *npu_range_find(struct npu_range *set, u64 begin, u64 end);

/* The first such range for which @matches, which must not change the set, returns true. */
struct npu_range *npu_range_search(struct npu_range *set, u64 begin, u64 end,
				   bool (*matches)(struct npu_range *range, const void *context),
				   const void *context);

/* The range that has this begin and id, or NULL. */
struct npu_range *npu_range_get(struct npu_range *set, u64 begin, u64 id);

#endif
