// SPDX-License-Identifier: MIT

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "log.h"
#include "memory.h"

/* Mapped once and whole, however often a guest makes the front end redraw the table. */
struct npu_ram_file {
	struct npu_mapping mapping;
	int fd;
	dev_t device;
	ino_t inode;
	u32 users;
};

/* The start of a guest range, as far as one region holds it. */
struct piece {
	struct npu_ram_file *file;
	u64 offset;
	u64 size;
};

static bool page_aligned(u64 value)
{
	return value % NPU_VIRTIO_PAGE_SIZE == 0;
}

static void put_file(struct npu_ram_file *file)
{
	if (--file->users)
		return;
	npu_mapping_destroy(&file->mapping);
	close(file->fd);
	free(file);
}

static struct npu_ram_file *find_file(const struct npu_memory *memory, const struct stat *status)
{
	for (u32 i = 0; i < memory->nr_regions; i++) {
		struct npu_ram_file *file = memory->regions[i].file;

		if (file->device == status->st_dev && file->inode == status->st_ino &&
		    file->mapping.size >= (u64)status->st_size)
			return file;
	}
	return NULL;
}

/* The new file has no users yet. */
static int map_file(int fd, const struct stat *status, struct npu_ram_file **out)
{
	struct npu_ram_file *file = calloc(1, sizeof(*file));
	int ret;

	if (!file)
		return -ENOMEM;
	ret = npu_mapping_create(&file->mapping, status->st_size);
	if (ret)
		goto free_file;
	ret = npu_mapping_fill(&file->mapping, 0, status->st_size, fd, 0);
	if (ret)
		goto unmap;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0) {
		ret = -errno;
		goto unmap;
	}
	file->device = status->st_dev;
	file->inode = status->st_ino;
	*out = file;
	return 0;

unmap:
	npu_mapping_destroy(&file->mapping);
free_file:
	free(file);
	return ret;
}

static int check_region(const struct npu_memory *next, const struct vhost_user_region *region)
{
	if (!region->size || region->guest_address + region->size < region->size ||
	    region->user_address + region->size < region->size)
		return npu_fail(EINVAL, "memory region %u is empty or wraps", next->nr_regions);
	if (!page_aligned(region->guest_address | region->size | region->file_offset))
		return npu_fail(EINVAL, "memory region %u is not whole pages", next->nr_regions);
	for (u32 i = 0; i < next->nr_regions; i++) {
		const struct vhost_user_region *other = &next->regions[i].where;

		if (region->guest_address < other->guest_address + other->size &&
		    other->guest_address < region->guest_address + region->size)
			return npu_fail(EINVAL, "memory regions %u and %u overlap", i,
					next->nr_regions);
	}
	return 0;
}

static int add_region(struct npu_memory *next, const struct npu_memory *old,
		      const struct vhost_user_region *region, int fd)
{
	struct npu_ram_file *file;
	struct statfs system;
	struct stat status;
	int ret;

	ret = check_region(next, region);
	if (ret)
		return ret;
	if (fstat(fd, &status) || fstatfs(fd, &system) || !S_ISREG(status.st_mode))
		return npu_fail(EINVAL, "guest RAM is not a regular file: " NPU_SHARE_CURE);
	if (system.f_type == HUGETLBFS_MAGIC)
		return npu_fail(EINVAL, "guest RAM on hugetlbfs cannot be mapped by the page: %s",
				NPU_SHARE_CURE);
	if (region->file_offset > (u64)status.st_size ||
	    region->size > status.st_size - region->file_offset)
		return npu_fail(EINVAL, "memory region %u runs past the end of its file",
				next->nr_regions);

	file = find_file(next, &status) ?: find_file(old, &status);
	if (!file)
		ret = map_file(fd, &status, &file);
	if (ret)
		return npu_fail(-ret, "cannot map guest RAM: %s", strerror(-ret));
	file->users++;
	next->regions[next->nr_regions++] = (struct npu_region){ *region, file };
	next->bytes += region->size;
	return 0;
}

int npu_memory_set(struct npu_memory *memory, const struct vhost_user_table *table, const int *fds)
{
	struct npu_memory next = {};

	if (!table->nr_regions)
		return npu_fail(EINVAL, "guest RAM is not shared: " NPU_SHARE_CURE);
	for (u32 i = 0; i < table->nr_regions; i++) {
		int ret = add_region(&next, memory, &table->regions[i], fds[i]);

		if (ret) {
			npu_memory_clear(&next);
			return ret;
		}
	}
	npu_memory_clear(memory);
	*memory = next;
	return 0;
}

