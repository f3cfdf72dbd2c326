// SPDX-License-Identifier: MIT
/*
 * There are as many seats as threads, and only a seated thread computes. A caller that waits takes
 * a free seat in place of a pool thread, so the pool never runs on more CPUs than it was given, and
 * a small job is done before a sleeping thread would have woken.
 */

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpu.h"

#define NS_PER_S	1000000000ULL
/* How long a seated thread looks for the next task before it sleeps: about one task. */
#define SPIN_NS		150000ULL
/* The lock is held for less time than a sleep would take. */
#define LOCK_SPINS	256

struct waiter {
	bool (*done)(void *arg);
	void *arg;
	u64 until;
	pthread_cond_t cond;
	struct waiter *next;
};

struct npu_pool {
	struct npu_pool_config config;
	pthread_condattr_t monotonic;

	/* Guards all below. */
	pthread_mutex_t lock;
	struct npu_sched sched;
	pthread_cond_t wake;
	struct waiter *waiters;
	/* Threads asleep on wake, and how many of them have been told to get up. */
	u32 sleeping;
	u32 waking;
	u32 spinning;
	/* Seats that waiting callers have taken, and will leave with their jobs. */
	u32 borrowed;
	/* No later than this, a sleeping thread wakes by itself. */
	u64 timer;
	bool stopping;
	/* Moves when a spinning thread has something to look at. Read without the lock. */
	atomic_uint news;

	/* The first nr_free entries of free_seats are free. */
	u32 nr_free;
	struct npu_worker *free_seats[NPU_POOL_MAX_THREADS];
	struct npu_worker *seats[NPU_POOL_MAX_THREADS];
	u32 nr_started;
	pthread_t threads[NPU_POOL_MAX_THREADS];
};

u64 npu_pool_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

struct npu_sched *npu_pool_lock(struct npu_pool *pool)
{
	for (u32 i = 0; i < LOCK_SPINS; i++) {
		if (!pthread_mutex_trylock(&pool->lock))
			return &pool->sched;
		npu_cpu_relax();
	}
	pthread_mutex_lock(&pool->lock);
	return &pool->sched;
}

static void sleep_until(struct npu_pool *pool, pthread_cond_t *cond, u64 until)
{
	struct timespec when = { .tv_sec = (time_t)(until / NS_PER_S),
				 .tv_nsec = (long)(until % NS_PER_S) };

	if (until == NPU_SCHED_NEVER)
		pthread_cond_wait(cond, &pool->lock);
	else
		pthread_cond_timedwait(cond, &pool->lock, &when);
}

static u32 seated(const struct npu_pool *pool)
{
	return pool->sched.threads - pool->nr_free;
}

static void wake_thread(struct npu_pool *pool)
{
	if (pool->waking < pool->sleeping) {
		pool->waking++;
		pthread_cond_signal(&pool->wake);
	}
}

/* Hand over the jobs that have ended; returns whether there were any. */
static bool deliver(struct npu_pool *pool)
{
	struct npu_sched_job *job;
	bool any = false;

	while ((job = npu_sched_pop_ended(&pool->sched))) {
		pool->config.ended(pool->config.context, &pool->sched, job);
		any = true;
	}
	return any;
}

/*
 * Tell the others what has changed, before the lock is dropped. Unless @recruit, one thread is
 * enough: a submitter usually comes to wait at once, and should find a seat.
 */
static void publish(struct npu_pool *pool, bool recruit)
{
	bool news = deliver(pool);
	u32 ready = npu_sched_ready(&pool->sched, pool->sched.threads);
	u32 most = recruit ? pool->sched.threads : 1;

	for (struct waiter *waiter = pool->waiters; waiter; waiter = waiter->next) {
		if (waiter->done(waiter->arg)) {
			pthread_cond_signal(&waiter->cond);
			news = true;
		}
	}
	if (pool->spinning && (ready || news))
		atomic_fetch_add_explicit(&pool->news, 1, memory_order_relaxed);
	while (pool->spinning + pool->waking < ready && seated(pool) + pool->waking < most &&
	       pool->waking < pool->sleeping)
		wake_thread(pool);
	if (!pool->waking && npu_sched_next_timer(&pool->sched) < pool->timer)
		wake_thread(pool);
}

void npu_pool_unlock(struct npu_pool *pool)
{
	publish(pool, false);
	pthread_mutex_unlock(&pool->lock);
}

/* Drop the lock until there is news or the time is @until; returns the time. */
static u64 spin(struct npu_pool *pool, u64 until)
{
	u32 seen = atomic_load_explicit(&pool->news, memory_order_relaxed);

	pool->spinning++;
	pthread_mutex_unlock(&pool->lock);
	for (u32 i = 1; atomic_load_explicit(&pool->news, memory_order_relaxed) == seen; i++) {
		if (i % 32 == 0 && npu_pool_now() >= until)
			break;
		npu_cpu_relax();
	}
	npu_pool_lock(pool);
	pool->spinning--;
	return npu_pool_now();
}

/* With nothing to claim: stay for the next phase, or for the next job if that leaves a CPU free. */
static bool worth_staying(const struct npu_pool *pool, const struct waiter *waiter)
{
	return pool->sched.running ||
	       (!waiter && !pool->stopping && pool->nr_free + pool->borrowed);
}

