// SPDX-License-Identifier: MIT
/* The subset of the CUDA runtime. */

#include <stdio.h>

#include "cuda_runtime_api.h"
#include "front.h"

#define ERROR(name, errnum, text) { cuda##name, errnum, "cuda" #name, text }

static const struct cuda_error {
	cudaError_t code;
	/* The errno that it stands for, if any. */
	int errnum;
	const char *name;
	const char *text;
} errors[] = {
	ERROR(Success, 0, "no error"),
	ERROR(ErrorInvalidValue, EINVAL, "invalid argument"),
	ERROR(ErrorInvalidValue, EFAULT, "invalid argument"),
	ERROR(ErrorMemoryAllocation, ENOMEM, "out of memory"),
	ERROR(ErrorMemoryAllocation, ENOSPC, "out of memory"),
	ERROR(ErrorInitializationError, 0, "initialization failed"),
	ERROR(ErrorInvalidDevicePointer, 0, "not a device pointer"),
	ERROR(ErrorInvalidMemcpyDirection, EDOM, "unknown kind of copy"),
	ERROR(ErrorInsufficientDriver, 0, "the driver is too old"),
	ERROR(ErrorNoDevice, ENXIO, "no device can be opened"),
	ERROR(ErrorInvalidDevice, ERANGE, "no device has that number"),
	ERROR(ErrorInvalidResourceHandle, EBADF, "unknown stream or event"),
	ERROR(ErrorNotReady, ETIME, "the work is not finished"),
	ERROR(ErrorIllegalAddress, 0, "a job used a bad address"),
	ERROR(ErrorLaunchFailure, EIO, "a job failed"),
	ERROR(ErrorLaunchFailure, ETIMEDOUT, "a job failed"),
	ERROR(ErrorLaunchFailure, ECANCELED, "a job failed"),
	ERROR(ErrorLaunchFailure, ENODEV, "a job failed"),
	ERROR(ErrorNotSupported, EOPNOTSUPP, "not supported"),
	ERROR(ErrorUnknown, 0, "unknown error"),
};

static __thread cudaError_t last_error;

static cudaError_t status(const char *function, int result)
{
	cudaError_t code = cudaErrorUnknown;

	if (!result)
		return cudaSuccess;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].errnum == -result)
			code = errors[i].code;
	if (code != cudaErrorNotReady)
		last_error = code;
	return front_fail(code, "%s: %s", function, front_message());
}

static int check_flags(unsigned int flags, unsigned int known)
{
	if (flags & ~known)
		return front_fail(-EINVAL, "flags %#x are not supported", flags & ~known);
	return 0;
}

cudaError_t cudaPeekAtLastError(void)
{
	return last_error;
}

cudaError_t cudaGetLastError(void)
{
	cudaError_t code = last_error;

	last_error = cudaSuccess;
	return code;
}

static const struct cuda_error *find(cudaError_t code)
{
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(errors) && errors[i].code != code)
		i++;
	return &errors[i];
}

const char *cudaGetErrorName(cudaError_t error)
{
	return find(error)->name;
}

const char *cudaGetErrorString(cudaError_t error)
{
	return find(error)->text;
}

cudaError_t cudaGetDeviceCount(int *count)
{
	struct npu_device *device;
	int ret = FRONT_NEED(count) ?: front_device(&device);

	if (count)
		*count = !ret;
	return status(__func__, ret);
}

cudaError_t cudaGetDevice(int *device)
{
	if (device)
		*device = 0;
	return status(__func__, FRONT_NEED(device));
}

static int open_device(int number, struct npu_device **device)
{
	if (number)
		return front_fail(-ERANGE, "the device is 0, not %d", number);
	return front_device(device);
}

cudaError_t cudaSetDevice(int device)
{
	struct npu_device *opened;

	return status(__func__, open_device(device, &opened));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
	struct npu_device_info info = { .size = sizeof(info) };
	struct npu_device *opened = NULL;
	int ret = FRONT_NEED(properties) ?: open_device(device, &opened) ?:
		  front_check(npu_device_get_info(opened, &info));

	if (ret)
		return status(__func__, ret);
	/* Programs ask for compute capability 8.0 before they use bfloat16 or the norms. */
	*properties = (struct cudaDeviceProp){ .major = 8, .minor = 0,
					       .totalGlobalMem = info.memory_total,
					       .multiProcessorCount = (int)info.threads,
					       .concurrentKernels = 1 };
	snprintf(properties->name, sizeof(properties->name), "libnpu %s", info.backend);
	return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
	last_error = cudaSuccess;
	return status(__func__, front_device_reset());
}

cudaError_t cudaDeviceSynchronize(void)
{
	return status(__func__, front_device_sync());
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
	return status(__func__, front_malloc(pointer, size));
}

/* Programs count on this call to wait for their copies. A failed job is left to its stream. */
cudaError_t cudaFree(void *pointer)
{
	if (!pointer)
		return cudaSuccess;
	front_device_sync();
	return status(__func__, front_free(pointer));
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
	return status(__func__, front_malloc_pinned(pointer, size));
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	return status(__func__,
		      check_flags(flags, cudaHostAllocPortable | cudaHostAllocWriteCombined) ?:
		      front_malloc_pinned(pointer, size));
}

cudaError_t cudaFreeHost(void *pointer)
{
	return status(__func__, pointer ? front_free_pinned(pointer) : 0);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind kind)
{
	return status(__func__, front_memcpy(dst, src, count, kind, NULL, FRONT_FINISHED_UNPROMISED));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
			    cudaStream_t stream)
{
	return status(__func__, front_memcpy(dst, src, count, kind, stream, FRONT_QUEUED));
}

cudaError_t cudaMemset(void *dst, int value, size_t count)
{
	return status(__func__, front_memset(dst, value, count, NULL, FRONT_FINISHED_UNPROMISED));
}

cudaError_t cudaMemsetAsync(void *dst, int value, size_t count, cudaStream_t stream)
{
	return status(__func__, front_memset(dst, value, count, stream, FRONT_QUEUED));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
	return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags)
{
	enum front_stream_order order = flags ? FRONT_NON_BLOCKING : FRONT_BLOCKING;

	return status(__func__, check_flags(flags, cudaStreamNonBlocking) ?: FRONT_NEED(stream) ?:
				front_stream_create(order, (void **)stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
	return status(__func__, front_stream_wait(stream, NPU_FOREVER));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
	return status(__func__, front_stream_wait(stream, 0));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
	return status(__func__, check_flags(flags, cudaEventWaitDefault) ?:
				front_stream_wait_event(stream, event));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
	return status(__func__, front_stream_destroy(stream));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
	return status(__func__, FRONT_NEED(event) ?: front_event_create(0, (void **)event));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
	uint32_t npu_flags = flags & cudaEventDisableTiming ? NPU_EVENT_NO_TIMING : 0;

	return status(__func__,
		      check_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming) ?:
		      FRONT_NEED(event) ?: front_event_create(npu_flags, (void **)event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
	return status(__func__, front_event_record(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
	return status(__func__, front_event_wait(event, NPU_FOREVER));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
	return status(__func__, front_event_wait(event, 0));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
	int ret = front_event_elapsed(start, end, ms);

	/* CUDA calls an event that has no time, or was never recorded, an invalid handle. */
	return status(__func__, ret == -EINVAL ? -EBADF : ret);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
	return status(__func__, front_event_destroy(event));
}
