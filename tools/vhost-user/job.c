// SPDX-License-Identifier: MIT
/*
 * Jobs, and the scratch memory that they compute in. Allocating it at submit would let a guest's
 * queued jobs take any amount. So a job that needs scratch enters the scheduler held, and gets its
 * scratch when it reaches the head of its queue. If it needs much, it also waits until the budget
 * has room. This bounds the memory, and no job fails because the budget is spent.
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "object.h"

/*
 * A job that waits for scratch can be overtaken for this time, multiplied by its priority's cost.
 */
#define TURN_NS 1000000000ULL

static bool is_job_error(u32 error)
{
	return error == EIO || error == ETIMEDOUT || error == ECANCELED || error == ENODEV;
}

static u64 scratch_size(const struct npu_vhost_job *job)
{
	return job->cmdbuf ? npu_round_up(job->cmdbuf->program.scratch_size, NPU_SCRATCH_ALIGN) : 0;
}

static u64 scratch_cost(const struct npu_vhost_job *job)
{
	return scratch_size(job) > NPU_SMALL_SCRATCH ? scratch_size(job) : 0;
}

static struct npu_vhost_job *job_of(struct npu_sched_job *sched_job)
{
	/* The scheduler's job is the first member of struct npu_vhost_part. */
	return sched_job ? ((struct npu_vhost_part *)sched_job)->job : NULL;
}

static void give_scratch(struct npu_vhost_objects *objects, struct npu_sched *sched,
			 struct npu_vhost_job *job)
{
	job->work.sched.scratch = aligned_alloc(NPU_SCRATCH_ALIGN, scratch_size(job));
	if (job->work.sched.scratch)
		objects->scratch_bytes += scratch_cost(job);
	npu_sched_unblock(sched, &job->work.sched, job->work.sched.scratch ? 0 : -EIO,
			  npu_pool_now());
}

static void await_scratch(struct npu_vhost_objects *objects, struct npu_vhost_job *job)
{
	struct npu_vhost_job *before = TAILQ_LAST(&objects->scratch_waiters, npu_vhost_job_list);

	job->turn = npu_pool_now() + job->queue->sched.cost * TURN_NS;
	while (before && before->turn > job->turn)
		before = TAILQ_PREV(before, npu_vhost_job_list, link);
	if (before)
		TAILQ_INSERT_AFTER(&objects->scratch_waiters, before, job, link);
	else
		TAILQ_INSERT_HEAD(&objects->scratch_waiters, job, link);
}

/* Hand out what scratch can be had. Call it, with the pool locked, if @queue has a new head. */
static void share_scratch(struct npu_vhost_objects *objects, struct npu_sched *sched,
			  const struct npu_vhost_queue *queue)
{
	struct npu_vhost_job *job = job_of(queue->sched.head);

	if (job && queue->sched.head->blocked && !job->turn) {
		if (scratch_cost(job))
			await_scratch(objects, job);
		else
			give_scratch(objects, sched, job);
	}
	while ((job = TAILQ_FIRST(&objects->scratch_waiters)) &&
	       scratch_cost(job) <= NPU_MAX_SCRATCH - objects->scratch_bytes) {
		TAILQ_REMOVE(&objects->scratch_waiters, job, link);
		job->turn = 0;
		give_scratch(objects, sched, job);
	}
}

void npu_vhost_job_ended(void *context, struct npu_sched *sched, struct npu_sched_job *ended)
{
	struct npu_vhost_objects *objects = context;
	struct npu_vhost_job *job = job_of(ended);

	if (ended == &job->delay.sched) {
		/* A failure has cancelled the job itself, which comes here next. */
		if (ended->result)
			job->work.sched.result = ended->result;
		share_scratch(objects, sched, job->queue);
		return;
	}
	if (job->turn)
		TAILQ_REMOVE(&objects->scratch_waiters, job, link);
	if (ended->scratch)
		objects->scratch_bytes -= scratch_cost(job);
	free(ended->scratch);
	TAILQ_INSERT_TAIL(&objects->ended, job, link);
	objects->nr_unfinished--;
	share_scratch(objects, sched, job->queue);
	if (objects->wake_wanted) {
		objects->wake_wanted = false;
		eventfd_write(objects->wake, 1);
	}
}

