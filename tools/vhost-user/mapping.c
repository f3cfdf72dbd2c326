// SPDX-License-Identifier: MIT
/*
 * The VMM can truncate the files of guest RAM at any time, and touching the lost part then raises
 * SIGBUS. So every mapping of them is in a list. The handler puts zeros in place of the mapping
 * that faulted and sets a flag, upon which the session ends.
 */

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mapping.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

#ifdef SYS_mmap2
#define NPU_SYS_MMAP SYS_mmap2
#else
#define NPU_SYS_MMAP SYS_mmap
#endif

/* The handler may take this lock, since nobody touches guest memory while holding it. */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static LIST_HEAD(, npu_vhost_mapping) mappings = LIST_HEAD_INITIALIZER(mappings);
static atomic_bool faulted;

static void lock_mappings(void)
{
	while (atomic_flag_test_and_set(&busy))
		;
}

static void unlock_mappings(void)
{
	atomic_flag_clear(&busy);
}

/* The whole mapping is replaced: page by page, the process could run out of mappings. */
static void on_sigbus(int number, siginfo_t *info, void *context)
{
	const u8 *address = info->si_addr;
	struct npu_vhost_mapping *mapping;
	int saved = errno;

	atomic_store(&faulted, true);
	lock_mappings();
	for (mapping = LIST_FIRST(&mappings); mapping; mapping = LIST_NEXT(mapping, link))
		if (address >= mapping->base && address < mapping->base + mapping->size)
			break;
	/* Not mmap(), which is not async-signal-safe: a sanitizer's takes locks. */
	if (!mapping || syscall(NPU_SYS_MMAP, mapping->base, mapping->size, PROT_READ | PROT_WRITE,
				ANONYMOUS | MAP_FIXED, -1, 0) == -1) {
		signal(SIGBUS, SIG_DFL);
		raise(SIGBUS);
	}
	unlock_mappings();
	errno = saved;
}

void npu_vhost_mapping_catch_faults(void)
{
	struct sigaction action = { .sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &action, NULL);
}

bool npu_vhost_mapping_faulted(void)
{
	return atomic_load(&faulted);
}

void npu_vhost_mapping_clear_fault(void)
{
	atomic_store(&faulted, false);
}

int npu_vhost_mapping_create(struct npu_vhost_mapping *mapping, size_t size)
{
	void *base = mmap(NULL, size, PROT_NONE, ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return -ENOMEM;
	mapping->base = base;
	mapping->size = size;
	lock_mappings();
	LIST_INSERT_HEAD(&mappings, mapping, link);
	unlock_mappings();
	return 0;
}

int npu_vhost_mapping_fill(struct npu_vhost_mapping *mapping, size_t at, size_t size, int fd,
			   u64 offset)
{
	if (mmap(mapping->base + at, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
		 (off_t)offset) == MAP_FAILED)
		return -errno;
	return 0;
}

void npu_vhost_mapping_destroy(struct npu_vhost_mapping *mapping)
{
	lock_mappings();
	LIST_REMOVE(mapping, link);
	unlock_mappings();
	munmap(mapping->base, mapping->size);
}
