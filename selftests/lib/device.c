// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Devices, buffers and limits. */

#include <fcntl.h>

#include "common/fork.h"
#include "fixture.h"

TEST(the_list_ends_with_embedded_and_a_wrong_name_is_no_fall_back)
{
	struct npu_device *device;
	char name[64];
	uint32_t count = 0;

	while (!npu_device_list(count, name, sizeof(name)))
		count++;
	EXPECT_STREQ("embedded", name);
	EXPECT_REFUSED(ENOENT, "index", npu_device_list(count, name, sizeof(name)));
	EXPECT_REFUSED(EINVAL, "name_size", npu_device_list(0, name, 3));
	EXPECT_REFUSED(ENOENT, "/dev/null is not",
		       npu_device_open(NEW(npu_device_options, .name = "/dev/null"), &device));
	setenv("NPU_TIMEOUT_MS", "5s", 1);
	EXPECT_REFUSED(EINVAL, "NPU_TIMEOUT_MS", npu_device_open(NULL, &device));
}

TEST(a_larger_struct_is_taken_only_with_a_zero_tail)
{
	struct {
		struct npu_tensor tensor;
		uint64_t tail;
	} big = { { .size = sizeof(big), .dtype = NPU_F16 } };
	uint64_t bytes;

	ASSERT_OK(npu_tensor_bytes(&big.tensor, &bytes));
	EXPECT_EQ(2, bytes);
	big.tail = 1;
	EXPECT_REFUSED(EOPNOTSUPP, "byte 176", npu_tensor_bytes(&big.tensor, &bytes));
	big.tensor.size = sizeof(big.tensor) - 8;
	EXPECT_REFUSED(EINVAL, "size field", npu_tensor_bytes(&big.tensor, &bytes));
}

TEST(halves_convert_exactly_and_round_to_even)
{
	for (uint16_t bits = 0; bits < 0x7bff; bits++) {
		float value = npu_f16_to_float(bits);
		float tie = (value + npu_f16_to_float(bits + 1)) / 2;

		ASSERT_EQ(bits | 0x8000, npu_f16_from_float(-value));
		ASSERT_EQ(bits + (bits & 1), npu_f16_from_float(tie));
		ASSERT_EQ(bits, npu_bf16_from_float(npu_bf16_to_float(bits)));
	}
	EXPECT_TRUE(npu_f16_to_float(1) == 0x1p-24F);
	EXPECT_EQ(0x5d04, npu_f16_from_float(321));
	EXPECT_EQ(0x7c00, npu_f16_from_float(65520));
	EXPECT_EQ(0x7e00, npu_f16_from_float(__builtin_nanf("")));
}

TEST_F(lib, buffers_are_zeroed_aligned_and_found_until_released)
{
	const uint64_t sizes[] = { 0, 1, 5000, 3 << 20 };

	for (int i = 0; i < 4; i++) {
		uint64_t last = sizes[i] - !!sizes[i], offset;
		struct npu_buffer *buffer, *found;
		char *data;

		ASSERT_OK(npu_buffer_create(self->device, sizes[i], 0, &buffer));
		data = npu_buffer_data(buffer);
		EXPECT_EQ(0, (uintptr_t)data & 255);
		EXPECT_TRUE(!sizes[i] || !data[last]);
		ASSERT_OK(npu_buffer_find(self->device, data + last, &found, &offset));
		EXPECT_TRUE(found == buffer && offset == last);
		/* The fixture's buffer may happen to be mapped right behind this one. */
		EXPECT_EQ(data + last + 1 == (char *)self->data ? 0 : -ENOENT,
			  npu_buffer_find(self->device, data + last + 1, &found, &offset));
		EXPECT_NE(buffer, found);
		npu_buffer_release(buffer);
		EXPECT_EQ(-ENOENT, npu_buffer_find(self->device, data, &found, &offset));
	}
}

