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

char *load_text(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t room = 0;
	ssize_t size = file ? getdelim(&text, &room, '\0', file) : -1;

	if (!file || ferror(file))
		err(1, "%s", path);
	if (size <= 0)
		errx(1, "%s: it is empty", path);
	if (!text[size - 1])
		errx(1, "%s: it holds a NUL byte; save it as UTF-8", path);
	fclose(file);
	if (!strncmp(text, "\xef\xbb\xbf", 3))
		memmove(text, text + 3, size - 2);
	return text;
}

json_t *load_json(const char *dir, const char *name)
{
	char *path = path_in(dir, name), *text = load_text(path);
	json_error_t error;
	json_t *json = json_loads(text, 0, &error);

	if (!json)
		errx(1, "%s, line %d: %s", path, error.line, error.text);
	if (!json_is_object(json))
		errx(1, "%s: it holds no JSON object", path);
	free(text);
	free(path);
	return json;
}
