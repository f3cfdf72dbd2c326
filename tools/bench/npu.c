// SPDX-License-Identifier: MIT
/* Our side: the public API, from submit to sync. */

#include <err.h>
#include <string.h>

#include <npu.h>

#include "side.h"

#define MAX_JOBS	64

static struct npu_device *device;
static struct npu_stream *stream;
static const struct work *work;
static uint32_t dtype;
/* Runs go through these in turn, batch of them at a time. */
static struct npu_job jobs[MAX_JOBS];
static uint32_t nr_jobs, next_job, batch = 1;
static struct npu_tensor x, out;

static void must(int result)
{
	if (result)
		errx(1, "%s", npu_error_message());
}

static struct npu_tensor allocate(struct npu_tensor t)
{
	uint64_t bytes;

	t.size = sizeof(t);
	must(npu_tensor_bytes(&t, &bytes));
	must(npu_buffer_create(device, bytes, 0, &t.buffer));
	return t;
}

static struct npu_tensor matrix(uint32_t type, uint32_t layout, uint64_t rows, uint64_t cols)
{
	return allocate((struct npu_tensor){ .dtype = type, .layout = layout, .rank = 2,
					     .dims = { rows, cols } });
}

static struct npu_tensor filled(struct npu_tensor t, enum work_input input)
{
	uint64_t count = npu_buffer_size(t.buffer) / npu_dtype_size(t.dtype);
	void *data = npu_buffer_data(t.buffer);

	for (uint64_t i = 0; i < count; i++) {
		float value = work_value(input, i);

		if (t.dtype == NPU_F32)
			((float *)data)[t.rank == 4 ? work_position(work, i) : i] = value;
		else if (t.dtype == NPU_F16)
			((uint16_t *)data)[i] = npu_f16_from_float(value);
		else
			((uint16_t *)data)[i] = npu_bf16_from_float(value);
	}
	return t;
}

static struct npu_cmdbuf *begin(void)
{
	struct npu_cmdbuf *cmdbuf;

	must(npu_cmdbuf_create(device, 0, &cmdbuf));
	return cmdbuf;
}

static void run_once(struct npu_cmdbuf *cmdbuf)
{
	must(npu_cmdbuf_finalize(cmdbuf));
	must(npu_stream_submit(stream, cmdbuf));
	must(npu_stream_sync(stream));
	npu_cmdbuf_release(cmdbuf);
}

static void add_job(struct npu_cmdbuf *cmdbuf)
{
	if (nr_jobs == MAX_JOBS)
		errx(2, "more than %d jobs", MAX_JOBS);
	must(npu_cmdbuf_finalize(cmdbuf));
	jobs[nr_jobs++] = (struct npu_job){ .size = sizeof(struct npu_job), .cmdbuf = cmdbuf };
}

/* The dims are m, k, n, and the number of weights to cycle through. */
static void prepare_matmul(const uint64_t *d)
{
	struct npu_tensor plain = filled(matrix(dtype, NPU_ND, d[1], d[2]), WORK_WEIGHT);
	uint32_t layout = work_is(work->variant, "transposed") ? NPU_NZ_TRANSPOSED : NPU_NZ;

	x = filled(matrix(dtype, NPU_ND, d[0], d[1]), WORK_X);
	out = matrix(dtype, NPU_ND, d[0], d[2]);
	do {
		struct npu_tensor weight = matrix(dtype, layout, d[1], d[2]);
		struct npu_matmul op = { .size = sizeof(op), .a = &x, .b = &weight, .out = &out };
		struct npu_cmdbuf *cmdbuf = begin();

		must(npu_cmdbuf_copy(cmdbuf, &plain, &weight));
		run_once(cmdbuf);
		cmdbuf = begin();
		must(npu_cmdbuf_matmul(cmdbuf, &op));
		add_job(cmdbuf);
	} while (nr_jobs < d[3]);
	npu_buffer_release(plain.buffer);
}

