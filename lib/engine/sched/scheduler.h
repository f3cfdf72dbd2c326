/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Order, time slices, priorities, poison, abort and staged faults, as a state machine.
 *
 * The back end holds one lock across every npu_sched_*() call, and passes in a monotonic time.
 * Nothing here calls back, sleeps, allocates or touches the FPU. A worker loops:
 *
 *	while (npu_sched_claim(sched, worker, now)) {
 *		unlock; npu_worker_run(worker); lock;
 *		npu_sched_retire(sched, worker, now);
 *	}
 *	sleep until woken, or until npu_sched_next_timer(sched);
 *
 * Any call that takes the time may end jobs, make tasks ready or move the timer. So before it
 * unlocks, the back end drains npu_sched_pop_ended() and wakes workers as needed.
 */
#ifndef NPU_ENGINE_SCHEDULER_H
#define NPU_ENGINE_SCHEDULER_H

#include "engine/core/program.h"
#include "heap.h"

#define NPU_SCHED_NEVER (~0ULL)
#define NPU_SCHED_RANGES 16U

struct npu_span {
	const u8 *data;
	u64 size;
};

/* The back end zeroes it, and keeps it and all it points to alive until it is popped. */
struct npu_sched_job {
	/* NULL for a job that only takes its turn. */
	const struct npu_program *program;
	/* Each slot's address, as npu_program_check_binding() allowed it. */
	void *const *slots;
	/* program->scratch_size bytes, NPU_SCRATCH_ALIGN aligned. One queue's jobs may share it. */
	void *scratch;
	/* Optional: memory that the back end would like to prefetch while the job waits. */
	struct npu_span weight;
	u32 fault;
	u32 fault_ms;
	/* Do not start before npu_sched_unblock(). The job may still be cancelled meanwhile. */
	bool blocked;
	/* In: if not 0, end with this instead of running. Out: 0 or a negative errno. */
	int result;

	/* Out: the command reached, and the time that workers spent on the job. */
	u32 command;
	u64 busy_ns;

	struct npu_sched_queue *queue;
	struct npu_sched_job *next;
	struct npu_sched_job *next_with_weight;
};

enum npu_sched_state {
	/* Empty, or its head is blocked. */
	NPU_SCHED_IDLE,
	/* Its head sits out a staged hang or delay. */
	NPU_SCHED_ASLEEP,
	NPU_SCHED_RUNNING,
};

/* The back end may read the first group of fields. A queue may be freed once head is NULL. */
struct npu_sched_queue {
	struct npu_sched_job *head;
	struct npu_sched_job *tail;
	/* Those jobs behind the head that have a weight, linked by their next_with_weight. */
	struct npu_sched_job *first_with_weight;
	struct npu_sched_job *last_with_weight;
	bool poisoned;

	enum npu_sched_state state;
	struct npu_sched_queue *next;
	struct npu_sched_queue **prev;
	/* It is running, but waits for its turn in the heaps and not on the active list. */
	bool parked;
	struct npu_heap_node by_turn;
	struct npu_heap_node by_time;
	u32 weight;
	/* The virtual time that one nanosecond of work adds. It is inverse to the weight. */
	u32 cost;
	u64 virtual_ns;
	u64 timeout_ns;
	u64 deadline_ns;

	/* The rest describes the job at the head. This is when it times out. */
	u64 expires_ns;
	/* When its staged hang or delay is over. */
	u64 wakes_ns;
	/* Where its next command lies in the program. */
	u32 offset;
	/* How many of its tasks have been claimed and not yet retired. */
	u32 running;
	/* The current phase, and how many of its tasks no worker has claimed yet. */
	u64 phase;
	u64 unclaimed;
	/* Those tasks, as one range for each worker. */
	u32 nr_ranges;
	struct npu_sched_range {
		u64 next;
		u64 end;
	} ranges[NPU_SCHED_RANGES];
	struct npu_plan plan;
};

struct npu_sched {
	/* The running queues that a worker compares to find a task. The back end may read it. */
	struct npu_sched_queue *active;
	/* The other running queues, by virtual time and by deadline, and their ready tasks. */
	struct npu_heap_node *parked_by_turn;
	struct npu_heap_node *parked_by_deadline;
	u64 parked_tasks;
	/* The sleeping queues, by the time at which they wake. */
	struct npu_heap_node *asleep;
	struct npu_sched_job *ended;
	struct npu_sched_job **ended_tail;
	/* The sum of the weights of the running queues, and the mean of their virtual times. */
	u64 weight;
	u64 virtual_ns;
	/* Counts the commands that have begun. */
	u64 serial;
	/* Tasks claimed and not yet retired. The back end may read it. */
	u32 running;
	/* When the present pause began, and how long all the earlier ones took. */
	u64 paused_ns;
	u64 pauses_ns;
	u64 lease_ns;
	bool paused;
	/* A claim has found the lease expired. */
	bool lapsed;
	u32 isa;
	u32 threads;
	/* Bits of &enum npu_feature. The back end may set them after npu_sched_init(). */
	u32 features;
};

void npu_sched_init(struct npu_sched *sched, u32 isa, u32 threads);

/* Returns -EINVAL for an unknown priority. Needs no lock. */
int npu_sched_queue_init(struct npu_sched_queue *queue, u32 priority, u32 timeout_ms,
			 u32 deadline_ms);

/* Is this a fault that a job may carry? Needs no lock. */
bool npu_sched_fault_valid(u32 fault, u32 fault_ms);

/*
 * A job with NPU_FAULT_LOST ends with -ENODEV. The scheduler knows no clients: on seeing that
 * result, the back end aborts the submitter's other queues.
 */
void npu_sched_submit(struct npu_sched *sched, struct npu_sched_queue *queue,
		      struct npu_sched_job *job, u64 now);

/*
 * Let a blocked job go, or fail it with @error. Harmless for one that has ended but is still alive.
 */
void npu_sched_unblock(struct npu_sched *sched, struct npu_sched_job *job, int error, u64 now);

/* End the queue's jobs with @error, as soon as the tasks in flight have been retired. */
void npu_sched_abort(struct npu_sched *sched, struct npu_sched_queue *queue, int error, u64 now);

/* Clear the poison; -EBUSY while the queue has jobs. */
int npu_sched_reset(struct npu_sched_queue *queue);

/* While paused, no task is ready, and time counts towards no deadline, time-out or delay. */
void npu_sched_pause(struct npu_sched *sched, bool pause, u64 now);

/*
 * Hand out tasks only until the time @until, or until this is called again. The vhost-user device
 * renews its lease whenever it has looked for messages. If its process is stopped and continued,
 * the workers thus wait until it has seen an abort that came meanwhile. Without this call, there is
 * no such limit.
 */
void npu_sched_lease(struct npu_sched *sched, u64 until);

bool npu_sched_claim(struct npu_sched *sched, struct npu_worker *worker, u64 now);

/*
 * Run the claimed task, without the lock. The back end provides the FPU, set to round to nearest
 * with denormals kept and exceptions masked.
 */
void npu_worker_run(struct npu_worker *worker);

void npu_sched_retire(struct npu_sched *sched, struct npu_worker *worker, u64 now);

/* The jobs that have ended, oldest first; NULL if there are no more. */
struct npu_sched_job *npu_sched_pop_ended(struct npu_sched *sched);

/* How many tasks could be claimed now, counting no further than @most. */
u32 npu_sched_ready(const struct npu_sched *sched, u32 most);

/* When npu_sched_claim() must be called even if nothing is ready, or NPU_SCHED_NEVER. */
u64 npu_sched_next_timer(const struct npu_sched *sched);

#endif
