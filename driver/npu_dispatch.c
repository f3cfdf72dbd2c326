// SPDX-License-Identifier: GPL-2.0 OR MIT
/**
 * DOC: Dispatch
 *
 * This file takes a job from its acceptance to its end. All of it is on the fence signalling path,
 * so nothing here allocates memory or can fail.
 *
 * A queue keeps its unfinished jobs in one list, in the order of submission. The back end has the
 * jobs before queue->next, and the core still holds the others. npu_dispatch() passes queue->next
 * to the back end as soon as the fences that it waits for have signalled, without waiting for the
 * jobs before it to end. It runs at each submit, and from the queue's work item after anything that
 * may unblock the queue: a fence has signalled, the back end has run out of the queue's jobs, a
 * deadline has passed, or the device has resumed.
 *
 * Every job passes through the back end, even one that is known to fail, so that results arrive in
 * queue order. Such a job carries its error in base.error, and the back end ends it in turn without
 * running it. The core finishes jobs by itself only when the back end has none and can take none.
 *
 * The back end reports the end of a job in any context. npu_job_finish() then records the result,
 * signals the fence, the CQE, the eventfd and the waiters, and leaves the job for a worker to free.
 *
 * npu_drm_device.run_lock serialises the calls into the back end. Code that cannot sleep on it sets
 * queue->abort and kicks the queue's work item, which carries the abort out.
 */

#include <linux/eventfd.h>

#include "npu_device.h"
#include "npu_dispatch.h"
#include "npu_fence.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_queue.h"
#include "npu_trace.h"
#include "npu_uring.h"
#include "npu_workqueue.h"

static struct npu_drm_job *npu_queue_head(struct npu_queue *queue)
{
	return list_first_entry_or_null(&queue->jobs, struct npu_drm_job, link);
}

static struct npu_drm_job *npu_job_successor(struct npu_drm_job *job)
{
	return list_is_last(&job->link, &job->queue->jobs) ? NULL : list_next_entry(job, link);
}

/* Returns whether the back end has any of the queue's jobs. */
static bool npu_queue_running(struct npu_queue *queue)
{
	return npu_queue_head(queue) != queue->next;
}

static void npu_dispatch_kick(struct npu_queue *queue)
{
	mod_delayed_work(npu_dispatch_wq, &queue->work, 0);
}

/* Look at every busy queue again. Abort those of lost files, and with @abort the running ones. */
void npu_dispatch_kick_all(struct npu_drm_device *ndev, int abort)
{
	struct npu_queue *queue;

	lockdep_assert_held(&ndev->lock);
	list_for_each_entry(queue, &ndev->busy, busy_link) {
		if (npu_file_lost(queue->nfile))
			queue->abort = -ENODEV;
		else if (abort && npu_queue_running(queue))
			queue->abort = abort;
		npu_dispatch_kick(queue);
	}
}

static void npu_dispatch_lose_file(struct npu_file *nfile)
{
	struct npu_queue *queue;

	WRITE_ONCE(nfile->lost, true);
	list_for_each_entry(queue, &nfile->ndev->busy, busy_link) {
		if (queue->nfile == nfile) {
			queue->abort = -ENODEV;
			npu_dispatch_kick(queue);
		}
	}
}

static void npu_job_record(struct npu_drm_job *job, int result, u32 command)
{
	struct npu_queue *queue = job->queue;
	struct npu_file *nfile = queue->nfile;

	if (npu_file_lost(nfile))
		result = -ENODEV;
	else if (result == -ENODEV)
		npu_dispatch_lose_file(nfile);
	job->result = result;
	job->command = command;
	queue->finished = job->base.seq;
	if (result && !queue->error) {
		queue->error = result;
		queue->error_seq = job->base.seq;
		queue->error_command = command;
	}
}

static void npu_job_announce(struct npu_drm_job *job)
{
	struct npu_queue *queue = job->queue;

	trace_npu_job_end(job);
	if (job->result)
		dma_fence_set_error(job->fence, job->result);
	dma_fence_signal(job->fence);
	npu_uring_complete(job);
	if (queue->eventfd)
		eventfd_signal(queue->eventfd);
	wake_up_all(&queue->waiters);
}

/* End the queue's first job. */
static void npu_job_finish(struct npu_drm_job *job, int result, u32 command)
{
	struct npu_queue *queue = job->queue;
	struct npu_drm_device *ndev = queue->nfile->ndev;

	lockdep_assert_held(&ndev->lock);
	if (job == queue->next)
		queue->next = npu_job_successor(job);
	else if (!--ndev->nr_running)
		wake_up_all(&ndev->drained);

	npu_job_record(job, result, command);
	npu_job_announce(job);

	list_move_tail(&job->link, &ndev->ended);
	if (queue_work(npu_reap_wq, &ndev->reap_work))
		drm_dev_get(&ndev->drm);
	if (list_empty(&queue->jobs)) {
		list_del(&queue->busy_link);
		queue->abort = 0;
	}
}

