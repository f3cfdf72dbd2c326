// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cutting a matmul into tasks. */

#include "matmul.h"

#define TILE		NPU_MATMUL_TILE
/* If it can be, a unit is a multiple of the widest kernel. */
#define COL_STEP	64U
/* Where every element may miss the cache, even one strip of a whole segment takes too long. */
#define SCATTERED_SEGMENT 512U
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

/* For each instruction set: the rows of its register tile, and its time for a cost of 1. */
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

static u32 segment_depth(const struct npu_cmd_matmul *cmd)
{
	return is_scattered(&cmd->a) || is_scattered(&cmd->b) ? SCATTERED_SEGMENT :
								NPU_MATMUL_SEGMENT;
}

/* Room for the running sums of at least one unit, however the plan turns out. */
u32 npu_matmul_scratch_size(const struct npu_cmd_matmul *cmd)
{
	u64 count = npu_operand_elements(&cmd->out), n = cmd->out.dims[cmd->out.rank - 1];

	if (!count || cmd->a.dims[cmd->a.rank - 1] <= segment_depth(cmd))
		return 0;
	return npu_min(count / n * npu_round_up(n, TILE) * CARRY_BYTES, CARRY_MOST);
}

static struct npu_matmul_axis strided_axis(u64 step)
{
	return (struct npu_matmul_axis){ .step = step, .tile = step * TILE };
}

