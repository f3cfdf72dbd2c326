// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The devcoredump of a job that timed out. Linux keeps one for each device until it is read. */

#include <linux/devcoredump.h>
#include <linux/sysfs.h>
#include <linux/vmalloc.h>

#include <drm/drm_print.h>

#include "npu_device.h"
#include "npu_dump.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_queue.h"

/*
 * Linux drops a new dump while the last is unread. Do not make one then: it can be megabytes, and
 * one client could keep the worker that frees everybody's jobs busy with copying.
 */
static bool npu_dump_wanted(struct device *dev)
{
	struct kernfs_node *unread = sysfs_get_dirent(dev->kobj.sd, "devcoredump");

	sysfs_put(unread);
	return IS_ENABLED(CONFIG_DEV_COREDUMP) && !unread;
}

void npu_dump_job(const struct npu_drm_job *job)
{
	struct npu_drm_device *ndev = job->queue->nfile->ndev;
	const struct npu_backend_cmdbuf *cmdbuf = job->base.cmdbuf;
	u32 size = cmdbuf ? cmdbuf->program.size : 0;
	struct drm_npu_dump *dump = NULL;
	int idx;

	if (!drm_dev_enter(&ndev->drm, &idx))
		return;
	dev_notice_ratelimited(ndev->drm.dev, "job %llu of queue %u of process %d timed out\n",
			       job->base.seq, job->queue->id, job->pid);

	if (npu_dump_wanted(ndev->drm.dev))
		dump = __vmalloc(sizeof(*dump) + size, GFP_KERNEL | __GFP_NOWARN);
	if (dump) {
		*dump = (struct drm_npu_dump){
			.magic = DRM_NPU_DUMP_MAGIC,
			.version = DRM_NPU_DUMP_VERSION,
			.header_size = sizeof(*dump),
			.cmd_version = ndev->be->cmdset.version,
			.cmd_size = size,
			.pid = job->pid,
			.queue = job->queue->id,
			.seq = job->base.seq,
			.error = -job->result,
			.error_command = job->command,
		};
		strscpy(dump->comm, job->comm);
		if (size)
			memcpy(dump + 1, cmdbuf->program.commands, size);
		dev_coredumpv(ndev->drm.dev, dump, sizeof(*dump) + size, GFP_KERNEL);
	}
	drm_dev_exit(idx);
}
