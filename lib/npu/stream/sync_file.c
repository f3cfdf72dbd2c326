// SPDX-License-Identifier: MIT
/* Order between processes and drivers: events as sync_files, and streams that wait for one. */

#include "event.h"
#include "npu/core/cancel.h"
#include "pending.h"
#include "submit.h"

static int check_support(const char *call, const struct npu_device *device)
{
	if (device->transport->fence_export)
		return 0;
	return npu_fail(-EOPNOTSUPP,
			"%s: the embedded device has no sync_files; open a node of the npu driver",
			call);
}

static int export_point(struct npu_device *device, const struct npu_point *point, int *fd)
{
	const struct npu_transport *transport = device->transport;
	int ret;

	if (!point->stream)
		return transport->fence_export(device, NULL, 0, 0, fd);

	/* A reset between the pin and the export would make the driver forget a failure. */
	pthread_mutex_lock(&device->reset_lock);
	if (npu_stream_pin(point->stream, point->seq)) {
		ret = transport->fence_export(device, point->stream, point->seq, 0, fd);
		npu_stream_unpin(point->stream);
	} else if (device->lost) {
		ret = -ENODEV;
	} else {
		/* The job has ended. Its queue may be gone, so the result is the one we noted. */
		int result = npu_point_failed(point) ? point->epoch->error : 0;

		ret = transport->fence_export(device, NULL, 0, result, fd);
	}
	pthread_mutex_unlock(&device->reset_lock);
	return ret;
}

static int export_event(const char *call, struct npu_device *device, const struct npu_point *point,
			int *fd)
{
	int ret = check_support(call, device);

	if (ret)
		return ret;
	ret = export_point(device, point, fd);
	if (ret == -EOPNOTSUPP)
		return npu_fail(ret, "%s: the driver of %s is too old; it needs npu.ko 0.2", call,
				device->name);
	return ret ? npu_device_fail(device, call, ret) : 0;
}

int npu_event_export_sync_file(struct npu_event *event, int *fd)
{
	static const char call[] = "event_export_sync_file";
	struct npu_device *device;
	struct npu_point point;
	int ret;

	npu_defer_cancel();
	if (!fd)
		return npu_fail_null(call, "fd");
	*fd = -1;
	ret = npu_event_get_point(call, event, &device, &point);
	if (ret)
		return ret;
	ret = export_event(call, device, &point, fd);
	/* The sanitizer cannot see who waits for a sync_file. */
	if (!ret)
		npu_event_assume_awaited(event);
	if (point.stream)
		npu_point_put(&point);
	return ret;
}

int npu_stream_wait_sync_file(struct npu_stream *stream, int fd)
{
	static const char call[] = "stream_wait_sync_file";
	struct npu_request request = {};
	struct npu_pending *pending;
	struct npu_device *device;
	int ret;

	npu_defer_cancel();
	ret = npu_device_check(call, "stream", NPU_DEVICE_OF(stream));
	if (ret)
		return ret;
	device = stream->device;
	ret = check_support(call, device);
	if (ret)
		return ret;
	ret = device->transport->fence_import(device, fd, &request.fence);
	if (ret == -EINVAL)
		return npu_fail(ret, "%s: fd %d is not a sync_file", call, fd);
	if (ret)
		return npu_device_fail(device, call, ret);

	pending = malloc(sizeof(*pending));
	npu_stream_begin_submit(stream);
	ret = pending ? npu_stream_push(call, stream, &request, NPU_JOB_EVENT_WAIT, false) :
			npu_fail_memory(call);
	if (ret)
		free(pending);
	else
		npu_pending_add_fence(stream, pending);
	npu_stream_end_submit(stream);
	device->transport->fence_destroy(device, request.fence);
	return ret;
}
