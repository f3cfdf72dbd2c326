/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_COPY_H
#define NPU_ENGINE_COPY_H

#include "engine/kernels/patch.h"

struct npu_copy_state {
	struct npu_grid grid;
	/*
	 * The layouts of the output and the input as the grid sees them. The grid is turned so that
	 * the first of them that is not ND is NZ.
	 */
	u8 layouts[2];
};

NPU_TASK_DECLARE(npu_copy_task);

#endif
