// SPDX-License-Identifier: MIT
#include "input.h"

static void parse_extents(const char *text, uint64_t dims[2])
{
	char *rows = npu_cli_need(strdup(text)), *cols = strpbrk(rows, "xX");

	if (!cols)
		npu_cli_usage("--unpack: '%s' is not ROWSxCOLUMNS, such as 17x18", text);
	*cols++ = '\0';
	dims[0] = npu_cli_integer("--unpack", rows, 0, INT64_MAX, 0);
	dims[1] = npu_cli_integer("--unpack", cols, 0, INT64_MAX, 0);
	free(rows);
}

static struct npu_tensor pack(struct npu_session *session, const char *subject,
			      const struct npu_tensor *src)
{
	uint64_t dims[] = { npu_tiles(src->dims[1]), npu_tiles(src->dims[0]), NPU_TILE, NPU_TILE };
	struct npu_tensor tiles, matrix;

	tiles = npu_session_tensor(session, subject, src->dtype, ARRAY_SIZE(dims), dims);
	matrix = npu_tensor_tiled(tiles, NPU_NZ, src->dims[0], src->dims[1]);
	npu_cli_check(npu_cmdbuf_copy(session->cmdbuf, src, &matrix), subject);
	return tiles;
}

static void run(char **argv)
{
	const char *in = NULL, *out = NULL, *type = NULL, *unpack = NULL;
	const struct npu_cli_arg args[] = {
		{ "IN", &in, NPU_CLI_REQUIRED, NULL },
		{ "--output", &out, NPU_CLI_REQUIRED, "-o" },
		{ "--dtype", &type, 0, NULL },
		{ "--unpack", &unpack, 0, NULL },
	};
	struct npu_session session;
	struct npu_tensor tensor;
	struct npu_input input;
	uint64_t dims[2] = {};
	uint32_t dtype;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	dtype = npu_cli_dtype(type);
	if (unpack)
		parse_extents(unpack, dims);

	npu_input_open(&input, in,
		       NPU_FLOAT_TYPES | (dtype ? 0 : NPU_TYPE(NPU_I16) | NPU_TYPE(NPU_U16)));
	if (unpack)
		npu_input_expect_nz(&input, dims[0], dims[1], "--unpack");
	else if (input.array.rank != 2)
		npu_cli_fail("%s: shape is %s, but a 2-D matrix is needed%s", in,
			     npu_input_shape(&input).text,
			     input.array.rank == 4 ? "; to unpack NZ, give --unpack RxC" : "");
	if (!dtype)
		dtype = input.dtype == NPU_F32 ? NPU_F16 : input.dtype;

	npu_session_open(&session);
	session.expect_nonfinite = true;
	tensor = npu_input_load(&input, &session, dtype, !type);
	if (unpack) {
		tensor = npu_tensor_tiled(tensor, NPU_NZ, dims[0], dims[1]);
		tensor = npu_session_convert(&session, in, &tensor, dtype);
	} else {
		tensor = pack(&session, in, &tensor);
	}
	npu_session_output(&session, out, &tensor);
	npu_session_run(&session);
	npu_session_close(&session);
}

const struct npu_cli_command npu_cli_nz = {
	.name = "nz",
	.summary = "Pack a matrix into NZ tiles, or unpack it",
	.usage = "IN -o OUT [--dtype f16|bf16] [--unpack RxC]",
	.help = "The NZ form of an RxC matrix has the shape (ceil(C/16), ceil(R/16), 16, 16).\n"
		"\n"
		"  -o, --output OUT  FILE.npy, where bf16 becomes f32, or FILE.safetensors:NAME\n"
		"  --dtype f16|bf16  round to this type (default: IN's 16-bit type, else f16)\n"
		"  --unpack RxC      IN is the NZ form of an RxC matrix; write that matrix\n"
		"\n"
		"Examples:\n"
		"  npu nz w.npy -o w_nz.npy\n"
		"  npu nz w.npy --dtype bf16 -o packed.safetensors:w\n"
		"  npu nz w_nz.npy --unpack 360x40 -o w.npy\n",
	.run = run,
};
