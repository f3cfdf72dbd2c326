// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, and the entry points of its nodes. */

#include <linux/module.h>

#include <drm/drm_accel.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>

#include "npu_bo.h"
#include "npu_cmdbuf.h"
#include "npu_compat.h"
#include "npu_device.h"
#include "npu_drv.h"
#include "npu_fence.h"
#include "npu_file.h"
#include "npu_params.h"
#include "npu_queue.h"
#include "npu_submit.h"
#include "npu_uring.h"
#include "npu_workqueue.h"

#define CREATE_TRACE_POINTS
#include "npu_trace.h"

#define NPU_IOCTL_ENTRY(name)								\
static int npu_##name##_entry(struct drm_device *drm, void *data, struct drm_file *file) \
{											\
	struct npu_file *nfile = file->driver_priv;					\
											\
	return npu_file_lost(nfile) ? -ENODEV : npu_##name##_ioctl(nfile, data);	\
}

NPU_IOCTL_ENTRY(query)
NPU_IOCTL_ENTRY(bo_create)
NPU_IOCTL_ENTRY(bo_info)
NPU_IOCTL_ENTRY(queue_create)
NPU_IOCTL_ENTRY(queue_destroy)
NPU_IOCTL_ENTRY(queue_wait)
NPU_IOCTL_ENTRY(queue_abort)
NPU_IOCTL_ENTRY(queue_reset)
NPU_IOCTL_ENTRY(cmdbuf_create)
NPU_IOCTL_ENTRY(cmdbuf_destroy)
NPU_IOCTL_ENTRY(submit)

static const struct drm_ioctl_desc npu_ioctls[] = {
	DRM_IOCTL_DEF_DRV(NPU_QUERY, npu_query_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_BO_CREATE, npu_bo_create_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_BO_INFO, npu_bo_info_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_CREATE, npu_queue_create_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_DESTROY, npu_queue_destroy_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_WAIT, npu_queue_wait_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_ABORT, npu_queue_abort_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_RESET, npu_queue_reset_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_CMDBUF_CREATE, npu_cmdbuf_create_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_CMDBUF_DESTROY, npu_cmdbuf_destroy_entry, 0),
	DRM_IOCTL_DEF_DRV(NPU_SUBMIT, npu_submit_entry, 0),
};

static const struct file_operations npu_fops = {
	.owner = THIS_MODULE,
	DRM_ACCEL_FOPS,
	.show_fdinfo = drm_show_fdinfo,
	.uring_cmd = npu_uring_cmd,
};

const struct drm_driver npu_drm_driver = {
	.driver_features = DRIVER_COMPUTE_ACCEL | DRIVER_GEM | DRIVER_SYNCOBJ |
			   DRIVER_SYNCOBJ_TIMELINE,
	.open = npu_file_open,
	.postclose = npu_file_close,
	.show_fdinfo = npu_file_show_fdinfo,
	.gem_prime_import = npu_bo_import,
	.prime_handle_to_fd = npu_bo_export,
	.ioctls = npu_ioctls,
	.num_ioctls = ARRAY_SIZE(npu_ioctls),
	.fops = &npu_fops,
	.name = DRM_NPU_DRIVER_NAME,
	.desc = "Software NPU",
	.major = 1,
	.minor = DRM_NPU_VERSION,
};

static int __init npu_init(void)
{
	int ret;

	ret = npu_params_check();
	if (ret)
		return ret;
	ret = npu_workqueues_create();
	if (ret)
		return ret;
	ret = npu_cpu_init();
	if (ret)
		goto err_workqueues;
	ret = npu_virtio_init();
	if (ret)
		goto err_cpu;
	return 0;

err_cpu:
	npu_cpu_exit();
err_workqueues:
	npu_workqueues_destroy();
	return ret;
}
module_init(npu_init);

static void __exit npu_exit(void)
{
	npu_virtio_exit();
	npu_cpu_exit();
	npu_workqueues_destroy();
	npu_fence_exit();
}
module_exit(npu_exit);

MODULE_DESCRIPTION("Software NPU");
MODULE_LICENSE("Dual MIT/GPL");
NPU_IMPORT_NS("DMA_BUF");
