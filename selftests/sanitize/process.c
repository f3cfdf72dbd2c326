// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The sanitizer and the process: its settings, the exit status, leaks, threads and memory. */

#include "reports.h"

#include <pthread.h>
#include <sys/resource.h>

#include "common/fork.h"
#include "common/small_stack.h"
#include "common/test.h"
#include "fronts/api.h"

#define MUST(call) ((call) ? abort() : (void)0)
#define NEW(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })
#define THREADS 4

static void *memory;
static aclrtStream streams[2];

static void start(void)
{
	MUST(acl.set_device(0) || acl.allocate(&memory, 64));
	MUST(acl.create_stream(&streams[0]) || acl.create_stream(&streams[1]));
}

static __attribute__((noinline)) void fill_twice(void)
{
	start();
	MUST(acl.fill(memory, 1, 64, true, streams[0]) || acl.fill(memory, 2, 64, true, streams[1]));
	MUST(acl.sync());
}

static void read_unwritten(void)
{
	start();
	MUST(acl.copy(&(char){ 0 }, memory, 1, FROM_DEVICE, false, NULL));
}

/* Run @program in a child that then calls exit(@status), and return the child's status. */
static int status_of(void (*program)(void), int status)
{
	pid_t child;

	fflush(NULL);
	child = fork_when_threads_sleep();
	if (!child) {
		program();
		exit(status);
	}
	MUST(waitpid(child, &status, 0) != child);
	new_reports();
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(a_report_turns_only_a_status_of_0_into_66)
{
	sanitize("1");
	EXPECT_EQ(0, status_of(start, 0));
	EXPECT_STREQ("", report);
	EXPECT_EQ(66, status_of(fill_twice, 0));
	EXPECT_IN_REPORT("npu: sanitizer: 1 report\n");
	EXPECT_EQ(3, status_of(fill_twice, 3));
}

static void race_with_buffered_output(void)
{
	FILE *buffered = fdopen(dup(STDERR_FILENO), "w");

	fill_twice();
	fputs("the last words", buffered);
}

TEST(the_programs_output_is_flushed)
{
	sanitize("1");
	EXPECT_EQ(66, status_of(race_with_buffered_output, 0));
	EXPECT_IN_REPORT("the last words");
}

static void do_nothing(void)
{
}

TEST(a_child_does_not_inherit_reports_or_leaks)
{
	sanitize("all");
	fill_twice();
	EXPECT_REPORT("race");
	EXPECT_EQ(0, status_of(do_nothing, 0));
}

TEST(only_the_checks_that_are_named_report)
{
	static const struct {
		const char *setting;
		int race, unwritten;
	} cases[] = {
		{ "", 0, 0 }, { "0", 0, 0 }, { "race", 66, 0 }, { "unwritten", 0, 66 },
		{ "host,lifetime,nan", 0, 0 }, { "nan,1", 66, 66 },
	};

	sanitize("");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		setenv("NPU_SANITIZE", cases[i].setting, 1);
		EXPECT_EQ(cases[i].race, status_of(fill_twice, 0)) TH_LOG("%s", cases[i].setting);
		EXPECT_EQ(cases[i].unwritten, status_of(read_unwritten, 0))
			TH_LOG("%s", cases[i].setting);
	}
}

TEST(a_malformed_setting_fails_the_open)
{
	static const char *const settings[] = { "races", "race,", ",race", "race host", "2", "RACE" };
	struct npu_device *device;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		setenv("NPU_SANITIZE", settings[i], 1);
		EXPECT_REFUSED(EINVAL, "NPU_SANITIZE has", npu_device_open(NULL, &device));
	}
	EXPECT_NE(0, acl.set_device(0));
}

static void suppress(const char *lines)
{
	int fd = memfd_create("suppressions", 0);
	char path[32];

	MUST(dprintf(fd, "%s", lines) < 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setenv("NPU_SANITIZE_SUPPRESS", path, 1);
}

TEST(a_suppression_needs_both_its_check_and_its_text)
{
	sanitize("1");
	suppress("# Not ours.\n\n  race: fill_twice \r\n");
	EXPECT_EQ(0, status_of(fill_twice, 0));
	EXPECT_STREQ("", report);
	suppress("all:(fill)");
	EXPECT_EQ(0, status_of(fill_twice, 0));
	suppress("host:fill_twice\nrace:another_function\n");
	EXPECT_EQ(66, status_of(fill_twice, 0));
}

TEST(a_malformed_file_of_suppressions_fails_the_open)
{
	static const char *const files[] = { "\nrace", "\nrace: ", "\nraces:main", "\n:main" };
	struct npu_device *device;

	sanitize("1");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		suppress(files[i]);
		EXPECT_REFUSED(EINVAL, "line 2 of NPU_SANITIZE_SUPPRESS",
			       npu_device_open(NULL, &device));
	}
	setenv("NPU_SANITIZE_SUPPRESS", "/", 1);
	EXPECT_REFUSED(EINVAL, "Is a directory", npu_device_open(NULL, &device));
	setenv("NPU_SANITIZE_SUPPRESS", "/no/such/file", 1);
	EXPECT_REFUSED(EINVAL, "No such file", npu_device_open(NULL, &device));
}

