/* SPDX-License-Identifier: MIT */
/*
 * The memory that the sanitizer watches: the program's buffers, and the fronts' pinned memory.
 *
 * Accesses are compared by addresses of the sanitizer's own. Unlike pointers, these are never used
 * again after a free, and they are equal for two buffers that are the same memory.
 */
#ifndef NPU_LIB_SANITIZE_ALLOCATION_H
#define NPU_LIB_SANITIZE_ALLOCATION_H

#include "site.h"
#include "written.h"

struct npu_allocation {
	/* The program's pointers into it. */
	struct npu_range range;
	void *pointer;
	/* The sanitizer's address of its first byte. */
	u64 base;
	/* What the program asked for. A front may make the buffer larger. */
	u64 size;
	bool pinned;
	/* NULL for pinned memory and in the quarantine. */
	const struct npu_buffer *buffer;
	bool shared;
	/* In the quarantine: the length of the mapping, or 0 for memory from the heap. */
	size_t mapped;

	/* These are set only for a front's memory. */
	struct npu_site *allocated;
	struct npu_site *freed;
	struct npu_written *written;

	LIST_ENTRY(npu_allocation) shared_link;
	TAILQ_ENTRY(npu_allocation) quarantine_link;
};

void npu_allocation_add_buffer(struct npu_buffer *buffer, bool imported);
void npu_allocation_remove_buffer(struct npu_buffer *buffer);

/* The allocation that @pointer points into, or NULL. */
struct npu_allocation *npu_allocation_find(const void *pointer);

/* What the fronts say through npu_sanitizer_note(). Freeing returns whether the memory is kept. */
void npu_allocation_claim_buffer(void *pointer, u64 size, struct npu_site *site);
void npu_allocation_add_pinned(void *pointer, u64 size, struct npu_site *site);
bool npu_allocation_free(void *pointer, struct npu_site *site);

/* Add "the device memory at 0x1000 (64 bytes)" to a report. */
void npu_allocation_describe(const struct npu_allocation *allocation);

/* The program has used @pointer at @site. Report that if it is freed. */
void npu_allocation_check_use(const void *pointer, const struct npu_site *site);

void npu_allocation_report_leaks(void);

#endif
