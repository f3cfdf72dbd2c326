// SPDX-License-Identifier: MIT
/* Tensor descriptors, and how they become libnpu's tensors. */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tensor.h"

static uint32_t dtype_of(int64_t type)
{
	switch (type) {
	case CUDNN_DATA_FLOAT:
		return NPU_F32;
	case CUDNN_DATA_DOUBLE:
		return NPU_F64;
	case CUDNN_DATA_HALF:
		return NPU_F16;
	case CUDNN_DATA_BFLOAT16:
		return NPU_BF16;
	case CUDNN_DATA_INT64:
		return NPU_I64;
	/* A boolean is one bit. It is described as a byte, which recorder_take() corrects. */
	case CUDNN_DATA_BOOLEAN:
		return NPU_U8;
	default:
		return 0;
	}
}

static int refuse_type(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return front_fail(-EOPNOTSUPP, "%s is %" PRId64 "; expected FLOAT, HALF or BFLOAT16",
			  desc_name(desc, name), desc_integer(desc, name));
}

int tensor_check_compute_type(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return is_float_dtype(dtype_of(desc_integer(desc, name))) ? 0 : refuse_type(desc, name);
}

/* The types that are not float have a few uses only, which each operation checks. */
static int check_data_type(const struct desc *desc)
{
	if (dtype_of(desc_integer(desc, CUDNN_ATTR_TENSOR_DATA_TYPE)))
		return 0;
	return refuse_type(desc, CUDNN_ATTR_TENSOR_DATA_TYPE);
}

static int check_at_least(const struct desc *desc, cudnnBackendAttributeName_t name, int64_t least)
{
	const union value *values = desc_values(desc, name);

	for (int64_t i = 0; i < desc_count(desc, name); i++)
		if (values[i].integer < least)
			return front_fail(-EINVAL, "%s has %" PRId64 "; expected %" PRId64
					  " or more",
					  desc_name(desc, name), values[i].integer, least);
	return 0;
}

struct npu_tensor tensor_describe(const struct desc *desc)
{
	struct npu_tensor t = {
		.size = sizeof(t),
		.flags = NPU_TENSOR_STRIDED,
		.dtype = dtype_of(desc_integer(desc, CUDNN_ATTR_TENSOR_DATA_TYPE)),
		.storage = NPU_STORAGE_BOUND,
		.rank = desc_count(desc, CUDNN_ATTR_TENSOR_DIMENSIONS),
		.id = desc_integer(desc, CUDNN_ATTR_TENSOR_UNIQUE_ID),
	};

	for (uint32_t i = 0; i < t.rank; i++) {
		t.dims[i] = desc_values(desc, CUDNN_ATTR_TENSOR_DIMENSIONS)[i].integer;
		/* The stride of a dim of 1 is dropped, because callers vary it for one tensor. */
		if (t.dims[i] > 1)
			t.strides[i] = desc_values(desc, CUDNN_ATTR_TENSOR_STRIDES)[i].integer;
	}
	if (desc_integer(desc, CUDNN_ATTR_TENSOR_IS_VIRTUAL))
		t.storage = NPU_STORAGE_VIRTUAL;
	return t;
}

static int tensor_finalize(struct desc *desc)
{
	int64_t rank = desc_count(desc, CUDNN_ATTR_TENSOR_DIMENSIONS);
	struct npu_tensor t;
	uint64_t bytes;
	int ret = check_data_type(desc) ?:
		  check_at_least(desc, CUDNN_ATTR_TENSOR_DIMENSIONS, 1) ?:
		  check_at_least(desc, CUDNN_ATTR_TENSOR_STRIDES, 0) ?:
		  check_at_least(desc, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 1) ?:
		  check_at_least(desc, CUDNN_ATTR_TENSOR_VECTOR_COUNT, 1);

	if (ret)
		return ret;
	if (rank > CUDNN_DIM_MAX || rank != desc_count(desc, CUDNN_ATTR_TENSOR_STRIDES))
		return front_fail(-EINVAL,
				  "CUDNN_ATTR_TENSOR_DIMENSIONS has %" PRId64
				  " values; expected at most 8, and as many as %s",
				  rank, desc_name(desc, CUDNN_ATTR_TENSOR_STRIDES));
	if (desc_integer(desc, CUDNN_ATTR_TENSOR_VECTOR_COUNT) > 1 ||
	    desc_integer(desc, CUDNN_ATTR_TENSOR_REORDERING_MODE))
		return front_fail(-EOPNOTSUPP,
				  "expected CUDNN_ATTR_TENSOR_VECTOR_COUNT 1 and no %s",
				  desc_name(desc, CUDNN_ATTR_TENSOR_REORDERING_MODE));
	t = tensor_describe(desc);
	if (t.storage == NPU_STORAGE_VIRTUAL && desc_integer(desc, CUDNN_ATTR_TENSOR_IS_BY_VALUE))
		return front_fail(-EINVAL, "CUDNN_ATTR_TENSOR_IS_VIRTUAL excludes IS_BY_VALUE");
	/* The wider types are scalars, and callers give those the alignment of their floats. */
	if (is_float_dtype(t.dtype) &&
	    desc_integer(desc, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) % npu_dtype_size(t.dtype))
		return front_fail(-EINVAL,
				  "CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT: expected a multiple of %zu",
				  npu_dtype_size(t.dtype));
	ret = npu_tensor_bytes(&t, &bytes);
	if (ret)
		return front_fail(ret, "CUDNN_ATTR_TENSOR_DIMENSIONS: %s", npu_error_message());
	if (desc_integer(desc, CUDNN_ATTR_TENSOR_IS_BY_VALUE) && bytes > npu_dtype_size(t.dtype))
		return front_fail(-EINVAL, "CUDNN_ATTR_TENSOR_IS_BY_VALUE needs a single element");
	return 0;
}

