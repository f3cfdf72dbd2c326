// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The watchdog. Nothing tells a guest that a vhost-user device has died, so the driver counts how
 * long the device has been silent while it owes something.
 */

#include <linux/dma-fence.h>

#include "npu_virtio_priv.h"

/*
 * Silence is counted in ticks, not read from a clock: if the whole machine stands still, the device
 * is not blamed. A time-out is TICKS long, but timers fire late, so FATAL_TICKS is a little less.
 */
#define TICKS		16
#define FATAL_TICKS	13
/* A short time-out for jobs must not turn a busy host into a dead one. */
#define MIN_SILENCE_MS	2000U

/* Schedule the next tick, unless it is due already. */
void npu_virtio_watchdog_arm(struct npu_virtio *nv)
{
	if (nv->watching)
		return;
	nv->watching = true;
	queue_delayed_work(npu_virtio_wq, &nv->watchdog,
			   msecs_to_jiffies(max(npu_timeout_ms, MIN_SILENCE_MS) / TICKS));
}

/* Have the device given up at once, because it has broken the protocol. */
void npu_virtio_watchdog_trip(struct npu_virtio *nv, const char *what)
{
	nv->fault = what;
	mod_delayed_work(npu_virtio_wq, &nv->watchdog, 0);
}

/* Returns false when it has just given up on the device. */
static bool npu_virtio_watchdog_tick(struct npu_virtio *nv)
{
	guard(spinlock_irq)(&nv->lock);
	nv->watching = false;
	if (nv->state != NPU_VIRTIO_ON)
		return true;
	npu_virtio_event_poll(nv);
	if (!nv->fault) {
		if (list_empty(&nv->busy) && list_empty(&nv->calls) && list_empty(&nv->outbox)) {
			nv->silent_ticks = 0;
			return true;
		}
		if (++nv->silent_ticks < FATAL_TICKS) {
			npu_virtio_watchdog_arm(nv);
			return true;
		}
	}
	npu_virtio_link_close(nv);
	npu_virtio_outbox_halt(nv);
	return false;
}

void npu_virtio_watchdog_work(struct work_struct *work)
{
	struct npu_virtio *nv = container_of(work, struct npu_virtio, watchdog.work);
	bool cookie = dma_fence_begin_signalling();

	if (!npu_virtio_watchdog_tick(nv)) {
		dev_err(&nv->vdev->dev, "device lost: %s\n", nv->fault ?: "it does not answer");
		nv->lost = true;
		npu_virtio_job_quarantine_all(nv);
		if (nv->be.ndev)
			npu_backend_lost(&nv->be);
	}
	dma_fence_end_signalling(cookie);
}
