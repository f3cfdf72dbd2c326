/* SPDX-License-Identifier: MIT */
#ifndef NPU_TENSORFILE_INTERNAL_H
#define NPU_TENSORFILE_INTERNAL_H

#include <sys/stat.h>

#include "tensorfile.h"
#include "util.h"

#define NPU_NPY_MAGIC "\x93NUMPY"
#define NPU_NPY_MAGIC_SIZE 6

/* These set the error and return -1. The message may quote the previous one. */
int npu_file_fail(const char *format, ...) __printf(1, 2);
int npu_file_fail_in(const char *path);
int npu_file_fail_errno(const char *path);

/* The size of the elements; fails if it, or any stride, would pass 2^63. */
int npu_array_bytes(const struct npu_array *array, uint64_t *bytes);

/**
 * struct npu_outfile - A file that is replaced in one step
 * @name: The path as it was given.
 * @path: The same with symbolic links followed.
 * @dir: The folder of @path.
 * @temp: The name of the new contents, or after a swap, of the old.
 * @stream: Takes the new contents.
 * @stat: Of the old file, if it @exists.
 * @dir_stat: Of @dir, unless @direct.
 * @fd: The descriptor of ours that @name means, or -1.
 * @exists: There is an old file.
 * @direct: It cannot be replaced, only written to: a pipe, a device or a descriptor.
 * @swapped: The commit can be undone.
 */
struct npu_outfile {
	const char *name;
	char *path;
	char *dir;
	char *temp;
	FILE *stream;
	struct stat stat;
	struct stat dir_stat;
	int fd;
	bool exists;
	bool direct;
	bool swapped;
};

/* Changes nothing on disk. @file needs a release even if this fails. */
int npu_outfile_resolve(struct npu_outfile *file, const char *name);
bool npu_outfile_same(const struct npu_outfile *a, const struct npu_outfile *b);
int npu_outfile_open(struct npu_outfile *file);
int npu_outfile_flush(struct npu_outfile *file);
int npu_outfile_commit(struct npu_outfile *file);
void npu_outfile_undo(struct npu_outfile *file);
void npu_outfile_release(struct npu_outfile *file);

#endif /* NPU_TENSORFILE_INTERNAL_H */
