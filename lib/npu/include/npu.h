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
 * A function that returns int gives 0, or minus one of these, and sets npu_error_message():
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
 * Opening a device or creating a stream may also pass on a system call's errno, such as EMFILE.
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
	/* A time limit that never expires. */
	NPU_FOREVER = -1,
};

/* The library's version, such as "1.0.0". */
const char *npu_version(void);

/* Why this thread's last failed call failed; "" if none has. Valid until the next one fails. */
const char *npu_error_message(void);

/* ---- Element types ---- */

/* F16, BF16 and F32 are the "float" types, which operations compute with. */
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

/* The bytes of one element, or 0 for an unknown type. */
size_t npu_dtype_size(uint32_t dtype);

/* A name such as "f16", or NULL for an unknown type. */
const char *npu_dtype_name(uint32_t dtype);

/* Conversions on the host. They round as the device does, to nearest even. */
uint16_t npu_f16_from_float(float value);
float npu_f16_to_float(uint16_t bits);
uint16_t npu_bf16_from_float(float value);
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

/* Copy the name of device @index: the nodes in order, then "embedded". -ENOENT past the last. */
int npu_device_list(uint32_t index, char *name, size_t name_size);

/* @options may be NULL. */
int npu_device_open(const struct npu_device_options *options, struct npu_device **device);
void npu_device_release(struct npu_device *device);
int npu_device_get_info(struct npu_device *device, struct npu_device_info *info);

/* npu_stream_sync() on every stream, reporting the first failure. */
int npu_device_sync(struct npu_device *device);

/* ---- Buffers ---- */

enum npu_buffer_flags {
	/* npu_buffer_export() may be used. */
	NPU_BUFFER_SHAREABLE = 1 << 0,
};

/* The memory is zeroed, aligned to 256 bytes or more, mapped and coherent. @size may be 0. */
int npu_buffer_create(struct npu_device *device, uint64_t size, uint32_t flags,
		      struct npu_buffer **buffer);

/* The caller's pointers into it die at once; command buffers and jobs keep the memory. */
void npu_buffer_release(struct npu_buffer *buffer);

void *npu_buffer_data(const struct npu_buffer *buffer);
uint64_t npu_buffer_size(const struct npu_buffer *buffer);

/*
 * Find the unreleased buffer that @pointer points into, without taking a reference; an empty buffer
 * is found by its own address. -ENOENT if there is none, as for ordinary host memory.
 */
int npu_buffer_find(struct npu_device *device, const void *pointer, struct npu_buffer **buffer,
		    uint64_t *offset);

/* A new dma-buf, for the caller to close. The embedded device gives a sealed memfd instead. */
int npu_buffer_export(struct npu_buffer *buffer, int *fd);

/* Import all of a dma-buf; @fd stays the caller's. If it is read-only, so is the buffer. */
int npu_buffer_import(struct npu_device *device, int fd, struct npu_buffer **buffer);

/* ---- Tensors ---- */

/* The tiled layouts hold 16-bit matrices [..., R, C], padded to multiples of 16. */
enum npu_layout {
	NPU_ND = 0,
	/* (ceil(C/16), ceil(R/16), 16, 16) */
	NPU_NZ = 1,
	/* The NZ form of the transpose: (ceil(R/16), ceil(C/16), 16, 16). The dims stay [R, C]. */
	NPU_NZ_TRANSPOSED = 2,
};

enum npu_storage {
	/* In @buffer. */
	NPU_STORAGE_BUFFER = 0,
	/* Wherever each job binds @id. */
	NPU_STORAGE_BOUND = 1,
	/* In the workspace, known by @id. It must be written before it is read. */
	NPU_STORAGE_VIRTUAL = 2,
};

