// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * DOC: Scheduler
 *
 * A queue runs its jobs in order, so only the job at its head is ever in progress. That job runs
 * one command at a time, and each command runs as phases of tasks. When the last task of a phase
 * has been retired, the next phase or command begins. advance() takes every such step, and every
 * entry point that changes a queue ends by calling it.
 *
 * Busy queues share the workers in proportion to their weights. Each queue has a virtual time,
 * which grows by the time that its tasks take, divided by its weight, and a free worker serves the
 * queue whose virtual time is the lowest. The scheduler has a virtual time too, which follows the
 * mean of the running queues. A queue that was idle starts from there. So it has saved no credit,
 * and a flow of new queues cannot starve an old one.
 *
 * A worker finds its queue by walking the active list. To keep that walk short among thousands of
 * running queues, those beyond the first few are parked in two heaps while no worker has a task of
 * theirs. Before each walk, the parked queue that is furthest behind returns to the list, and so
 * does one whose deadline has passed. The walk therefore sees every queue that could win.
 *
 * The tasks of a phase are divided into one range for each worker. A worker takes tasks from the
 * front of its own range, so that it meets the same part of a tensor in one command after another
 * and finds it in its cache. Once its range is empty, it takes from the back of the longest.
 *
 * A job fails when its result is set: by a task, an abort, its deadline or a staged fault. No more
 * of its tasks are handed out, and it ends once those in flight have been retired. That poisons the
 * queue, whose later jobs end with -ECANCELED until it is reset.
 */

#include "scheduler.h"

/* A worker stays with its queue, whose data is in its caches, until that is this far ahead. */
#define SLICE_NS	NPU_NS_PER_MS
/* What a task in flight is expected to take. Counting it spreads workers over the queues. */
#define TASK_NS		100000ULL
/* A worker that was preempted or stopped does not charge its queue for all of that. */
#define MAX_CHARGE_NS	(50 * NPU_NS_PER_MS)
#define MAX_WEIGHT	16
/* This many queues stay on the active list, besides one for each worker. */
#define MAX_ACTIVE	8

#define queue_of(node, member) \
	((struct npu_sched_queue *)((u8 *)(node) - \
				    __builtin_offsetof(struct npu_sched_queue, member)))

void npu_sched_init(struct npu_sched *sched, u32 isa, u32 threads)
{
	*sched = (struct npu_sched){ .ended_tail = &sched->ended,
				     .lease_ns = NPU_SCHED_NEVER, .isa = isa, .threads = threads };
}

int npu_sched_queue_init(struct npu_sched_queue *queue, u32 priority, u32 timeout_ms,
			 u32 deadline_ms)
{
	static const u8 weights[] = {
		[NPU_QUEUE_LOW] = 1,
		[NPU_QUEUE_NORMAL] = 4,
		[NPU_QUEUE_HIGH] = MAX_WEIGHT,
	};

	if (priority >= ARRAY_SIZE(weights))
		return -EINVAL;
	__builtin_memset(queue, 0, sizeof(*queue));
	queue->weight = weights[priority];
	queue->cost = MAX_WEIGHT / queue->weight;
	queue->timeout_ns = timeout_ms * NPU_NS_PER_MS;
	queue->deadline_ns = deadline_ms * NPU_NS_PER_MS;
	return 0;
}

bool npu_sched_fault_valid(u32 fault, u32 fault_ms)
{
	return fault == NPU_FAULT_DELAY || (fault < NPU_FAULT_DELAY && !fault_ms);
}

/* The clock of deadlines, time-outs and delays, which stands still during a pause. */
static u64 job_time(const struct npu_sched *sched, u64 now)
{
	return (sched->paused ? sched->paused_ns : now) - sched->pauses_ns;
}

static void add_active(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	queue->next = sched->active;
	queue->prev = &sched->active;
	if (queue->next)
		queue->next->prev = &queue->next;
	sched->active = queue;
}

static void remove_active(struct npu_sched_queue *queue)
{
	*queue->prev = queue->next;
	if (queue->next)
		queue->next->prev = queue->prev;
}

/* No task of the queue is in flight, so its keys and its tasks stay the same while it is parked. */
static void park(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	remove_active(queue);
	npu_heap_add(&sched->parked_by_turn, &queue->by_turn, queue->virtual_ns);
	npu_heap_add(&sched->parked_by_deadline, &queue->by_time, queue->expires_ns);
	sched->parked_tasks += queue->unclaimed;
	queue->parked = true;
}

