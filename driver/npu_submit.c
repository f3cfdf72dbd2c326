// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turning a submit into a job. Everything that can fail comes before anything that can be seen. */

#include <linux/dma-fence-chain.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <drm/drm_syncobj.h>

#include "npu_bo.h"
#include "npu_cmdbuf.h"
#include "npu_device.h"
#include "npu_dispatch.h"
#include "npu_fence.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_params.h"
#include "npu_queue.h"
#include "npu_struct.h"
#include "npu_submit.h"

struct npu_signal {
	struct drm_syncobj *syncobj;
	/* NULL for a binary syncobj. */
	struct dma_fence_chain *chain;
	u64 point;
};

static int npu_submit_bind(struct npu_drm_job *job, const struct drm_npu_array *array, u32 slot)
{
	const struct npu_program *program = &job->base.cmdbuf->program;
	struct npu_backend_binding *binding = &job->bindings[slot];
	struct drm_npu_binding in;
	struct npu_bo *bo;
	int ret;

	ret = npu_array_read(&in, array, slot);
	if (ret)
		return ret;
	if (in.inline_size > (in.handle ? 0 : sizeof(in.data)) || (!in.handle && in.offset) ||
	    memchr_inv(in.data + in.inline_size, 0, sizeof(in.data) - in.inline_size))
		return -EINVAL;

	if (!in.handle) {
		binding->inline_size = in.inline_size;
		memcpy(binding->data, in.data, sizeof(in.data));
		/* Report EACCES before ERANGE. */
		if (in.inline_size && program->slots[slot].written)
			return -EACCES;
		return npu_program_check_binding(program, slot, in.inline_size, 0, false);
	}

	binding->obj = drm_gem_object_lookup(job->queue->nfile->file, in.handle);
	if (!binding->obj)
		return -ENOENT;
	bo = to_npu_bo(binding->obj);
	binding->mem = bo->mem;
	binding->offset = in.offset;
	return npu_program_check_binding(program, slot, bo->base.size, in.offset,
					 npu_bo_writable(bo));
}

static int npu_job_add_after(struct npu_drm_job *job, struct npu_queue *other, u64 seq)
{
	guard(spinlock_irq)(&other->nfile->ndev->lock);
	if (!seq || seq > other->submitted)
		return -EINVAL;
	/*
	 * A wait for a job of the same queue is left out: that job comes first anyway, and its
	 * failure poisons the queue.
	 */
	if (other == job->queue)
		return 0;
	if (seq <= other->finished) {
		if (other->error && seq >= other->error_seq)
			job->base.error = -ECANCELED;
		return 0;
	}
	job->waits[job->nr_waits++] = npu_queue_job_fence(other, seq);
	job->nr_after++;
	return 0;
}

static int npu_submit_after(struct npu_drm_job *job, const struct drm_npu_array *array, u32 index)
{
	struct drm_npu_after after;
	struct npu_queue *other;
	int ret;

	ret = npu_array_read(&after, array, index);
	if (ret)
		return ret;
	if (after.pad)
		return -EINVAL;
	other = npu_queue_find(job->queue->nfile, after.queue);
	if (!other)
		return -ENOENT;
	ret = npu_job_add_after(job, other, after.seq);
	npu_queue_put(other);
	return ret;
}

static int npu_submit_read_sync(const struct drm_npu_array *array, u32 index,
				struct drm_npu_sync *sync)
{
	int ret = npu_array_read(sync, array, index);

	return !ret && sync->pad ? -EINVAL : ret;
}

static int npu_submit_in_sync(struct npu_drm_job *job, const struct drm_npu_array *array, u32 index)
{
	struct drm_npu_sync sync;
	struct dma_fence *fence;
	int ret;

	ret = npu_submit_read_sync(array, index, &sync);
	if (ret)
		return ret;
	ret = drm_syncobj_find_fence(job->queue->nfile->file, sync.handle, sync.point, 0, &fence);
	if (!ret)
		job->waits[job->nr_waits++] = fence;
	return ret;
}

static int npu_submit_out_sync(struct npu_drm_job *job, const struct drm_npu_array *array,
			       u32 index, struct npu_signal *signal)
{
	struct drm_npu_sync sync;
	int ret;

	ret = npu_submit_read_sync(array, index, &sync);
	if (ret)
		return ret;
	signal->syncobj = drm_syncobj_find(job->queue->nfile->file, sync.handle);
	if (!signal->syncobj)
		return -ENOENT;
	signal->point = sync.point;
	if (!sync.point)
		return 0;
	/* This is dma_fence_chain_alloc(), but charged to the caller's cgroup. */
	signal->chain = kmalloc(sizeof(*signal->chain), GFP_KERNEL_ACCOUNT);
	return signal->chain ? 0 : -ENOMEM;
}

static int npu_submit_parse(struct npu_drm_job *job, struct drm_npu_submit *args,
			    struct npu_signal *signals)
{
	u32 nr_slots = 0;
	int ret = 0;

