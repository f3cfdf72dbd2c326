/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Making commands from their descriptions, out of a fuzzer's bytes or a seed. A new opcode is
 * covered without a change here, unless its operands' shapes follow a rule of its own.
 */
#ifndef SELFTESTS_ENGINE_GENERATE_H
#define SELFTESTS_ENGINE_GENERATE_H

#include "common/random.h"
#include "engine/engine.h"

#define GENERATED_COMMANDS	2
#define GENERATED_SLOTS		(GENERATED_COMMANDS * NPU_COMMAND_FIELDS)

struct shape {
	u32 rank;
	u64 dims[NPU_CMD_MAX_RANK];
};

struct generator {
	/* Once the input has run out, the choices come from @rng. */
	const u8 *input;
	size_t left;
	struct rng rng;
	/* If set, the largest operand has this shape, and each operand has a slot of its own. */
	const struct shape *shape;

	u16 nr_slots;
	/* The type of each slot's operand, and the extent that it indexes, or 0. */
	u8 types[GENERATED_SLOTS];
	u64 extents[GENERATED_SLOTS];
	u32 size;
	u64 commands[GENERATED_SLOTS * sizeof(struct npu_cmd_tensor) / sizeof(u64)];
};

/* Append a command, and return whether it is valid, as most are. */
bool generate_command(struct generator *gen, u32 opcode);

/* Start anew with one or two commands of any opcodes, which are sometimes damaged. */
void generate_commands(struct generator *gen, const u8 *input, size_t size);

#endif
