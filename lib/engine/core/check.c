// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Checking a command against its description, in three steps. First each field is checked on its
 * own, which also yields the memory that the command reaches. Then come the rules that relate two
 * fields, which may now trust every rank and dim. Last comes the command's own check.
 */

#include "check.h"

static const struct npu_field *field_of(const struct npu_check *check, const void *member)
{
	return npu_op_field(check->why->op, (const u8 *)member - (const u8 *)check->why->data);
}

int npu_refuse(struct npu_check *check, int error, const void *member, const char *reason)
{
	check->why->field = field_of(check, member);
	check->why->reason = reason;
	return error;
}

static int refuse_pair(struct npu_check *check, const void *member, const void *other,
		       const char *reason)
{
	check->why->other = field_of(check, other);
	return npu_refuse(check, -EINVAL, member, reason);
}

int npu_check_since(struct npu_check *check, u32 since, const void *member)
{
	if (since <= check->cmdset.version)
		return 0;
	check->why->field = field_of(check, member);
	return npu_refusal_set(check->why, -EOPNOTSUPP,
			       "this use of {this.name} needs command set {0}, but the device runs {1}",
			       since, check->cmdset.version);
}

/* Each dim must step over all that the dims with no larger stride reach. */
static bool overlaps_itself(const struct npu_cmd_tensor *t)
{
	u32 rank = npu_operand_strided_rank(t);
	u64 block = npu_operand_block(t);

	for (u32 i = 0; i < rank; i++) {
		u64 inner = block;

		if (t->dims[i] == 1)
			continue;
		for (u32 j = 0; j < rank; j++)
			if (j != i && t->strides[j] <= t->strides[i])
				inner += (t->dims[j] - 1) * t->strides[j];
		if (t->strides[i] < inner)
			return true;
	}
	return false;
}

static bool all_zero(const struct npu_cmd_tensor *t)
{
	u64 bits = t->slot | t->layout | t->rank | t->pad[0] | t->pad[1] | t->pad[2] | t->offset;

	for (u32 i = 0; i < NPU_CMD_MAX_RANK; i++)
		bits |= t->dims[i] | t->strides[i];
	return !bits;
}

/* This is called at most once for each field, so the array cannot overflow. */
static void add_access(struct npu_check *check, u16 slot, u32 dtype, u64 offset, u64 bytes,
		       bool written)
{
	check->needs->accesses[check->needs->nr_accesses++] = (struct npu_access){
		.begin = offset,
		.end = offset + bytes,
		.slot = slot,
		.align = npu_element_size(dtype),
		.written = written,
	};
}

/* @dtype is known. */
static int check_type(struct npu_check *check, const struct npu_field *field, const void *member,
		      u32 dtype)
{
	if (!(field->types >> dtype & 1))
		return npu_refuse(check, -EOPNOTSUPP, member,
				  "{this.name} must be {this.types}, but is {this.type}");
	return npu_check_since(check, npu_element_find(dtype)->since, member);
}

static int check_tensor(struct npu_check *check, const struct npu_field *field,
			const struct npu_cmd_tensor *t)
{
	bool written = npu_field_written(field, check->why->data);
	u64 bytes;
	int ret;

	if (!npu_operand_present(t)) {
		if (!field->optional)
			return npu_refuse(check, -EINVAL, t, "{this.name} is missing");
		if (!all_zero(t))
			return npu_refuse(check, -EINVAL, t,
					  "{this.name} has no type, yet is not all zero");
		return 0;
	}
	ret = npu_operand_measure(t, &bytes, check->why) ?: check_type(check, field, t, t->dtype);
	if (ret)
		return ret;
	if (!field->tiled && t->layout != NPU_LAYOUT_ND)
		return npu_refuse(check, -EOPNOTSUPP, t, "{this.name} must have the ND layout");
	if (t->layout != NPU_LAYOUT_ND && t->dtype == NPU_DTYPE_F32)
		ret = npu_check_since(check, 2, t);
	if (ret)
		return ret;
	if (!bytes)
		return 0;
	if (written && overlaps_itself(t))
		return npu_refuse(check, -EINVAL, t,
				  "{this.name} is an output that overlaps itself (it is {this}, {this.type})");
	if (written)
		check->needs->work = npu_max(check->needs->work, npu_operand_elements(t));
	add_access(check, t->slot, t->dtype, t->offset, bytes, written);
	return 0;
}

