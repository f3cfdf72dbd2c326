// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul against a reference, in sizes that an emulated guest can afford. */

#include <math.h>

#include "common/test.h"
#include "ops/matmul_case.h"

RIG_FIXTURE(matmul, 0x3a73)

static struct npu_tensor *constant(struct rig *rig, uint32_t dtype, enum matmul_form form,
				   uint64_t rows, uint64_t cols, double value)
{
	return rig_randomize(rig, matmul_matrix(rig, dtype, form, rows, cols), value, value);
}

static struct npu_matmul small_product(struct rig *rig, uint64_t m, uint64_t k, uint64_t n)
{
	const struct npu_tensor *a = matmul_matrix(rig, NPU_F16, FORM_ROWS, m, k);

	return matmul_of(rig, a, matmul_matrix(rig, NPU_F16, FORM_NZ, k, n), NPU_F32);
}

/* The padding is NaN here, as in every test. */
TEST_F(matmul, nz_takes_sizes_of_one_and_ragged_ones)
{
	static const uint64_t shapes[][3] = {
		{ 4, 2048, 1 }, { 4, 1, 64 }, { 3, 360, 40 }, { 5, 17, 18 }, { 1, 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		uint64_t m = shapes[i][0], k = shapes[i][1], n = shapes[i][2];

		for (int a = FORM_ROWS; a <= FORM_COLUMNS; a++) {
			for (int b = FORM_NZ; b <= FORM_NZ_TRANSPOSED; b++) {
				bool holds = matmul_shape_holds(&self->rig, NPU_F16, a, b, m, k, n);

				ASSERT_TRUE(holds);
			}
		}
	}
}

TEST_F(matmul, sums_of_f16_do_not_stall_at_2048)
{
	struct rig *rig = &self->rig;
	const struct npu_tensor *a = constant(rig, NPU_F16, FORM_ROWS, 1, 8192, 1);
	struct npu_matmul op = matmul_of(rig, a, constant(rig, NPU_F16, FORM_NZ, 8192, 16, 1),
					 NPU_F16);

	ASSERT_TRUE(matmul_holds(rig, &op));
	for (uint64_t i = 0; i < 16; i++) {
		double got = tensor_get(op.out, i);

		EXPECT_TRUE(got == 8192);
	}
}

TEST_F(matmul, nz_tiles_are_read_in_the_documented_order)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *a = constant(rig, NPU_F16, FORM_ROWS, 17, 17, 0);
	struct npu_tensor *b = rig_tensor(rig, NPU_F16, RIG_NZ, DIMS(17, 18));
	struct npu_matmul op = matmul_of(rig, a, b, NPU_F32);
	uint16_t *elements = npu_buffer_data(b->buffer);

	for (uint64_t r = 0; r < 17; r++) {
		tensor_set(a, r * 17 + r, 1);
		for (uint64_t c = 0; c < 18; c++)
			elements[c / 16 * 512 + r * 16 + c % 16] =
				npu_f16_from_float((float)(18 * r + c));
	}
	ASSERT_TRUE(matmul_holds(rig, &op));
	for (int i = 0; i < 17 * 18; i++) {
		double got = tensor_get(op.out, i);

		ASSERT_TRUE(got == i);
	}
}

TEST_F(matmul, every_panel_height_is_right_in_every_type)
{
	for (uint32_t dtype = NPU_F16; dtype <= NPU_F32; dtype++) {
		for (uint64_t m = 1; m <= 18; m++) {
			ASSERT_TRUE(matmul_shape_holds(&self->rig, dtype, m % 2, FORM_ROWS, m, 18,
						       m % 3 ? 48 : 37));
		}
	}
}

TEST_F(matmul, every_form_of_b_is_right_across_blocks)
{
	for (int b = 0; b < NR_FORMS; b++) {
		for (uint32_t dtype = NPU_F16; dtype <= NPU_F32; dtype++) {
			ASSERT_TRUE(matmul_shape_holds(&self->rig, dtype, FORM_ROWS, b, 1, 83, 85));
			ASSERT_TRUE(matmul_shape_holds(&self->rig, dtype, dtype % 3, b, 4, 275,
						       19));
		}
	}
}

