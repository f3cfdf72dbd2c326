// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The race check through libnpu: each kind of access, and each way to order two of them. */

#include "reports.h"

#include <poll.h>
#include <sched.h>

#include "lib/fixture.h"

#define A	(self->stream)
#define B	(self->other)
#define FILL(stream, dst) submit_fill(self->device, stream, dst, 1)
#define COPY(stream, src, dst) submit_copy(self->device, stream, src, dst)
/* Columns of a matrix of 64x64 floats. */
#define COLUMNS(first, count, step) \
	MAT(first, 64, count, .flags = NPU_TENSOR_STRIDED, .strides = { 64, step })
#define INDICES(first) \
	NEW(npu_tensor, .dtype = NPU_I32, .rank = 1, .dims = { 1 }, .offset = 4 * (first), \
	    .buffer = self->buffer)

/* The fixture opens its device before a test's body runs. */
static __attribute__((constructor)) void turn_on(void)
{
	set_checks("race");
}

static int submit(struct npu_stream *stream, struct npu_cmdbuf *cmdbuf)
{
	return npu_cmdbuf_finalize(cmdbuf) ?: npu_stream_submit(stream, cmdbuf);
}

static int submit_copy(struct npu_device *device, struct npu_stream *stream,
		       const struct npu_tensor *src, const struct npu_tensor *dst)
{
	struct npu_cmdbuf *cmdbuf;
	int ret = npu_cmdbuf_create(device, 0, &cmdbuf) ?: npu_cmdbuf_copy(cmdbuf, src, dst) ?:
		  submit(stream, cmdbuf);

	npu_cmdbuf_release(cmdbuf);
	return ret;
}

TEST_F(lib, a_report_names_both_accesses_and_their_callers)
{
	capture_reports();
	ASSERT_OK(FILL(A, VEC(100, 1)));
	ASSERT_OK(FILL(A, COLUMNS(2, 3, 1)));
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VEC(10, 1), 0));
	ASSERT_OK(npu_cmdbuf_set_label(self->cmdbuf, "layer 7"));
	ASSERT_OK(record_add(self->cmdbuf, VEC(10, 1), VEC(4, 2), VEC(20, 2)));
	ASSERT_OK(submit(B, self->cmdbuf));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("(16384 bytes)");
	EXPECT_IN_REPORT("Job 2 of stream 1, command 0 (fill), writes dst: bytes 8 to 16148, 12 in every 256.");
	EXPECT_IN_REPORT("Job 1 of stream 2, \"layer 7\", command 1 (elementwise), reads b: bytes 16 to 24.");
	EXPECT_IN_REPORT("a_report_names_both_accesses_and_their_callers");
	EXPECT_EQ(NULL, strstr(report, "npu_site_here")) TH_LOG("%s", report);
}

TEST_F(lib, two_reads_do_not_race_but_a_write_races_with_either)
{
	capture_reports();
	ASSERT_OK(COPY(A, VEC(0, 4), VEC(10, 4)));
	ASSERT_OK(COPY(B, VEC(0, 4), VEC(20, 4)));
	EXPECT_NO_REPORT();
	ASSERT_OK(FILL(B, VEC(3, 1)));
	EXPECT_REPORT("race");
	ASSERT_OK(FILL(B, VEC(13, 1)));
	EXPECT_REPORT("race");
}

TEST_F(lib, neither_time_nor_a_wait_that_expires_cures_a_race)
{
	struct pollfd ended = { .events = POLLIN };

	capture_reports();
	ASSERT_OK(npu_stream_get_fd(A, &ended.fd));
	ASSERT_OK(SET(A, 0, 1));
	ASSERT_EQ(1, poll(&ended, 1, -1));
	ASSERT_OK(SET(B, 0, 2));
	EXPECT_REPORT("race");

	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(A, 1, 1));
	ASSERT_EQ(-ETIME, npu_stream_wait(A, MS));
	ASSERT_OK(COPY(B, VEC(1, 1), VEC(2, 1)));
	EXPECT_REPORT("race");
	ASSERT_OK(npu_stream_abort(A));
}

