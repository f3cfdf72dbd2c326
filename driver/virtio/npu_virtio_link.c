// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The two virtqueues, and the watchdog.
 *
 * Requests wait in one ordered outbox and are copied into a few batches, which the device returns
 * at once. So running jobs take no room in a virtqueue, and an abort always gets through.
 */

#include <linux/blkdev.h>
#include <linux/completion.h>
#include <linux/dma-fence.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/virtio_config.h>

#include "npu_virtio_priv.h"

#define BATCH_SIZE	SZ_32K
#define EVENT_BUF_SIZE	SZ_4K

/*
 * Silence is counted in ticks, not read from a clock: if the whole machine stands still, the device
 * is not blamed. Fewer ticks are fatal than make a time-out, because timers fire late.
 */
#define TICKS		16
#define FATAL_TICKS	13
/* A short time-out for jobs must not turn a busy host into a dead one. */
#define MIN_SILENCE_MS	2000U
#define PROGRESS_MS	100

struct npu_virtio_call {
	struct list_head link;
	u32 tag;
	int result;
	struct completion done;
};

static void npu_virtio_link_watch(struct npu_virtio *nv)
{
	if (nv->watching)
		return;
	nv->watching = true;
	queue_delayed_work(npu_virtio_wq, &nv->watchdog,
			   msecs_to_jiffies(max(npu_timeout_ms, MIN_SILENCE_MS) / TICKS));
}

static void npu_virtio_link_fault(struct npu_virtio *nv, const char *what)
{
	nv->fault = what;
	mod_delayed_work(npu_virtio_wq, &nv->watchdog, 0);
}

static void npu_virtio_msg_unlink(struct npu_virtio_msg *msg)
{
	list_del_init(&msg->link);
	if (msg->orphan)
		kfree(msg);
}

/* Copy as much as @room takes of the outbox's first request; returns the bytes used. */
static u32 npu_virtio_link_pack(struct npu_virtio *nv, struct npu_virtio_header *header, u32 room)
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

static void npu_virtio_link_reclaim(struct npu_virtio *nv)
{
	unsigned int len;
	void **batch;

	while ((batch = virtqueue_get_buf(nv->vqs[NPU_VIRTIO_VQ_REQUESTS], &len))) {
		/* Room was what the outbox waited for, so this is progress. */
		if (!nv->free_batches)
			nv->silent_ticks = 0;
		__set_bit(batch - nv->batches, &nv->free_batches);
	}
}

/* Send the first free batch. With one entry and no indirect table, adding allocates nothing. */
static void npu_virtio_link_send(struct npu_virtio *nv, u32 size)
{
	unsigned int i = __ffs(nv->free_batches);
	struct scatterlist sg;

	__clear_bit(i, &nv->free_batches);
	sg_init_one(&sg, nv->batches[i], size);
	if (virtqueue_add_outbuf(nv->vqs[NPU_VIRTIO_VQ_REQUESTS], &sg, 1, &nv->batches[i],
				 GFP_ATOMIC))
		npu_virtio_link_fault(nv, "its request queue is broken");
}

void npu_virtio_link_flush(struct npu_virtio *nv)
{
	struct virtqueue *vq = nv->vqs[NPU_VIRTIO_VQ_REQUESTS];

	lockdep_assert_held(&nv->lock);
	if (list_empty(&nv->outbox))
		return;
	/* Batches come back with an interrupt only while the outbox waits for one. */
	virtqueue_disable_cb(vq);
	npu_virtio_link_reclaim(nv);
	while (nv->free_batches && !list_empty(&nv->outbox)) {
		void *batch = nv->batches[__ffs(nv->free_batches)];
		u32 size = 0;

		while (!list_empty(&nv->outbox) &&
		       BATCH_SIZE - size > sizeof(struct npu_virtio_header))
			size += npu_virtio_link_pack(nv, batch + size, BATCH_SIZE - size);
		npu_virtio_link_send(nv, size);
	}
	/* Interrupts are off, so batches that are back already are left to the watchdog. */
	if (!list_empty(&nv->outbox) && !virtqueue_enable_cb(vq))
		mod_delayed_work(npu_virtio_wq, &nv->watchdog, 0);
	virtqueue_kick(vq);
}

/* Put @msg last, for the next flush or the watchdog's next tick. Without a device, drop it. */
void npu_virtio_link_post(struct npu_virtio *nv, struct npu_virtio_msg *msg)
{
	lockdep_assert_held(&nv->lock);
	if (nv->state != NPU_VIRTIO_ON) {
		npu_virtio_msg_unlink(msg);
		return;
	}
	msg->sent = 0;
	list_move_tail(&msg->link, &nv->outbox);
	npu_virtio_link_watch(nv);
}

