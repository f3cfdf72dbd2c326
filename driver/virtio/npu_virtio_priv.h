/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The virtio back end. npu_virtio_link.c has its design, and uapi/npu_virtio.h the wire format. */
#ifndef NPU_VIRTIO_PRIV_H
#define NPU_VIRTIO_PRIV_H

#include <linux/completion.h>
#include <linux/idr.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/uio.h>
#include <linux/virtio.h>
#include <linux/workqueue.h>

#include "npu_backend.h"
#include "npu_virtio.h"

#define NPU_VIRTIO_BATCHES	16U
#define NPU_VIRTIO_BATCH_SIZE	SZ_32K
#define NPU_VIRTIO_EVENT_BUFS	16U
#define NPU_VIRTIO_EVENT_SIZE	SZ_4K
/* Set in the tag of a job or a call, to keep the two apart. Other requests have tag 0. */
#define NPU_VIRTIO_JOB_TAG	BIT(31)
#define NPU_VIRTIO_CALL_TAG	BIT(30)

/* A request. It is part of its object, so sending one allocates nothing. */
struct npu_virtio_msg {
	/* In the outbox until all of it has been copied to batches. */
	struct list_head link;
	u16 type;
	u16 flags;
	u32 id;
	u32 tag;
	struct kvec body[2];
	u32 sent;
	/* It is the start of a kmalloc() block, which the outbox owns. */
	bool orphan;
};

/* A request that waits for its answer. It lives on the stack of the waiter. */
struct npu_virtio_call {
	struct list_head link;
	u32 tag;
	int result;
	struct completion done;
};

/* The first member of a buffer, a command buffer or a queue. */
struct npu_virtio_object {
	/* The request that creates it. The same memory later holds the one that destroys it. */
	struct npu_virtio_msg msg;
	struct list_head link;
};

struct npu_virtio_buf {
	struct npu_virtio_object object;
	struct npu_virtio_buffer args;
	struct npu_mem *mem;
	/* A job was using it when the device was given up, so the device may still write it. */
	bool quarantined;
};

enum npu_virtio_state {
	/* The device is reset, and knows nothing. */
	NPU_VIRTIO_OFF,
	NPU_VIRTIO_ON,
	/* Given up on, but not reset: it may yet wake, and write. */
	NPU_VIRTIO_DEAD,
};

struct npu_virtio_vqueue;

struct npu_virtio {
	struct npu_backend be;
	struct kref ref;
	struct virtio_device *vdev;
	struct virtqueue *vqs[NPU_VIRTIO_NR_VQS];
	void *batches[NPU_VIRTIO_BATCHES];
	void *event_bufs[NPU_VIRTIO_EVENT_BUFS];
	struct delayed_work watchdog;
	/* Never cleared. Suspend and resume read it only while the watchdog is stopped. */
	bool lost;
	/* A task that is sure to flush the outbox when its plug ends. */
	struct task_struct *plugger;

	/* Constant once the node exists. */
	struct npu_virtio_info info;
	u32 max_queues;

	struct ida buffer_ids;
	struct ida cmdbuf_ids;
	struct ida queue_ids;
	atomic64_t cmd_bytes;

	/* Guards the virtqueues, all below, and all queues and jobs. Interrupts take it. */
	spinlock_t lock;
	enum npu_virtio_state state;
	/* How the device has broken the protocol; the watchdog then gives up on it. */
	const char *fault;
	bool watching;
	u32 silent_ticks;
	u32 next_tag;
	unsigned long free_batches;
	struct list_head outbox;
	struct list_head calls;
	/* Every object, to teach the device again after a suspend. */
	struct list_head objects;
	/* Quarantined buffers that have been unregistered. */
	struct list_head quarantine;
	/* All queues by id, and a list of those that have jobs in the device. */
	struct npu_virtio_vqueue **queues;
	struct list_head busy;
};

#define to_npu_virtio(backend) container_of(backend, struct npu_virtio, be)

extern struct workqueue_struct *npu_virtio_wq;

/* npu_virtio.c */
void npu_virtio_put(struct npu_virtio *nv);

/* npu_virtio_link.c */
int npu_virtio_link_init(struct npu_virtio *nv);
void npu_virtio_link_fini(struct npu_virtio *nv);
int npu_virtio_link_start(struct npu_virtio *nv);
void npu_virtio_link_stop(struct npu_virtio *nv);
void npu_virtio_link_close(struct npu_virtio *nv);

/* npu_virtio_outbox.c */
void npu_virtio_outbox_post(struct npu_virtio *nv, struct npu_virtio_msg *msg);
void npu_virtio_outbox_move_up(struct npu_virtio *nv, struct npu_virtio_msg *msg,
			       struct npu_virtio_msg *after);
void npu_virtio_outbox_flush(struct npu_virtio *nv);
void npu_virtio_outbox_clear(struct npu_virtio *nv);
void npu_virtio_outbox_halt(struct npu_virtio *nv);
void npu_virtio_outbox_plug(struct npu_virtio *nv);

/* npu_virtio_call.c */
void npu_virtio_call_post(struct npu_virtio *nv, struct npu_virtio_call *call,
			  struct npu_virtio_msg *msg);
int npu_virtio_call_wait(struct npu_virtio *nv, struct npu_virtio_call *call,
			 struct npu_virtio_msg *msg);
int npu_virtio_call_make(struct npu_virtio *nv, struct npu_virtio_msg *msg);
bool npu_virtio_call_answer(struct npu_virtio *nv, u32 tag, u32 error);
void npu_virtio_call_fail_all(struct npu_virtio *nv);

/* npu_virtio_event.c */
int npu_virtio_event_offer(struct npu_virtio *nv, void *buf);
void npu_virtio_event_poll(struct npu_virtio *nv);

/* npu_virtio_watchdog.c */
void npu_virtio_watchdog_arm(struct npu_virtio *nv);
void npu_virtio_watchdog_trip(struct npu_virtio *nv, const char *what);
void npu_virtio_watchdog_work(struct work_struct *work);

/* npu_virtio_object.c */
int npu_virtio_object_init(struct npu_virtio_object *object, u16 type, struct ida *ids, u32 max_id);
void npu_virtio_object_add(struct npu_virtio *nv, struct npu_virtio_object *object);
void npu_virtio_object_destroy(struct npu_virtio *nv, struct npu_virtio_object *object, u16 type,
			       struct ida *ids);
int npu_virtio_mem_register(struct npu_backend *be, struct npu_mem *mem);
void npu_virtio_mem_unregister(struct npu_backend *be, struct npu_mem *mem);
void npu_virtio_mem_end_quarantine(struct npu_virtio *nv);
int npu_virtio_cmdbuf_create(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf);
void npu_virtio_cmdbuf_destroy(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf);

/* npu_virtio_job.c */
int npu_virtio_queue_create(struct npu_backend *be, struct npu_backend_queue *base);
void npu_virtio_queue_destroy(struct npu_backend *be, struct npu_backend_queue *base);
void npu_virtio_queue_abort(struct npu_backend *be, struct npu_backend_queue *base, int error);
void npu_virtio_queue_reset(struct npu_backend *be, struct npu_backend_queue *base);
int npu_virtio_job_prepare(struct npu_backend *be, struct npu_backend_job *base);
void npu_virtio_job_release(struct npu_backend *be, struct npu_backend_job *base);
void npu_virtio_job_run(struct npu_backend *be, struct npu_backend_job *base);
bool npu_virtio_job_report(struct npu_virtio *nv, const struct npu_virtio_header *header,
			   const struct npu_virtio_result *result);
void npu_virtio_job_quarantine_all(struct npu_virtio *nv);

#endif
