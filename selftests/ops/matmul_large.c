// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matmul in sizes that take many units, tasks, phases and rounds. */

#include <math.h>

#include "common/test.h"
#include "ops/matmul_case.h"

RIG_FIXTURE(matmul_large, 0x1a79e)

TEST_F(matmul_large, random_shapes_match_the_reference)
{
	static const uint64_t limits[][3] = {
		{ 3, 900, 700 }, { 220, 300, 150 }, { 50, 9000, 40 }, { 110, 20, 1200 },
	};
	struct rng *rng = &self->rig.rng;

	for (int round = 0; round < 4 * 3 * NR_FORMS; round++) {
		const uint64_t *most = limits[round % 4];
		uint64_t m = rng_range(rng, 1, most[0]), k = rng_range(rng, 1, most[1]);
		uint64_t n = rng_range(rng, 1, most[2]);
		enum matmul_form a = round % 3, b = round % NR_FORMS;
		uint32_t dtype = rng_range(rng, NPU_F16, NPU_F32);

		ASSERT_TRUE(matmul_shape_holds(&self->rig, dtype, a, b, m, k, n));
	}
}

TEST_F(matmul_large, every_partial_tile_is_right)
{
	static const uint64_t depths[] = { 1, 15, 16, 33 }, heights[] = { 1, 3, 13 };

	for (int b = 0; b < NR_FORMS; b++) {
		for (uint64_t n = 1; n <= 81; n++) {
			for (size_t i = 0; i < ARRAY_SIZE(heights); i++) {
				uint64_t m = heights[i], k = depths[(n + i) % 4];

				ASSERT_TRUE(matmul_shape_holds(&self->rig, NPU_F16 + n % 2,
							       FORM_ROWS, b, m, k, n));
			}
		}
	}
}

TEST_F(matmul_large, the_epilogue_follows_each_unit_in_place)
{
	struct rig *rig = &self->rig;
	const struct npu_tensor *a = matmul_matrix(rig, NPU_F32, FORM_ROWS, 61, 4200);
	struct npu_matmul op = matmul_of(rig, a, matmul_matrix(rig, NPU_F16, FORM_NZ, 4200, 101),
					 NPU_F32);

	op.out = matmul_matrix(rig, NPU_F32, FORM_COLUMNS, 61, 101);
	op.residual = op.out;
	op.bias = matmul_matrix(rig, NPU_BF16, FORM_ROWS, 1, 101);
	op.activation = NPU_GELU_TANH;
	ASSERT_TRUE(matmul_holds(rig, &op));
}

TEST_F(matmul_large, many_small_matrices_share_tasks)
{
	struct rig *rig = &self->rig;
	struct npu_matmul op = { .size = sizeof(op) };

	op.a = rig_randomize(rig, rig_tensor(rig, NPU_F32, RIG_ANY, DIMS(70, 1, 3, 17)), -1, 1);
	op.b = rig_randomize(rig, rig_tensor(rig, NPU_F32, RIG_ANY, DIMS(1, 50, 17, 5)), -1, 1);
	op.out = rig_tensor(rig, NPU_F32, RIG_ANY, DIMS(70, 50, 3, 5));
	ASSERT_TRUE(matmul_holds(rig, &op));
}

/* Each running sum takes 8 bytes of 3 MiB, and a narrow row is counted as 16 of them. */
TEST_F(matmul_large, more_running_sums_than_the_scratch_holds_go_in_rounds)
{
	const uint64_t m = 40000, k = 520, n = 2;
	struct rig *rig = &self->rig;
	struct npu_tensor *line = matmul_matrix(rig, NPU_F32, FORM_ROWS, 1, m + k), a = *line;
	struct npu_tensor *b = matmul_matrix(rig, NPU_F32, FORM_SCATTERED, k, n);
	double *want = rig_doubles(rig, m * n);
	const double *x, *y;
	struct npu_matmul op;

	/* With small integers every sum is exact. The rows of a are windows on one line. */
	for (uint64_t i = 0; i < m + k; i++)
		tensor_set(line, i, rint(50 * tensor_get(line, i)));
	for (uint64_t i = 0; i < k * n; i++)
		tensor_set(b, i, rint(50 * tensor_get(b, i)));
	x = rig_values(rig, line, NULL);
	y = rig_values(rig, b, NULL);
	for (uint64_t i = 0; i < m * n; i++)
		for (uint64_t j = 0; j < k; j++)
			want[i] += x[i / n + j] * y[j * n + i % n];
	a.dims[0] = m;
	a.dims[1] = k;
	a.strides[0] = 1;
	op = matmul_of(rig, &a, b, NPU_F32);
	ASSERT_OK(npu_cmdbuf_matmul(rig->cmdbuf, &op));
	ASSERT_OK(rig_run(rig));
	ASSERT_TRUE(rig_matches(rig, op.out, want, NULL));
}

/* Equal terms all round the same way, which is the worst case for a running sum. */
TEST_F(matmul_large, the_error_does_not_grow_with_k)
{
	const uint64_t k = 20000000, none[2] = {};
	struct rig *rig = &self->rig;
	struct npu_tensor *a = rig_tensor_at(rig, NPU_F32, DIMS(1, k), none, 0);
	struct npu_tensor *b = rig_tensor_at(rig, NPU_F32, DIMS(k, 1), none, 0);
	struct npu_matmul op = matmul_of(rig, a, b, NPU_F32);
	double want, slack;

	tensor_set(a, 0, 0.1);
	tensor_set(b, 0, 1);
	want = tensor_get(a, 0) * (double)k;
	slack = want * (256 + 20) * 0x1p-24;
	ASSERT_OK(npu_cmdbuf_matmul(rig->cmdbuf, &op));
	ASSERT_OK(rig_run(rig));
	ASSERT_TRUE(rig_matches(rig, op.out, &want, &slack));
}

TEST_HARNESS_MAIN
