// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The table of operations. */

#include "op.h"
#include "engine/sched/scheduler.h"

static const struct npu_op *const ops[] = {
	[NPU_OP_COPY] = &npu_copy_op,
	[NPU_OP_FILL] = &npu_fill_op,
	[NPU_OP_TIMESTAMP] = &npu_timestamp_op,
	[NPU_OP_PAD] = &npu_pad_op,
	[NPU_OP_MATMUL] = &npu_matmul_op,
	[NPU_OP_NORM] = &npu_norm_op,
	[NPU_OP_NORM_BACKWARD] = &npu_norm_backward_op,
	[NPU_OP_ELEMENTWISE] = &npu_elementwise_op,
	[NPU_OP_SOFTMAX] = &npu_softmax_op,
};

const struct npu_op *npu_op_find(u32 opcode)
{
	return opcode < ARRAY_SIZE(ops) ? ops[opcode] : NULL;
}

u64 npu_program_opcodes(void)
{
	u64 mask = 0;

	for (u32 i = 0; i < ARRAY_SIZE(ops); i++)
		if (ops[i])
			mask |= 1ULL << i;
	return mask;
}

bool npu_isa_built(u32 isa)
{
	enum { built_generic = 1, built_avx2 = 1, built_avx512 = 1, built_neon = 1 };
	static const bool built[NPU_NR_ISAS] = NPU_TASK_TABLE(built);

	return isa < NPU_NR_ISAS && built[isa];
}