static __attribute__((noinline)) void leak_three(void)
{
	volatile int count = 3;

	for (int i = 0; i < count; i++)
		MUST(cuda.allocate(&memory, 100));
}

static bool frees_in_destructor;

static __attribute__((destructor)) void free_late(void)
{
	if (frees_in_destructor)
		MUST(aclrtFree(memory));
}

static void start_and_free_late(void)
{
	start();
	frees_in_destructor = true;
}

TEST(device_memory_that_outlives_the_destructors_is_a_leak)
{
	sanitize("leak");
	EXPECT_EQ(0, status_of(start_and_free_late, 0)) TH_LOG("%s", report);
	EXPECT_EQ(66, status_of(leak_three, 0));
	EXPECT_IN_REPORT("npu: sanitizer: leak: 300 bytes of device memory, in 3 allocations,");
	EXPECT_IN_REPORT("leak_three");
}

static void *race_while_cancelled(void *finished)
{
	pthread_cancel(pthread_self());
	fill_twice();
	*(bool *)finished = true;
	return NULL;
}

TEST(a_report_fits_a_small_stack_and_is_no_cancellation_point)
{
	bool finished = false;

	sanitize("all");
	ASSERT_EQ(0, run_on_small_stack(race_while_cancelled, &finished, NULL));
	EXPECT_TRUE(finished);
	EXPECT_REPORT("race");
}

static void *copy_back_and_forth(void *unused)
{
	MUST(cuda.set_device(0));
	for (int i = 0; i < 300; i++) {
		void *stream, *device;
		char *pinned;

		MUST(cuda.create_stream(&stream) || cuda.allocate(&device, 64) ||
		     cuda.allocate_pinned((void **)&pinned, 64));
		memset(pinned, i, 64);
		MUST(cuda.copy(device, pinned, 64, TO_DEVICE, true, stream) ||
		     cuda.fill(device, 1, 32, true, NULL) ||
		     cuda.copy(pinned, device, 64, FROM_DEVICE, true, stream));
		MUST(cudaStreamSynchronize(stream) || pinned[0] != 1);
		MUST(cuda.free_pinned(pinned) || cudaFree(device) || cuda.destroy_stream(stream));
	}
	return NULL;
}

TEST(correct_threads_that_run_at_once_get_no_report)
{
	pthread_t threads[THREADS];

	sanitize("all");
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, copy_back_and_forth, NULL));
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	EXPECT_NO_REPORT();
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* The fixture is only there because the harness has no other way to set a time limit. */
FIXTURE(slow) {
};

FIXTURE_SETUP(slow)
{
}

FIXTURE_TEARDOWN(slow)
{
}

/* Every job writes another byte, and the program never waits, so the sanitizer may forget none. */
TEST_F_TIMEOUT(slow, memory_is_bounded_over_a_million_jobs, 300)
{
	/* With a compiler's sanitizer, a million jobs take too long. */
	uint32_t count = has_compiler_sanitizer() ? 200000 : 1000000;
	struct npu_binding *binding = NEW(npu_binding);
	struct npu_job *job = NEW(npu_job, .nr_bindings = 1, .bindings = binding);
	struct npu_stream *stream, *other;
	struct npu_device *device;
	long early = 0;

	sanitize("1");
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_stream_create(device, 0, &stream) ?: npu_stream_create(device, 0, &other));
	ASSERT_OK(npu_buffer_create(device, count, 0, &binding->buffer));
	ASSERT_OK(npu_cmdbuf_create(device, 0, &job->cmdbuf));
	ASSERT_OK(npu_cmdbuf_fill(job->cmdbuf,
				  NEW(npu_tensor, .dtype = NPU_U8, .storage = NPU_STORAGE_BOUND), 1));
	ASSERT_OK(npu_cmdbuf_finalize(job->cmdbuf));
	for (uint32_t i = 0; i < count; i++) {
		binding->offset = i;
		MUST(npu_stream_submit_jobs(stream, job, 1, 0, NULL));
		if (i == 100000)
			early = peak_kib();
	}
	EXPECT_LT(peak_kib() - early, 16 << 10);
	EXPECT_NO_REPORT();
	binding->offset = count - 30000;
	ASSERT_OK(npu_stream_submit_jobs(other, job, 1, 0, NULL));
	EXPECT_REPORT("race");
}

TEST_HARNESS_MAIN
