// SPDX-License-Identifier: MIT
/* The device's side of a split virtqueue. */

#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "log.h"
#include "ring.h"

/*
 * Each field is read once, so that what was checked is what is used. The fences stand apart because
 * ThreadSanitizer holds a lock across an ordered access, and a SIGBUS there would deadlock.
 */
#define LOAD(field) ({								\
	__auto_type loaded = __atomic_load_n(&(field), __ATOMIC_RELAXED);	\
	__atomic_thread_fence(__ATOMIC_ACQUIRE);				\
	loaded;									\
})

/* The second fence keeps a later load of the guest's index or flags behind the store. */
static void store(__virtio16 *field, u16 value)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	__atomic_store_n(field, htole16(value), __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void npu_vhost_ring_init(struct npu_vhost_ring *ring, const struct npu_vhost_memory *memory)
{
	*ring = (struct npu_vhost_ring){ .kick = -1, .call = -1, .err = -1, .memory = memory };
}

void npu_vhost_ring_reset(struct npu_vhost_ring *ring)
{
	const int fds[] = { ring->kick, ring->call, ring->err };

	for (u32 i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	npu_vhost_ring_init(ring, ring->memory);
}

static void *locate(const struct npu_vhost_ring *ring, u64 address, u64 size, u32 align)
{
	void *mapped = npu_vhost_memory_from_user(ring->memory, address, size);

	return (uintptr_t)mapped % align ? NULL : mapped;
}

int npu_vhost_ring_start(struct npu_vhost_ring *ring)
{
	bool was_started = ring->started;

	ring->desc = locate(ring, ring->addr.desc, ring->size * sizeof(*ring->desc),
			    VRING_DESC_ALIGN_SIZE);
	ring->avail = locate(ring, ring->addr.avail,
			     sizeof(*ring->avail) + ring->size * sizeof(*ring->avail->ring),
			     VRING_AVAIL_ALIGN_SIZE);
	ring->used = locate(ring, ring->addr.used,
			    sizeof(*ring->used) + ring->size * sizeof(*ring->used->ring),
			    VRING_USED_ALIGN_SIZE);
	ring->started = ring->size && ring->desc && ring->avail && ring->used;
	ring->broken = false;
	if (!ring->started)
		return npu_vhost_fail(EFAULT, "a virtqueue has no size, is misaligned, or %s",
				      "lies outside shared RAM: " NPU_SHARE_CURE);
	/*
	 * The device returns each chain as it takes it, so the used index tells where it was. That
	 * is more reliable than SET_VRING_BASE, in which cloud-hypervisor sends the available
	 * index: the buffers that the guest offered before the start would be skipped.
	 */
	if (!was_started)
		ring->next = le16toh(LOAD(ring->used->idx));
	return 0;
}

static bool is_usable(const struct npu_vhost_ring *ring)
{
	return ring->started && ring->enabled && !ring->broken;
}

bool npu_vhost_ring_pending(struct npu_vhost_ring *ring)
{
	u16 count;

	if (!is_usable(ring))
		return false;
	count = le16toh(LOAD(ring->avail->idx)) - ring->next;
	if (count <= ring->size)
		return count;
	npu_vhost_log("the guest offers %u buffers in a virtqueue of %u; it must reset the device",
		      count,
		      ring->size);
	ring->broken = true;
	if (ring->err >= 0)
		eventfd_write(ring->err, 1);
	return false;
}

void npu_vhost_ring_want_kicks(struct npu_vhost_ring *ring, bool want)
{
	if (is_usable(ring))
		store(&ring->used->flags, want ? 0 : VRING_USED_F_NO_NOTIFY);
}

int npu_vhost_ring_get(struct npu_vhost_ring *ring, struct npu_vhost_chain *chain, bool writable)
{
	u16 index = le16toh(LOAD(ring->avail->ring[ring->next % ring->size]));
	u16 flags;

	chain->head = index;
	chain->nr_segments = 0;
	chain->size = 0;
	do {
		const struct vring_desc *desc;
		u64 address;
		u32 size;

		if (index >= ring->size || chain->nr_segments == NPU_VIRTIO_MAX_CHAIN)
			return -EINVAL;
		desc = &ring->desc[index];
		address = le64toh(LOAD(desc->addr));
		size = le32toh(LOAD(desc->len));
		flags = le16toh(LOAD(desc->flags));
		index = le16toh(LOAD(desc->next));
		if ((flags & ~VRING_DESC_F_NEXT) != (writable ? VRING_DESC_F_WRITE : 0))
			return -EINVAL;
		if (!npu_vhost_memory_holds(ring->memory, address, size))
			return -EFAULT;
		chain->segments[chain->nr_segments].address = address;
		chain->segments[chain->nr_segments++].size = size;
		chain->size += size;
	} while (flags & VRING_DESC_F_NEXT);
	return 0;
}

void npu_vhost_ring_read(const struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			 void *to)
{
	u8 *at = to;

	for (u32 i = 0; i < chain->nr_segments; at += chain->segments[i++].size)
		npu_vhost_memory_read(ring->memory, chain->segments[i].address, at,
				      chain->segments[i].size);
}

void npu_vhost_ring_write(const struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			  const void *from,
			  u32 size)
{
	for (u32 i = 0, done = 0; done < size; i++) {
		u32 part = npu_min(size - done, chain->segments[i].size);

		npu_vhost_memory_write(ring->memory, chain->segments[i].address,
				       (const u8 *)from + done,
				       part);
		done += part;
	}
}

void npu_vhost_ring_put(struct npu_vhost_ring *ring, const struct npu_vhost_chain *chain,
			u32 written)
{
	ring->used->ring[ring->next++ % ring->size] =
		(struct vring_used_elem){ .id = htole32(chain->head), .len = htole32(written) };
	store(&ring->used->idx, ring->next);
	ring->call_due = true;
}

void npu_vhost_ring_call(struct npu_vhost_ring *ring)
{
	if (!ring->call_due)
		return;
	ring->call_due = false;
	if (ring->call >= 0 && !(le16toh(LOAD(ring->avail->flags)) & VRING_AVAIL_F_NO_INTERRUPT))
		eventfd_write(ring->call, 1);
}
