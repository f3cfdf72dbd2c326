// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rig's device, and the tensors and arrays that it owns. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/rig.h"

/* A tensor, or, if that has no buffer, the array that follows it. */
struct rig_allocation {
	struct npu_tensor tensor;
	struct rig_allocation *next;
	max_align_t array[];
};

static void must(bool ok, const char *what)
{
	if (ok)
		return;
	fprintf(stderr, "# %s failed: %s\n", what, npu_error_message());
	abort();
}

static void new_cmdbuf(struct rig *rig)
{
	npu_cmdbuf_release(rig->cmdbuf);
	must(!npu_cmdbuf_create(rig->device, 0, &rig->cmdbuf), "npu_cmdbuf_create");
}

void rig_open(struct rig *rig, uint64_t seed)
{
	*rig = (struct rig){ .rng = { seed } };
	must(!npu_device_open(NULL, &rig->device), "npu_device_open");
	must(!npu_stream_create(rig->device, 0, &rig->stream), "npu_stream_create");
	new_cmdbuf(rig);
}

void rig_clear(struct rig *rig)
{
	while (rig->allocations) {
		struct rig_allocation *entry = rig->allocations;

		rig->allocations = entry->next;
		npu_buffer_release(entry->tensor.buffer);
		free(entry);
	}
	rig->nr_outputs = 0;
	new_cmdbuf(rig);
}

void rig_close(struct rig *rig)
{
	rig_clear(rig);
	npu_cmdbuf_release(rig->cmdbuf);
	npu_stream_release(rig->stream);
	npu_device_release(rig->device);
}

int rig_run(struct rig *rig)
{
	int ret = npu_cmdbuf_finalize(rig->cmdbuf);

	if (!ret)
		ret = npu_stream_submit(rig->stream, rig->cmdbuf);
	if (!ret)
		ret = npu_stream_sync(rig->stream);
	new_cmdbuf(rig);
	return ret;
}

static struct rig_allocation *new_entry(struct rig *rig, size_t bytes)
{
	struct rig_allocation *entry = calloc(1, sizeof(*entry) + bytes);

	must(entry, "calloc");
	entry->next = rig->allocations;
	rig->allocations = entry;
	return entry;
}

void *rig_alloc(struct rig *rig, size_t bytes)
{
	return new_entry(rig, bytes)->array;
}

double *rig_doubles(struct rig *rig, uint64_t count)
{
	return rig_alloc(rig, count * sizeof(double));
}

/* Give @t a buffer. At each index of its first @strided dims, @block elements lie together. */
static struct npu_tensor *place(struct rig *rig, struct npu_tensor *t, uint32_t strided,
				uint64_t block)
{
	uint64_t bytes = t->offset + RIG_GUARD;

	for (uint32_t i = 0; i < strided; i++)
		block += (t->dims[i] - 1) * t->strides[i];
	if (tensor_count(t))
		bytes += block * dtype_size(t->dtype);
	must(!npu_buffer_create(rig->device, bytes, 0, &t->buffer), "npu_buffer_create");
	memset(npu_buffer_data(t->buffer), 0xff, bytes);
	return t;
}

static struct npu_tensor *describe(struct rig *rig, uint32_t dtype, uint32_t rank,
				   const uint64_t *dims)
{
	struct npu_tensor *t = &new_entry(rig, 0)->tensor;

	t->size = sizeof(*t);
	t->flags = NPU_TENSOR_STRIDED;
	t->dtype = dtype;
	t->rank = rank;
	for (uint32_t i = 0; i < rank; i++)
		t->dims[i] = dims[i];
	return t;
}

struct npu_tensor *rig_tensor_at(struct rig *rig, uint32_t dtype, uint32_t rank,
				 const uint64_t *dims, const uint64_t *strides, uint64_t offset)
{
	struct npu_tensor *t = describe(rig, dtype, rank, dims);

	for (uint32_t i = 0; i < rank; i++)
		t->strides[i] = strides[i];
	t->offset = offset * dtype_size(dtype);
	return place(rig, t, rank, 1);
}

struct npu_tensor *rig_tensor(struct rig *rig, uint32_t dtype, enum rig_shape shape, uint32_t rank,
			      const uint64_t *dims)
{
	struct npu_tensor *t = describe(rig, dtype, rank, dims);
	uint32_t order[NPU_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	uint64_t block = 1, stride;
	bool gaps = shape == RIG_STRIDED || (shape == RIG_ANY && rng_range(&rig->rng, 0, 1));

	if (shape == RIG_NZ || shape == RIG_NZ_TRANSPOSED) {
		t->layout = shape == RIG_NZ ? NPU_NZ : NPU_NZ_TRANSPOSED;
		rank -= 2;
		block = whole_tiles(dims[rank]) * whole_tiles(dims[rank + 1]);
	}
	for (uint32_t i = 1; gaps && i < rank; i++) {
		uint32_t other = rng_range(&rig->rng, 0, i);

		order[i] = order[other];
		order[other] = i;
	}
	stride = block;
	for (uint32_t i = rank; i--;) {
		if (gaps && !rng_range(&rig->rng, 0, 2))
			stride += rng_range(&rig->rng, 1, 3);
		t->strides[order[i]] = stride;
		stride *= t->dims[order[i]];
	}
	if (gaps)
		t->offset = rng_range(&rig->rng, 0, 9) * dtype_size(dtype);
	return place(rig, t, rank, block);
}

struct npu_tensor *rig_tensor_of(struct rig *rig, uint32_t dtype, uint32_t rank,
				 const uint64_t *dims, const double *values)
{
	struct npu_tensor *t = rig_tensor(rig, dtype, RIG_DENSE, rank, dims);

	for (uint64_t i = 0, count = tensor_count(t); i < count; i++)
		tensor_set(t, i, values[i]);
	return t;
}

double *rig_values(struct rig *rig, const struct npu_tensor *t, const struct npu_tensor *like)
{
	uint64_t count = tensor_count(like ? like : t);
	double *values = rig_doubles(rig, count);

	for (uint64_t i = 0; i < count; i++)
		values[i] = tensor_get(t, like ? tensor_broadcast_index(t, like, i) : i);
	return values;
}

exact_t *rig_exact_values(struct rig *rig, const struct npu_tensor *t,
			  const struct npu_tensor *like)
{
	uint64_t count = tensor_count(like ? like : t);
	exact_t *values = rig_alloc(rig, count * sizeof(*values));

	for (uint64_t i = 0; i < count; i++)
		values[i] = tensor_get_exact(t, like ? tensor_broadcast_index(t, like, i) : i);
	return values;
}

void rig_print_tensors(struct rig *rig)
{
	for (struct rig_allocation *entry = rig->allocations; entry; entry = entry->next)
		if (entry->tensor.buffer)
			tensor_print("tensor", &entry->tensor);
}
