// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <pthread.h>
#include <stdatomic.h>

#include "rig.h"

#define PARAM		ACL_ERROR_INVALID_PARAM
#define RT_PARAM	ACL_ERROR_RT_PARAM_INVALID
#define NO_CONTEXT	ACL_ERROR_RT_CONTEXT_NULL

TEST(initialization_and_finalization_happen_once)
{
	EXPECT_STATUS(PARAM, "/no/such", aclInit("/no/such"));
	MUST(aclInit(NULL) ?: aclnnInit(NULL));
	EXPECT_STATUS(100002, "aclInit", aclInit(NULL));
	EXPECT_EQ(NULL, aclGetRecentErrMsg());
	MUST(aclnnFinalize() ?: aclFinalize());
	EXPECT_STATUS(100037, "aclFinalize", aclFinalize());
	EXPECT_STREQ("Ascend910B3", aclrtGetSocName());
	EXPECT_EQ(2, aclDataTypeSize(ACL_BF16));
	EXPECT_EQ(16, aclDataTypeSize(ACL_COMPLEX128));
	EXPECT_EQ(0xc100, aclFloatToFloat16(-2.5F));
	EXPECT_TRUE(aclFloat16ToFloat(0xc100) == -2.5F);
}

static void *bind_thread(void *context)
{
	MUST(aclrtSynchronizeDevice() != NO_CONTEXT);
	MUST(aclrtSetCurrentContext(context) ?: aclrtSynchronizeDevice());
	return NULL;
}

TEST(the_device_is_bound_by_thread_and_counted)
{
	aclrtContext context, current;
	pthread_t thread;
	uint32_t count;
	int32_t device;

	MUST(aclrtGetDeviceCount(&count));
	EXPECT_EQ(1, count);
	EXPECT_STATUS(NO_CONTEXT, "aclrtSetDevice", aclrtMemcpy(&count, 4, &device, 4, 0));
	EXPECT_STATUS(107001, "no device 1", aclrtSetDevice(1));
	MUST(aclrtSetDevice(0));
	MUST(aclrtSetDevice(0) ?: aclrtResetDevice(0) ?: aclrtGetDevice(&device));
	EXPECT_EQ(0, device);
	MUST(aclrtResetDevice(0));
	EXPECT_STATUS(NO_CONTEXT, "no live context", aclrtGetDevice(&device));
	MUST(aclrtCreateContext(&context, 0) ?: aclrtGetCurrentContext(&current));
	EXPECT_EQ(context, current);
	MUST(pthread_create(&thread, NULL, bind_thread, context) ?: pthread_join(thread, NULL));
	MUST(aclrtDestroyContext(context));
	EXPECT_STATUS(NO_CONTEXT, "no live context", aclrtDestroyContext(context));
	EXPECT_STATUS(NO_CONTEXT, "no live context", aclrtSetCurrentContext(context));
}

TEST(every_kind_of_copy_and_fill_moves_its_bytes)
{
	char *a = allocate(8), *b = allocate(8), *host, text[8];
	aclrtStream stream;

	MUST(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_FAST_LAUNCH) ?:
	     aclrtMallocHost((void **)&host, 8));
	MUST(aclrtMemcpyAsync(a, 8, "abcdefg", 8, H2D, stream) ?:
	     aclrtMemsetAsync(a + 1, 7, 0x100 + 'x', 2, stream) ?:
	     aclrtMemcpyAsync(b, 8, a, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, stream) ?:
	     aclrtMemset(b + 5, 3, 'y', 1) ?:
	     aclrtMemcpyAsync(host, 8, b, 8, ACL_MEMCPY_DEFAULT, stream) ?:
	     aclrtMemcpy(text, 8, host, 8, ACL_MEMCPY_HOST_TO_HOST));
	EXPECT_STREQ("axxdeyg", text);
	MUST(aclrtFreeHost(host) ?: aclrtDestroyStream(stream));
	EXPECT_STATUS(RT_PARAM, "stream was destroyed", aclrtSynchronizeStream(stream));
	EXPECT_STATUS(RT_PARAM, "stream was destroyed", aclrtDestroyStream(stream));
}