int tensor_check_dims(const struct desc *op, cudnnBackendAttributeName_t name,
		      const struct npu_tensor *tensor, const struct npu_tensor *wanted)
{
	char texts[2][NPU_MAX_RANK * 21 + 1];

	if (!tensor || (tensor->rank == wanted->rank &&
			!memcmp(tensor->dims, wanted->dims, wanted->rank * sizeof(*wanted->dims))))
		return 0;
	for (uint32_t which = 0; which < 2; which++) {
		const struct npu_tensor *t = which ? wanted : tensor;
		char *at = texts[which];

		for (uint32_t i = 0; i < t->rank; i++)
			at += sprintf(at, "%s%" PRIu64, i ? "," : "", t->dims[i]);
	}
	return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH, "%s is {%s}; expected {%s}",
			  desc_name(op, name), texts[0], texts[1]);
}

void tensor_broadcast_dims(struct npu_tensor *result, const struct npu_tensor *a,
			   const struct npu_tensor *b)
{
	const struct npu_tensor *shorter = a->rank < b->rank ? a : b;

	*result = shorter == a ? *b : *a;
	for (uint32_t back = 1; back <= shorter->rank; back++)
		if (result->dims[result->rank - back] == 1)
			result->dims[result->rank - back] = shorter->dims[shorter->rank - back];
}

int tensor_check_broadcast(const struct desc *op, cudnnBackendAttributeName_t name,
			   const struct npu_tensor *tensor, const struct npu_tensor *result,
			   uint32_t skip)
{
	struct npu_tensor wanted = *tensor;

	if (tensor->rank > result->rank)
		return tensor_check_dims(op, name, tensor, result);
	for (uint32_t back = skip + 1; back <= tensor->rank; back++)
		if (tensor->dims[tensor->rank - back] != 1)
			wanted.dims[tensor->rank - back] = result->dims[result->rank - back];
	return tensor_check_dims(op, name, tensor, &wanted);
}

static const struct cudnn_attribute tensor_attributes[] = {
	VALUE(TENSOR_BYTE_ALIGNMENT, INT64, REQUIRED, 0),
	VALUE(TENSOR_DATA_TYPE, DATA_TYPE, REQUIRED, 0),
	VALUE(TENSOR_DIMENSIONS, INT64, REQUIRED | LIST, 0),
	VALUE(TENSOR_STRIDES, INT64, REQUIRED | LIST, 0),
	VALUE(TENSOR_VECTOR_COUNT, INT64, 0, 1),
	VALUE(TENSOR_VECTORIZED_DIMENSION, INT64, 0, -1),
	VALUE(TENSOR_UNIQUE_ID, INT64, REQUIRED, 0),
	VALUE(TENSOR_IS_VIRTUAL, BOOLEAN, 0, 0),
	VALUE(TENSOR_IS_BY_VALUE, BOOLEAN, 0, 0),
	VALUE(TENSOR_REORDERING_MODE, TENSOR_REORDERING_MODE, 0, 0),
	CHILD(TENSOR_RAGGED_OFFSET_DESC, &tensor_kind, REFUSED),
	{},
};

const struct kind tensor_kind = {
	KIND(TENSOR),
	.attributes = tensor_attributes,
	.finalize = tensor_finalize,
};
