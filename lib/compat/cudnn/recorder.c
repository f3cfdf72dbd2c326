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
	while (recorder->nr_ids && bsearch(&recorder->next_temporary, recorder->ids,
					   recorder->nr_ids, sizeof(int64_t), compare_ids))
		recorder->next_temporary++;
	*tensor = (struct npu_tensor){ .size = sizeof(*tensor), .dtype = dtype,
				       .storage = NPU_STORAGE_VIRTUAL,
				       .id = recorder->next_temporary++ };
	if (like) {
		tensor->rank = like->rank;
		memcpy(tensor->dims, like->dims, sizeof(tensor->dims));
	}
}

int recorder_apply(struct recorder *recorder, uint32_t func, const struct npu_tensor *a,
		   const struct npu_tensor *b, const struct npu_tensor *out)
{
	struct npu_elementwise op = { .size = sizeof(op), .func = func, .a = a, .b = b,
				      .out = out };

	return front_check(npu_cmdbuf_elementwise(recorder->cmdbuf, &op));
}

int recorder_take(struct recorder *recorder, const struct desc *op,
		  cudnnBackendAttributeName_t name, enum tensor_use use, struct npu_tensor *tensor,
		  const struct npu_tensor **field)
{
	const struct desc *desc = desc_child(op, name);
	bool scalar = use == USE_SCALAR;

	if (!desc)
		return 0;
	*tensor = tensor_describe(desc);
	*field = tensor;
	for (uint32_t i = 0; scalar && i < tensor->rank; i++)
		if (tensor->dims[i] != 1)
			return front_fail(CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
					  "%s: expected every dim to be 1", desc_name(op, name));
	if (!scalar && tensor->dtype == NPU_F64)
		return front_fail(-EOPNOTSUPP, "%s is DOUBLE; expected FLOAT, HALF or BFLOAT16",
				  desc_name(op, name));
	if (tensor->storage == NPU_STORAGE_VIRTUAL)
		tensor->flags = 0;
	else if (recorder->program)
		return program_add_operand(recorder->program, tensor,
				desc_integer(desc, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
				scalar || desc_integer(desc, CUDNN_ATTR_TENSOR_IS_BY_VALUE));
	return 0;
}
