// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Buffers as GEM objects: handles, mappings and PRIME. */

#include <linux/dma-buf.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include <drm/drm_file.h>
#include <drm/drm_prime.h>

#include "npu_bo.h"
#include "npu_device.h"
#include "npu_file.h"
#include "npu_mem.h"
#include "npu_params.h"

/* A page fault is slow under emulation, so each maps this many pages. */
#define NPU_BO_FAULT_PAGES 64UL

bool npu_bo_writable(const struct npu_bo *bo)
{
	return bo->mem->writable && !bo->parent;
}

static void npu_bo_free(struct drm_gem_object *obj)
{
	struct npu_drm_device *ndev = to_npu_device(obj->dev);
	struct npu_bo *bo = to_npu_bo(obj);

	drm_gem_object_release(obj);
	if (bo->parent) {
		drm_gem_object_put(&bo->parent->base);
	} else {
		ndev->be->ops->mem_unregister(ndev->be, bo->mem);
		if (!obj->import_attach)
			npu_pinned_uncharge(&ndev->pinned, bo->mem);
		npu_mem_put(bo->mem);
	}
	kfree(bo);
}

static int npu_bo_open(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;

	return atomic64_add_unless(&nfile->nr_buffers, 1, NPU_LIMIT_BUFFERS) ? 0 : -ENOSPC;
}

static void npu_bo_close(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;

	atomic64_dec(&nfile->nr_buffers);
}

static struct sg_table *npu_bo_get_sg_table(struct drm_gem_object *obj)
{
	struct npu_mem *mem = to_npu_bo(obj)->mem;

	return drm_prime_pages_to_sg(NULL, mem->pages, mem->nr_pages);
}

static enum drm_gem_object_status npu_bo_status(struct drm_gem_object *obj)
{
	return DRM_GEM_OBJECT_RESIDENT;
}

static vm_fault_t npu_bo_insert_pages(struct vm_fault *vmf, struct page **pages,
				      unsigned long count)
{
	unsigned long left = count;
	int ret = vm_insert_pages(vmf->vma, vmf->address, pages, &left);

	/* Only the first page matters. EBUSY means that another thread has mapped it. */
	return left < count || ret == -EBUSY ? VM_FAULT_NOPAGE : vmf_error(ret);
}

static vm_fault_t npu_bo_insert_pfns(struct vm_fault *vmf, struct page **pages, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++) {
		vm_fault_t ret = vmf_insert_pfn(vmf->vma, vmf->address + i * PAGE_SIZE,
						page_to_pfn(pages[i]));

		if (ret & VM_FAULT_ERROR)
			return i ? VM_FAULT_NOPAGE : ret;
	}
	return VM_FAULT_NOPAGE;
}

/* An unplug empties every mapping. This fills them again, since the pages are still there. */
static vm_fault_t npu_bo_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct drm_gem_object *obj = vma->vm_private_data;
	struct npu_mem *mem = to_npu_bo(obj)->mem;
	unsigned long first = vmf->pgoff - drm_vma_node_start(&obj->vma_node);
	unsigned long count;

	if (first >= mem->nr_pages)
		return VM_FAULT_SIGBUS;
	count = min3(NPU_BO_FAULT_PAGES, mem->nr_pages - first,
		     (vma->vm_end - vmf->address) >> PAGE_SHIFT);
	if (vma->vm_flags & VM_PFNMAP)
		return npu_bo_insert_pfns(vmf, mem->pages + first, count);
	return npu_bo_insert_pages(vmf, mem->pages + first, count);
}

/*
 * Our own pages are mapped as pages, so that direct I/O and debuggers can pin them. A read-only
 * view of an import shows another driver's pages, whose reference counts are not ours to use.
 */
static int npu_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	bool foreign = to_npu_bo(obj)->mem->attach;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	vm_flags_set(vma, (foreign ? VM_PFNMAP : VM_MIXEDMAP) | VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

static const struct vm_operations_struct npu_bo_vm_ops = {
	.fault = npu_bo_fault,
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
};

static const struct drm_gem_object_funcs npu_bo_funcs = {
	.free = npu_bo_free,
	.open = npu_bo_open,
	.close = npu_bo_close,
	.get_sg_table = npu_bo_get_sg_table,
	.status = npu_bo_status,
	.mmap = npu_bo_mmap,
	.vm_ops = &npu_bo_vm_ops,
};

/*
 * Make a read-only view of @parent. If that is NULL, make the buffer that owns @mem, which takes
 * over the caller's reference.
 */
static struct npu_bo *npu_bo_create(struct npu_drm_device *ndev, struct npu_mem *mem,
				    struct npu_bo *parent)
{
	struct npu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);
	int ret = bo ? 0 : -ENOMEM;

	if (!ret && !parent)
		ret = npu_device_construct(ndev, mem_register, mem);
	if (ret) {
		if (!parent)
			npu_mem_put(mem);
		kfree(bo);
		return ERR_PTR(ret);
	}

	if (parent) {
		drm_gem_object_get(&parent->base);
		bo->base.resv = parent->base.resv;
	} else if (mem->attach) {
		bo->base.import_attach = mem->attach;
		bo->base.resv = mem->attach->dmabuf->resv;
	}
	bo->mem = mem;
	bo->parent = parent;
	bo->base.funcs = &npu_bo_funcs;
	drm_gem_private_object_init(&ndev->drm, &bo->base, mem->nr_pages << PAGE_SHIFT);
	return bo;
}

