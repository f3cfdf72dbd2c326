// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The validation of commands and of whole command buffers. */

#include "op.h"

static int refuse(struct npu_refusal *why, int error, const char *operand, const char *reason)
{
	struct npu_check check = { .why = why };

	return npu_refuse(&check, error, operand, reason);
}

int npu_command_check(const struct npu_cmd_header *header, struct npu_command_needs *needs,
		      struct npu_refusal *why)
{
	const struct npu_op *op = npu_op_find(header->opcode);
	struct npu_check check = { .needs = needs, .why = why };
	int ret;

	why->op = op ? op->name : "command";
	if (!op)
		return refuse(why, header->opcode ? -EOPNOTSUPP : -EINVAL, "opcode", "is unknown");
	if (header->size != op->size)
		return refuse(why, -EINVAL, "size", "is not that of the command's struct");
	needs->work = 0;
	needs->scratch_size = 0;
	needs->nr_accesses = 0;
	ret = op->check(&check, header);
	if (ret)
		return ret;
	if (needs->work > NPU_LIMIT_WORK)
		return refuse(why, -E2BIG, "work", "is above the limit of 2^44");
	return 0;
}

static int add_needs(struct npu_program *program, const struct npu_command_needs *needs,
		     struct npu_refusal *why)
{
	for (u32 i = 0; i < needs->nr_accesses; i++) {
		const struct npu_access *access = &needs->accesses[i];
		struct npu_slot_needs *slot;

		if (access->slot >= program->nr_slots)
			return refuse(why, -EINVAL, "an operand", "uses a slot beyond nr_slots");
		slot = &program->slots[access->slot];
		slot->bytes = npu_max(slot->bytes, access->end);
		slot->align = npu_max(slot->align, access->align);
		slot->written |= access->written;
	}
	program->scratch_size = npu_max(program->scratch_size, needs->scratch_size);
	program->work += needs->work;
	if (program->work > NPU_LIMIT_WORK)
		return refuse(why, -E2BIG, "work", "of all commands is above the limit of 2^44");
	return 0;
}

int npu_program_validate(struct npu_program *program, struct npu_refusal *why)
{
	const struct npu_cmd_header *header;
	struct npu_command_needs needs;
	int ret;

	*why = (struct npu_refusal){ .op = "command buffer" };
	if (program->size > NPU_LIMIT_CMDBUF_SIZE)
		return refuse(why, -E2BIG, "size", "is above the limit of 16 MiB");
	if (program->nr_slots > NPU_LIMIT_SLOTS)
		return refuse(why, -E2BIG, "nr_slots", "is above the limit of 4096");
	program->nr_commands = 0;
	program->scratch_size = 0;
	program->work = 0;
	for (u32 i = 0; i < program->nr_slots; i++)
		program->slots[i] = (struct npu_slot_needs){};

	for (u32 offset = 0; offset < program->size; offset += header->size) {
		u32 left = program->size - offset;

		header = (const void *)((const u8 *)program->commands + offset);
		*why = (struct npu_refusal){ .command = program->nr_commands, .op = "command" };
		if (left < sizeof(*header) || left < header->size)
			return refuse(why, -EINVAL, "size", "runs past the end of the buffer");
		ret = npu_command_check(header, &needs, why);
		if (!ret)
			ret = add_needs(program, &needs, why);
		if (ret)
			return ret;
		program->nr_commands++;
	}
	return 0;
}

int npu_program_check_binding(const struct npu_program *program, u32 slot, u64 size, u64 offset,
			      bool writable)
{
	const struct npu_slot_needs *needs = &program->slots[slot];

	if (offset > size || size - offset < needs->bytes)
		return -ERANGE;
	if (needs->written && !writable)
		return -EACCES;
	if (needs->align && (offset & (needs->align - 1)))
		return -EINVAL;
	return 0;
}
