// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "frontend.h"

#define RING_BYTES	(4ULL * PAGE)
#define EVENT_MEMORY	(64ULL * KIB)
#define BATCH_MEMORY	(1ULL * MIB)
#define MAX_FDS		16

void frontend_init(struct frontend *front, int socket)
{
	*front = (struct frontend){ .socket = socket, .ram_fd = memfd_create("ram", MFD_CLOEXEC) };
	MUST(front->ram_fd >= 0 && !ftruncate(front->ram_fd, RAM_SIZE));
	front->ram = mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, front->ram_fd, 0);
	MUST(front->ram != MAP_FAILED);
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct frontend_ring *ring = &front->rings[i];

		vring_init(&ring->vring, RING_SIZE, front->ram + i * RING_BYTES, PAGE);
		ring->kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ring->call = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		MUST(ring->kick >= 0 && ring->call >= 0);
	}
}

void frontend_fini(struct frontend *front)
{
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		close(front->rings[i].kick);
		close(front->rings[i].call);
	}
	munmap(front->ram, RAM_SIZE);
	close(front->ram_fd);
	close(front->socket);
}

bool socket_send(int socket, const void *data, size_t size, const int *fds, size_t nr_fds)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(MAX_FDS * sizeof(int))];
	} control = {};
	struct iovec part = { (void *)data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (nr_fds) {
		MUST(nr_fds <= MAX_FDS);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(nr_fds * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, nr_fds * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(nr_fds * sizeof(int));
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

/* If the device has hung up, the next receive tells. */
void message_send(struct frontend *front, uint32_t request, uint32_t flags, const void *payload,
		  uint32_t size, const int *fds, size_t nr_fds)
{
	struct vhost_user_header header = { request, flags | VHOST_USER_VERSION, size };
	uint8_t bytes[sizeof(header) + sizeof(union vhost_user_payload)];

	MUST(size <= sizeof(union vhost_user_payload));
	memcpy(bytes, &header, sizeof(header));
	if (size)
		memcpy(bytes + sizeof(header), payload, size);
	socket_send(front->socket, bytes, sizeof(header) + size, fds, nr_fds);
}

static void await(int fd)
{
	MUST(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) == 1);
}

int message_receive(struct frontend *front, uint32_t request, void *payload, uint32_t room)
{
	struct vhost_user_header header;

	await(front->socket);
	if (recv(front->socket, &header, sizeof(header), MSG_WAITALL) <= 0)
		return -1;
	MUST(header.request == request && header.size <= room);
	MUST(header.flags == (VHOST_USER_VERSION | VHOST_USER_REPLY));
	MUST(!header.size || recv(front->socket, payload, header.size, MSG_WAITALL) == header.size);
	return (int)header.size;
}

uint64_t message_get(struct frontend *front, uint32_t request)
{
	uint64_t number = 0;

	message_send(front, request, 0, NULL, 0, NULL, 0);
	MUST(message_receive(front, request, &number, sizeof(number)) == sizeof(number));
	return number;
}

void message_set(struct frontend *front, uint32_t request, uint64_t number)
{
	message_send(front, request, 0, &number, sizeof(number), NULL, 0);
}

static void set_state(struct frontend *front, uint32_t request, uint32_t index, uint32_t num)
{
	message_set(front, request, index | (uint64_t)num << 32);
}

struct vhost_user_table frontend_table(void)
{
	return (struct vhost_user_table){
		.nr_regions = 2,
		.regions = { { 0, LOW_SIZE, USER_BASE, 0 },
			     { HIGH_RAM, RAM_SIZE - LOW_SIZE, USER_BASE + LOW_SIZE, LOW_SIZE } },
	};
}

struct vhost_user_addr frontend_ring_addr(uint32_t index)
{
	uint64_t base = USER_BASE + index * RING_BYTES;

	return (struct vhost_user_addr){
		.index = index,
		.desc = base,
		.avail = base + RING_SIZE * sizeof(struct vring_desc),
		.used = base + PAGE,
	};
}

void frontend_negotiate(struct frontend *front)
{
	message_send(front, VHOST_USER_SET_OWNER, 0, NULL, 0, NULL, 0);
	message_set(front, VHOST_USER_SET_PROTOCOL_FEATURES,
		    1U << VHOST_USER_PROTOCOL_F_REPLY_ACK | 1U << VHOST_USER_PROTOCOL_F_CONFIG);
	message_set(front, VHOST_USER_SET_FEATURES,
		    1ULL << VIRTIO_F_VERSION_1 | 1ULL << VHOST_USER_F_PROTOCOL_FEATURES);
}

void frontend_resume(struct frontend *front, const uint16_t *bases)
{
	struct vhost_user_table table = frontend_table();

	message_send(front, VHOST_USER_SET_MEM_TABLE, 0, &table, sizeof(table),
		     (int[]){ front->ram_fd, front->ram_fd }, 2);
	for (uint64_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct vhost_user_addr addr = frontend_ring_addr(i);
		struct frontend_ring *ring = &front->rings[i];

		set_state(front, VHOST_USER_SET_VRING_NUM, i, RING_SIZE);
		set_state(front, VHOST_USER_SET_VRING_BASE, i, bases[i]);
		message_send(front, VHOST_USER_SET_VRING_ADDR, 0, &addr, sizeof(addr), NULL, 0);
		message_send(front, VHOST_USER_SET_VRING_KICK, 0, &i, sizeof(i), &ring->kick, 1);
		message_send(front, VHOST_USER_SET_VRING_CALL, 0, &i, sizeof(i), &ring->call, 1);
		set_state(front, VHOST_USER_SET_VRING_ENABLE, i, 1);
	}
}

void frontend_start(struct frontend *front)
{
	memset(front->ram, 0, NPU_VIRTIO_NR_VQS * RING_BYTES);
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		front->rings[i].offered = 0;
		front->rings[i].taken = 0;
	}
	front->events_read = 0;
	for (uint32_t i = 0; i < RING_SIZE / 2; i++)
		ring_offer_events(front);
	frontend_resume(front, (uint16_t[]){ 0, 0 });
}

void frontend_stop(struct frontend *front, uint16_t *bases)
{
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct vhost_user_state state = {};

		set_state(front, VHOST_USER_GET_VRING_BASE, i, 0);
		MUST(message_receive(front, VHOST_USER_GET_VRING_BASE, &state, sizeof(state)) ==
		     sizeof(state));
		MUST(state.index == i);
		bases[i] = state.num;
	}
}

