/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The runtime calls of both fronts behind one table, so that a test runs once on each. */
#ifndef SELFTESTS_FRONTS_API_H
#define SELFTESTS_FRONTS_API_H

#include <acl/acl.h>
#include <cuda_runtime.h>
#include <npu.h>

#include "kselftest_harness.h"

/* Both vendors number the kinds of copy alike. */
enum { TO_DEVICE = 1, FROM_DEVICE = 2, BY_POINTERS = 4 };

/* Without @async, a copy or fill uses the blocking call, which has no stream. */
struct api {
	int (*set_device)(int device);
	int (*allocate)(void **pointer, size_t size);
	int (*allocate_pinned)(void **pointer, size_t size);
	int (*free_pinned)(void *pointer);
	int (*create_stream)(void **stream);
	int (*destroy_stream)(void *stream);
	int (*sync)(void);
	int (*copy)(void *dst, const void *src, size_t count, int kind, bool async, void *stream);
	int (*fill)(void *dst, int value, size_t count, bool async, void *stream);
	/* The status for a bad pointer. */
	int invalid;
};

static int acl_allocate(void **pointer, size_t size)
{
	return aclrtMalloc(pointer, size, ACL_MEM_MALLOC_HUGE_FIRST);
}

static int acl_copy(void *dst, const void *src, size_t count, int kind, bool async, void *stream)
{
	return async ? aclrtMemcpyAsync(dst, count, src, count, kind, stream) :
		       aclrtMemcpy(dst, count, src, count, kind);
}

static int acl_fill(void *dst, int value, size_t count, bool async, void *stream)
{
	return async ? aclrtMemsetAsync(dst, count, value, count, stream) :
		       aclrtMemset(dst, count, value, count);
}

static const struct api acl = {
	aclrtSetDevice, acl_allocate, aclrtMallocHost, aclrtFreeHost, aclrtCreateStream,
	aclrtDestroyStream, aclrtSynchronizeDevice, acl_copy, acl_fill, ACL_ERROR_RT_PARAM_INVALID,
};

/* CUDA's calls return an enum, so each needs a wrapper that returns int. */
#define WRAP(name, call, ...) \
	static int cuda_##name(__VA_ARGS__) \
	{ \
		return call; \
	}

WRAP(set_device, cudaSetDevice(device), int device)
WRAP(allocate, cudaMalloc(pointer, size), void **pointer, size_t size)
WRAP(allocate_pinned, cudaMallocHost(pointer, size), void **pointer, size_t size)
WRAP(free_pinned, cudaFreeHost(pointer), void *pointer)
WRAP(create_stream, cudaStreamCreate((cudaStream_t *)stream), void **stream)
WRAP(destroy_stream, cudaStreamDestroy(stream), void *stream)
WRAP(sync, cudaDeviceSynchronize(), void)

static int cuda_copy(void *dst, const void *src, size_t count, int kind, bool async, void *stream)
{
	return async ? cudaMemcpyAsync(dst, src, count, kind, stream) :
		       cudaMemcpy(dst, src, count, kind);
}

static int cuda_fill(void *dst, int value, size_t count, bool async, void *stream)
{
	return async ? cudaMemsetAsync(dst, value, count, stream) : cudaMemset(dst, value, count);
}

static const struct api cuda = {
	cuda_set_device, cuda_allocate, cuda_allocate_pinned, cuda_free_pinned, cuda_create_stream,
	cuda_destroy_stream, cuda_sync, cuda_copy, cuda_fill, cudaErrorInvalidValue,
};

#endif
