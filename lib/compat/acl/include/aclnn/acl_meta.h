/* SPDX-License-Identifier: MIT */
/* The descriptors and executors of libnpu's aclnn front. */
#ifndef NPU_ACL_META_H
#define NPU_ACL_META_H

#include "../acl/acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t aclnnStatus;
typedef struct aclIntArray aclIntArray;
typedef struct aclOpExecutor aclOpExecutor;
typedef struct aclScalar aclScalar;
typedef struct aclTensor aclTensor;
typedef struct aclTensorList aclTensorList;

#define ACLNN_SUCCESS			0
#define ACLNN_ERR_PARAM_NULLPTR		161001
#define ACLNN_ERR_PARAM_INVALID		161002
#define ACLNN_ERR_INNER			561000
#define ACLNN_ERR_INNER_NULLPTR		561103

/* Strides and the offset count elements; NULL strides are dense. These give NULL on failure. */
aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewRank, aclDataType type,
			   const int64_t *strides, int64_t offset, aclFormat format,
			   const int64_t *storageDims, uint64_t storageRank, void *data);
aclIntArray *aclCreateIntArray(const int64_t *values, uint64_t count);
aclScalar *aclCreateScalar(void *value, aclDataType type);

aclnnStatus aclDestroyTensor(const aclTensor *tensor);
aclnnStatus aclDestroyIntArray(const aclIntArray *array);
aclnnStatus aclDestroyScalar(const aclScalar *scalar);

/* A list takes over its tensors, unless creating it fails. Destroying it destroys them. */
aclTensorList *aclCreateTensorList(const aclTensor *const *tensors, uint64_t count);
aclnnStatus aclDestroyTensorList(const aclTensorList *list);

/* A launch releases its executor, unless it is repeatable. Destroying it then is harmless. */
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);

/*
 * The index counts the tensor arguments, absent ones too, and each member of a list. Earlier
 * launches keep their addresses.
 */
aclnnStatus AclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data);
aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data);

#ifdef __cplusplus
}
#endif

#endif
