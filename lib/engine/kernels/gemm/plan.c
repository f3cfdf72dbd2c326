// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Choosing how to compute a product, and cutting it into tasks. */

#include "gemm.h"

#define TILE		NPU_GEMM_TILE
/* If it can be, a unit of outer products is a multiple of the widest kernel. */
#define COL_STEP	64U
/* Where every element may miss the cache, even one strip of a whole segment takes too long. */
#define SCATTERED_SEGMENT 512U
/* With no more columns than this, most lanes of a strip would be idle. */
#define NARROW_COLS	8U
/* With fewer rows than this, making pairs of bf16 costs more than they save. */
#define PAIR_ROWS	9U
/* A running sum and its rounding error. */
#define CARRY_BYTES	8U
/* With a lone worker's scratch, a job then still stays within the limit. */
#define CARRY_MOST	(NPU_LIMIT_SCRATCH - NPU_WORKER_SCRATCH)

/* Costs are in the time of 16 multiply-adds, about a cycle, and are for 16 elements. */
#define COST_DENSE	4U
#define COST_TRANSPOSED	16U
#define COST_SCATTERED	128U
#define COST_ACTIVATION	40U
#define COST_ROW	40U
#define COST_UNIT	400U
/* A task aims at the first. Below the second, sharing the work gains nothing. */
#define COST_TASK	360000U
#define COST_SHARED	24000U

/* For each instruction set: the rows of its microkernel, and its time for a cost of 1. */
static const struct {
	u8 height;
	u8 slowness;
} isas[NPU_NR_ISAS] = {
	[NPU_ISA_GENERIC] = { 2, 12 },
	[NPU_ISA_AVX2] = { 6, 1 },
	[NPU_ISA_AVX512] = { 6, 1 },
	[NPU_ISA_NEON] = { 6, 2 },
};

static bool is_scattered(const struct npu_cmd_tensor *t)
{
	return t->layout == NPU_LAYOUT_ND && npu_operand_stride(t, t->rank - 2U) != 1 &&
	       npu_operand_stride(t, t->rank - 1U) != 1;
}

static u32 segment_depth(const struct npu_gemm_problem *problem)
{
	if (is_scattered(problem->operands[NPU_GEMM_A]) ||
	    is_scattered(problem->operands[NPU_GEMM_B]))
		return SCATTERED_SEGMENT;
	return NPU_GEMM_SEGMENT;
}

static u64 last_dim(const struct npu_gemm_problem *problem, u32 operand)
{
	return problem->operands[operand]->dims[problem->operands[operand]->rank - 1];
}

u64 npu_gemm_work(const struct npu_gemm_problem *problem)
{
	u64 work;

	if (__builtin_mul_overflow(npu_operand_elements(problem->operands[NPU_GEMM_OUT]),
				   npu_max(last_dim(problem, NPU_GEMM_A), 1), &work))
		return ~0ULL;
	return work;
}

/* This is room for the running sums of at least one unit, however the plan turns out. */
u32 npu_gemm_scratch_size(const struct npu_gemm_problem *problem)
{
	u64 count = npu_operand_elements(problem->operands[NPU_GEMM_OUT]);
	u64 n = last_dim(problem, NPU_GEMM_OUT);

	if (!count || last_dim(problem, NPU_GEMM_A) <= segment_depth(problem))
		return 0;
	return npu_min(count / n * npu_round_up(n, TILE) * CARRY_BYTES, CARRY_MOST);
}

static struct npu_gemm_axis strided_axis(u64 step)
{
	return (struct npu_gemm_axis){ .step = step, .tile = step * TILE };
}

