/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Cutting strided tensors into a grid of patches, and that grid into tasks.
 *
 * A patch is a rectangle of the first two dims of a walk, small enough to stay in the cache while
 * it is worked on. Those dims are called columns and rows, whatever they are to the tensors. A task
 * takes as many consecutive patches as fit in its time, by an estimate of what each one costs.
 */
#ifndef NPU_ENGINE_PATCH_H
#define NPU_ENGINE_PATCH_H

#include "walk.h"

/* Costs are in the time that it takes to move a byte of main memory, about 0.1 ns. */
#define NPU_TASK_COST		(512U << 10)
#define NPU_MISS_COST		128U

#define NPU_PATCH_ELEMENTS	4096
/* The edge of a square patch. */
#define NPU_PATCH_EDGE		64
#define NPU_PATCH_OPERANDS	4

/* What is done to an element besides moving it, in the time that it takes to move a byte. */
enum npu_patch_effort {
	NPU_EFFORT_NONE = 0,
	NPU_EFFORT_ARITHMETIC = 4,
	NPU_EFFORT_EXP = 16,
	/* It is computed on its own, and not in a vector. */
	NPU_EFFORT_SCALAR = 32,
	NPU_EFFORT_POW = 64,
};

/* A rectangle of elements. @step leads to the next column and @pitch to the next row, in bytes. */
struct npu_view {
	u8 *data;
	u64 step;
	u64 pitch;
	u32 dtype;
	/* It is part of an output too large for the caches, so stores should go past them. */
	bool non_temporal;
	/* NZ or NZ_T: the strides hold only from the corner of one NZ tile to that of another. */
	bool tiled;
};

struct npu_grid {
	/* This walks over elements until npu_grid_cut(), and over patches from then on. */
	struct npu_walk walk;
	/* Each view starts at the first element of its operand. The output comes first. */
	struct npu_view views[NPU_PATCH_OPERANDS];
	u64 cols;
	u64 rows;
	u64 patch_cols;
	u64 patch_rows;
	u64 task_patches;
	u32 threads;
};

struct npu_patch {
	struct npu_cursor cursor;
	/* Its first column and row, and its size. */
	u64 col;
	u64 row;
	u64 cols;
	u64 rows;
	/* How many patches follow it in the task. */
	u64 left;
};

/* Set the views' addresses and types. The caller sets the walk, which the rest works on. */
void npu_grid_bind(struct npu_grid *grid, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands);

/* Make @dim, which the walk has left out, its first. */
void npu_grid_prepend(struct npu_grid *grid, const struct npu_cmd_tensor *const *operands,
			u32 dim);

/*
 * If an operand lies closer together along another dim than along the columns, exchange that dim
 * with the rows and return its former place. Otherwise return 0.
 */
u32 npu_grid_cross(struct npu_grid *grid);

/* How many of @count pieces of work, each of @cost, a task takes so that all threads get some. */
u64 npu_grid_share(const struct npu_grid *grid, u64 count, u64 cost);

/* Patches are at most @width wide, unless there are too few rows to fill them. */
void npu_grid_cut(struct npu_grid *grid, u64 width, u64 effort);

/* All of the above, for an operation that may take its elements in any order. */
void npu_grid_init(struct npu_grid *grid, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands,
		     enum npu_patch_effort effort);

/* For an operation of one phase whose state starts with its grid. */
u64 npu_grid_count_tasks(const struct npu_plan *plan, u64 phase);

/* Start a task of a phase over the patches from @begin to before @end; false if it is empty. */
bool npu_patch_first(const struct npu_grid *grid, struct npu_patch *patch, u64 task, u64 begin,
		    u64 end);
bool npu_patch_next(const struct npu_grid *grid, struct npu_patch *patch);

#define npu_for_each_patch(grid, patch, task)						\
	for (bool more = npu_patch_first(grid, patch, task, 0, (grid)->walk.count); more;	\
	     more = npu_patch_next(grid, patch))

NPU_INLINE struct npu_view npu_patch_view(const struct npu_grid *grid,
					  const struct npu_patch *patch, u32 operand)
{
	struct npu_view view = grid->views[operand];

	view.data += patch->cursor.offsets[operand];
	return view;
}

NPU_INLINE struct npu_view npu_view_at(struct npu_view view, u64 col, u64 row)
{
	view.data += col * view.step + row * view.pitch;
	return view;
}

/* The same elements, with columns and rows exchanged. */
NPU_INLINE struct npu_view npu_view_turned(struct npu_view view)
{
	u64 step = view.step;

	view.step = view.pitch;
	view.pitch = step;
	return view;
}

/* Rows of @cols elements of @dtype, with no gaps. */
NPU_INLINE struct npu_view npu_view_dense(void *data, u32 dtype, u64 cols)
{
	u64 size = npu_element_size(dtype);

	return (struct npu_view){
		.data = data,
		.step = size,
		.pitch = cols * size,
		.dtype = dtype,
	};
}

/* Do the rows continue one another? */
NPU_INLINE bool npu_view_is_flat(const struct npu_view *view, u64 cols, u64 rows)
{
	return rows == 1 || view->pitch == cols * view->step;
}

#endif
