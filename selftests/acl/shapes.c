// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Tensors with no dims, and the transposed operands of MatmulWeightNz. All results are exact. */

#include "common/small_stack.h"
#include "rig.h"

static float *number(float value)
{
	float *device = allocate(sizeof(value));

	MUST(aclrtMemcpy(device, sizeof(value), &value, sizeof(value), H2D));
	return device;
}

static float value_at(const float *device)
{
	float value;

	MUST(aclrtMemcpy(&value, sizeof(value), device, sizeof(value), D2H));
	return value;
}

static aclTensor *no_dims(aclDataType type, void *data)
{
	return aclCreateTensor(NULL, 0, type, NULL, 0, ND, NULL, 0, data);
}

static aclTensor *with_dims(const char *view, void *data)
{
	return label(ACL_FLOAT, view, ND, NULL, data);
}

TEST(softmax_of_a_tensor_with_no_dims_is_one)
{
	aclTensor *x = no_dims(ACL_FLOAT, number(2));

	for (int dim = -1; dim <= 0; dim++) {
		float *y = number(5);

		RUN(Softmax, x, dim, no_dims(ACL_FLOAT, y));
		EXPECT_TRUE(value_at(y) == 1);
	}
	EXPECT_STATUS(INVALID, "dim is 1, but self is a scalar", PLAN(Softmax, x, 1, x));
	EXPECT_STATUS(INVALID, "dim is -2, but self is a scalar", PLAN(Softmax, x, -2, x));
}

TEST(pointwise_operators_take_tensors_with_no_dims)
{
	aclTensor *a = no_dims(ACL_FLOAT, number(24)), *b = no_dims(ACL_FLOAT, number(3));
	aclTensor *half = no_dims(ACL_FLOAT16, allocate(2));
	float *y = number(0);
	aclTensor *out = no_dims(ACL_FLOAT, y);

	RUN(Add, a, b, scalar(2), out);
	EXPECT_TRUE(value_at(y) == 30);
	RUN(Mul, a, with_dims("1x1", number(2)), with_dims("1x1", y));
	EXPECT_TRUE(value_at(y) == 48);
	RUN(Gelu, a, out);
	EXPECT_TRUE(value_at(y) == 24);
	RUN(Cast, b, ACL_FLOAT16, half);
	RUN(Cast, half, ACL_FLOAT, out);
	EXPECT_TRUE(value_at(y) == 3);
	RUN(ConstantPadNd, a, aclCreateIntArray(NULL, 0), scalar(9), out);
	EXPECT_TRUE(value_at(y) == 24);
}

TEST(products_and_norms_take_no_dims_where_pytorch_does)
{
	float *y = number(0), *mean = number(0), *rstd = number(0);
	aclTensor *vector = with_dims("1", number(4)), *matrix = with_dims("1x1", number(3));
	aclTensor *point = no_dims(ACL_FLOAT, number(5));

	RUN(Matmul, vector, vector, no_dims(ACL_FLOAT, y), 0);
	EXPECT_TRUE(value_at(y) == 16);
	RUN(Addmm, point, matrix, matrix, scalar(2), scalar(1), with_dims("1x1", y), 0);
	EXPECT_TRUE(value_at(y) == 19);
	RUN(LayerNorm, vector, integers("1"), NULL, NULL, 0.25, with_dims("1", y),
	    no_dims(ACL_FLOAT, mean), no_dims(ACL_FLOAT, rstd));
	EXPECT_TRUE(value_at(y) == 0 && value_at(mean) == 4 && value_at(rstd) == 2);
	RUN(RmsNorm, vector, vector, 0, with_dims("1", y), no_dims(ACL_FLOAT, rstd));
	EXPECT_TRUE(value_at(y) == 4 && value_at(rstd) == 0.25F);
}

TEST(products_and_norms_refuse_an_input_with_no_dims)
{
	aclTensor *x = no_dims(ACL_FLOAT, number(5)), *y = no_dims(ACL_FLOAT, number(0));
	aclIntArray *none = aclCreateIntArray(NULL, 0);

	EXPECT_STATUS(INVALID, "a scalar", PLAN(Matmul, x, x, y, 0));
	EXPECT_STATUS(INVALID, "a scalar", PLAN(Mm, x, x, y, 0));
	EXPECT_STATUS(INVALID, "a scalar", PLAN(TransMatmulWeight, x));
	EXPECT_STATUS(INVALID, "a scalar", PLAN(LayerNorm, x, none, NULL, NULL, 1, y, NULL, NULL));
	EXPECT_STATUS(INVALID, "a scalar", PLAN(RmsNorm, x, x, 1, y, NULL));
	EXPECT_STATUS(INVALID, "[N, C, ...]",
		      PLAN(BatchNorm, x, NULL, NULL, NULL, NULL, true, 0, 1, y, NULL, NULL));
	EXPECT_STATUS(INVALID, "a scalar",
		      PLAN(GroupNorm, x, NULL, NULL, 1, 1, 1, 1, 1, y, NULL, NULL));
}

/* The operands are small integers, and neither is symmetric. */
static int self_at(int i, int j)
{
	return (3 * i + j * j) % 5 - 2;
}

