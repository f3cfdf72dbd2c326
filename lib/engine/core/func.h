/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The tables of the functions that commands apply to elements. */
#ifndef NPU_ENGINE_FUNC_H
#define NPU_ENGINE_FUNC_H

#include "env.h"
#include "npu_cmd.h"

enum npu_func_traits {
	/* A matmul may have it as its activation. */
	NPU_ACTIVATION = 1 << 0,
	/* It takes about as long as an exponential, so a task gets fewer elements. */
	NPU_COSTLY = 1 << 1,
	/* It takes several times as long. */
	NPU_VERY_COSTLY = 1 << 2,
	/* It gives 1 or 0, so its result may have any type. */
	NPU_COMPARES = 1 << 3,
};

/*
 * The columns: the function without its prefix NPU_FUNC_, its name in a dump, its kernel for f32
 * in kernels/func_vec.c, its traits, and the command set that it came with.
 */
#define NPU_FUNCS_OF_ONE(ROW) \
	ROW(IDENTITY, "identity", identity, NPU_ACTIVATION, 1) \
	ROW(RELU, "relu", vf_relu, NPU_ACTIVATION, 1) \
	ROW(GELU, "gelu", gelu, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(GELU_TANH, "gelu-tanh", gelu_tanh, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SIGMOID, "sigmoid", sigmoid, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SILU, "silu", silu, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(TANH, "tanh", hyperbolic_tangent, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SQRT, "sqrt", vf_sqrt, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(RSQRT, "rsqrt", reciprocal_sqrt, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(EXP, "exp", vf_exp, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(ERF, "erf", error_function, NPU_COSTLY, 2) \
	ROW(LOG, "log", vf_log, NPU_COSTLY, 2) \
	ROW(SIN, "sin", vf_sin, NPU_VERY_COSTLY, 2) \
	ROW(COS, "cos", vf_cos, NPU_VERY_COSTLY, 2) \
	ROW(NEG, "neg", negate, 0, 2) \
	ROW(ABS, "abs", vf_abs, 0, 2)

#define NPU_FUNCS_OF_TWO(ROW) \
	ROW(ADD, "add", add, 0, 1) \
	ROW(SUB, "sub", subtract, 0, 1) \
	ROW(MUL, "mul", multiply, 0, 1) \
	ROW(DIV, "div", divide, 0, 1) \
	ROW(MIN, "min", minimum, 0, 1) \
	ROW(MAX, "max", maximum, 0, 1) \
	ROW(POW, "pow", vf_pow, NPU_VERY_COSTLY, 2) \
	ROW(EQUAL, "equal", equal, NPU_COMPARES, 2) \
	ROW(LESS, "less", less, NPU_COMPARES, 2) \
	ROW(LESS_EQUAL, "less-equal", less_or_equal, NPU_COMPARES, 2)

/* The functions that also take integers, each with its kernel in kernels/wide_vec.c. */
#define NPU_FUNCS_OF_INTEGERS(ROW) \
	ROW(IDENTITY, keep) ROW(RELU, positive_part) ROW(NEG, negative) ROW(ABS, magnitude) \
	ROW(ADD, sum) ROW(SUB, difference) ROW(MUL, product) ROW(DIV, quotient) \
	ROW(MIN, lesser) ROW(MAX, greater) ROW(POW, power) \
	ROW(EQUAL, is_equal) ROW(LESS, is_less) ROW(LESS_EQUAL, is_less_or_equal)

/* Every function's number is below this. */
#define NPU_FUNC_LIMIT 256

struct npu_function {
	const char *name;
	u8 operands;
	u8 traits;
	u8 since;
};

/* A function's row, or NULL for an unknown function. */
const struct npu_function *npu_func_find(u32 func);

bool npu_func_takes_integers(u32 func);

#endif