/* Take a free seat and run tasks, for as long as they come and @waiter, if any, is not done. */
static void work(struct npu_pool *pool, const struct waiter *waiter)
{
	struct npu_worker *worker = pool->free_seats[--pool->nr_free];
	u64 now = npu_pool_now(), leave = now + SPIN_NS;
	u64 saved = npu_cpu_fp_enter();
	bool recruit = waiter;

	pool->borrowed += !!waiter;
	while (!waiter || (now < waiter->until && !waiter->done(waiter->arg))) {
		bool claimed = npu_sched_claim(&pool->sched, worker, now);

		publish(pool, recruit);
		if (claimed) {
			pthread_mutex_unlock(&pool->lock);
			npu_worker_run(worker);
			npu_pool_lock(pool);
			now = npu_pool_now();
			npu_sched_retire(&pool->sched, worker, now);
			/* Once a job has ended, the next submitter gets its chance at a seat. */
			recruit = !deliver(pool) || waiter || npu_sched_ready(&pool->sched, 1);
			leave = now + SPIN_NS;
		} else if (!npu_sched_ready(&pool->sched, 1)) {
			if (now >= leave || !worth_staying(pool, waiter))
				break;
			now = spin(pool, leave);
		}
	}
	npu_cpu_fp_leave(saved);
	pool->borrowed -= !!waiter;
	pool->free_seats[pool->nr_free++] = worker;
	publish(pool, true);
}

static void *thread_main(void *arg)
{
	struct npu_pool *pool = arg;

	pthread_setname_np(pthread_self(), "npu-worker");
	npu_pool_lock(pool);
	while (!pool->stopping) {
		u64 timer = npu_sched_next_timer(&pool->sched), now = npu_pool_now();

		if (pool->nr_free && (npu_sched_ready(&pool->sched, 1) || timer <= now)) {
			work(pool, NULL);
			continue;
		}
		/* A timer that is due is about to be seen by a seated thread. */
		pool->timer = npu_max(timer, now + SPIN_NS);
		pool->sleeping++;
		sleep_until(pool, &pool->wake, pool->timer);
		pool->sleeping--;
		pool->timer = NPU_SCHED_NEVER;
		if (pool->waking)
			pool->waking--;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

int npu_pool_wait(struct npu_pool *pool, bool (*done)(void *arg), void *arg, u64 until)
{
	struct waiter waiter = { .done = done, .arg = arg, .until = until };
	struct waiter **link;

	deliver(pool);
	if (done(arg))
		return 0;
	if (npu_pool_now() >= until)
		return -ETIME;

	pthread_cond_init(&waiter.cond, &pool->monotonic);
	waiter.next = pool->waiters;
	pool->waiters = &waiter;
	if (pool->nr_free)
		work(pool, &waiter);
	else
		publish(pool, true);
	while (!done(arg) && npu_pool_now() < until)
		sleep_until(pool, &waiter.cond, until);
	for (link = &pool->waiters; *link != &waiter; link = &(*link)->next)
		;
	*link = waiter.next;
	pthread_cond_destroy(&waiter.cond);
	return done(arg) ? 0 : -ETIME;
}

static int add_seats(struct npu_pool *pool)
{
	/* Each seat has its own cache lines, in front of its scratch. */
	const size_t head = npu_round_up(sizeof(struct npu_worker), 2ULL * NPU_SCRATCH_ALIGN);

	while (pool->nr_free < pool->sched.threads) {
		struct npu_worker *worker = aligned_alloc(NPU_SCRATCH_ALIGN,
							  head + NPU_WORKER_SCRATCH);

		if (!worker)
			return -ENOMEM;
		*worker = (struct npu_worker){ .number = pool->nr_free, .scratch = (u8 *)worker + head };
		pool->seats[pool->nr_free] = worker;
		pool->free_seats[pool->nr_free++] = worker;
	}
	return 0;
}

static int start_threads(struct npu_pool *pool)
{
	sigset_t all, old;
	int ret = 0;

	/* The program's signals are not ours to take. A fault must still be delivered. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	while (!ret && pool->nr_started < pool->sched.threads) {
		ret = -pthread_create(&pool->threads[pool->nr_started], NULL, thread_main, pool);
		pool->nr_started += !ret;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}

int npu_pool_create(const struct npu_pool_config *config, struct npu_pool **out, char *why,
		    size_t why_size)
{
	struct npu_pool *pool;
	u32 threads, isa;
	int ret;

	ret = npu_cpu_choose_threads(config->threads, &threads, why, why_size);
	if (!ret)
		ret = npu_cpu_choose_isa(&isa, why, why_size);
	if (ret)
		return ret;
	pool = calloc(1, sizeof(*pool));
	if (!pool) {
		snprintf(why, why_size, "out of memory");
		return -ENOMEM;
	}
	pool->config = *config;
	pool->timer = NPU_SCHED_NEVER;
	npu_sched_init(&pool->sched, isa, threads);
	pthread_condattr_init(&pool->monotonic);
	pthread_condattr_setclock(&pool->monotonic, CLOCK_MONOTONIC);
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->wake, &pool->monotonic);

	ret = add_seats(pool);
	if (!ret)
		ret = start_threads(pool);
	if (ret) {
		snprintf(why, why_size, "cannot start %u threads: %s", threads, strerror(-ret));
		npu_pool_destroy(pool);
		return ret;
	}
	*out = pool;
	return 0;
}

void npu_pool_destroy(struct npu_pool *pool)
{
	npu_pool_lock(pool);
	pool->stopping = true;
	atomic_fetch_add_explicit(&pool->news, 1, memory_order_relaxed);
	pthread_cond_broadcast(&pool->wake);
	pthread_mutex_unlock(&pool->lock);
	for (u32 i = 0; i < pool->nr_started; i++)
		pthread_join(pool->threads[i], NULL);
	for (u32 i = 0; i < pool->sched.threads; i++)
		free(pool->seats[i]);
	pthread_cond_destroy(&pool->wake);
	pthread_mutex_destroy(&pool->lock);
	pthread_condattr_destroy(&pool->monotonic);
	free(pool);
}
