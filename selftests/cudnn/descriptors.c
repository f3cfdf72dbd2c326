// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "rig.h"

#define NULL_POINTER CUDNN_STATUS_BAD_PARAM_NULL_POINTER

static void *negate(void *x, void *y)
{
	return finalized(pointwise(settings(CUDNN_POINTWISE_NEG), x, NULL, y));
}

TEST(the_life_cycle_is_enforced)
{
	void *t = blank("2x3"), *op = CREATE(OPERATION_MATMUL), *other;
	int64_t value = 7;

	EXPECT_STATUS(1001, "UNIQUE_ID", GET(t, TENSOR_UNIQUE_ID, INT64, 1, NULL, &value));
	EXPECT_STATUS(BAD, "no attribute 1301", TRY_SET(t, ENGINE_GLOBAL_INDEX, INT64, value));
	EXPECT_STATUS(2010, "CUDNN_TYPE_DATA_TYPE", TRY_SET(t, TENSOR_DATA_TYPE, INT64, value));
	EXPECT_STATUS(BAD, "UNIQUE_ID takes 1", SET_LIST(t, TENSOR_UNIQUE_ID, INT64, 2, &value));
	EXPECT_STATUS(BAD, "DATA_TYPE is 99", TRY_SET(t, TENSOR_DATA_TYPE, DATA_TYPE, 99));
	EXPECT_STATUS(BAD, "FWD_PHASE is 2", TRY_SET(CREATE(OPERATION_NORM_FORWARD),
						     OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, 2));
	EXPECT_STATUS(BAD, "FWD_MODE is -1", TRY_SET(CREATE(OPERATION_NORM_FORWARD),
						     OPERATION_NORM_FWD_MODE, NORM_MODE, -1));
	EXPECT_STATUS(BAD, "MODE is 4", TRY_SET(CREATE(ENGINEHEUR), ENGINEHEUR_MODE, HEUR_MODE, 4));
	EXPECT_STATUS(BAD, "WORKSPACE_SIZE is read-only",
		      TRY_SET(CREATE(ENGINECFG), ENGINECFG_WORKSPACE_SIZE, INT64, value));
	EXPECT_STATUS(NULL_POINTER, "UNIQUE_ID", SET_LIST(t, TENSOR_UNIQUE_ID, INT64, 1, NULL));
	REFUSE(NULL_POINTER, "descriptor is NULL", NULL);
	EXPECT_STATUS(2004, "ADESC", TRY_SET(op, OPERATION_MATMUL_ADESC, BACKEND_DESCRIPTOR, t));
	EXPECT_STATUS(2012, "expected CUDNN_BACKEND_MATMUL",
		      TRY_SET(op, OPERATION_MATMUL_DESC, BACKEND_DESCRIPTOR, shaped("1")));
	REFUSE(BAD, "ADESC is required", op);

	SET(t, TENSOR_UNIQUE_ID, INT64, (int64_t)INT64_MAX);
	MUST(GET(finalized(t), TENSOR_UNIQUE_ID, INT64, 1, NULL, &value));
	EXPECT_EQ(INT64_MAX, value);
	REFUSE(BAD, "finalized already", t);
	EXPECT_STATUS(1001, "UNIQUE_ID", TRY_SET(t, TENSOR_UNIQUE_ID, INT64, value));
	MUST(cudnnBackendDestroyDescriptor(t) ?: cudnnBackendDestroyDescriptor(NULL));
	EXPECT_STATUS(BAD, "destroyed", cudnnBackendDestroyDescriptor(t));
	EXPECT_STATUS(UNSUPPORTED, "kind 1",
		      cudnnBackendCreateDescriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, &other));
	REFUSE(UNSUPPORTED, "KNOB_CHOICE", CREATE(KNOB_CHOICE));
}

/* @desc is valid until the attribute is set; either that or finalizing must fail. */
#define REFUSE_WITH(status, desc, name, type, value) \
	do { \
		void *bad = (desc); \
		EXPECT_STATUS(status, #name, \
			      TRY_SET(bad, name, type, value) ?: cudnnBackendFinalize(bad)); \
	} while (0)

