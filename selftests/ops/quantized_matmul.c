// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The bound is matmul's (see matmul_case.c), with one more rounding for the scale. With few rows, a
 * is also rounded, as docs/numerics.md says.
 */

#include <math.h>

#include "common/test.h"
#include "ops/matmul_case.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

static double weight(const struct npu_quantized_matmul *op, const double *b, const double *scale,
		     uint64_t row, uint64_t col)
{
	uint64_t n = op->b->dims[1];
	int value = b[row * op->bits / 8 * n + col];

	if (op->bits == 4)
		value = ((value >> row % 2 * 4 & 15) ^ 8) - 8;
	return value * scale[(op->group ? row / op->group : 0) * n + col];
}

/* How far element @j of the row @a may be moved. */
static double rounding(const struct npu_quantized_matmul *op, const double *a, uint64_t j)
{
	uint64_t count = 32 / op->bits;
	double largest = 0;

	if (op->a->dims[0] > 3 || op->a->dims[1] % 32 || op->b->strides[0] != 1)
		return 0;
	for (uint64_t i = 0; i < count; i++)
		largest = fmax(largest, fabs(a[j - j % count + i]));
	return largest * (op->out->dtype == NPU_F32 ? 0x1p-28 : 0x1p-14);
}

static bool multiplies(struct rig *rig, const struct npu_quantized_matmul *op)
{
	uint64_t k = op->a->dims[1], n = op->b->dims[1], count = tensor_count(op->out);
	const double *a = rig_values(rig, op->a, NULL), *b = rig_values(rig, op->b, NULL);
	const double *scale = rig_values(rig, op->scale, NULL);
	double *want = op->bias ? rig_values(rig, op->bias, op->out) : rig_doubles(rig, count);
	double *slack = rig_doubles(rig, count);

	for (uint64_t i = 0; i < count; i++) {
		for (uint64_t j = 0; j < k; j++) {
			double w = weight(op, b, scale, j, i % n), product = a[i / n * k + j] * w;

			want[i] += product;
			slack[i] += (fmin(k, 256) + 21) * 0x1p-24 * fabs(product) +
				    rounding(op, a + i / n * k, j) * fabs(w);
		}
	}
	rig_expect(rig, "out", op->out, want, slack);
	return rig_check(rig, npu_cmdbuf_quantized_matmul(rig->cmdbuf, op));
}

static struct npu_quantized_matmul make_case(struct rig *rig, uint32_t bits, uint32_t group,
					     enum matmul_form form, uint64_t m, uint64_t k,
					     uint64_t n)
{
	struct npu_quantized_matmul op = { sizeof(op), bits, group };
	struct npu_tensor *b = matmul_matrix(rig, bits == 8 ? NPU_I8 : NPU_U8, form,
					     (k * bits + 7) / 8, n);

	op.a = rig_random_floats(rig, (struct shape){ 2, { m, k } }, 1);
	op.b = rig_randomize(rig, b, bits == 8 ? -129 : 0, bits == 8 ? 128 : 256);
	op.scale = rig_random_floats(
		rig, (struct shape){ 2, { group ? (k + group - 1) / group : 1, n } }, 0.1);
	if (n % 2)
		op.bias = rig_random_floats(rig, (struct shape){ 2, { 1, n } }, 1);
	op.out = rig_tensor(rig, n % 4 ? NPU_F32 : NPU_F16, RIG_ANY, DIMS(m, n));
	return op;
}

TEST_F(op, random_products_match_the_reference)
{
	struct rig *rig = &self->rig;
	struct rng *rng = &rig->rng;

	for (int round = 0; round < 64; round++, rig_clear(rig)) {
		uint64_t k = round % 8 < 6 ? 32 * rng_range(rng, 1, 9) : rng_range(rng, 0, 75);
		uint64_t m = rng_range(rng, 1, round & 2 ? 3 : 8), n = rng_range(rng, 1, 37);
		enum matmul_form form = round % 3 ? FORM_COLUMNS :
						    rng_range(rng, 0, FORM_SCATTERED);
		struct npu_quantized_matmul op =
			make_case(rig, round % 2 ? 8 : 4, 32 * rng_range(rng, 0, 2), form, m, k, n);

		ASSERT_TRUE(multiplies(rig, &op)) TH_LOG("round %d", round);
	}
}