void npu_memory_clear(struct npu_memory *memory)
{
	while (memory->nr_regions)
		put_file(memory->regions[--memory->nr_regions].file);
	memory->bytes = 0;
}

void *npu_memory_from_user(const struct npu_memory *memory, u64 address, u64 size)
{
	for (u32 i = 0; i < memory->nr_regions; i++) {
		const struct npu_region *region = &memory->regions[i];
		u64 offset = address - region->where.user_address;

		if (offset < region->where.size && size <= region->where.size - offset)
			return region->file->mapping.base + region->where.file_offset + offset;
	}
	return NULL;
}

/* Cut the first piece off a range; false if the range is empty, or does not start in RAM. */
static bool next_piece(const struct npu_memory *memory, u64 *address, u64 *size,
		       struct piece *piece)
{
	for (u32 i = 0; *size && i < memory->nr_regions; i++) {
		const struct npu_region *region = &memory->regions[i];
		u64 offset = *address - region->where.guest_address;

		if (offset >= region->where.size)
			continue;
		piece->file = region->file;
		piece->offset = region->where.file_offset + offset;
		piece->size = npu_min(*size, region->where.size - offset);
		*address += piece->size;
		*size -= piece->size;
		return true;
	}
	return false;
}

bool npu_memory_holds(const struct npu_memory *memory, u64 address, u64 size)
{
	struct piece piece;

	while (next_piece(memory, &address, &size, &piece))
		;
	return !size;
}

void npu_memory_read(const struct npu_memory *memory, u64 address, void *to, u64 size)
{
	struct piece piece;

	for (u8 *at = to; next_piece(memory, &address, &size, &piece); at += piece.size)
		memcpy(at, piece.file->mapping.base + piece.offset, piece.size);
}

void npu_memory_write(const struct npu_memory *memory, u64 address, const void *from, u64 size)
{
	struct piece piece;

	for (const u8 *at = from; next_piece(memory, &address, &size, &piece); at += piece.size)
		memcpy(piece.file->mapping.base + piece.offset, at, piece.size);
}

static int fill_view(struct npu_view *view, const struct npu_memory *memory,
		     const struct npu_virtio_run *runs, u32 nr_runs)
{
	struct piece piece;
	size_t at = 0;

	for (u32 i = 0; i < nr_runs; i++) {
		u64 address = le64toh(runs[i].address), size = le64toh(runs[i].size);

		for (; next_piece(memory, &address, &size, &piece); at += piece.size)
			if (npu_mapping_fill(&view->mapping, at, piece.size, piece.file->fd,
					     piece.offset))
				return -ENOMEM;
	}
	return 0;
}

int npu_view_create(struct npu_view *view, const struct npu_memory *memory,
		    const struct npu_virtio_run *runs, u32 nr_runs, u32 max_cost, u64 max_size)
{
	struct piece piece;
	int ret;

	*view = (struct npu_view){};
	for (u32 i = 0; i < nr_runs; i++) {
		u64 address = le64toh(runs[i].address), size = le64toh(runs[i].size);

		if (!size || !page_aligned(address | size))
			return -EINVAL;
		for (; next_piece(memory, &address, &size, &piece); view->cost++) {
			if (piece.size > max_size - view->size)
				return -ENOMEM;
			view->size += piece.size;
		}
		if (size)
			return -EFAULT;
	}
	if (!view->cost)
		return -EINVAL;
	if (view->cost == 1) {
		view->cost = 0;
		view->file = piece.file;
		view->file->users++;
		view->base = piece.file->mapping.base + piece.offset;
		return 0;
	}

	if (view->cost > max_cost)
		return -ENOMEM;
	ret = npu_mapping_create(&view->mapping, view->size);
	if (ret)
		return ret;
	view->base = view->mapping.base;
	ret = fill_view(view, memory, runs, nr_runs);
	if (ret)
		npu_mapping_destroy(&view->mapping);
	return ret;
}

void npu_view_destroy(struct npu_view *view)
{
	if (view->file)
		put_file(view->file);
	else
		npu_mapping_destroy(&view->mapping);
}
