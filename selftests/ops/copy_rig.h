/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the tests of copy, pad, elementwise and softmax share. */
#ifndef SELFTESTS_COPY_RIG_H
#define SELFTESTS_COPY_RIG_H

#include <math.h>

#include "common/test.h"

FIXTURE(op) {
	struct rig rig;
};

FIXTURE_SETUP(op)
{
	uint64_t seed = 0;

	for (const char *c = _metadata->name; *c; c++)
		seed = seed * 31 + *c;
	rig_open(&self->rig, seed);
}

FIXTURE_TEARDOWN(op)
{
	rig_print_digest(&self->rig, _metadata->name);
	rig_close(&self->rig);
}

struct shape {
	uint32_t rank;
	uint64_t dims[NPU_MAX_RANK];
};

#define SHAPE(shape) (shape).rank, (shape).dims

/* Of at most @room elements. */
static inline struct shape random_shape(struct rig *rig, uint32_t least_rank, uint64_t room)
{
	struct rng *rng = &rig->rng;
	uint32_t most_rank = rng_range(rng, 0, 3) ? 3 : NPU_MAX_RANK;
	struct shape shape = { rng_range(rng, least_rank, most_rank) };
	uint32_t first = rng_range(rng, 0, NPU_MAX_RANK);

	for (uint32_t i = 0; i < shape.rank; i++) {
		uint64_t most = shape.rank - i > 2 ? 4 : shape.rank - i == 2 ? 90 : room;
		uint64_t size = rng_range(rng, 1, most < room ? most : room);

		shape.dims[(first + i) % shape.rank] = size;
		room /= size;
	}
	return shape;
}

/* Set some of the first @count dims to 1. */
static inline struct shape broadcast_shape(struct rig *rig, struct shape shape, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (!rng_range(&rig->rng, 0, 3))
			shape.dims[i] = 1;
	return shape;
}

static inline struct npu_tensor *random_floats(struct rig *rig, struct shape shape, double range)
{
	struct npu_tensor *t = rig_tensor(rig, rig_float_type(rig), RIG_ANY, SHAPE(shape));

	return rig_randomize(rig, t, -range, range);
}

/* Irregular values that any type holds. */
static inline struct npu_tensor *randomize(struct rig *rig, struct npu_tensor *t)
{
	double high = t->dtype <= NPU_F64 ? 1000 : ldexp(1, 8 * npu_dtype_size(t->dtype) - 1);

	return rig_randomize(rig, t, 0, high);
}

static inline struct npu_tensor *vector_of(struct rig *rig, uint32_t dtype, const double *values,
					   uint64_t count)
{
	struct npu_tensor *t = rig_tensor(rig, dtype, RIG_DENSE, DIMS(count));

	for (uint64_t i = 0; i < count; i++)
		tensor_set(t, i, values[i]);
	return t;
}

/* Every bit pattern of a 16-bit type. */
static inline struct npu_tensor *every_value(struct rig *rig, uint32_t dtype)
{
	struct npu_tensor *t = rig_tensor(rig, dtype, RIG_DENSE, DIMS(65536));
	uint16_t *bits = tensor_at(t, 0);

	for (uint32_t i = 0; i < 65536; i++)
		bits[i] = i;
	return t;
}

/* As rig_matches(), with no error at all: each element is @want rounded to nearest even. */
static inline bool matches_exactly(struct rig *rig, const struct npu_tensor *t, const double *want)
{
	struct npu_tensor *one = rig_tensor(rig, t->dtype, RIG_DENSE, 0, NULL);
	const void *rounded = tensor_at(one, 0);
	size_t size = npu_dtype_size(t->dtype);

	for (uint64_t i = 0, count = tensor_count(t); i < count; i++) {
		tensor_set(one, 0, want[i]);
		if (!isnan(want[i]) && memcmp(tensor_at(t, i), rounded, size)) {
			fprintf(stderr, "# element %llu is %a, not %a\n", (unsigned long long)i,
				tensor_get(t, i), tensor_get(one, 0));
			return false;
		}
	}
	return rig_matches(rig, t, want, NULL);
}

static inline bool copies(struct rig *rig, const struct npu_tensor *src,
			  const struct npu_tensor *dst)
{
	if (npu_cmdbuf_copy(rig->cmdbuf, src, dst) || rig_run(rig)) {
		fprintf(stderr, "# %s\n", npu_error_message());
		return false;
	}
	return matches_exactly(rig, dst, rig_values(rig, src, dst));
}

#endif
