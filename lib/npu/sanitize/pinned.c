// SPDX-License-Identifier: MIT
/*
 * The program's stores cannot be seen, but their effect can. A copy takes a hash of its pinned
 * memory when it is submitted, and compares it when the program has waited for the copy. The library
 * itself changes such memory only by delivering a download, around which the hashes are taken anew.
 */

#include "pinned.h"

static bool is_watched(const struct npu_open_access *access)
{
	return access->pinned && npu_sanitizer_wants(NPU_CHECK_HOST);
}

static u64 hash_of(const struct npu_open_access *access)
{
	return npu_hash_bytes(access->pinned, access->range.end - access->range.begin);
}

void npu_pinned_remember(struct npu_open_access *access)
{
	if (is_watched(access))
		access->hash = hash_of(access);
}

void npu_pinned_verify(const struct npu_open_access *access)
{
	const struct npu_touch *touch = &access->touch;

	if (!is_watched(access) || access->timeline->device->lost ||
	    hash_of(access) == access->hash ||
	    !npu_report_begin(NPU_CHECK_HOST, npu_touch_key(touch)))
		return;
	npu_report_text("the pinned memory at %p was changed before the program had waited for a copy\n",
			(const u8 *)access->pinned - (touch->region.begin - touch->base));
	npu_report_touch(touch);
	npu_report_end("wait for the stream, or for an event behind the copy, before changing the memory");
}

static bool verify_each(struct npu_open_access *access, const void *unused)
{
	npu_pinned_verify(access);
	return false;
}

static bool remember_each(struct npu_open_access *access, const void *unused)
{
	npu_pinned_remember(access);
	return false;
}

void npu_pinned_deliver(u64 address, void *dst, const void *src, size_t size)
{
	struct npu_access_query query = { address, address + size, .matches = verify_each };

	npu_timeline_find(&query);
	memmove(dst, src, size);
	query.matches = remember_each;
	npu_timeline_find(&query);
}
