// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The error bound, with u = 2^-24 and S the sum of |a * b| over k.
 *
 * A product passes through at most min(k, 256) roundings in its chain, 15 more as the chains of a
 * segment are added (or 4 as the lanes are folded), and the equal of 2 in the compensated sum of
 * the segments. Without FMA it is itself rounded once. So the sum is off by at most
 * (min(k, 256) + 18) u S to the first order; 20 in place of 18 covers the higher orders.
 *
 * Scaling and adding the bias round twice at most, and so do scaling and adding the residual. No
 * activation used here has a slope above 1.13, and each is allowed 8 u of the larger of its
 * argument and its result. The rig adds the one unit in the last place of the output.
 */

#include <math.h>

#include "common/reference.h"
#include "ops/matmul_case.h"

#define U 0x1p-24

struct npu_tensor *matmul_matrix(struct rig *rig, uint32_t dtype, enum matmul_form form,
				 uint64_t rows, uint64_t cols)
{
	const uint64_t dims[] = { rows, cols }, strides[][2] = {
		[FORM_ROWS] = { cols + 1, 1 },
		[FORM_COLUMNS] = { 1, rows + 1 },
		[FORM_SCATTERED] = { 2 * cols + 1, 2 },
	};
	struct npu_tensor *t;

	if (form >= FORM_NZ)
		t = rig_tensor(rig, dtype, form == FORM_NZ ? RIG_NZ : RIG_NZ_TRANSPOSED, 2, dims);
	else
		t = rig_tensor_at(rig, dtype, 2, dims, strides[form], 1);
	return rig_randomize(rig, t, -1, 1);
}

struct npu_matmul matmul_of(struct rig *rig, const struct npu_tensor *a, const struct npu_tensor *b,
			    uint32_t out_dtype)
{
	return (struct npu_matmul){
		.size = sizeof(struct npu_matmul),
		.a = a,
		.b = b,
		.out = rig_tensor(rig, out_dtype, RIG_DENSE, DIMS(a->dims[0], b->dims[1])),
	};
}

/* The values of a or b, with the batch dims of @out. */
static const double *factor_values(struct rig *rig, const struct npu_tensor *t,
				   const struct npu_tensor *out)
{
	struct npu_tensor like = *t;

	for (uint32_t i = 0; i + 2 < out->rank; i++)
		like.dims[i] = out->dims[i];
	return rig_values(rig, t, &like);
}

static void multiply(struct rig *rig, const struct npu_matmul *op, double *want, double *slack)
{
	uint32_t last = op->out->rank - 1;
	uint64_t m = op->out->dims[last - 1], n = op->out->dims[last], k = op->a->dims[last];
	const double *a = factor_values(rig, op->a, op->out);
	const double *b = factor_values(rig, op->b, op->out);
	uint64_t count = tensor_count(op->out);

	for (uint64_t row = 0; row * n < count; row++) {
		for (uint64_t i = 0; i < k; i++) {
			const double *b_row = b + (row / m * k + i) * n;

			for (uint64_t col = 0; col < n; col++) {
				double product = a[row * k + i] * b_row[col];

				want[row * n + col] += product;
				slack[row * n + col] += fabs(product);
			}
		}
	}
	for (uint64_t i = 0; i < count; i++)
		slack[i] *= (fmin((double)k, 256) + 20) * U;
}

static void finish(struct rig *rig, const struct npu_matmul *op, double *want, double *slack)
{
	double alpha = op->alpha ? *op->alpha : 1, beta = op->beta ? *op->beta : 1;
	const double *bias = op->bias ? rig_values(rig, op->bias, op->out) : NULL;
	const double *residual = op->residual ? rig_values(rig, op->residual, op->out) : NULL;
	const struct reference *activation = reference_find(op->activation);

	for (uint64_t i = 0, count = tensor_count(op->out); i < count; i++) {
		double x = alpha * want[i] + (bias ? bias[i] : 0);

		slack[i] = fabs(alpha) * slack[i] + U * (fabs(alpha * want[i]) + fabs(x));
		if (residual && beta != 0 && op->flags) {
			x += beta * residual[i];
			slack[i] += U * (fabs(beta * residual[i]) + fabs(x));
		}
		want[i] = reference_apply(activation, x, 0);
		if (op->activation)
			slack[i] = 1.13 * slack[i] + 8 * U * fmax(fabs(x), fabs(want[i]));
		if (residual && beta != 0 && !op->flags) {
			want[i] += beta * residual[i];
			slack[i] += U * (fabs(beta * residual[i]) + fabs(want[i]));
		}
	}
}

bool matmul_holds(struct rig *rig, const struct npu_matmul *op)
{
	double *want = rig_doubles(rig, tensor_count(op->out));
	double *slack = rig_doubles(rig, tensor_count(op->out));

	multiply(rig, op, want, slack);
	finish(rig, op, want, slack);
	rig_expect(rig, "out", op->out, want, slack);
	return rig_check(rig, npu_cmdbuf_matmul(rig->cmdbuf, op));
}

bool matmul_shape_holds(struct rig *rig, uint32_t dtype, enum matmul_form a, enum matmul_form b,
			uint64_t m, uint64_t k, uint64_t n)
{
	const struct npu_tensor *left = matmul_matrix(rig, dtype, a, m, k);
	struct npu_matmul op = matmul_of(rig, left, matmul_matrix(rig, dtype, b, k, n), NPU_F32);
	bool holds = matmul_holds(rig, &op);

	rig_clear(rig);
	return holds;
}
