/* SPDX-License-Identifier: MIT */
/* Results that jobs write to staging memory, and that a wait then delivers. */
#ifndef NPU_LIB_PENDING_H
#define NPU_LIB_PENDING_H

#include "progress.h"

/*
 * Called once the job has ended, under the device's pending_lock. It owns the target, and may read
 * the data until it returns.
 */
typedef void npu_pending_finish(const struct npu_pending *pending, bool succeeded);

/* Staged bytes that a job is writing, and what is to be done with them. */
struct npu_pending {
	/* For a download, the program's memory that it goes to. Otherwise empty. */
	struct npu_range destination;
	npu_pending_finish *finish;
	void *target;

	/* The rest is set when it is added. */
	const void *data;
	struct npu_buffer *buffer;
	/* The end of the job. */
	struct npu_point point;
	/* An entry without finish() stands for a job that waits for this point. */
	struct npu_point awaited;
	struct npu_pending *outer;

	TAILQ_ENTRY(npu_pending) link;
};

/* Take over @pending, from malloc(), for the job just submitted, which writes to @staged. */
void npu_pending_add(struct npu_stream *stream, struct npu_pending *pending,
		     const struct npu_slot_binding *staged);

/* Take over @pending, from malloc(), for the job just submitted, which waits for @awaited. */
void npu_pending_add_wait(struct npu_stream *stream, struct npu_pending *pending,
			  const struct npu_point *awaited);

/* The same for a job that waits for a sync_file, which may stand for a point of any stream. */
void npu_pending_add_fence(struct npu_stream *stream, struct npu_pending *pending);

/* Deliver the results of @stream's jobs that have ended, and of all that those have waited for. */
void npu_pending_settle(struct npu_stream *stream);

/* Deliver one kind of result, of all streams. At exit, the memory of a download may be gone. */
void npu_pending_settle_only(struct npu_device *device, npu_pending_finish *only);

/* Wait for the downloads into a range of the program's memory, and deliver them. */
void npu_pending_flush(struct npu_device *device, const void *memory, u64 size);

#endif
