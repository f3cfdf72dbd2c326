/* SPDX-License-Identifier: MIT */
#ifndef NPU_H
#define NPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: libnpu
 *
 * Open a device, create buffers, record operations into a command buffer, finalize it, and submit
 * it to a stream.
 *
 * Every struct starts with its size: set it to sizeof, and leave zero what you do not use. Nothing
 * that a call is given is read after it returns. Handles are opaque and thread-safe, and may be
 * released in any order, also with jobs in flight. Releasing NULL does nothing. After fork(),
 * inherited handles fail with -EBADF, and opening a device anew works.
 *
 * A function that returns int gives 0, or minus one of the codes below, and then
 * npu_error_message() names the cause. Each call lists its own errors. Besides those, any call may
 * give EINVAL for a NULL pointer, EOPNOTSUPP for a struct with fields that this release does not
 * know, EBADF for an inherited handle, and ENODEV.
 *
 * EINVAL:     the arguments are wrong.
 * EOPNOTSUPP: they make sense, but this device or release cannot do it.
 * E2BIG:      one command buffer passes a limit of &struct npu_device_info.
 * ENOSPC:     there are too many buffers, streams or command buffers.
 * ENOMEM:     memory has run out.
 * EACCES:     permission is lacking, or a read-only buffer would be written.
 * ENOENT:     there is no such device or buffer.
 * ETIME:      a wait expired, or a query found work unfinished. The work goes on.
 * EIO:        a job failed.
 * ETIMEDOUT:  a job hung.
 * ECANCELED:  a job was aborted, or waited for one that failed.
 * ENODEV:     the device is lost. Release its handles and open it again.
 *
 * Rules for change: calls and constants are only added, structs grow only at their end, zero in a
 * new field means the old behaviour, and every size that a struct has had stays accepted.
 */

struct npu_device;
struct npu_buffer;
struct npu_cmdbuf;
struct npu_stream;
struct npu_event;

enum {
	NPU_MAX_RANK = 8,
	/* The most bytes that a binding can carry itself. */
	NPU_MAX_INLINE = 16,
	/* The most bytes of a label that are kept. */
	NPU_MAX_LABEL = 127,
	/* A time limit that never expires. */
	NPU_FOREVER = -1,
};

/**
 * npu_version() - Get the library's version
 *
 * Return: A static string, such as "0.2.0".
 */
const char *npu_version(void);

/**
 * npu_error_message() - Say why this thread's last failed call failed
 *
 * Return: A text that is valid until another call of this thread fails; "" if none has failed.
 */
const char *npu_error_message(void);

/* ---- Element types ---- */

/* The types of elements. F16, BF16 and F32 are the "float" types. */
enum npu_dtype {
	NPU_F16 = 1,
	NPU_BF16 = 2,
	NPU_F32 = 3,
	NPU_F64 = 4,
	NPU_I8 = 5,
	NPU_U8 = 6,
	NPU_I16 = 7,
	NPU_U16 = 8,
	NPU_I32 = 9,
	NPU_U32 = 10,
	NPU_I64 = 11,
	NPU_U64 = 12,
};

/**
 * npu_dtype_size() - Get the size of an element
 * @dtype: An &enum npu_dtype.
 *
 * Return: The bytes of one element, or 0 for an unknown type.
 */
size_t npu_dtype_size(uint32_t dtype);

/**
 * npu_dtype_name() - Get the name of an element type
 * @dtype: An &enum npu_dtype.
 *
 * Return: A static string such as "f16", or NULL for an unknown type.
 */
const char *npu_dtype_name(uint32_t dtype);

/**
 * npu_f16_from_float() - Round a float to f16 as the device does, to nearest even
 * @value: Any float.
 *
 * Return: The bits of the f16.
 */
uint16_t npu_f16_from_float(float value);

/**
 * npu_f16_to_float() - Widen an f16 to a float, which is exact
 * @bits: The bits of the f16.
 *
 * Return: Its value.
 */
float npu_f16_to_float(uint16_t bits);

/**
 * npu_bf16_from_float() - Round a float to bf16 as the device does, to nearest even
 * @value: Any float.
 *
 * Return: The bits of the bf16.
 */
uint16_t npu_bf16_from_float(float value);

/**
 * npu_bf16_to_float() - Widen a bf16 to a float, which is exact
 * @bits: The bits of the bf16.
 *
 * Return: Its value.
 */
float npu_bf16_to_float(uint16_t bits);

/* ---- Devices ---- */

/**
 * struct npu_device_options - How to open a device
 * @size: sizeof this struct.
 * @threads: The embedded device's threads. 0 takes NPU_THREADS, else what the affinity mask and the
 *	cgroup's quota allow. A node has its own number.
 * @name: "embedded" or a node's path. NULL takes NPU_DEVICE, else the first npu node, else
 *	embedded. A node that exists and cannot be opened is an error, never a fall-back.
 * @memory_limit: The most bytes that this handle's buffers may take, or 0.
 * @timeout_ms: A shorter time-out for hung jobs. 0 takes NPU_TIMEOUT_MS, else the device's.
 * @deadline_ms: A shorter deadline for any job, or 0.
 */
struct npu_device_options {
	uint32_t size;
	uint32_t threads;
	const char *name;
	uint64_t memory_limit;
	uint32_t timeout_ms;
	uint32_t deadline_ms;
};

/**
 * struct npu_device_info - What a device is; its strings live as long as the handle
 * @size: sizeof this struct, set by the caller.
 * @threads: How many threads compute.
 * @name: "embedded" or the node's path.
 * @backend: "embedded", "kernel" or "vhost-user".
 * @submit: "direct", "io_uring", or "ioctl" where io_uring is forbidden.
 * @isa: "generic", "avx2", "avx512" or "neon".
 * @memory_total: Bytes that buffers may take.
 * @memory_used: Bytes that they take now.
 * @timeout_ms: A job that makes no progress for this long fails with ETIMEDOUT.
 * @deadline_ms: So does a job that runs this long.
 * @max_buffers: Buffers of one handle.
 * @max_streams: Streams of one handle.
 * @max_cmdbufs: Finalized command buffers of one handle.
 * @max_jobs: Jobs in flight on a stream; a further submit waits for room.
 * @max_slots: Distinct buffers and bound ids of one command buffer.
 * @max_cmdbuf_size: Bytes of one command buffer.
 * @max_cmd_bytes: Bytes of all finalized command buffers of one handle.
 * @max_work: Multiply-adds, or elements for other operations, of one command buffer.
 */
struct npu_device_info {
	uint32_t size;
	uint32_t threads;
	const char *name;
	const char *backend;
	const char *submit;
	const char *isa;
	uint64_t memory_total;
	uint64_t memory_used;
	uint32_t timeout_ms;
	uint32_t deadline_ms;
	uint32_t max_buffers;
	uint32_t max_streams;
	uint32_t max_cmdbufs;
	uint32_t max_jobs;
	uint32_t max_slots;
	uint32_t max_cmdbuf_size;
	uint64_t max_cmd_bytes;
	uint64_t max_work;
};