int npu_bo_create_ioctl(struct npu_file *nfile, struct drm_npu_bo_create *args)
{
	struct npu_drm_device *ndev = nfile->ndev;
	u64 size = round_up(args->size, (u64)PAGE_SIZE);
	struct npu_mem *mem;
	struct npu_bo *bo;
	int ret;

	if (!args->size || args->flags & ~DRM_NPU_BO_FAULT_NOMEM)
		return -EINVAL;
	if (args->flags & DRM_NPU_BO_FAULT_NOMEM && !READ_ONCE(npu_faults))
		return -EPERM;
	if (atomic64_read(&nfile->nr_buffers) >= NPU_LIMIT_BUFFERS)
		return -ENOSPC;
	if (!size || !npu_device_charge(ndev, &ndev->memory_used, size, ndev->be->memory))
		return -ENOMEM;

	mem = args->flags & DRM_NPU_BO_FAULT_NOMEM ? ERR_PTR(-ENOMEM) : npu_mem_create(size);
	bo = IS_ERR(mem) ? ERR_CAST(mem) : npu_bo_create(ndev, mem, NULL);
	if (IS_ERR(bo)) {
		atomic64_sub(size, &ndev->memory_used);
		return PTR_ERR(bo);
	}

	ret = drm_gem_create_mmap_offset(&bo->base);
	if (!ret)
		ret = drm_gem_handle_create(nfile->file, &bo->base, &args->handle);
	if (!ret) {
		args->size = size;
		args->mmap_offset = drm_vma_node_offset_addr(&bo->base.vma_node);
	}
	drm_gem_object_put(&bo->base);
	return ret;
}

int npu_bo_info_ioctl(struct npu_file *nfile, struct drm_npu_bo_info *args)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(nfile->file, args->handle);
	struct npu_bo *bo;

	if (!obj)
		return -ENOENT;
	bo = to_npu_bo(obj);
	args->flags = (bo->mem->attach ? DRM_NPU_BO_IMPORTED : 0) |
		      (npu_bo_writable(bo) ? 0 : DRM_NPU_BO_READ_ONLY);
	args->size = obj->size;
	/* Imports and read-only views have no offset, so this gives 0 for them. */
	args->mmap_offset = drm_vma_node_offset_addr(&obj->vma_node);
	drm_gem_object_put(obj);
	return 0;
}

struct drm_gem_object *npu_bo_import(struct drm_device *drm, struct dma_buf *dmabuf)
{
	struct npu_drm_device *ndev = to_npu_device(drm);
	struct drm_gem_object *obj;
	struct npu_mem *mem;
	struct npu_bo *bo;
	int idx;

	/* We give DRM no way to import, so this succeeds only for the device's own buffers. */
	obj = drm_gem_prime_import(drm, dmabuf);
	if (!IS_ERR(obj))
		return obj;

	if (!drm_dev_enter(drm, &idx))
		return ERR_PTR(-ENODEV);
	mem = npu_mem_import(dmabuf, ndev->be->dma_dev);
	drm_dev_exit(idx);
	bo = IS_ERR(mem) ? ERR_CAST(mem) : npu_bo_create(ndev, mem, NULL);
	return IS_ERR(bo) ? ERR_CAST(bo) : &bo->base;
}

/*
 * DRM keeps one dma-buf for each object, whatever access later exports ask for. So a read-only
 * export is that of a new object, and whoever imports it gets a handle to that view alone.
 */
static int npu_bo_export_view(struct npu_bo *bo, u32 flags, int *fd)
{
	struct dma_buf *dmabuf;
	struct npu_bo *view;
	int ret;

	view = npu_bo_create(to_npu_device(bo->base.dev), bo->mem, bo);
	if (IS_ERR(view))
		return PTR_ERR(view);
	dmabuf = drm_gem_prime_export(&view->base, flags);
	drm_gem_object_put(&view->base);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);

	ret = dma_buf_fd(dmabuf, flags);
	if (ret < 0) {
		dma_buf_put(dmabuf);
		return ret;
	}
	*fd = ret;
	return 0;
}

int npu_bo_export(struct drm_device *drm, struct drm_file *file, u32 handle, u32 flags, int *fd)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);
	bool writable;
	int ret;

	if (!obj)
		return -ENOENT;
	writable = npu_bo_writable(to_npu_bo(obj));
	if (!(flags & DRM_RDWR) && writable)
		ret = npu_bo_export_view(to_npu_bo(obj), flags, fd);
	else if (flags & DRM_RDWR && !writable)
		ret = -EACCES;
	else
		ret = drm_gem_prime_handle_to_fd(drm, file, handle, flags, fd);
	drm_gem_object_put(obj);
	return ret;
}
