// SPDX-License-Identifier: MIT
/* The side that io_uring is measured against: one blocking submit and wait at a time. */

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "npu_accel.h"
#include "side.h"

static struct drm_npu_submit submit;
static struct drm_npu_queue_wait wait;
static int fd;

static void call(unsigned int request, void *args)
{
	if (ioctl(fd, request, args))
		err(1, "ioctl %#x", request);
}

void side_prepare(const struct work *work)
{
	struct drm_npu_cmdbuf_create cmdbuf = {};
	struct drm_npu_queue_create queue = {};

	fd = open(getenv("NPU_DEVICE") ?: "/dev/accel/accel0", O_RDWR);
	if (fd < 0)
		err(1, "cannot open the device");
	call(DRM_IOCTL_NPU_CMDBUF_CREATE, &cmdbuf);
	call(DRM_IOCTL_NPU_QUEUE_CREATE, &queue);
	submit = (struct drm_npu_submit){ .queue = queue.queue, .cmdbuf = cmdbuf.cmdbuf };
	wait = (struct drm_npu_queue_wait){ .queue = queue.queue, .timeout_ns = INT64_MAX };
}

void side_run(void)
{
	wait.seq = ++submit.seq;
	call(DRM_IOCTL_NPU_SUBMIT, &submit);
	call(DRM_IOCTL_NPU_QUEUE_WAIT, &wait);
}

float side_result(uint64_t index)
{
	return wait.error || wait.finished != submit.seq;
}
