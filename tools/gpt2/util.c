// SPDX-License-Identifier: MIT
/* Memory, paths and text files. */

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
	return path;
}

bool exists(const char *dir, const char *name)
{
	char *path = path_in(dir, name);
	struct stat st;
	/* A link that dangles counts, so that it is reported and not passed over. */
	bool found = !lstat(path, &st);

	free(path);
	return found;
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
