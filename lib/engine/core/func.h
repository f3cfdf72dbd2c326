/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The numbers of the functions; integer-only. npu_row_apply() in row.h computes them. */
#ifndef NPU_ENGINE_FUNC_H
#define NPU_ENGINE_FUNC_H

#include "env.h"

/* How many operands an &enum npu_cmd_func takes, or 0 for no known function. */
NPU_INLINE u32 npu_func_operands(u32 func)
{
	if (func <= NPU_FUNC_EXP)
		return 1;
	return func >= NPU_FUNC_ADD && func <= NPU_FUNC_MAX ? 2 : 0;
}

#endif
