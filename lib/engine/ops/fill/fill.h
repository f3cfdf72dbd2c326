/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_FILL_H
#define NPU_ENGINE_FILL_H

#include "engine/core/op.h"

/* Check that @value is the bits of one element of @tensor, which has been checked. */
static inline int npu_check_fill_value(struct npu_check *check, u64 value,
				       const struct npu_cmd_tensor *tensor)
{
	u32 size = npu_element_size(tensor->dtype);

	if (size < sizeof(value) && value >> 8 * size)
		return npu_refuse(check, -EINVAL, "value", "has more bits than an element");
	return 0;
}

#endif
