// SPDX-License-Identifier: MIT
/*
 * The embedded device: the engine on this process's own threads, behaving as a node does.
 *
 * Each stream is a queue of the scheduler, which a pool of threads drives. A job holds references
 * to its command buffer and its buffers. When it ends, the pool calls job_ended() under its lock,
 * which records the result, unblocks the jobs that waited for it, and wakes the callers that wait.
 * Releasing the references may unmap memory, which is too slow for that lock, so the job is put on
 * a list and the next caller frees it.
 */

#include <sys/eventfd.h>

#include "embedded.h"
#include "embedded_memory.h"
#include "npu/stream/stream.h"
#include "pool/pool.h"

struct job {
	struct npu_sched_job sched;
	struct embedded_queue *queue;
	u64 seq;
	struct npu_cmdbuf *cmdbuf;
	/* The jobs that are held for this one, and its own place in such a list. */
	LIST_HEAD(, job) followers;

	LIST_ENTRY(job) follow;
	bool follows;
	/* Links the jobs of one submit, and later the jobs that have ended. */
	struct job *next;
	/* The bindings that the command buffer does not hold. The slots' addresses follow. */
	u32 nr_held;
	struct npu_slot_binding held[];
};

/* Under the pool's lock, but for the scratch, which is the submitter's to allocate. */
struct embedded_queue {
	struct npu_sched_queue sched;
	struct npu_stream *stream;
	struct npu_queue_state state;
	struct npu_pool_waiters waiters;
	void *scratch;

	LIST_ENTRY(embedded_queue) link;
};

struct embedded {
	struct npu_pool *pool;
	struct npu_embedded_memory memory;
	atomic_ullong nr_buffers;
	atomic_ullong nr_queues;
	atomic_ullong nr_cmdbufs;
	atomic_ullong cmd_bytes;

	/* Under the pool's lock. */
	LIST_HEAD(, embedded_queue) queues;
	/* The jobs that have ended and are still to be freed. */
	struct job *ended;
};

static void free_jobs(struct job *job)
{
	for (struct job *next; job; job = next) {
		next = job->next;
		for (u32 i = 0; i < job->nr_held; i++)
			npu_buffer_put(job->held[i].buffer);
		npu_cmdbuf_put(job->cmdbuf);
		free(job);
	}
}

static void unlock_and_reap(struct embedded *embedded)
{
	struct job *ended = embedded->ended;

	embedded->ended = NULL;
	npu_pool_unlock(embedded->pool);
	free_jobs(ended);
}

static void reap(struct embedded *embedded)
{
	npu_defer_cancel();
	npu_pool_lock(embedded->pool);
	unlock_and_reap(embedded);
}

static void mark_lost(struct npu_device *device, struct npu_sched *sched)
{
	struct embedded *embedded = device->priv;
	struct embedded_queue *queue;
	u64 now = npu_pool_now();

	device->lost = true;
	for (queue = LIST_FIRST(&embedded->queues); queue; queue = LIST_NEXT(queue, link))
		npu_sched_abort(sched, &queue->sched, -ENODEV, now);
}

static void unfollow(struct job *job)
{
	if (job->follows)
		LIST_REMOVE(job, follow);
	job->follows = false;
}

static void job_ended(void *context, struct npu_sched *sched, struct npu_sched_job *ended)
{
	struct npu_device *device = context;
	struct embedded *embedded = device->priv;
	struct job *job = (struct job *)ended, *follower;
	struct npu_queue_state *state = &job->queue->state;
	int eventfd = job->queue->stream->eventfd;

	state->finished = job->seq;
	if (ended->result && !state->error_seq) {
		state->error_seq = job->seq;
		state->error = ended->result;
		state->error_command = ended->command;
	}
	if (ended->result == -ENODEV && !device->lost)
		mark_lost(device, sched);
	unfollow(job);
	while ((follower = LIST_FIRST(&job->followers))) {
		unfollow(follower);
		npu_sched_unblock(sched, &follower->sched, ended->result ? -ECANCELED : 0,
				  npu_pool_now());
	}
	npu_pool_notify(embedded->pool, &job->queue->waiters);
	if (eventfd >= 0)
		eventfd_write(eventfd, 1);
	job->next = embedded->ended;
	embedded->ended = job;
}

