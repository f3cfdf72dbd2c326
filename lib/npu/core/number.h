/* SPDX-License-Identifier: MIT */
/* Numbers in environment variables. */
#ifndef NPU_LIB_NUMBER_H
#define NPU_LIB_NUMBER_H

#include "engine/engine.h"

/*
 * Read the decimal digits at *@text and step over them. Returns false if there are none, or if the
 * number is above @most.
 */
static inline bool npu_parse_number(const char **text, u64 most, u64 *value)
{
	const char *start = *text;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value) || *value > most)
			return false;
	return *text != start;
}

#endif
