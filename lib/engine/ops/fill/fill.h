/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_FILL_H
#define NPU_ENGINE_FILL_H

#include "engine/kernels/patch.h"

/* The state is a &struct npu_grid, whose second view repeats the command's value. */
NPU_TASK_DECLARE(npu_fill_task);

#endif
