// SPDX-License-Identifier: MIT
/* MatMul and Gemm, with what fuse.c has merged into them. */

#include "record.h"

/* The most elements of the terms of an integer product that exist at one time. */
#define MOST_TERMS (4UL << 20)

const struct npu_tensor *onnx_add_to(struct onnx_recorder *r, const struct npu_tensor *x,
				     const struct npu_tensor *addend)
{
	return addend ? compose_binary(&r->c, NPU_ADD, x, addend, NULL) : x;
}

/* The matmul command takes no integers, so the terms are made and summed, some k at a time. */
static const struct npu_tensor *multiply_integers(struct composer *c, const struct npu_tensor *a,
						  const struct npu_tensor *b)
{
	const struct npu_tensor *left = a->rank == 1 ? compose_unsqueeze(c, a, 0) : a;
	const struct npu_tensor *right = b->rank == 1 ? compose_unsqueeze(c, b, 1) : b, *sum = NULL;
	uint64_t depth, step, k = 0;
	struct npu_tensor *shape;
	uint32_t vectors;

	if (!compose_require(c, left->rank > 1 && right->rank > 1 &&
			     left->dims[left->rank - 1] == right->dims[right->rank - 2],
			     "%s cannot be multiplied by %s", compose_shape(a), compose_shape(b)))
		return compose_failed(c);
	depth = left->dims[left->rank - 1];
	left = compose_unsqueeze(c, left, -1);
	right = compose_unsqueeze(c, right, -3);
	shape = compose_keep(c, left);
	compose_widen(c, shape, right);
	step = depth / (compose_elements(shape) / MOST_TERMS + 1) ?: 1;
	do {
		uint64_t count = depth - k < step ? depth - k : step;
		const struct npu_tensor *terms;

		terms = compose_binary(c, NPU_MUL, compose_slice(c, left, -2, k, count, 1),
				       compose_slice(c, right, -2, k, count, 1), NULL);
		terms = compose_reduce(c, NPU_REDUCE_SUM, terms,
				       1U << compose_axis(c, -2, terms->rank), NULL);
		sum = sum ? compose_binary(c, NPU_ADD, sum, terms, sum) : terms;
		k += step;
	} while (k < depth && !c->error);
	/* The sum is [..., m, 1, n]. A vector leaves no m or no n. */
	vectors = (a->rank == 1) | 2 | (b->rank == 1) << 2;
	return c->error ? compose_failed(c) : compose_squeeze(c, sum, vectors << (sum->rank - 3));
}

/* Do with a command each what one matmul command cannot. */
static void multiply_in_steps(struct onnx_recorder *r, const struct npu_matmul *op)
{
	struct composer *c = &r->c;
	const struct npu_tensor *y;

	if (compose_is_integer(op->a->dtype))
		y = multiply_integers(c, op->a, op->b);
	else
		y = compose_matmul(c, op->a, op->b, NULL);
	if (*op->alpha != 1)
		y = compose_with_number(c, NPU_MUL, y, *op->alpha, y);
	y = onnx_add_to(r, y, op->bias);
	if (op->activation)
		y = compose_unary(c, op->activation, y, y);
	onnx_set_output(r, 0, onnx_add_to(r, y, op->residual));
}

bool onnx_fits_into(const struct npu_tensor *t, const struct npu_tensor *shape)
{
	struct npu_tensor view;

	return !t || !npu_tensor_broadcast(t, shape->rank, shape->dims, &view);
}

/* The dims of the product of two tensors of rank 2 or more. */
static const struct npu_tensor *product_shape(struct composer *c, const struct npu_tensor *a,
					      const struct npu_tensor *b)
{
	struct npu_tensor *shape = compose_keep(c, a), *other = compose_keep(c, b);

	if (!compose_require(c, a->dims[a->rank - 1] == b->dims[b->rank - 2],
			     "%s cannot be multiplied by %s", compose_shape(a), compose_shape(b)))
		return compose_failed(c);
	shape->dims[a->rank - 1] = 1;
	other->dims[b->rank - 2] = 1;
	compose_widen(c, shape, other);
	return shape;
}

/*
 * Attention's heads are joined by a Transpose and a Reshape. If the product writes its rows in the
 * order that the Transpose gives, that needs no copy.
 */
static const struct npu_tensor *product_output(struct onnx_recorder *r,
					       const struct npu_tensor *shape)
{
	const struct onnx_value *result = r->node->outputs[0];
	struct npu_tensor like = { .size = sizeof(like), .flags = NPU_TENSOR_STRIDED,
				   .dtype = NPU_F32, .rank = shape->rank };
	uint32_t order[NPU_MAX_RANK];

	if (r->c.error || result->uses != 1 || !onnx_node_is(result->consumer, "Transpose") ||
	    !onnx_permutation(result->consumer, shape->rank, order) ||
	    order[shape->rank - 1] != shape->rank - 1)
		return onnx_output(r, 0, shape, NULL);
	for (uint32_t i = 0; i < shape->rank; i++) {
		like.dims[i] = shape->dims[i];
		like.strides[order[i]] = shape->rank - i;
	}
	return onnx_output(r, 0, shape, &like);
}

