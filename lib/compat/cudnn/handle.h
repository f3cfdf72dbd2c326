/* SPDX-License-Identifier: MIT */
#ifndef NPU_CUDNN_HANDLE_H
#define NPU_CUDNN_HANDLE_H

#include "status.h"

/* Get the stream of @handle, or fail if it is not a live handle. */
int handle_stream(cudnnHandle_t handle, cudaStream_t *stream);

#endif
