/* SPDX-License-Identifier: MIT */
#ifndef _UAPI_NPU_VIRTIO_H
#define _UAPI_NPU_VIRTIO_H

#include <linux/types.h>

#include "npu_cmd.h"

/**
 * DOC: The virtio wire format
 *
 * The driver sends batches of requests on one virtqueue. The device consumes each batch at once,
 * and writes events to the buffers of the other. docs/wire-format.md has the rules in full.
 *
 * Everything is little-endian. Addresses are guest-physical. Errors are positive errnos, numbered
 * as in Linux's asm-generic/errno.h.
 *
 * Rules for change: structs grow only at their end, zero in a new field means the old behaviour,
 * padding and unknown flags must be zero, there are no unions, arrays carry a stride, and each
 * addition bumps NPU_VIRTIO_VERSION. A driver and a device work together only if their versions
 * are equal. &struct npu_virtio_config never changes, so that either can say when they are not.
 *
 * New commands are no addition to the wire format. The device announces its command set in
 * &struct npu_virtio_info, and the driver sends only the commands that both know.
 */
#define NPU_VIRTIO_VERSION	1

/* "VNPU" */
#define NPU_VIRTIO_SIGNATURE	0x55504e56

#define NPU_VIRTIO_VQ_REQUESTS	0
#define NPU_VIRTIO_VQ_EVENTS	1
#define NPU_VIRTIO_NR_VQS	2

/* The most descriptors in one chain. */
#define NPU_VIRTIO_MAX_CHAIN	32
/* The most bytes in one batch of requests. */
#define NPU_VIRTIO_MAX_BATCH	65536
/* The fewest bytes in one buffer for events. */
#define NPU_VIRTIO_MIN_EVENTS	256
/* The most bytes in one request's body, with its fragments joined: 16 MiB and 4 KiB. */
#define NPU_VIRTIO_MAX_BODY	0x1001000
#define NPU_VIRTIO_PAGE_SIZE	4096
#define NPU_VIRTIO_INLINE_SIZE	16

/**
 * struct npu_virtio_config - The configuration space
 * @zero: 0. A GPIO driver reads this as the number of lines, and declines the device.
 * @version: The device's NPU_VIRTIO_VERSION.
 * @signature: NPU_VIRTIO_SIGNATURE.
 */
struct npu_virtio_config {
	__le16 zero;
	__le16 version;
	__le32 signature;
};

/**
 * enum npu_virtio_type - Requests and events
 * @NPU_VIRTIO_HELLO: Forget everything and begin anew; &struct npu_virtio_hello. It must be the
 *	first request of its batch.
 * @NPU_VIRTIO_HALT: Forget everything, and refuse all but HELLO. Nothing after the type is read,
 *	in the header or in the batch, and there is no reply.
 * @NPU_VIRTIO_BUFFER_CREATE: &struct npu_virtio_buffer.
 * @NPU_VIRTIO_BUFFER_DESTROY: No body.
 * @NPU_VIRTIO_CMDBUF_CREATE: &struct npu_virtio_cmdbuf.
 * @NPU_VIRTIO_CMDBUF_DESTROY: No body.
 * @NPU_VIRTIO_QUEUE_CREATE: &struct npu_virtio_queue.
 * @NPU_VIRTIO_QUEUE_DESTROY: No body.
 * @NPU_VIRTIO_QUEUE_ABORT: &struct npu_virtio_abort.
 * @NPU_VIRTIO_SUBMIT: &struct npu_virtio_submit; the id is the queue's.
 * @NPU_VIRTIO_INFO: Event: HELLO has succeeded; &struct npu_virtio_info.
 * @NPU_VIRTIO_REPLY: Event: a request was refused, or asked for a reply; &struct npu_virtio_result.
 * @NPU_VIRTIO_PROGRESS: Event: a job is alive; &struct npu_virtio_result.
 * @NPU_VIRTIO_DONE: Event: a job has ended; &struct npu_virtio_result.
 */
enum npu_virtio_type {
	NPU_VIRTIO_HELLO = 1,
	NPU_VIRTIO_HALT = 2,
	NPU_VIRTIO_BUFFER_CREATE = 3,
	NPU_VIRTIO_BUFFER_DESTROY = 4,
	NPU_VIRTIO_CMDBUF_CREATE = 5,
	NPU_VIRTIO_CMDBUF_DESTROY = 6,
	NPU_VIRTIO_QUEUE_CREATE = 7,
	NPU_VIRTIO_QUEUE_DESTROY = 8,
	NPU_VIRTIO_QUEUE_ABORT = 9,
	NPU_VIRTIO_SUBMIT = 10,

	NPU_VIRTIO_INFO = 128,
	NPU_VIRTIO_REPLY = 129,
	NPU_VIRTIO_PROGRESS = 130,
	NPU_VIRTIO_DONE = 131,
};

/* Reply even on success. */
#define NPU_VIRTIO_F_REPLY	(1U << 0)
/* The body goes on in the next request. */
#define NPU_VIRTIO_F_MORE	(1U << 1)
/* This is that next request. Without the flag, an unfinished body is dropped silently. */
#define NPU_VIRTIO_F_CONTINUED	(1U << 2)

/**
 * struct npu_virtio_header - The start of every request and event
 * @type: One of &enum npu_virtio_type.
 * @flags: NPU_VIRTIO_F_*; 0 in an event.
 * @size: The bytes of body that follow; a multiple of 8.
 * @id: The object. The driver chooses ids, from 1 to the limit for their kind. 0 in HELLO.
 * @tag: Any number. An event carries the @id and @tag of its request.
 */
struct npu_virtio_header {
	__le16 type;
	__le16 flags;
	__le32 size;
	__le32 id;
	__le32 tag;
};

