// SPDX-License-Identifier: MIT
/* A command buffer's buffers and ids, in a hash table whose newest entries can be taken back. */

#include "cmdbuf.h"

static u32 *bucket_of(const struct npu_cmdbuf *cmdbuf, u64 key)
{
	/* The top bits of the product depend on every bit of the key. */
	u64 hash = key * 0x9e3779b97f4a7c15ULL >> 32;

	return &cmdbuf->buckets[hash * cmdbuf->nr_buckets >> 32];
}

static void link_symbol(struct npu_cmdbuf *cmdbuf, u32 index)
{
	u32 *bucket = bucket_of(cmdbuf, cmdbuf->symbols.items[index].key);

	cmdbuf->symbols.items[index].next = *bucket;
	*bucket = index;
}

u32 npu_symbol_find(const struct npu_cmdbuf *cmdbuf, bool is_buffer, u64 key)
{
	u32 index = *bucket_of(cmdbuf, key);

	while (index != NPU_NONE) {
		const struct npu_symbol *symbol = &cmdbuf->symbols.items[index];

		if (symbol->key == key && (symbol->storage == NPU_STORAGE_BUFFER) == is_buffer)
			break;
		index = symbol->next;
	}
	return index;
}

bool npu_symbol_reserve(struct npu_cmdbuf *cmdbuf, u32 more)
{
	u32 wanted = cmdbuf->symbols.count + more, *buckets;

	if (!npu_array_reserve(&cmdbuf->symbols, more) ||
	    !npu_array_reserve(&cmdbuf->slots, more) ||
	    !npu_array_reserve(&cmdbuf->needs, more) || !npu_array_reserve(&cmdbuf->shapes, more))
		return false;
	if (wanted <= cmdbuf->nr_buckets)
		return true;

	buckets = reallocarray(cmdbuf->buckets, 4 * (size_t)wanted, sizeof(*buckets));
	if (!buckets)
		return false;
	cmdbuf->buckets = buckets;
	cmdbuf->nr_buckets = 4 * wanted;
	memset(buckets, 0xff, cmdbuf->nr_buckets * sizeof(*buckets));
	for (u32 i = 0; i < cmdbuf->symbols.count; i++)
		link_symbol(cmdbuf, i);
	return true;
}

u32 npu_symbol_add(struct npu_cmdbuf *cmdbuf, u32 storage, u64 key, struct npu_buffer *buffer)
{
	u32 index = cmdbuf->symbols.count++;
	struct npu_symbol *symbol = &cmdbuf->symbols.items[index];

	*symbol = (struct npu_symbol){
		.key = key,
		.buffer = buffer,
		.shape = NPU_NONE,
		.slot = NPU_WORKSPACE_SLOT,
		.storage = storage,
		.first = cmdbuf->nr_commands,
	};
	link_symbol(cmdbuf, index);
	if (buffer)
		npu_ref_get(&buffer->refs);
	if (storage != NPU_STORAGE_VIRTUAL) {
		symbol->slot = cmdbuf->slots.count;
		cmdbuf->slots.items[cmdbuf->slots.count++] = index;
		cmdbuf->needs.items[cmdbuf->needs.count++] = (struct npu_slot_needs){};
	}
	return index;
}

void npu_symbol_truncate(struct npu_cmdbuf *cmdbuf, u32 count)
{
	while (cmdbuf->symbols.count > count) {
		const struct npu_symbol *symbol = &cmdbuf->symbols.items[--cmdbuf->symbols.count];

		*bucket_of(cmdbuf, symbol->key) = symbol->next;
		npu_buffer_put(symbol->buffer);
		if (symbol->storage != NPU_STORAGE_VIRTUAL) {
			cmdbuf->slots.count--;
			cmdbuf->needs.count--;
		}
	}
}
