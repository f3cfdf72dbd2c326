// SPDX-License-Identifier: MIT
/*
 * The safetensors format: a length, a JSON object of tensors, and their bytes with no gaps. The
 * reader takes whatever the format's own library takes, which is more than its description allows:
 * white space before the object, repeated keys (the last wins), and entries written as lists.
 */
#include <endian.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define METADATA "__metadata__"
/* The format's own limit. */
#define MAX_HEADER 100000000
#define MAX_ALIGN 8

static const char *const type_names[] = {
	[NPU_F16] = "F16", [NPU_BF16] = "BF16", [NPU_F32] = "F32", [NPU_F64] = "F64",
	[NPU_I8] = "I8",   [NPU_U8] = "U8",     [NPU_I16] = "I16", [NPU_U16] = "U16",
	[NPU_I32] = "I32", [NPU_U32] = "U32",   [NPU_I64] = "I64", [NPU_U64] = "U64",
};

struct entry {
	const char *name;
	json_t *json;
	const uint8_t *data;
	uint64_t bytes;
};

struct npu_safetensors {
	struct npu_infile file;
	json_t *header;
	/* The header could only be parsed with changes, so it must not be written back. */
	bool approximate;
	const uint8_t *data;
	uint64_t size;
	size_t count;
	struct entry entries[];
};

/* Returns -1 for anything but a whole number. An approximate header holds numbers as reals. */
static int64_t size_at(const json_t *list, size_t index)
{
	const json_t *value = json_array_get(list, index);
	double real = json_is_real(value) ? json_real_value(value) : -1;

	if (json_is_integer(value))
		return json_integer_value(value);
	if (real >= 0x1p63)
		return INT64_MAX;
	return real >= 0 && real == (double)(int64_t)real ? (int64_t)real : -1;
}

static bool is_sizes(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (size_at(list, i) < 0)
			return false;
	return json_is_array(list);
}

/* Turn [dtype, shape, data_offsets] into an object, and the dtype {"F16": null} into "F16". */
static json_t *normalize_entry(json_t *header, const char *name, json_t *json)
{
	json_t *dtype, *shape, *offsets;

	if (!json_unpack(json, "[ooo!]", &dtype, &shape, &offsets)) {
		json_object_set_new(header, name, json_pack("{sOsOsO}", "dtype", dtype, "shape",
							    shape, "data_offsets", offsets));
		json = json_object_get(header, name);
	}
	dtype = json_object_get(json, "dtype");
	if (json_object_size(dtype) == 1)
		json_object_set_new(json, "dtype",
				    json_string(json_object_iter_key(json_object_iter(dtype))));
	return json;
}

static int locate(const struct npu_safetensors *file, const char *name, json_t *json,
		  struct entry *entry)
{
	const json_t *offsets = json_object_get(json, "data_offsets");
	uint64_t begin = size_at(offsets, 0);
	uint64_t end = size_at(offsets, 1);

	if (!json_is_string(json_object_get(json, "dtype")))
		return npu_file_fail("damaged header: '%s' has no dtype", name);
	if (!is_sizes(json_object_get(json, "shape")))
		return npu_file_fail("damaged header: '%s' has no valid shape", name);
	if (!is_sizes(offsets) || json_array_size(offsets) != 2 || begin > end)
		return npu_file_fail("damaged header: '%s' has no valid data_offsets", name);
	if (end > file->size)
		return npu_file_fail("truncated: '%s' lacks its last %" PRIu64 " bytes", name,
				     end - file->size);
	*entry = (struct entry){ name, json, file->data + begin, end - begin };
	return 0;
}

static int by_position(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->data != b->data)
		return a->data < b->data ? -1 : 1;
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? -1 : 1;
	return strcmp(a->name, b->name);
}

static int index_entries(struct npu_safetensors *file)
{
	uint64_t used = 0;
	const char *name;
	json_t *json;

	json_object_foreach(file->header, name, json) {
		if (!strcmp(name, METADATA))
			continue;
		json = normalize_entry(file->header, name, json);
		if (locate(file, name, json, &file->entries[file->count++]))
			return -1;
	}

	qsort(file->entries, file->count, sizeof(*file->entries), by_position);
	for (size_t i = 0; i < file->count; i++) {
		if (file->entries[i].data != file->data + used)
			return npu_file_fail("damaged header: '%s' overlaps a tensor or follows a gap",
					     file->entries[i].name);
		used += file->entries[i].bytes;
	}
	if (used != file->size)
		return npu_file_fail("damaged: %" PRIu64 " bytes follow the last tensor",
				     file->size - used);
	return 0;
}

/*
 * Jansson cannot hold a NUL in a key, or an integer from 2^63 on. Read U+2400, the symbol for NUL,
 * in place of the first, and a real in place of the second.
 */
