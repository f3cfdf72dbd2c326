/* SPDX-License-Identifier: MIT */
/* The operators of libnpu's aclnn front. Every aclnnop/aclnn_*.h includes this. */
#ifndef NPU_ACLNN_OPS_H
#define NPU_ACLNN_OPS_H

#include "aclnn/aclnn_operators.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The elements, not bytes, that a matrix of this shape takes as NZ. */
aclnnStatus aclnnCalculateMatmulWeightSize(const struct aclIntArray *shape, uint64_t *elements);
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *shape, aclDataType type,
					     size_t *elements);

#ifdef __cplusplus
}
#endif

#endif