/**
 * npu_device_list() - Get the name of one of the devices
 * @index: Counts from 0 through the vhost-user nodes, then the other nodes. The last device is
 *	always "embedded".
 * @name: Receives the name, which npu_device_open() takes.
 * @name_size: The bytes of room at @name.
 *
 * Return: 0; -ENOENT if @index is past the last device; -EINVAL if the name does not fit.
 */
int npu_device_list(uint32_t index, char *name, size_t name_size);

/**
 * npu_device_open() - Open a device
 * @options: See &struct npu_device_options. NULL gives the defaults.
 * @device: Receives the handle, for npu_device_release().
 *
 * Return: 0; -ENOENT if there is no such npu node; -EACCES if permission to open it is lacking;
 * -EINVAL if an option or an NPU_ variable of the environment is malformed; -ENOMEM; or a system
 * call's errno, such as -EMFILE.
 */
int npu_device_open(const struct npu_device_options *options, struct npu_device **device);

/**
 * npu_device_release() - Release a device handle
 * @device: The handle, or NULL.
 *
 * The buffers, command buffers, streams and events that were made from it stay usable. The device
 * is closed when the last of them is released.
 */
void npu_device_release(struct npu_device *device);

/**
 * npu_device_get_info() - Describe a device and its limits
 * @device: The device.
 * @info: Receives the description. Set its size first; see &struct npu_device_info.
 *
 * Return: 0; -EINVAL if the size of @info is wrong.
 */
int npu_device_get_info(struct npu_device *device, struct npu_device_info *info);

/**
 * npu_device_sync() - Wait for every stream of a device handle
 * @device: The device.
 *
 * Return: 0, or the first failure that npu_stream_sync() gives for any of the streams.
 */
int npu_device_sync(struct npu_device *device);

/* ---- Buffers ---- */

/* Flags for npu_buffer_create(). */
enum npu_buffer_flags {
	/* npu_buffer_export() may be used. */
	NPU_BUFFER_SHAREABLE = 1 << 0,
};

/**
 * npu_buffer_create() - Allocate device memory
 * @device: The device.
 * @size: The bytes to allocate. It may be 0.
 * @flags: Bits of &enum npu_buffer_flags.
 * @buffer: Receives the handle, for npu_buffer_release().
 *
 * The memory is zeroed and aligned to 256 bytes or more. It stays mapped and is coherent, so the
 * program may read and write it through npu_buffer_data() whenever no job uses it.
 *
 * Return: 0; -ENOMEM if the device's memory or the handle's limit is used up; -ENOSPC if the handle
 * has too many buffers; -EINVAL for unknown flags.
 */
int npu_buffer_create(struct npu_device *device, uint64_t size, uint32_t flags,
		      struct npu_buffer **buffer);

/**
 * npu_buffer_release() - Release a buffer
 * @buffer: The handle, or NULL.
 *
 * The program's pointers into the buffer become invalid at once. Command buffers and jobs that use
 * the memory keep it until they are done with it.
 */
void npu_buffer_release(struct npu_buffer *buffer);

/**
 * npu_buffer_data() - Get the address of a buffer's memory
 * @buffer: The buffer.
 *
 * Return: The address, which is valid until npu_buffer_release().
 */
void *npu_buffer_data(const struct npu_buffer *buffer);

/**
 * npu_buffer_size() - Get the size of a buffer
 * @buffer: The buffer.
 *
 * Return: The bytes that it was created or imported with.
 */
uint64_t npu_buffer_size(const struct npu_buffer *buffer);

/**
 * npu_buffer_find() - Find the buffer that an address points into
 * @device: The device.
 * @pointer: Any address. An empty buffer is found by its own address.
 * @buffer: Receives the buffer. No reference is taken, so do not release it for this call.
 * @offset: Receives the bytes from the buffer's start to @pointer. It may be NULL.
 *
 * Return: 0; -ENOENT if @pointer is in no unreleased buffer of @device.
 */
int npu_buffer_find(struct npu_device *device, const void *pointer, struct npu_buffer **buffer,
		    uint64_t *offset);

/**
 * npu_buffer_export() - Get a descriptor through which others can use a buffer
 * @buffer: A buffer that was created with NPU_BUFFER_SHAREABLE.
 * @fd: Receives a new descriptor, which the caller closes. A node gives a dma-buf, and the embedded
 *	device a sealed memfd.
 *
 * Return: 0; -EINVAL if @buffer is not shareable; or a system call's errno, such as -EMFILE.
 */
int npu_buffer_export(struct npu_buffer *buffer, int *fd);

/**
 * npu_buffer_import() - Make a buffer of memory that somebody else has exported
 * @device: The device.
 * @fd: A dma-buf or, for the embedded device, also a sealed memfd. It stays the caller's. If it is
 *	read-only, so is the buffer.
 * @buffer: Receives the handle, for npu_buffer_release(). It covers all of the memory.
 *
 * Return: 0; -EINVAL if @fd is not of such a kind; -ENOMEM; -ENOSPC if the handle has too many
 * buffers.
 */
int npu_buffer_import(struct npu_device *device, int fd, struct npu_buffer **buffer);

/* ---- Tensors ---- */

/*
 * How the last two dims, R and C, lie in memory. The NZ layouts hold 16-bit or f32 matrices as
 * tiles of 16x16 elements, padded with zeros to multiples of 16.
 */
enum npu_layout {
	/* By their strides, like all other dims. */
	NPU_ND = 0,
	/* (ceil(C/16), ceil(R/16), 16, 16) */
	NPU_NZ = 1,
	/* The NZ form of the transpose: (ceil(R/16), ceil(C/16), 16, 16). The dims stay [R, C]. */
	NPU_NZ_TRANSPOSED = 2,
};

/* Where a tensor's memory is. */
enum npu_storage {
	/* In @buffer. */
	NPU_STORAGE_BUFFER = 0,
	/* Wherever each job binds @id. */
	NPU_STORAGE_BOUND = 1,
	/* In the workspace, known by @id. It must be written before it is read. */
	NPU_STORAGE_VIRTUAL = 2,
};

/* Flags of &struct npu_tensor. */
enum npu_tensor_flags {
	/* @strides are given. Without it the tensor is dense, in C order. */
	NPU_TENSOR_STRIDED = 1 << 0,
	/*
	 * This is another look at the memory of @id, with its own dims, strides and offset. Without
	 * it, all uses of an id must agree. A view of a virtual tensor must lie within that tensor,
	 * which must have been written already or have been given to npu_cmdbuf_declare().
	 */
	NPU_TENSOR_VIEW = 1 << 1,
};

/**
 * struct npu_tensor - An operand
 * @size: sizeof this struct.
 * @flags: &enum npu_tensor_flags.
 * @dtype: &enum npu_dtype.
 * @layout: &enum npu_layout.
 * @storage: &enum npu_storage.
 * @rank: Up to NPU_MAX_RANK. Rank 0 is one element.
 * @dims: Logical extents, outermost first. 0 makes the tensor empty.
 * @strides: In elements. Stride 0 repeats an input. A tiled layout ignores the last two.
 * @offset: Bytes from the start of the buffer, the binding or the viewed virtual tensor; a multiple
 *	of the element size.
 * @id: Any number. Its scope is one command buffer.
 * @buffer: Of the command buffer's device. May be NULL if the tensor is empty.
 *
 * "Broadcasts" means NumPy's rule: dims are matched from the last, and a missing dim or one of 1
 * repeats. An output must overlap neither itself nor another operand, unless the operation says
 * that it may be that very operand.
 */
