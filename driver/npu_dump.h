/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_DUMP_H
#define NPU_DUMP_H

struct npu_drm_job;

void npu_dump_job(const struct npu_drm_job *job);

#endif
