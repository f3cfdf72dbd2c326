/* SPDX-License-Identifier: MIT */
/* The way to a device: into this process's own threads, or through a node. */
#ifndef NPU_LIB_TRANSPORT_H
#define NPU_LIB_TRANSPORT_H

#include "error.h"

/* The memory of one slot, for one job: a buffer, inline bytes, or nothing. */
struct npu_slot_binding {
	_Alignas(16) u8 data[NPU_MAX_INLINE];
	struct npu_buffer *buffer;
	u64 offset;
	u32 inline_size;
	/* The command buffer holds a reference to the buffer. */
	bool fixed;
};

/* A job that has passed every check. */
struct npu_request {
	/* NULL for a job that only takes its turn. */
	struct npu_cmdbuf *cmdbuf;
	/* One for each slot of the command buffer. */
	struct npu_slot_binding *bindings;
	/* If set, that stream's job after_seq must succeed first. */
	struct npu_stream *after;
	u64 after_seq;
	/* If not 0, this fence from fence_import() must signal first. */
	u32 fence;
	u32 fault;
	u32 fault_ms;
};

/* As in &struct drm_npu_queue_wait, but the error is negative. */
struct npu_queue_state {
	u64 finished;
	u64 error_seq;
	int error;
	u32 error_command;
};

/* Each gives 0 or a negative errno. Only open() sets the thread's message. */
struct npu_transport {
	/* Jobs hold a released buffer inside the driver, where this library cannot count it. */
	bool driver_holds_buffers;

	/* Fill in the device's info and priv. */
	int (*open)(struct npu_device *device, u32 threads);
	void (*close)(struct npu_device *device);
	/* Let go of what ended jobs held, and say what all buffers of the device take. */
	int (*memory_used)(struct npu_device *device, u64 *bytes);

	int (*buffer_create)(struct npu_buffer *buffer, bool stage_fault);
	int (*buffer_import)(struct npu_buffer *buffer, int fd);
	int (*buffer_export)(struct npu_buffer *buffer, int *fd);
	void (*buffer_destroy)(struct npu_buffer *buffer);

	int (*cmdbuf_create)(struct npu_cmdbuf *cmdbuf, char *reason, size_t reason_size);
	void (*cmdbuf_destroy)(struct npu_cmdbuf *cmdbuf);

	int (*queue_create)(struct npu_stream *stream, u32 priority);
	void (*queue_destroy)(struct npu_stream *stream);
	/* The queue has room, and one thread submits at a time. The first *accepted became jobs. */
	int (*queue_submit)(struct npu_stream *stream, u64 first_seq,
			    const struct npu_request *requests, u32 count, u32 *accepted);
	/* The state is valid after 0 and -ETIME. @until is on npu_pool_now()'s clock. */
	int (*queue_wait)(struct npu_stream *stream, u64 seq, u64 until,
			  struct npu_queue_state *state);
	int (*queue_abort)(struct npu_stream *stream);
	int (*queue_reset)(struct npu_stream *stream);

	/*
	 * These three are NULL where there are no sync_files. The first makes one for job @seq of
	 * @stream or, if @stream is NULL, one that has already signalled with @result.
	 */
	int (*fence_export)(struct npu_device *device, struct npu_stream *stream, u64 seq,
			    int result, int *fd);
	int (*fence_import)(struct npu_device *device, int fd, u32 *fence);
	/* A job that waits for the fence keeps it. */
	void (*fence_destroy)(struct npu_device *device, u32 fence);
};

#endif