struct npu_tensor {
	uint32_t size;
	uint32_t flags;
	uint32_t dtype;
	uint32_t layout;
	uint32_t storage;
	uint32_t rank;
	uint64_t dims[NPU_MAX_RANK];
	uint64_t strides[NPU_MAX_RANK];
	uint64_t offset;
	uint64_t id;
	struct npu_buffer *buffer;
};

/**
 * npu_tensor_bytes() - Get the size of the memory that a tensor needs
 * @tensor: See &struct npu_tensor. Its storage is ignored.
 * @bytes: Receives the bytes from its first element to the end of its last, NZ padding included.
 *
 * Return: 0; -EINVAL if @tensor is malformed; -EOPNOTSUPP if its layout does not suit its type;
 * -E2BIG if it is too large.
 */
int npu_tensor_bytes(const struct npu_tensor *tensor, uint64_t *bytes);

/* ---- Views ---- */

/**
 * npu_tensor_reshape() - View a tensor's elements, in C order, with other dims
 * @tensor: The tensor.
 * @rank: The number of new dims.
 * @dims: The new dims, which give the same number of elements.
 * @view: Receives the view. It may be @tensor, and needs no initialization.
 *
 * Like the other calls that make views, this only computes strides and an offset. It records and
 * moves nothing. The view of a bound or virtual tensor has NPU_TENSOR_VIEW.
 *
 * Return: 0; -EINVAL if the numbers of elements differ; -EOPNOTSUPP if @tensor is NZ, or if its
 * strides allow no such view, in which case a dense copy of it does.
 */
int npu_tensor_reshape(const struct npu_tensor *tensor, uint32_t rank, const uint64_t *dims,
		       struct npu_tensor *view);

/**
 * npu_tensor_permute() - View a tensor with its dims in another order
 * @tensor: The tensor.
 * @order: One entry for each dim: dim i of the view is dim order[i] of @tensor.
 * @view: Receives the view, as for npu_tensor_reshape().
 *
 * Swapping the last two dims turns NPU_NZ into NPU_NZ_TRANSPOSED, and the reverse.
 *
 * Return: 0; -EINVAL if @order is no permutation; -EOPNOTSUPP if it moves one of the last two dims
 * of an NZ tensor further out.
 */
int npu_tensor_permute(const struct npu_tensor *tensor, const uint32_t *order,
		       struct npu_tensor *view);

/**
 * npu_tensor_slice() - View a part of one dim of a tensor
 * @tensor: The tensor.
 * @axis: The dim. A negative one counts from the end.
 * @start: The first index to keep.
 * @count: How many indices to keep.
 * @step: The distance between them, at least 1.
 * @view: Receives the view, as for npu_tensor_reshape().
 *
 * Return: 0; -EINVAL if the part is not within the tensor; -EOPNOTSUPP if @axis is one of the last
 * two dims of an NZ tensor.
 */
int npu_tensor_slice(const struct npu_tensor *tensor, int32_t axis, uint64_t start, uint64_t count,
		     uint64_t step, struct npu_tensor *view);

/**
 * npu_tensor_broadcast() - View a tensor repeated to larger dims, by NumPy's rule
 * @tensor: The tensor.
 * @rank: The number of new dims.
 * @dims: The new dims.
 * @view: Receives the view, as for npu_tensor_reshape(). It can only be an input.
 *
 * Return: 0; -EINVAL if @tensor does not broadcast to @dims; -EOPNOTSUPP if one of the last two
 * dims of an NZ tensor would repeat.
 */
int npu_tensor_broadcast(const struct npu_tensor *tensor, uint32_t rank, const uint64_t *dims,
			 struct npu_tensor *view);

/* ---- Command buffers ---- */

/* Flags for npu_cmdbuf_create(). */
enum npu_cmdbuf_flags {
	/*
	 * Record nothing, and only say whether each operation would be accepted. The tensors'
	 * storage, id and buffer are ignored. Such a command buffer cannot be finalized.
	 */
	NPU_CMDBUF_CHECK_ONLY = 1 << 0,
};

/**
 * npu_cmdbuf_create() - Start recording a command buffer
 * @device: The device.
 * @flags: Bits of &enum npu_cmdbuf_flags.
 * @cmdbuf: Receives the handle, for npu_cmdbuf_release().
 *
 * Operations run in the order in which they were recorded. An operation that is refused leaves the
 * command buffer as it was. These are the errors of recording:
 *
 * EINVAL: The arguments are wrong, or the command buffer is already finalized.
 * EOPNOTSUPP: The arguments make sense, but this device or release cannot do it.
 * E2BIG: The command buffer would pass a limit of &struct npu_device_info.
 * EACCES: An output lies in a read-only buffer.
 * ENOMEM: Memory has run out.
 *
 * Return: 0; -EINVAL for unknown flags; -ENOMEM.
 */
int npu_cmdbuf_create(struct npu_device *device, uint32_t flags, struct npu_cmdbuf **cmdbuf);

/**
 * npu_cmdbuf_release() - Release a command buffer
 * @cmdbuf: The handle, or NULL. Its jobs in flight run on.
 */
void npu_cmdbuf_release(struct npu_cmdbuf *cmdbuf);

/**
 * npu_cmdbuf_declare() - Make room for a virtual tensor that will be written in pieces
 * @cmdbuf: The command buffer, not yet finalized.
 * @tensor: A virtual tensor that is no view, and whose id has not been used yet.
 *
 * Views of the tensor may then be outputs, as for a concatenation. It holds garbage wherever
 * nothing has written it.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_declare(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *tensor);

/**
 * npu_cmdbuf_set_label() - Name the operations that are recorded from now on
 * @cmdbuf: The command buffer, not yet finalized.
 * @label: A text such as the name of a graph's node, of which the first NPU_MAX_LABEL bytes are
 *	copied. NULL or "" ends the labelling.
 *
 * The message about a failed job, the trace and the sanitizer's reports show the label.
 *
 * Return: 0; -EINVAL if @cmdbuf is already finalized; -ENOMEM.
 */
int npu_cmdbuf_set_label(struct npu_cmdbuf *cmdbuf, const char *label);

/**
 * npu_cmdbuf_finalize() - End the recording of a command buffer
 * @cmdbuf: The command buffer, not yet finalized.
 *
 * It may then be submitted any number of times, to any streams at once.
 *
 * Return: 0; -EINVAL if it is finalized already or only checks; -E2BIG if its virtual tensors are
 * too large; -ENOSPC if the handle has too many command buffers; -ENOMEM.
 */
int npu_cmdbuf_finalize(struct npu_cmdbuf *cmdbuf);

/**
 * npu_cmdbuf_workspace_size() - Get the room that a command buffer's virtual tensors need
 * @cmdbuf: A finalized command buffer.
 * @bytes: Receives the size.
 *
 * Return: 0; -EINVAL if @cmdbuf is not finalized.
 */
int npu_cmdbuf_workspace_size(struct npu_cmdbuf *cmdbuf, uint64_t *bytes);

/* ---- Operations ---- */

