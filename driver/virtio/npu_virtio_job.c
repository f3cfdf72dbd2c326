// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Queues and jobs. Each queue has its own window of jobs in the device, and the rest wait here, so
 * one that is stuck takes no room from another.
 */

#include <linux/sched.h>
#include <linux/slab.h>

#include "npu_virtio_priv.h"

struct npu_virtio_vqueue {
	struct npu_virtio_object object;
	struct npu_virtio_queue args;
	struct npu_virtio_msg abort;
	struct npu_virtio_abort abort_args;
	bool reset_due;

	struct list_head waiting;
	/* The jobs in the window: in the outbox, or in the device. */
	struct list_head posted;
	u32 nr_jobs;
	u32 nr_bindings;
	struct list_head busy_link;
};

struct npu_virtio_job {
	struct npu_virtio_msg msg;
	struct list_head link;
	struct npu_backend_job *base;
	struct npu_virtio_submit args;
	struct npu_virtio_binding bindings[];
};

int npu_virtio_queue_create(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_virtio *nv = to_npu_virtio(be);
	struct npu_virtio_vqueue *queue;
	int ret;

	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue)
		return -ENOMEM;
	ret = npu_virtio_object_init(&queue->object, NPU_VIRTIO_QUEUE_CREATE, &nv->queue_ids,
				     nv->max_queues);
	if (ret) {
		kfree(queue);
		return ret;
	}
	queue->args.priority = cpu_to_le32(base->priority);
	queue->args.timeout_ms = cpu_to_le32(base->timeout_ms);
	queue->args.deadline_ms = cpu_to_le32(base->deadline_ms);
	queue->object.msg.body[0] = (struct kvec){ &queue->args, sizeof(queue->args) };
	queue->abort.type = NPU_VIRTIO_QUEUE_ABORT;
	queue->abort.id = queue->object.msg.id;
	queue->abort.body[0] = (struct kvec){ &queue->abort_args, sizeof(queue->abort_args) };
	INIT_LIST_HEAD(&queue->abort.link);
	INIT_LIST_HEAD(&queue->waiting);
	INIT_LIST_HEAD(&queue->posted);
	INIT_LIST_HEAD(&queue->busy_link);
	base->priv = queue;

	guard(spinlock_irq)(&nv->lock);
	nv->queues[queue->object.msg.id] = queue;
	npu_virtio_object_add(nv, &queue->object);
	return 0;
}

void npu_virtio_queue_destroy(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_virtio_vqueue *queue = base->priv;
	struct npu_virtio *nv = to_npu_virtio(be);

	scoped_guard(spinlock_irq, &nv->lock) {
		nv->queues[queue->object.msg.id] = NULL;
		list_del(&queue->abort.link);
		/* A lost device's queue may still count as busy. */
		list_del(&queue->busy_link);
	}
	npu_virtio_object_destroy(nv, &queue->object, NPU_VIRTIO_QUEUE_DESTROY, &nv->queue_ids);
}

/*
 * Send an aborted job early. Since it will not run, it is stripped of its commands and buffers, and
 * may then overtake every request but its queue's creation and the job before it.
 */
static void npu_virtio_job_move_up(struct npu_virtio *nv, struct npu_virtio_vqueue *queue,
				   struct npu_virtio_job *job)
{
	bool first = list_is_first(&job->link, &queue->posted);

	job->args.cmdbuf = 0;
	job->args.nr_bindings = 0;
	job->msg.body[1].iov_len = 0;
	npu_virtio_outbox_move_up(nv, &job->msg,
				  first ? &queue->object.msg : &list_prev_entry(job, link)->msg);
}

void npu_virtio_queue_abort(struct npu_backend *be, struct npu_backend_queue *base, int error)
{
	struct npu_virtio_vqueue *queue = base->priv;
	struct npu_virtio *nv = to_npu_virtio(be);
	struct npu_virtio_job *job;

	guard(spinlock_irq)(&nv->lock);
	if (nv->state != NPU_VIRTIO_ON || !queue->nr_jobs)
		return;
	list_for_each_entry(job, &queue->waiting, link)
		job->args.error = job->args.error ?: cpu_to_le32(-error);
	list_for_each_entry(job, &queue->posted, link) {
		if (job->msg.sent)
			continue;
		job->args.error = job->args.error ?: cpu_to_le32(-error);
		npu_virtio_job_move_up(nv, queue, job);
	}
	/* The abort request ends the other jobs: those that have been sent, even in part. */
	queue->abort_args.error = cpu_to_le32(-error);
	npu_virtio_outbox_post(nv, &queue->abort);
	npu_virtio_outbox_move_up(nv, &queue->abort, &queue->object.msg);
	npu_virtio_outbox_flush(nv);
}

void npu_virtio_queue_reset(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_virtio_vqueue *queue = base->priv;

	guard(spinlock_irq)(&to_npu_virtio(be)->lock);
	queue->reset_due = true;
}

static void npu_virtio_queue_feed(struct npu_virtio *nv, struct npu_virtio_vqueue *queue)
{
	struct npu_virtio_job *job, *next;

	list_for_each_entry_safe(job, next, &queue->waiting, link) {
		u32 nr_bindings = queue->nr_bindings + job->base->nr_bindings;

		if (queue->nr_jobs == le32_to_cpu(nv->info.queue_jobs) ||
		    nr_bindings > le32_to_cpu(nv->info.queue_bindings))
			break;
		if (!queue->nr_jobs++)
			list_add_tail(&queue->busy_link, &nv->busy);
		queue->nr_bindings = nr_bindings;
		list_move_tail(&job->link, &queue->posted);
		npu_virtio_outbox_post(nv, &job->msg);
		if (job->args.error)
			npu_virtio_job_move_up(nv, queue, job);
	}
}

