// SPDX-License-Identifier: MIT
/*
 * Named tensors in one safetensors file, or in several that are called shards. Shards come with an
 * index, a JSON file whose "weight_map" gives the shard of each tensor. A shard is opened when one
 * of its tensors is needed, so a partial download serves the tensors that it has.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/**
 * struct npu_checkpoint - A safetensors file, or an index and its shards
 * @path: Of the safetensors file or the index.
 * @index: The parsed index, or NULL.
 * @map: Its "weight_map".
 * @names: The keys of @map.
 * @file: The only safetensors file, or the shard that was used last.
 * @shard: The name of that shard in @map.
 */
struct npu_checkpoint {
	char *path;
	json_t *index;
	json_t *map;
	const char **names;
	struct npu_safetensors *file;
	const char *shard;
};

/* Symbolic links may still lead outside: Hugging Face's cache is made of them. */
static bool stays_in_folder(const char *path)
{
	return *path && *path != '/' && strncmp(path, "../", 3) != 0 && !strstr(path, "/../");
}

static int parse_index(struct npu_checkpoint *checkpoint, const char *data, size_t size)
{
	size_t bom = npu_file_bom_size(data, size), count = 0;
	json_error_t error;
	const char *name;
	json_t *shard;

	checkpoint->index = json_loadb(data + bom, size - bom, JSON_DECODE_INT_AS_REAL, &error);
	if (!checkpoint->index)
		return npu_file_fail("damaged shard index, line %d: %s", error.line, error.text);
	checkpoint->map = json_object_get(checkpoint->index, "weight_map");
	if (!json_is_object(checkpoint->map))
		return npu_file_fail("this is JSON, but no shard index: it has no weight_map");
	checkpoint->names = calloc(json_object_size(checkpoint->map) + 1, sizeof(char *));
	if (!checkpoint->names)
		return npu_file_fail("out of memory");
	json_object_foreach(checkpoint->map, name, shard) {
		if (!json_is_string(shard))
			return npu_file_fail("damaged shard index: '%s' has no file name", name);
		if (!stays_in_folder(json_string_value(shard)))
			return npu_file_fail("the shard of '%s', '%s', is outside the index's folder",
					     name, json_string_value(shard));
		checkpoint->names[count++] = name;
	}
	return 0;
}

struct npu_checkpoint *npu_checkpoint_adopt(struct npu_infile *contents, const char *path)
{
	struct npu_checkpoint *checkpoint = calloc(1, sizeof(*checkpoint));
	int err;

	if (checkpoint)
		checkpoint->path = strdup(path);
	if (!checkpoint || !checkpoint->path) {
		err = npu_file_fail("out of memory");
	} else if (npu_file_sniff(contents->data, contents->size).format == NPU_FILE_JSON) {
		err = parse_index(checkpoint, contents->data, contents->size);
	} else {
		checkpoint->file = npu_safetensors_adopt(contents);
		err = checkpoint->file ? 0 : -1;
	}
	npu_infile_close(contents);
	if (!err)
		return checkpoint;
	npu_checkpoint_release(checkpoint);
	npu_file_fail_in(path);
	return NULL;
}

struct npu_checkpoint *npu_checkpoint_open(const char *path)
{
	struct npu_infile contents;

	if (npu_infile_open(&contents, path, npu_file_check_start))
		return NULL;
	return npu_checkpoint_adopt(&contents, path);
}

void npu_checkpoint_release(struct npu_checkpoint *checkpoint)
{
	if (!checkpoint)
		return;
	npu_safetensors_release(checkpoint->file);
	json_decref(checkpoint->index);
	free(checkpoint->names);
	free(checkpoint->path);
	free(checkpoint);
}

const char *npu_checkpoint_name(const struct npu_checkpoint *checkpoint, size_t index)
{
	if (!checkpoint->index)
		return npu_safetensors_name(checkpoint->file, index);
	return index < json_object_size(checkpoint->map) ? checkpoint->names[index] : NULL;
}

/* Make the shard that holds the tensor @name the checkpoint's file. */
static int open_shard(struct npu_checkpoint *checkpoint, const char *name)
{
	const char *shard = name ? json_string_value(json_object_get(checkpoint->map, name)) : NULL;
	int folder = (int)(npu_file_last_part(checkpoint->path) - checkpoint->path);
	size_t count = json_object_size(checkpoint->map);
	char *path;

	if (!shard) {
		npu_file_fail_missing(name, count);
		for (size_t i = 0; i < count; i++)
			npu_file_list_name(checkpoint->names[i], strlen(checkpoint->names[i]), i,
					   count);
		return -1;
	}
	if (checkpoint->file && !strcmp(shard, checkpoint->shard))
		return 0;
	/* With "./" in front, a shard called "-" is not standard input. */
	if (asprintf(&path, "%.*s%s%s", folder, checkpoint->path, folder ? "" : "./", shard) < 0)
		return npu_file_fail("out of memory");
	npu_safetensors_release(checkpoint->file);
	checkpoint->file = npu_safetensors_open(path);
	checkpoint->shard = shard;
	free(path);
	return checkpoint->file ? 0 : npu_file_fail("the shard of '%s': %s", name,
						    npu_file_error());
}

int npu_checkpoint_find(struct npu_checkpoint *checkpoint, const char *name,
			struct npu_array *array)
{
	if (checkpoint->index && open_shard(checkpoint, name))
		return npu_file_fail_in(checkpoint->path);
	if (!npu_safetensors_find(checkpoint->file, name, array))
		return 0;
	if (checkpoint->index)
		npu_file_fail_in(checkpoint->shard);
	return npu_file_fail_in(checkpoint->path);
}

int npu_checkpoint_check_index(struct npu_checkpoint *checkpoint)
{
	for (size_t i = 0; i < json_object_size(checkpoint->map); i++) {
		const char *name;

		if (open_shard(checkpoint, checkpoint->names[i]))
			return npu_file_fail_in(checkpoint->path);
		for (size_t j = 0; (name = npu_safetensors_name(checkpoint->file, j)); j++)
			if (!json_object_get(checkpoint->map, name))
				return npu_file_fail("%s: it does not list '%s', which is in %s",
						     checkpoint->path, name, checkpoint->shard);
	}
	return 0;
}
