/* SPDX-License-Identifier: MIT */
/* The memory that a command touches, from its description. Nothing here needs the lock. */
#ifndef NPU_LIB_SANITIZE_FOOTPRINT_H
#define NPU_LIB_SANITIZE_FOOTPRINT_H

#include "engine/engine.h"

/* A command whose outputs are all empty does nothing, and so reads nothing either. */
bool npu_footprint_is_empty(const struct npu_cmd_header *command);

/*
 * Describe the elements that @command touches through @field, a scalar as a tensor of rank 0.
 * Returns false if there are none.
 */
bool npu_footprint_get(const struct npu_cmd_header *command, const struct npu_field *field,
		       struct npu_cmd_tensor *tensor);

static inline const struct npu_cmd_header *npu_command_next(const struct npu_cmd_header *command)
{
	return npu_field_at(command, command->size);
}

#endif
