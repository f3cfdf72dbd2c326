/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_SUBMIT_H
#define NPU_SUBMIT_H

struct drm_npu_submit;
struct io_uring_cmd;
struct npu_file;

int npu_submit(struct npu_file *nfile, struct drm_npu_submit *args, struct io_uring_cmd *ucmd);
int npu_submit_ioctl(struct npu_file *nfile, struct drm_npu_submit *args);

#endif
