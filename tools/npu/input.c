// SPDX-License-Identifier: MIT
/* From a tensor argument to a tensor on the device. */
#include <math.h>
#include <sys/stat.h>

#include "session.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the device is little-endian");

/* What a conversion does to the values. */
struct survey {
	uint64_t total;
	uint64_t rounded;
	uint64_t overflowed;
	uint64_t vanished;
	uint64_t twice_rounded;
};

static bool is_file(const char *path)
{
	struct stat st;

	return !strcmp(path, "-") || (!stat(path, &st) && !S_ISDIR(st.st_mode));
}

/* A path and a name may both hold colons, so see what exists. Returns the name, cut off @path. */
static const char *split_input(char *path)
{
	char *colon;

	if (is_file(path))
		return NULL;
	for (colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
		*colon = '\0';
		if (is_file(path))
			return colon + 1;
		*colon = ':';
	}
	/* Opening will fail: let it name the file that was meant. */
	colon = strstr(path, ".safetensors:");
	if (colon)
		*strchr(colon, ':') = '\0';
	return NULL;
}

static int find_array(struct npu_input *input, const char *name)
{
	const struct npu_infile *file = &input->file;
	struct npu_safetensors *tensors;
	enum npu_file_format format;
	int err;

	if (npu_file_identify(file->data, file->size, &format))
		return -1;
	if (format == NPU_FILE_NPY && !name)
		return npu_npy_parse(file->data, file->size, &input->array);
	tensors = npu_safetensors_parse(file->data, file->size);
	if (!tensors)
		return -1;
	err = npu_safetensors_find(tensors, name, &input->array);
	npu_safetensors_release(tensors);
	return err;
}

