// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <math.h>
#include <stddef.h>

#include <npu.h>

#include "common/reference.h"

static double identity(double a)
{
	return a;
}

static double relu(double a)
{
	return fmax(a, 0);
}

/* a * sigmoid(b), with its limit at minus infinity. */
static double gated(double a, double b)
{
	return a == -INFINITY ? 0 : a / (1 + exp(-b));
}

double reference_gelu(double a)
{
	return a == -INFINITY ? 0 : a / 2 * erfc(-a * M_SQRT1_2);
}

static double gelu_tanh(double a)
{
	return gated(a, 2 * sqrt(M_2_PI) * (a + 0.044715 * a * a * a));
}

static double sigmoid(double a)
{
	return gated(1, a);
}

static double silu(double a)
{
	return gated(a, a);
}

static double inverse_root(double a)
{
	return 1 / sqrt(a);
}

static double add(double a, double b)
{
	return a + b;
}

static double subtract(double a, double b)
{
	return a - b;
}

static double multiply(double a, double b)
{
	return a * b;
}

static double divide(double a, double b)
{
	return a / b;
}

static double negate(double a)
{
	return -a;
}

static double equal(double a, double b)
{
	return a == b;
}

static double less(double a, double b)
{
	return a < b;
}

static double less_or_equal(double a, double b)
{
	return a <= b;
}

const struct reference references[] = {
	{ NPU_IDENTITY, "identity", identity },
	{ NPU_RELU, "ReLU", relu },
	{ NPU_GELU, "GELU, erf form", reference_gelu, .slack_ulps = 7 },
	{ NPU_GELU_TANH, "GELU, tanh form", gelu_tanh, .slack_ulps = 2 },
	{ NPU_SIGMOID, "sigmoid", sigmoid, .slack_ulps = 2 },
	{ NPU_SILU, "SiLU", silu, .slack_ulps = 3 },
	{ NPU_TANH, "tanh", tanh, .slack_ulps = 2 },
	{ NPU_SQRT, "sqrt", sqrt },
	{ NPU_RSQRT, "rsqrt", inverse_root, .slack_ulps = 1 },
	{ NPU_EXP, "exp", exp, .slack_ulps = 1 },
	{ NPU_ERF, "erf", erf, .slack_ulps = 1 },
	{ NPU_LOG, "log", log },
	{ NPU_SIN, "sin", sin },
	{ NPU_COS, "cos", cos },
	{ NPU_NEG, "neg", negate },
	{ NPU_ABS, "abs", fabs },
	{ NPU_ADD, "add", .binary = add },
	{ NPU_SUB, "sub", .binary = subtract },
	{ NPU_MUL, "mul", .binary = multiply },
	{ NPU_DIV, "div", .binary = divide },
	{ NPU_MIN, "min", .binary = fmin },
	{ NPU_MAX, "max", .binary = fmax },
	{ NPU_POW, "pow", .binary = pow, .takes_nan = true },
	{ NPU_EQUAL, "equal", .binary = equal, .takes_nan = true },
	{ NPU_LESS, "less", .binary = less, .takes_nan = true },
	{ NPU_LESS_EQUAL, "less or equal", .binary = less_or_equal, .takes_nan = true },
};

const uint32_t nr_references = sizeof(references) / sizeof(*references);

const struct reference *reference_find(uint32_t func)
{
	for (uint32_t i = 0; i < nr_references; i++)
		if (references[i].func == func)
			return &references[i];
	return NULL;
}

double reference_apply(const struct reference *reference, double a, double b)
{
	if (!reference->takes_nan && (isnan(a) || isnan(b)))
		return NAN;
	return reference->binary ? reference->binary(a, b) : reference->unary(a);
}
