// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Attention, the rotary embedding, and the products that are more than one matmul. */

#include "common/small_stack.h"
#include "grid.h"

struct heads {
	struct grid *query, *key, *value, *addend;
};

/* Element (@batch, @token, @head, @column) of the result. */
static double attended(const struct heads *h, int64_t batch, int64_t token, int64_t head,
		       int64_t column)
{
	int64_t shared = head / (h->query->dims[2] / h->key->dims[2]);
	double total = 0, sum = 0;

	for (int64_t t = 0; t < h->key->dims[1]; t++) {
		double score = SUM(d, h->key->dims[3], AT(h->query, batch, token, head, d) *
						       AT(h->key, batch, t, shared, d));
		double weight = exp(score / 8 + (h->addend ? AT(h->addend, 0, head, token, t) : 0));

		total += weight;
		sum += weight * AT(h->value, batch, t, shared, column);
	}
	return total ? sum / total : 0;
}

static int attend(const struct heads *h, const struct grid *out)
{
	return PLAN_ATTENTION(of(h->query), LIST(of(h->key)), LIST(of(h->value)),
			      h->addend ? of(h->addend) : NULL, NULL, h->query->dims[2], 0.125,
			      "BSND", h->key->dims[2], 0, of(out)) ?:
	       LAUNCH(FusedInferAttentionScoreV2, NULL);
}

TEST(groups_of_heads_share_their_keys_and_a_masked_row_is_zero)
{
	for_each_float(dtype) {
		/* There are fewer tokens than heads in a group, and then more. */
		int64_t tokens = 1 + turn, keys = draw(1, 9), depth = draw(1, 20);
		struct heads h = { GRID(dtype, 2, tokens, 6, depth), GRID(dtype, 2, keys, 2, depth),
				   GRID(dtype, 2, keys, 2, 5), GRID(dtype, 1, 6, tokens, keys) };
		struct grid *out = GRID(dtype, 2, tokens, 6, 5);

		for (int64_t t = 0; t < keys; t++)
			SET(h.addend, -INFINITY, 0, 1, 0, t);
		SET(h.addend, -INFINITY, 0, 2, 0, 0);
		MUST(attend(&h, out));
		EXPECT_GRID(out, ABSOLUTE, attended(&h, i, j, k, l));
		h.addend = NULL;
		MUST(attend(&h, out));
		EXPECT_GRID(out, ABSOLUTE, attended(&h, i, j, k, l));
	}
}

/* The scores of all tokens would take 10 MB. Equal keys make the reference cheap. */
TEST(a_long_prompt_is_taken_in_runs_that_bound_the_workspace)
{
	struct heads h = { GRID(NPU_F32, 1, 100, 2, 1), GRID(NPU_F32, 1, 1, 1, 1),
			   GRID(NPU_F32, 1, 1, 1, 1), GRID(NPU_F32, 1, 2, 100, 1) };
	struct grid *out = grid_like(NPU_F32, h.query);

	for (int64_t token = 3; token < 100; token += 16)
		SET(h.addend, -INFINITY, 0, 1, token, 0);
	for (struct grid **g = &h.key; g <= &h.value; g++) {
		(*g)->dims[1] = 12800;
		(*g)->strides[1] = 0;
	}
	MUST(attend(&h, out));
	EXPECT_LT(size, 9000000);
	EXPECT_GRID(out, 2e-3, isinf(AT(h.addend, 0, k, j, 0)) ? 0 : AT(h.value, 0));
}

TEST(the_rotary_embedding_turns_halves_or_neighbours_also_in_place)
{
	for_each_float(dtype) {
		int64_t tokens = draw(1, 4), half = draw(1, 20);
		struct grid *x = GRID(dtype, 2, tokens, 3, 2 * half), *y = grid_like(dtype, x);
		struct grid *cos = GRID(dtype, 1, tokens, 1, 2 * half);
		struct grid *sin = grid_like(dtype, cos);

		RUN(RotaryPositionEmbedding, of(x), of(cos), of(sin), 0, of(y));
		EXPECT_EQ(0, size);
		EXPECT_GRID(y, 1e-5, AT(x, i, j, k, l) * AT(cos, 0, j, 0, l) + AT(sin, 0, j, 0, l) *
			    (l < half ? -AT(x, i, j, k, l + half) : AT(x, i, j, k, l - half)));
		RUN(RotaryPositionEmbedding, of(x), of(cos), of(sin), 1, of(x));
		EXPECT_GRID(x, 1e-5, AT(x, i, j, k, l) * AT(cos, 0, j, 0, l) + AT(sin, 0, j, 0, l) *
			    (l % 2 ? 1 : -1) * AT(x, i, j, k, l ^ 1));
	}
}

static int quantized(const int8_t *bytes, bool nibbles, int64_t at)
{
	if (!nibbles)
		return bytes[at];
	return ((bytes[at / 2] >> at % 2 * 4 & 15) ^ 8) - 8;
}

