// SPDX-License-Identifier: MIT
/* The second call of each operator, which launches the executor that the first one made. */

#include "internal.h"

#define LAUNCHER(name) \
aclnnStatus aclnn##name(void *workspace, uint64_t size, struct aclOpExecutor *executor, \
			aclrtStream stream) \
{ \
	return acl_launch(__func__, "aclnn" #name "GetWorkspaceSize", workspace, size, executor, \
			  stream); \
}

LAUNCHER(Add)
LAUNCHER(Addmm)
LAUNCHER(BatchMatMul)
LAUNCHER(BatchNorm)
LAUNCHER(Cast)
LAUNCHER(ConstantPadNd)
LAUNCHER(Gelu)
LAUNCHER(GroupNorm)
LAUNCHER(LayerNorm)
LAUNCHER(Matmul)
LAUNCHER(MatmulWeightNz)
LAUNCHER(Mm)
LAUNCHER(Mul)
LAUNCHER(RmsNorm)
LAUNCHER(Softmax)
LAUNCHER(TransMatmulWeight)
