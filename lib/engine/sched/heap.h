/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A pairing heap whose nodes lie inside the objects that it orders, so that it never allocates.
 * A heap is a pointer to its node with the least key, or NULL. Adding a node takes constant time,
 * and removing any node takes logarithmic time, amortized.
 */
#ifndef NPU_ENGINE_HEAP_H
#define NPU_ENGINE_HEAP_H

#include "engine/core/program.h"

struct npu_heap_node {
	u64 key;
	/* The first child and the next sibling. No child has a smaller key than its parent. */
	struct npu_heap_node *child;
	struct npu_heap_node *next;
	/* The pointer that leads to this node. */
	struct npu_heap_node **link;
};

static inline void npu_heap_link(struct npu_heap_node **link, struct npu_heap_node *node)
{
	*link = node;
	if (node)
		node->link = link;
}

/* Join two heaps, of which either may be empty. The result has no sibling. */
static inline struct npu_heap_node *npu_heap_join(struct npu_heap_node *a, struct npu_heap_node *b)
{
	struct npu_heap_node *parent = !a || (b && b->key < a->key) ? b : a;
	struct npu_heap_node *child = parent == a ? b : a;

	if (child) {
		npu_heap_link(&child->next, parent->child);
		npu_heap_link(&parent->child, child);
	}
	if (parent)
		parent->next = NULL;
	return parent;
}

static inline void npu_heap_add(struct npu_heap_node **heap, struct npu_heap_node *node, u64 key)
{
	node->key = key;
	node->child = NULL;
	npu_heap_link(heap, npu_heap_join(*heap, node));
}

static inline void npu_heap_remove(struct npu_heap_node **heap, struct npu_heap_node *node)
{
	struct npu_heap_node *pairs = NULL, *children = NULL, *rest;

	npu_heap_link(node->link, node->next);
	/* Join the children in pairs from the left, and then the pairs from the right. */
	for (struct npu_heap_node *first = node->child; first; first = rest) {
		struct npu_heap_node *pair;

		rest = first->next ? first->next->next : NULL;
		pair = npu_heap_join(first, first->next);
		pair->next = pairs;
		pairs = pair;
	}
	for (; pairs; pairs = rest) {
		rest = pairs->next;
		children = npu_heap_join(children, pairs);
	}
	npu_heap_link(heap, npu_heap_join(*heap, children));
}

#endif
