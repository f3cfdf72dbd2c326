// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients that check their results, while others fault, abort and are killed. */

#include <signal.h>

#include "kselftest_harness.h"

#include "common/random.h"
#include "util.h"

#define NR_CHECKERS	3
#define NR_VICTIMS	2

/* One queue fills, another copies after it through io_uring, and every word must be right. */
static void check_once(struct rng *rng, struct queue *queues, struct io_uring *ring)
{
	uint32_t count = rng_range(rng, 1, 40000), value = rng_next(rng);
	int fd = queues[0].fd;
	struct bo from = bo_create(fd, 4ULL * count), to = bo_create(fd, 4ULL * count);
	struct job job;

	queue_fill(&queues[0], from.handle, count, value);
	job_init(&job, &queues[1], cmdbuf_copy(fd, count));
	job_bind(&job, from.handle, 0);
	job_bind(&job, to.handle, 0);
	job_after(&job, &queues[0], queues[0].seq);
	ring_add(ring, &job);
	MUST(io_uring_submit(ring) == 1);
	bo_destroy(fd, &from);
	MUST(!cmdbuf_destroy(fd, job.args.cmdbuf));
	MUST(!ring_result(ring, NULL));
	MUST(words_equal(to.map, count, value));
	MUST(words_equal(to.map + count, to.size / 4 - count, 0));
	bo_destroy(fd, &to);
}

static void checker(struct rng *rng, int64_t until)
{
	int fd = device_open();
	struct queue queues[] = { queue_create(fd), queue_create(fd) };
	struct io_uring ring;

	ring_init(&ring, 0);
	do
		check_once(rng, queues, &ring);
	while (now_ns() < until);
}

static void misbehave_once(struct rng *rng, struct io_uring *ring)
{
	struct drm_npu_queue_create args = { .timeout_ms = 5, .priority = rng_range(rng, 0, 2) };
	struct queue queue = queue_create_with(device_open(), args);
	struct bo bo = bo_create(queue.fd, 256 * KIB);
	uint32_t cmdbuf = cmdbuf_fill(queue.fd, bo.size / 4, 0xdead);
	uint32_t syncobj = syncobj_create(queue.fd);
	struct job jobs[8];

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		job_init(&jobs[i], &queue, cmdbuf);
		job_bind(&jobs[i], bo.handle, 0);
		job_signal(&jobs[i], syncobj, i + 1);
		if (!rng_range(rng, 0, 5))
			jobs[i].args.fault = rng_range(rng, NPU_FAULT_ERROR, NPU_FAULT_DELAY);
		ring_add(ring, &jobs[i]);
	}
	MUST(io_uring_submit(ring) == ARRAY_SIZE(jobs));
	if (rng_range(rng, 0, 1))
		queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT);
	bo_destroy(queue.fd, &bo);
	close(queue.fd);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		int result = ring_result(ring, NULL);

		MUST(result >= 0 || result == -ENODEV);
	}
}

static void victim(struct rng *rng, int64_t until)
{
	struct io_uring ring;

	ring_init(&ring, 0);
	for (;;)
		misbehave_once(rng, &ring);
}

static pid_t start(void (*client)(struct rng *, int64_t), struct rng *seeds, int64_t until)
{
	struct rng rng = { rng_next(seeds) };
	pid_t pid = fork();

	MUST(pid >= 0);
	if (!pid) {
		client(&rng, until);
		_exit(0);
	}
	return pid;
}

TEST(results_stay_right_and_nothing_leaks)
{
	struct rng rng = { env_number("NPU_TEST_SEED", 1) };
	int64_t until = now_ns() + 2500 * MS;
	pid_t checkers[NR_CHECKERS], victims[NR_VICTIMS];
	int fd = device_open();

	for (int i = 0; i < NR_CHECKERS; i++)
		checkers[i] = start(checker, &rng, until);
	while (now_ns() < until) {
		for (int i = 0; i < NR_VICTIMS; i++)
			victims[i] = start(victim, &rng, until);
		for (int i = 0; i < NR_VICTIMS; i++) {
			usleep(rng_range(&rng, 0, 150000));
			kill(victims[i], SIGKILL);
			EXPECT_EQ(-SIGKILL, reap(victims[i]));
		}
	}
	for (int i = 0; i < NR_CHECKERS; i++)
		EXPECT_EQ(0, reap(checkers[i]));
	EXPECT_TRUE(EVENTUALLY(device_empty(fd)));
}

TEST_HARNESS_MAIN
