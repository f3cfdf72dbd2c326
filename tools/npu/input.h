/* SPDX-License-Identifier: MIT */
#ifndef NPU_INPUT_H
#define NPU_INPUT_H

#include "rounding.h"
#include "session.h"

/**
 * struct npu_input - A tensor argument, in the program's memory
 * @spec: The argument.
 * @file: Holds the elements until they are on the device.
 * @array: The tensor.
 * @dtype: Its type on the device, where f64 is f32.
 * @nz: The matrix that it packs, if it is an NZ form.
 */
struct npu_input {
	const char *spec;
	struct npu_loaded file;
	struct npu_array array;
	uint32_t dtype;
	struct npu_nz_extent nz;
};

/* Read @spec, whose type must be in the mask @types. */
void npu_input_open(struct npu_input *input, const char *spec, unsigned int types);
struct npu_cli_text npu_input_shape(const struct npu_input *input);

/* Require the NZ form of a @rows x @cols matrix; @why names what gave those numbers. */
void npu_input_expect_nz(struct npu_input *input, uint64_t rows, uint64_t cols, const char *why);

/*
 * Move @input to the device as a dense tensor of type @dtype, and close it. Overflow and double
 * rounding are reported. With @implicit, which means that the user did not choose the type, any
 * rounding is.
 */
struct npu_tensor npu_input_load(struct npu_input *input, struct npu_session *session,
				 uint32_t dtype, bool implicit);

#endif /* NPU_INPUT_H */
