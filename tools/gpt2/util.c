// SPDX-License-Identifier: MIT

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpt2.h"

void check(int result)
{
	if (result)
		errx(1, "%s", npu_error_message());
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	if (!memory)
		errx(1, "out of memory");
	return memory;
}

char *path_in(const char *dir, const char *name)
{
	char *path = allocate(strlen(dir) + strlen(name) + 2, 1);

	sprintf(path, "%s/%s", dir, name);
	if (access(path, R_OK))
		err(1, "the model needs config.json, model.safetensors, vocab.json and merges.txt: %s",
		    path);
	return path;
}

json_t *load_json(const char *dir, const char *name)
{
	char *path = path_in(dir, name);
	json_error_t error;
	json_t *json = json_load_file(path, 0, &error);

	if (!json)
		errx(1, "%s, line %d: %s", path, error.line, error.text);
	if (!json_is_object(json))
		errx(1, "%s: it holds no JSON object", path);
	free(path);
	return json;
}
