/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_JOB_H
#define NPU_JOB_H

#include <linux/dma-fence.h>
#include <linux/sched.h>

#include "npu_backend.h"

struct io_uring_cmd;
struct npu_queue;
struct work_struct;

struct npu_drm_job {
	struct npu_backend_job base;
	struct npu_queue *queue;
	struct list_head link;
	struct dma_fence *fence;
	/* Under npu_drm_device.lock: the command whose CQE gets the result, if any. */
	struct io_uring_cmd *ucmd;
	u64 busy_ns;
	int result;
	u32 command;
	pid_t pid;
	char comm[TASK_COMM_LEN];

	/* What it waits for: first nr_after jobs that must succeed, then the syncobjs' fences. */
	struct dma_fence **waits;
	u32 nr_after;
	u32 nr_waits;
	/* Under run_lock. */
	u32 next_wait;
	struct dma_fence_cb wait_cb;
	bool waiting;
	ktime_t expires;

	struct npu_backend_binding bindings[];
};

#define to_npu_job(ptr) container_of(ptr, struct npu_drm_job, base)

struct npu_drm_job *npu_job_create(struct npu_queue *queue, u32 nr_bindings, u32 nr_waits);
void npu_job_free(struct npu_drm_job *job);
void npu_job_reap_work(struct work_struct *work);
void npu_job_reap_flush(struct npu_drm_device *ndev);

#endif
