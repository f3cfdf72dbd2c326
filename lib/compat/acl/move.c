// SPDX-License-Identifier: MIT
/* The operators that copy, rearrange or fill. */

#include <inttypes.h>

#include "operators.h"

static bool is_bool(const struct npu_tensor *argument)
{
	return acl_operand(argument)->tensor.type == ACL_BOOL;
}

void acl_copy(struct composer *c, const struct npu_tensor *source, const struct npu_tensor *out)
{
	compose_require(c, !is_bool(out) || is_bool(source), "a cast to ACL_BOOL is not supported");
	compose_copy(c, source, out);
}

/* Write @result, which must have the dims of the argument @out. */
static void deliver(struct composer *c, const struct npu_tensor *result,
		    const struct npu_tensor *out)
{
	compose_copy(c, result, acl_shaped(c, out, result));
}

void acl_fill(struct composer *c, double value, const struct npu_tensor *out)
{
	compose_fill(c, is_bool(out) ? value != 0 : value, out);
}

void acl_index_fill(struct composer *c, const struct npu_tensor *self, int64_t dim,
		    const aclIntArray *index, double value)
{
	uint32_t axis = acl_dim(c, self, dim);
	const struct npu_tensor *x = acl_with_dims(c, self);
	int64_t extent = (int64_t)x->dims[axis];

	for (uint64_t i = 0; i < index->count; i++) {
		int64_t at = index->values[i];

		if (!compose_require(c, at >= -extent && at < extent,
				     "index[%" PRIu64 "] is %" PRId64 ", but dim %u of self is %"
				     PRId64, i, at, axis, extent))
			return;
		compose_fill(c, is_bool(self) ? value != 0 : value,
			     compose_slice(c, x, axis, at < 0 ? at + extent : at, 1, 1));
	}
}

static bool rounds_up_to(double steps, uint64_t count)
{
	return steps >= 0 && steps > (double)count - 1 && steps <= (double)count;
}

void acl_arange(struct composer *c, double start, double end, double step,
		const struct npu_tensor *out)
{
	uint64_t count = compose_elements(out);

	/* Callers find the length of out in either precision, and may put dims of 1 before it. */
	compose_require(c, out->rank && out->dims[out->rank - 1] == count &&
			(rounds_up_to((end - start) / step, count) ||
			 rounds_up_to(((float)end - (float)start) / (float)step, count)),
			"out is %s, which does not fit the range from %g to %g in steps of %g",
			compose_shape(out), start, end, step);
	compose_range(c, out->dtype, start, step, count, compose_reshape(c, out, 1, &count));
}

void acl_constant_pad(struct composer *c, const struct npu_tensor *self, const aclIntArray *pad,
		      double value, const struct npu_tensor *out)
{
	struct npu_pad op = { .size = sizeof(op), .value = value, .src = self, .dst = out };

	if (!compose_require(c, pad->count % 2 == 0 && pad->count / 2 <= self->rank,
			     "pad has %" PRIu64
			     " entries; it takes a pair for each of at most %u dims",
			     pad->count, self->rank))
		return;
	/* The pairs start from the last dim. */
	for (uint64_t i = 0; i < pad->count / 2; i++) {
		op.before[self->rank - 1 - i] = pad->values[2 * i];
		op.after[self->rank - 1 - i] = pad->values[2 * i + 1];
	}
	compose_call(c, npu_cmdbuf_pad(c->cmdbuf, &op));
}

void acl_reflection_pad(struct composer *c, const struct npu_tensor *self,
			const aclIntArray *padding, const struct npu_tensor *out)
{
	if (compose_require(c, padding->count == 2, "padding has %" PRIu64 " entries, not 2",
			    padding->count))
		compose_reflect_pad(c, self, -1, padding->values[0], padding->values[1], out);
}

void acl_permute(struct composer *c, const struct npu_tensor *self, const aclIntArray *dims,
		 const struct npu_tensor *out)
{
	uint32_t order[NPU_MAX_RANK] = {};

	if (!compose_require(c, dims->count == self->rank,
			     "dims has %" PRIu64 " entries, but self is %s", dims->count,
			     compose_shape(self)))
		return;
	for (uint32_t i = 0; i < self->rank; i++)
		order[i] = compose_axis(c, dims->values[i], self->rank);
	deliver(c, compose_permute(c, self, order), out);
}

void acl_repeat(struct composer *c, const struct npu_tensor *self, const aclIntArray *repeats,
		const struct npu_tensor *out)
{
	compose_require(c, repeats->count >= self->rank && repeats->count <= NPU_MAX_RANK,
			"repeats has %" PRIu64 " entries, but self is %s", repeats->count,
			compose_shape(self));
	for (uint64_t i = 0; i < repeats->count; i++)
		compose_require(c, repeats->values[i] >= 0, "repeats[%" PRIu64 "] is negative", i);
	while (!c->error && self->rank < repeats->count)
		self = compose_unsqueeze(c, self, 0);
	if (!c->error)
		compose_repeat(c, self, (const uint64_t *)repeats->values, out);
}

void acl_repeat_each(struct composer *c, const struct npu_tensor *self, int64_t repeats,
		     int64_t dim, int64_t length, const struct npu_tensor *out)
{
	uint32_t axis = acl_dim(c, self, dim);
	const struct npu_tensor *x = acl_with_dims(c, self);
	struct npu_tensor *shape = compose_keep(c, x);

	compose_require(c, repeats >= 0 && length >= 0 &&
			!__builtin_mul_overflow(x->dims[axis], repeats, &shape->dims[axis]) &&
			shape->dims[axis] == (uint64_t)length,
			"outputSize is %" PRId64 ", but repeats is %" PRId64 " and self %s", length,
			repeats, compose_shape(self));
	acl_shaped(c, out, shape);
	compose_copy(c, compose_unsqueeze(c, x, axis + 1),
		     compose_split_axis(c, out, axis, x->dims[axis]));
}

void acl_roll(struct composer *c, const struct npu_tensor *self, const aclIntArray *shifts,
	      const aclIntArray *dims, const struct npu_tensor *out)
{
	uint64_t elements = compose_elements(self);
	const struct npu_tensor *x = self;

	if (!compose_require(c, shifts->count == (dims->count ?: 1),
			     "shifts has %" PRIu64 " entries, but dims %" PRIu64, shifts->count,
			     dims->count))
		return;
	/* With no dims, the elements move in C order. */
	if (!dims->count)
		x = compose_roll(c, compose_reshape(c, x, 1, &elements), 0, shifts->values[0]);
	for (uint64_t i = 0; i < dims->count; i++)
		x = compose_roll(c, x, dims->values[i], shifts->values[i]);
	deliver(c, compose_reshape(c, x, self->rank, self->dims), out);
}

/* A negative position counts from the end, and one beyond an end stands for that end. */
static int64_t clamp_position(int64_t position, int64_t extent)
{
	if (position < 0)
		return position < -extent ? 0 : position + extent;
	return position < extent ? position : extent;
}

void acl_slice(struct composer *c, const struct npu_tensor *self, int64_t dim, int64_t start,
	       int64_t end, int64_t step, const struct npu_tensor *out)
{
	uint32_t axis = acl_dim(c, self, dim);
	int64_t count;

	if (!compose_require(c, step > 0, "step is %" PRId64 "; it must be positive", step))
		return;
	start = clamp_position(start, (int64_t)self->dims[axis]);
	end = clamp_position(end, (int64_t)self->dims[axis]);
	count = end > start ? (end - start - 1) / step + 1 : 0;
	deliver(c, compose_slice(c, self, axis, start, count, count > 1 ? step : 1), out);
}
