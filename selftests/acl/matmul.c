// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "rig.h"

#define TEXT(...) ({ char *text = malloc(64); snprintf(text, 64, __VA_ARGS__); text; })
#define EXPECT_PRODUCT(a, b, out) EXPECT_VALUES(out, out, i, reference_product(a, b, out, i))

/* Pack @w in place, and return the descriptor that was converted. */
static aclTensor *pack(struct array *w, const char *view, const char *storage)
{
	aclTensor *t;
	size_t count;

	MUST(aclnnCalculateMatmulWeightSizeV2(integers(view), type_of(w->type), &count));
	t = label(type_of(w->type), view, ND, storage, upload(w, 2 * count)->device);
	RUN(TransMatmulWeight, t);
	return t;
}

static void check_forms(struct __test_metadata *_metadata, enum number type, int k, int n,
			bool transposed)
{
	int k1 = (k + 15) / 16, n1 = (n + 15) / 16;
	char *view = TEXT("%dx%d/%dx%d", k, n, transposed ? 1 : n, transposed ? k : 1);
	char *tiles = TEXT("%dx%dx16x16", transposed ? k1 : n1, transposed ? n1 : k1);
	struct array *a = make(type, TEXT("3x%d/2x7", k)), *w = array_create(type, view, -1);
	struct array *out = make(type, TEXT("3x%d", n));
	aclTensor *forms[4] = { pack(w, view, NULL) };

	/* A linear layer's weight is converted as (n, k), and multiplied as (k, n). */
	if (transposed)
		pack(w, TEXT("%dx%d", n, k), TEXT("%d", n * k));
	forms[1] = label(type_of(type), view, NZ, tiles, w->device);
	forms[2] = label(type_of(type), view, NZ, TEXT("%d", n * k), w->device);
	forms[3] = label(type_of(type), tiles, NZ, NULL, w->device);
	/* A square grid of tiles cannot say that it is transposed. */
	for (int form = 0; form < (transposed && k1 == n1 ? 3 : 4); form++) {
		MUST(aclrtMemset(out->device, out->bytes, 0xff, out->bytes));
		RUN(MatmulWeightNz, tensor(a), forms[form], tensor(out), form);
		EXPECT_PRODUCT(a, w, out);
	}
	out = make(F32, TEXT("3x%d", n));
	a = make(F32, TEXT("3x%d", k));
	RUN(Mm, tensor(a), forms[2], tensor(out), 2);
	EXPECT_PRODUCT(a, w, out);
}

TEST(every_form_of_an_nz_weight_gives_the_product)
{
	static const int sizes[][2] = { { 20, 35 }, { 17, 30 }, { 1, 19 }, { 37, 1 }, { 1, 1 } };

	for (int i = 0; i < 20; i++)
		check_forms(_metadata, i & 1 ? BF16 : F16, sizes[i / 4][0], sizes[i / 4][1], i & 2);
}

TEST(packing_follows_the_published_layout)
{
	static const int at[][4] = { { 0, 0, 0, 0 }, { 1, 0, 16, 1 }, { 0, 16, 512, 256 },
				     { 17, 18, 786, 1057 }, { 19, 34, 1330, 1315 } };
	uint16_t packed[1536];
	uint64_t count;

	MUST(aclnnCalculateMatmulWeightSize(integers("20x35"), &count));
	EXPECT_EQ(1536, count);
	for (int transposed = 0; transposed < 2; transposed++) {
		const char *view = transposed ? "20x35/1x20" : "20x35";
		struct array *w = array_create(F16, view, 0.5);

		pack(w, view, NULL);
		MUST(aclrtMemcpy(packed, sizeof(packed), w->device, sizeof(packed), D2H));
		for (int i = 0; i < 5; i++)
			EXPECT_TRUE(array_at(w, w, at[i][0] * 35 + at[i][1]) ==
				    number_get(F16, packed, at[i][2 + transposed]));
		count = 0;
		for (int i = 0; i < 1536; i++)
			count += !!packed[i];
		EXPECT_EQ(700, count);
	}
}

TEST(a_view_of_tiles_may_have_gaps)
{
	struct array *a = make(F16, "2x20"), *w = array_create(F16, "20x9", -1);
	struct array *out = make(F16, "2x9");
	char *spread = allocate(1200);

	pack(w, "20x9", NULL);
	for (size_t i = 0; i < 2; i++)
		MUST(aclrtMemcpy(spread + 600 * i, 512, (char *)w->device + 512 * i, 512,
				 ACL_MEMCPY_DEVICE_TO_DEVICE));
	RUN(MatmulWeightNz, tensor(a), label(ACL_FLOAT16, "1x2x16x16/0x300x16x1", NZ, NULL, spread),
	    tensor(out), 0);
	EXPECT_PRODUCT(a, w, out);
}

