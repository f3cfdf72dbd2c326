/* SPDX-License-Identifier: MIT */
/* Contiguous views of scattered guest pages. */
#ifndef NPU_VHOST_VIEW_H
#define NPU_VHOST_VIEW_H

#include "memory.h"

/* A view stays valid when the memory table changes. */
struct npu_vhost_view {
	u8 *base;
	u64 size;
	/* How many of the process's mappings it takes. */
	u32 cost;
	/* The file whose own mapping holds the view, or else a mapping made for it. */
	struct npu_vhost_ram_file *file;
	struct npu_vhost_mapping mapping;
};

/* Returns -EINVAL, -EFAULT, or -ENOMEM if the view would pass @max_cost or @max_size. */
int npu_vhost_view_create(struct npu_vhost_view *view, const struct npu_vhost_memory *memory,
			  const struct npu_virtio_run *runs, u32 nr_runs, u32 max_cost,
			  u64 max_size);
void npu_vhost_view_destroy(struct npu_vhost_view *view);

#endif