TEST(the_memory_limit_holds_and_is_given_back)
{
	struct npu_buffer *first, *second;
	struct npu_device *device;
	struct npu_stream *stream;

	ASSERT_OK(npu_device_open(NEW(npu_device_options, .memory_limit = 8192), &device));
	ASSERT_OK(npu_buffer_create(device, 8192, 0, &first));
	EXPECT_REFUSED(ENOMEM, "8192 of 8192", npu_buffer_create(device, 1, 0, &second));
	/* Also while a job still uses the buffer. */
	ASSERT_OK(npu_stream_create(device, 0, &stream));
	ASSERT_OK(npu_fault_arm("delay:100@1"));
	ASSERT_OK(submit_fill(device, stream, F32(.buffer = first), 1));
	npu_buffer_release(first);
	ASSERT_OK(npu_buffer_create(device, 8192, 0, &second));
	npu_buffer_release(second);
	npu_stream_release(stream);
	npu_device_release(device);
}

/* vhost/test_use.py runs this on a device too small for both. */
TEST_F(lib, an_allocation_waits_for_a_released_buffer_that_a_job_holds)
{
	struct npu_buffer *first, *second;

	ASSERT_OK(npu_buffer_create(self->device, 3 << 20, 0, &first));
	ASSERT_OK(npu_fault_arm("delay:300@1"));
	ASSERT_OK(submit_fill(self->device, self->stream, F32(.buffer = first), 1));
	npu_buffer_release(first);
	ASSERT_OK(npu_buffer_create(self->device, 3 << 20, 0, &second));
	npu_buffer_release(second);
}

TEST_F(lib, an_import_is_the_same_memory_and_outlives_the_original)
{
	struct npu_buffer *original, *imported;
	int fd, file = open("/dev/null", O_RDWR);

	EXPECT_REFUSED(EINVAL, "SHAREABLE", npu_buffer_export(self->buffer, &fd));
	EXPECT_REFUSED(EINVAL, "dma-buf", npu_buffer_import(self->device, file, &imported));
	ASSERT_OK(npu_buffer_create(self->device, 4096, NPU_BUFFER_SHAREABLE, &original));
	ASSERT_OK(npu_buffer_export(original, &fd));
	ASSERT_OK(npu_buffer_import(self->device, fd, &imported));
	close(fd);
	*(float *)npu_buffer_data(original) = 7;
	EXPECT_REFUSED(EINVAL, "overlaps", npu_cmdbuf_copy(self->cmdbuf, F32(.buffer = original),
							   F32(.buffer = imported)));
	npu_buffer_release(original);
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, F32(.buffer = imported), VEC(0, 1)));
	npu_buffer_release(imported);
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(7, (int)self->data[0]);
}

TEST_F(lib, slots_and_work_have_limits)
{
	struct npu_tensor *t = F32(.storage = NPU_STORAGE_BOUND);

	for (; t->id < self->info.max_slots; t->id++)
		ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, t, 0));
	EXPECT_REFUSED(E2BIG, "bound ids", npu_cmdbuf_fill(self->cmdbuf, t, 0));
	t = F32(.storage = NPU_STORAGE_VIRTUAL, .id = t->id, .rank = 1,
		.dims = { self->info.max_work });
	EXPECT_REFUSED(E2BIG, "work", npu_cmdbuf_fill(self->cmdbuf, t, 0));
	ASSERT_OK(npu_cmdbuf_finalize(self->cmdbuf));
}

TEST_F(lib, inherited_handles_fail_and_opening_anew_works)
{
	int status;

	if (!fork_when_threads_sleep()) {
		struct npu_device *device;
		bool ok = npu_stream_sync(self->stream) == -EBADF &&
			  npu_cmdbuf_finalize(self->cmdbuf) == -EBADF &&
			  npu_event_wait(self->event, 0) == -EBADF;

		npu_stream_release(self->stream);
		ok = ok && !npu_device_open(NULL, &device) && !npu_device_sync(device);
		_exit(!ok);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	ASSERT_OK(SET(self->stream, 0, 1));
	ASSERT_OK(npu_stream_sync(self->stream));
}

TEST_HARNESS_MAIN
