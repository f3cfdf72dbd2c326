/* SPDX-License-Identifier: MIT */
/* The messages on the socket. Nothing here blocks. */
#ifndef NPU_VHOST_MESSAGE_H
#define NPU_VHOST_MESSAGE_H

#include "engine/engine.h"
#include "protocol.h"

/* Zeroed, it is ready to receive. */
struct npu_vhost_message {
	struct vhost_user_header header;
	union vhost_user_payload payload;
	/* A handler that keeps a file descriptor sets it to -1 here. */
	int fds[VHOST_USER_MAX_REGIONS];
	u32 nr_fds;
	/* Bytes so far, of header and payload. */
	u32 received;
};

/* Returns 0 once the message is whole, -EAGAIN until then, or an error that ends the session. */
int npu_vhost_message_receive(int socket, struct npu_vhost_message *message);

int npu_vhost_message_reply(int socket, u32 request, const void *payload, u32 size);

/* Close the file descriptors that nobody kept, and prepare for the next message. */
void npu_vhost_message_clear(struct npu_vhost_message *message);

#endif