TEST(memory_is_counted_and_its_misuse_refused)
{
	char *a = allocate(8), host[16];
	size_t before, after, total;
	void *p;

	MUST(aclrtGetMemInfo(ACL_HBM_MEM, &before, &total) ?: aclrtMallocAlign32(&p, 65536, 0) ?:
	     aclrtGetMemInfo(ACL_DDR_MEM, &after, &total) ?: aclrtFree(p));
	EXPECT_LE(after + 65536, before);
	EXPECT_STATUS(RT_PARAM, "freed", aclrtFree(p));
	EXPECT_STATUS(RT_PARAM, "24 bytes into", aclrtFree(a));
	EXPECT_STATUS(RT_PARAM, "device memory", aclrtFreeHost(a));
	EXPECT_STATUS(PARAM, "size is 0", aclrtMalloc(&p, 0, 0));
	EXPECT_STATUS(PARAM, "pointer is NULL", aclrtMalloc(NULL, 1, 0));
	EXPECT_STATUS(207001, "aclrtMalloc", aclrtMalloc(&p, total + 1, 0));
	EXPECT_STATUS(PARAM, "dstMax only 4", aclrtMemcpy(a, 4, host, 8, H2D));
	EXPECT_STATUS(PARAM, "dstMax only 4", aclrtMemset(a, 4, 0, 8));
	EXPECT_STATUS(PARAM, "source has a NULL", aclrtMemcpy(a, 8, NULL, 8, H2D));
	EXPECT_STATUS(RT_PARAM, "destination overruns", aclrtMemcpy(a, 9, host, 9, H2D));
	EXPECT_STATUS(RT_PARAM, "not device memory", aclrtMemcpy(host, 8, host + 8, 8, H2D));
	EXPECT_STATUS(RT_PARAM, "says host", aclrtMemcpy(a, 4, a + 4, 4, H2D));
	EXPECT_STATUS(RT_PARAM, "5 is no kind", aclrtMemcpy(a, 8, host, 8, 5));
}

TEST(slack_adds_exactly_its_bytes_and_the_refusal_names_it)
{
	char *tight = allocate(8), *loose;
	void *p;

	EXPECT_STATUS(RT_PARAM, "NPU_ACL_SLACK=BYTES", aclrtMemset(tight, 9, 0, 9));
	EXPECT_STATUS(INVALID, "NPU_ACL_SLACK=BYTES",
		      PLAN(InplaceZero, label(ACL_FLOAT, "3", ND, NULL, tight)));
	setenv("NPU_ACL_SLACK", "4", 1);
	loose = allocate(8);
	RUN(InplaceZero, label(ACL_FLOAT, "3", ND, NULL, loose));
	EXPECT_STATUS(RT_PARAM, "12 are left", aclrtMemset(loose, 13, 0, 13));
	EXPECT_STATUS(RT_PARAM, "8 are left", aclrtMemset(tight, 9, 0, 9));
	setenv("NPU_ACL_SLACK", "2M", 1);
	EXPECT_STATUS(RT_PARAM, "NPU_ACL_SLACK is \"2M\"", aclrtMalloc(&p, 1, 0));
	setenv("NPU_ACL_SLACK", "-1", 1);
	EXPECT_STATUS(RT_PARAM, "NPU_ACL_SLACK is \"-1\"", aclrtMalloc(&p, 1, 0));
}

TEST(a_thread_that_has_set_the_device_can_work_after_the_last_reset)
{
	void *p;

	MUST(aclrtSetDevice(0) ?: aclrtResetDevice(0));
	EXPECT_EQ(0, aclrtMalloc(&p, 4, 0) ?: aclrtMemset(p, 4, 0, 4));
}

TEST(there_is_no_peer_and_no_virtual_memory)
{
	const aclError unsupported = ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
	aclrtPhysicalMemProp properties = {};
	int32_t can_access = 1;
	size_t granularity;
	void *p = NULL;

	MUST(aclrtDeviceCanAccessPeer(&can_access, 0, 0));
	EXPECT_EQ(0, can_access);
	EXPECT_STATUS(107001, "no device 1", aclrtDeviceCanAccessPeer(&can_access, 0, 1));
	EXPECT_STATUS(unsupported, "peer", aclrtDeviceEnablePeerAccess(0, 0));
	EXPECT_STATUS(unsupported, "no virtual memory",
		      aclrtMemGetAllocationGranularity(&properties, 1, &granularity));
	EXPECT_EQ(unsupported, aclrtMallocPhysical(&p, 4096, &properties, 0));
	EXPECT_EQ(unsupported, aclrtReserveMemAddress(&p, 4096, 0, NULL, 0));
	EXPECT_EQ(unsupported, aclrtMapMem(p, 4096, 0, p, 0));
	EXPECT_EQ(unsupported, aclrtUnmapMem(p));
	EXPECT_EQ(unsupported, aclrtReleaseMemAddress(p));
	EXPECT_EQ(unsupported, aclrtFreePhysical(p));
}

