// SPDX-License-Identifier: MIT
/*
 * Convolution as matrix products. Each position of the window is one row of a matrix, which is
 * multiplied by the filter. If the strides allow it, that matrix is a view of the input. Otherwise it
 * is a copy, many times as large as the input, so it is made and used up in pieces that stay in the
 * cache.
 *
 * The copy is slow, above all between cores that share no cache. A whole window is not dense in the
 * input, but each of its rows is. So a large window is cut into parts, one for each row, whose
 * products are added up. Likewise, positions lie evenly apart only within one line of the image. So
 * in a wide image each line is a matrix of its own, and then nothing has to be copied.
 */

#include <inttypes.h>

#include "window.h"

/* The elements of a piece. Pieces grow if there would be too many for a command buffer. */
#define PIECE_ELEMENTS	(512UL * 1024)
/* Each part is a command, which reads and writes the whole result. */
#define MIN_PART_DEPTH	128
#define MAX_PARTS	16
/* A part of the filter is read again for each line, so it must serve many rows and stay cached. */
#define MIN_LINE	24
#define MAX_LINE_FILTER	(256UL * 1024)

/* A share of the work. All three tensors start with [N, positions...] and end with channels. */
struct convolution_piece {
	const struct npu_tensor *windows;
	const struct npu_tensor *residual;
	const struct npu_tensor *out;
};

/* How the positions of a piece are grouped into matrices. */
struct convolution_matrices {
	uint64_t images;
	uint64_t lines;
	uint64_t rows;
};

bool compose_filter_dims(const struct npu_tensor *weight, uint64_t groups, uint64_t *dims)
{
	uint64_t depth = 1, parts = 1;

	if (weight->rank <= 2 || !groups || weight->dims[0] % groups)
		return false;
	for (uint32_t i = 1; i < weight->rank; i++)
		depth *= weight->dims[i];
	if (groups == 1 && weight->rank == 4 && depth && weight->dims[2] <= MAX_PARTS &&
	    depth / weight->dims[2] >= MIN_PART_DEPTH)
		parts = weight->dims[2];
	dims[FILTER_GROUPS] = groups;
	dims[FILTER_PARTS] = parts;
	dims[FILTER_DEPTH] = depth / parts;
	dims[FILTER_OUTPUTS] = weight->dims[0] / groups;
	return true;
}

const struct npu_tensor *compose_filter_matrix(struct composer *c, const struct npu_tensor *weight,
					       uint64_t groups)
{
	uint64_t dims[FILTER_RANK] = {};

	if (!compose_require(c, compose_filter_dims(weight, groups, dims),
			     "a weight of %s does not suit a convolution in %" PRIu64 " groups",
			     compose_shape(weight), groups))
		return compose_failed(c);
	weight = compose_split_axis(c, weight, 0, groups);
	weight = compose_move_axis(c, compose_move_axis(c, weight, 2, -1), 1, -1);
	return compose_reshape(c, weight, FILTER_RANK, dims);
}

/* View @t, whose last dim is channels, with the groups of them as a new first dim. */
static const struct npu_tensor *by_group(struct composer *c, const struct npu_tensor *t,
					 uint64_t groups)
{
	return compose_move_axis(c, compose_split_axis(c, t, -1, groups), -2, 0);
}

static uint64_t count_rows(const struct npu_tensor *out)
{
	uint64_t rows = 1;

	for (uint32_t i = 0; i + 1 < out->rank; i++)
		rows *= out->dims[i];
	return rows;
}

/* The elements of @windows that go with one part of @filter. */
static const struct npu_tensor *part_of(struct composer *c, const struct npu_tensor *windows,
					const struct npu_tensor *filter, uint64_t part)
{
	if (filter->dims[FILTER_PARTS] > 1)
		windows = compose_slice(c, windows, -3, part, 1, 1);
	return by_group(c, windows, filter->dims[FILTER_GROUPS]);
}

/* Can as_matrices() do without a copy? */
static bool has_matrices(struct composer *c, const struct npu_tensor *t,
			 const struct convolution_matrices *m, uint64_t cols)
{
	const uint64_t dims[] = { t->dims[0], m->images, m->lines, m->rows, cols };

	return compose_try_reshape(c, t, ARRAY_SIZE(dims), dims);
}

