/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Cutting strided tensors into tiles, and those into tasks. A tile is a rectangle of the two first
 * dims of a walk, which are called columns and rows, whatever they are to the tensors.
 */
#ifndef NPU_ENGINE_MOVE_TILING_H
#define NPU_ENGINE_MOVE_TILING_H

#include "walk.h"

#define NPU_TILE_ELEMENTS	4096
/* Of a square tile. */
#define NPU_TILE_EDGE		64
#define NPU_TILE_OPERANDS	3

/* What is done to an element besides moving it, in the time that it takes to move a byte. */
enum npu_tile_effort {
	NPU_EFFORT_NONE = 0,
	NPU_EFFORT_ARITHMETIC = 4,
	NPU_EFFORT_EXP = 16,
};

/* A rectangle of elements. @step leads to the next column and @pitch to the next row, in bytes. */
struct npu_view {
	u8 *data;
	u64 step;
	u64 pitch;
	u32 dtype;
	/* Part of an output too large for the caches, which is best written past them. */
	bool stream;
	/* NZ or NZ_T: the strides hold only from the corner of one NZ tile to that of another. */
	bool tiled;
};

struct npu_tiling {
	/* Over elements until npu_tiling_cut(), and over tiles from then on. */
	struct npu_walk walk;
	/* At the first element. The output comes first. */
	struct npu_view views[NPU_TILE_OPERANDS];
	u64 cols;
	u64 rows;
	u64 tile_cols;
	u64 tile_rows;
	u64 task_tiles;
};

struct npu_tile {
	struct npu_cursor cursor;
	/* Its first column and row, and its size. */
	u64 col;
	u64 row;
	u64 cols;
	u64 rows;
	/* The tiles after it in the task. */
	u64 left;
};

/* Set the views' addresses and types. The caller sets the walk, which the rest works on. */
void npu_tiling_bind(struct npu_tiling *tiling, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands);

/* Make @dim, which the walk has left out, its first. */
void npu_tiling_prepend(struct npu_tiling *tiling, const struct npu_cmd_tensor *const *operands,
			u32 dim);

/*
 * If an operand lies closer together along another dim than along the columns, exchange that dim
 * with the rows and return its former place. Otherwise return 0.
 */
u32 npu_tiling_cross(struct npu_tiling *tiling);

/* Tiles are at most @width wide, unless there are too few rows to fill them. */
void npu_tiling_cut(struct npu_tiling *tiling, u64 width, u64 effort);

/* All of the above, for an operation that may take its elements in any order. */
void npu_tiling_init(struct npu_tiling *tiling, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands,
		     enum npu_tile_effort effort);

/* For an operation of one phase whose state starts with its tiling. */
u64 npu_tiling_count_tasks(const struct npu_plan *plan, u64 phase);

/* Start a task of a phase over the tiles from @begin to before @end; false if it is empty. */
bool npu_tile_first(const struct npu_tiling *tiling, struct npu_tile *tile, u64 task, u64 begin,
		    u64 end);
bool npu_tile_next(const struct npu_tiling *tiling, struct npu_tile *tile);

#define npu_for_each_tile(tiling, tile, task)						\
	for (bool more = npu_tile_first(tiling, tile, task, 0, (tiling)->walk.count); more;	\
	     more = npu_tile_next(tiling, tile))

NPU_INLINE struct npu_view npu_tile_view(const struct npu_tiling *tiling,
					 const struct npu_tile *tile, u32 operand)
{
	struct npu_view view = tiling->views[operand];

	view.data += tile->cursor.offsets[operand];
	return view;
}

NPU_INLINE struct npu_view npu_view_at(struct npu_view view, u64 col, u64 row)
{
	view.data += col * view.step + row * view.pitch;
	return view;
}

/* With columns and rows exchanged. */
NPU_INLINE struct npu_view npu_view_turned(struct npu_view view)
{
	u64 step = view.step;

	view.step = view.pitch;
	view.pitch = step;
	return view;
}

#endif
