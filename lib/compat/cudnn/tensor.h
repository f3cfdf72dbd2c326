/* SPDX-License-Identifier: MIT */
#ifndef NPU_CUDNN_TENSOR_H
#define NPU_CUDNN_TENSOR_H

#include "descriptor.h"

static inline bool is_float_dtype(uint32_t dtype)
{
	return dtype == NPU_F32 || dtype == NPU_F16 || dtype == NPU_BF16;
}

/* Describe a finalized tensor descriptor for libnpu. It is bound or virtual, under its own id. */
struct npu_tensor tensor_describe(const struct desc *desc);

/* Fail unless the attribute @name of @desc is a type that arithmetic may be asked for in. */
int tensor_check_compute_type(const struct desc *desc, cudnnBackendAttributeName_t name);

/* @tensor is the attribute @name of @op. Unless it is NULL, it must have the dims of @wanted. */
int tensor_check_dims(const struct desc *op, cudnnBackendAttributeName_t name,
		      const struct npu_tensor *tensor, const struct npu_tensor *wanted);

/* Give @result the dims of @a and @b broadcast together, matching them from the last. */
void tensor_broadcast_dims(struct npu_tensor *result, const struct npu_tensor *a,
			   const struct npu_tensor *b);

/* Each dim of @tensor, except for the last @skip, must be 1 or the same as that of @result. */
int tensor_check_broadcast(const struct desc *op, cudnnBackendAttributeName_t name,
			   const struct npu_tensor *tensor, const struct npu_tensor *result,
			   uint32_t skip);

#endif
