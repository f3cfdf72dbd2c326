/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_PAD_H
#define NPU_ENGINE_PAD_H

#include "engine/kernels/patch.h"

/* The indices of a dim of dst that come from src. */
struct npu_pad_range {
	u64 begin;
	u64 end;
};

struct npu_pad_state {
	struct npu_grid grid;
	/* By dim of the walk, in elements. */
	struct npu_pad_range ranges[NPU_CMD_MAX_RANK];
	/* From src to where the first element of dst would lie in it, modulo 2^64. */
	u64 origin;
};

NPU_TASK_DECLARE(npu_pad_task);

#endif
