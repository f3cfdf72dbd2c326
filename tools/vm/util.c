// SPDX-License-Identifier: MIT
/* Strings, lists, whole files and paths. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

/* For LeakSanitizer: memory is kept to the end on purpose. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
	return 1;
}

void npu_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("npu-vm: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	exit(NPU_EXIT_FAILED);
}

char *npu_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		npu_die("out of memory");
	va_end(args);
	return text;
}

static void *resize(void *old, size_t size)
{
	void *new = realloc(old, size);

	if (!new)
		npu_die("out of memory");
	return new;
}

void npu_list_add(struct npu_list *list, const char *item)
{
	list->items = resize(list->items, (list->count + 2) * sizeof(*list->items));
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

void npu_blob_add(struct npu_blob *blob, const void *data, size_t size)
{
	blob->data = resize(blob->data, blob->size + size + 1);
	if (size)
		memcpy(blob->data + blob->size, data, size);
	blob->size += size;
	blob->data[blob->size] = '\0';
}

/* From the start of the file, wherever its offset is. */
struct npu_blob npu_blob_read_fd(int fd)
{
	struct npu_blob blob = {};
	static char chunk[1 << 20];
	ssize_t got;

	do {
		got = pread(fd, chunk, sizeof(chunk), blob.size);
		if (got < 0)
			npu_die("cannot read a file: %m");
		npu_blob_add(&blob, chunk, got);
	} while (got);
	return blob;
}

struct npu_blob npu_blob_read(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct npu_blob blob;

	if (fd < 0)
		npu_die("cannot read %s: %m", path);
	blob = npu_blob_read_fd(fd);
	close(fd);
	return blob;
}

/* A file without a name cannot be left behind. */
int npu_blob_to_fd(struct npu_blob blob)
{
	int fd = memfd_create("npu-vm", MFD_CLOEXEC);

	if (fd < 0 || npu_write_all(fd, blob.data, blob.size) || lseek(fd, 0, SEEK_SET))
		npu_die("cannot create a file in memory: %m");
	return fd;
}

/* FNV-1a */
uint64_t npu_hash(uint64_t hash, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3ULL;
	return hash;
}

uint64_t npu_hash_file_version(uint64_t hash, const char *path)
{
	struct stat st;

	if (stat(path, &st))
		npu_die("cannot read %s: %m", path);
	hash = npu_hash(hash, path, strlen(path));
	hash = npu_hash(hash, &st.st_size, sizeof(st.st_size));
	return npu_hash(hash, &st.st_mtim, sizeof(st.st_mtim));
}

/* Returns NULL and sets errno if there is no such file. */
const char *npu_path_resolve(const char *path)
{
	return realpath(path, NULL);
}

/* Both are canonical. A folder is within itself. */
bool npu_path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (length == 1 || strchr("/", path[length]));
}

const char *npu_path_own_folder(void)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		npu_die("cannot find my own program file: %m");
	return dirname(self);
}

const char *npu_path_search(const char *program)
{
	const char *path = getenv("PATH");
	char *rest = npu_format("%s", path ? path : "/usr/local/bin:/usr/bin:/bin");

	while (rest) {
		const char *folder = strsep(&rest, ":");
		const char *file = npu_format("%s/%s", *folder ? folder : ".", program);

		if (!access(file, X_OK))
			return file;
	}
	return NULL;
}
