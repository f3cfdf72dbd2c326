// SPDX-License-Identifier: MIT
/*
 * The vhost-user messages, with which the VMM sets the device up, pauses it and resets it.
 *
 * The device runs while both rings are started and enabled, and otherwise it is paused. VMMs halt
 * the rings in different ways: QEMU stops them with GET_VRING_BASE, while cloud-hypervisor (for a
 * pause) and User-Mode Linux (for a reset) only disable them. No message says whether the VM was
 * paused or the guest has reset the device. That shows when the rings run again: after a pause they
 * go on from where they were, and after a reset they start from 0.
 */

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/virtio_config.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control.h"
#include "log.h"
#include "pool/pool.h"
#include "session.h"

#define BIT(n)		(1ULL << (n))
/* How long a started guest may seem to do nothing before its RAM is suspected. */
#define HELLO_NS	(1000 * NPU_NS_PER_MS)

#define FEATURES	(BIT(VIRTIO_F_VERSION_1) | BIT(VHOST_USER_F_PROTOCOL_FEATURES))
/* VMMs pass on bits that were never offered. Most do no harm, but these change the rings. */
#define FATAL_FEATURES \
	(BIT(VIRTIO_F_RING_PACKED) | BIT(VIRTIO_F_ACCESS_PLATFORM) | \
	 BIT(VIRTIO_RING_F_EVENT_IDX) | BIT(VIRTIO_RING_F_INDIRECT_DESC))
#define PROTOCOL_FEATURES \
	(BIT(VHOST_USER_PROTOCOL_F_MQ) | BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK) | \
	 BIT(VHOST_USER_PROTOCOL_F_CONFIG))

static int reply_number(struct npu_vhost_session *session, u64 number)
{
	return npu_vhost_message_reply(session->socket, session->message.header.request, &number,
				       sizeof(number));
}

void npu_vhost_control_update(struct npu_vhost_session *session)
{
	bool running = true, same = true, used = false;

	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++) {
		running &= session->rings[i].started && session->rings[i].enabled;
		same &= session->rings[i].next == session->stopped_at[i];
		used |= session->rings[i].next;
	}
	if (running == session->running)
		return;
	session->running = running;
	session->hello_due = running && !used ? npu_pool_now() + HELLO_NS : NPU_SCHED_NEVER;
	if (running && !(same && used))
		npu_vhost_device_reset(session->device);
	npu_vhost_device_pause(session->device, !running);
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		session->stopped_at[i] = session->rings[i].next;
}

static int get_features(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return reply_number(session, FEATURES);
}

static int set_features(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	u64 features = session->message.payload.number;

	if (features & FATAL_FEATURES)
		return npu_vhost_fail(EOPNOTSUPP, "features %#llx were not offered: %s",
				      features & FATAL_FEATURES,
				      "turn off packed, iommu_platform, event_idx and indirect_desc");
	if (!(features & BIT(VHOST_USER_F_PROTOCOL_FEATURES)))
		for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
			session->rings[i].enabled = true;
	return 0;
}

static int get_protocol_features(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return reply_number(session, PROTOCOL_FEATURES);
}

static int set_protocol_features(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	u64 features = session->message.payload.number;

	if (features & ~PROTOCOL_FEATURES)
		return npu_vhost_fail(EOPNOTSUPP, "protocol features %#llx were not offered",
				      features & ~PROTOCOL_FEATURES);
	session->protocol_features = features;
	return 0;
}

static int get_queue_num(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return reply_number(session, NPU_VIRTIO_NR_VQS);
}

static int set_owner(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return 0;
}

static int reset_owner(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		session->rings[i].enabled = false;
	return 0;
}

static int get_config(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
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
		npu_vhost_log("the VMM reads beyond the %zu bytes of configuration: %s",
			      sizeof(space), "connect the socket to a vhost-user-gpio-pci device");
		size = 0;
	} else {
		memcpy(config->data, (const u8 *)&space + config->offset, config->size);
	}
	return npu_vhost_message_reply(session->socket, VHOST_USER_GET_CONFIG, config, size);
}

/*
 * The configuration is read-only, so a write that the VMM forwards from the guest is dropped. It
 * is not refused, because cloud-hypervisor panics on an error.
 */
static int set_config(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return 0;
}

static int set_mem_table(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	const struct npu_vhost_message *message = &session->message;
	const struct vhost_user_table *table = &message->payload.table;
	int ret;

	if (table->nr_regions != message->nr_fds ||
	    message->header.size < offsetof(struct vhost_user_table, regions) +
					   table->nr_regions * sizeof(*table->regions))
		return npu_vhost_fail(EINVAL,
				      "a table of %u memory regions has %u files and %u bytes",
				      table->nr_regions, message->nr_fds, message->header.size);
	ret = npu_vhost_memory_set(&session->memory, table, message->fds);
	if (ret)
		return ret;
	/* Go on after a ring has failed, so that none keeps pointers into the old table. */
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		if (session->rings[i].started && npu_vhost_ring_start(&session->rings[i]))
			ret = -EFAULT;
	return ret;
}

