/* SPDX-License-Identifier: MIT */
/*
 * Prefetching the weights of the coming jobs.
 *
 * A runtime that decodes token by token submits products, whose speed is that of the memory, with
 * small jobs between them. A small job keeps one thread busy and leaves the memory idle. So a thread
 * without a task spends its wait on bringing the next weights into its cache.
 *
 * It does so without the lock, and the weight may be freed meanwhile. That is harmless, because a
 * prefetch cannot fault and reads nothing that the program sees.
 */
#ifndef NPU_POOL_WEIGHT_H
#define NPU_POOL_WEIGHT_H

#include "engine/engine.h"

#define NPU_WEIGHTS_AHEAD 2

/* What one thread still has to prefetch, in this order. */
struct npu_weight_list {
	struct npu_span parts[2 * NPU_WEIGHTS_AHEAD];
	u32 count;
	u32 next;
};

/* The weight of the job's first command. It is empty if that has none. */
struct npu_span npu_weight_find(const struct npu_sched_job *job);

/* With the lock held, choose what the thread on seat number @seat should prefetch. */
void npu_weight_choose(struct npu_weight_list *list, const struct npu_sched *sched, u32 seat);

/* Prefetch a few lines. Returns false if there were none left. */
bool npu_weight_prefetch(struct npu_weight_list *list);

#endif