/* Move @msg up: right behind @after if that is still in the outbox, and otherwise to the front. */
void npu_virtio_link_hurry(struct npu_virtio *nv, struct npu_virtio_msg *msg,
			   struct npu_virtio_msg *after)
{
	struct npu_virtio_msg *first = list_first_entry(&nv->outbox, struct npu_virtio_msg, link);

	lockdep_assert_held(&nv->lock);
	if (list_empty(&msg->link))
		return;
	if (!list_empty(&after->link))
		list_move(&msg->link, &after->link);
	else if (first != msg)
		/* Nothing may come between fragments. */
		list_move(&msg->link, first->sent ? &first->link : &nv->outbox);
}

#ifdef CONFIG_BLOCK
static void npu_virtio_link_unplug(struct blk_plug_cb *cb, bool from_schedule)
{
	struct npu_virtio *nv = cb->data;

	WRITE_ONCE(nv->plugger, NULL);
	scoped_guard(spinlock_irqsave, &nv->lock)
		npu_virtio_link_flush(nv);
	npu_virtio_put(nv);
	kfree(cb);
}

/*
 * io_uring brackets a batch of SQEs with a plug, which also ends if the task sleeps. Flushing only
 * then costs the batch one kick and, for short jobs, one interrupt.
 */
void npu_virtio_link_plug(struct npu_virtio *nv)
{
	struct npu_virtio_plug {
		struct blk_plug_cb cb;
		bool holds_device;
	} *plug = (void *)blk_check_plugged(npu_virtio_link_unplug, nv, sizeof(*plug));

	if (!plug)
		return;
	if (!plug->holds_device)
		kref_get(&nv->ref);
	plug->holds_device = true;
	WRITE_ONCE(nv->plugger, current);
}
#else
void npu_virtio_link_plug(struct npu_virtio *nv)
{
}
#endif

static void npu_virtio_call_finish(struct npu_virtio_call *call, int result)
{
	list_del(&call->link);
	call->result = result;
	complete(&call->done);
}

static void npu_virtio_call_post(struct npu_virtio *nv, struct npu_virtio_call *call,
				 struct npu_virtio_msg *msg)
{
	init_completion(&call->done);
	call->tag = NPU_VIRTIO_CALL_TAG | (nv->next_tag++ % NPU_VIRTIO_CALL_TAG);
	list_add_tail(&call->link, &nv->calls);
	msg->tag = call->tag;
	npu_virtio_link_post(nv, msg);
}

static int npu_virtio_call_wait(struct npu_virtio *nv, struct npu_virtio_call *call,
				struct npu_virtio_msg *msg)
{
	wait_for_completion(&call->done);

	guard(spinlock_irq)(&nv->lock);
	list_del_init(&msg->link);
	msg->tag = 0;
	return call->result;
}

/* Send @msg and wait for the answer, or for the watchdog. */
int npu_virtio_link_call(struct npu_virtio *nv, struct npu_virtio_msg *msg)
{
	struct npu_virtio_call call;

	scoped_guard(spinlock_irq, &nv->lock) {
		if (nv->state != NPU_VIRTIO_ON)
			return -ENODEV;
		npu_virtio_call_post(nv, &call, msg);
		npu_virtio_link_flush(nv);
	}
	return npu_virtio_call_wait(nv, &call, msg);
}

static bool npu_virtio_link_answer(struct npu_virtio *nv, u32 tag, u32 error)
{
	struct npu_virtio_call *call;

	list_for_each_entry(call, &nv->calls, link) {
		if (call->tag == tag) {
			npu_virtio_call_finish(call, error <= MAX_ERRNO ? -(int)error : -EIO);
			return true;
		}
	}
	return false;
}

static bool npu_virtio_link_event(struct npu_virtio *nv, const struct npu_virtio_header *header,
				  const void *body)
{
	u32 size = le32_to_cpu(header->size), tag = le32_to_cpu(header->tag);
	u16 type = le16_to_cpu(header->type);
	struct npu_virtio_result result;

	if (type == NPU_VIRTIO_INFO) {
		if (size != sizeof(nv->info))
			return false;
		if (!nv->info.threads)
			memcpy(&nv->info, body, sizeof(nv->info));
		return npu_virtio_link_answer(nv, tag, 0);
	}
	if (size != sizeof(result))
		return false;
	memcpy(&result, body, sizeof(result));
	if (type == NPU_VIRTIO_PROGRESS || type == NPU_VIRTIO_DONE)
		return npu_virtio_job_report(nv, header, &result);
	if (type != NPU_VIRTIO_REPLY)
		return false;
	if (npu_virtio_link_answer(nv, tag, le32_to_cpu(result.error)))
		return true;
	dev_err(&nv->vdev->dev, "the device refused a request with error %u\n",
		le32_to_cpu(result.error));
	return false;
}

