// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Recording: ids, the workspace, overlaps, refusals and the row pad. */

#include "fixture.h"

#define BOUND(i, n, ...) \
	F32(.storage = NPU_STORAGE_BOUND, .id = (i), .rank = 1, .dims = { n }, __VA_ARGS__)
#define VIRT(i, n, ...) \
	F32(.storage = NPU_STORAGE_VIRTUAL, .id = (i), .rank = 1, .dims = { n }, __VA_ARGS__)
#define BIND(i, first) \
	(*NEW(npu_binding, .id = (i), .buffer = self->buffer, .offset = 4ULL * (first)))
#define INVALID(text, call) EXPECT_REFUSED(EINVAL, text, call)

TEST_F(lib, each_job_brings_its_own_bindings)
{
	struct npu_binding b[] = { BIND(71, 0), BIND(73, 8), *NEW(npu_binding, 4, 72) };
	struct npu_job *job = NEW(npu_job, .cmdbuf = self->cmdbuf, .bindings = b, .nr_bindings = 2);

	memcpy(b[2].data, &(float){ 5 }, 4);
	ASSERT_OK(record_add(self->cmdbuf, BOUND(71, 4), BOUND(72, 1), BOUND(73, 4)));
	INVALID("not finalized", submit_job(self->stream, job));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
	INVALID("id 72 has no binding", submit_job(self->stream, job));
	job->nr_bindings = 3;
	ASSERT_OK(submit_job(self->stream, job));
	b[0] = BIND(71, 9);
	INVALID("(id 73) overlaps a (id 71)", submit_job(self->stream, job));
	b[0] = BIND(71, FLOATS - 3);
	INVALID("id 71 needs 16 bytes", submit_job(self->stream, job));
	b[0] = BIND(73, 0);
	INVALID("id 73 is bound twice", submit_job(self->stream, job));
	b[0] = BIND(71, 8);
	ASSERT_OK(submit_job(self->stream, job));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(10, (int)self->data[11]);
}

TEST_F(lib, a_declared_tensor_is_written_in_pieces)
{
	const struct npu_tensor *whole = VIRT(1, 32);
	struct npu_tensor piece;
	uint64_t bytes;

	ASSERT_OK(npu_tensor_slice(whole, 0, 0, 16, 1, &piece));
	INVALID("viewed before it is written", npu_cmdbuf_fill(self->cmdbuf, &piece, 1));
	INVALID("no view", npu_cmdbuf_declare(self->cmdbuf, &piece));
	ASSERT_OK(npu_cmdbuf_declare(self->cmdbuf, whole));
	INVALID("id 1 is already in use", npu_cmdbuf_declare(self->cmdbuf, whole));
	ASSERT_OK(npu_cmdbuf_declare(self->cmdbuf, VIRT(2, 1000)));
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VIRT(3, 32), 7));
	for (int i = 0; i < 2; i++) {
		ASSERT_OK(npu_tensor_slice(whole, 0, 16 * i, 16, 1, &piece));
		ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, &piece, 1 + i));
	}
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, whole, VEC(0, 32)));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_TRUE(self->data[15] == 1 && self->data[16] == 2);

	/* A declared tensor takes no room before its first use. */
	ASSERT_OK(npu_cmdbuf_workspace_size(self->cmdbuf, &bytes));
	EXPECT_EQ(128, bytes);
}

TEST_F(lib, a_failure_names_the_label_of_its_command)
{
	const struct npu_tensor *index = NEW(npu_tensor, .dtype = NPU_I32, .buffer = self->buffer);

	self->data[0] = 1;
	ASSERT_OK(npu_cmdbuf_set_label(self->cmdbuf, "first"));
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VEC(8, 4), 0));
	ASSERT_OK(npu_cmdbuf_set_label(self->cmdbuf, "unused"));
	ASSERT_OK(npu_cmdbuf_set_label(self->cmdbuf, "embed/tokens"));
	ASSERT_OK(npu_cmdbuf_gather(self->cmdbuf, 0, VEC(8, 4), index, VEC(16, 1)));
	ASSERT_OK(npu_cmdbuf_set_label(self->cmdbuf, NULL));
	EXPECT_REFUSED(EIO, "at command 1 (gather of embed/tokens): an index is out of range",
		       run(self->stream, self->cmdbuf));
	INVALID("finalized", npu_cmdbuf_set_label(self->cmdbuf, "late"));
}

