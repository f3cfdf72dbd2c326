// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Fail each allocation and each user copy of each call in turn. Needs fault injection. */

#include <sys/eventfd.h>

#include "kselftest_harness.h"

#include "util.h"

#define DEBUGFS "/sys/kernel/debug"

FIXTURE(nomem) {
	int fd, fail_nth;
	struct queue queue;
	struct bo bo;
};

static void spare_sleeping_allocations(const char *answer)
{
	MUST(!write_text(answer, DEBUGFS "/failslab/ignore-gfp-wait"));
	MUST(!write_text(answer, DEBUGFS "/fail_page_alloc/ignore-gfp-wait"));
	MUST(!write_text(answer, DEBUGFS "/fail_page_alloc/ignore-gfp-highmem"));
}

FIXTURE_SETUP(nomem)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		ASSERT_EQ(0, write_text("0", DEBUGFS "/%s/verbose", kinds[i]));
	ASSERT_EQ(0, write_text("0", DEBUGFS "/fail_page_alloc/min-order"));
	spare_sleeping_allocations("N");
	self->fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	ASSERT_GE(self->fail_nth, 0);
	self->fd = device_open();
	self->queue = queue_create(self->fd);
	self->bo = bo_create(self->fd, PAGE);
}

/* After all that the file still works, and closing it frees everything. */
FIXTURE_TEARDOWN(nomem)
{
	spare_sleeping_allocations("Y");
	self->queue.seq = queue_state(&self->queue).submitted;
	queue_fill(&self->queue, self->bo.handle, 1, 99);
	EXPECT_EQ(0, queue_sync(&self->queue));
	EXPECT_EQ(99, self->bo.map[0]);
	bo_destroy(self->fd, &self->bo);
	close(self->fd);
	self->fd = device_open();
	EXPECT_TRUE(EVENTUALLY(device_empty(self->fd)));
}

static void arm(int fail_nth, int nth)
{
	char text[16];

	MUST(pwrite(fail_nth, text, sprintf(text, "%d", nth), 0) > 0);
}

/* Has the fault struck? Reading the count copies to userspace, so it may strike here. */
static bool disarm(int fail_nth)
{
	char text[16] = {};
	bool struck = pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && !atoi(text);

	while (pwrite(fail_nth, "0", 1, 0) != 1)
		MUST(errno == EFAULT);
	return struck;
}

/* Run @before and @attempt until no fault is left to strike. Some must give ENOMEM. */
#define FAIL_EACH(before, attempt) \
	do { \
		int refusals = 0, ret; \
		bool struck = true; \
		for (int nth = 1; struck; nth++) { \
			before; \
			arm(self->fail_nth, nth); \
			ret = (attempt); \
			struck = disarm(self->fail_nth); \
			EXPECT_TRUE(!ret || (struck && (ret == -ENOMEM || ret == -EFAULT))) \
				TH_LOG("fault %d gave %d", nth, ret); \
			refusals += ret == -ENOMEM; \
		} \
		EXPECT_GT(refusals, 0); \
	} while (0)

static int open_and_close(void)
{
	int fd = open(getenv("NPU_DEVICE"), O_RDWR);

	return fd < 0 ? -errno : close(fd);
}

TEST_F(nomem, a_failed_open_gives_enomem)
{
	FAIL_EACH(, open_and_close());
}

TEST_F(nomem, a_failed_buffer_creation_takes_no_memory)
{
	struct drm_npu_bo_create args;

	FAIL_EACH(args = (struct drm_npu_bo_create){ .size = 7 * PAGE },
		  call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args));
}

/* Else a moment's shortage leaves the rest of a buffer in more runs than a device can map. */
TEST_F(nomem, the_longest_runs_are_tried_again_after_a_failure)
{
	struct drm_npu_bo_create args = { .size = 64 * MIB };
	char left[16] = {};

	ASSERT_EQ(0, write_text("10", DEBUGFS "/fail_page_alloc/min-order"));
	ASSERT_EQ(0, write_text("2", DEBUGFS "/fail_page_alloc/times"));
	ASSERT_EQ(0, write_text("100", DEBUGFS "/fail_page_alloc/probability"));
	EXPECT_EQ(0, call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	ASSERT_EQ(0, write_text("0", DEBUGFS "/fail_page_alloc/probability"));
	ASSERT_GT(read_text(left, sizeof(left), DEBUGFS "/fail_page_alloc/times"), 0);
	EXPECT_STREQ("0\n", left);
}

static int export_and_close(int fd, uint32_t handle, uint32_t flags)
{
	struct drm_prime_handle args = { .handle = handle, .flags = flags };
	int ret = call(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args);

	return ret ?: close(args.fd);
}

TEST_F(nomem, a_failed_export_leaves_no_descriptor)
{
	int first_free = dup(self->fd);
	struct drm_npu_bo_create args;

	close(first_free);
	for (uint32_t flags = 0; flags <= DRM_RDWR; flags += DRM_RDWR)
		FAIL_EACH((args = (struct drm_npu_bo_create){ .size = 1 },
			   MUST(!call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args))),
			  export_and_close(self->fd, args.handle, flags));
	/* The core leaves the fd open if only the last copy fails. */
	closefrom(first_free);
}