TEST(events_and_the_null_stream_order_slow_work)
{
	aclrtEventRecordedStatus recorded;
	aclrtStream first, second;
	aclrtEventStatus status;
	aclrtEvent start, end;
	char *a, *seen;
	float ms;

	/* The first two fills are slow, so whatever did not wait would overtake. */
	setenv("NPU_FAULT", "delay:50@1,delay:50@3", 1);
	a = allocate(1);
	MUST(aclrtMallocHost((void **)&seen, 3));
	MUST(aclrtCreateStream(&first) ?: aclrtCreateStream(&second) ?: aclrtCreateEvent(&start) ?:
	     aclrtCreateEventWithFlag(&end, ACL_EVENT_TIME_LINE));
	MUST(aclrtMemsetAsync(a, 1, 'a', 1, NULL) ?: aclrtMemcpyAsync(seen, 1, a, 1, D2H, first) ?:
	     aclrtMemsetAsync(a, 1, 'b', 1, first) ?: aclrtRecordEvent(start, first) ?:
	     aclrtStreamWaitEvent(second, start) ?:
	     aclrtMemcpyAsync(seen + 1, 1, a, 1, D2H, second) ?:
	     aclrtMemsetAsync(a, 1, 'c', 1, second) ?: aclrtRecordEvent(end, second) ?:
	     aclrtMemcpy(seen + 2, 1, a, 1, D2H));
	EXPECT_EQ(0, memcmp(seen, "abc", 3));
	MUST(aclrtSynchronizeEvent(end) ?: aclrtQueryEvent(end, &status) ?:
	     aclrtQueryEventStatus(end, &recorded) ?: aclrtEventElapsedTime(&ms, start, end));
	EXPECT_EQ(ACL_EVENT_STATUS_COMPLETE, status);
	EXPECT_EQ(ACL_EVENT_RECORDED_STATUS_COMPLETE, recorded);
	EXPECT_TRUE(ms > 0);
	MUST(aclrtDestroyEvent(end));
	EXPECT_STATUS(RT_PARAM, "event was destroyed", aclrtRecordEvent(end, first));
}

TEST(a_failed_job_is_reported_until_the_device_is_reset)
{
	char *a;

	setenv("NPU_FAULT", "error@1", 1);
	a = allocate(1);
	MUST(aclrtMemsetAsync(a, 1, 0, 1, NULL));
	EXPECT_STATUS(507015, "job", aclrtSynchronizeStream(NULL));
	EXPECT_STATUS(507015, "job", aclrtSynchronizeDevice());
	MUST(aclrtResetDevice(0) ?: aclrtSetDevice(0) ?: aclrtMemset(a, 1, 0, 1));
}

TEST(destroying_a_stream_loses_no_failure_and_repeats_none)
{
	aclrtStream stream;
	char *a;

	setenv("NPU_FAULT", "error@1,error@2,error@3", 1);
	a = allocate(1);
	MUST(aclrtCreateStream(&stream) ?: aclrtMemsetAsync(a, 1, 0, 1, stream));
	EXPECT_STATUS(507015, "job", aclrtSynchronizeStream(stream));
	MUST(aclrtDestroyStream(stream) ?: aclrtSynchronizeDevice());
	MUST(aclrtCreateStream(&stream) ?: aclrtMemsetAsync(a, 1, 0, 1, stream));
	EXPECT_STATUS(507015, "job", aclrtSynchronizeDevice());
	MUST(aclrtDestroyStream(stream) ?: aclrtSynchronizeDevice());
	MUST(aclrtCreateStream(&stream) ?: aclrtMemsetAsync(a, 1, 0, 1, stream) ?:
	     aclrtDestroyStream(stream));
	EXPECT_STATUS(507015, "failure", aclrtSynchronizeDevice());
}

TEST(a_reset_brings_a_lost_device_back)
{
	aclrtStream stream;
	char *a;

	setenv("NPU_FAULT", "lost@1", 1);
	a = allocate(1);
	MUST(aclrtCreateStream(&stream));
	EXPECT_STATUS(507015, "lost", aclrtMemset(a, 1, 0, 1));
	MUST(aclrtFree(a - 24) ?: aclrtResetDevice(0));
	MUST(aclrtMemset(allocate(1), 1, 0, 1));
	EXPECT_STATUS(507015, "lost", aclrtSynchronizeStream(stream));
	MUST(aclrtDestroyStream(stream) ?: aclrtSynchronizeDevice());
}

static void *use_null_stream(void *stop)
{
	MUST(aclrtSetDevice(0));
	while (!*(atomic_bool *)stop)
		MUST(aclrtSynchronizeStream(NULL));
	return NULL;
}

TEST(the_null_stream_keeps_order_while_another_thread_uses_it)
{
	char *a = allocate(1), seen;
	atomic_bool stop = false;
	aclrtStream stream;
	pthread_t thread;

	MUST(aclrtCreateStream(&stream) ?: pthread_create(&thread, NULL, use_null_stream, &stop));
	for (char value = 1; value < 100; value++) {
		MUST(aclrtMemsetAsync(a, 1, value, 1, stream) ?: aclrtMemcpy(&seen, 1, a, 1, D2H));
		ASSERT_EQ(value, seen);
	}
	stop = true;
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
