// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Order between queues, files and drivers. */

#include <linux/dma-buf.h>

#include "kselftest_harness.h"

#include "util.h"

/* vgem's own ioctls, whose header is not installed. */
struct vgem_fence_attach {
	uint32_t handle, flags, fence, pad;
};

struct vgem_fence_signal {
	uint32_t fence, flags;
};

#define VGEM_FENCE_ATTACH	DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_SIGNAL	DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_fence_signal)

FIXTURE(order) {
	int fd;
	struct queue first, second;
	struct bo bo;
	/* Of the second queue: it writes 2 to the buffer. */
	struct job job;
};

FIXTURE_SETUP(order)
{
	self->fd = device_open();
	self->first = queue_create(self->fd);
	self->second = queue_create(self->fd);
	self->bo = bo_create(self->fd, PAGE);
	job_init(&self->job, &self->second, cmdbuf_fill(self->fd, 1, 2));
	job_bind(&self->job, self->bo.handle, 0);
}

FIXTURE_TEARDOWN(order)
{
	close(self->fd);
}

static bool held_back(const struct queue *queue)
{
	struct drm_npu_queue_wait state;

	return queue_wait(queue, 1, 50, &state) == -ETIME;
}

static struct gate hold_back(struct queue *queue)
{
	struct gate gate = gate_create(queue->fd);
	struct job job;

	job_init(&job, queue, 0);
	job_wait_for(&job, gate.syncobj, 0);
	MUST(!job_submit(&job));
	return gate;
}

TEST_F(order, after_waits_for_the_job)
{
	struct gate gate = hold_back(&self->first);

	queue_fill(&self->first, self->bo.handle, 2, 1);
	queue_stage(&self->first, NPU_FAULT_DELAY, FOREVER_MS);
	job_after(&self->job, &self->first, 2);
	ASSERT_EQ(0, job_submit(&self->job));
	EXPECT_TRUE(held_back(&self->second));
	gate_open(&gate);
	EXPECT_EQ(0, queue_sync(&self->second));
	EXPECT_EQ(2, self->bo.map[0]);
	EXPECT_EQ(1, self->bo.map[1]);
}

TEST_F(order, after_a_job_that_will_fail_is_cancelled)
{
	struct gate gate = hold_back(&self->first);

	queue_stage(&self->first, NPU_FAULT_ERROR, 0);
	job_after(&self->job, &self->first, 2);
	ASSERT_EQ(0, job_submit(&self->job));
	gate_open(&gate);
	EXPECT_EQ(ECANCELED, queue_sync(&self->second));
	EXPECT_EQ(0, self->bo.map[0]);
}

TEST_F(order, after_a_job_that_has_failed_is_cancelled_until_the_reset)
{
	queue_stage(&self->first, NPU_FAULT_NONE, 0);
	queue_stage(&self->first, NPU_FAULT_ERROR, 0);
	ASSERT_EQ(EIO, queue_sync(&self->first));

	job_after(&self->job, &self->first, 1);
	ASSERT_EQ(0, job_submit(&self->job));
	EXPECT_EQ(0, queue_sync(&self->second));
	self->job.args.seq++;
	self->job.after[0].seq = 2;
	ASSERT_EQ(0, job_submit(&self->job));
	EXPECT_EQ(ECANCELED, queue_sync(&self->second));

	ASSERT_EQ(0, queue_control(&self->first, DRM_IOCTL_NPU_QUEUE_RESET));
	ASSERT_EQ(0, queue_control(&self->second, DRM_IOCTL_NPU_QUEUE_RESET));
	self->job.args.seq++;
	ASSERT_EQ(0, job_submit(&self->job));
	EXPECT_EQ(0, queue_sync(&self->second));
}

TEST_F(order, after_a_destroyed_queue_is_cancelled)
{
	hold_back(&self->first);
	job_after(&self->job, &self->first, 1);
	ASSERT_EQ(0, job_submit(&self->job));
	ASSERT_EQ(0, queue_control(&self->first, DRM_IOCTL_NPU_QUEUE_DESTROY));
	EXPECT_EQ(ECANCELED, queue_sync(&self->second));
}

