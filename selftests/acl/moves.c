// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operators that copy, fill, rearrange or index. All results are exact. */

#include "grid.h"

static const uint32_t dtypes[] = { NPU_F32, NPU_F16, NPU_BF16, NPU_I8, NPU_I32, NPU_I64 };

#define for_each_type(dtype) \
	for (uint32_t turn = 0, (dtype) = dtypes[0]; turn < 6; (dtype) = dtypes[++turn % 6])

TEST(copies_and_fills)
{
	for_each_type(dtype) {
		struct grid *x = GRID(dtype, draw(3, 5), draw(1, 9));
		struct grid *row = GRID(dtype, 1, x->dims[1]);

		RUN(InplaceIndexFillTensor, of(x), 0, INTS(0, -1, 0), scalar(9));
		EXPECT_GRID(x, 0, i == 0 || i == x->dims[0] - 1 ? 9 : AT(x, i, j));
		RUN(InplaceCopy, of(x), of(row));
		EXPECT_GRID(x, 0, AT(row, 0, j));
		RUN(InplaceFillScalar, of(x), scalar(-7));
		EXPECT_GRID(x, 0, -7);
		RUN(InplaceZero, of(x));
		EXPECT_GRID(x, 0, 0);
	}
}

TEST(a_range_excludes_its_end)
{
	for_each_type(dtype) {
		int64_t count = draw(1, 40);
		struct grid *y = GRID(dtype, count);

		RUN(Arange, scalar(50), scalar(50 - 3 * (float)count), scalar(-3), of(y));
		EXPECT_GRID(y, 0, 50 - 3 * i);
	}
}

TEST(a_range_may_have_fractions_and_leading_dims_of_one)
{
	struct grid *y = GRID(NPU_F32, 1, 1, 5);

	RUN(Arange, scalar(0.5F), scalar(1.6F), scalar(0.25F), of(y));
	EXPECT_GRID(y, 0, 0.5 + 0.25 * k);
}

TEST(permuting_slicing_and_joining)
{
	for_each_type(dtype) {
		int64_t a = draw(1, 4), b = draw(5, 9), c = draw(1, 6);
		struct grid *x = GRID(dtype, a, b, c), *z = GRID(dtype, a, 2, c), *y;

		y = GRID(dtype, c, a, b);
		RUN(Permute, of(x), INTS(-1, 0, 1), of(y));
		EXPECT_GRID(y, 0, AT(x, j, k, i));
		y = GRID(dtype, a, b / 2, c);
		RUN(Slice, of(x), 1, 1, INT64_MAX, 2, of(y));
		EXPECT_GRID(y, 0, AT(x, i, 1 + 2 * j, k));
		RUN(Slice, of(x), -2, -3, -1, 1, of(z));
		EXPECT_GRID(z, 0, AT(x, i, b - 3 + j, k));
		y = GRID(dtype, a, 2 * b + 2, c);
		RUN(Cat, LIST(of(x), of(grid_upload(z)), of(GRID(dtype, a, 0, c)), of(x)), 1,
		    of(y));
		EXPECT_GRID(y, 0, j < b || j >= b + 2 ? AT(x, i, j % (b + 2), k) :
						      AT(z, i, j - b, k));
	}
}

static int64_t mirror(int64_t at, int64_t length)
{
	return at < 0 ? -at : at < length ? at : 2 * length - 2 - at;
}

TEST(repeating_rolling_and_mirroring)
{
	for_each_type(dtype) {
		int64_t a = draw(1, 4), b = draw(3, 9), left = draw(0, b - 1);
		int64_t shift = draw(-20, 20);
		struct grid *x = GRID(dtype, a, b), *y = GRID(dtype, 2, 3 * a, 2 * b);

		RUN(Repeat, of(x), INTS(2, 3, 2), of(y));
		EXPECT_GRID(y, 0, AT(x, j % a, k % b));
		y = GRID(dtype, a, 3 * b);
		RUN(RepeatInterleaveIntWithDim, of(x), 3, 1, 3 * b, of(y));
		EXPECT_GRID(y, 0, AT(x, i, j / 3));
		y = GRID(dtype, a, left + b + 2);
		RUN(ReflectionPad1d, of(x), INTS(left, 2), of(y));
		EXPECT_GRID(y, 0, AT(x, i, mirror(j - left, b)));
		y = grid_like(dtype, x);
		RUN(Roll, of(x), INTS(shift), NO_INTS, of(y));
		EXPECT_GRID(y, 0, ({
			int64_t from = (i * b + j - shift + 20 * a * b) % (a * b);

			AT(x, from / b, from % b);
		}));
		RUN(Roll, of(x), INTS(shift, 1), INTS(1, 0), of(x));
		EXPECT_GRID(x, 0, AT(x, (i + a - 1) % a, (j - shift + 20 * b) % b));
	}
}

