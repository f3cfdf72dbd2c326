// SPDX-License-Identifier: MIT
/*
 * Build npu.ko for the guest's kernel. The result is cached by the content of the sources. The
 * objects are kept too, by the place of the sources, so that a build after an edit is short.
 */
#include "config.h"

#include <fcntl.h>
#include <fts.h>
#include <sched.h>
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

/* Debug information is most of the file, and the guest would have to copy it twice. */
static struct npu_blob module_strip(const char *objects, const char *name)
{
	const char *module = npu_format("%s/%s.ko", objects, name);
	const char *stripped = npu_format("%s/%s.stripped", objects, name);
	const char *const argv[] = { npu_path_search("strip"), "-g", "-o", stripped, module, NULL };
	struct npu_spawn spawn = { .argv = argv };

	if (argv[0] && npu_process_succeeds(npu_process_spawn(&spawn)))
		module = stripped;
	return npu_blob_read(module);
}

/* The build inherits @lock, so that what survives a killed npu-vm still excludes the next. */
static void module_compile(const struct npu_kernel *kernel, const char *what,
			   const char *const *argv, int lock, bool verbose)
{
	int log = verbose ? STDERR_FILENO : npu_blob_to_fd((struct npu_blob){});
	struct npu_spawn spawn = { .argv = argv, .out = log, .err = log, .keep = { lock } };

	if (!npu_path_search("make"))
		npu_die("building the driver takes make and a compiler: install make and gcc");
	if (verbose || isatty(STDERR_FILENO))
		fprintf(stderr, "npu-vm: building %s for Linux %s\n", what, kernel->release);
	if (npu_process_succeeds(npu_process_spawn(&spawn)))
		return;
	if (!verbose)
		fputs(npu_blob_read_fd(log).data, stderr);
	npu_die("cannot build %s for Linux %s", what, kernel->release);
}

static int objects_lock(const char *objects)
{
	int lock;

	mkdir(objects, 0700);
	lock = open(objects, O_RDONLY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) || futimens(lock, NULL))
		npu_die("cannot lock %s: %m", objects);
	npu_cache_trim(objects);
	return lock;
}

static void objects_unlock(int lock)
{
	flock(lock, LOCK_UN);
	close(lock);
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
	objects = npu_cache_path("objects", place);
	lock = objects_lock(objects);
	if (npu_cache_has(cached)) {
		module = npu_blob_read(cached);
	} else {
		const char *const argv[] = { npu_format("%s" BUILD_SCRIPT, source), kernel->build,
					     objects, npu_format("-j%d", cpu_count()), NULL };

		module_compile(kernel, "the driver", argv, lock, verbose);
		module = module_strip(objects, "npu");
		/* An edit during the build leaves it unknown what was compiled. */
		if (source_hash(kernel->id, source, &newest) == key)
			npu_cache_store(cached, module);
	}
	objects_unlock(lock);
	return module;
}

/*
 * Linux's 9p transport cannot resume: the guest would lose the host's files at its first suspend.
 * Only kernel code can exempt a device from suspend, hence this module.
 */
static const char keep_9p_source[] =
	"#include <linux/module.h>\n"
	"#include <linux/pci.h>\n"
	"static int __init keep_9p_init(void)\n"
	"{\n"
	"	struct pci_dev *pci = NULL;\n"
	"	while ((pci = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, 0x1009, pci)))\n"
	"		dev_pm_syscore_device(&pci->dev, true);\n"
	"	return 0;\n"
	"}\n"
	"module_init(keep_9p_init);\n"
	"MODULE_DESCRIPTION(\"Keep 9p devices running through suspend\");\n"
	"MODULE_LICENSE(\"Dual MIT/GPL\");\n";

static void text_store(const char *folder, const char *name, const char *text)
{
	struct npu_blob blob = {};

	npu_blob_add(&blob, text, strlen(text));
	npu_cache_store(npu_format("%s/%s", folder, name), blob);
}

struct npu_blob npu_driver_build_keep_9p(const struct npu_kernel *kernel, bool verbose)
{
	uint64_t key = npu_hash(kernel->id, keep_9p_source, sizeof(keep_9p_source));
	const char *cached = npu_cache_path("driver", key);
	const char *objects = npu_cache_path("objects", key);
	const char *const argv[] = { "/usr/bin/env", "MAKEFLAGS=", "make", "-C", kernel->build,
				     npu_format("M=%s", objects), "CONFIG_DEBUG_INFO_BTF_MODULES=",
				     "modules", NULL };
	int lock = objects_lock(objects);

	if (!npu_cache_has(cached)) {
		text_store(objects, "keep_9p.c", keep_9p_source);
		text_store(objects, "Kbuild", "obj-m := keep_9p.o\n");
		module_compile(kernel, "a helper module", argv, lock, verbose);
		npu_cache_store(cached, module_strip(objects, "keep_9p"));
	}
	objects_unlock(lock);
	return npu_blob_read(cached);
}
