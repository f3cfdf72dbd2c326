/* SPDX-License-Identifier: MIT */
/* What a guest creates in the device. One thread uses all this, except where a comment says so. */
#ifndef NPU_VHOST_OBJECT_H
#define NPU_VHOST_OBJECT_H

#include "pool/pool.h"
#include "view.h"

/* The budgets, which INFO reports. They leave room for several clients at their own limits. */
#define NPU_MAX_BUFFERS		(4 * NPU_LIMIT_BUFFERS)
#define NPU_MAX_CMDBUFS		(4 * NPU_LIMIT_CMDBUFS)
#define NPU_MAX_QUEUES		(4 * NPU_LIMIT_QUEUES)
#define NPU_MAX_CMD_BYTES	(4 * NPU_LIMIT_CMD_BYTES)
#define NPU_QUEUE_JOBS		128U
#define NPU_QUEUE_BINDINGS	NPU_LIMIT_SLOTS
/* Buffers may share pages, and each mapping of them costs the host page tables. */
#define NPU_BUFFER_BYTES_PER_RAM 4
/* A job gets up to this much scratch without waiting. The number of queues bounds the sum. */
#define NPU_SMALL_SCRATCH	(1U << 20)
/* The budget for all running jobs that need more. One that would pass it waits for its turn. */
#define NPU_MAX_SCRATCH		(64 * (u64)NPU_LIMIT_SCRATCH)

struct npu_vhost_buffer {
	struct npu_vhost_view view;
	u32 users;
};

struct npu_vhost_cmdbuf {
	struct npu_program program;
	u32 users;
	u64 commands[];
};

struct npu_vhost_queue {
	/* Under the pool's lock. */
	struct npu_sched_queue sched;
	u32 id;
	/* Its jobs that have not been freed, and their bindings. */
	u32 nr_jobs;
	u32 nr_bindings;
};

union npu_vhost_slot {
	u8 data[NPU_VIRTIO_INLINE_SIZE];
	struct npu_vhost_buffer *buffer;
} __attribute__((__aligned__(16)));

/* What the scheduler sees of a job, with the way back to the job. */
struct npu_vhost_part {
	struct npu_sched_job sched;
	struct npu_vhost_job *job;
};

struct npu_vhost_job {
	/* The job's commands. Under the pool's lock until the job has been collected. */
	struct npu_vhost_part work;
	/* This part sleeps through a staged delay first, so that no scratch is held meanwhile. */
	struct npu_vhost_part delay;

	TAILQ_ENTRY(npu_vhost_job) link;
	/* While it waits for scratch, the time by which the waiters are sorted; otherwise 0. */
	u64 turn;
	u64 reported_ns;

	struct npu_vhost_queue *queue;
	struct npu_vhost_cmdbuf *cmdbuf;
	u32 tag;
	u32 nr_slots;
	/* A slot holds data if its address is that of the data, and otherwise a buffer. */
	void **addresses;
	union npu_vhost_slot slots[];
};

TAILQ_HEAD(npu_vhost_job_list, npu_vhost_job);

struct npu_vhost_objects {
	const struct npu_vhost_memory *memory;
	struct npu_pool *pool;
	u32 max_runs;
	u64 max_buffer_bytes;
	u32 runs;
	u64 buffer_bytes;
	u64 cmd_bytes;
	/* Jobs that have not been freed, and those of them that have been collected. */
	u32 nr_jobs;
	struct npu_vhost_job_list done;

	/* Under the pool's lock. */
	u32 nr_unfinished;
	u64 scratch_bytes;
	struct npu_vhost_job_list scratch_waiters;
	struct npu_vhost_job_list ended;
	/* If set, the next job that ends clears it and signals the eventfd. */
	bool wake_wanted;
	int wake;

	/* By id; no id above the highest has been used. */
	u32 highest_id;
	struct npu_vhost_buffer *buffers[NPU_MAX_BUFFERS + 1];
	struct npu_vhost_cmdbuf *cmdbufs[NPU_MAX_CMDBUFS + 1];
	struct npu_vhost_queue *queues[NPU_MAX_QUEUES + 1];
};

/* The body is a private, 8-byte aligned copy, and is at least as large as its type's struct. */
struct npu_vhost_request {
	u32 id;
	u32 tag;
	const void *body;
	u32 size;
	/* Out: the index of a command that was refused. */
	u32 command;
};

/* The object with this id, or NULL. */
#define npu_vhost_object_find(table, id) ((id) < ARRAY_SIZE(table) ? (table)[id] : NULL)

/* Is the body a struct of @head bytes and then this array, whose elements are @size bytes? */
bool npu_vhost_request_has_array(const struct npu_vhost_request *request, size_t head, __le32 count,
				 __le32 stride, size_t size);

/* The requests. Each returns 0, or a negative errno and has then changed nothing. */
int npu_vhost_buffer_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_buffer_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_cmdbuf_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_cmdbuf_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_queue_create(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_queue_destroy(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_queue_abort(struct npu_vhost_objects *objects, struct npu_vhost_request *request);
int npu_vhost_job_submit(struct npu_vhost_objects *objects, struct npu_vhost_request *request);

/* Free everything, once no thread touches guest memory. */
void npu_vhost_objects_clear(struct npu_vhost_objects *objects);

/* The pool calls this, locked and on any thread, when a part of a job has ended. */
void npu_vhost_job_ended(void *context, struct npu_sched *sched, struct npu_sched_job *ended);

/* Move the jobs that have ended to the done list. If @wake, the next one signals the eventfd. */
void npu_vhost_jobs_collect(struct npu_vhost_objects *objects, bool wake);

/* Take a job off the done list, and free it. */
void npu_vhost_job_free(struct npu_vhost_objects *objects, struct npu_vhost_job *job);

/* Call @report, with the pool locked, for each job that has advanced since the last time. */
void npu_vhost_jobs_survey(struct npu_vhost_objects *objects,
			   void (*report)(void *arg, const struct npu_vhost_job *job), void *arg);

/* End and free every job. */
void npu_vhost_jobs_clear(struct npu_vhost_objects *objects);

/* Let the jobs go on, or return when no thread touches guest memory and none will. */
void npu_vhost_jobs_pause(struct npu_vhost_objects *objects, bool pause);

#endif
