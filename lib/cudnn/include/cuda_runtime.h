/* SPDX-License-Identifier: MIT */
/* The CUDA runtime subset, with the overloads that C++ programs rely on. */
#ifndef NPU_CUDA_RUNTIME_H
#define NPU_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"

#ifdef __cplusplus
/* Some programs include this inside their own block of C linkage. */
extern "C++" {
template <class T> static inline cudaError_t cudaMalloc(T **pointer, size_t size)
{
	return cudaMalloc((void **)pointer, size);
}

template <class T> static inline cudaError_t cudaMallocHost(T **pointer, size_t size)
{
	return cudaMallocHost((void **)pointer, size);
}
}
#endif

#endif