TEST_F(lib, an_event_orders_only_the_jobs_before_its_record)
{
	capture_reports();
	ASSERT_OK(SET(A, 0, 1));
	ASSERT_OK(npu_event_record(self->event, A));
	ASSERT_OK(SET(A, 1, 1));
	ASSERT_OK(npu_stream_wait_event(B, self->event));
	ASSERT_OK(SET(B, 0, 2));
	EXPECT_NO_REPORT();
	ASSERT_OK(SET(B, 1, 2));
	EXPECT_REPORT("race");
}

TEST_F(lib, every_wait_by_the_program_cures_a_race)
{
	struct npu_stream *third;
	int64_t ns;

	capture_reports();
	ASSERT_OK(SET(A, 0, 1) ?: npu_stream_sync(A) ?: SET(B, 0, 2));
	ASSERT_OK(SET(A, 1, 1) ?: npu_device_sync(self->device) ?: SET(B, 1, 2));
	ASSERT_OK(SET(A, 2, 1) ?: npu_stream_reset(A) ?: SET(B, 2, 2));
	ASSERT_OK(SET(A, 3, 1) ?: npu_event_record(self->event, A));
	ASSERT_OK(npu_event_wait(self->event, NPU_FOREVER) ?: SET(B, 3, 2));

	ASSERT_OK(SET(A, 4, 1));
	while (npu_stream_wait(A, 0) == -ETIME)
		sched_yield();
	ASSERT_OK(SET(B, 4, 2));

	ASSERT_OK(SET(A, 5, 1) ?: npu_event_record(self->event, A));
	while (npu_event_elapsed(self->event, self->event, &ns) == -ETIME)
		sched_yield();
	ASSERT_OK(SET(B, 5, 2));

	ASSERT_OK(npu_stream_create(self->device, 0, &third) ?: SET(third, 6, 1));
	npu_stream_release(third);
	ASSERT_OK(SET(B, 6, 2));

	ASSERT_OK(npu_fault_arm("error@1") ?: SET(A, 7, 1));
	ASSERT_EQ(-EIO, npu_stream_sync(A));
	ASSERT_OK(SET(B, 7, 2));
	EXPECT_NO_REPORT();
}

TEST_F(lib, an_event_of_a_released_stream_does_not_order_its_successor)
{
	capture_reports();
	ASSERT_OK(SET(A, 0, 1) ?: SET(A, 0, 1) ?: npu_event_record(self->event, A));
	npu_stream_release(A);
	ASSERT_OK(npu_stream_create(self->device, 0, &A));
	ASSERT_OK(SET(A, 1, 1) ?: npu_stream_wait_event(B, self->event) ?: SET(B, 1, 2));
	EXPECT_REPORT("race");
}

TEST_F(lib, an_ignored_wait_still_orders_but_cures_nothing)
{
	capture_reports();
	ASSERT_OK(npu_fault_arm("delay:20@1") ?: SET(A, 0, 7) ?: npu_event_record(self->event, A));
	npu_sanitizer_ignore_waits(1);
	ASSERT_OK(npu_stream_wait_event(B, self->event));
	npu_sanitizer_ignore_waits(0);
	ASSERT_OK(COPY(B, VEC(0, 1), VEC(1, 1)) ?: npu_stream_sync(B));
	EXPECT_REPORT("race");
	EXPECT_EQ(7, self->data[1]);
}

TEST_F(lib, a_sync_file_cures_a_race)
{
	int fd;

	capture_reports();
	ASSERT_OK(SET(A, 0, 1) ?: npu_event_record(self->event, A));
	if (!strcmp(self->info.backend, "embedded")) {
		/* There are none here, and an export that failed orders nothing. */
		ASSERT_EQ(-EOPNOTSUPP, npu_event_export_sync_file(self->event, &fd));
		ASSERT_OK(SET(B, 0, 2));
		EXPECT_REPORT("race");
		return;
	}
	ASSERT_OK(npu_event_export_sync_file(self->event, &fd));
	ASSERT_OK(npu_stream_wait_sync_file(B, fd) ?: SET(B, 0, 2));
	EXPECT_NO_REPORT();
	close(fd);
}

