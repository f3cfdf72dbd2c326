// SPDX-License-Identifier: MIT
/* Operators that work along one or two dims of a tensor. */

#include <inttypes.h>
#include <math.h>

#include "sequence.h"

const struct npu_tensor *compose_cumsum(struct composer *c, const struct npu_tensor *x,
					int64_t axis, const struct npu_tensor *out)
{
	uint32_t dim = compose_axis(c, axis, x->rank), dtype;
	uint64_t length = x->dims[dim];

	out = compose_output(c, out, x->dtype, x->rank, x->dims);
	dtype = compose_is_float(out->dtype) ? NPU_F32 : out->dtype;
	x = compose_wrap(c, x, dtype);
	/* Each element is the sum of up to @reach elements, and each step doubles that. */
	for (uint64_t reach = 1; reach < length && !c->error; reach *= 2) {
		const struct npu_tensor *sums = compose_temporary(c, dtype, x->rank, x->dims);
		uint64_t rest = length - reach;

		compose_copy(c, compose_slice(c, x, dim, 0, reach, 1),
			     compose_slice(c, sums, dim, 0, reach, 1));
		compose_binary(c, NPU_ADD, compose_slice(c, x, dim, 0, rest, 1),
			       compose_slice(c, x, dim, reach, rest, 1),
			       compose_slice(c, sums, dim, reach, rest, 1));
		x = sums;
	}
	return compose_copy(c, x, out);
}

const struct npu_tensor *compose_triangle(struct composer *c, const struct npu_tensor *x,
					  bool upper, int64_t diagonal,
					  const struct npu_tensor *out)
{
	const struct npu_tensor *edge, *column, *keep;
	int64_t rows, columns;

	if (!compose_require(c, x->rank >= 2, "the input is %s, but a triangle needs two dims",
			     compose_shape(x)))
		return compose_failed(c);
	rows = (int64_t)x->dims[x->rank - 2];
	columns = (int64_t)x->dims[x->rank - 1];
	diagonal = diagonal < -rows ? -rows : diagonal > columns ? columns : diagonal;
	/* The column in which the diagonal crosses each row. */
	edge = compose_unsqueeze(c, compose_range(c, NPU_I64, (double)diagonal, 1, rows, NULL), 1);
	column = compose_range(c, NPU_I64, 0, 1, columns, NULL);
	keep = upper ? compose_binary(c, NPU_LESS_EQUAL, edge, column, NULL) :
		       compose_binary(c, NPU_LESS_EQUAL, column, edge, NULL);
	/* A product with the mask would turn an infinity into NaN. */
	return compose_select(c, keep, x, compose_constant(c, x->dtype, 0), out);
}

const struct npu_tensor *compose_roll(struct composer *c, const struct npu_tensor *x, int64_t axis,
				      int64_t shift)
{
	uint32_t dim = compose_axis(c, axis, x->rank);
	int64_t length = (int64_t)x->dims[dim];
	uint64_t moved = length ? (shift % length + length) % length : 0;
	const struct npu_tensor *parts[] = {
		compose_slice(c, x, dim, length - moved, moved, 1),
		compose_slice(c, x, dim, 0, length - moved, 1),
	};

	return compose_concat(c, parts, 2, dim, NULL);
}

const struct npu_tensor *compose_reflect_pad(struct composer *c, const struct npu_tensor *x,
					     int64_t axis, int64_t before, int64_t after,
					     const struct npu_tensor *out)
{
	uint32_t dim = compose_axis(c, axis, x->rank);
	int64_t length = (int64_t)x->dims[dim];
	const struct npu_tensor *parts[3];

	compose_require(c, before >= 0 && before < length && after >= 0 && after < length,
			"dim %u of %s cannot be mirrored by %" PRId64 " and %" PRId64, dim,
			compose_shape(x), before, after);
	parts[0] = compose_walk(c, x, dim, before, before, -1);
	parts[1] = x;
	parts[2] = compose_walk(c, x, dim, length - 2, after, -1);
	return compose_concat(c, parts, 3, dim, out);
}

const struct npu_tensor *compose_stretch(struct composer *c, const struct npu_tensor *x,
					 int64_t axis, uint64_t length,
					 const struct npu_tensor *out)
{
	uint32_t dim = compose_axis(c, axis, x->rank);
	const struct npu_tensor *indices;

	compose_require(c, x->dims[dim] && x->dims[dim] <= INT32_MAX && length <= INT32_MAX,
			"dim %u of %s cannot be stretched to %" PRIu64, dim, compose_shape(x),
			length);
	indices = compose_range(c, NPU_I64, 0, (double)x->dims[dim], length, NULL);
	compose_with_number(c, NPU_DIV, indices, (double)length, indices);
	return compose_gather(c, x, dim, indices, out);
}

