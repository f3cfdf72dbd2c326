// SPDX-License-Identifier: MIT
/* The normalizations. */

#include <inttypes.h>
#include <stdlib.h>

#include "internal.h"

struct acl_norm {
	struct acl_plan plan;
	/* The views of the arguments are on the heap, to spare the caller's stack. */
	struct npu_tensor *views;
	uint32_t taken;
	struct npu_norm op;
};

static void begin(struct acl_norm *n, const char *planner, uint32_t mode, double eps)
{
	acl_plan_begin(&n->plan, planner);
	n->views = malloc(ACL_MAX_TENSORS * sizeof(*n->views));
	if (!n->views)
		n->plan.error = front_out_of_memory();
	n->taken = 0;
	n->op = (struct npu_norm){ .size = sizeof(n->op), .mode = mode, .epsilon = (float)eps };
}

/* Take the next tensor argument. Their order gives the indexes that AclSetTensorAddr() uses. */
static struct npu_tensor *take(struct acl_norm *n, const char *name, const aclTensor *tensor,
			       uint32_t flags)
{
	uint32_t index = n->taken++;

	if (n->plan.error)
		return NULL;
	return acl_plan_tensor(&n->plan, index, name, tensor, flags, &n->views[index]);
}

static void record(struct acl_norm *n)
{
	acl_plan_record(&n->plan, npu_cmdbuf_norm(n->plan.cmdbuf, &n->op));
}

static aclnnStatus end(struct acl_norm *n, uint64_t *size, aclOpExecutor **executor)
{
	free(n->views);
	return acl_plan_end(&n->plan, size, executor);
}

/* Reduce the last @count dims of x, which must be @dims. */
static void reduce_last(struct acl_norm *n, const char *name, const uint64_t *dims, uint64_t count)
{
	const struct npu_tensor *x = n->op.x;
	bool fits = count && count <= x->rank;

	for (uint32_t i = 0; fits && i < count; i++) {
		fits = dims[i] == x->dims[x->rank - count + i];
		n->op.axes |= 1U << (x->rank - count + i);
	}
	(void)acl_plan_require(&n->plan, fits, "%s must be the last dims of x, which is %s", name,
			       acl_shape(x));
}

aclnnStatus aclnnLayerNormGetWorkspaceSize(const aclTensor *x, const aclIntArray *normShape,
					   const aclTensor *weight, const aclTensor *bias,
					   double eps, aclTensor *out, aclTensor *mean,
					   aclTensor *rstd, uint64_t *size,
					   aclOpExecutor **executor)
{
	struct acl_norm n;

	begin(&n, __func__, NPU_NORM_LAYER, eps);
	n.op.x = take(&n, "x", x, 0);
	n.op.scale = take(&n, "weight", weight, ACL_OPTIONAL);
	n.op.bias = take(&n, "bias", bias, ACL_OPTIONAL);
	n.op.y = take(&n, "out", out, 0);
	n.op.mean = take(&n, "mean", mean, ACL_OPTIONAL);
	n.op.inv_std = take(&n, "rstd", rstd, ACL_OPTIONAL);
	if (acl_plan_need(&n.plan, normShape))
		reduce_last(&n, "normShape", (const uint64_t *)normShape->values, normShape->count);
	record(&n);
	return end(&n, size, executor);
}

aclnnStatus aclnnRmsNormGetWorkspaceSize(const aclTensor *x, const aclTensor *gamma, double eps,
					 const aclTensor *y, const aclTensor *rstd, uint64_t *size,
					 aclOpExecutor **executor)
{
	uint32_t ones = 0;
	struct acl_norm n;

	begin(&n, __func__, NPU_NORM_RMS, eps);
	n.op.x = take(&n, "x", x, 0);
	n.op.scale = take(&n, "gamma", gamma, 0);
	n.op.y = take(&n, "y", y, 0);
	n.op.inv_std = take(&n, "rstd", rstd, ACL_OPTIONAL);
	if (!n.plan.error) {
		/* The dims of gamma say what is reduced, except for leading dims of 1. */
		while (ones + 1 < n.op.scale->rank && n.op.scale->dims[ones] == 1)
			ones++;
		reduce_last(&n, "gamma's dims", n.op.scale->dims + ones, n.op.scale->rank - ones);
	}
	record(&n);
	return end(&n, size, executor);
}

