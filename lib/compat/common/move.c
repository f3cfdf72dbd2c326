// SPDX-License-Identifier: MIT
/* Operators that move or convert elements. */

#include <inttypes.h>
#include <string.h>

#include "compose.h"

const struct npu_tensor *compose_copy(struct composer *c, const struct npu_tensor *x,
				      const struct npu_tensor *out)
{
	out = out ?: compose_temporary(c, x->dtype, x->rank, x->dims);
	compose_call(c, npu_cmdbuf_copy(c->cmdbuf, x, out));
	return compose_result(c, out);
}

const struct npu_tensor *compose_cast(struct composer *c, const struct npu_tensor *x,
				      uint32_t dtype)
{
	if (x->dtype == dtype)
		return compose_result(c, x);
	return compose_copy(c, x, compose_temporary(c, dtype, x->rank, x->dims));
}

const struct npu_tensor *compose_wrap(struct composer *c, const struct npu_tensor *x,
				      uint32_t dtype)
{
	struct npu_tensor *low_bytes;
	uint64_t ratio;

	if (!compose_is_integer(x->dtype) || !compose_is_integer(dtype) || x->dtype == dtype)
		return compose_cast(c, x, dtype);
	if (npu_dtype_size(x->dtype) < npu_dtype_size(dtype)) {
		if (!compose_is_signed(x->dtype) || compose_is_signed(dtype))
			return compose_cast(c, x, dtype);
		x = compose_cast(c, x, NPU_I64);
	}

	/* Elements are little-endian, so the low bytes come first. */
	ratio = npu_dtype_size(x->dtype) / npu_dtype_size(dtype);
	low_bytes = compose_strided(c, x);
	low_bytes->dtype = dtype;
	for (uint32_t i = 0; i < low_bytes->rank; i++)
		low_bytes->strides[i] *= ratio;
	return compose_result(c, low_bytes);
}

const struct npu_tensor *compose_deliver(struct composer *c, const struct npu_tensor *x,
					 const struct npu_tensor *out)
{
	return out && out != x ? compose_copy(c, x, out) : compose_result(c, x);
}

const struct npu_tensor *compose_fill(struct composer *c, double value,
				      const struct npu_tensor *out)
{
	compose_call(c, npu_cmdbuf_fill(c->cmdbuf, out, value));
	return compose_result(c, out);
}

const struct npu_tensor *compose_constant(struct composer *c, uint32_t dtype, double value)
{
	return compose_fill(c, value, compose_temporary(c, dtype, 0, NULL));
}

const struct npu_tensor *compose_pad(struct composer *c, const struct npu_tensor *x,
				     const int64_t *before, const int64_t *after, double value,
				     const struct npu_tensor *out)
{
	struct npu_pad op = { .size = sizeof(op), .value = value };
	uint64_t dims[NPU_MAX_RANK];

	for (uint32_t i = 0; i < x->rank; i++) {
		int64_t extent = 0;

		compose_require(c, !__builtin_add_overflow(x->dims[i], before[i], &extent) &&
				!__builtin_add_overflow(extent, after[i], &extent) && extent >= 0,
				"dim %u of %s cannot be padded by %" PRId64 " and %" PRId64, i,
				compose_shape(x), before[i], after[i]);
		op.before[i] = before[i];
		op.after[i] = after[i];
		dims[i] = extent;
	}
	op.dst = compose_output(c, out, x->dtype, x->rank, dims);
	op.src = compose_cast(c, x, op.dst->dtype);
	compose_call(c, npu_cmdbuf_pad(c->cmdbuf, &op));
	return compose_result(c, op.dst);
}

const struct npu_tensor *compose_concat(struct composer *c, const struct npu_tensor *const *parts,
					uint32_t count, int64_t axis, const struct npu_tensor *out)
{
	uint64_t total = 0, start = 0;
	struct npu_tensor *whole;
	uint32_t dim;

	if (!compose_require(c, count, "there is no tensor to join"))
		return compose_failed(c);
	whole = compose_keep(c, parts[0]);
	dim = compose_axis(c, axis, whole->rank);
	for (uint32_t i = 0; i < count; i++) {
		whole->dims[dim] = parts[i]->dims[dim];
		whole->dtype = compose_promote(whole->dtype, parts[i]->dtype);
		compose_require(c, compose_same_dims(whole, parts[i]),
				"%s and %s cannot be joined along dim %u", compose_shape(parts[0]),
				compose_shape(parts[i]), dim);
		total += parts[i]->dims[dim];
	}
	whole->dims[dim] = total;
	out = compose_output(c, out, whole->dtype, whole->rank, whole->dims);
	for (uint32_t i = 0; i < count; start += parts[i++]->dims[dim])
		compose_copy(c, parts[i],
			     compose_slice(c, out, dim, start, parts[i]->dims[dim], 1));
	return compose_result(c, out);
}