TEST(batches_broadcast_and_may_be_nz)
{
	struct array *a = make(F32, "2x1x3x1x2x5"), *b = make(F16, "2x5x3/15x1x5");
	struct array *out = make(F32, "2x1x3x2x2x3");
	aclTensor *packed;

	RUN(Matmul, tensor(a), tensor(b), tensor(out), 1);
	EXPECT_PRODUCT(a, b, out);
	a = make(F16, "2x4x5");
	out = make(F16, "2x4x3");
	RUN(BatchMatMul, tensor(a), tensor(b), tensor(out), 2);
	EXPECT_PRODUCT(a, b, out);
	packed = pack(b, "2x5x3/15x1x5", NULL);
	out = make(F16, "2x4x3");
	RUN(BatchMatMul, tensor(a), packed, tensor(out), 2);
	EXPECT_PRODUCT(a, b, out);
	out = make(F16, "2x4x3");
	RUN(Matmul, tensor(a), packed, tensor(out), 1);
	EXPECT_PRODUCT(a, b, out);
}

TEST(vectors_are_rows_and_columns)
{
	struct array *row = make(F32, "1x5"), *b = make(F32, "5x5"), *column = make(F32, "5x1");
	struct array *wide = make(F32, "1x5"), *tall = make(F32, "5x1");

	RUN(Matmul, reshaped(row, "5"), tensor(b), reshaped(wide, "5"), 0);
	EXPECT_PRODUCT(row, b, wide);
	RUN(Matmul, tensor(b), reshaped(column, "5"), reshaped(tall, "5"), 0);
	EXPECT_PRODUCT(b, column, tall);
}

TEST(addmm_scales_both_terms)
{
	struct array *a = make(F32, "3x5"), *b = make(F32, "5x4"), *c = make(F32, "4");
	struct array *out = make(F32, "3x4");

	RUN(Addmm, tensor(c), tensor(a), tensor(b), scalar(0.5F), scalar(-3), tensor(out), 0);
	EXPECT_VALUES(out, out, i, 0.5 * array_at(c, out, i) - 3 * reference_product(a, b, out, i));
}

static aclTensor *weight(aclDataType type, const char *view, const char *storage)
{
	return label(type, view, NZ, storage, allocate(3072));
}

#define REFUSE_NZ(text, ...) EXPECT_STATUS(INVALID, text, PLAN(MatmulWeightNz, __VA_ARGS__))

TEST(each_constraint_of_the_page_is_checked)
{
	aclTensor *a = any(F16, "3x20"), *out = any(F16, "3x35");
	aclTensor *w = weight(ACL_FLOAT16, "20x35", "3x2x16x16");
	void *room = allocate(3072);
	uint16_t host[1536];

	MUST(PLAN(MatmulWeightNz, a, w, out, 0));
	EXPECT_STATUS(NULLPTR, "self is NULL", PLAN(MatmulWeightNz, NULL, w, out, 0));
	EXPECT_STATUS(NULLPTR, "mat2 is NULL", PLAN(MatmulWeightNz, a, NULL, out, 0));
	EXPECT_STATUS(NULLPTR, "out is NULL", PLAN(MatmulWeightNz, a, w, NULL, 0));
	EXPECT_STATUS(NULLPTR, "size is NULL",
		      aclnnMatmulWeightNzGetWorkspaceSize(a, w, out, 0, NULL, &executor));
	EXPECT_STATUS(NULLPTR, "executor is NULL",
		      aclnnMatmulWeightNzGetWorkspaceSize(a, w, out, 0, &size, NULL));
	REFUSE_NZ("EZ1001", a, w, out, -1);
	REFUSE_NZ("cubeMathType is 4", a, w, out, 4);
	REFUSE_NZ("self is f32", any(F32, "3x20"), w, out, 0);
	REFUSE_NZ("mat2 bf16", a, weight(ACL_BF16, "20x35", NULL), out, 0);
	REFUSE_NZ("out f32", a, w, any(F32, "3x35"), 0);
	REFUSE_NZ("self is 1x3x20", any(F16, "1x3x20"), w, out, 0);
	REFUSE_NZ("out is 1x3x35", a, w, any(F16, "1x3x35"), 0);
	REFUSE_NZ("mat2 is 1x20x35", a, weight(ACL_FLOAT16, "1x20x35", NULL), out, 0);
	REFUSE_NZ("self has format 29", weight(ACL_FLOAT16, "3x20", NULL), w, out, 0);
	REFUSE_NZ("self has format 0", label(ACL_FLOAT16, "3x20", 0, NULL, room), w, out, 0);
	REFUSE_NZ("out has format 29", a, w, weight(ACL_FLOAT16, "3x35", NULL), 0);
	REFUSE_NZ("mat2 has format 2", a, any(F16, "20x35"), out, 0);
	REFUSE_NZ("self is 3x21 and mat2 is 20x35", any(F16, "3x21"), w, out, 0);
	REFUSE_NZ("out must be 3x35", a, w, any(F16, "4x35"), 0);
	REFUSE_NZ("out must be 3x35", a, w, any(F16, "3x34"), 0);
	REFUSE_NZ("k1 = 2", a, weight(ACL_FLOAT16, "3x1x16x16", NULL), out, 0);
	REFUSE_NZ("n1 = 3", a, weight(ACL_FLOAT16, "2x2x16x16", NULL), out, 0);
	REFUSE_NZ("mat2 is 3x2x16x8", a, weight(ACL_FLOAT16, "3x2x16x8", NULL), out, 0);
	REFUSE_NZ("(3, 2, 16, 16)", a, weight(ACL_FLOAT16, "20x35", "2x3x16x16"), out, 0);
	REFUSE_NZ("(35, 1) or (1, 20)", a, weight(ACL_FLOAT16, "20x35/36x1", NULL), out, 0);
	REFUSE_NZ("mat2 overruns", a, label(ACL_FLOAT16, "20x35", NZ, NULL, allocate(3070)), out,
		  0);
	REFUSE_NZ("mat2 (0x", a, label(ACL_FLOAT16, "20x35", NZ, NULL, host), out, 0);
}

