// SPDX-License-Identifier: MIT
/*
 * A buffer is a list of runs of guest pages, and the engine needs it contiguous. One run is used
 * where it lies in the mapping of its file. Several runs are mapped again, side by side.
 */

#include <endian.h>
#include <errno.h>

#include "view.h"

static int fill_view(struct npu_vhost_view *view, const struct npu_vhost_memory *memory,
		     const struct npu_virtio_run *runs, u32 nr_runs)
{
	struct npu_vhost_piece piece;
	size_t at = 0;

	for (u32 i = 0; i < nr_runs; i++) {
		u64 address = le64toh(runs[i].address), size = le64toh(runs[i].size);

		for (; npu_vhost_memory_next_piece(memory, &address, &size,
						   &piece); at += piece.size)
			if (npu_vhost_mapping_fill(&view->mapping, at, piece.size, piece.file->fd,
						   piece.offset))
				return -ENOMEM;
	}
	return 0;
}

int npu_vhost_view_create(struct npu_vhost_view *view, const struct npu_vhost_memory *memory,
			  const struct npu_virtio_run *runs, u32 nr_runs, u32 max_cost,
			  u64 max_size)
{
	struct npu_vhost_piece piece;
	int ret;

	*view = (struct npu_vhost_view){};
	for (u32 i = 0; i < nr_runs; i++) {
		u64 address = le64toh(runs[i].address), size = le64toh(runs[i].size);

		if (!size || !page_aligned(address | size))
			return -EINVAL;
		for (; npu_vhost_memory_next_piece(memory, &address, &size, &piece); view->cost++) {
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
	ret = npu_vhost_mapping_create(&view->mapping, view->size);
	if (ret)
		return ret;
	view->base = view->mapping.base;
	ret = fill_view(view, memory, runs, nr_runs);
	if (ret)
		npu_vhost_mapping_destroy(&view->mapping);
	return ret;
}

void npu_vhost_view_destroy(struct npu_vhost_view *view)
{
	if (view->file)
		npu_vhost_ram_file_put(view->file);
	else
		npu_vhost_mapping_destroy(&view->mapping);
}
