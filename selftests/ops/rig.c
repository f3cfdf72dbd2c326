// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rig itself: its conversions give known answers, and it notices a wrong output. */

#include <math.h>

#include "common/test.h"

RIG_FIXTURE(judge, SEED_FROM_NAME)

TEST(conversions_round_once_and_saturate)
{
	static const struct {
		exact_t value;
		uint32_t dtype;
		uint64_t bits;
	} known[] = {
		{ 0x1p53L + 1, NPU_I64, 0x20000000000001 },
		{ -0x1p63L + 1, NPU_I64, 0x8000000000000001 },
		{ 0x1p64L - 2, NPU_U64, 0xfffffffffffffffe },
		{ 0x1p63L, NPU_I64, INT64_MAX },
		{ INFINITY, NPU_U64, UINT64_MAX },
		{ -1, NPU_U32, 0 },
		{ -129, NPU_I8, 0x80 },
		{ -2.9L, NPU_I16, 0xfffe },
		{ NAN, NPU_I32, 0 },
		{ 2049, NPU_F16, 0x6800 },
		{ 65520, NPU_F16, 0x7c00 },
		{ 0x1p-24L, NPU_F16, 1 },
		/* Rounded to a double first, these two would be ties, and go down. */
		{ 0x1p62L + 0x1p38L + 1, NPU_F32, 0x5e800001 },
		{ 0x1p62L + 0x1p54L + 1, NPU_BF16, 0x5e81 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		void *element = calloc(1, sizeof(uint64_t));

		number_store_exact(known[i].dtype, element, known[i].value);
		EXPECT_EQ(0, memcmp(element, &known[i].bits, sizeof(uint64_t)))
			TH_LOG("row %zu", i);
		free(element);
	}
}

static bool copy_gives(struct rig *rig, uint32_t dtype, exact_t value, exact_t want)
{
	struct npu_tensor *src = rig_tensor(rig, dtype, RIG_DENSE, DIMS(1));
	struct npu_tensor *dst = rig_tensor(rig, dtype, RIG_DENSE, DIMS(1));

	tensor_set_exact(src, 0, value);
	rig_expect_exactly(rig, "dst", dst, &want);
	return rig_check(rig, npu_cmdbuf_copy(rig->cmdbuf, src, dst)) &&
	       tensor_get_exact(dst, 0) == value;
}

TEST_F(judge, one_wrong_bit_is_noticed)
{
	struct rig *rig = &self->rig;

	EXPECT_TRUE(copy_gives(rig, NPU_U64, UINT64_MAX - 1, UINT64_MAX - 1));
	EXPECT_FALSE(copy_gives(rig, NPU_U64, UINT64_MAX - 1, UINT64_MAX));
	EXPECT_TRUE(copy_gives(rig, NPU_I64, INT64_MIN + 1, INT64_MIN + 1));
	EXPECT_FALSE(copy_gives(rig, NPU_I64, INT64_MIN + 1, INT64_MIN));
	EXPECT_FALSE(copy_gives(rig, NPU_F32, 0.0, -0.0));
	EXPECT_FALSE(copy_gives(rig, NPU_F16, 1, NAN));
}

TEST_F(judge, an_error_beyond_the_slack_is_noticed)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *t = rig_tensor_of(rig, NPU_F32, DIMS(1), VALUES(1 + 0x3p-23));

	EXPECT_TRUE(rig_matches(rig, t, VALUES(1), VALUES(0x2p-23)));
	EXPECT_FALSE(rig_matches(rig, t, VALUES(1), VALUES(0x1p-23)));
}

TEST_F(judge, a_store_behind_the_output_is_noticed)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *t = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(1)), longer = *t;

	longer.dims[0] = 2;
	rig_expect(rig, "dst", t, VALUES(5), NULL);
	EXPECT_FALSE(rig_check(rig, npu_cmdbuf_fill(rig->cmdbuf, &longer, 5)));
}

TEST_HARNESS_MAIN
