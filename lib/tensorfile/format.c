// SPDX-License-Identifier: MIT
/* Tell a file's format from its first bytes. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static bool starts_with(const void *data, size_t size, const char *magic)
{
	return size >= strlen(magic) && !memcmp(data, magic, strlen(magic));
}

static bool is_json_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/* The format has no magic number. It starts with a 64-bit length below 2^32, and then JSON. */
static bool is_safetensors(const char *data, size_t size)
{
	return size > 8 && !memcmp(data + 4, "\0\0\0\0", 4) &&
	       (data[8] == '{' || is_json_space(data[8]));
}

size_t npu_file_bom_size(const void *data, size_t size)
{
	return starts_with(data, size, "\xef\xbb\xbf") ? 3 : 0;
}

static bool is_json_object(const char *data, size_t size)
{
	size_t at = npu_file_bom_size(data, size);

	while (at < size && is_json_space(data[at]))
		at++;
	return at < size && data[at] == '{';
}

struct npu_file_kind npu_file_sniff(const void *data, size_t size)
{
	static const char pickle[] = "a Python pickle", save[] = "save the array with np.save()";
	static const char convert[] = "convert it to safetensors", utf8[] = "save JSON as UTF-8";
	static const struct {
		const char *magic;
		struct npu_file_kind kind;
	} known[] = {
		{ NPU_NPY_MAGIC, { NPU_FILE_NPY, "an .npy file", NULL } },
		{ "PK\3\4", { NPU_FILE_ZIP, "a zip archive (.npz or PyTorch)", NULL } },
		{ "PK\5\6", { NPU_FILE_ZIP, "an empty zip archive", NULL } },
		{ "\x80\2", { NPU_FILE_OTHER, pickle, save } },
		{ "\x80\3", { NPU_FILE_OTHER, pickle, save } },
		{ "\x80\4", { NPU_FILE_OTHER, pickle, save } },
		{ "\x80\5", { NPU_FILE_OTHER, pickle, save } },
		{ "GGUF", { NPU_FILE_OTHER, "a GGUF file", convert } },
		{ "\x89HDF", { NPU_FILE_OTHER, "an HDF5 file", convert } },
		{ "\xff\xfe", { NPU_FILE_OTHER, "UTF-16 text", utf8 } },
		{ "\xfe\xff", { NPU_FILE_OTHER, "UTF-16 text", utf8 } },
		{ "\x1f\x8b", { NPU_FILE_OTHER, "compressed with gzip", "unpack it first" } },
		{ "version https://git-lfs",
		  { NPU_FILE_OTHER, "a Git LFS pointer", "get the data with 'git lfs pull'" } },
	};

	/* This comes first, because the length can start with any of the magic numbers. */
	if (is_safetensors(data, size))
		return (struct npu_file_kind){ NPU_FILE_SAFETENSORS, "a safetensors file", NULL };
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (starts_with(data, size, known[i].magic))
			return known[i].kind;
	if (is_json_object(data, size))
		return (struct npu_file_kind){ NPU_FILE_JSON, "a JSON file", NULL };
	return (struct npu_file_kind){};
}

struct npu_file_kind npu_file_sniff_path(const char *path)
{
	ssize_t size = 0;
	char start[256];
	struct stat st;
	int fd;

	/* Opening a pipe or a device could wait, or take bytes from its real reader. */
	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return (struct npu_file_kind){};
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		size = read(fd, start, sizeof(start));
		close(fd);
	}
	return npu_file_sniff(start, size > 0 ? size : 0);
}

int npu_file_identify(const void *data, size_t size, struct npu_file_kind *kind)
{
	*kind = npu_file_sniff(data, size);
	if (kind->format == NPU_FILE_OTHER)
		return npu_file_fail("this is %s; %s", kind->what, kind->advice);
	if (kind->format != NPU_FILE_UNKNOWN)
		return 0;
	if (!size)
		return npu_file_fail("the file is empty");
	if (size < NPU_FILE_START)
		return npu_file_fail("truncated: %zu bytes are too few for any header", size);
	return npu_file_fail("neither an .npy, an .npz, a safetensors file nor a shard index");
}

int npu_file_check_start(const void *data, size_t size)
{
	struct npu_file_kind kind;

	if (npu_file_identify(data, size, &kind))
		return -1;
	if (kind.format == NPU_FILE_JSON)
		return npu_file_fail("this is JSON; a shard index must be a file beside its shards");
	return 0;
}
