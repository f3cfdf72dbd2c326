/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Validating a whole command buffer, and the bindings that it is run with. */
#ifndef NPU_ENGINE_PROGRAM_H
#define NPU_ENGINE_PROGRAM_H

#include "check.h"

/* What a program needs of one slot; all zero if nothing. */
struct npu_slot_needs {
	u64 bytes;
	u8 align;
	bool written;
};

struct npu_program {
	/* The back end provides a private, 8-byte aligned copy, and room for nr_slots results. */
	const void *commands;
	u32 size;
	u32 nr_slots;
	struct npu_slot_needs *slots;

	/* npu_program_validate() sets these. */
	u32 nr_commands;
	u32 scratch_size;
	u64 work;
};

/*
 * May a device that runs @cmdset run the program? Returns 0, -EINVAL, -EOPNOTSUPP or -E2BIG. Only a
 * program that has passed may be given to the scheduler.
 */
int npu_program_validate(struct npu_program *program, struct npu_cmdset cmdset,
			 struct npu_refusal *why);

/* Widen what a slot must provide, so that it covers @access. */
NPU_INLINE void npu_slot_needs_add(struct npu_slot_needs *slot, const struct npu_access *access)
{
	slot->bytes = npu_max(slot->bytes, access->end);
	slot->align = npu_max(slot->align, access->align);
	slot->written |= access->written;
}

/*
 * May @slot be bound to @size bytes of 16-byte aligned memory, from @offset on? Returns 0, -ERANGE,
 * -EACCES or, for a misaligned offset, -EINVAL.
 */
int npu_program_check_binding(const struct npu_program *program, u32 slot, u64 size, u64 offset,
			      bool writable);

#endif
