/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The macros that a command's description is written with. Define NPU_COMMAND as the command's
 * struct, and give each member but the header a row, in the order in which a dump should show them.
 * docs/engine.md has an example.
 */
#ifndef NPU_ENGINE_DESCRIBE_H
#define NPU_ENGINE_DESCRIBE_H

#include "check.h"

#define NPU_AT(member) offsetof(NPU_COMMAND, member)

/* This is 0, and does not compile unless @condition holds. */
#define NPU_REQUIRE(condition, message) \
	(0 * sizeof(struct { _Static_assert(condition, message); int unused; }))

#define NPU_MEMBER_SIZE(member) sizeof(((NPU_COMMAND *)0)->member)

#define NPU_FIELD(member, field_kind, type, ...) { \
	.name = #member, \
	.offset = NPU_AT(member), \
	.size = sizeof(type) + NPU_REQUIRE(NPU_MEMBER_SIZE(member) == sizeof(type), \
					   #member " has the wrong size for its kind"), \
	.kind = field_kind, \
	__VA_ARGS__ \
}

#define NPU_TENSOR_FIELD(member, set, ...) \
	NPU_FIELD(member, NPU_FIELD_TENSOR, struct npu_cmd_tensor, .types = set, __VA_ARGS__)

/* A tensor, the set of types that it may have, and any of the rules below. */
#define NPU_INPUT(member, set, ...)	NPU_TENSOR_FIELD(member, set, .read = true, __VA_ARGS__)
#define NPU_OUTPUT(member, set, ...)	NPU_TENSOR_FIELD(member, set, .written = true, __VA_ARGS__)

#define NPU_OPTIONAL			.optional = true
#define NPU_ANY_LAYOUT			.tiled = true
/* The command writes only a part of this output, or reads it first. */
#define NPU_UPDATED			.read = true
#define NPU_INPUT_IF(test)		.is_input = (test)
#define NPU_TYPE_OF(other)		.type_of = NPU_AT(other)
#define NPU_DIMS_OF(other)		.shape = NPU_SHAPE_SAME, .related = NPU_AT(other)
#define NPU_BROADCASTS_TO(other)	.shape = NPU_SHAPE_BROADCASTS, .related = NPU_AT(other)
#define NPU_REDUCES(other, along) \
	.shape = NPU_SHAPE_REDUCED, .related = NPU_AT(other), .axes = NPU_AT(along)
#define NPU_INDEXED_LIKE(other, along) \
	.indexed = true, .shape = NPU_SHAPE_RESIZED, .related = NPU_AT(other), .axes = NPU_AT(along)
#define NPU_MAY_BE(out)			.alias = NPU_ALIAS_EXACT, .output = NPU_AT(out)
#define NPU_MAY_START_AT(out, test) \
	.alias = NPU_ALIAS_ORIGIN, .output = NPU_AT(out), .may_alias = (test)
#define NPU_RULE(function)		.rule = (function)

/* The other kinds of field, which &enum npu_field_kind explains. */
#define NPU_SCALAR(member) \
	NPU_FIELD(member, NPU_FIELD_SCALAR, struct npu_cmd_scalar, .read = true, \
		  .types = NPU_FLOATS | NPU_TYPE(F64))
#define NPU_FUNC(member)		NPU_FIELD(member, NPU_FIELD_FUNC, u32)
#define NPU_ACTIVATION_FUNC(member)	NPU_FIELD(member, NPU_FIELD_FUNC, u32, .activation = true)
#define NPU_FLAGS(member, list)		NPU_FIELD(member, NPU_FIELD_FLAGS, u32, .choices = (list))
#define NPU_CHOICE(member, list)	NPU_FIELD(member, NPU_FIELD_CHOICE, u32, .choices = (list))
#define NPU_AXIS(member, of)		NPU_FIELD(member, NPU_FIELD_AXIS, u32, .related = NPU_AT(of))
#define NPU_AXES(member, of)		NPU_FIELD(member, NPU_FIELD_AXES, u32, .related = NPU_AT(of))
#define NPU_PER_DIM(member, of) \
	NPU_FIELD(member, NPU_FIELD_PER_DIM, s64[NPU_CMD_MAX_RANK], .related = NPU_AT(of))
#define NPU_ELEMENT(member, of) \
	NPU_FIELD(member, NPU_FIELD_ELEMENT, u64, .related = NPU_AT(of))
#define NPU_NUMBER(member, type)	NPU_FIELD(member, NPU_FIELD_NUMBER, type)
#define NPU_PADDING(member)		NPU_FIELD(member, NPU_FIELD_PADDING, u32)

/* The first members of a &struct npu_op. */
#define NPU_DESCRIPTION(op_name, version, table) \
	.name = (op_name), \
	.since = (version), \
	.size = sizeof(NPU_COMMAND) + \
		NPU_REQUIRE(sizeof(NPU_COMMAND) % sizeof(u64) == 0, "the size must align the next"), \
	.fields = (table), \
	.nr_fields = ARRAY_SIZE(table) + \
		     NPU_REQUIRE(ARRAY_SIZE(table) <= NPU_COMMAND_FIELDS, "too many fields")

#endif
