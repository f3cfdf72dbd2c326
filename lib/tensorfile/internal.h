/* SPDX-License-Identifier: MIT */
#ifndef NPU_TENSORFILE_INTERNAL_H
#define NPU_TENSORFILE_INTERNAL_H

#include <sys/stat.h>

#include "tensorfile.h"

#define NPU_NPY_MAGIC "\x93NUMPY"
#define NPU_NPY_MAGIC_SIZE 6

/* Like npu_file_fail(): put @path before the last message, or before the text of errno. */
int npu_file_fail_in(const char *path);
int npu_file_fail_errno(const char *path);

/*
 * Say that the tensor @name is not among a file's @count, or with NULL, that a name is needed.
 * Then pass each name that the file has to npu_file_list_name(), which appends the first few.
 */
void npu_file_fail_missing(const char *name, size_t count);
void npu_file_list_name(const char *name, size_t length, size_t index, size_t count);

enum npu_file_format {
	NPU_FILE_UNKNOWN,
	NPU_FILE_NPY,
	NPU_FILE_ZIP,
	NPU_FILE_SAFETENSORS,
	NPU_FILE_JSON,
	/* The format is known, but cannot be read or written here. */
	NPU_FILE_OTHER,
};

/**
 * struct npu_file_kind - What a file holds
 * @format: Its format.
 * @what: Words that complete "this is", unless the format is unknown.
 * @advice: For NPU_FILE_OTHER, how to get a file that can be read.
 */
struct npu_file_kind {
	enum npu_file_format format;
	const char *what;
	const char *advice;
};

/* These set no error. Anything at @path but a readable regular file is of unknown format. */
struct npu_file_kind npu_file_sniff(const void *data, size_t size);
struct npu_file_kind npu_file_sniff_path(const char *path);

/* Like npu_file_sniff(), but fails for a format that cannot be read. */
int npu_file_identify(const void *data, size_t size, struct npu_file_kind *kind);

/* The npu_start_check for tensor files. */
int npu_file_check_start(const void *data, size_t size);

/* The size of the UTF-8 byte order mark at the start of @data, or 0. */
size_t npu_file_bom_size(const void *data, size_t size);

/* What follows the last slash of @path. */
const char *npu_file_last_part(const char *path);

/* Does the path end in .npy? */
bool npu_file_named_npy(const char *path);

/* Fails if the name @path promises other contents than @format. */
int npu_file_check_path(const char *path, enum npu_file_format format);

/* Make sure that @file, whose allocation has @room bytes, can take at least one more. */
int npu_infile_grow(struct npu_infile *file, size_t *room);

/* Parse a safetensors file. On success the handle owns @contents, which is left empty. */
struct npu_safetensors *npu_safetensors_adopt(struct npu_infile *contents);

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
 * @fd: The open descriptor that @name stands for, as /dev/stdout does for 1, or else -1.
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