	if (args->cmdbuf) {
		struct npu_drm_cmdbuf *cmdbuf = npu_cmdbuf_find(job->queue->nfile, args->cmdbuf);

		if (!cmdbuf)
			return -ENOENT;
		job->base.cmdbuf = &cmdbuf->base;
		nr_slots = cmdbuf->base.program.nr_slots;
	}
	if (args->bindings.count != nr_slots)
		return -EINVAL;

	for (u32 i = 0; !ret && i < nr_slots; i++) {
		ret = npu_submit_bind(job, &args->bindings, i);
		if (ret)
			args->error_slot = i;
	}
	for (u32 i = 0; !ret && i < args->after.count; i++)
		ret = npu_submit_after(job, &args->after, i);
	for (u32 i = 0; !ret && i < args->in_syncs.count; i++)
		ret = npu_submit_in_sync(job, &args->in_syncs, i);
	for (u32 i = 0; !ret && i < args->out_syncs.count; i++)
		ret = npu_submit_out_sync(job, &args->out_syncs, i, &signals[i]);
	return ret;
}

static int npu_submit_check_turn(struct npu_queue *queue, u64 seq)
{
	guard(spinlock_irq)(&queue->nfile->ndev->lock);
	if (seq != queue->submitted + 1)
		return -EILSEQ;
	return queue->submitted - queue->finished < NPU_LIMIT_JOBS ? 0 : -EBUSY;
}

static int npu_submit_commit(struct npu_drm_job *job, struct npu_signal *signals, u32 nr_signals,
			     struct io_uring_cmd *ucmd)
{
	struct npu_queue *queue = job->queue;
	int ret;

	guard(mutex)(&queue->submit_lock);
	ret = npu_submit_check_turn(queue, job->base.seq);
	if (ret)
		return ret;
	job->fence = npu_fence_create(queue->fence_context, job->base.seq);
	if (!job->fence)
		return -ENOMEM;
	ret = npu_device_construct(queue->nfile->ndev, job_prepare, &job->base);
	if (ret)
		return ret;

	if (nr_signals)
		npu_fence_export(job->fence);
	for (struct npu_signal *signal = signals; nr_signals--; signal++) {
		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, job->fence,
					      signal->point);
		else
			drm_syncobj_replace_fence(signal->syncobj, job->fence);
		signal->chain = NULL;
	}
	npu_dispatch_add(job, ucmd);
	return 0;
}

static int npu_submit_to(struct npu_queue *queue, struct drm_npu_submit *args,
			 struct io_uring_cmd *ucmd)
{
	u32 nr_signals = args->out_syncs.count;
	struct npu_signal *signals;
	struct npu_drm_job *job;
	int ret = -ENOMEM;

	job = npu_job_create(queue, args->bindings.count, args->after.count + args->in_syncs.count);
	if (!job)
		return ret;
	job->base.seq = args->seq;
	job->base.fault = args->fault;
	job->base.fault_ms = args->fault_ms;

	signals = kcalloc(nr_signals, sizeof(*signals), GFP_KERNEL_ACCOUNT);
	if (signals) {
		ret = npu_submit_parse(job, args, signals);
		if (!ret)
			ret = npu_submit_commit(job, signals, nr_signals, ucmd);
		for (u32 i = 0; i < nr_signals && signals[i].syncobj; i++) {
			dma_fence_chain_free(signals[i].chain);
			drm_syncobj_put(signals[i].syncobj);
		}
		kfree(signals);
	}
	if (ret)
		npu_job_free(job);
	return ret;
}

/* An empty job that fails only poisons its queue, as an abort does. libnpu relies on that. */
static bool npu_submit_stages_fault(const struct drm_npu_submit *args)
{
	return args->fault != NPU_FAULT_NONE && (args->fault != NPU_FAULT_ERROR || args->cmdbuf);
}

/* If the job is accepted, its end completes @ucmd, which may be NULL. */
int npu_submit(struct npu_file *nfile, struct drm_npu_submit *args, struct io_uring_cmd *ucmd)
{
	struct npu_queue *queue;
	int ret;

	if (args->flags || !npu_sched_fault_valid(args->fault, args->fault_ms) ||
	    args->bindings.count > NPU_LIMIT_SLOTS)
		return -EINVAL;
	if (max3(args->after.count, args->in_syncs.count, args->out_syncs.count) > NPU_LIMIT_SYNCS)
		return -E2BIG;
	if (npu_submit_stages_fault(args) && !READ_ONCE(npu_faults))
		return -EPERM;
	queue = npu_queue_find(nfile, args->queue);
	if (!queue)
		return -ENOENT;
	ret = npu_submit_to(queue, args, ucmd);
	npu_queue_put(queue);
	return ret;
}

int npu_submit_ioctl(struct npu_file *nfile, struct drm_npu_submit *args)
{
	return npu_submit(nfile, args, NULL);
}
