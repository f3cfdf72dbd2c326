/* SPDX-License-Identifier: MIT */
/* The state of a stream, which the files of this folder share. */
#ifndef NPU_LIB_STREAM_H
#define NPU_LIB_STREAM_H

#include "npu/cmdbuf/cmdbuf.h"

/* What a job is for. */
enum npu_job_kind {
	/* The caller's jobs, which are numbered and can be hit by staged faults. */
	NPU_JOB_PLAIN,
	NPU_JOB_UPLOAD,
	NPU_JOB_DOWNLOAD,
	/* The library's own. */
	NPU_JOB_EVENT_RECORD,
	NPU_JOB_EVENT_WAIT,
	/* The wait for an event that is known to have failed: it is made to fail in turn. */
	NPU_JOB_EVENT_FAILED,
};

/* What is remembered of a job in flight, to name it should it fail. */
struct npu_job_note {
	/* Among the caller's jobs on the stream. The library's own repeat the last number. */
	u64 number;
	/* Only the stream's own notes hold a reference to it. A copy of a note must not use it. */
	struct npu_outline *outline;
	u8 kind;
	bool traced;
	/* NPU_FAULT_ERROR was staged for it, so a failure says nothing about its commands. */
	bool staged_error;
};

/* A stream's life between two resets. It outlives them, for the events recorded in it. */
struct npu_epoch {
	atomic_uint refs;
	/* The last job before it. */
	u64 start;
	/* Its first failure, if error_seq is not 0. Under the device's lock. */
	u64 error_seq;
	int error;
	u32 command;
	/* What that command is, or NULL, and its label. */
	const struct npu_op *op;
	char label[NPU_MAX_LABEL + 1];
	struct npu_job_note note;
};

/* Two blocks of device memory that are filled in turn, each reused once its jobs have ended. */
struct npu_staging {
	struct npu_staging_block {
		struct npu_buffer *buffer;
		u64 used;
		u64 last_seq;
	} blocks[2];
	u32 current;
};

struct npu_stream {
	struct npu_device *device;
	void *priv;
	/* The caller's, and one for each point. */
	atomic_uint refs;
	u32 number;
	/* What the sanitizer knows of it, or NULL. */
	struct npu_timeline *timeline;
	/* Signalled when a job ends; -1 until the transport or the caller wants it. */
	atomic_int eventfd;
	atomic_bool watched;
	/* How often the eventfd has been cleared. */
	atomic_uint nr_clears;

	/* Held to submit or reset, also while waiting for room. Guards the next group. */
	pthread_mutex_t submit_lock;
	u32 clears_at_begin;
	u64 nr_jobs;
	/* By sequence number, modulo max_jobs. */
	struct npu_job_note *notes;

	NPU_ARRAY(struct npu_request) requests;
	NPU_ARRAY(struct npu_slot_binding) bindings;
	struct npu_buffer *workspace;
	struct npu_staging staging;
	struct npu_staging trace_staging;
	/* One timestamp, for events. */
	struct npu_cmdbuf *clock;

	/* Read by anyone; written under the submit_lock. */
	atomic_ullong submitted;

	/* Written under the device's lock. */
	atomic_ullong finished;
	struct npu_epoch *epoch;
	/* The transport's queue lives while it is pinned: by the caller's handle, or by a wait. */
	u32 pins;

	TAILQ_ENTRY(npu_stream) link;

	/* The last job that a wait of the caller's has seen end. */
	atomic_ullong reported;
	/* The number of a job that was tagged to lose the device, or 0. */
	atomic_ullong losing_job;

	/* Under the device's pending_lock: the results to deliver, oldest first. */
	TAILQ_HEAD(, npu_pending) pending;

	TAILQ_ENTRY(npu_stream) pending_link;
};

#endif