/* These are computed as the transpose of the product of the transposes. */
TEST_F(matmul, tall_and_narrow_products_are_right_in_every_form)
{
	struct rig *rig = &self->rig;

	for (int i = 0; i < 3 * NR_FORMS; i++, rig_clear(rig)) {
		struct npu_tensor *a = matmul_matrix(rig, NPU_F16, i % 3, 35, 41);
		struct npu_tensor *b = matmul_matrix(rig, NPU_F16, i / 3, 41, 1 + i % 8);
		struct npu_matmul op = matmul_of(rig, a, b, NPU_F32);

		op.bias = matmul_matrix(rig, NPU_F32, FORM_ROWS, i % 2 ? 35 : 1, b->dims[1]);
		op.residual = matmul_matrix(rig, NPU_F16, i % 2, 35, b->dims[1]);
		ASSERT_TRUE(matmul_holds(rig, &op)) TH_LOG("case %d", i);
	}
	ASSERT_TRUE(matmul_shape_holds(rig, NPU_F32, FORM_ROWS, FORM_ROWS, 17, 4100, 1));
}

TEST_F(matmul, a_long_k_is_carried_between_phases)
{
	struct rig *rig = &self->rig;

	ASSERT_TRUE(matmul_shape_holds(rig, NPU_BF16, FORM_ROWS, FORM_NZ, 4, 4101, 3));
	ASSERT_TRUE(matmul_shape_holds(rig, NPU_F16, FORM_ROWS, FORM_NZ_TRANSPOSED, 2, 8197, 3));
	ASSERT_TRUE(matmul_shape_holds(rig, NPU_F32, FORM_SCATTERED, FORM_ROWS, 5, 1100, 18));
}

TEST_F(matmul, infinity_and_nan_reach_only_their_own_outputs)
{
	struct rig *rig = &self->rig;

	for (int form = FORM_ROWS; form <= FORM_COLUMNS; form++) {
		struct npu_tensor *a = matmul_matrix(rig, NPU_F32, FORM_SCATTERED, 3, 1100);
		struct npu_matmul op = matmul_of(rig, a, matmul_matrix(rig, NPU_F32, form, 1100, 5),
						 NPU_F32);

		tensor_set(a, 3, INFINITY);
		tensor_set(a, 2 * 1100 + 600, NAN);
		ASSERT_TRUE(matmul_holds(rig, &op));
		EXPECT_TRUE(isinf(tensor_get(op.out, 0)));
		EXPECT_TRUE(isfinite(tensor_get(op.out, 5)));
		EXPECT_TRUE(isnan(tensor_get(op.out, 10)));
	}
}

/* Random values, with the dims of @out but for the last two; some of the first @loose become 1. */
static struct npu_tensor *random_operand(struct rig *rig, uint32_t dtype, enum rig_shape shape,
					 struct npu_tensor out, uint64_t rows, uint64_t cols,
					 uint32_t loose)
{
	out.dims[out.rank - 2] = rows;
	out.dims[out.rank - 1] = cols;
	for (uint32_t i = 0; i < loose; i++)
		if (!rng_range(&rig->rng, 0, 2))
			out.dims[i] = 1;
	return rig_randomize(rig, rig_tensor(rig, dtype, shape, out.rank, out.dims), -1, 1);
}

static void random_epilogue(struct rig *rig, struct npu_matmul *op, uint64_t m, uint64_t n)
{
	static const float factors[] = { 1, -0.75F, 0.125F, 3 };
	struct rng *rng = &rig->rng;

	if (rng_range(rng, 0, 1))
		op->activation = rng_range(rng, NPU_RELU, NPU_TANH);
	op->flags = rng_range(rng, 0, 1) ? NPU_MATMUL_ACTIVATE_LAST : 0;
	if (rng_range(rng, 0, 1))
		op->alpha = &factors[rng_range(rng, 0, 3)];
	if (rng_range(rng, 0, 1))
		op->beta = &factors[rng_range(rng, 0, 3)];
	if (rng_range(rng, 0, 1))
		op->bias = random_operand(rig, rig_float_type(rig), RIG_ANY, *op->out, m, n,
					  op->out->rank);
	if (rng_range(rng, 0, 1))
		op->residual = random_operand(rig, rig_float_type(rig), RIG_ANY, *op->out, m, n,
					      op->out->rank);
	else if (rng_range(rng, 0, 1))
		op->residual = op->out;
}

