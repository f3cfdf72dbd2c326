// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Queues: creation, order, waits, abort, reset and fairness. */

#include <sched.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "kselftest_harness.h"

#include "util.h"

static int try_create(int fd, struct drm_npu_queue_create args)
{
	return call(fd, DRM_IOCTL_NPU_QUEUE_CREATE, &args);
}

#define TRY_CREATE(fd, ...) try_create(fd, (struct drm_npu_queue_create){ __VA_ARGS__ })

TEST(bad_creations_are_refused)
{
	int fd = device_open();

	EXPECT_EQ(-EINVAL, TRY_CREATE(fd, .flags = 2));
	EXPECT_EQ(-EINVAL, TRY_CREATE(fd, .priority = NPU_QUEUE_HIGH + 1));
	EXPECT_EQ(-EINVAL, TRY_CREATE(fd, .eventfd = eventfd(0, 0)));
	EXPECT_EQ(-EINVAL, TRY_CREATE(fd, .flags = DRM_NPU_QUEUE_EVENTFD, .eventfd = fd));
	EXPECT_EQ(-EBADF, TRY_CREATE(fd, .flags = DRM_NPU_QUEUE_EVENTFD, .eventfd = -1));
}

TEST(high_priority_needs_cap_sys_nice)
{
	int fd = device_open();

	EXPECT_EQ(0, TRY_CREATE(fd, .priority = NPU_QUEUE_HIGH));
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(-EACCES, TRY_CREATE(fd, .priority = NPU_QUEUE_HIGH));
	EXPECT_EQ(0, TRY_CREATE(fd, .priority = NPU_QUEUE_LOW));
}

TEST(controls_refuse_padding_and_unknown_ids)
{
	static const unsigned long requests[] = {
		DRM_IOCTL_NPU_QUEUE_WAIT, DRM_IOCTL_NPU_QUEUE_ABORT, DRM_IOCTL_NPU_QUEUE_RESET,
		DRM_IOCTL_NPU_QUEUE_DESTROY,
	};
	struct queue queue = queue_create(device_open());

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		/* It starts like the others' struct. */
		struct drm_npu_queue_wait args = { .queue = queue.id, .pad = 1 };

		EXPECT_EQ(-EINVAL, call(queue.fd, requests[i], &args));
		args = (struct drm_npu_queue_wait){ .queue = NO_SUCH_ID };
		EXPECT_EQ(-ENOENT, call(queue.fd, requests[i], &args));
		args.queue = queue.id;
		EXPECT_EQ(0, call(queue.fd, requests[i], &args));
	}
	EXPECT_EQ(-ENOENT, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_DESTROY));
}

TEST(jobs_run_in_order)
{
	int fd = device_open();
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);

	queue_stage(&queue, NPU_FAULT_DELAY, 30);
	for (uint32_t count = 300; count; count--)
		queue_fill(&queue, bo.handle, count, count);
	ASSERT_EQ(0, queue_sync(&queue));
	for (uint32_t i = 0; i < 300; i++)
		ASSERT_EQ(i + 1, bo.map[i]);
}

TEST(queues_run_concurrently)
{
	int fd = device_open();
	struct queue slow = queue_create(fd), quick = queue_create(fd);

	queue_stage(&slow, NPU_FAULT_DELAY, FOREVER_MS);
	queue_fill(&quick, bo_create(fd, PAGE).handle, 1, 1);
	EXPECT_EQ(0, queue_sync(&quick));
	EXPECT_EQ(0, queue_state(&slow).finished);
}

TEST(expired_wait_gives_etime_and_the_state)
{
	struct queue queue = queue_create(device_open());
	struct drm_npu_queue_wait state;
	int64_t start;

	queue_stage(&queue, NPU_FAULT_NONE, 0);
	ASSERT_EQ(0, queue_sync(&queue));
	queue_stage(&queue, NPU_FAULT_DELAY, FOREVER_MS);
	EXPECT_EQ(-ETIME, queue_wait(&queue, 2, 0, &state));
	start = now_ns();
	EXPECT_EQ(-ETIME, queue_wait(&queue, 2, 40, &state));
	EXPECT_GE(now_ns() - start, 40 * MS);
	EXPECT_EQ(2, state.submitted);
	EXPECT_EQ(1, state.finished);
	EXPECT_EQ(0, state.error);
	state.timeout_ns = INT64_MIN;
	EXPECT_EQ(-ETIME, call(queue.fd, DRM_IOCTL_NPU_QUEUE_WAIT, &state));
	EXPECT_EQ(0, queue_wait(&queue, 1, 0, &state));
	EXPECT_EQ(-EINVAL, queue_wait(&queue, 3, 0, &state));
}

static sig_atomic_t nr_signals;

static void count_signal(int number)
{
	nr_signals++;
}

TEST(signals_cause_no_errors)
{
	struct itimerval timer = { .it_interval.tv_usec = 10000, .it_value.tv_usec = 10000 };
	struct sigaction action = { .sa_handler = count_signal };
	int fd = device_open();
	struct queue queue = queue_create(fd);
	struct drm_npu_queue_wait state = { .queue = queue.id, .timeout_ns = INT64_MAX };

	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &timer, NULL));
	for (int i = 0; i < 4; i++)
		queue_fill(&queue, bo_create(fd, 8 * MIB).handle, 1, 1);
	queue_stage(&queue, NPU_FAULT_DELAY, 300);
	state.seq = queue.seq;
	nr_signals = 0;
	EXPECT_EQ(0, call(fd, DRM_IOCTL_NPU_QUEUE_WAIT, &state));
	EXPECT_EQ(queue.seq, state.finished);
	EXPECT_GT(nr_signals, 0);

	queue_stage(&queue, NPU_FAULT_DELAY, FOREVER_MS);
	EXPECT_EQ(-ETIME, queue_wait(&queue, queue.seq, 100, &state));
}

