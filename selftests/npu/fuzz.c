// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tensor file readers and the dump decoder. An input is tried as a file, and as edits to a
 * valid file of each kind, so that no corpus is needed to get past the headers.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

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
	if (npu_safetensors_write(stream, file, &added, 1)) {
		assert(strstr(npu_file_error(), "no tensor can be added"));
		fclose(stream);
		goto out;
	}
	fclose(stream);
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
out:
	npu_safetensors_release(file);
	free(text.data);
}

static void try_npz(const void *data, size_t size)
{
	struct npu_infile member;

	if (!npu_npz_extract(data, size, NULL, &member))
		abort();
	if (npu_npz_extract(data, size, "a", &member))
		return;
	try_npy(member.data, member.size);
	npu_infile_close(&member);
}

/* /dev/null is no folder, so no index can make this open a file. */
static void try_checkpoint(const void *data, size_t size)
{
	struct npu_infile contents = { .data = malloc(size ?: 1), .size = size };
	struct npu_checkpoint *checkpoint;
	struct npu_array array;
	const char *name;

	assert(contents.data);
	memcpy(contents.data, data, size);
	checkpoint = npu_checkpoint_adopt(&contents, "/dev/null/index.json");
	if (!checkpoint)
		return;
	if (!npu_checkpoint_find(checkpoint, NULL, &array))
		abort();
	for (size_t i = 0; (name = npu_checkpoint_name(checkpoint, i)); i++)
		npu_checkpoint_find(checkpoint, name, &array);
	npu_checkpoint_check_index(checkpoint);
	npu_checkpoint_release(checkpoint);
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
	try_npz(copy, size);
	try_checkpoint(copy, size);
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

static void try_edited_index(const uint8_t *edits, size_t size)
{
	struct text text;
	FILE *stream = text_open(&text);

	put_edited(stream, "{\"metadata\":{},\"weight_map\":{\"a\":\"1.sft\",\"b\":\"d/2.sft\"}}",
		   edits, size);
	fclose(stream);
	try_all(text.data, text.size);
	free(text.data);
}

/* Fill @out with an .npz archive of one array, and return its size. */
static size_t make_archive(uint8_t *out, size_t room, int32_t method)
{
	struct npu_array array = { .dtype = NPU_U8, .rank = 1, .dims = { 4 }, .data = "abcd" };
	zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
	zip_t *archive = zip_open_from_source(source, ZIP_TRUNCATE, NULL);
	struct text npy;
	FILE *stream = text_open(&npy);
	int64_t size;

	zip_source_keep(source);
	if (npu_npy_write(stream, &array) || fclose(stream) ||
	    zip_file_add(archive, "a.npy", zip_source_buffer(archive, npy.data, npy.size, 1), 0) ||
	    zip_set_file_compression(archive, 0, method, 0) ||
	    zip_file_set_mtime(archive, 0, 1000000000, 0) || zip_close(archive) ||
	    zip_source_open(source))
		abort();
	size = zip_source_read(source, out, room);
	assert(size > 0 && (size_t)size < room);
	zip_source_free(source);
	return size;
}

/* Each edit is a position and the byte to put there. */
static void try_edited_archive(bool deflate, const uint8_t *edits, size_t size)
{
	uint8_t archive[512];
	size_t length = make_archive(archive, sizeof(archive),
				     deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE);

	for (size_t i = 0; i + 1 < size; i += 2)
		archive[edits[i] % length] = edits[i + 1];
	try_all(archive, length);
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
	switch (*data++ % 6) {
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
	case 3:
		try_edited_index(data, size);
		break;
	case 4:
		try_edited_archive(data[-1] / 6 % 2, data, size);
		break;
	default:
		try_commands(data[-1] / 6, data, size);
	}
	return 0;
}