/* View @t, which broadcasts to @out, with the batch dims of @b. NULL if its strides forbid that. */
static const struct npu_tensor *batch_like(struct composer *c, const struct npu_tensor *t,
					   const struct npu_tensor *out, uint64_t columns,
					   const struct npu_tensor *b)
{
	struct npu_tensor *whole = compose_keep(c, out), *split = compose_keep(c, b);

	if (c->error)
		return NULL;
	whole->dims[out->rank - 1] = columns;
	split->dims[b->rank - 2] = out->dims[out->rank - 2];
	split->dims[b->rank - 1] = columns;
	return compose_try_reshape(c, compose_broadcast(c, t, whole->rank, whole->dims),
				   split->rank, split->dims);
}

/*
 * Grouped-query attention repeats its keys and values by an Expand and a Reshape, which would copy
 * the whole cache several times. Instead, give the other operands the batch dims that the right
 * factor had before the Reshape. Returns whether that was possible.
 */
static bool use_unshaped(struct onnx_recorder *r, struct npu_matmul *op)
{
	const struct npu_tensor *b = onnx_slot(r, 1)->unshaped, *out = op->out;
	uint64_t depth = op->b->dims[op->b->rank - 2], columns = op->b->dims[op->b->rank - 1];
	struct npu_matmul split = *op;

	if (!b || b->rank < 2 || b->dims[b->rank - 2] != depth || b->dims[b->rank - 1] != columns ||
	    op->b->rank != out->rank || op->residual ||
	    memcmp(op->b->dims, out->dims, (out->rank - 2) * sizeof(*out->dims)) ||
	    !compose_elements(b))
		return false;
	split.b = b;
	split.a = batch_like(&r->c, op->a, out, depth, b);
	split.out = batch_like(&r->c, out, out, columns, b);
	split.bias = op->bias ? batch_like(&r->c, op->bias, out, columns, b) : NULL;
	if (!split.a || !split.out || (op->bias && !split.bias))
		return false;
	*op = split;
	return true;
}

/* A NULL @b stands for the node's second input as it is. */
static void multiply(struct onnx_recorder *r, const struct npu_tensor *a,
		     const struct npu_tensor *b, const struct npu_tensor *bias)
{
	struct npu_matmul op = { .size = sizeof(op), .activation = r->node->func, .a = a,
				 .b = b ?: onnx_slot(r, 1)->tensor, .alpha = &r->node->alpha,
				 .bias = bias, .residual = onnx_input(r, ONNX_RESIDUAL) };
	const struct npu_tensor *shape = NULL;

	if (compose_is_float(a->dtype) && a->rank > 1 && op.b->rank > 1)
		shape = product_shape(&r->c, a, op.b);
	if (r->c.error)
		return;
	if (!shape || !onnx_fits_into(op.bias, shape) || !onnx_fits_into(op.residual, shape)) {
		op.b = b ?: onnx_input(r, 1);
		multiply_in_steps(r, &op);
		return;
	}
	op.out = product_output(r, shape);
	if (!b && !r->c.error && !use_unshaped(r, &op))
		op.b = onnx_input(r, 1);
	compose_call(&r->c, npu_cmdbuf_matmul(r->c.cmdbuf, &op));
}

void onnx_matmul(struct onnx_recorder *r)
{
	multiply(r, onnx_input(r, 0), r->node->weight, onnx_input(r, ONNX_BIAS));
}

static const struct npu_tensor *gemm_factor(struct onnx_recorder *r, uint32_t index,
					    const char *transposed)
{
	const struct npu_tensor *t = onnx_input(r, index);

	compose_require(&r->c, t->rank == 2, "%s is no matrix", compose_shape(t));
	return onnx_int(r->node, transposed, 0) ? compose_move_axis(&r->c, t, 0, 1) : t;
}

void onnx_gemm(struct onnx_recorder *r)
{
	float beta = onnx_float(r->node, "beta", 1);
	const struct npu_tensor *bias = beta != 0 ? onnx_input(r, ONNX_BIAS) : NULL;
	const struct npu_tensor *a = gemm_factor(r, 0, "transA");

	if (bias && beta != 1)
		bias = compose_with_number(&r->c, NPU_MUL, compose_cast(&r->c, bias, NPU_F32), beta,
					   NULL);
	multiply(r, a, r->node->weight ?: gemm_factor(r, 1, "transB"), bias);
}