/* Arrange @t, whose first dim is the groups, as [groups, images, lines, rows, @cols]. */
static const struct npu_tensor *as_matrices(struct composer *c, const struct npu_tensor *t,
					    const struct convolution_matrices *m, uint64_t cols)
{
	const uint64_t dims[] = { t->dims[0], m->images, m->lines, m->rows, cols };

	return compose_reshape(c, t, ARRAY_SIZE(dims), dims);
}

/* Set @m, and return whether those matrices are views of the windows, so that nothing is copied. */
static bool choose_matrices(struct composer *c, const struct npu_tensor *filter,
			    const struct convolution_piece *piece, struct convolution_matrices *m)
{
	const struct npu_tensor *out = piece->out, *part = part_of(c, piece->windows, filter, 0);
	const struct convolution_matrices by_lines = {
		.images = out->dims[0],
		.lines = out->rank > 3 ? out->dims[1] : 1,
		.rows = out->dims[out->rank - 2],
	};
	uint64_t depth = filter->dims[FILTER_DEPTH];

	*m = (struct convolution_matrices){ 1, 1, count_rows(out) };
	if (has_matrices(c, part, m, depth))
		return true;
	if (by_lines.rows < MIN_LINE || depth * filter->dims[FILTER_OUTPUTS] > MAX_LINE_FILTER ||
	    !has_matrices(c, part, &by_lines, depth))
		return false;
	*m = by_lines;
	return true;
}

/* The parts are added up in f32, so that a result of another type is rounded only once. */
static bool needs_sums(const struct convolution *convolution, const struct npu_tensor *out)
{
	return convolution->filter->dims[FILTER_PARTS] > 1 && out->dtype != NPU_F32;
}

static void multiply(struct composer *c, const struct convolution *convolution,
		     const struct convolution_piece *piece)
{
	const struct npu_tensor *filter = convolution->filter, *out, *sums;
	uint64_t groups = filter->dims[FILTER_GROUPS], parts = filter->dims[FILTER_PARTS];
	uint64_t depth = filter->dims[FILTER_DEPTH], outputs = filter->dims[FILTER_OUTPUTS];
	/* The command has only some activations. */
	bool fused = convolution->activation <= NPU_EXP;
	struct npu_matmul op = { .size = sizeof(op) };
	struct convolution_matrices m;

	choose_matrices(c, filter, piece, &m);
	/* The result is dense, so this is a view. */
	out = as_matrices(c, by_group(c, piece->out, groups), &m, outputs);
	sums = out;
	if (needs_sums(convolution, out))
		sums = compose_temporary(c, NPU_F32, out->rank, out->dims);
	if (convolution->bias)
		op.bias = as_matrices(c, by_group(c, convolution->bias, groups),
				      &(struct convolution_matrices){ 1, 1, 1 }, outputs);
	if (piece->residual)
		op.residual = as_matrices(c, by_group(c, piece->residual, groups), &m, outputs);
	for (uint64_t part = 0; part < parts; part++) {
		bool last = part + 1 == parts;

		op.a = as_matrices(c, part_of(c, piece->windows, filter, part), &m, depth);
		op.b = compose_unsqueeze(c, compose_slice(c, filter, FILTER_PARTS, part, 1, 1), 1);
		op.out = last ? out : sums;
		op.activation = last && fused ? convolution->activation : NPU_IDENTITY;
		op.flags = last && op.residual ? NPU_MATMUL_ACTIVATE_LAST : 0;
		compose_call(c, npu_cmdbuf_matmul(c->cmdbuf, &op));
		op.bias = NULL;
		op.residual = sums;
	}
	if (!fused)
		compose_unary(c, convolution->activation, piece->out, piece->out);
}

/*
 * With one channel in and out for each group, the matrices would be a single column wide. It is
 * much faster to multiply all channels at once, and to sum over the window.
 */
static void multiply_depthwise(struct composer *c, const struct convolution *convolution,
			       const struct convolution_piece *piece)
{
	const struct npu_tensor *windows = piece->windows, *out = piece->out, *taps, *sums;
	uint32_t spatial = out->rank - 2;

	taps = compose_squeeze(c, convolution->filter, 1U << FILTER_PARTS | 1U << FILTER_OUTPUTS);
	taps = compose_copy(c, compose_move_axis(c, taps, 0, 1), NULL);
	taps = compose_reshape(c, taps, spatial + 1, windows->dims + 1 + spatial);
	sums = compose_temporary(c, NPU_F32, windows->rank, windows->dims);
	compose_binary(c, NPU_MUL, windows, taps, sums);
	sums = compose_reduce(c, NPU_REDUCE_SUM, sums, ((1U << spatial) - 1) << (1 + spatial),
			      compose_temporary(c, NPU_F32, out->rank, out->dims));
	if (convolution->bias)
		compose_binary(c, NPU_ADD, sums, convolution->bias, sums);
	if (piece->residual)
		compose_binary(c, NPU_ADD, sums, piece->residual, sums);
	compose_unary(c, convolution->activation, sums, out);
}

