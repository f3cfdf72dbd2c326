// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Jobs as the wire format describes them. */

#include "kselftest_harness.h"
#include "server.h"

FIXTURE(guest)
{
	struct server server;
	struct frontend front;
};

FIXTURE_SETUP(guest)
{
	server_start(&self->server);
	guest_boot(&self->front, server_connect(&self->server));
}

FIXTURE_TEARDOWN(guest)
{
	EXPECT_EQ(0, server_stop(&self->server));
}

static struct submit staged(uint32_t fault, uint32_t fault_ms)
{
	struct submit job = body_submit(FIRST, FIRST);

	job.args.fault = fault;
	job.args.fault_ms = fault_ms;
	return job;
}

static void abort_queue(struct frontend *front, uint32_t queue)
{
	struct npu_virtio_abort args = { .error = ECANCELED };

	request_send(front, NPU_VIRTIO_QUEUE_ABORT, 0, queue, &args, sizeof(args));
}

static int submit_error(struct frontend *front, uint32_t queue, struct submit job)
{
	return request_call(front, NPU_VIRTIO_SUBMIT, queue, &job, submit_size(&job));
}

TEST_F(guest, scattered_pages_are_read_and_written_in_place_and_in_order)
{
	const struct buffer scattered = {
		{ sizeof(struct npu_virtio_run), 3 },
		{ { DATA + 8ULL * PAGE, PAGE }, { HIGH_RAM, 2ULL * PAGE }, { DATA + PAGE, PAGE } },
	};
	const uint64_t pages[] = { DATA + 8ULL * PAGE, LOW_SIZE, LOW_SIZE + PAGE, DATA + PAGE };
	const uint64_t source = DATA + 16ULL * PAGE;
	struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_copy command;
	} copy = { { .nr_slots = 2 }, copy_command(0, 1, PAGE) };
	struct frontend *front = &self->front;
	struct submit job = body_submit(2, 2);

	for (uint32_t i = 0; i < PAGE; i++)
		((uint32_t *)(front->ram + source))[i] = i + 1;
	job.bindings[job.args.nr_bindings++].buffer = 3;
	ASSERT_EQ(0, guest_buffer(front, 2, body_buffer(source, 4ULL * PAGE)));
	ASSERT_EQ(0, guest_buffer(front, 3, scattered));
	ASSERT_EQ(0, request_call(front, NPU_VIRTIO_CMDBUF_CREATE, 2, &copy, sizeof(copy)));
	ASSERT_EQ(0, guest_result(front, guest_submit(front, FIRST, job)));
	for (size_t i = 0; i < COUNT(pages); i++)
		EXPECT_EQ(0, memcmp(front->ram + pages[i], front->ram + source + i * PAGE, PAGE));
}

TEST_F(guest, a_failure_poisons_the_queue_until_a_submit_resets_it)
{
	struct frontend *front = &self->front;
	struct submit job = body_submit(FIRST, FIRST);

	job.args.error = ETIMEDOUT;
	EXPECT_EQ(ETIMEDOUT, guest_result(front, guest_submit(front, FIRST, job)));
	job.args.error = 0;
	EXPECT_EQ(ECANCELED, guest_result(front, guest_submit(front, FIRST, job)));
	EXPECT_TRUE(words_equal((uint32_t *)(front->ram + DATA), PAGE / 4, 0));
	job.args.flags = NPU_VIRTIO_SUBMIT_RESET;
	EXPECT_EQ(0, guest_result(front, guest_submit(front, FIRST, job)));
}

TEST_F(guest, a_hang_ends_at_the_queues_time_out)
{
	struct frontend *front = &self->front;

	ASSERT_EQ(0, guest_queue(front, 2, (struct npu_virtio_queue){ 0, 30, FOREVER_MS }));
	EXPECT_EQ(ETIMEDOUT,
		  guest_result(front, guest_submit(front, 2, staged(NPU_FAULT_HANG, 0))));
}

TEST_F(guest, a_long_job_reports_its_progress_and_can_be_aborted)
{
	struct frontend *front = &self->front;
	uint32_t tag = guest_hog(front, 2);
	uint64_t busy_ns = 0;

	for (int i = 0; i < 5; i++) {
		struct event event = event_any(front);

		ASSERT_EQ(NPU_VIRTIO_PROGRESS, event.header.type);
		EXPECT_EQ(tag, event.header.tag);
		EXPECT_LT(busy_ns, event.result.busy_ns);
		busy_ns = event.result.busy_ns;
	}
	abort_queue(front, 2);
	EXPECT_EQ(ECANCELED, guest_result(front, tag));
	EXPECT_FALSE(guest_hog_writes(front, 20));
}

TEST_F(guest, a_delayed_job_shows_signs_of_life)
{
	uint32_t tag = guest_submit(&self->front, FIRST, staged(NPU_FAULT_DELAY, FOREVER_MS));
	struct event event = event_any(&self->front);

	EXPECT_EQ(NPU_VIRTIO_PROGRESS, event.header.type);
	EXPECT_EQ(tag, event.header.tag);
}

TEST_F(guest, what_a_job_uses_cannot_be_destroyed_or_reset)
{
	struct frontend *front = &self->front;
	struct submit job = staged(NPU_FAULT_HANG, 0);

	guest_submit(front, FIRST, job);
	EXPECT_EQ(EBUSY, request_call(front, NPU_VIRTIO_BUFFER_DESTROY, FIRST, NULL, 0));
	EXPECT_EQ(EBUSY, request_call(front, NPU_VIRTIO_CMDBUF_DESTROY, FIRST, NULL, 0));
	EXPECT_EQ(EBUSY, request_call(front, NPU_VIRTIO_QUEUE_DESTROY, FIRST, NULL, 0));
	job.args.flags = NPU_VIRTIO_SUBMIT_RESET;
	EXPECT_EQ(EBUSY, submit_error(front, FIRST, job));
}

