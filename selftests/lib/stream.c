// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Streams, transfers and the process around them. */

#include <fenv.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "fixture.h"

/* MXCSR's FTZ and DAZ. */
#define FLUSH_TO_ZERO 0x8040

TEST_F(lib, a_wait_expires_and_abort_poisons_until_reset)
{
	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_OK(SET(self->other, 1, 1));
	ASSERT_OK(npu_stream_sync(self->other));
	EXPECT_EQ(-ETIME, npu_stream_wait(self->stream, 0));
	EXPECT_EQ(-ETIME, npu_stream_wait(self->stream, 5 * MS));
	ASSERT_OK(npu_stream_abort(self->stream));
	ASSERT_OK(SET(self->stream, 0, 2));
	EXPECT_REFUSED(ECANCELED, "job 1 of stream 1", npu_device_sync(self->device));
	EXPECT_EQ(0, (int)self->data[0]);
	ASSERT_OK(npu_stream_reset(self->stream));
	ASSERT_OK(SET(self->stream, 0, 3));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(3, (int)self->data[0]);
}

TEST_F(lib, work_starts_by_itself_and_makes_the_descriptor_readable)
{
	struct pollfd fd = { .events = POLLIN };

	ASSERT_OK(npu_stream_get_fd(self->stream, &fd.fd));
	EXPECT_EQ(0, poll(&fd, 1, 0));
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_EQ(1, poll(&fd, 1, 20000));
	ASSERT_OK(npu_stream_wait(self->stream, 0));
	EXPECT_EQ(0, poll(&fd, 1, 0));
	EXPECT_EQ(1, (int)self->data[0]);
}

struct download {
	struct npu_stream *stream;
	struct npu_buffer *buffer;
	float host;
};

/* Any thread that this one wakes takes the CPU from it, in the middle of the call. */
static void *download_meekly(void *arg)
{
	struct download *job = arg;

	if (sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}) ||
	    npu_stream_download(job->stream, &job->host, job->buffer, 0, sizeof(job->host)))
		return arg;
	return NULL;
}

TEST(a_poller_misses_no_job_that_ends_before_its_submit_returns)
{
	struct pollfd fd = { .events = POLLIN };
	struct npu_device *device;
	struct download job = {};
	pthread_t thread;
	cpu_set_t one;
	void *failed;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_stream_create(device, 0, &job.stream));
	ASSERT_OK(npu_buffer_create(device, sizeof(float), 0, &job.buffer));
	ASSERT_OK(npu_stream_get_fd(job.stream, &fd.fd));
	for (int round = 1; round <= 3; round++) {
		*(float *)npu_buffer_data(job.buffer) = (float)round;
		ASSERT_EQ(0, pthread_create(&thread, NULL, download_meekly, &job));
		do {
			ASSERT_EQ(1, poll(&fd, 1, 20000));
		} while (npu_stream_wait(job.stream, 0) || (int)job.host != round);
		pthread_join(thread, &failed);
		ASSERT_EQ(NULL, failed);
	}
	npu_buffer_release(job.buffer);
	npu_stream_release(job.stream);
	npu_device_release(device);
}

TEST_F(lib, high_priority_needs_cap_sys_nice_only_on_a_node)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	struct npu_stream *stream;

	ASSERT_EQ(0, syscall(SYS_capset, &header, none));
	if (strcmp(self->info.backend, "embedded") != 0) {
		EXPECT_REFUSED(EACCES, "CAP_SYS_NICE",
			       npu_stream_create(self->device, NPU_PRIORITY_HIGH, &stream));
		return;
	}
	ASSERT_OK(npu_stream_create(self->device, NPU_PRIORITY_HIGH, &stream));
	npu_stream_release(stream);
}

struct work {
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;
};

static void *submit_many(void *arg)
{
	const struct work *work = arg;

	for (int i = 0; i < 600; i++)
		if (npu_stream_submit(work->stream, work->cmdbuf))
			return arg;
	return NULL;
}

static void ignore(int signal)
{
}

TEST_F(lib, threads_fill_a_stream_and_exit_while_signals_arrive)
{
	struct itimerspec every = { { 0, 5 * MS }, { 0, 5 * MS } };
	struct work work = { self->stream, self->cmdbuf };
	pthread_t threads[3];
	timer_t timer;
	void *failed;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &(struct sigevent){ .sigev_signo = SIGUSR1 },
				  &timer));
	timer_settime(timer, 0, &every, NULL);
	ASSERT_OK(MAKE_COUNTER());
	ASSERT_OK(npu_fault_arm("delay:200@1,delay:100@1700"));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, submit_many, &work));
	for (int i = 0; i < 3; i++) {
		pthread_join(threads[i], &failed);
		EXPECT_EQ(NULL, failed);
	}
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1800, (int)self->data[0]);
}

