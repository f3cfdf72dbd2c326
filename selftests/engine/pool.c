// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pool's threads: how many there are, and that none of them misses a wake-up. */

#include "kselftest_harness.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "common/random.h"
#include "engine/fill_job.h"
#include "pool/cpu.h"

TEST(threads_follow_the_affinity_mask_unless_told_otherwise)
{
	static const char *const bad[] = { "0", "-1", "two", "2x", "257" };
	char why[200];
	cpu_set_t one;
	u32 threads;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	ASSERT_EQ(0, npu_cpu_choose_threads(0, &threads, why, sizeof(why)));
	EXPECT_EQ(1, threads);
	setenv("NPU_THREADS", "5", 1);
	ASSERT_EQ(0, npu_cpu_choose_threads(0, &threads, why, sizeof(why)));
	EXPECT_EQ(5, threads);
	ASSERT_EQ(0, npu_cpu_choose_threads(3, &threads, why, sizeof(why)));
	EXPECT_EQ(3, threads);
	for (u32 i = 0; i < ARRAY_SIZE(bad); i++) {
		setenv("NPU_THREADS", bad[i], 1);
		EXPECT_EQ(-EINVAL, npu_cpu_choose_threads(0, &threads, why, sizeof(why)));
		EXPECT_NE(NULL, strstr(why, bad[i]));
	}
}

TEST(an_unknown_instruction_set_is_refused_by_name)
{
	char why[200];
	u32 isa;

	setenv("NPU_ISA", "mmx", 1);
	EXPECT_EQ(-EINVAL, npu_cpu_choose_isa(&isa, why, sizeof(why)));
	EXPECT_NE(NULL, strstr(why, "mmx"));
}

struct client {
	struct npu_sched_queue queue;
	struct npu_pool *pool;
	pthread_t thread;
	struct rng rng;
	sem_t ended;
	u32 wrong;
};

static void job_ended(void *context, struct npu_sched *sched, struct npu_sched_job *job)
{
	sem_post(&((struct client *)job->queue)->ended);
}

static bool queue_is_idle(void *arg)
{
	return !((struct client *)arg)->queue.head;
}

/* A lost wake-up leaves a client waiting until the harness gives up. */
static void *client_main(void *arg)
{
	struct client *c = arg;

	for (u32 round = 0; round < 1500; round++) {
		struct fill_job *f = fill_job_new(rng_range(&c->rng, 0, 5));
		u32 how = rng_range(&c->rng, 0, 2);

		f->job.fault_ms = !rng_range(&c->rng, 0, 19);
		f->job.fault = f->job.fault_ms ? NPU_FAULT_DELAY : 0;
		npu_pool_lock(c->pool);
		npu_pool_submit(c->pool, &c->queue, &f->job, npu_pool_now());
		npu_pool_unlock(c->pool);
		if (how) {
			npu_pool_lock(c->pool);
			npu_pool_wait(c->pool, queue_is_idle, c,
				      how == 1 ? NPU_SCHED_NEVER : npu_pool_now() + 1000);
			npu_pool_unlock(c->pool);
		}
		sem_wait(&c->ended);
		c->wrong += f->job.result || f->done != f->program.nr_commands;
		free(f);
	}
	return NULL;
}

TEST(jobs_end_whether_their_submitter_helps_gives_up_or_sleeps)
{
	for (u32 round = 0; round < 6; round++) {
		struct npu_pool_config config = { .threads = round % 3 + 1, .ended = job_ended };
		struct client clients[3] = {};
		u32 nr_clients = round < 3 ? 1 : 3;
		struct npu_pool *pool;
		char why[200];

		ASSERT_EQ(0, npu_pool_create(&config, &pool, why, sizeof(why)));
		for (struct client *c = clients; c < clients + nr_clients; c++) {
			c->pool = pool;
			c->rng.state = round * 3 + (c - clients);
			sem_init(&c->ended, 0, 0);
			ASSERT_EQ(0, npu_sched_queue_init(&c->queue, 0, 60000, 60000));
			ASSERT_EQ(0, pthread_create(&c->thread, NULL, client_main, c));
		}
		for (struct client *c = clients; c < clients + nr_clients; c++) {
			pthread_join(c->thread, NULL);
			EXPECT_EQ(0, c->wrong);
		}
		npu_pool_destroy(pool);
	}
}

TEST_HARNESS_MAIN
