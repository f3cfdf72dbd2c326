// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sending requests. They wait in one ordered list, the outbox, and are copied from there into a few
 * fixed buffers, the batches. A request that does not fit is cut into fragments.
 */

#include <linux/blkdev.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "npu_virtio_priv.h"

static void npu_virtio_msg_unlink(struct npu_virtio_msg *msg)
{
	list_del_init(&msg->link);
	if (msg->orphan)
		kfree(msg);
}

/* Copy as much as @room takes of the outbox's first request; returns the bytes used. */
static u32 npu_virtio_outbox_pack(struct npu_virtio *nv, struct npu_virtio_header *header, u32 room)
{
	struct npu_virtio_msg *msg = list_first_entry(&nv->outbox, struct npu_virtio_msg, link);
	u32 total = msg->body[0].iov_len + msg->body[1].iov_len;
	u32 size = min_t(u32, total - msg->sent, room - sizeof(*header));
	bool more = msg->sent + size < total;
	struct iov_iter iter;

	*header = (struct npu_virtio_header){
		.type = cpu_to_le16(msg->type),
		.flags = cpu_to_le16(msg->flags | (more ? NPU_VIRTIO_F_MORE : 0) |
				     (msg->sent ? NPU_VIRTIO_F_CONTINUED : 0)),
		.size = cpu_to_le32(size),
		.id = cpu_to_le32(msg->id),
		.tag = cpu_to_le32(msg->tag),
	};
	iov_iter_kvec(&iter, ITER_SOURCE, msg->body, ARRAY_SIZE(msg->body), total);
	iov_iter_advance(&iter, msg->sent);
	msg->sent += copy_from_iter(header + 1, size, &iter);
	if (!more)
		npu_virtio_msg_unlink(msg);
	return sizeof(*header) + size;
}

static void npu_virtio_outbox_reclaim(struct npu_virtio *nv)
{
	unsigned int len;
	void **batch;

	while ((batch = virtqueue_get_buf(nv->vqs[NPU_VIRTIO_VQ_REQUESTS], &len))) {
		/* If the outbox was waiting for a free batch, the device has made progress. */
		if (!nv->free_batches)
			nv->silent_ticks = 0;
		__set_bit(batch - nv->batches, &nv->free_batches);
	}
}

/* Send the first free batch. With one entry and no indirect table, adding allocates nothing. */
static void npu_virtio_outbox_send(struct npu_virtio *nv, u32 size)
{
	unsigned int i = __ffs(nv->free_batches);
	struct scatterlist sg;

	__clear_bit(i, &nv->free_batches);
	sg_init_one(&sg, nv->batches[i], size);
	if (virtqueue_add_outbuf(nv->vqs[NPU_VIRTIO_VQ_REQUESTS], &sg, 1, &nv->batches[i],
				 GFP_ATOMIC))
		npu_virtio_watchdog_trip(nv, "its request queue is broken");
}

void npu_virtio_outbox_flush(struct npu_virtio *nv)
{
	struct virtqueue *vq = nv->vqs[NPU_VIRTIO_VQ_REQUESTS];

	lockdep_assert_held(&nv->lock);
	if (list_empty(&nv->outbox))
		return;
	/* Batches come back with an interrupt only while the outbox waits for one. */
	virtqueue_disable_cb(vq);
	npu_virtio_outbox_reclaim(nv);
	while (nv->free_batches && !list_empty(&nv->outbox)) {
		void *batch = nv->batches[__ffs(nv->free_batches)];
		u32 size = 0;

		while (!list_empty(&nv->outbox) &&
		       NPU_VIRTIO_BATCH_SIZE - size > sizeof(struct npu_virtio_header))
			size += npu_virtio_outbox_pack(nv, batch + size,
						       NPU_VIRTIO_BATCH_SIZE - size);
		npu_virtio_outbox_send(nv, size);
	}
	/* Interrupts are off, so batches that are back already are left to the watchdog. */
	if (!list_empty(&nv->outbox) && !virtqueue_enable_cb(vq))
		mod_delayed_work(npu_virtio_wq, &nv->watchdog, 0);
	virtqueue_kick(vq);
}

/* Put @msg last, for the next flush or the watchdog's next tick. Without a device, drop it. */
void npu_virtio_outbox_post(struct npu_virtio *nv, struct npu_virtio_msg *msg)
{
	lockdep_assert_held(&nv->lock);
	if (nv->state != NPU_VIRTIO_ON) {
		npu_virtio_msg_unlink(msg);
		return;
	}
	msg->sent = 0;
	list_move_tail(&msg->link, &nv->outbox);
	npu_virtio_watchdog_arm(nv);
}

/* Move @msg up: right behind @after if that is still in the outbox, and otherwise to the front. */
void npu_virtio_outbox_move_up(struct npu_virtio *nv, struct npu_virtio_msg *msg,
			       struct npu_virtio_msg *after)
{
	struct npu_virtio_msg *first = list_first_entry(&nv->outbox, struct npu_virtio_msg, link);

	lockdep_assert_held(&nv->lock);
	if (list_empty(&msg->link))
		return;
	if (!list_empty(&after->link))
		list_move(&msg->link, &after->link);
	else if (first != msg)
		/* No request may come between the fragments of another. */
		list_move(&msg->link, first->sent ? &first->link : &nv->outbox);
}

/* Drop every request that is still waiting. */
void npu_virtio_outbox_clear(struct npu_virtio *nv)
{
	struct npu_virtio_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &nv->outbox, link)
		npu_virtio_msg_unlink(msg);
}

/*
 * A reset would freeze the whole VM if the device is only stopped. Instead, make HALT the next
 * thing that it reads, so that on waking it starts no job that has already been failed.
 */
void npu_virtio_outbox_halt(struct npu_virtio *nv)
{
	for (unsigned int i = 0; i < NPU_VIRTIO_BATCHES; i++) {
		struct npu_virtio_header *header = nv->batches[i];

		WRITE_ONCE(header->type, cpu_to_le16(NPU_VIRTIO_HALT));
	}
	npu_virtio_outbox_reclaim(nv);
	if (nv->free_batches)
		npu_virtio_outbox_send(nv, sizeof(struct npu_virtio_header));
	virtqueue_kick(nv->vqs[NPU_VIRTIO_VQ_REQUESTS]);
}

#ifdef CONFIG_BLOCK
static void npu_virtio_outbox_unplug(struct blk_plug_cb *cb, bool from_schedule)
{
	struct npu_virtio *nv = cb->data;

	WRITE_ONCE(nv->plugger, NULL);
	scoped_guard(spinlock_irqsave, &nv->lock)
		npu_virtio_outbox_flush(nv);
	npu_virtio_put(nv);
	kfree(cb);
}

/*
 * io_uring brackets a batch of SQEs with a plug, which also ends if the task sleeps. Flushing only
 * then costs the batch one kick and, for short jobs, one interrupt.
 */
void npu_virtio_outbox_plug(struct npu_virtio *nv)
{
	struct npu_virtio_plug {
		struct blk_plug_cb cb;
		bool holds_device;
	} *plug = (void *)blk_check_plugged(npu_virtio_outbox_unplug, nv, sizeof(*plug));

	if (!plug)
		return;
	if (!plug->holds_device)
		kref_get(&nv->ref);
	plug->holds_device = true;
	WRITE_ONCE(nv->plugger, current);
}
#else
void npu_virtio_outbox_plug(struct npu_virtio *nv)
{
}
#endif
