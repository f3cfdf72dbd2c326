// SPDX-License-Identifier: MIT
/*
 * The next allocation often gets the address of the one that was just freed, and a stale pointer
 * then looks valid. So the fronts' freed memory goes into a quarantine, which keeps its addresses
 * but gives back its pages, and does not count as the device's memory.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "allocation.h"
#include "timeline.h"

/* An import covers whole pages, so it may be larger than the buffer that was exported. */
#define BASE_ALIGN		(64ULL << 10)
#define MAX_QUARANTINED		256
#define MAX_QUARANTINED_BYTES	(1ULL << 30)

static struct npu_allocation *add(void *pointer, u64 size)
{
	struct npu_allocation *allocation = npu_sanitizer_alloc(sizeof(*allocation));

	if (!allocation)
		return NULL;
	allocation->range = (struct npu_range){ .begin = (uintptr_t)pointer,
						.end = (uintptr_t)pointer + npu_max(size, 1),
						.id = (uintptr_t)allocation };
	allocation->pointer = pointer;
	allocation->base = npu_sanitizer.next_base;
	allocation->size = size;
	npu_sanitizer.next_base += npu_round_up(size + 1, BASE_ALIGN);
	npu_range_add(&npu_sanitizer.allocations, &allocation->range);
	return allocation;
}

static u64 extent_of(const struct npu_allocation *allocation)
{
	return allocation->range.end - allocation->range.begin;
}

static void destroy(struct npu_allocation *allocation)
{
	npu_range_remove(&npu_sanitizer.allocations, &allocation->range);
	npu_site_put(allocation->allocated);
	npu_site_put(allocation->freed);
	free(allocation);
}

struct npu_allocation *npu_allocation_find(const void *pointer)
{
	u64 at = (uintptr_t)pointer;

	return (struct npu_allocation *)npu_range_find(npu_sanitizer.allocations, at, at + 1);
}

void npu_allocation_add_buffer(struct npu_buffer *buffer, bool imported)
{
	struct npu_allocation *allocation = add(buffer->data, buffer->size);
	const struct npu_allocation *other = imported ? LIST_FIRST(&npu_sanitizer.shared) : NULL;

	if (!allocation)
		return;
	buffer->allocation = allocation;
	allocation->buffer = buffer;
	for (; other; other = LIST_NEXT(other, shared_link))
		if (other->buffer->device == buffer->device &&
		    npu_buffer_same_memory(other->buffer, buffer))
			allocation->base = other->base;
	allocation->shared = imported || buffer->shareable;
	if (allocation->shared)
		LIST_INSERT_HEAD(&npu_sanitizer.shared, allocation, shared_link);
}

static void end_quarantine(struct npu_allocation *allocation)
{
	TAILQ_REMOVE(&npu_sanitizer.quarantine, allocation, quarantine_link);
	npu_sanitizer.nr_quarantined--;
	npu_sanitizer.quarantined_bytes -= extent_of(allocation);
	if (allocation->mapped)
		munmap(allocation->pointer, allocation->mapped);
	else
		free(allocation->pointer);
	destroy(allocation);
}