static void describe(struct npu_matmul_matrix *matrix, const struct npu_plan *plan,
		     const struct npu_cmd_tensor *t)
{
	u32 row = t->rank - 2U, col = t->rank - 1U;
	u64 size = npu_element_size(t->dtype);

	*matrix = (struct npu_matmul_matrix){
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
static void fold_batch(struct npu_matmul_plan *mm)
{
	const u64 *strides = mm->batch.strides[0];

	if (mm->batch.dims[0] == 1 || strides[NPU_MATMUL_B])
		return;
	for (u32 i = 0; i < NPU_MATMUL_B; i++)
		if (mm->m > 1 && strides[i] != mm->matrices[i].row.step * mm->m)
			return;
	for (u32 i = 0; mm->m == 1 && i < NPU_MATMUL_B; i++)
		mm->matrices[i].row = strided_axis(strides[i]);
	mm->m *= mm->batch.dims[0];
	mm->batch.count /= mm->batch.dims[0];
	mm->batch.dims[0] = 1;
}

static u64 row_cost(const struct npu_matmul_matrix *matrix)
{
	if (!matrix->data)
		return 0;
	return matrix->col.step > matrix->size ? COST_SCATTERED : COST_DENSE;
}

/* Of reading a or b, which can be done along either dim. */
static u64 factor_cost(const struct npu_matmul_matrix *matrix)
{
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

/* A unit's rows of a stay in the L2 cache, as f32, while b streams past them. */
static u32 choose_rows(const struct npu_matmul_plan *mm, u64 height, u64 depth, u64 limit)
{
	const struct npu_matmul_matrix *b = &mm->matrices[NPU_MATMUL_B];
	/* More rows pay off only if b has to be packed for them. */
	u64 most = b->tiled && b->col.step == b->size ? 48 : 96;
	u64 row = depth * (factor_cost(&mm->matrices[NPU_MATMUL_A]) + COL_STEP) / TILE;

	most = npu_min(most, npu_min(NPU_MATMUL_MAX_A / depth, limit / row));
	return npu_min(even_part(mm->m, most, height), mm->m);
}

static void choose_units(struct npu_matmul_plan *mm, const struct npu_plan *plan)
{
	const struct npu_cmd_matmul *cmd = plan->command;
	const struct npu_matmul_matrix *matrices = mm->matrices;
	u64 depth = npu_round_up(npu_max(npu_min(mm->k, mm->segment), 1), TILE);
	u64 budget = COST_TASK / isas[plan->isa].slowness;
	/* A task may run over a little to keep the kernels full. */
	u64 limit = budget + budget / 3;
	u64 rows = choose_rows(mm, isas[plan->isa].height, depth, limit);
	u64 finish = row_cost(&matrices[NPU_MATMUL_OUT]) + row_cost(&matrices[NPU_MATMUL_BIAS]) +
		     row_cost(&matrices[NPU_MATMUL_RESIDUAL]) +
		     (cmd->activation ? COST_ACTIVATION : 0);
	u64 strip = depth * (rows + factor_cost(&matrices[NPU_MATMUL_B])) + rows * finish;
	u64 fixed = COST_UNIT +
		    rows * (COST_ROW + depth / TILE * factor_cost(&matrices[NPU_MATMUL_A]));
	u64 strips = npu_div_up(mm->n, TILE), step = COL_STEP, bands, total, most;

	mm->unit_rows = rows;
	mm->row_units = npu_div_up(mm->m, rows);
	bands = mm->batch.count * mm->row_units;

	/* Make the tasks of a small product come out even among the threads. */
	total = npu_min(bands * strips, COST_TASK) * strip + npu_min(bands, COST_TASK) * fixed;
	if (plan->threads > 1) {
		u64 tasks = npu_round_up(npu_div_up(total, budget), 2ULL * plan->threads);

		budget = npu_max(npu_div_up(total, tasks), COST_SHARED);
	}

	most = npu_min(NPU_MATMUL_MAX_COLS, NPU_MATMUL_MAX_SUMS / npu_round_up(rows, 2));
	most = npu_min(most, budget * TILE / strip);
	while (step > TILE && step / TILE * strip > limit)
		step /= 2;
	mm->unit_cols = npu_min(even_part(mm->n, most, step), strips * TILE);
	mm->col_units = npu_div_up(mm->n, mm->unit_cols);
	mm->nr_units = bands * mm->col_units;
	mm->task_units = npu_max(budget / (mm->unit_cols / TILE * strip + fixed), 1);
}

void npu_matmul_make_plan(struct npu_plan *plan)
{
	const struct npu_cmd_matmul *cmd = plan->command;
	const struct npu_cmd_tensor *const operands[NPU_MATMUL_OPERANDS] = {
		[NPU_MATMUL_OUT] = &cmd->out,
		[NPU_MATMUL_A] = &cmd->a,
		[NPU_MATMUL_BIAS] = &cmd->bias,
		[NPU_MATMUL_RESIDUAL] = &cmd->residual,
		[NPU_MATMUL_B] = &cmd->b,
	};
	struct npu_matmul_plan *mm = (void *)plan->state;
	const struct npu_matmul_matrix *b = &mm->matrices[NPU_MATMUL_B];
	u32 rank = cmd->out.rank;

	_Static_assert(sizeof(*mm) <= sizeof(plan->state), "the state must fit the plan");
	plan->nr_phases = 1;
	mm->nr_units = 0;
	mm->nr_segments = 1;
	mm->round_units = 0;
	mm->task_units = 1;
	if (!npu_operand_elements(&cmd->out))
		return;

	mm->m = cmd->out.dims[rank - 2];
	mm->n = cmd->out.dims[rank - 1];
	mm->k = cmd->a.dims[rank - 1];
	for (u32 i = 0; i < NPU_MATMUL_OPERANDS; i++)
		describe(&mm->matrices[i], plan, operands[i]);
	npu_walk_init(&mm->batch, (1U << (rank - 2)) - 1, operands, NPU_MATMUL_OPERANDS);
	fold_batch(mm);

	mm->segment = segment_depth(cmd);
	mm->dot = mm->m <= NPU_MATMUL_DOT_ROWS && mm->k >= TILE && b->row.step == b->size;
	choose_units(mm, plan);
	mm->round_units = mm->nr_units;
	if (mm->k > mm->segment) {
		u64 fit = npu_matmul_scratch_size(cmd) /
			  ((u64)mm->unit_rows * mm->unit_cols * CARRY_BYTES);

		mm->nr_segments = npu_div_up(mm->k, mm->segment);
		mm->round_units = even_part(mm->nr_units, fit, 1);
		plan->nr_phases = npu_div_up(mm->nr_units, mm->round_units) * mm->nr_segments;
	}
}

u64 npu_matmul_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct npu_matmul_plan *mm = npu_matmul_plan(plan);
	u64 first;

	return npu_max(npu_div_up(npu_matmul_round(mm, phase, &first), mm->task_units), 1);
}
