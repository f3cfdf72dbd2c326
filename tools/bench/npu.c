// SPDX-License-Identifier: MIT
/* Our side: the public API, from submit to sync. */

#include <err.h>

#include <npu.h>

#include "side.h"

#define MAX_JOBS	64
/* Uncached products cycle through this many weights. */
#define WEIGHTS		16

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

static uint32_t dtype_named(const char *name)
{
	return work_is(name, "f16") ? NPU_F16 : work_is(name, "bf16") ? NPU_BF16 : NPU_F32;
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

/* @t must be dense. */
static struct npu_tensor filled(struct npu_tensor t, enum work_input input)
{
	uint64_t count = npu_buffer_size(t.buffer) / npu_dtype_size(t.dtype);
	void *data = npu_buffer_data(t.buffer);

	for (uint64_t i = 0; i < count; i++) {
		float value = work_value(input, i);

		if (t.dtype == NPU_F32)
			((float *)data)[i] = value;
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

/* A new tensor like @shape, which may have any layout, that holds @values. */
static struct npu_tensor input(struct npu_tensor shape, enum work_input values)
{
	struct npu_tensor dense = shape, t;
	struct npu_cmdbuf *cmdbuf;

	dense.flags = 0;
	dense.layout = NPU_ND;
	dense = filled(allocate(dense), values);
	if (!shape.flags && shape.layout == NPU_ND)
		return dense;
	t = allocate(shape);
	cmdbuf = begin();
	must(npu_cmdbuf_copy(cmdbuf, &dense, &t));
	run_once(cmdbuf);
	npu_buffer_release(dense.buffer);
	return t;
}

static struct npu_tensor matrices(uint32_t type, uint64_t rows, uint64_t cols, bool transposed)
{
	return (struct npu_tensor){ .flags = transposed ? NPU_TENSOR_STRIDED : 0, .dtype = type,
				    .rank = 3, .dims = { work->dims[3], rows, cols },
				    .strides = { rows * cols, 1, rows } };
}

static void prepare_matmul(const uint64_t *d)
{
	bool packed = work_has(work, "nz"), transposed = work_has(work, "transposed");
	struct npu_tensor b = matrices(dtype_named(work->weight_type), d[1], d[2],
				       transposed && !packed);

	if (packed)
		b.layout = transposed ? NPU_NZ_TRANSPOSED : NPU_NZ;
	x = input(matrices(dtype, d[0], d[1], work_has(work, "a-transposed")), WORK_X);
	out = allocate(matrices(dtype, d[0], d[2], false));
	b = input(b, WORK_WEIGHT);
	for (int i = 0; i < (work_has(work, "uncached") ? WEIGHTS : 1); i++) {
		struct npu_tensor weight = i ? allocate(b) : b;
		struct npu_matmul op = { .size = sizeof(op), .a = &x, .b = &weight, .out = &out };
		struct npu_cmdbuf *cmdbuf = begin();

		if (i)
			must(npu_stream_upload(stream, weight.buffer, 0, npu_buffer_data(b.buffer),
					       npu_buffer_size(b.buffer)));
		must(npu_stream_sync(stream));
		must(npu_cmdbuf_matmul(cmdbuf, &op));
		add_job(cmdbuf);
	}
}

/* [N, C, H, W], or [N, C] if there is one pixel. */
static struct npu_tensor images(const uint64_t *d)
{
	return (struct npu_tensor){ .flags = work_has(work, "nhwc") ? NPU_TENSOR_STRIDED : 0,
				    .dtype = dtype, .rank = d[2] * d[3] > 1 ? 4 : 2,
				    .dims = { d[0], d[1], d[2], d[3] },
				    .strides = { d[1] * d[2] * d[3], 1, d[1] * d[3], d[1] } };
}

static struct npu_tensor vector(uint64_t length)
{
	return matrix(NPU_F32, NPU_ND, 1, length);
}

/* Run @forward once for its statistics, and record the gradients. */
static void record_gradients(struct npu_cmdbuf *cmdbuf, const struct npu_norm *forward)
{
	struct npu_tensor dy = input(images(work->dims), WORK_DY);
	struct npu_tensor dscale = vector(work->dims[1]), dbias = vector(work->dims[1]);
	struct npu_norm_backward op = { .size = sizeof(op), .mode = forward->mode,
					.groups = forward->groups, .x = &x, .dy = &dy,
					.scale = forward->scale, .mean = forward->mean,
					.inv_std = forward->inv_std, .dx = &out, .dscale = &dscale,
					.dbias = forward->bias ? &dbias : NULL };
	struct npu_cmdbuf *first = begin();

	must(npu_cmdbuf_norm(first, forward));
	run_once(first);
	must(npu_cmdbuf_norm_backward(cmdbuf, &op));
}

static void record_norm(struct npu_cmdbuf *cmdbuf, uint32_t mode, const uint64_t *d)
{
	struct npu_tensor scale = filled(vector(d[1]), WORK_SCALE);
	struct npu_tensor bias = filled(vector(d[1]), WORK_BIAS);
	uint64_t nr_groups = mode == NPU_NORM_BATCH ? d[1] : d[0] * d[4];
	struct npu_tensor mean = filled(vector(nr_groups), WORK_MEAN);
	struct npu_tensor spread = filled(vector(nr_groups), WORK_VARIANCE);
	struct npu_norm op = { .size = sizeof(op), .mode = mode, .epsilon = WORK_EPSILON,
			       .groups = mode == NPU_NORM_GROUP ? d[4] : 0, .x = &x, .y = &out,
			       .scale = &scale, .bias = mode == NPU_NORM_RMS ? NULL : &bias };

	x = input(images(d), WORK_X);
	out = allocate(images(d));
	if (work_has(work, "inference")) {
		op.running_mean = &mean;
		op.running_var = &spread;
	} else if (mode == NPU_NORM_BATCH || work_has(work, "backward")) {
		op.flags = mode == NPU_NORM_BATCH ? NPU_NORM_TRAINING : 0;
		op.mean = mode == NPU_NORM_RMS ? NULL : &mean;
		op.inv_std = &spread;
	}
	if (work_has(work, "backward"))
		record_gradients(cmdbuf, &op);
	else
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
	} else if (work_is(work->kind, "group")) {
		record_norm(cmdbuf, NPU_NORM_GROUP, d);
	} else if (work_is(work->kind, "softmax")) {
		struct npu_softmax op = { .size = sizeof(op), .axis = 1, .x = &x, .out = &out };

		x = input(images(d), WORK_X);
		out = allocate(images(d));
		must(npu_cmdbuf_softmax(cmdbuf, &op));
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
	dtype = dtype_named(w->type);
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
	if (work_has(w, "fresh"))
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
	uint64_t plane = out.dims[2] * out.dims[3];

	if (out.layout == NPU_NZ)
		index = (index % cols / 16 * rows + index / cols) * 16 + index % cols % 16;
	else if (out.flags & NPU_TENSOR_STRIDED)
		index = (index / plane / cols * plane + index % plane) * cols + index / plane % cols;
	else
		index %= npu_buffer_size(out.buffer) / npu_dtype_size(dtype);
	if (dtype == NPU_F32)
		return ((const float *)data)[index];
	return (dtype == NPU_F16 ? npu_f16_to_float : npu_bf16_to_float)(((uint16_t *)data)[index]);
}