static bool is_depthwise(const struct npu_tensor *filter, uint64_t channels)
{
	return channels > 1 && filter->dims[FILTER_GROUPS] == channels &&
	       filter->dims[FILTER_OUTPUTS] == 1;
}

/* Up to @count indices of dim @dim of @whole, from @start on. */
static struct convolution_piece cut(struct composer *c, const struct convolution_piece *whole,
				    uint32_t dim, uint64_t start, uint64_t count)
{
	struct convolution_piece piece = {};

	if (count > whole->out->dims[dim] - start)
		count = whole->out->dims[dim] - start;
	piece.windows = compose_slice(c, whole->windows, dim, start, count, 1);
	if (whole->residual)
		piece.residual = compose_slice(c, whole->residual, dim, start, count, 1);
	piece.out = compose_slice(c, whole->out, dim, start, count, 1);
	return piece;
}

/* The length of the fewest equal parts of @extent, if a part may be @most long. */
static uint64_t even_part(uint64_t extent, uint64_t most)
{
	uint64_t parts = most ? (extent + most - 1) / most : extent;

	return (extent + parts - 1) / parts;
}

/* A piece is several images of the batch or, if one is too large, some rows of an image. */
static void work_in_pieces(struct composer *c, const struct convolution *convolution,
			   const struct convolution_piece *whole, bool depthwise)
{
	/* The parts are copied one at a time. */
	uint64_t total = compose_elements(whole->windows) / convolution->filter->dims[FILTER_PARTS];
	uint64_t images = whole->out->dims[0], rows = whole->out->dims[1], image_step, row_step;
	uint64_t most = PIECE_ELEMENTS;

	if (needs_sums(convolution, whole->out) && compose_elements(whole->out) > total)
		total = compose_elements(whole->out);
	if (total / c->most_pieces > most)
		most = total / c->most_pieces;
	image_step = even_part(images, most / (total / images));
	row_step = even_part(rows, most / (total / images / rows));
	for (uint64_t image = 0; image < images && !c->error; image += image_step) {
		struct convolution_piece batch = cut(c, whole, 0, image, image_step);

		for (uint64_t row = 0; row < rows && !c->error; row += row_step) {
			struct convolution_piece piece = cut(c, &batch, 1, row, row_step);

			if (!c->error)
				(depthwise ? multiply_depthwise : multiply)(c, convolution, &piece);
		}
	}
}

/* Check the filter and the bias against @windows, and return the result [N, positions..., O]. */
static const struct npu_tensor *make_result(struct composer *c, const struct npu_tensor *windows,
					    const struct convolution *convolution, uint32_t dtype)
{
	const uint64_t *filter = convolution->filter->dims, groups = filter[FILTER_GROUPS];
	uint64_t dims[NPU_MAX_RANK], depth = 1, outputs = groups * filter[FILTER_OUTPUTS];
	const struct npu_tensor *bias = convolution->bias;
	uint32_t spatial = windows->rank / 2 - 1;

	for (uint32_t i = 0; i < windows->rank; i++) {
		if (i <= spatial)
			dims[i] = windows->dims[i];
		else
			depth *= windows->dims[i];
	}
	dims[1 + spatial] = outputs;
	compose_require(c, groups * filter[FILTER_PARTS] * filter[FILTER_DEPTH] == depth,
			"the input has %" PRIu64 " channels, which does not suit the weight",
			windows->dims[windows->rank - 1]);
	compose_require(c, !bias || (bias->rank == 1 && bias->dims[0] == outputs),
			"the bias is %s, but there are %" PRIu64 " output channels",
			compose_shape(bias), outputs);
	return compose_temporary(c, dtype, 2 + spatial, dims);
}

