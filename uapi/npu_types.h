/* SPDX-License-Identifier: MIT */
/*
 * The types that the commands, the ioctls and the wire format are built from. They belong to the
 * command set, and follow the rules for change in npu_cmd.h.
 */
#ifndef _UAPI_NPU_TYPES_H
#define _UAPI_NPU_TYPES_H

#include <linux/types.h>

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
 * The tiled layouts need 16-bit elements or f32, a rank of 2 or more, and zero in the last two
 * strides. The slot must hold whole tiles. Padding is written as zeros and never affects a result.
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

#endif /* _UAPI_NPU_TYPES_H */
