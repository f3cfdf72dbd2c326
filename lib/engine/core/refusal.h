/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Why a command was refused, and that reason as text. */
#ifndef NPU_ENGINE_REFUSAL_H
#define NPU_ENGINE_REFUSAL_H

#include "op.h"

/*
 * A refusal is put into words only when somebody asks for them. Its reason is a static string in
 * which braces stand for what the command holds:
 *
 *   {x}        the value of the field named x: a tensor's dims, such as "8x30", or a number
 *   {x.name}   the field's name
 *   {x.type}   the tensor's or scalar's type
 *   {x.types}  the types that the field allows, such as "f16, bf16 or f32"
 *   {0}, {1}   the refusal's first two numbers
 *   {dims}     its first @rank numbers, written as dims
 *
 * In place of a field's name, "this" means @field and "other" means @other.
 */
struct npu_refusal {
	/* The command's place in the buffer. */
	u32 command;
	/* NULL if the fault lies in the buffer or in the command's header. */
	const struct npu_op *op;
	/* The command. It must still be there when the text is made. */
	const void *data;
	/* The field at fault, if any, and the one that it was compared with. */
	const struct npu_field *field;
	const struct npu_field *other;
	const char *reason;
	u32 rank;
	u64 numbers[NPU_CMD_MAX_RANK];
};

/*
 * Write a line such as "matmul: a is 8x30 but b is 32x16", cut short if @size is too small, and a
 * NUL. @prefix takes the place of the command's name, unless it is NULL.
 */
void npu_refusal_text(const struct npu_refusal *why, const char *prefix, char *text, size_t size);

static inline int npu_refusal_set(struct npu_refusal *why, int error, const char *reason, u64 first,
				  u64 second)
{
	why->reason = reason;
	why->numbers[0] = first;
	why->numbers[1] = second;
	return error;
}

#endif