/**
 * npu_cmdbuf_copy() - Record dst = src
 * @cmdbuf: The command buffer, not yet finalized.
 * @src: Broadcasts to @dst.
 * @dst: Of any type.
 *
 * A float or an f64 receives the value rounded once, to nearest even. An integer receives it
 * rounded towards zero, or its nearest limit if the value does not fit, and 0 for NaN.
 *
 * Either tensor may have any layout, so this is also how a weight is packed to NZ and unpacked.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_copy(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *src,
		    const struct npu_tensor *dst);

/**
 * npu_cmdbuf_fill() - Record setting every element of a tensor
 * @cmdbuf: The command buffer, not yet finalized.
 * @dst: A tensor of any type.
 * @value: Is converted to that type. A value outside the type's range is refused.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_fill(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst, double value);

/**
 * npu_cmdbuf_timestamp() - Record writing the device's monotonic time
 * @cmdbuf: The command buffer, not yet finalized.
 * @dst: One NPU_U64, which receives nanoseconds.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_timestamp(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst);

/*
 * Functions of one or two elements. Each gives NaN if an operand is NaN, but for the comparisons,
 * which then give 0, and for NPU_POW, which follows C's pow().
 */
enum npu_func {
	NPU_IDENTITY = 0,
	NPU_RELU = 1,
	NPU_GELU = 2,
	NPU_GELU_TANH = 3,
	NPU_SIGMOID = 4,
	NPU_SILU = 5,
	NPU_TANH = 6,
	NPU_SQRT = 7,
	NPU_RSQRT = 8,
	NPU_EXP = 9,
	NPU_ERF = 10,
	NPU_LOG = 11,
	NPU_SIN = 12,
	NPU_COS = 13,
	NPU_NEG = 14,
	NPU_ABS = 15,
	/* These take two operands. */
	NPU_ADD = 64,
	NPU_SUB = 65,
	NPU_MUL = 66,
	NPU_DIV = 67,
	NPU_MIN = 68,
	NPU_MAX = 69,
	NPU_POW = 70,
	/* The comparisons give 1 or 0. */
	NPU_EQUAL = 71,
	NPU_LESS = 72,
	NPU_LESS_EQUAL = 73,
};

/**
 * npu_func_operands() - Say how many operands a function takes
 * @func: An &enum npu_func.
 *
 * Return: 1 or 2, or 0 if this release does not know the function.
 */
uint32_t npu_func_operands(uint32_t func);

/* Flags of &struct npu_matmul. */
enum npu_matmul_flags {
	/* The residual is added before the activation, as in a ResNet. */
	NPU_MATMUL_ACTIVATE_LAST = 1 << 0,
};

/**
 * struct npu_matmul - out = activation(alpha * (a @ b) + bias) + beta * residual
 * @size: sizeof this struct.
 * @activation: An &enum npu_func from NPU_IDENTITY to NPU_EXP.
 * @a: Float, [..., m, k]. Transpose it by strides.
 * @b: Float, [..., k, n], in any layout. f16 with bf16 is refused.
 * @out: Float, [..., m, n], its batch dims being those of @a and @b broadcast together.
 * @bias: Optional, float, broadcasts to @out.
 * @residual: Optional, float, broadcasts to @out, and may be @out.
 * @alpha: NULL means 1.
 * @beta: NULL means 1. With 0, @residual is not read.
 * @flags: &enum npu_matmul_flags.
 * @pad: Must be zero.
 */
struct npu_matmul {
	uint32_t size;
	uint32_t activation;
	const struct npu_tensor *a;
	const struct npu_tensor *b;
	const struct npu_tensor *out;
	const struct npu_tensor *bias;
	const struct npu_tensor *residual;
	const float *alpha;
	const float *beta;
	uint32_t flags;
	uint32_t pad;
};

/**
 * npu_cmdbuf_matmul() - Record a matrix product
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_matmul.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_matmul *op);

/**
 * struct npu_quantized_matmul - out = a @ (b * scale) + bias, for a weight of small integers
 * @size: sizeof this struct.
 * @bits: The bits of each signed element of the weight: 8 or 4.
 * @group: How many consecutive rows of the weight share a row of @scale. It is a multiple of 32,
 *	or 0 if all rows do.
 * @pad: Must be zero.
 * @a: Float, [m, k].
 * @b: With 8 bits, NPU_I8 of [k, n]. With 4 bits, NPU_U8 of [ceil(k / 2), n], in which each byte
 *	holds an even row in its low half and the next row in its high half. The product is
 *	fastest if the first dim has stride 1.
 * @scale: Float, [ceil(k / group), n].
 * @bias: Optional, float, broadcasts to @out.
 * @out: Float, [m, n].
 */
struct npu_quantized_matmul {
	uint32_t size;
	uint32_t bits;
	uint32_t group;
	uint32_t pad;
	const struct npu_tensor *a;
	const struct npu_tensor *b;
	const struct npu_tensor *scale;
	const struct npu_tensor *bias;
	const struct npu_tensor *out;
};

/**
 * npu_cmdbuf_quantized_matmul() - Record a matrix product with a weight of 8 or 4 bits
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_quantized_matmul.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_quantized_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_quantized_matmul *op);

/**
 * struct npu_pad - Surround a tensor with a constant
 * @size: sizeof this struct.
 * @flags: Must be zero.
 * @before: Elements to add in front of each dim; negative crops.
 * @after: Elements to add behind each dim; negative crops.
 * @value: Converted by value. One outside the type's range is refused.
 * @src: Any type.
 * @dst: The same type and rank, each dim being before + src + after. It may share the address and
 *	strides of @src if @before is all zero.
 */
struct npu_pad {
	uint32_t size;
	uint32_t flags;
	int64_t before[NPU_MAX_RANK];
	int64_t after[NPU_MAX_RANK];
	double value;
	const struct npu_tensor *src;
	const struct npu_tensor *dst;
};

/**
 * npu_cmdbuf_pad() - Record padding or cropping a tensor
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_pad.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_pad(struct npu_cmdbuf *cmdbuf, const struct npu_pad *op);

/**
 * struct npu_pad_tiling - The shape of a row pad, from npu_pad_rows_tiling()
 * @size: sizeof this struct, set by the caller.
 * @dtype: The element type.
 * @height: The rows.
 * @width: The columns of the source.
 * @valid_width: How many of them hold data.
 * @padded_width: The columns of the result.
 * @tmp_size: Always 0: a row pad needs no temporary space.
 */
struct npu_pad_tiling {
	uint32_t size;
	uint32_t dtype;
	uint64_t height;
	uint64_t width;
	uint64_t valid_width;
	uint64_t padded_width;
	uint64_t tmp_size;
};

/**
 * struct npu_pad_rows - Align the rows of a matrix to 32 bytes, as Ascend C's Pad does
 * @size: sizeof this struct.
 * @left: Columns to add on the left; less than 32 bytes.
 * @right: Columns to add on the right; less than 32 bytes.
 * @value: Converted by value, so 321 is 321.0 in f16. One outside the type's range is refused.
 * @flags: Must be zero.
 * @src: Rank 2, with 16-bit or 32-bit elements.
 * @dst: The same type and height, and the aligned width.
 * @tiling: Optional. It must have been made for @src, and agree with @left and @right.
 * @tmp: Optional, and never touched: a row pad needs no temporary space.
 *
 * If the rows of @src are not aligned, @left + @right must complete the alignment exactly. If they
 * are, @left must be 0 and the last @right columns, at least one, are spare and are overwritten;
 * @dst may then be @src.
 */