/* Repeat the whole of one dim. Seen as [outer dims, 1, all the rest], that is a broadcast. */
static const struct npu_tensor *repeat_dim(struct composer *c, const struct npu_tensor *x,
					   uint32_t dim, uint64_t count)
{
	struct npu_tensor *shape = compose_keep(c, x);
	uint64_t flat[] = { 1, 1, 1 };

	for (uint32_t i = 0; i < x->rank; i++)
		flat[i < dim ? 0 : 2] *= x->dims[i];
	compose_require(c, !__builtin_mul_overflow(x->dims[dim], count, &shape->dims[dim]),
			"dim %u of %s cannot be repeated %" PRIu64 " times", dim, compose_shape(x),
			count);
	x = compose_reshape(c, x, 3, flat);
	flat[1] = count;
	return compose_reshape(c, compose_broadcast(c, x, 3, flat), shape->rank, shape->dims);
}

const struct npu_tensor *compose_repeat(struct composer *c, const struct npu_tensor *x,
					const uint64_t *counts, const struct npu_tensor *out)
{
	for (uint32_t dim = x->rank; dim-- && !c->error;)
		if (counts[dim] != 1)
			x = repeat_dim(c, x, dim, counts[dim]);
	return compose_copy(c, x, compose_output(c, out, x->dtype, x->rank, x->dims));
}

const struct npu_tensor *compose_gather(struct composer *c, const struct npu_tensor *x,
					int64_t axis, const struct npu_tensor *indices,
					const struct npu_tensor *out)
{
	uint64_t dims[NPU_MAX_RANK], flat[NPU_MAX_RANK], column[NPU_MAX_RANK];
	uint32_t dim = compose_axis(c, axis, x->rank), rank = x->rank - 1 + indices->rank;
	const struct npu_tensor *direct, *dst;

	compose_require(c, compose_is_integer(indices->dtype), "the indices are %s, not integers",
			npu_dtype_name(indices->dtype));
	if (!compose_check_rank(c, rank))
		return compose_failed(c);
	memcpy(dims, x->dims, dim * sizeof(*dims));
	memcpy(dims + dim, indices->dims, indices->rank * sizeof(*dims));
	memcpy(dims + dim + indices->rank, x->dims + dim + 1, (x->rank - dim - 1) * sizeof(*dims));
	out = compose_output(c, out, x->dtype, rank, dims);

	/* The command keeps the rank, so it sees all indices along one dim. */
	for (uint32_t i = 0; i < x->rank; i++) {
		flat[i] = i == dim ? compose_elements(indices) : x->dims[i];
		column[i] = i == dim ? flat[i] : 1;
	}
	if (indices->dtype != NPU_I32)
		indices = compose_cast(c, indices, NPU_I64);
	indices = compose_reshape(c, indices, x->rank, column);
	direct = out->dtype == x->dtype ? compose_try_reshape(c, out, x->rank, flat) : NULL;
	dst = direct ?: compose_temporary(c, x->dtype, x->rank, flat);
	compose_call(c, npu_cmdbuf_gather(c->cmdbuf, (int32_t)dim, x, indices, dst));
	if (!direct)
		compose_copy(c, compose_reshape(c, dst, rank, dims), out);
	return compose_result(c, out);
}

const struct npu_tensor *compose_walk(struct composer *c, const struct npu_tensor *x, int64_t axis,
				      uint64_t start, uint64_t count, int64_t step)
{
	uint32_t dim = compose_axis(c, axis, x->rank);
	const struct npu_tensor *indices;

	if (count <= 1 || step >= 0)
		return compose_slice(c, x, dim, count ? start : 0, count, step < 0 ? 1 : step);
	compose_require(c, start < x->dims[dim] && count - 1 <= start / -(uint64_t)step,
			"%" PRIu64 " elements from %" PRIu64 " in steps of %" PRId64
			" are not within dim %u of %s", count, start, step, dim, compose_shape(x));
	indices = compose_range(c, NPU_I64, (double)start, (double)step, count, NULL);
	return compose_gather(c, x, dim, indices, NULL);
}
