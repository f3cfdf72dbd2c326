/* SPDX-License-Identifier: MIT */
#ifndef _UAPI_NPU_CMD_H
#define _UAPI_NPU_CMD_H

#include <linux/types.h>

#include "npu_types.h"

/**
 * DOC: The command set
 *
 * A command buffer is a sequence of the commands below, back to back, little-endian. Each command
 * is self-contained, and sees all that the commands before it wrote.
 *
 * Rules for change: a command's size never changes, so more fields take a new opcode; padding and
 * unknown flags must be zero, and zero stays the old behaviour; there are no unions; and each
 * release that adds anything has a higher NPU_CMD_VERSION.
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
 * EOPNOTSUPP, and one beyond a limit with E2BIG. A command that finds a fault in its data while it
 * runs fails its job with EIO, and leaves unspecified values in its outputs.
 *
 * Version 2 added the opcodes from NPU_OP_GATHER on, the functions from NPU_FUNC_ERF and from
 * NPU_FUNC_POW on, elementwise arithmetic on integers, conversions other than among floats, tiled
 * layouts of f32, NPU_CMD_MATMUL_ACTIVATE_LAST and NPU_CMD_SOFTMAX_EMPTY_IS_NAN.
 */
#define NPU_CMD_VERSION		2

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
 * @NPU_OP_GATHER: &struct npu_cmd_indexed_copy
 * @NPU_OP_SCATTER: &struct npu_cmd_indexed_copy
 * @NPU_OP_SORT: &struct npu_cmd_sort
 * @NPU_OP_REDUCE: &struct npu_cmd_reduce
 * @NPU_OP_SELECT: &struct npu_cmd_select
 * @NPU_OP_QUANTIZED_MATMUL: &struct npu_cmd_quantized_matmul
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
	NPU_OP_GATHER = 10,
	NPU_OP_SCATTER = 11,
	NPU_OP_SORT = 12,
	NPU_OP_REDUCE = 13,
	NPU_OP_SELECT = 14,
	NPU_OP_QUANTIZED_MATMUL = 15,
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
 * @dst: Any layout and type. If that is the type of @src, the bits move unchanged. Otherwise a float
 *	or f64 receives the value rounded once, to nearest even. An integer receives it rounded
 *	towards zero, its nearest limit if that does not fit, and 0 for NaN.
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
 * @NPU_FUNC_ERF: erf(a)
 * @NPU_FUNC_LOG: The natural logarithm of a.
 * @NPU_FUNC_SIN: sin(a)
 * @NPU_FUNC_COS: cos(a)
 * @NPU_FUNC_NEG: -a
 * @NPU_FUNC_ABS: |a|
 * @NPU_FUNC_ADD: a + b. This and the following take two operands.
 * @NPU_FUNC_SUB: a - b
 * @NPU_FUNC_MUL: a * b
 * @NPU_FUNC_DIV: a / b
 * @NPU_FUNC_MIN: min(a, b)
 * @NPU_FUNC_MAX: max(a, b)
 * @NPU_FUNC_POW: a to the power of b, with the special cases of C's pow().
 * @NPU_FUNC_EQUAL: 1 if a == b, else 0.
 * @NPU_FUNC_LESS: 1 if a < b, else 0.
 * @NPU_FUNC_LESS_EQUAL: 1 if a <= b, else 0.
 *
 * But for the last four, every function gives NaN if an operand is NaN.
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
	NPU_FUNC_ERF = 10,
	NPU_FUNC_LOG = 11,
	NPU_FUNC_SIN = 12,
	NPU_FUNC_COS = 13,
	NPU_FUNC_NEG = 14,
	NPU_FUNC_ABS = 15,
	NPU_FUNC_ADD = 64,
	NPU_FUNC_SUB = 65,
	NPU_FUNC_MUL = 66,
	NPU_FUNC_DIV = 67,
	NPU_FUNC_MIN = 68,
	NPU_FUNC_MAX = 69,
	NPU_FUNC_POW = 70,
	NPU_FUNC_EQUAL = 71,
	NPU_FUNC_LESS = 72,
	NPU_FUNC_LESS_EQUAL = 73,
};

