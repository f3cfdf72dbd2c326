/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Moving elements of any float type and stride to and from dense f32. For *_vec.c only. */
#ifndef NPU_ENGINE_ROW_H
#define NPU_ENGINE_ROW_H

#include "vec.h"

#define npu_row_load	NPU_VEC_NAME(npu_row_load)
#define npu_row_store	NPU_VEC_NAME(npu_row_store)
#define npu_scalar_load	NPU_VEC_NAME(npu_scalar_load)

/*
 * @stride is in bytes. The tensor is touched at exactly @count elements; the f32 side has room for
 * @count rounded up to 16, and a load writes zeros there.
 */
void npu_row_load(float *to, const u8 *from, u32 dtype, u64 stride, u64 count);
void npu_row_store(u8 *to, u32 dtype, u64 stride, const float *from, u64 count);

float npu_scalar_load(const struct npu_plan *plan, const struct npu_cmd_scalar *scalar,
		      float fallback);

#endif
