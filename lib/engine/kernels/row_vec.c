// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "row.h"

NPU_INLINE void load_row(float *to, const u8 *from, u32 dtype, u64 stride, u64 count)
{
	const u64 size = npu_element_size(dtype);
	u64 i = 0;

	if (stride == size)
		for (; i + VF_LANES <= count; i += VF_LANES)
			vf_store(to + i, vf_load_as(dtype, from + i * size));
	for (; i < count; i += VF_LANES) {
		u64 lanes = npu_min(count - i, VF_LANES);
		u8 packed[sizeof(vf)] = {};

		for (u64 lane = 0; lane < lanes; lane++)
			__builtin_memcpy(packed + lane * size, from + (i + lane) * stride, size);
		vf_store(to + i, vf_load_as(dtype, packed));
		/* A broadcast row repeats its first vector. */
		if (!stride)
			for (; i + 2ULL * VF_LANES <= count; i += VF_LANES)
				vf_store(to + i + VF_LANES, vf_load(to));
	}
	for (; i % 16; i += VF_LANES)
		vf_store(to + i, (vf) {});
}

void npu_row_load(void *to, const u8 *from, u32 dtype, u64 stride, u64 count)
{
	if (dtype == NPU_DTYPE_F32)
		load_row(to, from, NPU_DTYPE_F32, stride, count);
	else if (dtype == NPU_DTYPE_F16)
		load_row(to, from, NPU_DTYPE_F16, stride, count);
	else
		load_row(to, from, NPU_DTYPE_BF16, stride, count);
}

NPU_INLINE void store_row(u8 *to, u32 dtype, u64 stride, const float *from, u64 count)
{
	const u64 size = npu_element_size(dtype);
	u64 i = 0;

	if (stride == size)
		for (; i + VF_LANES <= count; i += VF_LANES)
			vf_store_as(dtype, to + i * size, vf_load(from + i));
	for (; i < count; i += VF_LANES) {
		u64 lanes = npu_min(count - i, VF_LANES);
		u8 packed[sizeof(vf)];

		vf_store_as(dtype, packed, vf_load(from + i));
		for (u64 lane = 0; lane < lanes; lane++)
			__builtin_memcpy(to + (i + lane) * stride, packed + lane * size, size);
	}
}

void npu_row_store(u8 *to, u32 dtype, u64 stride, const void *from, u64 count)
{
	if (dtype == NPU_DTYPE_F32)
		store_row(to, NPU_DTYPE_F32, stride, from, count);
	else if (dtype == NPU_DTYPE_F16)
		store_row(to, NPU_DTYPE_F16, stride, from, count);
	else
		store_row(to, NPU_DTYPE_BF16, stride, from, count);
}

float npu_scalar_load(const struct npu_plan *plan, const struct npu_cmd_scalar *scalar,
		      float fallback)
{
	const u8 *from;
	float row[16];
	double wide;

	if (scalar->kind == NPU_SCALAR_DEFAULT)
		return fallback;
	if (scalar->kind == NPU_SCALAR_IMMEDIATE) {
		__builtin_memcpy(row, &scalar->value, sizeof(float));
		return row[0];
	}
	from = (const u8 *)plan->slots[scalar->slot] + scalar->offset;
	if (scalar->dtype == NPU_DTYPE_F64) {
		__builtin_memcpy(&wide, from, sizeof(wide));
		return (float)wide;
	}
	npu_row_load(row, from, scalar->dtype, 0, 1);
	return row[0];
}
