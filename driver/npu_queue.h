/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_QUEUE_H
#define NPU_QUEUE_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "npu_backend.h"

struct dma_fence;
struct eventfd_ctx;
struct npu_drm_job;
struct npu_file;

struct npu_queue {
	struct npu_backend_queue base;
	struct kref ref;
	struct npu_file *nfile;
	u32 id;
	u64 fence_context;
	struct eventfd_ctx *eventfd;
	wait_queue_head_t waiters;
	/* Calls npu_dispatch(): at once after an event, or at a waiting job's deadline. */
	struct delayed_work work;
	/* Held from the check of a sequence number to its use. */
	struct mutex submit_lock;

	/* Under run_lock: the back end has yet to hear of a reset. */
	bool reset_pending;

	/* Under npu_drm_device.lock. The unfinished jobs; the back end has those before @next. */
	struct list_head jobs;
	struct npu_drm_job *next;
	struct list_head busy_link;
	/* An abort that npu_dispatch() has yet to carry out. */
	int abort;
	bool destroyed;
	u64 submitted;
	u64 finished;
	u64 error_seq;
	int error;
	u32 error_command;
};

struct npu_queue *npu_queue_find(struct npu_file *nfile, u32 id);
void npu_queue_put(struct npu_queue *queue);
struct dma_fence *npu_queue_job_fence(struct npu_queue *queue, u64 seq);
void npu_queue_destroy(struct npu_queue *queue);
int npu_queue_create_ioctl(struct npu_file *nfile, struct drm_npu_queue_create *args);
int npu_queue_destroy_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);
int npu_queue_wait_ioctl(struct npu_file *nfile, struct drm_npu_queue_wait *args);
int npu_queue_abort_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);
int npu_queue_reset_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);
int npu_queue_fence_ioctl(struct npu_file *nfile, struct drm_npu_queue_fence *args);

#endif
