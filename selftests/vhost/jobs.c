// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Jobs as the wire format describes them. */

#include <signal.h>
#include <sys/wait.h>

#include "kselftest_harness.h"
#include "server.h"

FIXTURE(guest)
{
	struct server server;
	struct vmm vmm;
};

FIXTURE_SETUP(guest)
{
	server_start(&self->server);
	guest_boot(&self->vmm, server_connect(&self->server));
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

static void abort_queue(struct vmm *vmm, uint32_t queue)
{
	struct npu_virtio_abort args = { .error = ECANCELED };

	request_send(vmm, NPU_VIRTIO_QUEUE_ABORT, 0, queue, &args, sizeof(args));
}

static int submit_error(struct vmm *vmm, uint32_t queue, struct submit job)
{
	return request_call(vmm, NPU_VIRTIO_SUBMIT, queue, &job, submit_size(&job));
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
	struct vmm *vmm = &self->vmm;
	struct submit job = body_submit(2, 2);

	for (uint32_t i = 0; i < PAGE; i++)
		((uint32_t *)(vmm->ram + source))[i] = i + 1;
	job.bindings[job.args.nr_bindings++].buffer = 3;
	ASSERT_EQ(0, guest_buffer(vmm, 2, body_buffer(source, 4ULL * PAGE)));
	ASSERT_EQ(0, guest_buffer(vmm, 3, scattered));
	ASSERT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2, &copy, sizeof(copy)));
	ASSERT_EQ(0, guest_result(vmm, guest_submit(vmm, FIRST, job)));
	for (size_t i = 0; i < COUNT(pages); i++)
		EXPECT_EQ(0, memcmp(vmm->ram + pages[i], vmm->ram + source + i * PAGE, PAGE));
}

TEST_F(guest, a_failure_poisons_the_queue_until_a_submit_resets_it)
{
	struct vmm *vmm = &self->vmm;
	struct submit job = body_submit(FIRST, FIRST);

	job.args.error = ETIMEDOUT;
	EXPECT_EQ(ETIMEDOUT, guest_result(vmm, guest_submit(vmm, FIRST, job)));
	job.args.error = 0;
	EXPECT_EQ(ECANCELED, guest_result(vmm, guest_submit(vmm, FIRST, job)));
	EXPECT_TRUE(words_equal((uint32_t *)(vmm->ram + DATA), PAGE / 4, 0));
	job.args.flags = NPU_VIRTIO_SUBMIT_RESET;
	EXPECT_EQ(0, guest_result(vmm, guest_submit(vmm, FIRST, job)));
}

TEST_F(guest, a_hang_ends_at_the_queues_time_out)
{
	struct vmm *vmm = &self->vmm;

	ASSERT_EQ(0, guest_queue(vmm, 2, (struct npu_virtio_queue){ 0, 30, FOREVER_MS }));
	EXPECT_EQ(ETIMEDOUT,
		  guest_result(vmm, guest_submit(vmm, 2, staged(NPU_FAULT_HANG, 0))));
}

TEST_F(guest, a_long_job_reports_its_progress_and_can_be_aborted)
{
	struct vmm *vmm = &self->vmm;
	uint32_t tag = guest_hog(vmm, 2);
	uint64_t busy_ns = 0;

	for (int i = 0; i < 5; i++) {
		struct event event = event_any(vmm);

		ASSERT_EQ(NPU_VIRTIO_PROGRESS, event.header.type);
		EXPECT_EQ(tag, event.header.tag);
		EXPECT_LT(busy_ns, event.result.busy_ns);
		busy_ns = event.result.busy_ns;
	}
	abort_queue(vmm, 2);
	EXPECT_EQ(ECANCELED, guest_result(vmm, tag));
	EXPECT_FALSE(guest_hog_writes(vmm, 20));
}

TEST_F(guest, a_delayed_job_shows_signs_of_life)
{
	uint32_t tag = guest_submit(&self->vmm, FIRST, staged(NPU_FAULT_DELAY, FOREVER_MS));
	struct event event = event_any(&self->vmm);

	EXPECT_EQ(NPU_VIRTIO_PROGRESS, event.header.type);
	EXPECT_EQ(tag, event.header.tag);
}

TEST_F(guest, what_a_job_uses_cannot_be_destroyed_or_reset)
{
	struct vmm *vmm = &self->vmm;
	struct submit job = staged(NPU_FAULT_HANG, 0);

	guest_submit(vmm, FIRST, job);
	EXPECT_EQ(EBUSY, request_call(vmm, NPU_VIRTIO_BUFFER_DESTROY, FIRST, NULL, 0));
	EXPECT_EQ(EBUSY, request_call(vmm, NPU_VIRTIO_CMDBUF_DESTROY, FIRST, NULL, 0));
	EXPECT_EQ(EBUSY, request_call(vmm, NPU_VIRTIO_QUEUE_DESTROY, FIRST, NULL, 0));
	job.args.flags = NPU_VIRTIO_SUBMIT_RESET;
	EXPECT_EQ(EBUSY, submit_error(vmm, FIRST, job));
}

