// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whatever goes away with jobs in flight, every fence signals and nothing leaks. */

#include <signal.h>

#include "kselftest_harness.h"

#include "util.h"

/* A job that never ends by itself, holds a buffer, and signals @syncobj. */
static void prepare_endless(struct job *job, struct queue *queue, uint32_t syncobj)
{
	struct bo bo = bo_create(queue->fd, MIB);

	MUST(!munmap(bo.map, bo.size));
	job_init(job, queue, cmdbuf_fill(queue->fd, 1, 1));
	job_bind(job, bo.handle, 0);
	job_signal(job, syncobj, 0);
	job->args.fault = NPU_FAULT_DELAY;
	job->args.fault_ms = FOREVER_MS;
}

static int sync_file_of(int fd, uint32_t syncobj)
{
	int sync_file;

	return drmSyncobjExportSyncFile(fd, syncobj, &sync_file) ? -1 : sync_file;
}

TEST(job_holds_all_that_it_uses)
{
	int fd = device_open();
	struct bo from = bo_create(fd, PAGE), to = bo_create(fd, PAGE);
	struct queue queue = queue_create(fd);
	struct gate gate = gate_create(fd);
	struct job job;

	from.map[0] = 42;
	job_init(&job, &queue, cmdbuf_copy(fd, 1));
	job_bind(&job, from.handle, 0);
	job_bind(&job, to.handle, 0);
	job_wait_for(&job, gate.syncobj, 0);
	job_signal(&job, syncobj_create(fd), 1);
	ASSERT_EQ(0, job_submit(&job));
	bo_destroy(fd, &from);
	ASSERT_EQ(0, cmdbuf_destroy(fd, job.args.cmdbuf));
	ASSERT_EQ(0, drmSyncobjDestroy(fd, gate.syncobj));
	ASSERT_EQ(0, drmSyncobjDestroy(fd, job.out[0].handle));
	EXPECT_TRUE(EVENTUALLY(device_query(fd).memory_used == PAGE + PAGE));

	gate_open(&gate);
	ASSERT_EQ(0, queue_sync(&queue));
	EXPECT_EQ(42, to.map[0]);
	EXPECT_EQ(PAGE, device_query(fd).memory_used);
}

TEST(closing_the_file_cancels_its_jobs)
{
	struct queue queue = queue_create(device_open());
	uint32_t syncobj = syncobj_create(queue.fd);
	int watcher = device_open(), sync_file;
	struct job job;

	queue_hog(&queue);
	prepare_endless(&job, &queue, syncobj);
	ASSERT_EQ(0, job_submit(&job));
	sync_file = sync_file_of(queue.fd, syncobj);
	EXPECT_EQ(0, sync_file_status(sync_file));
	close(queue.fd);
	EXPECT_TRUE(EVENTUALLY(sync_file_status(sync_file) == -ECANCELED));
	EXPECT_TRUE(EVENTUALLY(device_empty(watcher)));
}

TEST(ring_teardown_lets_go_of_the_file)
{
	struct queue queue = queue_create(device_open());
	int watcher = device_open();
	struct io_uring ring;
	struct job job;

	ring_init(&ring, 0);
	prepare_endless(&job, &queue, syncobj_create(queue.fd));
	ring_add(&ring, &job);
	ASSERT_EQ(1, io_uring_submit(&ring));
	close(queue.fd);
	EXPECT_FALSE(device_empty(watcher));
	io_uring_queue_exit(&ring);
	EXPECT_TRUE(EVENTUALLY(device_empty(watcher)));
}

static void wait_to_be_killed(int shared)
{
	struct queue queue = queue_create(device_open());
	struct io_uring ring;
	uint32_t syncobj;
	struct job job;

	MUST(!drmSyncobjFDToHandle(queue.fd, shared, &syncobj));
	ring_init(&ring, 0);
	queue_hog(&queue);
	prepare_endless(&job, &queue, syncobj);
	ring_add(&ring, &job);
	MUST(io_uring_submit(&ring) == 1);
	_exit(queue_sync(&queue));
}

TEST(sigkill_cancels_jobs_and_frees_memory)
{
	int fd = device_open(), shared, sync_file = -1;
	uint32_t syncobj = syncobj_create(fd);
	pid_t pid;

	ASSERT_EQ(0, drmSyncobjHandleToFD(fd, syncobj, &shared));
	pid = fork();
	if (!pid)
		wait_to_be_killed(shared);
	EXPECT_TRUE(EVENTUALLY((sync_file = sync_file_of(fd, syncobj)) >= 0));
	ASSERT_EQ(0, kill(pid, SIGKILL));
	EXPECT_EQ(-SIGKILL, reap(pid));
	EXPECT_TRUE(EVENTUALLY(sync_file_status(sync_file) == -ECANCELED));
	EXPECT_TRUE(EVENTUALLY(device_empty(fd)));
}

TEST(fork_shares_buffers_and_disturbs_no_job)
{
	int fd = device_open();
	struct queue queue = queue_create(fd);
	struct gate gate = gate_create(fd);
	struct bo bo = bo_create(fd, PAGE);
	struct io_uring ring;
	struct job job;
	pid_t pid;

	ring_init(&ring, 0);
	job_init(&job, &queue, cmdbuf_copy(fd, 1));
	job_bind(&job, bo.handle, 0);
	job_bind(&job, bo.handle, 4);
	job_wait_for(&job, gate.syncobj, 0);
	ring_add(&ring, &job);
	ASSERT_EQ(1, io_uring_submit(&ring));
	bo.map[0] = 1;

	pid = fork();
	if (!pid) {
		bo.map[0] = 77;
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));
	gate_open(&gate);
	EXPECT_EQ(0, ring_result(&ring, NULL));
	EXPECT_EQ(77, bo.map[1]);
}

TEST_HARNESS_MAIN