TEST_F(order, timeline_orders_but_carries_no_error)
{
	uint32_t timeline = syncobj_create(self->fd);
	struct gate gate = hold_back(&self->first);
	uint64_t point = 0;
	struct job job;

	job_init(&job, &self->first, 0);
	job.args.fault = NPU_FAULT_ERROR;
	job_signal(&job, timeline, 10);
	ASSERT_EQ(0, job_submit(&job));
	job_wait_for(&self->job, timeline, 7);
	job_signal(&self->job, timeline, 1ULL << 40);
	ASSERT_EQ(0, job_submit(&self->job));
	EXPECT_TRUE(held_back(&self->second));
	EXPECT_EQ(-ETIME, syncobj_wait(self->fd, timeline, 10, 0));

	gate_open(&gate);
	EXPECT_EQ(0, syncobj_wait(self->fd, timeline, 1ULL << 40, PATIENCE_MS));
	EXPECT_EQ(2, self->bo.map[0]);
	EXPECT_EQ(0, queue_sync(&self->second));
	EXPECT_EQ(0, drmSyncobjQuery(self->fd, &timeline, &point, 1));
	EXPECT_EQ(1ULL << 40, point);
}

TEST_F(order, all_waits_must_be_met)
{
	struct gate gates[] = { gate_create(self->fd), gate_create(self->fd) };

	job_wait_for(&self->job, gates[0].syncobj, 0);
	job_wait_for(&self->job, gates[1].syncobj, 0);
	ASSERT_EQ(0, job_submit(&self->job));
	gate_open(&gates[0]);
	EXPECT_TRUE(held_back(&self->second));
	gate_open(&gates[1]);
	EXPECT_EQ(0, queue_sync(&self->second));
}

