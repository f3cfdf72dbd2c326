/* SPDX-License-Identifier: MIT */
/* The parts of a transformer's attention. They follow the rules in compose.h. */
#ifndef NPU_COMPOSE_ATTENTION_H
#define NPU_COMPOSE_ATTENTION_H

#include "compose.h"

/*
 * out = softmax(scale * query @ transpose(key) + addend) @ value, for each head. Each run of
 * heads / key_heads heads shares one head of @key and @value. The scores are kept in f32.
 */
struct attention {
	/* [batch, heads, queries, depth] */
	const struct npu_tensor *query;
	/* [batch, key_heads, keys, depth] */
	const struct npu_tensor *key;
	/* [batch, key_heads, keys, width] */
	const struct npu_tensor *value;
	/* Optional; broadcasts to [batch, heads, queries, keys]. A row of -inf gives zeros. */
	const struct npu_tensor *addend;
	float scale;
};

/* @out is [batch, heads, queries, width], and is written in pieces. It may be @query. */
const struct npu_tensor *compose_attention(struct composer *c, const struct attention *attention,
					   const struct npu_tensor *out);

/*
 * out = x * cos + turned * sin, where each pair (a, b) of x's last dim is (-b, a) in turned. A pair
 * is two @neighbours, or else an element of each half. @out may be @x.
 */
const struct npu_tensor *compose_rotary_embedding(struct composer *c, const struct npu_tensor *x,
						  const struct npu_tensor *cos,
						  const struct npu_tensor *sin, bool neighbours,
						  const struct npu_tensor *out);

#endif
