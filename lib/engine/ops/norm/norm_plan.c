// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cutting a norm into boxes, blocks and tasks. The thread count shapes no sum. */

#include "norm.h"

/* Costs, in the time that a forward norm takes for a dense element from memory. */
#define COST_TASK		131072
#define COST_TASK_LEAST		16384
#define COST_BLOCK		256
#define COST_GROUP		16
#define COST_ROW_ALONG		64
#define COST_ROW_ACROSS		4
#define COST_RAGGED_ROW		16
#define COST_STRIDED		12

/* The most lanes of a block with a fold. A load of its last run may write 16 lanes further. */
#define FOLDED_LANES		(NPU_NORM_BUNDLE - 16)

/* The bytes of a block that is read again from the first-level cache. */
#define SMALL_BLOCK		16384
/* The most terms that one f32 accumulator takes. A row has 32 accumulators. */
#define CHAIN			128

/* An output of this size, with its input, overflows a last-level cache. */
#define NON_TEMPORAL_BYTES		(8U << 20)
/* An x of up to this size for each thread is probably still in the caches. */
#define CACHED_BYTES		(1U << 20)

#define ROLE(name)		(1U << NPU_NORM_##name)
#define ALL_ROLES		(ROLE(NR_ROLES) - 1)
#define DATA_ROLES		(ROLE(X) | ROLE(DY) | ROLE(OUT))
#define PARAMETER_ROLES		(ROLE(DSCALE) | ROLE(DBIAS))
#define SAVED_ROLES		(ROLE(CENTRE) | ROLE(GAIN) | ROLE(SHIFT))

_Static_assert(sizeof(struct npu_norm_plan) <= NPU_PLAN_STATE, "the plan must fit");
_Static_assert(sizeof(struct npu_norm_scratch) <= NPU_LIMIT_SCRATCH, "the scratch must fit");

/* One way to cut blocks from a kept and a summed dim. */
struct cut {
	u32 kept;
	u32 summed;
	bool across;
	u64 bundle;
	u64 span;
	u64 cost;
};

static void set_operand(const struct npu_plan *plan, struct npu_norm_operand *operand,
			const struct npu_cmd_tensor *tensor)
{
	operand->data = tensor ? npu_plan_data(plan, tensor) : NULL;
	if (!operand->data)
		return;
	operand->dtype = tensor->dtype;
	for (u32 axis = 0; axis < tensor->rank; axis++)
		operand->strides[axis] =
			npu_operand_stride(tensor, axis) * npu_element_size(tensor->dtype);
}

/* Remove from *@axes, and return, the one with the least stride in x; of equals, the last. */
static u32 take_innermost(const struct npu_norm_plan *norm, u32 *axes)
{
	const u64 *strides = norm->operands[NPU_NORM_X].strides;
	u32 best = __builtin_ctz(*axes);

	for (u32 axis = best + 1; axis < norm->x->rank; axis++)
		if ((*axes >> axis & 1) && strides[axis] <= strides[best])
			best = axis;
	*axes &= ~(1U << best);
	return best;
}

/* Does @axis go on where the side's last dim ends? One that the box cuts stays on its own. */
static bool continues(const struct npu_norm_plan *norm, const struct npu_norm_side *side, u32 roles,
		      u32 axis)
{
	u32 inner = side->axes[side->rank - 1];

	if (norm->box[axis] != norm->x->dims[axis] || norm->box[inner] != norm->x->dims[inner])
		return false;
	for (; roles; roles &= roles - 1) {
		const u64 *strides = norm->operands[__builtin_ctz(roles)].strides;

		if (strides[axis] != strides[inner] * side->dims[side->rank - 1])
			return false;
	}
	return true;
}

