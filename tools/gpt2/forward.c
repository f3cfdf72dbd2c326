// SPDX-License-Identifier: MIT
/*
 * The whole network as one command buffer. Its shapes change with every token, so it is recorded
 * anew each time. The activations are virtual tensors, which libnpu places in its workspace.
 */

#include <math.h>

#include "gpt2.h"

struct gpt2_pass {
	const struct model *model;
	struct npu_cmdbuf *cmdbuf;
	uint64_t count;
	uint64_t past;
	uint64_t next_id;
};

static struct npu_tensor activation(struct gpt2_pass *pass, uint64_t rows, uint64_t cols)
{
	return (struct npu_tensor){ .size = sizeof(struct npu_tensor), .dtype = NPU_F32,
				    .storage = NPU_STORAGE_VIRTUAL, .id = pass->next_id++,
				    .rank = 2, .dims = { rows, cols } };
}

/* A view of the memory of @t with other dims and strides, from element @first on. */
static struct npu_tensor view(struct npu_tensor t, uint64_t first, uint32_t rank,
			      const uint64_t *dims, const uint64_t *strides)
{
	t.flags = NPU_TENSOR_STRIDED | (t.storage == NPU_STORAGE_VIRTUAL ? NPU_TENSOR_VIEW : 0);
	t.layout = NPU_ND;
	t.offset = first * npu_dtype_size(t.dtype);
	t.rank = rank;
	for (uint32_t i = 0; i < NPU_MAX_RANK; i++) {
		t.dims[i] = i < rank ? dims[i] : 0;
		t.strides[i] = i < rank ? strides[i] : 0;
	}
	return t;
}

/* Of a dense matrix, @count rows from @first on, and their first @cols columns. */
static struct npu_tensor rows(struct npu_tensor t, uint64_t first, uint64_t count, uint64_t cols)
{
	return view(t, first * t.dims[1], 2, (uint64_t[]){ count, cols },
		    (uint64_t[]){ t.dims[1], 1 });
}

static struct npu_tensor embed(struct gpt2_pass *pass, const uint32_t *tokens)
{
	const struct model *m = pass->model;
	struct npu_tensor x = activation(pass, pass->count, m->width);
	struct npu_tensor positions = rows(m->positions, pass->past, pass->count, m->width);
	uint64_t strip = (m->width + 15) / 16 * 256;

	check(npu_cmdbuf_copy(pass->cmdbuf, &positions, &x));
	for (uint64_t i = 0; i < pass->count; i++) {
		/* A column of an NZ matrix is every 16th element of its strip. */
		struct npu_tensor column = view(m->tokens, tokens[i] / 16 * strip + tokens[i] % 16,
						1, &m->width, (uint64_t[]){ 16 });
		struct npu_tensor row = rows(x, i, 1, m->width);
		struct npu_elementwise add = { .size = sizeof(add), .func = NPU_ADD, .a = &row,
					       .b = &column, .out = &row };

		check(npu_cmdbuf_elementwise(pass->cmdbuf, &add));
	}
	return x;
}

static struct npu_tensor norm(struct gpt2_pass *pass, struct npu_tensor x,
			      const struct affine *layer)
{
	struct npu_tensor y = activation(pass, x.dims[0], x.dims[1]);
	struct npu_norm op = { .size = sizeof(op), .mode = NPU_NORM_LAYER, .x = &x, .y = &y,
			       .scale = &layer->weight, .bias = &layer->bias,
			       .epsilon = pass->model->epsilon };

	check(npu_cmdbuf_norm(pass->cmdbuf, &op));
	return y;
}

static struct npu_tensor linear(struct gpt2_pass *pass, struct npu_tensor x,
				const struct affine *layer,
				uint32_t func, const struct npu_tensor *residual)
{
	struct npu_tensor y = activation(pass, x.dims[0], layer->weight.dims[1]);
	struct npu_matmul op = { .size = sizeof(op), .a = &x, .b = &layer->weight, .out = &y,
				 .bias = &layer->bias, .activation = func, .residual = residual };

	check(npu_cmdbuf_matmul(pass->cmdbuf, &op));
	return y;
}

