// SPDX-License-Identifier: MIT

#include <stddef.h>
#include <stdint.h>

#include "footprint.h"

static bool has_elements(const struct npu_cmd_tensor *tensor)
{
	return npu_operand_present(tensor) && npu_operand_elements(tensor);
}

bool npu_footprint_is_empty(const struct npu_cmd_header *command)
{
	const struct npu_op *op = npu_op_find(command->opcode);

	for (const struct npu_field *field = op->fields; field < op->fields + op->nr_fields; field++)
		if (field->kind == NPU_FIELD_TENSOR && npu_field_written(field, command) &&
		    has_elements(npu_field_at(command, field->offset)))
			return false;
	return true;
}

static void leave_out_cropped(const struct npu_cmd_pad *pad, struct npu_cmd_tensor *src)
{
	for (u32 i = 0; i < src->rank; i++) {
		u64 cropped = pad->before[i] < 0 ? -(u64)pad->before[i] : 0;
		u64 added = pad->before[i] > 0 ? pad->before[i] : 0;
		u64 room = pad->dst.dims[i] - npu_min(added, pad->dst.dims[i]);

		cropped = npu_min(cropped, src->dims[i]);
		src->offset += cropped * npu_operand_stride(src, i) * npu_element_size(src->dtype);
		src->dims[i] = npu_min(src->dims[i] - cropped, room);
	}
}

/* The command set promises in two places that an input is not read, which no description says. */
static void leave_out_unread(const struct npu_cmd_header *command, u32 offset,
			     struct npu_cmd_tensor *tensor)
{
	const struct npu_cmd_matmul *matmul = (const void *)command;

	if (command->opcode == NPU_OP_PAD && offset == offsetof(struct npu_cmd_pad, src))
		leave_out_cropped((const void *)command, tensor);
	if (command->opcode == NPU_OP_MATMUL && offset == offsetof(struct npu_cmd_matmul, residual) &&
	    matmul->beta.kind == NPU_SCALAR_IMMEDIATE && !(matmul->beta.value & INT32_MAX))
		tensor->dtype = NPU_DTYPE_NONE;
}

bool npu_footprint_get(const struct npu_cmd_header *command, const struct npu_field *field,
		       struct npu_cmd_tensor *tensor)
{
	const struct npu_cmd_scalar *scalar = npu_field_at(command, field->offset);
	const struct npu_cmd_tensor *given = npu_field_at(command, field->offset);

	if (field->kind == NPU_FIELD_SCALAR && scalar->kind == NPU_SCALAR_TENSOR) {
		*tensor = (struct npu_cmd_tensor){ .slot = scalar->slot, .dtype = scalar->dtype,
						   .offset = scalar->offset };
		return true;
	}
	if (field->kind != NPU_FIELD_TENSOR || !npu_operand_present(given))
		return false;
	*tensor = *given;
	leave_out_unread(command, field->offset, tensor);
	return has_elements(tensor);
}
