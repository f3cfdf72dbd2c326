/* SPDX-License-Identifier: MIT */
/* A session is the connection to one VMM. The struct and the device are reused for the next. */
#ifndef NPU_VHOST_SESSION_H
#define NPU_VHOST_SESSION_H

#include <poll.h>

#include "device.h"
#include "message.h"

/* The socket, the device's wake-up, and the kicks. */
#define NPU_SESSION_FDS (2 + NPU_VIRTIO_NR_VQS)

struct npu_vhost_session {
	struct npu_vhost_device *device;
	struct npu_vhost_memory memory;
	struct npu_vhost_ring rings[NPU_VIRTIO_NR_VQS];
	/* -1 between VMMs. */
	int socket;
	struct npu_vhost_message message;
	u64 protocol_features;

	/* Whether both rings are started and enabled, and their indices when that last changed. */
	bool running;
	u16 stopped_at[NPU_VIRTIO_NR_VQS];

	/*
	 * When the device wants to run, when a message that has begun must be whole, and when the
	 * guest's first request should have shown. Each may be NPU_SCHED_NEVER.
	 */
	u64 device_due;
	u64 message_due;
	u64 hello_due;
};

/* @threads and @max_runs go to the device. On failure, says why and returns false. */
bool npu_vhost_session_init(struct npu_vhost_session *session, u32 threads, u32 max_runs);
void npu_vhost_session_fini(struct npu_vhost_session *session);

/* The session owns @socket from now on. */
void npu_vhost_session_open(struct npu_vhost_session *session, int socket);

/* Let go of the VMM, if there is one, and of all that it and its guest have left. */
void npu_vhost_session_close(struct npu_vhost_session *session);

/* Fill in NPU_SESSION_FDS entries; returns the time-out for poll(). */
int npu_vhost_session_prepare(const struct npu_vhost_session *session, struct pollfd *fds);

/* After poll(). An error has closed the session; -ECONNRESET means that the VMM left. */
int npu_vhost_session_dispatch(struct npu_vhost_session *session, const struct pollfd *fds);

#endif
