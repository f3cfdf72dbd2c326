// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "elementwise.h"
#include "engine/kernels/wide.h"
#include "npu_cmd.h"

/* Load a patch of one input as f32, times its factor. */
static float *load_floats(struct npu_worker *worker, const struct npu_patch *patch, u32 operand,
			  const struct npu_cmd_scalar *factor)
{
	struct npu_view view = npu_patch_view((const void *)worker->plan->state, patch, operand);
	struct npu_wide_scratch *scratch = worker->scratch;
	float *row = scratch->move.patches[operand - 1];

	npu_move_in(row, &view, patch->cols, patch->rows, &scratch->move);
	if (factor->kind != NPU_SCALAR_DEFAULT)
		npu_row_scale(row, npu_scalar_load(worker->plan, factor, 1),
			      patch->cols * patch->rows);
	return row;
}

static void compute_floats(struct npu_worker *worker, const struct npu_patch *patch,
			   const struct npu_view *out)
{
	const struct npu_cmd_elementwise *cmd = worker->plan->command;
	struct npu_wide_scratch *scratch = worker->scratch;
	float *a = load_floats(worker, patch, 1, &cmd->alpha);
	struct npu_view result = npu_view_dense(a, NPU_DTYPE_F32, patch->cols);
	u64 count = patch->cols * patch->rows;

	if (npu_operand_present(&cmd->b))
		npu_row_combine(cmd->func, a, load_floats(worker, patch, 2, &cmd->beta), count);
	else
		npu_row_apply(cmd->func, a, count);
	if (npu_element_is_float(out->dtype))
		npu_move_out(out, a, patch->cols, patch->rows, &scratch->move);
	else
		npu_convert(out, &result, patch->cols, patch->rows, scratch);
}

static void compute_integers(struct npu_worker *worker, const struct npu_patch *patch,
			     const struct npu_view *out)
{
	const struct npu_cmd_elementwise *cmd = worker->plan->command;
	const struct npu_grid *grid = (const void *)worker->plan->state;
	struct npu_wide_scratch *scratch = worker->scratch;
	u32 nr_inputs = grid->walk.nr_operands - 1;
	/* npu_convert() needs the first patch for itself. */
	u64 *inputs[] = { scratch->patches[1], scratch->patches[0] };
	struct npu_view result = npu_view_dense(inputs[0], NPU_DTYPE_U64, patch->cols);

	for (u32 i = 0; i < nr_inputs; i++) {
		struct npu_view view = npu_patch_view(grid, patch, 1 + i);

		npu_integers_in(inputs[i], &view, patch->cols, patch->rows, scratch);
	}
	npu_integers_apply(cmd->func, npu_element_is_signed(cmd->a.dtype), inputs[0],
			   inputs[nr_inputs - 1], patch->cols * patch->rows);
	if (npu_element_is_integer(out->dtype))
		npu_integers_out(out, inputs[0], patch->cols, patch->rows, scratch);
	else
		npu_convert(out, &result, patch->cols, patch->rows, scratch);
}

void NPU_VEC_NAME(npu_elementwise_task)(struct npu_worker *worker)
{
	const struct npu_grid *grid = (const void *)worker->plan->state;
	struct npu_patch patch;

	npu_for_each_patch(grid, &patch, worker->task) {
		struct npu_view out = npu_patch_view(grid, &patch, 0);

		if (npu_element_is_float(grid->views[1].dtype))
			compute_floats(worker, &patch, &out);
		else
			compute_integers(worker, &patch, &out);
	}
	npu_move_finish(&grid->views[0]);
}
