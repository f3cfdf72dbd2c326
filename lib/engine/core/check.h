/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checking one command. This is integer-only, so the kernel needs no FPU section for it. */
#ifndef NPU_ENGINE_CHECK_H
#define NPU_ENGINE_CHECK_H

#include "func.h"
#include "refusal.h"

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
	struct npu_access accesses[NPU_COMMAND_FIELDS];
};

/*
 * Check a command, all header->size bytes of which are readable, for a device that runs @cmdset.
 * Returns 0, -EINVAL, -EOPNOTSUPP or -E2BIG.
 */
int npu_command_check(const struct npu_cmd_header *header, struct npu_cmdset cmdset,
		      struct npu_command_needs *needs, struct npu_refusal *why);

/* Check only the shape rule of one tensor, for a caller who is about to reshape it. */
int npu_command_check_shape(const struct npu_cmd_header *header, const struct npu_field *field,
			    struct npu_refusal *why);

/*
 * These check a tensor on its own, and set only the reason and the numbers of a refusal. The first
 * takes the members that the second relies on, at their widths in libnpu's API. The second calls
 * it, and measures the tensor from its offset.
 */
int npu_operand_check_form(u32 dtype, u32 layout, u32 rank, u64 offset, struct npu_refusal *why);
int npu_operand_measure(const struct npu_cmd_tensor *tensor, u64 *bytes, struct npu_refusal *why);

/* The rest is for a command's own checks, which name a field by its address in the command. */
struct npu_check {
	struct npu_cmdset cmdset;
	struct npu_command_needs *needs;
	struct npu_refusal *why;
};

/* Refuse the command because of @member, and return @error. &struct npu_refusal explains @reason. */
int npu_refuse(struct npu_check *check, int error, const void *member, const char *reason);

/* Refuse the command if the device is older than @since, when this use of @member was allowed. */
int npu_check_since(struct npu_check *check, u32 since, const void *member);

/* Apply an &enum npu_shape_rule that holds only in some cases. An absent @tensor passes. */
int npu_check_shape(struct npu_check *check, const struct npu_cmd_tensor *tensor,
		    enum npu_shape_rule rule, const struct npu_cmd_tensor *other, u32 axes);

#endif
