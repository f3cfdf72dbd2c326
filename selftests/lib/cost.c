// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Costs that must not grow with the size of the program. Each test compares the CPU time of a step
 * at a small and a large count. A cost in proportion to the count would give a ratio of 30 or more.
 */

#include <time.h>

#include "fixture.h"

#define MAX_RATIO	6
#define STREAMS		512

FIXTURE(cost) {
	struct npu_device *device;
	struct npu_buffer *buffer;
	struct npu_stream *streams[STREAMS];
};

FIXTURE_SETUP(cost)
{
	ASSERT_OK(npu_device_open(NEW(npu_device_options, .threads = 1), &self->device));
	ASSERT_OK(npu_buffer_create(self->device, 4096, 0, &self->buffer));
	for (int i = 0; i < STREAMS; i++)
		ASSERT_OK(npu_stream_create(self->device, 0, &self->streams[i]));
}

FIXTURE_TEARDOWN(cost)
{
	for (int i = 0; i < STREAMS; i++) {
		npu_stream_abort(self->streams[i]);
		npu_stream_release(self->streams[i]);
	}
	npu_buffer_release(self->buffer);
	npu_device_release(self->device);
}

static long long thread_cpu_ns(void)
{
	struct timespec spent;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
	return spent.tv_sec * 1000 * MS + spent.tv_nsec;
}

/* The least CPU time of an upload and a query on the first stream, which is stalled. */
static long long upload_ns(struct __test_metadata *_metadata, FIXTURE_DATA(cost) * self)
{
	long long least = INT64_MAX;

	for (int i = 0; i < 100; i++) {
		long long start = thread_cpu_ns(), spent;

		ASSERT_OK(npu_stream_upload(self->streams[0], self->buffer, 0, &i, sizeof(i)));
		ASSERT_EQ(-ETIME, npu_stream_wait(self->streams[0], 0));
		spent = thread_cpu_ns() - start;
		least = spent < least ? spent : least;
	}
	return least;
}

TEST_F(cost, uploads_and_waits_do_not_look_at_every_pending_download)
{
	static char bytes[STREAMS][32];
	long long few = 0, many;

	for (int i = 0; i < STREAMS; i++) {
		ASSERT_OK(npu_fault_arm(STALL));
		for (int j = 0; j < 32; j++)
			ASSERT_OK(npu_stream_download(self->streams[i], &bytes[i][j], self->buffer,
						      0, 1));
		if (i == 7)
			few = upload_ns(_metadata, self);
	}
	many = upload_ns(_metadata, self);
	TH_LOG("%lld ns beside few downloads, %lld ns beside many", few, many);
	EXPECT_GT(MAX_RATIO * few, many);
}

/* This races with the device on purpose, since any call of libnpu might deliver the downloads. */
__attribute__((no_sanitize_thread)) static void watch_until_set(volatile char *byte)
{
	while (!*byte)
		usleep(1000);
}

TEST_F(cost, one_wait_delivers_the_finished_downloads_of_every_stream)
{
	volatile char *mapped = memset(npu_buffer_data(self->buffer), 0, STREAMS + 1);
	char copies[STREAMS] = {}, one = 1;

	mapped[STREAMS] = 7;
	for (int i = 0; i < STREAMS; i++) {
		ASSERT_OK(npu_stream_download(self->streams[i], &copies[i], self->buffer, STREAMS, 1));
		ASSERT_OK(npu_stream_upload(self->streams[i], self->buffer, i, &one, 1));
	}
	for (int i = 0; i < STREAMS; i++)
		watch_until_set(&mapped[i]);
	ASSERT_OK(npu_stream_sync(self->streams[0]));
	EXPECT_EQ(NULL, memchr(copies, 0, STREAMS));
}

/* Far more streams than a wait looks at by chance. */
TEST_F(cost, a_wait_delivers_a_long_chain_of_ordered_downloads_in_order)
{
	int *numbers = npu_buffer_data(self->buffer), copies[STREAMS] = {}, last = 0;
	struct npu_event *event;

	ASSERT_OK(npu_event_create(self->device, NPU_EVENT_NO_TIMING, &event));
	ASSERT_OK(npu_fault_arm("delay:300@1"));
	for (int i = 0; i < STREAMS; i++) {
		struct npu_stream *stream = self->streams[STREAMS - 1 - i];

		numbers[i] = i + 1;
		ASSERT_OK(npu_stream_wait_event(stream, event));
		ASSERT_OK(npu_stream_download(stream, &copies[i], self->buffer, 4ULL * i, 4));
		ASSERT_OK(npu_stream_download(stream, &last, self->buffer, 4ULL * i, 4));
		ASSERT_OK(npu_event_record(event, stream));
	}
	ASSERT_OK(npu_event_wait(event, NPU_FOREVER));
	EXPECT_EQ(0, memcmp(numbers, copies, sizeof(copies)));
	EXPECT_EQ(STREAMS, last);
	npu_event_release(event);
}

static int touch(struct npu_cmdbuf *cmdbuf, uint64_t id, uint64_t floats)
{
	return npu_cmdbuf_fill(cmdbuf, F32(.storage = NPU_STORAGE_VIRTUAL, .id = id, .rank = 1,
					   .dims = { floats }), 0);
}

/* Finalize with @holes holes that are all too small. Returns the CPU time for each hole. */
static long long finalize_ns(struct __test_metadata *_metadata, struct npu_device *device, int holes)
{
	struct npu_cmdbuf *cmdbuf;
	long long start, spent;
	uint64_t bytes;

	ASSERT_OK(npu_cmdbuf_create(device, 0, &cmdbuf));
	for (int i = 0; i < 2 * holes; i++)
		ASSERT_OK(touch(cmdbuf, i, 16));
	for (int i = 0; i < holes; i++)
		ASSERT_OK(touch(cmdbuf, 2 * i, 16));
	for (int i = 0; i < holes; i++)
		ASSERT_OK(touch(cmdbuf, 2 * holes + i, 32));
	for (int i = 0; i < holes; i++)
		ASSERT_OK(touch(cmdbuf, 2 * i + 1, 16));
	start = thread_cpu_ns();
	ASSERT_OK(npu_cmdbuf_finalize(cmdbuf));
	spent = thread_cpu_ns() - start;
	ASSERT_OK(npu_cmdbuf_workspace_size(cmdbuf, &bytes));
	EXPECT_EQ(128 * (holes + 1), bytes);
	npu_cmdbuf_release(cmdbuf);
	return spent / holes;
}

TEST_F(cost, placing_a_tensor_does_not_look_at_every_hole)
{
	long long few = finalize_ns(_metadata, self->device, 200);
	long long many = finalize_ns(_metadata, self->device, 16000);

	TH_LOG("%lld ns with few holes, %lld ns with many", few, many);
	EXPECT_GT(MAX_RATIO * few, many);
}

TEST_HARNESS_MAIN