TEST_F(lib, interleaved_views_do_not_race)
{
	capture_reports();
	ASSERT_OK(FILL(A, COLUMNS(0, 16, 2)) ?: FILL(B, COLUMNS(1, 16, 2)));
	ASSERT_OK(FILL(A, COLUMNS(32, 16, 1)) ?: FILL(B, COLUMNS(48, 16, 1)));
	EXPECT_NO_REPORT();
	ASSERT_OK(FILL(B, COLUMNS(47, 1, 1)));
	EXPECT_REPORT("race");
}

TEST_F(lib, uploads_and_downloads_race)
{
	float values[2] = {}, result;

	capture_reports();
	ASSERT_OK(npu_stream_upload(A, self->buffer, 0, values, sizeof(values)));
	ASSERT_OK(npu_stream_download(B, &result, self->buffer, 8, 4));
	EXPECT_NO_REPORT();
	ASSERT_OK(npu_stream_download(B, &result, self->buffer, 4, 4));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("an upload, writes its destination: bytes 0 to 8.");
	EXPECT_IN_REPORT("a download, reads its source: bytes 4 to 8.");
	ASSERT_OK(npu_stream_sync(B));
}

TEST_F(lib, a_shared_workspace_races_and_the_streams_own_do_not)
{
	const struct npu_tensor *temporary = F32(.rank = 1, .dims = { 16 },
						 .storage = NPU_STORAGE_VIRTUAL);
	struct npu_job *job = NEW(npu_job, .cmdbuf = self->cmdbuf, .workspace = self->buffer);

	capture_reports();
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, temporary, 1) ?: npu_cmdbuf_finalize(self->cmdbuf));
	ASSERT_OK(npu_stream_submit(A, self->cmdbuf) ?: npu_stream_submit(B, self->cmdbuf));
	ASSERT_OK(submit_job(A, job));
	job->workspace_offset = 64;
	ASSERT_OK(submit_job(B, job));
	EXPECT_NO_REPORT();
	job->workspace_offset = 56;
	ASSERT_OK(submit_job(B, job));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("writes its workspace: bytes 56 to 120.");
}

TEST_F(lib, each_job_of_a_batch_is_checked_with_its_own_bindings)
{
	struct npu_binding bindings[3];
	struct npu_job jobs[3];

	capture_reports();
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, F32(.storage = NPU_STORAGE_BOUND), 1));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf) ?: SET(A, 1, 1));
	for (int i = 0; i < 3; i++) {
		bindings[i] = *NEW(npu_binding, .buffer = self->buffer, .offset = 4ULL * i);
		jobs[i] = *NEW(npu_job, .cmdbuf = self->cmdbuf, .nr_bindings = 1,
			       .bindings = &bindings[i]);
	}
	ASSERT_OK(npu_stream_submit_jobs(B, jobs, 3, 0, NULL));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("Job 2 of stream 2, command 0 (fill), writes dst: bytes 4 to 8.");
}

TEST_F(lib, a_scalar_in_memory_is_read)
{
	capture_reports();
	ASSERT_OK(SET(A, 50, 1));
	ASSERT_OK(npu_cmdbuf_norm(self->cmdbuf, NEW(npu_norm, NPU_NORM_RMS, .x = VEC(0, 8),
						    .y = VEC(8, 8), .epsilon_tensor = VEC(50, 1))));
	ASSERT_OK(submit(B, self->cmdbuf));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("reads epsilon: bytes 200 to 204.");
}

