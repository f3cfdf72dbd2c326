/* SPDX-License-Identifier: MIT */
/* The calls of libnpu's aclnn front that are not operators. */
#ifndef NPU_ACLNN_BASE_H
#define NPU_ACLNN_BASE_H

#include "acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Neither of these is required. */
aclnnStatus aclnnInit(const char *config);
aclnnStatus aclnnFinalize(void);

/* The elements, not bytes, that a matrix of this shape takes as NZ. */
aclnnStatus aclnnCalculateMatmulWeightSize(const struct aclIntArray *shape, uint64_t *elements);
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *shape, aclDataType type,
					     size_t *elements);

#ifdef __cplusplus
}
#endif

#endif
