// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Each queue has a virtual time, which advances by the time its tasks take over its weight. A
 * worker serves the queue that is furthest behind. One that wakes starts at the device's virtual
 * time, which follows the mean of the running ones, so that a flow of new queues starves no old one.
 */

#include "engine/core/op.h"
#include "scheduler.h"

/* A worker stays with its queue, whose data is in its caches, until that is this far ahead. */
#define SLICE_NS	NPU_NS_PER_MS
/* What a task in flight is expected to take. Counting it spreads workers over the queues. */
#define TASK_NS		100000ULL
/* A worker that was preempted or stopped does not charge its queue for all of that. */
#define MAX_CHARGE_NS	(50 * NPU_NS_PER_MS)
#define MAX_WEIGHT	16

void npu_sched_init(struct npu_sched *sched, u32 isa, u32 threads)
{
	*sched = (struct npu_sched){ .ended_tail = &sched->ended, .timer = NPU_SCHED_NEVER,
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

static void set_state(struct npu_sched *sched, struct npu_sched_queue *queue,
		      enum npu_sched_state state)
{
	struct npu_sched_queue **list = state == NPU_SCHED_ASLEEP ? &sched->asleep : &sched->active;

	if (queue->state != NPU_SCHED_IDLE) {
		*queue->prev = queue->next;
		if (queue->next)
			queue->next->prev = queue->prev;
	}
	if (queue->state == NPU_SCHED_RUNNING)
		sched->weight -= queue->weight;
	if (state == NPU_SCHED_RUNNING)
		sched->weight += queue->weight;
	queue->state = state;
	if (state != NPU_SCHED_IDLE) {
		queue->next = *list;
		queue->prev = list;
		if (*list)
			(*list)->prev = &queue->next;
		*list = queue;
	}
	if (state == NPU_SCHED_ASLEEP)
		sched->timer = npu_min(sched->timer, queue->wakes_ns);
	else if (!sched->asleep)
		sched->timer = NPU_SCHED_NEVER;
}

static void end_head(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	struct npu_sched_job *job = queue->head;

	set_state(sched, queue, NPU_SCHED_IDLE);
	if (job->result)
		queue->poisoned = true;
	queue->head = job->next;
	job->held = false;
	job->next = NULL;
	*sched->ended_tail = job;
	sched->ended_tail = &job->next;
}

static void begin_phase(struct npu_sched *sched, struct npu_sched_queue *queue, u64 phase)
{
	/* Workers that narrow phases left to others are not owed back later. */
	if (queue->virtual_ns + SLICE_NS < sched->virtual_ns)
		queue->virtual_ns = sched->virtual_ns - SLICE_NS;
	queue->phase = phase;
	queue->unclaimed = queue->plan.op->count_tasks(&queue->plan, phase);
	queue->nr_lanes = npu_min(npu_min(sched->threads, NPU_SCHED_LANES), queue->unclaimed);
	for (u64 lane = 0, next = 0; lane < queue->nr_lanes; lane++) {
		queue->lanes[lane].next = next;
		next += (queue->unclaimed - next) / (queue->nr_lanes - lane);
		queue->lanes[lane].end = next;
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
	plan->threads = sched->threads;
	plan->op->plan(plan);
	queue->offset += header->size;
	begin_phase(sched, queue, 0);
}

/* The helpers below return true while the head has more to do, and false once it may end. */

static bool run_head(struct npu_sched *sched, struct npu_sched_queue *queue)
{
	const struct npu_program *program = queue->head->program;

	if (!program || !program->size)
		return false;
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
	if (job->held)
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
	if (sched->paused)
		now = sched->paused_ns;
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

void npu_sched_submit(struct npu_sched *sched, struct npu_sched_queue *queue,
		      struct npu_sched_job *job, u64 now)
{
	job->queue = queue;
	job->next = NULL;
	if (queue->head) {
		queue->tail->next = job;
		queue->tail = job;
		return;
	}
	queue->head = job;
	queue->tail = job;
	advance(sched, queue, now);
}

void npu_sched_release(struct npu_sched *sched, struct npu_sched_job *job, int error, u64 now)
{
	if (!job->held)
		return;
	job->held = false;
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

static void postpone(struct npu_sched_queue *list, u64 ns)
{
	for (struct npu_sched_queue *queue = list; queue; queue = queue->next) {
		queue->expires_ns += ns;
		queue->wakes_ns += ns;
	}
}

void npu_sched_pause(struct npu_sched *sched, bool pause, u64 now)
{
	if (sched->paused) {
		postpone(sched->active, now - sched->paused_ns);
		postpone(sched->asleep, now - sched->paused_ns);
		if (sched->asleep)
			sched->timer += now - sched->paused_ns;
	}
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

	for (struct npu_sched_queue *queue = sched->active; queue; queue = queue->next) {
		u64 key;

		if (!ready_tasks(queue))
			continue;
		/* Retiring one more task ends it, however long its turn would take to come. */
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

static void wake_sleepers(struct npu_sched *sched, u64 now)
{
	struct npu_sched_queue *queue, *next;

	for (queue = sched->asleep; queue; queue = next) {
		next = queue->next;
		advance(sched, queue, now);
	}
	sched->timer = NPU_SCHED_NEVER;
	for (queue = sched->asleep; queue; queue = queue->next)
		sched->timer = npu_min(sched->timer, queue->wakes_ns);
}

/* From the front of the worker's own lane, and after that from the back of the longest. */
static u64 take_task(struct npu_sched_queue *queue, u32 worker)
{
	struct npu_sched_lane *lane = &queue->lanes[worker % queue->nr_lanes];

	queue->unclaimed--;
	if (lane->next < lane->end)
		return lane->next++;
	for (u32 i = 0; i < queue->nr_lanes; i++)
		if (queue->lanes[i].end - queue->lanes[i].next > lane->end - lane->next)
			lane = &queue->lanes[i];
	return --lane->end;
}

bool npu_sched_claim(struct npu_sched *sched, struct npu_worker *worker, u64 now)
{
	struct npu_sched_queue *queue;

	if (now >= npu_sched_next_timer(sched))
		wake_sleepers(sched, now);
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
	queue->running++;
	sched->running++;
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
	/* A coarse clock may not have moved; a task is never free. */
	u64 charge = npu_min(spent, MAX_CHARGE_NS) + 1;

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
	u64 count = 0;

	if (sched->paused || sched->lapsed)
		return 0;
	for (const struct npu_sched_queue *queue = sched->active; queue && count < most;
	     queue = queue->next)
		count += ready_tasks(queue);
	return npu_min(count, most);
}

u64 npu_sched_next_timer(const struct npu_sched *sched)
{
	return sched->paused ? NPU_SCHED_NEVER : sched->timer;
}