static void init_side(const struct npu_norm_plan *norm, struct npu_norm_side *side, u32 axes,
		      u32 roles)
{
	for (axes &= (1U << norm->x->rank) - 1; axes;) {
		u32 axis = take_innermost(norm, &axes);

		if (norm->box[axis] == 1)
			continue;
		if (side->rank && continues(norm, side, roles, axis)) {
			side->dims[side->rank - 1] *= norm->box[axis];
			continue;
		}
		side->axes[side->rank] = axis;
		side->dims[side->rank++] = norm->box[axis];
	}
	if (!side->rank) {
		side->axes[0] = NPU_NORM_AXES - 1;
		side->dims[side->rank++] = 1;
	}
}

/* Move @dim to the front, and cut it into pieces. */
static void cut_side(struct npu_norm_side *side, u32 dim, u64 piece)
{
	u64 extent = side->dims[dim];
	u8 axis = side->axes[dim];

	for (; dim; dim--) {
		side->dims[dim] = side->dims[dim - 1];
		side->axes[dim] = side->axes[dim - 1];
	}
	side->dims[0] = extent;
	side->axes[0] = axis;
	side->piece = piece;
	side->pieces_per_run = npu_div_up(extent, piece);
	side->nr_pieces = side->pieces_per_run;
	for (dim = 1; dim < side->rank; dim++)
		side->nr_pieces *= side->dims[dim];
}

/* The cost of an element when vectors lie along @axis. */
static u64 element_cost(const struct npu_norm_plan *norm, u32 roles, u32 axis)
{
	u64 cost = 1;

	for (; roles; roles &= roles - 1) {
		u32 role = __builtin_ctz(roles);
		const struct npu_norm_operand *operand = &norm->operands[role];
		u64 stride = operand->strides[axis];

		if (stride == npu_element_size(operand->dtype))
			continue;
		if (DATA_ROLES >> role & 1)
			cost += COST_STRIDED / 2;
		else if (stride)
			cost++;
	}
	return cost;
}

static void measure_cut(const struct npu_norm_plan *norm, const struct npu_norm_sweep *sweep,
			u32 roles, struct cut *cut)
{
	u64 groups = sweep->kept.dims[cut->kept];
	u64 length = npu_max(sweep->summed.dims[cut->summed], 1);
	u32 axis = cut->across ? sweep->kept.axes[cut->kept] : sweep->summed.axes[cut->summed];
	u64 each = element_cost(norm, roles, axis);
	u64 lanes = cut->across ? npu_min(groups, NPU_NORM_BUNDLE) : npu_min(length, 32ULL * CHAIN);
	u64 padded = npu_round_up(lanes, 16);
	u64 row = (padded != lanes ? COST_RAGGED_ROW : 0) + padded + lanes * (each - 1);
	bool staged = each > COST_STRIDED / 2;
	u64 small = SMALL_BLOCK / npu_element_size(staged ? NPU_DTYPE_F32 : norm->x->dtype);

	if (cut->across) {
		cut->bundle = lanes;
		cut->span = (staged ? small : NPU_NORM_BLOCK) / padded;
		cut->span = npu_min(length, npu_min(cut->span, CHAIN));
		cut->cost = COST_BLOCK + cut->span * (COST_ROW_ACROSS + row);
	} else {
		u64 group = (COST_ROW_ALONG + row) * npu_div_up(sweep->length, lanes);

		cut->span = lanes;
		cut->bundle = npu_min(npu_min(groups, NPU_NORM_BUNDLE), small / padded);
		/* If one task can hold a group, it is read from memory once. Keep it so. */
		if (group && group <= COST_TASK)
			cut->bundle = npu_min(cut->bundle, npu_max(COST_TASK / 2 / group, 1));
		cut->cost = COST_BLOCK + cut->bundle * (COST_ROW_ALONG + row);
	}
}

/* The cut of the sweep's own dims that costs the least for each element. */
static struct cut best_cut(const struct npu_norm_plan *norm, const struct npu_norm_sweep *sweep,
			   u32 roles)
{
	struct cut best = {}, cut;

	measure_cut(norm, sweep, roles, &best);
	for (cut.summed = 0; cut.summed < sweep->summed.rank; cut.summed++) {
		for (u32 i = !cut.summed; i < 2 * sweep->kept.rank; i++) {
			cut.kept = i / 2;
			cut.across = i % 2;
			measure_cut(norm, sweep, roles, &cut);
			/* Inner dims are kinder to the caches, so others must be clearly better. */
			if (cut.cost * best.bundle * best.span * (cut.kept || cut.summed ? 3 : 2) <
			    best.cost * cut.bundle * cut.span * 2)
				best = cut;
		}
	}
	return best;
}

