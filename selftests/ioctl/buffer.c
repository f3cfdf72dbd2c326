// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Buffers: creation, mappings, accounting and sharing. */

#include <sys/stat.h>
#include <linux/memfd.h>

#include "kselftest_harness.h"

#include "util.h"

#define CGROUP "/sys/fs/cgroup/npu-selftest"

static int try_create(int fd, uint64_t size, uint32_t flags)
{
	struct drm_npu_bo_create args = { .size = size, .flags = flags };

	return call(fd, DRM_IOCTL_NPU_BO_CREATE, &args);
}

static int try_map(int fd, size_t size, int prot, int flags, uint64_t offset)
{
	return mmap(NULL, size, prot, flags, fd, (off_t)offset) == MAP_FAILED ? -errno : 0;
}

static int try_write(int fd, uint32_t handle)
{
	struct queue queue = queue_create(fd);
	struct job job;

	job_init(&job, &queue, cmdbuf_fill(fd, 1, 0xbad));
	job_bind(&job, handle, 0);
	return job_submit(&job) ?: queue_sync(&queue);
}

/* What the device sees in a buffer. */
static uint32_t *read_back(int fd, uint32_t handle, uint64_t size)
{
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, size);
	struct job job;

	job_init(&job, &queue, cmdbuf_copy(fd, size / 4));
	job_bind(&job, handle, 0);
	job_bind(&job, bo.handle, 0);
	MUST(!job_submit(&job) && !queue_sync(&queue));
	return bo.map;
}

static void number_words(uint32_t *words, size_t size)
{
	for (uint32_t i = 0; i < size / 4; i++)
		words[i] = i * 2654435761U;
}

TEST(size_is_rounded_and_reported)
{
	int fd = device_open();
	struct drm_npu_bo_info info;
	struct bo bo;

	ASSERT_TRUE(EVENTUALLY(device_empty(fd)));
	bo = bo_create(fd, PAGE + 1);
	info = bo_info(fd, bo.handle);
	EXPECT_EQ(2 * PAGE, bo.size);
	EXPECT_EQ(bo.size, info.size);
	EXPECT_EQ(bo.offset, info.mmap_offset);
	EXPECT_EQ(0, info.flags);
	EXPECT_EQ(bo.size, device_query(fd).memory_used);
	bo_destroy(fd, &bo);
	EXPECT_TRUE(device_empty(fd));
	EXPECT_EQ(-ENOENT, call(fd, DRM_IOCTL_NPU_BO_INFO, &info));
}

TEST(bad_creations_are_refused_and_take_nothing)
{
	int fd = device_open();

	EXPECT_EQ(-EINVAL, try_create(fd, 0, 0));
	EXPECT_EQ(-EINVAL, try_create(fd, PAGE, 2));
	EXPECT_EQ(-ENOMEM, try_create(fd, PAGE, DRM_NPU_BO_FAULT_NOMEM));
	EXPECT_EQ(-ENOMEM, try_create(fd, device_query(fd).memory_total + 1, 0));
	EXPECT_EQ(-ENOMEM, try_create(fd, 1ULL << 63, 0));
	EXPECT_EQ(-ENOMEM, try_create(fd, UINT64_MAX, 0));
	EXPECT_TRUE(EVENTUALLY(device_empty(fd)));
}

TEST(reused_memory_is_zeroed)
{
	int fd = device_open();

	for (int i = 0; i < 4; i++) {
		struct bo bo = bo_create(fd, MIB + 3 * PAGE);

		ASSERT_TRUE(words_equal(bo.map, bo.size / 4, 0));
		memset(bo.map, 0xa5, bo.size);
		bo_destroy(fd, &bo);
	}
}

TEST(device_and_mapping_agree_across_physical_runs)
{
	int fd = device_open();
	struct bo bo = bo_create(fd, 5 * MIB + 7 * PAGE);

	number_words(bo.map, bo.size);
	EXPECT_EQ(0, memcmp(bo.map, read_back(fd, bo.handle, bo.size), bo.size));
}