TEST_F(guest, a_full_window_holds_up_neither_another_queue_nor_an_abort)
{
	struct vmm *vmm = &self->vmm;
	uint32_t first;

	ASSERT_EQ(0, guest_queue(vmm, 2, body_queue()));
	ASSERT_LT(RING_SIZE, vmm->info.queue_jobs);
	first = vmm->last_tag + 1;
	for (uint32_t i = 0; i < vmm->info.queue_jobs; i++)
		guest_submit(vmm, 2, staged(NPU_FAULT_HANG, 0));
	EXPECT_EQ(EBUSY, submit_error(vmm, 2, body_submit(0, 0)));
	EXPECT_TRUE(guest_works(vmm));
	abort_queue(vmm, 2);
	for (uint32_t i = 0; i < vmm->info.queue_jobs; i++)
		ASSERT_EQ(ECANCELED, guest_result(vmm, first + i));
}

TEST_F(guest, the_window_counts_bindings_too)
{
	static struct {
		struct npu_virtio_submit args;
		struct npu_virtio_binding bindings[4096];
	} wide;
	const struct npu_virtio_cmdbuf cmdbuf = { .nr_slots = COUNT(wide.bindings) };
	struct vmm *vmm = &self->vmm;

	ASSERT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2, &cmdbuf, sizeof(cmdbuf)));
	wide.args = body_submit(2, 0).args;
	wide.args.nr_bindings = cmdbuf.nr_slots;
	wide.args.fault = NPU_FAULT_HANG;
	for (uint32_t i = 0; i < vmm->info.queue_bindings / cmdbuf.nr_slots; i++)
		ASSERT_EQ(0, request_call(vmm, NPU_VIRTIO_SUBMIT, FIRST, &wide, sizeof(wide)));
	EXPECT_EQ(EBUSY, request_call(vmm, NPU_VIRTIO_SUBMIT, FIRST, &wide, sizeof(wide)));
}

/* Each deep product takes 3 MiB of scratch: that of this many is well beyond the budget. */
#define DEEP_JOBS	108
#define DEEP_ROWS	1024
enum { DEEP = 2, ENDLESS, NORM };

/* Both operands are one broadcast element, so that any depth fits the buffer. */
static void create_product(struct vmm *vmm, uint32_t id, uint64_t depth)
{
	struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_matmul command;
	} body = { { .nr_slots = 2 }, { { NPU_OP_MATMUL, sizeof(body.command) } } };
	const struct npu_cmd_tensor matrix = { .dtype = NPU_DTYPE_F32, .rank = 2,
					       .dims = { DEEP_ROWS, DEEP_ROWS } };

	body.command.a = matrix;
	body.command.a.dims[1] = depth;
	body.command.b = matrix;
	body.command.b.dims[0] = depth;
	body.command.out = matrix;
	body.command.out.slot = 1;
	body.command.out.strides[0] = DEEP_ROWS;
	body.command.out.strides[1] = 1;
	MUST(!request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, id, &body, sizeof(body)));
}

static struct submit product(uint32_t cmdbuf, uint32_t fault, uint32_t fault_ms)
{
	struct submit job = staged(fault, fault_ms);

	job.args.cmdbuf = cmdbuf;
	job.bindings[job.args.nr_bindings++].buffer = DEEP;
	return job;
}

/* Queues 2 to DEEP_JOBS + 1 each get @job. */
static void crowd(struct vmm *vmm, struct submit job)
{
	MUST(!guest_buffer(vmm, DEEP, body_buffer(HIGH_RAM, 4ULL * DEEP_ROWS * DEEP_ROWS)));
	create_product(vmm, DEEP, 1 << 13);
	create_product(vmm, ENDLESS, 1 << 19);
	for (uint32_t id = 2; id < 2 + DEEP_JOBS; id++) {
		MUST(!guest_queue(vmm, id, body_queue()));
		guest_submit(vmm, id, job);
	}
}

/* Does the job report progress within @reports reports? If so, it has its scratch. */
static bool starts(struct vmm *vmm, uint32_t tag, uint32_t reports)
{
	while (reports--) {
		struct event event = event_any(vmm);

		if (event.header.tag == tag && event.result.busy_ns)
			return true;
	}
	return false;
}

TEST_F(guest, sleeping_jobs_hold_no_scratch)
{
	struct vmm *vmm = &self->vmm;

	crowd(vmm, product(DEEP, NPU_FAULT_DELAY, FOREVER_MS));
	EXPECT_TRUE(starts(vmm, guest_submit(vmm, FIRST, product(DEEP, NPU_FAULT_DELAY, 1)),
			   500 * DEEP_JOBS));
}

TEST_F(guest, a_delay_before_scratch_counts_towards_the_deadline)
{
	struct vmm *vmm = &self->vmm;
	struct submit job = product(DEEP, NPU_FAULT_DELAY, FOREVER_MS);
	const uint32_t id = 2 + DEEP_JOBS;

	crowd(vmm, product(DEEP, NPU_FAULT_HANG, 0));
	ASSERT_EQ(0, guest_queue(vmm, id, (struct npu_virtio_queue){ 0, 30, 30 }));
	EXPECT_EQ(ETIMEDOUT, guest_result(vmm, guest_submit(vmm, id, job)));
}

