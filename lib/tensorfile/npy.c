// SPDX-License-Identifier: MIT
/* NumPy's format: a magic number, a version, a length, a Python dict literal, the elements. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "internal.h"

#define NPY_ALIGN 64

/* NumPy writes the code, but also reads the name and the aliases, which are those of LP64. */
static const struct npy_type {
	const char *code;
	const char *name;
	uint32_t dtype;
	const char *aliases[6];
} types[] = {
	{ "f2", "float16", NPU_F16, { "e", "half" } },
	{ "f4", "float32", NPU_F32, { "f", "single" } },
	{ "f8", "float64", NPU_F64, { "d", "double", "float" } },
	{ "i1", "int8", NPU_I8, { "b", "byte" } },
	{ "i2", "int16", NPU_I16, { "h", "short" } },
	{ "i4", "int32", NPU_I32, { "i", "intc" } },
	{ "i8", "int64", NPU_I64, { "l", "q", "int", "intp", "long", "longlong" } },
	{ "u1", "uint8", NPU_U8, { "B", "ubyte" } },
	{ "u2", "uint16", NPU_U16, { "H", "ushort" } },
	{ "u4", "uint32", NPU_U32, { "I", "uintc" } },
	{ "u8", "uint64", NPU_U64, { "L", "Q", "uint", "uintp", "ulong", "ulonglong" } },
	{ "b1", "bool", 0, { "?" } },
	{ "c8", "complex64", 0, { "F" } },
	{ "c16", "complex128", 0, { "D" } },
	{ "f16", "float128", 0, { "g" } },
	{ "O", "object", 0, {} },
	{ "V2", "void16", 0, {} },
};

struct cursor {
	const char *at;
	const char *end;
};

static void skip_space(struct cursor *c)
{
	while (c->at < c->end && isspace((unsigned char)*c->at))
		c->at++;
}

static bool take(struct cursor *c, const char *token)
{
	size_t length = strlen(token);

	skip_space(c);
	if ((size_t)(c->end - c->at) < length || memcmp(c->at, token, length) != 0)
		return false;
	c->at += length;
	return true;
}

static bool take_string(struct cursor *c, char *text, size_t size)
{
	const char *close;

	if (!take(c, "'") && !take(c, "\""))
		return false;
	close = memchr(c->at, c->at[-1], c->end - c->at);
	if (!close || (size_t)(close - c->at) >= size)
		return false;
	memcpy(text, c->at, close - c->at);
	text[close - c->at] = '\0';
	c->at = close + 1;
	return true;
}

static bool take_number(struct cursor *c, uint64_t *value)
{
	const char *start;

	skip_space(c);
	*value = 0;
	for (start = c->at; c->at < c->end && isdigit((unsigned char)*c->at); c->at++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *c->at - '0', value))
			return false;
	if (c->at == start)
		return false;
	/* Python 2 marked its long integers. */
	take(c, "L");
	return true;
}

static bool is_called(const struct npy_type *type, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(type->aliases) && type->aliases[i]; i++)
		if (!strcmp(text, type->aliases[i]))
			return true;
	return !strcmp(text, type->code) || !strcmp(text, type->name);
}

static int parse_descr(struct cursor *c, struct npu_array *array)
{
	const char *code = array->type;

	if (take(c, "["))
		return npu_file_fail("a structured array; save one field, as a['name'].astype(np.float32)");
	if (!take_string(c, array->type, sizeof(array->type)))
		return npu_file_fail("damaged .npy header: 'descr' is no type");
	array->big_endian = *code == '>';
	if (*code && strchr("<>|=", *code))
		code++;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (is_called(&types[i], code)) {
			array->dtype = types[i].dtype;
			snprintf(array->type, sizeof(array->type), "%s", types[i].name);
			break;
		}
	}
	return 0;
}

static int parse_order(struct cursor *c, struct npu_array *array)
{
	array->fortran = take(c, "True");
	if (!array->fortran && !take(c, "False"))
		return npu_file_fail("damaged .npy header: 'fortran_order' is not True or False");
	return 0;
}