struct npu_pad_rows {
	uint32_t size;
	uint16_t left;
	uint16_t right;
	int32_t value;
	uint32_t flags;
	const struct npu_tensor *src;
	const struct npu_tensor *dst;
	const struct npu_pad_tiling *tiling;
	const struct npu_tensor *tmp;
};

/**
 * npu_pad_rows_tmp_size() - Get the temporary space for a row pad, which is none
 * @src: The matrix that will be padded.
 * @least: Receives the least space that works, which is always 0.
 * @most: Receives the most space that helps, which is always 0.
 *
 * A row pad needs no temporary space. The call exists for code that was written for Ascend C's
 * GetPadMaxMinTmpSize.
 *
 * Return: 0; -EINVAL if @src is not of rank 2; -EOPNOTSUPP if its elements are not of 16 or 32
 * bits, or its layout is not ND.
 */
int npu_pad_rows_tmp_size(const struct npu_tensor *src, uint64_t *least, uint64_t *most);

/**
 * npu_pad_rows_tiling() - Describe a row pad, as Ascend C's PadTiling does
 * @src: The matrix that will be padded.
 * @valid_width: How many of its columns hold data.
 * @tmp_size: Is ignored, as a row pad needs no temporary space.
 * @tiling: Receives the description. Set its size first; see &struct npu_pad_tiling.
 *
 * Return: 0; -EINVAL if @valid_width does not suit @src; or an error of npu_pad_rows_tmp_size().
 */
int npu_pad_rows_tiling(const struct npu_tensor *src, uint64_t valid_width, uint64_t tmp_size,
			struct npu_pad_tiling *tiling);

/**
 * npu_cmdbuf_pad_rows() - Record aligning the rows of a matrix to 32 bytes
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_pad_rows.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_pad_rows(struct npu_cmdbuf *cmdbuf, const struct npu_pad_rows *op);

/*
 * The kinds of norm. They differ in what is averaged, for x of [N, C, ...]:
 *
 * mode      reduces                             scale, bias       statistics
 * LAYER     the dims in @axes                   the reduced dims  the other dims
 * RMS       the same, taking the mean as 0      the reduced dims  the other dims
 * BATCH     all but C                           [C]               [C]
 * INSTANCE  all but N and C                     [C]               [N, C]
 * GROUP     those, and each run of C/@groups    [C]               [N, groups]
 *
 * Each of these small tensors may be given with those dims, with dims of 1 added or left out
 * anywhere, or as a plain vector. They may be of any float type.
 */
enum npu_norm_mode {
	NPU_NORM_LAYER = 1,
	NPU_NORM_RMS = 2,
	NPU_NORM_BATCH = 3,
	NPU_NORM_INSTANCE = 4,
	NPU_NORM_GROUP = 5,
};

/* Flags of &struct npu_norm. */
enum npu_norm_flags {
	/* Batch mode computes its statistics. The other modes always do. */
	NPU_NORM_TRAINING = 1 << 0,
};

/**
 * struct npu_norm - y = scale * (x - mean) * inv_std + bias, inv_std being 1 / sqrt(var + epsilon)
 * @size: sizeof this struct.
 * @mode: &enum npu_norm_mode.
 * @flags: &enum npu_norm_flags.
 * @axes: Layer and RMS only: bit i is set if dim i is reduced. 0 means the last dim.
 * @groups: Group mode only: a divisor of C.
 * @epsilon: Taken as it is, even 0.
 * @factor: The weight of this batch in the running statistics (PyTorch's momentum).
 * @pad: Must be zero.
 * @x: Float. If it is empty, nothing is written.
 * @y: Float, with the dims of @x. May be @x.
 * @scale: Optional.
 * @bias: Optional.
 * @mean: Optional output; not for RMS.
 * @inv_std: Optional output.
 * @running_mean: Batch mode only. Inference normalizes with this and @running_var; without them,
 *	@mean and @inv_std are its inputs. In training the four running tensors come all or none.
 * @running_var: See @running_mean.
 * @running_mean_out: (1 - factor) * running_mean + factor * mean. May be @running_mean.
 * @running_var_out: Likewise from the unbiased variance, so one value a channel is refused.
 * @epsilon_tensor: Optional: one float or f64, read by each job instead of @epsilon.
 * @factor_tensor: Optional: the same for @factor.
 */
struct npu_norm {
	uint32_t size;
	uint32_t mode;
	uint32_t flags;
	uint32_t axes;
	uint32_t groups;
	float epsilon;
	float factor;
	uint32_t pad;
	const struct npu_tensor *x;
	const struct npu_tensor *y;
	const struct npu_tensor *scale;
	const struct npu_tensor *bias;
	const struct npu_tensor *mean;
	const struct npu_tensor *inv_std;
	const struct npu_tensor *running_mean;
	const struct npu_tensor *running_var;
	const struct npu_tensor *running_mean_out;
	const struct npu_tensor *running_var_out;
	const struct npu_tensor *epsilon_tensor;
	const struct npu_tensor *factor_tensor;
};

/**
 * npu_cmdbuf_norm() - Record a layer, RMS, batch, instance or group norm
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_norm.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_norm(struct npu_cmdbuf *cmdbuf, const struct npu_norm *op);

/**
 * struct npu_norm_backward - The gradients of a norm in training
 * @size: sizeof this struct.
 * @mode: As in &struct npu_norm.
 * @axes: Likewise.
 * @groups: Likewise.
 * @epsilon: Used only if the statistics are not given.
 * @flags: Must be zero.
 * @x: The forward input.
 * @dy: The gradient of y; float, with the dims of @x.
 * @scale: Optional.
 * @mean: The saved mean; comes with @inv_std, except for RMS.
 * @inv_std: Optional: the saved inverse deviation. Without it the statistics are recomputed.
 * @dx: Output; float, with the dims of @x.
 * @dscale: Optional output, shaped like a scale.
 * @dbias: Optional output, shaped like a bias.
 * @epsilon_tensor: Optional: one float or f64, read by each job instead of @epsilon.
 */
struct npu_norm_backward {
	uint32_t size;
	uint32_t mode;
	uint32_t axes;
	uint32_t groups;
	float epsilon;
	uint32_t flags;
	const struct npu_tensor *x;
	const struct npu_tensor *dy;
	const struct npu_tensor *scale;
	const struct npu_tensor *mean;
	const struct npu_tensor *inv_std;
	const struct npu_tensor *dx;
	const struct npu_tensor *dscale;
	const struct npu_tensor *dbias;
	const struct npu_tensor *epsilon_tensor;
};

