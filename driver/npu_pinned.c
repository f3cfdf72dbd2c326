// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Accounting for pages that outlive their buffer.
 *
 * Direct I/O, a pipe or an io_uring's registered buffer can hold a page after the buffer's last
 * mapping and handle are gone. The page stays charged to its cgroup by itself. It must also go on
 * counting towards the device's memory, or pinning would be a way around that limit. Nobody tells
 * us when a pin ends, so we keep a reference of our own and look for pages that have no other: when
 * the count is read, before it causes a refusal, and once a second.
 */

#include <linux/mm.h>
#include <linux/sched.h>

#include "npu_backend.h"
#include "npu_pinned.h"
#include "npu_workqueue.h"

/* Uncharge a buffer of our own pages that is being freed, except for the pages that are pinned. */
void npu_pinned_uncharge(struct npu_pinned *pinned, const struct npu_mem *mem)
{
	unsigned long unpinned = 0;
	LIST_HEAD(pages);

	/* No mapping is left, so a page that only @mem holds cannot be pinned any more. */
	for (unsigned long i = 0; i < mem->nr_pages; i++) {
		struct page *page = mem->pages[i];

		if (page_ref_count(page) == 1) {
			unpinned++;
		} else {
			get_page(page);
			list_add(&page->lru, &pages);
		}
		if (!(i % MAX_ORDER_NR_PAGES))
			cond_resched();
	}
	atomic64_sub((u64)unpinned << PAGE_SHIFT, pinned->used);
	if (list_empty(&pages))
		return;

	guard(mutex)(&pinned->lock);
	list_splice(&pages, &pinned->pages);
	queue_delayed_work(npu_reap_wq, &pinned->work, HZ);
}

static void npu_pinned_drop(struct npu_pinned *pinned, bool all)
{
	struct page *page, *next;

	guard(mutex)(&pinned->lock);
	list_for_each_entry_safe(page, next, &pinned->pages, lru) {
		if (all || page_ref_count(page) == 1) {
			list_del(&page->lru);
			put_page(page);
			atomic64_sub(PAGE_SIZE, pinned->used);
		}
		cond_resched();
	}
	if (!list_empty(&pinned->pages))
		queue_delayed_work(npu_reap_wq, &pinned->work, HZ);
}

/* Free and uncharge the pages whose pins have ended. */
void npu_pinned_collect(struct npu_pinned *pinned)
{
	npu_pinned_drop(pinned, false);
}

static void npu_pinned_work(struct work_struct *work)
{
	npu_pinned_collect(container_of(work, struct npu_pinned, work.work));
}

void npu_pinned_init(struct npu_pinned *pinned, atomic64_t *used)
{
	mutex_init(&pinned->lock);
	INIT_LIST_HEAD(&pinned->pages);
	pinned->used = used;
	INIT_DELAYED_WORK(&pinned->work, npu_pinned_work);
}

/* The device is gone. Whoever still holds a page frees it in the end. */
void npu_pinned_fini(struct npu_pinned *pinned)
{
	npu_pinned_drop(pinned, true);
	cancel_delayed_work_sync(&pinned->work);
}
