// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's life: registration, reset, suspend and loss. */

#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include <drm/drm_managed.h>

#include "npu_device.h"
#include "npu_dispatch.h"
#include "npu_drv.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_params.h"
#include "npu_workqueue.h"

static bool npu_try_charge(atomic64_t *used, u64 amount, u64 limit)
{
	s64 old = atomic64_read(used);

	do {
		if (amount > limit - old)
			return false;
	} while (!atomic64_try_cmpxchg(used, &old, old + amount));
	return true;
}

/* Free the memory that is held only by jobs that have ended, or by pins that have. */
static void npu_device_collect(struct npu_drm_device *ndev)
{
	npu_job_reap_flush(ndev);
	npu_pinned_collect(&ndev->pinned);
}

/*
 * Add @amount to @used, unless that passes @limit. Before refusing, free what is held only by jobs
 * that have ended.
 */
bool npu_device_charge(struct npu_drm_device *ndev, atomic64_t *used, u64 amount, u64 limit)
{
	if (npu_try_charge(used, amount, limit))
		return true;
	npu_device_collect(ndev);
	return npu_try_charge(used, amount, limit);
}

int npu_query_ioctl(struct npu_file *nfile, struct drm_npu_query *args)
{
	struct npu_drm_device *ndev = nfile->ndev;
	const struct npu_backend *be = ndev->be;

	npu_device_collect(ndev);
	*args = (struct drm_npu_query){
		.version = DRM_NPU_VERSION,
		.cmd_version = be->cmdset.version,
		.opcodes = be->cmdset.opcodes,
		.backend = be->id,
		.isa = be->isa,
		.threads = be->threads,
		.timeout_ms = npu_timeout_ms,
		.deadline_ms = npu_deadline_ms,
		.max_buffers = NPU_LIMIT_BUFFERS,
		.max_queues = NPU_LIMIT_QUEUES,
		.max_cmdbufs = NPU_LIMIT_CMDBUFS,
		.max_jobs = NPU_LIMIT_JOBS,
		.max_slots = NPU_LIMIT_SLOTS,
		.max_syncs = NPU_LIMIT_SYNCS,
		.max_cmdbuf_size = NPU_LIMIT_CMDBUF_SIZE,
		.max_cmd_bytes = NPU_LIMIT_CMD_BYTES,
		.max_work = NPU_LIMIT_WORK,
		.memory_total = be->memory,
		.memory_used = atomic64_read(&ndev->memory_used),
	};
	return 0;
}

/* As when hardware is reset: every open file is lost, and new ones work. */
static int npu_device_reset(void *data, u64 value)
{
	struct npu_drm_device *ndev = data;

	if (value != 1)
		return -EINVAL;
	spin_lock_irq(&ndev->lock);
	WRITE_ONCE(ndev->generation, ndev->generation + 1);
	npu_dispatch_kick_all(ndev, 0);
	spin_unlock_irq(&ndev->lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(npu_device_reset_fops, NULL, npu_device_reset, "%llu\n");

static u64 npu_device_memory_limit(void)
{
	if (npu_memory_mb)
		return min_t(u64, npu_memory_mb, S64_MAX / SZ_1M) * SZ_1M;
	return (u64)(totalram_pages() / 4 * 3) << PAGE_SHIFT;
}

static void npu_device_release(struct drm_device *drm, void *data)
{
	struct npu_drm_device *ndev = to_npu_device(drm);

	npu_pinned_fini(&ndev->pinned);
	if (ndev->be)
		ndev->be->ops->release(ndev->be);
}

int npu_backend_register(struct npu_backend *be)
{
	struct npu_drm_device *ndev;
	int ret;

	ndev = devm_drm_dev_alloc(be->dev, &npu_drm_driver, struct npu_drm_device, drm);
	if (IS_ERR(ndev))
		return PTR_ERR(ndev);
	npu_pinned_init(&ndev->pinned, &ndev->memory_used);
	ret = drmm_add_action(&ndev->drm, npu_device_release, NULL);
	if (ret)
		return ret;

	mutex_init(&ndev->run_lock);
	spin_lock_init(&ndev->lock);
	INIT_LIST_HEAD(&ndev->busy);
	INIT_LIST_HEAD(&ndev->ended);
	init_waitqueue_head(&ndev->drained);
	INIT_WORK(&ndev->reap_work, npu_job_reap_work);
	INIT_DELAYED_WORK(&ndev->expire_work, npu_dispatch_expire_work);
	be->memory = min(be->memory, npu_device_memory_limit());
	be->ndev = ndev;
	ndev->be = be;

	ret = drm_dev_register(&ndev->drm, 0);
	if (ret) {
		ndev->be = NULL;
		be->ndev = NULL;
		return ret;
	}
	debugfs_create_file_unsafe("reset", 0200, ndev->drm.debugfs_root, ndev,
				   &npu_device_reset_fops);
	return 0;
}

void npu_backend_lost(struct npu_backend *be)
{
	npu_dispatch_fail_all(be->ndev);
}

void npu_backend_unregister(struct npu_backend *be)
{
	struct npu_drm_device *ndev = be->ndev;

	cancel_delayed_work_sync(&ndev->expire_work);
	npu_backend_lost(be);
	drm_dev_unplug(&ndev->drm);
	npu_job_reap_flush(ndev);
}

static void npu_device_set_suspended(struct npu_drm_device *ndev, bool suspended)
{
	guard(mutex)(&ndev->run_lock);
	ndev->suspended = suspended;
}

static bool npu_device_drained(struct npu_drm_device *ndev)
{
	guard(spinlock_irq)(&ndev->lock);
	return !ndev->nr_running;
}

static void npu_device_drain(struct npu_drm_device *ndev)
{
	npu_device_set_suspended(ndev, true);
	if (wait_event_timeout(ndev->drained, npu_device_drained(ndev),
			       msecs_to_jiffies(npu_timeout_ms)))
		return;

	/* Abort the rest, so that no user can keep the machine awake. */
	spin_lock_irq(&ndev->lock);
	npu_dispatch_kick_all(ndev, -ECANCELED);
	spin_unlock_irq(&ndev->lock);
	wait_event(ndev->drained, npu_device_drained(ndev));
	/* Taking run_lock again waits until queue_abort() has returned. */
	npu_device_set_suspended(ndev, true);
}

void npu_backend_suspend(struct npu_backend *be)
{
	struct npu_drm_device *ndev = be->ndev;

	npu_device_drain(ndev);
	queue_delayed_work(npu_dispatch_wq, &ndev->expire_work, msecs_to_jiffies(npu_timeout_ms));
}

void npu_backend_resume(struct npu_backend *be)
{
	struct npu_drm_device *ndev = be->ndev;

	cancel_delayed_work_sync(&ndev->expire_work);
	npu_device_set_suspended(ndev, false);
	spin_lock_irq(&ndev->lock);
	npu_dispatch_kick_all(ndev, 0);
	spin_unlock_irq(&ndev->lock);
}