const struct npu_tensor *compose_convolution(struct composer *c, const struct npu_tensor *x,
					     const struct convolution *convolution,
					     const struct npu_tensor *out)
{
	struct convolution_piece whole = {
		.windows = compose_windows(c, x, &convolution->window, 0),
	};
	bool depthwise = is_depthwise(convolution->filter, x->dims[1]);
	struct convolution_matrices matrices;
	const struct npu_tensor *result;

	if (c->error)
		return compose_failed(c);
	whole.out = make_result(c, whole.windows, convolution, out ? out->dtype : x->dtype);
	result = compose_move_axis(c, whole.out, -1, 1);
	out = out ? compose_output(c, out, out->dtype, result->rank, result->dims) : NULL;
	if (convolution->residual) {
		whole.residual = compose_broadcast(c, convolution->residual, result->rank,
						   result->dims);
		whole.residual = compose_move_axis(c, whole.residual, 1, -1);
	}
	if (c->error)
		return compose_failed(c);

	if (!compose_elements(whole.windows) ||
	    (!depthwise && !needs_sums(convolution, whole.out) &&
	     choose_matrices(c, convolution->filter, &whole, &matrices)))
		multiply(c, convolution, &whole);
	else
		work_in_pieces(c, convolution, &whole, depthwise);
	return compose_deliver(c, result, out);
}

/* A copy of @x with stride - 1 zeros between the neighbours along each spatial dim. */
static const struct npu_tensor *spread(struct composer *c, const struct npu_tensor *x,
				       const struct window *window)
{
	struct npu_tensor *shape = compose_keep(c, x);
	const struct npu_tensor *zeros, *places;

	for (uint32_t i = 2; i < x->rank; i++) {
		int64_t stride = window->stride[i - 2];

		if (!compose_require(c, x->dims[i] && stride > 0 && stride <= INT32_MAX,
				     "dim %u of %s cannot be widened by a stride of %" PRId64, i,
				     compose_shape(x), stride))
			return compose_failed(c);
		shape->dims[i] = (x->dims[i] - 1) * stride + 1;
	}
	if (compose_same_dims(shape, x))
		return x;
	zeros = compose_fill(c, 0, compose_temporary_like(c, x->dtype, shape, x));
	places = zeros;
	for (uint32_t i = 2; i < x->rank; i++)
		places = compose_slice(c, places, i, 0, x->dims[i], window->stride[i - 2]);
	compose_copy(c, x, places);
	return compose_result(c, zeros);
}

/* This is the ordinary convolution of the spread input with the mirrored weight. */
const struct npu_tensor *compose_transposed_convolution(struct composer *c,
							const struct npu_tensor *x,
							const struct npu_tensor *weight,
							const struct npu_tensor *bias,
							const struct window *window,
							const int64_t *extra, uint64_t groups,
							const struct npu_tensor *out)
{
	struct convolution plain = { .window = *window, .bias = bias };
	uint64_t dims[] = {
		[FILTER_GROUPS] = groups,
		[FILTER_PARTS] = 1,
		[FILTER_DEPTH] = groups ? weight->dims[0] / groups : 0,
		[FILTER_OUTPUTS] = weight->dims[1],
	};

	if (!compose_require(c, x->rank > 2 && x->rank <= 2 + WINDOW_MAX_DIMS &&
			     weight->rank == x->rank && weight->dims[0] == x->dims[1] && groups,
			     "a weight of %s in %" PRIu64 " groups does not suit an input of %s",
			     compose_shape(weight), groups, compose_shape(x)))
		return compose_failed(c);
	for (uint32_t i = 0; i + 2 < x->rank && !c->error; i++) {
		uint64_t size = weight->dims[2 + i], reach = (size - 1) * window->dilation[i];

		plain.window.size[i] = (int64_t)size;
		plain.window.stride[i] = 1;
		plain.window.before[i] = (int64_t)(reach - window->before[i]);
		plain.window.after[i] = (int64_t)(reach - window->after[i] + extra[i]);
		weight = compose_walk(c, weight, 2 + i, size - 1, size, -1);
		dims[FILTER_DEPTH] *= size;
	}
	weight = compose_split_axis(c, weight, 0, groups);
	weight = compose_move_axis(c, compose_move_axis(c, weight, 1, -1), 1, -1);
	plain.filter = compose_reshape(c, weight, FILTER_RANK, dims);
	return compose_convolution(c, spread(c, x, window), &plain, out);
}
