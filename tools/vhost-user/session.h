/* SPDX-License-Identifier: MIT */
/* The device as one vhost-user front end after another sees it. */
#ifndef NPU_VHOST_SESSION_H
#define NPU_VHOST_SESSION_H

#include <poll.h>

#include "device.h"
#include "socket.h"

/* The socket, the device's wake-up, and the kicks. */
#define NPU_SESSION_FDS (2 + NPU_VIRTIO_NR_VQS)

struct npu_session {
	struct npu_device *device;
	struct npu_memory memory;
	struct npu_ring rings[NPU_VIRTIO_NR_VQS];
	/* -1 between front ends. */
	int socket;
	struct npu_message message;
	u64 protocol_features;

	/* Both rings are started. If not, the indices at which they were stopped. */
	bool running;
	u16 stopped_at[NPU_VIRTIO_NR_VQS];

	/* Times, or NPU_SCHED_NEVER. */
	u64 device_due;
	u64 message_due;
	u64 hello_due;
};

/* The arguments are the device's. On failure, says why and returns false. */
bool npu_session_init(struct npu_session *session, u32 threads, u32 max_runs);
void npu_session_fini(struct npu_session *session);

/* The session owns @socket from now on. */
void npu_session_open(struct npu_session *session, int socket);

/* Let go of the front end, if there is one, and of all that it and its guest have left. */
void npu_session_close(struct npu_session *session);

/* Fill in NPU_SESSION_FDS entries; returns the time-out for poll(). */
int npu_session_prepare(const struct npu_session *session, struct pollfd *fds);

/* After poll(). An error has closed the session; -ECONNRESET means that the front end left. */
int npu_session_dispatch(struct npu_session *session, const struct pollfd *fds);

#endif
