// SPDX-License-Identifier: MIT
/*
 * Replace a file in one step. The new contents go to a temporary file in the same folder, which is
 * then swapped with the old one, so that the change can be undone until the release.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "internal.h"

#define MAX_LINKS 40

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* @file owns @path from now on. It is NULL if the caller's allocation failed. */
static int set_path(struct npu_outfile *file, char *path)
{
	size_t length;

	free(file->path);
	free(file->dir);
	file->path = path;
	file->dir = NULL;
	if (!path)
		return -1;
	length = npu_file_last_part(path) - path;
	file->dir = length ? strndup(path, length) : strdup("./");
	return file->dir ? 0 : -1;
}

/* realpath() will not do: the last link may dangle, or be one of /proc's descriptors. */
static int follow_links(struct npu_outfile *file)
{
	for (int i = 0; i < MAX_LINKS; i++) {
		char target[PATH_MAX + 1], *next;
		ssize_t length = readlink(file->path, target, PATH_MAX);
		struct stat dir, ours;
		struct statfs fs;

		if (length < 0)
			return 0;
		if (!statfs(file->dir, &fs) && fs.f_type == PROC_SUPER_MAGIC) {
			file->direct = true;
			if (!stat(file->dir, &dir) && !stat("/proc/self/fd", &ours) &&
			    same_inode(&dir, &ours))
				file->fd = (int)strtol(npu_file_last_part(file->path), NULL, 10);
			return 0;
		}
		target[length] = '\0';
		if (asprintf(&next, "%s%s", *target == '/' ? "" : file->dir, target) < 0 ||
		    set_path(file, next))
			return -1;
	}
	errno = ELOOP;
	return -1;
}

int npu_outfile_resolve(struct npu_outfile *file, const char *name)
{
	*file = (struct npu_outfile){ .name = name, .fd = -1 };
	if (!strcmp(name, "-")) {
		file->fd = STDOUT_FILENO;
		file->direct = true;
	} else if (set_path(file, strdup(name)) || follow_links(file)) {
		return npu_file_fail_errno(name);
	}

	/* Look at @name and not at the resolved path, so that the kernel's link rules apply. */
	file->exists = !(file->fd >= 0 ? fstat(file->fd, &file->stat) : stat(name, &file->stat));
	if (!file->exists && (errno != ENOENT || !*name))
		return npu_file_fail_errno(name);
	if (file->exists && S_ISDIR(file->stat.st_mode))
		return npu_file_fail("%s: %s", name, strerror(EISDIR));
	if (file->exists && !S_ISREG(file->stat.st_mode))
		file->direct = true;
	if (file->fd >= 0 && isatty(file->fd))
		return npu_file_fail("%s: will not write binary data to a terminal", name);
	if (file->direct)
		return 0;

	/* Renaming would get round a file's own write protection. */
	if (file->exists && access(file->path, W_OK))
		return npu_file_fail_errno(name);
	if (stat(file->dir, &file->dir_stat) || access(file->dir, W_OK | X_OK))
		return npu_file_fail("%s: cannot create a file in %s: %s", name, file->dir,
				     strerror(errno));
	return 0;
}

bool npu_outfile_same(const struct npu_outfile *a, const struct npu_outfile *b)
{
	/* /dev/null takes any number of outputs. */
	if (a->direct || b->direct)
		return a->exists && b->exists && same_inode(&a->stat, &b->stat) &&
		       !S_ISCHR(a->stat.st_mode);
	return same_inode(&a->dir_stat, &b->dir_stat) &&
	       !strcmp(npu_file_last_part(a->path), npu_file_last_part(b->path));
}

/* Link @fd to a temporary name, or if it is -1, create a file of that name. Returns the fd. */
static int name_temp(struct npu_outfile *file, int fd, mode_t mode)
{
	unsigned long long salt;
	char link[32], *temp;

	if (getrandom(&salt, sizeof(salt), 0) < 0 ||
	    asprintf(&temp, "%s.npu-%016llx", file->dir, salt) < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0)
		fd = open(temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	else if (linkat(AT_FDCWD, link, AT_FDCWD, temp, AT_SYMLINK_FOLLOW))
		fd = -1;
	if (fd < 0)
		free(temp);
	else
		file->temp = temp;
	return fd;
}

static int open_temp(struct npu_outfile *file)
{
	mode_t mode = file->exists ? 0600 : 0666;
	int fd = -1;

	/* A file with no name leaves nothing behind if we are killed. */
	if (!access("/proc/self/fd", X_OK))
		fd = open(file->dir, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0)
		fd = name_temp(file, -1, mode);
	if (fd < 0 || !file->exists)
		return fd;

	/* The old group's rights must not pass to another group. */
	mode = file->stat.st_mode & 0777;
	if (fchown(fd, file->stat.st_uid, file->stat.st_gid) && fchown(fd, -1, file->stat.st_gid))
		mode &= ~0070 | mode << 3;
	fchmod(fd, mode);
	return fd;
}

int npu_outfile_open(struct npu_outfile *file)
{
	int fd;

	if (file->fd >= 0)
		fd = dup(file->fd);
	else if (file->direct)
		fd = open(file->name, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	else
		fd = open_temp(file);
	if (fd < 0)
		return npu_file_fail_errno(file->name);
	file->stream = fdopen(fd, "w");
	if (file->stream)
		return 0;
	npu_file_fail_errno(file->name);
	close(fd);
	return -1;
}

int npu_outfile_flush(struct npu_outfile *file)
{
	if (ferror(file->stream) || fflush(file->stream) ||
	    (!file->direct && fsync(fileno(file->stream)) && errno != EINVAL))
		return npu_file_fail_errno(file->name);
	return 0;
}

int npu_outfile_commit(struct npu_outfile *file)
{
	if (file->direct)
		return 0;
	if (!file->temp && name_temp(file, fileno(file->stream), 0) < 0)
		return npu_file_fail_errno(file->name);
	file->swapped = !renameat2(AT_FDCWD, file->temp, AT_FDCWD, file->path, RENAME_EXCHANGE);
	if (file->swapped)
		return 0;
	/* There is no old file, or the file system cannot swap. */
	if (rename(file->temp, file->path))
		return npu_file_fail_errno(file->name);
	free(file->temp);
	file->temp = NULL;
	return 0;
}

void npu_outfile_undo(struct npu_outfile *file)
{
	if (file->swapped) {
		/* Should this fail, the old contents at least stay under the temporary name. */
		rename(file->temp, file->path);
		free(file->temp);
		file->temp = NULL;
	} else if (!file->direct && !file->exists) {
		unlink(file->path);
	}
}

void npu_outfile_release(struct npu_outfile *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->temp)
		unlink(file->temp);
	free(file->temp);
	free(file->path);
	free(file->dir);
}