static int embedded_open(struct npu_device *device, u32 threads)
{
	const struct npu_pool_config config = { threads, job_ended, device };
	struct embedded *embedded = calloc(1, sizeof(*embedded));
	const struct npu_sched *sched;
	char why[256];
	int ret;

	if (!embedded)
		return npu_fail_memory("device_open");
	ret = npu_pool_create(&config, &embedded->pool, why, sizeof(why));
	if (ret) {
		free(embedded);
		return npu_fail(ret, "device_open: %s", why);
	}
	npu_embedded_memory_init(&embedded->memory);
	sched = npu_pool_lock(embedded->pool);
	device->priv = embedded;
	device->submit = "direct";
	device->info = (struct npu_device_info){
		.threads = sched->threads,
		.backend = "embedded",
		.isa = npu_pool_isa_name(sched->isa),
		.memory_total = embedded->memory.total,
		.timeout_ms = NPU_DEFAULT_TIMEOUT_MS,
		.deadline_ms = NPU_DEFAULT_DEADLINE_MS,
		.max_buffers = NPU_LIMIT_BUFFERS,
		.max_streams = NPU_LIMIT_QUEUES,
		.max_cmdbufs = NPU_LIMIT_CMDBUFS,
		.max_jobs = NPU_LIMIT_JOBS,
		.max_slots = NPU_LIMIT_SLOTS,
		.max_cmdbuf_size = NPU_LIMIT_CMDBUF_SIZE,
		.max_cmd_bytes = NPU_LIMIT_CMD_BYTES,
		.max_work = NPU_LIMIT_WORK,
	};
	npu_pool_unlock(embedded->pool);
	return 0;
}

static void embedded_close(struct npu_device *device)
{
	struct embedded *embedded = device->priv;

	npu_pool_destroy(embedded->pool);
	npu_embedded_memory_destroy(&embedded->memory);
	free(embedded);
}

static int embedded_memory_used(struct npu_device *device, u64 *bytes)
{
	reap(device->priv);
	*bytes = device->memory_charged;
	return 0;
}

/* Count towards a limit. If it is reached, free the jobs that have ended and try again. */
static bool charge(struct embedded *embedded, _Atomic u64 *counter, u64 amount, u64 limit)
{
	if (npu_charge(counter, amount, limit))
		return true;
	reap(embedded);
	return npu_charge(counter, amount, limit);
}

static int count_buffer(struct npu_buffer *buffer, int result)
{
	struct embedded *embedded = buffer->device->priv;

	if (result || charge(embedded, &embedded->nr_buffers, 1, NPU_LIMIT_BUFFERS))
		return result;
	npu_embedded_memory_free(buffer);
	return -ENOSPC;
}

static int embedded_buffer_create(struct npu_buffer *buffer, bool stage_fault)
{
	struct embedded *embedded = buffer->device->priv;

	if (stage_fault)
		return -ENOMEM;
	return count_buffer(buffer, npu_embedded_memory_create(&embedded->memory, buffer));
}

static int embedded_buffer_import(struct npu_buffer *buffer, int fd)
{
	return count_buffer(buffer, npu_embedded_memory_import(buffer, fd));
}

static void embedded_buffer_destroy(struct npu_buffer *buffer)
{
	struct embedded *embedded = buffer->device->priv;

	npu_embedded_memory_free(buffer);
	embedded->nr_buffers--;
}

static int embedded_cmdbuf_create(struct npu_cmdbuf *cmdbuf, char *reason, size_t reason_size)
{
	struct embedded *embedded = cmdbuf->device->priv;

	if (!charge(embedded, &embedded->nr_cmdbufs, 1, NPU_LIMIT_CMDBUFS))
		return -ENOSPC;
	if (charge(embedded, &embedded->cmd_bytes, cmdbuf->program.size, NPU_LIMIT_CMD_BYTES))
		return 0;
	embedded->nr_cmdbufs--;
	return -ENOSPC;
}