/* A ring that is only disabled may be set up anew. It is then stopped until its next kick file. */
static int stop_for_change(struct npu_vhost_ring *ring)
{
	if (ring->started && ring->enabled)
		return npu_vhost_fail(EBUSY, "a virtqueue cannot be changed while it runs");
	ring->started = false;
	return 0;
}

static int set_vring_num(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	u32 size = session->message.payload.state.num;
	int ret;

	if (!size || size > NPU_RING_MAX_SIZE || (size & (size - 1)))
		return npu_vhost_fail(EINVAL, "a virtqueue cannot have %u entries", size);
	ret = stop_for_change(ring);
	if (!ret)
		ring->size = size;
	return ret;
}

static int set_vring_addr(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	if (session->message.payload.addr.flags)
		return npu_vhost_fail(EOPNOTSUPP,
				      "writes are not logged, so the guest cannot migrate");
	ring->addr = session->message.payload.addr;
	return ring->started ? npu_vhost_ring_start(ring) : 0;
}

static int set_vring_base(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	int ret = stop_for_change(ring);

	if (!ret)
		ring->next = session->message.payload.state.num;
	return ret;
}

static int get_vring_base(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	struct vhost_user_state state = { session->message.payload.state.index, ring->next };

	ring->started = false;
	npu_vhost_control_update(session);
	return npu_vhost_message_reply(session->socket, VHOST_USER_GET_VRING_BASE, &state,
				       sizeof(state));
}

static int set_vring_enable(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	ring->enabled = session->message.payload.state.num;
	return 0;
}

static int replace_fd(struct npu_vhost_message *message, int *fd)
{
	bool none = message->payload.number & VHOST_USER_VRING_NO_FD;

	if (message->nr_fds != (none ? 0 : 1) ||
	    (!none && fcntl(message->fds[0], F_SETFL, O_NONBLOCK)))
		return npu_vhost_fail(EBADF,
				      "message %u lacks its file descriptor, or has one too many",
				      message->header.request);
	if (*fd >= 0)
		close(*fd);
	*fd = none ? -1 : message->fds[0];
	message->fds[0] = -1;
	return 0;
}

static int set_vring_kick(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	int ret;

	if (session->message.payload.number & VHOST_USER_VRING_NO_FD)
		return npu_vhost_fail(EOPNOTSUPP, "virtqueues are not polled: set ioeventfd=on");
	ret = replace_fd(&session->message, &ring->kick);
	if (ret)
		return ret;
	return npu_vhost_ring_start(ring);
}

static int set_vring_call(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	int ret = replace_fd(&session->message, &ring->call);

	/* The last interrupt may have gone to the old file descriptor, so repeat it. */
	if (!ret && ring->started && ring->call >= 0)
		eventfd_write(ring->call, 1);
	return ret;
}

static int set_vring_err(struct npu_vhost_session *session, struct npu_vhost_ring *ring)
{
	return replace_fd(&session->message, &ring->err);
}

/* The payload starts with a ring's index, as a u32 or in the low bits of a u64. */
#define RING_STATE	BIT(0)
#define RING_NUMBER	BIT(1)
/* The payload may be longer than its least size. */
#define OPEN_ENDED	BIT(2)
/* The handler sends the reply, so there is no acknowledgement that could report a failure. */
#define REPLIES		BIT(3)

#define STATE_SIZE	sizeof(struct vhost_user_state)
#define ADDR_SIZE	sizeof(struct vhost_user_addr)

static const struct message_handler {
	int (*run)(struct npu_vhost_session *session, struct npu_vhost_ring *ring);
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
	[VHOST_USER_SET_CONFIG] = { set_config, 0, OPEN_ENDED },
};

static int run_handler(struct npu_vhost_session *session, const struct message_handler *handler)
{
	const struct npu_vhost_message *message = &session->message;
	u32 index = 0;

	if (message->header.size != handler->size && !(handler->flags & OPEN_ENDED))
		return npu_vhost_fail(EINVAL, "message %u has %u bytes of payload instead of %u",
				      message->header.request, message->header.size, handler->size);
	if (handler->flags & RING_STATE)
		index = message->payload.state.index;
	if (handler->flags & RING_NUMBER)
		index = message->payload.number & VHOST_USER_VRING_INDEX_MASK;
	if (index >= NPU_VIRTIO_NR_VQS)
		return npu_vhost_fail(EINVAL, "there is no virtqueue %u: %s", index,
				      "connect the socket to a vhost-user-gpio-pci device");
	return handler->run(session, &session->rings[index]);
}

/* A failure that cannot be acknowledged ends the session, so the VMM always learns of it. */
int npu_vhost_control_handle(struct npu_vhost_session *session)
{
	const struct vhost_user_header *header = &session->message.header;
	const struct message_handler *handler;
	int ret;

	if (header->request >= ARRAY_SIZE(handlers) || !handlers[header->request].run)
		return npu_vhost_fail(EOPNOTSUPP, "message %u is not supported", header->request);
	handler = &handlers[header->request];
	ret = run_handler(session, handler);
	npu_vhost_control_update(session);
	if (!(handler->flags & REPLIES) && (header->flags & VHOST_USER_NEED_REPLY) &&
	    (session->protocol_features & BIT(VHOST_USER_PROTOCOL_F_REPLY_ACK)))
		return reply_number(session, ret != 0);
	return ret;
}
