// SPDX-License-Identifier: MIT

#include "outline.h"

/* The bytes of @label that are kept. A cut does not fall inside a UTF-8 character. */
static size_t kept_length(const char *label)
{
	size_t length = strnlen(label, NPU_MAX_LABEL);

	while (length && (label[length] & 0xc0) == 0x80)
		length--;
	return length;
}

static int add_label(const char *call, struct npu_cmdbuf *cmdbuf, const char *label)
{
	size_t length = kept_length(label), start = cmdbuf->label_texts.count;

	if (cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is already finalized", call);
	if (!npu_array_reserve(&cmdbuf->labels, 1) ||
	    !npu_array_reserve(&cmdbuf->label_texts, length + 1))
		return npu_fail_memory(call);
	memcpy(cmdbuf->label_texts.items + start, label, length);
	cmdbuf->label_texts.items[start + length] = '\0';
	cmdbuf->label_texts.count += length + 1;
	cmdbuf->labels.items[cmdbuf->labels.count++] =
		(struct npu_label){ .command = cmdbuf->nr_commands, .text = start };
	return 0;
}

int npu_cmdbuf_set_label(struct npu_cmdbuf *cmdbuf, const char *label)
{
	static const char call[] = "cmdbuf_set_label";
	int ret = npu_device_check_handle(call, "cmdbuf", NPU_DEVICE_OF(cmdbuf));

	if (ret || cmdbuf->check_only)
		return ret;
	pthread_mutex_lock(&cmdbuf->lock);
	ret = add_label(call, cmdbuf, label ?: "");
	pthread_mutex_unlock(&cmdbuf->lock);
	return ret;
}

struct npu_outline *npu_outline_create(const struct npu_cmdbuf *cmdbuf)
{
	size_t count = cmdbuf->nr_commands, text_size = cmdbuf->label_texts.count, next = 0;
	struct npu_outline *outline =
		malloc(sizeof(*outline) + count * sizeof(*outline->entries) + text_size);
	const u8 *command = cmdbuf->commands.items;
	const char *label = "";
	char *texts;

	if (!outline)
		return NULL;
	atomic_init(&outline->refs, 1);
	outline->nr_commands = count;
	outline->origins = NULL;
	outline->nr_origins = 0;
	texts = (char *)(outline->entries + count);
	if (text_size)
		memcpy(texts, cmdbuf->label_texts.items, text_size);
	for (u32 i = 0; i < count; i++) {
		const struct npu_cmd_header *header = (const void *)command;

		while (next < cmdbuf->labels.count && cmdbuf->labels.items[next].command <= i)
			label = texts + cmdbuf->labels.items[next++].text;
		outline->entries[i] = (struct npu_outline_entry){ label, header->opcode };
		command += header->size;
	}
	return outline;
}

struct npu_outline *npu_outline_get(struct npu_outline *outline)
{
	if (outline)
		npu_ref_get(&outline->refs);
	return outline;
}

void npu_outline_put(struct npu_outline *outline)
{
	if (outline && npu_ref_put(&outline->refs)) {
		free(outline->origins);
		free(outline);
	}
}

u32 npu_outline_origin(const struct npu_outline *outline, u32 index)
{
	return outline && index < outline->nr_origins ? outline->origins[index] : index;
}

const struct npu_op *npu_outline_op(const struct npu_outline *outline, u32 command)
{
	if (!outline || command >= outline->nr_commands)
		return NULL;
	return npu_op_find(outline->entries[command].opcode);
}

const char *npu_outline_label(const struct npu_outline *outline, u32 command)
{
	return npu_outline_op(outline, command) ? outline->entries[command].label : "";
}
