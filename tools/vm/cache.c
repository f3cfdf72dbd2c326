// SPDX-License-Identifier: MIT
/*
 * The cache: one folder for each kind of entry, in which the least recently used ones make
 * room. Files appear by rename, so concurrent runs never see half of one.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

#define ENTRIES_MAX 32
/* Kbuild cannot work in a folder whose path has one of these. */
#define UNFIT_FOR_MAKE " \t\n\"#$%&'()*,:;<=>?[\\]`|"

static bool folder_prepare(const char *folder)
{
	char *path = npu_format("%s/", folder);

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	return !access(path, W_OK);
}

static const char *spare_root(void)
{
	const char *root = npu_format("/var/tmp/npu-vm-cache-%u", geteuid());
	struct stat st;

	mkdir(root, 0700);
	if (lstat(root, &st) || st.st_mode != (S_IFDIR | 0700) || st.st_uid != geteuid())
		npu_die("there is no place for the cache: set XDG_CACHE_HOME to a writable folder with a plain name");
	return root;
}

static const char *root_find(void)
{
	const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	const char *root = NULL;

	if (xdg && *xdg == '/')
		root = npu_format("%s/npu/vm", xdg);
	else if (home && *home == '/')
		root = npu_format("%s/.cache/npu/vm", home);
	/* Accounts for services and containers often have no home. */
	return root && folder_prepare(root) ? root : spare_root();
}

static const char *entry_path(const char *root, const char *kind, uint64_t key)
{
	const char *folder = npu_format("%s/%s", root, kind);

	if (!folder_prepare(folder))
		npu_die("cannot write to %s: %m; set XDG_CACHE_HOME to a writable folder", folder);
	return npu_format("%s/%016" PRIx64, folder, key);
}

const char *npu_cache_path(const char *kind, uint64_t key)
{
	return entry_path(root_find(), kind, key);
}

/* A folder in which a module can be built. */
const char *npu_cache_objects(uint64_t key)
{
	const char *root = npu_path_resolve(root_find());

	return entry_path(strpbrk(root, UNFIT_FOR_MAKE) ? spare_root() : root, "objects", key);
}

/* Returns whether the entry exists, and marks it as recently used. */
bool npu_cache_has(const char *path)
{
	return !utimensat(AT_FDCWD, path, NULL, 0);
}

static int newest_first(const void *a, const void *b)
{
	struct stat first = {}, second = {};

	stat(*(char *const *)a, &first);
	stat(*(char *const *)b, &second);
	return (first.st_mtime < second.st_mtime) - (first.st_mtime > second.st_mtime);
}

static int file_remove(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

/* Remove the least recently used entries beside @path, except those that somebody has locked. */
void npu_cache_trim(const char *path)
{
	glob_t found;

	if (glob(npu_format("%s/*", dirname(npu_format("%s", path))), GLOB_NOSORT, NULL, &found))
		return;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), newest_first);
	for (size_t i = ENTRIES_MAX; i < found.gl_pathc; i++) {
		int fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			continue;
		if (!flock(fd, LOCK_EX | LOCK_NB))
			nftw(found.gl_pathv[i], file_remove, 16, FTW_DEPTH | FTW_PHYS);
		close(fd);
	}
	globfree(&found);
}

void npu_cache_store(const char *path, struct npu_blob blob)
{
	char *temp = npu_format("%s.XXXXXX", path);
	int fd = mkostemp(temp, O_CLOEXEC);

	if (fd < 0 || npu_write_all(fd, blob.data, blob.size) || close(fd) || rename(temp, path)) {
		int error = errno;

		unlink(temp);
		npu_die("cannot write %s: %s", path, strerror(error));
	}
	npu_cache_trim(path);
}

/*
 * Decompressing in an emulated guest is slow, so it is done here, once. Returns the file with
 * the result, or NULL if the format is unknown, its tool is missing, or the data is damaged.
 */
const char *npu_cache_unpack(uint64_t key, struct npu_blob packed)
{
	static const struct {
		const char *magic, *tool;
	} formats[] = {
		{ "\xfd\x37\x7a\x58", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "\x1f\x8b", "gzip" },
	};
	const char *path = npu_cache_path("unpacked", key);
	const char *argv[3] = { NULL, "-dc" };
	struct npu_spawn spawn = { .argv = argv };
	bool done;

	if (npu_cache_has(path))
		return path;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strncmp(packed.data, formats[i].magic, strlen(formats[i].magic)))
			argv[0] = npu_path_search(formats[i].tool);
	if (!argv[0])
		return NULL;

	spawn.in = npu_blob_to_fd(packed);
	spawn.out = npu_blob_to_fd((struct npu_blob){});
	done = npu_process_succeeds(npu_process_spawn(&spawn));
	if (done)
		npu_cache_store(path, npu_blob_read_fd(spawn.out));
	close(spawn.in);
	close(spawn.out);
	return done ? path : NULL;
}
