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
};

/*
 * The columns: the function without its prefix NPU_FUNC_, its name in a dump, its kernel for f32
 * in kernels/func_vec.c, its traits, and the command set that it came with.
 */
#define NPU_FUNCS_OF_ONE(ROW) \
	ROW(IDENTITY, "identity", identity, NPU_ACTIVATION, 1) \
	ROW(RELU, "relu", relu, NPU_ACTIVATION, 1) \
	ROW(GELU, "gelu", gelu, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(GELU_TANH, "gelu-tanh", gelu_tanh, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SIGMOID, "sigmoid", sigmoid, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SILU, "silu", silu, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(TANH, "tanh", hyperbolic_tangent, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(SQRT, "sqrt", vf_sqrt, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(RSQRT, "rsqrt", reciprocal_sqrt, NPU_ACTIVATION | NPU_COSTLY, 1) \
	ROW(EXP, "exp", vf_exp, NPU_ACTIVATION | NPU_COSTLY, 1)

#define NPU_FUNCS_OF_TWO(ROW) \
	ROW(ADD, "add", add, 0, 1) \
	ROW(SUB, "sub", subtract, 0, 1) \
	ROW(MUL, "mul", multiply, 0, 1) \
	ROW(DIV, "div", divide, 0, 1) \
	ROW(MIN, "min", minimum, 0, 1) \
	ROW(MAX, "max", maximum, 0, 1)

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

#endif