TEST(a_bad_tensor_names_its_attribute)
{
	void *t = blank("1");

	REFUSE(BAD, "BYTE_ALIGNMENT is required", CREATE(TENSOR));
	REFUSE(BAD, "DIMENSIONS has 9", blank("1x1x1x1x1x1x1x1x1"));
	REFUSE_WITH(BAD, blank("2"), TENSOR_DIMENSIONS, INT64, (int64_t)0);
	REFUSE_WITH(BAD, blank("2"), TENSOR_STRIDES, INT64, (int64_t)-1);
	REFUSE_WITH(BAD, blank("2x2"), TENSOR_STRIDES, INT64, (int64_t)1);
	REFUSE_WITH(BAD, blank("2"), TENSOR_BYTE_ALIGNMENT, INT64, (int64_t)0);
	REFUSE_WITH(BAD, blank("2"), TENSOR_BYTE_ALIGNMENT, INT64, (int64_t)2);
	REFUSE_WITH(BAD, blank("2"), TENSOR_IS_BY_VALUE, BOOLEAN, (bool)true);
	SET(t, TENSOR_IS_BY_VALUE, BOOLEAN, (bool)true);
	REFUSE_WITH(BAD, t, TENSOR_IS_VIRTUAL, BOOLEAN, (bool)true);
	REFUSE_WITH(UNSUPPORTED, blank("2"), TENSOR_DATA_TYPE, DATA_TYPE, CUDNN_DATA_INT8);
	REFUSE_WITH(UNSUPPORTED, blank("4"), TENSOR_VECTOR_COUNT, INT64, (int64_t)4);
	REFUSE_WITH(UNSUPPORTED, blank("2"), TENSOR_REORDERING_MODE, TENSOR_REORDERING_MODE, 2);
	REFUSE_WITH(UNSUPPORTED, blank("2"), TENSOR_RAGGED_OFFSET_DESC, BACKEND_DESCRIPTOR,
		    shaped("2"));
}

TEST(a_bad_matmul_or_pointwise_names_its_attribute)
{
	void *a = shaped("2x3x4"), *b = shaped("2x4x5"), *c = shaped("2x3x5"), *y = shaped("2x3x4");
	void *wide = by_value(CUDNN_DATA_DOUBLE, NULL, true);

	REFUSE(SHAPE, "BDESC is {2,3,5}; expected {2,4,5}", matmul(a, shaped("2x3x5"), c));
	REFUSE(SHAPE, "BDESC is {3,4,5}; expected {2,4,5}", matmul(a, shaped("3x4x5"), c));
	REFUSE(SHAPE, "CDESC is {2,3,4}; expected {2,3,5}", matmul(a, b, y));
	REFUSE(SHAPE, "BDESC 2", matmul(a, shaped("4x5"), c));
	REFUSE(UNSUPPORTED, "HALF with BFLOAT16",
	       matmul(tensor(make(F16, "2x3x4")), tensor(make(BF16, "2x4x5")), c));
	REFUSE_WITH(UNSUPPORTED, matmul(a, b, c), OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC,
		    BACKEND_DESCRIPTOR, a);
	REFUSE_WITH(UNSUPPORTED, matmul(a, b, c), OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT,
		    INT64, (int64_t)2);
	REFUSE_WITH(UNSUPPORTED, CREATE(MATMUL), MATMUL_COMP_TYPE, DATA_TYPE, CUDNN_DATA_DOUBLE);
	REFUSE(BAD, "BDESC", pointwise(settings(CUDNN_POINTWISE_ADD), a, NULL, y));
	REFUSE(BAD, "BDESC", pointwise(settings(CUDNN_POINTWISE_EXP), a, a, y));
	REFUSE(SHAPE, "BDESC", pointwise(settings(CUDNN_POINTWISE_ADD), a, b, y));
	REFUSE(SHAPE, "YDESC", pointwise(settings(CUDNN_POINTWISE_EXP), a, NULL, c));
	REFUSE(UNSUPPORTED, "BDESC is DOUBLE",
	       pointwise(settings(CUDNN_POINTWISE_ADD), a, wide, y));
	REFUSE_WITH(UNSUPPORTED, settings(CUDNN_POINTWISE_RELU_FWD),
		    POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, 0.1);
	REFUSE_WITH(UNSUPPORTED, settings(CUDNN_POINTWISE_SWISH_FWD), POINTWISE_SWISH_BETA, DOUBLE,
		    2.0);
	REFUSE_WITH(UNSUPPORTED, settings(CUDNN_POINTWISE_MAX), POINTWISE_NAN_PROPAGATION,
		    NAN_PROPOGATION, CUDNN_NOT_PROPAGATE_NAN);
}

