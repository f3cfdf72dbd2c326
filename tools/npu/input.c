// SPDX-License-Identifier: MIT
/* From a tensor argument to a tensor on the device. */
#include "input.h"

static void __noreturn refuse_type(struct npu_input *input, unsigned int types)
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
	if (input->file.checkpoint)
		npu_cli_fail("%s: type %s is not supported here; cast it with .astype(np.%s) or .to(torch.%s)",
			     input->spec, type, target, target);
	npu_cli_fail("%s: type %s is not supported here; cast it with .astype(np.%s)", input->spec,
		     type, target);
}

void npu_input_open(struct npu_input *input, const char *spec, unsigned int types)
{
	char *path = npu_cli_need(strdup(spec));
	const char *name = npu_file_split_input(path);

	*input = (struct npu_input){ .spec = spec };
	if (npu_file_load(&input->file, path, name))
		npu_cli_fail("%s", npu_file_error());
	free(path);
	input->array = input->file.array;
	if (!(NPU_TYPE(input->array.dtype) & types))
		refuse_type(input, types);
	input->dtype = input->array.dtype == NPU_F64 ? NPU_F32 : input->array.dtype;
	if (input->file.unread)
		npu_cli_note("note: %s: ignoring %" PRIu64 " bytes after the first array", spec,
			     input->file.unread);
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
	input->nz = (struct npu_nz_extent){ .tiled = true, .rows = rows, .cols = cols };
}

/* The device converts everything else, but it cannot swap bytes or read f64. */
static void upload(const struct npu_array *array, uint64_t total, void *data)
{
	size_t size = npu_dtype_size(array->dtype);

	if (array->dtype == NPU_F64) {
		for (uint64_t i = 0; i < total; i++)
			((float *)data)[i] = (float)npu_array_value(array, i);
	} else if (array->big_endian) {
		for (uint64_t i = 0; i < total; i++) {
			uint64_t bits = npu_array_bits(array, i, size);

			memcpy((char *)data + i * size, &bits, size);
		}
	} else if (total) {
		memcpy(data, array->data, array->bytes);
	}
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
		npu_report_rounding(input->spec, array, &input->nz, dtype, implicit);
	if (!session->expect_nonfinite && NPU_TYPE(input->dtype) & NPU_FLOAT_TYPES)
		session->expect_nonfinite = npu_has_nonfinite(array, &input->nz);
	npu_file_unload(&input->file);

	if (array->fortran && total) {
		tensor.flags = NPU_TENSOR_STRIDED;
		for (uint32_t i = 0; i < array->rank; i++)
			tensor.strides[i] = i ? tensor.strides[i - 1] * array->dims[i - 1] : 1;
	}
	/* The order of sums follows the strides, so make Fortran order dense for the same bits. */
	if (tensor.flags || dtype != tensor.dtype)
		return npu_session_convert(session, input->spec, &tensor, dtype);
	return tensor;
}