TEST_F(op, scales_follow_their_groups_across_blocks_and_segments)
{
	static const uint32_t cases[][5] = {
		{ 8, 32, 1, 4192, 11 }, { 4, 96, 1, 4128, 3 }, { 8, 96, 4, 4192, 2 },
		{ 4, 32, 4, 288, 67 }, { 8, 32, 1, 64, 530 },
	};
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(cases); i++, rig_clear(rig)) {
		const uint32_t *c = cases[i];
		struct npu_quantized_matmul op =
			make_case(rig, c[0], c[1], FORM_COLUMNS, c[2], c[3], c[4]);

		ASSERT_TRUE(multiplies(rig, &op)) TH_LOG("case %d", i);
	}
}

TEST_F(op, elements_of_any_size_keep_their_accuracy_and_a_nan_its_row)
{
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < 4; i++, rig_clear(rig)) {
		struct npu_quantized_matmul op =
			make_case(rig, i % 2 ? 8 : 4, 32, FORM_COLUMNS, 3, 160, i < 2 ? 6 : 8);
		struct npu_tensor *a = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 160));

		for (uint64_t j = 0; j < 160; j++) {
			tensor_set(a, j, ldexp(j % 2 ? 0x1.fffffep0 : -0x1.fffffep0, -(int)j % 23));
			tensor_set(a, 160 + j,
				   ldexp(rng_uniform(&rig->rng, -1, 1), i < 2 ? 100 : 3));
			tensor_set(a, 320 + j, j == 159 ? NAN : 0);
		}
		op.a = a;
		ASSERT_TRUE(multiplies(rig, &op)) TH_LOG("case %u", i);
	}
}

/* The first sums underflow to -0, whose sign is in the digest. The second must not overflow. */
TEST_F(op, a_tiny_scale_meets_tiny_and_huge_elements)
{
	struct rig *rig = &self->rig;

	for (uint32_t i = 0; i < 4; i++, rig_clear(rig)) {
		struct npu_quantized_matmul op = make_case(rig, i % 2 ? 8 : 4, 0, FORM_COLUMNS, 1,
							   224, 2);
		double x = i < 2 ? 0x1p-100 : 3e37, scale = i < 2 ? -0x1p-100 : 1e-10;

		op.a = rig_randomize(rig, rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(1, 224)), x, x);
		op.b = rig_randomize(rig, (struct npu_tensor *)op.b, 0x77, 0x77);
		op.scale = rig_tensor_of(rig, NPU_F32, DIMS(1, 2), VALUES(scale, scale));
		ASSERT_TRUE(multiplies(rig, &op)) TH_LOG("case %u", i);
	}
}

TEST_F(op, one_wrong_argument_is_refused)
{
	struct rig *rig = &self->rig;
	const struct npu_quantized_matmul good = make_case(rig, 8, 32, FORM_COLUMNS, 2, 64, 6);
	struct npu_quantized_matmul op;

#define REFUSED(error, text, field, value) \
	do { \
		op = good; \
		op.field = value; \
		EXPECT_REFUSED(error, text, npu_cmdbuf_quantized_matmul(rig->cmdbuf, &op)); \
	} while (0)
#define DENSE(dtype, ...) rig_tensor(rig, dtype, RIG_DENSE, DIMS(__VA_ARGS__))

	REFUSED(EINVAL, "bits 2", bits, 2);
	REFUSED(EINVAL, "4 bits are u8", bits, 4);
	REFUSED(EOPNOTSUPP, "multiple of 32", group, 48);
	REFUSED(EINVAL, "scale is 2x6, but must be 1x6", group, 64);
	REFUSED(EINVAL, "b is 63x6, but must be 64x6", b, DENSE(NPU_I8, 63, 6));
	REFUSED(EINVAL, "out is 3x6, but must be 2x6", out, DENSE(NPU_F32, 3, 6));
	REFUSED(EINVAL, "rank 2", a, DENSE(NPU_F32, 1, 2, 64));
}

TEST_HARNESS_MAIN
