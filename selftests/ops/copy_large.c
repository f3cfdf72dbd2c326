// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Outputs of 16 MiB or more, which are written past the caches. Their rows are not aligned. */

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

#define ROWS	2053
#define COLS	4099

/* Quicker than the rig's doubles. */
static struct npu_tensor *noise(struct rig *rig, uint64_t cols)
{
	struct npu_tensor *t = rig_tensor(rig, NPU_U16, RIG_DENSE, DIMS(ROWS, cols));
	uint16_t *data = tensor_at(t, 0);

	for (uint64_t i = 0; i < ROWS * cols; i++)
		data[i] = rng_next(&rig->rng);
	return t;
}

/* Does @dst hold the columns of @src from @left on, @value around them, and gaps untouched? */
static bool holds(struct rig *rig, const struct npu_tensor *dst, const struct npu_tensor *src,
		  uint64_t left, uint16_t value)
{
	for (uint64_t row = 0; row < ROWS; row++) {
		const uint16_t *got = tensor_at(dst, row * COLS);
		const uint16_t *from = tensor_at(src, row * src->dims[1]);

		for (uint64_t col = 0; col < COLS; col++) {
			if (got[col] != (col - left < src->dims[1] ? from[col - left] : value))
				return false;
			rig->digest = rig->digest * 31 + got[col];
		}
		if (got[-1] != 0xffff || got[COLS] != 0xffff)
			return false;
	}
	return true;
}

static struct npu_tensor *gapped(struct rig *rig)
{
	return rig_tensor_at(rig, NPU_U16, DIMS(ROWS, COLS), (uint64_t[]){ COLS + 2, 1 }, 1);
}

TEST_F(op, large_pad_streams_both_the_source_and_the_value)
{
	struct rig *rig = &self->rig;
	struct npu_pad op = { .size = sizeof(op), .before = { 0, 1500 }, .after = { 0, 4 } };

	op.value = 0x1234;
	op.src = noise(rig, COLS - 1504);
	op.dst = gapped(rig);
	ASSERT_OK(npu_cmdbuf_pad(rig->cmdbuf, &op));
	ASSERT_OK(rig_run(rig));
	EXPECT_TRUE(holds(rig, op.dst, op.src, 1500, 0x1234));
}

TEST_F(op, large_matrix_survives_every_layout)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *chain[] = {
		noise(rig, COLS),
		rig_tensor(rig, NPU_U16, RIG_NZ, DIMS(ROWS, COLS)),
		rig_tensor(rig, NPU_U16, RIG_NZ_TRANSPOSED, DIMS(ROWS, COLS)),
		rig_tensor_at(rig, NPU_U16, DIMS(ROWS, COLS), (uint64_t[]){ 1, ROWS }, 0),
		rig_tensor(rig, NPU_U16, RIG_DENSE, DIMS(ROWS, COLS)),
		gapped(rig),
	};

	for (int i = 1; i < ARRAY_SIZE(chain); i++)
		ASSERT_OK(npu_cmdbuf_copy(rig->cmdbuf, chain[i - 1], chain[i]));
	ASSERT_OK(rig_run(rig));
	EXPECT_TRUE(holds(rig, chain[ARRAY_SIZE(chain) - 1], chain[0], 0, 0));
	for (uint64_t i = 0; i < (uint64_t)ROWS * COLS; i += 101)
		ASSERT_EQ(tensor_get(chain[0], i), tensor_get(chain[1], i));
}

TEST_HARNESS_MAIN
