/* SPDX-License-Identifier: MIT */
/*
 * ONNX Runtime's C API. The runtime is not linked: it hands the provider its tables of functions.
 *
 * Inside the provider, a function that returns int gives 0 or a negative errno, and sets this
 * thread's message. That becomes an OrtStatus only on the way back to the runtime.
 */
#ifndef NPU_ONNX_ORT_H
#define NPU_ONNX_ORT_H

#include <onnxruntime_c_api.h>

#include <npu.h>

#include "message.h"

/* The provider asks for this version, whatever the headers', so that it loads in 1.24 and later. */
#define ONNX_API_VERSION 24

extern const OrtApi *ort;
extern const OrtEpApi *ort_ep;

/* Take over a status of the runtime's. */
int onnx_check(OrtStatus *status);

/* The status for a result of ours. */
OrtStatus *onnx_status(int result);

void onnx_log(const OrtLogger *logger, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The enum npu_dtype that holds an ONNX element type, or 0 if none does. A boolean is NPU_U8. */
uint32_t onnx_dtype(ONNXTensorElementDataType type);

/* Fill in @shape with the type and dims of a tensor of the runtime's, and find its elements. */
int onnx_describe(const OrtValue *value, struct npu_tensor *shape, const void **data);

#endif