TEST(a_bad_graph_names_the_tensor)
{
	void *x = shaped("3"), *y = shaped("3"), *twin = blank("3/2"), *op = negate(x, y);

	SET(twin, TENSOR_UNIQUE_ID, INT64, (int64_t)0);
	REFUSE(BAD, "cycle through tensor id", graph(2, (void *[]){ op, negate(y, x) }));
	REFUSE(BAD, "written twice", graph(2, (void *[]){ op, op }));
	REFUSE(BAD, "UNIQUE_ID 0 is given to two",
	       graph(2, (void *[]){ op, negate(finalized(twin), shaped("3")) }));
	REFUSE(BAD, "written", graph(1, (void *[]){ negate(virtual("3"), y) }));
	REFUSE(BAD, "OPS is required", CREATE(OPERATIONGRAPH));
	REFUSE(BAD, "GLOBAL_INDEX is 1", engine(finalized(graph(1, &op)), 1));
	REFUSE_WITH(UNSUPPORTED, CREATE(EXECUTION_PLAN), EXECUTION_PLAN_JSON_REPRESENTATION, CHAR,
		    '{');
}

/* A ReLU with clips needs temporaries, whose ids must not meet the caller's. */
static void *clip(void *x, void *y)
{
	void *how = settings(CUDNN_POINTWISE_RELU_FWD);

	SET(how, POINTWISE_RELU_UPPER_CLIP, DOUBLE, 0.5);
	return finalized(pointwise(how, x, NULL, y));
}

static void *with_id(void *t, int64_t id)
{
	listed.ids[listed.count - 1] = id;
	SET(t, TENSOR_UNIQUE_ID, INT64, id);
	return t;
}

TEST(any_int64_is_an_id)
{
	static const int64_t ids[] = { -1, INT64_MIN, INT64_MIN + 1, 0, 1, 2, INT64_MAX, -2 };

	for (int i = 0; i < 8; i++) {
		struct array *x = make(F32, "9"), *y = make(F32, "9");
		void *in, *middle, *out;

		listed.count = 0;
		in = finalized(with_id(draft(x, x->device), ids[i]));
		middle = with_id(blank("9"), ids[(i + 1) % 8]);
		out = finalized(with_id(draft(y, y->device), ids[(i + 2) % 8]));
		SET(middle, TENSOR_IS_VIRTUAL, BOOLEAN, (bool)true);
		finalized(middle);
		/* The reader comes first, so the graph has to find the writer by its id. */
		MUST(execute(plan_of(graph(2, (void *[]){ clip(middle, out),
							  negate(in, middle) }))));
		EXPECT_VALUES(y, y, j, fmin(fmax(-array_at(x, x, j), 0), 0.5));
	}
}

TEST(a_negative_id_is_checked_like_any_other)
{
	void *x = shaped("3"), *y = finalized(with_id(blank("3"), -1)), *op = negate(x, y);

	REFUSE(BAD, "id -1 is written twice", graph(2, (void *[]){ op, op }));
	REFUSE(BAD, "cycle through tensor id", graph(2, (void *[]){ op, negate(y, x) }));
}

