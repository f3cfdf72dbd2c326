/* SPDX-License-Identifier: MIT */
#ifndef NPU_TENSORFILE_H
#define NPU_TENSORFILE_H

#include <stdbool.h>
#include <stdio.h>

#include <npu.h>

#include "util.h"

/*
 * Tensor files: .npy, .npz, safetensors, and the index of a sharded checkpoint. A function that
 * returns int gives 0 or -1, and one that returns a handle gives NULL on failure. npu_file_error()
 * then says why, naming the file if it is known.
 */
const char *npu_file_error(void);

/* Set that message and return -1. The arguments may include the previous message. */
int npu_file_fail(const char *format, ...) __printf(1, 2);

/**
 * struct npu_array - A dense tensor in the program's memory
 * @dtype: &enum npu_dtype; 0 for a type that libnpu lacks, which leaves @data and @bytes unset.
 * @rank: The number of dims.
 * @dims: The extents.
 * @data: The elements. Those of a file need not be aligned.
 * @bytes: Their size. Set by the readers, ignored by the writers.
 * @fortran: The first dim varies fastest. Only from .npy, and never written.
 * @big_endian: The high byte comes first. Only from .npy, and never written.
 * @type: The type as the file's users call it, such as "int64" or "F8_E4M3". Set by the readers.
 */
struct npu_array {
	uint32_t dtype;
	uint32_t rank;
	uint64_t dims[NPU_MAX_RANK];
	const void *data;
	uint64_t bytes;
	bool fortran;
	bool big_endian;
	char type[32];
};

/* Element @index, in memory order: its @size bytes as a number, or its value if it is a float. */
uint64_t npu_array_bits(const struct npu_array *array, uint64_t index, size_t size);
double npu_array_value(const struct npu_array *array, uint64_t index);

/* A file's contents: mapped if possible, else read to the end, as from a pipe. */
struct npu_infile {
	void *data;
	size_t size;
	bool mapped;
};

/* This many bytes are enough to tell any format. */
#define NPU_FILE_START 9

/* Looks at the start of a file, and returns 0 or npu_file_fail(). */
typedef int npu_start_check(const void *data, size_t size);

/*
 * "-" is standard input. A pipe may never end, so @check can refuse it as soon as NPU_FILE_START
 * bytes have come.
 */
int npu_infile_open(struct npu_infile *file, const char *path, npu_start_check *check);
void npu_infile_close(struct npu_infile *file);

/* @array points into @data. As in NumPy, bytes after the array are ignored. */
int npu_npy_parse(const void *data, size_t size, struct npu_array *array);

/* The format has no bf16. Write errors are left in @stream. */
int npu_npy_write(FILE *stream, const struct npu_array *array);

/* Unpack the .npy file of the array @name from an .npz archive. The caller closes @contents. */
int npu_npz_extract(const void *data, size_t size, const char *name, struct npu_infile *contents);

struct npu_safetensors;

/* Check the whole header. The handle and its arrays point into @data. */
struct npu_safetensors *npu_safetensors_parse(const void *data, size_t size);

/* The same for a file, which stays mapped until the release. */
struct npu_safetensors *npu_safetensors_open(const char *path);
void npu_safetensors_release(struct npu_safetensors *file);

/* The name of tensor @index, or NULL past the last. */
const char *npu_safetensors_name(const struct npu_safetensors *file, size_t index);

/* Nothing is copied. If @name is NULL or absent, the error lists the names there are. */
int npu_safetensors_find(const struct npu_safetensors *file, const char *name,
			 struct npu_array *array);

/* A safetensors file, or the index of a checkpoint that is split into several. */
struct npu_checkpoint;

struct npu_checkpoint *npu_checkpoint_open(const char *path);

/* The same for @contents that were read from @path. They are left closed in any case. */
struct npu_checkpoint *npu_checkpoint_adopt(struct npu_infile *contents, const char *path);
void npu_checkpoint_release(struct npu_checkpoint *checkpoint);

/* As for a safetensors file, except that @array is valid only until the next call. */
int npu_checkpoint_find(struct npu_checkpoint *checkpoint, const char *name,
			struct npu_array *array);
const char *npu_checkpoint_name(const struct npu_checkpoint *checkpoint, size_t index);

/* Fails if a shard cannot be read, or holds a tensor that the index does not list. */
int npu_checkpoint_check_index(struct npu_checkpoint *checkpoint);

/**
 * struct npu_loaded - An array from a file of any format
 * @array: The array. Its elements are valid until npu_file_unload().
 * @unread: How many bytes follow the array in its .npy file.
 * @file: Holds the elements of an .npy or .npz array.
 * @checkpoint: Holds those of a safetensors tensor.
 */
struct npu_loaded {
	struct npu_array array;
	uint64_t unread;
	struct npu_infile file;
	struct npu_checkpoint *checkpoint;
};

/* The contents decide the format. @name is NULL for an .npy, and is needed for the others. */
int npu_file_load(struct npu_loaded *loaded, const char *path, const char *name);
void npu_file_unload(struct npu_loaded *loaded);

/*
 * If @path is FILE:NAME, cut it down to FILE and return NAME, and otherwise return NULL. An output
 * that needs a name and has none gives "".
 */
const char *npu_file_split_input(char *path);
const char *npu_file_split_output(char *path);

/* An array and where it goes: tensor @name of a safetensors file, or if that is NULL, an .npy. */
struct npu_file_output {
	const char *path;
	const char *name;
	struct npu_array array;
};

/* Write @outputs, with the metadata and other tensors of @old, which may be NULL. */
int npu_safetensors_write(FILE *stream, const struct npu_safetensors *old,
			  const struct npu_file_output *outputs, size_t count);

/*
 * Write all of @outputs or none. Symbolic links are followed, and a safetensors file keeps what
 * else it holds. Pipes, devices, open descriptors and "-" are written once all files are ready.
 * An output is refused if its suffix names another format, or if it would replace such a file.
 */
int npu_file_save(const struct npu_file_output *outputs, size_t count);

/* Find what would stop npu_file_save(), without writing anything. */
int npu_file_check(const struct npu_file_output *outputs, size_t count);

#endif /* NPU_TENSORFILE_H */
