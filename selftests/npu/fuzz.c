// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tensor file readers and the dump decoder. An input is tried as a file, and as edits to a
 * valid file of each kind, so that no corpus is needed to get past the headers.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "decode.h"
#include "npu_accel.h"
#include "tensorfile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct text {
	char *data;
	size_t size;
};

static FILE *text_open(struct text *text)
{
	FILE *stream = open_memstream(&text->data, &text->size);

	assert(stream);
	return stream;
}

static void assert_same(const struct npu_array *a, const struct npu_array *b)
{
	assert(a->dtype == b->dtype && a->rank == b->rank && a->bytes == b->bytes);
	assert(!memcmp(a->dims, b->dims, sizeof(a->dims)));
	assert(!a->bytes || !memcmp(a->data, b->data, a->bytes));
}

/* Whatever is accepted must survive being written and read again. */
static void try_npy(const void *data, size_t size)
{
	struct npu_array array, again;
	struct text text;
	FILE *stream;

	if (npu_npy_parse(data, size, &array) || !array.dtype)
		return;
	stream = text_open(&text);
	if (npu_npy_write(stream, &array) || fclose(stream) ||
	    npu_npy_parse(text.data, text.size, &again))
		abort();
	assert_same(&array, &again);
	free(text.data);
}

static void try_safetensors(const void *data, size_t size)
{
	struct npu_file_output added = { .name = "b", .array = { .dtype = NPU_U8, .data = "x" } };
	struct npu_safetensors *file = npu_safetensors_parse(data, size), *copy;
	struct npu_array array, again;
	struct text text;
	const char *name;
	FILE *stream;

	if (!file)
		return;
	stream = text_open(&text);
	if (npu_safetensors_write(stream, file, &added, 1) || fclose(stream))
		abort();
	copy = npu_safetensors_parse(text.data, text.size);
	if (!copy || !npu_safetensors_find(file, NULL, &array))
		abort();
	for (size_t i = 0; (name = npu_safetensors_name(file, i)); i++) {
		if (npu_safetensors_find(file, name, &array) || !strcmp(name, added.name))
			continue;
		if (npu_safetensors_find(copy, name, &again))
			abort();
		assert_same(&array, &again);
	}
	npu_safetensors_release(copy);
	npu_safetensors_release(file);
	free(text.data);
}

static void try_dump(const void *data, size_t size)
{
	struct text text;
	FILE *stream = text_open(&text);

	npu_dump_decode(stream, data, size);
	fclose(stream);
	/* No byte of a dump reaches the terminal as a control character. */
	for (size_t i = 0; i < text.size; i++)
		assert(text.data[i] == '\n' || (text.data[i] >= ' ' && text.data[i] <= '~'));
	free(text.data);
}

/* In memory of exactly its size, so that ASan sees any overrun. */
static void try_all(const void *data, size_t size)
{
	void *copy = malloc(size ?: 1);

	assert(copy);
	memcpy(copy, data, size);
	try_npy(copy, size);
	try_safetensors(copy, size);
	try_dump(copy, size);
	free(copy);
}

/* Each edit is a position, how many bytes to drop and to insert, and the bytes to insert. */
static void put_edited(FILE *stream, const char *text, const uint8_t *edits, size_t size)
{
	while (size >= 2) {
		size_t keep = strnlen(text, edits[0]), insert = edits[1] >> 3;

		if (insert > size - 2)
			insert = size - 2;
		fwrite(text, 1, keep, stream);
		fwrite(edits + 2, 1, insert, stream);
		text += keep + strnlen(text + keep, edits[1] & 7);
		edits += 2 + insert;
		size -= 2 + insert;
	}
	fputs(text, stream);
}

static void try_edited(const char *magic, size_t magic_size, size_t length_size, const char *header,
		       const uint8_t *edits, size_t size)
{
	static const char elements[24] = "abcdefghijklmnopqrstuvw";
	uint64_t length = 0;
	struct text text;
	FILE *stream = text_open(&text);

	fwrite(magic, 1, magic_size, stream);
	fwrite(&length, 1, length_size, stream);
	put_edited(stream, header, edits, size);
	length = ftell(stream) - magic_size - length_size;
	fwrite(elements, 1, sizeof(elements), stream);
	fclose(stream);
	memcpy(text.data + magic_size, &length, length_size);
	try_all(text.data, text.size);
	free(text.data);
}

/* One command, whose body is @data over and over, and then @data as further commands. */
static void try_commands(uint8_t opcode, const uint8_t *data, size_t size)
{
	struct npu_cmd_header header = { opcode, sizeof(struct npu_cmd_norm) };
	struct drm_npu_dump dump = {
		.magic = DRM_NPU_DUMP_MAGIC,
		.version = DRM_NPU_DUMP_VERSION,
		.header_size = sizeof(dump),
		.cmd_size = header.size + size,
	};
	struct text text;
	FILE *stream = text_open(&text);

	fwrite(&dump, sizeof(dump), 1, stream);
	fwrite(&header, sizeof(header), 1, stream);
	for (size_t i = 0; i < header.size - sizeof(header); i++)
		fputc(size ? data[i % size] : 0, stream);
	fwrite(data, 1, size, stream);
	fclose(stream);
	try_all(text.data, text.size);
	free(text.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size--)
		return 0;
	switch (*data++ % 4) {
	case 0:
		try_all(data, size);
		break;
	case 1:
		try_edited("\x93NUMPY\1\0", 8, 2,
			   "{'descr': '<f2', 'fortran_order': False, 'shape': (1, 2, 3), }\n", data,
			   size);
		break;
	case 2:
		try_edited("", 0, 8,
			   "{\"a\":{\"dtype\":\"F16\",\"shape\":[2,3],\"data_offsets\":[0,12]},\"__metadata__\":{\"k\":\"v\"},\"b\":{\"dtype\":\"I32\",\"shape\":[3],\"data_offsets\":[12,24]}}",
			   data, size);
		break;
	default:
		try_commands(data[-1] / 4, data, size);
	}
	return 0;
}
