// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Staged faults, time-outs and resets, and what can be seen of the device. */

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "kselftest_harness.h"

#include "util.h"

#define TRACING "/sys/kernel/tracing"

static struct queue queue_with_limits(int fd, uint32_t timeout_ms, uint32_t deadline_ms)
{
	struct drm_npu_queue_create args = { .timeout_ms = timeout_ms, .deadline_ms = deadline_ms };

	return queue_create_with(fd, args);
}

static bool works(int fd)
{
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);

	queue_fill(&queue, bo.handle, PAGE / 4, 4);
	return !queue_sync(&queue) && words_equal(bo.map, PAGE / 4, 4);
}

TEST(error_poisons_only_its_queue)
{
	int fd = device_open();
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);

	queue_fill(&queue, bo.handle, 1, 1);
	queue_stage(&queue, NPU_FAULT_ERROR, 0);
	queue_fill(&queue, bo.handle, 1, 2);
	EXPECT_EQ(EIO, queue_sync(&queue));
	EXPECT_EQ(2, queue_state(&queue).error_seq);
	EXPECT_EQ(0, queue_state(&queue).error_command);
	EXPECT_EQ(1, bo.map[0]);
	EXPECT_TRUE(works(fd));
}

TEST(slow_job_is_not_a_hang)
{
	struct queue queue = queue_with_limits(device_open(), 30, 0);
	int64_t start = now_ns();

	queue_stage(&queue, NPU_FAULT_DELAY, 200);
	EXPECT_EQ(0, queue_sync(&queue));
	EXPECT_GE(now_ns() - start, 200 * MS);
}

TEST(deadline_ends_a_job_that_advances)
{
	struct queue queue = queue_with_limits(device_open(), 30, 300);
	int64_t start = now_ns();

	queue_hog(&queue);
	EXPECT_EQ(ETIMEDOUT, queue_sync(&queue));
	EXPECT_GE(now_ns() - start, 300 * MS);
}

/* A device keeps only its first dump. */
static bool dump_dismissed(const char *sysfs)
{
	return write_text("1", "%s/devcoredump/data", sysfs) == -ENOENT;
}

TEST(hang_times_out_and_leaves_a_dump)
{
	struct npu_cmd_fill fills[] = { fill_command(0, 3, 0xabc), fill_command(0, 1, 0xdef) };
	int fd = device_open();
	struct queue queue = queue_with_limits(fd, 100, 0);
	char *sysfs = device_sysfs(fd);
	struct {
		struct drm_npu_dump header;
		struct npu_cmd_fill fills[3];
	} dump = {};
	struct job job;
	int64_t start;
	int size;

	/* The query waits for earlier jobs' dumps. */
	device_query(fd);
	ASSERT_TRUE(EVENTUALLY(dump_dismissed(sysfs)));
	ASSERT_EQ(0, prctl(PR_SET_NAME, "hanger"));
	queue_stage(&queue, NPU_FAULT_NONE, 0);
	job_init(&job, &queue, cmdbuf_create(fd, fills, sizeof(fills), 1));
	job_bind(&job, bo_create(fd, PAGE).handle, 0);
	job.args.fault = NPU_FAULT_HANG;
	start = now_ns();
	ASSERT_EQ(0, job_submit(&job));
	EXPECT_TRUE(works(device_open()));
	EXPECT_EQ(ETIMEDOUT, queue_sync(&queue));
	EXPECT_GE(now_ns() - start, 100 * MS);
	EXPECT_LT(now_ns() - start, device_query(fd).timeout_ms * MS);

	size = read_text((char *)&dump, sizeof(dump), "%s/devcoredump/data", sysfs);
	EXPECT_EQ(sizeof(dump.header) + sizeof(fills), size);
	EXPECT_EQ(DRM_NPU_DUMP_MAGIC, dump.header.magic);
	EXPECT_EQ(DRM_NPU_DUMP_VERSION, dump.header.version);
	EXPECT_EQ(sizeof(dump.header), dump.header.header_size);
	EXPECT_EQ(NPU_CMD_VERSION, dump.header.cmd_version);
	EXPECT_EQ(sizeof(fills), dump.header.cmd_size);
	EXPECT_EQ(getpid(), dump.header.pid);
	EXPECT_EQ(queue.id, dump.header.queue);
	EXPECT_EQ(2, dump.header.seq);
	EXPECT_EQ(ETIMEDOUT, dump.header.error);
	EXPECT_STREQ("hanger", dump.header.comm);
	EXPECT_EQ(0, memcmp(dump.fills, fills, sizeof(fills)));
	EXPECT_TRUE(EVENTUALLY(dump_dismissed(sysfs)));
	free(sysfs);
}

/* Put a job that runs, one behind it and one that waits, on a ring. */
static void add_three_endless(struct io_uring *ring, int fd)
{
	struct queue running = queue_create(fd), waiting = queue_create(fd);
	struct job jobs[3];

	ring_init(ring, 0);
	job_init(&jobs[0], &running, 0);
	jobs[0].args.fault = NPU_FAULT_DELAY;
	jobs[0].args.fault_ms = FOREVER_MS;
	ring_add(ring, &jobs[0]);
	job_init(&jobs[1], &running, 0);
	ring_add(ring, &jobs[1]);
	job_init(&jobs[2], &waiting, 0);
	job_wait_for(&jobs[2], gate_create(fd).syncobj, 0);
	ring_add(ring, &jobs[2]);
	MUST(io_uring_submit(ring) == 3);
}

