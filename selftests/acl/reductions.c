// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The operators that combine or order the elements along some dims. */

#include "grid.h"

TEST(sums_and_means_keep_or_drop_their_dims)
{
	for_each_float(dtype) {
		int64_t a = draw(1, 4), b = draw(1, 9), c = draw(1, 30);
		struct grid *x = GRID(dtype, a, b, c), *y = GRID(NPU_F32, b);

		RUN(ReduceSum, of(x), INTS(-1, 0), false, ACL_FLOAT, of(y));
		EXPECT_GRID(y, ABSOLUTE, SUM(p, a, SUM(q, c, AT(x, p, i, q))));
		y = GRID(dtype, a, 1, c);
		RUN(Mean, of(x), INTS(1), true, acl_type(dtype), of(y));
		EXPECT_GRID(y, ABSOLUTE, SUM(p, b, AT(x, i, p, k)) / b);
		y = GRID(NPU_F32, 1);
		RUN(ReduceSum, of(x), NO_INTS, false, ACL_FLOAT, of(y));
		EXPECT_GRID(y, ABSOLUTE, SUM(p, a, SUM(q, b, SUM(r, c, AT(x, p, q, r)))));
	}
}

TEST(sums_of_integers_are_exact_beyond_their_own_type)
{
	struct grid *x = GRID_IN(NPU_I32, 0, 2e9, 3, 37), *y = GRID(NPU_I64, 3);

	RUN(ReduceSum, of(x), INTS(1), false, ACL_INT64, of(y));
	EXPECT_GRID(y, 0, SUM(p, 37, AT(x, i, p)));
	y = grid_like(NPU_I64, x);
	RUN(Cumsum, of(x), 1, ACL_INT64, of(y));
	EXPECT_GRID(y, 0, SUM(p, j + 1, AT(x, i, p)));
}

TEST(running_sums_include_their_own_element)
{
	for_each_float(dtype) {
		struct grid *x = GRID(dtype, 2, turn ? draw(2, 70) : 1, 3);

		RUN(Cumsum, of(x), 1, acl_type(dtype), of(x));
		EXPECT_GRID(x, ABSOLUTE, SUM(p, j + 1, AT(x, i, p, k)));
	}
}

TEST(norms_of_every_order)
{
	static const float orders[] = { 2, 1, 3, 0.5F, 0, INFINITY };

	for_each_float(dtype) {
		int64_t n = draw(2, 30);
		struct grid *x = SET(GRID(dtype, 3, n), 0, 0, 0), *y = GRID(dtype, 3, 1);
		double p = orders[turn];

		RUN(Norm, of(x), scalar(orders[turn]), INTS(1), true, of(y));
		EXPECT_GRID(y, 4 * RELATIVE, ({
			double most = 0, sum = SUM(q, n, pow(fabs(AT(x, i, q)), p));

			for (int64_t q = 0; q < n; q++)
				most = fmax(most, fabs(AT(x, i, q)));
			isinf(p) ? most : p ? pow(sum, 1 / p) : (double)n - !i;
		}));
	}
}

/* The index of the element that a stable sort of row @i puts at @place. */
static int64_t sorted_at(const struct grid *x, int64_t i, int64_t place, double sign)
{
	int64_t n = x->dims[1], at = 0;

	while (SUM(q, n, sign * AT(x, i, q) < sign * AT(x, i, at) ||
		   (AT(x, i, q) == AT(x, i, at) && q < at)) != place)
		at++;
	return at;
}

TEST(sorting_is_stable_and_the_first_maximum_wins)
{
	for_each_float(dtype) {
		struct grid *x = GRID(turn % 2 ? dtype : NPU_I8, 3, draw(1, 40));
		struct grid *order = grid_like(NPU_I64, x), *best = GRID(NPU_I32, 3);

		RUN(Argsort, of(x), -1, false, of(order));
		EXPECT_GRID(order, 0, sorted_at(x, i, j, 1));
		RUN(Argsort, of(x), 1, true, of(order));
		EXPECT_GRID(order, 0, sorted_at(x, i, j, -1));
		RUN(ArgMax, of(x), 1, false, of(best));
		EXPECT_GRID(best, 0, sorted_at(x, i, 0, -1));
	}
}

TEST(cross_entropy_survives_logits_whose_exponentials_overflow)
{
	for_each_float(dtype) {
		int64_t n = draw(1, 30);
		struct grid *x = GRID_IN(dtype, 100, 108, 3, n), *loss = GRID(dtype, 3);
		struct grid *labels = GRID_IN(dtype, 0, 1, 3, n), *gradient = grid_like(dtype, x);
		double totals[3];

		for (int64_t i = 0; i < 3; i++)
			totals[i] = SUM(q, n, exp(AT(x, i, q)));
		RUN(SoftmaxCrossEntropyWithLogits, of(x), of(labels), of(loss), of(gradient));
		EXPECT_GRID(loss, ABSOLUTE,
			    SUM(q, n, AT(labels, i, q) * (log(totals[i]) - AT(x, i, q))));
		EXPECT_GRID(gradient, 1e-6, exp(AT(x, i, j)) / totals[i] - AT(labels, i, j));
	}
}

TEST(add_rms_norm_gives_the_sum_and_its_norm)
{
	for_each_float(dtype) {
		int64_t n = draw(1, 30);
		struct grid *a = GRID(dtype, 3, n), *b = grid_like(dtype, a);
		struct grid *sum = grid_like(NPU_F32, a), *y = grid_like(dtype, a);
		struct grid *gamma = GRID(dtype, n), *rstd = GRID(NPU_F32, 3, 1);
		double scales[3];

		for (int64_t i = 0; i < 3; i++)
			scales[i] = 1 / sqrt(0.5 +
					     SUM(q, n, pow(AT(a, i, q) + AT(b, i, q), 2)) / n);
		RUN(AddRmsNorm, of(a), of(b), of(gamma), 0.5, of(y), of(rstd), of(sum));
		EXPECT_GRID(sum, RELATIVE, AT(a, i, j) + AT(b, i, j));
		EXPECT_GRID(rstd, RELATIVE, scales[i]);
		EXPECT_GRID(y, RELATIVE, (AT(a, i, j) + AT(b, i, j)) * scales[i] * AT(gamma, j));
	}
}

TEST_HARNESS_MAIN
