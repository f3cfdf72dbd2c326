// SPDX-License-Identifier: MIT
/* A devcoredump as text, by the engine's description of each command. Nothing in it is trusted. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "decode.h"
#include "engine/engine.h"
#include "npu_accel.h"

/* Any field of a command, copied out of the dump to align it. */
union field_value {
	struct npu_cmd_tensor tensor;
	struct npu_cmd_scalar scalar;
	int64_t list[NPU_CMD_MAX_RANK];
	uint64_t number;
};

#define NAME(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : NULL)

static void print_name(FILE *out, const char *name, const char *kind, uint64_t number)
{
	if (name)
		fputs(name, out);
	else
		fprintf(out, "unknown-%s-%" PRIu64, kind, number);
}

static void print_extents(FILE *out, const __u64 *extents, unsigned int rank)
{
	fputc('[', out);
	for (unsigned int i = 0; i < rank && i < NPU_CMD_MAX_RANK; i++)
		fprintf(out, "%s%llu", i ? "," : "", extents[i]);
	fputs(rank > NPU_CMD_MAX_RANK ? ",...]" : "]", out);
}

static void print_place(FILE *out, unsigned int dtype, unsigned int slot, uint64_t offset)
{
	fprintf(out, "slot %u+%" PRIu64 " ", slot, offset);
	print_name(out, npu_element_find(dtype)->name, "type", dtype);
}

static void print_tensor(FILE *out, const union field_value *value)
{
	static const char *const layouts[] = { "ND", "NZ", "NZ-transposed" };
	const struct npu_cmd_tensor *tensor = &value->tensor;

	print_place(out, tensor->dtype, tensor->slot, tensor->offset);
	print_extents(out, tensor->dims, tensor->rank);
	fputc(' ', out);
	print_name(out, NAME(layouts, tensor->layout), "layout", tensor->layout);
	if (tensor->rank > (tensor->layout == NPU_LAYOUT_ND ? 0 : 2)) {
		fputs(" strides ", out);
		print_extents(out, tensor->strides, tensor->rank);
	}
}

static void print_scalar(FILE *out, const union field_value *value)
{
	const struct npu_cmd_scalar *scalar = &value->scalar;
	float number;

	memcpy(&number, &scalar->value, sizeof(number));
	if (scalar->kind == NPU_SCALAR_IMMEDIATE)
		fprintf(out, "%g", number);
	else if (scalar->kind == NPU_SCALAR_TENSOR)
		print_place(out, scalar->dtype, scalar->slot, scalar->offset);
	else
		print_name(out, NULL, "kind", scalar->kind);
}

static void print_list(FILE *out, const union field_value *value)
{
	int count = NPU_CMD_MAX_RANK;

	while (count > 1 && !value->list[count - 1])
		count--;
	for (int i = 0; i < count; i++)
		fprintf(out, "%s%" PRId64, i ? "," : "[", value->list[i]);
	fputc(']', out);
}

static void print_func(FILE *out, uint32_t func)
{
	const struct npu_function *function = npu_func_find(func);

	print_name(out, function ? function->name : NULL, "function", func);
}

static void print_choice(FILE *out, const struct npu_choice *choice, uint32_t value)
{
	while (choice->name && choice->value != value)
		choice++;
	print_name(out, choice->name, "choice", value);
}

static void print_flags(FILE *out, const struct npu_choice *flag, uint32_t flags)
{
	if (!flags)
		fputs("none", out);
	for (; flag->name; flag++) {
		if (!(flags & flag->value))
			continue;
		flags &= ~flag->value;
		fprintf(out, "%s%s", flag->name, flags ? "," : "");
	}
	if (flags)
		print_name(out, NULL, "flags", flags);
}

static void print_value(FILE *out, const struct npu_field *field, const union field_value *value)
{
	switch ((enum npu_field_kind)field->kind) {
	case NPU_FIELD_TENSOR:
		print_tensor(out, value);
		break;
	case NPU_FIELD_SCALAR:
		print_scalar(out, value);
		break;
	case NPU_FIELD_FUNC:
		print_func(out, value->number);
		break;
	case NPU_FIELD_FLAGS:
		print_flags(out, field->choices, value->number);
		break;
	case NPU_FIELD_CHOICE:
		print_choice(out, field->choices, value->number);
		break;
	case NPU_FIELD_PER_DIM:
		print_list(out, value);
		break;
	case NPU_FIELD_AXES:
	case NPU_FIELD_ELEMENT:
	case NPU_FIELD_PADDING:
		fprintf(out, "0x%" PRIx64, value->number);
		break;
	case NPU_FIELD_AXIS:
	case NPU_FIELD_NUMBER:
		fprintf(out, "%" PRIu64, value->number);
		break;
	}
}

