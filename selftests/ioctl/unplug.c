// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Suspend, unbind and module reload. Each test puts back what it took away. */

#include <glob.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"

#include "util.h"

#define PARAMETERS	"/sys/module/npu/parameters"
#define PM_TEST_DELAY	"/sys/module/suspend/parameters/pm_test_delay"

FIXTURE(device) {
	char *sysfs;
	char *driver;
	char parameters[512];
};

/* A node's number may change when its device comes back. */
static bool find_node(const char *sysfs)
{
	char path[512];
	glob_t found;
	bool exists;

	snprintf(path, sizeof(path), "%s/accel/accel*", sysfs);
	exists = !glob(path, 0, NULL, &found);
	if (exists) {
		snprintf(path, sizeof(path), "/dev/accel%s", strrchr(found.gl_pathv[0], '/'));
		setenv("NPU_DEVICE", path, 1);
	}
	globfree(&found);
	return exists;
}

static void read_parameters(char *text, size_t size)
{
	size_t length = 0;
	glob_t found;

	MUST(!glob(PARAMETERS "/*", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char value[32];

		MUST(read_text(value, sizeof(value), "%s", found.gl_pathv[i]) > 0);
		length += snprintf(text + length, size - length, "%s=%s",
				   strrchr(found.gl_pathv[i], '/') + 1, value);
		MUST(length < size);
	}
	globfree(&found);
}

/* Something in an earlier test may still be on its way out. */
static bool unload(void)
{
	return EVENTUALLY(!syscall(SYS_delete_module, "npu", O_NONBLOCK) || errno == ENOENT);
}

/* With the parameters that the module had, but for @changes. */
static int reload(FIXTURE_DATA(device) * self, const char *changes)
{
	char parameters[640];

	MUST(getenv("NPU_VM_MODULE") && unload());
	snprintf(parameters, sizeof(parameters), "%s%s", self->parameters, changes);
	return module_load(getenv("NPU_VM_MODULE"), parameters);
}

static int open_when_back(FIXTURE_DATA(device) * self)
{
	MUST(EVENTUALLY(find_node(self->sysfs)));
	return device_open();
}

static bool computes(int fd)
{
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);
	bool right;

	queue_fill(&queue, bo.handle, PAGE / 4, 4);
	right = !queue_sync(&queue) && words_equal(bo.map, PAGE / 4, 4);
	bo_destroy(fd, &bo);
	close(fd);
	return right;
}

FIXTURE_SETUP(device)
{
	int fd = device_open();
	char link[512];

	self->sysfs = device_sysfs(fd);
	close(fd);
	snprintf(link, sizeof(link), "%s/driver", self->sysfs);
	self->driver = realpath(link, NULL);
	ASSERT_NE(NULL, self->driver);
	read_parameters(self->parameters, sizeof(self->parameters));
}

FIXTURE_TEARDOWN(device)
{
	free(self->sysfs);
	free(self->driver);
}

/* Suspend the devices, and keep the machine running for @seconds before they resume. */
static void suspend_and_resume(const char *seconds)
{
	char delay[32];

	MUST(read_text(delay, sizeof(delay), PM_TEST_DELAY) > 0);
	MUST(!write_text(seconds, PM_TEST_DELAY) && !write_text("devices", "/sys/power/pm_test"));
	MUST(!write_text("freeze", "/sys/power/state"));
	MUST(!write_text(delay, PM_TEST_DELAY) && !write_text("none", "/sys/power/pm_test"));
}

