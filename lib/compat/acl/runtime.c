// SPDX-License-Identifier: MIT
/* Streams, events and memory. */

#include "internal.h"

/* The status of a call that needs this thread to have the device. */
#define IN_CONTEXT(call) acl_status(__func__, acl_need_context() ?: (call))

aclError aclrtCreateStream(aclrtStream *stream)
{
	return IN_CONTEXT(FRONT_NEED(stream) ?:
			  front_stream_create(FRONT_BLOCKING_UNPROMISED, stream));
}

/* The priority and the flags only tune the vendor's hardware. */
aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flags)
{
	return aclrtCreateStream(stream);
}

aclError aclrtDestroyStream(aclrtStream stream)
{
	return acl_status(__func__, FRONT_NEED(stream) ?: front_stream_destroy(stream));
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
	return IN_CONTEXT(front_stream_wait(stream, NPU_FOREVER));
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
	return IN_CONTEXT(front_stream_wait_event(stream, event));
}

aclError aclrtCreateEvent(aclrtEvent *event)
{
	return IN_CONTEXT(FRONT_NEED(event) ?: front_event_create(0, event));
}

/* The flags are ignored, because every event can both order work and time it. */
aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags)
{
	return aclrtCreateEvent(event);
}

aclError aclrtDestroyEvent(aclrtEvent event)
{
	return acl_status(__func__, front_event_destroy(event));
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
	return IN_CONTEXT(front_event_record(event, stream));
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
	return acl_status(__func__, front_event_wait(event, NPU_FOREVER));
}

aclError aclrtEventElapsedTime(float *ms, aclrtEvent start, aclrtEvent end)
{
	return acl_status(__func__, front_event_elapsed(start, end, ms));
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus *status)
{
	int ret = FRONT_NEED(status) ?: front_event_wait(event, 0);

	if (ret && ret != -ETIME)
		return acl_status(__func__, ret);
	if (ret)
		*front_message() = '\0';
	*status = ret ? ACL_EVENT_STATUS_NOT_READY : ACL_EVENT_STATUS_COMPLETE;
	return ACL_SUCCESS;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status)
{
	aclrtEventStatus plain;
	aclError ret = aclrtQueryEvent(event, status ? &plain : NULL);

	if (!ret)
		*status = plain == ACL_EVENT_STATUS_COMPLETE ? ACL_EVENT_RECORDED_STATUS_COMPLETE :
							       ACL_EVENT_RECORDED_STATUS_NOT_READY;
	return ret;
}

static int not_zero(size_t size)
{
	return size ? 0 : front_fail(ACL_ERROR_INVALID_PARAM, "the size is 0");
}

__attribute__((constructor)) static void allow_slack(void)
{
	front_slack_variable = "NPU_ACL_SLACK";
}

aclError aclrtMalloc(void **pointer, size_t size, aclrtMemMallocPolicy policy)
{
	return IN_CONTEXT(not_zero(size) ?: front_malloc(pointer, size));
}

aclError aclrtMallocAlign32(void **pointer, size_t size, aclrtMemMallocPolicy policy)
{
	return aclrtMalloc(pointer, size, policy);
}

aclError aclrtFree(void *pointer)
{
	return acl_status(__func__, front_free(pointer));
}

aclError aclrtMallocHost(void **pointer, size_t size)
{
	return acl_status(__func__, not_zero(size) ?: front_malloc_pinned(pointer, size));
}

aclError aclrtFreeHost(void *pointer)
{
	return acl_status(__func__, FRONT_NEED(pointer) ?: front_free_pinned(pointer));
}

static int fits(size_t count, size_t most)
{
	if (count <= most)
		return 0;
	return front_fail(ACL_ERROR_INVALID_PARAM, "count is %zu, but dstMax only %zu", count,
			  most);
}

aclError aclrtMemcpy(void *dst, size_t dstMax, const void *src, size_t count, aclrtMemcpyKind kind)
{
	return IN_CONTEXT(fits(count, dstMax) ?:
			  front_memcpy(dst, src, count, kind, NULL, FRONT_FINISHED));
}

aclError aclrtMemcpyAsync(void *dst, size_t dstMax, const void *src, size_t count,
			  aclrtMemcpyKind kind, aclrtStream stream)
{
	return IN_CONTEXT(fits(count, dstMax) ?:
			  front_memcpy(dst, src, count, kind, stream, FRONT_QUEUED));
}

aclError aclrtMemset(void *dst, size_t dstMax, int32_t value, size_t count)
{
	return IN_CONTEXT(fits(count, dstMax) ?:
			  front_memset(dst, value, count, NULL, FRONT_FINISHED));
}

aclError aclrtMemsetAsync(void *dst, size_t dstMax, int32_t value, size_t count, aclrtStream stream)
{
	return IN_CONTEXT(fits(count, dstMax) ?:
			  front_memset(dst, value, count, stream, FRONT_QUEUED));
}

aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t *available, size_t *total)
{
	struct npu_device_info info = { .size = sizeof(info) };
	struct npu_device *device;
	aclError ret = IN_CONTEXT(FRONT_NEED(available) ?: FRONT_NEED(total) ?:
				  front_device(&device) ?:
				  front_check(npu_device_get_info(device, &info)));

	if (!ret) {
		*total = info.memory_total;
		*available = info.memory_used < *total ? *total - info.memory_used : 0;
	}
	return ret;
}

static aclError no_virtual_memory(const char *function)
{
	return acl_status(function, front_fail(-EOPNOTSUPP,
					       "there is no virtual memory: use aclrtMalloc()"));
}

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp *properties,
					  aclrtMemGranularityOptions option, size_t *granularity)
{
	return no_virtual_memory(__func__);
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle *handle, size_t size,
			     const aclrtPhysicalMemProp *properties, uint64_t flags)
{
	return no_virtual_memory(__func__);
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle)
{
	return no_virtual_memory(__func__);
}

aclError aclrtReserveMemAddress(void **address, size_t size, size_t alignment, void *wanted,
				uint64_t flags)
{
	return no_virtual_memory(__func__);
}

aclError aclrtReleaseMemAddress(void *address)
{
	return no_virtual_memory(__func__);
}

aclError aclrtMapMem(void *address, size_t size, size_t offset, aclrtDrvMemHandle handle,
		     uint64_t flags)
{
	return no_virtual_memory(__func__);
}

aclError aclrtUnmapMem(void *address)
{
	return no_virtual_memory(__func__);
}