/* Do x, dy and out hold runs of @extent elements along @inner, with no gaps along @outer? */
static bool dense_over(const struct npu_norm_plan *norm, u32 roles, u32 inner, u64 extent,
		       u32 outer)
{
	for (roles &= DATA_ROLES; roles; roles &= roles - 1) {
		const struct npu_norm_operand *operand = &norm->operands[__builtin_ctz(roles)];
		u64 size = npu_element_size(operand->dtype);

		if (operand->strides[inner] != size || operand->strides[outer] != size * extent)
			return false;
	}
	return extent > 1 && 2 * extent <= FOLDED_LANES;
}

/* Take the first dim out of @side, and make it the inner dim of the lanes. */
static struct npu_norm_fold fold_first(struct npu_norm_side *side, bool summed)
{
	struct npu_norm_fold fold = { side->dims[0], side->axes[0], summed, true };

	side->rank--;
	for (u32 dim = 0; dim < side->rank; dim++) {
		side->dims[dim] = side->dims[dim + 1];
		side->axes[dim] = side->axes[dim + 1];
	}
	return fold;
}

/* How many runs of @run lanes a block takes, of @count. With @divides, it must divide @count. */
static u64 runs_of_block(u64 run, u64 count, bool divides)
{
	u64 best = 1;

	for (u64 runs = 2; runs <= npu_min(count, FOLDED_LANES / run); runs++) {
		bool ragged = runs * run % 16 && runs < count;

		/* Whole vectors are worth more than width. */
		if ((!divides || count % runs == 0) && (!ragged || best * run % 16))
			best = runs;
	}
	return best;
}

/* Give the sweep a fold, and set the cut's bundle. Returns false if the layout allows none. */
static bool make_fold(const struct npu_norm_plan *norm, struct npu_norm_sweep *sweep, u32 roles,
		      struct cut *cut)
{
	struct npu_norm_side *kept = &sweep->kept, *summed = &sweep->summed;

	if (summed->rank > 1 &&
	    dense_over(norm, roles, summed->axes[0], summed->dims[0], kept->axes[0])) {
		sweep->fold = fold_first(summed, true);
	} else if (kept->rank > 1 &&
		   dense_over(norm, roles, kept->axes[0], kept->dims[0], kept->axes[1])) {
		sweep->fold = fold_first(kept, false);
	} else if (dense_over(norm, roles, kept->axes[0], kept->dims[0], summed->axes[0])) {
		u64 extent = runs_of_block(kept->dims[0], summed->dims[0], true);

		sweep->fold = (struct npu_norm_fold){ extent, summed->axes[0], true, false };
		summed->dims[0] /= extent;
	} else {
		return false;
	}
	cut->bundle = sweep->fold.inner ? runs_of_block(sweep->fold.extent, kept->dims[0], false) :
					  kept->dims[0];
	/* The small operands are laid out once for a block, so they must not vary with its rows. */
	for (roles &= ~DATA_ROLES; roles; roles &= roles - 1)
		if (norm->operands[__builtin_ctz(roles)].strides[summed->axes[0]])
			return false;
	return true;
}

/* Replace the sweep and its cut with folded ones, if those are clearly cheaper. */
static void try_fold(const struct npu_norm_plan *norm, struct npu_norm_sweep *sweep, u32 roles,
		     struct cut *best)
{
	struct npu_norm_sweep folded = *sweep;
	struct cut cut = { .across = true };
	u64 lanes, padded, rows;

