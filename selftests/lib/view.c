// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Views, judged by the position in memory of each of their elements. */
#include <errno.h>

#include "common/test.h"

#define ROUNDS 20000

static struct npu_tensor dense(uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor t = { .size = sizeof(t), .dtype = NPU_F16, .rank = rank };

	memcpy(t.dims, dims, rank * sizeof(*dims));
	return t;
}

static uint64_t elements(const struct npu_tensor *t)
{
	uint64_t count = 1;

	for (uint32_t i = 0; i < t->rank; i++)
		count *= t->dims[i];
	return count;
}

/* The byte offset of the element that comes at @index in C order. */
static uint64_t position(const struct npu_tensor *t, uint64_t index)
{
	uint64_t at = t->offset;

	for (uint32_t i = t->rank; i--; index /= t->dims[i])
		at += index % t->dims[i] * t->strides[i] * 2;
	return at;
}

/* Mostly dense, so that many reshapes are possible, with some gaps and repeats. */
static struct npu_tensor random_tensor(struct rng *rng)
{
	struct npu_tensor t = { .size = sizeof(t), .dtype = NPU_F16, .flags = NPU_TENSOR_STRIDED };
	uint64_t stride = 1;

	t.rank = rng_range(rng, 1, 4);
	t.offset = 2 * rng_range(rng, 0, 9);
	for (uint32_t i = t.rank; i--;) {
		t.dims[i] = rng_range(rng, 1, 6);
		stride += !rng_range(rng, 0, 3);
		t.strides[i] = rng_range(rng, 0, 7) ? stride : 0;
		stride *= t.dims[i];
	}
	return t;
}

static bool same_positions(const struct npu_tensor *a, const struct npu_tensor *b)
{
	for (uint64_t i = 0; i < elements(a); i++)
		if (position(a, i) != position(b, i))
			return false;
	return true;
}

TEST(a_reshape_keeps_the_order_and_fails_only_if_no_strides_could)
{
	struct rng rng = { 1 };
	uint32_t refused = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct npu_tensor t = random_tensor(&rng), only = t, view;
		uint64_t inner = 1;

		/* The step to a dim's second element is the only stride that it could have. */
		only.rank = rng_range(&rng, 1, 5);
		for (uint32_t i = only.rank; i--; inner *= only.dims[i]) {
			uint64_t left = elements(&t) / inner;

			for (only.dims[i] = i ? rng_range(&rng, 1, 12) : left; left % only.dims[i];)
				only.dims[i]--;
			only.strides[i] = (position(&t, inner) - t.offset) / 2;
		}
		if (same_positions(&t, &only)) {
			ASSERT_OK(npu_tensor_reshape(&t, only.rank, only.dims, &view));
			ASSERT_EQ(0, memcmp(view.dims, only.dims, only.rank * sizeof(*only.dims)));
			ASSERT_TRUE(same_positions(&t, &view));
		} else {
			ASSERT_EQ(-EOPNOTSUPP, npu_tensor_reshape(&t, only.rank, only.dims, &view));
			refused++;
		}
	}
	EXPECT_GT(refused, ROUNDS / 10);
	EXPECT_LT(refused, ROUNDS * 9 / 10);
}

TEST(views_compose_in_place)
{
	struct npu_tensor t = dense(DIMS(4, 6));

	ASSERT_OK(npu_tensor_reshape(&t, DIMS(4, 3, 2), &t));
	ASSERT_OK(npu_tensor_slice(&t, -3, 1, 2, 2, &t));
	ASSERT_OK(npu_tensor_slice(&t, 2, 1, 1, 1, &t));
	ASSERT_OK(npu_tensor_permute(&t, (uint32_t[]){ 1, 2, 0 }, &t));
	ASSERT_OK(npu_tensor_broadcast(&t, DIMS(2, 3, 2, 2), &t));
	ASSERT_EQ(24, elements(&t));
	for (uint64_t i = 0; i < 24; i++)
		EXPECT_EQ(2 * ((1 + i % 2 * 2) * 6 + i / 4 % 3 * 2 + 1), position(&t, i));
}

