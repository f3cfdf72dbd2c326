/* SPDX-License-Identifier: MIT */
/* The device's side of a split virtqueue. The guest may change any of it at any time. */
#ifndef NPU_VHOST_RING_H
#define NPU_VHOST_RING_H

#include <linux/virtio_ring.h>

#include "memory.h"

#define NPU_RING_MAX_SIZE 32768

struct npu_vhost_ring {
	/* From the VMM. A missing file descriptor is -1. */
	u32 size;
	struct vhost_user_addr addr;
	int kick;
	int call;
	int err;
	bool enabled;
	/* Chains go back in the order in which they came, so one index serves both rings. */
	u16 next;

	/* Valid while the ring is started. */
	const struct npu_vhost_memory *memory;
	struct vring_desc *desc;
	struct vring_avail *avail;
	struct vring_used *used;
	bool started;
	bool broken;
	bool call_due;
};

struct npu_vhost_chain {
	u16 head;
	u32 nr_segments;
	u64 size;
	struct {
		u64 address;
		u32 size;
	} segments[NPU_VIRTIO_MAX_CHAIN];
};

void npu_vhost_ring_init(struct npu_vhost_ring *ring, const struct npu_vhost_memory *memory);

/* Close the file descriptors, and return to the state after npu_vhost_ring_init(). */
void npu_vhost_ring_reset(struct npu_vhost_ring *ring);

/* Find the ring in guest memory. Call it again whenever the memory table changes. */
int npu_vhost_ring_start(struct npu_vhost_ring *ring);

/* Is a chain waiting? */
bool npu_vhost_ring_pending(struct npu_vhost_ring *ring);

/* Turn kicks on or off. After turning them on, look for chains that came meanwhile. */
void npu_vhost_ring_want_kicks(struct npu_vhost_ring *ring, bool want);

/*
 * Look at the pending chain, which must be all @writable or not at all. Returns 0, -EINVAL or
 * -EFAULT; in any case, npu_vhost_ring_put() comes next.
 */
int npu_vhost_ring_get(struct npu_vhost_ring *ring, struct npu_vhost_chain *chain, bool writable);

/* Read the whole chain, or write @size bytes to its start. */
void npu_vhost_ring_read(const struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			 void *to);
void npu_vhost_ring_write(const struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			  const void *from,
			  u32 size);

/* Return the chain to the guest. */
void npu_vhost_ring_put(struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			u32 written);

/* Interrupt the guest, once for all the chains put since the last time, if it wants that. */
void npu_vhost_ring_call(struct npu_vhost_ring *ring);

#endif