/* These are finished panel by panel. Their rows cover every height of a microkernel. */
TEST_F(matmul, dense_f32_outputs_of_whole_strips_match_the_reference)
{
	static const float factors[] = { 1, -0.75F, 0 };
	struct rig *rig = &self->rig;
	struct rng *rng = &rig->rng;

	for (int round = 0; round < 42; round++, rig_clear(rig)) {
		uint64_t m = round / 3 + 1 + (round % 5 ? 0 : 24), k = round % 7 ? 1 + round : 270;
		uint64_t n = 16 * rng_range(rng, 1, 6);
		const struct npu_tensor like = { .rank = 2 };
		struct npu_matmul op = { .size = sizeof(op) };

		op.activation = rng_range(rng, 0, 2) ? NPU_RELU : NPU_IDENTITY;
		op.flags = rng_range(rng, 0, 1) ? NPU_MATMUL_ACTIVATE_LAST : 0;
		op.alpha = &factors[rng_range(rng, 0, 1)];
		op.beta = &factors[rng_range(rng, 0, 2)];
		op.a = random_operand(rig, NPU_F32, RIG_DENSE, like, m, k, 0);
		op.b = random_operand(rig, NPU_F16 + round % 3, RIG_NZ, like, k, n, 0);
		op.out = random_operand(rig, NPU_F32, RIG_DENSE, like, m, n, 0);
		if (rng_range(rng, 0, 2))
			op.bias = random_operand(rig, NPU_F32, RIG_DENSE, like, m, n, 1);
		if (rng_range(rng, 0, 1))
			op.residual = random_operand(rig, NPU_F32, RIG_DENSE, like, m, n, 1);
		else if (rng_range(rng, 0, 1))
			op.residual = op.out;
		ASSERT_TRUE(matmul_holds(rig, &op)) TH_LOG("round %d", round);
	}
}

TEST_F(matmul, random_products_match_the_reference)
{
	struct rig *rig = &self->rig;
	struct rng *rng = &rig->rng;

	for (int round = 0; round < 120; round++) {
		uint64_t m = rng_range(rng, 1, round % 2 ? 3 : 20), k = rng_range(rng, 1, 40);
		uint64_t n = rng_range(rng, 1, 40);
		struct npu_tensor like = { .rank = rng_range(rng, 2, 4) };
		uint32_t b_type = rig_float_type(rig), a_type = rig_float_type(rig);
		enum rig_shape shape = rng_range(rng, RIG_DENSE, RIG_NZ_TRANSPOSED);
		struct npu_matmul op = { .size = sizeof(op) };
		uint32_t batch = like.rank - 2;

		if (b_type != NPU_F32 && a_type != NPU_F32)
			a_type = b_type;
		for (uint32_t i = 0; i < batch; i++)
			like.dims[i] = rng_range(rng, 1, 3);
		op.a = random_operand(rig, a_type, RIG_ANY, like, m, k, batch);
		op.b = random_operand(rig, b_type, shape, like, k, n, batch);
		for (uint32_t i = 0; i < batch; i++)
			like.dims[i] = op.a->dims[i] > 1 ? op.a->dims[i] : op.b->dims[i];
		op.out = random_operand(rig, rig_float_type(rig), RIG_ANY, like, m, n, 0);
		random_epilogue(rig, &op, m, n);
		ASSERT_TRUE(matmul_holds(rig, &op)) TH_LOG("round %d", round);
		rig_clear(rig);
	}
}

/* The batch is taken as more rows where all operands allow it; the last bias does not. */
TEST_F(matmul, a_batch_may_share_one_weight)
{
	static const uint64_t rows[][3] = { { 1, 5, 1 }, { 3, 1, 1 }, { 3, 5, 3 }, { 3, 1, 3 } };
	struct rig *rig = &self->rig;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct npu_tensor *a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(5, rows[i][0], 21));
		struct npu_tensor *b = rig_tensor(rig, NPU_F16, RIG_NZ, DIMS(1, 21, 19));
		struct npu_tensor *bias = rig_tensor(rig, NPU_F32, RIG_DENSE,
						     DIMS(rows[i][1], rows[i][2], 19));
		struct npu_matmul op = { .size = sizeof(op) };

		op.a = rig_randomize(rig, a, -1, 1);
		op.b = rig_randomize(rig, b, -1, 1);
		op.bias = rig_randomize(rig, bias, -1, 1);
		op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(5, rows[i][0], 19));
		ASSERT_TRUE(matmul_holds(rig, &op));
	}
}

TEST_F(matmul, a_stride_of_zero_repeats_a_factor)
{
	struct rig *rig = &self->rig;

	for (int i = 0; i < 4; i++) {
		struct npu_tensor *a = matmul_matrix(rig, NPU_F32, FORM_ROWS, 17, 35);
		struct npu_tensor *b = matmul_matrix(rig, NPU_F32, i / 2, 35, 32);
		struct npu_matmul op = matmul_of(rig, a, b, NPU_F32);

		a->strides[i / 2] = 0;
		b->strides[i % 2] = 0;
		ASSERT_TRUE(matmul_holds(rig, &op));
	}
}

