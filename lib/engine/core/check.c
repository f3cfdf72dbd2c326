// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The checks of single operands. */

#include "op.h"

#define TILE NPU_CMD_NZ_TILE

static int fail(const char **out, int error, const char *reason)
{
	*out = reason;
	return error;
}

static int check_fields(const struct npu_cmd_tensor *t, const char **reason)
{
	u64 unused = t->pad[0] | t->pad[1] | t->pad[2];
	u32 size = npu_element_size(t->dtype);

	if (!size)
		return fail(reason, -EINVAL, "has no known type");
	if (t->rank > NPU_CMD_MAX_RANK)
		return fail(reason, -EINVAL, "has a rank above 8");
	for (u32 i = t->rank; i < NPU_CMD_MAX_RANK; i++)
		unused |= t->dims[i] | t->strides[i];
	if (unused)
		return fail(reason, -EINVAL, "has padding, or a dim beyond its rank, that is not zero");
	if (t->offset & (size - 1))
		return fail(reason, -EINVAL, "has an offset that is no multiple of its element size");
	if (t->layout == NPU_LAYOUT_ND)
		return 0;
	if (t->layout != NPU_LAYOUT_NZ && t->layout != NPU_LAYOUT_NZ_T)
		return fail(reason, -EINVAL, "has no known layout");
	if (t->rank < 2)
		return fail(reason, -EINVAL, "is NZ, which needs a rank of 2 or more");
	if (t->strides[t->rank - 1] || t->strides[t->rank - 2])
		return fail(reason, -EINVAL, "is NZ, so its last two strides must be zero");
	if (size != 2)
		return fail(reason, -EOPNOTSUPP, "is NZ, which needs 16-bit elements");
	return 0;
}

/* The dims that go by their strides: all but those of a tiled matrix. */
static u32 strided_rank(const struct npu_cmd_tensor *t)
{
	return t->layout == NPU_LAYOUT_ND ? t->rank : t->rank - 2U;
}

/* The elements that lie together at each index of those dims. */
static u64 block_elements(const struct npu_cmd_tensor *t)
{
	if (t->layout == NPU_LAYOUT_ND)
		return 1;
	return npu_round_up(t->dims[t->rank - 2], TILE) * npu_round_up(t->dims[t->rank - 1], TILE);
}

int npu_operand_bytes(const struct npu_cmd_tensor *t, u64 *bytes, const char **reason)
{
	static const char too_large[] = "has more than 2^48 elements or bytes";
	int ret = check_fields(t, reason);
	u64 count = 1, span;
	bool empty = false;

	if (ret)
		return ret;
	for (u32 i = 0; i < t->rank; i++) {
		if (!t->dims[i])
			empty = true;
		else if (__builtin_mul_overflow(count, t->dims[i], &count) ||
			 count > NPU_LIMIT_EXTENT)
			return fail(reason, -E2BIG, too_large);
	}
	*bytes = 0;
	if (empty)
		return 0;

	span = block_elements(t);
	for (u32 i = 0; i < strided_rank(t); i++) {
		u64 reach;

		if (__builtin_mul_overflow(t->dims[i] - 1, t->strides[i], &reach) ||
		    reach > NPU_LIMIT_EXTENT)
			return fail(reason, -E2BIG, too_large);
		span += reach;
	}
	span *= npu_element_size(t->dtype);
	if (span > NPU_LIMIT_EXTENT || t->offset > NPU_LIMIT_EXTENT - span)
		return fail(reason, -E2BIG, too_large);
	*bytes = span;
	return 0;
}

/* Each dim must step over all that the dims with no larger stride reach. */
static bool overlaps_itself(const struct npu_cmd_tensor *t)
{
	u32 rank = strided_rank(t);
	u64 block = block_elements(t);

	for (u32 i = 0; i < rank; i++) {
		u64 inner = block;

		if (t->dims[i] == 1)
			continue;
		for (u32 j = 0; j < rank; j++)
			if (j != i && t->strides[j] <= t->strides[i])
				inner += (t->dims[j] - 1) * t->strides[j];
		if (t->strides[i] < inner)
			return true;
	}
	return false;
}

