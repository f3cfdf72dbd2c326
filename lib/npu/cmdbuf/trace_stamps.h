/* SPDX-License-Identifier: MIT */
/* With NPU_TRACE, a command buffer gets a timestamp before each command and after the last. */
#ifndef NPU_LIB_TRACE_STAMPS_H
#define NPU_LIB_TRACE_STAMPS_H

#include "cmdbuf.h"

/* Put timestamps around the commands of the program; false if memory has run out. */
bool npu_trace_add_stamps(struct npu_cmdbuf *cmdbuf);

/* The recorded command that an index into such a program belongs to. */
static inline u32 npu_trace_command_index(u32 index)
{
	return index ? (index - 1) / 2 : 0;
}

#endif