TEST(bad_mappings_are_refused)
{
	int fd = device_open();
	struct bo bo = bo_create(fd, PAGE);

	EXPECT_EQ(-EINVAL, try_map(fd, PAGE, PROT_READ, MAP_PRIVATE, bo.offset));
	EXPECT_EQ(-EINVAL, try_map(fd, PAGE + PAGE, PROT_READ, MAP_SHARED, bo.offset));
	EXPECT_EQ(-EINVAL, try_map(fd, PAGE, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EACCES, try_map(device_open(), PAGE, PROT_READ, MAP_SHARED, bo.offset));
}

TEST(split_mapping_outlives_handle_and_file)
{
	int fd = device_open(), watcher = device_open();
	struct bo bo = bo_create(fd, 3 * PAGE);
	struct queue queue = queue_create(fd);

	queue_fill(&queue, bo.handle, 2 * PAGE / 4 + 1, 9);
	ASSERT_EQ(0, queue_sync(&queue));
	ASSERT_EQ(0, drmCloseBufferHandle(fd, bo.handle));
	close(fd);
	ASSERT_EQ(0, munmap(bo.map + PAGE / 4, PAGE));
	EXPECT_EQ(9, bo.map[0]);
	EXPECT_EQ(9, bo.map[2 * PAGE / 4]);
	EXPECT_EQ(0, bo.map[2 * PAGE / 4 + 1]);
	ASSERT_EQ(0, munmap(bo.map, bo.size));
	EXPECT_TRUE(EVENTUALLY(device_empty(watcher)));
}

static uint64_t cgroup_number(const char *file, const char *key)
{
	char text[256];

	MUST(read_text(text, sizeof(text), CGROUP "/%s", file) > 0);
	return number_after(text, key);
}

TEST(memory_is_charged_and_its_limit_kills_nobody)
{
	int fd = device_open();
	uint64_t before;
	struct bo bo;

	ASSERT_EQ(0, write_text("+memory", "/sys/fs/cgroup/cgroup.subtree_control"));
	rmdir(CGROUP);
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	ASSERT_EQ(0, write_text("32M", CGROUP "/memory.max"));
	ASSERT_EQ(0, write_text("0", CGROUP "/cgroup.procs"));

	before = cgroup_number("memory.current", "");
	bo = bo_create(fd, 16 * MIB);
	EXPECT_GE(cgroup_number("memory.current", ""), before + 15 * MIB);
	EXPECT_EQ(-ENOMEM, try_create(fd, 24 * MIB, 0));
	EXPECT_EQ(0, cgroup_number("memory.events", "oom_kill "));
	bo_destroy(fd, &bo);
	EXPECT_TRUE(EVENTUALLY(cgroup_number("memory.current", "") < before + 4 * MIB));

	EXPECT_EQ(0, write_text("0", "/sys/fs/cgroup/cgroup.procs"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

TEST(export_is_the_same_buffer_and_outlives_the_file)
{
	int fd = device_open(), other = device_open();
	struct bo bo = bo_create(fd, 2 * PAGE);
	int dmabuf = bo_export(fd, bo.handle, DRM_RDWR);
	struct queue queue = queue_create(other);
	uint32_t handle, *tail;

	EXPECT_EQ(bo.handle, bo_import(fd, dmabuf));
	bo_destroy(fd, &bo);
	close(fd);

	handle = bo_import(other, dmabuf);
	EXPECT_EQ(0, bo_info(other, handle).flags);
	queue_fill(&queue, handle, PAGE / 4 + 1, 5);
	ASSERT_EQ(0, queue_sync(&queue));
	tail = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, dmabuf, PAGE);
	ASSERT_NE(MAP_FAILED, tail);
	EXPECT_EQ(5, tail[0]);
	EXPECT_EQ(0, tail[1]);
}

TEST(another_device_works_on_the_same_pages)
{
	int fd = device_open(), other = device_open_other();
	struct bo bo = bo_create(other, 5 * PAGE);
	uint32_t handle = bo_import(fd, bo_export(other, bo.handle, DRM_RDWR));
	struct drm_npu_bo_info info = bo_info(fd, handle);
	struct queue queue = queue_create(fd);

	EXPECT_EQ(DRM_NPU_BO_IMPORTED, info.flags);
	EXPECT_EQ(bo.size, info.size);
	EXPECT_EQ(0, info.mmap_offset);
	queue_fill(&queue, handle, bo.size / 4, 3);
	ASSERT_EQ(0, queue_sync(&queue));
	EXPECT_TRUE(words_equal(bo.map, bo.size / 4, 3));
}

TEST(only_a_dma_buf_is_imported)
{
	int fd = device_open();
	struct drm_prime_handle args = { .fd = fd, .handle = NO_SUCH_ID };

	EXPECT_EQ(-EINVAL, call(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args));
	EXPECT_EQ(-ENOENT, call(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args));
}

/* Neither @dmabuf, nor @fd's handle to it, nor an export of that, lets anything write. */
static void expect_read_only(struct __test_metadata *_metadata, int fd, int dmabuf, uint32_t word)
{
	uint32_t handle = bo_import(fd, dmabuf);
	struct drm_prime_handle args = { .handle = handle, .flags = DRM_RDWR };
	int again = bo_export(fd, handle, 0), third = device_open();
	uint32_t *map = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, again, 0);

	EXPECT_TRUE(bo_info(fd, handle).flags & DRM_NPU_BO_READ_ONLY);
	EXPECT_EQ(0, bo_info(fd, handle).mmap_offset);
	EXPECT_EQ(-EACCES, try_write(fd, handle));
	EXPECT_EQ(-EACCES, call(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args));
	EXPECT_EQ(-EACCES, try_write(third, bo_import(third, again)));
	EXPECT_EQ(-EACCES, try_map(again, PAGE, PROT_WRITE, MAP_SHARED, 0));
	ASSERT_NE(MAP_FAILED, map);
	EXPECT_EQ(-1, mprotect(map, PAGE, PROT_WRITE));
	EXPECT_EQ(word, map[0]);
	EXPECT_EQ(word, read_back(fd, handle, PAGE)[0]);
}

TEST(export_without_rdwr_is_read_only_whichever_came_first)
{
	int fd = device_open(), other = device_open();
	struct bo bo = bo_create(fd, PAGE);
	int before = bo_export(fd, bo.handle, 0);
	int writable = bo_export(fd, bo.handle, DRM_RDWR);
	int after = bo_export(fd, bo.handle, 0);

	bo.map[0] = 11;
	expect_read_only(_metadata, other, before, 11);
	EXPECT_EQ(-EACCES, try_map(other, PAGE, PROT_WRITE, MAP_SHARED, bo.offset));
	expect_read_only(_metadata, fd, after, 11);
	expect_read_only(_metadata, device_open_other(), after, 11);
	EXPECT_EQ(0, try_write(fd, bo.handle));
	EXPECT_EQ(0, try_write(other, bo_import(other, writable)));
	expect_read_only(_metadata, other, before, 0xbad);
}

TEST(foreign_read_only_buffer_stays_so)
{
	int vgem = vgem_open();

	if (vgem < 0)
		SKIP(return, "the kernel has no vgem");
	expect_read_only(_metadata, device_open(), bo_export(vgem, vgem_create(vgem, PAGE), 0), 0);
}

/* Import part of a memfd, and check that the device reads and writes that part alone. */
static void check_udmabuf(struct __test_metadata *_metadata, unsigned int flags)
{
	const uint32_t total = 4 * MIB, offset = MIB + 3 * PAGE, size = MIB + 5 * PAGE;
	int fd = device_open(), memfd = memfd_create("npu", MFD_ALLOW_SEALING | flags);
	struct queue queue = queue_create(fd);
	uint32_t handle, *map, *part;
	int dmabuf;

	ASSERT_EQ(0, ftruncate(memfd, total));
	map = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	ASSERT_NE(MAP_FAILED, map);
	part = map + offset / 4;
	memset(map, 0, total);
	number_words(part, size);
	dmabuf = udmabuf_create(memfd, offset, size);
	handle = bo_import(fd, dmabuf);
	close(dmabuf);

	EXPECT_EQ(DRM_NPU_BO_IMPORTED, bo_info(fd, handle).flags);
	EXPECT_EQ(0, memcmp(part, read_back(fd, handle, size), size));
	queue_fill(&queue, handle, size / 4, 6);
	ASSERT_EQ(0, queue_sync(&queue));
	EXPECT_TRUE(words_equal(map, offset / 4, 0));
	EXPECT_TRUE(words_equal(part, size / 4, 6));
	EXPECT_TRUE(words_equal(part + size / 4, (total - offset - size) / 4, 0));
	expect_read_only(_metadata, fd, bo_export(fd, handle, 0), 6);
}

TEST(udmabuf_is_used_in_place)
{
	check_udmabuf(_metadata, 0);
}

TEST(udmabuf_may_start_inside_a_huge_page)
{
	static const char surplus[] = "/proc/sys/vm/nr_overcommit_hugepages";
	char before[32];

	ASSERT_GT(read_text(before, sizeof(before), surplus), 0);
	ASSERT_EQ(0, write_text("64", surplus));
	check_udmabuf(_metadata, MFD_HUGETLB | MFD_HUGE_2MB);
	EXPECT_EQ(0, write_text(before, surplus));
}

TEST_HARNESS_MAIN
