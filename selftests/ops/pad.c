// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pad, which is exact. */

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

static exact_t padded_element(const struct npu_pad *op, uint64_t index)
{
	uint64_t own = 0, step = 1;

	for (uint32_t dim = op->dst->rank; dim--;) {
		uint64_t at = index % op->dst->dims[dim] - op->before[dim];

		if (at >= op->src->dims[dim])
			return op->value;
		own += at * step;
		step *= op->src->dims[dim];
		index /= op->dst->dims[dim];
	}
	return tensor_get_exact(op->src, own);
}

/* The case leaves out @op.size and @op.after, which are filled in here. */
static bool pads(struct rig *rig, struct npu_pad op)
{
	uint64_t count = tensor_count(op.dst);
	exact_t *want = rig_alloc(rig, count * sizeof(*want));

	op.size = sizeof(op);
	for (uint32_t i = 0; i < op.dst->rank; i++)
		op.after[i] = op.dst->dims[i] - op.src->dims[i] - op.before[i];
	for (uint64_t i = 0; i < count; i++)
		want[i] = padded_element(&op, i);
	rig_expect_exactly(rig, "dst", op.dst, want);
	return rig_check(rig, npu_cmdbuf_pad(rig->cmdbuf, &op));
}

TEST_F(op, pad_aligns_16x15_by_value_in_all_seven_types)
{
	static const uint32_t types[] = {
		NPU_F16, NPU_BF16, NPU_F32, NPU_I16, NPU_U16, NPU_I32, NPU_U32,
	};
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct npu_pad op = { .value = 321 };

		op.src = rig_irregular(rig, rig_tensor(rig, types[i], RIG_DENSE, DIMS(16, 15)));
		op.dst = rig_tensor(rig, types[i], RIG_DENSE, DIMS(16, 16));
		ASSERT_TRUE(pads(rig, op)) TH_LOG("type %u", types[i]);
		EXPECT_TRUE(types[i] != NPU_F16 || *(uint16_t *)tensor_at(op.dst, 255) == 0x5d04);
	}
}

TEST_F(op, pad_adds_and_crops_on_any_axes)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 180; round++, rig_clear(rig)) {
		struct shape to = rig_random_shape(rig, 0, round % 7 ? 600 : 14000), from = to;
		uint32_t dtype = NPU_F16 + round % NPU_U64;
		struct npu_pad op = { .value = 1 + round % 100 };

		for (uint32_t i = 0; i < to.rank; i++) {
			if (rng_range(&rig->rng, 0, 1))
				continue;
			from.dims[i] = rng_range(&rig->rng, 1, to.dims[i] + 2);
			op.before[i] = rng_range(&rig->rng, 0, to.dims[i]) - from.dims[i] / 2;
		}
		op.src = rig_irregular(rig, rig_tensor(rig, dtype, RIG_ANY, SHAPE(from)));
		op.dst = rig_tensor(rig, dtype, RIG_ANY, SHAPE(to));
		ASSERT_TRUE(pads(rig, op)) TH_LOG("round %d", round);
	}
}

TEST_F(op, pad_works_in_place)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *dst = rig_tensor(rig, NPU_I16, RIG_DENSE, DIMS(70, 80));
	struct npu_tensor src = *dst;

	rig_irregular(rig, dst);
	src.dims[0] = 67;
	src.dims[1] = 71;
	EXPECT_TRUE(pads(rig, (struct npu_pad){ .src = &src, .dst = dst, .value = -5 }));
}

TEST_F(op, pad_of_nothing_is_a_fill)
{
	struct rig *rig = &self->rig;
	struct npu_pad op = { .value = 2.5, .before = { 1, 1 } };

	op.src = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 3));
	op.dst = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(2, 5));
	EXPECT_TRUE(pads(rig, op));
}

TEST_F(op, pad_from_far_away_is_a_fill)
{
	static const int64_t far[] = { INT64_MAX / 2, INT64_MIN / 2 };
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(far); i++) {
		struct npu_pad op = { .value = 7, .before = { far[i] } };

		op.src = rig_irregular(rig, rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 4)));
		op.dst = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 4));
		EXPECT_TRUE(pads(rig, op));
	}
}

TEST_F(op, pad_into_another_type_is_refused)
{
	struct rig *rig = &self->rig;
	struct npu_pad op = { .size = sizeof(op), .after = { 1 } };

	op.src = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3));
	op.dst = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(4));
	EXPECT_REFUSED(EINVAL, "dst", npu_cmdbuf_pad(rig->cmdbuf, &op));
}

TEST_HARNESS_MAIN