static void describe(struct npu_gemm_matrix *matrix, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *t)
{
	u32 row = t->rank - 2U, col = t->rank - 1U;
	u64 size = npu_element_size(t->dtype);

	*matrix = (struct npu_gemm_matrix){
		.data = npu_plan_data(plan, t),
		.dtype = t->dtype,
		.size = size,
		.tiled = t->layout != NPU_LAYOUT_ND,
	};
	if (!matrix->data)
		return;
	if (t->layout == NPU_LAYOUT_NZ) {
		matrix->row = strided_axis(TILE * size);
		matrix->col.step = size;
		matrix->col.tile = npu_round_up(t->dims[row], TILE) * TILE * size;
	} else if (t->layout == NPU_LAYOUT_NZ_T) {
		matrix->col = strided_axis(TILE * size);
		matrix->row.step = size;
		matrix->row.tile = npu_round_up(t->dims[col], TILE) * TILE * size;
	} else {
		matrix->row = strided_axis(npu_operand_stride(t, row) * size);
		matrix->col = strided_axis(npu_operand_stride(t, col) * size);
	}
}

/* Matrices that share one b and follow each other evenly are one taller matrix. */
static void fold_batch(struct npu_gemm *gemm)
{
	const u64 *strides = gemm->batch.strides[0];

	if (gemm->batch.dims[0] == 1 || strides[NPU_GEMM_B])
		return;
	for (u32 i = 0; i < NPU_GEMM_B; i++)
		if (gemm->m > 1 && strides[i] != gemm->matrices[i].row.step * gemm->m)
			return;
	for (u32 i = 0; gemm->m == 1 && i < NPU_GEMM_B; i++)
		gemm->matrices[i].row = strided_axis(strides[i]);
	gemm->m *= gemm->batch.dims[0];
	gemm->batch.count /= gemm->batch.dims[0];
	gemm->batch.dims[0] = 1;
}

/* Compute a tall and narrow product as the transpose of the transposes. */
static void turn_if_narrow(struct npu_gemm *gemm)
{
	struct npu_gemm_matrix *matrices = gemm->matrices, b = matrices[NPU_GEMM_B];
	u64 n = gemm->n;

	/* One strip of plain NZ is an ordinary strided matrix, but NZ_T is not. */
	if (n > NARROW_COLS || gemm->m < TILE || gemm->problem.b_bits ||
	    b.row.tile != TILE * b.row.step)
		return;
	b.tiled = false;
	b.col = strided_axis(b.col.step);
	matrices[NPU_GEMM_B] = matrices[NPU_GEMM_A];
	matrices[NPU_GEMM_A] = b;
	for (u32 i = 0; i < NPU_GEMM_OPERANDS; i++) {
		struct npu_gemm_axis row = matrices[i].row;

		matrices[i].row = matrices[i].col;
		matrices[i].col = row;
	}
	for (u32 dim = 0; dim < gemm->batch.rank; dim++) {
		u64 *strides = gemm->batch.strides[dim], of_a = strides[NPU_GEMM_A];

		strides[NPU_GEMM_A] = strides[NPU_GEMM_B];
		strides[NPU_GEMM_B] = of_a;
	}
	gemm->n = gemm->m;
	gemm->m = n;
}

static enum npu_gemm_method choose_method(const struct npu_gemm *gemm, u32 features)
{
	const struct npu_gemm_matrix *a = &gemm->matrices[NPU_GEMM_A];
	const struct npu_gemm_matrix *b = &gemm->matrices[NPU_GEMM_B];
	u64 bits = gemm->problem.b_bits;

	if (gemm->m <= NPU_GEMM_DOT_ROWS && gemm->k >= TILE && b->row.step == b->size &&
	    (!bits || (gemm->k % NPU_GEMM_GROUP == 0 && gemm->k * bits / 8 >= NPU_GEMM_LINE)))
		return NPU_GEMM_DOTS;
	if ((features & NPU_FEATURE_BF16_DOT) && gemm->m >= PAIR_ROWS &&
	    a->dtype == NPU_DTYPE_BF16 && b->dtype == NPU_DTYPE_BF16 && a->col.step == a->size)
		return NPU_GEMM_PAIRS;
	return NPU_GEMM_OUTER;
}

