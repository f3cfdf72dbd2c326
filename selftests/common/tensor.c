// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/tensor.h"

/* Bytes behind a tensor, to catch a store that runs over. */
#define GUARD 64

/* A tensor, or with no buffer only the doubles that follow it. */
struct rig_tensor {
	struct npu_tensor tensor;
	struct rig_tensor *next;
	double values[];
};

struct format {
	int fraction_bits;
	int bias;
};

static void must(bool ok, const char *what)
{
	if (ok)
		return;
	fprintf(stderr, "# %s failed: %s\n", what, npu_error_message());
	abort();
}

static struct format format_of(uint32_t dtype)
{
	if (dtype == NPU_F16)
		return (struct format){ 10, 15 };
	return (struct format){ dtype == NPU_BF16 ? 7 : 23, 127 };
}

/* Faster than ldexp(), which matters in an emulated guest. */
static double power_of_two(int exponent)
{
	uint64_t bits = (uint64_t)(exponent + 1023) << 52;
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static int exponent_of(struct format format, double value)
{
	uint64_t bits;
	int exponent;

	memcpy(&bits, &value, sizeof(bits));
	exponent = (int)(bits >> 52 & 0x7ff) - 1023;
	if (exponent > format.bias)
		return format.bias;
	return exponent < 1 - format.bias ? 1 - format.bias : exponent;
}

double dtype_ulp(uint32_t dtype, double value)
{
	struct format format = format_of(dtype);

	return power_of_two(exponent_of(format, value) - format.fraction_bits);
}

static double decode_half(struct format format, uint16_t bits)
{
	int one = 1 << format.fraction_bits, field = (bits & 0x7fff) / one, fraction = bits % one;
	double value;

	if (field == 2 * format.bias + 1)
		value = fraction ? NAN : INFINITY;
	else if (field)
		value = (one + fraction) * power_of_two(field - format.bias - format.fraction_bits);
	else
		value = fraction * power_of_two(1 - format.bias - format.fraction_bits);
	return bits & 0x8000 ? -value : value;
}

static uint16_t encode_half(struct format format, double value)
{
	int exponent = exponent_of(format, value), one = 1 << format.fraction_bits;
	double units = rint(fabs(value) * power_of_two(format.fraction_bits - exponent));
	int bits = (2 * format.bias + 1) * one;

	if (isnan(value))
		bits += one / 2;
	else if (units <= 2 * one)
		bits = (exponent + format.bias - 1) * one + (int)units;
	return bits | (signbit(value) ? 0x8000 : 0);
}

uint64_t tensor_count(const struct npu_tensor *t)
{
	uint64_t count = 1;

	for (uint32_t i = 0; i < t->rank; i++)
		count *= t->dims[i];
	return count;
}

static uint64_t whole_tiles(uint64_t n)
{
	return (n + 15) / 16 * 16;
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
	return (char *)npu_buffer_data(t->buffer) + t->offset + element * npu_dtype_size(t->dtype);
}

double tensor_get(const struct npu_tensor *t, uint64_t index)
{
	void *at = tensor_at(t, index);

	switch (t->dtype) {
	case NPU_F32:
		return *(float *)at;
	case NPU_F64:
		return *(double *)at;
	case NPU_I8:
		return *(int8_t *)at;
	case NPU_U8:
		return *(uint8_t *)at;
	case NPU_I16:
		return *(int16_t *)at;
	case NPU_U16:
		return *(uint16_t *)at;
	case NPU_I32:
		return *(int32_t *)at;
	case NPU_U32:
		return *(uint32_t *)at;
	case NPU_I64:
		return (double)*(int64_t *)at;
	case NPU_U64:
		return (double)*(uint64_t *)at;
	default:
		return decode_half(format_of(t->dtype), *(uint16_t *)at);
	}
}

void tensor_set(const struct npu_tensor *t, uint64_t index, double value)
{
	void *at = tensor_at(t, index);
	uint64_t whole;

	if (t->dtype == NPU_F32) {
		*(float *)at = (float)value;
	} else if (t->dtype == NPU_F64) {
		*(double *)at = value;
	} else if (t->dtype == NPU_F16 || t->dtype == NPU_BF16) {
		*(uint16_t *)at = encode_half(format_of(t->dtype), value);
	} else {
		whole = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
		memcpy(at, &whole, npu_dtype_size(t->dtype));
	}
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
	while (rig->tensors) {
		struct rig_tensor *entry = rig->tensors;

		rig->tensors = entry->next;
		npu_buffer_release(entry->tensor.buffer);
		free(entry);
	}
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

static struct rig_tensor *new_entry(struct rig *rig, uint64_t values)
{
	struct rig_tensor *entry = calloc(1, sizeof(*entry) + values * sizeof(double));

	must(entry, "calloc");
	entry->next = rig->tensors;
	rig->tensors = entry;
	return entry;
}

double *rig_doubles(struct rig *rig, uint64_t count)
{
	return new_entry(rig, count)->values;
}

/* @block elements lie together at each index of the first @strided dims. */
static struct npu_tensor *place(struct rig *rig, struct npu_tensor *t, uint32_t strided,
				uint64_t block)
{
	uint64_t bytes = t->offset + GUARD;

	for (uint32_t i = 0; i < strided; i++)
		block += (t->dims[i] - 1) * t->strides[i];
	if (tensor_count(t))
		bytes += block * npu_dtype_size(t->dtype);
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
	t->offset = offset * npu_dtype_size(dtype);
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
		t->offset = rng_range(&rig->rng, 0, 9) * npu_dtype_size(dtype);
	return place(rig, t, rank, block);
}

uint32_t rig_float_type(struct rig *rig)
{
	return rng_range(&rig->rng, NPU_F16, NPU_F32);
}

struct npu_tensor *rig_randomize(struct rig *rig, struct npu_tensor *t, double low, double high)
{
	for (uint64_t i = 0, count = tensor_count(t); i < count; i++)
		tensor_set(t, i, rng_uniform(&rig->rng, low, high));
	return t;
}

/* The element of @t that lands on element @index of @like. */
static uint64_t broadcast_index(const struct npu_tensor *t, const struct npu_tensor *like,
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

double *rig_values(struct rig *rig, const struct npu_tensor *t, const struct npu_tensor *like)
{
	uint64_t count = tensor_count(like ? like : t);
	double *values = rig_doubles(rig, count);

	for (uint64_t i = 0; i < count; i++)
		values[i] = tensor_get(t, like ? broadcast_index(t, like, i) : i);
	return values;
}

static bool close_enough(uint32_t dtype, double got, double want, double slack)
{
	struct format format = format_of(dtype);
	double beyond = power_of_two(format.bias + 1);

	if (isnan(want) || isnan(got))
		return isnan(want) && isnan(got);
	if (got == want || dtype > NPU_F32 || isinf(want))
		return got == want;
	/* Infinity stands for all that lies beyond the largest number. */
	if (isinf(got) && got * want > 0 && fabs(want) >= beyond)
		return true;
	if (isinf(got))
		got = copysign(beyond, got);
	return fabs(got - want) <= dtype_ulp(dtype, want) + slack;
}

bool rig_matches(struct rig *rig, const struct npu_tensor *t, const double *want,
		 const double *slack)
{
	uint64_t bytes = npu_buffer_size(t->buffer), size = npu_dtype_size(t->dtype);
	uint8_t *data = npu_buffer_data(t->buffer);
	uint8_t *rest = memcpy(rig_doubles(rig, bytes / sizeof(double) + 1), data, bytes);

	for (uint64_t i = 0, count = tensor_count(t); i < count; i++) {
		double got = tensor_get(t, i), allowed = slack ? slack[i] : 0;
		uint8_t *at = tensor_at(t, i);
		struct rng mix = { 0 };

		if (!close_enough(t->dtype, got, want[i], allowed)) {
			fprintf(stderr, "# %s element %" PRIu64 " is %.9g, not %.9g (slack %.3g)\n",
				npu_dtype_name(t->dtype), i, got, want[i], allowed);
			return false;
		}
		if (!isnan(got))
			memcpy(&mix.state, at, size);
		mix.state ^= rig->digest;
		rig->digest = rng_next(&mix);
		memset(rest + (at - data), 0xff, size);
	}
	/* The padding of a tiled tensor is for its test to judge. */
	for (uint64_t i = t->layout == NPU_ND ? 0 : bytes - GUARD; i < bytes; i++) {
		if (rest[i] != 0xff) {
			fprintf(stderr, "# byte %" PRIu64 ", outside the tensor, was written\n", i);
			return false;
		}
	}
	return true;
}

void rig_print_digest(struct rig *rig, const char *name)
{
	dprintf(STDOUT_FILENO, "# digest %s %016" PRIx64 "\n", name, rig->digest);
}
