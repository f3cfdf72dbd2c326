// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Queues, and their ioctls. */

#include <linux/capability.h>
#include <linux/dma-fence.h>
#include <linux/eventfd.h>
#include <linux/hrtimer.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>

#include "npu_device.h"
#include "npu_dispatch.h"
#include "npu_fence.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_queue.h"

static void npu_queue_free(struct npu_queue *queue)
{
	if (queue->eventfd)
		eventfd_ctx_put(queue->eventfd);
	npu_file_put(queue->nfile);
	kfree(queue);
}

static void npu_queue_release(struct kref *ref)
{
	struct npu_queue *queue = container_of(ref, struct npu_queue, ref);
	struct npu_backend *be = queue->nfile->ndev->be;

	/* Only jobs schedule the work, and they are gone. */
	cancel_delayed_work_sync(&queue->work);
	be->ops->queue_destroy(be, &queue->base);
	npu_queue_free(queue);
}

void npu_queue_put(struct npu_queue *queue)
{
	kref_put(&queue->ref, npu_queue_release);
}

struct npu_queue *npu_queue_find(struct npu_file *nfile, u32 id)
{
	struct npu_queue *queue;

	xa_lock(&nfile->queues);
	queue = xa_load(&nfile->queues, id);
	if (queue)
		kref_get(&queue->ref);
	xa_unlock(&nfile->queues);
	return queue;
}

/* A new reference to the fence of job @seq, or NULL if that is not an unfinished job. */
struct dma_fence *npu_queue_job_fence(struct npu_queue *queue, u64 seq)
{
	struct npu_drm_job *job;

	lockdep_assert_held(&queue->nfile->ndev->lock);
	list_for_each_entry_reverse(job, &queue->jobs, link) {
		if (job->base.seq == seq)
			return dma_fence_get(job->fence);
	}
	return NULL;
}

static struct npu_queue *npu_queue_create(struct npu_file *nfile,
					  const struct drm_npu_queue_create *args)
{
	struct npu_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	int ret = 0;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	queue->base.priority = args->priority;
	queue->base.timeout_ms = min_not_zero(args->timeout_ms, npu_timeout_ms);
	queue->base.deadline_ms = min_not_zero(args->deadline_ms, npu_deadline_ms);
	kref_init(&queue->ref);
	queue->nfile = npu_file_get(nfile);
	queue->fence_context = dma_fence_context_alloc(1);
	init_waitqueue_head(&queue->waiters);
	INIT_DELAYED_WORK(&queue->work, npu_dispatch_work);
	mutex_init(&queue->submit_lock);
	INIT_LIST_HEAD(&queue->jobs);

	if (args->flags & DRM_NPU_QUEUE_EVENTFD) {
		struct eventfd_ctx *eventfd = eventfd_ctx_fdget(args->eventfd);

		if (IS_ERR(eventfd))
			ret = PTR_ERR(eventfd);
		else
			queue->eventfd = eventfd;
	}
	if (!ret)
		ret = npu_device_construct(nfile->ndev, queue_create, &queue->base);
	if (ret) {
		npu_queue_free(queue);
		return ERR_PTR(ret);
	}
	return queue;
}

static int npu_queue_publish(struct npu_queue *queue, u32 *id)
{
	struct npu_file *nfile = queue->nfile;
	int ret;

	if (!atomic64_add_unless(&nfile->nr_queues, 1, NPU_LIMIT_QUEUES))
		return -ENOSPC;
	/* The id gets a reference of its own, since another thread may destroy it at once. */
	kref_get(&queue->ref);
	ret = xa_alloc_cyclic(&nfile->queues, &queue->id, queue, NPU_ID_LIMIT,
			      &nfile->next_queue_id, GFP_KERNEL_ACCOUNT);
	if (ret < 0) {
		npu_queue_destroy(queue);
		return ret;
	}
	*id = queue->id;
	return 0;
}

int npu_queue_create_ioctl(struct npu_file *nfile, struct drm_npu_queue_create *args)
{
	struct npu_queue *queue;
	int ret;

	if (args->flags & ~DRM_NPU_QUEUE_EVENTFD || args->priority > NPU_QUEUE_HIGH)
		return -EINVAL;
	if (!(args->flags & DRM_NPU_QUEUE_EVENTFD) && args->eventfd)
		return -EINVAL;
	if (args->priority == NPU_QUEUE_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;

	queue = npu_queue_create(nfile, args);
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	ret = npu_queue_publish(queue, &args->queue);
	npu_queue_put(queue);
	return ret;
}

/* Abort the queue for good, and drop the reference that its id held. */
void npu_queue_destroy(struct npu_queue *queue)
{
	struct npu_file *nfile = queue->nfile;

	spin_lock_irq(&nfile->ndev->lock);
	queue->destroyed = true;
	spin_unlock_irq(&nfile->ndev->lock);
	npu_dispatch_abort(queue);
	atomic64_dec(&nfile->nr_queues);
	npu_queue_put(queue);
}

int npu_queue_destroy_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args)
{
	struct npu_queue *queue;

	if (args->pad)
		return -EINVAL;
	queue = xa_erase(&nfile->queues, args->queue);
	if (!queue)
		return -ENOENT;
	npu_queue_destroy(queue);
	return 0;
}