TEST_F(lib, a_chain_reuses_the_callers_workspace)
{
	struct npu_job *job = NEW(npu_job, .cmdbuf = self->cmdbuf, .workspace = self->buffer);
	uint64_t bytes;

	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VIRT(0, 64), 1));
	for (int i = 0; i < 10; i++)
		ASSERT_OK(record_add(self->cmdbuf, VIRT(i, 64), VIRT(i, 64), VIRT(i + 1, 64)));
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf,
				  VIRT(10, 1, .flags = NPU_TENSOR_VIEW, .offset = 252),
				  VEC(0, 1)));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
	ASSERT_OK(npu_cmdbuf_workspace_size(self->cmdbuf, &bytes));
	EXPECT_EQ(512, bytes);
	INVALID("overlaps", submit_job(self->stream, job));
	job->workspace_offset = 8;
	job->workspace_size = 511;
	INVALID("needs 512", submit_job(self->stream, job));
	job->workspace_size = 512;
	ASSERT_OK(submit_job(self->stream, job));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1024, (int)self->data[0]);
}

TEST_F(lib, a_workspace_may_lie_between_tensors_but_not_inside_one)
{
	struct npu_job *job = NEW(npu_job, .cmdbuf = self->cmdbuf, .workspace = self->buffer);
	struct npu_tensor *out = VIRT(1, 1);

	out->rank = 2;
	out->dims[1] = 1;
	/* With beta 0, a residual that nothing has written is fine. */
	ASSERT_OK(npu_cmdbuf_matmul(self->cmdbuf,
				    NEW(npu_matmul, 0, MAT(0, 1, 64), MAT(128, 64, 1), out,
					.residual = out, .beta = &(float){ 0 })));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
	job->workspace_offset = 64;
	INVALID("overlaps", submit_job(self->stream, job));
	job->workspace_offset = 256;
	ASSERT_OK(submit_job(self->stream, job));
	ASSERT_OK(npu_stream_sync(self->stream));
}

TEST_F(lib, live_virtual_tensors_never_share_memory)
{
	uint64_t sizes[300], live[12];
	struct rng rng = { 1 };
	int copied[300] = {};

	for (int i = 0; i < 300; i++) {
		uint64_t *place = &live[i < 12 ? i : rng_range(&rng, 0, 11)];

		if (i >= 12) {
			/* Its first and last element. */
			struct npu_tensor *ends = VIRT(*place, 2, .strides = { sizes[*place] - 1 });

			ends->flags = NPU_TENSOR_VIEW | NPU_TENSOR_STRIDED;
			ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, ends, VEC(2 * *place, 2)));
			copied[*place] = 1;
		}
		*place = i;
		sizes[i] = rng_range(&rng, 1, 200);
		ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VIRT(i, sizes[i]), i + 1));
	}
	ASSERT_OK(run(self->stream, self->cmdbuf));
	for (int i = 0; i < 600; i++)
		ASSERT_EQ(copied[i / 2] * (i / 2 + 1), (int)self->data[i]);
}

TEST_F(lib, an_empty_norm_cannot_define_a_virtual_statistic)
{
	struct npu_tensor *x = F32(.rank = 2, .dims = { 0, 5 });

	INVALID("virtual id 9, is never written",
		npu_cmdbuf_norm(self->cmdbuf, NEW(npu_norm, .mode = NPU_NORM_BATCH, .x = x, .y = x,
						  .flags = NPU_NORM_TRAINING, .mean = VIRT(9, 5))));
}

TEST_F(lib, misused_ids_are_named_and_leave_no_trace)
{
	struct npu_cmdbuf *cb = self->cmdbuf;

	INVALID("id 41, is read before", record_add(cb, BOUND(40, 4), VIRT(41, 4), VEC(0, 4)));
	ASSERT_OK(npu_cmdbuf_fill(cb, VIRT(40, 8), 3));
	INVALID("id 40 names two", npu_cmdbuf_copy(cb, VIRT(40, 4), VEC(0, 4)));
	INVALID("id 40 names two", npu_cmdbuf_copy(cb, BOUND(40, 8), VEC(0, 8)));
	INVALID("id 40 has 32",
		npu_cmdbuf_copy(cb, VIRT(40, 9, .flags = NPU_TENSOR_VIEW), VEC(0, 9)));
	ASSERT_OK(npu_cmdbuf_copy(cb, VIRT(40, 8), VEC(0, 8)));
	ASSERT_OK(run(self->stream, cb));
	EXPECT_EQ(3, (int)self->data[7]);
	INVALID("already finalized", npu_cmdbuf_fill(cb, VEC(0, 1), 0));
}

