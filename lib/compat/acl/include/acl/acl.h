/* SPDX-License-Identifier: MIT */
/* libnpu's AscendCL front. It is independent of the vendor's SDK. */
#ifndef NPU_ACL_H
#define NPU_ACL_H

#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

aclError aclInit(const char *config);
aclError aclFinalize(void);

/* Why this thread's last call failed, or NULL. Reading forgets it; it lasts until the next read. */
const char *aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif

#endif