static u64 row_cost(const struct npu_gemm_matrix *matrix)
{
	if (!matrix->data)
		return 0;
	return matrix->col.step > matrix->size ? COST_SCATTERED : COST_DENSE;
}

/* The cost of reading a or b, which can be done along either dim. */
static u64 factor_cost(const struct npu_gemm_matrix *matrix)
{
	/* Small integers are only read quickly along k. */
	if (!npu_element_is_float(matrix->dtype))
		return matrix->row.step == 1 ? COST_DENSE : COST_SCATTERED;
	if (matrix->col.step == matrix->size || matrix->tiled)
		return COST_DENSE * matrix->size / 2;
	return matrix->row.step == matrix->size ? COST_TRANSPOSED : COST_SCATTERED;
}

/* The size of the fewest equal parts of @total that are multiples of @step, and at most @most. */
static u64 even_part(u64 total, u64 most, u64 step)
{
	u64 parts = npu_div_up(total, npu_max(most / step, 1) * step);

	return npu_round_up(npu_div_up(total, parts), step);
}

/* Pairs of bf16 take half the time and half the room. */
static u64 halved_for_pairs(const struct npu_gemm *gemm, u64 amount)
{
	return gemm->method == NPU_GEMM_PAIRS ? amount / 2 : amount;
}

/* The cost of making 16 elements of a ready for the kernels. */
static u64 a_cost(const struct npu_gemm *gemm)
{
	return npu_gemm_leaves_a(gemm) ? 0 : factor_cost(&gemm->matrices[NPU_GEMM_A]);
}

/* The most rows with which a unit of @cols columns costs no more than @limit. */
static u64 affordable_rows(const struct npu_gemm *gemm, u64 cols, u64 depth, u64 limit)
{
	cols = halved_for_pairs(gemm, npu_min(npu_round_up(gemm->n, TILE), cols));
	return limit / (depth * (a_cost(gemm) + cols) / TILE);
}

/* A unit's rows of a stay in the cache while b streams past them. */
static u32 choose_rows(const struct npu_gemm *gemm, u64 height, u64 depth, u64 limit)
{
	const struct npu_gemm_matrix *b = &gemm->matrices[NPU_GEMM_B];
	/* More rows pay off only if b has to be packed for them, or has many bytes. */
	bool is_cheap = gemm->method == NPU_GEMM_OUTER && b->tiled && b->col.step == sizeof(u16);
	u64 most = is_cheap ? 48 : 96;

	if (gemm->method == NPU_GEMM_PAIRS)
		most *= 2;
	if (!npu_gemm_leaves_a(gemm))
		most = npu_min(most, NPU_GEMM_MAX_A / halved_for_pairs(gemm, depth));
	/* Narrower units are worth it if b is then read only once. */
	if (gemm->m <= npu_min(most, affordable_rows(gemm, COL_STEP / 2, depth, limit)))
		return gemm->m;
	most = npu_min(most, affordable_rows(gemm, COL_STEP, depth, limit));
	return npu_min(even_part(gemm->m, most, height), gemm->m);
}