static void unpark(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	npu_heap_remove(&sched->parked_by_turn, &queue->by_turn);
	npu_heap_remove(&sched->parked_by_deadline, &queue->by_time);
	sched->parked_tasks -= queue->unclaimed;
	queue->parked = false;
	add_active(sched, queue);
}

static void set_state(struct npu_sched *sched, struct npu_sched_queue *queue,
		      enum npu_sched_state state)
{
	if (queue->parked)
		unpark(sched, queue);
	if (queue->state == NPU_SCHED_RUNNING) {
		remove_active(queue);
		sched->weight -= queue->weight;
	} else if (queue->state == NPU_SCHED_ASLEEP) {
		npu_heap_remove(&sched->asleep, &queue->by_time);
	}
	queue->state = state;
	if (state == NPU_SCHED_RUNNING) {
		add_active(sched, queue);
		sched->weight += queue->weight;
	} else if (state == NPU_SCHED_ASLEEP) {
		npu_heap_add(&sched->asleep, &queue->by_time, queue->wakes_ns);
	}
}

static void end_head(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	struct npu_sched_job *job = queue->head;

	set_state(sched, queue, NPU_SCHED_IDLE);
	if (job->result)
		queue->poisoned = true;
	queue->head = job->next;
	if (queue->head && queue->head == queue->first_with_weight)
		queue->first_with_weight = queue->head->next_with_weight;
	job->blocked = false;
	job->next = NULL;
	*sched->ended_tail = job;
	sched->ended_tail = &job->next;
}

static void begin_phase(struct npu_sched *sched, struct npu_sched_queue *queue, u64 phase)
{
	/* Cap the credit that the queue earned while its phases had too few tasks for its share. */
	if (queue->virtual_ns + SLICE_NS < sched->virtual_ns)
		queue->virtual_ns = sched->virtual_ns - SLICE_NS;
	queue->phase = phase;
	queue->unclaimed = queue->plan.op->count_tasks(&queue->plan, phase);
	queue->nr_ranges = npu_min(npu_min(sched->threads, NPU_SCHED_RANGES), queue->unclaimed);
	for (u64 range = 0, next = 0; range < queue->nr_ranges; range++) {
		queue->ranges[range].next = next;
		next += (queue->unclaimed - next) / (queue->nr_ranges - range);
		queue->ranges[range].end = next;
	}
}

static void begin_command(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	const struct npu_sched_job *job = queue->head;
	const struct npu_cmd_header *header =
		(const void *)((const u8 *)job->program->commands + queue->offset);
	struct npu_plan *plan = &queue->plan;

	plan->op = npu_op_find(header->opcode);
	plan->command = header;
	plan->slots = job->slots;
	plan->scratch = job->scratch;
	plan->serial = ++sched->serial;
	plan->isa = sched->isa;
	plan->features = sched->features;
	plan->threads = sched->threads;
	plan->op->plan(plan);
	queue->offset += header->size;
	begin_phase(sched, queue, 0);
}

/* The helpers below return true while the head has more to do, and false once it may end. */

static bool run_head(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	const struct npu_program *program = queue->head->program;
	const struct npu_sched_job *next = queue->head->next;

	if (!program || !program->size)
		return false;
	/* In a long queue, the next job has left the caches. Fetch its first and its last line. */
	if (next) {
		__builtin_prefetch(next);
		__builtin_prefetch((const u8 *)(next + 1) - 1);
	}
	/* Time spent idle earns no credit. */
	queue->virtual_ns = npu_max(queue->virtual_ns, sched->virtual_ns);
	queue->offset = 0;
	set_state(sched, queue, NPU_SCHED_RUNNING);
	begin_command(sched, queue);
	return true;
}

static bool start_head(struct npu_sched *sched, struct npu_sched_queue *queue, u64 now)
{
	struct npu_sched_job *job = queue->head;

	if (queue->poisoned && !job->result)
		job->result = -ECANCELED;
	if (job->result)
		return false;
	if (job->blocked)
		return true;

	queue->expires_ns = now + queue->deadline_ns;
	switch (job->fault) {
	case NPU_FAULT_ERROR:
		job->result = -EIO;
		return false;
	case NPU_FAULT_LOST:
		job->result = -ENODEV;
		return false;
	case NPU_FAULT_HANG:
		queue->expires_ns = npu_min(queue->expires_ns, now + queue->timeout_ns);
		queue->wakes_ns = queue->expires_ns;
		break;
	case NPU_FAULT_DELAY:
		queue->wakes_ns = npu_min(queue->expires_ns, now + job->fault_ms * NPU_NS_PER_MS);
		break;
	default:
		return run_head(sched, queue);
	}
	set_state(sched, queue, NPU_SCHED_ASLEEP);
	return true;
}