TEST(quantized_weights_count_their_strides_and_offset_in_elements)
{
	for (int turn = 0; turn < 6; turn++) {
		int64_t m = draw(1, 5), groups = 1 + turn / 2, n = draw(1, 20);
		int64_t rows = 32 * groups;
		struct grid *x = GRID(NPU_F16, m, rows), *y = GRID(NPU_F16, m, n);
		struct grid *scale = GRID_IN(NPU_F16, -0.01, 0.01, groups, n);
		bool nibbles = turn % 2;
		int64_t bytes = (6 + rows * n) >> nibbles;
		int8_t *weight = malloc(bytes);
		void *device = allocate(bytes);

		for (int64_t i = 0; i < bytes; i++)
			weight[i] = (int8_t)draw(-128, 127);
		MUST(aclrtMemcpy(device, bytes, weight, bytes, H2D));
		RUN(WeightQuantBatchMatmulV2, of(x),
		    aclCreateTensor((int64_t[]){ rows, n }, 2, nibbles ? ACL_INT4 : ACL_INT8,
				    (int64_t[]){ 1, rows }, 6, ND, NULL, 0, device),
		    of(scale), NULL, NULL, NULL, NULL, groups == 1 ? 0 : 32, of(y));
		EXPECT_GRID(y, ABSOLUTE, SUM(p, rows, AT(x, i, p) * AT(scale, p / 32, j) *
					     quantized(weight, nibbles, 6 + j * rows + p)));
		free(weight);
	}
}

TEST(a_matrix_times_a_vector)
{
	for_each_float(dtype) {
		int64_t m = draw(1, 9), k = draw(1, 30);
		struct grid *a = GRID(dtype, m, k), *x = GRID(dtype, k), *y = GRID(dtype, m);

		RUN(Mv, of(a), of(x), of(y), 0);
		EXPECT_GRID(y, ABSOLUTE, SUM(p, a->dims[1], AT(a, i, p) * AT(x, p)));
	}
}

TEST(an_f32_weight_may_be_labelled_nz_and_stays_as_it_is)
{
	struct array *a = make(F32, "3x20"), *w = make(F32, "20x35/1x20"), *y = make(F32, "3x35");
	aclTensor *weight = tensor(w);
	size_t count;

	MUST(aclnnCalculateMatmulWeightSizeV2(INTS(35, 20), ACL_FLOAT, &count));
	EXPECT_EQ(700, count);
	RUN(TransMatmulWeight, weight);
	RUN(Mm, tensor(a), weight, tensor(y), 2);
	EXPECT_VALUES(y, y, i, reference_product(a, w, y, i));
	EXPECT_STATUS(INVALID, "never tiled",
		      PLAN(Mm, tensor(a), label(ACL_FLOAT, "20x35", NZ, "5x2x16x8", w->device),
			   tensor(y), 2));
}

/* Solve by substitution; bit 0 of @form is "upper", bit 1 "transpose" and bit 2 "unit". */
static double solved(const struct grid *a, const struct grid *b, int form, int64_t batch,
		     int64_t row, int64_t column)
{
	bool upper = (form & 1) != !!(form & 2);
	double rest = AT(b, batch, row, column);

	for (int64_t p = upper ? row + 1 : 0; p < (upper ? a->dims[1] : row); p++)
		rest -= (form & 2 ? AT(a, 0, p, row) : AT(a, 0, row, p)) *
			solved(a, b, form, batch, p, column);
	return form & 4 ? rest : rest / AT(a, 0, row, row);
}

TEST(triangular_systems_of_every_form)
{
	for (int form = 0; form < 8; form++) {
		int64_t n = draw(1, 6);
		struct grid *a = GRID_IN(NPU_F32, 0.5, 1, 1, n, n), *copy = grid_like(NPU_F32, a);
		struct grid *b = GRID(NPU_F32, 2, n, 3), *x = grid_like(NPU_F32, b);

		RUN(TriangularSolve, of(b), of(a), form & 1, form & 2, form & 4, of(x), of(copy));
		EXPECT_GRID(x, ABSOLUTE, solved(a, b, form, i, j, k));
		EXPECT_GRID(copy, 0, AT(a, 0, j, k));
	}
}

/* These have the deepest calls. Each is refused once too, because a message takes stack. */
static void *run_deep_operators(void *result)
{
	struct grid *x = GRID(NPU_F16, 1, 2, 2, 2), *wide = GRID(NPU_F16, 1, 2, 3, 3);
	struct heads h = { x, x, x, x };

	MUST(attend(&h, grid_like(NPU_F16, x)));
	MUST(!attend(&(struct heads){ x, GRID(NPU_BF16, 1, 3, 2, 2), x, x }, x));
	RUN(Convolution, of(x), of(GRID(NPU_F16, 2, 2, 1, 1)), NULL, INTS(2), INTS(0), INTS(1),
	    true, NULL, 1, of(wide), 0);
	RUN(TriangularSolve, of(x), of(x), false, true, false, of(x), NULL);
	RUN(AvgPool2d, of(x), INTS(2), INTS(1), INTS(1), false, false, 0, 0, of(wide));
	RUN(ReflectionPad1d, of(wide), INTS(2, 2), of(GRID(NPU_F16, 1, 2, 3, 7)));
	MUST(!PLAN(Cumsum, label(ACL_DOUBLE, "2", ND, NULL, NULL), 0, ACL_DOUBLE,
		   label(ACL_DOUBLE, "2", ND, NULL, NULL)));
	RUN(UpsampleNearest2d, of(GRID_IN(NPU_F16, 3, 3, 1, 2, 2, 2)), INTS(3, 3), of(result));
	return NULL;
}

TEST(composed_operators_run_on_the_smallest_stack)
{
	struct grid *y = GRID(NPU_F16, 1, 2, 3, 3);

	MUST(run_on_small_stack(run_deep_operators, y, NULL));
	EXPECT_GRID(y, 0, 3);
}

TEST_HARNESS_MAIN