/* Since version 2: out = activation(alpha * (a @ b) + bias + beta * residual). */
#define NPU_CMD_MATMUL_ACTIVATE_LAST	(1U << 0)

/**
 * struct npu_cmd_matmul - out = activation(alpha * (a @ b) + bias) + beta * residual
 * @header: NPU_OP_MATMUL.
 * @activation: An &enum npu_cmd_func from NPU_FUNC_IDENTITY to NPU_FUNC_EXP.
 * @pad: Flags: 0, or NPU_CMD_MATMUL_ACTIVATE_LAST. It keeps the name that it had in version 1.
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
 * @a: Float or integer, broadcasts to @out.
 * @b: Likewise. Present exactly if @func takes two operands.
 * @out: May be @a or @b itself. A comparison may write any float or integer type.
 *
 * Float types mix freely. Integer operands all have one type, leave @alpha and @beta at their
 * defaults, and allow IDENTITY, RELU, NEG, ABS and every function of two operands. Their arithmetic
 * is exact modulo the type's range. Division and negative powers round towards zero, and dividing
 * by 0 gives 0.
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

#define NPU_CMD_SOFTMAX_EMPTY_IS_NAN	(1U << 0)

/**
 * struct npu_cmd_softmax - out = softmax(scale * x + mask) along one dim
 * @header: NPU_OP_SOFTMAX.
 * @axis: The dim; less than the rank.
 * @pad: Flags: 0, or NPU_CMD_SOFTMAX_EMPTY_IS_NAN. It keeps the name that it had in version 1.
 * @scale: Default 1.
 * @x: Float.
 * @mask: Optional, float, broadcasts to @x. Minus infinity leaves an element out, whatever @x holds
 *	there. A row with nothing left in it becomes zeros, or with the flag, NaN.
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
 * struct npu_cmd_indexed_copy - Copy elements from or to given indices along one dim
 * @header: NPU_OP_GATHER or NPU_OP_SCATTER.
 * @axis: The dim; less than the rank.
 * @pad: Must be zero.
 * @src: Any type.
 * @indices: NPU_DTYPE_I32 or NPU_DTYPE_I64. It broadcasts to @dst in a gather, and to @src in a
 *	scatter. A negative index counts from the end.
 * @dst: Has the type and dims of @src, but any extent on @axis.
 *
 * For @axis 0 of a matrix, a gather does dst[i][j] = src[indices[i][j]][j]. A scatter does
 * dst[indices[i][j]][j] = src[i][j], in the order of i, and keeps the other elements of @dst. An
 * index that is out of range touches no memory and fails the job.
 */
struct npu_cmd_indexed_copy {
	struct npu_cmd_header header;
	__u32 axis;
	__u32 pad;
	struct npu_cmd_tensor src;
	struct npu_cmd_tensor indices;
	struct npu_cmd_tensor dst;
};

#define NPU_CMD_SORT_DESCENDING		(1U << 0)

/**
 * struct npu_cmd_sort - Put the elements along one dim in order
 * @header: NPU_OP_SORT.
 * @axis: The dim; less than the rank.
 * @flags: 0 or NPU_CMD_SORT_DESCENDING.
 * @x: Any type.
 * @values: Receives the sorted elements. It has the type and dims of @x, and may be @x itself.
 * @indices: Receives the place that each had in @x. NPU_DTYPE_I32 or NPU_DTYPE_I64, with the dims
 *	of @x.
 *
 * Equal elements keep their order. The two zeros are equal, and NaN is greater than any number.
 */
