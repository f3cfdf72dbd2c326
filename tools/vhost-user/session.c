// SPDX-License-Identifier: MIT
/* The event loop of one connection: messages from the VMM, kicks from the guest, and timers. */

#include <errno.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control.h"
#include "log.h"
#include "pool/pool.h"
#include "session.h"

/* How long a VMM may stall inside a message. Meanwhile no other VMM is served. */
#define MESSAGE_NS	(2000 * NPU_NS_PER_MS)
/* The most messages that are handled before the device gets to run again. */
#define MESSAGE_BURST	64

enum { FD_SOCKET, FD_WAKE, FD_KICKS };

static int receive(struct npu_vhost_session *session)
{
	int ret = 0;

	for (u32 i = 0; !ret && i < MESSAGE_BURST; i++) {
		ret = npu_vhost_message_receive(session->socket, &session->message);
		if (ret)
			break;
		ret = npu_vhost_control_handle(session);
		npu_vhost_message_clear(&session->message);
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
		return npu_vhost_fail(EBADF, "a virtqueue's kick is not an eventfd");
	return 0;
}

static int serve(struct npu_vhost_session *session, const struct pollfd *fds)
{
	u64 now = npu_pool_now();
	int ret = 0;

	/* Drain these first, because a message may close them. */
	for (u32 i = FD_WAKE; !ret && i < NPU_SESSION_FDS; i++)
		ret = drain(&fds[i]);
	if (!ret && fds[FD_SOCKET].revents)
		ret = receive(session);
	if (ret)
		return ret;
	if (now >= session->message_due)
		return npu_vhost_fail(ETIMEDOUT, "the VMM has stalled inside a message");

	session->device_due = session->running ? npu_vhost_device_run(session->device,
								      session->rings) :
						 NPU_SCHED_NEVER;
	if (npu_vhost_mapping_faulted())
		return npu_vhost_fail(EFAULT, "guest RAM is gone: %s",
				      "its file was truncated, or the file system is full");
	if (now >= session->hello_due) {
		session->hello_due = NPU_SCHED_NEVER;
		if (!session->rings[NPU_VIRTIO_VQ_REQUESTS].next)
			npu_vhost_log("the guest has started the device, but no request shows. %s: %s",
				      "Probably guest RAM is not shared", NPU_SHARE_CURE);
	}
	return 0;
}

int npu_vhost_session_dispatch(struct npu_vhost_session *session, const struct pollfd *fds)
{
	int ret = session->socket < 0 ? 0 : serve(session, fds);

	if (ret)
		npu_vhost_session_close(session);
	return ret;
}

int npu_vhost_session_prepare(const struct npu_vhost_session *session, struct pollfd *fds)
{
	u64 due = npu_min(session->device_due, npu_min(session->message_due, session->hello_due));
	u64 now = npu_pool_now();

	fds[FD_SOCKET].fd = session->socket;
	fds[FD_WAKE].fd = session->running ? npu_vhost_device_wake_fd(session->device) : -1;
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		fds[FD_KICKS + i].fd = session->running ? session->rings[i].kick : -1;
	for (u32 i = 0; i < NPU_SESSION_FDS; i++)
		fds[i].events = POLLIN;
	if (due == NPU_SCHED_NEVER)
		return -1;
	return due <= now ? 0 : (int)npu_min(npu_div_up(due - now, NPU_NS_PER_MS), INT_MAX);
}

void npu_vhost_session_open(struct npu_vhost_session *session, int socket)
{
	session->socket = socket;
}

void npu_vhost_session_close(struct npu_vhost_session *session)
{
	npu_vhost_device_reset(session->device);
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		npu_vhost_ring_reset(&session->rings[i]);
	npu_vhost_control_update(session);
	npu_vhost_memory_clear(&session->memory);
	npu_vhost_mapping_clear_fault();
	npu_vhost_message_clear(&session->message);
	if (session->socket >= 0)
		close(session->socket);
	session->socket = -1;
	session->protocol_features = 0;
	session->device_due = NPU_SCHED_NEVER;
	session->message_due = NPU_SCHED_NEVER;
	session->hello_due = NPU_SCHED_NEVER;
}

bool npu_vhost_session_init(struct npu_vhost_session *session, u32 threads, u32 max_runs)
{
	*session = (struct npu_vhost_session){ .socket = -1 };
	session->device = npu_vhost_device_create(&session->memory, threads, max_runs);
	if (!session->device)
		return false;
	for (u32 i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		npu_vhost_ring_init(&session->rings[i], &session->memory);
	npu_vhost_mapping_catch_faults();
	npu_vhost_session_close(session);
	return true;
}

void npu_vhost_session_fini(struct npu_vhost_session *session)
{
	npu_vhost_session_close(session);
	npu_vhost_device_destroy(session->device);
}
