// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Submits and their refusals, by ioctl and through io_uring. */

#include "kselftest_harness.h"

#include "util.h"

#define WORDS 4

/* A good job with one of everything: it copies WORDS words from slot 0 to slot 1. */
FIXTURE(submit) {
	int fd;
	struct io_uring ring;
	struct queue queue, earlier;
	struct bo from, to;
	uint32_t out;
	struct job job;
};

FIXTURE_VARIANT(submit) {
	bool uring;
};

FIXTURE_VARIANT_ADD(submit, ioctl) {
	.uring = false,
};

FIXTURE_VARIANT_ADD(submit, uring) {
	.uring = true,
};

FIXTURE_SETUP(submit)
{
	uint32_t in;

	self->fd = device_open();
	ring_init(&self->ring, 0);
	self->queue = queue_create(self->fd);
	self->earlier = queue_create(self->fd);
	self->from = bo_create(self->fd, PAGE);
	self->to = bo_create(self->fd, PAGE);
	self->out = syncobj_create(self->fd);
	in = syncobj_create(self->fd);
	for (uint32_t i = 0; i < PAGE / 4; i++)
		self->from.map[i] = i + 1;

	job_init(&self->job, &self->earlier, 0);
	job_signal(&self->job, in, 1);
	ASSERT_EQ(0, job_submit(&self->job));

	job_init(&self->job, &self->queue, cmdbuf_copy(self->fd, WORDS));
	job_bind(&self->job, self->from.handle, 0);
	job_bind(&self->job, self->to.handle, 0);
	job_after(&self->job, &self->earlier, 1);
	job_wait_for(&self->job, in, 1);
	job_signal(&self->job, self->out, 1);
}

FIXTURE_TEARDOWN(submit)
{
	io_uring_queue_exit(&self->ring);
	close(self->fd);
}

/* Minus the errno of a refusal, or the job's result. */
static int run(FIXTURE_DATA(submit) * self, bool uring)
{
	if (!uring)
		return job_submit(&self->job) ?: queue_sync(&self->queue);
	ring_prepare(&self->ring, self->fd, &self->job.args);
	return ring_result(&self->ring, NULL);
}

#define RUN() run(self, variant->uring)

/* With the job's @field set to @value and nothing else wrong, @error changes nothing. */
#define EXPECT_REFUSAL(error, field, value) \
	do { \
		typeof(self->job.field) good = self->job.field; \
		self->job.field = (value); \
		self->job.args.error_slot = 99; \
		EXPECT_EQ(-(error), RUN()); \
		EXPECT_EQ(0, queue_state(&self->queue).submitted); \
		EXPECT_EQ(-EINVAL, syncobj_wait(self->fd, self->out, 1, 0)); \
		self->job.field = good; \
	} while (0)

#define EXPECT_BAD_SLOT(error, slot, field, value) \
	do { \
		EXPECT_REFUSAL(error, bindings[slot].field, value); \
		EXPECT_EQ(slot, self->job.args.error_slot); \
	} while (0)

TEST_F(submit, bad_fields_are_refused)
{
	EXPECT_REFUSAL(ENOENT, args.queue, NO_SUCH_ID);
	EXPECT_REFUSAL(ENOENT, args.cmdbuf, NO_SUCH_ID);
	EXPECT_REFUSAL(EINVAL, args.cmdbuf, 0);
	EXPECT_REFUSAL(EILSEQ, args.seq, 0);
	EXPECT_REFUSAL(EILSEQ, args.seq, 2);
	EXPECT_REFUSAL(EINVAL, args.flags, 1);
	EXPECT_REFUSAL(EINVAL, args.fault, NPU_FAULT_DELAY + 1);
	EXPECT_REFUSAL(EINVAL, args.fault_ms, 1);
	EXPECT_EQ(99, self->job.args.error_slot);
	EXPECT_EQ(0, RUN());
	EXPECT_EQ(-EILSEQ, RUN());
}

#define EXPECT_BAD_ARRAY(array, too_many) \
	do { \
		EXPECT_REFUSAL(EFAULT, args.array.ptr, BAD_ADDRESS); \
		EXPECT_REFUSAL(EINVAL, args.array.stride, self->job.args.array.stride - 1); \
		EXPECT_REFUSAL(E2BIG, args.array.stride, PAGE + 1); \
		EXPECT_REFUSAL(too_many, args.array.count, max_syncs + 1); \
		EXPECT_REFUSAL(too_many, args.array.count, UINT32_MAX); \
	} while (0)

