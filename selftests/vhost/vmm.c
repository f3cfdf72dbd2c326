// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "vmm.h"

#define RING_BYTES	(4ULL * PAGE)
#define EVENT_MEMORY	(64ULL * KIB)
#define BATCH_MEMORY	(1ULL * MIB)
#define MAX_FDS		16

void vmm_init(struct vmm *vmm, int socket)
{
	*vmm = (struct vmm){ .socket = socket, .ram_fd = memfd_create("ram", MFD_CLOEXEC) };
	MUST(vmm->ram_fd >= 0 && !ftruncate(vmm->ram_fd, RAM_SIZE));
	vmm->ram = mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, vmm->ram_fd, 0);
	MUST(vmm->ram != MAP_FAILED);
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct vmm_ring *ring = &vmm->rings[i];

		vring_init(&ring->vring, RING_SIZE, vmm->ram + i * RING_BYTES, PAGE);
		ring->kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ring->call = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		MUST(ring->kick >= 0 && ring->call >= 0);
	}
}

void vmm_fini(struct vmm *vmm)
{
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		close(vmm->rings[i].kick);
		close(vmm->rings[i].call);
	}
	munmap(vmm->ram, RAM_SIZE);
	close(vmm->ram_fd);
	close(vmm->socket);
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
void message_send(struct vmm *vmm, uint32_t request, uint32_t flags, const void *payload,
		  uint32_t size, const int *fds, size_t nr_fds)
{
	struct vhost_user_header header = { request, flags | VHOST_USER_VERSION, size };
	uint8_t bytes[sizeof(header) + sizeof(union vhost_user_payload)];

	MUST(size <= sizeof(union vhost_user_payload));
	memcpy(bytes, &header, sizeof(header));
	if (size)
		memcpy(bytes + sizeof(header), payload, size);
	socket_send(vmm->socket, bytes, sizeof(header) + size, fds, nr_fds);
}

static void await(int fd)
{
	MUST(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS) == 1);
}

int message_receive(struct vmm *vmm, uint32_t request, void *payload, uint32_t room)
{
	struct vhost_user_header header;

	await(vmm->socket);
	if (recv(vmm->socket, &header, sizeof(header), MSG_WAITALL) <= 0)
		return -1;
	MUST(header.request == request && header.size <= room);
	MUST(header.flags == (VHOST_USER_VERSION | VHOST_USER_REPLY));
	MUST(!header.size || recv(vmm->socket, payload, header.size, MSG_WAITALL) == header.size);
	return (int)header.size;
}

uint64_t message_get(struct vmm *vmm, uint32_t request)
{
	uint64_t number = 0;

	message_send(vmm, request, 0, NULL, 0, NULL, 0);
	MUST(message_receive(vmm, request, &number, sizeof(number)) == sizeof(number));
	return number;
}

void message_set(struct vmm *vmm, uint32_t request, uint64_t number)
{
	message_send(vmm, request, 0, &number, sizeof(number), NULL, 0);
}

static void set_state(struct vmm *vmm, uint32_t request, uint32_t index, uint32_t num)
{
	message_set(vmm, request, index | (uint64_t)num << 32);
}

struct vhost_user_table vmm_table(void)
{
	return (struct vhost_user_table){
		.nr_regions = 2,
		.regions = { { 0, LOW_SIZE, USER_BASE, 0 },
			     { HIGH_RAM, RAM_SIZE - LOW_SIZE, USER_BASE + LOW_SIZE, LOW_SIZE } },
	};
}

struct vhost_user_addr vmm_ring_addr(uint32_t index)
{
	uint64_t base = USER_BASE + index * RING_BYTES;

	return (struct vhost_user_addr){
		.index = index,
		.desc = base,
		.avail = base + RING_SIZE * sizeof(struct vring_desc),
		.used = base + PAGE,
	};
}

