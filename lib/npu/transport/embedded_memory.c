// SPDX-License-Identifier: MIT
/*
 * Small buffers come from the heap, large ones are anonymous mappings, and shareable ones are
 * memfds.
 *
 * Linux hands out such memory without backing it, and a cgroup kills the process that touches more
 * than the limit. A node gives ENOMEM instead. So under a limit, an allocation first checks what
 * the cgroup has left, and then touches its pages at once, so that the next check counts them.
 */

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backing.h"
#include "embedded_memory.h"
#include "npu/core/fork.h"
#include "pool/cgroup.h"

#define BUFFER_ALIGN	256
/* From this size on, mapping fresh pages is cheaper than clearing memory from the heap. */
#define MAP_FROM	(128U << 10)
#define HUGE_PAGE	(2U << 20)
/* What a cgroup must have left after an allocation, for the program and the engine's scratch. */
#define CGROUP_RESERVE	(8U << 20)
/* Small buffers share one look at the cgroup, which takes several system calls. */
#define CGROUP_STEP	(1U << 20)

static u64 whole_pages(u64 size)
{
	return npu_round_up(npu_max(size, 1), getpagesize());
}

static int map_file(struct npu_buffer *buffer, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	buffer->identity = status.st_ino;
	buffer->file_system = status.st_dev;
	return npu_backing_map(buffer, fd, 0, status.st_size);
}

static int create_shared(struct npu_embedded_memory *memory, struct npu_buffer *buffer)
{
	int fd = memfd_create("npu-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING), ret;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)whole_pages(buffer->size)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		ret = -errno;
	else
		ret = map_file(buffer, fd);
	if (ret) {
		close(fd);
		return ret;
	}
	buffer->keeper = npu_fd_keep(&memory->keepers, &fd);
	buffer->fd = fd;
	if (!buffer->keeper)
		npu_fork_close_in_child(fd);
	return 0;
}

/* Huge pages need aligned addresses, so map too much and cut off both ends. */
static void *map_private(size_t size)
{
	size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0, head;
	u8 *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	if (!slack)
		return start;
	head = -(uintptr_t)start % HUGE_PAGE;
	if (head)
		munmap(start, head);
	munmap(start + head + size, slack - head);
	madvise(start + head, size, MADV_HUGEPAGE);
	return start + head;
}

static int allocate(struct npu_embedded_memory *memory, struct npu_buffer *buffer)
{
	if (buffer->shareable)
		return create_shared(memory, buffer);
	if (buffer->size >= MAP_FROM) {
		buffer->mapped = whole_pages(buffer->size);
		buffer->data = map_private(buffer->mapped);
	} else if (!posix_memalign(&buffer->data, BUFFER_ALIGN, npu_max(buffer->size, 1))) {
		memset(buffer->data, 0, buffer->size);
	}
	buffer->identity = (uintptr_t)buffer->data;
	return buffer->data ? 0 : -ENOMEM;
}

/* With the cgroup_lock held: may @size more bytes be touched? */
static bool cgroup_has_room(struct npu_embedded_memory *memory, u64 size)
{
	/* The page tables are counted too. */
	size += size / 256;
	if (size > memory->allowance) {
		u64 left = npu_cgroup_memory_free("");

		if (left < size + CGROUP_RESERVE)
			return false;
		memory->allowance = size + CGROUP_STEP;
	}
	memory->allowance -= size;
	return true;
}

int npu_embedded_memory_create(struct npu_embedded_memory *memory, struct npu_buffer *buffer)
{
	size_t page = getpagesize();
	int ret = -ENOMEM;

	if (buffer->size > SIZE_MAX / 2)
		return ret;
	if (!memory->in_cgroup)
		return allocate(memory, buffer);
	pthread_mutex_lock(&memory->cgroup_lock);
	if (cgroup_has_room(memory, whole_pages(buffer->size)))
		ret = allocate(memory, buffer);
	for (size_t at = 0; !ret && at < buffer->mapped; at += page)
		((u8 *)buffer->data)[at] = 0;
	pthread_mutex_unlock(&memory->cgroup_lock);
	return ret;
}

int npu_embedded_memory_import(struct npu_buffer *buffer, int fd)
{
	int mode = fcntl(fd, F_GETFL), seals = fcntl(fd, F_GET_SEALS), ret;
	struct statfs system;

	if (mode < 0 || fstatfs(fd, &system))
		return -errno;
	if (seals < 0)
		seals = 0;
	/* A file that can shrink would fault under a running job. */
	if (system.f_type != DMA_BUF_MAGIC && !(seals & F_SEAL_SHRINK))
		return -EINVAL;
	buffer->read_only = (mode & O_ACCMODE) == O_RDONLY ||
			    (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE));
	ret = map_file(buffer, fd);
	buffer->size = buffer->mapped;
	return ret;
}

int npu_embedded_memory_export(struct npu_buffer *buffer, int *fd)
{
	if (buffer->keeper) {
		int copy = npu_fd_keeper_dup(buffer->keeper, buffer->fd);

		*fd = copy < 0 ? -1 : copy;
		return copy < 0 ? copy : 0;
	}
	*fd = fcntl(buffer->fd, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? -errno : 0;
}

void npu_embedded_memory_free(struct npu_buffer *buffer)
{
	if (buffer->mapped)
		npu_backing_free(buffer);
	else
		free(buffer->data);
	if (buffer->keeper) {
		npu_fd_keeper_close(buffer->keeper, buffer->fd);
	} else if (buffer->fd >= 0) {
		npu_fork_forget(buffer->fd);
		close(buffer->fd);
	}
}

void npu_embedded_memory_init(struct npu_embedded_memory *memory)
{
	u64 machine = (u64)sysconf(_SC_PHYS_PAGES) * getpagesize();
	u64 limit = npu_cgroup_memory_limit("");

	*memory = (struct npu_embedded_memory){ .total = npu_min(machine, limit),
						.in_cgroup = limit < machine };
	pthread_mutex_init(&memory->cgroup_lock, NULL);
	npu_fd_keepers_init(&memory->keepers);
}

void npu_embedded_memory_destroy(struct npu_embedded_memory *memory)
{
	npu_fd_keepers_destroy(&memory->keepers);
	pthread_mutex_destroy(&memory->cgroup_lock);
}
