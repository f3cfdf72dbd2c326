/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Rows of dense f32: to and from any float type and stride, and functions. For *_vec.c only. */
#ifndef NPU_ENGINE_ROW_H
#define NPU_ENGINE_ROW_H

#include "engine/simd/vec.h"

#define npu_row_load	NPU_VEC_NAME(npu_row_load)
#define npu_row_store	NPU_VEC_NAME(npu_row_store)
#define npu_row_apply	NPU_VEC_NAME(npu_row_apply)
#define npu_row_combine	NPU_VEC_NAME(npu_row_combine)
#define npu_row_scale	NPU_VEC_NAME(npu_row_scale)
#define npu_scalar_load	NPU_VEC_NAME(npu_scalar_load)

/*
 * @stride is in bytes. The tensor is touched at exactly @count elements; the f32 side has room for
 * @count rounded up to 16, and a load writes zeros there.
 */
void npu_row_load(void *to, const u8 *from, u32 dtype, u64 stride, u64 count);
void npu_row_store(u8 *to, u32 dtype, u64 stride, const void *from, u64 count);

/*
 * In place on dense f32, with room for @count rounded up to 16, which may be overwritten. @func is
 * an &enum npu_cmd_func of one operand to apply, or of two to combine with.
 */
void npu_row_apply(u32 func, float *row, u64 count);
void npu_row_combine(u32 func, float *row, const float *other, u64 count);
void npu_row_scale(float *row, float factor, u64 count);

float npu_scalar_load(const struct npu_plan *plan, const struct npu_cmd_scalar *scalar,
		      float fallback);

#endif
