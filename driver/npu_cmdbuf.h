/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_CMDBUF_H
#define NPU_CMDBUF_H

#include "npu_backend.h"

struct npu_file;

struct npu_drm_cmdbuf {
	struct npu_backend_cmdbuf base;
	struct kref ref;
	struct npu_file *nfile;
	struct npu_slot_needs slots[];
};

#define to_npu_cmdbuf(ptr) container_of(ptr, struct npu_drm_cmdbuf, base)

struct npu_drm_cmdbuf *npu_cmdbuf_find(struct npu_file *nfile, u32 id);
void npu_cmdbuf_put(struct npu_drm_cmdbuf *cmdbuf);
int npu_cmdbuf_create_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_create *args);
int npu_cmdbuf_destroy_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_destroy *args);

#endif
