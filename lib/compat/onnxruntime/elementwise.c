// SPDX-License-Identifier: MIT
/* Operators on each element by itself. */

#include <float.h>

#include "record.h"

/* The output for inputs that broadcast together. It is laid out as an input with its dims is. */
static const struct npu_tensor *broadcast_output(struct onnx_recorder *r)
{
	struct npu_tensor *shape = compose_keep(&r->c, onnx_input(r, 0));
	const struct npu_tensor *like = NULL;

	for (uint32_t i = 1; i < r->node->nr_inputs; i++)
		compose_widen(&r->c, shape, onnx_input(r, i));
	for (uint32_t i = 0; i < r->node->nr_inputs; i++) {
		if (!compose_same_dims(shape, onnx_input(r, i)))
			continue;
		if (r->node->nr_inputs <= 2 && onnx_may_overwrite(r, i))
			return onnx_output_over(r, i);
		like = like ?: onnx_input(r, i);
	}
	return onnx_output(r, 0, shape, like);
}

void onnx_unary(struct onnx_recorder *r)
{
	compose_unary(&r->c, r->node->func, onnx_input(r, 0), onnx_output_over(r, 0));
}

/* Min, Max and Sum take any number of inputs. */
void onnx_binary(struct onnx_recorder *r)
{
	const struct npu_tensor *out = broadcast_output(r), *so_far = onnx_input(r, 0);

	for (uint32_t i = 1; i < r->node->nr_inputs; i++)
		so_far = compose_binary(&r->c, r->node->func, so_far, onnx_input(r, i), out);
	compose_deliver(&r->c, so_far, out);
}

void onnx_greater(struct onnx_recorder *r)
{
	compose_binary(&r->c, r->node->func, onnx_input(r, 1), onnx_input(r, 0),
		       broadcast_output(r));
}

/* The command takes the exponent as an f32, and so every large integer for an even one. */
static void raise_to_integer(struct composer *c, const struct npu_tensor *x,
			     const struct npu_tensor *power, const struct npu_tensor *out)
{
	const struct npu_tensor *y = compose_binary(c, NPU_POW, x, power, NULL), *half, *odd;
	const struct npu_tensor *negative = compose_with_number(c, NPU_LESS, x, 0, NULL), *signed_y;

	half = compose_binary(c, NPU_DIV, power, compose_constant(c, power->dtype, 2), NULL);
	odd = compose_binary(c, NPU_SUB, power, compose_binary(c, NPU_ADD, half, half, NULL), NULL);
	signed_y = compose_unary(c, NPU_NEG, compose_unary(c, NPU_ABS, y, NULL), NULL);
	compose_select(c, odd, compose_select(c, negative, signed_y, y, NULL), y, out);
}

void onnx_pow(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0), *power = onnx_input(r, 1);
	const struct onnx_numbers *constant = r->node->inputs[1]->known;
	const struct npu_tensor *out = broadcast_output(r);
	struct composer *c = &r->c;

	if (constant && constant->count == 1 && constant->real == 2)
		compose_binary(c, NPU_MUL, x, x, out);
	else if (compose_is_float(x->dtype) && compose_is_integer(power->dtype))
		raise_to_integer(c, x, power, out);
	else if (compose_is_float(x->dtype))
		compose_binary(c, NPU_POW, x, power, out);
	else
		compose_copy(c, compose_wrap(c, compose_binary(c, NPU_POW, x, power, NULL),
					     x->dtype), out);
}

void onnx_reciprocal(struct onnx_recorder *r)
{
	compose_binary(&r->c, NPU_DIV, compose_constant(&r->c, NPU_F32, 1), onnx_input(r, 0),
		       onnx_output_over(r, 0));
}

/*
 * Before opset 11 the bounds were attributes. An absent one is the type's finite limit with this
 * @sign, so it still clips infinity. Returns NULL if the bound changes nothing.
 */
static const struct npu_tensor *clip_bound(struct onnx_recorder *r, uint32_t index,
					   const char *name, float sign)
{
	static const float limits[] = { [NPU_F16] = 65504, [NPU_BF16] = 0x1.fep127f,
					[NPU_F32] = FLT_MAX };
	const struct npu_tensor *bound = onnx_input(r, index);
	uint32_t dtype = r->node->inputs[0]->dtype;

	if (bound)
		return compose_reshape(&r->c, bound, 0, NULL);
	if (!compose_is_float(dtype))
		return NULL;
	return compose_constant(&r->c, NPU_F32, onnx_float(r->node, name, sign * limits[dtype]));
}

void onnx_clip(struct onnx_recorder *r)
{
	const struct npu_tensor *low = clip_bound(r, 1, "min", -1);
	const struct npu_tensor *high = clip_bound(r, 2, "max", 1);
	const struct npu_tensor *x = onnx_input(r, 0), *out = onnx_output_over(r, 0);

	if (low)
		x = compose_binary(&r->c, NPU_MAX, x, low, out);
	if (high)
		x = compose_binary(&r->c, NPU_MIN, x, high, out);
	compose_deliver(&r->c, x, out);
}

static void is_zero(struct onnx_recorder *r, const struct npu_tensor *x,
		    const struct npu_tensor *out)
{
	compose_with_number(&r->c, NPU_EQUAL, x, 0, out);
}

void onnx_not(struct onnx_recorder *r)
{
	is_zero(r, onnx_input(r, 0), onnx_output_over(r, 0));
}

void onnx_xor(struct onnx_recorder *r)
{
	const struct npu_tensor *out = broadcast_output(r);

	is_zero(r, compose_binary(&r->c, NPU_EQUAL, onnx_input(r, 0), onnx_input(r, 1), out), out);
}

void onnx_is_nan(struct onnx_recorder *r)
{
	const struct npu_tensor *x = onnx_input(r, 0), *out = onnx_output(r, 0, x, x);

	is_zero(r, compose_binary(&r->c, NPU_EQUAL, x, x, out), out);
}

void onnx_where(struct onnx_recorder *r)
{
	compose_select(&r->c, onnx_input(r, 0), onnx_input(r, 1), onnx_input(r, 2),
		       broadcast_output(r));
}

void onnx_cast(struct onnx_recorder *r)
{
	const struct onnx_value *from = r->node->inputs[0], *to = r->node->outputs[0];
	const struct npu_tensor *x, *out;

	if (from->dtype == to->dtype && (from->is_boolean || !to->is_boolean)) {
		onnx_identity(r);
		return;
	}
	x = onnx_input(r, 0);
	out = onnx_output(r, 0, x, x);
	if (to->is_boolean) {
		is_zero(r, x, out);
		is_zero(r, out, out);
	} else if (compose_is_integer(from->dtype) && compose_is_integer(to->dtype)) {
		compose_copy(&r->c, compose_wrap(&r->c, x, to->dtype), out);
	} else {
		compose_copy(&r->c, x, out);
	}
}