TEST_F(guest, a_full_window_holds_up_neither_another_queue_nor_an_abort)
{
	struct frontend *front = &self->front;
	uint32_t first;

	ASSERT_EQ(0, guest_queue(front, 2, body_queue()));
	ASSERT_LT(RING_SIZE, front->info.queue_jobs);
	first = front->last_tag + 1;
	for (uint32_t i = 0; i < front->info.queue_jobs; i++)
		guest_submit(front, 2, staged(NPU_FAULT_HANG, 0));
	EXPECT_EQ(EBUSY, submit_error(front, 2, body_submit(0, 0)));
	EXPECT_TRUE(guest_works(front));
	abort_queue(front, 2);
	for (uint32_t i = 0; i < front->info.queue_jobs; i++)
		ASSERT_EQ(ECANCELED, guest_result(front, first + i));
}

TEST_F(guest, the_window_counts_bindings_too)
{
	static struct {
		struct npu_virtio_submit args;
		struct npu_virtio_binding bindings[4096];
	} wide;
	const struct npu_virtio_cmdbuf cmdbuf = { .nr_slots = COUNT(wide.bindings) };
	struct frontend *front = &self->front;

	ASSERT_EQ(0, request_call(front, NPU_VIRTIO_CMDBUF_CREATE, 2, &cmdbuf, sizeof(cmdbuf)));
	wide.args = body_submit(2, 0).args;
	wide.args.nr_bindings = cmdbuf.nr_slots;
	wide.args.fault = NPU_FAULT_HANG;
	for (uint32_t i = 0; i < front->info.queue_bindings / cmdbuf.nr_slots; i++)
		ASSERT_EQ(0, request_call(front, NPU_VIRTIO_SUBMIT, FIRST, &wide, sizeof(wide)));
	EXPECT_EQ(EBUSY, request_call(front, NPU_VIRTIO_SUBMIT, FIRST, &wide, sizeof(wide)));
}

/* Norm takes scratch: that of this many jobs is well beyond the device's budget. */
#define SCRATCH_QUEUES 2000

TEST_F(guest, jobs_wait_for_scratch_instead_of_failing)
{
	const struct npu_cmd_tensor row = { .dtype = NPU_DTYPE_F32, .rank = 1, .dims = { 64 },
					    .strides = { 1 } };
	struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_norm command;
	} norm = { { .nr_slots = 1 }, { { NPU_OP_NORM, sizeof(norm.command) }, .axes = 1 } };
	struct frontend *front = &self->front;
	struct npu_virtio_queue queue = body_queue();
	struct submit job = staged(NPU_FAULT_HANG, 0);
	uint32_t last = 1 + SCRATCH_QUEUES, tag, succeeded = 0;

	norm.command.x = row;
	norm.command.y = row;
	ASSERT_EQ(0, request_call(front, NPU_VIRTIO_CMDBUF_CREATE, 2, &norm, sizeof(norm)));
	job.args.cmdbuf = 2;
	for (uint32_t id = 2; id <= last; id++) {
		request_send(front, NPU_VIRTIO_QUEUE_CREATE, 0, id, &queue, sizeof(queue));
		guest_submit(front, id, job);
	}
	/* This one would run at once if it had scratch; the plain job after it does. */
	ASSERT_EQ(0, guest_queue(front, last + 1, queue));
	tag = guest_submit(front, last + 1, body_submit(2, FIRST));
	for (int i = 0; i < 10; i++)
		ASSERT_TRUE(guest_works(front));

	for (uint32_t id = last; id >= 2; id--)
		abort_queue(front, id);
	for (uint32_t i = 0; i <= SCRATCH_QUEUES; i++) {
		struct event event = event_next(front);

		ASSERT_EQ(event.header.tag == tag ? 0 : ECANCELED, event.result.error);
		succeeded += !event.result.error;
	}
	EXPECT_EQ(1, succeeded);
}

TEST_F(guest, halt_ends_all_work_and_the_rest_of_its_batch)
{
	const struct npu_virtio_header batch[] = {
		{ NPU_VIRTIO_HALT, UINT16_MAX, UINT32_MAX },
		{ NPU_VIRTIO_QUEUE_DESTROY, NPU_VIRTIO_F_REPLY, 0, FIRST },
	};
	struct frontend *front = &self->front;

	guest_hog(front, 2);
	ASSERT_TRUE(guest_hog_writes(front, PATIENCE_MS));
	batch_send(front, batch, sizeof(batch));
	EXPECT_EQ(EPROTO, submit_error(front, FIRST, body_submit(FIRST, FIRST)));
	EXPECT_FALSE(guest_hog_writes(front, 50));
}

TEST_F(guest, the_ring_indices_may_wrap)
{
	struct frontend *front = &self->front;
	const struct npu_virtio_abort idle = { .error = EIO };

	for (uint32_t i = 0; i <= UINT16_MAX; i++)
		request_send(front, NPU_VIRTIO_QUEUE_ABORT, 0, FIRST, &idle, sizeof(idle));
	EXPECT_TRUE(guest_works(front));
}

TEST_HARNESS_MAIN
