// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copy, fill and timestamp. They are exact: a conversion is rounded once, to nearest even. */

#include <math.h>

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

static bool copies(struct rig *rig, const struct npu_tensor *src, const struct npu_tensor *dst)
{
	rig_expect_exactly(rig, "dst", dst, rig_exact_values(rig, src, dst));
	return rig_check(rig, npu_cmdbuf_copy(rig->cmdbuf, src, dst));
}

TEST_F(op, copy_moves_any_type_by_any_strides)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 96; round++, rig_clear(rig)) {
		uint32_t dtype = NPU_F16 + round % NPU_U64;
		struct shape to = rig_random_shape(rig, 0, round % 7 ? 600 : 12000);
		struct shape from = rig_broadcast_shape(rig, to, to.rank);
		struct npu_tensor *src = rig_tensor(rig, dtype, RIG_ANY, SHAPE(from));

		rig_irregular(rig, src);
		ASSERT_TRUE(copies(rig, src, rig_tensor(rig, dtype, RIG_ANY, SHAPE(to))))
			TH_LOG("round %d", round);
	}
}

TEST_F(op, copy_keeps_every_bit_of_an_integer)
{
	struct rig *rig = &self->rig;

	for (uint32_t dtype = NPU_I8; dtype <= NPU_U64; dtype++) {
		struct npu_tensor *src = rig_tensor(rig, dtype, RIG_ANY, DIMS(9, 31));
		struct npu_tensor *dst = rig_tensor(rig, dtype, RIG_ANY, DIMS(9, 31));

		ASSERT_TRUE(copies(rig, rig_hard_integers(rig, src), dst));
	}
}

TEST_F(op, copy_converts_by_any_strides)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 60; round++, rig_clear(rig)) {
		struct shape to = rig_random_shape(rig, 0, round % 7 ? 600 : 12000);
		struct shape from = rig_broadcast_shape(rig, to, to.rank);
		struct npu_tensor *src = rig_random_floats(rig, from, 7e4);

		ASSERT_TRUE(copies(rig, src,
				   rig_tensor(rig, NPU_F16 + round % 3, RIG_ANY, SHAPE(to))))
			TH_LOG("round %d", round);
	}
}

TEST_F(op, copy_transposes_every_element_size)
{
	static const uint32_t types[] = { NPU_U8, NPU_U16, NPU_U32, NPU_U64 };
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct npu_tensor *src =
			rig_tensor_at(rig, types[i], DIMS(83, 91), (uint64_t[]){ 1, 300 }, 1);

		ASSERT_TRUE(copies(rig, rig_irregular(rig, src),
				   rig_tensor(rig, types[i], RIG_DENSE, DIMS(83, 91))));
	}
}

TEST_F(op, copy_converts_every_16_bit_value)
{
	struct rig *rig = &self->rig;

	for (uint32_t from = NPU_F16; from <= NPU_BF16; from++) {
		struct npu_tensor *src = rig_every_value(rig, from);

		for (uint32_t to = NPU_F16; to <= NPU_F32; to++) {
			struct npu_tensor *dst = rig_tensor(rig, to, RIG_DENSE, DIMS(65536));

			ASSERT_TRUE(copies(rig, src, dst)) TH_LOG("type %u to %u", from, to);
			EXPECT_TRUE(to != from ||
				    !memcmp(tensor_at(src, 0), tensor_at(dst, 0), 2 << 16))
				TH_LOG("the bits of type %u changed", to);
		}
	}
}

TEST_F(op, copy_rounds_ties_to_even)
{
	struct rig *rig = &self->rig;

	for (uint32_t to = NPU_F16; to <= NPU_BF16; to++) {
		const uint32_t finite = to == NPU_F16 ? 0x7c00 : 0x7f80;
		struct npu_tensor *all = rig_every_value(rig, to);
		struct npu_tensor *src = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(finite, 3));
		float *near = tensor_at(src, 0);

		for (uint32_t i = 0; i < finite; i++) {
			double below = tensor_get(all, i);
			float tie = (below + dtype_ulp(to, below) / 2) * (i % 3 ? 1 : -1);

			*near++ = nextafterf(tie, -INFINITY);
			*near++ = tie;
			*near++ = nextafterf(tie, INFINITY);
		}
		ASSERT_TRUE(copies(rig, src, rig_tensor(rig, to, RIG_DENSE, DIMS(finite, 3))));
	}
}

TEST_F(op, copy_keeps_a_nan_whose_payload_is_rounded_away)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *src = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3));

	memcpy(tensor_at(src, 0), (uint32_t[]){ 0x7f800001, 0x7fffffff, 0xffffffff }, 12);
	for (uint32_t to = NPU_F16; to <= NPU_BF16; to++)
		ASSERT_TRUE(copies(rig, src, rig_tensor(rig, to, RIG_DENSE, DIMS(3))));
}

