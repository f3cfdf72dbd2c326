// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A job's memory and references. Dropping those can wait for anything, so a worker does it. */

#include <linux/slab.h>

#include <drm/drm_gem.h>

#include "npu_cmdbuf.h"
#include "npu_device.h"
#include "npu_dump.h"
#include "npu_job.h"
#include "npu_queue.h"

struct npu_drm_job *npu_job_create(struct npu_queue *queue, u32 nr_bindings, u32 nr_waits)
{
	struct npu_drm_job *job;
	size_t size = struct_size(job, bindings, nr_bindings);

	job = kvzalloc(size + nr_waits * sizeof(*job->waits), NPU_GFP);
	if (!job)
		return NULL;
	kref_get(&queue->ref);
	job->queue = queue;
	job->base.queue = &queue->base;
	job->base.bindings = job->bindings;
	job->base.nr_bindings = nr_bindings;
	job->waits = (void *)job + size;
	job->pid = task_tgid_nr(current);
	get_task_comm(job->comm, current->group_leader);
	return job;
}

void npu_job_free(struct npu_drm_job *job)
{
	if (job->waiting)
		dma_fence_remove_callback(job->waits[job->next_wait], &job->wait_cb);
	for (u32 i = 0; i < job->nr_waits; i++)
		dma_fence_put(job->waits[i]);
	for (u32 i = 0; i < job->base.nr_bindings; i++)
		drm_gem_object_put(job->bindings[i].obj);
	if (job->base.cmdbuf)
		npu_cmdbuf_put(to_npu_cmdbuf(job->base.cmdbuf));
	dma_fence_put(job->fence);
	npu_queue_put(job->queue);
	kvfree(job);
}

/* Whoever queues the work gives it a reference to the device. */
void npu_job_reap_work(struct work_struct *work)
{
	struct npu_drm_device *ndev = container_of(work, struct npu_drm_device, reap_work);
	struct npu_drm_job *job, *next;
	LIST_HEAD(ended);

	spin_lock_irq(&ndev->lock);
	list_splice_init(&ndev->ended, &ended);
	spin_unlock_irq(&ndev->lock);

	list_for_each_entry_safe(job, next, &ended, link) {
		if (job->result == -ETIMEDOUT)
			npu_dump_job(job);
		ndev->be->ops->job_release(ndev->be, &job->base);
		npu_job_free(job);
		cond_resched();
	}
	drm_dev_put(&ndev->drm);
}

/* Wait until the worker has freed every job that anybody has seen end. */
void npu_job_reap_flush(struct npu_drm_device *ndev)
{
	/* The work is queued before the lock under which the end was announced is dropped. */
	spin_lock_irq(&ndev->lock);
	spin_unlock_irq(&ndev->lock);
	flush_work(&ndev->reap_work);
}
