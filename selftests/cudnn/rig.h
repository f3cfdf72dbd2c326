/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef SELFTESTS_CUDNN_RIG_H
#define SELFTESTS_CUDNN_RIG_H

#include <cuda_runtime.h>
#include <cudnn_graph.h>

#include "kselftest_harness.h"

#include "common/array.h"

#define BAD		CUDNN_STATUS_BAD_PARAM
#define SHAPE		CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH
#define UNSUPPORTED	CUDNN_STATUS_NOT_SUPPORTED

#define CREATE(kind) create(CUDNN_BACKEND_##kind##_DESCRIPTOR)
#define SET_LIST(desc, name, type, count, values) \
	cudnnBackendSetAttribute(desc, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values)
#define TRY_SET(desc, name, type, value) ({ \
	__auto_type copy = (value); \
	SET_LIST(desc, name, type, 1, &copy); \
})
#define SET(desc, name, type, value) MUST(TRY_SET(desc, name, type, value))
#define LINK(desc, name, child) SET(desc, name, BACKEND_DESCRIPTOR, child)
#define GET(desc, name, type, room, count, values) \
	cudnnBackendGetAttribute(desc, CUDNN_ATTR_##name, CUDNN_TYPE_##type, room, count, values)
#define REFUSE(status, text, desc) EXPECT_STATUS(status, text, cudnnBackendFinalize(desc))

/* What the next variant pack lists: every tensor that was made, so most have surplus ids. */
static struct {
	int64_t count, ids[512];
	void *pointers[512];
} listed;

static inline const char *last_message(void)
{
	static char text[512];

	cudnnGetLastErrorString(text, sizeof(text));
	return text;
}

static inline void *create(cudnnBackendDescriptorType_t kind)
{
	void *desc;

	MUST(cudnnBackendCreateDescriptor(kind, &desc));
	return desc;
}

static inline void *finalized(void *desc)
{
	MUST(cudnnBackendFinalize(desc));
	return desc;
}

static inline void *allocate(size_t bytes)
{
	void *base;

	MUST(cudaMalloc(&base, bytes + 16));
	return (char *)base + 16;
}

static inline struct array *make_from(enum number type, const char *shape, double low)
{
	struct array *a = array_create(type, shape, low);

	a->device = allocate(a->bytes);
	MUST(cudaMemcpy(a->device, a->sent, a->bytes, cudaMemcpyHostToDevice));
	return a;
}

static inline struct array *make(enum number type, const char *shape)
{
	return make_from(type, shape, -1);
}

static inline void fetch(struct array *a)
{
	MUST(cudaMemcpy(a->fetched, a->device, a->bytes, cudaMemcpyDeviceToHost));
}

/* A tensor like @a that is not finalized. Ids differ only in their upper half. */
static inline void *draft(const struct array *a, void *pointer)
{
	static const cudnnDataType_t types[] = { CUDNN_DATA_FLOAT, CUDNN_DATA_HALF,
						 CUDNN_DATA_BFLOAT16 };
	void *t = CREATE(TENSOR);

	SET(t, TENSOR_DATA_TYPE, DATA_TYPE, types[a->type]);
	MUST(SET_LIST(t, TENSOR_DIMENSIONS, INT64, a->rank, a->dims));
	MUST(SET_LIST(t, TENSOR_STRIDES, INT64, a->rank, a->strides));
	SET(t, TENSOR_BYTE_ALIGNMENT, INT64, (int64_t)16);
	listed.ids[listed.count] = listed.count << 32;
	SET(t, TENSOR_UNIQUE_ID, INT64, listed.ids[listed.count]);
	listed.pointers[listed.count++] = pointer;
	return t;
}

static inline void *tensor(const struct array *a)
{
	return finalized(draft(a, a->device));
}

static inline void *blank(const char *shape)
{
	return draft(array_create(F32, shape, 0), NULL);
}

/* One that has no memory, for graphs that do not run. */
static inline void *shaped(const char *shape)
{
	return finalized(blank(shape));
}

static inline void *virtual(const char *shape)
{
	void *t = blank(shape);

	SET(t, TENSOR_IS_VIRTUAL, BOOLEAN, (bool)true);
	return finalized(t);
}

static inline void *by_value(cudnnDataType_t type, void *pointer, bool marked)
{
	void *t = draft(array_create(F32, "1x1x1x1", 0), pointer);

	SET(t, TENSOR_DATA_TYPE, DATA_TYPE, type);
	SET(t, TENSOR_IS_BY_VALUE, BOOLEAN, marked);
	return finalized(t);
}

/* These return descriptors that are not finalized. */
static inline void *settings(cudnnPointwiseMode_t mode)
{
	void *desc = CREATE(POINTWISE);

	SET(desc, POINTWISE_MODE, POINTWISE_MODE, mode);
	SET(desc, POINTWISE_MATH_PREC, DATA_TYPE, CUDNN_DATA_FLOAT);
	return desc;
}

static inline void *pointwise(void *how, void *x, void *b, void *y)
{
	void *op = CREATE(OPERATION_POINTWISE);

	LINK(op, OPERATION_POINTWISE_PW_DESCRIPTOR, finalized(how));
	MUST(cudnnBackendDestroyDescriptor(how));
	LINK(op, OPERATION_POINTWISE_XDESC, x);
	if (b)
		LINK(op, OPERATION_POINTWISE_BDESC, b);
	LINK(op, OPERATION_POINTWISE_YDESC, y);
	return op;
}

static inline void *matmul(void *a, void *b, void *c)
{
	void *op = CREATE(OPERATION_MATMUL), *how = CREATE(MATMUL);

	SET(how, MATMUL_COMP_TYPE, DATA_TYPE, CUDNN_DATA_FLOAT);
	SET(how, MATMUL_PADDING_VALUE, DOUBLE, 0.0);
	LINK(op, OPERATION_MATMUL_DESC, finalized(how));
	LINK(op, OPERATION_MATMUL_ADESC, a);
	LINK(op, OPERATION_MATMUL_BDESC, b);
	LINK(op, OPERATION_MATMUL_CDESC, c);
	return op;
}

static inline void *graph(int count, void *const *ops)
{
	void *desc = CREATE(OPERATIONGRAPH);

	MUST(SET_LIST(desc, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, count, ops));
	return desc;
}

static inline void *engine(void *of, int64_t index)
{
	void *desc = CREATE(ENGINE);

	LINK(desc, ENGINE_OPERATION_GRAPH, of);
	SET(desc, ENGINE_GLOBAL_INDEX, INT64, index);
	return desc;
}

static inline void *pack(void *workspace)
{
	void *desc = CREATE(VARIANT_PACK);

	MUST(SET_LIST(desc, VARIANT_PACK_UNIQUE_IDS, INT64, listed.count, listed.ids));
	MUST(SET_LIST(desc, VARIANT_PACK_DATA_POINTERS, VOID_PTR, listed.count, listed.pointers));
	SET(desc, VARIANT_PACK_WORKSPACE, VOID_PTR, workspace);
	return desc;
}

/* The rest return finalized descriptors. */
static inline void *plan_from(void *config)
{
	void *plan = CREATE(EXECUTION_PLAN);

	LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, config);
	MUST(cudnnBackendFinalize(plan) ?: cudnnBackendDestroyDescriptor(config));
	return plan;
}

static inline void *plan_of(void *draft_graph)
{
	void *config = CREATE(ENGINECFG);

	LINK(config, ENGINECFG_ENGINE, finalized(engine(finalized(draft_graph), 0)));
	MUST(cudnnBackendDestroyDescriptor(draft_graph));
	return plan_from(finalized(config));
}

static inline int execute(void *plan)
{
	static cudnnHandle_t handle;
	int64_t size;

	if (!handle)
		MUST(cudnnCreate(&handle));
	MUST(GET(plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, NULL, &size));
	return cudnnBackendExecute(handle, plan, finalized(pack(size ? allocate(size) : NULL)));
}

static inline void run(void *op)
{
	finalized(op);
	MUST(execute(plan_of(graph(1, &op))));
}

#endif
