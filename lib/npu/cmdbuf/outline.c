// SPDX-License-Identifier: MIT

#include "outline.h"

struct npu_outline *npu_outline_create(const struct npu_cmdbuf *cmdbuf)
{
	struct npu_outline *outline = malloc(sizeof(*outline) + cmdbuf->nr_commands);
	const u8 *command = cmdbuf->commands.items;

	if (!outline)
		return NULL;
	atomic_init(&outline->refs, 1);
	outline->nr_commands = cmdbuf->nr_commands;
	for (u32 i = 0; i < cmdbuf->nr_commands; i++) {
		const struct npu_cmd_header *header = (const void *)command;

		outline->opcodes[i] = header->opcode;
		command += header->size;
	}
	return outline;
}

struct npu_outline *npu_outline_get(struct npu_outline *outline)
{
	if (outline)
		npu_ref_get(&outline->refs);
	return outline;
}

void npu_outline_put(struct npu_outline *outline)
{
	if (outline && npu_ref_put(&outline->refs))
		free(outline);
}

const struct npu_op *npu_outline_op(const struct npu_outline *outline, u32 command)
{
	if (!outline || command >= outline->nr_commands)
		return NULL;
	return npu_op_find(outline->opcodes[command]);
}
