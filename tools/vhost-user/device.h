/* SPDX-License-Identifier: MIT */
/* The NPU behind two virtqueues: it takes requests from one and writes events to the other. */
#ifndef NPU_VHOST_DEVICE_H
#define NPU_VHOST_DEVICE_H

#include "ring.h"

struct npu_device;

/* @threads is as for the pool. On failure, says why and returns NULL. */
struct npu_device *npu_device_create(const struct npu_memory *memory, u32 threads, u32 max_runs);
void npu_device_destroy(struct npu_device *device);

/* Forget the guest. When this returns, no thread touches its memory. */
void npu_device_reset(struct npu_device *device);

/* The same holds after a pause, but the guest's objects and jobs are kept. */
void npu_device_pause(struct npu_device *device, bool pause);

/*
 * Do a few milliseconds of work at most, or one batch. Returns the time at which to be called
 * again if neither a ring is kicked nor the wake-up, an eventfd, is signalled.
 */
u64 npu_device_run(struct npu_device *device, struct npu_ring *rings);
int npu_device_wake_fd(const struct npu_device *device);

#endif
