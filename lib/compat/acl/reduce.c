// SPDX-License-Identifier: MIT
/* The operators that combine the elements along some dims. */

#include "operators.h"

/* No dims stand for all of them. */
static uint32_t axes_of(struct composer *c, const struct npu_tensor *x, const aclIntArray *dims)
{
	return dims->count ? compose_axes(c, dims->values, dims->count, x->rank) :
			     (1U << x->rank) - 1;
}

/*
 * Check the dims of @out, and view it with a dim of 1 for each of @axes. Where one number results,
 * any tensor of one element will do: llama.cpp passes a vector.
 */
static const struct npu_tensor *reduced(struct composer *c, const struct npu_tensor *x,
					uint32_t axes, bool keep, const struct npu_tensor *out)
{
	struct npu_tensor *kept = compose_keep(c, x);

	for (uint32_t i = 0; i < kept->rank; i++)
		if (axes & 1U << i)
			kept->dims[i] = 1;
	if (axes != (1U << x->rank) - 1 || compose_elements(out) != 1)
		acl_shaped(c, out, keep ? kept : compose_squeeze(c, kept, axes));
	return compose_reshape(c, out, kept->rank, kept->dims);
}

void acl_reduce(struct composer *c, uint32_t kind, const struct npu_tensor *self,
		const aclIntArray *dims, bool keep, const struct npu_tensor *out)
{
	const struct npu_tensor *x = acl_with_dims(c, self);
	uint32_t axes = axes_of(c, x, dims);

	compose_require(c, acl_operand(out)->tensor.type != ACL_BOOL, "a sum cannot be ACL_BOOL");
	/* As in PyTorch, the elements are converted before they are added. */
	if (compose_is_float(x->dtype) && compose_is_integer(out->dtype))
		x = compose_cast(c, x, out->dtype);
	compose_reduce(c, kind, x, axes, reduced(c, x, axes, keep, out));
}

void acl_vector_norm(struct composer *c, const struct npu_tensor *self, double p,
		     const aclIntArray *dims, bool keep, const struct npu_tensor *out)
{
	const struct npu_tensor *x = acl_with_dims(c, acl_floats(c, self));
	uint32_t axes = axes_of(c, x, dims);

	compose_vector_norm(c, x, p, axes, reduced(c, x, axes, keep, acl_floats(c, out)));
}

static const struct npu_tensor *indices(struct composer *c, const struct npu_tensor *out)
{
	compose_require(c, out->dtype == NPU_I32 || out->dtype == NPU_I64,
			"out is %s, but must be i32 or i64", npu_dtype_name(out->dtype));
	return out;
}

void acl_argmax(struct composer *c, const struct npu_tensor *self, int64_t dim, bool keep,
		const struct npu_tensor *out)
{
	const struct npu_tensor *x = acl_with_dims(c, self);
	uint32_t axes = 1U << acl_dim(c, self, dim);

	compose_reduce(c, NPU_REDUCE_ARGMAX, x, axes, reduced(c, x, axes, keep, indices(c, out)));
}

void acl_argsort(struct composer *c, const struct npu_tensor *self, int64_t dim, bool descending,
		 const struct npu_tensor *out)
{
	struct npu_sort op = { .size = sizeof(op), .flags = descending ? NPU_SORT_DESCENDING : 0 };

	op.axis = (int32_t)acl_dim(c, self, dim);
	op.x = acl_with_dims(c, self);
	op.values = compose_temporary(c, self->dtype, op.x->rank, op.x->dims);
	op.indices = acl_with_dims(c, acl_shaped(c, indices(c, out), self));
	compose_call(c, npu_cmdbuf_sort(c->cmdbuf, &op));
}

void acl_cumsum(struct composer *c, const struct npu_tensor *self, int64_t dim,
		const struct npu_tensor *out)
{
	uint32_t axis = acl_dim(c, self, dim);

	compose_require(c, acl_operand(out)->tensor.type != ACL_BOOL, "a sum cannot be ACL_BOOL");
	acl_shaped(c, out, self);
	compose_cumsum(c, acl_with_dims(c, self), axis, acl_with_dims(c, out));
}

void acl_softmax(struct composer *c, const struct npu_tensor *self, int64_t dim,
		 const struct npu_tensor *out)
{
	struct npu_softmax op = { .size = sizeof(op), .axis = (int32_t)acl_dim(c, self, dim) };

	op.x = acl_with_dims(c, self);
	op.out = acl_with_dims(c, acl_shaped(c, out, self));
	compose_call(c, npu_cmdbuf_softmax(c->cmdbuf, &op));
}

void acl_cross_entropy(struct composer *c, const struct npu_tensor *logits,
		       const struct npu_tensor *labels, const struct npu_tensor *loss,
		       const struct npu_tensor *gradient)
{
	const struct npu_tensor *logs, *terms;

	compose_require(c, logits->rank == 2, "logits is %s, but needs 2 dims",
			compose_shape(logits));
	logs = compose_log_softmax(c, acl_floats(c, logits), 1);
	terms = compose_scaled(c, NPU_MUL, -1, logs, 1, acl_shaped(c, labels, logits), NULL);
	compose_reduce(c, NPU_REDUCE_SUM, terms, 1U << 1,
		       reduced(c, logits, 1U << 1, false, acl_floats(c, loss)));
	if (gradient)
		compose_binary(c, NPU_SUB, compose_unary(c, NPU_EXP, logs, logs), labels,
			       acl_shaped(c, acl_floats(c, gradient), logits));
}
