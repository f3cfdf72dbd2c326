// SPDX-License-Identifier: MIT
/* Convolution and pooling: ONNX's attributes as the windows of window.h. */

#include <inttypes.h>

#include "record.h"
#include "window.h"

/* Entry @index of an attribute that has @count of them, or @otherwise if it is absent. */
static int64_t entry(struct onnx_recorder *r, const char *name, uint32_t index, uint32_t count,
		     int64_t otherwise)
{
	const struct onnx_numbers *list = onnx_attribute(r->node, name);

	if (!list || !list->count ||
	    !compose_require(&r->c, list->count == count, "%s has %" PRIu64 " entries, not %u",
			     name, list->count, count))
		return otherwise;
	compose_require(&r->c, list->items[index] >= 0 && list->items[index] <= INT32_MAX,
			"%s holds %" PRId64, name, list->items[index]);
	return r->c.error ? otherwise : list->items[index];
}

/* Pad so that there is a position for each stride. An odd element goes behind if @upper. */
static void pad_to_same(struct window *window, uint32_t dim, int64_t extent, bool upper)
{
	int64_t stride = window->stride[dim] ?: 1, positions = (extent + stride - 1) / stride;
	int64_t total = (positions - 1) * stride + (window->size[dim] - 1) * window->dilation[dim] +
			1 - extent;

	total = total > 0 ? total : 0;
	window->before[dim] = upper ? total / 2 : total - total / 2;
	window->after[dim] = total - window->before[dim];
}

/* A convolution has a @weight, which gives the window's size. Returns whether all is well. */
static bool read_window(struct onnx_recorder *r, const struct npu_tensor *x,
			const struct npu_tensor *weight, struct window *window)
{
	const char *automatic = onnx_text(r->node, "auto_pad", "NOTSET");
	bool is_explicit = !*automatic || !strcmp(automatic, "NOTSET");
	uint32_t spatial = x->rank - 2;

	if (!compose_require(&r->c, x->rank > 2 && spatial <= WINDOW_MAX_DIMS &&
			     (!weight || weight->rank == x->rank),
			     "an input of %s does not suit the window", compose_shape(x)))
		return false;
	window->ceil = is_explicit && onnx_int(r->node, "ceil_mode", 0);
	for (uint32_t i = 0; i < spatial; i++) {
		window->size[i] = weight ? (int64_t)weight->dims[2 + i] :
					   entry(r, "kernel_shape", i, spatial, 0);
		window->stride[i] = entry(r, "strides", i, spatial, 1);
		window->dilation[i] = entry(r, "dilations", i, spatial, 1);
		if (is_explicit) {
			window->before[i] = entry(r, "pads", i, 2 * spatial, 0);
			window->after[i] = entry(r, "pads", spatial + i, 2 * spatial, 0);
		} else if (strcmp(automatic, "VALID")) {
			pad_to_same(window, i, (int64_t)x->dims[2 + i],
				    !strcmp(automatic, "SAME_UPPER"));
		}
	}
	return !r->c.error;
}

/* Make @y, a temporary that nothing else has a view of, the node's result. */
static void set_result(struct onnx_recorder *r, const struct npu_tensor *y)
{
	onnx_set_output(r, 0, y);
	onnx_output_slot(r, 0)->exclusive = true;
}

void onnx_conv(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0), *weight = onnx_input(r, 1);
	const struct npu_tensor *residual = onnx_input(r, ONNX_RESIDUAL), *y;
	struct convolution convolution = { .bias = onnx_input(r, ONNX_BIAS) };
	struct composer *c = &r->c;
	struct npu_tensor *shape;

	if (!read_window(r, x, weight, &convolution.window))
		return;
	convolution.filter = r->node->weight ?:
			     compose_filter_matrix(c, weight, onnx_int(r->node, "group", 1));
	shape = compose_keep(c, x);
	shape->dims[1] = weight->dims[0];
	for (uint32_t i = 2; i < x->rank; i++)
		shape->dims[i] = compose_positions(c, &convolution.window, i - 2, x->dims[i]);

	if (onnx_fits_into(residual, shape)) {
		convolution.residual = residual;
		convolution.activation = r->node->func;
		set_result(r, compose_convolution(c, x, &convolution, NULL));
		return;
	}
	y = onnx_add_to(r, compose_convolution(c, x, &convolution, NULL), residual);
	set_result(r, compose_unary(c, r->node->func, y, y));
}

void onnx_conv_transpose(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0), *weight = onnx_input(r, 1);
	int64_t extra[WINDOW_MAX_DIMS] = {};
	struct window window = {};

	if (!read_window(r, x, weight, &window))
		return;
	for (uint32_t i = 0; i < x->rank - 2; i++)
		extra[i] = entry(r, "output_padding", i, x->rank - 2, 0);
	set_result(r, compose_transposed_convolution(&r->c, x, weight, onnx_input(r, ONNX_BIAS),
						     &window, extra, onnx_int(r->node, "group", 1),
						     NULL));
}

void onnx_max_pool(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0);
	struct window window = {};

	if (read_window(r, x, NULL, &window))
		set_result(r, compose_max_pool(&r->c, x, &window, NULL));
}

void onnx_average_pool(struct onnx_recorder *r)
{
	bool count_padding = onnx_int(r->node, "count_include_pad", 0);
	const struct npu_tensor *x = onnx_input(r, 0);
	struct window window = {};

	if (read_window(r, x, NULL, &window))
		set_result(r, compose_average_pool(&r->c, x, &window, count_padding, NULL));
}
