// SPDX-License-Identifier: GPL-2.0 OR MIT
/**
 * DOC: The virtio link
 *
 * The link is a pair of virtqueues. Requests go out on the first (npu_virtio_outbox.c), and events
 * come back on the second (npu_virtio_event.c). The device copies each batch of requests and
 * returns it at once. So running jobs take no room in a virtqueue, and an abort always gets
 * through. Sending allocates nothing, because jobs are sent on the fence signalling path.
 *
 * Most requests need no answer, since the driver keeps within the budgets that the device has
 * announced. Only the greeting and the creation of a buffer wait for one (npu_virtio_call.c).
 *
 * A device that falls silent or breaks the protocol is given up (npu_virtio_watchdog.c), and its
 * jobs fail with ENODEV. It is not reset then: with a stopped device a reset freezes the whole VM,
 * and with a dead one a read of the configuration aborts QEMU 10.0. Since it may still wake and
 * write, the buffers of its jobs are quarantined: their pages stay allocated until the next reset,
 * at unbind or suspend.
 *
 * This file brings the link up and takes it down. npu_virtio.lock guards all of its state.
 */

#include <linux/slab.h>
#include <linux/virtio_config.h>

#include "npu_virtio_priv.h"

#define PROGRESS_MS	100

static void npu_virtio_link_interrupt(struct virtqueue *vq)
{
	struct npu_virtio *nv = vq->vdev->priv;

	guard(spinlock_irqsave)(&nv->lock);
	if (nv->state == NPU_VIRTIO_ON)
		npu_virtio_event_poll(nv);
}

/* Stop sending and receiving, and fail the calls that wait. */
void npu_virtio_link_close(struct npu_virtio *nv)
{
	lockdep_assert_held(&nv->lock);
	nv->state = NPU_VIRTIO_DEAD;
	npu_virtio_outbox_clear(nv);
	npu_virtio_call_fail_all(nv);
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

	/*
	 * Do it all under one hold of the lock, or the device could be told to destroy an object
	 * that it has not heard of.
	 */
	scoped_guard(spinlock_irq, &nv->lock) {
		nv->state = NPU_VIRTIO_ON;
		npu_virtio_call_post(nv, &call, &msg);
		list_for_each_entry(object, &nv->objects, link)
			npu_virtio_outbox_post(nv, &object->msg);
		npu_virtio_outbox_flush(nv);
	}
	ret = npu_virtio_call_wait(nv, &call, &msg);
	if (ret)
		dev_err(&nv->vdev->dev, "no greeting (%pe): %s (memory-backend-memfd,share=on)\n",
			ERR_PTR(ret), "npu-vhost-user must run, and guest RAM be shared with it");
	return ret;
}

/* Bring a reset device up. Call npu_virtio_link_stop() even if this fails. */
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
	/*
	 * Buffers may be offered before this, but cloud-hypervisor would lose them: it starts each
	 * ring at the available index that it finds when the driver is ready.
	 */
	virtio_device_ready(nv->vdev);
	size = virtqueue_get_vring_size(nv->vqs[NPU_VIRTIO_VQ_EVENTS]);
	for (unsigned int i = 0; !ret && i < min(size, NPU_VIRTIO_EVENT_BUFS); i++)
		ret = npu_virtio_event_offer(nv, nv->event_bufs[i]);
	if (ret)
		return ret;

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
	npu_virtio_mem_end_quarantine(nv);
}

/* Call npu_virtio_link_fini() even if this fails. */
int npu_virtio_link_init(struct npu_virtio *nv)
{
	INIT_DELAYED_WORK(&nv->watchdog, npu_virtio_watchdog_work);
	INIT_LIST_HEAD(&nv->outbox);
	INIT_LIST_HEAD(&nv->calls);
	for (unsigned int i = 0; i < NPU_VIRTIO_BATCHES; i++) {
		nv->batches[i] = kzalloc(NPU_VIRTIO_BATCH_SIZE, GFP_KERNEL);
		if (!nv->batches[i])
			return -ENOMEM;
	}
	for (unsigned int i = 0; i < NPU_VIRTIO_EVENT_BUFS; i++) {
		nv->event_bufs[i] = kzalloc(NPU_VIRTIO_EVENT_SIZE, GFP_KERNEL);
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
