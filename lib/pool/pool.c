// SPDX-License-Identifier: MIT
/*
 * The pool has as many seats as threads. A seat is a worker of the scheduler with its scratch
 * memory, and only a thread that has taken a seat computes.
 *
 * A caller that waits for a job takes a free seat in place of one of the pool's threads. The pool
 * thus never runs on more CPUs than it was given, and a small job is done before a sleeping thread
 * would have woken. For the same reason a submit wakes only one thread, and leaves the other seats
 * for the submitter, who usually comes to wait at once. While it goes on submitting, it needs a CPU
 * for that, so one seat stays empty.
 *
 * A seated thread that finds no task spins for about as long as a task takes, because the next
 * phase is usually that near. Meanwhile it prefetches, as weight.h explains. Then it gives up its
 * seat and sleeps.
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
#include "weight.h"

#define NS_PER_S	1000000000ULL
/* How long a seated thread looks for the next task before it sleeps: about one task. */
#define SPIN_NS		150000ULL
/* A thread that has submitted this recently is taken to be preparing its next job. */
#define SUBMIT_GAP_NS	20000ULL
/* The lock is held for less time than a sleep would take. */
#define LOCK_SPINS	256

struct npu_pool_waiter {
	bool (*done)(void *arg);
	void *arg;
	u64 until;
	pthread_cond_t cond;

	LIST_ENTRY(npu_pool_waiter) link;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): spinners have their own cache line. */
struct npu_pool {
	struct npu_pool_config config;
	pthread_condattr_t monotonic;

	/* Guards all below. */
	pthread_mutex_t lock;
	struct npu_sched sched;
	pthread_cond_t wake;
	/* The callers of npu_pool_wait(), whose conditions are tested at every unlock. */
	struct npu_pool_waiters waiters;
	/* Threads asleep on wake, and how many of them have been told to get up. */
	u32 sleeping;
	u32 waking;
	u32 spinning;
	/* Seats that waiting callers have taken. They leave them when their jobs end. */
	u32 borrowed;
	/* The time at which a sleeping thread wakes by itself, for the scheduler's timer. */
	u64 timer;
	u64 last_submit;
	bool stopping;
	/* Incremented to make the spinning threads look again. They read it without the lock. */
	_Alignas(NPU_CACHE_LINE) atomic_uint changes;
	/*
	 * While there are tasks that their submitter may be about to run itself, the number of that
	 * offer, and otherwise 0. A spinning thread comes only for an offer that stays a while, so
	 * that it does not fight the submitter for every small job.
	 */
	atomic_uint offer;
	u32 nr_offers;