static int parse_shape(struct cursor *c, struct npu_array *array)
{
	bool more = take(c, "(");
	uint64_t dim;

	if (!more)
		return npu_file_fail("damaged .npy header: 'shape' is no tuple");
	while (!take(c, ")")) {
		if (!more || !take_number(c, &dim))
			return npu_file_fail("damaged .npy header: 'shape' is no tuple of sizes");
		if (array->rank == NPU_MAX_RANK)
			return npu_file_fail("the array has more than %d dims", NPU_MAX_RANK);
		array->dims[array->rank++] = dim;
		more = take(c, ",");
	}
	return 0;
}

static int parse_header(struct cursor *c, struct npu_array *array)
{
	static const struct {
		const char *name;
		int (*parse)(struct cursor *c, struct npu_array *array);
	} keys[] = {
		{ "descr", parse_descr },
		{ "fortran_order", parse_order },
		{ "shape", parse_shape },
	};
	bool seen[ARRAY_SIZE(keys)] = {};
	bool more = take(c, "{");
	char key[32];
	size_t i;

	while (!take(c, "}")) {
		if (!more || !take_string(c, key, sizeof(key)) || !take(c, ":"))
			return npu_file_fail("damaged .npy header: it is no Python dict");
		for (i = 0; i < ARRAY_SIZE(keys) && strcmp(key, keys[i].name) != 0; i++)
			;
		if (i == ARRAY_SIZE(keys) || seen[i])
			return npu_file_fail("damaged .npy header: unexpected key '%s'", key);
		seen[i] = true;
		if (keys[i].parse(c, array))
			return -1;
		more = take(c, ",");
	}
	for (i = 0; i < ARRAY_SIZE(keys); i++)
		if (!seen[i])
			return npu_file_fail("damaged .npy header: no '%s'", keys[i].name);
	skip_space(c);
	/* A wrong length would shift every element. */
	if (c->at != c->end)
		return npu_file_fail("damaged .npy header: it goes on after the dict");
	return 0;
}

int npu_npy_parse(const void *data, size_t size, struct npu_array *array)
{
	const uint8_t *bytes = data;
	size_t start, length = 0;
	struct cursor c;

	*array = (struct npu_array){};
	if (size < NPU_NPY_MAGIC_SIZE || memcmp(data, NPU_NPY_MAGIC, NPU_NPY_MAGIC_SIZE) != 0)
		return npu_file_fail("not an .npy file");
	if (size < 12)
		return npu_file_fail("truncated: the file ends within its header");
	if (bytes[6] < 1 || bytes[6] > 3 || bytes[7])
		return npu_file_fail(".npy format %u.%u is unknown; 1.0 to 3.0 can be read",
				     bytes[6], bytes[7]);
	start = bytes[6] == 1 ? 10 : 12;
	for (size_t i = start; i-- > 8;)
		length = length << 8 | bytes[i];
	if (length > size - start)
		return npu_file_fail("truncated: the file ends within its header");

	c.at = (const char *)data + start;
	c.end = c.at + length;
	if (parse_header(&c, array))
		return -1;
	if (!array->dtype)
		return 0;
	if (npu_array_bytes(array, &array->bytes))
		return -1;
	size -= start + length;
	if (array->bytes > size)
		return npu_file_fail("truncated: the array needs %" PRIu64 " bytes, but %zu follow",
				     array->bytes, size);
	array->data = c.end;
	return 0;
}

int npu_npy_write(FILE *stream, const struct npu_array *array)
{
	const struct npy_type *type = NULL;
	char header[512];
	uint64_t bytes;
	int length;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (array->dtype && types[i].dtype == array->dtype)
			type = &types[i];
	if (!type)
		return npu_file_fail("an .npy file cannot hold this type");
	if (npu_array_bytes(array, &bytes))
		return -1;

	length = sprintf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
			 npu_dtype_size(array->dtype) == 1 ? '|' : '<', type->code);
	for (uint32_t i = 0; i < array->rank; i++)
		length += sprintf(header + length, "%s%" PRIu64, i ? ", " : "", array->dims[i]);
	length += sprintf(header + length, "%s), }", array->rank == 1 ? "," : "");
	/* Ten bytes come before the dict, and a newline after it. */
	length = (10 + length + NPY_ALIGN) / NPY_ALIGN * NPY_ALIGN - 10;

	fprintf(stream, "%s%c%c%c%c%-*s\n", NPU_NPY_MAGIC, 1, 0, length & 0xff, length >> 8,
		length - 1, header);
	if (bytes)
		fwrite(array->data, 1, bytes, stream);
	return 0;
}
