/* SPDX-License-Identifier: MIT */
#ifndef NPU_SESSION_H
#define NPU_SESSION_H

#include "cli.h"

#define NPU_TYPE(dtype) (1U << (dtype))
#define NPU_FLOAT_TYPES \
	(NPU_TYPE(NPU_F16) | NPU_TYPE(NPU_BF16) | NPU_TYPE(NPU_F32) | NPU_TYPE(NPU_F64))

/* A device, one command buffer for it, and the results to write once that has run. */
struct npu_session {
	struct npu_device *device;
	struct npu_cmdbuf *cmdbuf;
	struct npu_stream *stream;
	struct npu_buffer **buffers;
	size_t nr_buffers;
	struct npu_file_output *outputs;
	size_t nr_outputs;
	/* Infinities and NaNs in the results are expected, and get no warning. */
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
