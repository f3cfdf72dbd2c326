// SPDX-License-Identifier: MIT
/* The memory table, which says where guest RAM is in the VMM's files. */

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

void npu_vhost_ram_file_put(struct npu_vhost_ram_file *file)
{
	if (--file->users)
		return;
	npu_vhost_mapping_destroy(&file->mapping);
	close(file->fd);
	free(file);
}

static struct npu_vhost_ram_file *find_file(const struct npu_vhost_memory *memory,
					    const struct stat *status)
{
	for (u32 i = 0; i < memory->nr_regions; i++) {
		struct npu_vhost_ram_file *file = memory->regions[i].file;

		if (file->device == status->st_dev && file->inode == status->st_ino &&
		    file->mapping.size >= (u64)status->st_size)
			return file;
	}
	return NULL;
}

/* The new file has no users yet. */
static int map_file(int fd, const struct stat *status, struct npu_vhost_ram_file **out)
{
	struct npu_vhost_ram_file *file = calloc(1, sizeof(*file));
	int ret;

	if (!file)
		return -ENOMEM;
	ret = npu_vhost_mapping_create(&file->mapping, status->st_size);
	if (ret)
		goto free_file;
	ret = npu_vhost_mapping_fill(&file->mapping, 0, status->st_size, fd, 0);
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
	npu_vhost_mapping_destroy(&file->mapping);
free_file:
	free(file);
	return ret;
}

static int check_region(const struct npu_vhost_memory *next, const struct vhost_user_region *region)
{
	if (!region->size || region->guest_address + region->size < region->size ||
	    region->user_address + region->size < region->size)
		return npu_vhost_fail(EINVAL, "memory region %u is empty or wraps",
				      next->nr_regions);
	if (!page_aligned(region->guest_address | region->size | region->file_offset))
		return npu_vhost_fail(EINVAL, "memory region %u is not whole pages",
				      next->nr_regions);
	for (u32 i = 0; i < next->nr_regions; i++) {
		const struct vhost_user_region *other = &next->regions[i].where;

		if (region->guest_address < other->guest_address + other->size &&
		    other->guest_address < region->guest_address + region->size)
			return npu_vhost_fail(EINVAL, "memory regions %u and %u overlap", i,
					      next->nr_regions);
	}
	return 0;
}

static int add_region(struct npu_vhost_memory *next, const struct npu_vhost_memory *old,
		      const struct vhost_user_region *region, int fd)
{
	struct npu_vhost_ram_file *file;
	struct statfs system;
	struct stat status;
	int ret;

	ret = check_region(next, region);
	if (ret)
		return ret;
	if (fstat(fd, &status) || fstatfs(fd, &system) || !S_ISREG(status.st_mode))
		return npu_vhost_fail(EINVAL, "guest RAM is not a regular file: " NPU_SHARE_CURE);
	if (system.f_type == HUGETLBFS_MAGIC)
		return npu_vhost_fail(EINVAL,
				      "guest RAM on hugetlbfs cannot be mapped by the page: %s",
				      NPU_SHARE_CURE);
	if (region->file_offset > (u64)status.st_size ||
	    region->size > status.st_size - region->file_offset)
		return npu_vhost_fail(EINVAL, "memory region %u runs past the end of its file",
				      next->nr_regions);

	file = find_file(next, &status) ?: find_file(old, &status);
	if (!file)
		ret = map_file(fd, &status, &file);
	if (ret)
		return npu_vhost_fail(-ret, "cannot map guest RAM: %s", strerror(-ret));
	file->users++;
	next->regions[next->nr_regions++] = (struct npu_vhost_region){ *region, file };
	next->bytes += region->size;
	return 0;
}

int npu_vhost_memory_set(struct npu_vhost_memory *memory, const struct vhost_user_table *table,
			 const int *fds)
{
	struct npu_vhost_memory next = {};

	if (!table->nr_regions)
		return npu_vhost_fail(EINVAL, "guest RAM is not shared: " NPU_SHARE_CURE);
	for (u32 i = 0; i < table->nr_regions; i++) {
		int ret = add_region(&next, memory, &table->regions[i], fds[i]);

		if (ret) {
			npu_vhost_memory_clear(&next);
			return ret;
		}
	}
	npu_vhost_memory_clear(memory);
	*memory = next;
	return 0;
}

void npu_vhost_memory_clear(struct npu_vhost_memory *memory)
{
	while (memory->nr_regions)
		npu_vhost_ram_file_put(memory->regions[--memory->nr_regions].file);
	memory->bytes = 0;
}

void *npu_vhost_memory_from_user(const struct npu_vhost_memory *memory, u64 address, u64 size)
{
	for (u32 i = 0; i < memory->nr_regions; i++) {
		const struct npu_vhost_region *region = &memory->regions[i];
		u64 offset = address - region->where.user_address;

		if (offset < region->where.size && size <= region->where.size - offset)
			return region->file->mapping.base + region->where.file_offset + offset;
	}
	return NULL;
}

bool npu_vhost_memory_next_piece(const struct npu_vhost_memory *memory, u64 *address, u64 *size,
				 struct npu_vhost_piece *piece)
{
	for (u32 i = 0; *size && i < memory->nr_regions; i++) {
		const struct npu_vhost_region *region = &memory->regions[i];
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

bool npu_vhost_memory_holds(const struct npu_vhost_memory *memory, u64 address, u64 size)
{
	struct npu_vhost_piece piece;

	while (npu_vhost_memory_next_piece(memory, &address, &size, &piece))
		;
	return !size;
}

void npu_vhost_memory_read(const struct npu_vhost_memory *memory, u64 address, void *to, u64 size)
{
	struct npu_vhost_piece piece;

	for (u8 *at = to; npu_vhost_memory_next_piece(memory, &address, &size,
						      &piece); at += piece.size)
		memcpy(at, piece.file->mapping.base + piece.offset, piece.size);
}

void npu_vhost_memory_write(const struct npu_vhost_memory *memory, u64 address, const void *from,
			    u64 size)
{
	struct npu_vhost_piece piece;

	for (const u8 *at = from; npu_vhost_memory_next_piece(memory, &address, &size,
							      &piece); at += piece.size)
		memcpy(piece.file->mapping.base + piece.offset, at, piece.size);
}
