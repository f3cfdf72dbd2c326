// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A guest's malformed descriptors and requests get an error, and its budgets hold. */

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

/* No refusal may disturb what the guest had. */
FIXTURE_TEARDOWN(guest)
{
	EXPECT_TRUE(guest_works(&self->vmm));
	EXPECT_EQ(0, server_stop(&self->server));
}

/* The error of a batch as a whole. */
static int batch_error(struct vmm *vmm)
{
	struct event event = event_next(vmm);

	MUST(event.header.type == NPU_VIRTIO_REPLY && !event.header.id && !event.header.tag);
	ring_drain(vmm);
	return (int)event.result.error;
}

static int descriptor_error(struct vmm *vmm, struct vring_desc desc)
{
	*ring_next_desc(vmm, REQUESTS) = desc;
	ring_offer(vmm, REQUESTS, vmm->rings[REQUESTS].offered % RING_SIZE);
	return batch_error(vmm);
}

TEST_F(guest, bad_descriptors_are_returned_with_an_error)
{
	struct vmm *vmm = &self->vmm;
	uint16_t itself = vmm->rings[REQUESTS].offered % RING_SIZE;

#define ERROR_OF(...) descriptor_error(vmm, (struct vring_desc){ __VA_ARGS__ })
	EXPECT_EQ(EINVAL, ERROR_OF(DATA, 16, VRING_DESC_F_NEXT, itself));
	EXPECT_EQ(EINVAL, ERROR_OF(DATA, 16, VRING_DESC_F_NEXT, RING_SIZE));
	EXPECT_EQ(EINVAL, ERROR_OF(DATA, 16, VRING_DESC_F_WRITE));
	EXPECT_EQ(EINVAL, ERROR_OF(DATA, 16, VRING_DESC_F_INDIRECT));
	EXPECT_EQ(EFAULT, ERROR_OF(LOW_SIZE, 16));
	EXPECT_EQ(EFAULT, ERROR_OF(LOW_SIZE - 8, 16));
	EXPECT_EQ(EFAULT, ERROR_OF(UINT64_MAX - 7, 16));
	EXPECT_EQ(E2BIG, ERROR_OF(DATA, NPU_VIRTIO_MAX_BATCH + 8));
	ring_offer(vmm, REQUESTS, RING_SIZE);
	EXPECT_EQ(EINVAL, batch_error(vmm));
}

TEST_F(guest, a_batch_may_be_split_anywhere_among_descriptors)
{
	struct npu_virtio_header header = { NPU_VIRTIO_QUEUE_DESTROY, 0, 0, 0x01020304, 77 };
	struct vmm *vmm = &self->vmm;
	uint16_t head = vmm->rings[REQUESTS].offered % RING_SIZE, next = (head + 1) % RING_SIZE;
	struct vring_desc *descs = vmm->rings[REQUESTS].vring.desc;
	struct event event;

	memcpy(vmm->ram + DATA + 1, &header, 9);
	memcpy(vmm->ram + LOW_SIZE, (char *)&header + 9, 7);
	descs[head] = (struct vring_desc){ DATA + 1, 9, VRING_DESC_F_NEXT, next };
	descs[next] = (struct vring_desc){ HIGH_RAM, 7 };
	ring_offer(vmm, REQUESTS, head);
	event = event_next(vmm);
	EXPECT_EQ(header.id, event.header.id);
	EXPECT_EQ(ENOENT, event.result.error);
}

TEST_F(guest, bad_event_buffers_come_back_empty_and_no_event_is_lost)
{
	struct vmm *vmm = &self->vmm;
	uint16_t first = vmm->rings[EVENTS].offered;
	struct vring_desc *descs = vmm->rings[EVENTS].vring.desc;

	for (int i = 0; i < 3; i++)
		ring_offer_events(vmm);
	descs[first % RING_SIZE].addr = LOW_SIZE;
	descs[(first + 1) % RING_SIZE].len = NPU_VIRTIO_MIN_EVENTS - 1;
	descs[(first + 2) % RING_SIZE].flags = 0;
	while (vmm->rings[EVENTS].taken < first + 3)
		ASSERT_TRUE(guest_works(vmm));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, vmm->rings[EVENTS].vring.used->ring[(first + i) % RING_SIZE].len);
}

