// SPDX-License-Identifier: MIT
/* The operators on images: pooling, convolution and resizing. */

#include <inttypes.h>

#include "operators.h"
#include "window.h"

/* Fill one number for each of @count spatial dims. An array of one number stands for all. */
static void spread(struct composer *c, const char *name, const aclIntArray *array, uint32_t count,
		   int64_t *numbers)
{
	if (!compose_require(c, array->count == 1 || array->count == count,
			     "%s has %" PRIu64 " entries, but needs 1 or %u", name, array->count,
			     count))
		return;
	for (uint32_t i = 0; i < count; i++)
		numbers[i] = array->values[array->count == 1 ? 0 : i];
}

/* No source says in which order an array has the padding of each side, so those must be equal. */
static void spread_padding(struct composer *c, const aclIntArray *padding, uint32_t count,
			   struct window *window)
{
	bool each_side = padding->count == 2ULL * count;

	if (!each_side)
		spread(c, "padding", padding, count, window->before);
	for (uint64_t i = 0; each_side && i < padding->count; i++)
		compose_require(c, padding->values[i] == padding->values[0],
				"padding has an entry for each side, so all must be equal");
	for (uint32_t i = 0; i < count; i++) {
		if (each_side)
			window->before[i] = padding->values[0];
		window->after[i] = window->before[i];
		compose_require(c, window->before[i] >= 0, "padding is negative");
	}
}

/* A window over two dims. Without a @stride the windows adjoin. @dilation may be NULL. */
static struct window window_of(struct composer *c, const aclIntArray *size,
			       const aclIntArray *stride, const aclIntArray *padding,
			       const aclIntArray *dilation, bool ceil)
{
	struct window window = { .dilation = { 1, 1 }, .ceil = ceil };

	spread(c, "kernelSize", size, 2, window.size);
	spread(c, "stride", stride->count ? stride : size, 2, window.stride);
	if (dilation)
		spread(c, "dilation", dilation, 2, window.dilation);
	spread_padding(c, padding, 2, &window);
	return window;
}

/* View an image [C, H, W] as a batch of one. The dims are always in that order. */
static const struct npu_tensor *as_batch(struct composer *c, const struct npu_tensor *argument)
{
	const struct acl_operand *operand = acl_operand(argument);

	compose_require(c, argument->rank == 3 || argument->rank == 4,
			"%s is %s, but must be (N, C, H, W) or (C, H, W)", operand->name,
			compose_shape(argument));
	compose_require(c, operand->tensor.format != ACL_FORMAT_NHWC,
			"%s is NHWC; give it as NCHW, with the strides that it has", operand->name);
	return argument->rank == 3 ? compose_unsqueeze(c, argument, 0) : argument;
}

void acl_average_pool(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		      const aclIntArray *stride, const aclIntArray *padding, bool ceil,
		      bool count_padding, const struct npu_tensor *out)
{
	struct window window = window_of(c, size, stride, padding, NULL, ceil);

	self = as_batch(c, acl_floats(c, self));
	compose_average_pool(c, self, &window, count_padding, as_batch(c, acl_floats(c, out)));
}

void acl_max_pool(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		  const aclIntArray *stride, const aclIntArray *padding,
		  const aclIntArray *dilation, bool ceil, const struct npu_tensor *out)
{
	struct window window = window_of(c, size, stride, padding, dilation, ceil);

	self = as_batch(c, self);
	compose_max_pool(c, self, &window, as_batch(c, out));
}

void acl_im2col(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		const aclIntArray *dilation, const aclIntArray *padding, const aclIntArray *stride,
		const struct npu_tensor *out)
{
	/* From [N, positions..., window..., C] to [N, C, window..., positions...]. */
	static const uint32_t order[] = { 0, 5, 3, 4, 1, 2 };
	struct window window = window_of(c, size, stride, padding, dilation, false);
	const struct npu_tensor *windows = compose_windows(c, as_batch(c, self), &window, 0);
	const uint64_t *dims;

	if (c->error)
		return;
	windows = compose_permute(c, windows, order);
	dims = windows->dims;
	if (self->rank == 3)
		out = compose_unsqueeze(c, out, 0);
	out = compose_output(c, out, self->dtype, 3, (uint64_t[]){
		dims[0], dims[1] * dims[2] * dims[3], dims[4] * dims[5] });
	if (!compose_elements(out))
		return;
	out = compose_split_axis(c, compose_split_axis(c, out, 2, dims[4]), 1, dims[1]);
	compose_copy(c, windows, compose_split_axis(c, out, 2, dims[2]));
}

void acl_convolution(struct composer *c, const struct npu_tensor *input,
		     const struct npu_tensor *weight, const struct npu_tensor *bias,
		     const aclIntArray *stride, const aclIntArray *padding,
		     const aclIntArray *dilation, bool transposed, const aclIntArray *extra,
		     int64_t groups, const struct npu_tensor *out)
{
	struct convolution convolution = { .bias = bias };
	struct window *window = &convolution.window;
	int64_t longer[WINDOW_MAX_DIMS] = {};
	uint32_t spatial = input->rank - 2;

	compose_require(c, groups > 0, "groups is %" PRId64, groups);
	if (!compose_require(c, (input->rank == 3 || input->rank == 4) &&
			     weight->rank == input->rank,
			     "input is %s and weight %s; both need 3 dims, or both 4",
			     compose_shape(input), compose_shape(weight)))
		return;
	/* This only checks the format: three dims are [N, C, L] here. */
	as_batch(c, acl_floats(c, input));
	acl_floats(c, weight);
	acl_floats(c, out);
	for (uint32_t i = 0; i < spatial; i++)
		window->size[i] = (int64_t)weight->dims[2 + i];
	spread(c, "stride", stride, spatial, window->stride);
	spread(c, "dilation", dilation, spatial, window->dilation);
	spread_padding(c, padding, spatial, window);
	if (!transposed) {
		convolution.filter = compose_filter_matrix(c, weight, groups);
		compose_convolution(c, input, &convolution, out);
		return;
	}
	if (extra)
		spread(c, "outputPadding", extra, spatial, longer);
	compose_transposed_convolution(c, input, weight, bias, window, longer, groups, out);
}

void acl_upsample_nearest(struct composer *c, const struct npu_tensor *self,
			  const aclIntArray *size, const struct npu_tensor *out)
{
	int64_t lengths[2] = {};

	spread(c, "outputSize", size, 2, lengths);
	compose_require(c, lengths[0] > 0 && lengths[1] > 0, "outputSize must be positive");
	self = compose_stretch(c, as_batch(c, self), 3, lengths[1], NULL);
	compose_stretch(c, self, 2, lengths[0], as_batch(c, out));
}
