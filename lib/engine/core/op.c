// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The list of commands. */

#include "op.h"

#define OPS(ROW) \
	ROW(NPU_OP_COPY, npu_copy_op) \
	ROW(NPU_OP_FILL, npu_fill_op) \
	ROW(NPU_OP_TIMESTAMP, npu_timestamp_op) \
	ROW(NPU_OP_PAD, npu_pad_op) \
	ROW(NPU_OP_MATMUL, npu_matmul_op) \
	ROW(NPU_OP_NORM, npu_norm_op) \
	ROW(NPU_OP_NORM_BACKWARD, npu_norm_backward_op) \
	ROW(NPU_OP_ELEMENTWISE, npu_elementwise_op) \
	ROW(NPU_OP_SOFTMAX, npu_softmax_op) \
	ROW(NPU_OP_GATHER, npu_gather_op) \
	ROW(NPU_OP_SCATTER, npu_scatter_op) \
	ROW(NPU_OP_SORT, npu_sort_op) \
	ROW(NPU_OP_REDUCE, npu_reduce_op) \
	ROW(NPU_OP_SELECT, npu_select_op) \
	ROW(NPU_OP_QUANTIZED_MATMUL, npu_quantized_matmul_op) \
	/* A new command goes above this line. */

#define DECLARE(opcode, op)	extern const struct npu_op op;
#define ENTRY(opcode, op)	[opcode] = &(op),
#define CASE(opcode, op)	case opcode:
#define MASK(opcode, op)	| 1ULL << (opcode)

OPS(DECLARE)

const struct npu_op *npu_op_find(u32 opcode)
{
	static const struct npu_op *const ops[] = { OPS(ENTRY) };

	_Static_assert(ARRAY_SIZE(ops) <= NPU_OPCODE_LIMIT, "the mask must hold every opcode");
	switch ((enum npu_cmd_opcode)opcode) {
	OPS(CASE)
		return ops[opcode];
	}
	return NULL;
}

struct npu_cmdset npu_cmdset_built(void)
{
	return (struct npu_cmdset){ .version = NPU_CMD_VERSION, .opcodes = 0 OPS(MASK) };
}

struct npu_cmdset npu_cmdset_shared(u32 version, u64 opcodes)
{
	struct npu_cmdset shared = { .version = npu_min(version, NPU_CMD_VERSION) };

	for (u32 opcode = 0; opcode < NPU_OPCODE_LIMIT; opcode++) {
		const struct npu_op *op = npu_op_find(opcode);

		if (op && op->since <= shared.version)
			shared.opcodes |= opcodes & 1ULL << opcode;
	}
	return shared;
}
