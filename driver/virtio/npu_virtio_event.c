// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Receiving events. The device is not trusted: a malformed event makes the driver give it up. */

#include <linux/scatterlist.h>

#include "npu_virtio_priv.h"

static bool npu_virtio_event_handle(struct npu_virtio *nv, const struct npu_virtio_header *header,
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
		return npu_virtio_call_answer(nv, tag, 0);
	}
	if (size != sizeof(result))
		return false;
	memcpy(&result, body, sizeof(result));
	if (type == NPU_VIRTIO_PROGRESS || type == NPU_VIRTIO_DONE)
		return npu_virtio_job_report(nv, header, &result);
	if (type != NPU_VIRTIO_REPLY)
		return false;
	if (npu_virtio_call_answer(nv, tag, le32_to_cpu(result.error)))
		return true;
	dev_err(&nv->vdev->dev, "the device refused a request with error %u\n",
		le32_to_cpu(result.error));
	return false;
}

static bool npu_virtio_event_parse(struct npu_virtio *nv, const void *buf, u32 len)
{
	struct npu_virtio_header header;

	if (len > NPU_VIRTIO_EVENT_SIZE)
		return false;
	for (u32 at = 0; at < len; at += le32_to_cpu(header.size)) {
		if (len - at < sizeof(header))
			return false;
		memcpy(&header, buf + at, sizeof(header));
		at += sizeof(header);
		if (le32_to_cpu(header.size) > len - at ||
		    !npu_virtio_event_handle(nv, &header, buf + at)) {
			dev_err(&nv->vdev->dev, "unexpected event: %*ph\n",
				(int)min_t(u32, len - at + sizeof(header), 32),
				buf + at - sizeof(header));
			return false;
		}
		nv->silent_ticks = 0;
	}
	return true;
}

int npu_virtio_event_offer(struct npu_virtio *nv, void *buf)
{
	struct scatterlist sg;

	sg_init_one(&sg, buf, NPU_VIRTIO_EVENT_SIZE);
	return virtqueue_add_inbuf(nv->vqs[NPU_VIRTIO_VQ_EVENTS], &sg, 1, buf, GFP_ATOMIC);
}

void npu_virtio_event_poll(struct npu_virtio *nv)
{
	struct virtqueue *vq = nv->vqs[NPU_VIRTIO_VQ_EVENTS];
	unsigned int len;
	void *buf;

	do {
		virtqueue_disable_cb(vq);
		while (!nv->fault && (buf = virtqueue_get_buf(vq, &len))) {
			if (!npu_virtio_event_parse(nv, buf, len))
				npu_virtio_watchdog_trip(nv, "it sent a bad event");
			else if (npu_virtio_event_offer(nv, buf))
				npu_virtio_watchdog_trip(nv, "its event queue is broken");
		}
	} while (!nv->fault && !virtqueue_enable_cb(vq));
	virtqueue_kick(vq);
	npu_virtio_outbox_flush(nv);
}
