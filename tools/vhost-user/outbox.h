/* SPDX-License-Identifier: MIT */
/* The events that wait for the guest to offer a buffer. */
#ifndef NPU_VHOST_OUTBOX_H
#define NPU_VHOST_OUTBOX_H

#include "object.h"
#include "ring.h"

/* The most replies that one batch can cause. */
#define NPU_BATCH_REPLIES	(NPU_VIRTIO_MAX_BATCH / sizeof(struct npu_virtio_header))
/* There is room for one survey of progress as well, so that a survey never holds up a batch. */
#define NPU_MAX_NOTICES		(NPU_BATCH_REPLIES + (size_t)NPU_MAX_QUEUES)

struct npu_vhost_event {
	struct npu_virtio_header header;
	struct npu_virtio_result result;
};

/**
 * struct npu_vhost_outbox - Events, in the order in which they are written
 * @greeting: The header of the INFO event. Its type is 0 unless that waits.
 * @info: The body of INFO, which the device fills in.
 * @first_notice: The oldest of @notices.
 * @nr_notices: How many wait.
 * @notices: A circular queue of REPLY and PROGRESS events.
 * @objects: Each job on its done list stands for a DONE event, and is freed once that is written.
 */
struct npu_vhost_outbox {
	struct npu_virtio_header greeting;
	struct npu_virtio_info info;
	u32 first_notice;
	u32 nr_notices;
	struct npu_vhost_event notices[NPU_MAX_NOTICES];
	struct npu_vhost_objects *objects;
};

/* Add an event. npu_vhost_outbox_progress() is the callback for npu_vhost_jobs_survey(). */
void npu_vhost_outbox_greet(struct npu_vhost_outbox *outbox, u32 tag);
void npu_vhost_outbox_reply(struct npu_vhost_outbox *outbox,
			    const struct npu_vhost_request *request,
			    int error);
void npu_vhost_outbox_progress(void *outbox, const struct npu_vhost_job *job);

/* Whether the replies to one more batch would fit. */
bool npu_vhost_outbox_has_room(const struct npu_vhost_outbox *outbox);
bool npu_vhost_outbox_pending(const struct npu_vhost_outbox *outbox);

/* Write as many events as the buffers in @ring take. */
void npu_vhost_outbox_flush(struct npu_vhost_outbox *outbox, struct npu_vhost_ring *ring);

/* Drop the greeting and the notices. */
void npu_vhost_outbox_clear(struct npu_vhost_outbox *outbox);

#endif