TEST_F(guest, small_scratch_never_waits_and_large_scratch_waits_by_priority)
{
	const struct npu_cmd_tensor row = { .dtype = NPU_DTYPE_F32, .rank = 1, .dims = { 64 },
					    .strides = { 1 } };
	struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_norm command;
	} norm = { { .nr_slots = 1 }, { { NPU_OP_NORM, sizeof(norm.command) }, .axes = 1 } };
	struct npu_virtio_queue urgent = body_queue();
	struct vmm *vmm = &self->vmm;
	const uint32_t id = 2 + DEEP_JOBS;
	uint32_t tag;

	norm.command.x = row;
	norm.command.y = row;
	urgent.priority = NPU_QUEUE_HIGH;
	ASSERT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, NORM, &norm, sizeof(norm)));
	ASSERT_EQ(0, guest_queue(vmm, id, urgent));
	crowd(vmm, product(ENDLESS, 0, 0));
	EXPECT_EQ(0, guest_result(vmm, guest_submit(vmm, id, body_submit(NORM, FIRST))));

	tag = guest_submit(vmm, id, product(ENDLESS, 0, 0));
	EXPECT_FALSE(starts(vmm, tag, DEEP_JOBS));
	abort_queue(vmm, 2);
	EXPECT_TRUE(starts(vmm, tag, 10 * DEEP_JOBS));
}

TEST_F(guest, halt_ends_all_work_and_the_rest_of_its_batch)
{
	const struct npu_virtio_header batch[] = {
		{ NPU_VIRTIO_HALT, UINT16_MAX, UINT32_MAX },
		{ NPU_VIRTIO_QUEUE_DESTROY, NPU_VIRTIO_F_REPLY, 0, FIRST },
	};
	struct vmm *vmm = &self->vmm;

	guest_hog(vmm, 2);
	ASSERT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	batch_send(vmm, batch, sizeof(batch));
	EXPECT_EQ(EPROTO, submit_error(vmm, FIRST, body_submit(FIRST, FIRST)));
	EXPECT_FALSE(guest_hog_writes(vmm, 50));
}

/* Stop the server for longer than its workers go on by themselves, with a job about to start. */
static uint32_t stop_before_job(struct server *server, struct vmm *vmm)
{
	uint32_t tag = guest_submit(vmm, FIRST, staged(NPU_FAULT_DELAY, 300));

	MUST(!guest_queue(vmm, 3, body_queue()));
	MUST(!kill(server->pid, SIGSTOP) && waitpid(server->pid, NULL, WUNTRACED) > 0);
	usleep(600 * 1000);
	return tag;
}

TEST_F(guest, a_continued_device_starts_nothing_before_it_has_read_its_halt)
{
	const struct npu_virtio_header halt = { NPU_VIRTIO_HALT };
	struct vmm *vmm = &self->vmm;
	uint32_t *words = (uint32_t *)(vmm->ram + DATA);

	stop_before_job(&self->server, vmm);
	memset(words, 0, PAGE);
	batch_send(vmm, &halt, sizeof(halt));
	ASSERT_EQ(0, kill(self->server.pid, SIGCONT));
	ring_drain(vmm);
	/* The answer comes from the thread that halts, so it has. */
	vmm_stop(vmm, (uint16_t[NPU_VIRTIO_NR_VQS]) {});
	EXPECT_TRUE(words_equal(words, PAGE / 4, 0));
}

TEST_F(guest, a_continued_device_goes_on_if_there_is_no_halt)
{
	uint32_t tag = stop_before_job(&self->server, &self->vmm);

	ASSERT_EQ(0, kill(self->server.pid, SIGCONT));
	EXPECT_EQ(0, guest_result(&self->vmm, tag));
}

TEST_F(guest, hello_must_start_its_batch)
{
	const struct {
		struct npu_virtio_header destroy;
		struct npu_virtio_header header;
		struct npu_virtio_hello hello;
	} batch = { { NPU_VIRTIO_QUEUE_DESTROY, .id = 2 },
		    { NPU_VIRTIO_HELLO, .size = sizeof(batch.hello) },
		    { NPU_VIRTIO_VERSION, 20 } };
	struct vmm *vmm = &self->vmm;

	ASSERT_EQ(0, guest_queue(vmm, 2, body_queue()));
	batch_send(vmm, &batch, sizeof(batch));
	ASSERT_EQ(EPROTO, event_next(vmm).result.error);
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(guest, the_ring_indices_may_wrap)
{
	struct vmm *vmm = &self->vmm;
	const struct npu_virtio_abort idle = { .error = EIO };

	for (uint32_t i = 0; i <= UINT16_MAX; i++)
		request_send(vmm, NPU_VIRTIO_QUEUE_ABORT, 0, FIRST, &idle, sizeof(idle));
	EXPECT_TRUE(guest_works(vmm));
}

TEST_HARNESS_MAIN
