/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_BO_H
#define NPU_BO_H

#include <drm/drm_gem.h>

#include "npu_backend.h"

struct npu_file;

struct npu_bo {
	struct drm_gem_object base;
	struct npu_mem *mem;
	/* If set, this is a read-only view of that buffer, which owns the memory. */
	struct npu_bo *parent;
};

#define to_npu_bo(ptr) container_of(ptr, struct npu_bo, base)

bool npu_bo_writable(const struct npu_bo *bo);
struct drm_gem_object *npu_bo_import(struct drm_device *drm, struct dma_buf *dmabuf);
int npu_bo_export(struct drm_device *drm, struct drm_file *file, u32 handle, u32 flags, int *fd);
int npu_bo_create_ioctl(struct npu_file *nfile, struct drm_npu_bo_create *args);
int npu_bo_info_ioctl(struct npu_file *nfile, struct drm_npu_bo_info *args);

#endif