TEST_F(guest, an_impossible_index_stops_the_ring_but_not_the_device)
{
	struct vmm *vmm = &self->vmm;

	vmm->rings[REQUESTS].offered += RING_SIZE;
	ring_offer(vmm, REQUESTS, 0);
	EXPECT_TRUE(server_said(&self->server, "it must reset the device"));
	EXPECT_EQ(2, message_get(vmm, VHOST_USER_GET_QUEUE_NUM));
	vmm_fini(vmm);
	guest_boot(vmm, server_connect(&self->server));
}

TEST_F(guest, bad_framing_drops_the_rest_of_the_batch)
{
	const struct npu_virtio_header destroy = { NPU_VIRTIO_QUEUE_DESTROY, 0, 0, FIRST };
	const uint32_t sizes[] = { 4, 24, UINT32_MAX - 7 };
	struct npu_virtio_header batch[2] = { destroy, destroy };

	batch_send(&self->vmm, batch, sizeof(*batch) - 1);
	EXPECT_EQ(EINVAL, batch_error(&self->vmm));
	for (size_t i = 0; i < COUNT(sizes); i++) {
		batch[0].size = sizes[i];
		batch_send(&self->vmm, batch, sizeof(batch));
		EXPECT_EQ(EINVAL, batch_error(&self->vmm));
	}
}

TEST_F(guest, unknown_types_flags_and_sizes_are_refused)
{
	static const uint8_t zeros[64];
	const uint16_t unknown[] = { 0, NPU_VIRTIO_SUBMIT + 1, NPU_VIRTIO_DONE, UINT16_MAX };
	struct vmm *vmm = &self->vmm;

	for (size_t i = 0; i < COUNT(unknown); i++)
		EXPECT_EQ(EOPNOTSUPP, request_call(vmm, unknown[i], FIRST, NULL, 0));
	request_send(vmm, NPU_VIRTIO_QUEUE_DESTROY, 1U << 3, FIRST, NULL, 0);
	EXPECT_EQ(EINVAL, event_next(vmm).result.error);
	for (int type = NPU_VIRTIO_BUFFER_CREATE; type <= NPU_VIRTIO_SUBMIT; type++) {
		bool destroys = type == NPU_VIRTIO_BUFFER_DESTROY ||
				type == NPU_VIRTIO_CMDBUF_DESTROY ||
				type == NPU_VIRTIO_QUEUE_DESTROY;

		EXPECT_EQ(EINVAL, request_call(vmm, type, FIRST, zeros, destroys ? 8 : 0));
	}
	EXPECT_EQ(EINVAL, request_call(vmm, NPU_VIRTIO_HELLO, 0, NULL, 0));
	EXPECT_EQ(EINVAL, request_call(vmm, NPU_VIRTIO_HELLO, 0,
				       &(struct npu_virtio_hello){ NPU_VIRTIO_VERSION, 0 }, 8));
}

TEST_F(guest, ids_run_from_1_to_the_reported_limit)
{
	struct vmm *vmm = &self->vmm;
	struct npu_virtio_queue queue = body_queue();
	struct buffer buffer = body_buffer(DATA, PAGE);
	struct fill fill = body_fill(1, 0);
	const struct {
		uint16_t type;
		const void *body;
		uint32_t size, max;
	} kinds[] = {
		{ NPU_VIRTIO_BUFFER_CREATE, &buffer, 8 + 16, vmm->info.max_buffers },
		{ NPU_VIRTIO_CMDBUF_CREATE, &fill, sizeof(fill), vmm->info.max_cmdbufs },
		{ NPU_VIRTIO_QUEUE_CREATE, &queue, sizeof(queue), vmm->info.max_queues },
	};

#define CREATE(id)	request_call(vmm, kinds[i].type, id, kinds[i].body, kinds[i].size)
#define DESTROY(id)	request_call(vmm, kinds[i].type + 1, id, NULL, 0)
	for (size_t i = 0; i < COUNT(kinds); i++) {
		EXPECT_EQ(EINVAL, CREATE(0));
		EXPECT_EQ(EINVAL, CREATE(kinds[i].max + 1));
		EXPECT_EQ(EEXIST, CREATE(FIRST));
		EXPECT_EQ(0, CREATE(kinds[i].max));
		EXPECT_EQ(0, DESTROY(kinds[i].max));
		EXPECT_EQ(ENOENT, DESTROY(kinds[i].max));
		EXPECT_EQ(ENOENT, DESTROY(0));
		EXPECT_EQ(ENOENT, DESTROY(UINT32_MAX));
	}
}

