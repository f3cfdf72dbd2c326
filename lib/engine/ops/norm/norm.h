/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The plan of a norm, forward or backward.
 *
 * A sweep is one pass over x. It divides the dims of x into kept ones, which tell groups apart, and
 * summed ones. The groups are cut into bundles and their elements into spans. One bundle by one
 * span is a block: a plain 2-D array, which the loops in norm_block_vec.c work on.
 *
 *	            span 0    span 1    span 2
 *	bundle 0  [ block ] [ block ] [ block ]  -> a step sums these, and finds its groups' values
 *	bundle 1  [ block ] [ block ] [ block ]
 *
 * For each bundle, a sweep takes its steps, each of which is a pair of sums over all spans. It then
 * maps every block to the output. A layer norm of [128, 768] in f32 thus has 26 bundles of up to 5
 * rows, one span and one step, and a task takes several whole bundles. A batch norm of a large
 * image has one bundle and thousands of spans, so its sweep is split among tasks; see below.
 *
 * The first sweep's groups are those of the norm. A second sweep may sum dscale and dbias, so its
 * groups are their elements. It needs the statistics that the first computed. If there are too many
 * to keep, x is cut into boxes, and both sweeps go through one box before the next.
 */
#ifndef NPU_ENGINE_NORM_H
#define NPU_ENGINE_NORM_H

#include "engine/core/plan.h"

/* The most groups in a bundle, and elements in a block with its rows padded to 16. */
#define NPU_NORM_BUNDLE		256
#define NPU_NORM_BLOCK		16384
/* The most tasks that sum in one phase of a split sweep. */
#define NPU_NORM_TALLIES		64
/* The most groups in a box, and elements of dscale that are summed over several boxes. */
#define NPU_NORM_BOX		(1U << 17)
#define NPU_NORM_CARRY		(1U << 16)
/* The most elements of a row that counts as short. */
#define NPU_NORM_SHORT		16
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

/* The kept or the summed dims. Pieces, which are bundles or spans, are cut from dims[0]. */
struct npu_norm_side {
	u32 rank;
	/* A dim that merges several axes of x goes by the innermost of them. */
	u8 axes[NPU_CMD_MAX_RANK];
	u64 dims[NPU_CMD_MAX_RANK];
	u64 piece;
	u64 pieces_per_run;
	u64 nr_pieces;
};

/*
 * Where the dense dim of x is too short for vectors, the lanes of a block run over two dims: the
 * bundle's, and this one. If it is a summed dim, a group then has several lanes. They are treated
 * as groups of their own until a step is finished, and are then merged and given the same values.
 */
struct npu_norm_fold {
	/* This is 1 if there is no such dim. */
	u64 extent;
	u8 axis;
	bool summed;
	/* It is the inner of the two. If not, it is cut from the dim of the spans. */
	bool inner;
};

struct npu_norm_sweep {
	struct npu_norm_side kept;
	struct npu_norm_side summed;
	/* The elements of a group. */
	u64 length;
	/* A vector holds one element of several groups, not several elements of one. */
	bool across;
	struct npu_norm_fold fold;
	/* The groups are short rows that follow each other densely; see norm_short_vec.c. */
	bool short_rows;
	bool maps;
	u32 first_step;
	u32 last_step;

	/* If not 0, one task does all that these many bundles need. */
	u64 bundles_per_task;
	/*
	 * Otherwise the sweep is split, and a task does one part of one bundle, which is a range of
	 * spans. A round takes some bundles through every step. Each of them has a few tallies,
	 * which are sums in the job's scratch. A wave is a phase that adds one part to each tally.
	 */
	u64 spans_per_part;
	u64 nr_parts;
	u64 nr_tallies;
	u64 nr_waves;
	u64 bundles_per_round;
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
	bool uniform_parameters;
	/* Each group has its own element of dscale and dbias, so the first sweep writes them. */
	bool own_parameters;
	/* The first sweep saves the statistics for the second. */
	bool saves;
	/* The output is too large to stay in the caches. */
	bool non_temporal;
	/* x is so small that fetching ahead would cost more than it gains. */
	bool cached;
	/* This many boxes in a row add to the same elements of dscale and dbias. */
	u64 carried_boxes;
	u64 nr_boxes;
	/* The extents of a box, and the axes in the order in which boxes advance. */
	u64 box[NPU_NORM_AXES];
	u8 box_order[NPU_CMD_MAX_RANK];
	struct npu_norm_sweep sweeps[2];
	struct npu_norm_operand operands[NPU_NORM_NR_ROLES];
};

enum npu_norm_action {
	NPU_NORM_IDLE,
	NPU_NORM_WHOLE_BUNDLES,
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
	u64 first_bundle;
	u64 nr_tasks;
};

/* A bundle's sums so far. For the statistics they are the mean and the squares around it. */
struct npu_norm_sums {
	double first[NPU_NORM_BUNDLE];
	double second[NPU_NORM_BUNDLE];
	u64 count;
} __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));

/* What a bundle's steps found: h = (x - centre) * gain + shift, and the averages. */
struct npu_norm_groups {
	float centre[NPU_NORM_BUNDLE];
	float gain[NPU_NORM_BUNDLE];
	float shift[NPU_NORM_BUNDLE];
	float avg_g[NPU_NORM_BUNDLE];
	float avg_gh[NPU_NORM_BUNDLE];
	/*
	 * Some group's values are too large or too small for that formula in f32. Then x is turned
	 * into h = (x - mean) * inv_std in f64 first, and the centre, gain and shift start from h.
	 */
	bool extreme;
	double mean[NPU_NORM_BUNDLE];
	double inv_std[NPU_NORM_BUNDLE];
} __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));

/* The job's scratch. A command asks for as much of it as it may use. */
struct npu_norm_scratch {
	struct npu_norm_sums tallies[NPU_NORM_TALLIES];
	struct npu_norm_groups groups[NPU_NORM_TALLIES];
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
