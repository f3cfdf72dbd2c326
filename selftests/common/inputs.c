// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Seeded types, shapes and values. A change in what is drawn changes the tests' digests. */

#include <math.h>

#include "common/rig.h"

uint32_t rig_float_type(struct rig *rig)
{
	return rng_range(&rig->rng, NPU_F16, NPU_F32);
}

struct shape rig_random_shape(struct rig *rig, uint32_t least_rank, uint64_t most)
{
	struct rng *rng = &rig->rng;
	uint32_t top_rank = rng_range(rng, 0, 3) ? 3 : NPU_MAX_RANK;
	struct shape shape = { rng_range(rng, least_rank, top_rank) };
	uint32_t first = rng_range(rng, 0, NPU_MAX_RANK);

	for (uint32_t i = 0; i < shape.rank; i++) {
		uint64_t longest = shape.rank - i > 2 ? 4 : shape.rank - i == 2 ? 90 : most;
		uint64_t size = rng_range(rng, 1, longest < most ? longest : most);

		shape.dims[(first + i) % shape.rank] = size;
		most /= size;
	}
	return shape;
}

struct shape rig_broadcast_shape(struct rig *rig, struct shape shape, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (!rng_range(&rig->rng, 0, 3))
			shape.dims[i] = 1;
	return shape;
}

struct npu_tensor *rig_randomize(struct rig *rig, struct npu_tensor *t, double low, double high)
{
	for (uint64_t i = 0, count = tensor_count(t); i < count; i++)
		tensor_set(t, i, rng_uniform(&rig->rng, low, high));
	return t;
}

struct npu_tensor *rig_irregular(struct rig *rig, struct npu_tensor *t)
{
	if (dtype_is_integer(t->dtype))
		return rig_randomize(rig, t, 0, ldexp(1, 8 * (int)dtype_size(t->dtype) - 1));
	return rig_randomize(rig, t, 0, 1000);
}

static exact_t hard_integer(struct rng *rng, uint32_t dtype)
{
	uint64_t bits = rng_next(rng);
	exact_t value;

	switch (rng_range(rng, 0, 7)) {
	case 0:
		return dtype_min(dtype) + bits % 3;
	case 1:
		return dtype_max(dtype) - bits % 3;
	default:
		value = bits >> (64 - rng_range(rng, 1, 8ULL * dtype_size(dtype)));
		return dtype_min(dtype) < 0 && rng_range(rng, 0, 1) ? -value : value;
	}
}

struct npu_tensor *rig_hard_integers(struct rig *rig, struct npu_tensor *t)
{
	for (uint64_t i = 0, count = tensor_count(t); i < count; i++)
		tensor_set_exact(t, i, hard_integer(&rig->rng, t->dtype));
	return t;
}

struct npu_tensor *rig_random_floats(struct rig *rig, struct shape shape, double range)
{
	struct npu_tensor *t = rig_tensor(rig, rig_float_type(rig), RIG_ANY, SHAPE(shape));

	return rig_randomize(rig, t, -range, range);
}

struct npu_tensor *rig_every_value(struct rig *rig, uint32_t dtype)
{
	struct npu_tensor *t = rig_tensor(rig, dtype, RIG_DENSE, DIMS(65536));
	uint16_t *bits = tensor_at(t, 0);

	for (uint32_t i = 0; i < 65536; i++)
		bits[i] = i;
	return t;
}
