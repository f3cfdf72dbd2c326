// SPDX-License-Identifier: MIT
/*
 * Each stream has a vector clock, which an event copies and a wait for the event merges into the
 * waiting stream's. Ticks are unique in the process and only grow. So a new stream can take over the
 * slot of a released one: whatever an old clock holds for that slot is before all of its jobs.
 *
 * The program needs no clock. Once any of its threads has waited for a job, that job comes before
 * everything that is submitted later, so its accesses are simply forgotten. This also credits a wait
 * to the other threads, since the locks through which they learn of it cannot be seen from here.
 *
 * A program that never waits does not fill the memory. An access replaces an equal one of the same
 * stream, since whatever races with the older one also races with the newer. Beyond MAX_ACCESSES the
 * oldest is forgotten, which can hide a mistake but never invents one.
 */

#include "pinned.h"
#include "timeline.h"

#define MAX_ACCESSES 32768

static u64 tick_of(const struct npu_clock *clock, u32 slot)
{
	return slot < clock->count ? clock->ticks[slot] : 0;
}

static u64 last_tick(const struct npu_timeline *timeline)
{
	return timeline->clock->ticks[timeline->slot];
}

/* A copy of @original, which may be NULL, with room for every slot. */
static struct npu_clock *copy_clock(const struct npu_clock *original)
{
	u32 count = npu_sanitizer.timelines.count;
	struct npu_clock *clock = npu_sanitizer_alloc(sizeof(*clock) + count * sizeof(u64));

	if (!clock)
		return NULL;
	clock->count = count;
	if (original)
		memcpy(clock->ticks, original->ticks, original->count * sizeof(u64));
	return clock;
}

/* Returns NPU_NONE if memory has run out. */
static u32 find_free_slot(void)
{
	typeof(npu_sanitizer.timelines) *timelines = &npu_sanitizer.timelines;

	for (u32 slot = 0; slot < timelines->count; slot++)
		if (!timelines->items[slot])
			return slot;
	if (!npu_array_reserve(timelines, 1))
		return NPU_NONE;
	timelines->items[timelines->count] = NULL;
	return timelines->count++;
}

struct npu_timeline *npu_timeline_create(struct npu_device *device)
{
	u32 slot = find_free_slot();
	struct npu_timeline *timeline = npu_sanitizer_alloc(sizeof(*timeline));
	struct npu_clock *clock = copy_clock(NULL);

	if (slot == NPU_NONE || !timeline || !clock) {
		npu_sanitizer_give_up();
		free(timeline);
		free(clock);
		return NULL;
	}
	*timeline = (struct npu_timeline){ .device = device, .slot = slot, .clock = clock };
	TAILQ_INIT(&timeline->accesses);
	npu_sanitizer.timelines.items[slot] = timeline;
	return timeline;
}

void npu_timeline_destroy(struct npu_timeline *timeline)
{
	npu_timeline_close(timeline->clock);
	npu_sanitizer.timelines.items[timeline->slot] = NULL;
	free(timeline->clock);
	free(timeline);
}

void npu_timeline_tick(struct npu_timeline *timeline)
{
	timeline->clock->ticks[timeline->slot] = ++npu_sanitizer.last_tick;
}

/* Take an access off its two lists, but not out of its timeline's set. */
static void unlist(struct npu_open_access *access)
{
	TAILQ_REMOVE(&access->timeline->accesses, access, link);
	TAILQ_REMOVE(&npu_sanitizer.accesses, access, link_of_all);
	npu_sanitizer.nr_accesses--;
	npu_site_put(access->touch.site);
}

void npu_timeline_remove(struct npu_open_access *access)
{
	npu_range_remove(&access->timeline->by_address[access->touch.written], &access->range);
	unlist(access);
	free(access);
}

/* An entry for @touch that is in the set but on no list: a new one, or that of an equal access. */
static struct npu_open_access *take_entry(struct npu_timeline *timeline,
					  const struct npu_touch *touch)
{
	const struct npu_region *region = &touch->region;
	struct npu_range **set = &timeline->by_address[touch->written];
	u64 id = npu_hash_add(npu_region_hash(region), touch->indexed);
	struct npu_open_access *access = (void *)npu_range_get(*set, region->begin, id);

	if (access) {
		npu_pinned_verify(access);
		unlist(access);
		return access;
	}
	if (npu_sanitizer.nr_accesses == MAX_ACCESSES)
		npu_timeline_remove(TAILQ_FIRST(&npu_sanitizer.accesses));
	access = malloc(sizeof(*access));
	if (!access)
		return NULL;
	access->range = (struct npu_range){ .begin = region->begin, .end = region->end, .id = id };
	npu_range_add(set, &access->range);
	return access;
}

