// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Staged faults, and the events that carry them. */

#include "common/fork.h"
#include "fixture.h"

TEST(a_malformed_setting_fails_the_open)
{
	static const char *const bad[] = { "error", "error@0", "oops@1", "delay@1", "hang@1,",
					   "hang@1x", "hang@2,error@2" };
	struct npu_device *device;

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
		setenv("NPU_FAULT", bad[i], 1);
		EXPECT_REFUSED(EINVAL, bad[i], npu_device_open(NULL, &device));
	}
}

TEST_F(lib, only_the_callers_jobs_and_buffers_are_counted)
{
	struct npu_buffer *buffer;
	uint32_t armed, fired;
	float host = 9;

	ASSERT_OK(npu_fault_arm("error@2,nomem@1,hang@99"));
	ASSERT_OK(npu_event_record(self->event, self->stream));
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_OK(npu_stream_download(self->stream, &host, self->buffer, 0, 4));
	ASSERT_OK(SET(self->stream, 0, 2));
	EXPECT_REFUSED(EIO, "job 2 of stream 1, a download, failed", npu_stream_sync(self->stream));
	EXPECT_TRUE(self->data[0] == 1 && host == 9);
	ASSERT_OK(npu_event_wait(self->event, 0));
	EXPECT_REFUSED(ENOMEM, "staged", npu_buffer_create(self->device, 1, 0, &buffer));
	ASSERT_OK(npu_fault_status(&armed, &fired));
	EXPECT_TRUE(armed == 3 && fired == 2);
}

/* Whether a new handle's first job succeeds and its second fails. */
static bool second_job_fails(void)
{
	struct npu_tensor *scalar = F32(.storage = NPU_STORAGE_VIRTUAL);
	struct npu_device *device;
	struct npu_stream *stream;

	return !npu_device_open(NULL, &device) && !npu_stream_create(device, 0, &stream) &&
	       !submit_fill(device, stream, scalar, 0) && !npu_stream_sync(stream) &&
	       !submit_fill(device, stream, scalar, 0) && npu_stream_sync(stream) == -EIO;
}

TEST_F(lib, a_forked_child_counts_anew_and_disturbs_no_job_in_flight)
{
	int status;

	ASSERT_OK(npu_fault_arm("delay:200@1,error@2"));
	ASSERT_OK(SET(self->stream, 0, 1));
	if (!fork_when_threads_sleep())
		_exit(!second_job_fails());
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1, (int)self->data[0]);
	ASSERT_OK(SET(self->stream, 0, 2));
	EXPECT_EQ(-EIO, npu_stream_sync(self->stream));
}

TEST(a_hang_times_out_and_names_its_job)
{
	struct npu_device *device;
	struct npu_stream *stream;

	setenv("NPU_FAULT", "hang@1", 1);
	setenv("NPU_TIMEOUT_MS", "100", 1);
	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_stream_create(device, 0, &stream));
	ASSERT_OK(submit_fill(device, stream, F32(.storage = NPU_STORAGE_VIRTUAL), 0));
	EXPECT_REFUSED(ETIMEDOUT, "job 1 of stream 1 timed out at command 0",
		       npu_stream_wait(stream, 8000 * MS));
	npu_stream_release(stream);
	npu_device_release(device);
}

TEST_F(lib, a_loss_takes_the_whole_handle_and_no_other)
{
	struct npu_device *device;
	struct npu_buffer *buffer;

	ASSERT_OK(npu_device_open(NULL, &device));
	ASSERT_OK(npu_fault_arm(STALL ",lost@2"));
	ASSERT_OK(SET(self->other, 0, 1));
	ASSERT_OK(SET(self->stream, 1, 1));
	EXPECT_REFUSED(ENODEV, "job 1 of stream 1", npu_stream_sync(self->stream));
	EXPECT_EQ(-ENODEV, npu_stream_sync(self->other));
	EXPECT_EQ(-ENODEV, npu_stream_reset(self->stream));
	EXPECT_EQ(-ENODEV, npu_buffer_create(self->device, 1, 0, &buffer));
	ASSERT_OK(npu_buffer_create(device, 1, 0, &buffer));
	npu_buffer_release(buffer);
	npu_device_release(device);
}

TEST_F(lib, events_order_streams_and_measure_time)
{
	struct npu_event *end;
	int64_t ns;

	ASSERT_OK(npu_event_create(self->device, 0, &end));
	ASSERT_OK(npu_event_wait(end, 0));
	EXPECT_REFUSED(EINVAL, "never recorded", npu_event_elapsed(self->event, end, &ns));
	ASSERT_OK(npu_fault_arm("delay:50@1"));
	ASSERT_OK(npu_event_record(self->event, self->stream));
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_OK(npu_event_record(end, self->stream));
	ASSERT_OK(npu_stream_wait_event(self->other, end));
	ASSERT_OK(SET(self->other, 0, 2));
	ASSERT_OK(npu_device_sync(self->device));
	EXPECT_EQ(2, (int)self->data[0]);
	ASSERT_OK(npu_event_elapsed(self->event, end, &ns));
	EXPECT_LE(45 * MS, ns);
	npu_event_release(end);
}

TEST_F(lib, poison_crosses_an_event_even_after_reset_and_release)
{
	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_OK(npu_event_record(self->event, self->stream));
	EXPECT_EQ(-ETIME, npu_event_wait(self->event, 0));
	for (int round = 0; round < 3; round++) {
		ASSERT_OK(npu_stream_wait_event(self->other, self->event));
		ASSERT_OK(SET(self->other, 0, 2));
		if (!round)
			ASSERT_OK(npu_stream_abort(self->stream));
		EXPECT_REFUSED(ECANCELED, "wait for an event", npu_stream_sync(self->other));
		EXPECT_REFUSED(ECANCELED, "job 1 of stream 1", npu_event_wait(self->event, -1));
		ASSERT_OK(npu_stream_reset(self->other));
		if (round) {
			npu_stream_release(self->stream);
			self->stream = NULL;
		} else {
			ASSERT_OK(npu_stream_reset(self->stream));
		}
	}
	EXPECT_EQ(0, (int)self->data[0]);
}

TEST_HARNESS_MAIN
