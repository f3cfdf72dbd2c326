/* SPDX-License-Identifier: MIT */
#ifndef _UAPI_NPU_CMD_H
#define _UAPI_NPU_CMD_H

#include <linux/types.h>

/**
 * DOC: The command set
 *
 * A command buffer is a sequence of the commands below, back to back, little-endian. Each command
 * is self-contained, and sees all that the commands before it wrote.
 *
 * Rules for change: a command's size never changes, so more fields take a new opcode; padding and
 * unknown flags must be zero, and zero stays the old behaviour; there are no unions; and each
 * addition bumps NPU_CMD_VERSION.
 *
 * Commands name memory by slot. A submit binds each slot to a buffer. Operands that overlap are
 * memory-safe but give unspecified values, except for the in-place use that a command allows,
 * where both operands have the same address, type, dims and strides.
 *
 * "Float" means NPU_DTYPE_F16, NPU_DTYPE_BF16 or NPU_DTYPE_F32. Arithmetic is f32, rounded once to
 * the output's type, to nearest even. An input "broadcasts" to a shape if it has the same rank and
 * each of its dims is equal or 1.
 *
 * A malformed command is refused with EINVAL, a well-formed one that the device cannot run with
 * EOPNOTSUPP, and one beyond a limit with E2BIG.
 */
#define NPU_CMD_VERSION		1

#define NPU_CMD_MAX_RANK	8
/* The edge of an NZ tile, in elements. */
#define NPU_CMD_NZ_TILE		16

/**
 * enum npu_cmd_dtype - Element types
 * @NPU_DTYPE_NONE: Marks an optional tensor as absent. All its other fields must be zero.
 * @NPU_DTYPE_F16: IEEE 754 binary16.
 * @NPU_DTYPE_BF16: The upper half of a binary32.
 * @NPU_DTYPE_F32: IEEE 754 binary32.
 * @NPU_DTYPE_F64: IEEE 754 binary64. Moved, or read as a scalar; never computed with.
 * @NPU_DTYPE_I8: Signed, 8 bits.
 * @NPU_DTYPE_U8: Unsigned, 8 bits: plain bytes.
 * @NPU_DTYPE_I16: Signed, 16 bits.
 * @NPU_DTYPE_U16: Unsigned, 16 bits.
 * @NPU_DTYPE_I32: Signed, 32 bits.
 * @NPU_DTYPE_U32: Unsigned, 32 bits.
 * @NPU_DTYPE_I64: Signed, 64 bits.
 * @NPU_DTYPE_U64: Unsigned, 64 bits.
 */
enum npu_cmd_dtype {
	NPU_DTYPE_NONE = 0,
	NPU_DTYPE_F16 = 1,
	NPU_DTYPE_BF16 = 2,
	NPU_DTYPE_F32 = 3,
	NPU_DTYPE_F64 = 4,
	NPU_DTYPE_I8 = 5,
	NPU_DTYPE_U8 = 6,
	NPU_DTYPE_I16 = 7,
	NPU_DTYPE_U16 = 8,
	NPU_DTYPE_I32 = 9,
	NPU_DTYPE_U32 = 10,
	NPU_DTYPE_I64 = 11,
	NPU_DTYPE_U64 = 12,
};

/**
 * enum npu_cmd_layout - How a tensor's last two dims, R and C, lie in memory
 * @NPU_LAYOUT_ND: By their strides, like all other dims.
 * @NPU_LAYOUT_NZ: As tiles, (ceil(C/16), ceil(R/16), 16, 16): X[r,c] is element
 *	(c/16) * ceil(R/16) * 256 + r * 16 + c % 16.
 * @NPU_LAYOUT_NZ_T: As the NZ form of the transpose, (ceil(R/16), ceil(C/16), 16, 16): X[r,c] is
 *	element (r/16) * ceil(C/16) * 256 + c * 16 + r % 16.
 *
 * The tiled layouts need 16-bit elements, a rank of 2 or more, and zero in the last two strides.
 * The slot must hold whole tiles. Padding is written as zeros and never affects a result.
 */
enum npu_cmd_layout {
	NPU_LAYOUT_ND = 0,
	NPU_LAYOUT_NZ = 1,
	NPU_LAYOUT_NZ_T = 2,
};

