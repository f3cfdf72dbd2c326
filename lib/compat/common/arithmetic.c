// SPDX-License-Identifier: MIT
/* Operators that compute: elementwise functions, reductions and products. */

#include "compose.h"

static bool is_comparison(uint32_t func)
{
	return func == NPU_EQUAL || func == NPU_LESS || func == NPU_LESS_EQUAL;
}

static bool takes_integers(uint32_t func)
{
	return npu_func_operands(func) == 2 || func == NPU_IDENTITY || func == NPU_RELU ||
	       func == NPU_NEG || func == NPU_ABS;
}

/* Whether @value is a whole number that the integer type @dtype holds. */
static bool holds(uint32_t dtype, double value)
{
	double low = compose_lowest(dtype);
	double half = (double)(1ULL << (8 * npu_dtype_size(dtype) - 1));

	if (!(value >= low && value < low + 2 * half))
		return false;
	return value == (value < 0 ? (double)(int64_t)value : (double)(uint64_t)value);
}

/* Where a command can write a result of @dtype: in @out if it is of that kind, or else NULL. */
static const struct npu_tensor *if_suitable(const struct npu_tensor *out, uint32_t dtype)
{
	if (!out || out->dtype == dtype)
		return out;
	return compose_is_float(dtype) && compose_is_float(out->dtype) ? out : NULL;
}

/* Record the command. The operands have types that it takes, and @dtype is that of the result. */
static const struct npu_tensor *apply(struct composer *c, struct npu_elementwise *op,
				      uint32_t dtype, const struct npu_tensor *out)
{
	op->out = is_comparison(op->func) && out && out->dtype != NPU_F64 ? out :
									    if_suitable(out, dtype);
	if (!op->out) {
		struct npu_tensor *shape = compose_keep(c, op->a);

		if (op->b)
			compose_widen(c, shape, op->b);
		op->out = compose_temporary(c, is_comparison(op->func) ? NPU_U8 : dtype,
					    shape->rank, shape->dims);
	}
	op->size = sizeof(*op);
	compose_call(c, npu_cmdbuf_elementwise(c->cmdbuf, op));
	return compose_deliver(c, op->out, out);
}

/* An operand for arithmetic in @dtype. Integer commands take no factor, so it is applied here. */
static const struct npu_tensor *operand(struct composer *c, const struct npu_tensor *x,
					uint32_t dtype, double factor)
{
	struct npu_elementwise op = { .func = NPU_MUL };

	if (!x || (compose_is_float(x->dtype) && compose_is_float(dtype)))
		return x;
	if (!compose_is_integer(dtype))
		return compose_cast(c, x, dtype == NPU_F64 ? NPU_F64 : NPU_F32);
	op.a = compose_cast(c, x, dtype);
	if (factor == 1)
		return op.a;
	op.b = compose_wrap(c, compose_constant(c, NPU_I64, factor), dtype);
	return apply(c, &op, dtype, NULL);
}

const struct npu_tensor *compose_scaled(struct composer *c, uint32_t func, double alpha,
					const struct npu_tensor *a, double beta,
					const struct npu_tensor *b, const struct npu_tensor *out)
{
	uint32_t dtype = b ? compose_promote(a->dtype, b->dtype) : a->dtype;
	const float factors[] = { (float)alpha, (float)beta };
	struct npu_elementwise op = { .func = func };

	if (compose_is_integer(dtype) &&
	    (!takes_integers(func) || !holds(NPU_I64, alpha) || (b && !holds(NPU_I64, beta))))
		dtype = NPU_F32;
	op.a = operand(c, a, dtype, alpha);
	op.b = operand(c, b, dtype, beta);
	if (!compose_is_integer(dtype)) {
		op.alpha = alpha == 1 ? NULL : &factors[0];
		op.beta = beta == 1 ? NULL : &factors[1];
	}
	return apply(c, &op, dtype, out);
}

const struct npu_tensor *compose_unary(struct composer *c, uint32_t func,
				       const struct npu_tensor *x, const struct npu_tensor *out)
{
	return compose_scaled(c, func, 1, x, 1, NULL, out);
}

const struct npu_tensor *compose_binary(struct composer *c, uint32_t func,
					const struct npu_tensor *a, const struct npu_tensor *b,
					const struct npu_tensor *out)
{
	return compose_scaled(c, func, 1, a, 1, b, out);
}

const struct npu_tensor *compose_with_number(struct composer *c, uint32_t func,
					     const struct npu_tensor *x, double value,
					     const struct npu_tensor *out)
{
	struct npu_elementwise op = { .func = func };
	const struct npu_tensor *wide;
	uint32_t dtype = x->dtype;

	if (compose_is_integer(dtype) && holds(dtype, value))
		return compose_binary(c, func, x, compose_constant(c, dtype, value), out);
	if (compose_is_integer(dtype) && holds(NPU_I64, value)) {
		wide = compose_constant(c, NPU_I64, value);
		if (is_comparison(func))
			return compose_binary(c, func, x, wide, out);
		wide = compose_binary(c, func, x, wide, NULL);
		return compose_deliver(c, compose_wrap(c, wide, dtype), out);
	}
	if (compose_is_integer(dtype))
		dtype = NPU_F32;
	op.a = operand(c, x, dtype, 1);
	op.b = compose_constant(c, NPU_F32, (float)value);
	return apply(c, &op, dtype, out);
}

