/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The front end's objects. A job holds its queue, a queue or a command buffer its file, and a file
 * its device.
 *
 * Lock order: npu_queue.submit_lock, npu_device.run_lock, the back end's locks, npu_device.lock.
 * All but the first are on the fence signalling path, so nothing is allocated under them.
 */
#ifndef NPU_DRV_H
#define NPU_DRV_H

#include <linux/dma-fence.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <drm/drm_device.h>
#include <drm/drm_gem.h>

#include "npu_backend.h"

struct dma_buf;
struct drm_printer;
struct eventfd_ctx;
struct io_uring_cmd;

#define NPU_ID_LIMIT XA_LIMIT(1, U32_MAX)

struct npu_device {
	struct drm_device drm;
	struct npu_backend *be;
	atomic64_t memory_used;

	/* Serialises the passing of jobs to the back end. */
	struct mutex run_lock;
	bool suspended;
	bool lost;

	/* Guards the rest, and the jobs and results of every queue. Taken in interrupts. */
	spinlock_t lock;
	/* A reset raises it, which loses the files that were opened before. */
	u32 generation;
	/* The queues that have unfinished jobs. */
	struct list_head busy;
	/* How many jobs the back end has. */
	u32 nr_running;
	wait_queue_head_t drained;
	/* Jobs for reap_work to free, away from the signalling path. */
	struct list_head ended;
	struct work_struct reap_work;
};

struct npu_file {
	struct kref ref;
	struct npu_device *ndev;
	/* Valid only in system calls on the file: jobs outlive it. */
	struct drm_file *file;
	u64 client_id;
	u32 generation;
	/* A staged NPU_FAULT_LOST has struck. */
	bool lost;
	atomic64_t busy_ns;

	struct xarray queues;
	struct xarray cmdbufs;
	u32 next_queue_id;
	u32 next_cmdbuf_id;

	atomic64_t nr_buffers;
	atomic64_t nr_queues;
	atomic64_t nr_cmdbufs;
	atomic64_t cmd_bytes;
};

struct npu_bo {
	struct drm_gem_object base;
	struct npu_mem *mem;
	/* If set, this is a read-only view of that buffer, which owns the memory. */
	struct npu_bo *parent;
};

struct npu_cmdbuf {
	struct npu_backend_cmdbuf base;
	struct kref ref;
	struct npu_file *nfile;
	struct npu_slot_needs slots[];
};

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

	/* Under npu_device.lock. The unfinished jobs; the back end has those before @next. */
	struct list_head jobs;
	struct npu_job *next;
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

struct npu_job {
	struct npu_backend_job base;
	struct npu_queue *queue;
	struct list_head link;
	struct dma_fence *fence;
	/* Under npu_device.lock: who gets the result. */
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

#define to_npu_device(ptr) container_of(ptr, struct npu_device, drm)
#define to_npu_bo(ptr) container_of(ptr, struct npu_bo, base)
#define to_npu_cmdbuf(ptr) container_of(ptr, struct npu_cmdbuf, base)
#define to_npu_job(ptr) container_of(ptr, struct npu_job, base)

/* npu_drv.c */
extern const struct drm_driver npu_drm_driver;
extern unsigned long npu_memory_mb;
/* The first is on the signalling path; the second may wait for anything. */
extern struct workqueue_struct *npu_dispatch_wq;
extern struct workqueue_struct *npu_reap_wq;

/* npu_device.c */
bool npu_device_charge(struct npu_device *ndev, atomic64_t *used, u64 amount, u64 limit);
int npu_query_ioctl(struct npu_file *nfile, struct drm_npu_query *args);

/* Call a back end's constructor, unless it is unregistered. */
#define npu_device_construct(ndev, op, object) ({				\
	struct npu_device *__ndev = (ndev);					\
	int __idx, __ret = -ENODEV;						\
										\
	if (drm_dev_enter(&__ndev->drm, &__idx)) {				\
		__ret = __ndev->be->ops->op(__ndev->be, object);		\
		drm_dev_exit(__idx);						\
	}									\
	__ret;									\
})

/* npu_file.c */
int npu_file_open(struct drm_device *drm, struct drm_file *file);
void npu_file_close(struct drm_device *drm, struct drm_file *file);
struct npu_file *npu_file_get(struct npu_file *nfile);
void npu_file_put(struct npu_file *nfile);
bool npu_file_lost(const struct npu_file *nfile);
void npu_file_show_fdinfo(struct drm_printer *p, struct drm_file *file);

/* npu_mem.c */
struct npu_mem *npu_mem_create(u64 size);
struct npu_mem *npu_mem_import(struct dma_buf *dmabuf, struct device *dev);

/* npu_bo.c */
bool npu_bo_writable(const struct npu_bo *bo);
struct drm_gem_object *npu_bo_import(struct drm_device *drm, struct dma_buf *dmabuf);
int npu_bo_export(struct drm_device *drm, struct drm_file *file, u32 handle, u32 flags, int *fd);
int npu_bo_create_ioctl(struct npu_file *nfile, struct drm_npu_bo_create *args);
int npu_bo_info_ioctl(struct npu_file *nfile, struct drm_npu_bo_info *args);

/* npu_cmdbuf.c */
struct npu_cmdbuf *npu_cmdbuf_find(struct npu_file *nfile, u32 id);
void npu_cmdbuf_put(struct npu_cmdbuf *cmdbuf);
int npu_cmdbuf_create_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_create *args);
int npu_cmdbuf_destroy_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_destroy *args);

/* npu_queue.c */
struct npu_queue *npu_queue_find(struct npu_file *nfile, u32 id);
void npu_queue_put(struct npu_queue *queue);
void npu_queue_destroy(struct npu_queue *queue);
int npu_queue_create_ioctl(struct npu_file *nfile, struct drm_npu_queue_create *args);
int npu_queue_destroy_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);
int npu_queue_wait_ioctl(struct npu_file *nfile, struct drm_npu_queue_wait *args);
int npu_queue_abort_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);
int npu_queue_reset_ioctl(struct npu_file *nfile, struct drm_npu_queue_id *args);

/* npu_submit.c */
int npu_submit(struct npu_file *nfile, struct drm_npu_submit *args, struct io_uring_cmd *ucmd);
int npu_submit_ioctl(struct npu_file *nfile, struct drm_npu_submit *args);

/* npu_job.c */
struct npu_job *npu_job_create(struct npu_queue *queue, u32 nr_bindings, u32 nr_waits);
void npu_job_free(struct npu_job *job);
void npu_job_reap_work(struct work_struct *work);
void npu_job_reap_flush(struct npu_device *ndev);

/* npu_dispatch.c */
void npu_dispatch_add(struct npu_job *job, struct io_uring_cmd *ucmd);
void npu_dispatch_abort(struct npu_queue *queue);
void npu_dispatch_work(struct work_struct *work);
void npu_dispatch_kick_all(struct npu_device *ndev, int abort);
void npu_dispatch_fail_all(struct npu_device *ndev);

/* npu_fence.c */
struct dma_fence *npu_fence_create(u64 context, u64 seq);
void npu_fence_export(struct dma_fence *fence);
void npu_fence_exit(void);

/* npu_uring.c */
int npu_uring_cmd(struct io_uring_cmd *ucmd, unsigned int issue_flags);
void npu_uring_attach(struct npu_job *job, struct io_uring_cmd *ucmd);
void npu_uring_complete(struct npu_job *job);

/* npu_dump.c */
void npu_dump_job(const struct npu_job *job);

#endif
