/* SPDX-License-Identifier: MIT */
/* The listening socket. */
#ifndef NPU_VHOST_SOCKET_H
#define NPU_VHOST_SOCKET_H

/* Returns a listening socket. It replaces a socket file that nobody listens on, and no other. */
int npu_vhost_socket_listen(const char *path);

#endif