TEST(a_view_of_an_id_is_marked_as_one)
{
	struct npu_tensor t = dense(DIMS(4)), view;

	ASSERT_OK(npu_tensor_slice(&t, 0, 1, 2, 1, &view));
	EXPECT_EQ(NPU_TENSOR_STRIDED, view.flags);
	t.storage = NPU_STORAGE_VIRTUAL;
	ASSERT_OK(npu_tensor_slice(&t, 0, 1, 2, 1, &view));
	EXPECT_EQ(NPU_TENSOR_STRIDED | NPU_TENSOR_VIEW, view.flags);
}

TEST(an_empty_view_stays_at_the_offset_of_its_tensor)
{
	struct npu_tensor t = dense(DIMS(4, 6));

	ASSERT_OK(npu_tensor_slice(&t, 0, 4, 0, 1, &t));
	EXPECT_EQ(0, t.offset);
	ASSERT_OK(npu_tensor_reshape(&t, DIMS(7, 0), &t));
	EXPECT_EQ(7, t.dims[0]);
}

TEST(nz_matrices_can_be_transposed_and_picked_but_not_cut)
{
	struct npu_tensor t = dense(DIMS(3, 20, 40)), view;

	t.layout = NPU_NZ;
	ASSERT_OK(npu_tensor_permute(&t, (uint32_t[]){ 0, 2, 1 }, &view));
	EXPECT_EQ(NPU_NZ_TRANSPOSED, view.layout);
	EXPECT_EQ(40, view.dims[1]);
	ASSERT_OK(npu_tensor_slice(&t, 0, 2, 1, 1, &view));
	EXPECT_EQ(2 * 32 * 48 * 2, view.offset);
	EXPECT_REFUSED(EOPNOTSUPP, "NZ", npu_tensor_slice(&t, 1, 0, 16, 1, &view));
	EXPECT_REFUSED(EOPNOTSUPP, "NZ", npu_tensor_permute(&t, (uint32_t[]){ 1, 0, 2 }, &view));
	EXPECT_REFUSED(EOPNOTSUPP, "NZ", npu_tensor_reshape(&t, DIMS(60, 40), &view));
}

TEST(a_view_that_does_not_fit_is_refused_with_the_numbers)
{
	struct npu_tensor t = dense(DIMS(4, 6)), view;

	EXPECT_REFUSED(EINVAL, "4x6, which has not as many elements as 5x5",
		       npu_tensor_reshape(&t, DIMS(5, 5), &view));
	EXPECT_REFUSED(EINVAL, "as many", npu_tensor_reshape(&t, DIMS(8, (1ULL << 61) + 3), &view));
	EXPECT_REFUSED(EINVAL, "order[1] is 0", npu_tensor_permute(&t, (uint32_t[]){ 0, 0 }, &view));
	EXPECT_REFUSED(EINVAL, "axis is -3", npu_tensor_slice(&t, -3, 0, 1, 1, &view));
	EXPECT_REFUSED(EINVAL, "a dim of 6", npu_tensor_slice(&t, 1, 0, 4, 2, &view));
	EXPECT_REFUSED(EINVAL, "a dim of 6", npu_tensor_slice(&t, 1, 1, 2, UINT64_MAX, &view));
	EXPECT_REFUSED(EINVAL, "step is 0", npu_tensor_slice(&t, 1, 0, 1, 0, &view));
	EXPECT_REFUSED(EINVAL, "to 4x7", npu_tensor_broadcast(&t, DIMS(4, 7), &view));
	EXPECT_REFUSED(EINVAL, "to 6", npu_tensor_broadcast(&t, DIMS(6), &view));
}

TEST_HARNESS_MAIN
