/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The description of one field of a command. Each command has a table of these, written with the
 * macros of describe.h. The validator, libnpu's recorder, "npu dump" and the fuzzer all read it.
 */
#ifndef NPU_ENGINE_FIELD_H
#define NPU_ENGINE_FIELD_H

#include "env.h"

/* The most fields in a command. Arrays with an entry for each operand have this size. */
#define NPU_COMMAND_FIELDS 16

struct npu_check;

enum npu_field_kind {
	NPU_FIELD_TENSOR,
	NPU_FIELD_SCALAR,
	/* An &enum npu_cmd_func. */
	NPU_FIELD_FUNC,
	/* Any combination of the field's choices, or exactly one of them. */
	NPU_FIELD_FLAGS,
	NPU_FIELD_CHOICE,
	/* The number of one dim of the related tensor, or a mask of its dims. */
	NPU_FIELD_AXIS,
	NPU_FIELD_AXES,
	/* An s64 for each dim of the related tensor. */
	NPU_FIELD_PER_DIM,
	/* The bits of one element of the related tensor. */
	NPU_FIELD_ELEMENT,
	/* Any number. Only the command's own check looks at it. */
	NPU_FIELD_NUMBER,
	NPU_FIELD_PADDING,
};

/* How the dims of a tensor follow from those of the related one. */
enum npu_shape_rule {
	NPU_SHAPE_FREE,
	NPU_SHAPE_SAME,
	NPU_SHAPE_BROADCASTS,
	/* The same dims, but with 1 on the axes that a field of the command names. */
	NPU_SHAPE_REDUCED,
	/* The same dims, but with any extent on those axes. */
	NPU_SHAPE_RESIZED,
};

/* How an input may share its memory with an output. */
enum npu_alias {
	NPU_ALIAS_NEVER,
	/* The two may be the very same tensor. */
	NPU_ALIAS_EXACT,
	/* They may have the same address and strides, but other dims. */
	NPU_ALIAS_ORIGIN,
};

/* A flag or an enumerator, with the command set that it came with. A list ends with no name. */
struct npu_choice {
	const char *name;
	u32 value;
	u32 since;
};

/* A field names another field by its offset in the command. 0, the header's offset, means none. */
struct npu_field {
	const char *name;
	u16 offset;
	u16 size;
	u8 kind;
	/* The field is a function, and must be one that a matmul allows as its activation. */
	bool activation;
	u16 related;

	/* These are for tensors and scalars: the set of allowed types, and how it is used. */
	u32 types;
	bool read;
	bool written;
	bool optional;
	bool tiled;
	/* Indices in another operand decide which of its elements are touched. */
	bool indexed;
	/* The tensor whose type this one must have. */
	u16 type_of;
	u8 shape;
	/* For the rules that name axes: the field with an axis or a mask of axes. */
	u16 axes;
	/* The output that this input may share its memory with, unless @may_alias returns false. */
	u16 output;
	u8 alias;
	bool (*may_alias)(const void *command);
	/* If this returns true, the command reads the tensor instead of writing it. */
	bool (*is_input)(const void *command);

	const struct npu_choice *choices;
	/* A rule of the command's own, for when it must be checked before those of later fields. */
	int (*rule)(struct npu_check *check, const void *command);
};

NPU_INLINE const void *npu_field_at(const void *command, u32 offset)
{
	return (const u8 *)command + offset;
}

/* The value of a field that is a u32 or a u64. */
NPU_INLINE u64 npu_field_number(const struct npu_field *field, const void *command)
{
	const void *value = npu_field_at(command, field->offset);

	return field->size == sizeof(u64) ? *(const u64 *)value : *(const u32 *)value;
}

NPU_INLINE bool npu_field_written(const struct npu_field *field, const void *command)
{
	return field->written && !(field->is_input && field->is_input(command));
}

NPU_INLINE bool npu_field_read(const struct npu_field *field, const void *command)
{
	return field->read || !npu_field_written(field, command);
}

#endif
