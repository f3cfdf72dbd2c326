// SPDX-License-Identifier: MIT
/*
 * Build npu.ko for the guest's kernel. The result is cached by the content of the sources. The
 * objects are kept too, by the place of the sources, so that a build after an edit is short.
 */
#include "config.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

#define BUILD_SCRIPT "/driver/build-module"

static const char *source_find(void)
{
	const char *own = npu_path_own_folder(), *built = npu_path_resolve(NPU_VM_BUILD_BINDIR);
	const char *source = getenv("NPU_VM_SOURCE");

	if (!source && built && !strcmp(own, built))
		source = NPU_VM_SRCDIR;
	if (!source) {
		/* The prefix may have been moved, or be staged under DESTDIR. */
		source = npu_format("%s/../src/npu-" PACKAGE_VERSION, own);
		if (access(source, F_OK))
			source = NPU_VM_PREFIX "/src/npu-" PACKAGE_VERSION;
	}
	if (access(npu_format("%s" BUILD_SCRIPT, source), X_OK))
		npu_die("the driver's source is not in %s: %m; reinstall, or set NPU_VM_SOURCE",
			source);
	return npu_path_resolve(source);
}

/* Objects of a build inside the source tree, and editors' files, must not count. */
static bool is_source(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return !suffix || (*name != '.' && (!strcmp(suffix, ".c") || !strcmp(suffix, ".h")));
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static uint64_t source_hash(uint64_t hash, const char *source)
{
	char *folders[] = { npu_format("%s/driver", source), npu_format("%s/lib/engine", source),
			    npu_format("%s/uapi", source), NULL };
	FTS *walk = fts_open(folders, FTS_LOGICAL, by_name);
	FTSENT *entry;

	if (!walk)
		npu_die("cannot read %s: %m", source);
	while ((entry = fts_read(walk))) {
		struct npu_blob text;

		if (entry->fts_info != FTS_F || !is_source(entry->fts_name))
			continue;
		text = npu_blob_read(entry->fts_path);
		hash = npu_hash(hash, entry->fts_name, entry->fts_namelen + 1);
		hash = npu_hash(hash, text.data, text.size + 1);
		free(text.data);
	}
	fts_close(walk);
	return hash;
}

/* Debug information is most of the file, and the guest would have to copy it twice. */
static struct npu_blob module_strip(const char *objects)
{
	const char *module = npu_format("%s/npu.ko", objects);
	const char *stripped = npu_format("%s/npu.stripped", objects);
	const char *argv[] = { npu_path_search("strip"), "-g", "-o", stripped, module, NULL };
	struct npu_spawn spawn = { .argv = argv };

	if (argv[0] && npu_process_succeeds(npu_process_spawn(&spawn)))
		module = stripped;
	return npu_blob_read(module);
}

/* The build inherits @lock, so that what survives a killed npu-vm still excludes the next. */
static void module_compile(const struct npu_kernel *kernel, const char *source,
			   const char *objects, int lock, bool verbose)
{
	const char *argv[] = { npu_format("%s" BUILD_SCRIPT, source), kernel->build, objects, NULL };
	int log = verbose ? STDERR_FILENO : npu_blob_to_fd((struct npu_blob){});
	struct npu_spawn spawn = { .argv = argv, .out = log, .err = log, .keep = { lock } };

	if (!npu_path_search("make"))
		npu_die("building the driver takes make and a compiler: install make and gcc");
	if (verbose || isatty(STDERR_FILENO))
		fprintf(stderr, "npu-vm: building the driver for Linux %s\n", kernel->release);
	if (npu_process_succeeds(npu_process_spawn(&spawn)))
		return;
	if (!verbose)
		fputs(npu_blob_read_fd(log).data, stderr);
	npu_die("cannot build the driver in %s for Linux %s", source, kernel->release);
}

struct npu_blob npu_driver_build(const struct npu_kernel *kernel, bool verbose)
{
	const char *source = source_find();
	uint64_t key = source_hash(kernel->id, source);
	const char *cached = npu_cache_path("driver", key), *objects;
	struct npu_blob module;
	int lock;

	if (npu_cache_has(cached))
		return npu_blob_read(cached);

	objects = npu_cache_path("objects", npu_hash(kernel->id, source, strlen(source)));
	mkdir(objects, 0700);
	lock = open(objects, O_RDONLY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) || futimens(lock, NULL))
		npu_die("cannot lock %s: %m", objects);

	if (npu_cache_has(cached)) {
		module = npu_blob_read(cached);
	} else {
		module_compile(kernel, source, objects, lock, verbose);
		module = module_strip(objects);
		/* An edit during the build leaves it unknown what was compiled. */
		if (source_hash(kernel->id, source) == key)
			npu_cache_store(cached, module);
		npu_cache_trim(objects);
	}
	flock(lock, LOCK_UN);
	close(lock);
	return module;
}
