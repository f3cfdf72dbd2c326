// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A job's fence. It can outlive the job, the file and the device, so it points to none of them. */

#include <linux/fcntl.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/sync_file.h>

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

/*
 * Call it before the fence leaves the driver, since its ops must then stay loaded. Once its job is
 * in a queue, the caller must hold npu_drm_device.lock.
 */
void npu_fence_export(struct dma_fence *fence)
{
	if (npu_fence_exported(fence))
		return;
	__module_get(THIS_MODULE);
	to_npu_fence(fence)->exported = true;
}

bool npu_fence_exported(struct dma_fence *fence)
{
	return to_npu_fence(fence)->exported;
}

/* An exported fence that has signalled with @result, or NULL. It stands for a job that is gone. */
struct dma_fence *npu_fence_create_signalled(int result)
{
	struct dma_fence *fence = npu_fence_create(dma_fence_context_alloc(1), 1);

	if (!fence)
		return NULL;
	if (result)
		dma_fence_set_error(fence, result);
	dma_fence_signal(fence);
	npu_fence_export(fence);
	return fence;
}

/* Returns a new sync_file's descriptor, or a negative errno. */
int npu_fence_to_sync_file(struct dma_fence *fence)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct sync_file *sync_file;

	if (fd < 0)
		return fd;
	sync_file = sync_file_create(fence);
	if (!sync_file) {
		put_unused_fd(fd);
		return -ENOMEM;
	}
	fd_install(fd, sync_file->file);
	return fd;
}

/* A task that dropped the module's last reference may not have left npu_fence_release() yet. */
void npu_fence_exit(void)
{
	synchronize_rcu_tasks();
}