static void __noreturn refuse_type(struct npu_input *input, unsigned int types, bool named)
{
	bool integer = input->array.dtype && types & NPU_TYPE(NPU_I32);
	const char *target = integer ? "int32" : "float32";
	char *type = input->array.type;

	for (char *c = type; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	if (!strcmp(type, "void16"))
		npu_cli_fail("%s: 2-byte void, as NumPy saves bfloat16; cast it with .astype(np.float32), or use safetensors",
			     input->spec);
	if (named)
		npu_cli_fail("%s: type %s is not supported here; cast it with .astype(np.%s) or .to(torch.%s)",
			     input->spec, type, target, target);
	npu_cli_fail("%s: type %s is not supported here; cast it with .astype(np.%s)", input->spec,
		     type, target);
}

void npu_input_open(struct npu_input *input, const char *spec, unsigned int types)
{
	char *path = npu_cli_need(strdup(spec));
	const char *name = split_input(path);
	const struct npu_array *array = &input->array;
	bool named = name;
	size_t rest;

	*input = (struct npu_input){ .spec = spec };
	if (npu_infile_open(&input->file, path))
		npu_cli_fail("%s", npu_file_error());
	if (find_array(input, name))
		npu_cli_fail("%s: %s", path, npu_file_error());
	free(path);
	if (!(NPU_TYPE(array->dtype) & types))
		refuse_type(input, types, named);
	input->dtype = array->dtype == NPU_F64 ? NPU_F32 : array->dtype;

	rest = (char *)input->file.data + input->file.size - (const char *)array->data;
	if (!named && rest > array->bytes)
		npu_cli_note("note: %s: ignoring %" PRIu64 " bytes after the first array", spec,
			     rest - array->bytes);
}

struct npu_cli_text npu_input_shape(const struct npu_input *input)
{
	return npu_cli_shape(input->array.rank, input->array.dims);
}

void npu_input_expect_nz(struct npu_input *input, uint64_t rows, uint64_t cols, const char *why)
{
	uint64_t dims[] = { npu_tiles(cols), npu_tiles(rows), NPU_TILE, NPU_TILE };

	if (input->array.rank != ARRAY_SIZE(dims) ||
	    memcmp(input->array.dims, dims, sizeof(dims)) != 0)
		npu_cli_fail("%s: shape is %s, but by %s it packs a %" PRIu64 "x%" PRIu64
			     " matrix, whose NZ shape is %s", input->spec,
			     npu_input_shape(input).text, why, rows, cols,
			     npu_cli_shape(ARRAY_SIZE(dims), dims).text);
	input->tiled = true;
	input->rows = rows;
	input->cols = cols;
}

static uint64_t element_bits(const struct npu_array *array, uint64_t index, size_t size)
{
	uint64_t bits = 0;

	memcpy(&bits, (const char *)array->data + index * size, size);
	return array->big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

double npu_array_value(const struct npu_array *array, uint64_t index)
{
	union {
		uint64_t bits;
		double f64;
		float f32;
	} element;

	switch (array->dtype) {
	case NPU_F16:
		return npu_f16_to_float(element_bits(array, index, 2));
	case NPU_BF16:
		return npu_bf16_to_float(element_bits(array, index, 2));
	case NPU_F32:
		element.bits = element_bits(array, index, 4);
		return element.f32;
	default:
		element.bits = element_bits(array, index, 8);
		return element.f64;
	}
}

static bool is_padding(const struct npu_input *input, uint64_t index)
{
	uint64_t at[4];

	if (!input->tiled)
		return false;
	for (int i = 0; i < 4; i++) {
		int dim = input->array.fortran ? i : 3 - i;

		at[dim] = index % input->array.dims[dim];
		index /= input->array.dims[dim];
	}
	return at[1] * NPU_TILE + at[2] >= input->rows || at[0] * NPU_TILE + at[3] >= input->cols;
}

static float round_to(uint32_t dtype, float value)
{
	if (dtype == NPU_F16)
		return npu_f16_to_float(npu_f16_from_float(value));
	return dtype == NPU_BF16 ? npu_bf16_to_float(npu_bf16_from_float(value)) : value;
}

/* Narrowing an f64 can land on a tie between two 16-bit values, which may then go the wrong way. */
static bool rounds_twice(uint32_t dtype, double value, float result)
{
	float narrow = (float)value, other;

	if (dtype == NPU_F32 || narrow == value)
		return false;
	other = round_to(dtype, nextafterf(narrow, value > narrow ? INFINITY : -INFINITY));
	return fabs(other - value) < fabs(result - value);
}

static void survey_input(const struct npu_input *input, uint32_t dtype, struct survey *survey)
{
	for (uint64_t i = 0; i < survey->total; i++) {
		double value = npu_array_value(&input->array, i);
		float result = round_to(dtype, (float)value);

		if (result == value || isnan(value) || is_padding(input, i))
			continue;
		survey->rounded++;
		survey->overflowed += !isfinite(result);
		survey->vanished += result == 0;
		survey->twice_rounded += rounds_twice(dtype, value, result);
	}
}

static void report_conversion(const struct npu_input *input, uint32_t dtype, bool implicit,
			      uint64_t total)
{
	const char *type = npu_dtype_name(dtype);
	struct survey survey = { .total = total };

	survey_input(input, dtype, &survey);
	if (implicit && survey.rounded)
		npu_cli_note("note: %s: %" PRIu64 " of %" PRIu64
			     " values are rounded to %s, %" PRIu64
			     " of them to zero; --dtype chooses the type",
			     input->spec, survey.rounded, total, type, survey.vanished);
	if (survey.overflowed)
		npu_cli_note("warning: %s: %" PRIu64 " of %" PRIu64
			     " values overflow %s and become infinite%s",
			     input->spec, survey.overflowed, total, type,
			     dtype == NPU_F16 ? "; --dtype bf16 has the range of f32" : "");
	if (survey.twice_rounded)
		npu_cli_note("note: %s: f64 is rounded twice, to f32 and then to %s, so %" PRIu64
			     " of %" PRIu64 " values are one step from the nearest %s",
			     input->spec, type, survey.twice_rounded, total, type);
}

/* Byte order and f64 are all that the device cannot deal with. */
static void upload(const struct npu_array *array, uint64_t total, void *data)
{
	size_t size = npu_dtype_size(array->dtype);

	if (array->dtype == NPU_F64) {
		for (uint64_t i = 0; i < total; i++)
			((float *)data)[i] = (float)npu_array_value(array, i);
	} else if (array->big_endian) {
		for (uint64_t i = 0; i < total; i++) {
			uint64_t bits = element_bits(array, i, size);

			memcpy((char *)data + i * size, &bits, size);
		}
	} else if (total) {
		memcpy(data, array->data, array->bytes);
	}
}

static bool has_nonfinite(const struct npu_input *input, uint64_t total)
{
	if (!(NPU_TYPE(input->dtype) & NPU_FLOAT_TYPES))
		return false;
	for (uint64_t i = 0; i < total; i++)
		if (!isfinite(npu_array_value(&input->array, i)) && !is_padding(input, i))
			return true;
	return false;
}

struct npu_tensor npu_input_load(struct npu_input *input, struct npu_session *session,
				 uint32_t dtype, bool implicit)
{
	const struct npu_array *array = &input->array;
	uint64_t total = array->bytes / npu_dtype_size(array->dtype);
	struct npu_tensor tensor;

	tensor = npu_session_tensor(session, input->spec, input->dtype, array->rank, array->dims);
	upload(array, total, npu_buffer_data(tensor.buffer));
	if (dtype != array->dtype)
		report_conversion(input, dtype, implicit, total);
	if (!session->expect_nonfinite)
		session->expect_nonfinite = has_nonfinite(input, total);
	npu_infile_close(&input->file);

	if (array->fortran && total) {
		tensor.flags = NPU_TENSOR_STRIDED;
		for (uint32_t i = 0; i < array->rank; i++)
			tensor.strides[i] = i ? tensor.strides[i - 1] * array->dims[i - 1] : 1;
	}
	/* Sums follow the layout, and the result must not depend on the file's order. */
	if (tensor.flags || dtype != tensor.dtype)
		return npu_session_convert(session, input->spec, &tensor, dtype);
	return tensor;
}