	if (norm->nr_boxes > 1 || !sweep->length || !make_fold(norm, &folded, roles, &cut))
		return;
	lanes = cut.bundle * folded.fold.extent;
	padded = npu_round_up(lanes, 16);
	rows = folded.fold.summed ? sweep->length / folded.fold.extent : sweep->length;
	cut.span = npu_min(folded.summed.dims[0], npu_min(NPU_NORM_BLOCK / padded, CHAIN));
	cut.cost = COST_BLOCK + lanes * COST_GROUP * cut.span / rows +
		   cut.span * (COST_ROW_ACROSS + padded + (padded != lanes ? COST_RAGGED_ROW : 0));
	if (5 * cut.cost * best->bundle * best->span < 4 * best->cost * lanes * cut.span) {
		*sweep = folded;
		*best = cut;
	}
}

static bool has_short_rows(const struct npu_norm_plan *norm, const struct npu_norm_sweep *sweep,
			   u32 roles)
{
	u32 kept = sweep->kept.axes[0];

	return !norm->backward && npu_norm_step_sums(norm, NPU_NORM_STATISTICS) &&
	       !(roles & ROLE(RUNNING_MEAN_OUT)) && sweep->summed.rank == 1 &&
	       sweep->length <= NPU_NORM_SHORT &&
	       dense_over(norm, roles, sweep->summed.axes[0], sweep->length, kept) &&
	       !norm->operands[NPU_NORM_SCALE].strides[kept] &&
	       !norm->operands[NPU_NORM_BIAS].strides[kept];
}

/* Cut the sweep into blocks, and return the cost of one. */
static u64 cut_blocks(const struct npu_norm_plan *norm, struct npu_norm_sweep *sweep, u32 roles)
{
	struct cut cut = best_cut(norm, sweep, roles);

	sweep->fold.extent = 1;
	sweep->short_rows = has_short_rows(norm, sweep, roles);
	if (sweep->short_rows) {
		cut = (struct cut){ .across = true, .span = sweep->length };
		cut.bundle = npu_min(sweep->kept.dims[0], NPU_NORM_BUNDLE);
		cut.cost = COST_BLOCK + COST_ROW_ACROSS * cut.bundle * cut.span;
	} else {
		try_fold(norm, sweep, roles, &cut);
	}
	sweep->across = cut.across;
	cut_side(&sweep->kept, cut.kept, cut.bundle);
	cut_side(&sweep->summed, cut.summed, cut.span);
	return norm->backward ? 2 * cut.cost : cut.cost;
}

static u64 step_waves(const struct npu_norm_plan *norm, const struct npu_norm_sweep *sweep,
		      u32 step)
{
	return npu_norm_step_sums(norm, step) ? sweep->nr_waves : 0;
}

static void split_sweep(const struct npu_norm_plan *norm, struct npu_norm_sweep *sweep)
{
	sweep->nr_parts = npu_div_up(sweep->summed.nr_pieces, sweep->spans_per_part);
	sweep->spans_per_part = npu_div_up(sweep->summed.nr_pieces, sweep->nr_parts);
	sweep->nr_waves = npu_div_up(sweep->nr_parts, NPU_NORM_TALLIES);
	sweep->nr_tallies = npu_div_up(sweep->nr_parts, sweep->nr_waves);
	sweep->bundles_per_round = NPU_NORM_TALLIES / sweep->nr_tallies;
	sweep->phases_per_round = sweep->maps;
	for (u32 step = sweep->first_step; step <= sweep->last_step; step++)
		sweep->phases_per_round += step_waves(norm, sweep, step) + 1;
	sweep->nr_phases = sweep->phases_per_round *
			   npu_div_up(sweep->kept.nr_pieces, sweep->bundles_per_round);
}

