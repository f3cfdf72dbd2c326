// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "patch.h"

#define PATCH_COST	512
/* A smaller task is not worth handing to another thread. */
#define SHARED_COST	(64U << 10)
#define SCALAR_COST	12

/* An output of this size would push most of itself out of the caches. */
#define NON_TEMPORAL_BYTES	(16U << 20)

void npu_grid_bind(struct npu_grid *grid, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands)
{
	u64 bytes = npu_operand_elements(operands[0]) * npu_element_size(operands[0]->dtype);

	for (u32 i = 0; i < nr_operands; i++)
		grid->views[i] = (struct npu_view){
			.data = npu_plan_data(plan, operands[i]),
			.dtype = operands[i]->dtype,
			.tiled = operands[i]->layout != NPU_LAYOUT_ND,
		};
	grid->views[0].non_temporal = bytes >= NON_TEMPORAL_BYTES;
	grid->threads = plan->threads;
}

void npu_grid_prepend(struct npu_grid *grid, const struct npu_cmd_tensor *const *operands,
			u32 dim)
{
	struct npu_walk *walk = &grid->walk;

	for (u32 at = walk->rank++; at; at--) {
		walk->dims[at] = walk->dims[at - 1];
		for (u32 i = 0; i < walk->nr_operands; i++)
			walk->strides[at][i] = walk->strides[at - 1][i];
	}
	walk->dims[0] = operands[0]->dims[dim];
	walk->count *= walk->dims[0];
	for (u32 i = 0; i < walk->nr_operands; i++)
		walk->strides[0][i] =
			npu_operand_stride(operands[i], dim) * npu_element_size(operands[i]->dtype);
}

static void exchange(u64 *a, u64 *b)
{
	u64 saved = *a;

	*a = *b;
	*b = saved;
}

u32 npu_grid_cross(struct npu_grid *grid)
{
	struct npu_walk *walk = &grid->walk;
	u32 best = 0;

	for (u32 i = 0; i < walk->nr_operands && !best; i++)
		for (u32 dim = 1; dim < walk->rank; dim++)
			if (walk->strides[dim][i] && walk->strides[dim][i] < walk->strides[best][i])
				best = dim;
	if (best > 1) {
		exchange(&walk->dims[1], &walk->dims[best]);
		for (u32 i = 0; i < walk->nr_operands; i++)
			exchange(&walk->strides[1][i], &walk->strides[best][i]);
	}
	return best;
}

/* The cost of @runs runs that lie @apart bytes apart, each of @length elements with @stride. */
static u64 run_cost(u64 runs, u64 apart, u64 length, u64 stride)
{
	return runs *
	       npu_max(length * npu_min(stride, NPU_MISS_COST), npu_min(apart, NPU_MISS_COST));
}

static u64 patch_cost(const struct npu_grid *grid, u64 effort)
{
	u64 cols = grid->patch_cols, rows = grid->patch_rows;
	u64 cost = PATCH_COST + cols * rows * effort;

	for (u32 i = 0; i < grid->walk.nr_operands; i++) {
		const struct npu_view *view = &grid->views[i];

		if (view->tiled) {
			cost += npu_round_up(cols, NPU_CMD_NZ_TILE) *
				npu_round_up(rows, NPU_CMD_NZ_TILE) * npu_element_size(view->dtype);
			continue;
		}
		if (rows > 1 && view->pitch && view->pitch < view->step)
			cost += run_cost(cols, view->step, rows, view->pitch);
		else
			cost += run_cost(rows, view->pitch, cols, view->step);
		cost += SCALAR_COST * rows *
			(view->step > npu_element_size(view->dtype) ? cols : 1);
	}
	return cost;
}

/* Where there is room for an NZ tile, no cut falls inside one. */
static u64 fit(u64 extent, u64 across)
{
	u64 most = NPU_PATCH_ELEMENTS / across;

	if (extent <= most)
		return extent;
	return most < NPU_CMD_NZ_TILE ? most : most - most % NPU_CMD_NZ_TILE;
}

u64 npu_grid_share(const struct npu_grid *grid, u64 count, u64 cost)
{
	u64 tasks = npu_div_up(count, npu_max(NPU_TASK_COST / cost, 1));

	return npu_max(npu_div_up(count, npu_round_up(tasks, npu_max(grid->threads, 1))),
		       npu_div_up(SHARED_COST, cost));
}

void npu_grid_cut(struct npu_grid *grid, u64 width, u64 effort)
{
	struct npu_walk *walk = &grid->walk;

	grid->task_patches = 1;
	if (!walk->count)
		return;
	if (walk->rank == 1) {
		__builtin_memset(walk->strides[1], 0, sizeof(walk->strides[1]));
		walk->dims[walk->rank++] = 1;
	}
	grid->cols = walk->dims[0];
	grid->rows = walk->dims[1];
	grid->patch_rows = fit(grid->rows, npu_min(grid->cols, width));
	grid->patch_cols = fit(grid->cols, grid->patch_rows);
	walk->dims[0] = npu_div_up(grid->cols, grid->patch_cols);
	walk->dims[1] = npu_div_up(grid->rows, grid->patch_rows);
	for (u32 i = 0; i < walk->nr_operands; i++) {
		grid->views[i].step = walk->strides[0][i];
		grid->views[i].pitch = walk->strides[1][i];
		walk->strides[0][i] *= grid->patch_cols;
		walk->strides[1][i] *= grid->patch_rows;
	}
	walk->count = 1;
	for (u32 dim = 0; dim < walk->rank; dim++)
		walk->count *= walk->dims[dim];
	if (walk->count > 1)
		grid->task_patches = npu_grid_share(grid, walk->count, patch_cost(grid, effort));
}

void npu_grid_init(struct npu_grid *grid, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *const *operands, u32 nr_operands,
		     enum npu_patch_effort effort)
{
	npu_grid_bind(grid, plan, operands, nr_operands);
	npu_walk_init(&grid->walk, NPU_WALK_ALL_AXES, operands, nr_operands);
	npu_grid_cut(grid, npu_grid_cross(grid) ? NPU_PATCH_EDGE : NPU_PATCH_ELEMENTS,
		       effort);
}

u64 npu_grid_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct npu_grid *grid = (const void *)plan->state;

	return npu_max(npu_div_up(grid->walk.count, grid->task_patches), 1);
}

static void measure(const struct npu_grid *grid, struct npu_patch *patch)
{
	patch->col = patch->cursor.index[0] * grid->patch_cols;
	patch->row = patch->cursor.index[1] * grid->patch_rows;
	patch->cols = npu_min(grid->cols - patch->col, grid->patch_cols);
	patch->rows = npu_min(grid->rows - patch->row, grid->patch_rows);
}

bool npu_patch_first(const struct npu_grid *grid, struct npu_patch *patch, u64 task, u64 begin,
		    u64 end)
{
	begin += task * grid->task_patches;
	if (begin >= end)
		return false;
	patch->left = npu_min(end - begin, grid->task_patches) - 1;
	npu_walk_seek(&grid->walk, &patch->cursor, begin);
	measure(grid, patch);
	return true;
}

bool npu_patch_next(const struct npu_grid *grid, struct npu_patch *patch)
{
	if (!patch->left)
		return false;
	patch->left--;
	npu_walk_step(&grid->walk, &patch->cursor, 1);
	measure(grid, patch);
	return true;
}
