// SPDX-License-Identifier: MIT
/* Translating the runtime's errors, types and tensors. */

#include <stdarg.h>
#include <stdio.h>

#include "ort.h"

const struct OrtApi *ort;
const struct OrtEpApi *ort_ep;

int onnx_check(OrtStatus *status)
{
	if (!status)
		return 0;
	front_fail(-EIO, "%s", ort->GetErrorMessage(status));
	ort->ReleaseStatus(status);
	return -EIO;
}

/* Never ORT_EP_FAIL, on which Python would move the session to the CPU and succeed. */
OrtStatus *onnx_status(int result)
{
	return result ? ort->CreateStatus(ORT_FAIL, front_message()) : NULL;
}

void onnx_log(const OrtLogger *logger, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	onnx_check(ort->Logger_LogMessage(logger, ORT_LOGGING_LEVEL_INFO, text, __FILE__, __LINE__,
					  "NpuExecutionProvider"));
}

uint32_t onnx_dtype(ONNXTensorElementDataType type)
{
	static const uint8_t dtypes[] = {
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = NPU_F16,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16] = NPU_BF16,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = NPU_F32,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = NPU_F64,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = NPU_U8,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = NPU_I8,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = NPU_U8,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = NPU_I16,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16] = NPU_U16,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = NPU_I32,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32] = NPU_U32,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = NPU_I64,
		[ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64] = NPU_U64,
	};

	return type < ARRAY_SIZE(dtypes) ? dtypes[type] : 0;
}

int onnx_describe(const OrtValue *value, struct npu_tensor *shape, const void **data)
{
	ONNXTensorElementDataType type;
	const int64_t *dims;
	size_t rank;
	int ret;

	ret = onnx_check(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &dims,
									&rank));
	if (ret)
		return ret;
	if (rank > NPU_MAX_RANK) {
		front_fail(-EOPNOTSUPP, "a tensor has %zu dims, but the most is %d", rank,
			   NPU_MAX_RANK);
		return -EOPNOTSUPP;
	}
	*shape = (struct npu_tensor){ .size = sizeof(*shape), .dtype = onnx_dtype(type),
				      .rank = rank };
	for (size_t i = 0; i < rank; i++)
		shape->dims[i] = dims[i];
	return onnx_check(ort->GetTensorData(value, data));
}
