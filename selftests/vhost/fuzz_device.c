// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The vhost-user device, in this process. An input is a list of steps. Each step builds something
 * valid from a few bytes and then lets the input damage it, so even short inputs go deep.
 */

#include <string.h>
#include <sys/socket.h>

#include "vmm.h"
#include "vhost-user/session.h"

#define MAX_STEPS	48
#define IDS		4

struct input {
	const uint8_t *at;
	size_t left;
};

static struct npu_vhost_session session;
static struct vmm vmm;

static uint8_t take(struct input *input)
{
	if (!input->left)
		return 0;
	input->left--;
	return *input->at++;
}

/* Overwrite up to three bytes; half of the time, none. */
static void damage(struct input *input, void *data, size_t size)
{
	for (int count = take(input) % 8 - 4; count > 0; count--) {
		size_t at = take(input);

		at |= (size_t)take(input) << 8;
		((uint8_t *)data)[at % size] = take(input);
	}
}

static void turn(void)
{
	struct pollfd fds[NPU_SESSION_FDS];
	char replies[KIB];

	npu_vhost_session_prepare(&session, fds);
	MUST(poll(fds, NPU_SESSION_FDS, 0) >= 0);
	npu_vhost_session_dispatch(&session, fds);
	while (recv(vmm.socket, replies, sizeof(replies), MSG_DONTWAIT) > 0)
		;
	/* The mock never waits here: what the device has not taken is overwritten. */
	vmm.rings[REQUESTS].taken = vmm.rings[REQUESTS].offered;
}

union body {
	struct npu_virtio_hello hello;
	struct buffer buffer;
	struct fill fill;
	struct npu_virtio_queue queue;
	struct npu_virtio_abort abort;
	struct submit submit;
	struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_norm command;
	} norm;
};

static uint32_t build_cmdbuf(struct input *input, union body *body)
{
	struct npu_cmd_tensor row = fill_command(0, take(input) * 8ULL, 0).dst;

	if (take(input) & 1) {
		body->fill = body_fill(row.dims[0], 1);
		return sizeof(body->fill);
	}
	/* Norm, because it needs scratch. */
	row.dtype = NPU_DTYPE_F32;
	body->norm.args.nr_slots = 1;
	body->norm.command = (struct npu_cmd_norm){
		.header = { NPU_OP_NORM, sizeof(struct npu_cmd_norm) },
		.axes = 1,
		.x = row,
		.y = row,
	};
	return sizeof(body->norm);
}

static uint32_t build_body(struct input *input, uint16_t type, union body *body)
{
	uint8_t choice = take(input);

	switch (type) {
	case NPU_VIRTIO_HELLO:
		body->hello = (struct npu_virtio_hello){ NPU_VIRTIO_VERSION, 1 };
		return sizeof(body->hello);
	case NPU_VIRTIO_BUFFER_CREATE:
		body->buffer = body_buffer(DATA, 2ULL * PAGE);
		while (body->buffer.args.nr_runs <= choice % COUNT(body->buffer.runs))
			body->buffer.runs[body->buffer.args.nr_runs++] =
				(struct npu_virtio_run){ HIGH_RAM + take(input) * 32768ULL, PAGE };
		return buffer_size(&body->buffer);
	case NPU_VIRTIO_CMDBUF_CREATE:
		return build_cmdbuf(input, body);
	case NPU_VIRTIO_QUEUE_CREATE:
		body->queue = (struct npu_virtio_queue){ choice % 3, 1 + choice / 4, 1 + choice };
		return sizeof(body->queue);
	case NPU_VIRTIO_QUEUE_ABORT:
		body->abort.error = ECANCELED;
		return sizeof(body->abort);
	case NPU_VIRTIO_SUBMIT:
		body->submit = body_submit(choice % IDS, choice / IDS % IDS);
		body->submit.args.flags = choice >> 7;
		body->submit.args.fault = take(input) % (NPU_FAULT_DELAY + 1);
		return submit_size(&body->submit);
	default:
		return 0;
	}
}