static int weight_at(int j, int column)
{
	return (j * j + 2 * column + j * column) % 7 - 3;
}

/* Every matrix here fits into three by three tiles. */
#define ROOM (48 * 48)

static aclTensor *halves(const aclFloat16 *values, aclFormat format, uint64_t rank,
			 const int64_t *dims, const int64_t *strides)
{
	void *device = allocate(ROOM * sizeof(*values));

	MUST(aclrtMemcpy(device, ROOM * sizeof(*values), values, ROOM * sizeof(*values), H2D));
	return aclCreateTensor(dims, rank, ACL_FLOAT16, strides, 0, format, NULL, 0, device);
}

static aclTensor *make_self(int64_t m, int64_t k, bool transposed)
{
	aclFloat16 values[ROOM] = {};

	for (int i = 0; i < m; i++)
		for (int j = 0; j < k; j++)
			values[transposed ? j * m + i : i * k + j] =
				aclFloatToFloat16((float)self_at(i, j));
	return halves(values, ND, 2, transposed ? (int64_t[]){ k, m } : (int64_t[]){ m, k }, NULL);
}

enum weight_form { MATRIX, TILES, PERMUTED_TILES };

/* The weight is stored transposed, as (k1, n1, n0, k0). @form says how it is described. */
static aclTensor *make_weight(int64_t k, int64_t n, enum weight_form form)
{
	int64_t k1 = (k + 15) / 16, n1 = (n + 15) / 16;
	aclFloat16 values[ROOM] = {};

	for (int j = 0; j < k; j++)
		for (int column = 0; column < n; column++)
			values[(j / 16 * n1 * 16 + column) * 16 + j % 16] =
				aclFloatToFloat16((float)weight_at(j, column));
	if (form == MATRIX)
		return halves(values, NZ, 2, (int64_t[]){ k, n }, (int64_t[]){ 1, k });
	if (form == TILES)
		return halves(values, NZ, 4, (int64_t[]){ k1, n1, 16, 16 }, NULL);
	return halves(values, NZ, 4, (int64_t[]){ n1, k1, 16, 16 },
		      (int64_t[]){ 256, n1 * 256, 1, 16 });
}

static bool product_is_right(int64_t m, int64_t k, int64_t n, bool transposed,
			     enum weight_form form)
{
	aclFloat16 got[ROOM];
	void *out = allocate(sizeof(got));

	RUN(MatmulWeightNz, make_self(m, k, transposed), make_weight(k, n, form),
	    aclCreateTensor((int64_t[]){ m, n }, 2, ACL_FLOAT16, NULL, 0, ND, NULL, 0, out), 0);
	MUST(aclrtMemcpy(got, sizeof(got), out, m * n * sizeof(*got), D2H));
	for (int i = 0; i < m * n; i++) {
		int sum = 0;

		for (int j = 0; j < k; j++)
			sum += self_at(i / (int)n, j) * weight_at(j, i % (int)n);
		if (aclFloat16ToFloat(got[i]) != (float)sum)
			return false;
	}
	return true;
}

TEST(self_may_be_k_by_m_when_that_differs_from_m_by_k)
{
	for (enum weight_form form = MATRIX; form <= PERMUTED_TILES; form++) {
		EXPECT_TRUE(product_is_right(3, 20, 35, true, form));
		EXPECT_TRUE(product_is_right(1, 20, 35, true, form));
		EXPECT_TRUE(product_is_right(5, 1, 35, true, form));
		/* Both dims of self take two tiles, so only out tells which is k. */
		EXPECT_TRUE(product_is_right(18, 20, 35, true, form));
	}
}

TEST(a_square_self_is_m_by_k)
{
	EXPECT_TRUE(product_is_right(5, 5, 35, false, MATRIX));
	EXPECT_TRUE(product_is_right(5, 5, 35, false, TILES));
}

TEST(a_transposed_weight_with_a_square_grid_works_as_a_permuted_view)
{
	EXPECT_TRUE(product_is_right(3, 32, 32, false, PERMUTED_TILES));
	EXPECT_EQ(0, size);
	EXPECT_TRUE(product_is_right(3, 17, 30, false, PERMUTED_TILES));
	EXPECT_TRUE(product_is_right(3, 16, 9, false, PERMUTED_TILES));
}

/* The norms and the products have the deepest calls. */
static void *run_operators(void *y)
{
	aclTensor *x = with_dims("1x1", number(3)), *out = with_dims("1x1", y);

	RUN(GroupNorm, x, NULL, NULL, 1, 1, 1, 1, 1, out, with_dims("1", number(0)), NULL);
	MUST(!PLAN(GroupNorm, x, with_dims("2", allocate(8)), NULL, 1, 1, 1, 1, 1, out, NULL,
		   NULL));
	RUN(Addmm, x, x, x, scalar(1), scalar(1), out, 0);
	return NULL;
}

TEST(operators_run_on_the_smallest_stack)
{
	float *y = number(0);

	MUST(run_on_small_stack(run_operators, y, NULL));
	EXPECT_TRUE(value_at(y) == 12);
}

TEST_HARNESS_MAIN
