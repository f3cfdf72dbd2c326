// SPDX-License-Identifier: MIT
/*
 * A linear layer through aclnn: pack the weight to NZ once, multiply, and check the result.
 *
 *	cc aclnn_matmul.c $(pkg-config --cflags --libs npu-acl) -lm
 */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <aclnnop/aclnn_matmul.h>
#include <aclnnop/aclnn_trans_matmul_weight.h>

enum { M = 5, K = 70, N = 35 };

static aclFloat16 x[M][K], weight[K][N], y[M][N];

static void check(int status)
{
	if (status) {
		fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
		exit(1);
	}
}

/* A matrix on the device, with room for @room elements. */
static aclTensor *upload(const void *host, int64_t rows, int64_t cols, uint64_t room, void **data)
{
	int64_t dims[] = { rows, cols }, strides[] = { cols, 1 };
	size_t size = room * sizeof(aclFloat16);

	check(aclrtMalloc(data, size, ACL_MEM_MALLOC_HUGE_FIRST));
	check(aclrtMemcpy(*data, size, host, rows * cols * sizeof(aclFloat16),
			  ACL_MEMCPY_HOST_TO_DEVICE));
	return aclCreateTensor(dims, 2, ACL_FLOAT16, strides, 0, ACL_FORMAT_ND, dims, 2, *data);
}

static void *workspace_of(uint64_t size)
{
	void *workspace = NULL;

	if (size)
		check(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
	return workspace;
}

static int count_wrong(void)
{
	int wrong = 0;

	for (int i = 0; i < M * N; i++) {
		double want = 0;

		for (int k = 0; k < K; k++)
			want += (double)aclFloat16ToFloat(x[i / N][k]) *
				aclFloat16ToFloat(weight[k][i % N]);
		wrong += !(fabs(aclFloat16ToFloat(y[i / N][i % N]) - want) <=
			   fabs(want) / 1024 + 1e-5);
	}
	return wrong;
}

int main(void)
{
	int64_t shape[] = { K, N };
	aclIntArray *weight_shape = aclCreateIntArray(shape, 2);
	void *memory[5];
	aclTensor *tensors[3];
	aclOpExecutor *executor;
	aclrtStream stream;
	uint64_t packed, size;
	int wrong;

	for (int i = 0; i < M * K; i++)
		x[i / K][i % K] = aclFloatToFloat16(sinf((float)(i * i)));
	for (int i = 0; i < K * N; i++)
		weight[i / N][i % N] = aclFloatToFloat16(cosf((float)(i * i)));

	check(aclInit(NULL));
	check(aclrtSetDevice(0));
	check(aclrtCreateStream(&stream));
	/* Packing is done in place, so the weight needs room for its padding. */
	check(aclnnCalculateMatmulWeightSize(weight_shape, &packed));
	tensors[0] = upload(x, M, K, M * K, &memory[0]);
	tensors[1] = upload(weight, K, N, packed, &memory[1]);
	tensors[2] = upload(y, M, N, M * N, &memory[2]);

	check(aclnnTransMatmulWeightGetWorkspaceSize(tensors[1], &size, &executor));
	memory[3] = workspace_of(size);
	check(aclnnTransMatmulWeight(memory[3], size, executor, stream));
	check(aclnnMatmulWeightNzGetWorkspaceSize(tensors[0], tensors[1], tensors[2], 0, &size,
						  &executor));
	memory[4] = workspace_of(size);
	check(aclnnMatmulWeightNz(memory[4], size, executor, stream));
	check(aclrtSynchronizeStream(stream));
	check(aclrtMemcpy(y, sizeof(y), memory[2], sizeof(y), ACL_MEMCPY_DEVICE_TO_HOST));

	for (int i = 0; i < 3; i++)
		aclDestroyTensor(tensors[i]);
	for (int i = 0; i < 5; i++)
		check(memory[i] ? aclrtFree(memory[i]) : 0);
	aclDestroyIntArray(weight_shape);
	check(aclrtDestroyStream(stream));
	check(aclrtResetDevice(0));
	check(aclFinalize());

	wrong = count_wrong();
	printf("%d of %d results are right\n", M * N - wrong, M * N);
	return !!wrong;
}
