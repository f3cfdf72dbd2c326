// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The virtio back end: binding, suspend and removal. */

#include <linux/module.h>
#include <linux/slab.h>
#include <linux/virtio_config.h>
#include <linux/virtio_ids.h>

#include "npu_virtio_priv.h"

/* The most queues for which a table is kept, whatever the device offers. */
#define NPU_VIRTIO_MAX_QUEUES	65536U

#define NPU_VIRTIO_MISMATCH	"use npu.ko and npu-vhost-user of one release"

struct workqueue_struct *npu_virtio_wq;

static struct virtio_device_id npu_virtio_ids[] = {
	{ VIRTIO_ID_GPIO, VIRTIO_DEV_ANY_ID },
	{},
};
MODULE_DEVICE_TABLE(virtio, npu_virtio_ids);

module_param_named(virtio_id, npu_virtio_ids[0].device, uint, 0444);
MODULE_PARM_DESC(virtio_id, "The virtio id that carries the NPU (default 41, GPIO; 0 for none)");

static void npu_virtio_free(struct kref *ref)
{
	kfree(container_of(ref, struct npu_virtio, ref));
}

/* This may be called in any context. */
void npu_virtio_put(struct npu_virtio *nv)
{
	kref_put(&nv->ref, npu_virtio_free);
}

static void npu_virtio_release(struct npu_backend *be)
{
	struct npu_virtio *nv = to_npu_virtio(be);

	npu_virtio_link_fini(nv);
	ida_destroy(&nv->buffer_ids);
	ida_destroy(&nv->cmdbuf_ids);
	ida_destroy(&nv->queue_ids);
	kvfree(nv->queues);
	npu_virtio_put(nv);
}

static const struct npu_backend_ops npu_virtio_ops = {
	.mem_register = npu_virtio_mem_register,
	.mem_unregister = npu_virtio_mem_unregister,
	.cmdbuf_create = npu_virtio_cmdbuf_create,
	.cmdbuf_destroy = npu_virtio_cmdbuf_destroy,
	.queue_create = npu_virtio_queue_create,
	.queue_destroy = npu_virtio_queue_destroy,
	.queue_abort = npu_virtio_queue_abort,
	.queue_reset = npu_virtio_queue_reset,
	.job_prepare = npu_virtio_job_prepare,
	.job_release = npu_virtio_job_release,
	.job_run = npu_virtio_job_run,
	.release = npu_virtio_release,
};

static bool npu_virtio_is_ours(struct virtio_device *vdev)
{
	u32 signature;
	u16 zero;

	if (!vdev->config->get || !virtio_has_feature(vdev, VIRTIO_F_VERSION_1))
		return false;
	virtio_cread_le(vdev, struct npu_virtio_config, zero, &zero);
	if (zero)
		return false;
	virtio_cread_le(vdev, struct npu_virtio_config, signature, &signature);
	return signature == NPU_VIRTIO_SIGNATURE;
}

/* Put a device back into the state in which a driver expects to find it. */
static void npu_virtio_clear_status(void *vdev)
{
	virtio_reset_device(vdev);
	virtio_add_status(vdev, VIRTIO_CONFIG_S_ACKNOWLEDGE);
}

static int npu_virtio_validate(struct virtio_device *vdev)
{
	u16 version;

	/*
	 * Linux marks a device that we decline as failed, and offers it like that to the next
	 * driver. A devres action runs in between, so a real GPIO device reaches its own unmarked.
	 */
	if (!npu_virtio_is_ours(vdev))
		return devm_add_action(&vdev->dev, npu_virtio_clear_status, vdev) ?: -ENODEV;
	virtio_cread_le(vdev, struct npu_virtio_config, version, &version);
	if (version != NPU_VIRTIO_VERSION) {
		dev_err(&vdev->dev, "the device speaks wire version %u and this driver %u: %s\n",
			version, NPU_VIRTIO_VERSION, NPU_VIRTIO_MISMATCH);
		return -EPROTONOSUPPORT;
	}
	if (virtio_has_feature(vdev, VIRTIO_F_ACCESS_PLATFORM)) {
		dev_err(&vdev->dev,
			"the device needs physical addresses: remove iommu_platform=on\n");
		return -EOPNOTSUPP;
	}

	/* The GPIO driver, or an earlier attempt, has left it marked as failed. */
	if (vdev->config->get_status(vdev) & VIRTIO_CONFIG_S_FAILED) {
		npu_virtio_clear_status(vdev);
		virtio_add_status(vdev, VIRTIO_CONFIG_S_DRIVER);
		return vdev->config->finalize_features(vdev);
	}
	return 0;
}

