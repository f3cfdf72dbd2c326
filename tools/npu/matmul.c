// SPDX-License-Identifier: MIT
/*
 * npu matmul, with the shape rules of NumPy's @. The last two dims of an operand are a matrix, and
 * those before them are a batch, which broadcasts. A 1-D A is one row and a 1-D B is one column,
 * and the result lacks that dim.
 */
#include "input.h"

/**
 * struct factor - A or B
 * @input: Its file.
 * @transposed: The file has the two dims of each matrix swapped.
 * @view: How the product sees it: at least 2-D, with the transposition undone.
 */
struct factor {
	struct npu_input input;
	bool transposed;
	struct npu_tensor view;
};

static uint32_t common_type(const struct npu_input *a, const struct npu_input *b)
{
	if (a->dtype == NPU_F32)
		return b->dtype == NPU_F32 ? NPU_F16 : b->dtype;
	if (b->dtype != NPU_F32 && b->dtype != a->dtype)
		npu_cli_fail("%s is %s but %s is %s; choose one with --dtype", a->spec,
			     npu_dtype_name(a->dtype), b->spec, npu_dtype_name(b->dtype));
	return a->dtype;
}

static uint64_t rows_of(const struct npu_tensor *tensor)
{
	return tensor->dims[tensor->rank - 2];
}

static uint64_t cols_of(const struct npu_tensor *tensor)
{
	return tensor->dims[tensor->rank - 1];
}

static void transpose(struct npu_tensor *tensor)
{
	uint64_t rows = rows_of(tensor), cols = cols_of(tensor), stride = rows * cols;
	uint32_t batch = tensor->rank - 2;

	tensor->flags = NPU_TENSOR_STRIDED;
	tensor->dims[batch] = cols;
	tensor->dims[batch + 1] = rows;
	tensor->strides[batch] = 1;
	tensor->strides[batch + 1] = cols;
	while (batch--) {
		tensor->strides[batch] = stride;
		stride *= tensor->dims[batch];
	}
}

/* A vector becomes a matrix whose dim @k_dim is the vector's. Transposing it changes nothing. */
static void plan_view(struct factor *operand, uint32_t k_dim)
{
	const struct npu_array *array = &operand->input.array;
	struct npu_tensor *view = &operand->view;

	if (!array->rank)
		npu_cli_fail("%s: shape is (), but a vector or a matrix is needed",
			     operand->input.spec);
	*view = (struct npu_tensor){ .size = sizeof(*view), .rank = array->rank };
	memcpy(view->dims, array->dims, sizeof(view->dims));
	if (array->rank == 1) {
		view->rank = 2;
		view->dims[k_dim] = array->dims[0];
		view->dims[1 - k_dim] = 1;
	} else if (operand->transposed) {
		transpose(view);
	}
}

static void plan_nz(struct factor *b, uint64_t k, uint64_t n)
{
	if (b->input.array.rank != 4)
		npu_cli_usage("--n applies only to a 4-D NZ weight, and %s is %u-D", b->input.spec,
			      b->input.array.rank);
	if (b->transposed)
		npu_input_expect_nz(&b->input, n, k, "--transpose-b, --n and A's k");
	else
		npu_input_expect_nz(&b->input, k, n, "A's k and --n");
	b->view = npu_tensor_tiled(b->view, b->transposed ? NPU_NZ_TRANSPOSED : NPU_NZ, k, n);
}

/* Without --n, an NZ form passes for a batch of 16x16 matrices. That only fits if k is 16. */
static void check_forgotten_n(const struct factor *b, uint64_t k)
{
	const uint64_t *dims = b->input.array.dims;

	if (b->input.array.rank != 4 || dims[2] != NPU_TILE || dims[3] != NPU_TILE)
		return;
	if (k != NPU_TILE)
		npu_cli_usage("%s is 4-D NZ, which needs --n: its tiles do not tell the number of columns",
			      b->input.spec);
	if (dims[b->transposed ? 0 : 1] == 1)
		npu_cli_note("note: %s is taken as a batch of 16x16 matrices; if it is NZ, give --n",
			     b->input.spec);
}

static void check_k(const struct factor *a, const struct factor *b)
{
	uint64_t k = cols_of(&a->view);
	bool swapped = b->input.array.rank > 1 && cols_of(&b->view) == k;

	if (rows_of(&b->view) != k)
		npu_cli_fail("%s is %s, so k is %" PRIu64 ", but %s is %s, so k is %" PRIu64 "%s",
			     a->input.spec, npu_input_shape(&a->input).text, k, b->input.spec,
			     npu_input_shape(&b->input).text, rows_of(&b->view),
			     swapped ? "; see --transpose-b" : "");
}