static void multiply(struct gpt2_pass *pass, const struct npu_tensor *a, const struct npu_tensor *b,
		     const struct npu_tensor *out)
{
	struct npu_matmul op = { .size = sizeof(op), .a = a, .b = b, .out = out };

	check(npu_cmdbuf_matmul(pass->cmdbuf, &op));
}

/* @qkv is [count, 3 * width]. Splitting it into heads, and joining them again, is all strides. */
static struct npu_tensor attend(struct gpt2_pass *pass, struct npu_tensor qkv,
				const struct gpt2_block *block)
{
	const struct model *m = pass->model;
	uint64_t depth = m->width / m->heads, count = pass->count, seen = pass->past + count;
	uint64_t by_head[] = { m->heads, count, depth }, in_qkv[] = { depth, 3 * m->width, 1 };
	uint64_t in_cache[] = { m->context * depth, depth, 1 };
	struct npu_tensor q = view(qkv, 0, 3, by_head, in_qkv);
	struct npu_tensor k = view(qkv, m->width, 3, by_head, in_qkv);
	struct npu_tensor v = view(qkv, 2 * m->width, 3, by_head, in_qkv);
	struct npu_tensor new_keys = view(block->keys, pass->past * depth, 3, by_head, in_cache);
	struct npu_tensor new_values = view(block->values, pass->past * depth, 3, by_head,
					    in_cache);
	struct npu_tensor keys = view(block->keys, 0, 3, (uint64_t[]){ m->heads, depth, seen },
				      (uint64_t[]){ m->context * depth, 1, depth });
	struct npu_tensor values = view(block->values, 0, 3, (uint64_t[]){ m->heads, seen, depth },
					in_cache);
	struct npu_tensor mask = rows(m->mask, pass->past, count, seen);
	struct npu_tensor scores = activation(pass, m->heads, count);
	struct npu_tensor heads = view(activation(pass, 0, 0), 0, 3, by_head,
				       (uint64_t[]){ depth, m->width, 1 });
	float scale = 1 / sqrtf((float)depth);
	struct npu_softmax softmax = { .size = sizeof(softmax), .axis = -1, .x = &scores,
				       .out = &scores, .mask = &mask, .scale = &scale };

	scores.dims[scores.rank++] = seen;
	/* The last product defines this virtual tensor, so it must not be marked as a view. */
	heads.flags = NPU_TENSOR_STRIDED;

	check(npu_cmdbuf_copy(pass->cmdbuf, &k, &new_keys));
	check(npu_cmdbuf_copy(pass->cmdbuf, &v, &new_values));
	multiply(pass, &q, &keys, &scores);
	check(npu_cmdbuf_softmax(pass->cmdbuf, &softmax));
	multiply(pass, &scores, &values, &heads);
	return view(heads, 0, 2, (uint64_t[]){ count, m->width }, (uint64_t[]){ m->width, 1 });
}

const float *model_forward(struct model *m, const uint32_t *tokens, uint64_t count, uint64_t past)
{
	struct gpt2_pass pass = { .model = m, .count = count, .past = past };
	struct npu_tensor x, y;

	check(npu_cmdbuf_create(m->device, 0, &pass.cmdbuf));
	x = embed(&pass, tokens);
	for (uint64_t i = 0; i < m->nr_blocks; i++) {
		const struct gpt2_block *block = &m->blocks[i];

		y = linear(&pass, norm(&pass, x, &block->norm1), &block->qkv, NPU_IDENTITY, NULL);
		x = linear(&pass, attend(&pass, y, block), &block->mix, NPU_IDENTITY, &x);
		y = linear(&pass, norm(&pass, x, &block->norm2), &block->up, m->activation, NULL);
		x = linear(&pass, y, &block->down, NPU_IDENTITY, &x);
	}
	y = norm(&pass, rows(x, count - 1, 1, m->width), &m->final_norm);
	multiply(&pass, &y, &m->head, &m->logits);

	check(npu_cmdbuf_finalize(pass.cmdbuf));
	check(npu_stream_submit(m->stream, pass.cmdbuf));
	npu_cmdbuf_release(pass.cmdbuf);
	check(npu_stream_sync(m->stream));
	return npu_buffer_data(m->logits.buffer);
}
