// SPDX-License-Identifier: GPL-2.0 OR MIT
/* npu top and npu dump show what the driver knows. */
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/wait.h>

#include <npu.h>

#include "kselftest_harness.h"

#define DUMPS "/sys/class/devcoredump/devcd*/data"

/* A test starts npu several times, and on a debug kernel each start takes seconds. */
#define TIMEOUT_S 120

static char output[65536];

/* The harness takes a time limit only with a fixture. */
FIXTURE(tools) {
};

FIXTURE_SETUP(tools)
{
}

FIXTURE_TEARDOWN(tools)
{
}

/* Returns the exit status, with all that was printed in @output. */
static int run(char *const argv[])
{
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	size_t size = 0;
	ssize_t got;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ))
		return -1;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	while ((got = read(ends[0], output + size, sizeof(output) - 1 - size)) > 0)
		size += got;
	output[size] = '\0';
	close(ends[0]);
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#define RUN(...) run((char *[]){ __VA_ARGS__, NULL })

struct row {
	double busy;
	double time;
	double mib;
};

/* Returns how many of top's rows are this process's, with the last in @row. */
static int top(struct row *row)
{
	int count = 0;

	if (RUN("npu", "top", "--interval", "0.3"))
		return -1;
	for (char *at = output; (at = strchr(at, '\n')); ) {
		if (strtol(++at, &at, 10) != getpid())
			continue;
		at = strchr(at + 1, ' ');
		strtol(at, &at, 10);
		row->busy = strtod(at, &at);
		row->time = strtod(at, &at);
		row->mib = strtod(at, &at);
		count += !strncmp(at, " MiB ", 5);
	}
	return count;
}

/* Seconds of work, even for the host's threads. */
static int record_many(struct npu_cmdbuf *cmdbuf, const struct npu_elementwise *op)
{
	int err = 0;

	for (int i = 0; i < 1000 && !err; i++)
		err = npu_cmdbuf_elementwise(cmdbuf, op);
	return err;
}

TEST_F_TIMEOUT(tools, top_shows_a_client_idle_then_busy_then_gone, TIMEOUT_S)
{
	struct npu_tensor x = { .size = sizeof(x), .dtype = NPU_F32, .rank = 1,
				.dims = { 8 << 20 } };
	struct npu_elementwise op = { .size = sizeof(op), .func = NPU_GELU, .a = &x, .out = &x };
	struct npu_device *device;
	struct npu_cmdbuf *cmdbuf;
	struct npu_stream *stream;
	struct row row = {};

	ASSERT_EQ(0, npu_device_open(NULL, &device));
	ASSERT_EQ(0, npu_buffer_create(device, 32 << 20, 0, &x.buffer));
	ASSERT_EQ(1, top(&row)) TH_LOG("%s", output);
	EXPECT_TRUE(row.busy == 0 && row.time == 0) TH_LOG("%s", output);
	EXPECT_TRUE(row.mib >= 32 && row.mib < 40) TH_LOG("%s", output);

	ASSERT_EQ(0, npu_cmdbuf_create(device, 0, &cmdbuf));
	ASSERT_EQ(0, record_many(cmdbuf, &op));
	ASSERT_EQ(0, npu_cmdbuf_finalize(cmdbuf));
	ASSERT_EQ(0, npu_stream_create(device, NPU_PRIORITY_NORMAL, &stream));
	do {
		/* The work must outlast the start of top, however slow that is. */
		for (int i = 0; i < 32; i++)
			ASSERT_EQ(0, npu_stream_submit(stream, cmdbuf));
		ASSERT_EQ(1, top(&row)) TH_LOG("%s", output);
	} while (row.busy == 0);
	EXPECT_TRUE(row.busy <= 100 && row.time > 0) TH_LOG("%s", output);

	npu_stream_abort(stream);
	npu_stream_release(stream);
	npu_cmdbuf_release(cmdbuf);
	npu_buffer_release(x.buffer);
	npu_device_release(device);
	EXPECT_EQ(0, top(&row)) TH_LOG("%s", output);
}

/* A device keeps only its first dump, until a write discards it. */
static void discard_dumps(void)
{
	glob_t paths;

	while (!glob(DUMPS, 0, NULL, &paths)) {
		int fd = open(paths.gl_pathv[0], O_WRONLY);

		if (fd >= 0) {
			if (write(fd, "1", 1) < 0)
				perror(paths.gl_pathv[0]);
			close(fd);
		}
		globfree(&paths);
		usleep(10000);
	}
}

TEST_F_TIMEOUT(tools, dump_decodes_a_job_that_hung, TIMEOUT_S)
{
	static const char *const wanted[] = {
		"npu (pid", "ETIMEDOUT", "=>   0 timestamp", "3 pad", "5 matmul", "f16[512,250] NZ",
		"7 norm",
	};
	int status;

	discard_dumps();
	ASSERT_EQ(1, RUN("npu", "dump"));
	ASSERT_NE(NULL, strstr(output, "no npu dump")) TH_LOG("%s", output);

	ASSERT_EQ(1, RUN("env", "NPU_FAULT=hang@1", "NPU_TIMEOUT_MS=200", "npu", "demo"));
	ASSERT_NE(NULL, strstr(output, "timed out")) TH_LOG("%s", output);
	do {
		status = RUN("npu", "dump");
	} while (strstr(output, "no npu dump"));
	EXPECT_EQ(0, status);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		EXPECT_NE(NULL, strstr(output, wanted[i]))
			TH_LOG("no '%s' in %s", wanted[i], output);
	}
	discard_dumps();
}

TEST_HARNESS_MAIN