static void expect_lost(struct __test_metadata *_metadata, struct io_uring *ring, int fd)
{
	struct drm_npu_submit submit = {};

	for (int i = 0; i < 3; i++)
		EXPECT_EQ(ENODEV, ring_result(ring, NULL));
	for (int nr = DRM_NPU_QUERY; nr <= DRM_NPU_SUBMIT; nr++)
		EXPECT_EQ(-ENODEV, call(fd, DRM_IO(DRM_COMMAND_BASE + nr), NULL));
	ring_prepare(ring, fd, &submit);
	EXPECT_EQ(-ENODEV, ring_result(ring, NULL));
}

TEST(lost_strikes_one_file)
{
	int fd = device_open();
	struct queue queue = queue_create(fd), bystander = queue_create(device_open());
	struct drm_npu_queue_wait state;
	struct io_uring ring;

	queue_stage(&bystander, NPU_FAULT_DELAY, 200);
	add_three_endless(&ring, fd);
	queue_stage(&queue, NPU_FAULT_LOST, 0);
	EXPECT_EQ(-ENODEV, queue_wait(&queue, 1, PATIENCE_MS, &state));
	expect_lost(_metadata, &ring, fd);
	EXPECT_EQ(0, queue_sync(&bystander));
	EXPECT_TRUE(works(device_open()));
}

TEST(debugfs_reset_loses_every_file_of_one_device)
{
	int fd = device_open(), idle = device_open(), other = device_open_other();
	char *sysfs = device_sysfs(fd);
	const char *name = strrchr(sysfs, '/');
	struct drm_npu_query query;
	struct io_uring ring;

	add_three_endless(&ring, fd);
	EXPECT_EQ(-EINVAL, write_text("0", "/sys/kernel/debug/accel%s/reset", name));
	ASSERT_EQ(0, write_text("1", "/sys/kernel/debug/accel%s/reset", name));
	expect_lost(_metadata, &ring, fd);
	EXPECT_EQ(-ENODEV, call(idle, DRM_IOCTL_NPU_QUERY, &query));
	EXPECT_TRUE(works(other));
	EXPECT_TRUE(works(device_open()));
	free(sysfs);
}

TEST(fdinfo_shows_each_clients_time_and_memory)
{
	int fd = device_open(), idle = device_open();
	uint32_t threads = device_query(fd).threads;
	struct bo bo = bo_create(fd, 3 * PAGE);
	struct queue queue = queue_create(fd);
	int64_t start = now_ns();
	uint64_t busy;

	queue_fill(&queue, bo.handle, bo.size / 4, 1);
	ASSERT_EQ(0, queue_sync(&queue));
	busy = device_fdinfo(fd, "drm-driver:\tnpu\ndrm-client-id:");
	EXPECT_NE(busy, device_fdinfo(idle, "drm-client-id:"));
	busy = device_fdinfo(fd, "drm-engine-npu:");
	EXPECT_GT(busy, 0);
	EXPECT_LT(busy, (now_ns() - start) * threads);
	EXPECT_EQ(0, device_fdinfo(idle, "drm-engine-npu:"));
	EXPECT_EQ(threads, device_fdinfo(fd, "drm-engine-capacity-npu:"));
	EXPECT_EQ(12, device_fdinfo(fd, "drm-total-memory:"));
	EXPECT_EQ(12, device_fdinfo(fd, "drm-resident-memory:"));
	EXPECT_EQ(0, device_fdinfo(idle, "drm-total-memory:"));
}

/* Where the trace has this event, or NULL. */
static const char *traced(const char *trace, const struct queue *queue, const char *event, int seq,
			  int result)
{
	struct stat st;
	char line[128];

	MUST(!fstat(queue->fd, &st));
	snprintf(line, sizeof(line), "npu_job_%s: accel=%u client=%llu queue=%u seq=%d result=%d ",
		 event, minor(st.st_rdev),
		 (unsigned long long)device_fdinfo(queue->fd, "drm-client-id:"), queue->id, seq,
		 result);
	return strstr(trace, line);
}

TEST(tracepoints_follow_each_job)
{
	struct queue queue = queue_create(device_open());
	const char *steps[6];
	static char trace[16 * KIB];
	struct gate gate = gate_create(queue.fd);
	struct job job;

	ASSERT_EQ(0, write_text("", TRACING "/trace"));
	ASSERT_EQ(0, write_text("1", TRACING "/events/npu/enable"));
	job_init(&job, &queue, 0);
	job_wait_for(&job, gate.syncobj, 0);
	EXPECT_EQ(0, job_submit(&job));
	queue_stage(&queue, NPU_FAULT_ERROR, 0);
	gate_open(&gate);
	EXPECT_EQ(EIO, queue_sync(&queue));
	EXPECT_EQ(0, write_text("0", TRACING "/events/npu/enable"));

	ASSERT_GT(read_text(trace, sizeof(trace), TRACING "/trace"), 0);
	steps[0] = traced(trace, &queue, "submit", 1, 0);
	steps[1] = traced(trace, &queue, "submit", 2, 0);
	steps[2] = traced(trace, &queue, "start", 1, 0);
	steps[3] = traced(trace, &queue, "end", 1, 0);
	steps[4] = traced(trace, &queue, "start", 2, 0);
	steps[5] = traced(trace, &queue, "end", 2, -EIO);
	ASSERT_NE(NULL, steps[0]);
	for (size_t i = 1; i < ARRAY_SIZE(steps); i++)
		EXPECT_GT(steps[i], steps[i - 1]);
}

TEST_HARNESS_MAIN