TEST(strict_mode_refuses_what_the_page_does_and_no_more)
{
	aclTensor *a = any(F16, "3x20"), *out = any(F16, "3x35"), *narrow = any(F16, "3x1");
	aclTensor *w = weight(ACL_FLOAT16, "20x35/1x20", "2x3x16x16");
	aclTensor *brain = weight(ACL_BF16, "3x2x16x16", NULL);

	setenv("NPU_ACL_STRICT", "1", 1);
	MUST(PLAN(MatmulWeightNz, a, w, out, 0) ?: PLAN(MatmulWeightNz, a, w, out, 2));
	MUST(PLAN(MatmulWeightNz, any(BF16, "3x20"), brain, any(BF16, "3x35"), 0));
	MUST(PLAN(MatmulWeightNz, a, weight(ACL_FLOAT16, "20x1", "1x2x16x16"), narrow, 0));
	REFUSE_NZ("cubeMathType 1", a, w, out, 1);
	REFUSE_NZ("cubeMathType 3", a, w, out, 3);
	REFUSE_NZ("2 is not supported for bf16", any(BF16, "3x20"), brain, any(BF16, "3x35"), 2);
	REFUSE_NZ("4 dims", a, weight(ACL_FLOAT16, "20x35", "700"), out, 0);
	REFUSE_NZ("n = 1", a, weight(ACL_FLOAT16, "20x1/1x20", "2x1x16x16"), narrow, 0);
	setenv("NPU_ACL_STRICT", "yes", 1);
	REFUSE_NZ("0 or 1", a, w, out, 0);
	setenv("NPU_ACL_STRICT", "0", 1);
	MUST(PLAN(MatmulWeightNz, a, w, out, 1));
}

TEST(bad_conversions_and_products_are_refused)
{
	aclTensor *a = any(F16, "3x3"), *out = any(F16, "3x3");
	size_t count;

	EXPECT_STATUS(INVALID, "ACL_BF16",
		      aclnnCalculateMatmulWeightSizeV2(integers("2x2"), ACL_INT8, &count));
	EXPECT_STATUS(INVALID, "1 dims", aclnnCalculateMatmulWeightSize(integers("2"), &size));
	EXPECT_STATUS(INVALID, "dim 1", aclnnCalculateMatmulWeightSize(integers("2x-1"), &size));
	EXPECT_STATUS(NULLPTR, "shape", aclnnCalculateMatmulWeightSize(NULL, &size));
	EXPECT_STATUS(INVALID, "weight overruns", PLAN(TransMatmulWeight, a));
	EXPECT_STATUS(INVALID, "of i16",
		      PLAN(TransMatmulWeight, label(ACL_INT16, "16x16", ND, NULL, allocate(512))));
	EXPECT_STATUS(INVALID, "weight has format 29",
		      PLAN(TransMatmulWeight, pack(array_create(F16, "3x3", 0), "3x3", NULL)));
	EXPECT_STATUS(INVALID, "whole matrices",
		      PLAN(TransMatmulWeight, any(F16, "2x16x16/300x16x1")));
	EXPECT_STATUS(INVALID, "needs 2 dims", PLAN(Mm, any(F16, "1x3x3"), a, out, 0));
	EXPECT_STATUS(INVALID, "needs 3 dims", PLAN(BatchMatMul, a, a, out, 0));
	EXPECT_STATUS(INVALID, "mat2 is 4x3", PLAN(Matmul, a, any(F16, "4x3"), out, 0));
	EXPECT_STATUS(INVALID, "bf16", PLAN(Matmul, a, any(BF16, "3x3"), out, 0));
	EXPECT_STATUS(NULLPTR, "beta", PLAN(Addmm, a, a, a, NULL, scalar(1), out, 0));
}

TEST_HARNESS_MAIN
