// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What is particular to submitting through io_uring. */

#include <pthread.h>

#include "kselftest_harness.h"

#include "util.h"

FIXTURE(uring) {
	int fd;
	struct io_uring ring;
	struct queue queue;
	struct job job;
};

FIXTURE_SETUP(uring)
{
	self->fd = device_open();
	ring_init(&self->ring, 0);
	self->queue = queue_create(self->fd);
	job_init(&self->job, &self->queue, 0);
}

FIXTURE_TEARDOWN(uring)
{
	close(self->fd);
}

#define PREPARE() ring_prepare(&self->ring, self->fd, &self->job.args)
#define RESULT() ring_result(&self->ring, NULL)

TEST_F(uring, bad_payloads_are_refused)
{
	PREPARE()->cmd_op = DRM_IOCTL_NPU_QUERY;
	EXPECT_EQ(-ENOTTY, RESULT());
	ring_payload(PREPARE())->pad = 1;
	EXPECT_EQ(-EINVAL, RESULT());
	ring_payload(PREPARE())->size--;
	EXPECT_EQ(-EINVAL, RESULT());
	ring_payload(PREPARE())->size = UINT32_MAX;
	EXPECT_EQ(-E2BIG, RESULT());
	ring_payload(PREPARE())->ptr = BAD_ADDRESS;
	EXPECT_EQ(-EFAULT, RESULT());

	/* This is what follows the struct. */
	self->job.bindings[0].handle = 1;
	ring_payload(PREPARE())->size += 8;
	EXPECT_EQ(-E2BIG, RESULT());
	self->job.bindings[0].handle = 0;
	ring_payload(PREPARE())->size += 8;
	EXPECT_EQ(0, RESULT());
}

TEST_F(uring, a_program_built_with_a_longer_struct_is_understood)
{
	struct io_uring_sqe *sqe = PREPARE();

	sqe->cmd_op += 8 << _IOC_SIZESHIFT;
	ring_payload(sqe)->size += 8;
	EXPECT_EQ(0, RESULT());
}

TEST_F(uring, completes_later_and_reads_its_arguments_at_once)
{
	struct gate gate = gate_create(self->fd);
	struct bo bo = bo_create(self->fd, PAGE);

	job_init(&self->job, &self->queue, cmdbuf_fill(self->fd, 1, 8));
	job_bind(&self->job, bo.handle, 0);
	job_wait_for(&self->job, gate.syncobj, 0);
	PREPARE();
	ASSERT_EQ(1, io_uring_submit(&self->ring));
	memset(&self->job, 0xff, sizeof(self->job));
	EXPECT_EQ(1, queue_state(&self->queue).submitted);
	EXPECT_EQ(0, io_uring_cq_ready(&self->ring));
	gate_open(&gate);
	EXPECT_EQ(0, RESULT());
	EXPECT_EQ(8, bo.map[0]);
}

TEST_F(uring, batch_gets_each_jobs_own_result)
{
	struct job jobs[32];
	uint64_t seq;

	for (int i = 0; i < 32; i++) {
		job_init(&jobs[i], &self->queue, 0);
		jobs[i].args.fault = i == 20 ? NPU_FAULT_ERROR : NPU_FAULT_NONE;
		ring_add(&self->ring, &jobs[i]);
	}
	for (uint64_t i = 0; i < 32; i++) {
		EXPECT_EQ(i < 20 ? 0 : i == 20 ? EIO : ECANCELED, ring_result(&self->ring, &seq));
		EXPECT_EQ(i + 1, seq);
	}
}

TEST_F(uring, no_job_runs_after_a_refused_one)
{
	struct job next;

	self->job.args.flags = 1;
	ring_add(&self->ring, &self->job);
	job_init(&next, &self->queue, 0);
	ring_add(&self->ring, &next);
	EXPECT_EQ(-EINVAL, RESULT());
	EXPECT_EQ(-EILSEQ, RESULT());
	EXPECT_EQ(0, queue_state(&self->queue).submitted);
}

TEST_F(uring, every_kind_of_ring_and_issue_works)
{
	static const unsigned int setups[] = {
		0, IORING_SETUP_SQE128 | IORING_SETUP_CQE32, IORING_SETUP_SQPOLL,
		IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(setups); i++) {
		uint8_t flags = i % 2 ? IOSQE_ASYNC : 0;
		struct io_uring ring;

		ring_init(&ring, setups[i / 2]);
		job_init(&self->job, &self->queue, 0);
		ring_add(&ring, &self->job)->flags = flags;
		EXPECT_EQ(0, ring_result(&ring, NULL));
		ring_prepare(&ring, self->fd, &self->job.args)->flags = flags;
		EXPECT_EQ(-EILSEQ, ring_result(&ring, NULL));
		io_uring_queue_exit(&ring);
	}
}

