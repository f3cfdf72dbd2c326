// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Nothing that libnpu does interrupts the program's own blocking calls, or leaves a ring behind. */

#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "fixture.h"

#define SLOW_JOB	"delay:100@1"

/* epoll_wait() is the most delicate call: it gives EINTR where others restart. */
static bool sleeps_undisturbed(void)
{
	int fd = epoll_create1(0), ret;
	struct epoll_event event;

	ret = epoll_wait(fd, &event, 1, 400);
	close(fd);
	return !ret;
}

static int count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static int count_ring_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "io_uring");
	fclose(maps);
	return count;
}

/* Open a device, run one job, and release everything. Returns NULL if all went well. */
static void *whole_life(void *unused)
{
	struct npu_device *device = NULL;
	struct npu_stream *stream = NULL;
	struct npu_cmdbuf *cmdbuf = NULL;
	int ret = npu_device_open(NULL, &device);

	ret = ret ?: npu_stream_create(device, 0, &stream);
	ret = ret ?: npu_cmdbuf_create(device, 0, &cmdbuf);
	ret = ret ?: run(stream, cmdbuf);
	npu_cmdbuf_release(cmdbuf);
	npu_stream_release(stream);
	npu_device_release(device);
	return ret ? "failed" : NULL;
}

TEST(opening_a_device_interrupts_nothing)
{
	struct npu_device *device;

	ASSERT_OK(npu_device_open(NULL, &device));
	EXPECT_TRUE(sleeps_undisturbed());
	npu_device_release(device);
}

TEST(releasing_everything_interrupts_nothing_and_leaves_no_descriptor)
{
	int before = count_descriptors();

	ASSERT_EQ(NULL, whole_life(NULL));
	EXPECT_TRUE(sleeps_undisturbed());
	EXPECT_EQ(before, count_descriptors());
}

TEST_F(lib, the_end_of_a_job_interrupts_nothing)
{
	ASSERT_OK(npu_fault_arm(SLOW_JOB));
	ASSERT_OK(SET(self->stream, 0, 1));
	EXPECT_TRUE(sleeps_undisturbed());
	ASSERT_OK(npu_stream_sync(self->stream));
}

static void *release_stream(void *stream)
{
	npu_stream_release(stream);
	return NULL;
}

TEST_F(lib, a_release_in_another_thread_does_not_interrupt_the_submitter)
{
	pthread_t thread;

	ASSERT_OK(npu_fault_arm(SLOW_JOB));
	ASSERT_OK(SET(self->other, 0, 1));
	ASSERT_EQ(0, pthread_create(&thread, NULL, release_stream, self->other));
	self->other = NULL;
	EXPECT_TRUE(sleeps_undisturbed());
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

static void *submit_and_exit(void *fixture)
{
	FIXTURE_DATA(lib) * self = fixture;

	return SET(self->stream, 1, 2) ? "failed" : NULL;
}

TEST_F(lib, a_submitter_that_exits_interrupts_nobody_and_its_job_runs)
{
	pthread_t thread;
	void *failure;
	int mappings;

	ASSERT_OK(npu_fault_arm(SLOW_JOB));
	ASSERT_OK(SET(self->stream, 0, 1));
	mappings = count_ring_mappings();
	ASSERT_EQ(0, pthread_create(&thread, NULL, submit_and_exit, self));
	ASSERT_EQ(0, pthread_join(thread, &failure));
	EXPECT_EQ(NULL, failure);
	EXPECT_TRUE(sleeps_undisturbed());
	EXPECT_EQ(mappings, count_ring_mappings());
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(2, (int)self->data[1]);
}

TEST(a_forked_child_submits_through_a_ring_of_its_own)
{
	int status;
	pid_t child;

	ASSERT_EQ(NULL, whole_life(NULL));
	child = fork();
	if (!child)
		_exit(count_ring_mappings() || whole_life(NULL));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_EQ(NULL, whole_life(NULL));
}

TEST_F(lib, a_new_thread_submits_even_when_no_descriptor_is_free)
{
	struct rlimit before, none;
	pthread_t thread;
	void *failure;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &before));
	none = (struct rlimit){ 0, before.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	ASSERT_EQ(0, pthread_create(&thread, NULL, submit_and_exit, self));
	ASSERT_EQ(0, pthread_join(thread, &failure));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &before));
	EXPECT_EQ(NULL, failure);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(2, (int)self->data[1]);
	ASSERT_OK(npu_device_get_info(self->device, &self->info));
	EXPECT_STRNE("ioctl", self->info.submit);
}

#define BATCH 1024

/* The filter refuses every ioctl, and any io_uring_enter() for only a part of the batch. */
static void *submit_batch_in_one_call(void *fixture)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_enter, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BATCH, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };
	static struct npu_job jobs[BATCH];

	FIXTURE_DATA(lib) * self = fixture;

	for (int i = 0; i < BATCH; i++)
		jobs[i] = (struct npu_job){ .size = sizeof(jobs[i]), .cmdbuf = self->cmdbuf };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return "no filter";
	return npu_stream_submit_jobs(self->stream, jobs, BATCH, 0, NULL) ? "failed" : NULL;
}

TEST_F(lib, a_batch_takes_one_system_call)
{
	pthread_t thread;
	void *failure;

	ASSERT_OK(MAKE_COUNTER());
	ASSERT_EQ(0, pthread_create(&thread, NULL, submit_batch_in_one_call, self));
	ASSERT_EQ(0, pthread_join(thread, &failure));
	EXPECT_EQ(NULL, failure);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(BATCH, (int)self->data[0]);
}

TEST_HARNESS_MAIN
