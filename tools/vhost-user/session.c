// SPDX-License-Identifier: MIT

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/virtio_config.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "log.h"
#include "pool/pool.h"
#include "session.h"

#define BIT(n)		(1ULL << (n))
/* How long a front end may stall inside a message, while the next one is kept waiting. */
#define MESSAGE_NS	(2000 * NPU_NS_PER_MS)
/* How long a started guest may seem to do nothing before its RAM is suspected. */
#define HELLO_NS	(1000 * NPU_NS_PER_MS)
/* The most messages between two turns of the device. */
#define MESSAGE_BURST	64

#define FEATURES	(BIT(VIRTIO_F_VERSION_1) | BIT(VHOST_USER_F_PROTOCOL_FEATURES))
/* Front ends pass on bits that were never offered. These would change what the rings mean. */
#define FATAL_FEATURES	(BIT(VIRTIO_F_RING_PACKED) | BIT(VIRTIO_F_ACCESS_PLATFORM))
#define PROTOCOL_FEATURES \
	(BIT(VHOST_USER_PROTOCOL_F_MQ) | BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK) | \
	 BIT(VHOST_USER_PROTOCOL_F_CONFIG))

enum { FD_SOCKET, FD_WAKE, FD_KICKS };

static int reply_number(struct npu_session *session, u64 number)
{
	return npu_socket_reply(session->socket, session->message.header.request, &number,
				sizeof(number));
}

/*
 * The rings stop both when the guest resets the device and when the VM is paused. Only their
 * restart tells which it was: after a pause they go on from where they stopped.
 */
static void update_running(struct npu_session *session)
{
	bool running = true, same = true, used = false;

	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		running &= session->rings[i].started;
		same &= session->rings[i].next == session->stopped_at[i];
		used |= session->rings[i].next;
	}
	if (running == session->running)
		return;
	session->running = running;
	session->hello_due = running && !used ? npu_pool_now() + HELLO_NS : NPU_SCHED_NEVER;
	if (running && !(same && used))
		npu_device_reset(session->device);
	npu_device_pause(session->device, !running);
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		session->stopped_at[i] = session->rings[i].next;
}

static int get_features(struct npu_session *session, struct npu_ring *ring)
{
	return reply_number(session, FEATURES);
}

static int set_features(struct npu_session *session, struct npu_ring *ring)
{
	u64 features = session->message.payload.number;

	if (features & FATAL_FEATURES)
		return npu_fail(EOPNOTSUPP, "packed rings and IOMMUs are not supported: %s",
				"remove packed=on and iommu_platform=on from the device");
	if (!(features & BIT(VHOST_USER_F_PROTOCOL_FEATURES)))
		for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
			session->rings[i].enabled = true;
	return 0;
}

static int get_protocol_features(struct npu_session *session, struct npu_ring *ring)
{
	return reply_number(session, PROTOCOL_FEATURES);
}

static int set_protocol_features(struct npu_session *session, struct npu_ring *ring)
{
	u64 features = session->message.payload.number;

	if (features & ~PROTOCOL_FEATURES)
		return npu_fail(EOPNOTSUPP, "protocol features %#llx were not offered",
				features & ~PROTOCOL_FEATURES);
	session->protocol_features = features;
	return 0;
}

static int get_queue_num(struct npu_session *session, struct npu_ring *ring)
{
	return reply_number(session, NPU_VIRTIO_NR_VQS);
}

static int set_owner(struct npu_session *session, struct npu_ring *ring)
{
	return 0;
}

static int reset_owner(struct npu_session *session, struct npu_ring *ring)
{
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		session->rings[i].enabled = false;
	return 0;
}

static int get_config(struct npu_session *session, struct npu_ring *ring)
{
	const struct npu_virtio_config space = {
		.version = htole16(NPU_VIRTIO_VERSION),
		.signature = htole32(NPU_VIRTIO_SIGNATURE),
	};
	struct vhost_user_config *config = &session->message.payload.config;
	u32 size = session->message.header.size;

	/* An empty reply is how this request fails. */
	if (size != offsetof(struct vhost_user_config, data) + (u64)config->size ||
	    (u64)config->offset + config->size > sizeof(space)) {
		npu_log("the front end reads beyond the %zu bytes of configuration: %s",
			sizeof(space), "connect the socket to a vhost-user-gpio-pci device");
		size = 0;
	} else {
		memcpy(config->data, (const u8 *)&space + config->offset, config->size);
	}
	return npu_socket_reply(session->socket, VHOST_USER_GET_CONFIG, config, size);
}