TEST_F(guest, fragments_must_belong_together)
{
	struct npu_virtio_header first = { NPU_VIRTIO_QUEUE_CREATE, NPU_VIRTIO_F_MORE, 8, 2, 99 };
	struct npu_virtio_header last = first;
	struct npu_virtio_queue queue = body_queue();
	struct vmm *vmm = &self->vmm;

	last.flags = NPU_VIRTIO_F_CONTINUED | NPU_VIRTIO_F_REPLY;
	fragment_send(vmm, last, &queue.deadline_ms);
	EXPECT_EQ(EPROTO, event_next(vmm).result.error);

	fragment_send(vmm, first, &queue);
	ASSERT_TRUE(guest_works(vmm));
	fragment_send(vmm, last, &queue.deadline_ms);
	EXPECT_EQ(EPROTO, event_next(vmm).result.error);

	first.id = 3;
	fragment_send(vmm, first, &queue);
	fragment_send(vmm, last, &queue.deadline_ms);
	EXPECT_EQ(EPROTO, event_next(vmm).result.error);

	first.id = last.id;
	fragment_send(vmm, first, &queue);
	fragment_send(vmm, last, &queue.deadline_ms);
	EXPECT_EQ(0, event_next(vmm).result.error);
}

TEST_F(guest, requests_may_follow_a_last_fragment_in_its_batch)
{
	struct npu_virtio_queue queue = body_queue();
	struct {
		struct npu_virtio_header last;
		uint32_t rest[2];
		struct npu_virtio_header next;
	} batch = {
		{ NPU_VIRTIO_QUEUE_CREATE, NPU_VIRTIO_F_CONTINUED, 8, 2 }, { queue.deadline_ms },
		{ NPU_VIRTIO_QUEUE_DESTROY, NPU_VIRTIO_F_REPLY, 0, 2, 77 },
	};
	struct npu_virtio_header first = { NPU_VIRTIO_QUEUE_CREATE, NPU_VIRTIO_F_MORE, 8, 2 };
	struct event event;

	fragment_send(&self->vmm, first, &queue);
	batch_send(&self->vmm, &batch, sizeof(batch));
	event = event_next(&self->vmm);
	EXPECT_EQ(77, event.header.tag);
	EXPECT_EQ(0, event.result.error);
}

TEST_F(guest, a_body_beyond_the_limit_is_refused_once)
{
	static uint8_t body[2 * NPU_VIRTIO_MAX_BODY];

	EXPECT_EQ(E2BIG,
		  request_call(&self->vmm, NPU_VIRTIO_BUFFER_CREATE, 2, body, sizeof(body)));
}

TEST_F(guest, a_buffer_must_be_whole_pages_of_ram)
{
	struct vmm *vmm = &self->vmm;
	struct buffer buffer = body_buffer(DATA, PAGE);

	EXPECT_EQ(EINVAL, guest_buffer(vmm, 2, body_buffer(DATA, 0)));
	EXPECT_EQ(EINVAL, guest_buffer(vmm, 2, body_buffer(DATA + 8, PAGE)));
	EXPECT_EQ(EINVAL, guest_buffer(vmm, 2, body_buffer(DATA, PAGE + 8)));
	EXPECT_EQ(EFAULT, guest_buffer(vmm, 2, body_buffer(LOW_SIZE, PAGE)));
	EXPECT_EQ(EFAULT, guest_buffer(vmm, 2, body_buffer(DATA, LOW_SIZE)));
	EXPECT_EQ(EFAULT, guest_buffer(vmm, 2, body_buffer(DATA, -(uint64_t)PAGE)));
	EXPECT_EQ(EFAULT, guest_buffer(vmm, 2, body_buffer(-(uint64_t)PAGE, 2ULL * PAGE)));
	buffer.args.nr_runs = 0;
	EXPECT_EQ(EINVAL, guest_buffer(vmm, 2, buffer));
	buffer.args.nr_runs = 1 + (1U << 28);
	EXPECT_EQ(EINVAL, request_call(vmm, NPU_VIRTIO_BUFFER_CREATE, 2, &buffer, 8 + 16));
	buffer.args = (struct npu_virtio_buffer){ .stride = 8, .nr_runs = 1 };
	EXPECT_EQ(EINVAL, guest_buffer(vmm, 2, buffer));
}

