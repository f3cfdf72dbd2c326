// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A buffer's mapping is ordinary memory to the rest of the kernel, which may pin its pages. */

#include <sys/uio.h>

#include "kselftest_harness.h"

#include "util.h"

/* Longer than what one page fault maps. Nothing has touched the mapping yet. */
#define SIZE	MIB
#define VALUE	0x5a5a5a5aU

FIXTURE(pinning) {
	int fd;
	struct bo bo;
};

FIXTURE_SETUP(pinning)
{
	struct queue queue;

	self->fd = device_open();
	ASSERT_TRUE(EVENTUALLY(device_empty(self->fd)));
	queue = queue_create(self->fd);
	self->bo = bo_create(self->fd, SIZE);
	queue_fill(&queue, self->bo.handle, SIZE / 4, VALUE);
	ASSERT_EQ(0, queue_sync(&queue));
}

FIXTURE_TEARDOWN(pinning)
{
	close(self->fd);
}

TEST_F(pinning, direct_io_reads_into_a_buffer)
{
	int plain = open("/proc/self/exe", O_RDONLY);
	int direct = open("/proc/self/exe", O_RDONLY | O_DIRECT);
	static char expected[4 * PAGE];

	ASSERT_EQ(sizeof(expected), read(plain, expected, sizeof(expected)));
	ASSERT_EQ(sizeof(expected), read(direct, self->bo.map, sizeof(expected)));
	EXPECT_EQ(0, memcmp(expected, self->bo.map, sizeof(expected)));
}

TEST_F(pinning, a_debugger_reads_and_writes_a_buffer)
{
	static uint32_t copy[SIZE / 4];
	struct iovec local = { copy, SIZE }, remote = { self->bo.map, SIZE };
	int memory = open("/proc/self/mem", O_RDWR);
	off_t address = (uintptr_t)self->bo.map;
	uint32_t word = 0;

	EXPECT_EQ(4, pread(memory, &word, 4, address + SIZE / 2));
	EXPECT_EQ(VALUE, word);
	EXPECT_EQ(SIZE, process_vm_readv(getpid(), &local, 1, &remote, 1, 0));
	EXPECT_TRUE(words_equal(copy, SIZE / 4, VALUE));
	word = 3;
	EXPECT_EQ(4, pwrite(memory, &word, 4, address));
	EXPECT_EQ(3, self->bo.map[0]);
}

TEST_F(pinning, a_debugger_cannot_write_a_read_only_export)
{
	int dmabuf = bo_export(self->fd, self->bo.handle, 0);
	void *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, dmabuf, 0);
	int memory = open("/proc/self/mem", O_RDWR);
	uint32_t word = 0;

	ASSERT_NE(MAP_FAILED, view);
	EXPECT_EQ(-1, pwrite(memory, &word, 4, (uintptr_t)view));
	EXPECT_EQ(4, pread(memory, &word, 4, (uintptr_t)view));
	EXPECT_EQ(VALUE, word);
}

TEST_F(pinning, pages_in_a_pipe_outlive_the_buffer_and_count_until_they_are_read)
{
	struct iovec part = { self->bo.map, 2 * PAGE };
	uint32_t page[PAGE / 4];
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(2 * PAGE, vmsplice(ends[1], &part, 1, 0));
	bo_destroy(self->fd, &self->bo);
	for (uint64_t left = 2 * PAGE; left; left -= PAGE) {
		EXPECT_TRUE(EVENTUALLY(device_query(self->fd).memory_used == left));
		ASSERT_EQ(PAGE, read(ends[0], page, PAGE));
		EXPECT_TRUE(words_equal(page, PAGE / 4, VALUE));
	}
	EXPECT_TRUE(EVENTUALLY(device_empty(self->fd)));
}

TEST_F(pinning, a_long_term_pin_is_no_way_around_the_limit)
{
	struct drm_npu_bo_create all = { .size = device_query(self->fd).memory_total };
	struct iovec whole = { self->bo.map, SIZE };
	struct io_uring ring;

	ring_init(&ring, 0);
	ASSERT_EQ(0, io_uring_register_buffers(&ring, &whole, 1));
	bo_destroy(self->fd, &self->bo);
	EXPECT_EQ(SIZE, device_query(self->fd).memory_used);
	EXPECT_EQ(-ENOMEM, call(self->fd, DRM_IOCTL_NPU_BO_CREATE, &all));
	io_uring_queue_exit(&ring);
	EXPECT_TRUE(EVENTUALLY(device_empty(self->fd)));
}

TEST_HARNESS_MAIN
