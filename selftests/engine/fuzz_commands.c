// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The libFuzzer target for command buffers. execute.c says what is checked. */

#include "execute.h"

int LLVMFuzzerTestOneInput(const u8 *input, size_t size);

int LLVMFuzzerTestOneInput(const u8 *input, size_t size)
{
	try_commands(input, size);
	return 0;
}
