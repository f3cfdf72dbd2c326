// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "tensor.h"

struct npu_dims_text npu_tensor_dims_text(const struct npu_cmd_tensor *tensor)
{
	struct npu_dims_text out = { "a scalar" };
	size_t used = 0;

	for (u32 i = 0; i < tensor->rank; i++)
		used += snprintf(out.text + used, sizeof(out.text) - used, "%s%llu", i ? "x" : "",
				 tensor->dims[i]);
	return out;
}

/*
 * Fail with the reason and the numbers for which the engine has refused a tensor outside any
 * command.
 */
static int refuse(int error, const char *call, const char *name,
		  const struct npu_cmd_tensor *tensor, const struct npu_refusal *why)
{
	const struct npu_field field = { .name = name, .kind = NPU_FIELD_TENSOR };
	struct npu_refusal whole = { .data = tensor, .field = &field, .reason = why->reason,
				     .numbers = { why->numbers[0], why->numbers[1] } };

	return npu_fail_refusal(error, call, &whole);
}

int npu_tensor_translate(const char *call, const char *name, const struct npu_tensor *user,
			 struct npu_cmd_tensor *tensor, u64 *bytes)
{
	struct npu_refusal why;
	u64 dense;
	int ret;

	if (user->flags & ~(NPU_TENSOR_STRIDED | NPU_TENSOR_VIEW))
		return npu_fail(-EINVAL, "%s: %s has unknown flags 0x%x", call, name, user->flags);
	ret = npu_operand_check_form(user->dtype, user->layout, user->rank, user->offset, &why);
	if (ret)
		return refuse(ret, call, name, tensor, &why);
	tensor->slot = 0;
	tensor->dtype = user->dtype;
	tensor->layout = user->layout;
	tensor->rank = user->rank;
	memset(tensor->pad, 0, sizeof(tensor->pad));
	tensor->offset = user->offset;
	for (u32 i = 0; i < NPU_MAX_RANK; i++) {
		tensor->dims[i] = i < user->rank ? user->dims[i] : 0;
		tensor->strides[i] = 0;
	}
	/* If this wraps, the tensor has too many elements and is refused below. */
	dense = npu_operand_block(tensor);
	for (u32 i = npu_operand_strided_rank(tensor); i--;) {
		tensor->strides[i] = user->flags & NPU_TENSOR_STRIDED ? user->strides[i] : dense;
		dense *= npu_max(tensor->dims[i], 1);
	}
	ret = npu_operand_measure(tensor, bytes, &why);
	return ret ? refuse(ret, call, name, tensor, &why) : 0;
}

int npu_tensor_load(const char *call, const char *name, const struct npu_tensor *user,
		    struct npu_cmd_tensor *tensor, u64 *bytes)
{
	struct npu_tensor widened;

	return npu_struct_read(call, name, user, &widened) ?:
	       npu_tensor_translate(call, name, &widened, tensor, bytes);
}

int npu_tensor_bytes(const struct npu_tensor *tensor, uint64_t *bytes)
{
	struct npu_cmd_tensor loaded;
	u64 size;
	int ret;

	if (!bytes)
		return npu_fail_null("tensor_bytes", "bytes");
	ret = npu_tensor_load("tensor_bytes", "tensor", tensor, &loaded, &size);
	if (!ret)
		*bytes = size;
	return ret;
}

void npu_tensor_raise(struct npu_cmd_tensor *tensor, u32 rank)
{
	u32 added = rank - tensor->rank;

	if (rank <= tensor->rank)
		return;
	for (u32 i = rank; i--;) {
		tensor->dims[i] = i < added ? 1 : tensor->dims[i - added];
		tensor->strides[i] = i < added ? 0 : tensor->strides[i - added];
	}
	tensor->rank = rank;
}

bool npu_tensor_same_dims(const struct npu_cmd_tensor *a, const struct npu_cmd_tensor *b)
{
	return a->rank == b->rank && !memcmp(a->dims, b->dims, sizeof(a->dims));
}

bool npu_tensor_same_steps(const struct npu_cmd_tensor *a, const struct npu_cmd_tensor *b)
{
	if (a->dtype != b->dtype || a->layout != b->layout || a->rank != b->rank)
		return false;
	for (u32 i = 0; i < a->rank; i++)
		if (a->dims[i] > 1 && b->dims[i] > 1 && a->strides[i] != b->strides[i])
			return false;
	return true;
}

/* The length of the one run of bytes that holds all of a tensor's addresses modulo @period. */
static u64 footprint(const struct npu_cmd_tensor *t, u64 period)
{
	u64 size = npu_element_size(t->dtype), bytes = npu_operand_block(t) * size;

	for (u32 i = 0; i < npu_operand_strided_rank(t); i++)
		bytes += (t->dims[i] - 1) * (t->strides[i] * size % period);
	return bytes;
}

/* Is there a stride of @a, modulo which the two have no address in common? */
static bool stride_separates(const struct npu_cmd_tensor *a, u64 a_start,
			     const struct npu_cmd_tensor *b, u64 b_start)
{
	for (u32 i = 0; i < npu_operand_strided_rank(a); i++) {
		u64 period = a->strides[i] * npu_element_size(a->dtype), gap;

		if (a->dims[i] == 1 || !period)
			continue;
		gap = (b_start % period + period - a_start % period) % period;
		if (footprint(a, period) <= gap && gap + footprint(b, period) <= period)
			return true;
	}
	return false;
}

bool npu_tensor_interleaves(const struct npu_cmd_tensor *a, u64 a_start,
			    const struct npu_cmd_tensor *b, u64 b_start)
{
	return stride_separates(a, a_start, b, b_start) || stride_separates(b, b_start, a, a_start);
}
