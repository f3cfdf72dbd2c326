// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each call starts from arguments that are accepted, and breaks one field. */

#include "fixture.h"

/* With @field set to @value, @call gives EINVAL and @text; with the field restored, it works. */
#define BREAK(field, value, text, call) \
	do { \
		__typeof__(field) saved = (field); \
		(field) = (value); \
		EXPECT_REFUSED(EINVAL, text, call); \
		(field) = saved; \
		ASSERT_OK(call); \
	} while (0)

TEST_F(lib, a_malformed_tensor_is_refused)
{
	struct npu_tensor *t = MAT(0, 2, 3, .flags = NPU_TENSOR_STRIDED, .strides = { 3, 1 });
	struct npu_cmdbuf *cb = self->cmdbuf;

	t->dtype = NPU_I16;
	BREAK(t->flags, 4, "flags 0x4", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->dtype, 257, "dtype 257", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->layout, 3, "layout 3", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->storage, 3, "storage 3", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->rank, 9, "rank 9", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->offset, 1, "offset 1", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->strides[0], 2, "overlaps itself", npu_cmdbuf_fill(cb, t, 0));
	BREAK(t->dtype, NPU_U16, "range of u16", npu_cmdbuf_fill(cb, t, -1));
	BREAK(t->dtype, NPU_I8, "range of i8", npu_cmdbuf_fill(cb, t, 128));
	EXPECT_REFUSED(EINVAL, "whole number", npu_cmdbuf_fill(cb, t, 0.5));
	t->dims[0] = UINT64_MAX;
	EXPECT_REFUSED(E2BIG, "2^48", npu_cmdbuf_fill(cb, t, 0));
}

TEST_F(lib, a_malformed_operation_is_refused)
{
	struct npu_elementwise *add = NEW(npu_elementwise, NPU_ADD, VEC(0, 4), VEC(4, 4),
					  VEC(0, 4));
	struct npu_matmul *mm = NEW(npu_matmul, 0, MAT(0, 2, 2), MAT(4, 2, 2), MAT(8, 2, 2));
	struct npu_pad *pad = NEW(npu_pad, .before = { 1 }, .src = VEC(0, 3), .dst = VEC(4, 4));
	struct npu_softmax *soft = NEW(npu_softmax, -1, VEC(0, 4), VEC(0, 4));
	struct npu_cmdbuf *cb = self->cmdbuf;

	BREAK(add->func, 63, "func 63", npu_cmdbuf_elementwise(cb, add));
	BREAK(add->b, NULL, "two operands", npu_cmdbuf_elementwise(cb, add));
	BREAK(add->out, VEC(1, 4), "without being the same", npu_cmdbuf_elementwise(cb, add));
	BREAK(mm->activation, NPU_ADD, "activation 64", npu_cmdbuf_matmul(cb, mm));
	BREAK(mm->a, VEC(0, 2), "rank 2", npu_cmdbuf_matmul(cb, mm));
	BREAK(mm->out, mm->a, "overlaps a", npu_cmdbuf_matmul(cb, mm));
	BREAK(mm->bias, VEC(20, 3), "bias is 3", npu_cmdbuf_matmul(cb, mm));
	BREAK(pad->after[0], 1, "1 before and 1 after", npu_cmdbuf_pad(cb, pad));
	BREAK(pad->dst, VEC(0, 4), "overlaps src", npu_cmdbuf_pad(cb, pad));
	BREAK(soft->axis, -2, "axis is -2", npu_cmdbuf_softmax(cb, soft));
	BREAK(soft->out, VEC(8, 5), "x is 4 but out is 5", npu_cmdbuf_softmax(cb, soft));
}

