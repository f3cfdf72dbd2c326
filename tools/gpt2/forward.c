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

/* A virtual tensor. Once it is declared, it may be written through views. */
static struct npu_tensor activation(struct gpt2_pass *pass, uint64_t rows, uint64_t cols)
{
	struct npu_tensor t = { .size = sizeof(t), .dtype = NPU_F32, .storage = NPU_STORAGE_VIRTUAL,
				.id = pass->next_id++, .rank = 2, .dims = { rows, cols } };

	check(npu_cmdbuf_declare(pass->cmdbuf, &t));
	return t;
}

static struct npu_tensor slice(struct npu_tensor t, int32_t axis, uint64_t first, uint64_t count)
{
	check(npu_tensor_slice(&t, axis, first, count, 1, &t));
	return t;
}

static struct npu_tensor reshape(struct npu_tensor t, uint64_t outer, uint64_t rows, uint64_t cols)
{
	check(npu_tensor_reshape(&t, 3, (uint64_t[]){ outer, rows, cols }, &t));
	return t;
}

/* View a matrix [tokens, width] as [heads, tokens, width / heads]. */
static struct npu_tensor by_head(const struct model *m, struct npu_tensor t)
{
	t = reshape(t, t.dims[0], m->heads, m->width / m->heads);
	check(npu_tensor_permute(&t, (uint32_t[]){ 1, 0, 2 }, &t));
	return t;
}

/* A token's column of the NZ matrix of embeddings, which is every 16th element of its strip. */
static struct npu_tensor embedding(const struct model *m, uint32_t token)
{
	struct npu_tensor strips = m->tokens;

	strips.layout = NPU_ND;
	strips.dims[0] = (m->vocabulary + 15) / 16;
	strips.dims[1] = (m->width + 15) / 16 * 256;
	strips = slice(strips, 0, token / 16, 1);
	check(npu_tensor_slice(&strips, 1, token % 16, m->width, 16, &strips));
	return strips;
}

static struct npu_tensor embed(struct gpt2_pass *pass, const uint32_t *tokens)
{
	const struct model *m = pass->model;
	struct npu_tensor x = activation(pass, pass->count, m->width);

	for (uint64_t i = 0; i < pass->count; i++) {
		struct npu_tensor position = slice(m->positions, 0, pass->past + i, 1);
		struct npu_tensor token = embedding(m, tokens[i]), row = slice(x, 0, i, 1);
		struct npu_elementwise add = { .size = sizeof(add), .func = NPU_ADD, .a = &position,
					       .b = &token, .out = &row };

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

/* Append @fresh, [count, width], to a cache. Returns all that the cache then holds, by head. */
static struct npu_tensor remember(struct gpt2_pass *pass, struct npu_tensor fresh,
				  struct npu_tensor cache)
{
	const struct model *m = pass->model;
	struct npu_tensor end;

	fresh = by_head(m, fresh);
	cache = reshape(cache, m->heads, m->context, m->width / m->heads);
	end = slice(cache, 1, pass->past, pass->count);
	check(npu_cmdbuf_copy(pass->cmdbuf, &fresh, &end));
	return slice(cache, 1, 0, pass->past + pass->count);
}

/* @qkv is [count, 3 * width]. Splitting it into heads, and joining them again, takes only views. */
static struct npu_tensor attend(struct gpt2_pass *pass, struct npu_tensor qkv,
				const struct gpt2_block *block)
{
	const struct model *m = pass->model;
	uint64_t width = m->width, depth = width / m->heads;
	uint64_t count = pass->count, seen = pass->past + count;
	struct npu_tensor queries = by_head(m, slice(qkv, 1, 0, width));
	struct npu_tensor keys = remember(pass, slice(qkv, 1, width, width), block->keys);
	struct npu_tensor values = remember(pass, slice(qkv, 1, 2 * width, width), block->values);
	struct npu_tensor mask = slice(slice(m->mask, 0, pass->past, count), 1, 0, seen);
	struct npu_tensor scores = reshape(activation(pass, m->heads * count, seen), m->heads,
					   count, seen);
	struct npu_tensor joined = activation(pass, count, width), heads = by_head(m, joined);
	float scale = 1 / sqrtf((float)depth);
	struct npu_softmax softmax = { .size = sizeof(softmax), .axis = -1, .x = &scores,
				       .out = &scores, .mask = &mask, .scale = &scale };

	check(npu_tensor_permute(&keys, (uint32_t[]){ 0, 2, 1 }, &keys));
	multiply(pass, &queries, &keys, &scores);
	check(npu_cmdbuf_softmax(pass->cmdbuf, &softmax));
	multiply(pass, &scores, &values, &heads);
	return joined;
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
	y = norm(&pass, slice(x, 0, count - 1, 1), &m->final_norm);
	multiply(&pass, &y, &m->head, &m->logits);

	check(npu_cmdbuf_finalize(pass.cmdbuf));
	check(npu_stream_submit(m->stream, pass.cmdbuf));
	npu_cmdbuf_release(pass.cmdbuf);
	check(npu_stream_sync(m->stream));
	return npu_buffer_data(m->logits.buffer);
}
