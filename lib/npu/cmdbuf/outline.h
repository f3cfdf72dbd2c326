/* SPDX-License-Identifier: MIT */
/*
 * What each command of a command buffer is and how the caller labelled it, for the message about a
 * job that failed. A stream keeps the outline of each recent job, which is small and, unlike the
 * command buffer, holds no memory of the device.
 */
#ifndef NPU_LIB_OUTLINE_H
#define NPU_LIB_OUTLINE_H

#include "cmdbuf.h"

struct npu_outline_entry {
	/* It points behind the entries, or is "". */
	const char *label;
	u32 opcode;
};

struct npu_outline {
	atomic_uint refs;
	u32 nr_commands;
	/* If the sanitizer has added commands: for each that runs, its index without them. */
	u32 *origins;
	u32 nr_origins;
	struct npu_outline_entry entries[];
};

/* NULL if memory has run out. */
struct npu_outline *npu_outline_create(const struct npu_cmdbuf *cmdbuf);

/* These accept a NULL @outline. */
struct npu_outline *npu_outline_get(struct npu_outline *outline);
void npu_outline_put(struct npu_outline *outline);

/* The description of a command, or NULL if there is no such command. */
const struct npu_op *npu_outline_op(const struct npu_outline *outline, u32 command);

/* The label of a command, or "" if it has none or there is no such command. */
const char *npu_outline_label(const struct npu_outline *outline, u32 command);

/* The index that a command of the running program would have without the sanitizer's commands. */
u32 npu_outline_origin(const struct npu_outline *outline, u32 index);

#endif