TEST_F(lib, what_a_command_leaves_unread_does_not_race)
{
	capture_reports();
	ASSERT_OK(SET(A, 0, 1) ?: SET(A, 7, 1) ?: SET(A, 30, 1));
	ASSERT_OK(npu_cmdbuf_pad(self->cmdbuf, NEW(npu_pad, .before = { -1 }, .after = { -1 },
						   .src = VEC(0, 8), .dst = VEC(10, 6))));
	ASSERT_OK(npu_cmdbuf_matmul(self->cmdbuf,
				    NEW(npu_matmul, .a = MAT(20, 1, 1), .b = MAT(21, 1, 1),
					.out = MAT(22, 1, 1), .residual = MAT(30, 1, 1),
					.beta = &(float){ 0 })));
	ASSERT_OK(submit(B, self->cmdbuf));
	EXPECT_NO_REPORT();
	ASSERT_OK(SET(A, 6, 1));
	EXPECT_REPORT("race");
}

TEST_F(lib, an_indexed_operand_races_only_with_an_access_to_all_of_it)
{
	struct npu_cmdbuf *second;

	capture_reports();
	((int32_t *)self->data)[101] = 1;
	ASSERT_OK(npu_cmdbuf_create(self->device, 0, &second));
	ASSERT_OK(npu_cmdbuf_scatter(self->cmdbuf, 0, VEC(50, 1), INDICES(100), VEC(0, 8)));
	ASSERT_OK(npu_cmdbuf_scatter(second, 0, VEC(50, 1), INDICES(101), VEC(0, 8)));
	ASSERT_OK(submit(A, self->cmdbuf) ?: submit(B, second) ?: SET(B, 7, 1));
	EXPECT_NO_REPORT();
	ASSERT_OK(COPY(B, VEC(0, 8), VEC(10, 8)));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("(scatter), writes dst: some of bytes 0 to 32.");
	npu_cmdbuf_release(second);
}

TEST_F(lib, an_imported_buffer_races_with_its_original)
{
	struct npu_buffer *original, *imported;
	int fd;

	capture_reports();
	ASSERT_OK(npu_buffer_create(self->device, 64, NPU_BUFFER_SHAREABLE, &original));
	ASSERT_OK(npu_buffer_export(original, &fd) ?: npu_buffer_import(self->device, fd, &imported));
	ASSERT_OK(FILL(A, F32(.buffer = original)) ?: FILL(B, F32(.buffer = imported, .offset = 4)));
	EXPECT_NO_REPORT();
	ASSERT_OK(FILL(B, F32(.buffer = imported)));
	EXPECT_REPORT("race");
	close(fd);
	npu_buffer_release(original);
	npu_buffer_release(imported);
}

TEST_F(lib, a_new_buffer_does_not_race_with_a_released_one)
{
	capture_reports();
	for (int i = 0; i < 100; i++) {
		struct npu_buffer *buffer;

		ASSERT_OK(npu_buffer_create(self->device, 1 << 20, 0, &buffer));
		ASSERT_OK(FILL(i % 2 ? A : B, F32(.buffer = buffer)));
		npu_buffer_release(buffer);
	}
	EXPECT_NO_REPORT();
}

TEST_F(lib, a_mistake_that_is_made_again_is_reported_once)
{
	volatile int rounds = 100;

	capture_reports();
	for (int i = 0; i < rounds; i++)
		ASSERT_OK(SET(A, i / 2, 1) ?: SET(B, i / 2, 2));
	EXPECT_REPORT("race");
}

/* The two have the same frame, so that only a return address tells their submits apart. */
static __attribute__((noinline)) int one_writer(FIXTURE_DATA(lib) * self)
{
	return SET(B, 0, 1);
}

static __attribute__((noinline)) int another_writer(FIXTURE_DATA(lib) * self)
{
	return SET(B, 0, 2);
}

TEST_F(lib, a_backtrace_is_not_taken_for_an_earlier_one_of_the_same_depth)
{
	capture_reports();
	ASSERT_OK(SET(A, 0, 1) ?: one_writer(self));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("one_writer");
	ASSERT_OK(another_writer(self));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("another_writer");
	ASSERT_OK(another_writer(self));
	EXPECT_REPORT("race");
}

TEST_HARNESS_MAIN
