/* SPDX-License-Identifier: MIT */
/* Results that jobs write to staging memory, and that a wait then delivers. */
#ifndef NPU_LIB_PENDING_H
#define NPU_LIB_PENDING_H

#include "progress.h"

struct npu_pending;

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