static bool wake_head(struct npu_sched *sched, struct npu_sched_queue *queue, u64 now)
{
	if (queue->head->result)
		return false;
	if (now < queue->wakes_ns)
		return true;
	if (queue->wakes_ns < queue->expires_ns)
		return run_head(sched, queue);
	queue->head->result = -ETIMEDOUT;
	return false;
}

static bool step_head(struct npu_sched *sched, struct npu_sched_queue *queue, u64 now)
{
	struct npu_sched_job *job = queue->head;

	if (!job->result && !queue->running && !queue->unclaimed) {
		if (queue->phase + 1 < queue->plan.nr_phases) {
			begin_phase(sched, queue, queue->phase + 1);
		} else if (queue->offset < job->program->size) {
			job->command++;
			begin_command(sched, queue);
		} else {
			return false;
		}
	}
	if (!job->result && now >= queue->expires_ns)
		job->result = -ETIMEDOUT;
	/* A failed job stays until no worker touches its memory. */
	return !job->result || queue->running;
}

/* Take every step that needs no worker. */
static void advance(struct npu_sched *sched, struct npu_sched_queue *queue, u64 now)
{
	now = job_time(sched, now);
	while (queue->head) {
		bool more;

		if (queue->state == NPU_SCHED_IDLE)
			more = start_head(sched, queue, now);
		else if (queue->state == NPU_SCHED_ASLEEP)
			more = wake_head(sched, queue, now);
		else
			more = step_head(sched, queue, now);
		if (more)
			return;
		end_head(sched, queue);
	}
}

static void add_with_weight(struct npu_sched_queue *queue, struct npu_sched_job *job)
{
	job->next_with_weight = NULL;
	if (queue->first_with_weight)
		queue->last_with_weight->next_with_weight = job;
	else
		queue->first_with_weight = job;
	queue->last_with_weight = job;
}

void npu_sched_submit(struct npu_sched *sched, struct npu_sched_queue *queue,
		      struct npu_sched_job *job, u64 now)
{
	job->queue = queue;
	job->next = NULL;
	if (queue->head) {
		queue->tail->next = job;
		queue->tail = job;
		if (job->weight.size)
			add_with_weight(queue, job);
		return;
	}
	queue->head = job;
	queue->tail = job;
	advance(sched, queue, now);
}

void npu_sched_unblock(struct npu_sched *sched, struct npu_sched_job *job, int error, u64 now)
{
	if (!job->blocked)
		return;
	job->blocked = false;
	if (!job->result)
		job->result = error;
	advance(sched, job->queue, now);
}

void npu_sched_abort(struct npu_sched *sched, struct npu_sched_queue *queue, int error, u64 now)
{
	for (struct npu_sched_job *job = queue->head; job; job = job->next)
		if (!job->result)
			job->result = error;
	advance(sched, queue, now);
}

int npu_sched_reset(struct npu_sched_queue *queue)
{
	if (queue->head)
		return -EBUSY;
	queue->poisoned = false;
	return 0;
}

void npu_sched_pause(struct npu_sched *sched, bool pause, u64 now)
{
	if (sched->paused)
		sched->pauses_ns += now - sched->paused_ns;
	sched->paused = pause;
	sched->paused_ns = now;
}

void npu_sched_lease(struct npu_sched *sched, u64 until)
{
	sched->lease_ns = until;
	sched->lapsed = false;
}

static u64 ready_tasks(const struct npu_sched_queue *queue)
{
	return queue->head->result ? 0 : queue->unclaimed;
}

