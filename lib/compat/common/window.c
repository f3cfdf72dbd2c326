// SPDX-License-Identifier: MIT
/* Windows as views, and pooling as reductions of them. */

#include <inttypes.h>

#include "window.h"

/* With each number of a window within this, no sum or product of them overflows. */
#define WINDOW_LIMIT INT32_MAX

static int64_t span_of(const struct window *window, uint32_t dim)
{
	return (window->size[dim] - 1) * window->dilation[dim] + 1;
}

static bool check_number(struct composer *c, const char *name, int64_t value, int64_t least)
{
	return compose_require(c, value >= least && value <= WINDOW_LIMIT,
			       "the window's %s is %" PRId64 ", which is out of range",
			       name, value);
}

uint64_t compose_positions(struct composer *c, const struct window *window, uint32_t dim,
			   uint64_t extent)
{
	int64_t stride = window->stride[dim], before = window->before[dim], room, last;

	check_number(c, "size", window->size[dim], 1);
	check_number(c, "stride", stride, 1);
	check_number(c, "dilation", window->dilation[dim], 1);
	check_number(c, "padding", before, -WINDOW_LIMIT);
	if (!check_number(c, "padding", window->after[dim], -WINDOW_LIMIT))
		return 0;
	room = (int64_t)extent + before + window->after[dim] - span_of(window, dim);
	room += window->ceil ? stride - 1 : 0;
	if (!compose_require(c, room >= 0,
			     "a window that spans %" PRId64 " elements does not fit into %" PRIu64
			     " and their padding", span_of(window, dim), extent))
		return 0;
	last = room / stride;
	if (window->ceil && last * stride >= (int64_t)extent + before)
		last--;
	return last + 1;
}

/* Find the positions along each spatial dim of @x. Returns whether all is well. */
static bool count_positions(struct composer *c, const struct npu_tensor *x,
			    const struct window *window, uint64_t *positions)
{
	if (!compose_check(c, x->rank > 2 && x->rank <= 2 + WINDOW_MAX_DIMS, -EOPNOTSUPP,
			   "the input is %s, but must have one or two spatial dims after N and C",
			   compose_shape(x)))
		return false;
	for (uint32_t i = 0; i + 2 < x->rank; i++)
		positions[i] = compose_positions(c, window, i, x->dims[2 + i]);
	return !c->error;
}

/* How far the last of @positions reaches beyond the end of a dim of @extent. It may be negative. */
static int64_t overhang(const struct window *window, uint32_t dim, uint64_t positions,
			uint64_t extent)
{
	return ((int64_t)positions - 1) * window->stride[dim] + span_of(window, dim) -
	       window->before[dim] - (int64_t)extent;
}

static const struct npu_tensor *view_windows(struct composer *c, const struct npu_tensor *x,
					     const struct window *window,
					     const uint64_t *positions, double value)
{
	int64_t before[NPU_MAX_RANK] = {}, after[NPU_MAX_RANK] = {};
	uint32_t spatial = x->rank - 2;
	struct npu_tensor *view;
	bool padded = false;

	x = compose_move_axis(c, x, 1, -1);
	if (c->error)
		return x;
	for (uint32_t i = 0; i < spatial; i++) {
		int64_t beyond = overhang(window, i, positions[i], x->dims[1 + i]);

		before[1 + i] = window->before[i];
		after[1 + i] = beyond > 0 ? beyond : 0;
		padded |= before[1 + i] || after[1 + i];
	}
	x = compose_strided(c, padded ? compose_pad(c, x, before, after, value, NULL) : x);
	view = compose_keep(c, x);
	if (c->error)
		return view;
	view->rank = 2 + 2 * spatial;
	for (uint32_t i = 0; i < spatial; i++) {
		view->dims[1 + i] = positions[i];
		view->strides[1 + i] = x->strides[1 + i] * window->stride[i];
		view->dims[1 + spatial + i] = window->size[i];
		view->strides[1 + spatial + i] = x->strides[1 + i] * window->dilation[i];
	}
	view->dims[view->rank - 1] = x->dims[x->rank - 1];
	view->strides[view->rank - 1] = x->strides[x->rank - 1];
	return view;
}

