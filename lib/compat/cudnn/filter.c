// SPDX-License-Identifier: MIT
/* The calls of cuDNN's older API that cudnn-frontend links. They only serve convolutions. */

#include "status.h"

static cudnnStatus_t refuse(const char *function)
{
	return cudnn_status(function, front_fail(-EOPNOTSUPP, "convolutions are not supported"));
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filter)
{
	return refuse(__func__);
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter)
{
	return refuse(__func__);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
					 cudnnTensorFormat_t format, int rank, const int dims[])
{
	return refuse(__func__);
}

cudnnStatus_t cudnnReorderFilterAndBias(cudnnHandle_t handle, cudnnFilterDescriptor_t filter,
					cudnnReorderType_t type, const void *weights,
					void *reorderedWeights, int reorderBias, const void *bias,
					void *reorderedBias)
{
	return refuse(__func__);
}
