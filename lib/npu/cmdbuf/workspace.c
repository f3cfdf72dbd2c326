// SPDX-License-Identifier: MIT
/*
 * Placing the virtual tensors. One sweep over the commands gives each tensor the tightest hole at
 * its first use, and takes the space back after its last.
 */

#include "cmdbuf.h"

/* A cache line, so that threads writing different tensors never share one. */
#define PLACE_ALIGN 64

struct hole {
	u64 begin;
	u64 end;
};

struct arena {
	/* By address, and never adjacent. */
	struct hole *holes;
	size_t count;
	u64 size;
};

static void remove_hole(struct arena *arena, struct hole *hole)
{
	arena->count--;
	memmove(hole, hole + 1, (arena->holes + arena->count - hole) * sizeof(*hole));
}

static u64 take(struct arena *arena, u64 bytes)
{
	u64 best_size = UINT64_MAX, place = arena->size;
	struct hole *best = NULL;

	for (size_t i = 0; i < arena->count && best_size != bytes; i++) {
		u64 size = arena->holes[i].end - arena->holes[i].begin;

		if (size >= bytes && size < best_size) {
			best = &arena->holes[i];
			best_size = size;
		}
	}
	if (best) {
		place = best->begin;
		best->begin += bytes;
		if (best->begin == best->end)
			remove_hole(arena, best);
		return place;
	}
	if (arena->count && arena->holes[arena->count - 1].end == arena->size)
		place = arena->holes[--arena->count].begin;
	/* Saturating keeps the sum from wrapping; the caller refuses such a size. */
	arena->size = npu_min(place + bytes, 2 * NPU_LIMIT_EXTENT);
	return place;
}

static void give_back(struct arena *arena, u64 begin, u64 end)
{
	struct hole *hole = arena->holes + arena->count;

	while (hole > arena->holes && hole[-1].begin > begin)
		hole--;
	memmove(hole + 1, hole, (arena->holes + arena->count - hole) * sizeof(*hole));
	*hole = (struct hole){ begin, end };
	arena->count++;
	if (hole + 1 < arena->holes + arena->count && hole[1].begin == end) {
		hole->end = hole[1].end;
		remove_hole(arena, hole + 1);
	}
	if (hole > arena->holes && hole[-1].end == begin) {
		hole[-1].end = hole->end;
		remove_hole(arena, hole);
	}
}

/* Is this the command's first use of its symbol? */
static bool is_distinct(const struct npu_patch *first, const struct npu_patch *patch)
{
	while (first->symbol != patch->symbol)
		first++;
	return first == patch;
}

/* The uses of one command, from @first up to @end. */
static void place_command(struct npu_cmdbuf *cmdbuf, struct arena *arena,
			  const struct npu_patch *first, const struct npu_patch *end)
{
	for (const struct npu_patch *patch = first; patch < end; patch++) {
		struct npu_symbol *symbol = &cmdbuf->symbols.items[patch->symbol];
		u64 offset;

		if (symbol->first == patch->command && is_distinct(first, patch))
			symbol->place = take(arena, npu_round_up(symbol->bytes, PLACE_ALIGN));
		offset = symbol->place + patch->offset;
		memcpy(cmdbuf->commands.items + patch->position, &offset, sizeof(offset));
	}
	for (const struct npu_patch *patch = first; patch < end; patch++) {
		const struct npu_symbol *symbol = &cmdbuf->symbols.items[patch->symbol];

		if (symbol->last == patch->command && is_distinct(first, patch))
			give_back(arena, symbol->place,
				  symbol->place + npu_round_up(symbol->bytes, PLACE_ALIGN));
	}
}

bool npu_workspace_place(struct npu_cmdbuf *cmdbuf)
{
	const struct npu_patch *patches = cmdbuf->patches.items;
	size_t count = cmdbuf->patches.count;
	struct arena arena = {};

	if (!count)
		return true;
	arena.holes = reallocarray(NULL, cmdbuf->symbols.count, sizeof(*arena.holes));
	if (!arena.holes)
		return false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && patches[end].command == patches[first].command)
			end++;
		place_command(cmdbuf, &arena, patches + first, patches + end);
	}
	free(arena.holes);
	cmdbuf->needs.items[NPU_WORKSPACE_SLOT] =
		(struct npu_slot_needs){ .bytes = arena.size, .align = 8, .written = true };
	return true;
}
