// SPDX-License-Identifier: MIT
/*
 * Reading the limits of cgroups. Paths and lines are on the heap, as a caller's stack may be small.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cgroup.h"

/* Gives the limit that the group in folder @dir sets, or NPU_CGROUP_UNLIMITED. */
typedef u64 read_limit(const char *dir);

static FILE *open_in(const char *dir, const char *name)
{
	FILE *file;
	char *path;

	if (asprintf(&path, "%s/%s", dir, name) < 0)
		return NULL;
	file = fopen(path, "re");
	free(path);
	return file;
}

/* Number @index of a file's first line. It is 0 if it is missing, negative or a word like "max". */
static u64 read_number(const char *dir, const char *name, u32 index)
{
	FILE *file = open_in(dir, name);
	char line[64], *at = line;
	long long number = 0;

	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file))
		for (u32 i = 0; i <= index; i++)
			number = strtoll(at, &at, 10);
	fclose(file);
	return number > 0 ? number : 0;
}

static u64 cpus_of(const char *dir)
{
	u64 quota = read_number(dir, "cpu.max", 0), period = read_number(dir, "cpu.max", 1);

	if (!quota) {
		quota = read_number(dir, "cpu.cfs_quota_us", 0);
		period = read_number(dir, "cpu.cfs_period_us", 0);
	}
	return quota && period ? npu_div_up(quota, period) : NPU_CGROUP_UNLIMITED;
}

static u64 memory_limit_of(const char *dir)
{
	u64 limit = read_number(dir, "memory.max", 0);

	if (!limit)
		limit = read_number(dir, "memory.limit_in_bytes", 0);
	/* Version 1 writes "no limit" as the largest signed number, rounded down to a page. */
	return limit && limit < 1ULL << 62 ? limit : NPU_CGROUP_UNLIMITED;
}

/* The sum of the two entries of memory.stat that count the page cache. */
static u64 read_cache(const char *dir, const char *active, const char *inactive)
{
	FILE *file = open_in(dir, "memory.stat");
	char line[128];
	u64 bytes = 0;

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		char *value = line;
		const char *name = strsep(&value, " ");

		if (value && (!strcmp(name, active) || !strcmp(name, inactive)))
			bytes += strtoull(value, NULL, 10);
	}
	fclose(file);
	return bytes;
}

static u64 memory_free_of(const char *dir)
{
	u64 limit = memory_limit_of(dir), used, cache;

	if (limit == NPU_CGROUP_UNLIMITED)
		return limit;
	used = read_number(dir, "memory.current", 0);
	if (used) {
		cache = read_cache(dir, "active_file", "inactive_file");
	} else {
		used = read_number(dir, "memory.usage_in_bytes", 0);
		cache = read_cache(dir, "total_active_file", "total_inactive_file");
	}
	used -= npu_min(used, cache);
	return limit - npu_min(limit, used);
}

/* The least limit of @group and its ancestors, in the hierarchy /sys/fs/cgroup/@mount. */
static u64 least_in_hierarchy(const char *root, const char *mount, const char *group,
			      read_limit *limit_of)
{
	u64 least = NPU_CGROUP_UNLIMITED;
	char *dir, *path, *slash;

	if (asprintf(&dir, "%s/sys/fs/cgroup/%s%s/", root, mount, group) < 0)
		return least;
	path = dir + strlen(dir) - strlen(group) - 1;
	while ((slash = strrchr(path, '/'))) {
		u64 limit;

		*slash = '\0';
		limit = limit_of(dir);
		least = npu_min(least, limit);
	}
	free(dir);
	return least;
}

/* Is @name an entry of @list, such as "cpu,cpuacct"? This cuts the list up. */
static bool is_listed(char *list, const char *name)
{
	while (list)
		if (!strcmp(strsep(&list, ","), name))
			return true;
	return false;
}

/* Each line of /proc/self/cgroup is "ID:CONTROLLERS:GROUP". Version 2's lists no controllers. */
static u64 least_limit(const char *root, const char *controller, read_limit *limit_of)
{
	FILE *file = open_in(root, "proc/self/cgroup");
	u64 least = NPU_CGROUP_UNLIMITED;
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return least;
	while (getline(&line, &room, file) > 0) {
		char *group = line, *controllers;
		u64 limit = NPU_CGROUP_UNLIMITED;

		line[strcspn(line, "\n")] = '\0';
		strsep(&group, ":");
		controllers = strsep(&group, ":");
		if (group && !*controllers)
			limit = least_in_hierarchy(root, "", group, limit_of);
		else if (group && is_listed(controllers, controller))
			limit = least_in_hierarchy(root, controller, group, limit_of);
		least = npu_min(least, limit);
	}
	free(line);
	fclose(file);
	return least;
}

u64 npu_cgroup_cpus(const char *root)
{
	return least_limit(root, "cpu", cpus_of);
}

u64 npu_cgroup_memory_limit(const char *root)
{
	return least_limit(root, "memory", memory_limit_of);
}

u64 npu_cgroup_memory_free(const char *root)
{
	return least_limit(root, "memory", memory_free_of);
}