/**
 * struct npu_cmd_tensor - An operand
 * @slot: The slot that holds it.
 * @dtype: One of &enum npu_cmd_dtype.
 * @layout: One of &enum npu_cmd_layout. ND unless the command says otherwise.
 * @rank: The number of dims, up to NPU_CMD_MAX_RANK. Rank 0 is one element.
 * @pad: Must be zero.
 * @offset: Bytes from the start of the slot; a multiple of the element size.
 * @dims: Logical extents, outermost first; zero from @rank on. An extent of 0 makes the tensor
 *	empty, and it then needs no memory.
 * @strides: In elements; zero from @rank on. Stride 0 repeats an input. An output must not overlap
 *	itself: sorted by stride, each dim longer than 1 must step over all the dims before it.
 */
struct npu_cmd_tensor {
	__u16 slot;
	__u8 dtype;
	__u8 layout;
	__u8 rank;
	__u8 pad[3];
	__u64 offset;
	__u64 dims[NPU_CMD_MAX_RANK];
	__u64 strides[NPU_CMD_MAX_RANK];
};

/**
 * enum npu_cmd_scalar_kind - Where a scalar comes from
 * @NPU_SCALAR_DEFAULT: The default that the command gives.
 * @NPU_SCALAR_IMMEDIATE: From &npu_cmd_scalar.value.
 * @NPU_SCALAR_TENSOR: From one element of a slot, read when the command runs.
 */
enum npu_cmd_scalar_kind {
	NPU_SCALAR_DEFAULT = 0,
	NPU_SCALAR_IMMEDIATE = 1,
	NPU_SCALAR_TENSOR = 2,
};

/**
 * struct npu_cmd_scalar - A number; the fields that its kind does not use must be zero
 * @slot: The slot that holds the element.
 * @dtype: The element's type: float or NPU_DTYPE_F64.
 * @kind: One of &enum npu_cmd_scalar_kind.
 * @value: The bits of an f32.
 * @offset: Bytes from the start of the slot; a multiple of the element size.
 */
struct npu_cmd_scalar {
	__u16 slot;
	__u8 dtype;
	__u8 kind;
	__u32 value;
	__u64 offset;
};

/**
 * enum npu_cmd_opcode - The commands
 * @NPU_OP_COPY: &struct npu_cmd_copy
 * @NPU_OP_FILL: &struct npu_cmd_fill
 * @NPU_OP_TIMESTAMP: &struct npu_cmd_timestamp
 * @NPU_OP_PAD: &struct npu_cmd_pad
 * @NPU_OP_MATMUL: &struct npu_cmd_matmul
 * @NPU_OP_NORM: &struct npu_cmd_norm
 * @NPU_OP_NORM_BACKWARD: &struct npu_cmd_norm_backward
 * @NPU_OP_ELEMENTWISE: &struct npu_cmd_elementwise
 * @NPU_OP_SOFTMAX: &struct npu_cmd_softmax
 */
enum npu_cmd_opcode {
	NPU_OP_COPY = 1,
	NPU_OP_FILL = 2,
	NPU_OP_TIMESTAMP = 3,
	NPU_OP_PAD = 4,
	NPU_OP_MATMUL = 5,
	NPU_OP_NORM = 6,
	NPU_OP_NORM_BACKWARD = 7,
	NPU_OP_ELEMENTWISE = 8,
	NPU_OP_SOFTMAX = 9,
};

/**
 * struct npu_cmd_header - The start of every command
 * @opcode: One of &enum npu_cmd_opcode.
 * @size: The size of the command's struct, header included.
 */
struct npu_cmd_header {
	__u32 opcode;
	__u32 size;
};

/**
 * struct npu_cmd_copy - dst = src
 * @header: NPU_OP_COPY.
 * @src: Broadcasts to @dst. Any layout; if tiled, its last two dims equal those of @dst.
 * @dst: Any layout. Of the same type as @src, which moves the bits unchanged, or both float.
 */
struct npu_cmd_copy {
	struct npu_cmd_header header;
	struct npu_cmd_tensor src;
	struct npu_cmd_tensor dst;
};