TEST_F(lib, a_malformed_norm_is_refused)
{
	struct npu_norm *op = NEW(npu_norm, NPU_NORM_BATCH, .x = MAT(0, 2, 3), .y = MAT(0, 2, 3),
				  .running_mean = VEC(8, 3), .running_var = MAT(12, 1, 3));
	struct npu_norm_backward *back = NEW(npu_norm_backward, NPU_NORM_LAYER, .x = op->x,
					     .dy = op->x, .dx = MAT(8, 2, 3));
	struct npu_cmdbuf *cb = self->cmdbuf;

	BREAK(op->mode, 0, "mode 0", npu_cmdbuf_norm(cb, op));
	BREAK(op->mode, NPU_NORM_LAYER, "only batch", npu_cmdbuf_norm(cb, op));
	BREAK(op->axes, 1, "axes is 0x1", npu_cmdbuf_norm(cb, op));
	BREAK(op->groups, 1, "groups is 1", npu_cmdbuf_norm(cb, op));
	BREAK(op->epsilon, -1, "epsilon is -1", npu_cmdbuf_norm(cb, op));
	BREAK(op->epsilon_tensor, VEC(20, 2), "one element", npu_cmdbuf_norm(cb, op));
	BREAK(op->flags, NPU_NORM_TRAINING, "all or none", npu_cmdbuf_norm(cb, op));
	BREAK(op->running_var, NULL, "inference needs", npu_cmdbuf_norm(cb, op));
	BREAK(op->running_var_out, VEC(20, 3), "TRAINING", npu_cmdbuf_norm(cb, op));
	BREAK(back->axes, 4, "x is 2x3", npu_cmdbuf_norm_backward(cb, back));
	BREAK(back->mean, VEC(20, 2), "only one of", npu_cmdbuf_norm_backward(cb, back));
	BREAK(back->dscale, VEC(20, 2), "dscale is 2", npu_cmdbuf_norm_backward(cb, back));
}

TEST_F(lib, a_tiling_must_fit_its_pad)
{
	struct npu_pad_tiling *tiling = NEW(npu_pad_tiling);
	struct npu_pad_rows *op = NEW(npu_pad_rows, 0, 2, 1, 0, MAT(0, 3, 8), MAT(32, 3, 8), tiling,
				      VEC(99, 0));
	uint64_t valid = 6;

	BREAK(valid, 8, "spare columns", npu_pad_rows_tiling(op->src, valid, 0, tiling));
	BREAK(valid, 0, "spare columns", npu_pad_rows_tiling(op->src, valid, 0, tiling));
	BREAK(op->right, 1, "6 valid columns", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	BREAK(tiling->height, 4, "not made for src", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	BREAK(op->dst, MAT(32, 3, 16), "must be 3x8", npu_cmdbuf_pad_rows(self->cmdbuf, op));
	BREAK(op->src, VEC(0, 8), "rank 2", npu_cmdbuf_pad_rows(self->cmdbuf, op));
}

TEST_F(lib, a_malformed_job_or_handle_is_refused)
{
	struct npu_binding *b = NEW(npu_binding, .id = 5, .buffer = self->buffer);
	struct npu_job *job = NEW(npu_job, .cmdbuf = self->cmdbuf, .bindings = b, .nr_bindings = 1);
	struct npu_stream *s = self->stream;
	struct npu_buffer *foreign;
	struct npu_device *second;

	ASSERT_OK(npu_device_open(NULL, &second));
	ASSERT_OK(npu_buffer_create(second, 4, 0, &foreign));
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, F32(.storage = NPU_STORAGE_BOUND, .id = 5), 1));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
	BREAK(b->offset, 2, "no multiple", submit_job(s, job));
	BREAK(b->inline_size, 4, "both", submit_job(s, job));
	BREAK(b->buffer, NULL, "neither", submit_job(s, job));
	BREAK(b->buffer, foreign, "another device", submit_job(s, job));
	BREAK(job->binding_stride, 8, "binding_stride", submit_job(s, job));
	BREAK(job->bindings, NEW(npu_binding, 4, 5), "cannot be inline",
	      submit_job(s, job));
	BREAK(job->cmdbuf, NULL, "cmdbuf is NULL", submit_job(s, job));
	BREAK(s, NULL, "stream is NULL", npu_stream_sync(s));
	EXPECT_REFUSED(EINVAL, "timeout_ns is -2", npu_stream_wait(s, -2));
	EXPECT_REFUSED(EINVAL, "priority 3", npu_stream_create(second, 3, &s));
	npu_buffer_release(foreign);
	npu_device_release(second);
}

TEST_HARNESS_MAIN
