/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PINNED_H
#define NPU_PINNED_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

struct npu_mem;

/* The pages of a device's freed buffers that somebody else still holds. */
struct npu_pinned {
	struct mutex lock; /* Guards @pages. */
	/* Linked through page->lru. The list holds a reference to each. */
	struct list_head pages;
	/* The count of bytes that includes these pages. */
	atomic64_t *used;
	struct delayed_work work;
};

void npu_pinned_init(struct npu_pinned *pinned, atomic64_t *used);
void npu_pinned_fini(struct npu_pinned *pinned);
void npu_pinned_uncharge(struct npu_pinned *pinned, const struct npu_mem *mem);
void npu_pinned_collect(struct npu_pinned *pinned);

#endif