TEST(triangles_keep_one_side_of_any_diagonal)
{
	for_each_type(dtype) {
		struct grid *x = GRID(dtype, 2, draw(1, 6), draw(1, 6)), *y = grid_like(dtype, x);
		int64_t diagonal = draw(-3, 3);

		RUN(Tril, of(x), diagonal, of(y));
		EXPECT_GRID(y, 0, k - j <= diagonal ? AT(x, i, j, k) : 0);
		RUN(Triu, of(x), diagonal, of(y));
		EXPECT_GRID(y, 0, k - j >= diagonal ? AT(x, i, j, k) : 0);
		RUN(Tril, of(x), INT64_MAX, of(y));
		EXPECT_GRID(y, 0, AT(x, i, j, k));
		RUN(Tril, of(x), INT64_MIN, of(y));
		EXPECT_GRID(y, 0, 0);
	}
}

TEST(a_triangle_of_infinities_has_no_nan)
{
	struct grid *x = GRID(NPU_F32, 4, 5);

	RUN(InplaceFillScalar, of(x), scalar(-INFINITY));
	RUN(InplaceTriu, of(x), 1);
	EXPECT_GRID(x, 0, j > i ? -INFINITY : 0);
}

TEST(slices_are_read_and_written_by_index)
{
	for_each_type(dtype) {
		int64_t a = draw(1, 4), b = draw(1, 9), c = draw(1, 6);
		uint32_t index_type = turn % 2 ? NPU_I32 : NPU_I64;
		struct grid *index = GRID_IN(index_type, 0, b, 5), *x = GRID(dtype, a, b, c);
		struct grid *table = GRID_IN(index_type, 0, c, 2, 3), *y = GRID(dtype, a, b, 2, 3);

		RUN(GatherV2, of(x), -1, of(table), of(y));
		EXPECT_GRID(y, 0, AT(x, i, j, AT(table, k, l)));
		y = GRID(dtype, a, 5, c);
		RUN(IndexSelect, of(x), 1, of(index), of(y));
		EXPECT_GRID(y, 0, AT(x, i, AT(index, j), k));
		RUN(InplaceIndexCopy, of(x), 1, of(index), of(grid_upload(y)));
		EXPECT_GRID(x, 0, ({
			double last = AT(x, i, j, k);

			for (int64_t n = 0; n < 5; n++)
				last = AT(index, n) == j ? AT(y, i, n, k) : last;
			last;
		}));
	}
}

TEST(an_index_out_of_range_fails_the_job_and_names_the_operator)
{
	struct grid *index = SET(GRID_IN(NPU_I32, 0, 3, 2), 3, 1);

	RUN(GatherV2, of(GRID(NPU_F32, 3, 4)), 0, of(index), of(GRID(NPU_F32, 2, 4)));
	EXPECT_STATUS(ACL_ERROR_RT_AICORE_EXCEPTION, "aclnnGatherV2", aclrtSynchronizeStream(NULL));
}

TEST(empty_tensors_give_empty_results)
{
	aclTensor *none = of(GRID(NPU_F32, 0, 3));

	RUN(Repeat, none, INTS(2, 1), none);
	RUN(RepeatInterleaveIntWithDim, none, 2, 0, 0, none);
	RUN(Roll, none, INTS(1), INTS(0), none);
	RUN(Tril, none, 0, none);
	RUN(Slice, of(GRID(NPU_F32, 2, 3)), 0, 2, 1, 1, none);
	RUN(IndexSelect, of(GRID(NPU_F32, 2, 3)), 0, of(GRID(NPU_I32, 0)), none);
	RUN(Arange, scalar(1), scalar(1), scalar(1), of(GRID(NPU_F32, 0)));
	EXPECT_EQ(0, aclrtSynchronizeStream(NULL));
}

TEST_HARNESS_MAIN