TEST(get_reports_the_count_and_respects_the_capacity)
{
	int64_t count = 0, dims[3] = { 0, 0, -1 };
	void *t = shaped("2x3x4");

	MUST(GET(t, TENSOR_DIMENSIONS, INT64, 8, &count, NULL));
	EXPECT_EQ(3, count);
	MUST(GET(t, TENSOR_DIMENSIONS, INT64, 2, &count, dims));
	EXPECT_TRUE(count == 3 && dims[0] == 2 && dims[1] == 3 && dims[2] == -1);
	MUST(GET(t, TENSOR_VECTOR_COUNT, INT64, 1, NULL, &count));
	EXPECT_EQ(1, count);
	EXPECT_STATUS(BAD, "capacity", GET(t, TENSOR_DIMENSIONS, INT64, -1, &count, dims));
}

TEST(heuristics_give_a_config_that_reads_back_and_runs)
{
	for (int mode = 0; mode < CUDNN_HEUR_MODES_COUNT; mode++) {
		struct array *x = make(F32, "5"), *y = make(F32, "5");
		void *in = tensor(x), *op = negate(in, tensor(y)), *of = finalized(graph(1, &op));
		void *heuristics = CREATE(ENGINEHEUR), *found = CREATE(ENGINE);
		void *configs[] = { CREATE(ENGINECFG), CREATE(ENGINECFG) };
		int64_t count, value;

		MUST(GET(of, OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, INT64, 1, NULL, &value));
		EXPECT_EQ(1, value);
		SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, mode);
		LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, of);
		MUST(GET(finalized(heuristics), ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 2, &count,
			 configs));
		EXPECT_EQ(1, count);
		MUST(GET(configs[0], ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, NULL, &found) ?:
		     GET(found, ENGINE_GLOBAL_INDEX, INT64, 1, NULL, &value) ?:
		     GET(found, ENGINE_KNOB_INFO, BACKEND_DESCRIPTOR, 0, &count, NULL));
		EXPECT_TRUE(!value && !count);
		MUST(cudnnBackendDestroyDescriptor(heuristics) ?:
		     cudnnBackendDestroyDescriptor(of) ?:
		     cudnnBackendDestroyDescriptor(op) ?: cudnnBackendDestroyDescriptor(in));
		MUST(execute(plan_from(configs[0])));
		EXPECT_VALUES(y, y, i, -array_at(x, x, i));
	}
}

TEST(a_bad_pack_names_the_id_and_leaves_the_plan_usable)
{
	struct array *x = make(F32, "5"), *y = make(F32, "5");
	void *in = tensor(x), *middle = virtual("5");
	void *plan = plan_of(graph(2, (void *[]){ negate(in, middle), negate(middle, tensor(y)) }));
	cudnnHandle_t handle;

	MUST(cudnnCreate(&handle));
	EXPECT_STATUS(NULL_POINTER, "PACK_WORKSPACE",
		      cudnnBackendExecute(handle, plan, finalized(pack(NULL))));
	EXPECT_STATUS(2004, "the pack", cudnnBackendExecute(handle, plan, pack(NULL)));
	EXPECT_STATUS(2012, "the plan", cudnnBackendExecute(handle, in, pack(NULL)));
	EXPECT_STATUS(BAD, "handle", cudnnBackendExecute(NULL, plan, pack(NULL)));
	REFUSE_WITH(BAD, pack(NULL), VARIANT_PACK_DATA_POINTERS, VOID_PTR, x->device);
	listed.pointers[0] = NULL;
	EXPECT_STATUS(NULL_POINTER, "DATA_POINTERS, id 0", execute(plan));
	listed.pointers[0] = x->sent;
	EXPECT_STATUS(BAD, "not device memory", execute(plan));
	listed.pointers[0] = allocate(16);
	EXPECT_STATUS(BAD, "overruns", execute(plan));
	listed.pointers[0] = (char *)x->device - 4;
	EXPECT_STATUS(2003, "BYTE_ALIGNMENT of 16", execute(plan));
	listed.pointers[0] = x->device;
	listed.ids[0] = 1;
	EXPECT_STATUS(BAD, "lacks id 0", execute(plan));
	listed.ids[0] = listed.ids[2];
	REFUSE(2009, "twice", pack(NULL));
	listed.ids[0] = 0;
	MUST(execute(plan));
	EXPECT_VALUES(y, y, i, array_at(x, x, i));
}

TEST_HARNESS_MAIN
