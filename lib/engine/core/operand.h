/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The geometry of a tensor as a command carries it. */
#ifndef NPU_ENGINE_OPERAND_H
#define NPU_ENGINE_OPERAND_H

#include "dtype.h"

NPU_INLINE bool npu_operand_present(const struct npu_cmd_tensor *tensor)
{
	return tensor->dtype != NPU_DTYPE_NONE;
}

/* The result is at most NPU_LIMIT_EXTENT for a tensor that was checked. */
NPU_INLINE u64 npu_operand_elements(const struct npu_cmd_tensor *tensor)
{
	u64 count = 1;

	for (u32 i = 0; i < tensor->rank; i++)
		count *= tensor->dims[i];
	return count;
}

/* In elements. A dim of 1 may carry any stride and still broadcasts, so its stride is given as 0. */
NPU_INLINE u64 npu_operand_stride(const struct npu_cmd_tensor *tensor, u32 dim)
{
	return tensor->dims[dim] > 1 ? tensor->strides[dim] : 0;
}

/* The number of dims that go by their strides: all but the two of an NZ matrix. */
NPU_INLINE u32 npu_operand_strided_rank(const struct npu_cmd_tensor *tensor)
{
	return tensor->layout == NPU_LAYOUT_ND ? tensor->rank : tensor->rank - 2U;
}

/* The number of elements that lie together at each index of those dims. */
NPU_INLINE u64 npu_operand_block(const struct npu_cmd_tensor *tensor)
{
	if (tensor->layout == NPU_LAYOUT_ND)
		return 1;
	return npu_round_up(tensor->dims[tensor->rank - 2], NPU_CMD_NZ_TILE) *
	       npu_round_up(tensor->dims[tensor->rank - 1], NPU_CMD_NZ_TILE);
}

#endif
