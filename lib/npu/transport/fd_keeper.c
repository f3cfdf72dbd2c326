// SPDX-License-Identifier: MIT
/*
 * The keepers' threads, and the requests to them.
 *
 * Sanitizers and other tools that wrap the C library assume one descriptor table for each process.
 * The calls that a keeper makes therefore go through syscall().
 */

#include <errno.h>
#include <linux/close_range.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fd_keeper.h"
#include "npu/core/fork.h"
#include "pool/pool.h"

struct npu_fd_keeper {
	struct npu_fd_keepers *keepers;
	struct npu_fd_keeper *next;
	pthread_t thread;
	/* The program's end of the socket. */
	int socket;
	bool full;
};

enum request {
	KEEP,
	DUP,
	CLOSE,
};

struct message {
	enum request request;
	/* A descriptor in the keeper's table, or -1. */
	int kept;
};

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Send a message, and with it @fd unless that is -1. */
static bool send_message(int socket, struct message *message, int fd)
{
	union control control = { .bytes = {} };
	struct iovec data = { message, sizeof(*message) };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	return syscall(SYS_sendmsg, socket, &header, MSG_NOSIGNAL) > 0;
}

/* Receive a message. *@fd is -1 if no descriptor came with it, or if our table is full. */
static bool receive_message(int socket, struct message *message, int *fd)
{
	union control control = { .bytes = {} };
	struct iovec data = { message, sizeof(*message) };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control,
				 .msg_controllen = sizeof(control) };
	long size;

	do {
		size = syscall(SYS_recvmsg, socket, &header, MSG_CMSG_CLOEXEC);
	} while (size < 0 && errno == EINTR);
	*fd = -1;
	if (size > 0 && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return size > 0;
}

/* The thread's first message says whether it has a table of its own, by naming its socket there. */
static void *keeper_main(void *arg)
{
	int socket = (intptr_t)arg, fd;
	struct message message = { .kept = -1 };

	pthread_setname_np(pthread_self(), "npu-fd-keeper");
	if (!syscall(SYS_close_range, socket + 1, ~0U, CLOSE_RANGE_UNSHARE) &&
	    !syscall(SYS_close_range, 0, socket - 1, 0))
		message.kept = socket;
	if (!send_message(socket, &message, -1) || message.kept < 0)
		return NULL;
	while (receive_message(socket, &message, &fd)) {
		if (message.request == KEEP)
			message.kept = fd;
		else if (message.request == CLOSE)
			syscall(SYS_close, message.kept);
		/* If the descriptor cannot be sent, the caller must still get an answer. */
		if (message.request != DUP || !send_message(socket, &message, message.kept))
			send_message(socket, &message, -1);
	}
	return NULL;
}

static void free_keeper(struct npu_fd_keeper *keeper, bool started)
{
	shutdown(keeper->socket, SHUT_RDWR);
	if (started)
		pthread_join(keeper->thread, NULL);
	npu_fork_forget(keeper->socket);
	close(keeper->socket);
	free(keeper);
}

static struct npu_fd_keeper *start_keeper(struct npu_fd_keepers *keepers)
{
	struct npu_fd_keeper *keeper = calloc(1, sizeof(*keeper));
	struct message greeting = { .kept = -1 };
	int ends[2], fd;
	bool started;

	if (!keeper || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		free(keeper);
		return NULL;
	}
	keeper->socket = ends[0];
	npu_fork_close_in_child(keeper->socket);
	started = !npu_pool_start_thread(&keeper->thread, keeper_main, (void *)(intptr_t)ends[1]);
	if (started)
		receive_message(keeper->socket, &greeting, &fd);
	close(ends[1]);
	if (greeting.kept < 0) {
		free_keeper(keeper, started);
		return NULL;
	}
	keeper->keepers = keepers;
	keeper->next = keepers->first;
	keepers->first = keeper;
	return keeper;
}

/* With the lock held, send a request with @fd. Returns the descriptor of the answer, or -1. */
static int ask(struct npu_fd_keeper *keeper, struct message *message, int fd)
{
	int received = -1;

	if (send_message(keeper->socket, message, fd))
		receive_message(keeper->socket, message, &received);
	return received;
}

/* With the lock held. Returns the number of @fd in the keeper's table, or -1. */
static int offer(struct npu_fd_keeper *keeper, int fd)
{
	struct message message = { KEEP, -1 };

	if (!keeper->full)
		ask(keeper, &message, fd);
	keeper->full = message.kept < 0;
	return message.kept;
}

struct npu_fd_keeper *npu_fd_keep(struct npu_fd_keepers *keepers, int *fd)
{
	struct npu_fd_keeper *keeper;
	int kept = -1;

	pthread_mutex_lock(&keepers->lock);
	for (keeper = keepers->first; keeper; keeper = keeper->next) {
		kept = offer(keeper, *fd);
		if (kept >= 0)
			break;
	}
	if (!keeper) {
		keeper = start_keeper(keepers);
		kept = keeper ? offer(keeper, *fd) : -1;
	}
	pthread_mutex_unlock(&keepers->lock);
	if (kept < 0)
		return NULL;
	close(*fd);
	*fd = kept;
	return keeper;
}

int npu_fd_keeper_dup(struct npu_fd_keeper *keeper, int kept)
{
	int fd;

	pthread_mutex_lock(&keeper->keepers->lock);
	fd = ask(keeper, &(struct message){ DUP, kept }, -1);
	pthread_mutex_unlock(&keeper->keepers->lock);
	return fd < 0 ? -EMFILE : fd;
}

void npu_fd_keeper_close(struct npu_fd_keeper *keeper, int kept)
{
	pthread_mutex_lock(&keeper->keepers->lock);
	ask(keeper, &(struct message){ CLOSE, kept }, -1);
	keeper->full = false;
	pthread_mutex_unlock(&keeper->keepers->lock);
}

void npu_fd_keepers_init(struct npu_fd_keepers *keepers)
{
	pthread_mutex_init(&keepers->lock, NULL);
	keepers->first = NULL;
}

void npu_fd_keepers_destroy(struct npu_fd_keepers *keepers)
{
	while (keepers->first) {
		struct npu_fd_keeper *keeper = keepers->first;

		keepers->first = keeper->next;
		free_keeper(keeper, true);
	}
	pthread_mutex_destroy(&keepers->lock);
}
