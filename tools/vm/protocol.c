// SPDX-License-Identifier: MIT
/* Messages on the virtio serial ports; built into both npu-vm and the guest's init. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "protocol.h"

#define HEADER_SIZE offsetof(struct npu_vm_frame, data)

/* Returns 0 or -1. A signal handler ends the wait: that is how a time-out gets through. */
int npu_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size) {
		struct pollfd room = { .fd = fd, .events = POLLOUT };
		ssize_t done = write(fd, next, size);

		if (done >= 0) {
			next += done;
			size -= done;
		} else if (errno != EAGAIN || poll(&room, 1, -1) < 0) {
			return -1;
		}
	}
	return 0;
}

int npu_channel_send(struct npu_channel *channel, uint32_t type, const void *data, size_t size)
{
	struct npu_vm_frame frame;

	frame.type = type;
	frame.size = size;
	if (size)
		memcpy(frame.data, data, size);
	return npu_write_all(channel->fd, &frame, HEADER_SIZE + size);
}

int npu_channel_send_value(struct npu_channel *channel, uint32_t type, int32_t value)
{
	return npu_channel_send(channel, type, &value, sizeof(value));
}

/* Reads once. Returns 1 if that completed channel->frame, 0 if not, and -1 at the end. */
int npu_channel_receive(struct npu_channel *channel)
{
	struct npu_vm_frame *frame = &channel->frame;
	size_t total = HEADER_SIZE + (channel->filled < HEADER_SIZE ? 0 : frame->size);
	ssize_t got;

	if (total > sizeof(*frame))
		return -1;
	got = read(channel->fd, (char *)frame + channel->filled, total - channel->filled);
	if (got <= 0)
		return got < 0 && errno == EINTR ? 0 : -1;

	channel->filled += got;
	if (channel->filled < HEADER_SIZE || channel->filled < HEADER_SIZE + frame->size)
		return 0;
	channel->filled = 0;
	return 1;
}

/* Waits for one of FUSE's messages, and puts a NUL behind it. Returns 0, or -1 at the end. */
int npu_files_receive(int fd, union npu_files_message *message)
{
	size_t filled = 0, total = sizeof(message->out);

	while (filled < total) {
		ssize_t got = read(fd, message->bytes + filled, total - filled);

		if (got <= 0)
			return -1;
		filled += got;
		if (filled >= sizeof(message->out))
			total = message->out.len;
		if (total >= sizeof(*message))
			return -1;
	}
	message->bytes[total] = '\0';
	return 0;
}

bool npu_files_wants_reply(const union npu_files_message *request)
{
	return request->in.opcode != FUSE_FORGET && request->in.opcode != FUSE_BATCH_FORGET;
}
