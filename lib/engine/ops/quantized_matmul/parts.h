/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The GEMM core's two parts for a weight of 8 or 4 bits. For *_vec.c only. Both take four bytes of
 * a column as one word, and work in runs of 32 rows, which share a scale.
 */
#ifndef NPU_ENGINE_QUANTIZED_PARTS_H
#define NPU_ENGINE_QUANTIZED_PARTS_H

#include "engine/kernels/gemm/unit.h"
#include "engine/kernels/move.h"
#include "npu_cmd.h"
#include "quantized_matmul.h"

#define npu_quantized_dots NPU_VEC_NAME(npu_quantized_dots)

void npu_quantized_dots(const struct npu_gemm_unit *unit);

/*
 * The scales from row @k of the unit on. The view's columns are groups, and its rows columns of b.
 */
NPU_INLINE struct npu_view npu_quantized_scales(const struct npu_gemm_unit *unit, u64 k, u64 col)
{
	const struct npu_cmd_quantized_matmul *cmd = unit->plan->command;
	const u64 size = npu_element_size(cmd->scale.dtype);
	struct npu_view view = {
		.data = npu_plan_data(unit->plan, &cmd->scale),
		.step = npu_operand_stride(&cmd->scale, 0) * size,
		.pitch = npu_operand_stride(&cmd->scale, 1) * size,
		.dtype = cmd->scale.dtype,
	};

	return npu_view_at(view, cmd->group ? (unit->k + k) / cmd->group : 0, unit->col + col);
}

#endif