const struct npu_tensor *compose_windows(struct composer *c, const struct npu_tensor *x,
					 const struct window *window, double value)
{
	uint64_t positions[WINDOW_MAX_DIMS] = {};

	if (!count_positions(c, x, window, positions))
		return compose_failed(c);
	return view_windows(c, x, window, positions, value);
}

/* Reduce each of @windows to one element of @dtype. The result is [N, C, positions...]. */
static const struct npu_tensor *reduce_windows(struct composer *c, uint32_t kind,
					       const struct npu_tensor *windows, uint32_t dtype)
{
	uint32_t spatial = windows->rank / 2 - 1;
	const struct npu_tensor *result;
	uint64_t dims[NPU_MAX_RANK];

	if (c->error)
		return compose_failed(c);
	for (uint32_t i = 0; i <= spatial; i++)
		dims[i] = windows->dims[i];
	dims[1 + spatial] = windows->dims[windows->rank - 1];
	result = compose_temporary(c, dtype, 2 + spatial, dims);
	compose_reduce(c, kind, windows, ((1U << spatial) - 1) << (1 + spatial), result);
	return compose_move_axis(c, result, -1, 1);
}

const struct npu_tensor *compose_max_pool(struct composer *c, const struct npu_tensor *x,
					  const struct window *window,
					  const struct npu_tensor *out)
{
	const struct npu_tensor *windows = compose_windows(c, x, window, compose_lowest(x->dtype));

	x = reduce_windows(c, NPU_REDUCE_MAX, windows, x->dtype);
	return out ? compose_copy(c, x, compose_output(c, out, x->dtype, x->rank, x->dims)) : x;
}

/* How many elements count in each window, found by pooling ones. NULL means that all do. */
static const struct npu_tensor *count_divisors(struct composer *c, const struct npu_tensor *x,
					       const struct window *window,
					       const uint64_t *positions, bool count_padding)
{
	uint64_t dims[NPU_MAX_RANK] = { 1, 1 };
	struct window counted = *window;
	const struct npu_tensor *ones;
	bool partial = false;

	for (uint32_t i = 0; i + 2 < x->rank; i++) {
		dims[2 + i] = x->dims[2 + i];
		if (count_padding) {
			dims[2 + i] += window->before[i] + window->after[i];
			counted.before[i] = 0;
		}
		partial |= counted.before[i] ||
			   overhang(&counted, i, positions[i], dims[2 + i]) > 0;
	}
	if (!partial)
		return NULL;
	ones = compose_fill(c, 1, compose_temporary(c, NPU_F32, x->rank, dims));
	return reduce_windows(c, NPU_REDUCE_SUM, view_windows(c, ones, &counted, positions, 0),
			      NPU_F32);
}

const struct npu_tensor *compose_average_pool(struct composer *c, const struct npu_tensor *x,
					      const struct window *window, bool count_padding,
					      const struct npu_tensor *out)
{
	const struct npu_tensor *windows, *divisors, *sums;
	uint64_t positions[WINDOW_MAX_DIMS] = {};

	if (!count_positions(c, x, window, positions))
		return compose_failed(c);
	windows = view_windows(c, x, window, positions, 0);
	divisors = count_divisors(c, x, window, positions, count_padding);
	if (!divisors) {
		x = reduce_windows(c, NPU_REDUCE_MEAN, windows, x->dtype);
		if (!out)
			return x;
		return compose_copy(c, x, compose_output(c, out, x->dtype, x->rank, x->dims));
	}
	sums = reduce_windows(c, NPU_REDUCE_SUM, windows, NPU_F32);
	out = out ? compose_output(c, out, x->dtype, sums->rank, sums->dims) :
		    compose_temporary_like(c, x->dtype, sums, sums);
	return compose_binary(c, NPU_DIV, sums, divisors, out);
}