/**
 * struct npu_cmd_fill - Set every element
 * @header: NPU_OP_FILL.
 * @dst: Any type.
 * @value: The bits of one element, zero-extended.
 */
struct npu_cmd_fill {
	struct npu_cmd_header header;
	struct npu_cmd_tensor dst;
	__u64 value;
};

/**
 * struct npu_cmd_timestamp - Write the device's time
 * @header: NPU_OP_TIMESTAMP.
 * @dst: One NPU_DTYPE_U64. It receives nanoseconds on a monotonic clock that all queues of the
 *	device share. The clock's origin is unspecified.
 */
struct npu_cmd_timestamp {
	struct npu_cmd_header header;
	struct npu_cmd_tensor dst;
};

/**
 * struct npu_cmd_pad - dst[i] = src[i - before] where that exists, else value
 * @header: NPU_OP_PAD.
 * @src: Any type.
 * @dst: The same type and rank. Its dims decide how much is added or cropped at each end. It may
 *	share the address and strides of @src if @before is all zero.
 * @before: Elements added in front of each dim; negative crops. Zero from the rank on.
 * @value: The bits of one element, zero-extended.
 */
struct npu_cmd_pad {
	struct npu_cmd_header header;
	struct npu_cmd_tensor src;
	struct npu_cmd_tensor dst;
	__s64 before[NPU_CMD_MAX_RANK];
	__u64 value;
};

/**
 * enum npu_cmd_func - Functions of one element, or of two
 * @NPU_FUNC_IDENTITY: a
 * @NPU_FUNC_RELU: max(a, 0)
 * @NPU_FUNC_GELU: a/2 * (1 + erf(a / sqrt(2)))
 * @NPU_FUNC_GELU_TANH: a/2 * (1 + tanh(sqrt(2/pi) * (a + 0.044715 * a^3)))
 * @NPU_FUNC_SIGMOID: 1 / (1 + exp(-a))
 * @NPU_FUNC_SILU: a * sigmoid(a)
 * @NPU_FUNC_TANH: tanh(a)
 * @NPU_FUNC_SQRT: sqrt(a)
 * @NPU_FUNC_RSQRT: 1 / sqrt(a)
 * @NPU_FUNC_EXP: exp(a)
 * @NPU_FUNC_ADD: a + b. This and the following take two operands.
 * @NPU_FUNC_SUB: a - b
 * @NPU_FUNC_MUL: a * b
 * @NPU_FUNC_DIV: a / b
 * @NPU_FUNC_MIN: min(a, b)
 * @NPU_FUNC_MAX: max(a, b)
 *
 * Every function gives NaN if an operand is NaN.
 */
enum npu_cmd_func {
	NPU_FUNC_IDENTITY = 0,
	NPU_FUNC_RELU = 1,
	NPU_FUNC_GELU = 2,
	NPU_FUNC_GELU_TANH = 3,
	NPU_FUNC_SIGMOID = 4,
	NPU_FUNC_SILU = 5,
	NPU_FUNC_TANH = 6,
	NPU_FUNC_SQRT = 7,
	NPU_FUNC_RSQRT = 8,
	NPU_FUNC_EXP = 9,
	NPU_FUNC_ADD = 64,
	NPU_FUNC_SUB = 65,
	NPU_FUNC_MUL = 66,
	NPU_FUNC_DIV = 67,
	NPU_FUNC_MIN = 68,
	NPU_FUNC_MAX = 69,
};

/**
 * struct npu_cmd_matmul - out = activation(alpha * (a @ b) + bias) + beta * residual
 * @header: NPU_OP_MATMUL.
 * @activation: A one-operand &enum npu_cmd_func.
 * @pad: Must be zero.
 * @alpha: Default 1.
 * @beta: Default 1. If it is 0, @residual is not read.
 * @a: Float, [batch..., m, k]. Its batch dims broadcast to those of @out. Transpose it by strides.
 * @b: Float, [batch..., k, n], any layout. Its batch dims broadcast likewise. One of @a and @b in
 *	f16 with the other in bf16 is refused.
 * @bias: Optional, float, broadcasts to @out.
 * @residual: Optional, float, broadcasts to @out. May be @out itself.
 * @out: Float, [batch..., m, n]. With k = 0 the product is zero.
 */
