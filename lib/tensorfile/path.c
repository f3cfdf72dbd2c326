// SPDX-License-Identifier: MIT
/*
 * What a path says: where FILE ends in FILE:NAME, and which format its suffix promises. Paths and
 * tensor names may both hold colons and slashes, so the split looks at which files exist.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

static const char *const safetensors_suffixes[] = { ".safetensors", ".safetensor", ".sft", NULL };

/* Formats that are never written here. Any suffix that is not listed promises nothing. */
static const char *const other_suffixes[] = {
	".npz", ".pt", ".pth", ".pt2", ".bin", ".ckpt", ".pkl", ".pickle", ".joblib", ".gguf", ".ggml",
	".onnx", ".h5", ".hdf5", ".keras", ".pb", ".tflite", ".msgpack", ".mat", ".nc", ".raw",
	".parquet", ".arrow", ".feather", ".json", ".jsonl", ".yaml", ".yml", ".xml", ".txt", ".csv",
	".tsv", ".xlsx", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".wav", ".zip", ".tar", ".tgz",
	".gz", ".bz2", ".xz", ".zst", ".7z", ".md", ".ort", ".nemo", ".engine", ".plan", ".om",
	".pdparams", ".mlmodel", NULL,
};

static bool has_suffix(const char *path, const char *const *suffixes)
{
	const char *dot = strrchr(path, '.');

	for (; dot && *suffixes; suffixes++)
		if (!strcasecmp(dot, *suffixes))
			return true;
	return false;
}

static enum npu_file_format promised_format(const char *path)
{
	if (has_suffix(path, (const char *const[]){ ".npy", NULL }))
		return NPU_FILE_NPY;
	if (has_suffix(path, safetensors_suffixes))
		return NPU_FILE_SAFETENSORS;
	return has_suffix(path, other_suffixes) ? NPU_FILE_OTHER : NPU_FILE_UNKNOWN;
}

bool npu_file_named_npy(const char *path)
{
	return promised_format(path) == NPU_FILE_NPY;
}

const char *npu_file_last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool is_file(const char *path)
{
	struct stat st;

	return !strcmp(path, "-") || (!stat(path, &st) && !S_ISDIR(st.st_mode));
}

/* Whether @colon is part of the name of a folder that exists. */
static bool is_in_folder(char *path, char *colon)
{
	char *slash = strchr(colon, '/');
	struct stat st;
	bool found;

	if (!slash)
		return false;
	*slash = '\0';
	found = !stat(path, &st) && S_ISDIR(st.st_mode);
	*slash = '/';
	return found;
}

/* Cut at the first colon that follows a file of known format, by its suffix or its contents. */
static const char *split_after_known_file(char *path)
{
	for (char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
		if (is_in_folder(path, colon))
			continue;
		*colon = '\0';
		if (promised_format(path) != NPU_FILE_UNKNOWN ||
		    npu_file_sniff_path(path).format != NPU_FILE_UNKNOWN)
			return colon + 1;
		*colon = ':';
	}
	return NULL;
}

const char *npu_file_split_input(char *path)
{
	if (is_file(path))
		return NULL;
	for (char *colon = strrchr(path, ':'); colon; colon = memrchr(path, ':', colon - path)) {
		*colon = '\0';
		if (is_file(path))
			return colon + 1;
		*colon = ':';
	}
	/* Opening will fail. Split anyway, so that the error names the file that was meant. */
	return split_after_known_file(path);
}

const char *npu_file_split_output(char *path)
{
	const char *name = split_after_known_file(path);

	if (!name && promised_format(path) == NPU_FILE_SAFETENSORS)
		return "";
	return name;
}

int npu_file_check_path(const char *path, enum npu_file_format format)
{
	enum npu_file_format promised = promised_format(path);

	if (promised != NPU_FILE_UNKNOWN && promised != format)
		return npu_file_fail("%s: will not write %s to a %s file; write FILE.npy or FILE.safetensors:NAME",
				     path, format == NPU_FILE_NPY ? "an .npy" : "a named tensor",
				     strrchr(path, '.'));
	if (format == NPU_FILE_NPY && promised != format && strchr(npu_file_last_part(path), ':'))
		return npu_file_fail("%s: this looks like FILE:NAME, but no tensor can be added there; write FILE.npy or FILE.safetensors:NAME",
				     path);
	return 0;
}