static int check_scalar(struct npu_check *check, const struct npu_field *field,
			const struct npu_cmd_scalar *s)
{
	u32 size = npu_element_size(s->dtype);
	int ret;

	if (s->kind > NPU_SCALAR_TENSOR)
		return npu_refuse(check, -EINVAL, s, "{this.name} has no known kind");
	if ((s->kind != NPU_SCALAR_IMMEDIATE && s->value) ||
	    (s->kind != NPU_SCALAR_TENSOR && (s->slot || s->dtype || s->offset)))
		return npu_refuse(check, -EINVAL, s,
				  "{this.name} sets a field that its kind does not use");
	if (s->kind != NPU_SCALAR_TENSOR)
		return 0;
	ret = npu_operand_check_form(s->dtype, NPU_LAYOUT_ND, 0, s->offset, check->why) ?:
	      check_type(check, field, s, s->dtype);
	if (ret)
		return ret;
	if (s->offset > NPU_LIMIT_EXTENT - size)
		return npu_refuse(check, -E2BIG, s, "{this.name} has an offset beyond 2^48");
	add_access(check, s->slot, s->dtype, s->offset, size, false);
	return 0;
}

static int check_func(struct npu_check *check, const struct npu_field *field, const u32 *func)
{
	const struct npu_function *function = npu_func_find(*func);

	if (!function)
		return npu_refuse(check, -EINVAL, func, "{this.name} {this} is unknown");
	if (field->activation && !(function->traits & NPU_ACTIVATION))
		return npu_refuse(check, -EINVAL, func,
				  "{this.name} {this} is no function of one operand that a matmul can apply");
	return npu_check_since(check, function->since, func);
}

static int check_flags(struct npu_check *check, const struct npu_field *field, const u32 *flags)
{
	u32 known = 0, since = 0;

	for (const struct npu_choice *flag = field->choices; flag->name; flag++) {
		known |= flag->value;
		if (*flags & flag->value)
			since = npu_max(since, flag->since);
	}
	if (*flags & ~known)
		return npu_refuse(check, -EINVAL, flags,
				  "{this.name} is {this}, which has an unknown bit");
	return npu_check_since(check, since, flags);
}

static int check_choice(struct npu_check *check, const struct npu_field *field, const u32 *value)
{
	for (const struct npu_choice *choice = field->choices; choice->name; choice++)
		if (*value == choice->value)
			return npu_check_since(check, choice->since, value);
	return npu_refuse(check, -EINVAL, value, "{this.name} {this} is unknown");
}

static int check_alone(struct npu_check *check, const struct npu_field *field)
{
	const void *member = npu_field_at(check->why->data, field->offset);

	switch (field->kind) {
	case NPU_FIELD_TENSOR:
		return check_tensor(check, field, member);
	case NPU_FIELD_SCALAR:
		return check_scalar(check, field, member);
	case NPU_FIELD_FUNC:
		return check_func(check, field, member);
	case NPU_FIELD_FLAGS:
		return check_flags(check, field, member);
	case NPU_FIELD_CHOICE:
		return check_choice(check, field, member);
	case NPU_FIELD_PADDING:
		if (npu_field_number(field, check->why->data))
			return npu_refuse(check, -EINVAL, member,
					  "{this.name} is {this}, but must be zero");
		return 0;
	default:
		return 0;
	}
}

int npu_check_shape(struct npu_check *check, const struct npu_cmd_tensor *tensor,
		    enum npu_shape_rule rule, const struct npu_cmd_tensor *other, u32 axes)
{
	static const char *const reasons[] = {
		[NPU_SHAPE_SAME] = "{other.name} is {other} but {this.name} is {this}",
		[NPU_SHAPE_BROADCASTS] =
			"{this.name} is {this}, which does not broadcast to {other.name}, {other}",
		[NPU_SHAPE_REDUCED] =
			"{this.name} is {this}, but must be {other.name}, {other}, with 1 on the reduced axes",
		[NPU_SHAPE_RESIZED] =
			"{other.name} is {other} and {this.name} is {this}, but they may differ only on the axis",
	};
	bool fits = tensor->rank == other->rank;

	if (rule == NPU_SHAPE_FREE || !npu_operand_present(tensor))
		return 0;
	for (u32 i = 0; fits && i < tensor->rank; i++) {
		u64 wanted = axes >> i & 1 ? 1 : other->dims[i];

		fits = tensor->dims[i] == wanted ||
		       (rule == NPU_SHAPE_BROADCASTS && tensor->dims[i] == 1) ||
		       (rule == NPU_SHAPE_RESIZED && (axes >> i & 1));
	}
	return fits ? 0 : refuse_pair(check, tensor, other, reasons[rule]);
}

