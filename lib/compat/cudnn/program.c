// SPDX-License-Identifier: MIT

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

struct cudnn_program *program_create(size_t max_operands)
{
	struct cudnn_program *program =
		calloc(1, sizeof(*program) + max_operands * sizeof(*program->operands));

	if (program)
		program->references = 1;
	return program;
}

void program_put(struct cudnn_program *program)
{
	if (!program || --program->references)
		return;
	npu_cmdbuf_release(program->cmdbuf);
	free(program);
}

int program_add_operand(struct cudnn_program *program, const struct npu_tensor *tensor,
			uint64_t alignment, bool by_value)
{
	struct cudnn_operand *operand = program->operands, *end = operand + program->nr_operands;

	while (operand < end && operand->id != (int64_t)tensor->id)
		operand++;
	if (operand == end) {
		program->nr_operands++;
		operand->id = (int64_t)tensor->id;
		operand->tensor = *tensor;
		npu_tensor_bytes(tensor, &operand->bytes);
	}
	/* libnpu checks this too, but not for a tensor of which it only sees views. */
	if (memcmp(&operand->tensor, tensor, offsetof(struct npu_tensor, offset)))
		return front_fail(-EINVAL, "CUDNN_ATTR_TENSOR_UNIQUE_ID %" PRId64
				  " is given to two different tensors", operand->id);
	if (alignment > operand->alignment)
		operand->alignment = alignment;
	operand->by_value |= by_value;
	return 0;
}