static void choose_units(struct npu_gemm *gemm, const struct npu_plan *plan)
{
	const struct npu_gemm_matrix *matrices = gemm->matrices;
	u64 depth = npu_round_up(npu_max(npu_min(gemm->k, gemm->segment), 1), TILE);
	u64 budget = COST_TASK / isas[plan->isa].slowness;
	/* A task may run over a little to keep the kernels full. */
	u64 limit = budget + budget / 3;
	u64 rows = choose_rows(gemm, isas[plan->isa].height, depth, limit);
	u64 finish = row_cost(&matrices[NPU_GEMM_OUT]) + row_cost(&matrices[NPU_GEMM_BIAS]) +
		     row_cost(&matrices[NPU_GEMM_RESIDUAL]) +
		     (gemm->problem.activation ? COST_ACTIVATION : 0);
	u64 strip = depth * (halved_for_pairs(gemm, rows) + factor_cost(&matrices[NPU_GEMM_B])) +
		    rows * finish;
	u64 fixed = COST_UNIT + rows * (COST_ROW + depth / TILE * a_cost(gemm));
	u64 step = gemm->method == NPU_GEMM_DOTS ? TILE : COL_STEP;
	u64 strips = npu_div_up(gemm->n, TILE), bands, total, most;

	gemm->unit_rows = rows;
	gemm->row_units = npu_div_up(gemm->m, rows);
	bands = gemm->batch.count * gemm->row_units;

	/* Make the tasks of a small product come out even among the threads. */
	total = npu_min(bands * strips, COST_TASK) * strip + npu_min(bands, COST_TASK) * fixed;
	if (plan->threads > 1) {
		u64 tasks = npu_round_up(npu_div_up(total, budget), 2ULL * plan->threads);

		budget = npu_max(npu_div_up(total, tasks), COST_SHARED);
	}

	most = npu_min(NPU_GEMM_MAX_COLS, NPU_GEMM_MAX_SUMS / rows);
	most = npu_min(most, budget * TILE / strip);
	while (step > TILE && step / TILE * strip > limit)
		step /= 2;
	gemm->unit_cols = npu_min(even_part(gemm->n, most, step), strips * TILE);
	gemm->col_units = npu_div_up(gemm->n, gemm->unit_cols);
	gemm->nr_units = bands * gemm->col_units;
	gemm->task_units = npu_max(budget / (gemm->unit_cols / TILE * strip + fixed), 1);
}

void npu_gemm_plan(struct npu_plan *plan, const struct npu_gemm_problem *problem)
{
	const struct npu_cmd_tensor *out = problem->operands[NPU_GEMM_OUT];
	struct npu_gemm *gemm = (void *)plan->state;

	_Static_assert(sizeof(*gemm) <= sizeof(plan->state), "the state must fit the plan");
	plan->nr_phases = 1;
	gemm->problem = *problem;
	gemm->nr_units = 0;
	gemm->nr_segments = 1;
	gemm->round_units = 0;
	gemm->task_units = 1;
	if (!npu_operand_elements(out))
		return;

	gemm->m = out->dims[out->rank - 2];
	gemm->n = last_dim(problem, NPU_GEMM_OUT);
	gemm->k = last_dim(problem, NPU_GEMM_A);
	for (u32 i = 0; i < NPU_GEMM_OPERANDS; i++)
		describe(&gemm->matrices[i], plan, problem->operands[i]);
	if (problem->b_bits == 4)
		gemm->matrices[NPU_GEMM_B].row.tile /= 2;
	npu_walk_init(&gemm->batch, (1U << (out->rank - 2)) - 1, problem->operands,
		      NPU_GEMM_OPERANDS);
	fold_batch(gemm);
	turn_if_narrow(gemm);

	gemm->segment = segment_depth(problem);
	gemm->method = choose_method(gemm, plan->features);
	choose_units(gemm, plan);
	gemm->round_units = gemm->nr_units;
	if (gemm->k > gemm->segment) {
		u64 fit = npu_gemm_scratch_size(problem) /
			  ((u64)gemm->unit_rows * gemm->unit_cols * CARRY_BYTES);

		gemm->nr_segments = npu_div_up(gemm->k, gemm->segment);
		gemm->round_units = even_part(gemm->nr_units, fit, 1);
		plan->nr_phases = npu_div_up(gemm->nr_units, gemm->round_units) * gemm->nr_segments;
	}
}

u64 npu_gemm_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct npu_gemm *gemm = (const void *)plan->state;
	u64 first;

	return npu_max(npu_div_up(npu_gemm_round(gemm, phase, &first), gemm->task_units), 1);
}
