/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The plan of a norm, forward or backward.
 *
 * A sweep divides the dims of x into kept ones, which tell groups apart, and summed ones. It cuts
 * the former into tiles and the latter into spans; one tile by one span is a block, a plain 2-D
 * array. For each tile it takes its steps, each a pair of sums over all spans, and then maps every
 * block to the output. The first sweep's groups are those of the norm. The second, if any, sums
 * dscale and dbias, so its groups are their elements.
 *
 * The second sweep needs the statistics that the first computed. If there are too many to keep, x
 * is cut into boxes, and both sweeps go through one box before the next.
 */
#ifndef NPU_ENGINE_NORM_H
#define NPU_ENGINE_NORM_H

#include "engine/core/plan.h"

/* The most groups in a tile, and elements in a block with its rows padded to 16. */
#define NPU_NORM_TILE		256
#define NPU_NORM_BLOCK		16384
/* The most tasks that sum in one phase of a split sweep. */
#define NPU_NORM_SLOTS		64
/* The most groups in a box, and elements of dscale that are summed over several boxes. */
#define NPU_NORM_BOX		(1U << 17)
#define NPU_NORM_CARRY		(1U << 16)
/* The last axis is a dummy of extent 1, for a side that has no other. */
#define NPU_NORM_AXES		(NPU_CMD_MAX_RANK + 1)

enum npu_norm_role {
	NPU_NORM_X,
	NPU_NORM_DY,
	NPU_NORM_OUT,
	NPU_NORM_SCALE,
	NPU_NORM_BIAS,
	NPU_NORM_MEAN,
	NPU_NORM_INV_STD,
	NPU_NORM_RUNNING_MEAN,
	NPU_NORM_RUNNING_VAR,
	NPU_NORM_RUNNING_MEAN_OUT,
	NPU_NORM_RUNNING_VAR_OUT,
	NPU_NORM_DSCALE,
	NPU_NORM_DBIAS,
	/* The statistics as the second sweep reads them. They start at the box's origin. */
	NPU_NORM_CENTRE,
	NPU_NORM_GAIN,
	NPU_NORM_SHIFT,
	NPU_NORM_NR_ROLES,
};

enum npu_norm_step {
	/* The mean and variance. */
	NPU_NORM_STATISTICS,
	/* The averages of g and g * h. */
	NPU_NORM_AVERAGES,
	/* The sums of dy and dy * h. */
	NPU_NORM_PARAMETERS,
};

struct npu_norm_operand {
	/* NULL if it is absent or empty; nothing else is then set. */
	u8 *data;
	u32 dtype;
	/* In bytes. */
	u64 strides[NPU_NORM_AXES];
};

/* The kept or the summed dims. Pieces, which are tiles or spans, are cut from dims[0]. */
struct npu_norm_side {
	u32 rank;
	/* A dim that merges several axes of x goes by the innermost of them. */
	u8 axes[NPU_CMD_MAX_RANK];
	u64 dims[NPU_CMD_MAX_RANK];
	u64 piece;
	u64 pieces_per_run;
	u64 nr_pieces;
};

struct npu_norm_sweep {
	struct npu_norm_side kept;
	struct npu_norm_side summed;
	/* The elements of a group. */
	u64 length;
	/* A vector holds one element of several groups, not several elements of one. */
	bool across;
	bool maps;
	u32 first_step;
	u32 last_step;

	/* If not 0, one task does all that these many tiles need. */
	u64 tiles_per_task;
	/*
	 * Otherwise the sweep is split: a task does one part, a range of spans, of one tile. Each
	 * round takes some tiles through every step. In each wave of a step, every slot of a tile
	 * adds one more part to its sums.
	 */
	u64 spans_per_part;
	u64 nr_parts;
	u64 nr_slots;
	u64 nr_waves;
	u64 tiles_per_round;
	u64 phases_per_round;
	u64 nr_phases;
};

struct npu_norm_plan {
	/* From the command. */
	const struct npu_cmd_tensor *x;
	const struct npu_cmd_scalar *epsilon;
	const struct npu_cmd_scalar *factor;
	u32 axes;
	bool backward;
	bool rms;
	bool given_inv_std;
	bool given_running;

	/* Scale and bias are constant within each group. */
	bool folded;
	/* Each group has its own element of dscale and dbias, so the first sweep writes them. */
	bool own_parameters;
	/* The first sweep saves the statistics for the second. */
	bool saves;
	/* The output is too large to stay in the caches. */
	bool streams;
	/* x is so small that fetching ahead would cost more than it gains. */
	bool cached;
	/* This many boxes in a row add to the same elements of dscale and dbias. */
	u64 carried_boxes;
	/* The extents of a box, and the axes in the order in which boxes advance. */
	u64 box[NPU_NORM_AXES];
	u8 box_order[NPU_CMD_MAX_RANK];
	struct npu_norm_sweep sweeps[2];
	struct npu_norm_operand operands[NPU_NORM_NR_ROLES];
};

enum npu_norm_action {
	NPU_NORM_IDLE,
	NPU_NORM_WHOLE_TILES,
	NPU_NORM_SUM_PART,
	NPU_NORM_FINISH_STEP,
	NPU_NORM_MAP_PART,
};

struct npu_norm_phase {
	const struct npu_norm_sweep *sweep;
	enum npu_norm_action action;
	u32 step;
	u64 box;
	u64 wave;
	u64 first_tile;
	u64 nr_tasks;
};

/* A tile's sums so far. For the statistics they are the mean and the squares around it. */
struct npu_norm_sums {
	double first[NPU_NORM_TILE];
	double second[NPU_NORM_TILE];
	u64 count;
} __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));

/* What a tile's steps found: h = (x - centre) * gain + shift, and the averages. */
struct npu_norm_groups {
	float centre[NPU_NORM_TILE];
	float gain[NPU_NORM_TILE];
	float shift[NPU_NORM_TILE];
	float avg_g[NPU_NORM_TILE];
	float avg_gh[NPU_NORM_TILE];
};

/* The job's scratch. A command asks for as much of it as it may use. */
struct npu_norm_scratch {
	struct npu_norm_sums slots[NPU_NORM_SLOTS];
	struct npu_norm_groups groups[NPU_NORM_SLOTS];
	float saved[3][NPU_NORM_BOX];
	double carry[NPU_NORM_CARRY][2];
};

/* The axes on which @tensor's extent is not 1. */
NPU_INLINE u32 npu_norm_long_axes(const struct npu_cmd_tensor *tensor)
{
	u32 axes = 0;

	for (u32 axis = 0; axis < tensor->rank; axis++)
		axes |= (u32)(tensor->dims[axis] != 1) << axis;
	return axes;
}

/* The product of @tensor's extents on @axes. */
NPU_INLINE u64 npu_norm_extent(const struct npu_cmd_tensor *tensor, u32 axes)
{
	u64 count = 1;

	for (u32 axis = 0; axis < tensor->rank; axis++)
		if (axes >> axis & 1)
			count *= tensor->dims[axis];
	return count;
}

NPU_INLINE bool npu_norm_step_sums(const struct npu_norm_plan *norm, u32 step)
{
	return step != NPU_NORM_STATISTICS || !(norm->given_inv_std || norm->given_running);
}

/* Complete the &struct npu_norm_plan in plan->state. @tensors go by role, and may be NULL. */
void npu_norm_plan_init(struct npu_plan *plan, const struct npu_cmd_tensor *const *tensors);

void npu_norm_plan_phase(const struct npu_norm_plan *norm, u64 index, struct npu_norm_phase *phase);

NPU_TASK_DECLARE(npu_norm_task);

#endif
