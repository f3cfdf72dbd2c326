// SPDX-License-Identifier: MIT
/* A devcoredump as text. No field of it is trusted. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include <npu.h>

#include "decode.h"
#include "npu_accel.h"
#include "util.h"

/* Any field of a command, copied out of the dump to align it. */
union field_value {
	struct npu_cmd_tensor tensor;
	struct npu_cmd_scalar scalar;
	int64_t list[NPU_CMD_MAX_RANK];
	uint64_t number;
};

struct field {
	const char *name;
	size_t offset;
	size_t size;
	void (*print)(FILE *out, const union field_value *value);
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
	print_name(out, npu_dtype_name(dtype), "type", dtype);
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

static void print_number(FILE *out, const union field_value *value)
{
	fprintf(out, "%" PRIu64, value->number);
}

static void print_bits(FILE *out, const union field_value *value)
{
	fprintf(out, "0x%" PRIx64, value->number);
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

static void print_func(FILE *out, const union field_value *value)
{
	static const char *const names[] = {
		[NPU_FUNC_IDENTITY] = "identity", [NPU_FUNC_RELU] = "relu",
		[NPU_FUNC_GELU] = "gelu",	  [NPU_FUNC_GELU_TANH] = "gelu-tanh",
		[NPU_FUNC_SIGMOID] = "sigmoid",	  [NPU_FUNC_SILU] = "silu",
		[NPU_FUNC_TANH] = "tanh",	  [NPU_FUNC_SQRT] = "sqrt",
		[NPU_FUNC_RSQRT] = "rsqrt",	  [NPU_FUNC_EXP] = "exp",
		[NPU_FUNC_ADD] = "add",		  [NPU_FUNC_SUB] = "sub",
		[NPU_FUNC_MUL] = "mul",		  [NPU_FUNC_DIV] = "div",
		[NPU_FUNC_MIN] = "min",		  [NPU_FUNC_MAX] = "max",
	};

	print_name(out, NAME(names, value->number), "function", value->number);
}

static void print_norm_flags(FILE *out, const union field_value *value)
{
	static const char *const names[] = {
		[0] = "none",
		[NPU_CMD_NORM_RMS] = "rms",
		[NPU_CMD_NORM_GIVEN_INV_STD] = "given-inv-std",
		[NPU_CMD_NORM_GIVEN_RUNNING] = "given-running",
	};

	print_name(out, NAME(names, value->number), "flags", value->number);
}

#define FIELD(command, member, how) {						\
	#member, offsetof(struct npu_cmd_##command, member),			\
	sizeof(((struct npu_cmd_##command *)0)->member), print_##how		\
}

static const struct field copy_fields[] = {
	FIELD(copy, src, tensor), FIELD(copy, dst, tensor),
};

static const struct field fill_fields[] = {
	FIELD(fill, dst, tensor), FIELD(fill, value, bits),
};

static const struct field timestamp_fields[] = {
	FIELD(timestamp, dst, tensor),
};

static const struct field pad_fields[] = {
	FIELD(pad, src, tensor), FIELD(pad, dst, tensor), FIELD(pad, before, list),
	FIELD(pad, value, bits),
};

static const struct field matmul_fields[] = {
	FIELD(matmul, a, tensor), FIELD(matmul, b, tensor), FIELD(matmul, bias, tensor),
	FIELD(matmul, residual, tensor), FIELD(matmul, out, tensor), FIELD(matmul, alpha, scalar),
	FIELD(matmul, beta, scalar), FIELD(matmul, activation, func),
};

static const struct field norm_fields[] = {
	FIELD(norm, x, tensor), FIELD(norm, scale, tensor), FIELD(norm, bias, tensor),
	FIELD(norm, y, tensor), FIELD(norm, mean, tensor), FIELD(norm, inv_std, tensor),
	FIELD(norm, running_mean, tensor), FIELD(norm, running_var, tensor),
	FIELD(norm, running_mean_out, tensor), FIELD(norm, running_var_out, tensor),
	FIELD(norm, flags, norm_flags), FIELD(norm, axes, bits), FIELD(norm, epsilon, scalar),
	FIELD(norm, factor, scalar),
};

static const struct field norm_backward_fields[] = {
	FIELD(norm_backward, x, tensor), FIELD(norm_backward, dy, tensor),
	FIELD(norm_backward, scale, tensor), FIELD(norm_backward, mean, tensor),
	FIELD(norm_backward, inv_std, tensor), FIELD(norm_backward, dx, tensor),
	FIELD(norm_backward, dscale, tensor), FIELD(norm_backward, dbias, tensor),
	FIELD(norm_backward, flags, norm_flags), FIELD(norm_backward, axes, bits),
	FIELD(norm_backward, epsilon, scalar),
};

static const struct field elementwise_fields[] = {
	FIELD(elementwise, func, func), FIELD(elementwise, a, tensor),
	FIELD(elementwise, b, tensor), FIELD(elementwise, out, tensor),
	FIELD(elementwise, alpha, scalar), FIELD(elementwise, beta, scalar),
};

static const struct field softmax_fields[] = {
	FIELD(softmax, x, tensor), FIELD(softmax, mask, tensor), FIELD(softmax, out, tensor),
	FIELD(softmax, axis, number), FIELD(softmax, scale, scalar),
};

#define COMMAND(name) { #name, name##_fields, ARRAY_SIZE(name##_fields) }

static const struct command {
	const char *name;
	const struct field *fields;
	size_t count;
} commands[] = {
	[NPU_OP_COPY] = COMMAND(copy),
	[NPU_OP_FILL] = COMMAND(fill),
	[NPU_OP_TIMESTAMP] = COMMAND(timestamp),
	[NPU_OP_PAD] = COMMAND(pad),
	[NPU_OP_MATMUL] = COMMAND(matmul),
	[NPU_OP_NORM] = COMMAND(norm),
	[NPU_OP_NORM_BACKWARD] = COMMAND(norm_backward),
	[NPU_OP_ELEMENTWISE] = COMMAND(elementwise),
	[NPU_OP_SOFTMAX] = COMMAND(softmax),
};

static bool is_absent(const struct field *field, const union field_value *value)
{
	return (field->print == print_tensor && value->tensor.dtype == NPU_DTYPE_NONE) ||
	       (field->print == print_scalar && value->scalar.kind == NPU_SCALAR_DEFAULT);
}

/* Returns whether the command is long enough for all its fields. */
static bool print_command(FILE *out, const char *data, const struct npu_cmd_header *header,
			  uint32_t index, bool failed)
{
	const struct command *command = commands;
	bool whole = true;

	if (header->opcode < ARRAY_SIZE(commands))
		command += header->opcode;
	fprintf(out, "%s %3u ", failed ? "=>" : "  ", index);
	print_name(out, command->name, "opcode", header->opcode);
	fputs(failed ? "  (failed here)\n" : "\n", out);

	for (size_t i = 0; i < command->count; i++) {
		const struct field *field = &command->fields[i];
		union field_value value = {};

		if (field->offset + field->size > header->size) {
			whole = false;
			continue;
		}
		memcpy(&value, data + field->offset, field->size);
		if (is_absent(field, &value))
			continue;
		fprintf(out, "         %-17s", field->name);
		field->print(out, &value);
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