/**
 * npu_cmdbuf_norm_backward() - Record computing the gradients of a norm
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_norm_backward.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_norm_backward(struct npu_cmdbuf *cmdbuf, const struct npu_norm_backward *op);

/**
 * struct npu_elementwise - out = func(alpha * a, beta * b)
 * @size: sizeof this struct.
 * @func: &enum npu_func.
 * @a: Float or integer, broadcasts to @out.
 * @b: Likewise. Given exactly if @func takes two operands.
 * @out: May be @a or @b. A comparison may write any float or integer type.
 * @alpha: NULL means 1.
 * @beta: NULL means 1.
 *
 * Float types mix freely. Integer operands all have one type, take no @alpha or @beta, and allow
 * IDENTITY, RELU, NEG, ABS and every function of two operands. Their arithmetic is exact modulo the
 * type's range. Division and negative powers round towards zero, and dividing by 0 gives 0.
 */
struct npu_elementwise {
	uint32_t size;
	uint32_t func;
	const struct npu_tensor *a;
	const struct npu_tensor *b;
	const struct npu_tensor *out;
	const float *alpha;
	const float *beta;
};

/**
 * npu_cmdbuf_elementwise() - Record applying a function to each element
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_elementwise.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_elementwise(struct npu_cmdbuf *cmdbuf, const struct npu_elementwise *op);

/**
 * npu_cmdbuf_select() - Record out = condition ? a : b
 * @cmdbuf: The command buffer, not yet finalized.
 * @condition: NPU_U8, broadcasts to @out. Any value but 0 chooses @a.
 * @a: Of the type of @out, and broadcasts to it.
 * @b: Likewise.
 * @out: Of any type. May be @a or @b.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_select(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *condition,
		      const struct npu_tensor *a, const struct npu_tensor *b,
		      const struct npu_tensor *out);

/**
 * npu_cmdbuf_gather() - Record reading elements at given indices along one dim
 * @cmdbuf: The command buffer, not yet finalized.
 * @axis: The dim. A negative one counts from the end.
 * @src: Of any type.
 * @indices: NPU_I32 or NPU_I64, broadcasts to @dst. A negative index counts from the end.
 * @dst: Has the type and dims of @src, but any extent on @axis.
 *
 * For @axis 0 of a matrix, dst[i][j] = src[indices[i][j]][j]. So indices of [count, 1] pick whole
 * rows. An index that is out of range touches no memory, and fails the job with -EIO.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_gather(struct npu_cmdbuf *cmdbuf, int32_t axis, const struct npu_tensor *src,
		      const struct npu_tensor *indices, const struct npu_tensor *dst);

/**
 * npu_cmdbuf_scatter() - Record writing elements at given indices along one dim
 * @cmdbuf: The command buffer, not yet finalized.
 * @axis: The dim. A negative one counts from the end.
 * @src: Of any type.
 * @indices: NPU_I32 or NPU_I64, broadcasts to @src. A negative index counts from the end.
 * @dst: Has the type and dims of @src, but any extent on @axis. Its other elements are kept.
 *
 * For @axis 0 of a matrix, dst[indices[i][j]][j] = src[i][j]. Of equal indices the last wins. An
 * index that is out of range touches no memory, and fails the job with -EIO.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_scatter(struct npu_cmdbuf *cmdbuf, int32_t axis, const struct npu_tensor *src,
		       const struct npu_tensor *indices, const struct npu_tensor *dst);

/* Flags of &struct npu_sort. */
enum npu_sort_flags {
	NPU_SORT_DESCENDING = 1 << 0,
};

/**
 * struct npu_sort - Put the elements along one dim in order
 * @size: sizeof this struct.
 * @axis: The dim. A negative one counts from the end.
 * @flags: &enum npu_sort_flags.
 * @pad: Must be zero.
 * @x: Of any type.
 * @values: Receives the sorted elements. It has the type and dims of @x, and may be @x.
 * @indices: Receives the place that each had in @x. NPU_I32 or NPU_I64, with the dims of @x.
 *
 * Equal elements keep their order. The two zeros are equal, and NaN is greater than any number.
 */
struct npu_sort {
	uint32_t size;
	int32_t axis;
	uint32_t flags;
	uint32_t pad;
	const struct npu_tensor *x;
	const struct npu_tensor *values;
	const struct npu_tensor *indices;
};

/**
 * npu_cmdbuf_sort() - Record a sort
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_sort.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_sort(struct npu_cmdbuf *cmdbuf, const struct npu_sort *op);

/* What a reduction finds. A NaN is the result of MAX and MIN, and the greatest for ARGMAX. */
enum npu_reduction {
	NPU_REDUCE_SUM = 0,
	/* The mean of integers is rounded towards zero. */
	NPU_REDUCE_MEAN = 1,
	NPU_REDUCE_MAX = 2,
	NPU_REDUCE_MIN = 3,
	/* The index of the first of the greatest elements, or of the last, along one dim. */
	NPU_REDUCE_ARGMAX = 4,
	NPU_REDUCE_ARGMAX_LAST = 5,
};

/**
 * struct npu_reduce - Combine the elements along some dims
 * @size: sizeof this struct.
 * @kind: &enum npu_reduction.
 * @axes: Bit i is set if dim i is reduced.
 * @pad: Must be zero.
 * @x: Float or integer.
 * @out: Has the dims of @x, but 1 on @axes. An index is NPU_I32 or NPU_I64. Otherwise it is float
 *	if @x is, and else any integer type, which receives the low bits of a 64-bit result.
 *
 * Over no elements, a sum is 0, a mean is NaN or an integer 0, a maximum is the lowest value of the
 * type of @x and a minimum the highest. An index of nothing is refused.
 */
struct npu_reduce {
	uint32_t size;
	uint32_t kind;
	uint32_t axes;
	uint32_t pad;
	const struct npu_tensor *x;
	const struct npu_tensor *out;
};

/**
 * npu_cmdbuf_reduce() - Record a sum, mean, maximum, minimum or the index of a maximum
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_reduce.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_reduce(struct npu_cmdbuf *cmdbuf, const struct npu_reduce *op);

/* Flags of &struct npu_softmax. */
enum npu_softmax_flags {
	/* A row with nothing left becomes NaN, as it does in ONNX and PyTorch. */
	NPU_SOFTMAX_EMPTY_IS_NAN = 1 << 0,
};

/**
 * struct npu_softmax - out = softmax(scale * x + mask) along one dim
 * @size: sizeof this struct.
 * @axis: The dim. A negative one counts from the end.
 * @x: Float.
 * @out: Float, with the dims of @x. May be @x.
 * @mask: Optional, float, broadcasts to @x. Minus infinity leaves an element out, and a row with
 *	nothing left becomes zeros.
 * @scale: NULL means 1.
 * @flags: &enum npu_softmax_flags.
 * @pad: Must be zero.
 */
struct npu_softmax {
	uint32_t size;
	int32_t axis;
	const struct npu_tensor *x;
	const struct npu_tensor *out;
	const struct npu_tensor *mask;
	const float *scale;
	uint32_t flags;
	uint32_t pad;
};

/**
 * npu_cmdbuf_softmax() - Record a softmax
 * @cmdbuf: The command buffer, not yet finalized.
 * @op: See &struct npu_softmax.
 *
 * Return: 0, or an error of recording; see npu_cmdbuf_create().
 */
int npu_cmdbuf_softmax(struct npu_cmdbuf *cmdbuf, const struct npu_softmax *op);

/* ---- Streams ---- */

/*
 * A stream's share of the device. Busy streams of low, normal and high priority get its time in the
 * ratio 1:4:16. On a node, high priority needs CAP_SYS_NICE.
 */
