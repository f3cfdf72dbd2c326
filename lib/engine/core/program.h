/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The validator. It is integer-only, so it needs no FPU section. */
#ifndef NPU_ENGINE_PROGRAM_H
#define NPU_ENGINE_PROGRAM_H

#include "env.h"

/* The limits that every host enforces and reports. */
#define NPU_LIMIT_BUFFERS	32768U
#define NPU_LIMIT_QUEUES	1024U
#define NPU_LIMIT_CMDBUFS	65536U
#define NPU_LIMIT_JOBS		1024U
#define NPU_LIMIT_SLOTS		4096U
#define NPU_LIMIT_SYNCS		64U
#define NPU_LIMIT_CMDBUF_SIZE	(16U << 20)
#define NPU_LIMIT_CMD_BYTES	(256ULL << 20)
#define NPU_LIMIT_WORK		(1ULL << 44)
/* Of a tensor: the product of its non-zero dims, and the end of its bytes in the slot. */
#define NPU_LIMIT_EXTENT	(1ULL << 48)
/* No program asks for more scratch than this, whatever its shapes. */
#define NPU_LIMIT_SCRATCH	(4U << 20)

#define NPU_DEFAULT_TIMEOUT_MS	10000U
#define NPU_DEFAULT_DEADLINE_MS	600000U

/* The most tensors and scalars in one command. */
#define NPU_COMMAND_OPERANDS	12

/* Why a command was refused. The strings are static, and read well as "%s: %s %s". */
struct npu_refusal {
	u32 command;
	const char *op;
	const char *operand;
	const char *reason;
};

/* The bytes of a slot that one non-empty operand reaches. */
struct npu_access {
	u64 begin;
	u64 end;
	u16 slot;
	u8 align;
	bool written;
};

/* What one command needs. */
struct npu_command_needs {
	u64 work;
	u32 scratch_size;
	u32 nr_accesses;
	struct npu_access accesses[NPU_COMMAND_OPERANDS];
};

/* What a program needs of one slot; all zero if nothing. */
struct npu_slot_needs {
	u64 bytes;
	u8 align;
	bool written;
};

struct npu_program {
	/* From the host: a private, 8-byte aligned copy, and room for nr_slots results. */
	const void *commands;
	u32 size;
	u32 nr_slots;
	struct npu_slot_needs *slots;

	/* From npu_program_validate(). */
	u32 nr_commands;
	u32 scratch_size;
	u64 work;
};

/* The bytes of one element, or 0 for no known type. */
NPU_INLINE u32 npu_element_size(u32 dtype)
{
	switch (dtype) {
	case NPU_DTYPE_I8:
	case NPU_DTYPE_U8:
		return 1;
	case NPU_DTYPE_F16:
	case NPU_DTYPE_BF16:
	case NPU_DTYPE_I16:
	case NPU_DTYPE_U16:
		return 2;
	case NPU_DTYPE_F32:
	case NPU_DTYPE_I32:
	case NPU_DTYPE_U32:
		return 4;
	case NPU_DTYPE_F64:
	case NPU_DTYPE_I64:
	case NPU_DTYPE_U64:
		return 8;
	default:
		return 0;
	}
}

NPU_INLINE bool npu_element_is_float(u32 dtype)
{
	return dtype == NPU_DTYPE_F16 || dtype == NPU_DTYPE_BF16 || dtype == NPU_DTYPE_F32;
}

/* Check a tensor's own fields, and measure it from its offset. On failure, *reason says why. */
int npu_operand_bytes(const struct npu_cmd_tensor *tensor, u64 *bytes, const char **reason);

/* Check one command, all header->size bytes of which are readable. */
int npu_command_check(const struct npu_cmd_header *header, struct npu_command_needs *needs,
		      struct npu_refusal *why);

/* Returns 0, -EINVAL, -EOPNOTSUPP or -E2BIG. Only a program that passed may run. */
int npu_program_validate(struct npu_program *program, struct npu_refusal *why);

/*
 * May @slot be bound to @size bytes of 16-byte aligned memory, from @offset on? Returns 0, -ERANGE,
 * -EACCES or, for a misaligned offset, -EINVAL.
 */
int npu_program_check_binding(const struct npu_program *program, u32 slot, u64 size, u64 offset,
			      bool writable);

/* Bit i is set if the engine runs opcode i. */
u64 npu_program_opcodes(void);

#endif
