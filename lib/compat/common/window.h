/* SPDX-License-Identifier: MIT */
/*
 * Operators that slide a window over the one or two spatial dims of a tensor [N, C, spatial...].
 * They follow the rules in compose.h.
 *
 * The dims are always in that order, but the strides may be anything. The operators work with the
 * channels innermost in memory, and leave a temporary result that way, so a chain of them moves
 * nothing in between.
 */
#ifndef NPU_COMPOSE_WINDOW_H
#define NPU_COMPOSE_WINDOW_H

#include "compose.h"

#define WINDOW_MAX_DIMS 2

/* Each array has one entry for each spatial dim. */
struct window {
	int64_t size[WINDOW_MAX_DIMS];
	int64_t stride[WINDOW_MAX_DIMS];
	int64_t dilation[WINDOW_MAX_DIMS];
	int64_t before[WINDOW_MAX_DIMS];
	int64_t after[WINDOW_MAX_DIMS];
	/* A last window may reach beyond the padding, if it starts before the padding behind. */
	bool ceil;
};

/* How many positions the window takes along spatial dim @dim, which is @extent long. */
uint64_t compose_positions(struct composer *c, const struct window *window, uint32_t dim,
			   uint64_t extent);

/*
 * Every position of the window, as a view [N, positions..., window..., C] of @x. Where a window
 * reaches beyond @x, that is a view of a copy which is padded with @value.
 */
const struct npu_tensor *compose_windows(struct composer *c, const struct npu_tensor *x,
					 const struct window *window, double value);

const struct npu_tensor *compose_max_pool(struct composer *c, const struct npu_tensor *x,
					  const struct window *window,
					  const struct npu_tensor *out);

/* With @count_padding, the padding counts towards the divisor. What lies beyond it never does. */
const struct npu_tensor *compose_average_pool(struct composer *c, const struct npu_tensor *x,
					      const struct window *window, bool count_padding,
					      const struct npu_tensor *out);

struct convolution {
	struct window window;
	/* From compose_filter_matrix(). A caller with a constant weight can keep it, also as NZ. */
	const struct npu_tensor *filter;
	/* Optional: one value for each output channel. */
	const struct npu_tensor *bias;
	/* Optional: is added to the result, and broadcasts to it. */
	const struct npu_tensor *residual;
	/* A one-operand enum npu_func, which is applied last. */
	uint32_t activation;
};

/*
 * The dims of a filter. Each group has a matrix [window * C / groups, O / groups], whose rows may be
 * cut into several parts.
 */
enum filter_dim { FILTER_GROUPS, FILTER_PARTS, FILTER_DEPTH, FILTER_OUTPUTS, FILTER_RANK };

/* Find the filter's dims for a weight [O, C / groups, window...]. False if @groups does not suit. */
bool compose_filter_dims(const struct npu_tensor *weight, uint64_t groups, uint64_t *dims);

/* Arrange such a weight as a filter. */
const struct npu_tensor *compose_filter_matrix(struct composer *c, const struct npu_tensor *weight,
					       uint64_t groups);

const struct npu_tensor *compose_convolution(struct composer *c, const struct npu_tensor *x,
					     const struct convolution *convolution,
					     const struct npu_tensor *out);

/*
 * The gradient of a convolution with respect to its input. @weight is [C, O / groups, window...],
 * @bias is optional, and the result is longer by extra[i] at the end of each spatial dim.
 */
const struct npu_tensor *compose_transposed_convolution(struct composer *c,
							const struct npu_tensor *x,
							const struct npu_tensor *weight,
							const struct npu_tensor *bias,
							const struct window *window,
							const int64_t *extra, uint64_t groups,
							const struct npu_tensor *out);

#endif