TEST(eventfd_tells_of_ended_jobs)
{
	struct pollfd event = { .fd = eventfd(0, 0), .events = POLLIN };
	struct drm_npu_queue_create args = { .flags = DRM_NPU_QUEUE_EVENTFD, .eventfd = event.fd };
	struct queue queue = queue_create_with(device_open(), args);

	queue_stage(&queue, NPU_FAULT_DELAY, FOREVER_MS);
	EXPECT_EQ(0, poll(&event, 1, 20));
	ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT));
	EXPECT_EQ(1, poll(&event, 1, PATIENCE_MS));
	EXPECT_EQ(1, queue_state(&queue).finished);
}

TEST(abort_leaves_an_idle_queue_alone)
{
	struct queue queue = queue_create(device_open());

	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT));
		queue_stage(&queue, NPU_FAULT_DELAY, 5);
		ASSERT_EQ(0, queue_sync(&queue));
	}
}

TEST(abort_stops_a_running_job_and_reset_heals)
{
	int fd = device_open();
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);

	queue_hog(&queue);
	queue_fill(&queue, bo.handle, 1, 1);
	ASSERT_TRUE(EVENTUALLY(device_fdinfo(fd, "drm-engine-npu:") > 0));
	EXPECT_EQ(-EBUSY, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_RESET));
	ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT));
	EXPECT_EQ(ECANCELED, queue_sync(&queue));
	EXPECT_EQ(1, queue_state(&queue).error_seq);
	queue_fill(&queue, bo.handle, 1, 2);
	EXPECT_EQ(ECANCELED, queue_sync(&queue));
	EXPECT_EQ(0, bo.map[0]);

	ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_RESET));
	EXPECT_EQ(0, queue_state(&queue).error_seq);
	queue_fill(&queue, bo.handle, 1, 3);
	EXPECT_EQ(0, queue_sync(&queue));
	EXPECT_EQ(3, bo.map[0]);
}

TEST(huge_job_does_not_hold_up_a_small_one)
{
	struct queue huge = queue_create(device_open()), small = queue_create(device_open());
	struct bo bo = bo_create(small.fd, PAGE);

	queue_hog(&huge);
	for (uint32_t i = 1; i <= 10; i++) {
		queue_fill(&small, bo.handle, 1, i);
		ASSERT_EQ(0, queue_sync(&small));
		ASSERT_EQ(i, bo.map[0]);
	}
	EXPECT_EQ(0, queue_state(&huge).finished);
}

static uint64_t busy_ns(const struct queue *queue)
{
	return device_fdinfo(queue->fd, "drm-engine-npu:");
}

/*
 * The weights are 16 and 1. There is a high queue for each thread, since a thread that finds all of
 * them waiting for the last task of a command rightly serves the low one.
 */
TEST(priorities_share_the_time_and_starve_nobody)
{
	struct drm_npu_queue_create args = { .priority = NPU_QUEUE_LOW };
	struct queue low = queue_create_with(device_open(), args);
	uint32_t count = device_query(low.fd).threads;
	struct queue *high = calloc(count, sizeof(*high));
	uint64_t high_start, low_start;
	int fd = device_open();

	args.priority = NPU_QUEUE_HIGH;
	for (uint32_t i = 0; i < count; i++)
		high[i] = queue_create_with(fd, args);
	queues_hog(high, count);
	queue_hog(&low);
	ASSERT_TRUE(EVENTUALLY(busy_ns(&low) && busy_ns(high)));
	high_start = busy_ns(high);
	low_start = busy_ns(&low);
	EXPECT_TRUE(EVENTUALLY(busy_ns(&low) > low_start && busy_ns(high) - high_start > 500 * MS &&
			       (busy_ns(high) - high_start) / count >
			       4 * (busy_ns(&low) - low_start)));
	EXPECT_EQ(0, queue_state(high).finished);
	EXPECT_EQ(0, queue_state(&low).finished);
	free(high);
}

/* Does a wait of 100 ms for an endless job expire, and no sooner? */
static bool wait_keeps_its_limit(const struct queue *queue)
{
	struct drm_npu_queue_wait state;
	int64_t start = now_ns();

	return queue_wait(queue, 1, 100, &state) == -ETIME && now_ns() - start >= 100 * MS;
}

TEST(a_time_limit_is_on_the_clock_of_the_callers_time_namespace)
{
	static const char *const offsets[] = { "monotonic 100000 0", "monotonic -1 0" };
	struct queue queue = queue_create(device_open());

	queue_stage(&queue, NPU_FAULT_DELAY, PATIENCE_MS);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		pid_t child;

		/* A kernel without time namespaces has only the one clock to test. */
		if (!access("/proc/self/ns/time", F_OK)) {
			ASSERT_EQ(0, unshare(CLONE_NEWTIME));
			ASSERT_EQ(0, write_text(offsets[i], "/proc/self/timens_offsets"));
		}
		child = fork();
		if (!child)
			_exit(!wait_keeps_its_limit(&queue));
		EXPECT_EQ(0, reap(child));
	}
}

TEST_HARNESS_MAIN