static void record_norm(struct npu_cmdbuf *cmdbuf, uint32_t mode, const uint64_t *d)
{
	struct npu_tensor shape = { .dtype = dtype, .rank = mode == NPU_NORM_BATCH ? 4 : 2,
				    .dims = { d[0], d[1], d[2], d[3] } };
	struct npu_tensor scale = filled(matrix(NPU_F32, NPU_ND, 1, d[1]), WORK_SCALE);
	struct npu_tensor bias = filled(matrix(NPU_F32, NPU_ND, 1, d[1]), WORK_BIAS);
	struct npu_tensor mean = matrix(NPU_F32, NPU_ND, 1, d[1]);
	struct npu_tensor inv_std = matrix(NPU_F32, NPU_ND, 1, d[1]);
	struct npu_norm op = { .size = sizeof(op), .mode = mode, .epsilon = WORK_EPSILON, .x = &x,
			       .y = &out, .scale = &scale,
			       .bias = mode == NPU_NORM_RMS ? NULL : &bias };

	if (mode == NPU_NORM_BATCH) {
		op.flags = NPU_NORM_TRAINING;
		op.mean = &mean;
		op.inv_std = &inv_std;
	}
	if (work_is(work->variant, "nhwc")) {
		shape.flags = NPU_TENSOR_STRIDED;
		memcpy(shape.strides, (uint64_t[]){ d[1] * d[2] * d[3], 1, d[1] * d[3], d[1] },
		       4 * sizeof(uint64_t));
	}
	x = filled(allocate(shape), WORK_X);
	out = allocate(shape);
	must(npu_cmdbuf_norm(cmdbuf, &op));
}

static void record_small(struct npu_cmdbuf *cmdbuf, uint64_t count)
{
	struct npu_elementwise op = { .size = sizeof(op), .func = NPU_SUB, .a = &x, .b = &x,
				      .out = &out };

	while (count--)
		must(npu_cmdbuf_elementwise(cmdbuf, &op));
}

static void record(struct npu_cmdbuf *cmdbuf, const uint64_t *d)
{
	if (work_is(work->kind, "layer")) {
		record_norm(cmdbuf, NPU_NORM_LAYER, d);
	} else if (work_is(work->kind, "rms")) {
		record_norm(cmdbuf, NPU_NORM_RMS, d);
	} else if (work_is(work->kind, "batch")) {
		record_norm(cmdbuf, NPU_NORM_BATCH, d);
	} else if (work_is(work->kind, "pad")) {
		struct npu_pad_rows op = { .size = sizeof(op), .right = 1, .value = WORK_PAD_VALUE,
					   .src = &x, .dst = &out };

		x = filled(matrix(dtype, NPU_ND, d[0], d[1]), WORK_X);
		out = matrix(dtype, NPU_ND, d[0], d[1] + 1);
		must(npu_cmdbuf_pad_rows(cmdbuf, &op));
	} else if (work_is(work->kind, "pack")) {
		x = filled(matrix(dtype, NPU_ND, d[0], d[1]), WORK_X);
		out = matrix(dtype, NPU_NZ, d[0], d[1]);
		must(npu_cmdbuf_copy(cmdbuf, &x, &out));
	} else {
		/* Jobs of d[0] small commands, d[1] at a time, beside d[2] idle buffers. */
		for (uint64_t i = 0; !nr_jobs && i < d[2]; i++)
			matrix(dtype, NPU_ND, 1, 16);
		x = filled(matrix(dtype, NPU_ND, 1, 16), WORK_X);
		out = matrix(dtype, NPU_ND, 1, 16);
		/* Each command zeroes the result. */
		if (d[0])
			filled(out, WORK_BIAS);
		batch = d[1];
		record_small(cmdbuf, d[0]);
	}
}

void side_prepare(const struct work *w)
{
	struct npu_cmdbuf *cmdbuf;

	work = w;
	for (dtype = NPU_F16; dtype < NPU_F32 && !work_is(w->type, npu_dtype_name(dtype)); dtype++)
		;
	must(npu_device_open(NULL, &device));
	must(npu_stream_create(device, 0, &stream));
	if (work_is(w->kind, "matmul")) {
		prepare_matmul(w->dims);
		return;
	}
	do {
		cmdbuf = begin();
		record(cmdbuf, w->dims);
		add_job(cmdbuf);
	} while (nr_jobs < batch);
	if (work_is(w->variant, "fresh"))
		nr_jobs = 0;
}

void side_run(void)
{
	if (!nr_jobs) {
		struct npu_cmdbuf *cmdbuf = begin();

		record_small(cmdbuf, work->dims[0]);
		run_once(cmdbuf);
		return;
	}
	must(npu_stream_submit_jobs(stream, jobs + next_job, batch, 0, NULL));
	must(npu_stream_sync(stream));
	next_job = (next_job + batch) % nr_jobs;
}

float side_result(uint64_t index)
{
	const void *data = npu_buffer_data(out.buffer);
	uint64_t rows = (out.dims[0] + 15) / 16 * 16, cols = out.dims[1];

	if (out.layout == NPU_NZ)
		index = (index % cols / 16 * rows + index / cols) * 16 + index % cols % 16;
	else
		index = work_position(work, index) %
			(npu_buffer_size(out.buffer) / npu_dtype_size(dtype));
	if (dtype == NPU_F32)
		return ((const float *)data)[index];
	return (dtype == NPU_F16 ? npu_f16_to_float : npu_bf16_to_float)(((uint16_t *)data)[index]);
}
