/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The module parameters that only the core reads. npu_backend.h declares the others. */
#ifndef NPU_PARAMS_H
#define NPU_PARAMS_H

#include <linux/types.h>

extern unsigned long npu_memory_mb;
/* It can change at any time. */
extern bool npu_faults;

int npu_params_check(void);

#endif
