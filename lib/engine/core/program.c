// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "program.h"

static int add_needs(struct npu_program *program, const struct npu_command_needs *needs,
		     struct npu_refusal *why)
{
	for (u32 i = 0; i < needs->nr_accesses; i++) {
		const struct npu_access *access = &needs->accesses[i];

		if (access->slot >= program->nr_slots)
			return npu_refusal_set(why, -EINVAL,
					       "an operand uses slot {0}, but nr_slots is {1}",
					       access->slot, program->nr_slots);
		npu_slot_needs_add(&program->slots[access->slot], access);
	}
	program->scratch_size = npu_max(program->scratch_size, needs->scratch_size);
	program->work += needs->work;
	if (program->work > NPU_LIMIT_WORK)
		return npu_refusal_set(why, -E2BIG,
				       "the work of all commands is {0}, above the limit of {1}",
				       program->work, NPU_LIMIT_WORK);
	return 0;
}

int npu_program_validate(struct npu_program *program, struct npu_cmdset cmdset,
			 struct npu_refusal *why)
{
	const struct npu_cmd_header *header;
	struct npu_command_needs needs;
	int ret;

	*why = (struct npu_refusal){};
	if (program->size > NPU_LIMIT_CMDBUF_SIZE)
		return npu_refusal_set(why, -E2BIG, "size is {0}, above the limit of {1}",
				       program->size, NPU_LIMIT_CMDBUF_SIZE);
	if (program->nr_slots > NPU_LIMIT_SLOTS)
		return npu_refusal_set(why, -E2BIG, "nr_slots is {0}, above the limit of {1}",
				       program->nr_slots, NPU_LIMIT_SLOTS);
	program->nr_commands = 0;
	program->scratch_size = 0;
	program->work = 0;
	for (u32 i = 0; i < program->nr_slots; i++)
		program->slots[i] = (struct npu_slot_needs){};

	for (u32 offset = 0; offset < program->size; offset += header->size) {
		u32 left = program->size - offset;

		header = (const void *)((const u8 *)program->commands + offset);
		why->command = program->nr_commands;
		why->op = NULL;
		if (left < sizeof(*header) || left < header->size)
			return npu_refusal_set(why, -EINVAL,
					       "a command's size is more than the {0} bytes that are left",
					       left, 0);
		ret = npu_command_check(header, cmdset, &needs, why) ?:
		      add_needs(program, &needs, why);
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
