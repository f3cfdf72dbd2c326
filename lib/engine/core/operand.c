// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The checks of a tensor on its own. */

#include "check.h"

#define TOO_LARGE "{this.name} is {this} {this.type}, which is more than 2^48 elements or bytes"

static int malformed(struct npu_refusal *why, const char *reason, u64 number)
{
	return npu_refusal_set(why, -EINVAL, reason, number, 0);
}

int npu_operand_check_form(u32 dtype, u32 layout, u32 rank, u64 offset, struct npu_refusal *why)
{
	u32 size = npu_element_size(dtype);

	if (!size)
		return malformed(why, "{this.name} has the unknown dtype {0}", dtype);
	if (layout != NPU_LAYOUT_ND && layout != NPU_LAYOUT_NZ && layout != NPU_LAYOUT_NZ_T)
		return malformed(why, "{this.name} has the unknown layout {0}", layout);
	if (rank > NPU_CMD_MAX_RANK)
		return npu_refusal_set(why, -EINVAL, "{this.name} has rank {0}, above the most, {1}",
				       rank, NPU_CMD_MAX_RANK);
	if (layout != NPU_LAYOUT_ND && rank < 2)
		return malformed(why, "{this.name} has rank {0}, but NZ needs 2 or more", rank);
	if (offset & (size - 1))
		return npu_refusal_set(why, -EINVAL,
				       "{this.name} has offset {0}, which is no multiple of its element size, {1}",
				       offset, size);
	return 0;
}

static int check_members(const struct npu_cmd_tensor *t, struct npu_refusal *why)
{
	int ret = npu_operand_check_form(t->dtype, t->layout, t->rank, t->offset, why);
	u64 unused = t->pad[0] | t->pad[1] | t->pad[2];

	if (ret)
		return ret;
	for (u32 i = t->rank; i < NPU_CMD_MAX_RANK; i++)
		unused |= t->dims[i] | t->strides[i];
	if (unused)
		return malformed(why,
				 "{this.name} has padding, or a dim beyond its rank of {0}, that is not zero",
				 t->rank);
	if (t->layout == NPU_LAYOUT_ND)
		return 0;
	if (t->strides[t->rank - 1] || t->strides[t->rank - 2])
		return malformed(why, "{this.name} is NZ, so its last two strides must be zero", 0);
	if (npu_element_size(t->dtype) != 2 && t->dtype != NPU_DTYPE_F32)
		return npu_refusal_set(why, -EOPNOTSUPP,
				       "{this.name} is {this.type}, but NZ needs 16-bit elements or f32",
				       0, 0);
	return 0;
}

int npu_operand_measure(const struct npu_cmd_tensor *t, u64 *bytes, struct npu_refusal *why)
{
	int ret = check_members(t, why);
	u64 count = 1, span;
	bool empty = false;

	if (ret)
		return ret;
	for (u32 i = 0; i < t->rank; i++) {
		if (!t->dims[i])
			empty = true;
		else if (__builtin_mul_overflow(count, t->dims[i], &count) ||
			 count > NPU_LIMIT_EXTENT)
			return npu_refusal_set(why, -E2BIG, TOO_LARGE, 0, 0);
	}
	*bytes = 0;
	if (empty)
		return 0;

	span = npu_operand_block(t);
	for (u32 i = 0; i < npu_operand_strided_rank(t); i++) {
		u64 reach;

		if (__builtin_mul_overflow(t->dims[i] - 1, t->strides[i], &reach) ||
		    reach > NPU_LIMIT_EXTENT)
			return npu_refusal_set(why, -E2BIG, TOO_LARGE, 0, 0);
		span += reach;
	}
	span *= npu_element_size(t->dtype);
	if (span > NPU_LIMIT_EXTENT || t->offset > NPU_LIMIT_EXTENT - span)
		return npu_refusal_set(why, -E2BIG, TOO_LARGE, 0, 0);
	*bytes = span;
	return 0;
}
