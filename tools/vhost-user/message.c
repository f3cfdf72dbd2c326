// SPDX-License-Identifier: MIT
/* Receive vhost-user messages piece by piece, with their file descriptors, and send replies. */

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "log.h"
#include "message.h"

/* Returns false if more file descriptors came than a message can hold. */
static bool take_fds(struct npu_vhost_message *message, struct msghdr *header)
{
	bool all = !(header->msg_flags & MSG_CTRUNC);

	for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
		const int *fds = (const void *)CMSG_DATA(part);

		if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(*fds); i++) {
			all &= message->nr_fds < ARRAY_SIZE(message->fds);
			if (all)
				message->fds[message->nr_fds++] = fds[i];
			else
				close(fds[i]);
		}
	}
	return all;
}

/* Fill @part, which starts @start bytes into the message. */
static int receive_part(int socket, struct npu_vhost_message *message, void *part, u32 start,
			u32 size)
{
	while (message->received < start + size) {
		union {
			struct cmsghdr align;
			char bytes[CMSG_SPACE(sizeof(message->fds))];
		} control;
		u32 done = message->received - start;
		struct iovec data = { (u8 *)part + done, size - done };
		struct msghdr header = {
			.msg_iov = &data,
			.msg_iovlen = 1,
			.msg_control = &control,
			.msg_controllen = sizeof(control),
		};
		ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

		if (count <= 0)
			return count && errno == EAGAIN ? -EAGAIN : -ECONNRESET;
		if (!take_fds(message, &header))
			return npu_vhost_fail(EPROTO,
					      "a message carries too many file descriptors");
		message->received += count;
	}
	return 0;
}

int npu_vhost_message_receive(int socket, struct npu_vhost_message *message)
{
	struct vhost_user_header *header = &message->header;
	int ret = receive_part(socket, message, header, 0, sizeof(*header));

	if (ret)
		return ret;
	if ((header->flags & VHOST_USER_VERSION_MASK) != VHOST_USER_VERSION)
		return npu_vhost_fail(EPROTO, "the peer does not speak vhost-user version 1: %s",
				      "connect the socket to a vhost-user-gpio-pci device");
	if (header->size > sizeof(message->payload))
		return npu_vhost_fail(EPROTO,
				      "message %u has a payload of %u bytes, which is too large",
				      header->request, header->size);
	return receive_part(socket, message, &message->payload, sizeof(*header), header->size);
}

int npu_vhost_message_reply(int socket, u32 request, const void *payload, u32 size)
{
	struct vhost_user_header header = { request, VHOST_USER_VERSION | VHOST_USER_REPLY, size };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)payload, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) !=
	    (ssize_t)(sizeof(header) + size))
		return npu_vhost_fail(ECONNRESET, "the VMM does not take its replies");
	return 0;
}

void npu_vhost_message_clear(struct npu_vhost_message *message)
{
	for (u32 i = 0; i < message->nr_fds; i++)
		if (message->fds[i] >= 0)
			close(message->fds[i]);
	memset(message, 0, sizeof(*message));
}