static int npu_virtio_register(struct npu_virtio *nv)
{
	const struct npu_virtio_info *info = &nv->info;
	u32 max_queues = min(le32_to_cpu(info->max_queues), NPU_VIRTIO_MAX_QUEUES);
	struct npu_backend *be = &nv->be;

	be->ops = &npu_virtio_ops;
	be->dev = &nv->vdev->dev;
	be->dma_dev = nv->vdev->dev.parent;
	be->id = DRM_NPU_BACKEND_VIRTIO;
	be->isa = le32_to_cpu(info->isa);
	be->threads = le32_to_cpu(info->threads);
	be->cmdset = npu_cmdset_shared(le32_to_cpu(info->cmd_version), le64_to_cpu(info->opcodes));
	be->memory = le64_to_cpu(info->max_buffer_bytes);

	if (!be->cmdset.opcodes) {
		dev_err(be->dev, "the device runs none of this driver's commands: %s\n",
			NPU_VIRTIO_MISMATCH);
		return -EPROTONOSUPPORT;
	}
	if (!info->threads || !info->queue_jobs ||
	    le32_to_cpu(info->queue_bindings) < NPU_LIMIT_SLOTS) {
		dev_err(be->dev, "the device's budgets are too small for any job\n");
		return -EPROTO;
	}

	nv->queues = kvcalloc(max_queues + 1, sizeof(*nv->queues), GFP_KERNEL);
	if (!nv->queues)
		return -ENOMEM;
	scoped_guard(spinlock_irq, &nv->lock)
		nv->max_queues = max_queues;
	return npu_backend_register(be);
}

static int npu_virtio_probe(struct virtio_device *vdev)
{
	struct npu_virtio *nv = kzalloc(sizeof(*nv), GFP_KERNEL);
	int ret;

	if (!nv)
		return -ENOMEM;
	kref_init(&nv->ref);
	spin_lock_init(&nv->lock);
	ida_init(&nv->buffer_ids);
	ida_init(&nv->cmdbuf_ids);
	ida_init(&nv->queue_ids);
	INIT_LIST_HEAD(&nv->objects);
	INIT_LIST_HEAD(&nv->quarantine);
	INIT_LIST_HEAD(&nv->busy);
	nv->vdev = vdev;
	vdev->priv = nv;

	ret = npu_virtio_link_init(nv);
	if (ret)
		goto err_release;
	ret = npu_virtio_link_start(nv) ?: npu_virtio_register(nv);
	if (ret)
		goto err_stop;

	/* The watchdog may have given up before there was a node to tell. */
	flush_work(&nv->watchdog.work);
	if (nv->lost)
		npu_backend_lost(&nv->be);
	return 0;

err_stop:
	npu_virtio_link_stop(nv);
err_release:
	npu_virtio_release(&nv->be);
	return ret;
}

static void npu_virtio_remove(struct virtio_device *vdev)
{
	struct npu_virtio *nv = vdev->priv;

	npu_virtio_link_stop(nv);
	npu_backend_unregister(&nv->be);
}

static int npu_virtio_freeze(struct virtio_device *vdev)
{
	struct npu_virtio *nv = vdev->priv;

	npu_backend_suspend(&nv->be);
	npu_virtio_link_stop(nv);
	return 0;
}

static int npu_virtio_restore(struct virtio_device *vdev)
{
	struct npu_virtio *nv = vdev->priv;
	int ret = nv->lost ? 0 : npu_virtio_link_start(nv);

	if (ret) {
		npu_virtio_link_stop(nv);
		nv->lost = true;
		npu_backend_lost(&nv->be);
	}
	npu_backend_resume(&nv->be);
	return ret;
}

static struct virtio_driver npu_virtio_driver = {
	.driver.name = KBUILD_MODNAME,
	.id_table = npu_virtio_ids,
	.validate = npu_virtio_validate,
	.probe = npu_virtio_probe,
	.remove = npu_virtio_remove,
	.freeze = npu_virtio_freeze,
	.restore = npu_virtio_restore,
};

int npu_virtio_init(void)
{
	int ret;

	/* Fences depend on the watchdog, so it must run when memory is short. */
	npu_virtio_wq = alloc_workqueue("npu-virtio", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
	if (!npu_virtio_wq)
		return -ENOMEM;
	ret = register_virtio_driver(&npu_virtio_driver);
	if (ret)
		destroy_workqueue(npu_virtio_wq);
	return ret;
}

void npu_virtio_exit(void)
{
	unregister_virtio_driver(&npu_virtio_driver);
	destroy_workqueue(npu_virtio_wq);
}