TEST_F(matmul, with_no_k_the_epilogue_is_applied_to_zero)
{
	struct rig *rig = &self->rig;
	struct npu_matmul before = small_product(rig, 5, 9, 21), op = small_product(rig, 5, 0, 21);

	/* That leaves other sums in the scratch. */
	ASSERT_TRUE(matmul_holds(rig, &before));
	ASSERT_TRUE(matmul_holds(rig, &op));
	op.bias = matmul_matrix(rig, NPU_BF16, FORM_ROWS, 1, 21);
	op.residual = before.out;
	op.activation = NPU_RELU;
	ASSERT_TRUE(matmul_holds(rig, &op));
}

TEST_F(matmul, an_empty_output_writes_nothing)
{
	struct rig *rig = &self->rig;
	struct npu_matmul op = small_product(rig, 0, 7, 5);

	ASSERT_TRUE(matmul_holds(rig, &op));
	op = small_product(rig, 5, 7, 0);
	ASSERT_TRUE(matmul_holds(rig, &op));
	op.a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 2, 3));
	op.b = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(1, 3, 4));
	op.out = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(0, 2, 4));
	ASSERT_TRUE(matmul_holds(rig, &op));
}

TEST_F(matmul, a_beta_of_zero_ignores_nan_in_the_residual)
{
	struct npu_matmul op = small_product(&self->rig, 5, 9, 21);
	const float zero = 0;

	op.residual = op.out;
	op.beta = &zero;
	ASSERT_TRUE(isnan(tensor_get(op.out, 0)));
	ASSERT_TRUE(matmul_holds(&self->rig, &op));
}

TEST_F(matmul, one_wrong_argument_is_refused)
{
	struct rig *rig = &self->rig;
	const struct npu_matmul good = small_product(rig, 8, 30, 16);
	struct npu_matmul op;

#define REFUSED(error, text, field, value) \
	do { \
		op = good; \
		op.field = value; \
		EXPECT_REFUSED(error, text, npu_cmdbuf_matmul(rig->cmdbuf, &op)); \
	} while (0)
#define DENSE(dtype, ...) rig_tensor(rig, dtype, RIG_DENSE, DIMS(__VA_ARGS__))

	REFUSED(EINVAL, "32x16", b, DENSE(NPU_F16, 32, 16));
	REFUSED(EINVAL, "out", out, DENSE(NPU_F16, 8, 17));
	REFUSED(EINVAL, "out", out, DENSE(NPU_F16, 9, 16));
	REFUSED(EINVAL, "out", a, DENSE(NPU_F16, 2, 8, 30));
	REFUSED(EINVAL, "bias", bias, DENSE(NPU_F16, 15));
	REFUSED(EINVAL, "residual", residual, DENSE(NPU_F16, 7, 16));
	REFUSED(EINVAL, "activation", activation, NPU_ADD);
	REFUSED(EINVAL, "flags", flags, 2);
	REFUSED(EINVAL, "itself", out, rig_tensor_at(rig, NPU_F32, DIMS(8, 16),
						     (uint64_t[]){ 15, 1 }, 0));
	REFUSED(EOPNOTSUPP, "bf16", a, DENSE(NPU_BF16, 8, 30));
	REFUSED(EOPNOTSUPP, "f32", a, DENSE(NPU_I16, 8, 30));
	REFUSED(EOPNOTSUPP, "ND", a, rig_tensor(rig, NPU_F16, RIG_NZ, DIMS(8, 30)));
	REFUSED(EOPNOTSUPP, "16-bit", b, rig_tensor(rig, NPU_I32, RIG_NZ, DIMS(30, 16)));
	ASSERT_TRUE(matmul_holds(rig, &good));
}

TEST_F(matmul, too_much_work_is_refused)
{
	const uint64_t k = 1ULL << 44, none[3] = {};
	struct rig *rig = &self->rig;
	struct npu_matmul op = { .size = sizeof(op) };

	op.a = rig_tensor_at(rig, NPU_F16, DIMS(16, 1, k), none, 0);
	op.b = rig_tensor_at(rig, NPU_F16, DIMS(1, k, 16), none, 0);
	op.out = rig_tensor(rig, NPU_F16, RIG_DENSE, DIMS(16, 1, 16));
	EXPECT_REFUSED(E2BIG, "work", npu_cmdbuf_matmul(rig->cmdbuf, &op));
}

TEST_HARNESS_MAIN
