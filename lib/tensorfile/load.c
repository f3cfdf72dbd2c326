// SPDX-License-Identifier: MIT
/* Read one array from a file of any format that is known here. */
#include "internal.h"

static int load_npy(struct npu_loaded *loaded)
{
	const struct npu_infile *file = &loaded->file;
	struct npu_array *array = &loaded->array;

	if (npu_npy_parse(file->data, file->size, array))
		return -1;
	if (array->dtype)
		loaded->unread = (char *)file->data + file->size - (const char *)array->data -
				 array->bytes;
	return 0;
}

static int load_npz(struct npu_loaded *loaded, const char *name)
{
	struct npu_infile archive = loaded->file;
	int err = npu_npz_extract(archive.data, archive.size, name, &loaded->file);

	npu_infile_close(&archive);
	if (err)
		return -1;
	return load_npy(loaded) ? npu_file_fail_in(name) : 0;
}

static int load(struct npu_loaded *loaded, const char *path, const char *name)
{
	struct npu_file_kind kind;

	if (npu_file_identify(loaded->file.data, loaded->file.size, &kind))
		return npu_file_fail_in(path);
	if (kind.format == NPU_FILE_NPY && name)
		return npu_file_fail("%s: this is an .npy file, which has no named tensors", path);
	if (kind.format == NPU_FILE_NPY)
		return load_npy(loaded) ? npu_file_fail_in(path) : 0;
	if (kind.format == NPU_FILE_ZIP)
		return load_npz(loaded, name) ? npu_file_fail_in(path) : 0;
	loaded->checkpoint = npu_checkpoint_adopt(&loaded->file, path);
	if (!loaded->checkpoint)
		return -1;
	return npu_checkpoint_find(loaded->checkpoint, name, &loaded->array);
}

int npu_file_load(struct npu_loaded *loaded, const char *path, const char *name)
{
	*loaded = (struct npu_loaded){};
	if (npu_infile_open(&loaded->file, path, npu_file_check_start))
		return -1;
	if (!load(loaded, path, name))
		return 0;
	npu_file_unload(loaded);
	return -1;
}

void npu_file_unload(struct npu_loaded *loaded)
{
	npu_infile_close(&loaded->file);
	npu_checkpoint_release(loaded->checkpoint);
	loaded->checkpoint = NULL;
	loaded->array.data = NULL;
}