static int import_and_close(int fd, int dmabuf)
{
	struct drm_prime_handle args = { .fd = dmabuf };

	return call(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args) ?:
	       drmCloseBufferHandle(fd, args.handle) ? -errno : 0;
}

TEST_F(nomem, a_failed_import_leaves_the_dma_buf_usable)
{
	int other = device_open_other();
	int dmabuf = bo_export(other, bo_create(other, 3 * PAGE).handle, DRM_RDWR);

	FAIL_EACH(, import_and_close(self->fd, dmabuf));
}

TEST_F(nomem, a_failed_queue_creation_leaves_the_file_usable)
{
	struct drm_npu_queue_create args = {
		.flags = DRM_NPU_QUEUE_EVENTFD,
		.eventfd = eventfd(0, 0),
	};
	int fd = -1;

	/* A new file each time, whose table of ids has yet to be allocated. */
	FAIL_EACH((close(fd), fd = device_open()), call(fd, DRM_IOCTL_NPU_QUEUE_CREATE, &args));
}

TEST_F(nomem, a_failed_cmdbuf_creation_leaves_the_file_usable)
{
	struct npu_cmd_fill fill = fill_command(0, 1, 1);
	struct drm_npu_cmdbuf_create args = { (uintptr_t)&fill, sizeof(fill), 1 };
	int fd = -1;

	FAIL_EACH((close(fd), fd = device_open()), call(fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
}

/* However the last attempt ended, an accepted job finishes, and then writes the buffer no more. */
static void finish_job(struct queue *queue)
{
	queue->seq = queue_state(queue).submitted;
	MUST(!queue_sync(queue) && !queue_control(queue, DRM_IOCTL_NPU_QUEUE_DESTROY));
}

/* On a new queue, a job with one of everything; a norm, since that needs scratch. */
static void prepare_job(FIXTURE_DATA(nomem) * self, struct queue *queue, struct job *job)
{
	struct npu_cmd_norm norm = {
		.header = { NPU_OP_NORM, sizeof(norm) },
		.axes = 1,
		.x = { .dtype = NPU_DTYPE_F32, .rank = 1, .dims = { 8 }, .strides = { 1 } },
	};
	uint32_t signalled;

	if (queue->id)
		finish_job(queue);
	norm.y = norm.x;
	*queue = queue_create(self->fd);
	queue_stage(&self->queue, NPU_FAULT_DELAY, 5);
	MUST(!drmSyncobjCreate(self->fd, DRM_SYNCOBJ_CREATE_SIGNALED, &signalled));
	job_init(job, queue, cmdbuf_create(self->fd, &norm, sizeof(norm), 1));
	job_bind(job, self->bo.handle, 0);
	job_after(job, &self->queue, self->queue.seq);
	job_wait_for(job, signalled, 0);
	job_signal(job, syncobj_create(self->fd), 1);
	job_signal(job, syncobj_create(self->fd), 2);
}

/* A refusal for want of memory changes nothing. */
static int unchanged_if_refused(struct job *job, int ret)
{
	if (ret == -ENOMEM) {
		MUST(!queue_state(job->queue).submitted);
		MUST(syncobj_wait(job->queue->fd, job->out[0].handle, 1, 0) == -EINVAL);
	}
	return ret;
}

TEST_F(nomem, a_failed_submit_changes_nothing)
{
	struct queue queue = {};
	struct job job;

	FAIL_EACH(prepare_job(self, &queue, &job), unchanged_if_refused(&job, job_submit(&job)));
	finish_job(&queue);
}

/* It waits without a system call, in which the fault could strike instead. */
static int submit_by_ring(struct io_uring *ring)
{
	struct io_uring_cqe *cqe;
	int ret = io_uring_submit(ring);

	if (ret < 0)
		return ret == -EAGAIN ? -ENOMEM : ret;
	while (io_uring_peek_cqe(ring, &cqe))
		continue;
	return cqe->res;
}

static void prepare_ring(struct io_uring *ring, struct job *job)
{
	if (ring->ring_fd)
		io_uring_queue_exit(ring);
	ring_init(ring, 0);
	ring_add(ring, job);
}

TEST_F(nomem, a_failed_sqe_gets_a_negative_cqe)
{
	struct io_uring ring = {};
	struct queue queue = {};
	struct job job;

	FAIL_EACH((prepare_job(self, &queue, &job), prepare_ring(&ring, &job)),
		  unchanged_if_refused(&job, submit_by_ring(&ring)));
	finish_job(&queue);
	io_uring_queue_exit(&ring);
}

static int get_and_close_sync_file(const struct queue *queue)
{
	struct drm_npu_queue_fence args = { .queue = queue->id, .seq = 1 };
	int ret = call(queue->fd, DRM_IOCTL_NPU_QUEUE_FENCE, &args);

	if (!ret)
		close(args.fd);
	return ret;
}

TEST_F(nomem, a_failed_request_for_a_sync_file_leaves_the_file_usable)
{
	queue_stage(&self->queue, NPU_FAULT_NONE, 0);
	ASSERT_EQ(0, queue_sync(&self->queue));
	FAIL_EACH(, get_and_close_sync_file(&self->queue));
}

TEST_HARNESS_MAIN