struct npu_cmd_sort {
	struct npu_cmd_header header;
	__u32 axis;
	__u32 flags;
	struct npu_cmd_tensor x;
	struct npu_cmd_tensor values;
	struct npu_cmd_tensor indices;
};

/**
 * enum npu_cmd_reduction - What a reduction finds
 * @NPU_CMD_REDUCE_SUM: The sum, which for no elements is 0.
 * @NPU_CMD_REDUCE_MEAN: The mean, which for no elements is NaN, or 0 for integers. That of integers
 *	is rounded towards zero.
 * @NPU_CMD_REDUCE_MAX: The maximum, or NaN if there is one. For no elements it is the lowest value
 *	of their type.
 * @NPU_CMD_REDUCE_MIN: The minimum, likewise.
 * @NPU_CMD_REDUCE_ARGMAX: The index of the first of the greatest elements, in the order of a sort.
 *	Exactly one dim is reduced, and it is not empty.
 * @NPU_CMD_REDUCE_ARGMAX_LAST: The index of the last of them.
 */
enum npu_cmd_reduction {
	NPU_CMD_REDUCE_SUM = 0,
	NPU_CMD_REDUCE_MEAN = 1,
	NPU_CMD_REDUCE_MAX = 2,
	NPU_CMD_REDUCE_MIN = 3,
	NPU_CMD_REDUCE_ARGMAX = 4,
	NPU_CMD_REDUCE_ARGMAX_LAST = 5,
};

/**
 * struct npu_cmd_reduce - Combine the elements along some dims
 * @header: NPU_OP_REDUCE.
 * @kind: One of &enum npu_cmd_reduction.
 * @axes: Bit i is set if dim i is reduced.
 * @x: Float or integer.
 * @out: Has the dims of @x, but 1 on @axes. An index is NPU_DTYPE_I32 or NPU_DTYPE_I64. Otherwise
 *	it is float if @x is, and else any integer type, which receives the low bits of a 64-bit
 *	result.
 */
struct npu_cmd_reduce {
	struct npu_cmd_header header;
	__u32 kind;
	__u32 axes;
	struct npu_cmd_tensor x;
	struct npu_cmd_tensor out;
};

/**
 * struct npu_cmd_select - out = condition ? a : b
 * @header: NPU_OP_SELECT.
 * @condition: NPU_DTYPE_U8, broadcasts to @out. Any value but 0 chooses @a.
 * @a: Of the type of @out, and broadcasts to it.
 * @b: Likewise.
 * @out: Any type. May be @a or @b itself.
 */
struct npu_cmd_select {
	struct npu_cmd_header header;
	struct npu_cmd_tensor condition;
	struct npu_cmd_tensor a;
	struct npu_cmd_tensor b;
	struct npu_cmd_tensor out;
};

/**
 * struct npu_cmd_quantized_matmul - out = a @ (b * scale) + bias, for a weight of small integers
 * @header: NPU_OP_QUANTIZED_MATMUL.
 * @bits: The bits of each signed element of the weight: 8 or 4.
 * @group: How many consecutive rows of the weight share a row of @scale. It is a multiple of 32,
 *	or 0 if all rows do.
 * @a: Float, [m, k].
 * @b: With 8 bits, NPU_DTYPE_I8 of [k, n]. With 4 bits, NPU_DTYPE_U8 of [ceil(k / 2), n], in which
 *	each byte holds an even row in its low half and the next row in its high half.
 * @scale: Float, [ceil(k / group), n], or [1, n] if @group is 0.
 * @bias: Optional, float, broadcasts to @out.
 * @out: Float, [m, n].
 */
struct npu_cmd_quantized_matmul {
	struct npu_cmd_header header;
	__u32 bits;
	__u32 group;
	struct npu_cmd_tensor a;
	struct npu_cmd_tensor b;
	struct npu_cmd_tensor scale;
	struct npu_cmd_tensor bias;
	struct npu_cmd_tensor out;
};

#endif /* _UAPI_NPU_CMD_H */