enum npu_priority {
	NPU_PRIORITY_NORMAL = 0,
	NPU_PRIORITY_LOW = 1,
	NPU_PRIORITY_HIGH = 2,
};

/**
 * npu_stream_create() - Create a stream
 * @device: The device.
 * @priority: An &enum npu_priority.
 * @stream: Receives the handle, for npu_stream_release().
 *
 * A stream runs its jobs in order, and streams run concurrently. A job that fails poisons its
 * stream: the later jobs are cancelled, and every wait reports that first failure, until
 * npu_stream_reset().
 *
 * Return: 0; -EINVAL for an unknown priority; -EACCES for high priority on a node without
 * CAP_SYS_NICE; -ENOSPC if the handle has too many streams; -ENOMEM; or a system call's errno, such
 * as -EMFILE.
 */
int npu_stream_create(struct npu_device *device, uint32_t priority, struct npu_stream **stream);

/**
 * npu_stream_release() - Wait for a stream's jobs, and release it
 * @stream: The handle, or NULL.
 *
 * To drop the jobs instead, call npu_stream_abort() first.
 */
void npu_stream_release(struct npu_stream *stream);

/**
 * struct npu_binding - The memory of one bound id, for one job
 * @size: sizeof this struct.
 * @inline_size: Without a buffer: how many bytes of @data hold the tensor, which must be an input.
 * @id: The id. One that the command buffer does not use is ignored.
 * @offset: Bytes into @buffer; a multiple of the element size.
 * @data: The inline bytes, such as an epsilon.
 * @buffer: The buffer, or NULL.
 */
struct npu_binding {
	uint32_t size;
	uint32_t inline_size;
	uint64_t id;
	uint64_t offset;
	uint8_t data[NPU_MAX_INLINE];
	struct npu_buffer *buffer;
};

/**
 * struct npu_job - One run of a command buffer
 * @size: sizeof this struct.
 * @flags: Must be zero.
 * @nr_bindings: The length of @bindings.
 * @binding_stride: Bytes from one binding to the next; 0 means the first one's size.
 * @workspace_offset: Bytes into @workspace; a multiple of 8.
 * @workspace_size: The bytes that may be used there; 0 means the rest of the buffer.
 * @cmdbuf: Finalized, and of the stream's device.
 * @bindings: One for each bound id, in any order.
 * @workspace: Room for the virtual tensors, or NULL to use the stream's own.
 */
struct npu_job {
	uint32_t size;
	uint32_t flags;
	uint32_t nr_bindings;
	uint32_t binding_stride;
	uint64_t workspace_offset;
	uint64_t workspace_size;
	struct npu_cmdbuf *cmdbuf;
	const struct npu_binding *bindings;
	struct npu_buffer *workspace;
};

/**
 * npu_stream_submit() - Start a command buffer that has no bound tensors
 * @stream: The stream.
 * @cmdbuf: A finalized command buffer of the stream's device.
 *
 * The call waits only if the stream is full. A failure of the job itself is reported by a later
 * wait.
 *
 * Return: 0; -EINVAL if @cmdbuf is not finalized, belongs to another device handle or needs
 * bindings; -ENOMEM if there is no room for its workspace.
 */
int npu_stream_submit(struct npu_stream *stream, struct npu_cmdbuf *cmdbuf);

/**
 * npu_stream_submit_jobs() - Start several jobs with one system call
 * @stream: The stream.
 * @jobs: The first job; see &struct npu_job.
 * @count: The number of jobs.
 * @stride: The bytes from one job to the next. 0 means the first one's size.
 * @submitted: Always receives how many jobs have started. It may be NULL.
 *
 * If any of the jobs is invalid, none is submitted. Other failures, such as ENOMEM, may come after
 * the first few have started.
 *
 * Return: 0; -EINVAL if a job or a binding is wrong, missing or too small, or if bindings make an
 * output overlap another operand; -EACCES if an output is bound to a read-only buffer; -ENOMEM.
 */
int npu_stream_submit_jobs(struct npu_stream *stream, const struct npu_job *jobs, uint32_t count,
			   uint32_t stride, uint32_t *submitted);

/**
 * npu_stream_upload() - Copy the program's memory to a buffer, in stream order
 * @stream: The stream.
 * @dst: The buffer.
 * @offset: Bytes from the start of @dst.
 * @src: The data. It may be reused as soon as the call returns.
 * @size: The bytes to copy.
 *
 * Return: 0; -EINVAL if the range is not within @dst; -EACCES if @dst is read-only; -ENOMEM.
 */
int npu_stream_upload(struct npu_stream *stream, struct npu_buffer *dst, uint64_t offset,
		      const void *src, uint64_t size);

/**
 * npu_stream_download() - Copy from a buffer to the program's memory, in stream order
 * @stream: The stream.
 * @dst: Where the data goes. It must stay valid until the data is there.
 * @src: The buffer.
 * @offset: Bytes from the start of @src.
 * @size: The bytes to copy.
 *
 * @dst holds the data once a wait or a query has found this point of the stream complete, or a
 * point that is ordered after it. A later upload from @dst sees the data too. If the copy does not
 * succeed, the part that failed is left as it was.
 *
 * Return: 0; -EINVAL if the range is not within @src; -ENOMEM.
 */
int npu_stream_download(struct npu_stream *stream, void *dst, struct npu_buffer *src,
			uint64_t offset, uint64_t size);

/**
 * npu_stream_sync() - Wait for all that has been submitted to a stream
 * @stream: The stream.
 *
 * After a failure, npu_error_message() names the job and the command.
 *
 * Return: 0; -EIO, -ETIMEDOUT or -ECANCELED if a job failed, hung or was cancelled.
 */
int npu_stream_sync(struct npu_stream *stream);

/**
 * npu_stream_wait() - Wait for a stream, with a time limit
 * @stream: The stream.
 * @timeout_ns: The longest wait, or NPU_FOREVER. With 0 the call only asks.
 *
 * Return: As npu_stream_sync(); -ETIME if the limit expires, in which case the work goes on;
 * -EINVAL for any other negative limit.
 */
int npu_stream_wait(struct npu_stream *stream, int64_t timeout_ns);

/**
 * npu_stream_get_fd() - Get a descriptor with which poll() can watch a stream
 * @stream: The stream.
 * @fd: Receives the descriptor, which stays the stream's: do not close it.
 *
 * It becomes readable when a job ends. npu_stream_wait() with a limit of 0 clears that, and says
 * whether all jobs are done.
 *
 * Return: 0, or a system call's errno, such as -EMFILE.
 */
int npu_stream_get_fd(struct npu_stream *stream, int *fd);

/**
 * npu_stream_abort() - Cancel a stream's unfinished jobs, without waiting
 * @stream: The stream.
 *
 * If there are any, that poisons the stream.
 *
 * Return: 0; -ENODEV if the device is lost.
 */
int npu_stream_abort(struct npu_stream *stream);

/**
 * npu_stream_reset() - Wait until a stream is idle, and clear its poison
 * @stream: The stream.
 *
 * Return: 0; -ENODEV if the device is lost.
 */
int npu_stream_reset(struct npu_stream *stream);

