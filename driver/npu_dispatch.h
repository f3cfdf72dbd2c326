/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_DISPATCH_H
#define NPU_DISPATCH_H

struct io_uring_cmd;
struct npu_drm_device;
struct npu_drm_job;
struct npu_queue;
struct work_struct;

void npu_dispatch_add(struct npu_drm_job *job, struct io_uring_cmd *ucmd);
void npu_dispatch_abort(struct npu_queue *queue);
void npu_dispatch_work(struct work_struct *work);
void npu_dispatch_kick_all(struct npu_drm_device *ndev, int abort);
void npu_dispatch_fail_all(struct npu_drm_device *ndev);
void npu_dispatch_expire_work(struct work_struct *work);

#endif