TEST_F(submit, bad_arrays_are_refused)
{
	uint32_t max_syncs = device_query(self->fd).max_syncs;

	EXPECT_BAD_ARRAY(bindings, EINVAL);
	EXPECT_BAD_ARRAY(after, E2BIG);
	EXPECT_BAD_ARRAY(in_syncs, E2BIG);
	EXPECT_BAD_ARRAY(out_syncs, E2BIG);
	EXPECT_REFUSAL(EINVAL, args.bindings.count, 1);
	self->job.args.in_syncs = (struct drm_npu_array){ .ptr = BAD_ADDRESS };
	EXPECT_EQ(0, RUN());
}

TEST_F(submit, longer_elements_must_end_in_zeros)
{
	self->job.bindings[2] = self->job.bindings[1];
	self->job.bindings[1] = (struct drm_npu_binding){};
	self->job.args.bindings.stride *= 2;
	EXPECT_REFUSAL(E2BIG, bindings[3].data[15], 1);
	EXPECT_EQ(0, RUN());
	EXPECT_EQ(WORDS, self->to.map[WORDS - 1]);
}

TEST_F(submit, bad_bindings_are_refused_by_slot)
{
	EXPECT_BAD_SLOT(ENOENT, 1, handle, NO_SUCH_ID);
	EXPECT_BAD_SLOT(ERANGE, 0, handle, 0);
	EXPECT_BAD_SLOT(ERANGE, 1, offset, PAGE - 4 * WORDS + 4);
	EXPECT_BAD_SLOT(ERANGE, 0, offset, UINT64_MAX - 3);
	EXPECT_BAD_SLOT(EINVAL, 1, offset, 2);
	EXPECT_BAD_SLOT(EINVAL, 0, inline_size, 4);
	EXPECT_BAD_SLOT(EINVAL, 1, data[0], 1);

	self->job.bindings[0].offset = 8;
	self->job.bindings[1].offset = PAGE - 4 * WORDS;
	EXPECT_EQ(0, RUN());
	EXPECT_TRUE(words_equal(self->to.map, PAGE / 4 - WORDS, 0));
	EXPECT_EQ(2 + WORDS, self->to.map[PAGE / 4 - 1]);
}

TEST_F(submit, inline_bytes_are_a_read_only_slot)
{
	struct drm_npu_binding bytes = { .inline_size = 16, .data = { 1, 2, 3, [11] = 4 } };

	EXPECT_REFUSAL(EACCES, bindings[1], bytes);
	self->job.bindings[0] = bytes;
	EXPECT_BAD_SLOT(EINVAL, 0, inline_size, 17);
	EXPECT_BAD_SLOT(EINVAL, 0, inline_size, 11);
	EXPECT_BAD_SLOT(ERANGE, 0, inline_size, 12);
	EXPECT_BAD_SLOT(EINVAL, 0, offset, 4);
	EXPECT_EQ(0, RUN());
	EXPECT_EQ(0, memcmp(self->to.map, bytes.data, sizeof(bytes.data)));
}

TEST_F(submit, bad_waits_and_signals_are_refused)
{
	EXPECT_REFUSAL(ENOENT, after[0].queue, NO_SUCH_ID);
	EXPECT_REFUSAL(EINVAL, after[0].queue, self->queue.id);
	EXPECT_REFUSAL(EINVAL, after[0].pad, 1);
	EXPECT_REFUSAL(EINVAL, after[0].seq, 0);
	EXPECT_REFUSAL(EINVAL, after[0].seq, 2);
	EXPECT_REFUSAL(ENOENT, in[0].handle, NO_SUCH_ID);
	EXPECT_REFUSAL(EINVAL, in[0].handle, self->out);
	EXPECT_REFUSAL(EINVAL, in[0].pad, 1);
	EXPECT_REFUSAL(EINVAL, in[0].point, 2);
	EXPECT_REFUSAL(EINVAL, out[0].pad, 1);
	job_signal(&self->job, syncobj_create(self->fd), 0);
	EXPECT_REFUSAL(ENOENT, out[1].handle, NO_SUCH_ID);
	EXPECT_EQ(0, RUN());
	EXPECT_EQ(0, syncobj_wait(self->fd, self->out, 1, 0));
	EXPECT_EQ(0, syncobj_wait(self->fd, self->job.out[1].handle, 0, 0));
}

TEST_F(submit, failed_job_is_not_a_refusal)
{
	self->job.args.fault = NPU_FAULT_ERROR;
	EXPECT_EQ(EIO, RUN());
	EXPECT_EQ(1, queue_state(&self->queue).submitted);
	EXPECT_EQ(0, syncobj_wait(self->fd, self->out, 1, 0));
}

TEST_HARNESS_MAIN