void npu_backend_job_progress(struct npu_backend_job *base, u64 busy_ns)
{
	struct npu_drm_job *job = to_npu_job(base);

	if (busy_ns > job->busy_ns) {
		atomic64_add(busy_ns - job->busy_ns, &job->queue->nfile->busy_ns);
		job->busy_ns = busy_ns;
	}
}

void npu_backend_job_done(struct npu_backend_job *base, int result, u32 command, u64 busy_ns)
{
	struct npu_drm_job *job = to_npu_job(base);
	struct npu_queue *queue = job->queue;

	npu_backend_job_progress(base, busy_ns);

	/*
	 * npu_job.c takes this lock before it frees the job, so the job, its queue and the device
	 * stay valid until we unlock.
	 */
	guard(spinlock_irqsave)(&queue->nfile->ndev->lock);
	npu_job_finish(job, result, command);
	if (npu_queue_running(queue))
		trace_npu_job_start(npu_queue_head(queue));
	else if (queue->next)
		npu_dispatch_kick(queue);
}

static void npu_job_wait_done(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	npu_dispatch_kick(container_of(cb, struct npu_drm_job, wait_cb)->queue);
}

/* Return true if there is a fence to wait for; its signal then kicks the queue. */
static bool npu_job_await(struct npu_drm_job *job)
{
	if (job->waiting)
		dma_fence_remove_callback(job->waits[job->next_wait], &job->wait_cb);
	job->waiting = false;

	for (; job->next_wait < job->nr_waits && !job->base.error; job->next_wait++) {
		struct dma_fence *fence = job->waits[job->next_wait];

		if (!dma_fence_add_callback(fence, &job->wait_cb, npu_job_wait_done)) {
			job->waiting = true;
			break;
		}
		if (job->next_wait < job->nr_after && fence->error)
			job->base.error = -ECANCELED;
	}
	return job->waiting;
}

/* Our own jobs always end. A foreign fence may never signal, so that wait has a deadline. */
static bool npu_job_overdue(struct npu_drm_job *job)
{
	struct npu_queue *queue = job->queue;
	ktime_t now = ktime_get();

	if (job->next_wait < job->nr_after)
		return false;
	if (!job->expires)
		job->expires = ktime_add_ms(now, queue->base.deadline_ms);
	if (now >= job->expires)
		return true;
	queue_delayed_work(npu_dispatch_wq, &queue->work, nsecs_to_jiffies(job->expires - now) + 1);
	return false;
}

/* Take the next job for the back end, if it is ready. */
static struct npu_drm_job *npu_dispatch_take(struct npu_queue *queue)
{
	struct npu_drm_device *ndev = queue->nfile->ndev;
	struct npu_drm_job *job;
	bool first;

	scoped_guard(spinlock_irq, &ndev->lock) {
		job = queue->next;
		if (!job)
			return NULL;
		first = !npu_queue_running(queue);
		if (queue->error && !job->base.error)
			job->base.error = -ECANCELED;
	}

	if (npu_job_await(job)) {
		if (!first || !npu_job_overdue(job))
			return NULL;
		job->base.error = -ETIMEDOUT;
	}

	guard(spinlock_irq)(&ndev->lock);
	if (!npu_queue_running(queue))
		trace_npu_job_start(job);
	queue->next = npu_job_successor(job);
	ndev->nr_running++;
	return job;
}

static void npu_dispatch_pending_abort(struct npu_queue *queue)
{
	struct npu_drm_device *ndev = queue->nfile->ndev;
	int error;

	scoped_guard(spinlock_irq, &ndev->lock) {
		error = queue->abort;
		if (!error)
			return;
		queue->abort = 0;
		for (struct npu_drm_job *job = queue->next; job; job = npu_job_successor(job))
			job->base.error = job->base.error ?: error;
		if (!npu_queue_running(queue))
			return;
	}
	ndev->be->ops->queue_abort(ndev->be, &queue->base, error);
}

/* End all jobs of a queue. The back end has none of them, or has forgotten them. */
static void npu_dispatch_fail(struct npu_queue *queue, int error)
{
	struct npu_drm_job *job;

	while ((job = npu_queue_head(queue)))
		npu_job_finish(job, error, 0);
}

