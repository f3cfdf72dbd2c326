/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Turning a fuzzer's bytes into commands, most of which are valid. */
#ifndef SELFTESTS_FUZZ_GENERATE_H
#define SELFTESTS_FUZZ_GENERATE_H

#include "common/random.h"
#include "engine/core/program.h"

#define FUZZ_COMMANDS	2
#define FUZZ_SLOTS	(FUZZ_COMMANDS * NPU_COMMAND_OPERANDS)

struct generator {
	/* Once the input has run out, the choices come from @rng, which the input seeds. */
	const u8 *input;
	size_t left;
	struct rng rng;

	u16 nr_slots;
	u32 size;
	u64 commands[FUZZ_COMMANDS * sizeof(struct npu_cmd_norm) / sizeof(u64)];
};

void generate_commands(struct generator *gen, const u8 *input, size_t size);

/* What libFuzzer calls. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *input, size_t size);

#endif