static int bind_slot(struct npu_vhost_objects *objects, struct npu_vhost_job *job,
		     const struct npu_virtio_binding *binding)
{
	static const u8 zeros[NPU_VIRTIO_INLINE_SIZE];
	u32 id = le32toh(binding->buffer), size = le32toh(binding->inline_size);
	struct npu_vhost_buffer *buffer = npu_vhost_object_find(objects->buffers, id);
	union npu_vhost_slot *slot = &job->slots[job->nr_slots];
	u64 offset = le64toh(binding->offset);
	int ret;

	if (size > sizeof(zeros) || (id && size) || (!id && offset) ||
	    memcmp(binding->data + size, zeros, sizeof(zeros) - size) != 0)
		return -EINVAL;
	if (id && !buffer)
		return -ENOENT;
	ret = npu_program_check_binding(&job->cmdbuf->program, job->nr_slots,
					buffer ? buffer->view.size : size, offset, buffer);
	if (ret)
		return ret;
	if (buffer) {
		buffer->users++;
		slot->buffer = buffer;
		job->addresses[job->nr_slots++] = buffer->view.base + offset;
	} else {
		job->addresses[job->nr_slots++] = memcpy(slot->data, binding->data, sizeof(zeros));
	}
	return 0;
}

static void unbind_and_free(struct npu_vhost_job *job)
{
	for (u32 i = 0; i < job->nr_slots; i++)
		if (job->addresses[i] != job->slots[i].data)
			job->slots[i].buffer->users--;
	free(job);
}

static int enqueue(struct npu_vhost_objects *objects, struct npu_vhost_job *job, bool reset)
{
	struct npu_sched *sched = npu_pool_lock(objects->pool);
	int ret = reset ? npu_sched_reset(&job->queue->sched) : 0;

	if (!ret) {
		objects->nr_unfinished++;
		if (job->delay.sched.fault)
			npu_sched_submit(sched, &job->queue->sched, &job->delay.sched,
					 npu_pool_now());
		npu_sched_submit(sched, &job->queue->sched, &job->work.sched, npu_pool_now());
		share_scratch(objects, sched, job->queue);
	}
	npu_pool_unlock(objects->pool);
	return ret;
}

/* A job holds no scratch while it sleeps, and none at all if it will never compute. */
static void plan_scratch(struct npu_vhost_job *job)
{
	if (!scratch_size(job) || job->work.sched.result)
		return;
	if (job->work.sched.fault == NPU_FAULT_DELAY) {
		job->delay.sched.fault = NPU_FAULT_DELAY;
		job->delay.sched.fault_ms = job->work.sched.fault_ms;
		job->work.sched.fault = 0;
		job->work.sched.fault_ms = 0;
	}
	job->work.sched.blocked = !job->work.sched.fault;
}

static bool submit_valid(const struct npu_vhost_request *request)
{
	const struct npu_virtio_submit *args = request->body;

	return npu_vhost_request_has_array(request, sizeof(*args), args->nr_bindings, args->stride,
					   sizeof(struct npu_virtio_binding)) &&
	       !args->pad && !(le32toh(args->flags) & ~NPU_VIRTIO_SUBMIT_RESET) &&
	       npu_sched_fault_valid(le32toh(args->fault), le32toh(args->fault_ms)) &&
	       (!args->error || is_job_error(le32toh(args->error)));
}

int npu_vhost_job_submit(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	const struct npu_virtio_submit *args = request->body;
	const struct npu_virtio_binding *bindings = (const void *)(args + 1);
	struct npu_vhost_cmdbuf *cmdbuf = npu_vhost_object_find(objects->cmdbufs,
								le32toh(args->cmdbuf));
	struct npu_vhost_queue *queue = npu_vhost_object_find(objects->queues, request->id);
	u32 count = cmdbuf ? cmdbuf->program.nr_slots : 0;
	struct npu_vhost_job *job;
	int ret = 0;

	if (!queue || (args->cmdbuf && !cmdbuf))
		return -ENOENT;
	if (!submit_valid(request) || le32toh(args->nr_bindings) != count)
		return -EINVAL;
	if (queue->nr_jobs == NPU_QUEUE_JOBS || count > NPU_QUEUE_BINDINGS - queue->nr_bindings)
		return -EBUSY;

	job = malloc(sizeof(*job) + count * (sizeof(*job->slots) + sizeof(*job->addresses)));
	if (!job)
		return -ENOMEM;
	*job = (struct npu_vhost_job){ .queue = queue, .cmdbuf = cmdbuf, .tag = request->tag };
	job->work.job = job;
	job->delay.job = job;
	job->addresses = (void **)&job->slots[count];
	job->work.sched = (struct npu_sched_job){
		.program = cmdbuf ? &cmdbuf->program : NULL,
		.slots = job->addresses,
		.fault = le32toh(args->fault),
		.fault_ms = le32toh(args->fault_ms),
		.result = -(int)le32toh(args->error),
	};
	plan_scratch(job);
	for (u32 i = 0; !ret && i < count; i++)
		ret = bind_slot(objects, job, &bindings[i]);
	if (!ret)
		ret = enqueue(objects, job, le32toh(args->flags) & NPU_VIRTIO_SUBMIT_RESET);
	if (ret) {
		unbind_and_free(job);
		return ret;
	}
	if (cmdbuf)
		cmdbuf->users++;
	queue->nr_jobs++;
	queue->nr_bindings += count;
	objects->nr_jobs++;
	return 0;
}

