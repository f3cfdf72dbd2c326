// SPDX-License-Identifier: MIT
/* The matmul operation and its settings. */

#include "recorder.h"

#define MATMUL(name) CUDNN_ATTR_OPERATION_MATMUL_##name

static int finalize_settings(struct desc *desc)
{
	return tensor_check_compute_type(desc, CUDNN_ATTR_MATMUL_COMP_TYPE);
}

static int record(struct recorder *recorder, const struct desc *desc)
{
	struct npu_matmul op = { .size = sizeof(op) };
	struct npu_tensor a, b, c, wanted_b, wanted_c;
	int ret = recorder_take(recorder, desc, MATMUL(ADESC), USE_FLOATS, &a, &op.a) ?:
		  recorder_take(recorder, desc, MATMUL(BDESC), USE_FLOATS, &b, &op.b) ?:
		  recorder_take(recorder, desc, MATMUL(CDESC), USE_FLOATS, &c, &op.out);

	if (ret)
		return ret;
	if (desc_integer(desc, MATMUL(IRREGULARLY_STRIDED_BATCH_COUNT)) > 1)
		return front_fail(-EOPNOTSUPP, "%s: expected at most 1",
				  desc_name(desc, MATMUL(IRREGULARLY_STRIDED_BATCH_COUNT)));
	if (a.rank < 2 || b.rank != a.rank)
		return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
				  "%s has %u dims and BDESC %u; expected the same, 2 or more",
				  desc_name(desc, MATMUL(ADESC)), a.rank, b.rank);
	if (a.dtype != b.dtype && a.dtype != NPU_F32 && b.dtype != NPU_F32)
		return front_fail(-EOPNOTSUPP, "%s and BDESC mix HALF with BFLOAT16",
				  desc_name(desc, MATMUL(ADESC)));
	wanted_b = b;
	wanted_b.dims[b.rank - 2] = a.dims[a.rank - 1];
	tensor_broadcast_dims(&wanted_c, &a, &b);
	wanted_c.dims[a.rank - 2] = a.dims[a.rank - 2];
	wanted_c.dims[a.rank - 1] = b.dims[a.rank - 1];
	return tensor_check_dims(desc, MATMUL(BDESC), &b, &wanted_b) ?:
	       tensor_check_broadcast(desc, MATMUL(BDESC), &b, &wanted_c, 2) ?:
	       tensor_check_dims(desc, MATMUL(CDESC), &c, &wanted_c) ?:
	       front_check(npu_cmdbuf_matmul(recorder->cmdbuf, &op));
}

static const struct cudnn_attribute settings_attributes[] = {
	VALUE(MATMUL_COMP_TYPE, DATA_TYPE, REQUIRED, 0),
	VALUE(MATMUL_PADDING_VALUE, DOUBLE, 0, 0),
	{},
};

const struct kind matmul_settings_kind = {
	KIND(MATMUL),
	.attributes = settings_attributes,
	.finalize = finalize_settings,
};

static const struct cudnn_attribute operation_attributes[] = {
	CHILD(OPERATION_MATMUL_ADESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_MATMUL_BDESC, &tensor_kind, REQUIRED),
	CHILD(OPERATION_MATMUL_CDESC, &tensor_kind, REQUIRED | OUTPUT),
	CHILD(OPERATION_MATMUL_DESC, &matmul_settings_kind, REQUIRED),
	VALUE(OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT, INT64, 0, 0),
	CHILD(OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, &tensor_kind, REFUSED),
	CHILD(OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, &tensor_kind, REFUSED),
	CHILD(OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, &tensor_kind, REFUSED),
	{},
};

const struct kind matmul_kind = {
	KIND(OPERATION_MATMUL),
	.attributes = operation_attributes,
	.finalize = recorder_check_operation,
	.record = record,
};