static void init_sweep(const struct npu_norm_plan *norm, struct npu_norm_sweep *sweep, u32 kept,
		       u32 roles, u32 threads)
{
	u64 block, bundle, tasks;

	for (u32 role = 0; role < NPU_NORM_NR_ROLES; role++)
		if (!norm->operands[role].data)
			roles &= ~(1U << role);
	init_side(norm, &sweep->kept, kept, roles);
	init_side(norm, &sweep->summed, ~kept, roles);
	sweep->length = npu_norm_extent(norm->x, ~kept);
	block = cut_blocks(norm, sweep, roles);
	sweep->spans_per_part = npu_max(COST_TASK / block, 1);
	if (sweep->summed.nr_pieces > sweep->spans_per_part) {
		split_sweep(norm, sweep);
		return;
	}

	/* Every thread gets as many tasks as the others, unless they would be too short to pay. */
	bundle = COST_BLOCK + sweep->kept.piece * COST_GROUP + sweep->summed.nr_pieces * block;
	tasks = npu_div_up(sweep->kept.nr_pieces, npu_max(COST_TASK / bundle, 1));
	tasks = npu_round_up(tasks, npu_max(threads, 1));
	sweep->bundles_per_task = npu_max(npu_div_up(sweep->kept.nr_pieces, tasks),
					npu_div_up(COST_TASK_LEAST, bundle));
	sweep->nr_phases = 1;
}

/* Give the box as much of @axes as *@room allows. Returns how many boxes it takes to cover them. */
static u64 fill_box(struct npu_norm_plan *norm, u32 axes, u64 *room, u32 *nr_ordered)
{
	u64 boxes = 1;

	while (axes) {
		u32 axis = take_innermost(norm, &axes);

		norm->box[axis] = npu_min(norm->x->dims[axis], *room);
		norm->box_order[(*nr_ordered)++] = axis;
		*room /= norm->box[axis];
		boxes *= npu_div_up(norm->x->dims[axis], norm->box[axis]);
	}
	return boxes;
}

/* Groups that add to the same parameters go in one box, or else in consecutive ones. */
static u64 init_boxes(struct npu_norm_plan *norm, u32 kept, u32 parameters)
{
	u64 room = NPU_NORM_BOX;
	u32 nr_ordered = 0;

	norm->carried_boxes = fill_box(norm, kept & ~parameters, &room, &nr_ordered);
	return norm->carried_boxes * fill_box(norm, kept & parameters, &room, &nr_ordered);
}

static void init_saved(struct npu_norm_plan *norm, struct npu_norm_scratch *scratch, u32 kept)
{
	struct npu_norm_operand saved = { .dtype = NPU_DTYPE_F32 };

	for (u64 stride = sizeof(float); kept;) {
		u32 axis = take_innermost(norm, &kept);

		saved.strides[axis] = stride;
		stride *= norm->box[axis];
	}
	for (u32 i = 0; i < ARRAY_SIZE(scratch->saved); i++) {
		saved.data = (u8 *)scratch->saved[i];
		norm->operands[NPU_NORM_CENTRE + i] = saved;
	}
}

static bool constant_in_groups(const struct npu_norm_plan *norm, u32 role)
{
	for (u32 axis = 0; axis < norm->x->rank; axis++)
		if ((norm->axes >> axis & 1) && norm->operands[role].strides[axis])
			return false;
	return true;
}

