/* SPDX-License-Identifier: MIT */
/* Guest RAM, as the memory table describes it. */
#ifndef NPU_VHOST_MEMORY_H
#define NPU_VHOST_MEMORY_H

#include <sys/types.h>

#include "mapping.h"
#include "npu_virtio.h"
#include "protocol.h"

#define NPU_SHARE_CURE \
	"give QEMU -object memory-backend-memfd,id=ram,size=SIZE,share=on " \
	"-machine memory-backend=ram"

/* Each file is mapped whole and only once, however often the VMM sends a new table. */
struct npu_vhost_ram_file {
	struct npu_vhost_mapping mapping;
	int fd;
	dev_t device;
	ino_t inode;
	u32 users;
};

/* The start of a guest range, as far as one region holds it. */
struct npu_vhost_piece {
	struct npu_vhost_ram_file *file;
	u64 offset;
	u64 size;
};

struct npu_vhost_region {
	struct vhost_user_region where;
	struct npu_vhost_ram_file *file;
};

/* Zeroed, it is an empty table. */
struct npu_vhost_memory {
	u32 nr_regions;
	struct npu_vhost_region regions[VHOST_USER_MAX_REGIONS];
	u64 bytes;
};

/* Replace the table, or on failure leave it. The caller keeps @fds, one for each region. */
int npu_vhost_memory_set(struct npu_vhost_memory *memory, const struct vhost_user_table *table,
			 const int *fds);
void npu_vhost_memory_clear(struct npu_vhost_memory *memory);

/* Translate a range of the VMM's addresses; NULL unless it lies in one region. */
void *npu_vhost_memory_from_user(const struct npu_vhost_memory *memory, u64 address, u64 size);

/* Is all of this range of guest addresses RAM? Only then may it be read or written. */
bool npu_vhost_memory_holds(const struct npu_vhost_memory *memory, u64 address, u64 size);
void npu_vhost_memory_read(const struct npu_vhost_memory *memory, u64 address, void *to, u64 size);
void npu_vhost_memory_write(const struct npu_vhost_memory *memory, u64 address, const void *from,
			    u64 size);

/* Cut the first piece off a range; false if the range is empty, or does not start in RAM. */
bool npu_vhost_memory_next_piece(const struct npu_vhost_memory *memory, u64 *address, u64 *size,
				 struct npu_vhost_piece *piece);

/* Drop one of the users of @file. The last one unmaps it. */
void npu_vhost_ram_file_put(struct npu_vhost_ram_file *file);

static inline bool page_aligned(u64 value)
{
	return value % NPU_VIRTIO_PAGE_SIZE == 0;
}

#endif