TEST_F(lib, interleaved_views_are_told_from_overlapping_ones)
{
	struct npu_tensor *left = MAT(0, 4, 3, .flags = NPU_TENSOR_STRIDED, .strides = { 6, 1 });
	struct npu_tensor right = *left;

	for (uint64_t shift = 0; shift < 24; shift++) {
		right.offset = 4 * shift;
		EXPECT_EQ(shift % 6 == 3 || shift > 20 ? 0 : -EINVAL,
			  npu_cmdbuf_copy(self->cmdbuf, left, &right));
	}
}

TEST_F(lib, refusals_name_the_argument_and_the_values)
{
	struct npu_matmul *mm = NEW(npu_matmul, 0, MAT(0, 8, 30), MAT(256, 32, 16),
				    MAT(999, 8, 15));
	struct npu_norm *norm = NEW(npu_norm, NPU_NORM_GROUP, .groups = 4, .x = MAT(0, 2, 6),
				    .y = MAT(0, 2, 6), .scale = VEC(20, 3));
	struct npu_cmdbuf *cb = self->cmdbuf;

	INVALID("matmul: a is 8x30 but b is 32x16", npu_cmdbuf_matmul(cb, mm));
	mm->a = MAT(0, 8, 32);
	INVALID("out must be 8x16, not 8x15", npu_cmdbuf_matmul(cb, mm));
	INVALID("groups is 4", npu_cmdbuf_norm(cb, norm));
	norm->groups = 3;
	INVALID("scale is 3,", npu_cmdbuf_norm(cb, norm));
	INVALID("b is 3, which does not broadcast",
		record_add(cb, VEC(0, 4), VEC(8, 3), VEC(0, 4)));
	INVALID("dst needs 8 bytes", npu_cmdbuf_fill(cb, VEC(FLOATS - 1, 2), 0));
	INVALID("range of f32", npu_cmdbuf_fill(cb, VEC(0, 1), 1e39));
	INVALID("dst is NULL", npu_cmdbuf_fill(cb, NULL, 0));
	INVALID("dst has no buffer", npu_cmdbuf_fill(cb, F32(), 0));
	EXPECT_REFUSED(EOPNOTSUPP, "16-bit",
		       npu_cmdbuf_fill(cb, NEW(npu_tensor, .dtype = NPU_I32, .layout = NPU_NZ, .rank = 2,
					       .dims = { 2, 2 }), 0));
	ASSERT_OK(npu_cmdbuf_create(self->device, NPU_CMDBUF_CHECK_ONLY, &cb));
	ASSERT_OK(npu_cmdbuf_fill(cb, F32(), 0));
	INVALID("CHECK_ONLY", npu_cmdbuf_finalize(cb));
	npu_cmdbuf_release(cb);
}

TEST_F(lib, rows_of_15_halves_become_16)
{
	struct npu_tensor *src = MAT(0, 16, 15), *dst = MAT(128, 16, 16);
	struct npu_pad_tiling *tiling = NEW(npu_pad_tiling);
	struct npu_pad_rows *op = NEW(npu_pad_rows, 0, 2, 321, 0, src, dst, tiling);
	uint16_t *halves = (uint16_t *)self->data;
	uint64_t least, most;

	src->dtype = NPU_F16;
	dst->dtype = NPU_F16;
	for (int i = 0; i < 240; i++)
		halves[i] = npu_f16_from_float((float)i);
	ASSERT_OK(npu_pad_rows_tmp_size(src, &least, &most));
	ASSERT_OK(npu_pad_rows_tiling(src, 15, least, tiling));
	INVALID("lacks 1 columns", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	op->right = 1;
	ASSERT_OK(npu_cmdbuf_pad_rows(self->cmdbuf, op));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	for (int i = 0; i < 256; i++)
		ASSERT_EQ(i % 16 == 15 ? 0x5d04 : halves[i - i / 16], halves[256 + i]);
}

TEST_F(lib, aligned_rows_only_have_their_spare_columns_overwritten)
{
	struct npu_pad_rows *op = NEW(npu_pad_rows, 1, 2, -7, 0, MAT(0, 3, 8), MAT(0, 3, 8));

	INVALID("only be padded on the right", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	op->left = 0;
	op->right = 8;
	INVALID("less than 32 bytes", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	op->right = 0;
	INVALID("at least one", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	op->right = 2;
	ASSERT_OK(npu_cmdbuf_pad_rows(self->cmdbuf, op));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	for (int i = 0; i < 24; i++)
		ASSERT_EQ(i % 8 < 6 ? 0 : -7, (int)self->data[i]);
}

TEST_HARNESS_MAIN