static struct npu_sched_queue *pick(struct npu_sched *sched, const struct npu_sched_queue *last,
				    u64 now)
{
	u64 best_key = NPU_SCHED_NEVER, least = NPU_SCHED_NEVER;
	struct npu_sched_queue *best = NULL;

	now = job_time(sched, now);
	if (sched->parked_by_turn)
		unpark(sched, queue_of(sched->parked_by_turn, by_turn));
	if (sched->parked_by_deadline && now >= sched->parked_by_deadline->key)
		unpark(sched, queue_of(sched->parked_by_deadline, by_time));
	for (struct npu_sched_queue *queue = sched->active; queue; queue = queue->next) {
		u64 key;

		if (!ready_tasks(queue))
			continue;
		/* A job past its deadline ends when a task is retired, so give it one at once. */
		if (now >= queue->expires_ns)
			return queue;
		least = npu_min(least, queue->virtual_ns);
		key = queue->virtual_ns + queue->running * TASK_NS * queue->cost;
		if (queue != last)
			key += SLICE_NS;
		if (key < best_key) {
			best_key = key;
			best = queue;
		}
	}
	if (best)
		sched->virtual_ns = npu_max(sched->virtual_ns, least);
	return best;
}

static void park_surplus(struct npu_sched *sched)
{
	struct npu_sched_queue *next;
	u32 count = 0;

	for (struct npu_sched_queue *queue = sched->active; queue; queue = next) {
		next = queue->next;
		if (++count > MAX_ACTIVE + sched->threads && !queue->running)
			park(sched, queue);
	}
}

static u64 take_task(struct npu_sched_queue *queue, u32 worker)
{
	struct npu_sched_range *range = &queue->ranges[worker % queue->nr_ranges];

	queue->unclaimed--;
	if (range->next < range->end)
		return range->next++;
	for (u32 i = 0; i < queue->nr_ranges; i++)
		if (queue->ranges[i].end - queue->ranges[i].next > range->end - range->next)
			range = &queue->ranges[i];
	return --range->end;
}

bool npu_sched_claim(struct npu_sched *sched, struct npu_worker *worker, u64 now)
{
	struct npu_sched_queue *queue;

	while (now >= npu_sched_next_timer(sched))
		advance(sched, queue_of(sched->asleep, by_time), now);
	if (now >= sched->lease_ns)
		sched->lapsed = true;
	/* The worker's last queue may be gone, so it is only compared. */
	queue = sched->paused || sched->lapsed ? NULL : pick(sched, worker->queue, now);
	if (!queue)
		return false;

	worker->queue = queue;
	worker->plan = &queue->plan;
	worker->phase = queue->phase;
	worker->task = take_task(queue, worker->number);
	worker->claimed_ns = now;
	worker->failed = false;
	queue->running++;
	sched->running++;
	park_surplus(sched);
	return true;
}

void npu_worker_run(struct npu_worker *worker)
{
	const struct npu_plan *plan = worker->plan;

	if (worker->kept_serial != plan->serial) {
		worker->kept_serial = plan->serial;
		__builtin_memset(worker->kept, 0, sizeof(worker->kept));
	}
	plan->op->run[plan->isa](worker);
}

void npu_sched_retire(struct npu_sched *sched, struct npu_worker *worker, u64 now)
{
	struct npu_sched_queue *queue = worker->queue;
	u64 spent = now - worker->claimed_ns;
	/* A coarse clock may not have moved, so every task is charged at least 1 ns. */
	u64 charge = npu_min(spent, MAX_CHARGE_NS) + 1;

	if (worker->failed && !queue->head->result)
		queue->head->result = -EIO;
	queue->head->busy_ns += spent;
	queue->virtual_ns += charge * queue->cost;
	sched->virtual_ns += charge * MAX_WEIGHT / sched->weight;
	queue->running--;
	sched->running--;
	advance(sched, queue, now);
}

struct npu_sched_job *npu_sched_pop_ended(struct npu_sched *sched)
{
	struct npu_sched_job *job = sched->ended;

	if (job) {
		sched->ended = job->next;
		if (!sched->ended)
			sched->ended_tail = &sched->ended;
	}
	return job;
}

u32 npu_sched_ready(const struct npu_sched *sched, u32 most)
{
	u64 count = sched->parked_tasks;

	if (sched->paused || sched->lapsed)
		return 0;
	for (const struct npu_sched_queue *queue = sched->active; queue && count < most;
	     queue = queue->next)
		count += ready_tasks(queue);
	return npu_min(count, most);
}

u64 npu_sched_next_timer(const struct npu_sched *sched)
{
	if (sched->paused || !sched->asleep)
		return NPU_SCHED_NEVER;
	return sched->asleep->key + sched->pauses_ns;
}
