// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The pages behind a buffer: our own, or a dma-buf's.
 *
 * drm_gem_shmem is not used, because its pages are scattered. After page-cache churn 512 MiB of
 * shmem is 10,000 to 70,000 physical runs, and each costs a vhost-user device one of its process's
 * 65,530 mappings. Taking the largest orders first gives about 1,400.
 */

#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "npu_mem.h"

/*
 * After a failure the kernel defers compaction, and refuses over a hundred requests before it tries
 * afresh. So the next higher order is tried again every few runs. Each try costs reclaim, so the
 * number of failures in a row is bounded.
 */
#define NPU_MEM_RETRY_RUNS	8
#define NPU_MEM_RETRIES		1024

static enum dma_data_direction npu_mem_direction(const struct npu_mem *mem)
{
	return mem->writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

static void npu_mem_release(struct kref *ref)
{
	struct npu_mem *mem = container_of(ref, struct npu_mem, ref);

	if (mem->attach) {
		struct dma_buf *dmabuf = mem->attach->dmabuf;
		struct device *dev = mem->attach->dev;

		if (mem->sgt)
			dma_buf_unmap_attachment_unlocked(mem->attach, mem->sgt,
							  npu_mem_direction(mem));
		dma_buf_detach(dmabuf, mem->attach);
		dma_buf_put(dmabuf);
		put_device(dev);
	} else {
		for (unsigned long i = 0; i < mem->nr_pages; i++) {
			__free_page(mem->pages[i]);
			if (!(i % MAX_ORDER_NR_PAGES))
				cond_resched();
		}
	}
	kvfree(mem->pages);
	kfree(mem);
}

struct npu_mem *npu_mem_get(struct npu_mem *mem)
{
	kref_get(&mem->ref);
	return mem;
}

void npu_mem_put(struct npu_mem *mem)
{
	might_sleep();
	kref_put(&mem->ref, npu_mem_release);
}

/* The result has room for @capacity pages, and holds none yet. */
static struct npu_mem *npu_mem_alloc(u64 capacity, bool writable)
{
	struct npu_mem *mem;

	if (capacity > INT_MAX / sizeof(*mem->pages))
		return NULL;
	mem = kzalloc(sizeof(*mem), GFP_KERNEL_ACCOUNT);
	if (!mem)
		return NULL;
	mem->pages = kvmalloc_array(capacity, sizeof(*mem->pages), NPU_GFP);
	if (!mem->pages) {
		kfree(mem);
		return NULL;
	}
	kref_init(&mem->ref);
	mem->writable = writable;
	return mem;
}

static void npu_mem_add_run(struct npu_mem *mem, unsigned long pfn, unsigned long count)
{
	while (count--)
		mem->pages[mem->nr_pages++] = pfn_to_page(pfn++);
}

static struct page *npu_mem_alloc_run(unsigned int order)
{
	const gfp_t gfp = GFP_HIGHUSER | __GFP_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	bool costly = order > PAGE_ALLOC_COSTLY_ORDER;

	return alloc_pages(gfp | (costly ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL), order);
}

/* Each physical run costs a virtio device one mapping, so the runs are as long as can be had. */
struct npu_mem *npu_mem_create(u64 size)
{
	unsigned int order = MAX_PAGE_ORDER, runs = 0, failures = 0;
	u64 count = size >> PAGE_SHIFT;
	struct npu_mem *mem;

	mem = npu_mem_alloc(count, true);
	if (!mem)
		return ERR_PTR(-ENOMEM);

	while (mem->nr_pages < count && !fatal_signal_pending(current)) {
		bool retry = order < MAX_PAGE_ORDER && failures < NPU_MEM_RETRIES &&
			     !(++runs % NPU_MEM_RETRY_RUNS);
		struct page *page;

		order = min_t(unsigned int, order + retry, ilog2(count - mem->nr_pages));
		page = npu_mem_alloc_run(order);
		if (retry)
			failures = page ? 0 : failures + 1;
		if (page) {
			split_page(page, order);
			npu_mem_add_run(mem, page_to_pfn(page), 1UL << order);
		} else if (!order--) {
			break;
		}
		cond_resched();
	}
	if (mem->nr_pages < count) {
		npu_mem_put(mem);
		return ERR_PTR(-ENOMEM);
	}
	return mem;
}

/*
 * By physical address: an entry's offset may lie deep inside a huge page, which neither udmabuf's
 * vmap nor the scatterlist's page iterator allows for.
 */
static int npu_mem_add_table(struct npu_mem *mem, u64 count)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_sg(mem->sgt, sg, i) {
		if (!sg_page(sg) || !PAGE_ALIGNED(sg->offset | sg->length))
			return -EINVAL;
		npu_mem_add_run(mem, PHYS_PFN(sg_phys(sg)),
				min_t(u64, sg->length >> PAGE_SHIFT, count - mem->nr_pages));
	}
	return mem->nr_pages == count ? 0 : -EINVAL;
}

struct npu_mem *npu_mem_import(struct dma_buf *dmabuf, struct device *dev)
{
	u64 count = dmabuf->size >> PAGE_SHIFT;
	struct dma_buf_attachment *attach;
	struct sg_table *sgt;
	struct npu_mem *mem;
	int ret;

	/* CONFIG_DMABUF_DEBUG scrambles the page pointers in an importer's table. */
	if (IS_ENABLED(CONFIG_DMABUF_DEBUG))
		return ERR_PTR(-EOPNOTSUPP);
	if (!count || !PAGE_ALIGNED(dmabuf->size))
		return ERR_PTR(-EINVAL);
	if (!(dmabuf->file->f_mode & FMODE_READ))
		return ERR_PTR(-EACCES);
	mem = npu_mem_alloc(count, dmabuf->file->f_mode & FMODE_WRITE);
	if (!mem)
		return ERR_PTR(-ENOMEM);

	attach = dma_buf_attach(dmabuf, dev);
	if (IS_ERR(attach)) {
		ret = PTR_ERR(attach);
		goto err;
	}
	/*
	 * An attachment keeps neither the dma-buf nor the device alive, and this one can outlive a
	 * hot-unplug.
	 */
	get_dma_buf(dmabuf);
	get_device(dev);
	mem->attach = attach;

	sgt = dma_buf_map_attachment_unlocked(attach, npu_mem_direction(mem));
	if (IS_ERR(sgt)) {
		ret = PTR_ERR(sgt);
		goto err;
	}
	mem->sgt = sgt;
	ret = npu_mem_add_table(mem, count);
	if (ret)
		goto err;
	return mem;

err:
	npu_mem_put(mem);
	return ERR_PTR(ret);
}
