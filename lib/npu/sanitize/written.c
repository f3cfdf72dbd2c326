// SPDX-License-Identifier: MIT
/*
 * The map has a bit for each byte, but only a page that is partly written has bits of its own. So a
 * weight that was uploaded whole takes little memory, and checking it costs one step a page.
 */

#include "state.h"
#include "written.h"

#define PAGE_BYTES	4096
#define WORD_BITS	64
#define PAGE_WORDS	(PAGE_BYTES / WORD_BITS)

struct npu_written {
	u64 base;
	u64 nr_pages;
	/* NULL if no byte of the page is written, FULL_PAGE if all are, and else its bits. */
	u64 *pages[];
};

static u64 full_page_marker;
#define FULL_PAGE (&full_page_marker)

struct npu_written *npu_written_create(u64 base, u64 size)
{
	u64 nr_pages = npu_div_up(size, PAGE_BYTES);
	struct npu_written *map = npu_sanitizer_alloc(sizeof(*map) + nr_pages * sizeof(u64 *));

	if (map) {
		map->base = base;
		map->nr_pages = nr_pages;
	}
	return map;
}

static void fill_page(u64 **page)
{
	if (*page != FULL_PAGE)
		free(*page);
	*page = FULL_PAGE;
}

void npu_written_destroy(struct npu_written *map)
{
	for (u64 i = 0; map && i < map->nr_pages; i++)
		if (map->pages[i])
			fill_page(&map->pages[i]);
	free(map);
}

/* The start of the next page or word after @at, but at most @end. */
static u64 next_boundary(u64 at, u64 unit, u64 end)
{
	return npu_min(at - at % unit + unit, end);
}

/* The bits of @begin's word that stand for bytes from @begin to @end. */
static u64 word_mask(u64 begin, u64 end)
{
	u64 count = next_boundary(begin, WORD_BITS, end) - begin;

	return UINT64_MAX >> (WORD_BITS - count) << begin % WORD_BITS;
}

static void mark_in_page(u64 **page, u64 begin, u64 end)
{
	u32 full_words = 0;

	if (*page == FULL_PAGE || end - begin == PAGE_BYTES) {
		fill_page(page);
		return;
	}
	if (!*page)
		*page = npu_sanitizer_alloc(PAGE_WORDS * sizeof(u64));
	if (!*page)
		return;
	for (u64 at = begin; at < end; at = next_boundary(at, WORD_BITS, end))
		(*page)[at % PAGE_BYTES / WORD_BITS] |= word_mask(at, end);
	/* Pages mostly fill from the front, so the last word ends this soonest. */
	while (full_words < PAGE_WORDS && (*page)[PAGE_WORDS - 1 - full_words] == UINT64_MAX)
		full_words++;
	if (full_words == PAGE_WORDS)
		fill_page(page);
}

/* The page is not one that is known to have no such byte. */
static bool find_in_page(const u64 *page, u64 begin, u64 end, bool written, u64 *found)
{
	if (!page || page == FULL_PAGE) {
		*found = begin;
		return true;
	}
	for (u64 at = begin; at < end; at = next_boundary(at, WORD_BITS, end)) {
		u64 word = page[at % PAGE_BYTES / WORD_BITS];
		u64 bits = (written ? word : ~word) & word_mask(at, end);

		if (bits) {
			*found = at - at % WORD_BITS + __builtin_ctzll(bits);
			return true;
		}
	}
	return false;
}

static bool find_in_range(const struct npu_written *map, u64 address, u64 size, bool written,
			  u64 *found)
{
	u64 begin = address - map->base, end = begin + size;
	const u64 *without_any = written ? NULL : FULL_PAGE;

	for (u64 i = begin / PAGE_BYTES; i * PAGE_BYTES < end; i++) {
		if (map->pages[i] != without_any &&
		    find_in_page(map->pages[i], npu_max(begin, i * PAGE_BYTES),
				 npu_min(end, (i + 1) * PAGE_BYTES), written, found)) {
			*found += map->base;
			return true;
		}
	}
	return false;
}

bool npu_written_find(const struct npu_written *map, const struct npu_region *region, bool written,
		      u64 *address)
{
	struct npu_run run = { .begin = region->begin };

	/* Mostly the gaps between the runs are like the runs, so that one pass decides. */
	if (!find_in_range(map, region->begin, region->end - region->begin, written, address))
		return false;
	do {
		if (find_in_range(map, run.begin, region->steps[0].count, written, address))
			return true;
	} while (npu_region_next_run(region, &run));
	return false;
}

void npu_written_mark(struct npu_written *map, const struct npu_region *region)
{
	struct npu_run run = { .begin = region->begin };
	u64 unwritten;

	if (!npu_written_find(map, region, false, &unwritten))
		return;
	do {
		u64 at = run.begin - map->base, end = at + region->steps[0].count;

		for (; at < end; at = next_boundary(at, PAGE_BYTES, end))
			mark_in_page(&map->pages[at / PAGE_BYTES], at,
				     next_boundary(at, PAGE_BYTES, end));
	} while (npu_region_next_run(region, &run));
}
