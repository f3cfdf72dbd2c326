/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_URING_H
#define NPU_URING_H

struct io_uring_cmd;
struct npu_drm_job;

int npu_uring_cmd(struct io_uring_cmd *ucmd, unsigned int issue_flags);
void npu_uring_attach(struct npu_drm_job *job, struct io_uring_cmd *ucmd);
void npu_uring_complete(struct npu_drm_job *job);

#endif
