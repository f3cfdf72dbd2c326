/* SPDX-License-Identifier: MIT */
/* The io_uring through which the calling thread submits, to any stream of any node. */
#ifndef NPU_LIB_NODE_RING_H
#define NPU_LIB_NODE_RING_H

#include "npu/core/error.h"
#include "npu_accel.h"

/* The arguments of one job, and what they point to besides its bindings. */
struct npu_node_submit {
	struct drm_npu_submit args;
	struct drm_npu_after after;
	struct drm_npu_sync in_sync;
};

/* Give this thread its ring if it has none yet. Returns false if the thread may not use one. */
bool npu_ring_probe(void);

/*
 * Submit up to @count jobs in one system call, and count those that were accepted in *@accepted.
 * Returns the refusal that stopped them, or 0. After 0, any that are left must go by ioctl. If that
 * is because the thread may not use io_uring, *@forbidden is set.
 */
int npu_ring_submit(int fd, u32 cmd_op, const struct npu_node_submit *submits, u32 count,
		    u32 *accepted, bool *forbidden);

/* Collect the completions that a driver of version 1 has left in this thread's ring. */
void npu_ring_drain(void);

#endif
