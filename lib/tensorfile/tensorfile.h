/* SPDX-License-Identifier: MIT */
#ifndef NPU_TENSORFILE_H
#define NPU_TENSORFILE_H

#include <stdbool.h>
#include <stdio.h>

#include <npu.h>

/*
 * .npy and safetensors files. A function that returns int gives 0 or -1, and one that returns a
 * handle gives NULL on failure; npu_file_error() then says why, naming the file if it is known.
 */
const char *npu_file_error(void);

/**
 * struct npu_array - A dense tensor in host memory
 * @dtype: &enum npu_dtype; 0 for a type that libnpu lacks, which leaves @data and @bytes unset.
 * @rank: The number of dims.
 * @dims: The extents.
 * @data: The elements. Those of a file need not be aligned.
 * @bytes: Their size. Set by the readers, ignored by the writers.
 * @fortran: The first dim varies fastest. Only from .npy, and never written.
 * @big_endian: Likewise.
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

/* A file's contents: mapped if possible, else read to the end, as from a pipe. */
struct npu_infile {
	void *data;
	size_t size;
	bool mapped;
};

/* "-" is standard input. */
int npu_infile_open(struct npu_infile *file, const char *path);
void npu_infile_close(struct npu_infile *file);

enum npu_file_format {
	NPU_FILE_NPY,
	NPU_FILE_SAFETENSORS,
};

/* Tell the format from the contents. For other contents the error says what they seem to be. */
int npu_file_identify(const void *data, size_t size, enum npu_file_format *format);

/* @array points into @data. As in NumPy, bytes after the array are ignored. */
int npu_npy_parse(const void *data, size_t size, struct npu_array *array);

/* The format has no bf16. Write errors are left in @stream. */
int npu_npy_write(FILE *stream, const struct npu_array *array);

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
 */
int npu_file_save(const struct npu_file_output *outputs, size_t count);

/* Find what would stop npu_file_save(), as far as the paths and names tell. */
int npu_file_check(const struct npu_file_output *outputs, size_t count);

#endif /* NPU_TENSORFILE_H */
