/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a reduction is cut up.
 *
 * The outputs are cut into units, and the elements that each output combines into segments. A task
 * takes one segment of one or more units. If there are several segments, each is a phase, and the
 * totals wait in the job's scratch. The units then go through those phases in rounds.
 *
 * A unit keeps one total in each of its lanes. Where the outputs' elements lie side by side, a unit
 * works across them, with one lane for each output. Otherwise it is one output, whose elements are
 * dealt out to 16 lanes that are folded at the end. Neither depends on the instruction set or on
 * the number of threads.
 */
#ifndef NPU_ENGINE_REDUCE_H
#define NPU_ENGINE_REDUCE_H

#include "engine/kernels/walk.h"
#include "npu_cmd.h"

/* The most lanes of a unit, and the units of a round. */
#define NPU_REDUCE_LANES	256U
#define NPU_REDUCE_ROUND	64U

struct npu_reduce_totals {
	/* A sum of floats is a double, and their maximum an s32. All else has 64 bits. */
	union {
		double sums[NPU_REDUCE_LANES];
		s32 maxima[NPU_REDUCE_LANES];
		u64 values[NPU_REDUCE_LANES];
	};
	/* Where each lane found its greatest value. */
	u64 places[NPU_REDUCE_LANES];
};

struct npu_reduce_state {
	/* The first walks x and out, and the second x alone. */
	struct npu_walk kept;
	struct npu_walk reduced;
	bool across;
	/* The most outputs of a unit, and the units in the first dim of @kept and in all. */
	u64 width;
	u64 run_units;
	u64 nr_units;
	u64 segment;
	u64 nr_segments;
	u64 round_units;
	u64 task_units;
};

NPU_INLINE bool npu_reduce_finds_index(const struct npu_cmd_reduce *cmd)
{
	return cmd->kind == NPU_CMD_REDUCE_ARGMAX || cmd->kind == NPU_CMD_REDUCE_ARGMAX_LAST;
}

/* Returns how many units the round of @phase has. The first of them goes to @first. */
NPU_INLINE u64 npu_reduce_round(const struct npu_reduce_state *state, u64 phase, u64 *first)
{
	*first = phase / state->nr_segments * state->round_units;
	return npu_min(state->round_units, state->nr_units - *first);
}

NPU_TASK_DECLARE(npu_reduce_task);

#endif
