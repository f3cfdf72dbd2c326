// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The fuzzer's target on seeded inputs, which shows that it reaches every command. */

#include "kselftest_harness.h"

#include "execute.h"

#define ROUNDS 6000

TEST(every_opcode_is_generated_accepted_and_run)
{
	u64 opcodes = npu_cmdset_built().opcodes;
	u32 runs[NPU_OPCODE_LIMIT] = {};
	struct rng rng = { 1 };

	for (int round = 0; round < ROUNDS; round++) {
		u64 input = rng_next(&rng);

		runs[try_commands((const u8 *)&input, sizeof(input))]++;
	}
	for (u32 opcode = 0; opcode < NPU_OPCODE_LIMIT; opcode++) {
		if (!(opcodes >> opcode & 1))
			continue;
		EXPECT_GE(runs[opcode], ROUNDS / 4 / __builtin_popcountll(opcodes))
			TH_LOG("%s may need a shaper in generate.c", npu_op_find(opcode)->name);
	}
}

TEST_HARNESS_MAIN