const struct npu_tensor *compose_scatter_slices(struct composer *c, const struct npu_tensor *x,
						int64_t axis, const struct npu_tensor *indices,
						const struct npu_tensor *out)
{
	uint32_t dim = compose_axis(c, axis, x->rank);
	uint64_t column[NPU_MAX_RANK];

	compose_require(c, compose_elements(indices) == x->dims[dim],
			"the indices are %s, but the source, which is %s, has %" PRIu64 " slices",
			compose_shape(indices), compose_shape(x), x->dims[dim]);
	for (uint32_t i = 0; i < x->rank; i++)
		column[i] = i == dim ? x->dims[i] : 1;
	indices = compose_reshape(c, indices, x->rank, column);
	compose_call(c, npu_cmdbuf_scatter(c->cmdbuf, (int32_t)dim, x, indices, out));
	return compose_result(c, out);
}

const struct npu_tensor *compose_vector_norm(struct composer *c, const struct npu_tensor *x,
					     double p, uint32_t axes, const struct npu_tensor *out)
{
	const struct npu_tensor *terms = compose_temporary(c, NPU_F32, x->rank, x->dims), *sums;

	if (p == 2)
		compose_binary(c, NPU_MUL, x, x, terms);
	else
		compose_unary(c, NPU_ABS, x, terms);
	if (isinf(p))
		return compose_reduce(c, p > 0 ? NPU_REDUCE_MAX : NPU_REDUCE_MIN, terms, axes, out);
	if (p == 0)
		compose_binary(c, NPU_LESS, compose_constant(c, NPU_F32, 0), terms, terms);
	if (p == 0 || p == 1)
		return compose_reduce(c, NPU_REDUCE_SUM, terms, axes, out);
	if (p != 2)
		compose_with_number(c, NPU_POW, terms, p, terms);
	sums = compose_reduce(c, NPU_REDUCE_SUM, terms, axes, NULL);
	if (out && out->rank < x->rank)
		sums = compose_squeeze(c, sums, axes);
	if (p == 2)
		return compose_unary(c, NPU_SQRT, sums, out);
	return compose_with_number(c, NPU_POW, sums, 1 / p, out);
}

const struct npu_tensor *compose_log_softmax(struct composer *c, const struct npu_tensor *x,
					     int64_t axis)
{
	uint32_t axes = 1U << compose_axis(c, axis, x->rank);
	const struct npu_tensor *shifted = compose_temporary(c, NPU_F32, x->rank, x->dims), *sums;

	compose_binary(c, NPU_SUB, x, compose_reduce(c, NPU_REDUCE_MAX, x, axes, NULL), shifted);
	sums = compose_reduce(c, NPU_REDUCE_SUM, compose_unary(c, NPU_EXP, shifted, NULL), axes,
			      NULL);
	return compose_binary(c, NPU_SUB, shifted, compose_unary(c, NPU_LOG, sums, sums), shifted);
}

/* Find row @i of @x from the @count rows that are known, which start at row @first. */
static void solve_row(struct composer *c, const struct npu_tensor *a, const struct npu_tensor *b,
		      const struct npu_tensor *x, uint64_t i, uint64_t first, uint64_t count,
		      bool unit)
{
	const struct npu_tensor *row = compose_slice(c, x, -2, i, 1, 1);
	const struct npu_tensor *rest = compose_slice(c, b, -2, i, 1, 1);
	static const float minus_one = -1;

	a = compose_slice(c, a, -2, i, 1, 1);
	if (count) {
		struct npu_matmul op = {
			.size = sizeof(op),
			.a = compose_slice(c, a, -1, first, count, 1),
			.b = compose_slice(c, x, -2, first, count, 1),
			.out = compose_temporary(c, NPU_F32, row->rank, row->dims),
			.alpha = &minus_one,
			.residual = rest,
		};

		compose_call(c, npu_cmdbuf_matmul(c->cmdbuf, &op));
		rest = op.out;
	}
	if (unit)
		compose_copy(c, rest, row);
	else
		compose_binary(c, NPU_DIV, rest, compose_slice(c, a, -1, i, 1, 1), row);
}

const struct npu_tensor *compose_triangular_solve(struct composer *c, const struct npu_tensor *a,
						  const struct npu_tensor *b, bool upper, bool unit,
						  const struct npu_tensor *out)
{
	struct npu_tensor *shape = compose_keep(c, b), *batch = compose_keep(c, a);
	const struct npu_tensor *x;
	uint64_t n;

	if (!compose_require(c, a->rank >= 2 && b->rank >= 2 &&
			     a->dims[a->rank - 1] == a->dims[a->rank - 2] &&
			     a->dims[a->rank - 1] == b->dims[b->rank - 2],
			     "the matrix is %s and the right side %s, not (n, n) and (n, m)",
			     compose_shape(a), compose_shape(b)))
		return compose_failed(c);
	n = a->dims[a->rank - 1];
	batch->dims[a->rank - 1] = 1;
	compose_widen(c, shape, batch);
	out = compose_output(c, out, b->dtype, shape->rank, shape->dims);
	x = compose_temporary(c, NPU_F32, shape->rank, shape->dims);
	for (uint64_t known = 0; known < n && !c->error; known++)
		solve_row(c, a, b, x, upper ? n - 1 - known : known, upper ? n - known : 0, known,
			  unit);
	return compose_copy(c, x, out);
}
