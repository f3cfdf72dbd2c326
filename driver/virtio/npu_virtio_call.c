// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Calls: the requests whose sender waits for the answer. A tag pairs the two. */

#include <linux/err.h>

#include "npu_virtio_priv.h"

static void npu_virtio_call_finish(struct npu_virtio_call *call, int result)
{
	list_del(&call->link);
	call->result = result;
	complete(&call->done);
}

void npu_virtio_call_post(struct npu_virtio *nv, struct npu_virtio_call *call,
			  struct npu_virtio_msg *msg)
{
	init_completion(&call->done);
	call->tag = NPU_VIRTIO_CALL_TAG | (nv->next_tag++ % NPU_VIRTIO_CALL_TAG);
	list_add_tail(&call->link, &nv->calls);
	msg->tag = call->tag;
	npu_virtio_outbox_post(nv, msg);
}

int npu_virtio_call_wait(struct npu_virtio *nv, struct npu_virtio_call *call,
			 struct npu_virtio_msg *msg)
{
	wait_for_completion(&call->done);

	guard(spinlock_irq)(&nv->lock);
	list_del_init(&msg->link);
	msg->tag = 0;
	return call->result;
}

/* Send @msg and wait for the answer, or for the watchdog. */
int npu_virtio_call_make(struct npu_virtio *nv, struct npu_virtio_msg *msg)
{
	struct npu_virtio_call call;

	scoped_guard(spinlock_irq, &nv->lock) {
		if (nv->state != NPU_VIRTIO_ON)
			return -ENODEV;
		npu_virtio_call_post(nv, &call, msg);
		npu_virtio_outbox_flush(nv);
	}
	return npu_virtio_call_wait(nv, &call, msg);
}

bool npu_virtio_call_answer(struct npu_virtio *nv, u32 tag, u32 error)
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

void npu_virtio_call_fail_all(struct npu_virtio *nv)
{
	struct npu_virtio_call *call, *next;

	list_for_each_entry_safe(call, next, &nv->calls, link)
		npu_virtio_call_finish(call, -ENODEV);
}