static void npu_dispatch(struct npu_queue *queue)
{
	struct npu_drm_device *ndev = queue->nfile->ndev;
	struct npu_backend *be = ndev->be;
	struct npu_drm_job *job;

	lockdep_assert_held(&ndev->run_lock);
	if (ndev->lost) {
		guard(spinlock_irq)(&ndev->lock);
		npu_dispatch_fail(queue, -ENODEV);
		return;
	}

	npu_dispatch_pending_abort(queue);
	while (!ndev->suspended && (job = npu_dispatch_take(queue))) {
		if (queue->reset_pending)
			be->ops->queue_reset(be, &queue->base);
		queue->reset_pending = false;
		be->ops->job_run(be, &job->base);
	}
}

static bool npu_dispatch_lock(struct npu_drm_device *ndev)
{
	bool cookie = dma_fence_begin_signalling();

	mutex_lock(&ndev->run_lock);
	return cookie;
}

static void npu_dispatch_unlock(struct npu_drm_device *ndev, bool cookie)
{
	mutex_unlock(&ndev->run_lock);
	dma_fence_end_signalling(cookie);
}

void npu_dispatch_work(struct work_struct *work)
{
	struct npu_queue *queue = container_of(work, struct npu_queue, work.work);
	struct npu_drm_device *ndev = queue->nfile->ndev;
	bool cookie = npu_dispatch_lock(ndev);

	npu_dispatch(queue);
	npu_dispatch_unlock(ndev, cookie);
}

/* Accept a job, which may be gone on return. The caller holds a reference to its queue. */
void npu_dispatch_add(struct npu_drm_job *job, struct io_uring_cmd *ucmd)
{
	struct npu_queue *queue = job->queue;
	struct npu_drm_device *ndev = queue->nfile->ndev;
	bool cookie = npu_dispatch_lock(ndev);

	trace_npu_job_submit(job);
	spin_lock_irq(&ndev->lock);
	/* The file may have been lost, or the queue destroyed, since the submit checked them. */
	if (npu_file_lost(queue->nfile))
		job->base.error = -ENODEV;
	else if (queue->destroyed)
		job->base.error = -ECANCELED;
	if (ucmd)
		npu_uring_attach(job, ucmd);
	if (list_empty(&queue->jobs))
		list_add_tail(&queue->busy_link, &ndev->busy);
	list_add_tail(&job->link, &queue->jobs);
	if (!queue->next)
		queue->next = job;
	queue->submitted = job->base.seq;
	spin_unlock_irq(&ndev->lock);

	npu_dispatch(queue);
	npu_dispatch_unlock(ndev, cookie);
}

void npu_dispatch_abort(struct npu_queue *queue)
{
	struct npu_drm_device *ndev = queue->nfile->ndev;
	bool cookie = npu_dispatch_lock(ndev);

	spin_lock_irq(&ndev->lock);
	queue->abort = -ECANCELED;
	spin_unlock_irq(&ndev->lock);
	npu_dispatch(queue);
	npu_dispatch_unlock(ndev, cookie);
}

void npu_dispatch_fail_all(struct npu_drm_device *ndev)
{
	bool cookie = npu_dispatch_lock(ndev);
	struct npu_queue *queue;

	WRITE_ONCE(ndev->lost, true);
	do {
		spin_lock_irq(&ndev->lock);
		queue = list_first_entry_or_null(&ndev->busy, struct npu_queue, busy_link);
		if (queue)
			npu_dispatch_fail(queue, -ENODEV);
		spin_unlock_irq(&ndev->lock);
		cond_resched();
	} while (queue);
	npu_dispatch_unlock(ndev, cookie);
}

static bool npu_queue_has_exported_fence(struct npu_queue *queue)
{
	struct npu_drm_job *job;

	list_for_each_entry(job, &queue->jobs, link) {
		if (npu_fence_exported(job->fence))
			return true;
	}
	return false;
}

/*
 * The device has been suspended for a time-out, and the machine is still running. Another driver's
 * suspend may be waiting for the fence of a job that we hold back, so cancel the queues that have
 * given out fences. Timers stand still while the machine sleeps, so a normal suspend cancels none.
 */
void npu_dispatch_expire_work(struct work_struct *work)
{
	struct npu_drm_device *ndev = container_of(work, struct npu_drm_device, expire_work.work);
	bool cookie = npu_dispatch_lock(ndev);
	struct npu_queue *queue, *next;

	spin_lock_irq(&ndev->lock);
	list_for_each_entry_safe(queue, next, &ndev->busy, busy_link) {
		if (npu_queue_has_exported_fence(queue))
			npu_dispatch_fail(queue, -ECANCELED);
	}
	spin_unlock_irq(&ndev->lock);
	npu_dispatch_unlock(ndev, cookie);
}
