/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The elements of a tensor in a buffer, found without any help from the library. An index counts
 * elements in C order, whatever the strides and the layout. number.h says how values are rounded.
 */
#ifndef SELFTESTS_TENSOR_H
#define SELFTESTS_TENSOR_H

#include "common/number.h"

uint64_t tensor_count(const struct npu_tensor *t);

/* The product of the dims after @axis: how far apart the indices of neighbours along it are. */
uint64_t tensor_step(const struct npu_tensor *t, uint32_t axis);

/* The index of the element of @t that is broadcast to element @index of @like. */
uint64_t tensor_broadcast_index(const struct npu_tensor *t, const struct npu_tensor *like,
				uint64_t index);

void *tensor_at(const struct npu_tensor *t, uint64_t index);
double tensor_get(const struct npu_tensor *t, uint64_t index);
exact_t tensor_get_exact(const struct npu_tensor *t, uint64_t index);
void tensor_set(const struct npu_tensor *t, uint64_t index, double value);
void tensor_set_exact(const struct npu_tensor *t, uint64_t index, exact_t value);

/* Print the type, layout, dims and strides as a comment of the test's output. */
void tensor_print(const char *name, const struct npu_tensor *t);

/* @n rounded up to whole NZ tiles. */
static inline uint64_t whole_tiles(uint64_t n)
{
	return (n + 15) / 16 * 16;
}

#endif
