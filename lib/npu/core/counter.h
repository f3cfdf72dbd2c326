/* SPDX-License-Identifier: MIT */
/* Atomic counters: references, and amounts that have a limit. */
#ifndef NPU_LIB_COUNTER_H
#define NPU_LIB_COUNTER_H

#include <stdatomic.h>

#include "engine/engine.h"

static inline void npu_ref_get(atomic_uint *refs)
{
	atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* Returns true if that was the last reference. */
static inline bool npu_ref_put(atomic_uint *refs)
{
	return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

/* Add @amount to a counter, unless that takes it above @limit. Returns whether it did. */
static inline bool npu_charge(_Atomic u64 *counter, u64 amount, u64 limit)
{
	u64 old = atomic_load(counter);

	do {
		if (old > limit || amount > limit - old)
			return false;
	} while (!atomic_compare_exchange_weak(counter, &old, old + amount));
	return true;
}

#endif
