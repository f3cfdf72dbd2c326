// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, and the entry points of its nodes. */

#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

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
#include "npu_struct.h"
#include "npu_submit.h"
#include "npu_uring.h"
#include "npu_workqueue.h"

#define CREATE_TRACE_POINTS
#include "npu_trace.h"

#define NPU_IOCTL_ENTRY(name)								\
static int npu_##name##_entry(struct drm_device *drm, void *data, struct drm_file *file) \
{											\
	return npu_##name##_ioctl(file->driver_priv, data);				\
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
NPU_IOCTL_ENTRY(queue_fence)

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
	DRM_IOCTL_DEF_DRV(NPU_QUEUE_FENCE, npu_queue_fence_entry, 0),
};

#define NPU_FIRST_SIZE(nr, type) \
	[DRM_NPU_##nr] = npu_struct_first_size((struct drm_npu_##type){})

static const u16 npu_ioctl_first_sizes[] = {
	NPU_FIRST_SIZE(QUERY, query),
	NPU_FIRST_SIZE(BO_CREATE, bo_create),
	NPU_FIRST_SIZE(BO_INFO, bo_info),
	NPU_FIRST_SIZE(QUEUE_CREATE, queue_create),
	NPU_FIRST_SIZE(QUEUE_DESTROY, queue_id),
	NPU_FIRST_SIZE(QUEUE_WAIT, queue_wait),
	NPU_FIRST_SIZE(QUEUE_ABORT, queue_id),
	NPU_FIRST_SIZE(QUEUE_RESET, queue_id),
	NPU_FIRST_SIZE(CMDBUF_CREATE, cmdbuf_create),
	NPU_FIRST_SIZE(CMDBUF_DESTROY, cmdbuf_destroy),
	NPU_FIRST_SIZE(SUBMIT, submit),
	NPU_FIRST_SIZE(QUEUE_FENCE, queue_fence),
};

static_assert(ARRAY_SIZE(npu_ioctl_first_sizes) == ARRAY_SIZE(npu_ioctls));

/*
 * drm_ioctl() widens a shorter struct with zeros, but it takes any size at all and ignores what
 * lies beyond the fields that we know. Refuse what npu_struct_read() would refuse, and before that
 * every ioctl of ours on a lost file.
 */
static int npu_ioctl_check(struct drm_file *file, unsigned int cmd, const void __user *user)
{
	unsigned int nr = DRM_IOCTL_NR(cmd) - DRM_COMMAND_BASE, size = _IOC_SIZE(cmd), known;
	int ret;

	if (DRM_IOCTL_TYPE(cmd) != DRM_IOCTL_BASE || nr >= ARRAY_SIZE(npu_ioctls))
		return 0;
	if (npu_file_lost(file->driver_priv))
		return -ENODEV;
	nr = array_index_nospec(nr, ARRAY_SIZE(npu_ioctls));
	known = _IOC_SIZE(npu_ioctls[nr].cmd);
	ret = npu_struct_check_size(npu_ioctl_first_sizes[nr], size);
	if (ret || size <= known || !(cmd & IOC_IN))
		return ret;
	ret = check_zeroed_user(user + known, size - known);
	return ret > 0 ? 0 : ret ?: -E2BIG;
}

static long npu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return npu_ioctl_check(file->private_data, cmd, (void __user *)arg) ?:
	       drm_ioctl(file, cmd, arg);
}

#ifdef CONFIG_COMPAT
static long npu_compat_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return npu_ioctl_check(file->private_data, cmd, (void __user *)arg) ?:
	       drm_compat_ioctl(file, cmd, arg);
}
#else
#define npu_compat_ioctl NULL
#endif

__diag_push();
__diag_ignore_all("-Woverride-init", "Two of DRM's defaults are wrapped");
static const struct file_operations npu_fops = {
	.owner = THIS_MODULE,
	DRM_ACCEL_FOPS,
	.unlocked_ioctl = npu_ioctl,
	.compat_ioctl = npu_compat_ioctl,
	.show_fdinfo = drm_show_fdinfo,
	.uring_cmd = npu_uring_cmd,
};

__diag_pop();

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
