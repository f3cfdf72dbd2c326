// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A job's fence. It can outlive the job, the file and the device, so it points to none of them. */

#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "npu_accel.h"
#include "npu_fence.h"

struct npu_fence {
	struct dma_fence base;
	/* The fence has a lock of its own, because the queue may be freed first. */
	spinlock_t lock;
	bool exported;
};

#define to_npu_fence(ptr) container_of(ptr, struct npu_fence, base)

static const char *npu_fence_name(struct dma_fence *fence)
{
	return DRM_NPU_DRIVER_NAME;
}

static void npu_fence_release(struct dma_fence *fence)
{
	bool exported = to_npu_fence(fence)->exported;

	dma_fence_free(fence);
	if (exported)
		module_put(THIS_MODULE);
}

static const struct dma_fence_ops npu_fence_ops = {
	.get_driver_name = npu_fence_name,
	.get_timeline_name = npu_fence_name,
	.release = npu_fence_release,
};

struct dma_fence *npu_fence_create(u64 context, u64 seq)
{
	struct npu_fence *fence = kzalloc(sizeof(*fence), GFP_KERNEL_ACCOUNT);

	if (!fence)
		return NULL;
	spin_lock_init(&fence->lock);
	dma_fence_init(&fence->base, &npu_fence_ops, &fence->lock, context, seq);
	return &fence->base;
}

/* Call it once, before others get the fence: its ops must then stay loaded. */
void npu_fence_export(struct dma_fence *fence)
{
	__module_get(THIS_MODULE);
	to_npu_fence(fence)->exported = true;
}

/* A task that dropped the module's last reference may not have left npu_fence_release() yet. */
void npu_fence_exit(void)
{
	synchronize_rcu_tasks();
}
