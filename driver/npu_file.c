// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An open file: one client's ids, quotas and statistics. */

#include <linux/slab.h>

#include <drm/drm_file.h>
#include <drm/drm_print.h>

#include "npu_cmdbuf.h"
#include "npu_device.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_queue.h"

int npu_file_open(struct drm_device *drm, struct drm_file *file)
{
	struct npu_drm_device *ndev = to_npu_device(drm);
	struct npu_file *nfile;

	if (READ_ONCE(ndev->lost))
		return -ENODEV;
	nfile = kzalloc(sizeof(*nfile), GFP_KERNEL_ACCOUNT);
	if (!nfile)
		return -ENOMEM;

	kref_init(&nfile->ref);
	drm_dev_get(drm);
	nfile->ndev = ndev;
	nfile->file = file;
	nfile->client_id = file->client_id;
	nfile->generation = READ_ONCE(ndev->generation);
	xa_init_flags(&nfile->queues, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&nfile->cmdbufs, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	file->driver_priv = nfile;
	return 0;
}

/* Unfinished jobs are aborted but not waited for: a stopped device must not hold up an exit. */
void npu_file_close(struct drm_device *drm, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;
	struct npu_drm_cmdbuf *cmdbuf;
	struct npu_queue *queue;
	unsigned long id;

	xa_for_each(&nfile->queues, id, queue)
		npu_queue_destroy(queue);
	xa_for_each(&nfile->cmdbufs, id, cmdbuf) {
		npu_cmdbuf_put(cmdbuf);
		cond_resched();
	}
	xa_destroy(&nfile->queues);
	xa_destroy(&nfile->cmdbufs);
	/* Free the ended jobs now: they hold the module, and rmmod may follow at once. */
	npu_job_reap_flush(nfile->ndev);
	npu_file_put(nfile);
}

struct npu_file *npu_file_get(struct npu_file *nfile)
{
	kref_get(&nfile->ref);
	return nfile;
}

static void npu_file_release(struct kref *ref)
{
	struct npu_file *nfile = container_of(ref, struct npu_file, ref);

	drm_dev_put(&nfile->ndev->drm);
	kfree(nfile);
}

void npu_file_put(struct npu_file *nfile)
{
	kref_put(&nfile->ref, npu_file_release);
}

bool npu_file_lost(const struct npu_file *nfile)
{
	const struct npu_drm_device *ndev = nfile->ndev;

	return READ_ONCE(nfile->lost) || READ_ONCE(ndev->lost) ||
	       READ_ONCE(ndev->generation) != nfile->generation;
}

void npu_file_show_fdinfo(struct drm_printer *p, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;

	drm_printf(p, "drm-engine-npu:\t%llu ns\n", (u64)atomic64_read(&nfile->busy_ns));
	drm_printf(p, "drm-engine-capacity-npu:\t%u\n", nfile->ndev->be->threads);
	drm_show_memory_stats(p, file);
}
