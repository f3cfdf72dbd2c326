/* SPDX-License-Identifier: MIT */
/* The UNIX socket and its messages. Nothing here blocks. */
#ifndef NPU_VHOST_SOCKET_H
#define NPU_VHOST_SOCKET_H

#include "engine/engine.h"
#include "protocol.h"

/* Zeroed, it is ready to receive. */
struct npu_message {
	struct vhost_user_header header;
	union vhost_user_payload payload;
	/* Whoever keeps one sets it to -1. */
	int fds[VHOST_USER_MAX_REGIONS];
	u32 nr_fds;
	/* Bytes so far, of header and payload. */
	u32 received;
};

/* Returns a listening socket. It replaces a socket file that nobody listens on, and no other. */
int npu_socket_listen(const char *path);

/* Returns 0 once the message is whole, -EAGAIN until then, or an error that ends the session. */
int npu_socket_receive(int socket, struct npu_message *message);

int npu_socket_reply(int socket, u32 request, const void *payload, u32 size);

/* Close the file descriptors that nobody kept, and be ready to receive. */
void npu_message_clear(struct npu_message *message);

#endif