static __le32 npu_virtio_id(const struct npu_virtio_object *object)
{
	return cpu_to_le32(object->msg.id);
}

int npu_virtio_job_prepare(struct npu_backend *be, struct npu_backend_job *base)
{
	struct npu_virtio_vqueue *queue = base->queue->priv;
	u32 count = base->nr_bindings;
	struct npu_virtio_job *job;

	job = kvzalloc(struct_size(job, bindings, count), NPU_GFP);
	if (!job)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		const struct npu_backend_binding *from = &base->bindings[i];
		struct npu_virtio_binding *to = &job->bindings[i];

		if (from->mem) {
			to->buffer = npu_virtio_id(from->mem->priv);
			to->offset = cpu_to_le64(from->offset);
		} else {
			to->inline_size = cpu_to_le32(from->inline_size);
			memcpy(to->data, from->data, sizeof(to->data));
		}
	}
	job->args.cmdbuf = base->cmdbuf ? npu_virtio_id(base->cmdbuf->priv) : 0;
	job->args.fault = cpu_to_le32(base->fault);
	job->args.fault_ms = cpu_to_le32(base->fault_ms);
	job->args.stride = cpu_to_le32(sizeof(*job->bindings));
	job->args.nr_bindings = cpu_to_le32(count);
	INIT_LIST_HEAD(&job->msg.link);
	job->msg.type = NPU_VIRTIO_SUBMIT;
	job->msg.id = queue->object.msg.id;
	job->msg.body[0] = (struct kvec){ &job->args, sizeof(job->args) };
	job->msg.body[1] = (struct kvec){ job->bindings, flex_array_size(job, bindings, count) };
	job->base = base;
	base->priv = job;
	npu_virtio_outbox_plug(to_npu_virtio(be));
	return 0;
}

void npu_virtio_job_release(struct npu_backend *be, struct npu_backend_job *base)
{
	kvfree(base->priv);
}

void npu_virtio_job_run(struct npu_backend *be, struct npu_backend_job *base)
{
	struct npu_virtio_vqueue *queue = base->queue->priv;
	struct npu_virtio *nv = to_npu_virtio(be);
	struct npu_virtio_job *job = base->priv;

	guard(spinlock_irq)(&nv->lock);
	if (nv->state != NPU_VIRTIO_ON)
		return;
	job->msg.tag = base->seq | NPU_VIRTIO_JOB_TAG;
	job->args.error = cpu_to_le32(-base->error);
	job->args.flags = cpu_to_le32(queue->reset_due ? NPU_VIRTIO_SUBMIT_RESET : 0);
	queue->reset_due = false;
	list_add_tail(&job->link, &queue->waiting);
	npu_virtio_queue_feed(nv, queue);
	if (READ_ONCE(nv->plugger) != current)
		npu_virtio_outbox_flush(nv);
}

static int npu_virtio_job_result(u32 error)
{
	if (!error || error == ETIMEDOUT || error == ECANCELED || error == ENODEV)
		return -(int)error;
	return -EIO;
}

/* Take a PROGRESS or a DONE; false if it is about no job that the device can know. */
bool npu_virtio_job_report(struct npu_virtio *nv, const struct npu_virtio_header *header,
			   const struct npu_virtio_result *result)
{
	bool done = le16_to_cpu(header->type) == NPU_VIRTIO_DONE;
	u32 id = le32_to_cpu(header->id);
	struct npu_virtio_vqueue *queue = id && id <= nv->max_queues ? nv->queues[id] : NULL;
	struct npu_virtio_job *job;

	lockdep_assert_held(&nv->lock);
	job = queue ? list_first_entry_or_null(&queue->posted, struct npu_virtio_job, link) : NULL;
	/* Progress may overtake the end of an earlier job. */
	if (!job || job->msg.tag != le32_to_cpu(header->tag) || !list_empty(&job->msg.link))
		return !done;
	if (!done) {
		npu_backend_job_progress(job->base, le64_to_cpu(result->busy_ns));
		return true;
	}

	list_del(&job->link);
	queue->nr_bindings -= job->base->nr_bindings;
	if (!--queue->nr_jobs)
		list_del_init(&queue->busy_link);
	npu_virtio_queue_feed(nv, queue);
	npu_backend_job_done(job->base, npu_virtio_job_result(le32_to_cpu(result->error)),
			     le32_to_cpu(result->command), le64_to_cpu(result->busy_ns));
	return true;
}

/* Mark what a dead device was given to write. Until its jobs are failed, no list here changes. */
void npu_virtio_job_quarantine_all(struct npu_virtio *nv)
{
	struct npu_virtio_vqueue *queue;
	struct npu_virtio_job *job;

	list_for_each_entry(queue, &nv->busy, busy_link) {
		list_for_each_entry(job, &queue->posted, link) {
			for (u32 i = 0; i < job->base->nr_bindings; i++) {
				struct npu_mem *mem = job->base->bindings[i].mem;

				if (mem)
					((struct npu_virtio_buf *)mem->priv)->quarantined = true;
			}
		}
		cond_resched();
	}
}