TEST_F(lib, a_batch_longer_than_the_queue_runs_whole_or_not_at_all)
{
	static struct npu_job jobs[1500];
	uint32_t submitted = 1;

	ASSERT_OK(MAKE_COUNTER());
	for (int i = 0; i < 1500; i++)
		jobs[i] = *NEW(npu_job, .cmdbuf = self->cmdbuf, .flags = i == 1400);
	EXPECT_REFUSED(EINVAL, "jobs[1400]",
		       npu_stream_submit_jobs(self->stream, jobs, 1500, 0, &submitted));
	EXPECT_EQ(0, submitted);
	jobs[1400].flags = 0;
	ASSERT_OK(npu_stream_submit_jobs(self->stream, jobs, 1500, 0, &submitted));
	EXPECT_EQ(1500, submitted);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1500, (int)self->data[0]);

	ASSERT_OK(npu_fault_arm("lost@1"));
	EXPECT_EQ(-ENODEV, npu_stream_submit_jobs(self->stream, jobs, 1500, 0, &submitted));
	EXPECT_TRUE(submitted >= 1 && submitted <= self->info.max_jobs);
}

/* The kernel's side is bounded by max_jobs. */
TEST_F(lib, jobs_that_nobody_waits_for_take_no_more_heap)
{
	struct npu_job jobs[64];
	size_t before = 0;

	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
	for (int i = 0; i < 64; i++)
		jobs[i] = *NEW(npu_job, .cmdbuf = self->cmdbuf);
	for (uint32_t count = 0; count < 4 * self->info.max_jobs; count += 64) {
		if (count == 2 * self->info.max_jobs)
			before = mallinfo2().uordblks;
		ASSERT_OK(npu_stream_submit_jobs(self->stream, jobs, 64, 0, NULL));
	}
	EXPECT_GE(before + 4096, mallinfo2().uordblks);
}

TEST_F(lib, transfers_larger_than_the_staging_arrive_whole)
{
	const size_t size = (17 << 20) + 8;
	uint64_t *in = malloc(size), *out = malloc(size);
	struct npu_buffer *buffer;

	for (size_t i = 0; i < size / 8; i++)
		in[i] = i * 0x9e3779b97f4a7c15;
	ASSERT_OK(npu_buffer_create(self->device, size + 3, 0, &buffer));
	EXPECT_REFUSED(EINVAL, "offset 4", npu_stream_upload(self->stream, buffer, 4, in, size));
	ASSERT_OK(npu_stream_upload(self->stream, buffer, 3, in, size));
	ASSERT_OK(npu_stream_download(self->stream, out, buffer, 3, size));
	npu_buffer_release(buffer);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(0, memcmp(in, out, size));
	free(in);
	free(out);
}

TEST_F(lib, a_download_is_seen_by_a_later_upload_and_by_a_later_point)
{
	float host = 0, second = 0;

	ASSERT_OK(npu_fault_arm("delay:30@1,delay:30@4"));
	ASSERT_OK(SET(self->stream, 0, 5));
	ASSERT_OK(npu_stream_download(self->stream, &host, self->buffer, 0, 4));
	ASSERT_OK(npu_stream_upload(self->stream, self->buffer, 4, &host, 4));
	ASSERT_OK(npu_stream_download(self->stream, &second, self->buffer, 4, 4));
	ASSERT_OK(npu_event_record(self->event, self->stream));
	ASSERT_OK(npu_stream_wait_event(self->other, self->event));
	ASSERT_OK(npu_stream_sync(self->other));
	EXPECT_EQ(5, (int)second);
}

TEST_F(lib, the_callers_fp_environment_changes_nothing_and_is_kept)
{
	self->data[0] = 1;
	self->data[1] = 0x1p-30F;
	for (int i = 0; i < 200; i++)
		ASSERT_OK(record_add(self->cmdbuf, VEC(0, 1), VEC(1, 1), VEC(0, 1)));
	/* And a denormal sum, which flush-to-zero would lose. */
	self->data[2] = 0x1p-140F;
	ASSERT_OK(record_add(self->cmdbuf, VEC(2, 1), VEC(2, 1), VEC(2, 1)));
	fesetround(FE_UPWARD);
#ifdef __x86_64__
	__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_TO_ZERO);
#endif
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(FE_UPWARD, fegetround());
#ifdef __x86_64__
	EXPECT_EQ(FLUSH_TO_ZERO, __builtin_ia32_stmxcsr() & FLUSH_TO_ZERO);
#endif
	fesetenv(FE_DFL_ENV);
	EXPECT_TRUE(self->data[0] == 1 && self->data[2] == 0x1p-139F);
}

TEST_F(lib, submits_go_on_where_io_uring_is_forbidden)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_enter, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };
	bool node = strcmp(self->info.backend, "embedded") != 0;
	struct npu_device *device;

	EXPECT_STREQ(node ? "io_uring" : "direct", self->info.submit);
	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	ASSERT_OK(SET(self->stream, 0, 4));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(4, (int)self->data[0]);
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_device_get_info(device, &self->info));
	EXPECT_STREQ(node ? "ioctl" : "direct", self->info.submit);
	npu_device_release(device);
}

TEST_F(lib, waiting_for_a_sleeping_job_uses_no_cpu)
{
	clock_t before;

	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(self->stream, 0, 1));
	before = clock();
	EXPECT_EQ(-ETIME, npu_stream_wait(self->stream, 400 * MS));
	EXPECT_GT(CLOCKS_PER_SEC / 10, clock() - before);
	ASSERT_OK(npu_stream_abort(self->stream));
}

TEST_HARNESS_MAIN
