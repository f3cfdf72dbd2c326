// SPDX-License-Identifier: MIT
/* The operators that work on each element. */

#include <inttypes.h>

#include "operators.h"

static uint64_t dim_from_end(const struct npu_tensor *t, uint32_t back)
{
	return back <= t->rank ? t->dims[t->rank - back] : 1;
}

/* libnpu would spread the operands over any larger result; aclnn does not. @b may be NULL. */
static void require_result_shape(struct composer *c, const struct npu_tensor *a,
				 const struct npu_tensor *b, const struct npu_tensor *out)
{
	for (uint32_t back = 1; back <= out->rank; back++)
		compose_require(c, dim_from_end(out, back) == dim_from_end(a, back) ||
				(b && dim_from_end(out, back) == dim_from_end(b, back)),
				"%s is %s, but %s is %s%s%s", acl_operand(out)->name,
				compose_shape(out), acl_operand(a)->name, compose_shape(a),
				b ? " and the other operand " : "", b ? compose_shape(b) : "");
}

/* As in PyTorch, arithmetic never rounds a float to an integer, and never gives a boolean. */
static void require_result_type(struct composer *c, bool is_float, const struct npu_tensor *out)
{
	if (is_float)
		acl_floats(c, out);
	compose_require(c, acl_operand(out)->tensor.type != ACL_BOOL,
			"%s is ACL_BOOL, which only a comparison gives", acl_operand(out)->name);
}

static bool is_whole(double value)
{
	return value > -0x1p63 && value < 0x1p63 && value == (double)(int64_t)value;
}

double acl_factor(struct composer *c, const struct npu_tensor *out, double value)
{
	compose_require(c, compose_is_float(out->dtype) || (value > -0x1p53 && value < 0x1p53),
			"alpha or its product with a scalar is %g, but with integers it must be below 2^53",
			value);
	return value;
}

const struct npu_tensor *acl_like(struct composer *c, const struct npu_tensor *out,
				  const struct npu_tensor *self)
{
	require_result_shape(c, self, NULL, out);
	if (compose_is_float(self->dtype))
		acl_floats(c, out);
	return out;
}

void acl_cast(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *out)
{
	require_result_shape(c, self, NULL, out);
	acl_copy(c, self, out);
}

void acl_unary(struct composer *c, uint32_t func, const struct npu_tensor *self,
	       const struct npu_tensor *out)
{
	require_result_type(c, func != NPU_ABS && func != NPU_NEG && func != NPU_RELU, out);
	compose_unary(c, func, self, acl_like(c, out, self));
}

const struct npu_tensor *acl_binary(struct composer *c, uint32_t func,
				    const struct npu_tensor *self, double factor,
				    const struct npu_tensor *other, const struct npu_tensor *out)
{
	require_result_shape(c, self, other, out);
	if (func != NPU_EQUAL)
		require_result_type(c, compose_is_float(self->dtype) ||
				    compose_is_float(other->dtype) || !is_whole(factor), out);
	compose_scaled(c, func, 1, self, acl_factor(c, out, factor), other, out);
	return out;
}

void acl_with_number(struct composer *c, uint32_t func, const struct npu_tensor *self, double value,
		     const struct npu_tensor *out)
{
	require_result_type(c, !is_whole(value), out);
	acl_like(c, out, self);
	/* A command takes a factor itself, which spares one for the constant. */
	if (func == NPU_MUL && compose_is_float(out->dtype))
		compose_scaled(c, NPU_IDENTITY, value, acl_as_floats(c, self), 1, NULL, out);
	else
		compose_with_number(c, func, self, value, out);
}

void acl_divide(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *other,
		const struct npu_tensor *out)
{
	require_result_shape(c, self, other, out);
	compose_binary(c, NPU_DIV, acl_as_floats(c, self), other, acl_floats(c, out));
}

void acl_greater(struct composer *c, const struct npu_tensor *self, double value,
		 const struct npu_tensor *out)
{
	require_result_shape(c, self, NULL, out);
	if (compose_is_integer(self->dtype) && is_whole(value))
		compose_with_number(c, NPU_EQUAL,
				    compose_with_number(c, NPU_LESS_EQUAL, self, value, NULL), 0,
				    out);
	else
		compose_binary(c, NPU_LESS, compose_constant(c, NPU_F32, (float)value), self, out);
}

void acl_power_of_number(struct composer *c, double base, const struct npu_tensor *exponent,
			 const struct npu_tensor *out)
{
	compose_binary(c, NPU_POW, compose_constant(c, NPU_F32, base), exponent,
		       acl_like(c, acl_floats(c, out), exponent));
}

void acl_clamp(struct composer *c, const struct npu_tensor *self, const aclScalar *min,
	       const aclScalar *max, const struct npu_tensor *out)
{
	compose_check(c, min || max, -EFAULT, "min and max are both NULL");
	if (min)
		acl_with_number(c, NPU_MAX, self, min->value, out);
	if (max)
		acl_with_number(c, NPU_MIN, min ? out : self, max->value, out);
}

uint32_t acl_gelu_form(struct composer *c, int64_t approximate, uint32_t for_0, uint32_t for_1)
{
	compose_require(c, approximate == 0 || approximate == 1,
			"approximate is %" PRId64 "; it must be 0 or 1", approximate);
	return approximate ? for_1 : for_0;
}

void acl_gated(struct composer *c, uint32_t func, const struct npu_tensor *self, int64_t dim,
	       bool left, const struct npu_tensor *out, const struct npu_tensor *activated)
{
	uint32_t axis = acl_dim(c, acl_floats(c, self), dim);
	uint64_t half = self->dims[axis] / 2;
	const struct npu_tensor *gate, *factor, *wide;

	compose_require(c, self->rank && self->dims[axis] % 2 == 0,
			"self is %s, so dim %u has no two halves", compose_shape(self), axis);
	gate = compose_slice(c, self, axis, left ? 0 : half, half, 1);
	factor = compose_slice(c, self, axis, left ? half : 0, half, 1);
	wide = compose_unary(c, func, gate, compose_temporary(c, NPU_F32, gate->rank, gate->dims));
	compose_binary(c, NPU_MUL, wide, factor, acl_shaped(c, acl_floats(c, out), gate));
	if (activated)
		compose_copy(c, wide, acl_shaped(c, acl_floats(c, activated), gate));
}
