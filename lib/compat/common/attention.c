// SPDX-License-Identifier: MIT
/* Attention as two products around a softmax, and the rotary position embedding. */

#include "attention.h"

/* The queries are taken in runs that have about this many scores, which bounds the workspace. */
#define MAX_SCORES	(1U << 21)
/* A product of fewer rows than this is slow, so no run is shorter. */
#define MIN_QUERIES	48

/*
 * View @count queries from @first on of a tensor [batch, heads, queries, n] as matrices
 * [batch, key_heads, group, count, n]. If there are fewer queries than heads in a group, the two
 * change places, so that each product has more rows and the keys are read less often.
 */
static const struct npu_tensor *as_matrices(struct composer *c, const struct npu_tensor *t,
					    uint64_t key_heads, uint64_t first, uint64_t count)
{
	t = compose_split_axis(c, compose_slice(c, t, 2, first, count, 1), 1, key_heads);
	return count < t->dims[2] ? compose_move_axis(c, t, 3, 2) : t;
}

/* The tensors of @a have their five dims of as_matrices(), and the keys are transposed. */
static void attend(struct composer *c, const struct attention *a, const struct npu_tensor *out)
{
	const uint64_t *dims = a->query->dims;
	const struct npu_tensor *scores = compose_temporary(c, NPU_F32, 5, (uint64_t[]){
		dims[0], dims[1], dims[2], dims[3], a->key->dims[4] });
	struct npu_softmax op = { .size = sizeof(op), .axis = -1, .x = scores, .out = scores,
				  .mask = a->addend, .scale = &a->scale };

	compose_matmul(c, a->query, a->key, scores);
	compose_call(c, npu_cmdbuf_softmax(c->cmdbuf, &op));
	compose_matmul(c, scores, a->value, out);
}

static bool fits(const struct attention *a)
{
	const uint64_t *query = a->query->dims, *key = a->key->dims, *value = a->value->dims;

	return a->query->rank == 4 && a->key->rank == 4 && a->value->rank == 4 &&
	       key[0] == query[0] && key[1] && query[1] % key[1] == 0 && key[3] == query[3] &&
	       value[0] == key[0] && value[1] == key[1] && value[2] == key[2];
}

const struct npu_tensor *compose_attention(struct composer *c, const struct attention *a,
					   const struct npu_tensor *out)
{
	const uint64_t *dims = a->query->dims;
	uint64_t key_heads = a->key->dims[1], keys = a->key->dims[2], run;
	struct attention part = { .scale = a->scale };
	const struct npu_tensor *addend = a->addend;

	if (!compose_require(c, fits(a),
			     "by heads, the query is %s, the key %s and the value %s",
			     compose_shape(a->query), compose_shape(a->key),
			     compose_shape(a->value)))
		return compose_failed(c);
	out = compose_output(c, out, a->query->dtype, 4,
			     (uint64_t[]){ dims[0], dims[1], dims[2], a->value->dims[3] });
	if (addend)
		addend = compose_broadcast(c, addend, 4,
					   (uint64_t[]){ dims[0], dims[1], dims[2], keys });
	part.key = compose_unsqueeze(c, compose_move_axis(c, a->key, 3, 2), 2);
	part.value = compose_unsqueeze(c, a->value, 2);

	run = MAX_SCORES / (dims[0] ?: 1) / (dims[1] ?: 1) / (keys ?: 1);
	run = run > MIN_QUERIES ? run : MIN_QUERIES;
	for (uint64_t first = 0; first < dims[2] && !c->error; first += run) {
		uint64_t count = dims[2] - first < run ? dims[2] - first : run;

		part.query = as_matrices(c, a->query, key_heads, first, count);
		if (addend)
			part.addend = as_matrices(c, addend, key_heads, first, count);
		attend(c, &part, as_matrices(c, out, key_heads, first, count));
	}
	return compose_result(c, out);
}

/* The first or the second element of each pair. */
static const struct npu_tensor *of_pairs(struct composer *c, const struct npu_tensor *t,
					 bool neighbours, uint64_t which)
{
	uint64_t pairs = t->rank ? t->dims[t->rank - 1] / 2 : 0;

	if (neighbours)
		return compose_slice(c, t, -1, pairs ? which : 0, pairs, 2);
	return compose_slice(c, t, -1, which * pairs, pairs, 1);
}

const struct npu_tensor *compose_rotary_embedding(struct composer *c, const struct npu_tensor *x,
						  const struct npu_tensor *cos,
						  const struct npu_tensor *sin, bool neighbours,
						  const struct npu_tensor *out)
{
	const struct npu_tensor *turned, *straight;

	compose_require(c, x->rank && x->dims[x->rank - 1] % 2 == 0,
			"the input is %s, but its last dim must be even", compose_shape(x));
	out = compose_output(c, out, x->dtype, x->rank, x->dims);
	sin = compose_broadcast(c, sin, x->rank, x->dims);
	turned = compose_temporary(c, NPU_F32, x->rank, x->dims);
	for (uint64_t i = 0; i < 2; i++)
		compose_scaled(c, NPU_MUL, i ? 1 : -1, of_pairs(c, x, neighbours, 1 - i), 1,
			       of_pairs(c, sin, neighbours, i), of_pairs(c, turned, neighbours, i));
	straight = out->dtype == NPU_F32 ? out : compose_temporary(c, NPU_F32, x->rank, x->dims);
	compose_binary(c, NPU_MUL, x, cos, straight);
	return compose_binary(c, NPU_ADD, straight, turned, out);
}
