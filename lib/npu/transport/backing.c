// SPDX-License-Identifier: MIT

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "backing.h"

#define BUFFER_ALIGN	256
/* From here on, fresh pages are cheaper than clearing the heap's. */
#define MAP_FROM	(128U << 10)
#define HUGE_PAGE	(2U << 20)
/* Sets the inode numbers of shared memory apart from the addresses of private memory. */
#define SHARED_IDENTITY	(1ULL << 63)

static u64 whole_pages(u64 size)
{
	return npu_round_up(npu_max(size, 1), getpagesize());
}

int npu_backing_map(struct npu_buffer *buffer, int fd, u64 offset, u64 size)
{
	void *data = mmap(NULL, size, PROT_READ | (buffer->read_only ? 0 : PROT_WRITE), MAP_SHARED,
			  fd, (off_t)offset);

	if (data == MAP_FAILED)
		return -errno;
	buffer->data = data;
	buffer->mapped = size;
	return 0;
}

static int map_file(struct npu_buffer *buffer, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	buffer->identity = SHARED_IDENTITY | status.st_ino;
	return npu_backing_map(buffer, fd, 0, status.st_size);
}

static int create_shared(struct npu_buffer *buffer)
{
	int fd = memfd_create("npu-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING), ret;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)whole_pages(buffer->size)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		ret = -errno;
	else
		ret = map_file(buffer, fd);
	if (ret)
		close(fd);
	else
		buffer->fd = fd;
	return ret;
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

int npu_backing_create(struct npu_buffer *buffer)
{
	if (buffer->size > SIZE_MAX / 2)
		return -ENOMEM;
	if (buffer->shareable)
		return create_shared(buffer);
	if (buffer->size >= MAP_FROM) {
		buffer->mapped = whole_pages(buffer->size);
		buffer->data = map_private(buffer->mapped);
	} else if (!posix_memalign(&buffer->data, BUFFER_ALIGN, npu_max(buffer->size, 1))) {
		memset(buffer->data, 0, buffer->size);
	}
	buffer->identity = (uintptr_t)buffer->data;
	return buffer->data ? 0 : -ENOMEM;
}

int npu_backing_import(struct npu_buffer *buffer, int fd)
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

void npu_backing_free(struct npu_buffer *buffer)
{
	if (buffer->mapped)
		munmap(buffer->data, buffer->mapped);
	else
		free(buffer->data);
	if (buffer->fd >= 0)
		close(buffer->fd);
	buffer->data = NULL;
	buffer->fd = -1;
}