TEST_F(op, nz_has_the_documented_order)
{
	static const uint16_t places[] = { 15, 16, 256, 512, 769 };
	static const uint16_t want[] = { 15, 18, 288, 16, 305 };
	struct rig *rig = &self->rig;
	struct npu_tensor *src = rig_tensor(rig, NPU_U16, RIG_DENSE, DIMS(17, 18));
	struct npu_tensor *dst = rig_tensor(rig, NPU_U16, RIG_NZ, DIMS(17, 18));

	for (int i = 0; i < 17 * 18; i++)
		tensor_set(src, i, i);
	ASSERT_TRUE(copies(rig, src, dst));
	for (int i = 0; i < ARRAY_SIZE(places); i++)
		EXPECT_EQ(want[i], ((uint16_t *)tensor_at(dst, 0))[places[i]]);
}

/* This overwrites the elements with zeros. */
static bool padding_is_zero(struct npu_tensor *t)
{
	const uint8_t *data = tensor_at(t, 0);
	uint64_t bytes;

	for (uint64_t i = 0, count = tensor_count(t); i < count; i++)
		tensor_set(t, i, 0);
	return !npu_tensor_bytes(t, &bytes) && !data[0] && !memcmp(data, data + 1, bytes - 1);
}

TEST_F(op, copy_goes_between_all_layouts_and_zeroes_the_padding)
{
	static const enum rig_shape layouts[] = { RIG_ANY, RIG_NZ, RIG_NZ_TRANSPOSED };
	struct rig *rig = &self->rig;

	for (int round = 0; round < 90; round++, rig_clear(rig)) {
		int in = round % 3, out = round / 3 % 3;
		uint32_t from_type = rng_range(&rig->rng, NPU_F16, NPU_F32);
		uint32_t to_type = rng_range(&rig->rng, NPU_F16, NPU_F32);
		struct shape to = rig_random_shape(rig, 2, round % 5 ? 1200 : 20000);
		struct shape from = rig_broadcast_shape(rig, to, in ? to.rank - 2 : to.rank);
		struct npu_tensor *src = rig_tensor(rig, from_type, layouts[in], SHAPE(from));
		struct npu_tensor *dst = rig_tensor(rig, to_type, layouts[out], SHAPE(to));

		ASSERT_TRUE(copies(rig, rig_irregular(rig, src), dst)) TH_LOG("round %d", round);
		ASSERT_TRUE(!out || padding_is_zero(dst)) TH_LOG("round %d", round);
	}
}

TEST_F(op, fill_sets_every_element_and_nothing_else)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 60; round++, rig_clear(rig)) {
		struct shape shape = rig_random_shape(rig, 0, round % 7 ? 300 : 12000);
		struct npu_tensor *dst =
			rig_tensor(rig, NPU_F16 + round % NPU_U64, RIG_ANY, SHAPE(shape));
		exact_t *want = rig_alloc(rig, tensor_count(dst) * sizeof(*want));

		for (uint64_t i = 0; i < tensor_count(dst); i++)
			want[i] = round + 1;
		rig_expect_exactly(rig, "dst", dst, want);
		ASSERT_TRUE(rig_check(rig, npu_cmdbuf_fill(rig->cmdbuf, dst, round + 1)))
			TH_LOG("round %d", round);
	}
}

TEST_F(op, empty_copies_and_fills_write_nothing)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *nd = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(3, 0));
	struct npu_tensor *nz = rig_tensor(rig, NPU_F16, RIG_NZ, DIMS(3, 0));

	ASSERT_OK(npu_cmdbuf_fill(rig->cmdbuf, nd, 1));
	EXPECT_TRUE(copies(rig, nd, nz));
	EXPECT_TRUE(copies(rig, nz, nd));
}

TEST_F(op, timestamps_advance)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *stamp = rig_tensor(rig, NPU_U64, RIG_DENSE, DIMS(1));
	uint64_t *now = tensor_at(stamp, 0), last = 0;

	for (int i = 0; i < 3; i++, last = *now) {
		*now = 0;
		usleep(20000);
		ASSERT_OK(npu_cmdbuf_timestamp(rig->cmdbuf, stamp));
		ASSERT_OK(rig_run(rig));
		EXPECT_GE(*now, last + 10000000);
	}
}

TEST_F(op, wrong_copies_and_timestamps_are_refused)
{
	struct rig *rig = &self->rig;
	struct npu_cmdbuf *cb = rig->cmdbuf;
	struct npu_tensor *src = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(3, 4));
	struct npu_tensor *wider = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(3, 5));
	struct npu_tensor *row = rig_tensor(rig, NPU_F16, RIG_NZ, DIMS(1, 4));
	struct npu_tensor *folded =
		rig_tensor_at(rig, NPU_F16, DIMS(3, 4), (uint64_t[]){ 3, 1 }, 0);
	struct npu_tensor *two = rig_tensor(rig, NPU_U64, RIG_DENSE, DIMS(2));

	EXPECT_REFUSED(EINVAL, "src", npu_cmdbuf_copy(cb, src, wider));
	EXPECT_REFUSED(EINVAL, "src", npu_cmdbuf_copy(cb, row, src));
	EXPECT_REFUSED(EINVAL, "overlaps itself", npu_cmdbuf_copy(cb, src, folded));
	EXPECT_REFUSED(EOPNOTSUPP, "ND", npu_cmdbuf_fill(cb, row, 0));
	EXPECT_REFUSED(EINVAL, "u64", npu_cmdbuf_timestamp(cb, two));
}

TEST_HARNESS_MAIN
