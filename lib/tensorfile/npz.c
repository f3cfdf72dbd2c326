// SPDX-License-Identifier: MIT
/* NumPy's .npz format: a zip archive in which the array NAME is the member NAME.npy. */
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#include "internal.h"

#define SUFFIX ".npy"

static zip_t *open_archive(const void *data, size_t size)
{
	zip_t *archive = NULL;
	zip_source_t *source;
	zip_error_t error;

	zip_error_init(&error);
	source = zip_source_buffer_create(data, size, 0, &error);
	if (source)
		archive = zip_open_from_source(source, ZIP_RDONLY, &error);
	if (!archive) {
		npu_file_fail("damaged or truncated zip archive: %s", zip_error_strerror(&error));
		zip_source_free(source);
	}
	zip_error_fini(&error);
	return archive;
}

/* The length of the array's name, which is the member's name without the suffix. */
static size_t name_length(const char *member)
{
	const char *dot = strrchr(member, '.');

	return dot && !strcmp(dot, SUFFIX) ? (size_t)(dot - member) : strlen(member);
}

static const char *member_name(zip_t *archive, int64_t index)
{
	return zip_get_name(archive, index, 0) ?: "";
}

/* As in NumPy, a member's full name goes first, and of two members with one name the last wins. */
static int64_t find_member(zip_t *archive, const char *name)
{
	int64_t found = -1;

	for (int64_t i = zip_get_num_entries(archive, 0) - 1; name && i >= 0; i--) {
		const char *member = member_name(archive, i);

		if (!strcmp(member, name))
			return i;
		if (found < 0 && name_length(member) == strlen(name) &&
		    !strncmp(member, name, strlen(name)))
			found = i;
	}
	return found;
}

static int fail_missing(zip_t *archive, const char *name)
{
	int64_t count = zip_get_num_entries(archive, 0);

	npu_file_fail_missing(name, count);
	for (int64_t i = 0; i < count; i++) {
		const char *member = member_name(archive, i);

		if (!strcmp(npu_file_last_part(member), "data.pkl"))
			return npu_file_fail("this is a PyTorch checkpoint, not an .npz; convert it to safetensors");
		npu_file_list_name(member, name_length(member), i, count);
	}
	return -1;
}

/* The archive's own record of the size is not trusted. Reading to the end checks the CRC. */
static int read_member(zip_file_t *member, struct npu_infile *contents)
{
	size_t room = 0;

	for (;;) {
		int64_t got;

		if (npu_infile_grow(contents, &room))
			return -1;
		got = zip_fread(member, (char *)contents->data + contents->size,
				room - contents->size);
		if (got < 0)
			return npu_file_fail("damaged: %s", zip_file_strerror(member));
		if (!got)
			return 0;
		contents->size += got;
	}
}

int npu_npz_extract(const void *data, size_t size, const char *name, struct npu_infile *contents)
{
	zip_t *archive = open_archive(data, size);
	zip_file_t *member;
	int64_t index;
	int err;

	*contents = (struct npu_infile){};
	if (!archive)
		return -1;
	index = find_member(archive, name);
	member = index < 0 ? NULL : zip_fopen_index(archive, index, 0);
	if (member) {
		err = read_member(member, contents);
		zip_fclose(member);
	} else if (index < 0) {
		err = fail_missing(archive, name);
	} else {
		err = npu_file_fail("cannot unpack '%s': %s", name, zip_strerror(archive));
	}
	zip_discard(archive);
	if (err)
		npu_infile_close(contents);
	return err;
}
