// SPDX-License-Identifier: MIT
/* Checks of arguments that many operators share. Each message names the argument. */

#include <inttypes.h>

#include "operators.h"

void acl_measure(struct composer *c, const struct npu_tensor *argument,
		 const struct npu_tensor *view)
{
	struct acl_operand *operand = acl_operand(argument);

	compose_require(c, !npu_tensor_bytes(view, &operand->bytes), "%s: %s", operand->name,
			npu_error_message());
}

const struct npu_tensor *acl_floats(struct composer *c, const struct npu_tensor *argument)
{
	compose_require(c, compose_is_float(argument->dtype),
			"%s is %s, but must be f16, bf16 or f32", acl_operand(argument)->name,
			npu_dtype_name(argument->dtype));
	return argument;
}

const struct npu_tensor *acl_typed(struct composer *c, const struct npu_tensor *argument,
				   int64_t type)
{
	const struct acl_operand *operand = acl_operand(argument);

	compose_require(c, operand->tensor.type == type, "%s has type %d, not %" PRId64,
			operand->name, operand->tensor.type, type);
	return argument;
}

const struct npu_tensor *acl_shaped(struct composer *c, const struct npu_tensor *argument,
				    const struct npu_tensor *shape)
{
	compose_require(c, compose_same_dims(argument, shape), "%s is %s, but must be %s",
			acl_operand(argument)->name, compose_shape(argument), compose_shape(shape));
	return argument;
}

const struct npu_tensor *acl_index_vector(struct composer *c, const struct npu_tensor *argument)
{
	compose_require(c, argument->rank <= 1 &&
			(argument->dtype == NPU_I32 || argument->dtype == NPU_I64),
			"%s is %s of %s, but must be a vector of i32 or i64",
			acl_operand(argument)->name, compose_shape(argument),
			npu_dtype_name(argument->dtype));
	return acl_with_dims(c, argument);
}

void acl_require_zero(struct composer *c, const char *name, int64_t value)
{
	compose_require(c, !value, "%s is %" PRId64 ", but only 0 is supported", name, value);
}

const struct npu_tensor *acl_with_dims(struct composer *c, const struct npu_tensor *t)
{
	return t->rank ? t : compose_unsqueeze(c, t, 0);
}

uint32_t acl_dim(struct composer *c, const struct npu_tensor *argument, int64_t dim)
{
	int64_t rank = argument->rank ?: 1;

	if (!compose_require(c, dim >= -rank && dim < rank, "dim is %" PRId64 ", but %s is %s", dim,
			     acl_operand(argument)->name, compose_shape(argument)))
		return 0;
	return dim < 0 ? dim + rank : dim;
}

const struct npu_tensor *acl_as_floats(struct composer *c, const struct npu_tensor *t)
{
	return compose_is_integer(t->dtype) ? compose_cast(c, t, NPU_F32) : t;
}