static void send_request(struct input *input, uint16_t type, uint32_t id)
{
	struct {
		struct npu_virtio_header header;
		union body body;
	} batch;
	uint32_t size;

	memset(&batch, 0, sizeof(batch));
	size = build_body(input, type, &batch.body);
	batch.header = (struct npu_virtio_header){ type, 0, size, id };
	if (type == NPU_VIRTIO_HELLO)
		batch.header.id = 0;
	damage(input, &batch, sizeof(batch.header) + size);
	if (size > 8 && take(input) >= 224) {
		struct npu_virtio_header part = batch.header;

		part.flags = NPU_VIRTIO_F_MORE;
		part.size = 8;
		fragment_send(&vmm, part, &batch.body);
		part.flags = NPU_VIRTIO_F_CONTINUED | batch.header.flags;
		part.size = size - 8;
		fragment_send(&vmm, part, (uint8_t *)&batch.body + 8);
	} else {
		batch_send(&vmm, &batch, sizeof(batch.header) + size);
	}
}

static void send_message(struct input *input)
{
	struct {
		struct vhost_user_header header;
		uint8_t payload[sizeof(union vhost_user_payload)];
	} message = { { take(input) % 26, VHOST_USER_VERSION | VHOST_USER_NEED_REPLY, 8 } };
	union vhost_user_payload payload = { .config = {} };
	int fds[2] = { vmm.ram_fd, vmm.ram_fd };
	uint8_t choice = take(input);
	size_t nr_fds = 0;

	payload.state = (struct vhost_user_state){ choice & 1, choice >> 1 };
	switch (message.header.request) {
	case VHOST_USER_SET_MEM_TABLE:
		payload.table = vmm_table();
		message.header.size = 8 + 2 * sizeof(struct vhost_user_region);
		nr_fds = 2;
		break;
	case VHOST_USER_SET_VRING_ADDR:
		payload.addr = vmm_ring_addr(choice & 1);
		message.header.size = sizeof(payload.addr);
		break;
	case VHOST_USER_SET_VRING_KICK ... VHOST_USER_SET_VRING_ERR:
		payload.number = choice & 1;
		fds[nr_fds++] = vmm.rings[choice & 1].kick;
		break;
	case VHOST_USER_GET_CONFIG:
		payload.config.size = 8;
		message.header.size = 12 + 8;
		break;
	default:
		message.header.size = choice & 0x80 ? 0 : 8;
	}
	memcpy(message.payload, &payload, sizeof(payload));
	choice = sizeof(message.header) + message.header.size;
	damage(input, &message, choice);
	socket_send(vmm.socket, &message, choice, fds, nr_fds);
}

static void restart(bool reset)
{
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		message_set(&vmm, VHOST_USER_GET_VRING_BASE, i);
	turn();
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		bases[i] = session.rings[i].next;
	if (reset)
		vmm_start(&vmm);
	else
		vmm_resume(&vmm, bases);
}

static void step(struct input *input)
{
	uint8_t choice = take(input);
	struct vring *ring = &vmm.rings[choice >> 7].vring;
	struct vring_desc *desc = ring_next_desc(&vmm, REQUESTS);

	switch (choice % 16) {
	case 0:
		send_message(input);
		break;
	case NPU_VIRTIO_HELLO ... NPU_VIRTIO_SUBMIT:
		send_request(input, choice % 16, choice / 16 % IDS);
		break;
	case 11:
		damage(input, ring->desc, RING_SIZE * sizeof(*ring->desc) + 4 + 2ULL * RING_SIZE);
		break;
	case 12:
		send_request(input, NPU_VIRTIO_SUBMIT, 1);
		damage(input, desc, sizeof(*desc));
		break;
	case 13:
		restart(choice >> 7);
		break;
	default:
		ring_offer_events(&vmm);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint16_t boot[] = { NPU_VIRTIO_HELLO, NPU_VIRTIO_BUFFER_CREATE,
					 NPU_VIRTIO_CMDBUF_CREATE, NPU_VIRTIO_QUEUE_CREATE };
	struct input input = { data, size };
	int fds[2];

	if (!session.device)
		MUST(npu_vhost_session_init(&session, 2, 8));
	MUST(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
	npu_vhost_session_open(&session, fds[1]);
	vmm_init(&vmm, fds[0]);
	vmm_negotiate(&vmm);
	vmm_start(&vmm);
	for (size_t i = 0; i < COUNT(boot); i++)
		send_request(&(struct input){ (const uint8_t[]){ 0, 16, 1 },
					      boot[i] == NPU_VIRTIO_CMDBUF_CREATE ? 3 : 0 },
			     boot[i], 1);
	turn();
	MUST(session.running);

	for (int i = 0; i < MAX_STEPS && input.left && session.socket >= 0; i++) {
		step(&input);
		turn();
	}
	npu_vhost_session_close(&session);
	vmm_fini(&vmm);
	return 0;
}
