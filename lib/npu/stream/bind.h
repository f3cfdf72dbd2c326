/* SPDX-License-Identifier: MIT */
/* From a job's bindings by id to the command buffer's slots. */
#ifndef NPU_LIB_BIND_H
#define NPU_LIB_BIND_H

#include "npu/cmdbuf/cmdbuf.h"

/*
 * Check a job, whose command buffer is fit to run, and fill in one binding for each slot. The
 * workspace's stays empty if the job brings none.
 */
int npu_job_bind(const char *call, const struct npu_job *job, struct npu_slot_binding *bindings);

#endif
