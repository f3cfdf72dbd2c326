// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Parts of libnpu that are compiled into this test: struct sizes, sets of ranges, and cgroups. */

#include "kselftest_harness.h"

#include <ftw.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/random.h"
#include "npu/core/range.h"
#include "npu/core/user_struct.h"
#include "pool/cgroup.h"

/* Three releases of a struct. The library is the second. */
struct first {
	u32 size, a;
};

struct second {
	u32 size, a, b, c;
};

struct third {
	u32 size, a, b, c, d, e;
};

#define SIZES sizeof(struct first), sizeof(struct second)

/* @size bytes that are followed by a page which cannot be touched. */
static void *before_guard_page(size_t size)
{
	size_t page = getpagesize();
	u8 *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages, page, PROT_READ | PROT_WRITE);
	return pages + page - size;
}

TEST(an_older_struct_is_read_and_written_only_up_to_its_size)
{
	struct first *old = before_guard_page(sizeof(*old));
	struct second ours = { 9, 9, 9, 9 };

	*old = (struct first){ sizeof(*old), 5 };
	ASSERT_EQ(0, npu_struct_read_sized("call", "old", old, &ours, SIZES));
	EXPECT_EQ(0, memcmp(&ours, &(struct second){ sizeof(ours), 5, 0, 0 }, sizeof(ours)));
	ours.a = 6;
	ASSERT_EQ(0, npu_struct_write_sized("call", "old", old, &ours, SIZES));
	EXPECT_TRUE(old->size == sizeof(*old) && old->a == 6);
	old->size--;
	EXPECT_EQ(-EINVAL, npu_struct_read_sized("call", "old", old, &ours, SIZES));
	EXPECT_EQ(-EINVAL, npu_struct_write_sized("call", "old", old, &ours, SIZES));
}

TEST(the_unknown_fields_of_a_newer_struct_must_be_zero_and_are_written_as_zero)
{
	struct second *ours = before_guard_page(sizeof(*ours));
	struct third new = { sizeof(new), 1, 2, 3 };

	ASSERT_EQ(0, npu_struct_read_sized("call", "new", &new, ours, SIZES));
	EXPECT_TRUE(ours->size == sizeof(*ours) && ours->c == 3);
	new.e = 1;
	EXPECT_EQ(-EOPNOTSUPP, npu_struct_read_sized("call", "new", &new, ours, SIZES));
	ASSERT_EQ(0, npu_struct_write_sized("call", "new", &new, ours, SIZES));
	EXPECT_TRUE(new.size == sizeof(new) && new.c == 3 && !new.e);
}

#define EXPECT_FIRST_SIZE(name, bytes) EXPECT_EQ(bytes, npu_struct_first_size((struct name *)NULL))

/* With 64-bit pointers. .ci/compat covers the structs of operations, by running old programs. */
TEST(the_first_sizes_are_those_of_release_0_1)
{
	EXPECT_FIRST_SIZE(npu_binding, 48);
	EXPECT_FIRST_SIZE(npu_device_info, 104);
	EXPECT_FIRST_SIZE(npu_device_options, 32);
	EXPECT_FIRST_SIZE(npu_job, 56);
	EXPECT_FIRST_SIZE(npu_pad_tiling, 48);
	EXPECT_FIRST_SIZE(npu_tensor, 176);
}

TEST(a_set_of_ranges_finds_what_a_linear_search_finds)
{
	struct npu_range ranges[200] = {}, *set = NULL;
	struct rng rng = { 1 };

	for (int step = 0; step < 20000; step++) {
		u64 id = rng_range(&rng, 0, 199), begin = rng_range(&rng, 0, 1000);
		u64 end = begin + rng_range(&rng, 1, step % 50 ? 8 : 300);
		struct npu_range *first = NULL;

		for (struct npu_range *range = ranges; range < ranges + 200; range++)
			if (range->begin < end && begin < range->end &&
			    (!first || range->begin < first->begin))
				first = range;
		ASSERT_EQ(first, npu_range_find(set, begin, end));
		if (ranges[id].end) {
			npu_range_remove(&set, &ranges[id]);
			ranges[id].end = 0;
		} else {
			ranges[id] = (struct npu_range){ begin, end, id };
			npu_range_add(&set, &ranges[id]);
		}
	}
}

