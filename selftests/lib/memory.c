// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device or a cgroup that is nearly full. memory.sh runs this as root in a guest. */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "fixture.h"

#define MIB (1ULL << 20)
#define VIRTUAL(bytes) \
	F32(.storage = NPU_STORAGE_VIRTUAL, .rank = 1, .dims = { (bytes) / sizeof(float) })

/* Take all of the node's memory but @spare bytes. */
static int fill_device(FIXTURE_DATA(lib) * self, uint64_t spare, struct npu_buffer **buffer)
{
	return npu_device_get_info(self->device, &self->info) ?:
	       npu_buffer_create(self->device,
				 self->info.memory_total - self->info.memory_used - spare, 0, buffer);
}

TEST_F(lib, a_workspace_grows_into_the_last_free_memory)
{
	struct npu_buffer *ballast;

	ASSERT_OK(fill_device(self, 9 * MIB, &ballast));
	ASSERT_OK(npu_fault_arm("delay:100@1"));
	ASSERT_OK(submit_fill(self->device, self->stream, VIRTUAL(8 * MIB), 0));
	ASSERT_OK(submit_fill(self->device, self->stream, VIRTUAL(9 * MIB), 0));
	ASSERT_OK(npu_stream_sync(self->stream));
	/* An idle stream gives its workspace up for another's. */
	ASSERT_OK(submit_fill(self->device, self->other, VIRTUAL(9 * MIB), 0));
	ASSERT_OK(npu_stream_sync(self->other));
	npu_buffer_release(ballast);
}

TEST_F(lib, transfers_keep_their_order_and_failures_when_staging_does_not_fit)
{
	static char sent[9 * MIB], received[9 * MIB];

	for (uint64_t spare = 0; spare <= 2 * MIB; spare += 2 * MIB) {
		struct npu_buffer *all;

		memset(sent, 1 + spare / MIB, sizeof(sent));
		ASSERT_OK(fill_device(self, spare, &all));
		ASSERT_OK(npu_fault_arm("delay:50@1,error@4"));
		ASSERT_OK(submit_fill(self->device, self->stream, F32(.buffer = all), 0));
		ASSERT_OK(npu_stream_upload(self->stream, all, 0, sent, sizeof(sent)));
		ASSERT_OK(npu_stream_download(self->stream, received, all, 0, sizeof(received)));
		ASSERT_OK(npu_stream_sync(self->stream));
		EXPECT_EQ(0, memcmp(sent, received, sizeof(sent)));

		sent[0] = 9;
		ASSERT_OK(npu_stream_upload(self->stream, all, 0, sent, sizeof(sent)));
		EXPECT_REFUSED(EIO, "an upload", npu_stream_sync(self->stream));
		EXPECT_EQ(received[0], *(char *)npu_buffer_data(all));
		ASSERT_OK(npu_stream_reset(self->stream));
		npu_buffer_release(all);
	}
}

TEST_F(lib, idle_staging_gives_way_to_a_buffer)
{
	struct npu_buffer *all;
	uint64_t size;

	ASSERT_OK(fill_device(self, 0, &all));
	size = npu_buffer_size(all);
	npu_buffer_release(all);
	ASSERT_OK(npu_stream_upload(self->stream, self->buffer, 0, &size, sizeof(size)));
	ASSERT_OK(npu_buffer_create(self->device, size, 0, &all));
	npu_buffer_release(all);
}

static bool write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	return file && fputs(text, file) >= 0 && !fclose(file);
}

TEST(the_embedded_device_refuses_what_a_cgroup_would_kill_for)
{
	struct npu_device_info info = { .size = sizeof(info) };
	struct npu_buffer *buffers[64];
	struct npu_device *device;
	int count = 0, ret = 0;

	ASSERT_EQ(0, chdir("/sys/fs/cgroup"));
	ASSERT_TRUE(write_file("cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir("npu", 0700) || mkdir("npu/inner", 0700));
	ASSERT_TRUE(write_file("npu/memory.max", "64M"));
	ASSERT_TRUE(write_file("npu/inner/cgroup.procs", "0"));
	ASSERT_OK(npu_device_open(NEW(npu_device_options, .name = "embedded"), &device));
	ASSERT_OK(npu_device_get_info(device, &info));
	EXPECT_EQ(64 * MIB, info.memory_total);

	/* The program takes its share, and touches its buffers only after it has made them all. */
	ASSERT_NE(MAP_FAILED, mmap(NULL, 24 * MIB, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
	while (count < 64 && !ret) {
		ret = npu_buffer_create(device, MIB, count % 2 ? NPU_BUFFER_SHAREABLE : 0,
					&buffers[count]);
		count += !ret;
	}
	EXPECT_EQ(-ENOMEM, ret);
	EXPECT_LE(20, count);
	for (int i = 0; i < count; i++)
		memset(npu_buffer_data(buffers[i]), 1, MIB);
	while (count)
		npu_buffer_release(buffers[--count]);
	npu_device_release(device);
}

static ino_t inode_of(int fd)
{
	struct stat status = {};

	fstat(fd, &status);
	return status.st_ino;
}

static int new_dma_buf(struct npu_device *node)
{
	struct npu_buffer *buffer;
	int fd = -1;

	if (!npu_buffer_create(node, 4096, NPU_BUFFER_SHAREABLE, &buffer))
		npu_buffer_export(buffer, &fd);
	npu_buffer_release(buffer);
	return fd;
}

TEST_F(lib, a_memfd_and_a_dma_buf_with_one_inode_number_are_two_buffers)
{
	int memfd = memfd_create("test", MFD_ALLOW_SEALING), dma_buf = new_dma_buf(self->device);
	struct npu_device *embedded;
	struct npu_cmdbuf *cmdbuf;
	struct npu_buffer *a, *b;

	/* Each kind is numbered by its own counter. Advance the one that is behind. */
	while (inode_of(memfd) != inode_of(dma_buf)) {
		ASSERT_TRUE(memfd >= 0 && dma_buf >= 0);
		if (inode_of(memfd) < inode_of(dma_buf)) {
			close(memfd);
			memfd = memfd_create("test", MFD_ALLOW_SEALING);
		} else {
			close(dma_buf);
			dma_buf = new_dma_buf(self->device);
		}
	}
	ASSERT_EQ(0, ftruncate(memfd, 4096) || fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	ASSERT_OK(npu_device_open(NEW(npu_device_options, .name = "embedded"), &embedded));
	ASSERT_OK(npu_buffer_import(embedded, memfd, &a));
	ASSERT_OK(npu_buffer_import(embedded, dma_buf, &b));
	ASSERT_OK(npu_cmdbuf_create(embedded, 0, &cmdbuf));
	ASSERT_OK(npu_cmdbuf_copy(cmdbuf, F32(.buffer = a, .rank = 1, .dims = { 2 }),
				  F32(.buffer = b, .rank = 1, .dims = { 2 }, .offset = 4)));
	npu_cmdbuf_release(cmdbuf);
	npu_buffer_release(a);
	npu_buffer_release(b);
	npu_device_release(embedded);
}

TEST_HARNESS_MAIN
