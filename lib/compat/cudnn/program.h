/* SPDX-License-Identifier: MIT */
/* A program is what an operation graph compiles to: a command buffer, and the tensors it binds. */
#ifndef NPU_CUDNN_PROGRAM_H
#define NPU_CUDNN_PROGRAM_H

#include <stdatomic.h>

#include "front.h"

/* A tensor of the graph that is not virtual, so each variant pack gives its address. */
struct cudnn_operand {
	int64_t id;
	struct npu_tensor tensor;
	uint64_t bytes;
	uint64_t alignment;
	/* It is one element, which may be in the program's memory instead of the device's. */
	bool by_value;
};

struct cudnn_program {
	atomic_uint references;
	struct npu_cmdbuf *cmdbuf;
	uint64_t workspace_size;
	uint32_t nr_operands;
	struct cudnn_operand operands[];
};

/* Returns an empty program with one reference, or NULL if memory has run out. */
struct cudnn_program *program_create(size_t max_operands);
void program_put(struct cudnn_program *program);

/* Note a use of the bound tensor @tensor. All uses of one id must describe the same tensor. */
int program_add_operand(struct cudnn_program *program, const struct npu_tensor *tensor,
			uint64_t alignment, bool by_value);

#endif
