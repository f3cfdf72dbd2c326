// SPDX-License-Identifier: MIT
/*
 * Batch norm and a ReLU as one cuDNN graph, on NHWC data, with the result checked.
 *
 *	cc cudnn_graph.c $(pkg-config --cflags --libs npu-cudnn) -lm
 */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime.h>
#include <cudnn.h>

enum { N = 3, C = 5, H = 7, W = 3, COUNT = N * H * W };
/* The tensors' ids. */
enum { X, SCALE, BIAS, Y, EPSILON, NORMALIZED };

static float x[COUNT][C], scale[C], bias[C], y[COUNT][C], epsilon = 1e-5f;

static void check(int status)
{
	char why[256];

	if (status) {
		cudnnGetLastErrorString(why, sizeof(why));
		fprintf(stderr, "error %d: %s\n", status, why);
		exit(1);
	}
}

#define SET(desc, name, type, count, values) \
	check(cudnnBackendSetAttribute(desc, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values))

static cudnnBackendDescriptor_t create(cudnnBackendDescriptorType_t kind)
{
	cudnnBackendDescriptor_t desc;

	check(cudnnBackendCreateDescriptor(kind, &desc));
	return desc;
}

/* Make tensor @id an attribute of @op. */
static void attach(cudnnBackendDescriptor_t op, cudnnBackendAttributeName_t name, int64_t id)
{
	int64_t c = id == EPSILON ? 1 : C, whole[] = { N, C, H, W }, small[] = { 1, c, 1, 1 };
	int64_t strides[] = { H * W * c, 1, W * c, c }, alignment = 4;
	cudnnBackendDescriptor_t t = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
	bool by_value = id == EPSILON, is_virtual = id == NORMALIZED;
	cudnnDataType_t type = CUDNN_DATA_FLOAT;

	SET(t, TENSOR_UNIQUE_ID, INT64, 1, &id);
	SET(t, TENSOR_DATA_TYPE, DATA_TYPE, 1, &type);
	SET(t, TENSOR_DIMENSIONS, INT64, 4, id == X || id == Y || is_virtual ? whole : small);
	SET(t, TENSOR_STRIDES, INT64, 4, strides);
	SET(t, TENSOR_BYTE_ALIGNMENT, INT64, 1, &alignment);
	SET(t, TENSOR_IS_BY_VALUE, BOOLEAN, 1, &by_value);
	SET(t, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &is_virtual);
	check(cudnnBackendFinalize(t));
	check(cudnnBackendSetAttribute(op, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &t));
	check(cudnnBackendDestroyDescriptor(t));
}

static cudnnBackendDescriptor_t norm(void)
{
	cudnnBackendDescriptor_t op = create(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
	cudnnBackendNormFwdPhase_t phase = CUDNN_NORM_FWD_TRAINING;
	cudnnBackendNormMode_t mode = CUDNN_BATCH_NORM;

	SET(op, OPERATION_NORM_FWD_MODE, NORM_MODE, 1, &mode);
	SET(op, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, 1, &phase);
	attach(op, CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, X);
	attach(op, CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, SCALE);
	attach(op, CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, BIAS);
	attach(op, CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, EPSILON);
	attach(op, CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, NORMALIZED);
	check(cudnnBackendFinalize(op));
	return op;
}

static cudnnBackendDescriptor_t relu(void)
{
	cudnnBackendDescriptor_t op = create(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
	cudnnBackendDescriptor_t settings = create(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
	cudnnPointwiseMode_t mode = CUDNN_POINTWISE_RELU_FWD;
	cudnnDataType_t type = CUDNN_DATA_FLOAT;

	SET(settings, POINTWISE_MODE, POINTWISE_MODE, 1, &mode);
	SET(settings, POINTWISE_MATH_PREC, DATA_TYPE, 1, &type);
	check(cudnnBackendFinalize(settings));
	SET(op, OPERATION_POINTWISE_PW_DESCRIPTOR, BACKEND_DESCRIPTOR, 1, &settings);
	attach(op, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, NORMALIZED);
	attach(op, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, Y);
	check(cudnnBackendFinalize(op));
	return op;
}

static cudnnBackendDescriptor_t make_plan(cudnnHandle_t handle)
{
	cudnnBackendDescriptor_t graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
	cudnnBackendDescriptor_t heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
	cudnnBackendDescriptor_t config = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
	cudnnBackendDescriptor_t plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
	/* The order does not matter: the ids join them. */
	cudnnBackendDescriptor_t ops[] = { relu(), norm() };
	cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A;

	SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);
	SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 2, ops);
	check(cudnnBackendFinalize(graph));
	SET(heuristics, ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, 1, &graph);
	SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
	check(cudnnBackendFinalize(heuristics));
	check(cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
				       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, NULL, &config));
	SET(plan, EXECUTION_PLAN_HANDLE, HANDLE, 1, &handle);
	SET(plan, EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, 1, &config);
	check(cudnnBackendFinalize(plan));
	return plan;
}

static void *upload(const void *host, size_t size)
{
	void *device;

	check(cudaMalloc(&device, size));
	check(cudaMemcpy(device, host, size, cudaMemcpyHostToDevice));
	return device;
}

static int count_wrong(int c)
{
	double mean = 0, variance = 0;
	int wrong = 0;

	for (int i = 0; i < COUNT; i++)
		mean += (double)x[i][c] / COUNT;
	for (int i = 0; i < COUNT; i++)
		variance += (x[i][c] - mean) * (x[i][c] - mean) / COUNT;
	for (int i = 0; i < COUNT; i++) {
		double want = scale[c] * (x[i][c] - mean) / sqrt(variance + epsilon) + bias[c];

		wrong += !(fabs(y[i][c] - fmax(want, 0)) <= 1e-5);
	}
	return wrong;
}

int main(void)
{
	int64_t ids[] = { X, SCALE, BIAS, Y, EPSILON }, size;
	cudnnBackendDescriptor_t plan, pack;
	void *pointers[5], *workspace;
	cudnnHandle_t handle;
	int wrong = 0;

	for (int i = 0; i < COUNT * C; i++) {
		x[i / C][i % C] = 3 * sinf((float)(i * i)) + (float)(i % C);
		scale[i % C] = 1 + cosf((float)i);
		bias[i % C] = sinf((float)i);
	}
	check(cudnnCreate(&handle));
	plan = make_plan(handle);
	check(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
				       CUDNN_TYPE_INT64, 1, NULL, &size));
	check(cudaMalloc(&workspace, size));
	pointers[X] = upload(x, sizeof(x));
	pointers[SCALE] = upload(scale, sizeof(scale));
	pointers[BIAS] = upload(bias, sizeof(bias));
	pointers[Y] = upload(y, sizeof(y));
	pointers[EPSILON] = &epsilon;

	pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
	SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, 5, ids);
	SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 5, pointers);
	SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &workspace);
	check(cudnnBackendFinalize(pack));
	check(cudnnBackendExecute(handle, plan, pack));
	check(cudaMemcpy(y, pointers[Y], sizeof(y), cudaMemcpyDeviceToHost));
	check(cudnnDestroy(handle));

	for (int c = 0; c < C; c++)
		wrong += count_wrong(c);
	printf("%d of %d results are right\n", COUNT * C - wrong, COUNT * C);
	return !!wrong;
}