void vmm_negotiate(struct vmm *vmm)
{
	message_send(vmm, VHOST_USER_SET_OWNER, 0, NULL, 0, NULL, 0);
	message_set(vmm, VHOST_USER_SET_PROTOCOL_FEATURES,
		    1U << VHOST_USER_PROTOCOL_F_REPLY_ACK | 1U << VHOST_USER_PROTOCOL_F_CONFIG);
	message_set(vmm, VHOST_USER_SET_FEATURES,
		    1ULL << VIRTIO_F_VERSION_1 | 1ULL << VHOST_USER_F_PROTOCOL_FEATURES);
}

void vmm_resume(struct vmm *vmm, const uint16_t *bases)
{
	struct vhost_user_table table = vmm_table();

	message_send(vmm, VHOST_USER_SET_MEM_TABLE, 0, &table, sizeof(table),
		     (int[]){ vmm->ram_fd, vmm->ram_fd }, 2);
	for (uint64_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct vhost_user_addr addr = vmm_ring_addr(i);
		struct vmm_ring *ring = &vmm->rings[i];

		set_state(vmm, VHOST_USER_SET_VRING_NUM, i, RING_SIZE);
		set_state(vmm, VHOST_USER_SET_VRING_BASE, i, bases[i]);
		message_send(vmm, VHOST_USER_SET_VRING_ADDR, 0, &addr, sizeof(addr), NULL, 0);
		message_send(vmm, VHOST_USER_SET_VRING_KICK, 0, &i, sizeof(i), &ring->kick, 1);
		message_send(vmm, VHOST_USER_SET_VRING_CALL, 0, &i, sizeof(i), &ring->call, 1);
		set_state(vmm, VHOST_USER_SET_VRING_ENABLE, i, 1);
	}
}

void vmm_clear_rings(struct vmm *vmm)
{
	memset(vmm->ram, 0, NPU_VIRTIO_NR_VQS * RING_BYTES);
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		vmm->rings[i].offered = 0;
		vmm->rings[i].taken = 0;
	}
	vmm->events_read = 0;
	for (uint32_t i = 0; i < RING_SIZE / 2; i++)
		ring_offer_events(vmm);
}

void vmm_start(struct vmm *vmm)
{
	vmm_clear_rings(vmm);
	vmm_resume(vmm, (uint16_t[]){ 0, 0 });
}

void vmm_stop(struct vmm *vmm, uint16_t *bases)
{
	for (uint32_t i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		struct vhost_user_state state = {};

		set_state(vmm, VHOST_USER_GET_VRING_BASE, i, 0);
		MUST(message_receive(vmm, VHOST_USER_GET_VRING_BASE, &state, sizeof(state)) ==
		     sizeof(state));
		MUST(state.index == i);
		bases[i] = state.num;
	}
}

void vmm_hello(struct vmm *vmm, uint32_t progress_ms)
{
	struct npu_virtio_hello hello = { NPU_VIRTIO_VERSION, progress_ms };
	uint32_t tag = request_send(vmm, NPU_VIRTIO_HELLO, 0, 0, &hello, sizeof(hello));
	struct event event = event_next(vmm);

	MUST(event.header.type == NPU_VIRTIO_INFO && event.header.tag == tag);
}

struct vring_desc *ring_next_desc(struct vmm *vmm, uint32_t index)
{
	return &vmm->rings[index].vring.desc[vmm->rings[index].offered % RING_SIZE];
}

uint64_t ring_next_batch(const struct vmm *vmm)
{
	return BATCH_MEMORY +
	       vmm->rings[REQUESTS].offered % RING_SIZE * (uint64_t)NPU_VIRTIO_MAX_BATCH;
}

/* Like a real driver it honours the device's flag, so a lost wake-up shows. */
void ring_offer(struct vmm *vmm, uint32_t index, uint16_t head)
{
	struct vmm_ring *ring = &vmm->rings[index];

	ring->vring.avail->ring[ring->offered++ % RING_SIZE] = head;
	__atomic_store_n(&ring->vring.avail->idx, ring->offered, __ATOMIC_SEQ_CST);
	if (!(__atomic_load_n(&ring->vring.used->flags, __ATOMIC_SEQ_CST) & VRING_USED_F_NO_NOTIFY))
		eventfd_write(ring->kick, 1);
}