static int set_mem_table(struct npu_session *session, struct npu_ring *ring)
{
	const struct npu_message *message = &session->message;
	const struct vhost_user_table *table = &message->payload.table;
	int ret;

	if (table->nr_regions != message->nr_fds ||
	    message->header.size < offsetof(struct vhost_user_table, regions) +
					   table->nr_regions * sizeof(*table->regions))
		return npu_fail(EINVAL, "a table of %u memory regions has %u files and %u bytes",
				table->nr_regions, message->nr_fds, message->header.size);
	ret = npu_memory_set(&session->memory, table, message->fds);
	if (ret)
		return ret;
	/* Every ring, even after one has failed: none may keep pointers into the old table. */
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		if (session->rings[i].started && npu_ring_start(&session->rings[i]))
			ret = -EFAULT;
	return ret;
}

static int check_stopped(const struct npu_ring *ring)
{
	return ring->started ? npu_fail(EBUSY, "a virtqueue cannot be changed while it runs") : 0;
}

static int set_vring_num(struct npu_session *session, struct npu_ring *ring)
{
	u32 size = session->message.payload.state.num;
	int ret = check_stopped(ring);

	if (ret)
		return ret;
	if (!size || size > NPU_RING_MAX_SIZE || (size & (size - 1)))
		return npu_fail(EINVAL, "a virtqueue cannot have %u entries", size);
	ring->size = size;
	return 0;
}

static int set_vring_addr(struct npu_session *session, struct npu_ring *ring)
{
	if (session->message.payload.addr.flags)
		return npu_fail(EOPNOTSUPP, "writes are not logged, so the guest cannot migrate");
	ring->addr = session->message.payload.addr;
	return ring->started ? npu_ring_start(ring) : 0;
}

static int set_vring_base(struct npu_session *session, struct npu_ring *ring)
{
	int ret = check_stopped(ring);

	if (!ret)
		ring->next = session->message.payload.state.num;
	return ret;
}

static int get_vring_base(struct npu_session *session, struct npu_ring *ring)
{
	struct vhost_user_state state = { session->message.payload.state.index, ring->next };

	ring->started = false;
	update_running(session);
	return npu_socket_reply(session->socket, VHOST_USER_GET_VRING_BASE, &state, sizeof(state));
}

static int set_vring_enable(struct npu_session *session, struct npu_ring *ring)
{
	ring->enabled = session->message.payload.state.num;
	return 0;
}

static int replace_fd(struct npu_message *message, int *fd)
{
	bool none = message->payload.number & VHOST_USER_VRING_NO_FD;

	if (message->nr_fds != !none || (!none && fcntl(message->fds[0], F_SETFL, O_NONBLOCK)))
		return npu_fail(EBADF, "message %u lacks its file descriptor, or has one too many",
				message->header.request);
	if (*fd >= 0)
		close(*fd);
	*fd = none ? -1 : message->fds[0];
	message->fds[0] = -1;
	return 0;
}

static int set_vring_kick(struct npu_session *session, struct npu_ring *ring)
{
	if (session->message.payload.number & VHOST_USER_VRING_NO_FD)
		return npu_fail(EOPNOTSUPP, "virtqueues are not polled: set ioeventfd=on");
	return replace_fd(&session->message, &ring->kick) ?: npu_ring_start(ring);
}

static int set_vring_call(struct npu_session *session, struct npu_ring *ring)
{
	int ret = replace_fd(&session->message, &ring->call);

	/* The last interrupt may have gone to the old one. */
	if (!ret && ring->started && ring->call >= 0)
		eventfd_write(ring->call, 1);
	return ret;
}

static int set_vring_err(struct npu_session *session, struct npu_ring *ring)
{
	return replace_fd(&session->message, &ring->err);
}