static void embedded_cmdbuf_destroy(struct npu_cmdbuf *cmdbuf)
{
	struct embedded *embedded = cmdbuf->device->priv;

	embedded->nr_cmdbufs--;
	embedded->cmd_bytes -= cmdbuf->program.size;
}

static int embedded_queue_create(struct npu_stream *stream, u32 priority)
{
	const struct npu_device_info *info = &stream->device->info;
	struct embedded *embedded = stream->device->priv;
	struct embedded_queue *queue = calloc(1, sizeof(*queue));
	int ret;

	if (!queue)
		return -ENOMEM;
	ret = npu_sched_queue_init(&queue->sched, priority, info->timeout_ms, info->deadline_ms);
	if (!ret && !npu_charge(&embedded->nr_queues, 1, NPU_LIMIT_QUEUES))
		ret = -ENOSPC;
	if (ret) {
		free(queue);
		return ret;
	}
	queue->stream = stream;
	stream->priv = queue;
	npu_pool_lock(embedded->pool);
	LIST_INSERT_HEAD(&embedded->queues, queue, link);
	unlock_and_reap(embedded);
	return 0;
}

struct goal {
	const struct embedded_queue *queue;
	u64 seq;
};

static bool goal_reached(void *arg)
{
	const struct goal *goal = arg;

	return goal->queue->state.finished >= goal->seq;
}

static void embedded_queue_destroy(struct npu_stream *stream)
{
	struct embedded *embedded = stream->device->priv;
	struct embedded_queue *queue = stream->priv;
	struct goal goal = { queue, stream->submitted };

	/* Only the jobs of a lost device can be left, and those are ending. */
	npu_pool_lock(embedded->pool);
	npu_pool_wait_on(embedded->pool, &queue->waiters, goal_reached, &goal, NPU_SCHED_NEVER);
	LIST_REMOVE(queue, link);
	unlock_and_reap(embedded);
	embedded->nr_queues--;
	free(queue->scratch);
	free(queue);
}

static bool needs_holding(const struct npu_slot_binding *binding)
{
	return !binding->fixed && (binding->buffer || binding->inline_size);
}

static struct job *new_job(struct embedded_queue *queue, const struct npu_request *request)
{
	const struct npu_program *program = request->cmdbuf ? &request->cmdbuf->program : NULL;
	u32 nr_slots = program ? program->nr_slots : 0, nr_held = 0;
	struct job *job;
	void **slots;

	/*
	 * Allocate the most scratch that a job can need, so that it never has to move under a
	 * running one. Pages that are never touched cost nothing.
	 */
	if (program && program->scratch_size && !queue->scratch) {
		queue->scratch = aligned_alloc(NPU_SCRATCH_ALIGN, NPU_LIMIT_SCRATCH);
		if (!queue->scratch)
			return NULL;
	}
	for (u32 i = 0; i < nr_slots; i++)
		nr_held += needs_holding(&request->bindings[i]);
	job = malloc(sizeof(*job) + nr_held * sizeof(*job->held) + nr_slots * sizeof(*slots));
	if (!job)
		return NULL;
	slots = (void **)(job->held + nr_held);
	*job = (struct job){
		.sched = { .program = program, .slots = slots, .scratch = queue->scratch,
			   .fault = request->fault, .fault_ms = request->fault_ms },
		.queue = queue,
		.cmdbuf = request->cmdbuf,
	};
	if (program)
		npu_ref_get(&job->cmdbuf->refs);
	for (u32 i = 0; i < nr_slots; i++) {
		const struct npu_slot_binding *binding = &request->bindings[i];
		struct npu_buffer *buffer = binding->buffer;

		slots[i] = buffer ? (u8 *)buffer->data + binding->offset : NULL;
		if (!needs_holding(binding))
			continue;
		job->held[job->nr_held] = *binding;
		if (buffer)
			npu_ref_get(&buffer->refs);
		else
			slots[i] = job->held[job->nr_held].data;
		job->nr_held++;
	}
	return job;
}

