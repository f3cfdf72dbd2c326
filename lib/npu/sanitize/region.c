// SPDX-License-Identifier: MIT
/*
 * Two regions meet if a.begin + x = b.begin + y, for an offset x of a and an offset y of b. A region
 * is symmetric: counting y back from b's last byte gives the same offsets. So the question becomes
 * whether x + y can be the distance from a's first byte to b's last. The sums x + y are again a set
 * of steps, in which those of equal or fitting strides merge. For views of one matrix that leaves
 * about one candidate for each step, however large the matrix is.
 */

#include <string.h>

#include "region.h"
#include "state.h"

#define MAX_STEPS	(2 * (NPU_CMD_MAX_RANK + 1))
#define SEARCH_BUDGET	(1U << 20)

static void insert_step(struct npu_step *steps, u32 *count, struct npu_step step)
{
	u32 at = *count;

	if (step.count < 2 || !step.stride)
		return;
	for (; at > 1 && steps[at - 1].stride > step.stride; at--)
		steps[at] = steps[at - 1];
	steps[at] = step;
	++*count;
}

/* Fold each step into a smaller one that it continues without a gap. Returns the new count. */
static u32 merge_steps(struct npu_step *steps, u32 count)
{
	u32 kept = 1;

	for (u32 i = 1; i < count; i++) {
		struct npu_step *last = &steps[kept - 1], step = steps[i];

		if (step.stride % last->stride == 0 && step.stride / last->stride <= last->count)
			last->count += (step.count - 1) * (step.stride / last->stride);
		else
			steps[kept++] = step;
	}
	return kept;
}

void npu_region_of_range(struct npu_region *region, u64 begin, u64 size)
{
	region->begin = begin;
	region->end = begin + size;
	region->nr_steps = 1;
	region->steps[0] = (struct npu_step){ size, 1 };
}

void npu_region_of_tensor(struct npu_region *region, u64 base, const struct npu_cmd_tensor *tensor)
{
	u64 size = npu_element_size(tensor->dtype);

	npu_region_of_range(region, base + tensor->offset, npu_operand_block(tensor) * size);
	for (u32 i = 0; i < npu_operand_strided_rank(tensor); i++) {
		struct npu_step step = { tensor->dims[i], npu_operand_stride(tensor, i) * size };

		insert_step(region->steps, &region->nr_steps, step);
		region->end += (step.count - 1) * step.stride;
	}
	region->nr_steps = merge_steps(region->steps, region->nr_steps);
}

u64 npu_region_hash(const struct npu_region *region)
{
	u64 hash = npu_hash_add(0, region->begin);

	for (u32 i = 0; i < region->nr_steps; i++) {
		hash = npu_hash_add(hash, region->steps[i].count);
		hash = npu_hash_add(hash, region->steps[i].stride);
	}
	return hash;
}

struct offset_search {
	struct npu_step steps[MAX_STEPS];
	/* For each step, the greatest offset of those before it. */
	u64 reach[MAX_STEPS];
	/* For each step, the greatest common divisor of the strides from the second up to its own. */
	u64 divisor[MAX_STEPS];
	u32 budget;
};

static u64 common_divisor(u64 a, u64 b)
{
	while (b) {
		u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Can the steps up to @top make @offset? */
static bool can_make(struct offset_search *search, u32 top, u64 offset)
{
	const struct npu_step *step = &search->steps[top];
	u64 reach = search->reach[top], first, last;

	if (!top)
		return offset < step->count;
	if (offset % search->divisor[top] >= search->steps[0].count)
		return false;
	first = offset > reach ? npu_div_up(offset - reach, step->stride) : 0;
	last = npu_min(offset / step->stride, step->count - 1);
	for (u64 i = first; i <= last && search->budget; i++) {
		search->budget--;
		if (can_make(search, top - 1, offset - i * step->stride))
			return true;
	}
	return false;
}

bool npu_region_meets(const struct npu_region *a, const struct npu_region *b)
{
	struct offset_search search = { .budget = SEARCH_BUDGET };
	u32 count = a->nr_steps;

	if (a->begin >= b->end || b->begin >= a->end)
		return false;
	memcpy(search.steps, a->steps, count * sizeof(*a->steps));
	for (u32 i = 0; i < b->nr_steps; i++)
		insert_step(search.steps, &count, b->steps[i]);
	count = merge_steps(search.steps, count);
	for (u32 i = 1; i < count; i++) {
		const struct npu_step *before = &search.steps[i - 1];

		search.reach[i] = search.reach[i - 1] + (before->count - 1) * before->stride;
		search.divisor[i] = common_divisor(search.divisor[i - 1], search.steps[i].stride);
	}
	return can_make(&search, count - 1, b->end - 1 - a->begin);
}

bool npu_region_covers(const struct npu_region *outer, const struct npu_region *inner)
{
	if (outer->nr_steps == 1)
		return outer->begin <= inner->begin && inner->end <= outer->end;
	return outer->begin == inner->begin && outer->nr_steps == inner->nr_steps &&
	       !memcmp(outer->steps, inner->steps, outer->nr_steps * sizeof(*outer->steps));
}

bool npu_region_next_run(const struct npu_region *region, struct npu_run *run)
{
	for (u32 i = 1; i < region->nr_steps; i++) {
		const struct npu_step *step = &region->steps[i];

		run->begin += step->stride;
		if (++run->indices[i] < step->count)
			return true;
		run->begin -= step->count * step->stride;
		run->indices[i] = 0;
	}
	return false;
}
