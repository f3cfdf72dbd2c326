// SPDX-License-Identifier: MIT
/* The normalizations. */

#include <inttypes.h>

#include "operators.h"

static void record(struct composer *c, uint32_t mode, double eps, struct npu_norm *op)
{
	op->size = sizeof(*op);
	op->mode = mode;
	op->epsilon = (float)eps;
	compose_call(c, npu_cmdbuf_norm(c->cmdbuf, op));
}

/* The mask of the last @count dims of @x, which must be @dims. */
static uint32_t last_axes(struct composer *c, const struct npu_tensor *x, const char *name,
			  const uint64_t *dims, uint64_t count)
{
	bool fits = count && count <= x->rank;
	uint32_t axes = 0;

	for (uint32_t i = 0; fits && i < count; i++) {
		fits = dims[i] == x->dims[x->rank - count + i];
		axes |= 1U << (x->rank - count + i);
	}
	compose_require(c, fits, "%s must be the last dims of x, which is %s", name,
			compose_shape(x));
	return axes;
}

void acl_layer_norm(struct composer *c, const struct npu_tensor *x, const aclIntArray *shape,
		    const struct npu_tensor *weight, const struct npu_tensor *bias, double eps,
		    const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *rstd)
{
	struct npu_norm op = { .x = x, .scale = weight, .bias = bias, .y = out, .mean = mean,
			       .inv_std = rstd };

	op.axes = last_axes(c, x, "normShape", (const uint64_t *)shape->values, shape->count);
	record(c, NPU_NORM_LAYER, eps, &op);
}

void acl_rms_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *gamma,
		  double eps, const struct npu_tensor *y, const struct npu_tensor *rstd)
{
	struct npu_norm op = { .x = x, .scale = gamma, .y = y, .inv_std = rstd };
	uint32_t ones = 0;

	/* The dims of gamma say what is reduced, except for leading dims of 1. */
	while (ones + 1 < gamma->rank && gamma->dims[ones] == 1)
		ones++;
	op.axes = last_axes(c, x, "gamma's dims", gamma->dims + ones, gamma->rank - ones);
	record(c, NPU_NORM_RMS, eps, &op);
}

void acl_batch_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *weight,
		    const struct npu_tensor *bias, const struct npu_tensor *running_mean,
		    const struct npu_tensor *running_var, bool training, double momentum,
		    double eps, const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *inv_std)
{
	struct npu_norm op = { .x = x, .scale = weight, .bias = bias, .y = out,
			       .running_mean = running_mean, .running_var = running_var };

	compose_check(c, training || running_mean, -EFAULT, "runningMean is NULL");
	compose_check(c, training || running_var, -EFAULT, "runningVar is NULL");
	/* Inference must not write the saved statistics: some callers aim them at the weights. */
	if (training) {
		op.flags = NPU_NORM_TRAINING;
		op.factor = (float)momentum;
		op.mean = mean;
		op.inv_std = inv_std;
		op.running_mean_out = running_mean;
		op.running_var_out = running_var;
	}
	record(c, NPU_NORM_BATCH, eps, &op);
}

void acl_require_planes(struct composer *c, const struct npu_tensor *x, int64_t n, int64_t channels,
			int64_t plane)
{
	uint64_t elements = 1;

	for (uint32_t i = 2; i < x->rank; i++)
		elements *= x->dims[i];
	compose_require(c, x->rank >= 2 && x->dims[0] == (uint64_t)n &&
			x->dims[1] == (uint64_t)channels && elements == (uint64_t)plane,
			"x is %s, but N is %" PRId64 ", C %" PRId64 " and HxW %" PRId64,
			compose_shape(x), n, channels, plane);
}

/* The same memory as bytes, which need no alignment: one more dim, of an element's size. */
static const struct npu_tensor *as_bytes(struct composer *c, const struct npu_tensor *t)
{
	struct npu_tensor *bytes = compose_keep(c, compose_unsqueeze(c, t, -1));
	uint64_t size = npu_dtype_size(t->dtype);

	if (c->error)
		return bytes;
	for (uint32_t i = 0; i < t->rank; i++)
		bytes->strides[i] *= size;
	bytes->dims[t->rank] = size;
	bytes->strides[t->rank] = 1;
	bytes->dtype = NPU_U8;
	return bytes;
}

/*
 * Callers that ignore the statistics pass tensors that overlap and are unaligned, which libnpu
 * refuses. So the statistics are computed in the workspace, and then copied out as bytes.
 */
void acl_group_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *gamma,
		    const struct npu_tensor *beta, int64_t groups, double eps,
		    const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *rstd)
{
	struct npu_norm op = { .x = x, .scale = gamma, .bias = beta, .y = out, .groups = groups };

	compose_require(c, groups > 0 && groups <= UINT32_MAX, "groups is %" PRId64, groups);
	if (mean)
		op.mean = compose_temporary(c, mean->dtype, mean->rank, mean->dims);
	if (rstd)
		op.inv_std = compose_temporary(c, rstd->dtype, rstd->rank, rstd->dims);
	record(c, NPU_NORM_GROUP, eps, &op);
	if (mean)
		compose_copy(c, as_bytes(c, op.mean), as_bytes(c, mean));
	if (rstd)
		compose_copy(c, as_bytes(c, op.inv_std), as_bytes(c, rstd));
}