struct npu_cmd_matmul {
	struct npu_cmd_header header;
	__u32 activation;
	__u32 pad;
	struct npu_cmd_scalar alpha;
	struct npu_cmd_scalar beta;
	struct npu_cmd_tensor a;
	struct npu_cmd_tensor b;
	struct npu_cmd_tensor bias;
	struct npu_cmd_tensor residual;
	struct npu_cmd_tensor out;
};

/* The mean is taken as 0, and neither a mean nor running statistics may be given. */
#define NPU_CMD_NORM_RMS		(1U << 0)
/* Forward only: the statistics are not computed; mean and inv_std are required inputs. */
#define NPU_CMD_NORM_GIVEN_INV_STD	(1U << 1)
/* Forward only: the statistics are not computed; running_mean and running_var are used instead. */
#define NPU_CMD_NORM_GIVEN_RUNNING	(1U << 2)

/**
 * struct npu_cmd_norm - y = scale * (x - mean) * inv_std + bias
 * @header: NPU_OP_NORM.
 * @flags: At most one NPU_CMD_NORM_* flag.
 * @axes: Bit i is set if dim i is reduced. Elements that differ only in those dims form a group.
 *	For [N,C,H,W]: batch norm is 0xd, instance norm 0xc, layer norm 0x8, 0xc or 0xe. Group norm
 *	is 0x1c on the view [N,G,C/G,H,W].
 * @epsilon: inv_std = 1 / sqrt(var + epsilon), var being biased. Default 1e-5. An immediate must
 *	be finite and not negative.
 * @factor: The weight of this batch in the running statistics. Default 0.1.
 * @x: Float. If it is empty, nothing at all is written.
 * @scale: Optional, float, broadcasts to @x.
 * @bias: Optional, float, broadcasts to @x.
 * @y: Float, with the dims of @x. May be @x itself.
 * @mean: Optional output. Like all statistics it is float, with the dims of @x but 1 on @axes.
 * @inv_std: Optional output.
 * @running_mean: Optional input. Without a flag, the four running tensors come all or none.
 * @running_var: Optional input.
 * @running_mean_out: (1 - factor) * running_mean + factor * mean. May be @running_mean itself.
 *	Absent with any flag.
 * @running_var_out: Likewise, from the unbiased variance; groups of one element are refused.
 */
struct npu_cmd_norm {
	struct npu_cmd_header header;
	__u32 flags;
	__u32 axes;
	struct npu_cmd_scalar epsilon;
	struct npu_cmd_scalar factor;
	struct npu_cmd_tensor x;
	struct npu_cmd_tensor scale;
	struct npu_cmd_tensor bias;
	struct npu_cmd_tensor y;
	struct npu_cmd_tensor mean;
	struct npu_cmd_tensor inv_std;
	struct npu_cmd_tensor running_mean;
	struct npu_cmd_tensor running_var;
	struct npu_cmd_tensor running_mean_out;
	struct npu_cmd_tensor running_var_out;
};

/**
 * struct npu_cmd_norm_backward - The gradients of a norm that computed its statistics
 * @header: NPU_OP_NORM_BACKWARD.
 * @flags: 0 or NPU_CMD_NORM_RMS.
 * @axes: As in &struct npu_cmd_norm.
 * @epsilon: Used only when the statistics are recomputed. Default 1e-5.
 * @x: Float: the forward input.
 * @dy: Float, with the dims of @x.
 * @scale: Optional, float, broadcasts to @x.
 * @mean: As the forward command saved it. Present exactly if @inv_std is, except for RMS.
 * @inv_std: As the forward command saved it. If absent, the statistics are recomputed.
 * @dx: Float, with the dims of @x. With h = (x - mean) * inv_std and g = dy * scale, it receives
 *	inv_std * (g - avg(g) - h * avg(g * h)), averaged over the group. RMS drops avg(g).
 * @dscale: Optional, float, each dim that of @x or 1: dy * h, summed over the dims that are 1. A
 *	sum over nothing is zero.
 * @dbias: Optional: dy, summed likewise. If both are present their dims are equal.
 *
 * Without @inv_std, summing more than 2^16 parameters over more than 2^17 groups is E2BIG.
 */