enum npu_tensor_flags {
	/* @strides are given. Without it the tensor is dense, in C order. */
	NPU_TENSOR_STRIDED = 1 << 0,
	/*
	 * This is another look at the memory of @id, with its own dims, strides and offset. Without
	 * it, all uses of an id must agree. A view of a virtual tensor must lie within that tensor,
	 * which must have been written already.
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

/* The bytes from the tensor's first element to the end of its last, NZ padding included. */
int npu_tensor_bytes(const struct npu_tensor *tensor, uint64_t *bytes);

/* ---- Command buffers ---- */

enum npu_cmdbuf_flags {
	/*
	 * Record nothing, and only say whether each operation would be accepted. The tensors'
	 * storage, id and buffer are ignored. Such a command buffer cannot be finalized.
	 */
	NPU_CMDBUF_CHECK_ONLY = 1 << 0,
};

/* Operations run in the order recorded. One that is refused leaves the command buffer as it was. */
int npu_cmdbuf_create(struct npu_device *device, uint32_t flags, struct npu_cmdbuf **cmdbuf);
void npu_cmdbuf_release(struct npu_cmdbuf *cmdbuf);

/* End the recording. It may then be submitted any number of times, to any streams at once. */
int npu_cmdbuf_finalize(struct npu_cmdbuf *cmdbuf);

/* The bytes that the virtual tensors of a finalized command buffer need. */
int npu_cmdbuf_workspace_size(struct npu_cmdbuf *cmdbuf, uint64_t *bytes);

/* ---- Operations ---- */

/*
 * dst = src, which broadcasts. The types are equal, or both float. Either may have any layout, so
 * this packs and unpacks NZ.
 */
int npu_cmdbuf_copy(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *src,
		    const struct npu_tensor *dst);

/* Set every element to @value, converted by value. One outside the type's range is refused. */
int npu_cmdbuf_fill(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst, double value);

/* Write the device's monotonic time, in nanoseconds, to one NPU_U64. */
int npu_cmdbuf_timestamp(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst);

/* Every function gives NaN if an operand is NaN. */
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
	/* These take two operands. */
	NPU_ADD = 64,
	NPU_SUB = 65,
	NPU_MUL = 66,
	NPU_DIV = 67,
	NPU_MIN = 68,
	NPU_MAX = 69,
};

/**
 * struct npu_matmul - out = activation(alpha * (a @ b) + bias) + beta * residual
 * @size: sizeof this struct.
 * @activation: A one-operand &enum npu_func.
 * @a: Float, [..., m, k]. Transpose it by strides.
 * @b: Float, [..., k, n], in any layout. f16 with bf16 is refused.
 * @out: Float, [..., m, n], its batch dims being those of @a and @b broadcast together.
 * @bias: Optional, float, broadcasts to @out.
 * @residual: Optional, float, broadcasts to @out, and may be @out.
 * @alpha: NULL means 1.
 * @beta: NULL means 1. With 0, @residual is not read.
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
};

int npu_cmdbuf_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_matmul *op);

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

int npu_cmdbuf_pad(struct npu_cmdbuf *cmdbuf, const struct npu_pad *op);

/**
 * struct npu_pad_tiling - The plan of a row pad, from npu_pad_rows_tiling()
 * @size: sizeof this struct, set by the caller.
 * @dtype: The element type.
 * @height: The rows.
 * @width: The columns of the source.
 * @valid_width: How many of them hold data.
 * @padded_width: The columns of the result.
 * @tmp_size: The bytes of temporary space that the plan uses.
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
 * @tmp: Optional: the caller's temporary space, of at least the tiling's tmp_size. Without it the
 *	library provides what is needed.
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

/* The least temporary space with which a row pad of @src works, and the most that helps. */
int npu_pad_rows_tmp_size(const struct npu_tensor *src, uint64_t *least, uint64_t *most);

/* Plan a row pad of @src, of which @valid_width columns hold data, within @tmp_size bytes. */
int npu_pad_rows_tiling(const struct npu_tensor *src, uint64_t valid_width, uint64_t tmp_size,
			struct npu_pad_tiling *tiling);

int npu_cmdbuf_pad_rows(struct npu_cmdbuf *cmdbuf, const struct npu_pad_rows *op);

/*
 * What is averaged, for x of [N, C, ...]:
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
 * @x: Float. If it is empty, nothing is written. A spread above about 1e17 overflows the variance.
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

int npu_cmdbuf_norm_backward(struct npu_cmdbuf *cmdbuf, const struct npu_norm_backward *op);

/**
 * struct npu_elementwise - out = func(alpha * a, beta * b)
 * @size: sizeof this struct.
 * @func: &enum npu_func.
 * @a: Float, broadcasts to @out.
 * @b: Likewise. Given exactly if @func takes two operands.
 * @out: Float. May be @a or @b.
 * @alpha: NULL means 1.
 * @beta: NULL means 1.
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

int npu_cmdbuf_elementwise(struct npu_cmdbuf *cmdbuf, const struct npu_elementwise *op);

/**
 * struct npu_softmax - out = softmax(scale * x + mask) along one dim
 * @size: sizeof this struct.
 * @axis: The dim. A negative one counts from the end.
 * @x: Float.
 * @out: Float, with the dims of @x. May be @x.
 * @mask: Optional, float, broadcasts to @x. Minus infinity leaves an element out, and a row with
 *	nothing left becomes zeros.
 * @scale: NULL means 1.
 */
struct npu_softmax {
	uint32_t size;
	int32_t axis;
	const struct npu_tensor *x;
	const struct npu_tensor *out;
	const struct npu_tensor *mask;
	const float *scale;
};

