/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Validating and running what the generator makes of some bytes. */
#ifndef SELFTESTS_ENGINE_EXECUTE_H
#define SELFTESTS_ENGINE_EXECUTE_H

#include "generate.h"

/* Fill a slot with moderate numbers, or with indices in range. One seed in eight gives any bits. */
void fill_slot(const struct generator *gen, u32 slot, u8 *data, u64 size, u64 seed);

/*
 * Returns the opcode of the first command if the commands were accepted and ran to their end, and
 * otherwise 0. If the engine breaks a rule, this aborts.
 */
u32 try_commands(const u8 *input, size_t size);

#endif
