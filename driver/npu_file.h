/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FILE_H
#define NPU_FILE_H

#include <linux/kref.h>
#include <linux/xarray.h>

struct drm_device;
struct drm_file;
struct drm_printer;
struct npu_drm_device;

/* The ids of queues and command buffers. */
#define NPU_ID_LIMIT XA_LIMIT(1, U32_MAX)

struct npu_file {
	struct kref ref;
	struct npu_drm_device *ndev;
	/* Valid only during a system call on the file, because jobs outlive the DRM file. */
	struct drm_file *file;
	u64 client_id;
	u32 generation;
	/* A staged NPU_FAULT_LOST has struck. */
	bool lost;
	atomic64_t busy_ns;

	struct xarray queues;
	struct xarray cmdbufs;
	u32 next_queue_id;
	u32 next_cmdbuf_id;

	atomic64_t nr_buffers;
	atomic64_t nr_queues;
	atomic64_t nr_cmdbufs;
	atomic64_t cmd_bytes;
};

int npu_file_open(struct drm_device *drm, struct drm_file *file);
void npu_file_close(struct drm_device *drm, struct drm_file *file);
struct npu_file *npu_file_get(struct npu_file *nfile);
void npu_file_put(struct npu_file *nfile);
bool npu_file_lost(const struct npu_file *nfile);
void npu_file_show_fdinfo(struct drm_printer *p, struct drm_file *file);

#endif