void npu_timeline_add(struct npu_timeline *timeline, const struct npu_touch *touch,
		      const void *pinned)
{
	struct npu_open_access *access = take_entry(timeline, touch);

	if (!access) {
		npu_sanitizer_give_up();
		return;
	}
	access->touch = *touch;
	access->timeline = timeline;
	access->tick = last_tick(timeline);
	access->pinned = pinned;
	npu_site_get(touch->site);
	npu_pinned_remember(access);
	TAILQ_INSERT_TAIL(&timeline->accesses, access, link);
	TAILQ_INSERT_TAIL(&npu_sanitizer.accesses, access, link_of_all);
	npu_sanitizer.nr_accesses++;
}

struct npu_clock *npu_timeline_now(const struct npu_device *device,
				   const struct npu_timeline *timeline)
{
	struct npu_clock *clock = copy_clock(timeline ? timeline->clock : NULL);

	for (u32 slot = 0; clock && !timeline && slot < clock->count; slot++) {
		const struct npu_timeline *each = npu_sanitizer.timelines.items[slot];

		if (each && each->device == device)
			clock->ticks[slot] = last_tick(each);
	}
	return clock;
}

void npu_timeline_follow(struct npu_timeline *timeline, const struct npu_clock *clock)
{
	if (timeline->clock->count < clock->count) {
		struct npu_clock *wider = copy_clock(timeline->clock);

		if (!wider)
			return;
		free(timeline->clock);
		timeline->clock = wider;
	}
	for (u32 slot = 0; slot < clock->count; slot++)
		timeline->clock->ticks[slot] = npu_max(timeline->clock->ticks[slot],
						       clock->ticks[slot]);
}

static void close_up_to(struct npu_timeline *timeline, u64 tick)
{
	struct npu_open_access *access = TAILQ_FIRST(&timeline->accesses);
	bool all = tick >= last_tick(timeline);

	while (access && access->tick <= tick) {
		struct npu_open_access *next = TAILQ_NEXT(access, link);

		npu_pinned_verify(access);
		if (!all)
			npu_range_remove(&timeline->by_address[access->touch.written],
					 &access->range);
		unlist(access);
		free(access);
		access = next;
	}
	if (all)
		memset(timeline->by_address, 0, sizeof(timeline->by_address));
}

void npu_timeline_close(const struct npu_clock *clock)
{
	for (u32 slot = 0; slot < clock->count; slot++)
		if (npu_sanitizer.timelines.items[slot])
			close_up_to(npu_sanitizer.timelines.items[slot], clock->ticks[slot]);
}

struct timeline_search {
	const struct npu_access_query *query;
	/* The accesses up to this tick do not count. */
	u64 ordered;
};

static bool is_wanted(struct npu_range *range, const void *context)
{
	struct npu_open_access *access = (struct npu_open_access *)range;
	const struct timeline_search *search = context;

	return access->tick > search->ordered &&
	       search->query->matches(access, search->query->context);
}

struct npu_open_access *npu_timeline_find(const struct npu_access_query *query)
{
	struct npu_range *found = NULL;

	for (u32 slot = 0; !found && slot < npu_sanitizer.timelines.count; slot++) {
		const struct npu_timeline *timeline = npu_sanitizer.timelines.items[slot];
		struct timeline_search search = { .query = query };

		if (query->unordered_with)
			search.ordered = tick_of(query->unordered_with->clock, slot);
		if (!timeline || timeline->device->lost || last_tick(timeline) <= search.ordered)
			continue;
		found = npu_range_search(timeline->by_address[true], query->begin, query->end,
					 is_wanted, &search);
		if (!found && !query->writes_only)
			found = npu_range_search(timeline->by_address[false], query->begin,
						 query->end, is_wanted, &search);
	}
	return (struct npu_open_access *)found;
}
