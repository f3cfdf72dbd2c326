// SPDX-License-Identifier: MIT
/* The guest's file tree: the host's, read-only, with writable folders and its own /dev. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guest.h"

#define NEW_ROOT	"/host"
#define OPTIONS_9P	"trans=virtio,version=9p2000.L,msize=512000,access=any,noxattr,cache="

/* A mount costs a round trip to the host, so entries beyond so many become symbolic links. */
#define TEMP_MOUNTS_MAX	64

static void must_mount(const char *source, const char *target, const char *type,
		       unsigned long flags, const char *options)
{
	if (mount(source, target, type, flags, options))
		npu_guest_fail("cannot mount %s on %s: %m", type ? type : source, target);
}

static void mkdir_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	mkdir(path, 0755);
}

void npu_mounts_early(void)
{
	must_mount("proc", "/proc", "proc", 0, NULL);
	must_mount("sysfs", "/sys", "sysfs", 0, NULL);
}

/* It is put together elsewhere, since it would hide the initramfs's folder that it must show. */
static void dev_mount(void)
{
	static const char *const links[][2] = {
		{ "/proc/self/fd", "/dev/fd" },
		{ "/proc/self/fd/0", "/dev/stdin" },
		{ "/proc/self/fd/1", "/dev/stdout" },
		{ "/proc/self/fd/2", "/dev/stderr" },
	};

	must_mount("devtmpfs", NEW_ROOT, "devtmpfs", 0, NULL);
	mkdir(NEW_ROOT NPU_GUEST_NAME, 0755);
	must_mount(NPU_GUEST_DIR, NEW_ROOT NPU_GUEST_NAME, NULL, MS_BIND, NULL);
	must_mount(NEW_ROOT, "/dev", NULL, MS_MOVE, NULL);
	mkdir("/dev/pts", 0755);
	must_mount("devpts", "/dev/pts", "devpts", 0, NULL);
	mkdir("/dev/shm", 0755);
	must_mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (symlink(links[i][0], links[i][1]))
			npu_guest_fail("cannot create %s: %m", links[i][1]);
}

/* A kernel may lack any of these. */
static void optional_mount(void)
{
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
	mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, NULL);
}

static bool holds_share(const char *path, char **shares)
{
	size_t length = strlen(path);

	for (; *shares; shares++)
		if (!strncmp(*shares, path, length) && strchr("/", (*shares)[length]))
			return true;
	return false;
}

/* Fails quietly: the host may have removed the entry meanwhile. */
static bool entry_bind(const char *source, const char *target, bool folder)
{
	if (folder ? mkdir(target, 0755) : mknod(target, S_IFREG | 0644, 0))
		return false;
	if (!mount(source, target, NULL, MS_BIND | MS_REC, NULL))
		return true;
	if (folder)
		rmdir(target);
	else
		unlink(target);
	return false;
}

/*
 * Programs expect to write in /tmp, and yet their own files are often there. So it becomes a
 * tmpfs that shows each of the host's entries. Unlike with an overlay, writing to one of those
 * fails instead of being lost.
 */
static void temp_mount(char *temp, int index, char **shares)
{
	char *original = npu_guest_format(NPU_GUEST_DIR "/tmp%d", index);
	struct dirent *entry;
	int mounts = 0;
	DIR *dir;

	mkdir_parents(temp);
	mkdir(original, 0755);
	must_mount(temp, original, NULL, MS_BIND, NULL);
	must_mount("tmpfs", temp, "tmpfs", 0, NULL);

	dir = opendir(original);
	while (dir && (entry = readdir(dir))) {
		char *source = npu_guest_format("%s/%s", original, entry->d_name);
		char *target = npu_guest_format("%s/%s", temp, entry->d_name);
		bool folder = entry->d_type == DT_DIR;

		if (holds_share(target, shares))
			entry_bind(source, target, true);
		else if ((folder || entry->d_type == DT_REG) && mounts < TEMP_MOUNTS_MAX)
			mounts += entry_bind(source, target, folder);
		else if (access(target, F_OK) && symlink(source, target))
			npu_guest_fail("cannot create %s: %m", target);
		free(source);
		free(target);
	}
	if (dir)
		closedir(dir);
	free(original);
}

/* Only open files are cached here, so that each side sees what the other changes. */
static void share_mount(char *path, int index)
{
	bool served = npu_job_number(NPU_JOB_FUSE);
	char *source = npu_guest_format("%s%d", served ? NPU_RELAY_MOUNT "/" : "rw", index);

	mkdir_parents(path);
	if (served)
		must_mount(source, path, NULL, MS_BIND, NULL);
	else
		must_mount(source, path, "9p", 0, OPTIONS_9P "mmap");
	free(source);
}

void npu_mounts_enter_host(void)
{
	char **shares = npu_job_list(NPU_JOB_SHARE);
	char **temps = npu_job_list(NPU_JOB_TEMP);
	bool all_writable = shares[0] && !strcmp(shares[0], "/");
	char root[] = NEW_ROOT;

	dev_mount();
	if (npu_job_number(NPU_JOB_FUSE))
		npu_relay_mount();
	if (all_writable)
		share_mount(root, 0);
	else
		must_mount("root", root, "9p", MS_RDONLY, OPTIONS_9P "loose");
	must_mount("/proc", NEW_ROOT "/proc", NULL, MS_MOVE, NULL);
	must_mount("/sys", NEW_ROOT "/sys", NULL, MS_MOVE, NULL);
	must_mount("/dev", NEW_ROOT "/dev", NULL, MS_MOVE, NULL);
	if (chdir(root) || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		npu_guest_fail("cannot enter the host's files: %m");
	optional_mount();

	for (int i = 0; temps[i]; i++)
		temp_mount(temps[i], i, shares);
	for (int i = 0; shares[i] && !all_writable; i++)
		share_mount(shares[i], i);
	free(shares);
	free(temps);
}
