// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The reference for softmax. With u = 2^-24, an element may be wrong by one unit in the last place
 * of the output, plus a relative error. That is 32 u for exp, the sum and the division, and for
 * rounding the arguments of exp, in the element and in the sum, 8 u times the row's largest
 * |scale * x| + |mask|.
 */

#include <math.h>

#include "ops/softmax_case.h"

/* In place on @x. The row's elements lie @step apart, before @end. */
static void softmax_row(double *x, const double *mask, double *slack, double scale,
			double empty, uint64_t step, uint64_t end)
{
	double max = -INFINITY, reach = 0, sum = 0;

	for (uint64_t i = 0; i < end; i += step) {
		x[i] = mask[i] == -INFINITY ? -INFINITY : scale * x[i] + mask[i];
		max = fmax(max, x[i]);
		if (isfinite(x[i]))
			reach = fmax(reach, fabs(x[i] - mask[i]) + fabs(mask[i]));
	}
	for (uint64_t i = 0; i < end; i += step) {
		x[i] = x[i] == -INFINITY ? 0 : exp(x[i] - max);
		sum += x[i];
	}
	for (uint64_t i = 0; i < end; i += step) {
		x[i] = sum == 0 ? empty : x[i] / sum;
		slack[i] = x[i] * (32 + 8 * reach) * 0x1p-24;
	}
}

bool softmaxes(struct rig *rig, struct npu_softmax op)
{
	uint64_t count = tensor_count(op.x), inner = tensor_step(op.x, op.axis), span;
	double *want = rig_values(rig, op.x, NULL), *slack = rig_doubles(rig, count);
	double *mask = op.mask ? rig_values(rig, op.mask, op.x) : rig_doubles(rig, count);

	op.size = sizeof(op);
	span = inner * op.x->dims[op.axis];
	for (uint64_t outer = 0; outer < count; outer += span)
		for (uint64_t i = outer; i < outer + inner; i++)
			softmax_row(want + i, mask + i, slack + i, op.scale ? *op.scale : 1,
				    op.flags & NPU_SOFTMAX_EMPTY_IS_NAN ? NAN : 0, inner, span);
	rig_expect(rig, "out", op.out, want, slack);
	return rig_check(rig, npu_cmdbuf_softmax(rig->cmdbuf, &op));
}

bool softmaxes_noise(struct rig *rig, int32_t axis, uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor *x = rig_tensor(rig, NPU_F32, RIG_DENSE, rank, dims);

	rig_randomize(rig, x, -4, 4);
	return softmaxes(rig, (struct npu_softmax){ .axis = axis, .x = x, .out = x });
}
