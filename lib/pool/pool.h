/* SPDX-License-Identifier: MIT */
/* The userspace threads that drive the engine's scheduler. */
#ifndef NPU_POOL_H
#define NPU_POOL_H

#include <pthread.h>
#include <stddef.h>
#include <sys/queue.h>

#include "engine/engine.h"

#define NPU_POOL_MAX_THREADS 256

struct npu_pool;

struct npu_pool_config {
	/* 0 takes NPU_THREADS, else what the affinity mask and the cgroup's quota allow. */
	u32 threads;
	/*
	 * Called for each job that has ended, in order, from any thread, with the lock held. It may
	 * call npu_sched_*() and may free the job; it must not block.
	 */
	void (*ended)(void *context, struct npu_sched *sched, struct npu_sched_job *job);
	void *context;
};

/*
 * The instruction set is the CPU's best, or NPU_ISA. On failure, returns a negative errno and
 * writes the cause to @why.
 */
int npu_pool_create(const struct npu_pool_config *config, struct npu_pool **pool, char *why,
		    size_t why_size);

/* Every queue must be empty. Not from the ended callback. */
void npu_pool_destroy(struct npu_pool *pool);

/* The scheduler may be used until the unlock, which delivers ended jobs and wakes workers. */
struct npu_sched *npu_pool_lock(struct npu_pool *pool);
void npu_pool_unlock(struct npu_pool *pool);

/* As npu_sched_submit(), with the lock held, for a thread that shares the pool's CPUs. */
void npu_pool_submit(struct npu_pool *pool, struct npu_sched_queue *queue,
		     struct npu_sched_job *job, u64 now);

/*
 * With the lock held, wait until @done, which is called under the lock from any thread, or until
 * the time @until, which may be NPU_SCHED_NEVER. The caller runs tasks meanwhile if a thread's
 * place is free. Returns 0 or -ETIME.
 */
int npu_pool_wait(struct npu_pool *pool, bool (*done)(void *arg), void *arg, u64 until);

/* The threads that wait for one object. A zeroed list is empty. */
LIST_HEAD(npu_pool_waiters, npu_pool_waiter);

/*
 * As npu_pool_wait(), but @done is tested only when npu_pool_notify() is called for @waiters, with
 * the lock held. A task then costs the same however many threads wait for other objects.
 */
int npu_pool_wait_on(struct npu_pool *pool, struct npu_pool_waiters *waiters,
		     bool (*done)(void *arg), void *arg, u64 until);
void npu_pool_notify(struct npu_pool *pool, struct npu_pool_waiters *waiters);

/* Start a thread that takes none of the program's signals. Returns 0 or a negative errno. */
int npu_pool_start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg);

/* The scheduler's clock: CLOCK_MONOTONIC, in nanoseconds. */
u64 npu_pool_now(void);

/* "generic", "avx2", ...; "unknown" for another number. */
const char *npu_pool_isa_name(u32 isa);

#endif
