/* SPDX-License-Identifier: MIT */
/* The C++ part of cuda_runtime.h, which alone includes it. */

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

template <class T>
static inline cudaError_t cudaHostAlloc(T **pointer, size_t size, unsigned int flags)
{
	return cudaHostAlloc((void **)pointer, size, flags);
}

static inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned int flags)
{
	return cudaEventCreateWithFlags(event, flags);
}
}