static json_t *parse_approximately(const char *text, size_t size, json_error_t *error)
{
	char *copy = malloc(size);
	json_t *header;

	if (!copy)
		return NULL;
	memcpy(copy, text, size);
	for (size_t i = 0; i + 6 <= size; i += copy[i] == '\\' ? 2 : 1) {
		if (!memcmp(copy + i, "\\u0000", 6)) {
			copy[i + 2] = '2';
			copy[i + 3] = '4';
		}
	}
	header = json_loadb(copy, size, JSON_DECODE_INT_AS_REAL, error);
	free(copy);
	return header;
}

static json_t *parse_header(const char *data, size_t size, uint64_t *length, bool *approximate)
{
	struct npu_file_kind kind;
	json_error_t error;
	json_t *header;

	if (npu_file_identify(data, size, &kind))
		return NULL;
	if (kind.format != NPU_FILE_SAFETENSORS) {
		npu_file_fail("this is %s, not a safetensors file", kind.what);
		return NULL;
	}
	memcpy(length, data, sizeof(*length));
	*length = le64toh(*length);
	if (*length > MAX_HEADER) {
		npu_file_fail("damaged header: it claims %" PRIu64 " bytes", *length);
		return NULL;
	}
	if (*length > size - sizeof(*length)) {
		npu_file_fail("truncated: the file ends within its header");
		return NULL;
	}
	header = json_loadb(data + sizeof(*length), *length, JSON_ALLOW_NUL, &error);
	*approximate = !header && (json_error_code(&error) == json_error_null_byte_in_key ||
				   json_error_code(&error) == json_error_numeric_overflow);
	if (*approximate)
		header = parse_approximately(data + sizeof(*length), *length, &error);
	if (json_is_object(header))
		return header;
	npu_file_fail("damaged header: %s", header ? "it is no JSON object" : error.text);
	json_decref(header);
	return NULL;
}

struct npu_safetensors *npu_safetensors_parse(const void *data, size_t size)
{
	struct npu_safetensors *file;
	uint64_t length;
	bool approximate;
	json_t *header = parse_header(data, size, &length, &approximate);

	if (!header)
		return NULL;
	file = calloc(1, sizeof(*file) + json_object_size(header) * sizeof(*file->entries));
	if (!file) {
		json_decref(header);
		npu_file_fail("out of memory");
		return NULL;
	}
	file->header = header;
	file->approximate = approximate;
	file->data = (const uint8_t *)data + sizeof(length) + length;
	file->size = size - sizeof(length) - length;
	if (!index_entries(file))
		return file;
	npu_safetensors_release(file);
	return NULL;
}

struct npu_safetensors *npu_safetensors_adopt(struct npu_infile *contents)
{
	struct npu_safetensors *file = npu_safetensors_parse(contents->data, contents->size);

	if (file) {
		file->file = *contents;
		*contents = (struct npu_infile){};
	}
	return file;
}

struct npu_safetensors *npu_safetensors_open(const char *path)
{
	struct npu_safetensors *file;
	struct npu_infile contents;

	if (npu_infile_open(&contents, path, npu_file_check_start))
		return NULL;
	file = npu_safetensors_adopt(&contents);
	npu_infile_close(&contents);
	if (!file)
		npu_file_fail_in(path);
	return file;
}

void npu_safetensors_release(struct npu_safetensors *file)
{
	if (!file)
		return;
	json_decref(file->header);
	npu_infile_close(&file->file);
	free(file);
}

const char *npu_safetensors_name(const struct npu_safetensors *file, size_t index)
{
	return index < file->count ? file->entries[index].name : NULL;
}

static int fail_listing(const struct npu_safetensors *file, const char *name)
{
	npu_file_fail_missing(name, file->count);
	for (size_t i = 0; i < file->count; i++)
		npu_file_list_name(file->entries[i].name, strlen(file->entries[i].name), i,
				   file->count);
	return -1;
}

int npu_safetensors_find(const struct npu_safetensors *file, const char *name,
			 struct npu_array *array)
{
	json_t *json = name && strcmp(name, METADATA) ? json_object_get(file->header, name) : NULL;
	const json_t *shape = json_object_get(json, "shape");
	const char *type = json_string_value(json_object_get(json, "dtype"));
	struct entry entry = {};

	*array = (struct npu_array){};
	if (!json)
		return fail_listing(file, name);
	if (locate(file, name, json, &entry))
		return -1;
	if (json_array_size(shape) > NPU_MAX_RANK)
		return npu_file_fail("'%s' has more than %d dims", name, NPU_MAX_RANK);
	for (; array->rank < json_array_size(shape); array->rank++)
		array->dims[array->rank] = size_at(shape, array->rank);

