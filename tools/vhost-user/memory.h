/* SPDX-License-Identifier: MIT */
/* Guest RAM: the memory table, and contiguous views of scattered pages. */
#ifndef NPU_VHOST_MEMORY_H
#define NPU_VHOST_MEMORY_H

#include "mapping.h"
#include "npu_virtio.h"
#include "protocol.h"

#define NPU_SHARE_CURE \
	"give QEMU -object memory-backend-memfd,id=ram,size=SIZE,share=on " \
	"-machine memory-backend=ram"

struct npu_ram_file;

struct npu_region {
	struct vhost_user_region where;
	struct npu_ram_file *file;
};

/* Zeroed, it is an empty table. */
struct npu_memory {
	u32 nr_regions;
	struct npu_region regions[VHOST_USER_MAX_REGIONS];
	u64 bytes;
};

/* It stays valid when the table changes. */
struct npu_view {
	u8 *base;
	u64 size;
	/* How many of the process's mappings it takes. */
	u32 cost;
	/* The file whose own mapping holds the view, or else a mapping made for it. */
	struct npu_ram_file *file;
	struct npu_mapping mapping;
};

/* Replace the table, or on failure leave it. The caller keeps @fds, one for each region. */
int npu_memory_set(struct npu_memory *memory, const struct vhost_user_table *table, const int *fds);
void npu_memory_clear(struct npu_memory *memory);

/* Translate a range of the front end's addresses; NULL unless it lies in one region. */
void *npu_memory_from_user(const struct npu_memory *memory, u64 address, u64 size);

/* Is all of this range of guest addresses RAM? Only then may it be read or written. */
bool npu_memory_holds(const struct npu_memory *memory, u64 address, u64 size);
void npu_memory_read(const struct npu_memory *memory, u64 address, void *to, u64 size);
void npu_memory_write(const struct npu_memory *memory, u64 address, const void *from, u64 size);

/* Returns -EINVAL, -EFAULT, or -ENOMEM if the view would pass @max_cost or @max_size. */
int npu_view_create(struct npu_view *view, const struct npu_memory *memory,
		    const struct npu_virtio_run *runs, u32 nr_runs, u32 max_cost, u64 max_size);
void npu_view_destroy(struct npu_view *view);

#endif
