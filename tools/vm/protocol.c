// SPDX-License-Identifier: MIT
/* Frames on the virtio serial port; built into both npu-vm and the guest's init. */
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