TEST_F(guest, past_the_mapping_budget_only_scattered_buffers_fail)
{
	struct buffer pair = body_buffer(DATA, PAGE);
	struct vmm *vmm = &self->vmm;
	uint32_t id = 2;

	pair.runs[pair.args.nr_runs++] = pair.runs[0];
	ASSERT_EQ(MAX_MAPPINGS, vmm->info.max_runs);
	for (int i = 0; i < MAX_MAPPINGS / 2; i++)
		ASSERT_EQ(0, guest_buffer(vmm, id++, pair));
	EXPECT_EQ(ENOMEM, guest_buffer(vmm, id, pair));
	EXPECT_EQ(0, guest_buffer(vmm, id++, body_buffer(DATA, PAGE)));
	EXPECT_EQ(0, request_call(vmm, NPU_VIRTIO_BUFFER_DESTROY, 2, NULL, 0));
	EXPECT_EQ(0, guest_buffer(vmm, id, pair));
}

TEST_F(guest, the_same_ram_cannot_be_mapped_without_end)
{
	struct vmm *vmm = &self->vmm;
	uint32_t id = 2;

	for (uint64_t i = 0; i < (vmm->info.max_buffer_bytes - PAGE) / LOW_SIZE; i++)
		ASSERT_EQ(0, guest_buffer(vmm, id++, body_buffer(0, LOW_SIZE)));
	EXPECT_EQ(ENOMEM, guest_buffer(vmm, id, body_buffer(0, LOW_SIZE)));
	EXPECT_EQ(0, guest_buffer(vmm, id, body_buffer(0, LOW_SIZE - PAGE)));
}

TEST_F(guest, commands_are_validated_again)
{
	struct vmm *vmm = &self->vmm;
	struct {
		struct fill first;
		struct npu_cmd_fill second;
	} body = { body_fill(1, 0), fill_command(1, 1, 0) };
	struct event event;

	request_send(vmm, NPU_VIRTIO_CMDBUF_CREATE, 0, 2, &body, sizeof(body));
	event = event_next(vmm);
	EXPECT_EQ(EINVAL, event.result.error);
	EXPECT_EQ(1, event.result.command);
	body.first.args = (struct npu_virtio_cmdbuf){ .nr_slots = 2, .pad = 1 };
	EXPECT_EQ(EINVAL, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2, &body, sizeof(body)));
	body.first.args = (struct npu_virtio_cmdbuf){ .nr_slots = UINT32_MAX };
	EXPECT_EQ(E2BIG, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2, &body, sizeof(body)));
}

TEST_F(guest, command_bytes_have_a_budget)
{
	const struct npu_virtio_cmdbuf wide = { .nr_slots = 4096 };
	struct vmm *vmm = &self->vmm;
	/* The guest's first command buffer takes a little. */
	uint32_t fit = vmm->info.max_cmd_bytes / wide.nr_slots / NPU_VIRTIO_SLOT_BYTES - 1;

	for (uint32_t i = 0; i < fit; i++)
		request_send(vmm, NPU_VIRTIO_CMDBUF_CREATE, 0, 2 + i, &wide, sizeof(wide));
	EXPECT_EQ(ENOSPC, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2 + fit, &wide, 8));
	EXPECT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_DESTROY, 2, NULL, 0));
	EXPECT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2 + fit, &wide, 8));
}

