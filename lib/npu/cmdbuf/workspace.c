// SPDX-License-Identifier: MIT
/*
 * Placing the virtual tensors. One sweep over the commands gives each tensor the tightest hole at
 * its first use, and takes the space back after its last.
 */

#include "cmdbuf.h"

/* A cache line, so that threads writing different tensors never share one. */
#define PLACE_ALIGN 64

/* Free space between tensors. Two holes are never adjacent. */
struct hole {
	struct npu_range by_address;
	/* The range that holds one number, the hole's size. Among equals the lowest comes first. */
	struct npu_range by_size;
};

struct arena {
	struct npu_range *by_address;
	struct npu_range *by_size;
	/* Each tensor makes a hole at most twice, so the memory of a hole is never reused. */
	struct hole *next_hole;
	u64 size;
};

static void add_hole(struct arena *arena, u64 begin, u64 end)
{
	struct hole *hole;

	if (begin >= end)
		return;
	hole = arena->next_hole++;
	hole->by_address = (struct npu_range){ .begin = begin, .end = end, .id = begin };
	hole->by_size = (struct npu_range){ .begin = end - begin, .end = end - begin + 1,
					    .id = begin };
	npu_range_add(&arena->by_address, &hole->by_address);
	npu_range_add(&arena->by_size, &hole->by_size);
}

/* Remove the hole that has the byte at @address, and return its range; NULL if there is none. */
static const struct npu_range *remove_hole(struct arena *arena, u64 address)
{
	struct hole *hole = (struct hole *)npu_range_find(arena->by_address, address, address + 1);

	if (!hole)
		return NULL;
	npu_range_remove(&arena->by_address, &hole->by_address);
	npu_range_remove(&arena->by_size, &hole->by_size);
	return &hole->by_address;
}

/* Returns the place of @bytes: in the tightest hole, or else at the end of the arena. */
static u64 take(struct arena *arena, u64 bytes)
{
	const struct npu_range *fit = npu_range_find(arena->by_size, bytes, UINT64_MAX), *hole;
	u64 place = arena->size;

	if (fit) {
		hole = remove_hole(arena, fit->id);
		add_hole(arena, hole->begin + bytes, hole->end);
		return hole->begin;
	}
	hole = place ? remove_hole(arena, place - 1) : NULL;
	if (hole)
		place = hole->begin;
	arena->size = place + bytes;
	return place;
}

static void give_back(struct arena *arena, u64 begin, u64 end)
{
	const struct npu_range *before = begin ? remove_hole(arena, begin - 1) : NULL;
	const struct npu_range *after = remove_hole(arena, end);

	add_hole(arena, before ? before->begin : begin, after ? after->end : end);
}

/* Is this the command's first use of its symbol? */
static bool is_distinct(const struct npu_fixup *first, const struct npu_fixup *fixup)
{
	while (first->symbol != fixup->symbol)
		first++;
	return first == fixup;
}

/* The uses of one command, from @first up to @end. */
static void place_command(struct npu_cmdbuf *cmdbuf, struct arena *arena,
			  const struct npu_fixup *first, const struct npu_fixup *end)
{
	for (const struct npu_fixup *fixup = first; fixup < end; fixup++) {
		struct npu_symbol *symbol = &cmdbuf->symbols.items[fixup->symbol];
		u64 offset;

		if (symbol->first == fixup->command && is_distinct(first, fixup))
			symbol->place = take(arena, npu_round_up(symbol->bytes, PLACE_ALIGN));
		offset = symbol->place + fixup->offset;
		memcpy(cmdbuf->commands.items + fixup->position, &offset, sizeof(offset));
	}
	for (const struct npu_fixup *fixup = first; fixup < end; fixup++) {
		const struct npu_symbol *symbol = &cmdbuf->symbols.items[fixup->symbol];

		if (symbol->last == fixup->command && is_distinct(first, fixup))
			give_back(arena, symbol->place,
				  symbol->place + npu_round_up(symbol->bytes, PLACE_ALIGN));
	}
}

bool npu_workspace_place(struct npu_cmdbuf *cmdbuf)
{
	const struct npu_fixup *fixups = cmdbuf->fixups.items;
	size_t count = cmdbuf->fixups.count;
	struct arena arena = {};
	struct hole *holes;

	if (!count)
		return true;
	holes = reallocarray(NULL, 2 * cmdbuf->symbols.count, sizeof(*holes));
	if (!holes)
		return false;
	arena.next_hole = holes;
	/* The caller refuses a size above the limit. Stopping there keeps the sum from wrapping. */
	for (size_t first = 0, end = 0; first < count && arena.size <= NPU_LIMIT_EXTENT;
	     first = end) {
		while (end < count && fixups[end].command == fixups[first].command)
			end++;
		place_command(cmdbuf, &arena, fixups + first, fixups + end);
	}
	free(holes);
	cmdbuf->needs.items[NPU_WORKSPACE_SLOT] =
		(struct npu_slot_needs){ .bytes = arena.size, .align = 8, .written = true };
	return true;
}