/**
 * struct npu_virtio_hello - Begin
 * @version: The driver's NPU_VIRTIO_VERSION. Another than the device's gives EPROTONOSUPPORT.
 * @progress_ms: The time between progress reports; not 0.
 */
struct npu_virtio_hello {
	__le32 version;
	__le32 progress_ms;
};

/**
 * struct npu_virtio_info - What the device is, and its budgets
 * @cmd_version: Its NPU_CMD_VERSION.
 * @isa: One of &enum npu_isa.
 * @opcodes: Bit i is set if it runs opcode i.
 * @threads: How many threads compute.
 * @max_buffers: The highest buffer id.
 * @max_cmdbufs: The highest command buffer id.
 * @max_queues: The highest queue id.
 * @queue_jobs: Jobs of one queue whose DONE has not been written.
 * @queue_bindings: Bindings of those jobs; at least 4096.
 * @max_runs: Runs of all buffers that have more than one.
 * @pad: Zero.
 * @max_buffer_bytes: Bytes of all buffers.
 * @max_cmd_bytes: Bytes of all command buffers, each slot counting as NPU_VIRTIO_SLOT_BYTES.
 */
struct npu_virtio_info {
	__le32 cmd_version;
	__le32 isa;
	__le64 opcodes;
	__le32 threads;
	__le32 max_buffers;
	__le32 max_cmdbufs;
	__le32 max_queues;
	__le32 queue_jobs;
	__le32 queue_bindings;
	__le32 max_runs;
	__le32 pad;
	__le64 max_buffer_bytes;
	__le64 max_cmd_bytes;
};

#define NPU_VIRTIO_SLOT_BYTES	16

/**
 * struct npu_virtio_run - Guest memory; both fields are multiples of NPU_VIRTIO_PAGE_SIZE
 * @address: Where it starts.
 * @size: Its bytes; not 0.
 */
struct npu_virtio_run {
	__le64 address;
	__le64 size;
};

/**
 * struct npu_virtio_buffer - Make one buffer of the runs that follow, in their order
 * @stride: The size of &struct npu_virtio_run.
 * @nr_runs: Not 0.
 *
 * Errors: EFAULT (not guest RAM), ENOMEM (max_runs, max_buffer_bytes).
 */
struct npu_virtio_buffer {
	__le32 stride;
	__le32 nr_runs;
};

/**
 * struct npu_virtio_cmdbuf - Copy and validate the commands that follow
 * @nr_slots: One more than the highest slot that they may use.
 * @pad: Must be zero.
 *
 * Errors: EINVAL, EOPNOTSUPP, E2BIG (see npu_cmd.h), ENOSPC (max_cmd_bytes).
 */
struct npu_virtio_cmdbuf {
	__le32 nr_slots;
	__le32 pad;
};

/**
 * struct npu_virtio_queue - Create a queue
 * @priority: One of &enum npu_cmd_priority.
 * @timeout_ms: A job that makes no progress for this long ends with ETIMEDOUT; not 0.
 * @deadline_ms: So does one that has run this long; not 0.
 * @pad: Must be zero.
 */
struct npu_virtio_queue {
	__le32 priority;
	__le32 timeout_ms;
	__le32 deadline_ms;
	__le32 pad;
};

/**
 * struct npu_virtio_abort - End the jobs that a queue has now
 * @error: Their result: EIO, ETIMEDOUT, ECANCELED or ENODEV.
 * @pad: Must be zero.
 */
struct npu_virtio_abort {
	__le32 error;
	__le32 pad;
};

/**
 * struct npu_virtio_binding - The memory of one slot; all zero for a slot that needs none
 * @buffer: A buffer, or 0 for inline bytes.
 * @inline_size: How many bytes of @data the slot holds; 0 with a buffer. They are read-only.
 * @offset: Where the slot starts in the buffer; 0 for inline bytes.
 * @data: The inline bytes; zero from @inline_size on.
 */
struct npu_virtio_binding {
	__le32 buffer;
	__le32 inline_size;
	__le64 offset;
	__u8 data[NPU_VIRTIO_INLINE_SIZE];
};

/* First clear the queue's poison. It must have no unfinished job (EBUSY). */
#define NPU_VIRTIO_SUBMIT_RESET	(1U << 0)

/**
 * struct npu_virtio_submit - Add a job to a queue; its bindings follow
 * @cmdbuf: The command buffer, or 0 for a job that only takes its turn.
 * @flags: NPU_VIRTIO_SUBMIT_RESET or 0.
 * @fault: One of &enum npu_cmd_fault.
 * @fault_ms: The length of NPU_FAULT_DELAY; otherwise zero.
 * @error: 0, or the result to end with, in turn, instead of running; as for an abort.
 * @pad: Must be zero.
 * @stride: The size of &struct npu_virtio_binding.
 * @nr_bindings: The command buffer's nr_slots.
 *
 * Errors: EBUSY (queue_jobs, queue_bindings), ERANGE (a binding is too small for its slot), EACCES
 * (a written slot is bound to inline bytes).
 */
struct npu_virtio_submit {
	__le32 cmdbuf;
	__le32 flags;
	__le32 fault;
	__le32 fault_ms;
	__le32 error;
	__le32 pad;
	__le32 stride;
	__le32 nr_bindings;
};

/**
 * struct npu_virtio_result - The body of REPLY, PROGRESS and DONE
 * @error: The request's or the job's result; 0 in PROGRESS.
 * @command: The index of the command that the job has reached, or that was refused.
 * @busy_ns: The time that threads have spent on the job; 0 in REPLY.
 */
struct npu_virtio_result {
	__le32 error;
	__le32 command;
	__le64 busy_ns;
};

#endif /* _UAPI_NPU_VIRTIO_H */
