/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A device, two streams and one buffer of floats, with short ways to use them. */
#ifndef SELFTESTS_LIB_FIXTURE_H
#define SELFTESTS_LIB_FIXTURE_H

#include "common/test.h"

#define FLOATS	4096
#define MS	1000000LL
/* Holds the next job until it is aborted. */
#define STALL	"delay:100000@1"

/* A pointer to one of the library's structs, with its size set. */
#define NEW(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })
#define F32(...) NEW(npu_tensor, .dtype = NPU_F32, __VA_ARGS__)
/* @n floats of the fixture's buffer, from float @first on. */
#define VEC(first, n) \
	F32(.rank = 1, .dims = { n }, .offset = 4ULL * (first), .buffer = self->buffer)
#define MAT(first, r, c, ...) \
	F32(.rank = 2, .dims = { r, c }, .offset = 4ULL * (first), .buffer = self->buffer, \
	    __VA_ARGS__)

FIXTURE(lib) {
	struct npu_device *device;
	struct npu_device_info info;
	struct npu_stream *stream, *other;
	struct npu_buffer *buffer;
	struct npu_cmdbuf *cmdbuf;
	struct npu_event *event;
	float *data;
};

FIXTURE_SETUP(lib)
{
	self->info.size = sizeof(self->info);
	ASSERT_OK(npu_device_open(NULL, &self->device));
	ASSERT_OK(npu_device_get_info(self->device, &self->info));
	ASSERT_OK(npu_stream_create(self->device, 0, &self->stream));
	ASSERT_OK(npu_stream_create(self->device, 0, &self->other));
	ASSERT_OK(npu_buffer_create(self->device, FLOATS * sizeof(float), 0, &self->buffer));
	ASSERT_OK(npu_cmdbuf_create(self->device, 0, &self->cmdbuf));
	ASSERT_OK(npu_event_create(self->device, 0, &self->event));
	self->data = npu_buffer_data(self->buffer);
}

/* The device goes first, since any order must do. */
FIXTURE_TEARDOWN(lib)
{
	npu_device_release(self->device);
	npu_buffer_release(self->buffer);
	npu_stream_release(self->stream);
	npu_stream_release(self->other);
	npu_cmdbuf_release(self->cmdbuf);
	npu_event_release(self->event);
}

/* Submit one job that fills @dst, and release its command buffer. */
static inline int submit_fill(struct npu_device *device, struct npu_stream *stream,
			      const struct npu_tensor *dst, double value)
{
	struct npu_cmdbuf *cmdbuf;
	int ret = npu_cmdbuf_create(device, 0, &cmdbuf);

	ret = ret ?: npu_cmdbuf_fill(cmdbuf, dst, value);
	ret = ret ?: npu_cmdbuf_finalize(cmdbuf);
	ret = ret ?: npu_stream_submit(stream, cmdbuf);
	npu_cmdbuf_release(cmdbuf);
	return ret;
}

static inline int submit_job(struct npu_stream *stream, const struct npu_job *job)
{
	return npu_stream_submit_jobs(stream, job, 1, 0, NULL);
}

#define SET(stream, index, value) submit_fill(self->device, stream, VEC(index, 1), value)

static inline int record_add(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *a,
			     const struct npu_tensor *b, const struct npu_tensor *out)
{
	return npu_cmdbuf_elementwise(cmdbuf, NEW(npu_elementwise, NPU_ADD, a, b, out));
}

static inline int run(struct npu_stream *stream, struct npu_cmdbuf *cmdbuf)
{
	return npu_cmdbuf_finalize(cmdbuf) ?: npu_stream_submit(stream, cmdbuf) ?:
					      npu_stream_sync(stream);
}

/* Make the fixture's command buffer add 1 to float 0. */
#define MAKE_COUNTER() \
	(self->data[1] = 1, record_add(self->cmdbuf, VEC(0, 1), VEC(1, 1), VEC(0, 1)) ?: \
				    npu_cmdbuf_finalize(self->cmdbuf))

#endif
