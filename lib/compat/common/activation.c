// SPDX-License-Identifier: MIT
/* Functions of one element that take several commands. */

#include "activation.h"

static const struct npu_tensor *like(struct composer *c, const struct npu_tensor *x)
{
	return compose_temporary(c, x->dtype, x->rank, x->dims);
}

/* x <= limit ? low : high. A NaN in @x chooses @high. */
static const struct npu_tensor *choose(struct composer *c, const struct npu_tensor *x, double limit,
				       const struct npu_tensor *low, const struct npu_tensor *high,
				       const struct npu_tensor *out)
{
	return compose_select(c, compose_with_number(c, NPU_LESS_EQUAL, x, limit, NULL), low, high,
			      out);
}

static const struct npu_tensor *times(struct composer *c, double factor, const struct npu_tensor *x)
{
	return factor == 1 ? x : compose_scaled(c, NPU_IDENTITY, factor, x, 1, NULL, NULL);
}

const struct npu_tensor *compose_sign(struct composer *c, const struct npu_tensor *x,
				      const struct npu_tensor *out)
{
	const struct npu_tensor *zero = compose_constant(c, x->dtype, 0);
	const struct npu_tensor *positive = compose_binary(c, NPU_LESS, zero, x, like(c, x));
	const struct npu_tensor *negative = compose_binary(c, NPU_LESS, x, zero, like(c, x));

	return compose_binary(c, NPU_SUB, positive, negative, out);
}

const struct npu_tensor *compose_threshold(struct composer *c, const struct npu_tensor *x,
					   double limit, double value, const struct npu_tensor *out)
{
	return choose(c, x, limit, compose_constant(c, x->dtype, value), x, out);
}

const struct npu_tensor *compose_leaky_relu(struct composer *c, const struct npu_tensor *x,
					    double slope, const struct npu_tensor *out)
{
	out = out ?: like(c, x);
	x = compose_cast(c, x, NPU_F32);
	return choose(c, x, 0, times(c, slope, x), x, out);
}

const struct npu_tensor *compose_elu(struct composer *c, const struct npu_tensor *x, double alpha,
				     double scale, double input_scale, const struct npu_tensor *out)
{
	const struct npu_tensor *tangent, *sum, *low;

	out = out ?: like(c, x);
	x = compose_cast(c, x, NPU_F32);
	/* exp(z) - 1 is tanh(z / 2) * (exp(z) + 1), in which nothing cancels near 0. */
	tangent = compose_scaled(c, NPU_TANH, input_scale / 2, x, 1, NULL, NULL);
	sum = compose_scaled(c, NPU_EXP, input_scale, x, 1, NULL, NULL);
	sum = compose_with_number(c, NPU_ADD, sum, 1, sum);
	low = compose_scaled(c, NPU_MUL, alpha * scale, tangent, 1, sum, sum);
	return choose(c, x, 0, low, times(c, scale, x), out);
}

/* log(1 + x), for an @x from 0 to 1. What rounding drops from the sum is added back afterwards. */
static const struct npu_tensor *log_of_one_plus(struct composer *c, const struct npu_tensor *x)
{
	const struct npu_tensor *sum = compose_with_number(c, NPU_ADD, x, 1, NULL);
	const struct npu_tensor *lost = compose_with_number(c, NPU_SUB, sum, 1, NULL);

	compose_binary(c, NPU_SUB, x, lost, lost);
	compose_binary(c, NPU_DIV, lost, sum, lost);
	compose_unary(c, NPU_LOG, sum, sum);
	return compose_binary(c, NPU_ADD, sum, lost, sum);
}

const struct npu_tensor *compose_softplus(struct composer *c, const struct npu_tensor *x,
					  double beta, double limit, const struct npu_tensor *out)
{
	const struct npu_tensor *z, *small, *smooth;

	out = out ?: like(c, x);
	x = compose_cast(c, x, NPU_F32);
	z = times(c, beta, x);
	/* log(1 + exp(z)) is max(z, 0) + log(1 + exp(-|z|)), which cannot overflow. */
	small = compose_unary(c, NPU_ABS, z, NULL);
	compose_scaled(c, NPU_EXP, -1, small, 1, NULL, small);
	smooth = log_of_one_plus(c, small);
	compose_scaled(c, NPU_ADD, 1 / beta, compose_unary(c, NPU_RELU, z, NULL), 1 / beta, smooth,
		       smooth);
	return choose(c, z, limit, smooth, x, out);
}

const struct npu_tensor *compose_hard_sigmoid(struct composer *c, const struct npu_tensor *x,
					      double alpha, double beta,
					      const struct npu_tensor *out)
{
	const struct npu_tensor *line =
		compose_scaled(c, NPU_ADD, alpha, x, 1, compose_constant(c, NPU_F32, beta), NULL);

	compose_unary(c, NPU_RELU, line, line);
	return compose_with_number(c, NPU_MIN, line, 1, out ?: like(c, x));
}

const struct npu_tensor *compose_hard_swish(struct composer *c, const struct npu_tensor *x,
					    const struct npu_tensor *out)
{
	const struct npu_tensor *gate = compose_temporary(c, NPU_F32, x->rank, x->dims);

	compose_hard_sigmoid(c, x, 1.0 / 6, 0.5, gate);
	return compose_binary(c, NPU_MUL, x, gate, out ?: like(c, x));
}