struct npu_cmd_norm_backward {
	struct npu_cmd_header header;
	__u32 flags;
	__u32 axes;
	struct npu_cmd_scalar epsilon;
	struct npu_cmd_tensor x;
	struct npu_cmd_tensor dy;
	struct npu_cmd_tensor scale;
	struct npu_cmd_tensor mean;
	struct npu_cmd_tensor inv_std;
	struct npu_cmd_tensor dx;
	struct npu_cmd_tensor dscale;
	struct npu_cmd_tensor dbias;
};

/**
 * struct npu_cmd_elementwise - out = func(alpha * a, beta * b)
 * @header: NPU_OP_ELEMENTWISE.
 * @func: One of &enum npu_cmd_func.
 * @pad: Must be zero.
 * @alpha: Default 1.
 * @beta: Default 1.
 * @a: Float, broadcasts to @out.
 * @b: Float, broadcasts to @out. Present exactly if @func takes two operands.
 * @out: Float. May be @a or @b itself.
 */
struct npu_cmd_elementwise {
	struct npu_cmd_header header;
	__u32 func;
	__u32 pad;
	struct npu_cmd_scalar alpha;
	struct npu_cmd_scalar beta;
	struct npu_cmd_tensor a;
	struct npu_cmd_tensor b;
	struct npu_cmd_tensor out;
};

/**
 * struct npu_cmd_softmax - out = softmax(scale * x + mask) along one dim
 * @header: NPU_OP_SOFTMAX.
 * @axis: The dim; less than the rank.
 * @pad: Must be zero.
 * @scale: Default 1.
 * @x: Float.
 * @mask: Optional, float, broadcasts to @x. Minus infinity leaves an element out, whatever @x holds
 *	there. A row with nothing left in it becomes zeros.
 * @out: Float, with the dims of @x. May be @x itself.
 */
struct npu_cmd_softmax {
	struct npu_cmd_header header;
	__u32 axis;
	__u32 pad;
	struct npu_cmd_scalar scale;
	struct npu_cmd_tensor x;
	struct npu_cmd_tensor mask;
	struct npu_cmd_tensor out;
};

/**
 * enum npu_isa - The instruction set that a device computes with
 * @NPU_ISA_GENERIC: Portable C. Its last bits may differ from the others', which all agree.
 * @NPU_ISA_AVX2: AVX2, FMA and F16C.
 * @NPU_ISA_AVX512: AVX-512 F, BW, DQ and VL.
 * @NPU_ISA_NEON: arm64 Advanced SIMD.
 */
enum npu_isa {
	NPU_ISA_GENERIC = 0,
	NPU_ISA_AVX2 = 1,
	NPU_ISA_AVX512 = 2,
	NPU_ISA_NEON = 3,
};

/**
 * enum npu_cmd_priority - A queue's share of the device
 * @NPU_QUEUE_NORMAL: Weight 4.
 * @NPU_QUEUE_LOW: Weight 1.
 * @NPU_QUEUE_HIGH: Weight 16.
 *
 * Busy queues get device time in proportion to their weights, so none starves.
 */
enum npu_cmd_priority {
	NPU_QUEUE_NORMAL = 0,
	NPU_QUEUE_LOW = 1,
	NPU_QUEUE_HIGH = 2,
};

/**
 * enum npu_cmd_fault - A fault that the device stages when a job's turn comes
 * @NPU_FAULT_NONE: The job runs.
 * @NPU_FAULT_ERROR: The job fails with EIO at its first command.
 * @NPU_FAULT_HANG: The job makes no progress, until the time-out ends it with ETIMEDOUT.
 * @NPU_FAULT_LOST: The job ends with ENODEV, and the device is lost to its submitter alone.
 * @NPU_FAULT_DELAY: The job is slow: it reports progress for a given time, and then runs.
 */
enum npu_cmd_fault {
	NPU_FAULT_NONE = 0,
	NPU_FAULT_ERROR = 1,
	NPU_FAULT_HANG = 2,
	NPU_FAULT_LOST = 3,
	NPU_FAULT_DELAY = 4,
};

#endif /* _UAPI_NPU_CMD_H */
