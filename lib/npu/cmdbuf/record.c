// SPDX-License-Identifier: MIT
/* Loading the caller's operands into a command, and having the engine check it. */

#include "record.h"

int npu_record_begin(struct npu_record *record, struct npu_cmdbuf *cmdbuf, u32 opcode,
		     struct npu_cmd_header *header, const char *call)
{
	record->cmdbuf = cmdbuf;
	record->op = npu_op_find(opcode);
	record->call = call ?: record->op->name;
	record->header = header;
	record->nr_operands = 0;
	record->error = npu_device_check_handle(record->call, "cmdbuf", NPU_DEVICE_OF(cmdbuf));
	header->opcode = opcode;
	header->size = record->op->size;
	return record->error;
}

int npu_record_read_sized(struct npu_record *record, const void *user, void *ours, size_t first,
			  size_t known)
{
	if (!record->error)
		record->error = npu_struct_read_sized(record->call, "op", user, ours, first, known);
	return record->error;
}

static const struct npu_field *field_of(const struct npu_record *record, const void *member)
{
	return npu_op_field(record->op, (const u8 *)member - (const u8 *)record->header);
}

struct npu_operand *npu_record_operand(struct npu_record *record, const void *member)
{
	for (u32 i = 0; i < record->nr_operands; i++)
		if (npu_record_member(record, record->operands[i].field->offset) == member)
			return &record->operands[i];
	return NULL;
}

/* Returns NULL, and sets the record's error, if @user is malformed. */
static struct npu_operand *load(struct npu_record *record, const struct npu_field *field,
				const char *name, const struct npu_tensor *user)
{
	struct npu_operand *operand =
		npu_record_operand(record, npu_record_member(record, field->offset));
	struct npu_tensor tensor;

	if (!operand)
		operand = &record->operands[record->nr_operands++];
	operand->field = field;
	record->error = npu_struct_read(record->call, name, user, &tensor) ?:
			npu_tensor_translate(record->call, name, &tensor, &operand->given,
					     &operand->bytes);
	if (record->error)
		return NULL;
	if (tensor.storage > NPU_STORAGE_VIRTUAL && !record->cmdbuf->check_only) {
		record->error = npu_fail(-EINVAL, "%s: %s has the unknown storage %u", record->call,
					 name, tensor.storage);
		return NULL;
	}
	operand->name = name;
	operand->storage = tensor.storage;
	if (tensor.storage == NPU_STORAGE_BUFFER)
		operand->buffer = tensor.buffer;
	else
		operand->id = tensor.id;
	operand->is_view = tensor.flags & NPU_TENSOR_VIEW;
	operand->read = npu_field_read(field, record->header);
	operand->written = npu_field_written(field, record->header);
	operand->symbol = NPU_NONE;
	return operand;
}

int npu_record_tensor(struct npu_record *record, struct npu_cmd_tensor *tensor,
		      const struct npu_tensor *user)
{
	const struct npu_field *field = field_of(record, tensor);
	const struct npu_operand *operand;

	if (record->error || (!user && field->optional))
		return record->error;
	operand = load(record, field, field->name, user);
	if (operand)
		*tensor = operand->given;
	return record->error;
}

void npu_record_immediate(struct npu_cmd_scalar *scalar, const float *value)
{
	if (!value)
		return;
	scalar->kind = NPU_SCALAR_IMMEDIATE;
	scalar->value = npu_float_bits(*value);
}

int npu_record_scalar(struct npu_record *record, struct npu_cmd_scalar *scalar, const char *name,
		      const struct npu_tensor *user)
{
	const struct npu_operand *operand =
		record->error ? NULL : load(record, field_of(record, scalar), name, user);

	if (!operand)
		return record->error;
	if (npu_operand_elements(&operand->given) != 1)
		record->error = npu_fail(-EINVAL, "%s: %s is %s, but must be one element",
					 record->call, name, NPU_DIMS(&operand->given));
	scalar->kind = NPU_SCALAR_TENSOR;
	scalar->dtype = operand->given.dtype;
	scalar->offset = operand->given.offset;
	return record->error;
}

int npu_record_axis(struct npu_record *record, u32 *axis, s32 value)
{
	const struct npu_field *field = field_of(record, axis);
	const struct npu_cmd_tensor *tensor = npu_record_member(record, field->related);

	if (!record->error && value < -tensor->rank)
		record->error = npu_fail(-EINVAL, "%s: %s is %d, but %s is %s", record->call,
					 field->name, value, field_of(record, tensor)->name,
					 NPU_DIMS(tensor));
	*axis = value < 0 ? value + tensor->rank : value;
	return record->error;
}

int npu_record_padding(struct npu_record *record, u32 value)
{
	if (!record->error && value)
		record->error = npu_fail(-EINVAL, "%s: pad is %u, but must be zero", record->call,
					 value);
	return record->error;
}

void npu_record_drop(struct npu_record *record, struct npu_cmd_tensor *tensor)
{
	struct npu_operand *operand = npu_record_operand(record, tensor);

	*operand = record->operands[--record->nr_operands];
	memset(tensor, 0, sizeof(*tensor));
}

/* The API broadcasts as NumPy does, with missing dims in front, but a command needs equal ranks. */
static void raise_field(struct npu_record *record, const struct npu_field *field)
{
	const struct npu_cmd_tensor *to;

	if (field->shape != NPU_SHAPE_BROADCASTS)
		return;
	to = npu_record_member(record, field->related);
	npu_tensor_raise(npu_record_member(record, field->offset), to->rank);
}

void npu_record_raise(struct npu_record *record)
{
	for (u32 i = 0; i < record->nr_operands; i++)
		raise_field(record, record->operands[i].field);
}

/* The message shows the dims that the caller gave, so they are put back into the command. */
static int refuse(struct npu_record *record, int error, const struct npu_refusal *why)
{
	for (u32 i = 0; i < record->nr_operands; i++) {
		const struct npu_operand *operand = &record->operands[i];

		if (operand->field->kind == NPU_FIELD_TENSOR)
			memcpy(npu_record_member(record, operand->field->offset), &operand->given,
			       sizeof(operand->given));
	}
	return npu_fail_refusal(error, record->call, why);
}

int npu_record_check_shape(struct npu_record *record, struct npu_cmd_tensor *tensor)
{
	const struct npu_field *field = field_of(record, tensor);
	struct npu_refusal why;
	int ret;

	if (record->error || !npu_operand_present(tensor))
		return record->error;
	raise_field(record, field);
	ret = npu_command_check_shape(record->header, field, &why);
	if (ret)
		record->error = refuse(record, ret, &why);
	return record->error;
}

int npu_record_check(struct npu_record *record, struct npu_command_needs *needs)
{
	struct npu_refusal why;
	int ret = npu_command_check(record->header, record->cmdbuf->device->cmdset, needs, &why);

	return ret ? refuse(record, ret, &why) : 0;
}