static bool all_zero(const struct npu_cmd_tensor *t)
{
	u64 bits = t->slot | t->layout | t->rank | t->pad[0] | t->pad[1] | t->pad[2] | t->offset;

	for (u32 i = 0; i < NPU_CMD_MAX_RANK; i++)
		bits |= t->dims[i] | t->strides[i];
	return !bits;
}

static void add_access(struct npu_check *check, u16 slot, u32 dtype, u64 offset, u64 bytes,
		       bool written)
{
	check->needs->accesses[check->needs->nr_accesses++] = (struct npu_access){
		.begin = offset,
		.end = offset + bytes,
		.slot = slot,
		.align = npu_element_size(dtype),
		.written = written,
	};
}

int npu_check_tensor(struct npu_check *check, const char *name, const struct npu_cmd_tensor *t,
		     u32 flags)
{
	bool written = flags & NPU_OPERAND_OUTPUT;
	const char *reason;
	u64 bytes;
	int ret;

	if (!npu_operand_present(t)) {
		if (!(flags & NPU_OPERAND_OPTIONAL))
			return npu_refuse(check, -EINVAL, name, "is missing");
		if (!all_zero(t))
			return npu_refuse(check, -EINVAL, name, "has no type, yet is not all zero");
		return 0;
	}
	ret = npu_operand_bytes(t, &bytes, &reason);
	if (ret)
		return npu_refuse(check, ret, name, reason);
	if ((flags & NPU_OPERAND_FLOAT) && !npu_element_is_float(t->dtype))
		return npu_refuse(check, -EOPNOTSUPP, name, "must be f16, bf16 or f32");
	if (!(flags & NPU_OPERAND_TILED) && t->layout != NPU_LAYOUT_ND)
		return npu_refuse(check, -EOPNOTSUPP, name, "must have the ND layout");
	if (!bytes)
		return 0;
	if (written && overlaps_itself(t))
		return npu_refuse(check, -EINVAL, name, "is an output that overlaps itself");
	add_access(check, t->slot, t->dtype, t->offset, bytes, written);
	return 0;
}

int npu_check_scalar(struct npu_check *check, const char *name, const struct npu_cmd_scalar *s)
{
	u32 size = npu_element_size(s->dtype);

	if (s->kind > NPU_SCALAR_TENSOR)
		return npu_refuse(check, -EINVAL, name, "has no known kind");
	if ((s->kind != NPU_SCALAR_IMMEDIATE && s->value) ||
	    (s->kind != NPU_SCALAR_TENSOR && (s->slot || s->dtype || s->offset)))
		return npu_refuse(check, -EINVAL, name, "sets a field that its kind does not use");
	if (s->kind != NPU_SCALAR_TENSOR)
		return 0;
	if (!size)
		return npu_refuse(check, -EINVAL, name, "has no known type");
	if (!npu_element_is_float(s->dtype) && s->dtype != NPU_DTYPE_F64)
		return npu_refuse(check, -EOPNOTSUPP, name, "must be f16, bf16, f32 or f64");
	if (s->offset & (size - 1))
		return npu_refuse(check, -EINVAL, name,
				  "has an offset that is no multiple of its element size");
	if (s->offset > NPU_LIMIT_EXTENT - size)
		return npu_refuse(check, -E2BIG, name, "has an offset beyond 2^48");
	add_access(check, s->slot, s->dtype, s->offset, size, false);
	return 0;
}

static int check_dims(struct npu_check *check, const char *name, const struct npu_cmd_tensor *t,
		      const struct npu_cmd_tensor *other, bool broadcast)
{
	if (!npu_operand_present(t))
		return 0;
	if (t->rank != other->rank)
		return npu_refuse(check, -EINVAL, name, "has the wrong rank");
	for (u32 i = 0; i < t->rank; i++)
		if (t->dims[i] != other->dims[i] && !(broadcast && t->dims[i] == 1))
			return npu_refuse(check, -EINVAL, name,
					  broadcast ? "has dims that do not broadcast" :
						      "has the wrong dims");
	return 0;
}

int npu_check_broadcasts(struct npu_check *check, const char *name,
			 const struct npu_cmd_tensor *tensor, const struct npu_cmd_tensor *to)
{
	return check_dims(check, name, tensor, to, true);
}

int npu_check_same_dims(struct npu_check *check, const char *name,
			const struct npu_cmd_tensor *tensor, const struct npu_cmd_tensor *as)
{
	return check_dims(check, name, tensor, as, false);
}