static bool npu_virtio_link_parse(struct npu_virtio *nv, const void *buf, u32 len)
{
	struct npu_virtio_header header;

	if (len > EVENT_BUF_SIZE)
		return false;
	for (u32 at = 0; at < len; at += le32_to_cpu(header.size)) {
		if (len - at < sizeof(header))
			return false;
		memcpy(&header, buf + at, sizeof(header));
		at += sizeof(header);
		if (le32_to_cpu(header.size) > len - at ||
		    !npu_virtio_link_event(nv, &header, buf + at)) {
			dev_err(&nv->vdev->dev, "unexpected event: %*ph\n",
				(int)min_t(u32, len - at + sizeof(header), 32),
				buf + at - sizeof(header));
			return false;
		}
		nv->silent_ticks = 0;
	}
	return true;
}

static int npu_virtio_link_offer(struct npu_virtio *nv, void *buf)
{
	struct scatterlist sg;

	sg_init_one(&sg, buf, EVENT_BUF_SIZE);
	return virtqueue_add_inbuf(nv->vqs[NPU_VIRTIO_VQ_EVENTS], &sg, 1, buf, GFP_ATOMIC);
}

static void npu_virtio_link_poll(struct npu_virtio *nv)
{
	struct virtqueue *vq = nv->vqs[NPU_VIRTIO_VQ_EVENTS];
	unsigned int len;
	void *buf;

	do {
		virtqueue_disable_cb(vq);
		while (!nv->fault && (buf = virtqueue_get_buf(vq, &len))) {
			if (!npu_virtio_link_parse(nv, buf, len))
				npu_virtio_link_fault(nv, "it sent a bad event");
			else if (npu_virtio_link_offer(nv, buf))
				npu_virtio_link_fault(nv, "its event queue is broken");
		}
	} while (!nv->fault && !virtqueue_enable_cb(vq));
	virtqueue_kick(vq);
	npu_virtio_link_flush(nv);
}

static void npu_virtio_link_interrupt(struct virtqueue *vq)
{
	struct npu_virtio *nv = vq->vdev->priv;

	guard(spinlock_irqsave)(&nv->lock);
	if (nv->state == NPU_VIRTIO_ON)
		npu_virtio_link_poll(nv);
}

/* Stop sending and receiving, and fail those who wait. */
static void npu_virtio_link_close(struct npu_virtio *nv)
{
	struct npu_virtio_call *call, *next_call;
	struct npu_virtio_msg *msg, *next;

	nv->state = NPU_VIRTIO_DEAD;
	list_for_each_entry_safe(msg, next, &nv->outbox, link)
		npu_virtio_msg_unlink(msg);
	list_for_each_entry_safe(call, next_call, &nv->calls, link)
		npu_virtio_call_finish(call, -ENODEV);
}

/*
 * A reset would freeze the whole VM if the device is only stopped. Instead, make HALT the next
 * thing that it reads, so that on waking it starts no job that has already been failed.
 */
static void npu_virtio_link_halt(struct npu_virtio *nv)
{
	for (unsigned int i = 0; i < NPU_VIRTIO_BATCHES; i++) {
		struct npu_virtio_header *header = nv->batches[i];

		WRITE_ONCE(header->type, cpu_to_le16(NPU_VIRTIO_HALT));
	}
	npu_virtio_link_reclaim(nv);
	if (nv->free_batches)
		npu_virtio_link_send(nv, sizeof(struct npu_virtio_header));
	virtqueue_kick(nv->vqs[NPU_VIRTIO_VQ_REQUESTS]);
}

/* Returns false when it has just given up on the device. */
static bool npu_virtio_link_tick(struct npu_virtio *nv)
{
	guard(spinlock_irq)(&nv->lock);
	nv->watching = false;
	if (nv->state != NPU_VIRTIO_ON)
		return true;
	npu_virtio_link_poll(nv);
	if (!nv->fault) {
		if (list_empty(&nv->busy) && list_empty(&nv->calls) && list_empty(&nv->outbox)) {
			nv->silent_ticks = 0;
			return true;
		}
		if (++nv->silent_ticks < FATAL_TICKS) {
			npu_virtio_link_watch(nv);
			return true;
		}
	}
	npu_virtio_link_close(nv);
	npu_virtio_link_halt(nv);
	return false;
}

static void npu_virtio_link_watchdog(struct work_struct *work)
{
	struct npu_virtio *nv = container_of(work, struct npu_virtio, watchdog.work);
	bool cookie = dma_fence_begin_signalling();

	if (!npu_virtio_link_tick(nv)) {
		dev_err(&nv->vdev->dev, "device lost: %s\n", nv->fault ?: "it does not answer");
		nv->lost = true;
		npu_virtio_job_expose_all(nv);
		if (nv->be.ndev)
			npu_backend_lost(&nv->be);
	}
	dma_fence_end_signalling(cookie);
}

