// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The embedded device under more load than a guest could bear, and at its limits. */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "fixture.h"
#include "npu_cmd.h"

#define BIG F32(.storage = NPU_STORAGE_VIRTUAL, .rank = 1, .dims = { 1 << 18 })

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* Many commands, each of which takes a whole task's time. */
static int record_long_job(struct npu_cmdbuf *cmdbuf, int count)
{
	int ret = npu_cmdbuf_fill(cmdbuf, BIG, 0);

	for (int i = 0; !ret && i < count; i++)
		ret = record_add(cmdbuf, BIG, BIG, BIG);
	return ret ?: npu_cmdbuf_finalize(cmdbuf);
}

/* TSan makes it take a minute. */
TEST_F_TIMEOUT(lib, a_million_submits_take_constant_memory, 300)
{
	long before = peak_kib();

	ASSERT_OK(MAKE_COUNTER());
	for (int i = 0; i < 1000000; i++)
		ASSERT_OK(npu_stream_submit(self->stream, self->cmdbuf));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1000000, (int)self->data[0]);
	/* ASan keeps freed memory on purpose. */
#ifndef __SANITIZE_ADDRESS__
	EXPECT_GT(32 << 10, peak_kib() - before);
#endif
	TH_LOG("the peak grew by %ld KiB", peak_kib() - before);
}

static long long process_cpu_ns(void)
{
	struct timespec spent;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
	return spent.tv_sec * 1000 * MS + spent.tv_nsec;
}

TEST_F(lib, an_idle_device_uses_no_cpu)
{
	long long before;

	ASSERT_OK(record_long_job(self->cmdbuf, 10));
	ASSERT_OK(npu_stream_submit(self->stream, self->cmdbuf) ?: npu_stream_sync(self->stream));
	usleep(50 * 1000);
	before = process_cpu_ns();
	usleep(300 * 1000);
	EXPECT_GT(3 * MS, process_cpu_ns() - before);
}

TEST_F(lib, a_small_job_of_low_priority_overtakes_a_huge_one_of_high)
{
	struct npu_stream *low, *high;

	ASSERT_OK(npu_stream_create(self->device, NPU_PRIORITY_LOW, &low));
	ASSERT_OK(npu_stream_create(self->device, NPU_PRIORITY_HIGH, &high));
	ASSERT_OK(record_long_job(self->cmdbuf, 10000));
	for (int i = 0; i < 1000; i++)
		ASSERT_OK(npu_stream_submit(high, self->cmdbuf));
	ASSERT_OK(SET(low, 0, 1));
	ASSERT_OK(npu_stream_sync(low));
	EXPECT_EQ(-ETIME, npu_stream_wait(high, 0));
	ASSERT_OK(npu_stream_abort(high));
	npu_stream_release(low);
	npu_stream_release(high);
}

TEST(high_priority_finishes_three_times_the_work_before_low)
{
	struct npu_stream *low, *high;
	struct npu_device *device;
	struct npu_cmdbuf *cmdbuf;
	struct npu_event *third;

	ASSERT_OK(npu_device_open(NEW(npu_device_options, .threads = 1), &device));
	ASSERT_OK(npu_stream_create(device, NPU_PRIORITY_LOW, &low));
	ASSERT_OK(npu_stream_create(device, NPU_PRIORITY_HIGH, &high));
	ASSERT_OK(npu_event_create(device, NPU_EVENT_NO_TIMING, &third));
	ASSERT_OK(npu_cmdbuf_create(device, 0, &cmdbuf));
	ASSERT_OK(record_long_job(cmdbuf, 1000));
	for (int i = 0; i < 3; i++)
		ASSERT_OK(npu_stream_submit(high, cmdbuf));
	ASSERT_OK(npu_event_record(third, high));
	for (int i = 0; i < 1000; i++)
		ASSERT_OK(npu_stream_submit(high, cmdbuf));
	ASSERT_OK(npu_stream_submit(low, cmdbuf));
	ASSERT_OK(npu_stream_sync(low));
	EXPECT_EQ(0, npu_event_wait(third, 0));
	ASSERT_OK(npu_stream_abort(high));
	npu_event_release(third);
	npu_cmdbuf_release(cmdbuf);
	npu_stream_release(low);
	npu_stream_release(high);
	npu_device_release(device);
}

TEST_F(lib, buffers_streams_and_command_bytes_have_limits)
{
	void **handles = calloc(self->info.max_buffers, sizeof(*handles));
	struct npu_buffer *buffer;
	struct npu_stream *stream;
	uint32_t count = 0;

	while (!npu_buffer_create(self->device, 1, 0, &buffer))
		handles[count++] = buffer;
	EXPECT_REFUSED(ENOSPC, "buffers", npu_buffer_create(self->device, 1, 0, &buffer));
	EXPECT_EQ(self->info.max_buffers - 1, count);
	while (count)
		npu_buffer_release(handles[--count]);
	while (!npu_stream_create(self->device, 0, &stream))
		handles[count++] = stream;
	EXPECT_REFUSED(ENOSPC, "streams", npu_stream_create(self->device, 0, &stream));
	EXPECT_EQ(self->info.max_streams - 2, count);
	while (count)
		npu_stream_release(handles[--count]);
	free(handles);

	while (!npu_cmdbuf_fill(self->cmdbuf, VEC(0, 1), count + 1))
		count++;
	EXPECT_REFUSED(E2BIG, "bytes", npu_cmdbuf_fill(self->cmdbuf, VEC(0, 1), 0));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(count, (uint32_t)self->data[0]);
}

