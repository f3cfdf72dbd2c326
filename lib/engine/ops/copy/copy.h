/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_COPY_H
#define NPU_ENGINE_COPY_H

#include "engine/kernels/move_tiling.h"

/* The state of a copy, and of a fill, which is a copy of one element. */
struct npu_copy_state {
	struct npu_tiling tiling;
	/* Of the output and the input, as the tiling sees them: the first that is not ND is NZ. */
	u8 layouts[2];
};

NPU_TASK_DECLARE(npu_copy_task);

#endif