void frontend_hello(struct frontend *front, uint32_t progress_ms)
{
	struct npu_virtio_hello hello = { NPU_VIRTIO_VERSION, progress_ms };
	uint32_t tag = request_send(front, NPU_VIRTIO_HELLO, 0, 0, &hello, sizeof(hello));
	struct event event = event_next(front);

	MUST(event.header.type == NPU_VIRTIO_INFO && event.header.tag == tag);
}

struct vring_desc *ring_next_desc(struct frontend *front, uint32_t index)
{
	return &front->rings[index].vring.desc[front->rings[index].offered % RING_SIZE];
}

uint64_t ring_next_batch(const struct frontend *front)
{
	return BATCH_MEMORY +
	       front->rings[REQUESTS].offered % RING_SIZE * (uint64_t)NPU_VIRTIO_MAX_BATCH;
}

/* Like a real driver it honours the device's flag, so a lost wake-up shows. */
void ring_offer(struct frontend *front, uint32_t index, uint16_t head)
{
	struct frontend_ring *ring = &front->rings[index];

	ring->vring.avail->ring[ring->offered++ % RING_SIZE] = head;
	__atomic_store_n(&ring->vring.avail->idx, ring->offered, __ATOMIC_SEQ_CST);
	if (!(__atomic_load_n(&ring->vring.used->flags, __ATOMIC_SEQ_CST) & VRING_USED_F_NO_NOTIFY))
		eventfd_write(ring->kick, 1);
}

void ring_offer_events(struct frontend *front)
{
	uint16_t head = front->rings[EVENTS].offered % RING_SIZE;

	*ring_next_desc(front, EVENTS) = (struct vring_desc){
		.addr = EVENT_MEMORY + (uint64_t)head * PAGE,
		.len = PAGE,
		.flags = VRING_DESC_F_WRITE,
	};
	ring_offer(front, EVENTS, head);
}

static void await_used(struct frontend_ring *ring)
{
	eventfd_t count;

	while (__atomic_load_n(&ring->vring.used->idx, __ATOMIC_ACQUIRE) == ring->taken) {
		await(ring->call);
		eventfd_read(ring->call, &count);
	}
}

void ring_drain(struct frontend *front)
{
	for (struct frontend_ring *ring = &front->rings[REQUESTS]; ring->taken != ring->offered;
	     ring->taken++)
		await_used(ring);
}