	snprintf(array->type, sizeof(array->type), "%s", type);
	for (uint32_t dtype = 1; dtype < ARRAY_SIZE(type_names); dtype++)
		if (!strcmp(type, type_names[dtype]))
			array->dtype = dtype;
	if (!array->dtype)
		return 0;
	if (npu_array_bytes(array, &array->bytes) || array->bytes != entry.bytes)
		return npu_file_fail("damaged header: the shape of '%s' does not match its %" PRIu64
				     " bytes", name, entry.bytes);
	array->data = entry.data;
	return 0;
}

static int entry_from_output(struct entry *entry, const struct npu_file_output *output)
{
	const struct npu_array *array = &output->array;
	json_t *shape;

	if (!strcmp(output->name, METADATA))
		return npu_file_fail("the format reserves the name %s", METADATA);
	if (!array->dtype || array->dtype >= ARRAY_SIZE(type_names))
		return npu_file_fail("a safetensors file cannot hold this type");
	if (npu_array_bytes(array, &entry->bytes))
		return -1;
	shape = json_array();
	for (uint32_t i = 0; i < array->rank; i++)
		json_array_append_new(shape, json_integer((json_int_t)array->dims[i]));
	entry->name = output->name;
	entry->data = array->data;
	entry->json = json_pack("{ssso}", "dtype", type_names[array->dtype], "shape", shape);
	if (!entry->json || json_array_size(shape) != array->rank)
		return npu_file_fail("out of memory");
	return 0;
}

/* The largest power of two, up to MAX_ALIGN, that divides the size of the tensor. */
static uint64_t alignment(const struct entry *entry)
{
	uint64_t bits = entry->bytes | MAX_ALIGN;

	return bits & -bits;
}

/* With no gaps allowed, only this order keeps every tensor aligned, whatever its type. */
static int by_alignment(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (alignment(a) != alignment(b))
		return alignment(a) > alignment(b) ? -1 : 1;
	return strcmp(a->name, b->name);
}

static int write_entries(FILE *stream, json_t *header, struct entry *entries, size_t count)
{
	uint64_t length, prefix;
	json_int_t offset = 0;
	char *text;

	qsort(entries, count, sizeof(*entries), by_alignment);
	for (size_t i = 0; i < count; i++) {
		json_int_t end = offset + (json_int_t)entries[i].bytes;

		if (json_object_set_new(entries[i].json, "data_offsets",
					json_pack("[II]", offset, end)))
			return npu_file_fail("out of memory");
		if (json_object_set(header, entries[i].name, entries[i].json))
			return npu_file_fail("the name '%s' is not UTF-8", entries[i].name);
		offset = end;
	}
	text = json_dumps(header, JSON_COMPACT);
	if (!text)
		return npu_file_fail("out of memory");
	length = (strlen(text) + MAX_ALIGN - 1) / MAX_ALIGN * MAX_ALIGN;
	if (length > MAX_HEADER) {
		free(text);
		return npu_file_fail("the header would pass the format's %d bytes", MAX_HEADER);
	}
	prefix = htole64(length);
	fwrite(&prefix, sizeof(prefix), 1, stream);
	fprintf(stream, "%-*s", (int)length, text);
	free(text);
	for (size_t i = 0; i < count; i++)
		if (entries[i].bytes)
			fwrite(entries[i].data, 1, entries[i].bytes, stream);
	return 0;
}

static bool is_replaced(const char *name, const struct npu_file_output *outputs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, outputs[i].name))
			return true;
	return false;
}

int npu_safetensors_write(FILE *stream, const struct npu_safetensors *old,
			  const struct npu_file_output *outputs, size_t count)
{
	json_t *metadata = old ? json_object_get(old->header, METADATA) : NULL;
	json_t *header = json_pack("{sO*}", METADATA, metadata);
	size_t old_count = old ? old->count : 0, used = 0;
	struct entry *entries = calloc(old_count + count + 1, sizeof(*entries));
	int err = 0;

	if (!header || !entries) {
		err = npu_file_fail("out of memory");
		goto out;
	}
	if (old && old->approximate) {
		err = npu_file_fail("no tensor can be added: the header has a NUL in a key, or a number above 2^63");
		goto out;
	}
	for (size_t i = 0; i < old_count; i++) {
		if (is_replaced(old->entries[i].name, outputs, count))
			continue;
		entries[used] = old->entries[i];
		entries[used++].json = json_copy(old->entries[i].json);
	}
	for (size_t i = 0; i < count && !err; i++)
		err = entry_from_output(&entries[used++], &outputs[i]);
	if (!err)
		err = write_entries(stream, header, entries, used);
out:
	while (used--)
		json_decref(entries[used].json);
	free(entries);
	json_decref(header);
	return err;
}