int npu_vhost_queue_abort(struct npu_vhost_objects *objects, struct npu_vhost_request *request)
{
	struct npu_vhost_queue *queue = npu_vhost_object_find(objects->queues, request->id);
	const struct npu_virtio_abort *args = request->body;
	struct npu_sched *sched;

	if (!queue)
		return -ENOENT;
	if (args->pad || !is_job_error(le32toh(args->error)))
		return -EINVAL;
	sched = npu_pool_lock(objects->pool);
	npu_sched_abort(sched, &queue->sched, -(int)le32toh(args->error), npu_pool_now());
	npu_pool_unlock(objects->pool);
	return 0;
}

void npu_vhost_jobs_collect(struct npu_vhost_objects *objects, bool wake)
{
	npu_pool_lock(objects->pool);
	TAILQ_CONCAT(&objects->done, &objects->ended, link);
	objects->wake_wanted = wake;
	npu_pool_unlock(objects->pool);
}

void npu_vhost_job_free(struct npu_vhost_objects *objects, struct npu_vhost_job *job)
{
	TAILQ_REMOVE(&objects->done, job, link);
	if (job->cmdbuf)
		job->cmdbuf->users--;
	job->queue->nr_jobs--;
	job->queue->nr_bindings -= job->nr_slots;
	objects->nr_jobs--;
	unbind_and_free(job);
}

static u32 highest_queue(const struct npu_vhost_objects *objects)
{
	return npu_min(objects->highest_id, NPU_MAX_QUEUES);
}

void npu_vhost_jobs_survey(struct npu_vhost_objects *objects,
			   void (*report)(void *arg, const struct npu_vhost_job *job), void *arg)
{
	npu_pool_lock(objects->pool);
	for (u32 id = 1; id <= highest_queue(objects); id++) {
		const struct npu_vhost_queue *queue = objects->queues[id];
		struct npu_vhost_job *job = queue ? job_of(queue->sched.head) : NULL;

		/* A job that sleeps in a staged fault is alive: a timer will wake it. */
		if (job && (job->work.sched.busy_ns != job->reported_ns ||
			    queue->sched.state == NPU_SCHED_ASLEEP)) {
			job->reported_ns = job->work.sched.busy_ns;
			report(arg, job);
		}
	}
	npu_pool_unlock(objects->pool);
}

static bool all_ended(void *arg)
{
	return !((const struct npu_vhost_objects *)arg)->nr_unfinished;
}

void npu_vhost_jobs_clear(struct npu_vhost_objects *objects)
{
	struct npu_sched *sched = npu_pool_lock(objects->pool);
	struct npu_vhost_job *job, *next;

	for (u32 id = 1; id <= highest_queue(objects); id++)
		if (objects->queues[id])
			npu_sched_abort(sched, &objects->queues[id]->sched, -ENODEV,
					npu_pool_now());
	npu_pool_wait(objects->pool, all_ended, objects, NPU_SCHED_NEVER);
	npu_pool_unlock(objects->pool);

	npu_vhost_jobs_collect(objects, false);
	for (job = TAILQ_FIRST(&objects->done); job; job = next) {
		next = TAILQ_NEXT(job, link);
		npu_vhost_job_free(objects, job);
	}
}

static bool none_running(void *arg)
{
	return !((const struct npu_sched *)arg)->running;
}

void npu_vhost_jobs_pause(struct npu_vhost_objects *objects, bool pause)
{
	struct npu_sched *sched = npu_pool_lock(objects->pool);

	npu_sched_pause(sched, pause, npu_pool_now());
	if (pause)
		npu_pool_wait(objects->pool, none_running, sched, NPU_SCHED_NEVER);
	npu_pool_unlock(objects->pool);
}