/* The payload starts with a ring's index, as a u32 or in the low bits of a u64. */
#define RING_STATE	BIT(0)
#define RING_NUMBER	BIT(1)
/* The payload may be longer than its least size. */
#define OPEN_ENDED	BIT(2)
/* The handler replies, so that no failure can be acknowledged. */
#define REPLIES		BIT(3)

#define STATE_SIZE	sizeof(struct vhost_user_state)
#define ADDR_SIZE	sizeof(struct vhost_user_addr)

static const struct handler {
	int (*run)(struct npu_session *session, struct npu_ring *ring);
	u32 size;
	u32 flags;
} handlers[] = {
	[VHOST_USER_GET_FEATURES] = { get_features, 0, REPLIES },
	[VHOST_USER_SET_FEATURES] = { set_features, sizeof(u64), 0 },
	[VHOST_USER_SET_OWNER] = { set_owner, 0, 0 },
	[VHOST_USER_RESET_OWNER] = { reset_owner, 0, 0 },
	[VHOST_USER_SET_MEM_TABLE] = { set_mem_table, 0, OPEN_ENDED },
	[VHOST_USER_SET_VRING_NUM] = { set_vring_num, STATE_SIZE, RING_STATE },
	[VHOST_USER_SET_VRING_ADDR] = { set_vring_addr, ADDR_SIZE, RING_STATE },
	[VHOST_USER_SET_VRING_BASE] = { set_vring_base, STATE_SIZE, RING_STATE },
	[VHOST_USER_GET_VRING_BASE] = { get_vring_base, STATE_SIZE, RING_STATE | REPLIES },
	[VHOST_USER_SET_VRING_KICK] = { set_vring_kick, sizeof(u64), RING_NUMBER },
	[VHOST_USER_SET_VRING_CALL] = { set_vring_call, sizeof(u64), RING_NUMBER },
	[VHOST_USER_SET_VRING_ERR] = { set_vring_err, sizeof(u64), RING_NUMBER },
	[VHOST_USER_GET_PROTOCOL_FEATURES] = { get_protocol_features, 0, REPLIES },
	[VHOST_USER_SET_PROTOCOL_FEATURES] = { set_protocol_features, sizeof(u64), 0 },
	[VHOST_USER_GET_QUEUE_NUM] = { get_queue_num, 0, REPLIES },
	[VHOST_USER_SET_VRING_ENABLE] = { set_vring_enable, STATE_SIZE, RING_STATE },
	[VHOST_USER_GET_CONFIG] = { get_config, 0, OPEN_ENDED | REPLIES },
};

static int run_handler(struct npu_session *session, const struct handler *handler)
{
	const struct npu_message *message = &session->message;
	u32 index = 0;

	if (message->header.size != handler->size && !(handler->flags & OPEN_ENDED))
		return npu_fail(EINVAL, "message %u has %u bytes of payload instead of %u",
				message->header.request, message->header.size, handler->size);
	if (handler->flags & RING_STATE)
		index = message->payload.state.index;
	if (handler->flags & RING_NUMBER)
		index = message->payload.number & VHOST_USER_VRING_INDEX_MASK;
	if (index >= NPU_VIRTIO_NR_VQS)
		return npu_fail(EINVAL, "there is no virtqueue %u: %s", index,
				"connect the socket to a vhost-user-gpio-pci device");
	return handler->run(session, &session->rings[index]);
}

/* A failure that cannot be acknowledged ends the session, so the front end always learns of it. */
static int handle_message(struct npu_session *session)
{
	const struct vhost_user_header *header = &session->message.header;
	const struct handler *handler;
	int ret;

	if (header->request >= ARRAY_SIZE(handlers) || !handlers[header->request].run)
		return npu_fail(EOPNOTSUPP, "message %u is not supported", header->request);
	handler = &handlers[header->request];
	ret = run_handler(session, handler);
	update_running(session);
	if (!(handler->flags & REPLIES) && (header->flags & VHOST_USER_NEED_REPLY) &&
	    (session->protocol_features & BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK)))
		return reply_number(session, ret != 0);
	return ret;
}

