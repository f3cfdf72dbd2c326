// SPDX-License-Identifier: MIT
/*
 * Build npu.ko for the guest's kernel. The result is cached by the content of the sources. The
 * objects are kept too, by the place of the sources, so that a build after an edit is short.
 */
#include "config.h"

#include <fts.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

#define BUILD_SCRIPT "/driver/build-module"
#define CHECK_SCRIPT "/driver/check-kernel"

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

/* Returns NULL, or why the driver cannot be built against the headers in @build. */
const char *npu_driver_check_kernel(const char *build)
{
	const char *const argv[] = { npu_format("%s" CHECK_SCRIPT, source_find()), build, NULL };
	struct npu_spawn spawn = { .argv = argv };
	char *text;
	bool suits;

	/* The source of release 0.1 has no such script, and its build says what is wrong. */
	if (access(argv[0], F_OK))
		return NULL;
	spawn.out = npu_blob_to_fd((struct npu_blob){});
	spawn.err = spawn.out;
	suits = npu_process_succeeds(npu_process_spawn(&spawn));
	text = npu_blob_read_fd(spawn.out).data;
	close(spawn.out);
	return suits ? NULL : strsep(&text, "\n");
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

static uint64_t source_hash(uint64_t hash, const char *source, time_t *newest)
{
	char *const folders[] = { npu_format("%s/driver", source),
				  npu_format("%s/lib/engine", source),
				  npu_format("%s/uapi", source), NULL };
	FTS *walk = fts_open(folders, FTS_LOGICAL, by_name);
	FTSENT *entry;

	if (!walk)
		npu_die("cannot read %s: %m", source);
	while ((entry = fts_read(walk))) {
		struct npu_blob text;

		if (entry->fts_info != FTS_F || !is_source(entry->fts_name))
			continue;
		if (entry->fts_statp->st_mtime > *newest)
			*newest = entry->fts_statp->st_mtime;
		text = npu_blob_read(entry->fts_path);
		hash = npu_hash(hash, entry->fts_name, entry->fts_namelen + 1);
		hash = npu_hash(hash, text.data, text.size + 1);
		free(text.data);
	}
	fts_close(walk);
	return hash;
}

/* The module that "make" built, if it is of these sources and this kernel, and newer than both. */
static const char *module_from_make(const struct npu_kernel *kernel, const char *source,
				    time_t newest)
{
	const char *module = NPU_VM_BUILD_BINDIR "/../driver/npu.ko";
	const char *origin = NPU_VM_BUILD_BINDIR "/../driver/out/.origin";
	const char *wanted = npu_format("%s %s\n", source, npu_path_resolve(kernel->build));
	struct stat built, symbols;

	if (access(origin, R_OK) || strcmp(npu_blob_read(origin).data, wanted) != 0 ||
	    stat(module, &built) || stat(npu_format("%s/Module.symvers", kernel->build), &symbols))
		return NULL;
	return built.st_mtime > newest && built.st_mtime > symbols.st_ctime ? module : NULL;
}

static int cpu_count(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) ? 1 : CPU_COUNT(&set);
}

struct npu_blob npu_driver_build(const struct npu_kernel *kernel, bool verbose)
{
	const char *source = source_find();
	time_t newest = 0;
	uint64_t key = source_hash(kernel->id, source, &newest), place;
	const char *made = module_from_make(kernel, source, newest);
	const char *cached = npu_cache_path("driver", key), *objects;
	struct npu_blob module;
	int lock;

	if (made && !npu_cache_has(cached))
		npu_cache_store(cached, npu_blob_read(made));
	if (npu_cache_has(cached))
		return npu_blob_read(cached);

	place = npu_hash(kernel->id, source, strlen(source));
	objects = npu_cache_objects(place);
	lock = npu_module_lock(objects);
	if (npu_cache_has(cached)) {
		module = npu_blob_read(cached);
	} else {
		const char *const argv[] = { npu_format("%s" BUILD_SCRIPT, source), kernel->build,
					     objects, npu_format("-j%d", cpu_count()), NULL };

		npu_module_compile(kernel, "the driver", argv, lock, verbose);
		module = npu_module_strip(objects, "npu");
		/* An edit during the build leaves it unknown what was compiled. */
		if (source_hash(kernel->id, source, &newest) == key)
			npu_cache_store(cached, module);
	}
	npu_module_unlock(lock);
	return module;
}
