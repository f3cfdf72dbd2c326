// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <cuda_bf16.h>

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

TEST(the_device_has_the_properties_that_programs_ask_for)
{
	struct cudaDeviceProp properties;

	MUST(cudaGetDeviceProperties(&properties, 0));
	EXPECT_EQ(80, properties.major * 10 + properties.minor);
	EXPECT_GT(properties.multiProcessorCount, 0);
	EXPECT_GT(properties.totalGlobalMem, 0);
	EXPECT_EQ(0, strncmp(properties.name, "libnpu", 6));
	EXPECT_STATUS(cudaErrorInvalidDevice, "not 1", cudaGetDeviceProperties(&properties, 1));
}

TEST(a_reset_forgets_a_failed_job)
{
	char *a;

	setenv("NPU_FAULT", "error@1", 1);
	a = allocate(1);
	EXPECT_STATUS(cudaErrorLaunchFailure, "job", cudaMemset(a, 0, 1));
	MUST(cudaDeviceReset() ?: cudaGetLastError() ?: cudaMemset(allocate(1), 0, 1));
}

TEST(the_calls_for_convolution_filters_are_not_supported)
{
	cudnnFilterDescriptor_t filter;

	EXPECT_STATUS(UNSUPPORTED, "convolutions", cudnnCreateFilterDescriptor(&filter));
}

static float from_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static bool same_value(float a, float b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

TEST(the_headers_convert_halves_as_the_device_does)
{
	/* With every upper half, these give the ties of both types and their neighbours. */
	static const uint16_t lower[] = { 0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000,
					  0x8001, 0xefff, 0xf000 };

	for (uint32_t i = 0; i < 65536; i++) {
		ASSERT_TRUE(same_value(npu_f16_to_float(i), npu_cuda_half_value(i)));
		ASSERT_TRUE(same_value(npu_bf16_to_float(i), npu_cuda_bfloat16_value(i)));
		for (size_t j = 0; j < sizeof(lower) / sizeof(*lower); j++) {
			float x = from_bits(i << 16 | lower[j]);

			ASSERT_EQ(isnan(x) ? 0x7fff : npu_f16_from_float(x), npu_cuda_half_bits(x));
			ASSERT_EQ(isnan(x) ? 0x7fff : npu_bf16_from_float(x),
				  npu_cuda_bfloat16_bits(x));
		}
	}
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
