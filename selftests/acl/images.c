// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pooling, convolution and resizing, with other numbers for the rows than for the columns. */

#include "grid.h"

/* An element of an image [N, C, H, W], or @outside. */
static double pixel(const struct grid *x, int64_t n, int64_t c, int64_t row, int64_t column,
		    double outside)
{
	if (row < 0 || row >= x->dims[2] || column < 0 || column >= x->dims[3])
		return outside;
	return AT(x, n, c, row, column);
}

TEST(pooling_takes_the_mean_or_the_maximum_of_each_window)
{
	for_each_float(dtype) {
		int64_t h = draw(3, 8), w = draw(3, 8);
		struct grid *x = GRID(dtype, 2, 3, h, w);
		struct grid *y = GRID(dtype, 2, 3, (h + 1) / 2, w - 1);
		bool count_padding = turn % 2;

		RUN(AvgPool2d, of(x), INTS(3, 2), INTS(2, 1), INTS(1, 0), false, count_padding, 0,
		    0, of(y));
		EXPECT_GRID(y, ABSOLUTE,
			    SUM(p, 6, pixel(x, i, j, 2 * k - 1 + p / 2, l + p % 2, 0)) /
			    SUM(p, 6, count_padding ||
				!isnan(pixel(x, i, j, 2 * k - 1 + p / 2, l, NAN))));
		y = GRID(dtype, 2, 3, (h + 1) / 2, (w - 2) / 2 + 1);
		RUN(MaxPool, of(x), INTS(2), NO_INTS, 0, INTS(0, 0, 0, 0), INTS(1, 2), true, of(y));
		EXPECT_GRID(y, 0, ({
			double most = -INFINITY;

			for (int64_t p = 0; p < 4; p++)
				most = fmax(most, pixel(x, i, j, 2 * k + p / 2, 2 * l + p % 2 * 2,
							-INFINITY));
			most;
		}));
	}
}

TEST(im2col_makes_a_column_of_each_window)
{
	for_each_float(dtype) {
		int64_t h = draw(3, 8), w = draw(3, 8), across = (w + 1) / 2;
		struct grid *x = GRID(dtype, 2, 3, h, w), *y = GRID(dtype, 2, 18, (h - 2) * across);

		RUN(Im2col, of(x), INTS(2, 3), INTS(2, 1), INTS(0, 1), INTS(1, 2), of(y));
		EXPECT_GRID(y, 0, pixel(x, i, j / 6, k / across + j % 6 / 3 * 2,
					k % across * 2 - 1 + j % 3, 0));
	}
}

TEST(convolution_in_groups_with_a_bias)
{
	for_each_float(dtype) {
		int64_t h = draw(3, 8), w = draw(3, 8);
		struct grid *x = GRID(dtype, 2, 4, h, w), *weight = GRID(dtype, 6, 2, 2, 3);
		struct grid *bias = GRID(dtype, 6), *y = GRID(dtype, 2, 6, h - 2, (w + 1) / 2);

		RUN(Convolution, of(x), of(weight), of(bias), INTS(1, 2), INTS(0, 1), INTS(2, 1),
		    false, NULL, 2, of(y), 0);
		EXPECT_GRID(y, ABSOLUTE, AT(bias, j) + SUM(c, 2, SUM(p, 6,
			    AT(weight, j, c, p / 3, p % 3) *
			    pixel(x, i, j / 3 * 2 + c, k + p / 3 * 2, 2 * l - 1 + p % 3, 0))));
	}
}

/* With so many channels, each row of the window is a product of its own. */
TEST(convolution_of_many_channels_is_rounded_once)
{
	for_each_float(dtype) {
		int64_t w = turn % 2 ? 26 : 5;
		struct grid *x = GRID(dtype, 1, 43, 3, w), *weight = GRID(dtype, 2, 43, 3, 3);
		struct grid *bias = GRID(dtype, 2), *y = GRID(dtype, 1, 2, 3, w);

		RUN(Convolution, of(x), of(weight), of(bias), INTS(1, 1), INTS(1, 1), INTS(1, 1),
		    false, NULL, 1, of(y), 0);
		EXPECT_GRID(y, ABSOLUTE, AT(bias, j) + SUM(c, 43, SUM(p, 9,
			    AT(weight, j, c, p / 3, p % 3) *
			    pixel(x, i, c, k - 1 + p / 3, l - 1 + p % 3, 0))));
	}
}

/* The workspace holds the result, and f32 sums of all of it would take twice as much again. */
TEST(convolution_in_f16_keeps_only_a_piece_of_its_sums)
{
	struct grid *x = GRID(NPU_F16, 1, 43, 64, 64), *weight = GRID(NPU_F16, 512, 43, 3, 3);
	struct grid *y = GRID(NPU_F16, 1, 512, 64, 64);

	MUST(PLAN(Convolution, of(x), of(weight), NULL, INTS(1, 1), INTS(1, 1), INTS(1, 1), false,
		  NULL, 1, of(y), 0));
	EXPECT_LT(size, 2 * sizeof(uint16_t) * 512 * 64 * 64);
	aclDestroyAclOpExecutor(executor);
}

TEST(depthwise_and_transposed_convolution_of_one_dim)
{
	for_each_float(dtype) {
		int64_t n = draw(4, 9), taps = draw(1, 4), stride = draw(2, 3);
		struct grid *x = GRID(dtype, 2, 3, n), *weight = GRID(dtype, 3, 1, taps);
		struct grid *y = GRID(dtype, 2, 3, n - taps + 1);

		RUN(Convolution, of(x), of(weight), NULL, INTS(1), INTS(0), INTS(1), false, INTS(0),
		    3, of(y), 0);
		EXPECT_GRID(y, ABSOLUTE, SUM(p, taps, AT(weight, j, 0, p) * AT(x, i, j, k + p)));
		weight = GRID(dtype, 3, 2, taps);
		y = GRID(dtype, 2, 2, (n - 1) * stride + taps - 1);
		RUN(Convolution, of(x), of(weight), NULL, INTS(stride), INTS(1), INTS(1), true,
		    INTS(1), 1, of(y), 0);
		EXPECT_GRID(y, ABSOLUTE, SUM(c, 3, SUM(q, n, SUM(p, taps,
			    q * stride + p - 1 != k ? 0 : AT(x, i, c, q) * AT(weight, c, j, p)))));
	}
}

TEST(resizing_takes_the_nearest_element_below)
{
	for_each_float(dtype) {
		int64_t h = draw(1, 8), w = draw(1, 8), rows = draw(1, 20), columns = draw(1, 20);
		struct grid *x = GRID(dtype, 2, 2, h, w), *y = GRID(dtype, 2, 2, rows, columns);

		RUN(UpsampleNearest2d, of(x), INTS(rows, columns), of(y));
		EXPECT_GRID(y, 0, AT(x, i, j, k * h / rows, l * w / columns));
	}
}

TEST_HARNESS_MAIN
