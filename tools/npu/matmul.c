// SPDX-License-Identifier: MIT
#include "session.h"

static uint32_t common_type(const struct npu_input *a, const struct npu_input *b)
{
	if (a->dtype == NPU_F32)
		return b->dtype == NPU_F32 ? NPU_F16 : b->dtype;
	if (b->dtype != NPU_F32 && b->dtype != a->dtype)
		npu_cli_fail("%s is %s but %s is %s; choose one with --dtype", a->spec,
			     npu_dtype_name(a->dtype), b->spec, npu_dtype_name(b->dtype));
	return a->dtype;
}

static struct npu_tensor transpose(struct npu_tensor matrix)
{
	uint64_t rows = matrix.dims[0], cols = matrix.dims[1];

	matrix.flags = NPU_TENSOR_STRIDED;
	matrix.dims[0] = cols;
	matrix.dims[1] = rows;
	matrix.strides[0] = 1;
	matrix.strides[1] = cols;
	return matrix;
}

/* Check B against A's @k, and return n. @n is the value of --n, or negative. */
static uint64_t check_b(struct npu_input *b, bool transposed, const struct npu_input *a,
			uint64_t k, int64_t n)
{
	const uint64_t *dims = b->array.dims;

	if (b->array.rank == 4) {
		if (n < 0)
			npu_cli_usage("%s is 4-D NZ, which needs --n: its tiles do not tell the number of columns",
				      b->spec);
		if (transposed)
			npu_input_expect_nz(b, n, k, "--transpose-b, --n and A's k");
		else
			npu_input_expect_nz(b, k, n, "A's k and --n");
		return n;
	}
	if (b->array.rank != 2)
		npu_cli_fail("%s: shape is %s, but B must be 2-D, or 4-D NZ", b->spec,
			     npu_input_shape(b).text);
	if (n >= 0)
		npu_cli_usage("--n applies only to a 4-D NZ weight, and %s is 2-D", b->spec);
	if (dims[transposed] != k)
		npu_cli_fail("%s is %s, so k is %" PRIu64 ", but %s is %s, so k is %" PRIu64 "%s",
			     a->spec, npu_input_shape(a).text, k, b->spec, npu_input_shape(b).text,
			     dims[transposed], dims[!transposed] == k ? "; see --transpose-b" : "");
	return dims[!transposed];
}

static void run(char **argv)
{
	const char *in_a = NULL, *in_b = NULL, *out = NULL, *type = NULL, *columns = NULL;
	const char *transpose_a = NULL, *transpose_b = NULL;
	const struct npu_cli_arg args[] = {
		{ "A", &in_a, NPU_CLI_REQUIRED, NULL },
		{ "B", &in_b, NPU_CLI_REQUIRED, NULL },
		{ "--output", &out, NPU_CLI_REQUIRED, "-o" },
		{ "--dtype", &type, 0, NULL },
		{ "--transpose-a", &transpose_a, NPU_CLI_SWITCH, NULL },
		{ "--transpose-b", &transpose_b, NPU_CLI_SWITCH, NULL },
		{ "--n", &columns, 0, NULL },
	};
	struct npu_tensor a, b, product;
	struct npu_matmul op = { .size = sizeof(op), .a = &a, .b = &b, .out = &product };
	struct npu_input input_a, input_b;
	struct npu_session session;
	uint64_t k, dims[2];
	uint32_t dtype;
	int64_t n;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	dtype = npu_cli_dtype(type);
	n = npu_cli_integer("--n", columns, 0, INT64_MAX, -1);

	npu_input_open(&input_a, in_a, NPU_FLOAT_TYPES);
	npu_input_open(&input_b, in_b, NPU_FLOAT_TYPES);
	if (input_a.array.rank != 2)
		npu_cli_fail("%s: shape is %s, but A must be 2-D", in_a,
			     npu_input_shape(&input_a).text);
	k = input_a.array.dims[!transpose_a];
	dims[0] = input_a.array.dims[!!transpose_a];
	dims[1] = check_b(&input_b, transpose_b, &input_a, k, n);
	if (!dtype)
		dtype = common_type(&input_a, &input_b);

	npu_session_open(&session);
	a = npu_input_load(&input_a, &session, dtype, !type);
	b = npu_input_load(&input_b, &session, dtype, !type);
	if (transpose_a)
		a = transpose(a);
	if (input_b.tiled)
		b = npu_tensor_tiled(b, transpose_b ? NPU_NZ_TRANSPOSED : NPU_NZ, k, dims[1]);
	else if (transpose_b)
		b = transpose(b);
	product = npu_session_tensor(&session, out, dtype, ARRAY_SIZE(dims), dims);
	npu_cli_check(npu_cmdbuf_matmul(session.cmdbuf, &op), in_a);
	npu_session_output(&session, out, &product);
	npu_session_run(&session);
	npu_session_close(&session);
}

const struct npu_cli_command npu_cli_matmul = {
	.name = "matmul",
	.summary = "Multiply two matrices",
	.usage = "A B -o OUT [--dtype f16|bf16] [--transpose-a] [--transpose-b] [--n N]",
	.help = "A is [m,k]. B is [k,n], or its NZ form from 'npu nz'. Sums are f32, and OUT is\n"
		"[m,n] in the 16-bit type.\n"
		"\n"
		"  -o, --output OUT  FILE.npy, where bf16 becomes f32, or FILE.safetensors:NAME\n"
		"  --dtype f16|bf16  round to this type (default: the inputs' own, else f16)\n"
		"  --transpose-a     A is [k,m]\n"
		"  --transpose-b     B is, or packs, [n,k], as a PyTorch Linear weight is\n"
		"  --n N             the columns of OUT; needed exactly if B is NZ\n"
		"\n"
		"Examples:\n"
		"  npu matmul x.npy w.npy -o y.npy\n"
		"  npu matmul x.npy w_nz.npy --n 40 -o y.npy\n"
		"  npu matmul x.npy model.safetensors:fc.weight --transpose-b -o y.npy\n",
	.run = run,
};