static int receive(struct npu_session *session)
{
	int ret = 0;

	for (u32 i = 0; !ret && i < MESSAGE_BURST; i++) {
		ret = npu_socket_receive(session->socket, &session->message);
		if (ret)
			break;
		ret = handle_message(session);
		npu_message_clear(&session->message);
		session->message_due = NPU_SCHED_NEVER;
	}
	if (session->message.received && session->message_due == NPU_SCHED_NEVER)
		session->message_due = npu_pool_now() + MESSAGE_NS;
	return ret == -EAGAIN ? 0 : ret;
}

static int drain(const struct pollfd *fd)
{
	eventfd_t count;

	errno = 0;
	if (fd->revents && eventfd_read(fd->fd, &count) && errno != EAGAIN)
		return npu_fail(EBADF, "a virtqueue's kick is not an eventfd");
	return 0;
}

static int serve(struct npu_session *session, const struct pollfd *fds)
{
	u64 now = npu_pool_now();
	int ret = 0;

	/* Before any message, which may close these. */
	for (u32 i = FD_WAKE; !ret && i < NPU_SESSION_FDS; i++)
		ret = drain(&fds[i]);
	if (!ret && fds[FD_SOCKET].revents)
		ret = receive(session);
	if (ret)
		return ret;
	if (now >= session->message_due)
		return npu_fail(ETIMEDOUT, "the front end has stalled inside a message");

	session->device_due = session->running ? npu_device_run(session->device, session->rings) :
						 NPU_SCHED_NEVER;
	if (npu_mapping_faulted())
		return npu_fail(EFAULT, "guest RAM is gone: %s",
				"its file was truncated, or the file system is full");
	if (now >= session->hello_due) {
		session->hello_due = NPU_SCHED_NEVER;
		if (!session->rings[NPU_VIRTIO_VQ_REQUESTS].next)
			npu_log("the guest has started the device, but no request shows. %s: %s",
				"Probably guest RAM is not shared", NPU_SHARE_CURE);
	}
	return 0;
}

int npu_session_dispatch(struct npu_session *session, const struct pollfd *fds)
{
	int ret = session->socket < 0 ? 0 : serve(session, fds);

	if (ret)
		npu_session_close(session);
	return ret;
}

int npu_session_prepare(const struct npu_session *session, struct pollfd *fds)
{
	u64 due = npu_min(session->device_due, npu_min(session->message_due, session->hello_due));
	u64 now = npu_pool_now();

	fds[FD_SOCKET].fd = session->socket;
	fds[FD_WAKE].fd = session->running ? npu_device_wake_fd(session->device) : -1;
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		fds[FD_KICKS + i].fd = session->running ? session->rings[i].kick : -1;
	for (u32 i = 0; i < NPU_SESSION_FDS; i++)
		fds[i].events = POLLIN;
	if (due == NPU_SCHED_NEVER)
		return -1;
	return due <= now ? 0 : (int)npu_min(npu_div_up(due - now, NPU_NS_PER_MS), INT_MAX);
}

void npu_session_open(struct npu_session *session, int socket)
{
	session->socket = socket;
}

void npu_session_close(struct npu_session *session)
{
	npu_device_reset(session->device);
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		npu_ring_reset(&session->rings[i]);
	update_running(session);
	npu_memory_clear(&session->memory);
	npu_mapping_clear_fault();
	npu_message_clear(&session->message);
	if (session->socket >= 0)
		close(session->socket);
	session->socket = -1;
	session->protocol_features = 0;
	session->device_due = NPU_SCHED_NEVER;
	session->message_due = NPU_SCHED_NEVER;
	session->hello_due = NPU_SCHED_NEVER;
}

bool npu_session_init(struct npu_session *session, u32 threads, u32 max_runs)
{
	*session = (struct npu_session){ .socket = -1 };
	session->device = npu_device_create(&session->memory, threads, max_runs);
	if (!session->device)
		return false;
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		npu_ring_init(&session->rings[i], &session->memory);
	npu_mapping_catch_faults();
	npu_session_close(session);
	return true;
}

void npu_session_fini(struct npu_session *session)
{
	npu_session_close(session);
	npu_device_destroy(session->device);
}