TEST_F(order, another_drivers_fence_holds_a_job_back_only_if_named)
{
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_RW };
	struct vgem_fence_attach attach = { .flags = 1 };
	uint32_t syncobj = syncobj_create(self->fd), shared;
	struct vgem_fence_signal signal = {};
	int vgem = vgem_open(), dmabuf;

	if (vgem < 0)
		SKIP(return, "the kernel has no vgem");
	attach.handle = vgem_create(vgem, PAGE);
	dmabuf = bo_export(vgem, attach.handle, DRM_RDWR);
	shared = bo_import(self->fd, dmabuf);
	ASSERT_EQ(0, call(vgem, VGEM_FENCE_ATTACH, &attach));
	ASSERT_EQ(0, call(dmabuf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	ASSERT_EQ(0, drmSyncobjImportSyncFile(self->fd, syncobj, export.fd));
	job_wait_for(&self->job, syncobj, 0);
	ASSERT_EQ(0, job_submit(&self->job));
	queue_fill(&self->first, shared, 1, 1);
	EXPECT_EQ(0, queue_sync(&self->first));
	EXPECT_TRUE(held_back(&self->second));

	signal.fence = attach.fence;
	ASSERT_EQ(0, call(vgem, VGEM_FENCE_SIGNAL, &signal));
	EXPECT_EQ(0, queue_sync(&self->second));
	EXPECT_EQ(2, self->bo.map[0]);
}

TEST_F(order, abort_ends_a_wait)
{
	hold_back(&self->first);
	ASSERT_EQ(0, queue_control(&self->first, DRM_IOCTL_NPU_QUEUE_ABORT));
	EXPECT_EQ(ECANCELED, queue_sync(&self->first));
}

TEST_F(order, poison_ends_a_wait)
{
	queue_stage(&self->first, NPU_FAULT_DELAY, 50);
	queue_stage(&self->first, NPU_FAULT_ERROR, 0);
	hold_back(&self->first);
	EXPECT_EQ(EIO, queue_sync(&self->first));
}

TEST_F(order, deadline_ends_a_wait_and_counts_from_the_head_of_the_queue)
{
	struct drm_npu_queue_create args = { .deadline_ms = 300 };
	struct queue queue = queue_create_with(self->fd, args);
	int64_t start = now_ns();

	queue_stage(&queue, NPU_FAULT_DELAY, 100);
	hold_back(&queue);
	EXPECT_EQ(ETIMEDOUT, queue_sync(&queue));
	EXPECT_EQ(2, queue_state(&queue).error_seq);
	EXPECT_GE(now_ns() - start, 400 * MS);
}

TEST_F(order, deadline_spares_a_wait_for_our_own_job)
{
	struct drm_npu_queue_create args = { .deadline_ms = 20 };
	struct queue queue = queue_create_with(self->fd, args);
	struct job job;

	queue_stage(&self->first, NPU_FAULT_DELAY, 200);
	job_init(&job, &queue, 0);
	job_after(&job, &self->first, 1);
	ASSERT_EQ(0, job_submit(&job));
	EXPECT_EQ(0, queue_sync(&queue));
}

/* What fence_status() gives for a refusal. No sync_file has such a status. */
#define REFUSED(error) (-(error) - 1000)

static int fence_status(int fd, struct drm_npu_queue_fence args)
{
	int ret = call(fd, DRM_IOCTL_NPU_QUEUE_FENCE, &args);

	if (ret)
		return REFUSED(-ret);
	ret = sync_file_status(args.fd);
	close(args.fd);
	return ret;
}

#define FENCE_STATUS(...) fence_status(self->fd, (struct drm_npu_queue_fence){ __VA_ARGS__ })

TEST_F(order, a_submitted_job_gives_a_sync_file_with_its_result)
{
	struct drm_npu_queue_fence early = { .queue = self->first.id, .seq = 2 };
	struct gate gate = gate_create(self->fd);
	struct job job;

	queue_stage(&self->first, NPU_FAULT_NONE, 0);
	ASSERT_EQ(0, queue_sync(&self->first));
	job_init(&job, &self->first, 0);
	job.args.fault = NPU_FAULT_ERROR;
	job_wait_for(&job, gate.syncobj, 0);
	ASSERT_EQ(0, job_submit(&job));
	queue_stage(&self->first, NPU_FAULT_NONE, 0);
	ASSERT_EQ(0, call(self->fd, DRM_IOCTL_NPU_QUEUE_FENCE, &early));
	EXPECT_EQ(FD_CLOEXEC, fcntl(early.fd, F_GETFD));
	EXPECT_EQ(0, FENCE_STATUS(.queue = self->first.id, .seq = 2));

	gate_open(&gate);
	EXPECT_EQ(EIO, queue_sync(&self->first));
	EXPECT_EQ(-EIO, sync_file_status(early.fd));
	EXPECT_EQ(1, FENCE_STATUS(.queue = self->first.id, .seq = 1));
	EXPECT_EQ(-EIO, FENCE_STATUS(.queue = self->first.id, .seq = 2));
	EXPECT_EQ(-ECANCELED, FENCE_STATUS(.queue = self->first.id, .seq = 3));
	EXPECT_EQ(1, FENCE_STATUS());
	EXPECT_EQ(-ETIMEDOUT, FENCE_STATUS(.error = ETIMEDOUT));
}

TEST_F(order, bad_requests_for_a_sync_file_are_refused)
{
	uint32_t id = self->first.id;

	queue_stage(&self->first, NPU_FAULT_NONE, 0);
	EXPECT_EQ(REFUSED(ENOENT), FENCE_STATUS(.queue = NO_SUCH_ID, .seq = 1));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.queue = id, .seq = 0));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.queue = id, .seq = 2));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.queue = id, .seq = 1, .pad = 1));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.queue = id, .seq = 1, .error = EIO));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.seq = 1));
	EXPECT_EQ(REFUSED(EINVAL), FENCE_STATUS(.error = EPERM));
}

TEST_HARNESS_MAIN