void ring_offer_events(struct vmm *vmm)
{
	uint16_t head = vmm->rings[EVENTS].offered % RING_SIZE;

	*ring_next_desc(vmm, EVENTS) = (struct vring_desc){
		.addr = EVENT_MEMORY + (uint64_t)head * PAGE,
		.len = PAGE,
		.flags = VRING_DESC_F_WRITE,
	};
	ring_offer(vmm, EVENTS, head);
}

static void await_used(struct vmm_ring *ring)
{
	eventfd_t count;

	while (__atomic_load_n(&ring->vring.used->idx, __ATOMIC_ACQUIRE) == ring->taken) {
		await(ring->call);
		eventfd_read(ring->call, &count);
	}
}

void ring_drain(struct vmm *vmm)
{
	for (struct vmm_ring *ring = &vmm->rings[REQUESTS]; ring->taken != ring->offered;
	     ring->taken++)
		await_used(ring);
}

void batch_send(struct vmm *vmm, const void *data, uint32_t size)
{
	struct vmm_ring *ring = &vmm->rings[REQUESTS];
	uint64_t address = ring_next_batch(vmm);

	if ((uint16_t)(ring->offered - ring->taken) == RING_SIZE) {
		await_used(ring);
		ring->taken++;
	}
	memcpy(vmm->ram + address, data, size);
	*ring_next_desc(vmm, REQUESTS) = (struct vring_desc){ .addr = address, .len = size };
	ring_offer(vmm, REQUESTS, ring->offered % RING_SIZE);
}

void fragment_send(struct vmm *vmm, struct npu_virtio_header header, const void *body)
{
	static uint8_t batch[NPU_VIRTIO_MAX_BATCH];

	memcpy(batch, &header, sizeof(header));
	if (header.size)
		memcpy(batch + sizeof(header), body, header.size);
	batch_send(vmm, batch, sizeof(header) + header.size);
}

uint32_t request_send(struct vmm *vmm, uint16_t type, uint16_t flags, uint32_t id,
		      const void *body, uint32_t size)
{
	struct npu_virtio_header header = { type, flags, 0, id, ++vmm->last_tag };
	const uint32_t most = NPU_VIRTIO_MAX_BATCH - sizeof(header);
	const uint8_t *at = body;

	for (; size > most; size -= most, at += most) {
		header.size = most;
		header.flags |= NPU_VIRTIO_F_MORE;
		fragment_send(vmm, header, at);
		header.flags = flags | NPU_VIRTIO_F_CONTINUED;
	}
	header.size = size;
	fragment_send(vmm, header, at);
	return header.tag;
}

int request_call(struct vmm *vmm, uint16_t type, uint32_t id, const void *body,
		 uint32_t size)
{
	uint32_t tag = request_send(vmm, type, NPU_VIRTIO_F_REPLY, id, body, size);
	struct event event = event_next(vmm);

	MUST(event.header.type == NPU_VIRTIO_REPLY);
	MUST(event.header.id == id && event.header.tag == tag);
	return (int)event.result.error;
}

struct event event_any(struct vmm *vmm)
{
	struct vmm_ring *ring = &vmm->rings[EVENTS];
	struct vring_used_elem used;
	struct event event = {};
	const uint8_t *at;
	bool info;

	for (;;) {
		await_used(ring);
		used = ring->vring.used->ring[ring->taken % RING_SIZE];
		if (vmm->events_read < used.len)
			break;
		vmm->events_read = 0;
		ring->taken++;
		ring_offer_events(vmm);
	}
	at = vmm->ram + ring->vring.desc[used.id].addr + vmm->events_read;
	memcpy(&event.header, at, sizeof(event.header));
	info = event.header.type == NPU_VIRTIO_INFO;
	MUST(event.header.size == (info ? sizeof(vmm->info) : sizeof(event.result)));
	memcpy(info ? (void *)&vmm->info : &event.result, at + sizeof(event.header),
	       event.header.size);
	vmm->events_read += sizeof(event.header) + event.header.size;
	MUST(vmm->events_read <= used.len && !event.header.flags);
	return event;
}

struct event event_next(struct vmm *vmm)
{
	struct event event;

	do
		event = event_any(vmm);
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
