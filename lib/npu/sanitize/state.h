/* SPDX-License-Identifier: MIT */
/* What all parts of the sanitizer share. sanitize.c describes how they work together. */
#ifndef NPU_LIB_SANITIZE_STATE_H
#define NPU_LIB_SANITIZE_STATE_H

#include "npu/core/device.h"

enum npu_sanitizer_check {
	NPU_CHECK_RACE,
	NPU_CHECK_UNWRITTEN,
	NPU_CHECK_HOST,
	NPU_CHECK_LIFETIME,
	NPU_CHECK_LEAK,
	NPU_CHECK_NAN,
	NPU_NR_CHECKS,
};

/* There is one for the process. A child of fork() starts anew, but with the same checks. */
struct npu_sanitizer {
	/* The timelines by their slots. A free slot holds NULL. */
	NPU_ARRAY(struct npu_timeline *) timelines;
	/* Every job of every stream takes the next tick. */
	u64 last_tick;
	/* The accesses of all timelines, oldest first. */
	TAILQ_HEAD(, npu_open_access) accesses;
	u32 nr_accesses;

	/* The allocations by the program's pointers. */
	struct npu_range *allocations;
	u64 next_base;
	/* Those that a second buffer may be imported from. */
	LIST_HEAD(, npu_allocation) shared;
	/* The freed ones whose addresses are kept from being used again, oldest first. */
	TAILQ_HEAD(, npu_allocation) quarantine;
	u32 nr_quarantined;
	u64 quarantined_bytes;

	/* The keys of the mistakes that have been found, for tsearch(). */
	void *seen;
	u32 nr_seen;
	u64 nr_reports;
};

extern struct npu_sanitizer npu_sanitizer;
/* A bit for each check that is on. It may be read without the lock. */
extern atomic_uint npu_sanitizer_checks;

static inline bool npu_sanitizer_wants(enum npu_sanitizer_check check)
{
	return npu_sanitizer_checks >> check & 1;
}

/*
 * The lock guards all of the sanitizer's data, and every function of this folder needs it unless it
 * says otherwise. No other lock of the library is taken while it is held.
 */
void npu_sanitizer_lock(void);
void npu_sanitizer_unlock(void);

/*
 * Turn all checks off because memory has run out. A sanitizer that had missed a wait or a write
 * would make false reports. These two need no lock.
 */
void npu_sanitizer_give_up(void);

/* Zeroed memory. If there is none, this gives up and returns NULL. */
void *npu_sanitizer_alloc(size_t size);

/* Mix @value into @hash. For a given @hash, different values give different results. */
static inline u64 npu_hash_add(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

u64 npu_hash_bytes(const void *memory, size_t size);

#endif
