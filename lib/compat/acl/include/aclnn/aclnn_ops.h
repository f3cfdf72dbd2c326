/* SPDX-License-Identifier: MIT */
/* Generated from operators.tbl. */
/* The operators of libnpu's aclnn front. Every aclnnop/aclnn_*.h includes this. */
#ifndef NPU_ACLNN_OPS_H
#define NPU_ACLNN_OPS_H

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

aclnnStatus aclnnAddmmGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *mat1,
	const aclTensor *mat2,
	const aclScalar *beta,
	const aclScalar *alpha,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAddmm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnBatchMatMulGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *mat2,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnBatchMatMul(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMatmulGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *mat2,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMatmul(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMatmulWeightNzGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *mat2,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMatmulWeightNz(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMmGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *mat2,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMvGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *vec,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMv(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(
	aclTensor *weight,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnTransMatmulWeight(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTriangularSolveGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *A,
	bool upper,
	bool transpose,
	bool unitriangular,
	aclTensor *xOut,
	aclTensor *mOut,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnTriangularSolve(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnWeightQuantBatchMatmulV2GetWorkspaceSize(
	const aclTensor *x,
	const aclTensor *weight,
	const aclTensor *scale,
	const aclTensor *offset,
	const aclTensor *outputScale,
	const aclTensor *outputOffset,
	const aclTensor *bias,
	int64_t groupSize,
	aclTensor *y,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnWeightQuantBatchMatmulV2(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnFusedInferAttentionScoreV2GetWorkspaceSize(
	const aclTensor *query,
	const aclTensorList *key,
	const aclTensorList *value,
	const aclTensor *addend,
	const aclTensor *mask,
	const aclIntArray *queryLengths,
	const aclIntArray *keyLengths,
	const aclTensor *argument8,
	const aclTensor *argument9,
	const aclTensor *argument10,
	const aclTensor *argument11,
	const aclTensor *argument12,
	const aclTensor *argument13,
	const aclTensor *argument14,
	const aclTensor *argument15,
	const aclTensor *argument16,
	const aclTensor *argument17,
	const aclTensor *argument18,
	const aclTensor *argument19,
	const aclTensor *argument20,
	const aclTensor *argument21,
	const aclTensor *argument22,
	const aclTensor *argument23,
	const aclIntArray *prefixLengths,
	int64_t heads,
	double scale,
	int64_t tokensBefore,
	int64_t tokensAfter,
	const char *layout,
	int64_t keyHeads,
	int64_t sparseMode,
	int64_t precision,
	int64_t blockSize,
	int64_t quantMode,
	bool wantLogSumExp,
	int64_t keyQuantMode,
	int64_t valueQuantMode,
	aclTensor *out,
	const aclTensor *logSumExp,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnFusedInferAttentionScoreV2(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnRotaryPositionEmbeddingGetWorkspaceSize(
	const aclTensor *x,
	const aclTensor *cos,
	const aclTensor *sin,
	int64_t mode,
	const aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRotaryPositionEmbedding(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnAddRmsNormGetWorkspaceSize(
	const aclTensor *x1,
	const aclTensor *x2,
	const aclTensor *gamma,
	double eps,
	aclTensor *y,
	aclTensor *rstd,
	aclTensor *sum,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAddRmsNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnBatchNormGetWorkspaceSize(
	const aclTensor *x,
	const aclTensor *weight,
	const aclTensor *bias,
	const aclTensor *runningMean,
	const aclTensor *runningVar,
	bool training,
	double momentum,
	double eps,
	aclTensor *out,
	aclTensor *saveMean,
	aclTensor *saveInvstd,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnBatchNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGroupNormGetWorkspaceSize(
	const aclTensor *x,
	const aclTensor *gamma,
	const aclTensor *beta,
	int64_t N,
	int64_t C,
	int64_t HxW,
	int64_t groups,
	double eps,
	aclTensor *out,
	aclTensor *mean,
	aclTensor *rstd,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGroupNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnLayerNormGetWorkspaceSize(
	const aclTensor *x,
	const aclIntArray *normShape,
	const aclTensor *weight,
	const aclTensor *bias,
	double eps,
	aclTensor *out,
	aclTensor *mean,
	aclTensor *rstd,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnLayerNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnRmsNormGetWorkspaceSize(
	const aclTensor *x,
	const aclTensor *gamma,
	double eps,
	const aclTensor *y,
	const aclTensor *rstd,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRmsNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnAddGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *other,
	const aclScalar *alpha,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAdd(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnDivGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *other,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnDiv(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnEqTensorGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *other,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnEqTensor(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGtScalarGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *other,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGtScalar(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceAddGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *other,
	const aclScalar *alpha,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceAdd(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceAddsGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *other,
	const aclScalar *alpha,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceAdds(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceDivGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *other,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceDiv(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceDivsGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *other,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceDivs(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceMulGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *other,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceMul(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceMulsGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *other,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceMuls(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplacePowTensorTensorGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *other,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplacePowTensorTensor(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceSubGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *other,
	const aclScalar *alpha,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceSub(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceSubsGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *other,
	const aclScalar *alpha,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceSubs(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMulGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *other,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMul(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMulsGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *other,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMuls(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnPowScalarTensorGetWorkspaceSize(
	const aclScalar *base,
	const aclTensor *exponent,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnPowScalarTensor(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSubGetWorkspaceSize(
	const aclTensor *self,
	const aclTensor *other,
	const aclScalar *alpha,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSub(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnAbsGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAbs(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnClampGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *min,
	const aclScalar *max,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnClamp(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnClampMinGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *min,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnClampMin(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnCosGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnCos(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnExpGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnExp(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceClampMaxGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *max,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceClampMax(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceCosGetWorkspaceSize(
	aclTensor *self,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceCos(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceExpGetWorkspaceSize(
	aclTensor *self,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceExp(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceSinGetWorkspaceSize(
	aclTensor *self,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceSin(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnLogGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnLog(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnNegGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnNeg(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSignGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSign(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSinGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSin(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSqrtGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSqrt(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnEluGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *alpha,
	const aclScalar *scale,
	const aclScalar *inputScale,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnElu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGeGluV3GetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	int64_t approximate,
	bool activateLeft,
	aclTensor *out,
	aclTensor *outGelu,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGeGluV3(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGeluGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGelu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGeluV2GetWorkspaceSize(
	const aclTensor *self,
	int64_t approximate,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGeluV2(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnHardsigmoidGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnHardsigmoid(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnHardswishGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnHardswish(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceThresholdGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *threshold,
	const aclScalar *value,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceThreshold(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnLeakyReluGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *slope,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnLeakyRelu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnReluGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRelu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSigmoidGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSigmoid(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSiluGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSilu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSoftmaxGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSoftmax(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSoftplusGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *beta,
	const aclScalar *threshold,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSoftplus(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSwiGluGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSwiGlu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTanhGetWorkspaceSize(
	const aclTensor *self,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnTanh(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnArgMaxGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	bool keepDim,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnArgMax(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnArgsortGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	bool descending,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnArgsort(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnCumsumGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	aclDataType dtype,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnCumsum(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMeanGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *dims,
	bool keepDim,
	aclDataType dtype,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMean(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnNormGetWorkspaceSize(
	const aclTensor *self,
	const aclScalar *p,
	const aclIntArray *dims,
	bool keepDim,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnNorm(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnReduceSumGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *dims,
	bool keepDim,
	aclDataType dtype,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnReduceSum(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSoftmaxCrossEntropyWithLogitsGetWorkspaceSize(
	const aclTensor *logits,
	const aclTensor *labels,
	aclTensor *loss,
	aclTensor *gradient,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSoftmaxCrossEntropyWithLogits(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnArangeGetWorkspaceSize(
	const aclScalar *start,
	const aclScalar *end,
	const aclScalar *step,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnArange(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnCastGetWorkspaceSize(
	const aclTensor *self,
	aclDataType dtype,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnCast(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnCatGetWorkspaceSize(
	const aclTensorList *tensors,
	int64_t dim,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnCat(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnConstantPadNdGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *pad,
	const aclScalar *value,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnConstantPadNd(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(
	aclTensor *self,
	const aclTensor *source,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceCopy(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceFillScalarGetWorkspaceSize(
	aclTensor *self,
	const aclScalar *value,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceFillScalar(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceTriuGetWorkspaceSize(
	aclTensor *self,
	int64_t diagonal,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceTriu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceZeroGetWorkspaceSize(
	aclTensor *self,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceZero(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnPermuteGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *dims,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnPermute(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnReflectionPad1dGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *padding,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnReflectionPad1d(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnRepeatGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *repeats,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRepeat(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnRepeatInterleaveIntWithDimGetWorkspaceSize(
	const aclTensor *self,
	int64_t repeats,
	int64_t dim,
	int64_t outputSize,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRepeatInterleaveIntWithDim(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnRollGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *shifts,
	const aclIntArray *dims,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnRoll(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnSliceGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	int64_t start,
	int64_t end,
	int64_t step,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnSlice(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTrilGetWorkspaceSize(
	const aclTensor *self,
	int64_t diagonal,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnTril(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnTriuGetWorkspaceSize(
	const aclTensor *self,
	int64_t diagonal,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnTriu(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnGatherV2GetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	const aclTensor *index,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnGatherV2(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnIndexSelectGetWorkspaceSize(
	const aclTensor *self,
	int64_t dim,
	const aclTensor *index,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnIndexSelect(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceIndexCopyGetWorkspaceSize(
	aclTensor *self,
	int64_t dim,
	const aclTensor *index,
	const aclTensor *source,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceIndexCopy(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceIndexFillTensorGetWorkspaceSize(
	aclTensor *self,
	int64_t dim,
	const aclIntArray *index,
	const aclScalar *value,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnInplaceIndexFillTensor(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnAvgPool2dGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *kernelSize,
	const aclIntArray *stride,
	const aclIntArray *padding,
	bool ceilMode,
	bool countIncludePad,
	int64_t divisorOverride,
	int8_t cubeMathType,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnAvgPool2d(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnConvolutionGetWorkspaceSize(
	const aclTensor *input,
	const aclTensor *weight,
	const aclTensor *bias,
	const aclIntArray *stride,
	const aclIntArray *padding,
	const aclIntArray *dilation,
	bool transposed,
	const aclIntArray *outputPadding,
	int64_t groups,
	aclTensor *out,
	int8_t cubeMathType,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnConvolution(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnIm2colGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *kernelSize,
	const aclIntArray *dilation,
	const aclIntArray *padding,
	const aclIntArray *stride,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnIm2col(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnMaxPoolGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *kernelSize,
	const aclIntArray *stride,
	int64_t autoPad,
	const aclIntArray *padding,
	const aclIntArray *dilation,
	bool ceilMode,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnMaxPool(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnUpsampleNearest2dGetWorkspaceSize(
	const aclTensor *self,
	const aclIntArray *outputSize,
	aclTensor *out,
	uint64_t *size, aclOpExecutor **executor);
aclnnStatus aclnnUpsampleNearest2d(void *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