TEST_F(guest, bad_queues_and_aborts_are_refused)
{
	const struct npu_virtio_queue queues[] = {
		{ 3, 1, 1, 0 }, { 0, 0, 1, 0 }, { 0, 1, 0, 0 }, { 0, 1, 1, 1 },
	};
	const struct npu_virtio_abort aborts[] = { { 0, 0 }, { EPERM, 0 }, { EIO, 1 } };
	struct vmm *vmm = &self->vmm;

	for (size_t i = 0; i < COUNT(queues); i++)
		EXPECT_EQ(EINVAL, guest_queue(vmm, 2, queues[i]));
	for (size_t i = 0; i < COUNT(aborts); i++)
		EXPECT_EQ(EINVAL,
			  request_call(vmm, NPU_VIRTIO_QUEUE_ABORT, FIRST, &aborts[i], 8));
	EXPECT_EQ(ENOENT, request_call(vmm, NPU_VIRTIO_QUEUE_ABORT, 2,
				       &(struct npu_virtio_abort){ EIO, 0 }, 8));
}

TEST_F(guest, a_bad_submit_makes_no_job_and_holds_nothing)
{
	struct vmm *vmm = &self->vmm;
	struct submit job;

#define ERROR_WITH(change) \
	(job = body_submit(FIRST, FIRST), job.change, \
	 request_call(vmm, NPU_VIRTIO_SUBMIT, FIRST, &job, submit_size(&job)))
	EXPECT_EQ(ENOENT, ERROR_WITH(args.cmdbuf = 2));
	EXPECT_EQ(ENOENT, ERROR_WITH(args.cmdbuf = UINT32_MAX));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.flags = 2));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.fault = NPU_FAULT_DELAY + 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.fault_ms = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.error = 1U << 31));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.pad = 1));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.stride = 16));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.nr_bindings = 0));
	EXPECT_EQ(EINVAL, ERROR_WITH(args.nr_bindings = 2));
	EXPECT_EQ(ENOENT, ERROR_WITH(bindings[0].buffer = 2));
	EXPECT_EQ(ENOENT, ERROR_WITH(bindings[0].buffer = UINT32_MAX));
	EXPECT_EQ(ERANGE, ERROR_WITH(bindings[0].buffer = 0));
	EXPECT_EQ(ERANGE, ERROR_WITH(bindings[0].offset = 4));
	EXPECT_EQ(ERANGE, ERROR_WITH(bindings[0].offset = UINT64_MAX - 3));
	EXPECT_EQ(EINVAL, ERROR_WITH(bindings[0].inline_size = 4));
	EXPECT_EQ(EINVAL, ERROR_WITH(bindings[0].data[15] = 1));
	job = body_submit(FIRST, FIRST);
	EXPECT_EQ(ENOENT, request_call(vmm, NPU_VIRTIO_SUBMIT, 2, &job, submit_size(&job)));
	EXPECT_EQ(0, request_call(vmm, NPU_VIRTIO_BUFFER_DESTROY, FIRST, NULL, 0));
	EXPECT_EQ(0, guest_buffer(vmm, FIRST, body_buffer(DATA, PAGE)));
}

TEST_F(guest, inline_bytes_are_bounded_and_read_only)
{
	struct vmm *vmm = &self->vmm;
	struct submit job = body_submit(2, 0);
	struct fill fill = body_fill(1, 0);

	ASSERT_EQ(0, request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, 2, &fill, sizeof(fill)));
	job.bindings[0].inline_size = NPU_VIRTIO_INLINE_SIZE;
	EXPECT_EQ(EACCES, request_call(vmm, NPU_VIRTIO_SUBMIT, FIRST, &job, submit_size(&job)));
	job.bindings[0].inline_size++;
	EXPECT_EQ(EINVAL, request_call(vmm, NPU_VIRTIO_SUBMIT, FIRST, &job, submit_size(&job)));
}

TEST_F(guest, unread_replies_hold_up_the_guest_alone_and_none_is_lost)
{
	static struct npu_virtio_header batch[NPU_VIRTIO_MAX_BATCH / 16];
	struct vmm *vmm = &self->vmm;
	uint32_t tag = 0;

	ring_drain(vmm);
	for (int i = 0; i < RING_SIZE; i++) {
		for (size_t j = 0; j < COUNT(batch); j++)
			batch[j].tag = tag++;
		batch_send(vmm, batch, sizeof(batch));
	}
	EXPECT_EQ(2, message_get(vmm, VHOST_USER_GET_QUEUE_NUM));
	for (uint32_t i = 0; i < tag; i++)
		ASSERT_EQ(i, event_next(vmm).header.tag);
}

TEST_HARNESS_MAIN