/* The extent of @tensor in dim @dim of a product of @rank dims. A missing dim counts as 1. */
static uint64_t batch_extent(const struct npu_tensor *tensor, uint32_t rank, uint32_t dim)
{
	return dim + tensor->rank < rank ? 1 : tensor->dims[dim + tensor->rank - rank];
}

/* Returns the rank of the product. */
static uint32_t plan_product(const struct factor *a, const struct factor *b, uint64_t *dims)
{
	uint32_t rank = a->view.rank > b->view.rank ? a->view.rank : b->view.rank;

	for (uint32_t i = 0; i < rank - 2; i++) {
		uint64_t of_a = batch_extent(&a->view, rank, i);
		uint64_t of_b = batch_extent(&b->view, rank, i);

		if (of_a != of_b && of_a != 1 && of_b != 1)
			npu_cli_fail("%s is %s and %s is %s, whose batch dims do not broadcast",
				     a->input.spec, npu_input_shape(&a->input).text, b->input.spec,
				     npu_input_shape(&b->input).text);
		dims[i] = of_a == 1 ? of_b : of_a;
	}
	dims[rank - 2] = rows_of(&a->view);
	dims[rank - 1] = cols_of(&b->view);
	return rank;
}

static void load(struct factor *operand, struct npu_session *session, uint32_t dtype,
		 bool implicit)
{
	operand->view.dtype = dtype;
	operand->view.buffer = npu_input_load(&operand->input, session, dtype, implicit).buffer;
}

/* The product without the dims of 1 that vectors were given. */
static struct npu_tensor result_of(const struct npu_tensor *product, const struct factor *a,
				   const struct factor *b)
{
	struct npu_tensor result = *product;

	result.rank -= 2;
	result.dims[result.rank] = 0;
	result.dims[result.rank + 1] = 0;
	if (a->input.array.rank > 1)
		result.dims[result.rank++] = rows_of(product);
	if (b->input.array.rank > 1)
		result.dims[result.rank++] = cols_of(product);
	return result;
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
	struct factor a = {}, b = {};
	struct npu_tensor product, result;
	struct npu_matmul op = { .size = sizeof(op), .a = &a.view, .b = &b.view, .out = &product };
	struct npu_session session;
	uint64_t dims[NPU_MAX_RANK];
	uint32_t dtype, rank;
	int64_t n;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	dtype = npu_cli_dtype(type);
	n = npu_cli_integer("--n", columns, 0, INT64_MAX, 0);
	a.transposed = transpose_a;
	b.transposed = transpose_b;

	npu_input_open(&a.input, in_a, NPU_FLOAT_TYPES);
	npu_input_open(&b.input, in_b, NPU_FLOAT_TYPES);
	plan_view(&a, 1);
	if (columns) {
		plan_nz(&b, cols_of(&a.view), n);
	} else {
		plan_view(&b, 0);
		check_forgotten_n(&b, cols_of(&a.view));
		check_k(&a, &b);
	}
	rank = plan_product(&a, &b, dims);
	if (!dtype)
		dtype = common_type(&a.input, &b.input);

	npu_session_open(&session);
	load(&a, &session, dtype, !type);
	load(&b, &session, dtype, !type);
	product = npu_session_tensor(&session, out, dtype, rank, dims);
	npu_cli_check(npu_cmdbuf_matmul(session.cmdbuf, &op), in_a);
	result = result_of(&product, &a, &b);
	npu_session_output(&session, out, &result);
	npu_session_run(&session);
	npu_session_close(&session);
}

const struct npu_cli_command npu_cli_matmul = {
	.name = "matmul",
	.summary = "Multiply two matrices",
	.usage = "A B -o OUT [--dtype f16|bf16] [--transpose-a] [--transpose-b] [--n N]",
	.help = "A is [...,m,k]. B is [...,k,n], or the NZ form of [k,n] from 'npu nz'. Batches\n"
		"broadcast and vectors count as in NumPy's A @ B. Sums are f32, and OUT is\n"
		"[...,m,n] in the 16-bit type.\n"
		"\n"
		"  -o, --output OUT  FILE.npy, where bf16 becomes f32, or FILE.safetensors:NAME\n"
		"  --dtype f16|bf16  round to this type (default: the inputs' own, else f16)\n"
		"  --transpose-a     A is [k,m]\n"
		"  --transpose-b     B is, or packs, [n,k], as a PyTorch Linear weight is\n"
		"  --n N             B is NZ, and OUT has N columns\n"
		"\n"
		"Examples:\n"
		"  npu matmul x.npy w.npy -o y.npy\n"
		"  npu matmul x.npy w_nz.npy --n 40 -o y.npy\n"
		"  npu matmul x.npy model.safetensors:fc.weight --transpose-b -o y.npy\n",
	.run = run,
};