	/* The first nr_free entries of free_seats are free. */
	_Alignas(NPU_CACHE_LINE) u32 nr_free;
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

static void alert_spinners(struct npu_pool *pool)
{
	if (pool->spinning)
		atomic_fetch_add_explicit(&pool->changes, 1, memory_order_relaxed);
}

static void set_offer(struct npu_pool *pool, bool offers)
{
	if (offers != !!atomic_load_explicit(&pool->offer, memory_order_relaxed))
		atomic_store_explicit(&pool->offer, offers ? 2 * pool->nr_offers++ + 1 : 0,
				      memory_order_relaxed);
}

/* Is the offer still the one that was @seen at the last look? */
static bool offer_stays(struct npu_pool *pool, u32 *seen)
{
	u32 last = *seen;

	*seen = atomic_load_explicit(&pool->offer, memory_order_relaxed);
	return last && last == *seen;
}

void npu_pool_notify(struct npu_pool *pool, struct npu_pool_waiters *waiters)
{
	struct npu_pool_waiter *waiter;

	for (waiter = LIST_FIRST(waiters); waiter; waiter = LIST_NEXT(waiter, link)) {
		if (waiter->done(waiter->arg)) {
			pthread_cond_signal(&waiter->cond);
			alert_spinners(pool);
		}
	}
}

void npu_pool_submit(struct npu_pool *pool, struct npu_sched_queue *queue,
		     struct npu_sched_job *job, u64 now)
{
	pool->last_submit = now;
	if (queue->head)
		job->weight = npu_weight_find(job);
	npu_sched_submit(&pool->sched, queue, job, now);
}

static u32 seats_to_fill(const struct npu_pool *pool)
{
	u32 threads = pool->sched.threads;

	if (threads > 1 && !pool->borrowed && pool->sleeping > pool->waking &&
	    npu_pool_now() < pool->last_submit + SUBMIT_GAP_NS)
		return threads - 1;
	return threads;
}

/*
 * Tell the other threads what has changed, before the lock is dropped. With @recruit, wake a thread
 * for each ready task that has a free seat. Without it, wake one only if none is at work.
 */
static void publish(struct npu_pool *pool, bool recruit)
{
	bool delivered = deliver(pool);
	u32 ready = npu_sched_ready(&pool->sched, pool->sched.threads);
	u32 most = recruit && ready ? seats_to_fill(pool) : 1;

	npu_pool_notify(pool, &pool->waiters);
	set_offer(pool, ready && !recruit);
	if ((ready && recruit) || (delivered && !pool->sched.running && !pool->borrowed))
		alert_spinners(pool);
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

/* Drop the lock until something changes or the time is @until. Returns the time. */
static u64 spin(struct npu_pool *pool, const struct npu_worker *worker, u64 until)
{
	u32 seen = atomic_load_explicit(&pool->changes, memory_order_relaxed), offer = 0;
	struct npu_weight_list weights;

	npu_weight_choose(&weights, &pool->sched, worker->number);
	pool->spinning++;
	pthread_mutex_unlock(&pool->lock);
	for (u32 i = 1; atomic_load_explicit(&pool->changes, memory_order_relaxed) == seen; i++) {
		if (i % 16 == 0 && (offer_stays(pool, &offer) || npu_pool_now() >= until))
			break;
		if (!npu_weight_prefetch(&weights))
			npu_cpu_relax();
	}
	npu_pool_lock(pool);
	pool->spinning--;
	return npu_pool_now();
}

/* With nothing to claim: stay for the next phase, or for the next job if that leaves a CPU free. */
static bool worth_staying(const struct npu_pool *pool, const struct npu_pool_waiter *waiter)
{
	return pool->sched.running ||
	       (!waiter && !pool->stopping && pool->nr_free + pool->borrowed);
}

/* Take a free seat and run tasks, for as long as they come and @waiter, if any, is not done. */
static void work(struct npu_pool *pool, const struct npu_pool_waiter *waiter)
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
			now = spin(pool, worker, leave);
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
	bool woken = false;

	pthread_setname_np(pthread_self(), "npu-worker");
	npu_pool_lock(pool);
	while (!pool->stopping) {
		u64 timer = npu_sched_next_timer(&pool->sched), now = npu_pool_now();

		/*
		 * Even if its task is gone, it stays a while, so that the next submit need not wake
		 * it.
		 */
		if (pool->nr_free && (woken || npu_sched_ready(&pool->sched, 1) || timer <= now)) {
			woken = false;
			work(pool, NULL);
			continue;
		}
		/* A timer that is due is about to be seen by a seated thread. */
		pool->timer = npu_max(timer, now + SPIN_NS);
		pool->sleeping++;
		sleep_until(pool, &pool->wake, pool->timer);
		pool->sleeping--;
		pool->timer = NPU_SCHED_NEVER;
		woken = pool->waking;
		pool->waking -= woken;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

int npu_pool_wait_on(struct npu_pool *pool, struct npu_pool_waiters *waiters,
		     bool (*done)(void *arg), void *arg, u64 until)
{
	struct npu_pool_waiter waiter = { .done = done, .arg = arg, .until = until };

	deliver(pool);
	if (done(arg))
		return 0;
	if (npu_pool_now() >= until)
		return -ETIME;

	pthread_cond_init(&waiter.cond, &pool->monotonic);
	LIST_INSERT_HEAD(waiters, &waiter, link);
	if (pool->nr_free)
		work(pool, &waiter);
	else
		publish(pool, true);
	while (!done(arg) && npu_pool_now() < until)
		sleep_until(pool, &waiter.cond, until);
	LIST_REMOVE(&waiter, link);
	pthread_cond_destroy(&waiter.cond);
	return done(arg) ? 0 : -ETIME;
}

int npu_pool_wait(struct npu_pool *pool, bool (*done)(void *arg), void *arg, u64 until)
{
	return npu_pool_wait_on(pool, &pool->waiters, done, arg, until);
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

int npu_pool_start_thread(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	sigset_t all, old;
	int ret;

	/* The program's signals are not ours to take. A fault must still be delivered. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	ret = -pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}

static int start_threads(struct npu_pool *pool)
{
	int ret = 0;

	while (!ret && pool->nr_started < pool->sched.threads) {
		ret = npu_pool_start_thread(&pool->threads[pool->nr_started], thread_main, pool);
		pool->nr_started += !ret;
	}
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
	pool = aligned_alloc(NPU_CACHE_LINE, sizeof(*pool));
	if (!pool) {
		snprintf(why, why_size, "out of memory");
		return -ENOMEM;
	}
	memset(pool, 0, sizeof(*pool));
	pool->config = *config;
	pool->timer = NPU_SCHED_NEVER;
	npu_sched_init(&pool->sched, isa, threads);
	pool->sched.features = npu_cpu_features(isa);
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
	atomic_fetch_add_explicit(&pool->changes, 1, memory_order_relaxed);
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
