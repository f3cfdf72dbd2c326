// SPDX-License-Identifier: MIT
/*
 * The set is a treap: a search tree by (begin, id) that is also a heap by a hash of the id. The
 * hash acts as a random priority, which keeps the tree's depth, and so the recursion, logarithmic.
 */

#include <stddef.h>

#include "range.h"

static u64 priority(const struct npu_range *range)
{
	u64 hash = range->id * 0x9e3779b97f4a7c15ULL;

	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
}

static bool is_before(const struct npu_range *a, const struct npu_range *b)
{
	return a->begin != b->begin ? a->begin < b->begin : a->id < b->id;
}

static struct npu_range *update_max_end(struct npu_range *range)
{
	range->max_end = range->end;
	if (range->left)
		range->max_end = npu_max(range->max_end, range->left->max_end);
	if (range->right)
		range->max_end = npu_max(range->max_end, range->right->max_end);
	return range;
}

/* Divide @tree into the ranges that come before @at and the others. */
static void split(struct npu_range *tree, const struct npu_range *at, struct npu_range **before,
		  struct npu_range **after)
{
	if (!tree) {
		*before = NULL;
		*after = NULL;
		return;
	}
	if (is_before(tree, at)) {
		*before = tree;
		split(tree->right, at, &tree->right, after);
	} else {
		*after = tree;
		split(tree->left, at, before, &tree->left);
	}
	update_max_end(tree);
}

/* Make one tree of two, where all of @before comes before all of @after. */
static struct npu_range *join(struct npu_range *before, struct npu_range *after)
{
	if (!before || !after)
		return before ? before : after;
	if (priority(before) > priority(after)) {
		before->right = join(before->right, after);
		return update_max_end(before);
	}
	after->left = join(before, after->left);
	return update_max_end(after);
}

void npu_range_add(struct npu_range **set, struct npu_range *range)
{
	struct npu_range *top = *set;

	if (top && priority(top) > priority(range)) {
		npu_range_add(is_before(range, top) ? &top->left : &top->right, range);
		update_max_end(top);
		return;
	}
	split(top, range, &range->left, &range->right);
	*set = update_max_end(range);
}

void npu_range_remove(struct npu_range **set, struct npu_range *range)
{
	struct npu_range *top = *set;

	if (top == range) {
		*set = join(range->left, range->right);
		return;
	}
	npu_range_remove(is_before(range, top) ? &top->left : &top->right, range);
	update_max_end(top);
}

struct npu_range *npu_range_find(struct npu_range *set, u64 begin, u64 end)
{
	/* Find the first range that ends after @begin. If it starts too late, so do the rest. */
	while (set) {
		bool in_left = set->left && set->left->max_end > begin;

		if (!in_left && set->end > begin)
			return set->begin < end ? set : NULL;
		set = in_left ? set->left : set->right;
	}
	return NULL;
}

struct npu_range *npu_range_search(struct npu_range *set, u64 begin, u64 end,
				   bool (*matches)(struct npu_range *range, const void *context),
				   const void *context)
{
	for (; set && set->max_end > begin; set = set->right) {
		struct npu_range *found = npu_range_search(set->left, begin, end, matches, context);

		if (found || set->begin >= end)
			return found;
		if (set->end > begin && matches(set, context))
			return set;
	}
	return NULL;
}

struct npu_range *npu_range_get(struct npu_range *set, u64 begin, u64 id)
{
	const struct npu_range key = { .begin = begin, .id = id };

	while (set && (set->begin != begin || set->id != id))
		set = is_before(&key, set) ? set->left : set->right;
	return set;
}