static int check_tensor_rules(struct npu_check *check, const struct npu_field *field)
{
	const void *command = check->why->data;
	const struct npu_cmd_tensor *tensor = npu_field_at(command, field->offset);
	const struct npu_cmd_tensor *like = npu_field_at(command, field->type_of);

	if (!npu_operand_present(tensor))
		return 0;
	if (field->type_of && tensor->dtype != like->dtype)
		return refuse_pair(check, tensor, like,
				   "{other.name} is {other.type} but {this.name} is {this.type}");
	if (field->shape == NPU_SHAPE_FREE)
		return 0;
	return npu_check_shape(check, tensor, field->shape, npu_field_at(command, field->related),
			       npu_op_rule_axes(check->why->op, field, command));
}

static bool fits_tensor(const struct npu_field *field, const void *command,
			const struct npu_cmd_tensor *tensor)
{
	const s64 *per_dim = npu_field_at(command, field->offset);
	u32 bits = 8 * npu_element_size(tensor->dtype);

	if (field->kind == NPU_FIELD_AXIS)
		return npu_field_number(field, command) < tensor->rank;
	if (field->kind == NPU_FIELD_AXES)
		return !(npu_field_number(field, command) >> tensor->rank);
	if (field->kind == NPU_FIELD_ELEMENT)
		return bits == 64 || !(npu_field_number(field, command) >> bits);
	for (u32 dim = tensor->rank; dim < NPU_CMD_MAX_RANK; dim++)
		if (per_dim[dim])
			return false;
	return true;
}

static int check_related(struct npu_check *check, const struct npu_field *field)
{
	static const char *const reasons[] = {
		[NPU_FIELD_AXIS] = "{this.name} is {this}, but {other.name} is {other}",
		[NPU_FIELD_AXES] = "{this.name} is {this}, but {other.name} is {other}",
		[NPU_FIELD_PER_DIM] = "{this.name} must be zero beyond the rank of {other.name}",
		[NPU_FIELD_ELEMENT] = "{this.name} is {this}, which has more bits than {other.type}",
	};
	const void *command = check->why->data, *related = npu_field_at(command, field->related);

	if (field->kind == NPU_FIELD_TENSOR)
		return check_tensor_rules(check, field);
	if (!field->related || fits_tensor(field, command, related))
		return 0;
	return refuse_pair(check, npu_field_at(command, field->offset), related,
			   reasons[field->kind]);
}

static int check_fields(struct npu_check *check, const struct npu_op *op, const void *command)
{
	const struct npu_field *end = op->fields + op->nr_fields;
	int ret = 0;

	for (const struct npu_field *field = op->fields; !ret && field < end; field++) {
		check->why->field = field;
		ret = check_alone(check, field);
	}
	for (const struct npu_field *field = op->fields; !ret && field < end; field++) {
		ret = check_related(check, field);
		if (!ret && field->rule)
			ret = field->rule(check, command);
	}
	return ret;
}

static const struct npu_op *begin(const struct npu_cmd_header *header, struct npu_refusal *why)
{
	why->op = npu_op_find(header->opcode);
	why->data = header;
	why->field = NULL;
	why->other = NULL;
	return why->op;
}

int npu_command_check_shape(const struct npu_cmd_header *header, const struct npu_field *field,
			    struct npu_refusal *why)
{
	struct npu_check check = { .why = why };

	begin(header, why);
	return check_tensor_rules(&check, field);
}

int npu_command_check(const struct npu_cmd_header *header, struct npu_cmdset cmdset,
		      struct npu_command_needs *needs, struct npu_refusal *why)
{
	struct npu_check check = { .cmdset = cmdset, .needs = needs, .why = why };
	const struct npu_op *op = begin(header, why);
	int ret;

	if (!op)
		return npu_refusal_set(why, header->opcode ? -EOPNOTSUPP : -EINVAL,
				       "opcode {0} is unknown", header->opcode, 0);
	if (op->since > cmdset.version || !(cmdset.opcodes >> header->opcode & 1))
		return npu_refusal_set(why, -EOPNOTSUPP,
				       "the device, with command set {0}, does not run this opcode of command set {1}",
				       cmdset.version, op->since);
	if (header->size != op->size)
		return npu_refusal_set(why, -EINVAL, "size is {0}, but the command has {1} bytes",
				       header->size, op->size);
	needs->work = 0;
	needs->scratch_size = 0;
	needs->nr_accesses = 0;
	ret = check_fields(&check, op, header);
	if (!ret && op->check)
		ret = op->check(&check, header);
	if (ret)
		return ret;
	why->field = NULL;
	if (needs->work > NPU_LIMIT_WORK)
		return npu_refusal_set(why, -E2BIG, "work is above the limit of 2^44", 0, 0);
	return 0;
}
