// SPDX-License-Identifier: MIT
/* FUSE's operations on files, each as the system call that it stands for. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "files.h"

/* The guest's kernel has dealt with the other flags, and tells each write whether it appends. */
#define OPEN_FLAGS	(O_ACCMODE | O_TRUNC)
#define DIRENT_BYTES	4096

/* Most calls refuse an O_PATH descriptor, but take this name for it. It holds until the next call. */
static const char *path_of(int fd)
{
	static char path[sizeof("/proc/self/fd/-2147483648")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static ssize_t do_lookup(const struct npu_files_request *r)
{
	return npu_files_entry(openat(r->node, r->names[0], O_PATH | O_NOFOLLOW), r->reply);
}

/* A new file goes to the guest's user if we may give it away, and else stays ours. */
static ssize_t reply_created(const struct npu_files_request *r, int fd)
{
	if (fd >= 0 && r->header->uid != geteuid() &&
	    fchownat(fd, "", r->header->uid, r->header->gid, AT_EMPTY_PATH))
		errno = 0;
	return npu_files_entry(fd, r->reply);
}

static ssize_t reply_made(const struct npu_files_request *r, int status)
{
	return status ? -1 : reply_created(r, openat(r->node, r->names[0], O_PATH | O_NOFOLLOW));
}

static ssize_t reply_opened(int fd, struct fuse_open_out *out)
{
	out->fh = fd;
	return fd < 0 ? -1 : (ssize_t)sizeof(*out);
}

static ssize_t do_getattr(const struct npu_files_request *r)
{
	return npu_files_attributes(r->node, r->reply);
}

static struct timespec time_of(bool given, bool now, uint64_t seconds, uint32_t nanoseconds)
{
	if (!given || now)
		return (struct timespec){ .tv_nsec = given ? UTIME_NOW : UTIME_OMIT };
	return (struct timespec){ .tv_sec = (time_t)seconds, .tv_nsec = nanoseconds };
}

static ssize_t do_setattr(const struct npu_files_request *r)
{
	const struct fuse_setattr_in *in = r->args;
	const struct timespec times[] = {
		time_of(in->valid & FATTR_ATIME, in->valid & FATTR_ATIME_NOW, in->atime, in->atimensec),
		time_of(in->valid & FATTR_MTIME, in->valid & FATTR_MTIME_NOW, in->mtime, in->mtimensec),
	};
	const char *path = path_of(r->node);

	if (in->valid & (FATTR_UID | FATTR_GID) &&
	    chown(path, in->valid & FATTR_UID ? in->uid : ~0U, in->valid & FATTR_GID ? in->gid : ~0U))
		return -1;
	if (in->valid & FATTR_MODE && chmod(path, in->mode))
		return -1;
	if (in->valid & FATTR_SIZE && (in->valid & FATTR_FH ? ftruncate(in->fh, in->size) :
							      truncate(path, in->size)))
		return -1;
	return utimensat(AT_FDCWD, path, times, 0) ?: do_getattr(r);
}

static ssize_t do_readlink(const struct npu_files_request *r)
{
	return readlinkat(r->node, "", r->reply, NPU_FILES_DATA_MAX);
}

static ssize_t do_symlink(const struct npu_files_request *r)
{
	return reply_made(r, symlinkat(r->data, r->node, r->names[0]));
}

static ssize_t do_mknod(const struct npu_files_request *r)
{
	const struct fuse_mknod_in *in = r->args;

	return reply_made(r, mknodat(r->node, r->names[0], in->mode, in->rdev));
}

static ssize_t do_mkdir(const struct npu_files_request *r)
{
	const struct fuse_mkdir_in *in = r->args;

	return reply_made(r, mkdirat(r->node, r->names[0], in->mode));
}

static ssize_t do_link(const struct npu_files_request *r)
{
	const struct fuse_link_in *in = r->args;

	return linkat(AT_FDCWD, path_of(in->oldnodeid), r->node, r->names[0], AT_SYMLINK_FOLLOW) ?:
	       do_lookup(r);
}

static ssize_t do_remove(const struct npu_files_request *r)
{
	return unlinkat(r->node, r->names[0], r->header->opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0);
}

static ssize_t do_rename(const struct npu_files_request *r)
{
	/* The struct of FUSE_RENAME is the start of this one. */
	const struct fuse_rename2_in *in = r->args;

	return renameat2(r->node, r->names[0], in->newdir, r->names[1],
			 r->header->opcode == FUSE_RENAME2 ? in->flags : 0);
}

static ssize_t do_open(const struct npu_files_request *r)
{
	const struct fuse_open_in *in = r->args;

	return reply_opened(open(path_of(r->node), in->flags & OPEN_FLAGS), r->reply);
}

static ssize_t do_create(const struct npu_files_request *r)
{
	const struct fuse_create_in *in = r->args;
	struct fuse_entry_out *entry = r->reply;
	int flags = (int)(in->flags & (OPEN_FLAGS | O_EXCL));
	int fd = r->names[0] ? openat(r->node, r->names[0], flags | O_CREAT | O_NOFOLLOW, in->mode) :
			       openat(r->node, ".", flags | O_TMPFILE, in->mode);

	if (fd < 0)
		return -1;
	if (reply_created(r, open(path_of(fd), O_PATH)) < 0) {
		close(fd);
		return -1;
	}
	return (ssize_t)sizeof(*entry) + reply_opened(fd, (struct fuse_open_out *)(entry + 1));
}

static ssize_t do_release(const struct npu_files_request *r)
{
	const struct fuse_release_in *in = r->args;

	return close(in->fh);
}

static ssize_t do_read(const struct npu_files_request *r)
{
	const struct fuse_read_in *in = r->args;

	return pread(in->fh, r->reply, in->size < NPU_FILES_DATA_MAX ? in->size : NPU_FILES_DATA_MAX,
		     in->offset);
}

static ssize_t do_write(const struct npu_files_request *r)
{
	const struct fuse_write_in *in = r->args;
	struct iovec bytes = { .iov_base = (void *)r->data, .iov_len = r->data_size };
	bool appends = in->flags & O_APPEND && !(in->write_flags & FUSE_WRITE_CACHE);
	ssize_t done = pwritev2(in->fh, &bytes, 1, in->offset, appends ? RWF_APPEND : 0);
	struct fuse_write_out *out = r->reply;

	out->size = done;
	return done < 0 ? -1 : (ssize_t)sizeof(*out);
}

static ssize_t do_fsync(const struct npu_files_request *r)
{
	const struct fuse_fsync_in *in = r->args;

	return fsync(in->fh);
}

static ssize_t do_fallocate(const struct npu_files_request *r)
{
	const struct fuse_fallocate_in *in = r->args;

	return fallocate(in->fh, in->mode, in->offset, in->length);
}

static ssize_t do_readdir(const struct npu_files_request *r)
{
	const struct fuse_read_in *in = r->args;
	struct dirent64 found[DIRENT_BYTES / sizeof(struct dirent64)];
	const struct dirent64 *entry;
	size_t used = 0;
	ssize_t size;

	if (lseek(in->fh, in->offset, SEEK_SET) < 0)
		return -1;
	size = getdents64(in->fh, found, sizeof(found));
	for (ssize_t at = 0; at < size; at += entry->d_reclen) {
		struct fuse_dirent *out = (void *)((char *)r->reply + used);

		entry = (const void *)((const char *)found + at);
		*out = (struct fuse_dirent){ .ino = entry->d_ino, .off = entry->d_off,
					     .namelen = strlen(entry->d_name), .type = entry->d_type };
		if (used + FUSE_DIRENT_SIZE(out) > in->size)
			break;
		memcpy(out->name, entry->d_name, out->namelen);
		used += FUSE_DIRENT_SIZE(out);
	}
	return size < 0 ? -1 : (ssize_t)used;
}

static ssize_t do_statfs(const struct npu_files_request *r)
{
	struct fuse_statfs_out *out = r->reply;
	struct statvfs st;

	if (fstatvfs(r->node, &st))
		return -1;
	out->st = (struct fuse_kstatfs){
		.blocks = st.f_blocks, .bfree = st.f_bfree, .bavail = st.f_bavail,
		.files = st.f_files, .ffree = st.f_ffree, .bsize = st.f_bsize,
		.frsize = st.f_frsize, .namelen = st.f_namemax,
	};
	return sizeof(*out);
}

/* Returns NULL for the rest, such as locks, which the guest's kernel then does alone or refuses. */
const struct npu_files_operation *npu_files_operation(uint32_t opcode)
{
	static const struct npu_files_operation operations[] = {
		[FUSE_LOOKUP] = { do_lookup, 0, 1 },
		[FUSE_GETATTR] = { do_getattr, sizeof(struct fuse_getattr_in), 0 },
		[FUSE_SETATTR] = { do_setattr, sizeof(struct fuse_setattr_in), 0 },
		[FUSE_READLINK] = { do_readlink, 0, 0 },
		[FUSE_SYMLINK] = { do_symlink, 0, 1 },
		[FUSE_MKNOD] = { do_mknod, sizeof(struct fuse_mknod_in), 1 },
		[FUSE_MKDIR] = { do_mkdir, sizeof(struct fuse_mkdir_in), 1 },
		[FUSE_LINK] = { do_link, sizeof(struct fuse_link_in), 1 },
		[FUSE_UNLINK] = { do_remove, 0, 1 },
		[FUSE_RMDIR] = { do_remove, 0, 1 },
		[FUSE_RENAME] = { do_rename, sizeof(struct fuse_rename_in), 2 },
		[FUSE_RENAME2] = { do_rename, sizeof(struct fuse_rename2_in), 2 },
		[FUSE_OPEN] = { do_open, sizeof(struct fuse_open_in), 0 },
		[FUSE_OPENDIR] = { do_open, sizeof(struct fuse_open_in), 0 },
		[FUSE_CREATE] = { do_create, sizeof(struct fuse_create_in), 1 },
		[FUSE_TMPFILE] = { do_create, sizeof(struct fuse_create_in), 0 },
		[FUSE_RELEASE] = { do_release, sizeof(struct fuse_release_in), 0 },
		[FUSE_RELEASEDIR] = { do_release, sizeof(struct fuse_release_in), 0 },
		[FUSE_READ] = { do_read, sizeof(struct fuse_read_in), 0 },
		[FUSE_WRITE] = { do_write, sizeof(struct fuse_write_in), 0 },
		[FUSE_FSYNC] = { do_fsync, sizeof(struct fuse_fsync_in), 0 },
		[FUSE_FSYNCDIR] = { do_fsync, sizeof(struct fuse_fsync_in), 0 },
		[FUSE_FALLOCATE] = { do_fallocate, sizeof(struct fuse_fallocate_in), 0 },
		[FUSE_READDIR] = { do_readdir, sizeof(struct fuse_read_in), 0 },
		[FUSE_STATFS] = { do_statfs, 0, 0 },
	};

	return opcode < ARRAY_SIZE(operations) && operations[opcode].run ? &operations[opcode] : NULL;
}
