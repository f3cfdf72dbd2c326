// SPDX-License-Identifier: MIT
/* Attention and the rotary position embedding. */

#include <inttypes.h>
#include <string.h>

#include "attention.h"
#include "operators.h"

/* From [batch, tokens, heads, depth] to the order of struct attention. */
static const struct npu_tensor *by_heads(struct composer *c, const struct npu_tensor *argument,
					 const char *name, int64_t heads)
{
	compose_require(c, argument->rank == 4 && argument->dims[2] == (uint64_t)heads,
			"%s is %s, but must be (batch, tokens, %s, depth), and %s is %" PRId64,
			acl_operand(argument)->name, compose_shape(argument), name, name, heads);
	return compose_move_axis(c, acl_floats(c, argument), 2, 1);
}

void acl_attention(struct composer *c, const struct npu_tensor *query, const struct acl_views *key,
		   const struct acl_views *value, const struct npu_tensor *addend, int64_t heads,
		   int64_t key_heads, double scale, const char *layout,
		   const struct npu_tensor *out)
{
	struct attention attention = { .addend = addend, .scale = (float)scale };

	compose_require(c, !strcmp(layout, "BSND"), "layout is \"%s\", but only BSND is supported",
			layout);
	if (!compose_require(c, key->count == 1 && value->count == 1,
			     "key has %u tensors and value %u; each must have one", key->count,
			     value->count))
		return;
	attention.query = by_heads(c, query, "heads", heads);
	attention.key = by_heads(c, key->views[0], "keyHeads", key_heads);
	attention.value = by_heads(c, value->views[0], "keyHeads", key_heads);
	compose_attention(c, &attention, by_heads(c, out, "heads", heads));
}

void acl_rotary_embedding(struct composer *c, const struct npu_tensor *x,
			  const struct npu_tensor *cos, const struct npu_tensor *sin, int64_t mode,
			  const struct npu_tensor *out)
{
	compose_require(c, mode == 0 || mode == 1, "mode is %" PRId64 "; it must be 0 or 1", mode);
	/* For a part of a row, llama.cpp frees out first, so its workspace could be out itself. */
	acl_use_stream_workspace(c);
	compose_rotary_embedding(c, acl_floats(c, x), acl_floats(c, cos), acl_floats(c, sin),
				 mode == 1, acl_floats(c, out));
}
