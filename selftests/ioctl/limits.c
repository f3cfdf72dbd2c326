// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every limit of the query can be reached, refuses one more, and gives room back. */

#include <stdlib.h>

#include "kselftest_harness.h"

#include "util.h"

/* A checking kernel under emulation takes its time over tens of thousands of objects. */
#define LIMIT_TEST(name) TEST_F_TIMEOUT(limits, name, 600)

FIXTURE(limits) {
	int fd;
	struct drm_npu_query query;
};

FIXTURE_SETUP(limits)
{
	self->fd = device_open();
	self->query = device_query(self->fd);
}

FIXTURE_TEARDOWN(limits)
{
	close(self->fd);
}

LIMIT_TEST(buffers)
{
	struct drm_npu_bo_create args = { .size = 1 };
	int other = device_open();
	int dmabuf = bo_export(other, bo_create(other, 1).handle, DRM_RDWR);
	struct drm_prime_handle import = { .fd = dmabuf };
	uint32_t first = bo_create(self->fd, 1).handle;

	/* Each read-only export is a new dma-buf, and so a handle that costs the device nothing. */
	for (uint32_t i = 1; i < self->query.max_buffers; i++) {
		int view = bo_export(self->fd, first, 0);

		bo_import(self->fd, view);
		close(view);
	}
	EXPECT_EQ(-ENOSPC, call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	EXPECT_EQ(-ENOSPC, call(self->fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &import));
	ASSERT_EQ(0, drmCloseBufferHandle(self->fd, first));
	EXPECT_EQ(0, call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &args));
}

LIMIT_TEST(queues)
{
	struct drm_npu_queue_create args = {};
	struct queue *queues = calloc(self->query.max_queues, sizeof(*queues));

	for (uint32_t i = 0; i < self->query.max_queues; i++) {
		queues[i] = queue_create(self->fd);
		queue_stage(&queues[i], NPU_FAULT_NONE, 0);
	}
	EXPECT_EQ(-ENOSPC, call(self->fd, DRM_IOCTL_NPU_QUEUE_CREATE, &args));
	for (uint32_t i = 0; i < self->query.max_queues; i++)
		EXPECT_EQ(0, queue_sync(&queues[i]));
	EXPECT_EQ(0, queue_control(&queues[0], DRM_IOCTL_NPU_QUEUE_DESTROY));
	EXPECT_EQ(0, call(self->fd, DRM_IOCTL_NPU_QUEUE_CREATE, &args));
	free(queues);
}

LIMIT_TEST(jobs)
{
	struct queue queue = queue_create(self->fd);
	struct job job;

	queue_stage(&queue, NPU_FAULT_DELAY, FOREVER_MS);
	while (queue.seq < self->query.max_jobs)
		queue_stage(&queue, NPU_FAULT_NONE, 0);
	job_init(&job, &queue, 0);
	EXPECT_EQ(-EBUSY, job_submit(&job));

	ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT));
	EXPECT_EQ(ECANCELED, queue_sync(&queue));
	EXPECT_EQ(0, job_submit(&job));
}

LIMIT_TEST(command_buffers_count_until_their_jobs_end)
{
	struct drm_npu_cmdbuf_create args = {};
	struct queue queue = queue_create(self->fd);
	struct job job;

	for (uint32_t i = 0; i < self->query.max_cmdbufs; i++)
		ASSERT_EQ(0, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
	job_init(&job, &queue, args.cmdbuf);
	job.args.fault = NPU_FAULT_DELAY;
	job.args.fault_ms = FOREVER_MS;
	ASSERT_EQ(0, job_submit(&job));
	ASSERT_EQ(0, cmdbuf_destroy(self->fd, args.cmdbuf));
	EXPECT_EQ(-ENOSPC, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));

	ASSERT_EQ(0, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT));
	EXPECT_EQ(ECANCELED, queue_sync(&queue));
	EXPECT_EQ(0, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
}

LIMIT_TEST(command_bytes)
{
	/* The largest command, so that there are few to check. */
	struct npu_cmd_norm norm = {
		.header = { NPU_OP_NORM, sizeof(norm) },
		.axes = 1,
		.x = { .dtype = NPU_DTYPE_F32, .rank = 1 },
		.y = { .dtype = NPU_DTYPE_F32, .rank = 1 },
	};
	uint32_t count = self->query.max_cmdbuf_size / sizeof(norm);
	struct npu_cmd_norm *norms = calloc(count, sizeof(norm));
	struct drm_npu_cmdbuf_create args = {
		.commands = (uintptr_t)norms,
		.size = count * sizeof(norm),
		.nr_slots = 1,
	};

	for (uint32_t i = 0; i < count; i++)
		norms[i] = norm;
	for (uint64_t i = 0; i < self->query.max_cmd_bytes / args.size; i++)
		ASSERT_EQ(0, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
	EXPECT_EQ(-ENOSPC, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
	ASSERT_EQ(0, cmdbuf_destroy(self->fd, args.cmdbuf));
	EXPECT_EQ(0, call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
	free(norms);
}

LIMIT_TEST(slots_and_syncs)
{
	uint32_t slots = self->query.max_slots, syncs = self->query.max_syncs;
	struct drm_npu_binding *bindings = calloc(slots, sizeof(*bindings));
	struct drm_npu_sync *points = calloc(syncs, sizeof(*points));
	struct npu_cmd_fill fill = fill_command(slots - 1, 1, 7);
	struct queue queue = queue_create(self->fd);
	uint32_t syncobj = syncobj_create(self->fd);
	struct bo bo = bo_create(self->fd, PAGE);
	struct job job;

	bindings[slots - 1].handle = bo.handle;
	for (uint32_t i = 0; i < syncs; i++)
		points[i] = (struct drm_npu_sync){ .handle = syncobj, .point = i + 1 };
	job_init(&job, &queue, cmdbuf_create(self->fd, &fill, sizeof(fill), slots));
	job.args.bindings = (struct drm_npu_array){ sizeof(*bindings), slots, (uintptr_t)bindings };
	job.args.out_syncs = (struct drm_npu_array){ sizeof(*points), syncs, (uintptr_t)points };
	ASSERT_EQ(0, job_submit(&job));
	EXPECT_EQ(0, syncobj_wait(self->fd, syncobj, syncs, PATIENCE_MS));
	EXPECT_EQ(7, bo.map[0]);

	job_init(&job, &queue, 0);
	job.args.in_syncs = (struct drm_npu_array){ sizeof(*points), syncs, (uintptr_t)points };
	ASSERT_EQ(0, job_submit(&job));
	EXPECT_EQ(0, queue_sync(&queue));
	free(bindings);
	free(points);
}

TEST_HARNESS_MAIN