FIXTURE(cgroup) {
	char root[32];
};

FIXTURE_SETUP(cgroup)
{
	snprintf(self->root, sizeof(self->root), "/tmp/npu-cgroup-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, chdir(self->root));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

FIXTURE_TEARDOWN(cgroup)
{
	EXPECT_EQ(0, nftw(self->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

/* Write a file below the current folder, and make the folders that lead to it. */
static void put(const char *path, const char *text)
{
	char dir[128];
	FILE *file;

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(dir, sizeof(dir), "%.*s", (int)(slash - path), path);
		mkdir(dir, 0700);
	}
	file = fopen(path, "w");
	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

#define SYS "sys/fs/cgroup/"

TEST_F(cgroup, the_tightest_cpu_quota_on_the_way_to_the_root_counts)
{
	put("proc/self/cgroup", "0::/a/b\n");
	put(SYS "a/b/cpu.max", "max 100000\n");
	EXPECT_EQ(NPU_CGROUP_UNLIMITED, npu_cgroup_cpus("."));
	put(SYS "a/b/cpu.max", "800000 100000\n");
	EXPECT_EQ(8, npu_cgroup_cpus("."));
	put(SYS "a/cpu.max", "250000 100000\n");
	EXPECT_EQ(3, npu_cgroup_cpus("."));
	put(SYS "cpu.max", "100000 50000\n");
	EXPECT_EQ(2, npu_cgroup_cpus("."));
}

TEST_F(cgroup, version_1_takes_the_group_of_the_cpu_controller_alone)
{
	put(SYS "cpu/cpu.cfs_quota_us", "-1\n");
	put(SYS "cpu/cpu.cfs_period_us", "50000\n");
	put(SYS "cpu/small/cpu.cfs_quota_us", "100000\n");
	put(SYS "cpu/small/cpu.cfs_period_us", "50000\n");
	put("proc/self/cgroup", "3:cpuset:/small\n2:cpuacct:/small\n1:cpu:/my:cpu\n0::/\n");
	EXPECT_EQ(NPU_CGROUP_UNLIMITED, npu_cgroup_cpus("."));
	put("proc/self/cgroup", "3:cpuset:/\n2:cpuacct,cpu:/small/inner\n");
	EXPECT_EQ(2, npu_cgroup_cpus("."));
}

TEST_F(cgroup, free_memory_is_the_least_of_any_level_and_includes_the_page_cache)
{
	put("proc/self/cgroup", "0::/a/b/c\n");
	put(SYS "a/b/c/memory.max", "max\n");
	EXPECT_EQ(NPU_CGROUP_UNLIMITED, npu_cgroup_memory_free("."));
	put(SYS "a/b/memory.max", "500\n");
	put(SYS "a/b/memory.current", "100\n");
	put(SYS "a/memory.max", "1000\n");
	put(SYS "a/memory.current", "900\n");
	put(SYS "a/memory.stat", "anon 600\nfile 300\ninactive_file 50\nactive_file 20\n");
	EXPECT_EQ(500, npu_cgroup_memory_limit("."));
	EXPECT_EQ(170, npu_cgroup_memory_free("."));
}

TEST_F(cgroup, version_1_has_memory_limits_too)
{
	put("proc/self/cgroup", "4:memory:/a/b\n0::/\n");
	put(SYS "memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
	EXPECT_EQ(NPU_CGROUP_UNLIMITED, npu_cgroup_memory_limit("."));
	put(SYS "memory/a/memory.limit_in_bytes", "1000\n");
	put(SYS "memory/a/memory.usage_in_bytes", "900\n");
	put(SYS "memory/a/memory.stat", "active_file 5\ntotal_inactive_file 50\ntotal_active_file 20\n");
	EXPECT_EQ(1000, npu_cgroup_memory_limit("."));
	EXPECT_EQ(170, npu_cgroup_memory_free("."));
}

TEST_HARNESS_MAIN
