/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A device, which the core creates for each back end. A job holds a reference to its queue, a queue
 * or a command buffer to its file, and a file to its device.
 *
 * Locks are taken in this order: npu_queue.submit_lock, npu_drm_device.run_lock, the back end's
 * locks, npu_drm_device.lock. All but the first are on the fence signalling path, so nothing is
 * allocated under them.
 */
#ifndef NPU_DEVICE_H
#define NPU_DEVICE_H

#include <linux/workqueue.h>

#include <drm/drm_device.h>
#include <drm/drm_drv.h>

#include "npu_backend.h"
#include "npu_pinned.h"

struct npu_file;

struct npu_drm_device {
	struct drm_device drm;
	struct npu_backend *be;
	atomic64_t memory_used;
	struct npu_pinned pinned;
	/* Pending only while the device is suspended and the back end has no job. */
	struct delayed_work expire_work;

	/* Serialises the passing of jobs to the back end. */
	struct mutex run_lock;
	bool suspended;
	bool lost;

	/* Guards the rest, and the jobs and results of every queue. Taken in interrupts. */
	spinlock_t lock;
	/* Each reset increments it. Files that were opened before that get ENODEV. */
	u32 generation;
	/* The queues that have unfinished jobs. */
	struct list_head busy;
	/* How many jobs the back end has. */
	u32 nr_running;
	wait_queue_head_t drained;
	/* Jobs for reap_work to free, away from the signalling path. */
	struct list_head ended;
	struct work_struct reap_work;
};

#define to_npu_device(ptr) container_of(ptr, struct npu_drm_device, drm)

bool npu_device_charge(struct npu_drm_device *ndev, atomic64_t *used, u64 amount, u64 limit);
int npu_query_ioctl(struct npu_file *nfile, struct drm_npu_query *args);

/* Call a back end's constructor, unless it is unregistered. */
#define npu_device_construct(ndev, op, object) ({				\
	struct npu_drm_device *__ndev = (ndev);					\
	int __idx, __ret = -ENODEV;						\
										\
	if (drm_dev_enter(&__ndev->drm, &__idx)) {				\
		__ret = __ndev->be->ops->op(__ndev->be, object);		\
		drm_dev_exit(__idx);						\
	}									\
	__ret;									\
})

#endif
