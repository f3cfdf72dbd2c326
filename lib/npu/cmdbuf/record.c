// SPDX-License-Identifier: MIT
/* Loading the operands of a record, and the shape rules that operations share. */

#include "record.h"

int npu_record_begin(struct npu_record *record, struct npu_cmdbuf *cmdbuf, const char *op,
		     struct npu_cmd_header *header)
{
	record->cmdbuf = cmdbuf;
	record->op = op;
	record->header = header;
	record->nr_operands = 0;
	record->error = npu_device_check_handle(op, "cmdbuf", NPU_DEVICE_OF(cmdbuf));
	return record->error;
}

int npu_record_struct(struct npu_record *record, const void *user, size_t known)
{
	if (!record->error)
		record->error = npu_struct_check(record->op, "op", user, known);
	return record->error;
}

static struct npu_operand *add_operand(struct npu_record *record, const char *name,
				       const struct npu_tensor *user, bool written)
{
	struct npu_operand *operand = &record->operands[record->nr_operands++];

	operand->name = name;
	operand->user = user;
	operand->tensor = NULL;
	operand->scalar = NULL;
	operand->written = written;
	operand->twin = NULL;
	operand->symbol = NPU_NONE;
	return operand;
}

int npu_record_tensor(struct npu_record *record, const char *name, const struct npu_tensor *user,
		      struct npu_cmd_tensor *tensor, u32 role)
{
	struct npu_operand *operand;

	if (record->error || (!user && (role & NPU_OPTIONAL)))
		return record->error;
	operand = add_operand(record, name, user, role & NPU_OUTPUT);
	operand->tensor = tensor;
	record->error = npu_tensor_load(record->op, name, user, tensor, &operand->bytes);
	if (!record->error && user && user->storage != NPU_STORAGE_BUFFER)
		operand->given = *tensor;
	return record->error;
}

int npu_record_scalar(struct npu_record *record, const char *name, const struct npu_tensor *user,
		      const float *value, struct npu_cmd_scalar *scalar)
{
	struct npu_operand *operand;

	if (!user && value) {
		scalar->kind = NPU_SCALAR_IMMEDIATE;
		scalar->value = npu_float_bits(*value);
	}
	if (record->error || !user)
		return record->error;
	operand = add_operand(record, name, user, false);
	operand->scalar = scalar;
	record->error = npu_tensor_load(record->op, name, user, &operand->given, &operand->bytes);
	if (record->error)
		return record->error;
	if (npu_tensor_count(&operand->given) != 1)
		record->error = npu_fail(-EINVAL, "%s: %s is %s, but must be one element",
					 record->op, name, NPU_DIMS(&operand->given));
	scalar->kind = NPU_SCALAR_TENSOR;
	scalar->dtype = operand->given.dtype;
	scalar->offset = operand->given.offset;
	return record->error;
}

static struct npu_operand *find_operand(struct npu_record *record,
					const struct npu_cmd_tensor *tensor)
{
	struct npu_operand *operand = record->operands;

	while (operand->tensor != tensor)
		operand++;
	return operand;
}

void npu_record_drop(struct npu_record *record, struct npu_cmd_tensor *tensor)
{
	struct npu_operand *operand = find_operand(record, tensor);

	*operand = record->operands[--record->nr_operands];
	memset(tensor, 0, sizeof(*tensor));
}

const char *npu_record_name(struct npu_record *record, const struct npu_cmd_tensor *tensor)
{
	return find_operand(record, tensor)->name;
}

void npu_record_allow(struct npu_record *record, const struct npu_cmd_tensor *in,
		      const struct npu_cmd_tensor *out, enum npu_alias alias)
{
	if (!record->error && in->dtype) {
		struct npu_operand *operand = find_operand(record, in);

		operand->twin = out;
		operand->alias = alias;
	}
}

int npu_record_broadcast(struct npu_record *record, struct npu_cmd_tensor *tensor,
			 const struct npu_cmd_tensor *to)
{
	bool fits = tensor->rank <= to->rank;

	if (record->error || !tensor->dtype)
		return record->error;
	for (u32 i = 0; fits && i < tensor->rank; i++)
		fits = tensor->dims[i] == 1 ||
		       tensor->dims[i] == to->dims[to->rank - tensor->rank + i];
	if (fits)
		npu_tensor_raise(tensor, to->rank);
	else
		record->error = npu_fail(-EINVAL,
					 "%s: %s is %s, which does not broadcast to %s, %s",
					 record->op, npu_record_name(record, tensor),
					 NPU_DIMS(tensor), npu_record_name(record, to),
					 NPU_DIMS(to));
	return record->error;
}

int npu_record_same_dims(struct npu_record *record, const struct npu_cmd_tensor *tensor,
			 const struct npu_cmd_tensor *as)
{
	if (!record->error && !npu_tensor_same_dims(tensor, as))
		record->error = npu_fail(-EINVAL, "%s: %s is %s but %s is %s", record->op,
					 npu_record_name(record, as), NPU_DIMS(as),
					 npu_record_name(record, tensor), NPU_DIMS(tensor));
	return record->error;
}