TEST_F(device, suspend_loses_no_job_no_object_and_no_poison)
{
	int fd = device_open();
	struct queue queue = queue_create(fd), later = queue_create(fd), bad = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);
	uint32_t cmdbuf = cmdbuf_copy(fd, 1);
	struct io_uring ring;
	struct job job;

	ring_init(&ring, 0);
	queue_stage(&bad, NPU_FAULT_ERROR, 0);
	queue_stage(&queue, NPU_FAULT_DELAY, 700);
	queue_fill(&queue, bo.handle, 1, 21);
	job_init(&job, &later, cmdbuf);
	job_bind(&job, bo.handle, 0);
	job_bind(&job, bo.handle, 4);
	job_after(&job, &queue, queue.seq);
	ring_add(&ring, &job);
	ASSERT_EQ(1, io_uring_submit(&ring));

	suspend_and_resume("0");
	EXPECT_EQ(0, ring_result(&ring, NULL));
	EXPECT_EQ(21, bo.map[1]);
	queue_fill(&bad, bo.handle, 1, 22);
	EXPECT_EQ(EIO, queue_sync(&bad));
	EXPECT_EQ(21, bo.map[0]);
	ASSERT_EQ(0, queue_control(&bad, DRM_IOCTL_NPU_QUEUE_RESET));
	queue_fill(&bad, bo.handle, 1, 23);
	EXPECT_EQ(0, queue_sync(&bad));
	EXPECT_EQ(23, bo.map[0]);
}

/* Submit a job that never ends by itself, and return its syncobj. */
static uint32_t submit_endless(struct queue *queue)
{
	uint32_t syncobj = syncobj_create(queue->fd);
	struct job job;

	job_init(&job, queue, 0);
	job.args.fault = NPU_FAULT_DELAY;
	job.args.fault_ms = FOREVER_MS;
	job_signal(&job, syncobj, 0);
	MUST(!job_submit(&job));
	return syncobj;
}

/* The suspend must cancel one job. That lets another go, which only the resume can start. */
static void suspend_against_endless_job(struct __test_metadata *_metadata, int fd)
{
	struct queue endless = queue_create(fd), follower = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);
	struct job job;

	job_init(&job, &follower, cmdbuf_fill(fd, 1, 24));
	job_bind(&job, bo.handle, 0);
	job_wait_for(&job, submit_endless(&endless), 0);
	ASSERT_EQ(0, job_submit(&job));
	suspend_and_resume("0");
	EXPECT_EQ(ECANCELED, queue_sync(&endless));
	EXPECT_EQ(0, queue_sync(&follower));
	EXPECT_EQ(24, bo.map[0]);
	bo_destroy(fd, &bo);
}

