// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Putting a refusal into words, without libc. Its command may hold anything. */

#include "refusal.h"

struct writer {
	char *next;
	size_t room;
};

static void put_char(struct writer *out, char c)
{
	if (!out->room)
		return;
	out->room--;
	*out->next++ = c;
}

static void put_text(struct writer *out, const char *text)
{
	while (*text)
		put_char(out, *text++);
}

static void put_number(struct writer *out, u64 number, u32 base)
{
	u64 unit = 1;

	if (base == 16)
		put_text(out, "0x");
	while (number / unit >= base)
		unit *= base;
	for (; unit; unit /= base)
		put_char(out, "0123456789abcdef"[number / unit % base]);
}

static void put_dims(struct writer *out, const u64 *dims, u32 rank)
{
	if (!rank)
		put_text(out, "a scalar");
	for (u32 i = 0; i < npu_min(rank, NPU_CMD_MAX_RANK); i++) {
		put_text(out, i ? "x" : "");
		put_number(out, dims[i], 10);
	}
}

static void put_types(struct writer *out, u32 types)
{
	const char *separator = "";

	for (u32 dtype = 0; dtype < NPU_TYPE_BITS; dtype++) {
		u32 later = types >> dtype >> 1;

		if (!(types >> dtype & 1) || !npu_element_size(dtype))
			continue;
		put_text(out, separator);
		put_text(out, npu_element_find(dtype)->name);
		separator = later & (later - 1) ? ", " : " or ";
	}
}

/* Step over @word, if *text starts with it and a '.' or '}' follows. */
static bool take(const char **text, const char *word)
{
	const char *at = *text;

	for (; *word; at++, word++)
		if (*at != *word)
			return false;
	if (*at != '.' && *at != '}')
		return false;
	*text = at;
	return true;
}

static const struct npu_field *take_field(const char **text, const struct npu_refusal *why)
{
	if (take(text, "this"))
		return why->field;
	if (take(text, "other"))
		return why->other;
	for (u32 i = 0; why->op && i < why->op->nr_fields; i++)
		if (take(text, why->op->fields[i].name))
			return &why->op->fields[i];
	return NULL;
}

static void put_field(struct writer *out, const char **text, const struct npu_field *field,
		      const void *command)
{
	const struct npu_cmd_tensor *tensor = npu_field_at(command, field->offset);
	const struct npu_cmd_scalar *scalar = npu_field_at(command, field->offset);
	bool is_tensor = field->kind == NPU_FIELD_TENSOR;
	bool is_mask = field->kind == NPU_FIELD_FLAGS || field->kind == NPU_FIELD_AXES ||
		       field->kind == NPU_FIELD_ELEMENT;

	if (take(text, ".name"))
		put_text(out, field->name);
	else if (take(text, ".types"))
		put_types(out, field->types);
	else if (take(text, ".type"))
		put_text(out, npu_element_find(is_tensor ? tensor->dtype : scalar->dtype)->name ?: "?");
	else if (is_tensor)
		put_dims(out, tensor->dims, tensor->rank);
	else
		put_number(out, npu_field_number(field, command), is_mask ? 16 : 10);
}

/* *text follows an opening brace. What is not understood is left there, and so gets printed. */
static void put_placeholder(struct writer *out, const char **text, const struct npu_refusal *why)
{
	const struct npu_field *field = take_field(text, why);

	if (field)
		put_field(out, text, field, why->data);
	else if (take(text, "0"))
		put_number(out, why->numbers[0], 10);
	else if (take(text, "1"))
		put_number(out, why->numbers[1], 10);
	else if (take(text, "dims"))
		put_dims(out, why->numbers, why->rank);
	if (**text == '}')
		++*text;
}

void npu_refusal_text(const struct npu_refusal *why, const char *prefix, char *text, size_t size)
{
	struct writer out = { .next = text, .room = size - 1 };
	const char *reason = why->reason;

	put_text(&out, prefix ?: why->op ? why->op->name : "command buffer");
	put_text(&out, ": ");
	while (*reason) {
		char c = *reason++;

		if (c == '{')
			put_placeholder(&out, &reason, why);
		else
			put_char(&out, c);
	}
	*out.next = 0;
}
