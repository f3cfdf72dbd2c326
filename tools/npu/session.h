/* SPDX-License-Identifier: MIT */
#ifndef NPU_SESSION_H
#define NPU_SESSION_H

#include "cli.h"

#define NPU_TILE 16

#define NPU_TYPE(dtype) (1U << (dtype))
#define NPU_FLOAT_TYPES \
	(NPU_TYPE(NPU_F16) | NPU_TYPE(NPU_BF16) | NPU_TYPE(NPU_F32) | NPU_TYPE(NPU_F64))

/**
 * struct npu_input - A tensor argument, in host memory
 * @spec: The argument.
 * @file: The contents of its file.
 * @array: The tensor in them.
 * @dtype: Its type on the device, where f64 is f32.
 * @tiled: It is the NZ form of a matrix, and its other elements are padding.
 * @rows: Of that matrix.
 * @cols: Likewise.
 */
struct npu_input {
	const char *spec;
	struct npu_infile file;
	struct npu_array array;
	uint32_t dtype;
	bool tiled;
	uint64_t rows;
	uint64_t cols;
};

/* A device, one command buffer for it, and the results to write once that has run. */
struct npu_session {
	struct npu_device *device;
	struct npu_cmdbuf *cmdbuf;
	struct npu_stream *stream;
	struct npu_buffer **buffers;
	size_t nr_buffers;
	struct npu_file_output *outputs;
	size_t nr_outputs;
	/* Infinities or NaNs in the results are no news. */
	bool expect_nonfinite;
};

void npu_session_open(struct npu_session *session);

/* A new dense tensor. If there is no room, the message names @subject. */
struct npu_tensor npu_session_tensor(struct npu_session *session, const char *subject,
				     uint32_t dtype, uint32_t rank, const uint64_t *dims);

/* Record a copy of @src into a new dense tensor of type @dtype. */
struct npu_tensor npu_session_convert(struct npu_session *session, const char *subject,
				      const struct npu_tensor *src, uint32_t dtype);

/* Have @tensor, which is dense, written to @spec at the end; nothing if that is NULL. */
void npu_session_output(struct npu_session *session, const char *spec,
			const struct npu_tensor *tensor);

/* Run the command buffer, and write the outputs. */
void npu_session_run(struct npu_session *session);
void npu_session_close(struct npu_session *session);

/* Read @spec, whose type must be in the mask @types. */
void npu_input_open(struct npu_input *input, const char *spec, unsigned int types);
struct npu_cli_text npu_input_shape(const struct npu_input *input);

/* Require the NZ form of a @rows x @cols matrix; @why names what gave those numbers. */
void npu_input_expect_nz(struct npu_input *input, uint64_t rows, uint64_t cols, const char *why);

/*
 * Move @input to the device as a dense tensor of type @dtype, and close it. Surprises in the
 * conversion are reported, and with @implicit, so is any rounding.
 */
struct npu_tensor npu_input_load(struct npu_input *input, struct npu_session *session,
				 uint32_t dtype, bool implicit);

/* Element @index, in memory order, of a float array. */
double npu_array_value(const struct npu_array *array, uint64_t index);

static inline uint64_t npu_tiles(uint64_t extent)
{
	return (extent + NPU_TILE - 1) / NPU_TILE;
}

/* The memory of @tensor as a matrix in a tiled @layout. */
static inline struct npu_tensor npu_tensor_tiled(struct npu_tensor tensor, uint32_t layout,
						 uint64_t rows, uint64_t cols)
{
	return (struct npu_tensor){ .size = sizeof(tensor), .dtype = tensor.dtype, .layout = layout,
				    .rank = 2, .dims = { rows, cols }, .buffer = tensor.buffer };
}

#endif /* NPU_SESSION_H */