aclnnStatus aclnnBatchNormGetWorkspaceSize(const aclTensor *x, const aclTensor *weight,
					   const aclTensor *bias, const aclTensor *runningMean,
					   const aclTensor *runningVar, bool training,
					   double momentum, double eps, aclTensor *out,
					   aclTensor *saveMean, aclTensor *saveInvstd,
					   uint64_t *size, aclOpExecutor **executor)
{
	uint32_t in_training = training ? ACL_OPTIONAL : 0;
	const struct npu_tensor *mean, *inv_std;
	struct acl_norm n;

	begin(&n, __func__, NPU_NORM_BATCH, eps);
	n.op.x = take(&n, "x", x, 0);
	n.op.scale = take(&n, "weight", weight, ACL_OPTIONAL);
	n.op.bias = take(&n, "bias", bias, ACL_OPTIONAL);
	n.op.running_mean = take(&n, "runningMean", runningMean, in_training);
	n.op.running_var = take(&n, "runningVar", runningVar, in_training);
	n.op.y = take(&n, "out", out, 0);
	mean = take(&n, "saveMean", saveMean, ACL_OPTIONAL);
	inv_std = take(&n, "saveInvstd", saveInvstd, ACL_OPTIONAL);
	/* Inference must not write those two: some callers point them at the weight and bias. */
	if (training) {
		n.op.flags = NPU_NORM_TRAINING;
		n.op.factor = (float)momentum;
		n.op.mean = mean;
		n.op.inv_std = inv_std;
		n.op.running_mean_out = n.op.running_mean;
		n.op.running_var_out = n.op.running_var;
	}
	record(&n);
	return end(&n, size, executor);
}

/* The same memory as bytes, which need no alignment: one more dim, of an element's size. */
static struct npu_tensor as_bytes(struct npu_tensor t)
{
	uint64_t size = npu_dtype_size(t.dtype);

	for (uint32_t i = 0; i < t.rank; i++)
		t.strides[i] *= size;
	t.dims[t.rank] = size;
	t.strides[t.rank++] = 1;
	t.dtype = NPU_U8;
	t.flags |= NPU_TENSOR_VIEW;
	return t;
}

/*
 * Callers that ignore the statistics pass tensors that overlap and are unaligned, which libnpu
 * refuses. So the statistics are computed in the workspace, and then copied out as bytes.
 */
static void record_group_norm(struct acl_norm *n, struct npu_tensor *const wanted[2])
{
	const struct npu_tensor **fields[] = { &n->op.mean, &n->op.inv_std };
	/* Group norm has six arguments, so the last two views are free. */
	struct npu_tensor *temporary = &n->views[n->taken];

	for (uint32_t i = 0; i < 2; i++) {
		if (wanted[i] && acl_plan_require(&n->plan, wanted[i]->rank < NPU_MAX_RANK,
						  "the statistics have too many dims")) {
			temporary[i] = acl_plan_virtual(&n->plan, wanted[i]);
			*fields[i] = &temporary[i];
		}
	}
	record(n);
	for (uint32_t i = 0; i < 2 && !n->plan.error; i++) {
		struct npu_tensor from, to;

		if (!wanted[i])
			continue;
		from = as_bytes(temporary[i]);
		to = as_bytes(*wanted[i]);
		acl_plan_record(&n->plan, npu_cmdbuf_copy(n->plan.cmdbuf, &from, &to));
	}
}

aclnnStatus aclnnGroupNormGetWorkspaceSize(const aclTensor *x, const aclTensor *gamma,
					   const aclTensor *beta, int64_t N, int64_t C, int64_t HxW,
					   int64_t groups, double eps, aclTensor *out,
					   aclTensor *mean, aclTensor *rstd, uint64_t *size,
					   aclOpExecutor **executor)
{
	struct npu_tensor *statistics[2];
	uint64_t plane = 1;
	struct acl_norm n;

	begin(&n, __func__, NPU_NORM_GROUP, eps);
	n.op.groups = groups;
	n.op.x = take(&n, "x", x, 0);
	n.op.scale = take(&n, "gamma", gamma, ACL_OPTIONAL);
	n.op.bias = take(&n, "beta", beta, ACL_OPTIONAL);
	n.op.y = take(&n, "out", out, 0);
	statistics[0] = take(&n, "mean", mean, ACL_OPTIONAL);
	statistics[1] = take(&n, "rstd", rstd, ACL_OPTIONAL);
	for (uint32_t i = 2; !n.plan.error && i < n.op.x->rank; i++)
		plane *= n.op.x->dims[i];
	if (acl_plan_require(&n.plan, n.op.x->rank >= 2 && n.op.x->dims[0] == (uint64_t)N &&
			     n.op.x->dims[1] == (uint64_t)C && plane == (uint64_t)HxW,
			     "x is %s, but N is %" PRId64 ", C %" PRId64 " and HxW %" PRId64,
			     acl_shape(n.op.x), N, C, HxW) &&
	    acl_plan_require(&n.plan, groups > 0 && groups <= UINT32_MAX, "groups is %" PRId64,
			     groups))
		record_group_norm(&n, statistics);
	return end(&n, size, executor);
}