void npu_norm_plan_init(struct npu_plan *plan, const struct npu_cmd_tensor *const *tensors)
{
	struct npu_norm_plan *norm = (void *)plan->state;
	struct npu_norm_operand *operands = norm->operands;
	struct npu_norm_sweep *first = &norm->sweeps[0], *second = &norm->sweeps[1];
	u32 kept = npu_norm_long_axes(tensors[NPU_NORM_X]) & ~norm->axes, parameters = 0;
	bool has_data, sums = false;
	u64 bytes;

	norm->x = tensors[NPU_NORM_X];
	norm->carried_boxes = 1;
	norm->nr_boxes = 1;
	for (u32 axis = 0; axis < norm->x->rank; axis++)
		norm->box[axis] = norm->x->dims[axis];
	for (u32 role = 0; role < NPU_NORM_NR_ROLES; role++) {
		set_operand(plan, &operands[role], tensors[role]);
		if (operands[role].data && (PARAMETER_ROLES >> role & 1)) {
			parameters = npu_norm_long_axes(tensors[role]);
			sums = true;
		}
	}
	has_data = operands[NPU_NORM_X].data;
	norm->uniform_parameters =
		constant_in_groups(norm, NPU_NORM_SCALE) && constant_in_groups(norm, NPU_NORM_BIAS);
	norm->own_parameters = sums && has_data && norm->uniform_parameters && parameters == kept;
	bytes = npu_operand_elements(norm->x) * npu_element_size(norm->x->dtype);
	norm->non_temporal = operands[NPU_NORM_OUT].data != operands[NPU_NORM_X].data &&
			     bytes >= NON_TEMPORAL_BYTES;
	norm->cached = bytes <= (u64)CACHED_BYTES * plan->threads;
	sums = sums && !norm->own_parameters;
	norm->saves = sums && has_data && !norm->given_inv_std;

	if (norm->saves) {
		norm->nr_boxes = init_boxes(norm, kept, parameters);
		init_saved(norm, plan->scratch, kept);
	} else if (sums) {
		operands[NPU_NORM_CENTRE] = operands[NPU_NORM_MEAN];
		operands[NPU_NORM_GAIN] = operands[NPU_NORM_INV_STD];
	}
	if (has_data) {
		first->maps = true;
		first->first_step = NPU_NORM_STATISTICS;
		first->last_step = norm->backward ? NPU_NORM_AVERAGES : NPU_NORM_STATISTICS;
		init_sweep(norm, first, kept, ALL_ROLES & ~(sums ? PARAMETER_ROLES : 0),
			   plan->threads);
	}
	if (sums) {
		second->first_step = NPU_NORM_PARAMETERS;
		second->last_step = NPU_NORM_PARAMETERS;
		init_sweep(norm, second, parameters,
			   ROLE(X) | ROLE(DY) | PARAMETER_ROLES | SAVED_ROLES, plan->threads);
	}
	plan->nr_phases = npu_max(norm->nr_boxes * (first->nr_phases + second->nr_phases), 1);
}

static void find_in_round(const struct npu_norm_plan *norm, u64 index, struct npu_norm_phase *phase)
{
	const struct npu_norm_sweep *sweep = phase->sweep;
	u64 bundles =
		npu_min(sweep->bundles_per_round, sweep->kept.nr_pieces - phase->first_bundle);

	for (phase->step = sweep->first_step; phase->step <= sweep->last_step; phase->step++) {
		u64 waves = step_waves(norm, sweep, phase->step);

		if (index <= waves) {
			phase->action = index < waves ? NPU_NORM_SUM_PART : NPU_NORM_FINISH_STEP;
			phase->nr_tasks = index < waves ? bundles * sweep->nr_tallies : bundles;
			phase->wave = index;
			return;
		}
		index -= waves + 1;
	}
	phase->action = NPU_NORM_MAP_PART;
	phase->nr_tasks = bundles * sweep->nr_parts;
}

void npu_norm_plan_phase(const struct npu_norm_plan *norm, u64 index, struct npu_norm_phase *phase)
{
	const struct npu_norm_sweep *sweep = norm->sweeps;
	u64 per_box = sweep[0].nr_phases + sweep[1].nr_phases;

	*phase = (struct npu_norm_phase){ .action = NPU_NORM_IDLE, .nr_tasks = 1 };
	if (!per_box)
		return;
	phase->box = index / per_box;
	index %= per_box;
	if (index >= sweep->nr_phases) {
		index -= sweep->nr_phases;
		sweep++;
	}
	phase->sweep = sweep;
	if (sweep->bundles_per_task) {
		phase->action = NPU_NORM_WHOLE_BUNDLES;
		phase->nr_tasks = npu_div_up(sweep->kept.nr_pieces, sweep->bundles_per_task);
		return;
	}
	phase->first_bundle = index / sweep->phases_per_round * sweep->bundles_per_round;
	find_in_round(norm, index % sweep->phases_per_round, phase);
}