/* ---- Events ---- */

/* Flags for npu_event_create(). */
enum npu_event_flags {
	/* Recording takes no time stamp and submits nothing, so it is cheaper. */
	NPU_EVENT_NO_TIMING = 1 << 0,
};

/**
 * npu_event_create() - Create an event
 * @device: The device.
 * @flags: Bits of &enum npu_event_flags.
 * @event: Receives the handle, for npu_event_release().
 *
 * An event marks a point in a stream. One that was never recorded counts as complete.
 *
 * Return: 0; -EINVAL for unknown flags; -ENOMEM.
 */
int npu_event_create(struct npu_device *device, uint32_t flags, struct npu_event **event);

/**
 * npu_event_release() - Release an event
 * @event: The handle, or NULL. Streams that wait for it go on waiting.
 */
void npu_event_release(struct npu_event *event);

/**
 * npu_event_record() - Move an event to the end of all that has been submitted to a stream
 * @event: The event.
 * @stream: A stream of the same device handle.
 *
 * Return: 0; -EINVAL if the two belong to different device handles; -ENOMEM.
 */
int npu_event_record(struct npu_event *event, struct npu_stream *stream);

/**
 * npu_event_wait() - Wait until an event's latest record is complete
 * @event: The event.
 * @timeout_ns: The longest wait, or NPU_FOREVER. With 0 the call only asks.
 *
 * Return: 0; -ETIME if the limit expires; -EIO, -ETIMEDOUT or -ECANCELED if a job failed, hung or
 * was cancelled before the record.
 */
int npu_event_wait(struct npu_event *event, int64_t timeout_ns);

/**
 * npu_stream_wait_event() - Make a stream wait for an event, without blocking the caller
 * @stream: The stream whose later jobs are held.
 * @event: An event of the same device handle. Its latest record counts.
 *
 * If a job before the record fails, the held jobs are cancelled and @stream is poisoned.
 *
 * Return: 0; -EINVAL if the two belong to different device handles; -ENOMEM.
 */
int npu_stream_wait_event(struct npu_stream *stream, struct npu_event *event);

/**
 * npu_event_elapsed() - Get the device time between two events
 * @start: The first event.
 * @end: The second event.
 * @ns: Receives the nanoseconds from @start to @end.
 *
 * Return: 0; -ETIME if either is not yet complete; -EINVAL if either was never recorded or has
 * NPU_EVENT_NO_TIMING; or a failure that npu_event_wait() would give.
 */
int npu_event_elapsed(struct npu_event *start, struct npu_event *end, int64_t *ns);

/**
 * npu_event_export_sync_file() - Get a sync_file that signals when an event is complete
 * @event: The event, on a node.
 * @fd: Receives a new descriptor, close-on-exec, which the caller closes.
 *
 * The sync_file stands for the event's latest record, whatever happens to the event afterwards. It
 * can be polled, or passed to another process or driver. If a job before the event fails, it
 * signals too, and SYNC_IOC_FILE_INFO then gives a negative status. If the event was never
 * recorded, it has signalled already.
 *
 * Return: 0; -EOPNOTSUPP on the embedded device, or with a driver older than 0.2; -EMFILE; -ENOMEM.
 */
int npu_event_export_sync_file(struct npu_event *event, int *fd);

/**
 * npu_stream_wait_sync_file() - Hold a stream's later jobs until a sync_file signals
 * @stream: The stream, on a node.
 * @fd: A sync_file of any process or driver. The caller may close it at once.
 *
 * The call itself does not wait. Unlike an event, a sync_file only orders: the later jobs run even
 * if it signals with an error. If it has not signalled by the device's deadline, the stream fails
 * with -ETIMEDOUT.
 *
 * Return: 0; -EOPNOTSUPP on the embedded device; -EINVAL if @fd is not a sync_file; -ENOMEM.
 */
int npu_stream_wait_sync_file(struct npu_stream *stream, int fd);

/* ---- Faults on demand ---- */

/**
 * npu_fault_arm() - Make the device fail on demand
 * @faults: KIND@N[,...], as in NPU_FAULT, where KIND is error, hang, lost, delay:MS or nomem. It
 *	replaces the faults that this process had, so "" disarms.
 *
 * N counts the process's jobs from 1, starting now. Each upload or download is one job. For nomem,
 * N counts the calls of npu_buffer_create() instead.
 *
 * Return: 0; -EINVAL if @faults is malformed; -ENOMEM.
 */
int npu_fault_arm(const char *faults);

/**
 * npu_fault_status() - Count the faults that were armed, and those that have fired
 * @armed: Receives how many faults were armed.
 * @fired: Receives how many of them have been handed to a device.
 *
 * Return: 0; -EINVAL if NPU_FAULT is malformed.
 */
int npu_fault_status(uint32_t *armed, uint32_t *fired);

/* ---- The sanitizer ---- */

/**
 * npu_sanitizer_count() - Count the mistakes that NPU_SANITIZE has reported
 *
 * A mistake that is made again, or is suppressed, does not count. A child of fork() starts from 0.
 *
 * Return: The number of this process's reports so far.
 */
uint64_t npu_sanitizer_count(void);

/* What a runtime on top of libnpu can tell the sanitizer about its own program's memory. */
enum npu_note {
	/* The program gets this many bytes at the start of a new buffer, and may not expect zeros. */
	NPU_NOTE_DEVICE_MEMORY = 1,
	/* It gets memory from malloc() or the like, which real copies would use while they run. */
	NPU_NOTE_PINNED_MEMORY = 2,
	/* It frees memory of either kind. The runtime has not yet released it. */
	NPU_NOTE_FREED = 3,
	/* It has passed a pointer that may have been freed. */
	NPU_NOTE_USED = 4,
	/* It destroys a small object from malloc(), which the runtime has marked as destroyed. */
	NPU_NOTE_DESTROYED = 5,
};

/**
 * npu_sanitizer_note() - Tell the sanitizer what a runtime's program does with memory
 * @what: An &enum npu_note. An unknown one is ignored.
 * @pointer: The start of the memory or, for NPU_NOTE_USED, any address.
 * @size: The bytes of new memory. Otherwise it is ignored.
 *
 * This and the next two calls are for runtimes that offer a vendor's API, such as the fronts. They
 * do nothing unless NPU_SANITIZE is set.
 *
 * Return: 1 if the sanitizer takes over freed pinned memory or a destroyed object, to keep its
 * address from being used again, and will pass it to free() itself. Otherwise 0.
 */
uint32_t npu_sanitizer_note(uint32_t what, const void *pointer, uint64_t size);

/**
 * npu_sanitizer_stale_handle() - Report that a runtime's program has used a destroyed handle
 * @kind: What the handle stood for, such as "stream".
 */
void npu_sanitizer_stale_handle(const char *kind);

/**
 * npu_sanitizer_ignore_waits() - Hide this thread's waits from the sanitizer
 * @ignore: 1 to start, and 0 to stop.
 *
 * In between, the thread's waits and the waits that it gives to streams work as always, but cure
 * no race. This is for an order that a runtime keeps although its API does not promise it.
 */
void npu_sanitizer_ignore_waits(uint32_t ignore);

#ifdef __cplusplus
}
#endif

#endif /* NPU_H */
