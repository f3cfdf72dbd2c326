/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_ELEMENTWISE_H
#define NPU_ENGINE_ELEMENTWISE_H

#include "engine/kernels/patch.h"

/* The state is a &struct npu_grid of out, a and b. */
NPU_TASK_DECLARE(npu_elementwise_task);

#endif
