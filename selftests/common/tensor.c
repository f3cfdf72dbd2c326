// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <inttypes.h>
#include <stdio.h>

#include "common/tensor.h"

uint64_t tensor_count(const struct npu_tensor *t)
{
	uint64_t count = 1;

	for (uint32_t i = 0; i < t->rank; i++)
		count *= t->dims[i];
	return count;
}

uint64_t tensor_step(const struct npu_tensor *t, uint32_t axis)
{
	uint64_t step = 1;

	for (uint32_t i = axis + 1; i < t->rank; i++)
		step *= t->dims[i];
	return step;
}

uint64_t tensor_broadcast_index(const struct npu_tensor *t, const struct npu_tensor *like,
				uint64_t index)
{
	uint64_t own = 0, step = 1;

	for (uint32_t back = 1; back <= t->rank; back++) {
		uint64_t extent = like->dims[like->rank - back];

		if (t->dims[t->rank - back] != 1)
			own += index % extent * step;
		step *= t->dims[t->rank - back];
		index /= extent;
	}
	return own;
}

void *tensor_at(const struct npu_tensor *t, uint64_t index)
{
	uint64_t element = 0;
	uint32_t rank = t->rank;

	if (t->layout != NPU_ND) {
		uint64_t rows = t->dims[rank - 2], cols = t->dims[rank - 1];
		uint64_t c = index % cols, r = index / cols % rows;

		if (t->layout == NPU_NZ)
			element = (c / 16 * whole_tiles(rows) + r) * 16 + c % 16;
		else
			element = (r / 16 * whole_tiles(cols) + c) * 16 + r % 16;
		index /= rows * cols;
		rank -= 2;
	}
	while (rank--) {
		element += index % t->dims[rank] * t->strides[rank];
		index /= t->dims[rank];
	}
	return (char *)npu_buffer_data(t->buffer) + t->offset + element * dtype_size(t->dtype);
}

double tensor_get(const struct npu_tensor *t, uint64_t index)
{
	return number_load(t->dtype, tensor_at(t, index));
}

exact_t tensor_get_exact(const struct npu_tensor *t, uint64_t index)
{
	return number_load_exact(t->dtype, tensor_at(t, index));
}

void tensor_set(const struct npu_tensor *t, uint64_t index, double value)
{
	number_store(t->dtype, tensor_at(t, index), value);
}

void tensor_set_exact(const struct npu_tensor *t, uint64_t index, exact_t value)
{
	number_store_exact(t->dtype, tensor_at(t, index), value);
}

void tensor_print(const char *name, const struct npu_tensor *t)
{
	fprintf(stderr, "# %s: %s, layout %u, dims/strides", name, npu_dtype_name(t->dtype),
		t->layout);
	for (uint32_t i = 0; i < t->rank; i++)
		fprintf(stderr, " %" PRIu64 "/%" PRIu64, t->dims[i], t->strides[i]);
	fputc('\n', stderr);
}