/* Switch the link on, greet the device, and teach it the objects that have outlived a suspend. */
static int npu_virtio_link_hello(struct npu_virtio *nv)
{
	struct npu_virtio_hello hello = {
		.version = cpu_to_le32(NPU_VIRTIO_VERSION),
		.progress_ms = cpu_to_le32(PROGRESS_MS),
	};
	struct npu_virtio_msg msg = {
		.link = LIST_HEAD_INIT(msg.link),
		.type = NPU_VIRTIO_HELLO,
		.body = { { &hello, sizeof(hello) } },
	};
	struct npu_virtio_object *object;
	struct npu_virtio_call call;
	int ret;

	/* All in one step, or an object could be destroyed in a device that has not heard of it. */
	scoped_guard(spinlock_irq, &nv->lock) {
		nv->state = NPU_VIRTIO_ON;
		npu_virtio_call_post(nv, &call, &msg);
		list_for_each_entry(object, &nv->objects, link)
			npu_virtio_link_post(nv, &object->msg);
		npu_virtio_link_flush(nv);
	}
	ret = npu_virtio_call_wait(nv, &call, &msg);
	if (ret)
		dev_err(&nv->vdev->dev, "no greeting (%pe): %s (memory-backend-memfd,share=on)\n",
			ERR_PTR(ret), "npu-vhost-user must run, and guest RAM be shared with it");
	return ret;
}

/* Bring a reset device up. Even after a failure, npu_virtio_link_stop() is due. */
int npu_virtio_link_start(struct npu_virtio *nv)
{
	struct virtqueue_info vqs[NPU_VIRTIO_NR_VQS] = {
		[NPU_VIRTIO_VQ_REQUESTS] = { "requests", npu_virtio_link_interrupt },
		[NPU_VIRTIO_VQ_EVENTS] = { "events", npu_virtio_link_interrupt },
	};
	unsigned int size;
	int ret;

	ret = virtio_find_vqs(nv->vdev, NPU_VIRTIO_NR_VQS, nv->vqs, vqs, NULL);
	if (ret) {
		nv->vqs[0] = NULL;
		return ret;
	}
	size = virtqueue_get_vring_size(nv->vqs[NPU_VIRTIO_VQ_EVENTS]);
	for (unsigned int i = 0; !ret && i < min(size, NPU_VIRTIO_EVENT_BUFS); i++)
		ret = npu_virtio_link_offer(nv, nv->event_bufs[i]);
	if (ret)
		return ret;
	virtio_device_ready(nv->vdev);

	size = virtqueue_get_vring_size(nv->vqs[NPU_VIRTIO_VQ_REQUESTS]);
	scoped_guard(spinlock_irq, &nv->lock) {
		nv->free_batches = BIT(min(size, NPU_VIRTIO_BATCHES)) - 1;
		nv->silent_ticks = 0;
		nv->watching = false;
		virtqueue_kick(nv->vqs[NPU_VIRTIO_VQ_EVENTS]);
	}
	return npu_virtio_link_hello(nv);
}

/* Reset the device, which then touches no memory. Its jobs get no report. */
void npu_virtio_link_stop(struct npu_virtio *nv)
{
	scoped_guard(spinlock_irq, &nv->lock)
		npu_virtio_link_close(nv);
	cancel_delayed_work_sync(&nv->watchdog);

	virtio_reset_device(nv->vdev);
	if (nv->vqs[0])
		nv->vdev->config->del_vqs(nv->vdev);
	nv->vqs[0] = NULL;

	scoped_guard(spinlock_irq, &nv->lock)
		nv->state = NPU_VIRTIO_OFF;
	npu_virtio_mem_release_kept(nv);
}

/* Even after a failure, npu_virtio_link_fini() is due. */
int npu_virtio_link_init(struct npu_virtio *nv)
{
	INIT_DELAYED_WORK(&nv->watchdog, npu_virtio_link_watchdog);
	INIT_LIST_HEAD(&nv->outbox);
	INIT_LIST_HEAD(&nv->calls);
	for (unsigned int i = 0; i < NPU_VIRTIO_BATCHES; i++) {
		nv->batches[i] = kzalloc(BATCH_SIZE, GFP_KERNEL);
		if (!nv->batches[i])
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < NPU_VIRTIO_EVENT_BUFS; i++) {
		nv->event_bufs[i] = kzalloc(EVENT_BUF_SIZE, GFP_KERNEL);
		if (!nv->event_bufs[i])
			return -ENOMEM;
	}
	return 0;
}

void npu_virtio_link_fini(struct npu_virtio *nv)
{
	for (unsigned int i = 0; i < NPU_VIRTIO_BATCHES; i++)
		kfree(nv->batches[i]);
	for (unsigned int i = 0; i < NPU_VIRTIO_EVENT_BUFS; i++)
		kfree(nv->event_bufs[i]);
}
