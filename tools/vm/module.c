// SPDX-License-Identifier: MIT
/* The steps of building any module, in a folder of the cache. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

/* Debug information is most of the file, and the guest would have to copy it twice. */
struct npu_blob npu_module_strip(const char *objects, const char *name)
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
void npu_module_compile(const struct npu_kernel *kernel, const char *what,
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

int npu_module_lock(const char *objects)
{
	int lock;

	mkdir(objects, 0700);
	lock = open(objects, O_RDONLY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) || futimens(lock, NULL))
		npu_die("cannot lock %s: %m", objects);
	npu_cache_trim(objects);
	return lock;
}

void npu_module_unlock(int lock)
{
	flock(lock, LOCK_UN);
	close(lock);
}
