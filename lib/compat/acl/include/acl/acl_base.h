/* SPDX-License-Identifier: MIT */
/* The types and codes of libnpu's AscendCL front. */
#ifndef NPU_ACL_BASE_H
#define NPU_ACL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int aclError;
typedef uint16_t aclFloat16;
typedef void *aclrtContext;
typedef void *aclrtEvent;
typedef void *aclrtStream;

#define ACL_SUCCESS			0
#define ACL_ERROR_NONE			0
#define ACL_ERROR_INVALID_PARAM		100000
#define ACL_ERROR_UNINITIALIZE		100001
#define ACL_ERROR_REPEAT_INITIALIZE	100002
#define ACL_ERROR_REPEAT_FINALIZE	100037
#define ACL_ERROR_BAD_ALLOC		200000
#define ACL_ERROR_INTERNAL_ERROR	500000

#define ACL_ERROR_RT_PARAM_INVALID		107000
#define ACL_ERROR_RT_INVALID_DEVICEID		107001
#define ACL_ERROR_RT_CONTEXT_NULL		107002
#define ACL_ERROR_RT_STREAM_CONTEXT		107003
#define ACL_ERROR_RT_FEATURE_NOT_SUPPORT	207000
#define ACL_ERROR_RT_MEMORY_ALLOCATION		207001
#define ACL_ERROR_RT_AICORE_EXCEPTION		507015

typedef enum aclDataType {
	ACL_DT_UNDEFINED = -1,
	ACL_FLOAT = 0,
	ACL_FLOAT16 = 1,
	ACL_INT8 = 2,
	ACL_INT32 = 3,
	ACL_UINT8 = 4,
	ACL_INT16 = 6,
	ACL_UINT16 = 7,
	ACL_UINT32 = 8,
	ACL_INT64 = 9,
	ACL_UINT64 = 10,
	ACL_DOUBLE = 11,
	ACL_BOOL = 12,
	ACL_STRING = 13,
	ACL_COMPLEX64 = 16,
	ACL_COMPLEX128 = 17,
	ACL_BF16 = 27,
	ACL_INT4 = 29,
} aclDataType;

typedef enum aclFormat {
	ACL_FORMAT_UNDEFINED = -1,
	ACL_FORMAT_NCHW = 0,
	ACL_FORMAT_NHWC = 1,
	ACL_FORMAT_ND = 2,
	ACL_FORMAT_NC1HWC0 = 3,
	ACL_FORMAT_FRACTAL_Z = 4,
	ACL_FORMAT_HWCN = 16,
	ACL_FORMAT_NDHWC = 27,
	ACL_FORMAT_FRACTAL_NZ = 29,
	ACL_FORMAT_NCDHW = 30,
	ACL_FORMAT_NC = 35,
	ACL_FORMAT_NCL = 47,
} aclFormat;

/* 0 for a type that is no whole number of bytes. */
size_t aclDataTypeSize(aclDataType type);
aclFloat16 aclFloatToFloat16(float value);
float aclFloat16ToFloat(aclFloat16 value);
const char *aclrtGetSocName(void);

#ifdef __cplusplus
}
#endif

#endif
