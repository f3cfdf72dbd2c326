// SPDX-License-Identifier: MIT

#include <stdlib.h>
#include <string.h>

#include "recorder.h"

int recorder_begin(struct recorder *recorder, uint32_t flags)
{
	struct npu_device *device;

	return front_device(&device) ?:
	       front_check(npu_cmdbuf_create(device, flags, &recorder->cmdbuf));
}

int recorder_check_operation(struct desc *op)
{
	struct recorder recorder = {};
	int ret = recorder_begin(&recorder, NPU_CMDBUF_CHECK_ONLY) ?:
		  op->kind->record(&recorder, op);

	npu_cmdbuf_release(recorder.cmdbuf);
	return ret;
}

int compare_ids(const void *a, const void *b)
{
	const int64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

void recorder_temporary(struct recorder *recorder, uint32_t dtype, const struct npu_tensor *like,
			struct npu_tensor *tensor)
{
	struct npu_tensor fresh = { .size = sizeof(fresh), .dtype = dtype,
				    .storage = NPU_STORAGE_VIRTUAL };

	while (recorder->nr_ids && bsearch(&recorder->next_temporary, recorder->ids,
					   recorder->nr_ids, sizeof(int64_t), compare_ids))
		recorder->next_temporary++;
	fresh.id = recorder->next_temporary++;
	if (like) {
		fresh.rank = like->rank;
		memcpy(fresh.dims, like->dims, sizeof(fresh.dims));
	}
	*tensor = fresh;
}

int recorder_apply(struct recorder *recorder, uint32_t func, const struct npu_tensor *a,
		   const struct npu_tensor *b, const struct npu_tensor *out)
{
	struct npu_elementwise op = { .size = sizeof(op), .func = func, .a = a, .b = b,
				      .out = out };

	return front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op));
}

static bool is_accepted(const struct npu_tensor *tensor, enum tensor_use use)
{
	switch (tensor->dtype) {
	case NPU_F64:
		return use == USE_SCALAR;
	case NPU_I64:
		return use == USE_COUNT;
	case NPU_U8:
		/* No operation writes a mask, so a virtual one would have no value. */
		return use == USE_FLOATS_OR_MASK && tensor->storage != NPU_STORAGE_VIRTUAL;
	default:
		return use != USE_COUNT;
	}
}

static const char *type_name(const struct npu_tensor *tensor)
{
	switch (tensor->dtype) {
	case NPU_F64:
		return "DOUBLE";
	case NPU_I64:
		return "INT64";
	case NPU_U8:
		return tensor->storage == NPU_STORAGE_VIRTUAL ? "a virtual BOOLEAN" : "BOOLEAN";
	default:
		return "of a float type";
	}
}

/* Turn @mask, which has a byte for each element, into the bytes that hold eight elements each. */
static void describe_packed(struct npu_tensor *mask)
{
	uint64_t bits = 0;

	npu_tensor_bytes(mask, &bits);
	*mask = (struct npu_tensor){ .size = sizeof(*mask), .dtype = NPU_U8, .id = mask->id,
				     .storage = mask->storage, .rank = 2,
				     .dims = { (bits + 7) / 8, 1 } };
}

int recorder_take(struct recorder *recorder, const struct desc *op,
		  cudnnBackendAttributeName_t name, enum tensor_use use, struct npu_tensor *tensor,
		  const struct npu_tensor **field)
{
	const struct desc *desc = desc_child(op, name);
	bool scalar = use == USE_SCALAR || use == USE_COUNT;

	if (!desc)
		return 0;
	*tensor = tensor_describe(desc);
	*field = tensor;
	for (uint32_t i = 0; scalar && i < tensor->rank; i++)
		if (tensor->dims[i] != 1)
			return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
					  "%s: expected every dim to be 1", desc_name(op, name));
	if (!is_accepted(tensor, use))
		return front_fail(-EOPNOTSUPP, "%s is %s; expected %s", desc_name(op, name),
				  type_name(tensor),
				  use == USE_COUNT ? "INT64" : "FLOAT, HALF or BFLOAT16");
	if (tensor->dtype == NPU_U8)
		describe_packed(tensor);
	if (tensor->storage == NPU_STORAGE_VIRTUAL)
		tensor->flags = 0;
	else if (recorder->program)
		return program_add_operand(recorder->program, tensor,
				desc_integer(desc, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
				scalar || desc_integer(desc, CUDNN_ATTR_TENSOR_IS_BY_VALUE));
	return 0;
}
