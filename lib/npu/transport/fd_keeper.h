/* SPDX-License-Identifier: MIT */
/*
 * Keeping descriptors outside the program's descriptor table.
 *
 * A shareable buffer of the embedded device is a memfd, which must stay open so that it can be
 * exported at any time. Thousands of them would use up the program's descriptors, and a forked
 * child would keep their memory alive. A keeper is a thread with a descriptor table of its own, to
 * and from which descriptors are passed over a socket. When its table is full, another keeper is
 * started.
 */
#ifndef NPU_LIB_FD_KEEPER_H
#define NPU_LIB_FD_KEEPER_H

#include <pthread.h>

struct npu_fd_keepers {
	/* Held from a request to its answer. */
	pthread_mutex_t lock;
	struct npu_fd_keeper *first;
};

void npu_fd_keepers_init(struct npu_fd_keepers *keepers);
void npu_fd_keepers_destroy(struct npu_fd_keepers *keepers);

/*
 * Move *@fd to a keeper, and set it to the number that it has there. If no keeper can be started,
 * as before Linux 5.9, this returns NULL and the descriptor stays where it is.
 */
struct npu_fd_keeper *npu_fd_keep(struct npu_fd_keepers *keepers, int *fd);

/*
 * Returns a duplicate of the keeper's descriptor @kept in the program's table, or a negative errno.
 */
int npu_fd_keeper_dup(struct npu_fd_keeper *keeper, int kept);

void npu_fd_keeper_close(struct npu_fd_keeper *keeper, int kept);

#endif