/* Hold @job for job @seq of another queue, or pass on that one's failure. */
static void follow(struct job *job, const struct embedded_queue *other, u64 seq)
{
	struct job *leader = (struct job *)other->sched.tail;

	if (other->state.error_seq && other->state.error_seq <= seq)
		job->sched.result = -ECANCELED;
	if (other->state.finished >= seq || job->sched.result)
		return;
	if (leader->seq != seq)
		for (leader = (struct job *)other->sched.head; leader->seq != seq;)
			leader = (struct job *)leader->sched.next;
	LIST_INSERT_HEAD(&leader->followers, job, follow);
	job->follows = true;
	job->sched.blocked = true;
}

static int embedded_queue_submit(struct npu_stream *stream, u64 first_seq,
				 const struct npu_request *requests, u32 count, u32 *accepted)
{
	struct embedded *embedded = stream->device->priv;
	struct embedded_queue *queue = stream->priv;
	struct job *jobs = NULL, *job;
	u64 now;

	for (u32 i = count; i--; jobs = job) {
		job = new_job(queue, &requests[i]);
		if (!job) {
			free_jobs(jobs);
			return -ENOMEM;
		}
		job->seq = first_seq + i;
		job->next = jobs;
	}
	now = npu_pool_now();
	npu_pool_lock(embedded->pool);
	if (stream->device->lost) {
		unlock_and_reap(embedded);
		free_jobs(jobs);
		return -ENODEV;
	}
	/* No job is handed back, and so no next pointer changes, before the unlock. */
	for (job = jobs; job; job = job->next, requests++) {
		if (requests->after)
			follow(job, requests->after->priv, requests->after_seq);
		npu_pool_submit(embedded->pool, &queue->sched, &job->sched, now);
	}
	unlock_and_reap(embedded);
	*accepted = count;
	return 0;
}

static int embedded_queue_wait(struct npu_stream *stream, u64 seq, u64 until,
			       struct npu_queue_state *state)
{
	struct embedded *embedded = stream->device->priv;
	struct embedded_queue *queue = stream->priv;
	struct goal goal = { queue, seq };
	int ret;

	npu_pool_lock(embedded->pool);
	ret = npu_pool_wait_on(embedded->pool, &queue->waiters, goal_reached, &goal, until);
	*state = queue->state;
	unlock_and_reap(embedded);
	return ret;
}

static int embedded_queue_abort(struct npu_stream *stream)
{
	struct embedded *embedded = stream->device->priv;
	struct npu_sched *sched = npu_pool_lock(embedded->pool);
	struct embedded_queue *queue = stream->priv;

	npu_sched_abort(sched, &queue->sched, -ECANCELED, npu_pool_now());
	unlock_and_reap(embedded);
	return 0;
}

static int embedded_queue_reset(struct npu_stream *stream)
{
	struct embedded *embedded = stream->device->priv;
	struct embedded_queue *queue = stream->priv;
	int ret;

	npu_pool_lock(embedded->pool);
	ret = npu_sched_reset(&queue->sched);
	if (!ret)
		queue->state = (struct npu_queue_state){ .finished = queue->state.finished };
	unlock_and_reap(embedded);
	return ret;
}

const struct npu_transport npu_embedded_transport = {
	.open = embedded_open,
	.close = embedded_close,
	.memory_used = embedded_memory_used,
	.buffer_create = embedded_buffer_create,
	.buffer_import = embedded_buffer_import,
	.buffer_export = npu_embedded_memory_export,
	.buffer_destroy = embedded_buffer_destroy,
	.cmdbuf_create = embedded_cmdbuf_create,
	.cmdbuf_destroy = embedded_cmdbuf_destroy,
	.queue_create = embedded_queue_create,
	.queue_destroy = embedded_queue_destroy,
	.queue_submit = embedded_queue_submit,
	.queue_wait = embedded_queue_wait,
	.queue_abort = embedded_queue_abort,
	.queue_reset = embedded_queue_reset,
};
