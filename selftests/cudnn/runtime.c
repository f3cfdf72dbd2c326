// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "rig.h"

TEST(versions_and_names_are_as_published)
{
	char text[8];
	int value;

	EXPECT_EQ(90200, cudnnGetVersion());
	EXPECT_EQ(12000, cudnnGetCudartVersion());
	MUST(cudnnGetProperty(MINOR_VERSION, &value));
	EXPECT_EQ(2, value);
	EXPECT_EQ(CUDNN_STATUS_INVALID_VALUE, cudnnGetProperty(3, &value));
	cudnnGetLastErrorString(text, sizeof(text));
	EXPECT_STREQ("cudnnGe", text);
	EXPECT_STREQ("", last_message());
	EXPECT_STREQ("CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH", cudnnGetErrorString(2008));
	EXPECT_STREQ("CUDNN_UNKNOWN_STATUS", cudnnGetErrorString(3));
	EXPECT_STREQ("cudaErrorMemoryAllocation", cudaGetErrorName(2));
	EXPECT_STREQ("no error", cudaGetErrorString(0));
}

TEST(no_device_is_reported_as_such)
{
	cudnnHandle_t handle;
	int count;

	setenv("NPU_DEVICE", "/no/such", 1);
	EXPECT_STATUS(CUDNN_STATUS_NOT_INITIALIZED, "/no/such", cudnnCreate(&handle));
	EXPECT_STATUS(cudaErrorNoDevice, "/no/such", cudaGetDeviceCount(&count));
	EXPECT_EQ(0, count);
}

TEST(a_handle_remembers_its_stream)
{
	cudaStream_t stream, got;
	cudnnHandle_t handle;

	EXPECT_STATUS(2002, "handle is NULL", cudnnCreate(NULL));
	MUST(cudnnCreate(&handle));
	MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	MUST(cudnnSetStream(handle, stream) ?: cudnnGetStream(handle, &got));
	EXPECT_EQ(stream, got);
	MUST(cudaStreamSynchronize(stream) ?: cudaStreamDestroy(stream));
	EXPECT_STATUS(2007, "stream was destroyed", cudnnSetStream(handle, stream));
	EXPECT_STATUS(cudaErrorInvalidResourceHandle, "stream", cudaStreamSynchronize(stream));
	EXPECT_STATUS(cudaErrorInvalidValue, "flags", cudaStreamCreateWithFlags(&stream, 2));
	MUST(cudnnDestroy(handle));
	EXPECT_STATUS(BAD, "live handle", cudnnGetStream(handle, &got));
}

TEST(zero_bytes_succeed_and_mistakes_are_remembered_once)
{
	char *a = allocate(8), host[9];
	int count, device;
	void *p;

	MUST(cudaGetDeviceCount(&count) ?: cudaSetDevice(0) ?: cudaGetDevice(&device));
	EXPECT_TRUE(count == 1 && device == 0);
	MUST(cudaMalloc(&p, 0) ?: cudaMemcpy(p, NULL, 0, cudaMemcpyHostToDevice) ?:
	     cudaMemset(p, 0, 0) ?: cudaFree(p) ?: cudaFree(NULL) ?: cudaGetLastError());
	EXPECT_STATUS(cudaErrorInvalidDevice, "not 1", cudaSetDevice(1));
	EXPECT_STATUS(cudaErrorMemoryAllocation, "cudaMalloc", cudaMalloc(&p, SIZE_MAX / 2));
	EXPECT_STATUS(cudaErrorInvalidValue, "16 bytes into", cudaFree(a));
	EXPECT_STATUS(cudaErrorInvalidValue, "overruns", cudaMemset(a, 0, 9));
	EXPECT_STATUS(cudaErrorInvalidMemcpyDirection, "5", cudaMemcpy(a, host, 1, 5));
	EXPECT_EQ(cudaErrorInvalidMemcpyDirection, cudaGetLastError());
	EXPECT_EQ(cudaSuccess, cudaGetLastError());
}

TEST(the_default_stream_waits_and_events_time_the_work)
{
	cudaEvent_t start, end;
	cudaStream_t stream;
	char *a, *host;
	float ms;

	setenv("NPU_FAULT", "delay:50@2", 1);
	a = allocate(8);
	MUST(cudaStreamCreate(&stream) ?: cudaEventCreate(&start) ?: cudaEventCreate(&end) ?:
	     cudaMallocHost((void **)&host, 4));
	MUST(cudaEventRecord(start, stream) ?:
	     cudaMemcpyAsync(a, "abc", 4, cudaMemcpyHostToDevice, stream) ?:
	     cudaMemsetAsync(a + 1, 'x', 1, stream) ?: cudaEventRecord(end, stream) ?:
	     cudaMemcpy(a + 4, a, 4, cudaMemcpyDeviceToDevice) ?:
	     cudaMemcpy(host, a + 4, 4, cudaMemcpyDefault));
	EXPECT_STREQ("axc", host);
	MUST(cudaEventSynchronize(end) ?: cudaEventElapsedTime(&ms, start, end));
	EXPECT_TRUE(ms > 0);
	MUST(cudaFreeHost(host) ?: cudaEventDestroy(end));
	EXPECT_STATUS(cudaErrorInvalidResourceHandle, "event", cudaEventSynchronize(end));
}

TEST(a_failed_graph_is_reported_by_every_later_wait)
{
	/* The two uploads come first. */
	setenv("NPU_FAULT", "error@3", 1);
	run(pointwise(settings(CUDNN_POINTWISE_NEG), tensor(make(F32, "3")), NULL,
		      tensor(make(F32, "3"))));
	EXPECT_STATUS(cudaErrorLaunchFailure, "job", cudaDeviceSynchronize());
	EXPECT_STATUS(cudaErrorLaunchFailure, "job", cudaStreamSynchronize(NULL));
}

TEST_HARNESS_MAIN
