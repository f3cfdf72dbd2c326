// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "row.h"

/* Single stores stall a vector load of the same bytes, so many are made before the first load. */
#define GATHERED 64U

NPU_INLINE void load_row(u32 dtype, float *to, const u8 *from, u64 stride, u64 count)
{
	const u64 size = npu_element_size(dtype);
	u8 packed[GATHERED * sizeof(u16) + sizeof(vf)];
	u64 i = 0;

	for (; stride == size && i + VF_LANES <= count; i += VF_LANES)
		vf_store(to + i, vf_load_as(dtype, from + i * size));
	if (!stride && count) {
		vf all = dtype == NPU_DTYPE_F32 ?
				 (vf)(*(const u32 *)from | (vu) {}) :
				 vf_load_as(dtype, (vh[]) { *(const u16 *)from | (vh) {} });

		for (; i < count; i += VF_LANES)
			vf_store(to + i,
				 (vf)((vi)all & vi_first((s32)npu_min(count - i, VF_LANES))));
	}
	while (i < count) {
		u64 length = npu_min(count - i, GATHERED),
		    last = (length - 1) / VF_LANES * VF_LANES;
		u8 *into = dtype == NPU_DTYPE_F32 ? (u8 *)(to + i) : packed;

		vf_store(into + last * size, (vf) {});
		_Pragma("GCC unroll 4")
		for (u64 j = 0; j < length; j++)
			__builtin_memcpy(into + j * size, from + (i + j) * stride, size);
		for (u64 j = 0; dtype != NPU_DTYPE_F32 && j < length; j += VF_LANES)
			vf_store(to + i + j, vf_load_as(dtype, packed + j * size));
		i += last + VF_LANES;
	}
	for (; i % 16; i += VF_LANES)
		vf_store(to + i, (vf) {});
}

void npu_row_load(void *to, const u8 *from, u32 dtype, u64 stride, u64 count)
{
	npu_call_with_float_type(load_row, dtype, to, from, stride, count);
}

NPU_INLINE void store_row(u32 dtype, u8 *to, u64 stride, const float *from, u64 count)
{
	const u64 size = npu_element_size(dtype);
	u64 i = 0;

	if (stride == size)
		for (; i + VF_LANES <= count; i += VF_LANES)
			vf_store_as(dtype, to + i * size, vf_load(from + i));
	for (; i < count; i += GATHERED) {
		u64 length = npu_min(count - i, GATHERED);
		u8 packed[GATHERED * sizeof(u16)];
		const u8 *source = dtype == NPU_DTYPE_F32 ? (const u8 *)(from + i) : packed;

		for (u64 j = 0; dtype != NPU_DTYPE_F32 && j < length; j += VF_LANES)
			vf_store_as(dtype, packed + j * size, vf_load(from + i + j));
		_Pragma("GCC unroll 4")
		for (u64 j = 0; j < length; j++)
			__builtin_memcpy(to + (i + j) * stride, source + j * size, size);
	}
}

void npu_row_store(u8 *to, u32 dtype, u64 stride, const void *from, u64 count)
{
	npu_call_with_float_type(store_row, dtype, to, stride, from, count);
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
