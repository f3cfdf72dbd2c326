/* SPDX-License-Identifier: MIT */
/* The operators of libnpu's aclnn front. Every aclnnop/aclnn_*.h includes this. */
#ifndef NPU_ACLNN_OPS_H
#define NPU_ACLNN_OPS_H

#include "aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The elements, not bytes, that a matrix of this shape takes as NZ. */
aclnnStatus aclnnCalculateMatmulWeightSize(const struct aclIntArray *shape, uint64_t *elements);
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *shape, aclDataType type,
					     size_t *elements);

aclnnStatus aclnnMatmulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					aclTensor *out, int8_t cubeMathType, uint64_t *size,
					aclOpExecutor **executor);
aclnnStatus aclnnMatmul(void *workspace, uint64_t size, aclOpExecutor *executor,
			aclrtStream stream);

aclnnStatus aclnnMmGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2, aclTensor *out,
				    int8_t cubeMathType, uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnBatchMatMulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					     aclTensor *out, int8_t cubeMathType, uint64_t *size,
					     aclOpExecutor **executor);
aclnnStatus aclnnBatchMatMul(void *workspace, uint64_t size, aclOpExecutor *executor,
			     aclrtStream stream);

aclnnStatus aclnnMatmulWeightNzGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
						aclTensor *out, int8_t cubeMathType, uint64_t *size,
						aclOpExecutor **executor);
aclnnStatus aclnnMatmulWeightNz(void *workspace, uint64_t size, aclOpExecutor *executor,
				aclrtStream stream);

aclnnStatus aclnnAddmmGetWorkspaceSize(const aclTensor *self, const aclTensor *mat1,
				       const aclTensor *mat2, const aclScalar *beta,
				       const aclScalar *alpha, aclTensor *out, int8_t cubeMathType,
				       uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAddmm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(aclTensor *weight, uint64_t *size,
						   aclOpExecutor **executor);
aclnnStatus aclnnTransMatmulWeight(void *workspace, uint64_t size, aclOpExecutor *executor,
				   aclrtStream stream);

aclnnStatus aclnnConstantPadNdGetWorkspaceSize(const aclTensor *self, const aclIntArray *pad,
					       const aclScalar *value, aclTensor *out,
					       uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnConstantPadNd(void *workspace, uint64_t size, aclOpExecutor *executor,
			       aclrtStream stream);

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor *self, aclDataType type, aclTensor *out,
				      uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnCast(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnLayerNormGetWorkspaceSize(const aclTensor *x, const aclIntArray *normShape,
					   const aclTensor *weight, const aclTensor *bias,
					   double eps, aclTensor *out, aclTensor *mean,
					   aclTensor *rstd, uint64_t *size,
					   aclOpExecutor **executor);
aclnnStatus aclnnLayerNorm(void *workspace, uint64_t size, aclOpExecutor *executor,
			   aclrtStream stream);

aclnnStatus aclnnRmsNormGetWorkspaceSize(const aclTensor *x, const aclTensor *gamma, double eps,
					 const aclTensor *y, const aclTensor *rstd, uint64_t *size,
					 aclOpExecutor **executor);
aclnnStatus aclnnRmsNorm(void *workspace, uint64_t size, aclOpExecutor *executor,
			 aclrtStream stream);

aclnnStatus aclnnBatchNormGetWorkspaceSize(const aclTensor *x, const aclTensor *weight,
					   const aclTensor *bias, const aclTensor *runningMean,
					   const aclTensor *runningVar, bool training,
					   double momentum, double eps, aclTensor *out,
					   aclTensor *saveMean, aclTensor *saveInvstd,
					   uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnBatchNorm(void *workspace, uint64_t size, aclOpExecutor *executor,
			   aclrtStream stream);

aclnnStatus aclnnGroupNormGetWorkspaceSize(const aclTensor *x, const aclTensor *gamma,
					   const aclTensor *beta, int64_t N, int64_t C, int64_t HxW,
					   int64_t groups, double eps, aclTensor *out,
					   aclTensor *mean, aclTensor *rstd, uint64_t *size,
					   aclOpExecutor **executor);
aclnnStatus aclnnGroupNorm(void *workspace, uint64_t size, aclOpExecutor *executor,
			   aclrtStream stream);

aclnnStatus aclnnAddGetWorkspaceSize(const aclTensor *self, const aclTensor *other,
				     const aclScalar *alpha, aclTensor *out, uint64_t *size,
				     aclOpExecutor **executor);
aclnnStatus aclnnAdd(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMulGetWorkspaceSize(const aclTensor *self, const aclTensor *other, aclTensor *out,
				     uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMul(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGeluGetWorkspaceSize(const aclTensor *self, aclTensor *out, uint64_t *size,
				      aclOpExecutor **executor);
aclnnStatus aclnnGelu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSoftmaxGetWorkspaceSize(const aclTensor *self, int64_t dim, aclTensor *out,
					 uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSoftmax(void *workspace, uint64_t size, aclOpExecutor *executor,
			 aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