int npu_queue_abort_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args)
{
	struct npu_queue *queue;

	if (args->pad)
		return -EINVAL;
	queue = npu_queue_find(nfile, args->queue);
	if (!queue)
		return -ENOENT;
	npu_dispatch_abort(queue);
	npu_queue_put(queue);
	return 0;
}

static int npu_queue_reset(struct npu_queue *queue)
{
	struct npu_drm_device *ndev = queue->nfile->ndev;

	guard(mutex)(&ndev->run_lock);
	guard(spinlock_irq)(&ndev->lock);
	if (!list_empty(&queue->jobs))
		return -EBUSY;
	if (queue->error)
		queue->reset_pending = true;
	queue->error = 0;
	queue->error_seq = 0;
	queue->error_command = 0;
	return 0;
}

int npu_queue_reset_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args)
{
	struct npu_queue *queue;
	int ret;

	if (args->pad)
		return -EINVAL;
	queue = npu_queue_find(nfile, args->queue);
	if (!queue)
		return -ENOENT;
	ret = npu_queue_reset(queue);
	npu_queue_put(queue);
	return ret;
}

/* Fill in the outputs, and tell whether the job has ended. */
static bool npu_queue_poll(struct npu_queue *queue, struct drm_npu_queue_wait *args)
{
	guard(spinlock_irq)(&queue->nfile->ndev->lock);
	args->submitted = queue->submitted;
	args->finished = queue->finished;
	args->error_seq = queue->error_seq;
	args->error = -queue->error;
	args->error_command = queue->error_command;
	return args->finished >= args->seq;
}

/* CLOCK_MONOTONIC as the caller reads it, which its time namespace may offset. */
static ktime_t npu_caller_now(void)
{
	struct timespec64 now;

	ktime_get_ts64(&now);
	timens_add_monotonic(&now);
	return timespec64_to_ktime(now);
}

static int npu_queue_wait(struct npu_queue *queue, struct drm_npu_queue_wait *args)
{
	ktime_t left = KTIME_MAX;
	int ret;

	if (npu_queue_poll(queue, args))
		return 0;
	if (args->seq > args->submitted)
		return -EINVAL;
	if (args->timeout_ns != S64_MAX) {
		ktime_t now = npu_caller_now();

		if (args->timeout_ns <= now)
			return -ETIME;
		left = args->timeout_ns - now;
	}
	ret = wait_event_interruptible_hrtimeout(queue->waiters, npu_queue_poll(queue, args), left);
	/* The time is absolute, so the call can start again even without SA_RESTART. */
	return ret == -ERESTARTSYS ? -ERESTARTNOINTR : ret;
}

int npu_queue_wait_ioctl(struct npu_file *nfile, struct drm_npu_queue_wait *args)
{
	struct npu_queue *queue;
	int ret;

	if (args->pad)
		return -EINVAL;
	queue = npu_queue_find(nfile, args->queue);
	if (!queue)
		return -ENOENT;
	ret = npu_queue_wait(queue, args);
	npu_queue_put(queue);
	return npu_file_lost(nfile) ? -ENODEV : ret;
}

static struct dma_fence *npu_queue_export_fence(struct npu_queue *queue, u64 seq)
{
	struct dma_fence *fence;
	int result = 0;

	scoped_guard(spinlock_irq, &queue->nfile->ndev->lock) {
		if (!seq || seq > queue->submitted)
			return ERR_PTR(-EINVAL);
		fence = npu_queue_job_fence(queue, seq);
		if (fence) {
			npu_fence_export(fence);
			return fence;
		}
		if (queue->error && seq >= queue->error_seq)
			result = seq == queue->error_seq ? queue->error : -ECANCELED;
	}
	return npu_fence_create_signalled(result) ?: ERR_PTR(-ENOMEM);
}

static bool npu_is_job_result(u32 error)
{
	return !error || error == EIO || error == ETIMEDOUT || error == ECANCELED ||
	       error == ENODEV;
}

int npu_queue_fence_ioctl(struct npu_file *nfile, struct drm_npu_queue_fence *args)
{
	struct npu_queue *queue;
	struct dma_fence *fence;
	int fd;

	if (args->pad || (args->queue ? args->error : args->seq) || !npu_is_job_result(args->error))
		return -EINVAL;
	if (args->queue) {
		queue = npu_queue_find(nfile, args->queue);
		if (!queue)
			return -ENOENT;
		fence = npu_queue_export_fence(queue, args->seq);
		npu_queue_put(queue);
	} else {
		fence = npu_fence_create_signalled(-(int)args->error) ?: ERR_PTR(-ENOMEM);
	}
	if (IS_ERR(fence))
		return PTR_ERR(fence);

	fd = npu_fence_to_sync_file(fence);
	dma_fence_put(fence);
	if (fd < 0)
		return fd;
	args->fd = fd;
	return 0;
}