/* Take over the allocation's memory. Returns false if that is not wanted or not possible. */
static bool quarantine(struct npu_allocation *allocation)
{
	u64 page = getpagesize(), first = npu_round_up(allocation->range.begin, page);
	u64 end = allocation->range.end - allocation->range.end % page;

	if (!allocation->freed || !npu_sanitizer_wants(NPU_CHECK_LIFETIME))
		return false;
	if (allocation->mapped &&
	    mmap(allocation->pointer, allocation->mapped, PROT_NONE,
		 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		return false;
	if (!allocation->mapped && first < end)
		madvise((void *)(uintptr_t)first, end - first, MADV_DONTNEED);

	while (npu_sanitizer.nr_quarantined == MAX_QUARANTINED ||
	       npu_sanitizer.quarantined_bytes > MAX_QUARANTINED_BYTES)
		end_quarantine(TAILQ_FIRST(&npu_sanitizer.quarantine));
	TAILQ_INSERT_TAIL(&npu_sanitizer.quarantine, allocation, quarantine_link);
	npu_sanitizer.nr_quarantined++;
	npu_sanitizer.quarantined_bytes += extent_of(allocation);
	return true;
}

void npu_allocation_remove_buffer(struct npu_buffer *buffer)
{
	struct npu_allocation *allocation = buffer->allocation;

	if (allocation->shared)
		LIST_REMOVE(allocation, shared_link);
	npu_written_destroy(allocation->written);
	allocation->written = NULL;
	allocation->buffer = NULL;
	allocation->mapped = buffer->mapped;
	if (!quarantine(allocation)) {
		destroy(allocation);
		return;
	}
	buffer->data = NULL;
	buffer->mapped = 0;
}

void npu_allocation_claim_buffer(void *pointer, u64 size, struct npu_site *site)
{
	struct npu_allocation *allocation = npu_allocation_find(pointer);
	struct npu_region slack;

	if (!allocation || !allocation->buffer || allocation->pointer != pointer ||
	    allocation->allocated || size > allocation->size)
		return;
	allocation->allocated = npu_site_get(site);
	if (npu_sanitizer_wants(NPU_CHECK_UNWRITTEN))
		allocation->written = npu_written_create(allocation->base, allocation->size);
	/* A read of the slack is one mistake, which the lifetime check reports. */
	if (allocation->written && size < allocation->size) {
		npu_region_of_range(&slack, allocation->base + size, allocation->size - size);
		npu_written_mark(allocation->written, &slack);
	}
	allocation->size = size;
}

void npu_allocation_add_pinned(void *pointer, u64 size, struct npu_site *site)
{
	struct npu_allocation *allocation = npu_allocation_find(pointer) ? NULL : add(pointer, size);

	if (!allocation)
		return;
	allocation->pinned = true;
	allocation->allocated = npu_site_get(site);
}

void npu_allocation_describe(const struct npu_allocation *allocation)
{
	const char *kind = allocation->allocated ? "device memory" : "buffer";

	npu_report_text("the %s at %p (%llu bytes)", allocation->pinned ? "pinned memory" : kind,
			allocation->pointer, allocation->size);
}

static bool is_any(struct npu_open_access *access, const void *unused)
{
	return true;
}

static void report_early_free(const struct npu_allocation *allocation, const struct npu_touch *touch)
{
	if (!npu_report_begin(allocation->pinned ? NPU_CHECK_HOST : NPU_CHECK_LIFETIME,
			      npu_hash_add(allocation->freed->trace.hash, npu_touch_key(touch))))
		return;
	npu_allocation_describe(allocation);
	npu_report_text(" was freed before the program had waited for a job that uses it\n");
	npu_report_touch(touch);
	npu_report_site("The memory was freed by", allocation->freed);
	npu_report_end("wait for the stream, or for an event behind the job, before freeing the memory");
}

bool npu_allocation_free(void *pointer, struct npu_site *site)
{
	struct npu_allocation *allocation = npu_allocation_find(pointer);
	struct npu_access_query query = { .matches = is_any };
	struct npu_open_access *access;

	if (!allocation || allocation->pointer != pointer || !allocation->allocated ||
	    allocation->freed)
		return false;
	allocation->freed = npu_site_get(site);
	query.begin = allocation->base;
	query.end = allocation->base + extent_of(allocation);
	access = npu_timeline_find(&query);
	if (access)
		report_early_free(allocation, &access->touch);
	if (!allocation->pinned)
		return false;

	/* The host check must not look at this memory any more. */
	while ((access = npu_timeline_find(&query)))
		npu_timeline_remove(access);
	if (quarantine(allocation))
		return true;
	destroy(allocation);
	return false;
}

void npu_allocation_check_use(const void *pointer, const struct npu_site *site)
{
	const struct npu_allocation *allocation = npu_allocation_find(pointer);

	if (!allocation || !allocation->freed ||
	    !npu_report_begin(NPU_CHECK_LIFETIME, npu_hash_add(site->trace.hash, allocation->freed->trace.hash)))
		return;
	npu_allocation_describe(allocation);
	npu_report_text(" is used after it was freed\n");
	npu_report_site("It is used by", site);
	npu_report_site("It was freed by", allocation->freed);
	npu_report_site("It was allocated by", allocation->allocated);
	npu_report_end("free the memory once, and only after its last use");
}

static bool is_leaked(const struct npu_allocation *allocation)
{
	return allocation->allocated && !allocation->freed && !allocation->pinned;
}

/* The leaks of one site. */
struct leak_total {
	u64 hash;
	u64 count;
	u64 bytes;
};

static bool add_to_total(struct npu_range *range, const void *context)
{
	const struct npu_allocation *allocation = (struct npu_allocation *)range;
	struct leak_total *total = (struct leak_total *)context;

	if (is_leaked(allocation) && allocation->allocated->trace.hash == total->hash) {
		total->count++;
		total->bytes += allocation->size;
	}
	return false;
}

static bool report_leak(struct npu_range *range, const void *unused)
{
	const struct npu_allocation *allocation = (struct npu_allocation *)range;
	struct leak_total total = {};

	if (!is_leaked(allocation) || !npu_report_begin(NPU_CHECK_LEAK, allocation->allocated->trace.hash))
		return false;
	total.hash = allocation->allocated->trace.hash;
	npu_range_search(npu_sanitizer.allocations, 0, UINT64_MAX, add_to_total, &total);
	npu_report_text("%llu bytes of device memory, in %llu allocation%s, were never freed\n",
			total.bytes, total.count, total.count == 1 ? "" : "s");
	npu_report_site("They were allocated by", allocation->allocated);
	npu_report_end("free the memory before the program ends");
	return false;
}

void npu_allocation_report_leaks(void)
{
	npu_range_search(npu_sanitizer.allocations, 0, UINT64_MAX, report_leak, NULL);
}