TEST_F(device, parameters_set_the_limits_and_no_job_holds_off_a_suspend)
{
	struct drm_npu_bo_create args = { .size = 1 };
	struct drm_npu_query query;
	struct queue queue;
	struct bo bo;

	EXPECT_EQ(-EINVAL, reload(self, "timeout_ms=0"));
	EXPECT_EQ(-EINVAL, reload(self, "devices=17"));
	ASSERT_EQ(0, reload(self, "timeout_ms=1500 deadline_ms=400000 memory_mb=3"));
	queue = queue_create(open_when_back(self));
	query = device_query(queue.fd);
	EXPECT_EQ(1500, query.timeout_ms);
	EXPECT_EQ(400000, query.deadline_ms);
	EXPECT_EQ(3 * MIB, query.memory_total);

	bo = bo_create(queue.fd, 3 * MIB);
	EXPECT_EQ(-ENOMEM, call(queue.fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	queue_fill(&queue, bo.handle, 1, 1);
	bo_destroy(queue.fd, &bo);
	EXPECT_EQ(0, queue_sync(&queue));
	EXPECT_EQ(0, call(queue.fd, DRM_IOCTL_NPU_BO_CREATE, &args));

	suspend_against_endless_job(_metadata, queue.fd);
	close(queue.fd);
	EXPECT_EQ(0, reload(self, ""));
	EXPECT_TRUE(computes(open_when_back(self)));
}

static int endless_fence(struct queue *queue)
{
	int sync_file;

	MUST(!drmSyncobjExportSyncFile(queue->fd, submit_endless(queue), &sync_file));
	return sync_file;
}

TEST_F(device, a_suspend_that_stalls_does_not_leave_a_fence_waiting)
{
	struct queue endless, fenced, unfenced;
	struct drm_npu_queue_fence fence;
	uint32_t gate;
	struct job job;

	ASSERT_EQ(0, reload(self, "timeout_ms=500"));
	endless = queue_create(open_when_back(self));
	fenced = queue_create(endless.fd);
	unfenced = queue_create(endless.fd);
	gate = submit_endless(&endless);
	job_init(&job, &unfenced, 0);
	job_wait_for(&job, gate, 0);
	ASSERT_EQ(0, job_submit(&job));
	job.queue = &fenced;
	job.args.queue = fenced.id;
	ASSERT_EQ(0, job_submit(&job));
	fence = (struct drm_npu_queue_fence){ .queue = fenced.id, .seq = 1 };
	ASSERT_EQ(0, call(fenced.fd, DRM_IOCTL_NPU_QUEUE_FENCE, &fence));

	suspend_and_resume("3");
	EXPECT_EQ(-ECANCELED, sync_file_status(fence.fd));
	EXPECT_EQ(0, queue_sync(&unfenced));
	ASSERT_EQ(0, queue_control(&fenced, DRM_IOCTL_NPU_QUEUE_RESET));
	queue_stage(&fenced, NPU_FAULT_NONE, 0);
	EXPECT_EQ(0, queue_sync(&fenced));

	close(fence.fd);
	close(fenced.fd);
	EXPECT_EQ(0, reload(self, ""));
	EXPECT_TRUE(computes(open_when_back(self)));
}

TEST_F(device, staged_faults_can_be_turned_off)
{
	struct drm_npu_bo_create args = { .size = 1, .flags = DRM_NPU_BO_FAULT_NOMEM };
	static const uint32_t faults[] = { NPU_FAULT_ERROR, NPU_FAULT_HANG, NPU_FAULT_LOST,
					   NPU_FAULT_DELAY };
	struct queue queue = queue_create(device_open());
	struct job job;

	ASSERT_EQ(0, write_text("N", PARAMETERS "/faults"));
	EXPECT_EQ(-EPERM, call(queue.fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	job_init(&job, &queue, cmdbuf_create(queue.fd, NULL, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		job.args.fault = faults[i];
		job.args.fault_ms = faults[i] == NPU_FAULT_DELAY;
		EXPECT_EQ(-EPERM, job_submit(&job));
	}
	EXPECT_TRUE(computes(device_open()));

	/* A program may still poison its own queue. */
	job_init(&job, &queue, 0);
	job.args.fault = NPU_FAULT_ERROR;
	EXPECT_EQ(0, job_submit(&job));
	EXPECT_EQ(EIO, queue_sync(&queue));
	ASSERT_EQ(0, write_text("Y", PARAMETERS "/faults"));
	EXPECT_EQ(-ENOMEM, call(queue.fd, DRM_IOCTL_NPU_BO_CREATE, &args));
}

TEST_F(device, a_pinned_page_outlives_the_module)
{
	int fd = device_open(), ends[2];
	struct bo bo = bo_create(fd, PAGE);
	uint32_t word;

	bo.map[0] = 33;
	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(4, vmsplice(ends[1], &(struct iovec){ bo.map, 4 }, 1, 0));
	bo_destroy(fd, &bo);
	close(fd);
	EXPECT_EQ(0, reload(self, ""));
	EXPECT_TRUE(computes(open_when_back(self)));
	ASSERT_EQ(4, read(ends[0], &word, 4));
	EXPECT_EQ(33, word);
}

static bool pinned(void)
{
	return syscall(SYS_delete_module, "npu", O_NONBLOCK) && errno == EWOULDBLOCK;
}

static bool only_user(void)
{
	char text[32];

	return read_text(text, sizeof(text), "/sys/module/npu/refcnt") > 0 && atoi(text) == 1;
}

TEST_F(device, fence_or_dma_buf_keeps_the_module_loaded)
{
	struct queue queue = queue_create(device_open());
	int held = endless_fence(&queue);
	struct bo bo;
	int fd;

	close(queue.fd);
	EXPECT_TRUE(EVENTUALLY(sync_file_status(held) == -ECANCELED && only_user()));
	ASSERT_TRUE(pinned());
	close(held);

	fd = device_open();
	bo = bo_create(fd, PAGE);
	held = bo_export(fd, bo.handle, 0);
	bo_destroy(fd, &bo);
	close(fd);
	EXPECT_TRUE(EVENTUALLY(only_user()));
	ASSERT_TRUE(pinned());
	close(held);

	EXPECT_EQ(0, reload(self, ""));
	EXPECT_TRUE(computes(open_when_back(self)));
}

/* Write @text to the file @control, which takes the device away, and then let go of everything. */
static void take_away(struct __test_metadata *_metadata, const char *sysfs, const char *control,
		      const char *text)
{
	int fd = device_open(), other = device_open_other();
	struct queue busy = queue_create(fd), slow = queue_create(fd), waiting = queue_create(fd);
	int sync_file = endless_fence(&slow);
	int memfd = memfd_create("npu", MFD_ALLOW_SEALING), foreign;
	struct bo bo = bo_create(fd, MIB);
	int dmabuf = bo_export(fd, bo.handle, DRM_RDWR);
	struct queue survivor = queue_create(other);
	struct gate gate = gate_create(fd);
	struct drm_npu_queue_wait state;
	struct io_uring ring;
	struct job jobs[2];
	uint32_t shared;
	uint64_t alone;
	pid_t waiter;

	ASSERT_EQ(0, ftruncate(memfd, PAGE));
	foreign = udmabuf_create(memfd, 0, PAGE);
	alone = device_fdinfo(foreign, "count:");
	queue_fill(&slow, bo_import(fd, foreign), 1, 30);
	shared = bo_import(other, dmabuf);
	bo.map[1] = 31;
	queue_hog(&busy);
	waiter = fork();
	if (!waiter)
		_exit(-queue_wait(&busy, 1, PATIENCE_MS, &state));
	ring_init(&ring, 0);
	job_init(&jobs[0], &busy, 0);
	ring_add(&ring, &jobs[0]);
	job_init(&jobs[1], &waiting, 0);
	job_wait_for(&jobs[1], gate.syncobj, 0);
	ring_add(&ring, &jobs[1]);
	ASSERT_EQ(2, io_uring_submit(&ring));
	EXPECT_TRUE(EVENTUALLY(device_fdinfo(fd, "drm-engine-npu:") > 0));

	ASSERT_EQ(0, write_text(text, "%s", control));
	EXPECT_FALSE(find_node(sysfs));
	EXPECT_EQ(ENODEV, ring_result(&ring, NULL));
	EXPECT_EQ(ENODEV, ring_result(&ring, NULL));
	EXPECT_EQ(-ENODEV, sync_file_status(sync_file));
	EXPECT_EQ(ENODEV, reap(waiter));
	EXPECT_EQ(-ENODEV, queue_wait(&busy, 0, 0, &state));
	ring_prepare(&ring, fd, &jobs[0].args);
	EXPECT_EQ(-ENODEV, ring_result(&ring, NULL));
	gate_open(&gate);

	queue_fill(&survivor, shared, 1, 32);
	EXPECT_EQ(0, queue_sync(&survivor));
	EXPECT_EQ(32, bo.map[0]);
	EXPECT_EQ(31, bo.map[1]);
	EXPECT_EQ(0, bo.map[MIB / 4 - 1]);

	io_uring_queue_exit(&ring);
	munmap(bo.map, bo.size);
	close(sync_file);
	close(dmabuf);
	close(other);
	close(fd);
	/* The import outlived its device, and a job held it. */
	EXPECT_TRUE(EVENTUALLY(device_fdinfo(foreign, "count:") == alone));
	close(foreign);
}

TEST_F(device, unbind_and_hot_unplug_end_every_job_and_leave_memory_valid)
{
	const char *name = strrchr(self->sysfs, '/') + 1;
	char control[512];

	snprintf(control, sizeof(control), "%s/unbind", self->driver);
	take_away(_metadata, self->sysfs, control, name);
	ASSERT_EQ(0, write_text(name, "%s/bind", self->driver));
	EXPECT_TRUE(computes(open_when_back(self)));

	/* Only a virtio device has a PCI function to pull out. */
	snprintf(control, sizeof(control), "%s/../remove", self->sysfs);
	if (strstr(self->sysfs, "/pci")) {
		take_away(_metadata, self->sysfs, control, "1");
		ASSERT_TRUE(unload());
		ASSERT_EQ(0, write_text("1", "/sys/bus/pci/rescan"));
	}

	/* Only a reload is sure to bring back the node's number. */
	EXPECT_EQ(0, reload(self, ""));
	EXPECT_TRUE(computes(open_when_back(self)));
}

TEST_HARNESS_MAIN
