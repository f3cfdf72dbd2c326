/* SPDX-License-Identifier: MIT */
/* The NPU behind two virtqueues: it takes requests from one and writes events to the other. */
#ifndef NPU_VHOST_DEVICE_H
#define NPU_VHOST_DEVICE_H

#include "ring.h"

struct npu_vhost_device;

/* @threads is as for the pool. On failure, says why and returns NULL. */
struct npu_vhost_device *npu_vhost_device_create(const struct npu_vhost_memory *memory, u32 threads,
						 u32 max_runs);
void npu_vhost_device_destroy(struct npu_vhost_device *device);

/* Forget the guest. When this returns, no thread touches its memory. */
void npu_vhost_device_reset(struct npu_vhost_device *device);

/* After a pause no thread touches guest memory either, but objects and jobs are kept. */
void npu_vhost_device_pause(struct npu_vhost_device *device, bool pause);

/*
 * Do a few milliseconds of work at most, or one batch. Returns the time at which to be called
 * again if neither a ring is kicked nor the wake-up, an eventfd, is signalled.
 */
u64 npu_vhost_device_run(struct npu_vhost_device *device, struct npu_vhost_ring *rings);
int npu_vhost_device_wake_fd(const struct npu_vhost_device *device);

#endif