static void *submit_and_exit(void *ring)
{
	MUST(io_uring_submit(ring) == 2);
	return NULL;
}

TEST_F(uring, results_outlive_the_submitting_thread)
{
	struct gate gate = gate_create(self->fd);
	struct job failing;
	pthread_t thread;

	job_wait_for(&self->job, gate.syncobj, 0);
	ring_add(&self->ring, &self->job);
	job_init(&failing, &self->queue, 0);
	failing.args.fault = NPU_FAULT_ERROR;
	ring_add(&self->ring, &failing);
	ASSERT_EQ(0, pthread_create(&thread, NULL, submit_and_exit, &self->ring));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	gate_open(&gate);
	for (int i = 0; i < 2; i++) {
		uint64_t seq;
		int result = ring_result(&self->ring, &seq);

		EXPECT_EQ(seq == 1 ? 0 : EIO, result);
	}
}

TEST_F(uring, destroying_the_queue_posts_its_cqes)
{
	self->job.args.fault = NPU_FAULT_HANG;
	PREPARE();
	ASSERT_EQ(1, io_uring_submit(&self->ring));
	ASSERT_EQ(0, queue_control(&self->queue, DRM_IOCTL_NPU_QUEUE_DESTROY));
	EXPECT_EQ(ECANCELED, RESULT());
}

TEST_F(uring, job_runs_on_after_the_ring_is_torn_down)
{
	struct gate gate = gate_create(self->fd);

	job_wait_for(&self->job, gate.syncobj, 0);
	ring_add(&self->ring, &self->job);
	ASSERT_EQ(1, io_uring_submit(&self->ring));
	io_uring_queue_exit(&self->ring);
	usleep(100000);
	gate_open(&gate);
	EXPECT_EQ(0, queue_sync(&self->queue));
}

TEST_F(uring, an_exec_posts_the_cqe_early_and_not_as_a_refusal)
{
	struct gate gate = gate_create(self->fd);
	struct io_uring_cqe *cqe;
	int status;

	job_wait_for(&self->job, gate.syncobj, 0);
	if (!fork()) {
		PREPARE();
		MUST(io_uring_submit(&self->ring) == 1);
		_exit(execlp("true", "true", NULL));
	}
	ASSERT_LT(0, wait(&status));
	ASSERT_EQ(0, status);
	ASSERT_EQ(0, io_uring_peek_cqe(&self->ring, &cqe));
	EXPECT_EQ(EINPROGRESS, cqe->res);
	gate_open(&gate);
	EXPECT_EQ(0, queue_sync(&self->queue));
}

TEST_F(uring, enqueue_completes_as_soon_as_the_job_is_accepted)
{
	struct gate gate = gate_create(self->fd);

	job_wait_for(&self->job, gate.syncobj, 0);
	self->job.args.fault = NPU_FAULT_ERROR;
	ring_add(&self->ring, &self->job)->cmd_op = DRM_NPU_URING_ENQUEUE;
	EXPECT_EQ(0, RESULT());
	EXPECT_EQ(0, queue_state(&self->queue).finished);
	PREPARE()->cmd_op = DRM_NPU_URING_ENQUEUE;
	EXPECT_EQ(-EILSEQ, RESULT());

	gate_open(&gate);
	EXPECT_EQ(EIO, queue_sync(&self->queue));
	EXPECT_EQ(0, io_uring_cq_ready(&self->ring));
}

TEST_F(uring, skipping_successes_hides_a_failed_job_but_no_refusal)
{
	self->job.args.fault = NPU_FAULT_ERROR;
	ring_add(&self->ring, &self->job)->flags = IOSQE_CQE_SKIP_SUCCESS;
	ASSERT_EQ(1, io_uring_submit(&self->ring));
	EXPECT_EQ(EIO, queue_sync(&self->queue));
	PREPARE()->flags = IOSQE_CQE_SKIP_SUCCESS;
	EXPECT_EQ(-EILSEQ, RESULT());
}

TEST_HARNESS_MAIN