static bool is_absent(const struct npu_field *field, const union field_value *value)
{
	/* Such flags were padding in command set 1, whose dumps keep their text. */
	if (field->kind == NPU_FIELD_FLAGS && field->choices->since > 1)
		return !value->number;
	return (field->kind == NPU_FIELD_TENSOR && value->tensor.dtype == NPU_DTYPE_NONE) ||
	       (field->kind == NPU_FIELD_SCALAR && value->scalar.kind == NPU_SCALAR_DEFAULT) ||
	       (field->kind == NPU_FIELD_PADDING && !value->number);
}

/* Returns whether the command is long enough for all its fields. */
static bool print_command(FILE *out, const char *data, const struct npu_cmd_header *header,
			  uint32_t index, bool failed)
{
	const struct npu_op *op = npu_op_find(header->opcode);
	bool whole = true;

	fprintf(out, "%s %3u ", failed ? "=>" : "  ", index);
	print_name(out, op ? op->name : NULL, "opcode", header->opcode);
	fputs(failed ? "  (failed here)\n" : "\n", out);

	for (size_t i = 0; op && i < op->nr_fields; i++) {
		const struct npu_field *field = &op->fields[i];
		union field_value value = {};

		if (field->offset + field->size > header->size) {
			whole = false;
			continue;
		}
		memcpy(&value, data + field->offset, field->size);
		if (is_absent(field, &value))
			continue;
		fprintf(out, "         %-17s", field->name);
		print_value(out, field, &value);
		fputc('\n', out);
	}
	return whole;
}

static const char *print_commands(FILE *out, const char *data, size_t size, uint32_t failed)
{
	struct npu_cmd_header header;
	uint32_t index = 0;

	for (; size; data += header.size, size -= header.size, index++) {
		if (size < sizeof(header))
			return "damaged: the last command is cut short";
		memcpy(&header, data, sizeof(header));
		if (header.size < sizeof(header) || header.size > size)
			return "damaged: the next command has an impossible size";
		if (!print_command(out, data, &header, index, index == failed))
			return "damaged: that command is too short for its opcode";
	}
	if (failed >= index)
		fprintf(out, "=> %3u (failed outside any command)\n", failed);
	return NULL;
}

static void print_header(FILE *out, const struct drm_npu_dump *dump)
{
	fputs("process  ", out);
	for (size_t i = 0; i < sizeof(dump->comm) && dump->comm[i]; i++)
		fputc(isprint((unsigned char)dump->comm[i]) ? dump->comm[i] : '?', out);
	fprintf(out, " (pid %u)\njob      %llu on queue %u\nresult   ", dump->pid, dump->seq,
		dump->queue);
	print_name(out, strerrorname_np((int)dump->error), "error", dump->error);
	fprintf(out, " at command %u\n\n", dump->error_command);
}

bool npu_dump_has_magic(const void *data, size_t size)
{
	const uint64_t magic = DRM_NPU_DUMP_MAGIC;

	return size >= sizeof(magic) && !memcmp(data, &magic, sizeof(magic));
}

const char *npu_dump_decode(FILE *out, const void *data, size_t size)
{
	struct drm_npu_dump dump;
	const char *problem;

	if (!npu_dump_has_magic(data, size))
		return "not an npu dump";
	if (size < sizeof(dump))
		return "truncated: the dump ends within its header";
	memcpy(&dump, data, sizeof(dump));
	if (dump.version != DRM_NPU_DUMP_VERSION)
		return "the dump's version is unknown to this release";
	if (dump.header_size < sizeof(dump) || dump.header_size > size)
		return "damaged: the header has an impossible size";

	print_header(out, &dump);
	if (dump.cmd_version > NPU_CMD_VERSION)
		fprintf(out, "The commands are of version %u; what is newer than %u is left out.\n",
			dump.cmd_version, NPU_CMD_VERSION);
	size -= dump.header_size;
	problem = print_commands(out, (const char *)data + dump.header_size,
				 size < dump.cmd_size ? size : dump.cmd_size, dump.error_command);
	return size < dump.cmd_size ? "truncated: the dump ends within its commands" : problem;
}
