/* SPDX-License-Identifier: MIT */
/* The start and end of libnpu's aclnn front; neither call is required. */
#ifndef NPU_ACLNN_BASE_H
#define NPU_ACLNN_BASE_H

#include "acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

aclnnStatus aclnnInit(const char *config);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
