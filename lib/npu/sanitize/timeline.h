/* SPDX-License-Identifier: MIT */
/* The order between streams, and the accesses that the program has not yet waited for. */
#ifndef NPU_LIB_SANITIZE_TIMELINE_H
#define NPU_LIB_SANITIZE_TIMELINE_H

#include "report.h"

/* For each slot, the tick of the last job that comes before. Slots from @count on have 0. */
struct npu_clock {
	u32 count;
	u64 ticks[];
};

/* An access that the program has not waited for. */
struct npu_open_access {
	struct npu_range range;
	struct npu_touch touch;
	struct npu_timeline *timeline;
	u64 tick;
	/* For a copy's pinned memory: where it is, and the hash of what it should hold. */
	const void *pinned;
	u64 hash;

	TAILQ_ENTRY(npu_open_access) link;
	TAILQ_ENTRY(npu_open_access) link_of_all;
};

/* What the sanitizer knows of a stream. */
struct npu_timeline {
	struct npu_device *device;
	u32 slot;
	/* What comes before its next job. That includes its own jobs. */
	struct npu_clock *clock;
	/* Its open accesses, oldest first, and by address: the reads and the writes. */
	TAILQ_HEAD(, npu_open_access) accesses;
	struct npu_range *by_address[2];
};

/* NULL if memory has run out. */
struct npu_timeline *npu_timeline_create(struct npu_device *device);
void npu_timeline_destroy(struct npu_timeline *timeline);

/* Start the next job, which the accesses that are added from now on belong to. */
void npu_timeline_tick(struct npu_timeline *timeline);

/* @pinned is the first byte of the region if that is a copy's pinned memory, and else NULL. */
void npu_timeline_add(struct npu_timeline *timeline, const struct npu_touch *touch,
		      const void *pinned);

/* The present end of @timeline or, if that is NULL, of all the device's. NULL without memory. */
struct npu_clock *npu_timeline_now(const struct npu_device *device,
				   const struct npu_timeline *timeline);

/* Order the later jobs of @timeline after @clock. */
void npu_timeline_follow(struct npu_timeline *timeline, const struct npu_clock *clock);

/* Forget the accesses that come before @clock, because the program has waited for them. */
void npu_timeline_close(const struct npu_clock *clock);

struct npu_access_query {
	/* The accesses that reach into this range. */
	u64 begin;
	u64 end;
	bool writes_only;
	/* If set, only those that do not come before this timeline's next job. */
	const struct npu_timeline *unordered_with;
	/* Of those, the first for which this returns true. It must not add or remove any. */
	bool (*matches)(struct npu_open_access *access, const void *context);
	const void *context;
};

/* Returns NULL if there is none. A lost device's accesses are never found. */
struct npu_open_access *npu_timeline_find(const struct npu_access_query *query);

/* Forget one access. */
void npu_timeline_remove(struct npu_open_access *access);

#endif