void batch_send(struct frontend *front, const void *data, uint32_t size)
{
	struct frontend_ring *ring = &front->rings[REQUESTS];
	uint64_t address = ring_next_batch(front);

	if ((uint16_t)(ring->offered - ring->taken) == RING_SIZE) {
		await_used(ring);
		ring->taken++;
	}
	memcpy(front->ram + address, data, size);
	*ring_next_desc(front, REQUESTS) = (struct vring_desc){ .addr = address, .len = size };
	ring_offer(front, REQUESTS, ring->offered % RING_SIZE);
}

void fragment_send(struct frontend *front, struct npu_virtio_header header, const void *body)
{
	static uint8_t batch[NPU_VIRTIO_MAX_BATCH];

	memcpy(batch, &header, sizeof(header));
	if (header.size)
		memcpy(batch + sizeof(header), body, header.size);
	batch_send(front, batch, sizeof(header) + header.size);
}

uint32_t request_send(struct frontend *front, uint16_t type, uint16_t flags, uint32_t id,
		      const void *body, uint32_t size)
{
	struct npu_virtio_header header = { type, flags, 0, id, ++front->last_tag };
	const uint32_t most = NPU_VIRTIO_MAX_BATCH - sizeof(header);
	const uint8_t *at = body;

	for (; size > most; size -= most, at += most) {
		header.size = most;
		header.flags |= NPU_VIRTIO_F_MORE;
		fragment_send(front, header, at);
		header.flags = flags | NPU_VIRTIO_F_CONTINUED;
	}
	header.size = size;
	fragment_send(front, header, at);
	return header.tag;
}

int request_call(struct frontend *front, uint16_t type, uint32_t id, const void *body,
		 uint32_t size)
{
	uint32_t tag = request_send(front, type, NPU_VIRTIO_F_REPLY, id, body, size);
	struct event event = event_next(front);

	MUST(event.header.type == NPU_VIRTIO_REPLY);
	MUST(event.header.id == id && event.header.tag == tag);
	return (int)event.result.error;
}

struct event event_any(struct frontend *front)
{
	struct frontend_ring *ring = &front->rings[EVENTS];
	struct vring_used_elem used;
	struct event event = {};
	const uint8_t *at;
	bool info;

	for (;;) {
		await_used(ring);
		used = ring->vring.used->ring[ring->taken % RING_SIZE];
		if (front->events_read < used.len)
			break;
		front->events_read = 0;
		ring->taken++;
		ring_offer_events(front);
	}
	at = front->ram + ring->vring.desc[used.id].addr + front->events_read;
	memcpy(&event.header, at, sizeof(event.header));
	info = event.header.type == NPU_VIRTIO_INFO;
	MUST(event.header.size == (info ? sizeof(front->info) : sizeof(event.result)));
	memcpy(info ? (void *)&front->info : &event.result, at + sizeof(event.header),
	       event.header.size);
	front->events_read += sizeof(event.header) + event.header.size;
	MUST(front->events_read <= used.len && !event.header.flags);
	return event;
}

struct event event_next(struct frontend *front)
{
	struct event event;

	do
		event = event_any(front);
	while (event.header.type == NPU_VIRTIO_PROGRESS);
	return event;
}

struct buffer body_buffer(uint64_t address, uint64_t size)
{
	return (struct buffer){ { sizeof(struct npu_virtio_run), 1 }, { { address, size } } };
}

struct fill body_fill(uint64_t count, uint32_t value)
{
	return (struct fill){ { .nr_slots = 1 }, fill_command(0, count, value) };
}

struct submit body_submit(uint32_t cmdbuf, uint32_t buffer)
{
	return (struct submit){
		.args = { .cmdbuf = cmdbuf, .stride = sizeof(struct npu_virtio_binding),
			  .nr_bindings = cmdbuf != 0 },
		.bindings = { { .buffer = buffer } },
	};
}

struct npu_virtio_queue body_queue(void)
{
	return (struct npu_virtio_queue){ .timeout_ms = FOREVER_MS, .deadline_ms = FOREVER_MS };
}

uint32_t buffer_size(const struct buffer *buffer)
{
	return sizeof(buffer->args) + buffer->args.nr_runs * sizeof(*buffer->runs);
}

uint32_t submit_size(const struct submit *submit)
{
	return sizeof(submit->args) + submit->args.nr_bindings * sizeof(*submit->bindings);
}
