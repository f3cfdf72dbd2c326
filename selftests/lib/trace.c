// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <poll.h>
#include <sys/mman.h>

#include "fixture.h"

static int count(const char *text, const char *part)
{
	int found = 0;

	for (; (text = strstr(text, part)); text++)
		found++;
	return found;
}

TEST(the_trace_is_complete_while_the_device_is_still_open)
{
	static char text[1 << 16];
	int fd = memfd_create("trace", 0);
	struct npu_device *device;
	struct npu_stream *stream;
	ssize_t size;

	snprintf(text, sizeof(text), "/proc/self/fd/%d", fd);
	setenv("NPU_TRACE", text, 1);
	setenv("NPU_FAULT", "error@51", 1);
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_stream_create(device, 0, &stream));
	for (int i = 0; i < 52; i++)
		ASSERT_OK(submit_fill(device, stream, F32(.storage = NPU_STORAGE_VIRTUAL), i));
	EXPECT_REFUSED(EIO, "job 51 of stream 1 failed at command 0", npu_stream_sync(stream));

	size = pread(fd, text, sizeof(text) - 1, 0);
	ASSERT_LT(8, size);
	EXPECT_STREQ("}\n]}\n", text + size - 5);
	EXPECT_EQ(count(text, "{"), count(text, "}"));
	EXPECT_EQ(1, count(text, "\"stream 1\""));
	EXPECT_EQ(50, count(text, "\"name\":\"fill\""));
	EXPECT_EQ(101, count(text, "},\n{"));
	npu_stream_release(stream);
	npu_device_release(device);
}

TEST(a_label_cannot_break_the_json)
{
	int fd = memfd_create("trace", 0);
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;
	char text[4096] = "";

	snprintf(text, sizeof(text), "/proc/self/fd/%d", fd);
	setenv("NPU_TRACE", text, 1);
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_stream_create(device, 0, &stream));
	ASSERT_OK(npu_cmdbuf_create(device, 0, &cmdbuf));
	ASSERT_OK(npu_cmdbuf_set_label(cmdbuf, "a\"b\\c\n"));
	ASSERT_OK(npu_cmdbuf_fill(cmdbuf, F32(.storage = NPU_STORAGE_VIRTUAL), 0));
	ASSERT_OK(run(stream, cmdbuf));
	ASSERT_LT(8, pread(fd, text, sizeof(text) - 1, 0));
	EXPECT_EQ(1, count(text, "\"command\":0,\"label\":\"a?b?c?\"}"));
	npu_cmdbuf_release(cmdbuf);
	npu_stream_release(stream);
	npu_device_release(device);
}

TEST(each_stream_has_its_own_track)
{
	int fd = memfd_create("trace", 0);
	struct npu_stream *streams[2];
	struct npu_device *device;
	char text[4096] = "";

	snprintf(text, sizeof(text), "/proc/self/fd/%d", fd);
	setenv("NPU_TRACE", text, 1);
	ASSERT_OK(npu_device_open(NULL, &device));
	for (int i = 0; i < 2; i++)
		ASSERT_OK(npu_stream_create(device, 0, &streams[i]));
	for (int i = 0; i < 3; i++)
		ASSERT_OK(submit_fill(device, streams[i % 2], F32(.storage = NPU_STORAGE_VIRTUAL), 0));
	ASSERT_OK(npu_device_sync(device));

	ASSERT_LT(0, pread(fd, text, sizeof(text) - 1, 0));
	EXPECT_EQ(1, count(text, "\"stream 2\""));
	EXPECT_EQ(2, count(text, "\"fill\",\"pid\":1,\"tid\":1,"));
	EXPECT_EQ(1, count(text, "\"fill\",\"pid\":1,\"tid\":2,"));
	for (int i = 0; i < 2; i++)
		npu_stream_release(streams[i]);
	npu_device_release(device);
}

TEST(a_job_that_nobody_waited_for_is_written_at_exit)
{
	int fd = memfd_create("trace", 0), status;
	char text[4096] = "";

	if (!fork()) {
		struct pollfd ended = { .events = POLLIN };
		static struct npu_device *device;
		static struct npu_stream *stream;

		snprintf(text, sizeof(text), "/proc/self/fd/%d", fd);
		setenv("NPU_TRACE", text, 1);
		exit(npu_device_open(NULL, &device) || npu_stream_create(device, 0, &stream) ||
		     npu_stream_get_fd(stream, &ended.fd) ||
		     submit_fill(device, stream, F32(.storage = NPU_STORAGE_VIRTUAL), 0) ||
		     poll(&ended, 1, 20000) != 1);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	ASSERT_LT(0, pread(fd, text, sizeof(text) - 1, 0));
	EXPECT_EQ(1, count(text, "\"name\":\"fill\""));
}

TEST_HARNESS_MAIN
