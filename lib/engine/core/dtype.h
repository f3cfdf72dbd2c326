/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The table of element types. */
#ifndef NPU_ENGINE_DTYPE_H
#define NPU_ENGINE_DTYPE_H

#include "env.h"

enum npu_element_kind {
	NPU_ELEMENT_UNKNOWN,
	/* The types that are computed with as f32. */
	NPU_ELEMENT_FLOAT,
	NPU_ELEMENT_DOUBLE,
	NPU_ELEMENT_SIGNED,
	NPU_ELEMENT_UNSIGNED,
};

/* The columns: the type, its name, its bytes, its kind, and the command set that it came with. */
#define NPU_DTYPES(ROW) \
	ROW(NPU_DTYPE_F16, "f16", 2, NPU_ELEMENT_FLOAT, 1) \
	ROW(NPU_DTYPE_BF16, "bf16", 2, NPU_ELEMENT_FLOAT, 1) \
	ROW(NPU_DTYPE_F32, "f32", 4, NPU_ELEMENT_FLOAT, 1) \
	ROW(NPU_DTYPE_F64, "f64", 8, NPU_ELEMENT_DOUBLE, 1) \
	ROW(NPU_DTYPE_I8, "i8", 1, NPU_ELEMENT_SIGNED, 1) \
	ROW(NPU_DTYPE_U8, "u8", 1, NPU_ELEMENT_UNSIGNED, 1) \
	ROW(NPU_DTYPE_I16, "i16", 2, NPU_ELEMENT_SIGNED, 1) \
	ROW(NPU_DTYPE_U16, "u16", 2, NPU_ELEMENT_UNSIGNED, 1) \
	ROW(NPU_DTYPE_I32, "i32", 4, NPU_ELEMENT_SIGNED, 1) \
	ROW(NPU_DTYPE_U32, "u32", 4, NPU_ELEMENT_UNSIGNED, 1) \
	ROW(NPU_DTYPE_I64, "i64", 8, NPU_ELEMENT_SIGNED, 1) \
	ROW(NPU_DTYPE_U64, "u64", 8, NPU_ELEMENT_UNSIGNED, 1)

/* A set of types has one bit for each. */
#define NPU_TYPE_BITS		32
#define NPU_TYPE(name)		(1U << NPU_DTYPE_##name)
#define NPU_FLOATS		(NPU_TYPE(F16) | NPU_TYPE(BF16) | NPU_TYPE(F32))
#define NPU_INDICES		(NPU_TYPE(I32) | NPU_TYPE(I64))
#define NPU_INTEGERS		(NPU_INDICES | NPU_TYPE(I8) | NPU_TYPE(U8) | NPU_TYPE(I16) | \
				 NPU_TYPE(U16) | NPU_TYPE(U32) | NPU_TYPE(U64))
#define NPU_ANY_TYPE		(~NPU_TYPE(NONE))

struct npu_element {
	const char *name;
	u8 size;
	u8 kind;
	u8 since;
};

#define NPU_DTYPE_ENTRY(dtype, ...) [dtype] = { __VA_ARGS__ },
#define NPU_DTYPE_CASE(dtype, ...) case dtype:

/* A type's row, which is all zero for an unknown type. It is a constant if @dtype is. */
NPU_INLINE const struct npu_element *npu_element_find(u32 dtype)
{
	static const struct npu_element elements[] = { NPU_DTYPES(NPU_DTYPE_ENTRY) };

	_Static_assert(ARRAY_SIZE(elements) <= NPU_TYPE_BITS, "a set must hold every type");
	switch ((enum npu_cmd_dtype)dtype) {
	NPU_DTYPES(NPU_DTYPE_CASE)
		return &elements[dtype];
	case NPU_DTYPE_NONE:
		break;
	}
	return &elements[NPU_DTYPE_NONE];
}

/* The bytes of one element, or 0 for an unknown type. */
NPU_INLINE u32 npu_element_size(u32 dtype)
{
	return npu_element_find(dtype)->size;
}

NPU_INLINE bool npu_element_is_float(u32 dtype)
{
	return npu_element_find(dtype)->kind == NPU_ELEMENT_FLOAT;
}

NPU_INLINE bool npu_element_is_signed(u32 dtype)
{
	return npu_element_find(dtype)->kind == NPU_ELEMENT_SIGNED;
}

NPU_INLINE bool npu_element_is_integer(u32 dtype)
{
	return npu_element_is_signed(dtype) ||
	       npu_element_find(dtype)->kind == NPU_ELEMENT_UNSIGNED;
}

#endif
