/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * All that a back end sees of the driver. The driver's core owns handles, validation, waits and
 * fences; a back end runs each queue's jobs in order. Errors are negative errnos throughout.
 */
#ifndef NPU_BACKEND_H
#define NPU_BACKEND_H

#include <linux/kref.h>
#include <linux/types.h>

#include "engine/engine.h"
#include "npu_accel.h"

struct device;
struct dma_buf_attachment;
struct drm_gem_object;
struct npu_backend;
struct npu_drm_device;
struct page;
struct sg_table;

/* For what userspace sizes: charge it, and fail rather than call the OOM killer. */
#define NPU_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Module parameters; constant, and never 0. */
extern unsigned int npu_timeout_ms;
extern unsigned int npu_deadline_ms;

/* In each of these structs, priv is the back end's. It starts as NULL. The rest is read-only. */

/* A buffer's pages. A reference keeps them alive after the buffer, and its device, are gone. */
struct npu_mem {
	void *priv;
	struct page **pages;
	unsigned long nr_pages;
	bool writable;

	/* Private to the core. */
	struct kref ref;
	struct dma_buf_attachment *attach;
	struct sg_table *sgt;
};

struct npu_mem *npu_mem_get(struct npu_mem *mem);
/* May sleep and take a reservation lock: not on the signalling path. */
void npu_mem_put(struct npu_mem *mem);

struct npu_backend_cmdbuf {
	void *priv;
	/* Validated. The commands come from kvmalloc(), and go after cmdbuf_destroy(). */
	struct npu_program program;
};

struct npu_backend_queue {
	void *priv;
	u32 priority;
	/* Never 0. */
	u32 timeout_ms;
	u32 deadline_ms;
};

/* A slot, already checked against the program: in @mem from @offset on, or else @data. */
struct npu_backend_binding {
	u8 data[DRM_NPU_INLINE_SIZE] __aligned(16);
	struct npu_mem *mem;
	u64 offset;
	u32 inline_size;

	/* Private to the core. */
	struct drm_gem_object *obj;
};

/* It keeps its queue, command buffer and memory alive until after job_release(). */
struct npu_backend_job {
	void *priv;
	struct npu_backend_queue *queue;
	/* NULL for a job that only takes its turn. */
	struct npu_backend_cmdbuf *cmdbuf;
	struct npu_backend_binding *bindings;
	u32 nr_bindings;
	u32 fault;
	u32 fault_ms;
	/* Rises from each job_run() of a queue to the next. */
	u64 seq;
	/* Valid from job_run() on. If not 0, end with this, in turn, instead of running. */
	int error;
};

/*
 * Every op is called in process context, and all are required.
 *
 * The four constructors may sleep, allocate (with __GFP_ACCOUNT) and fail. They run concurrently,
 * but job_prepare() one at a time for each queue. None is called after npu_backend_unregister().
 *
 * Each success is paired with its destructor, even if the device is by then suspended, lost or
 * unregistered. Destructors may sleep, but do not wait for the device. When one is called, no
 * unfinished job uses the object.
 *
 * job_run(), queue_abort() and queue_reset() are on the fence signalling path: they cannot fail,
 * allocate, wait for the device, or take a lock under which anybody allocates. One mutex for each
 * device serialises them. None is called while the device is suspended, or once it is lost.
 */
struct npu_backend_ops {
	int (*mem_register)(struct npu_backend *be, struct npu_mem *mem);
	/* Use npu_mem_get() to keep the pages for as long as the device may still touch them. */
	void (*mem_unregister)(struct npu_backend *be, struct npu_mem *mem);

	int (*cmdbuf_create)(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf);
	void (*cmdbuf_destroy)(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf);

	int (*queue_create)(struct npu_backend *be, struct npu_backend_queue *queue);
	void (*queue_destroy)(struct npu_backend *be, struct npu_backend_queue *queue);
	/* Soon end, with @error, the unfinished jobs that job_run() has got so far, if any. */
	void (*queue_abort)(struct npu_backend *be, struct npu_backend_queue *queue, int error);
	/* Clear the poison, before any later job. The queue is idle. */
	void (*queue_reset)(struct npu_backend *be, struct npu_backend_queue *queue);

	/* The submit's last step that can fail. Only loss or suspend can then skip job_run(). */
	int (*job_prepare)(struct npu_backend *be, struct npu_backend_job *job);
	void (*job_release)(struct npu_backend *be, struct npu_backend_job *job);
	/*
	 * Called in queue order, without waiting for earlier jobs to end. The back end stages the
	 * fault, enforces the queue's time-out and deadline, and after a failure ends the queue's
	 * later jobs with -ECANCELED, all as the engine's scheduler does.
	 */
	void (*job_run)(struct npu_backend *be, struct npu_backend_job *job);

	/* The last call, after npu_backend_unregister() and every destructor: free @be. */
	void (*release)(struct npu_backend *be);
};

/* Embed it in the back end's own struct, which must outlive the binding: no devm. */
struct npu_backend {
	const struct npu_backend_ops *ops;
	/* The node's parent, which also gives it its name. */
	struct device *dev;
	/* What dma-bufs are attached to. It must reach all memory without bouncing. */
	struct device *dma_dev;
	/* As in &struct drm_npu_query. The core lowers @memory to its own limit. */
	u32 id;
	u32 isa;
	u32 threads;
	u64 memory;
	/* What both the device and this driver know. The core lets no other command through. */
	struct npu_cmdset cmdset;

	/* Private to the core. */
	struct npu_drm_device *ndev;
};

/* Create the node. Ops may be called before this returns. After a failure, none is. */
int npu_backend_register(struct npu_backend *be);

/* npu_backend_lost(), then remove the node. @be may be released before this returns. */
void npu_backend_unregister(struct npu_backend *be);

/*
 * End every job with -ENODEV and refuse all new calls, for good. First the back end must stop
 * reporting on jobs, forget those it has, and ignore any that job_run() still brings. It sleeps on
 * the mutex of job_run(), so hold no lock that the ops take. Harmless if repeated.
 */
void npu_backend_lost(struct npu_backend *be);

/*
 * Hold back new jobs, and wait until the back end has none; those that outlast the time-out are
 * aborted. Buffers, command buffers and queues stay, so a device that forgets them must learn them
 * again before npu_backend_resume(). It may forget a queue's poison.
 */
void npu_backend_suspend(struct npu_backend *be);
void npu_backend_resume(struct npu_backend *be);

/*
 * Reports on a job that job_run() has got, one at a time; @busy_ns is its total so far. They may be
 * made in any context, under the back end's locks and from within an op, and call no op.
 */

/* Optional: it lets fdinfo follow a long job. */
void npu_backend_job_progress(struct npu_backend_job *job, u64 busy_ns);

/*
 * Once for each job, in queue order, when the device has stopped touching its memory. @result is 0,
 * -EIO, -ETIMEDOUT, -ECANCELED or -ENODEV. The job may be released at once.
 */
void npu_backend_job_done(struct npu_backend_job *job, int result, u32 command, u64 busy_ns);

int npu_cpu_init(void);
void npu_cpu_exit(void);
int npu_virtio_init(void);
void npu_virtio_exit(void);

#endif
