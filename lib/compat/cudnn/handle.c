// SPDX-License-Identifier: MIT
/* cuDNN's handle, which only remembers a stream, and the library's versions. */

#include <stdlib.h>

#include "handle.h"

struct cudnn_context {
	cudaStream_t stream;
};

static int find(cudnnHandle_t handle, struct cudnn_context **context)
{
	*context = front_handle_find(FRONT_CONTEXT, handle);
	return *context ? 0 : front_fail(-EINVAL, "expected a live handle from cudnnCreate");
}

int handle_stream(cudnnHandle_t handle, cudaStream_t *stream)
{
	struct cudnn_context *context;
	int ret = find(handle, &context);

	if (!ret)
		*stream = context->stream;
	return ret;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
	struct cudnn_context *context = calloc(1, sizeof(*context));
	struct npu_device *device;
	int ret = FRONT_NEED(handle) ?: front_device(&device) ?:
		  front_handle_add(FRONT_CONTEXT, context, (void **)handle);

	if (ret)
		free(context);
	return cudnn_status(__func__, ret);
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
	struct cudnn_context *context = front_handle_take(FRONT_CONTEXT, handle);

	/* This call waits for the device. A failed job is left to its stream to report. */
	if (context)
		front_device_sync();
	free(context);
	return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream)
{
	struct cudnn_context *context;
	int ret = find(handle, &context);

	if (!ret && front_stream_check(stream))
		ret = CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH;
	if (!ret)
		context->stream = stream;
	return cudnn_status(__func__, ret);
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t *stream)
{
	return cudnn_status(__func__, FRONT_NEED(stream) ?: handle_stream(handle, stream));
}

size_t cudnnGetVersion(void)
{
	return CUDNN_VERSION;
}

size_t cudnnGetCudartVersion(void)
{
	return CUDART_VERSION;
}

cudnnStatus_t cudnnGetProperty(libraryPropertyType property, int *value)
{
	static const int values[] = { CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL };
	int ret = FRONT_NEED(value);

	if (!ret && (size_t)property >= ARRAY_SIZE(values))
		ret = front_fail(CUDNN_STATUS_INVALID_VALUE, "there is no property %d", property);
	if (!ret)
		*value = values[property];
	return cudnn_status(__func__, ret);
}
