// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One CUDA stream waits for another, and programs poll streams and events. */

#include <npu.h>

#include "rig.h"

TEST(a_stream_waits_for_an_event_of_another)
{
	char *a = allocate(1), seen = 0;
	cudaStream_t first, second;
	cudaEvent_t filled;

	MUST(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
	MUST(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
	MUST(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming | cudaEventBlockingSync));
	MUST(npu_fault_arm("delay:50@1"));
	MUST(cudaMemsetAsync(a, 'a', 1, first) ?: cudaEventRecord(filled, first));
	MUST(cudaStreamWaitEvent(second, filled, 0));
	MUST(cudaMemcpyAsync(&seen, a, 1, cudaMemcpyDeviceToHost, second));
	EXPECT_EQ('a', seen);
	MUST(cudaEventQuery(filled) ?: cudaStreamQuery(second));
}

TEST(queries_of_unfinished_work_say_not_ready_and_are_no_error)
{
	char *a = allocate(1), *pinned;
	cudaStream_t stream;
	cudaEvent_t event;

	MUST(cudaStreamCreate(&stream) ?: cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
	MUST(cudaHostAlloc((void **)&pinned, 1, cudaHostAllocPortable));
	MUST(cudaEventQuery(event) ?: cudaStreamQuery(stream));
	/* The test ends long before this job does. */
	MUST(npu_fault_arm("delay:20000@1"));
	MUST(cudaMemcpyAsync(pinned, a, 1, cudaMemcpyDeviceToHost, stream));
	MUST(cudaEventRecord(event, stream));
	EXPECT_EQ(cudaErrorNotReady, cudaEventQuery(event));
	EXPECT_EQ(cudaErrorNotReady, cudaStreamQuery(stream));
	EXPECT_EQ(cudaErrorNotReady, cudaStreamQuery(NULL));
	EXPECT_EQ(cudaSuccess, cudaPeekAtLastError());
}

TEST(polling_a_stream_brings_its_copy_to_pinned_memory)
{
	char *a = allocate(1), *pinned;
	cudaError_t state;

	MUST(cudaMallocHost((void **)&pinned, 1) ?: npu_fault_arm("delay:20@1"));
	*pinned = 0;
	MUST(cudaMemsetAsync(a, 'a', 1, NULL));
	MUST(cudaMemcpyAsync(pinned, a, 1, cudaMemcpyDeviceToHost, NULL));
	while ((state = cudaStreamQuery(NULL)) == cudaErrorNotReady)
		usleep(1000);
	EXPECT_EQ(cudaSuccess, state);
	EXPECT_EQ('a', *pinned);
}

TEST(an_event_without_timing_has_no_elapsed_time)
{
	cudaEvent_t event;
	float ms;

	MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
	MUST(cudaEventRecord(event, NULL) ?: cudaEventSynchronize(event));
	EXPECT_EQ(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&ms, event, event));
}

TEST(unknown_flags_are_refused)
{
	cudaEvent_t event;
	void *pinned;

	EXPECT_STATUS(cudaErrorInvalidValue, "flags 0x4", cudaEventCreateWithFlags(&event, 6));
	EXPECT_STATUS(cudaErrorInvalidValue, "flags 0x2", cudaHostAlloc(&pinned, 1, 2));
	MUST(cudaEventCreate(&event));
	EXPECT_STATUS(cudaErrorInvalidValue, "flags 0x1", cudaStreamWaitEvent(NULL, event, 1));
}

TEST_HARNESS_MAIN
