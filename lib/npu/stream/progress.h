/* SPDX-License-Identifier: MIT */
/* What is known of a stream's jobs: how far they have come, and which one failed. */
#ifndef NPU_LIB_PROGRESS_H
#define NPU_LIB_PROGRESS_H

#include "stream.h"

/* The end of job @seq. It holds the stream's memory and the epoch, but not the queue. */
struct npu_point {
	struct npu_stream *stream;
	struct npu_epoch *epoch;
	u64 seq;
};

/* The present end of @stream, with and without the device's lock held. */
void npu_point_get_locked(struct npu_point *point, struct npu_stream *stream);
void npu_point_get(struct npu_point *point, struct npu_stream *stream);
void npu_point_copy(struct npu_point *point, const struct npu_point *original);
void npu_point_put(struct npu_point *point);

/* Is a failure known at or before the point? */
bool npu_point_failed(const struct npu_point *point);

/* Wait until job @seq has ended, however. Gives 0, -ETIME or -ENODEV, and no message. */
int npu_stream_await(struct npu_stream *stream, u64 seq, u64 until);

/* Keep the queue alive, unless job @seq is known to have ended or the device is lost. */
bool npu_stream_pin(struct npu_stream *stream, u64 seq);
void npu_stream_unpin(struct npu_stream *stream);

void npu_stream_put(struct npu_stream *stream);

/* An epoch whose first job follows job @start, or NULL. */
struct npu_epoch *npu_epoch_create(u64 start);
void npu_epoch_put(struct npu_epoch *epoch);

#endif
