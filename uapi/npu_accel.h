/* SPDX-License-Identifier: MIT */
#ifndef _UAPI_NPU_ACCEL_H
#define _UAPI_NPU_ACCEL_H

/* Some distributions leave drm.h out of the kernel's headers, and ship only libdrm's copy. */
#ifdef __KERNEL__
#include <drm/drm.h>
#elif __has_include("drm/drm.h")
#include <drm/drm.h>
#else
#include <libdrm/drm.h>
#endif

#include "npu_cmd.h"

#if defined(__cplusplus)
extern "C" {
#endif

/**
 * DOC: Introduction
 *
 * The device is a node /dev/accel/accelN whose DRM_IOCTL_VERSION name is DRM_NPU_DRIVER_NAME. A
 * program creates buffers, a command buffer and a queue, and submits jobs. Handles and ids are
 * never 0 and belong to the open file. Closing the file aborts its queues and frees everything,
 * but a mapping made through it or an SQE without its CQE keeps it open: destroy the queues first.
 *
 * The core ioctls for GEM_CLOSE, PRIME and syncobjs work as on any DRM driver, except that an
 * export without DRM_RDWR is always read-only. Of a writable handle it makes a new dma-buf each
 * time, whose import is a new, read-only handle. For such a handle DRM_RDWR gives EACCES.
 *
 * Rules for change: structs grow only at their end, zero in a new field means the old behaviour,
 * padding and unknown flags must be zero, there are no unions, arrays carry a stride, the layout is
 * the same for 32-bit and 64-bit programs, and each addition bumps DRM_NPU_VERSION.
 *
 * The driver takes each struct in any size from that of its first version (EINVAL) to a page
 * (E2BIG), whether an ioctl's number, an array's stride or an SQE gives the size. It reads missing
 * fields as zero. Input bytes beyond those that it knows must be zero (E2BIG).
 *
 * Version 2 added DRM_NPU_URING_ENQUEUE and DRM_IOCTL_NPU_QUEUE_FENCE.
 *
 * Errors of every ioctl: EINVAL (padding or an unknown flag set), EFAULT (a bad pointer), ENOENT
 * (no such handle or id), ENOMEM, and ENODEV (the device is lost; close the file). A struct with
 * outputs must be writable: if it is not, the ioctl takes effect and then gives EFAULT.
 */
#define DRM_NPU_DRIVER_NAME	"npu"
#define DRM_NPU_VERSION		2

/**
 * DOC: A job's result
 *
 * A submit is either refused, and then changes nothing, or accepted, and then becomes a job that
 * ends with one of these:
 *
 * - 0: all its commands ran.
 * - EIO: it failed.
 * - ETIMEDOUT: it hung, or passed the deadline.
 * - ECANCELED: it was aborted, its queue was poisoned, a job that it came after failed, or it held
 *   up a system suspend for the length of the device's time-out.
 * - ENODEV: the device was lost.
 *
 * Any result but 0 poisons the queue: its later jobs end with ECANCELED, without running, until
 * DRM_IOCTL_NPU_QUEUE_RESET. What a job that did not succeed has written is unspecified.
 */

/**
 * DOC: Submitting through io_uring
 *
 * Zero an SQE and set opcode to IORING_OP_URING_CMD, fd to the device, and the 16 bytes at cmd to a
 * &struct drm_npu_uring_cmd. Neither SQE128 nor CQE32 is needed. The &struct drm_npu_submit and its
 * arrays are read when the SQE is issued, which for a plain SQE is before io_uring_enter() returns.
 * A refusal completes the SQE at once, with minus the errno that the ioctl would give. Otherwise
 * cmd_op says when it completes (any other value gives ENOTTY):
 *
 * - DRM_NPU_URING_ENQUEUE: at once, with 0, like the ioctl. DRM_IOCTL_NPU_QUEUE_WAIT gives the
 *   job's result.
 * - DRM_IOCTL_NPU_SUBMIT, whatever size it encodes: when the job ends, with 0 or with the job's
 *   errno as a positive number.
 *
 * These limits come from io_uring:
 *
 * - A CQE that is posted later interrupts the blocking calls of the thread that submitted, as a
 *   signal would, unless the ring has IORING_SETUP_DEFER_TASKRUN. Tearing down a ring does that to
 *   every living thread that has used it.
 * - To io_uring only a negative result is a failure. So IOSQE_CQE_SKIP_SUCCESS also drops the CQE
 *   of a job that failed, and a request that is linked behind such a job runs. Jobs need no links,
 *   since the queue keeps their order.
 * - io_uring's worker threads issue SQEs in any order, so IOSQE_ASYNC gives EILSEQ to a queue that
 *   has several SQEs outstanding. For that reason the driver never hands a submit to them. A submit
 *   waits for no job, but like the ioctl it may sleep to allocate memory, and the ring then waits.
 * - IORING_OP_ASYNC_CANCEL does not reach a job. Tearing down the ring does not wait for its jobs:
 *   they run on, and their CQEs say EINPROGRESS. The same happens when a task that has used the
 *   ring calls execve(). DRM_IOCTL_NPU_QUEUE_WAIT still gives the result.
 */
#define DRM_NPU_URING_ENQUEUE	1

/**
 * struct drm_npu_uring_cmd - The payload of an SQE
 * @ptr: The address of a &struct drm_npu_submit.
 * @size: Its size.
 * @pad: Must be zero.
 */
struct drm_npu_uring_cmd {
	__u64 ptr;
	__u32 size;
	__u32 pad;
};

/**
 * struct drm_npu_array - An array in the caller's memory
 * @stride: Bytes from one element to the next.
 * @count: The number of elements. If it is 0, the other fields are ignored.
 * @ptr: The address of the first.
 */
struct drm_npu_array {
	__u32 stride;
	__u32 count;
	__u64 ptr;
};

/**
 * enum drm_npu_backend - Where commands run
 * @DRM_NPU_BACKEND_KERNEL: On kernel threads.
 * @DRM_NPU_BACKEND_VIRTIO: In a virtio device, such as npu-vhost-user.
 */
enum drm_npu_backend {
	DRM_NPU_BACKEND_KERNEL = 1,
	DRM_NPU_BACKEND_VIRTIO = 2,
};

/**
 * struct drm_npu_query - Describe the device; every field is an output
 * @version: The driver's DRM_NPU_VERSION.
 * @cmd_version: The latest NPU_CMD_VERSION that both the driver and the device know.
 * @opcodes: Bit i is set if both know opcode i.
 * @backend: One of &enum drm_npu_backend.
 * @isa: One of &enum npu_isa.
 * @threads: How many threads compute.
 * @timeout_ms: A job that makes no progress for this long ends with ETIMEDOUT.
 * @deadline_ms: So does one that has run this long, or has waited this long at the head of its
 *	queue for a syncobj.
 * @max_buffers: Buffer handles of one file.
 * @max_queues: Queues of one file.
 * @max_cmdbufs: Command buffers of one file, counting destroyed ones that jobs still hold.
 * @max_jobs: Unfinished jobs of one queue.
 * @max_slots: Slots of one command buffer.
 * @max_syncs: Elements of each of a submit's after, in_syncs and out_syncs.
 * @max_cmdbuf_size: Bytes of one command buffer.
 * @max_cmd_bytes: Bytes of all the command buffers that count towards @max_cmdbufs.
 * @max_work: Work of one command buffer: multiply-adds, or elements for commands other than matmul.
 * @memory_total: Bytes that all buffers of the device may take.
 * @memory_used: Bytes that they take now, with the pages of freed buffers that are still pinned.
 */
struct drm_npu_query {
	__u32 version;
	__u32 cmd_version;
	__u64 opcodes;
	__u32 backend;
	__u32 isa;
	__u32 threads;
	__u32 timeout_ms;
	__u32 deadline_ms;
	__u32 max_buffers;
	__u32 max_queues;
	__u32 max_cmdbufs;
	__u32 max_jobs;
	__u32 max_slots;
	__u32 max_syncs;
	__u32 max_cmdbuf_size;
	__u64 max_cmd_bytes;
	__u64 max_work;
	__u64 memory_total;
	__u64 memory_used;
};

/* Stage a fault: the creation fails with ENOMEM, as when memory runs out. */
#define DRM_NPU_BO_FAULT_NOMEM	(1U << 0)

/**
 * struct drm_npu_bo_create - Create a buffer
 * @size: In: bytes wanted. Out: rounded up to whole pages.
 * @flags: DRM_NPU_BO_FAULT_NOMEM or 0.
 * @handle: Out: a GEM handle.
 * @mmap_offset: Out: the offset for mmap(), which takes the whole buffer, MAP_SHARED.
 *
 * The memory is zeroed, charged to the caller's cgroup, and coherent with the device. It lives
 * until its handles, mappings, dma-bufs and jobs are all gone. A mapping is ordinary memory to the
 * rest of the kernel, which may pin its pages, as for direct I/O. Those stay charged until then.
 *
 * Errors: EINVAL (size 0), ENOSPC (max_buffers), ENOMEM (memory_total, or no memory), EPERM (the
 * module parameter "faults" has turned staged faults off).
 */
struct drm_npu_bo_create {
	__u64 size;
	__u32 flags;
	__u32 handle;
	__u64 mmap_offset;
};

/* The buffer is another device's dma-buf. */
#define DRM_NPU_BO_IMPORTED	(1U << 0)
/* The handle came from a dma-buf that is not open for writing: nothing may write through it. */
#define DRM_NPU_BO_READ_ONLY	(1U << 1)

/**
 * struct drm_npu_bo_info - Describe a buffer, such as one from DRM_IOCTL_PRIME_FD_TO_HANDLE
 * @handle: A GEM handle.
 * @flags: Out: DRM_NPU_BO_IMPORTED and DRM_NPU_BO_READ_ONLY.
 * @size: Out: its bytes.
 * @mmap_offset: Out: the offset for mmap(), or 0 if @flags is not 0: then map the dma-buf itself.
 *
 * Shared buffers are synchronised explicitly only: jobs neither wait for the fences in a dma-buf
 * nor add any.
 */
struct drm_npu_bo_info {
	__u32 handle;
	__u32 flags;
	__u64 size;
	__u64 mmap_offset;
};

/* The eventfd field is valid. */
#define DRM_NPU_QUEUE_EVENTFD	(1U << 0)

/**
 * struct drm_npu_queue_create - Create a queue
 * @flags: DRM_NPU_QUEUE_EVENTFD or 0.
 * @priority: One of &enum npu_cmd_priority.
 * @timeout_ms: A shorter time-out than the device's, or 0. A longer one has no effect.
 * @deadline_ms: A shorter deadline than the device's, or 0. A longer one has no effect.
 * @eventfd: An eventfd to signal whenever jobs have ended; 0 without the flag.
 * @queue: Out: its id.
 *
 * A queue runs its jobs one after the other; queues run concurrently.
 *
 * Errors: EINVAL (unknown priority, not an eventfd), EBADF, EACCES (high priority without
 * CAP_SYS_NICE), ENOSPC (max_queues).
 */
struct drm_npu_queue_create {
	__u32 flags;
	__u32 priority;
	__u32 timeout_ms;
	__u32 deadline_ms;
	__s32 eventfd;
	__u32 queue;
};

/**
 * struct drm_npu_queue_id - Abort, reset or destroy a queue
 * @queue: Its id.
 * @pad: Must be zero.
 *
 * ABORT makes the unfinished jobs end soon with ECANCELED, which poisons the queue, and does not
 * wait for that. It does nothing to an idle queue. RESET clears the poison and the recorded error;
 * sequence numbers go on. It gives EBUSY while a job is unfinished. DESTROY aborts and frees the
 * id; every job still gets its CQE and signals its syncobjs.
 */
struct drm_npu_queue_id {
	__u32 queue;
	__u32 pad;
};

/**
 * struct drm_npu_queue_wait - Wait for a job, and read the queue's state
 * @queue: Its id.
 * @pad: Must be zero.
 * @seq: The job to wait for. 0 only reads the state.
 * @timeout_ns: When to give up, absolute on the caller's CLOCK_MONOTONIC. 0 polls, and INT64_MAX
 *	waits without a limit.
 * @submitted: Out: the last job accepted.
 * @finished: Out: the last job that ended, with whatever result.
 * @error_seq: Out: the first job since the last reset that did not succeed, or 0.
 * @error: Out: that job's result, a positive errno, or 0.
 * @error_command: Out: the index of the command that it had reached.
 *
 * The ioctl succeeds once job @seq has ended, even badly: look at @error. A signal restarts it.
 *
 * Errors: ETIME (the wait expired; the outputs are valid), EINVAL (@seq is not yet submitted),
 * ENODEV (also if the device was lost during the wait).
 */
struct drm_npu_queue_wait {
	__u32 queue;
	__u32 pad;
	__u64 seq;
	__s64 timeout_ns;
	__u64 submitted;
	__u64 finished;
	__u64 error_seq;
	__u32 error;
	__u32 error_command;
};

/**
 * struct drm_npu_queue_fence - Get a sync_file for a job that has been submitted
 * @queue: Its queue, or 0 for a sync_file that has already signalled.
 * @error: With @queue 0, the result that the sync_file shows: 0 or a job's errno. Otherwise zero.
 * @seq: The job; 0 with @queue 0.
 * @fd: Out: the sync_file, close-on-exec.
 * @pad: Must be zero.
 *
 * The sync_file signals when the job ends, with its result as the status. Of a job that had ended
 * before the queue's last reset, the result is forgotten and shows as success.
 *
 * Errors: EINVAL (@seq is 0 or not yet submitted, @error is no job's result), EMFILE.
 */
struct drm_npu_queue_fence {
	__u32 queue;
	__u32 error;
	__u64 seq;
	__s32 fd;
	__u32 pad;
};

#define DRM_NPU_REASON_SIZE	128

/**
 * struct drm_npu_cmdbuf_create - Copy and validate commands
 * @commands: The address of the commands of npu_cmd.h. They are not read again after the call.
 * @size: Their bytes; 0 makes a command buffer that does nothing.
 * @nr_slots: One more than the highest slot that they may use.
 * @flags: Must be zero.
 * @cmdbuf: Out: its id. It is immutable, and may be in many jobs at once, on any queues.
 * @error_command: Out, if a command is refused: its index.
 * @pad: Must be zero.
 * @reason: Out, if a command is refused: why, as text that ends with a NUL. Do not parse it.
 *
 * Errors: EINVAL, EOPNOTSUPP (see npu_cmd.h), E2BIG (max_cmdbuf_size, max_slots, max_work),
 * ENOSPC (max_cmdbufs, max_cmd_bytes).
 */
struct drm_npu_cmdbuf_create {
	__u64 commands;
	__u32 size;
	__u32 nr_slots;
	__u32 flags;
	__u32 cmdbuf;
	__u32 error_command;
	__u32 pad;
	char reason[DRM_NPU_REASON_SIZE];
};

/**
 * struct drm_npu_cmdbuf_destroy - Free a command buffer's id; jobs that use it are not disturbed
 * @cmdbuf: Its id.
 * @pad: Must be zero.
 */
struct drm_npu_cmdbuf_destroy {
	__u32 cmdbuf;
	__u32 pad;
};

#define DRM_NPU_INLINE_SIZE	16

/**
 * struct drm_npu_binding - The memory of one slot; all zero for a slot that needs none
 * @handle: A buffer, or 0 for inline bytes.
 * @inline_size: How many bytes of @data the slot holds; 0 with a buffer. They are read-only.
 * @offset: Where the slot starts in the buffer; a multiple of the size of the slot's largest
 *	element type. 0 for inline bytes.
 * @data: The inline bytes; zero from @inline_size on.
 */
struct drm_npu_binding {
	__u32 handle;
	__u32 inline_size;
	__u64 offset;
	__u8 data[DRM_NPU_INLINE_SIZE];
};

/**
 * struct drm_npu_after - A job of the same file that must succeed first
 * @queue: Its queue.
 * @pad: Must be zero.
 * @seq: Its sequence number; not 0.
 *
 * If that job fails, or has failed since its queue's last reset, this one ends with ECANCELED.
 */
struct drm_npu_after {
	__u32 queue;
	__u32 pad;
	__u64 seq;
};

/**
 * struct drm_npu_sync - A syncobj to wait for or to signal
 * @handle: The syncobj.
 * @pad: Must be zero.
 * @point: A point on its timeline, or 0 for a binary syncobj.
 *
 * Syncobjs only order: a job runs even if the one that signalled has failed.
 */
struct drm_npu_sync {
	__u32 handle;
	__u32 pad;
	__u64 point;
};

/**
 * struct drm_npu_submit - Add a job to a queue, without waiting for anything
 * @queue: The queue.
 * @cmdbuf: The command buffer, or 0 for a job that only waits and signals.
 * @seq: The queue's next sequence number, counting from 1. A refusal uses no number.
 * @flags: Must be zero.
 * @fault: One of &enum npu_cmd_fault, to test error paths. After NPU_FAULT_LOST has struck, the
 *	file's other jobs end with ENODEV, and so do the ioctls of this header. Other files go on.
 * @fault_ms: The length of NPU_FAULT_DELAY; otherwise zero.
 * @error_slot: Out, if a binding is refused: its slot. Not written otherwise.
 * @bindings: One &struct drm_npu_binding for each of the command buffer's slots, in order.
 * @after: &struct drm_npu_after to wait for.
 * @in_syncs: &struct drm_npu_sync to wait for. Each must already have a fence.
 * @out_syncs: &struct drm_npu_sync to signal when the job ends, with whatever result.
 *
 * The job holds everything it uses, so handles may be closed while it is in flight.
 *
 * Errors: EILSEQ (@seq is not the next), EBUSY (max_jobs), E2BIG (max_syncs), ERANGE (a binding is
 * too small for its slot), EACCES (a written slot is bound to inline bytes or a read-only buffer),
 * EINVAL (the wrong number of bindings, a malformed or misaligned one, an unknown fault, a wait for
 * a point or a job that nobody has submitted), EPERM (the module parameter "faults" has turned
 * staged faults off; NPU_FAULT_ERROR without a command buffer is always allowed).
 */
struct drm_npu_submit {
	__u32 queue;
	__u32 cmdbuf;
	__u64 seq;
	__u32 flags;
	__u32 fault;
	__u32 fault_ms;
	__u32 error_slot;
	struct drm_npu_array bindings;
	struct drm_npu_array after;
	struct drm_npu_array in_syncs;
	struct drm_npu_array out_syncs;
};

/* "NPUDUMP" and a NUL, little-endian. */
#define DRM_NPU_DUMP_MAGIC	0x00504d554455504eULL
#define DRM_NPU_DUMP_VERSION	1

/**
 * struct drm_npu_dump - The start of the devcoredump of a job that timed out; little-endian
 * @magic: DRM_NPU_DUMP_MAGIC.
 * @version: DRM_NPU_DUMP_VERSION.
 * @header_size: Where the job's commands start. No tensor data is included.
 * @cmd_version: The NPU_CMD_VERSION of the commands.
 * @cmd_size: Their bytes.
 * @pid: The process that submitted the job.
 * @queue: Its queue's id.
 * @seq: Its sequence number.
 * @error: Its result, a positive errno.
 * @error_command: The index of the command that it had reached.
 * @comm: The name of the process, ending with a NUL.
 */
struct drm_npu_dump {
	__u64 magic;
	__u32 version;
	__u32 header_size;
	__u32 cmd_version;
	__u32 cmd_size;
	__u32 pid;
	__u32 queue;
	__u64 seq;
	__u32 error;
	__u32 error_command;
	char comm[16];
};

#define DRM_NPU_QUERY		0x00
#define DRM_NPU_BO_CREATE	0x01
#define DRM_NPU_BO_INFO		0x02
#define DRM_NPU_QUEUE_CREATE	0x03
#define DRM_NPU_QUEUE_DESTROY	0x04
#define DRM_NPU_QUEUE_WAIT	0x05
#define DRM_NPU_QUEUE_ABORT	0x06
#define DRM_NPU_QUEUE_RESET	0x07
#define DRM_NPU_CMDBUF_CREATE	0x08
#define DRM_NPU_CMDBUF_DESTROY	0x09
#define DRM_NPU_SUBMIT		0x0a
#define DRM_NPU_QUEUE_FENCE	0x0b

#define DRM_NPU_IOCTL(dir, nr, type) \
	DRM_##dir(DRM_COMMAND_BASE + DRM_NPU_##nr, struct drm_npu_##type)

/* An enum, so that binding generators see the numbers. */
enum {
	DRM_IOCTL_NPU_QUERY = DRM_NPU_IOCTL(IOR, QUERY, query),
	DRM_IOCTL_NPU_BO_CREATE = DRM_NPU_IOCTL(IOWR, BO_CREATE, bo_create),
	DRM_IOCTL_NPU_BO_INFO = DRM_NPU_IOCTL(IOWR, BO_INFO, bo_info),
	DRM_IOCTL_NPU_QUEUE_CREATE = DRM_NPU_IOCTL(IOWR, QUEUE_CREATE, queue_create),
	DRM_IOCTL_NPU_QUEUE_DESTROY = DRM_NPU_IOCTL(IOW, QUEUE_DESTROY, queue_id),
	DRM_IOCTL_NPU_QUEUE_WAIT = DRM_NPU_IOCTL(IOWR, QUEUE_WAIT, queue_wait),
	DRM_IOCTL_NPU_QUEUE_ABORT = DRM_NPU_IOCTL(IOW, QUEUE_ABORT, queue_id),
	DRM_IOCTL_NPU_QUEUE_RESET = DRM_NPU_IOCTL(IOW, QUEUE_RESET, queue_id),
	DRM_IOCTL_NPU_CMDBUF_CREATE = DRM_NPU_IOCTL(IOWR, CMDBUF_CREATE, cmdbuf_create),
	DRM_IOCTL_NPU_CMDBUF_DESTROY = DRM_NPU_IOCTL(IOW, CMDBUF_DESTROY, cmdbuf_destroy),
	DRM_IOCTL_NPU_SUBMIT = DRM_NPU_IOCTL(IOWR, SUBMIT, submit),
	DRM_IOCTL_NPU_QUEUE_FENCE = DRM_NPU_IOCTL(IOWR, QUEUE_FENCE, queue_fence),
};

#if defined(__cplusplus)
}
#endif

#endif /* _UAPI_NPU_ACCEL_H */
