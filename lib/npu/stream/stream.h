/* SPDX-License-Identifier: MIT */
/* Streams, points in them, and the results that wait to be brought to the host. */
#ifndef NPU_LIB_STREAM_H
#define NPU_LIB_STREAM_H

#include "npu/cmdbuf/cmdbuf.h"
#include "pool/pool.h"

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
	u8 kind;
	bool traced;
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

/* The most that can be staged in one piece. */
#define NPU_STAGING_BLOCK (8ULL << 20)

struct npu_stream {
	struct npu_device *device;
	void *priv;
	/* The caller's, and one for each point. */
	atomic_uint refs;
	u32 number;
	/* Signalled when a job ends; -1 until the transport or the caller wants it. */
	atomic_int eventfd;
	atomic_bool watched;
	/* How often it has been cleared. */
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
	/* Under the device's pending_lock. */
	u64 poll_round;
};

/* The end of job @seq. It holds the stream's memory and the epoch, but not the queue. */
struct npu_point {
	struct npu_stream *stream;
	struct npu_epoch *epoch;
	u64 seq;
};

/* The present end of @stream, with and without the device's lock held. */
void npu_point_get_locked(struct npu_point *point, struct npu_stream *stream);
void npu_point_get(struct npu_point *point, struct npu_stream *stream);
void npu_point_put(struct npu_point *point);

/* Is a failure known at or before the point? */
bool npu_point_failed(const struct npu_point *point);

/* The caller's wait: it settles what is pending, and reports a failure. */
int npu_point_wait(const char *call, const struct npu_point *point, s64 timeout_ns);

/* Wait until job @seq has ended, however. Gives 0, -ETIME or -ENODEV, and no message. */
int npu_stream_reach(struct npu_stream *stream, u64 seq, u64 until);

/* Keep the queue alive, unless job @seq is known to have ended or the device is lost. */
bool npu_stream_pin(struct npu_stream *stream, u64 seq);
void npu_stream_unpin(struct npu_stream *stream);

void npu_stream_put(struct npu_stream *stream);

/* Take and drop the submit_lock around a submit. The three calls after them need it. */
void npu_stream_begin_submit(struct npu_stream *stream);
void npu_stream_end_submit(struct npu_stream *stream);

/* Wait until @count more jobs fit. */
int npu_stream_make_room(const char *call, struct npu_stream *stream, u32 count);

/* Submit one job, which is only counted if it does not continue the one before. */
int npu_stream_push(const char *call, struct npu_stream *stream, struct npu_request *request,
		    enum npu_job_kind kind, bool continues);

/* Find @size bytes for the stream's next job, waiting for earlier jobs if need be. */
int npu_staging_take(const char *call, struct npu_stream *stream, struct npu_staging *staging,
		     u64 size, struct npu_slot_binding *binding);

void npu_staging_free(struct npu_staging *staging);

/*
 * Called once the job has ended, under the device's pending_lock. It owns the target, and may read
 * the data until it returns.
 */
typedef void npu_pending_finish(const struct npu_pending *pending, bool succeeded);

/* Staged bytes that a job is writing, and what is to be done with them. */
struct npu_pending {
	npu_pending_finish *finish;
	void *target;
	u64 size;
	/* @target is @size bytes of the caller's memory. */
	bool is_download;

	const void *data;
	struct npu_buffer *buffer;
	struct npu_point point;
	bool ended;

	TAILQ_ENTRY(npu_pending) link;
};

/* Take over @pending, from malloc(), for the job just submitted, which writes to @staged. */
void npu_pending_add(struct npu_stream *stream, struct npu_pending *pending,
		     const struct npu_slot_binding *staged);

/* Finish all those whose jobs have ended, on any stream. */
void npu_pending_settle(struct npu_device *device);

/* The same for one kind. At exit, the memory that a download goes to may be gone. */
void npu_pending_settle_only(struct npu_device *device, npu_pending_finish *only);

/* Wait for the downloads into a range of host memory, and deliver them. */
void npu_pending_flush(struct npu_device *device, const void *host, u64 size);

#endif
