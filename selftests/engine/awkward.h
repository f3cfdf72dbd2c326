/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Commands on awkward shapes, for the test of the tasks' length. */
#ifndef SELFTESTS_ENGINE_AWKWARD_H
#define SELFTESTS_ENGINE_AWKWARD_H

#include "common/random.h"
#include "engine/engine.h"

#define SLOT_BYTES (96ULL << 20)

/* All the inputs lie in one slot. Each output of a command takes the next of the others. */
enum { INPUT_SLOT, FIRST_OUTPUT_SLOT, NR_SLOTS = 6 };

struct shape {
	u32 rank;
	u64 dims[NPU_CMD_MAX_RANK];
};

/* One command, while it is made and timed. */
struct trial {
	struct rng rng;
	struct shape shape;
	u16 nr_outputs;
	/* The operands in words, for the message of a failure. */
	char text[2048];
	u64 command[512];
};

/* Begin the trial's command as a struct npu_cmd_@name. The opcode is filled in later. */
#define NEW_COMMAND(trial, name) \
	((struct npu_cmd_##name *)new_command(trial, sizeof(struct npu_cmd_##name)))

void *new_command(struct trial *t, u32 size);

enum spacing {
	DENSE,
	/* A gap after each run keeps the dims from being merged. */
	GAPS,
	/* As that, and no dim is dense. */
	SCATTERED,
};

struct npu_cmd_tensor lay_out(u16 slot, u32 dtype, struct shape shape, enum spacing spacing,
			      bool transposed);

/* Make the trial's command on the shape for this round. Returns false if @opcode has no maker. */
bool make_awkward(struct trial *t, u32 opcode, u32 round);

#endif