const struct npu_tensor *compose_select(struct composer *c, const struct npu_tensor *condition,
					const struct npu_tensor *a, const struct npu_tensor *b,
					const struct npu_tensor *out)
{
	struct npu_tensor *shape = compose_keep(c, condition);

	if (condition->dtype != NPU_U8) {
		const struct npu_tensor *if_zero = b;

		condition = compose_with_number(c, NPU_EQUAL, condition, 0, NULL);
		b = a;
		a = if_zero;
	}
	compose_widen(c, shape, a);
	compose_widen(c, shape, b);
	if (!out)
		out = compose_temporary(c, compose_promote(a->dtype, b->dtype), shape->rank,
					shape->dims);
	a = compose_cast(c, a, out->dtype);
	b = compose_cast(c, b, out->dtype);
	compose_call(c, npu_cmdbuf_select(c->cmdbuf, condition, a, b, out));
	return compose_result(c, out);
}

const struct npu_tensor *compose_reduce(struct composer *c, uint32_t kind,
					const struct npu_tensor *x, uint32_t axes,
					const struct npu_tensor *out)
{
	bool is_index = kind == NPU_REDUCE_ARGMAX || kind == NPU_REDUCE_ARGMAX_LAST;
	struct npu_reduce op = { .size = sizeof(op), .kind = kind, .axes = axes, .x = x };
	const struct npu_tensor *kept = out;
	uint64_t dims[NPU_MAX_RANK];

	for (uint32_t i = 0; i < x->rank; i++) {
		dims[i] = axes & 1U << i ? 1 : x->dims[i];
		if (out && out->rank < x->rank && axes & 1U << i)
			kept = compose_unsqueeze(c, kept, i);
	}
	if (out)
		kept = compose_output(c, kept, out->dtype, x->rank, dims);

	if (is_index) {
		op.out = if_suitable(kept, NPU_I32) ?: if_suitable(kept, NPU_I64);
	} else if (out && compose_is_integer(x->dtype) && compose_is_integer(out->dtype)) {
		op.out = kept;
	} else {
		if (out && compose_is_integer(x->dtype))
			op.x = compose_cast(c, x, NPU_F32);
		op.out = if_suitable(kept, op.x->dtype);
	}
	op.out = op.out ?: compose_temporary(c, is_index ? NPU_I64 : op.x->dtype, x->rank, dims);
	compose_call(c, npu_cmdbuf_reduce(c->cmdbuf, &op));
	compose_deliver(c, op.out, kept);
	return compose_result(c, out ?: op.out);
}

/* 0, 1, 2 and so on. Each step doubles the part that is known. */
static const struct npu_tensor *count_up(struct composer *c, uint64_t count)
{
	const struct npu_tensor *all = compose_temporary(c, NPU_I64, 1, &count);

	compose_fill(c, 0, compose_slice(c, all, 0, 0, !!count, 1));
	for (uint64_t known = 1; known < count && !c->error; known *= 2) {
		uint64_t more = count - known < known ? count - known : known;

		compose_with_number(c, NPU_ADD, compose_slice(c, all, 0, 0, more, 1), (double)known,
				    compose_slice(c, all, 0, known, more, 1));
	}
	return compose_result(c, all);
}

const struct npu_tensor *compose_range(struct composer *c, uint32_t dtype, double start,
				       double step, uint64_t count, const struct npu_tensor *out)
{
	const struct npu_tensor *steps = count_up(c, count);
	uint32_t working = compose_is_integer(dtype) && holds(NPU_I64, start) ? NPU_I64 : NPU_F32;

	out = compose_output(c, out, dtype, 1, &count);
	return compose_scaled(c, NPU_ADD, step, steps, 1, compose_constant(c, working, start), out);
}

const struct npu_tensor *compose_matmul(struct composer *c, const struct npu_tensor *a,
					const struct npu_tensor *b, const struct npu_tensor *out)
{
	struct npu_matmul op = { .size = sizeof(op) };
	struct npu_tensor *shape, *batch;

	if (!compose_require(c, a->rank && b->rank, "a matrix product takes no scalar"))
		return compose_failed(c);
	op.a = a->rank == 1 ? compose_unsqueeze(c, a, 0) : a;
	op.b = b->rank == 1 ? compose_unsqueeze(c, b, 1) : b;
	/* The command does not take f16 with bf16. */
	if (a->dtype != b->dtype && npu_dtype_size(a->dtype) == 2 && npu_dtype_size(b->dtype) == 2)
		op.a = compose_cast(c, op.a, NPU_F32);
	shape = compose_keep(c, op.a);
	batch = compose_keep(c, op.b);
	if (c->error)
		return compose_failed(c);

	shape->rank -= 2;
	batch->rank -= 2;
	compose_widen(c, shape, batch);
	if (a->rank > 1)
		shape->dims[shape->rank++] = a->dims[a->rank - 2];
	if (b->rank > 1)
		shape->dims[shape->rank++] = b->dims[b->rank - 1];
	out = compose_output(c, out, compose_promote(a->dtype, b->dtype), shape->rank, shape->dims);
	op.out = b->rank == 1 ? compose_unsqueeze(c, out, -1) : out;
	if (a->rank == 1)
		op.out = compose_unsqueeze(c, op.out, -2);
	compose_call(c, npu_cmdbuf_matmul(c->cmdbuf, &op));
	return compose_result(c, out);
}
