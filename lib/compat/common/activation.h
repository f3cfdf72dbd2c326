/* SPDX-License-Identifier: MIT */
/*
 * Functions of one element that take several commands. They follow the rules in compose.h, and
 * those for floats keep every intermediate value in f32.
 */
#ifndef NPU_COMPOSE_ACTIVATION_H
#define NPU_COMPOSE_ACTIVATION_H

#include "compose.h"

/* -1, 0 or 1, for any type. NaN gives 0. */
const struct npu_tensor *compose_sign(struct composer *c, const struct npu_tensor *x,
				      const struct npu_tensor *out);

/* x <= limit ? value : x, for any type. */
const struct npu_tensor *compose_threshold(struct composer *c, const struct npu_tensor *x,
					   double limit, double value,
					   const struct npu_tensor *out);

/* x > 0 ? x : slope * x */
const struct npu_tensor *compose_leaky_relu(struct composer *c, const struct npu_tensor *x,
					    double slope, const struct npu_tensor *out);

/* scale * (x > 0 ? x : alpha * (exp(input_scale * x) - 1)) */
const struct npu_tensor *compose_elu(struct composer *c, const struct npu_tensor *x, double alpha,
				     double scale, double input_scale,
				     const struct npu_tensor *out);

/* beta * x > limit ? x : log(1 + exp(beta * x)) / beta */
const struct npu_tensor *compose_softplus(struct composer *c, const struct npu_tensor *x,
					  double beta, double limit, const struct npu_tensor *out);

/* alpha * x + beta, clamped to the range from 0 to 1. */
const struct npu_tensor *compose_hard_sigmoid(struct composer *c, const struct npu_tensor *x,
					      double alpha, double beta,
					      const struct npu_tensor *out);

/* x times its hard sigmoid, with an alpha of 1/6 and a beta of 1/2. */
const struct npu_tensor *compose_hard_swish(struct composer *c, const struct npu_tensor *x,
					    const struct npu_tensor *out);

#endif
