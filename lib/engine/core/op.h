/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the engine needs of a command.
 *
 * A command lives in ops/NAME. NAME.c holds its description, its checks and its plan, is
 * integer-only, and is built once. NAME_vec.c holds its task, and is built for each instruction
 * set. A task that needs no floating point may stand in NAME.c instead.
 */
#ifndef NPU_ENGINE_OP_H
#define NPU_ENGINE_OP_H

#include "field.h"
#include "npu_cmd.h"
#include "plan.h"

struct npu_op {
	/* NPU_DESCRIPTION() sets these. @since is the command set that the opcode came with. */
	const char *name;
	u32 since;
	u32 size;
	const struct npu_field *fields;
	u32 nr_fields;
	/* Why a task may call npu_task_fail(), as in "an index is out of range", or NULL. */
	const char *failure;
	/* NPU_AT() of an input that is worth prefetching before the command's turn, or 0. */
	u32 weight;

	/*
	 * Optional, and called once all rules of the fields hold. It refuses whatever else could
	 * not run safely. It also sets the scratch size, which may be an upper bound, and the work,
	 * if that is not the number of elements in the largest output.
	 */
	int (*check)(struct npu_check *check, const void *command);
	/*
	 * Sets nr_phases, at least 1, and the state. It runs under the back end's lock: be brief.
	 */
	void (*plan)(struct npu_plan *plan);
	/* Returns at least 1, even for empty operands. */
	u64 (*count_tasks)(const struct npu_plan *plan, u64 phase);
	/* Runs one task, in about 100 microseconds at most, whatever the shape. */
	void (*run[NPU_NR_ISAS])(struct npu_worker *worker);
};

/* Every opcode is below this, since a device reports its opcodes as a mask. */
#define NPU_OPCODE_LIMIT 64

/* NULL for an unknown opcode. */
const struct npu_op *npu_op_find(u32 opcode);

/* The field at @offset of the command, or NULL. */
static inline const struct npu_field *npu_op_field(const struct npu_op *op, u32 offset)
{
	for (u32 i = 0; i < op->nr_fields; i++)
		if (op->fields[i].offset == offset)
			return &op->fields[i];
	return NULL;
}

/* The dims that the shape rule of @field names, as a mask. The command may be unchecked. */
static inline u32 npu_op_rule_axes(const struct npu_op *op, const struct npu_field *field,
				   const void *command)
{
	const u32 *axes = npu_field_at(command, field->axes);

	if (!field->axes)
		return 0;
	if (npu_op_field(op, field->axes)->kind == NPU_FIELD_AXES)
		return *axes;
	return *axes < NPU_CMD_MAX_RANK ? 1U << *axes : 0;
}

/*
 * What a device runs: the version of its command set, and a bit for each opcode. Every opcode,
 * function, type and flag has the version that it came with, and an older device refuses it.
 */
struct npu_cmdset {
	u32 version;
	u64 opcodes;
};

/* All that this build of the engine runs. */
struct npu_cmdset npu_cmdset_built(void);

/* What this build has in common with a device or driver that reports @version and @opcodes. */
struct npu_cmdset npu_cmdset_shared(u32 version, u64 opcodes);

#endif