/* Returns what finalizing gives. The norm is the largest command, so few make many bytes. */
static int finalize_norms(FIXTURE_DATA(lib) * self, uint32_t count, struct npu_cmdbuf **cmdbuf)
{
	struct npu_norm *norm = NEW(npu_norm, NPU_NORM_LAYER, .x = VEC(0, 4), .y = VEC(0, 4));
	int ret = npu_cmdbuf_create(self->device, 0, cmdbuf);

	for (uint32_t i = 0; !ret && i < count; i++)
		ret = npu_cmdbuf_norm(*cmdbuf, norm);
	return ret ?: npu_cmdbuf_finalize(*cmdbuf);
}

/* @room command buffers of @norms fit. The next must wait for a job to let go of one. */
static void check_room(struct __test_metadata *_metadata, FIXTURE_DATA(lib) * self, uint32_t norms,
		       uint32_t room)
{
	struct npu_cmdbuf **cmdbufs = calloc(room + 1, sizeof(struct npu_cmdbuf *));

	for (uint32_t i = 0; i < room; i++)
		ASSERT_OK(finalize_norms(self, norms, &cmdbufs[i]));
	EXPECT_REFUSED(ENOSPC, "command buffers", finalize_norms(self, norms, &cmdbufs[room]));

	ASSERT_OK(npu_fault_arm("delay:100@1"));
	ASSERT_OK(npu_stream_submit(self->stream, cmdbufs[0]));
	npu_cmdbuf_release(cmdbufs[0]);
	ASSERT_OK(npu_cmdbuf_finalize(cmdbufs[room]));
	for (uint32_t i = 1; i <= room; i++)
		npu_cmdbuf_release(cmdbufs[i]);
	free(cmdbufs);
}

TEST_F_TIMEOUT(lib, command_buffers_have_a_limit, 300)
{
	check_room(_metadata, self, 1, self->info.max_cmdbufs);
}

TEST_F_TIMEOUT(lib, the_bytes_of_all_command_buffers_have_a_limit, 300)
{
	uint32_t norms = self->info.max_cmdbuf_size / sizeof(struct npu_cmd_norm);

	check_room(_metadata, self, norms,
		   self->info.max_cmd_bytes / (norms * sizeof(struct npu_cmd_norm)));
}

TEST_F(lib, a_write_sealed_import_can_only_be_read)
{
	int fd = memfd_create("sealed", MFD_ALLOW_SEALING);
	struct npu_buffer *buffer;

	ASSERT_EQ(4, write(fd, &(float){ 6 }, 4));
	EXPECT_EQ(-EINVAL, npu_buffer_import(self->device, fd, &buffer));
	ASSERT_EQ(0, fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE));
	ASSERT_OK(npu_buffer_import(self->device, fd, &buffer));
	EXPECT_REFUSED(EACCES, "read-only",
		       npu_cmdbuf_fill(self->cmdbuf, F32(.buffer = buffer), 0));
	EXPECT_REFUSED(EACCES, "read-only", npu_stream_upload(self->stream, buffer, 0, "", 1));
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, F32(.buffer = buffer), VEC(0, 1)));
	npu_buffer_release(buffer);
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(6, (int)self->data[0]);
}

TEST(a_trace_does_not_shift_the_index_of_a_failed_command)
{
	struct npu_tensor *huge = F32(.storage = NPU_STORAGE_VIRTUAL, .id = 1, .rank = 2,
				      .dims = { 8192, 8192 });
	struct npu_tensor ones = *huge;
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd_create("trace", 0));
	setenv("NPU_TRACE", path, 1);
	ASSERT_OK(npu_device_open(NEW(npu_device_options, .threads = 1, .deadline_ms = 500),
				  &device));
	ASSERT_OK(npu_stream_create(device, 0, &stream));
	ASSERT_OK(npu_cmdbuf_create(device, 0, &cmdbuf));
	for (int i = 0; i < 2; i++)
		ASSERT_OK(npu_cmdbuf_fill(cmdbuf, F32(.storage = NPU_STORAGE_VIRTUAL, .id = 2), 1));
	/* One element, repeated to make a product of many seconds. */
	ones.id = 2;
	ones.flags = NPU_TENSOR_VIEW | NPU_TENSOR_STRIDED;
	ASSERT_OK(npu_cmdbuf_matmul(cmdbuf, NEW(npu_matmul, 0, &ones, &ones, huge)));
	EXPECT_REFUSED(ETIMEDOUT, "timed out at command 2", run(stream, cmdbuf));
	npu_cmdbuf_release(cmdbuf);
	npu_stream_release(stream);
	npu_device_release(device);
}

TEST_HARNESS_MAIN