int npu_cmdbuf_softmax(struct npu_cmdbuf *cmdbuf, const struct npu_softmax *op);

/* ---- Streams ---- */

/* Busy streams share the device 1:4:16. On a node, high priority needs CAP_SYS_NICE. */
enum npu_priority {
	NPU_PRIORITY_NORMAL = 0,
	NPU_PRIORITY_LOW = 1,
	NPU_PRIORITY_HIGH = 2,
};

/*
 * A stream runs its jobs in order, and streams run concurrently. A job that fails poisons its
 * stream: later jobs are cancelled, and every wait reports that first failure, until a reset.
 */
int npu_stream_create(struct npu_device *device, uint32_t priority, struct npu_stream **stream);

/* Waits for its jobs first. Call npu_stream_abort() before it to drop them instead. */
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

/* Start a command buffer that has no bound tensors. It waits only if the stream is full. */
int npu_stream_submit(struct npu_stream *stream, struct npu_cmdbuf *cmdbuf);

/*
 * Start @count jobs, @stride bytes apart (0 means the first one's size), with one system call. If
 * any of them is invalid, none is submitted. Other failures, such as ENOMEM, may come after the
 * first few have started; @submitted, which may be NULL, is always set to how many have.
 */
int npu_stream_submit_jobs(struct npu_stream *stream, const struct npu_job *jobs, uint32_t count,
			   uint32_t stride, uint32_t *submitted);

/* Copy host memory to a buffer, in stream order. @src may be reused as soon as the call returns. */
int npu_stream_upload(struct npu_stream *stream, struct npu_buffer *dst, uint64_t offset,
		      const void *src, uint64_t size);

/*
 * Copy from a buffer to host memory, in stream order. @dst must stay valid, and holds the data once
 * a wait or query has found this point, or one ordered after it, complete. A later upload from it
 * sees the data too. If the copy does not succeed, the part that failed is left as it was.
 */
int npu_stream_download(struct npu_stream *stream, void *dst, struct npu_buffer *src,
			uint64_t offset, uint64_t size);

/* Wait for all that was submitted so far. A failure's message names the job and the command. */
int npu_stream_sync(struct npu_stream *stream);

/* The same for at most @timeout_ns, or NPU_FOREVER; -ETIME if it expires. 0 only asks. */
int npu_stream_wait(struct npu_stream *stream, int64_t timeout_ns);

/*
 * A descriptor for poll(), which stays the stream's. It becomes readable when a job ends.
 * npu_stream_wait(stream, 0) clears that, and says whether all is done.
 */
int npu_stream_get_fd(struct npu_stream *stream, int *fd);

/* Cancel the unfinished jobs, without waiting. If there are any, that poisons the stream. */
int npu_stream_abort(struct npu_stream *stream);

/* Wait until the stream is idle, and clear its poison. */
int npu_stream_reset(struct npu_stream *stream);

/* ---- Events ---- */

enum npu_event_flags {
	/* Recording takes no time stamp and submits nothing, so it is cheaper. */
	NPU_EVENT_NO_TIMING = 1 << 0,
};

/* An event is a point in a stream. One that was never recorded is complete. */
int npu_event_create(struct npu_device *device, uint32_t flags, struct npu_event **event);
void npu_event_release(struct npu_event *event);

/* Move the event to the end of all that was submitted to @stream so far. */
int npu_event_record(struct npu_event *event, struct npu_stream *stream);

/* As npu_stream_wait(), up to the event's latest record. */
int npu_event_wait(struct npu_event *event, int64_t timeout_ns);

/*
 * Hold the later jobs of @stream until the event's latest record is complete, without blocking the
 * caller. If a job before the record fails, they are cancelled and @stream is poisoned.
 */
int npu_stream_wait_event(struct npu_stream *stream, struct npu_event *event);

/* Device time from @start to @end. -ETIME if either is not yet complete. */
int npu_event_elapsed(struct npu_event *start, struct npu_event *end, int64_t *ns);

/* ---- Faults on demand ---- */

/*
 * Replace this process's faults with @faults, spelled as NPU_FAULT is: KIND@N[,...], where KIND is
 * error, hang, lost, delay:MS or nomem. N counts from 1, from now, the process's jobs (each upload
 * or download is one), or for nomem its calls of npu_buffer_create(). "" disarms.
 */
int npu_fault_arm(const char *faults);

/* How many faults were armed, and how many of them have been handed to a device. */
int npu_fault_status(uint32_t *armed, uint32_t *fired);

#ifdef __cplusplus
}
#endif

#endif /* NPU_H */
