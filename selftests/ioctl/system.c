// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Helpers for files, time, processes and other drivers. */

#include <glob.h>
#include <linux/module.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "util.h"

void give_up(const char *file, int line, const char *what)
{
	printf("# %s:%d: not true: %s (errno: %m)\n", file, line, what);
	fflush(stdout);
	_exit(1);
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

bool patient(int64_t start)
{
	usleep(2000);
	return now_ns() - start < PATIENCE_MS * MS;
}

/* Unlike drmIoctl(), it does not hide EINTR and EAGAIN. */
int call(int fd, unsigned long request, void *args)
{
	return ioctl(fd, request, args) ? -errno : 0;
}

__attribute__((format(printf, 2, 0))) static int open_path(int flags, const char *format,
							   va_list args)
{
	char path[512];

	vsnprintf(path, sizeof(path), format, args);
	return open(path, flags | O_CLOEXEC);
}

int write_text(const char *text, const char *path, ...)
{
	va_list args;
	int fd, ret;

	va_start(args, path);
	fd = open_path(O_WRONLY | O_TRUNC, path, args);
	va_end(args);
	if (fd < 0)
		return -errno;
	ret = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

int read_text(char *text, size_t size, const char *path, ...)
{
	size_t length = 0;
	va_list args;
	ssize_t got;
	int fd;

	va_start(args, path);
	fd = open_path(O_RDONLY, path, args);
	va_end(args);
	if (fd < 0)
		return -errno;
	while ((got = read(fd, text + length, size - 1 - length)) > 0)
		length += got;
	text[length] = 0;
	close(fd);
	return (int)length;
}

uint64_t number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	MUST(found);
	return strtoull(found + strlen(key), NULL, 10);
}

int reap(pid_t pid)
{
	int status;

	MUST(pid > 0 && waitpid(pid, &status, 0) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

uint64_t env_number(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : fallback;
}

int sync_file_status(int sync_file)
{
	struct sync_file_info info = {};

	MUST(!call(sync_file, SYNC_IOC_FILE_INFO, &info));
	return info.status;
}

int udmabuf_create(int memfd, uint64_t offset, uint64_t size)
{
	struct udmabuf_create args = { .memfd = memfd, .offset = offset, .size = size };
	int fd = open("/dev/udmabuf", O_RDWR), dmabuf;

	MUST(fd >= 0);
	MUST(!fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	dmabuf = ioctl(fd, UDMABUF_CREATE, &args);
	MUST(dmabuf >= 0);
	close(fd);
	return dmabuf;
}

int module_load(const char *path, const char *parameters)
{
	int flags = strstr(path, ".ko.") ? MODULE_INIT_COMPRESSED_FILE : 0;
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;

	if (fd < 0)
		return -errno;
	ret = syscall(SYS_finit_module, fd, parameters, flags) ? -errno : 0;
	close(fd);
	return ret;
}

/* A kernel of one's own has no modprobe index. What is built in or loaded needs nothing. */
static void drm_module_load(const char *name)
{
	char pattern[512];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/drivers/gpu/drm/%s.ko*",
		 getenv("NPU_VM_MODULE_DIR") ?: "", name);
	if (!glob(pattern, 0, NULL, &found))
		module_load(found.gl_pathv[0], "");
	globfree(&found);
}

int vgem_open(void)
{
	/* It is a platform device in some kernels, and a faux device in others. */
	static const char pattern[] = "/sys/devices/*/vgem/drm/card*";
	glob_t found;
	char path[64];

	if (glob(pattern, 0, NULL, &found)) {
		drm_module_load("drm_kms_helper");
		drm_module_load("drm_shmem_helper");
		drm_module_load("vgem/vgem");
		if (glob(pattern, 0, NULL, &found))
			return -1;
	}
	snprintf(path, sizeof(path), "/dev/dri%s", strrchr(found.gl_pathv[0], '/'));
	globfree(&found);
	return open(path, O_RDWR);
}

uint32_t vgem_create(int vgem, uint32_t size)
{
	struct drm_mode_create_dumb args = { .width = size, .height = 1, .bpp = 8 };

	MUST(!call(vgem, DRM_IOCTL_MODE_CREATE_DUMB, &args));
	return args.handle;
}
