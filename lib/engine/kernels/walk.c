// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "walk.h"

static u64 byte_stride(const struct npu_cmd_tensor *tensor, u32 dim)
{
	return npu_operand_stride(tensor, dim) * npu_element_size(tensor->dtype);
}

/* The dim of @axes with the least stride; of equals, the last. */
static u32 innermost(const struct npu_cmd_tensor *tensor, u32 axes)
{
	u32 best = __builtin_ctz(axes);

	for (u32 dim = best + 1; dim < tensor->rank; dim++)
		if ((axes >> dim & 1) && tensor->strides[dim] <= tensor->strides[best])
			best = dim;
	return best;
}

static bool continues(const struct npu_walk *walk, const struct npu_cmd_tensor *const *operands,
		      u32 dim)
{
	u32 last = walk->rank - 1;

	for (u32 i = 0; i < walk->nr_operands; i++)
		if (byte_stride(operands[i], dim) != walk->strides[last][i] * walk->dims[last])
			return false;
	return true;
}

void npu_walk_init(struct npu_walk *walk, u32 axes, const struct npu_cmd_tensor *const *operands,
		   u32 nr_operands)
{
	const struct npu_cmd_tensor *lead = operands[0];

	walk->rank = 0;
	walk->nr_operands = nr_operands;
	walk->count = 1;
	axes &= (1U << lead->rank) - 1;
	for (u32 dim = 0; dim < lead->rank; dim++)
		if (lead->dims[dim] == 1)
			axes &= ~(1U << dim);

	while (axes) {
		u32 dim = innermost(lead, axes);

		axes &= ~(1U << dim);
		walk->count *= lead->dims[dim];
		if (walk->rank && continues(walk, operands, dim)) {
			walk->dims[walk->rank - 1] *= lead->dims[dim];
			continue;
		}
		for (u32 i = 0; i < nr_operands; i++)
			walk->strides[walk->rank][i] = byte_stride(operands[i], dim);
		walk->dims[walk->rank++] = lead->dims[dim];
	}
	if (!walk->rank) {
		__builtin_memset(walk->strides[0], 0, sizeof(walk->strides[0]));
		walk->dims[walk->rank++] = 1;
	}
}

void npu_walk_seek(const struct npu_walk *walk, struct npu_cursor *cursor, u64 position)
{
	*cursor = (struct npu_cursor){};
	for (u32 dim = 0; position; dim++) {
		cursor->index[dim] = position % walk->dims[dim];
		position /= walk->dims[dim];
		for (u32 i = 0; i < walk->nr_operands; i++)
			cursor->offsets[i] += cursor->index[dim] * walk->strides[dim][i];
	}
}
