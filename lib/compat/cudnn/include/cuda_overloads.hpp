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
}
