// SPDX-License-Identifier: MIT
#include "input.h"

#define ROW_ALIGN 32

#define PAD_TYPES (NPU_FLOAT_TYPES | NPU_TYPE(NPU_I16) | NPU_TYPE(NPU_U16) | NPU_TYPE(NPU_I32) | \
		   NPU_TYPE(NPU_U32))

/* @right and @valid_width are negative if they were not given. */
struct request {
	const char *in;
	int64_t left;
	int64_t right;
	int64_t valid_width;
	int32_t value;
};

static void check_value(const struct request *request, uint32_t dtype)
{
	static const struct {
		uint32_t dtype;
		int32_t min;
		int32_t max;
	} ranges[] = {
		{ NPU_F16, -65504, 65504 },
		{ NPU_I16, INT16_MIN, INT16_MAX },
		{ NPU_U16, 0, UINT16_MAX },
		{ NPU_U32, 0, INT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ranges[i].dtype == dtype &&
		    (request->value < ranges[i].min || request->value > ranges[i].max))
			npu_cli_fail("--value %d is outside the range for %s, which is %s: %d to %d",
				     request->value, request->in, npu_dtype_name(dtype),
				     ranges[i].min, ranges[i].max);
}

static struct npu_tensor widen(struct npu_session *session, const struct request *request,
			       const struct npu_tensor *src, int64_t missing)
{
	uint64_t dims[] = { src->dims[0], src->dims[1] + missing };
	struct npu_tensor dst;
	struct npu_pad_rows op = {
		.size = sizeof(op),
		.left = request->left,
		.right = missing - request->left,
		.value = request->value,
		.src = src,
		.dst = &dst,
	};

	if (request->valid_width >= 0)
		npu_cli_usage("--valid-width applies only to rows aligned to %d bytes, and those of %s are not",
			      ROW_ALIGN, request->in);
	if (request->left > missing ||
	    (request->right >= 0 && request->left + request->right != missing))
		npu_cli_fail("%s: --left and --right must add up to %" PRId64
			     ", which aligns rows of %" PRIu64 " %s to %d bytes", request->in,
			     missing, src->dims[1], npu_dtype_name(src->dtype), ROW_ALIGN);
	dst = npu_session_tensor(session, request->in, src->dtype, ARRAY_SIZE(dims), dims);
	npu_cli_check(npu_cmdbuf_pad_rows(session->cmdbuf, &op), request->in);
	return dst;
}

static void fill_spare(struct npu_session *session, const struct request *request,
		      const struct npu_tensor *rows)
{
	int64_t width = (int64_t)rows->dims[1], spare = width - request->valid_width;
	struct npu_tensor tail = *rows;

	if (request->valid_width < 0)
		npu_cli_usage("%s: its rows are already aligned to %d bytes; give --valid-width W to overwrite the columns from W on",
			      request->in, ROW_ALIGN);
	if (request->left)
		npu_cli_usage("--left does not apply to %s, whose rows are already aligned",
			      request->in);
	if (spare <= 0)
		npu_cli_fail("%s: --valid-width must be less than the width, %" PRId64, request->in,
			     width);
	if (request->right >= 0 && request->right != spare)
		npu_cli_fail("%s: --right must be %" PRId64 ", the width less --valid-width",
			     request->in, spare);
	if (!rows->dims[0])
		return;
	tail.flags = NPU_TENSOR_STRIDED;
	tail.dims[1] = spare;
	tail.strides[0] = width;
	tail.strides[1] = 1;
	tail.offset = request->valid_width * npu_dtype_size(rows->dtype);
	npu_cli_check(npu_cmdbuf_fill(session->cmdbuf, &tail, request->value), request->in);
}

static void run(char **argv)
{
	const char *out = NULL, *left = NULL, *right = NULL, *valid_width = NULL, *value = NULL;
	struct request request = {};
	const struct npu_cli_arg args[] = {
		{ "IN", &request.in, NPU_CLI_REQUIRED, NULL },
		{ "--output", &out, NPU_CLI_REQUIRED, "-o" },
		{ "--left", &left, 0, NULL },
		{ "--right", &right, 0, NULL },
		{ "--valid-width", &valid_width, 0, NULL },
		{ "--value", &value, 0, NULL },
	};
	struct npu_session session;
	struct npu_tensor tensor;
	struct npu_input input;
	uint64_t missing;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	request.left = npu_cli_integer("--left", left, 0, INT32_MAX, 0);
	request.right = npu_cli_integer("--right", right, 0, INT32_MAX, -1);
	request.valid_width = npu_cli_integer("--valid-width", valid_width, 0, INT64_MAX, -1);
	request.value = (int32_t)npu_cli_integer("--value", value, INT32_MIN, INT32_MAX, 0);

	npu_input_open(&input, request.in, PAD_TYPES);
	if (input.array.rank != 2)
		npu_cli_fail("%s: shape is %s, but a 2-D matrix is needed", request.in,
			     npu_input_shape(&input).text);
	check_value(&request, input.dtype);
	missing = -input.array.dims[1] % (ROW_ALIGN / npu_dtype_size(input.dtype));

	npu_session_open(&session);
	session.expect_nonfinite = true;
	tensor = npu_input_load(&input, &session, input.dtype, false);
	if (missing)
		tensor = widen(&session, &request, &tensor, (int64_t)missing);
	else
		fill_spare(&session, &request, &tensor);
	npu_session_output(&session, out, &tensor);
	npu_session_run(&session);
	npu_session_close(&session);
}

const struct npu_cli_command npu_cli_pad = {
	.name = "pad",
	.summary = "Align the rows of a matrix to 32 bytes",
	.usage = "IN -o OUT [--left N] [--right N] [--valid-width W] [--value V]",
	.help = "IN is 2-D, of f16, bf16, f32, int16, uint16, int32 or uint32.\n"
		"\n"
		"  -o, --output OUT  FILE.npy, where bf16 becomes f32, or FILE.safetensors:NAME\n"
		"  --left N          columns to add on the left (default: 0)\n"
		"  --right N         columns to add on the right (default: all that are missing)\n"
		"  --valid-width W   for aligned rows only: overwrite the columns from W on\n"
		"  --value V         an int32 within the range of IN's type (default: 0)\n"
		"\n"
		"Examples:\n"
		"  npu pad x.npy -o padded.npy\n"
		"  npu pad x.npy --left 1 --value 321 -o padded.npy\n"
		"  npu pad aligned.npy --valid-width 15 -o cleared.npy\n",
	.run = run,
};
