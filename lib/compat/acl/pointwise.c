// SPDX-License-Identifier: MIT
/* The operators that keep or broadcast a shape, and the pad. */

#include <inttypes.h>

#include "internal.h"

static uint64_t dim_from_end(const struct npu_tensor *t, uint32_t back)
{
	return back <= t->rank ? t->dims[t->rank - back] : 1;
}

/* libnpu would spread the operands over any larger result; aclnn does not. */
static bool require_result_shape(struct acl_plan *plan, const struct npu_tensor *a,
				 const struct npu_tensor *b, const struct npu_tensor *out)
{
	for (uint32_t back = 1; !plan->error && back <= out->rank; back++)
		(void)acl_plan_require(plan, dim_from_end(out, back) == dim_from_end(a, back) ||
				       (b && dim_from_end(out, back) == dim_from_end(b, back)),
				       "out is %s, but self is %s%s%s", acl_shape(out),
				       acl_shape(a),
				       b ? " and other " : "", b ? acl_shape(b) : "");
	return !plan->error;
}

/* Begin an operator with one input and one output; returns whether all is well. */
static bool begin_unary(struct acl_plan *plan, const char *planner, const aclTensor *self,
			const aclTensor *out, struct npu_tensor *x, struct npu_tensor *y)
{
	acl_plan_begin(plan, planner);
	return acl_plan_tensor(plan, 0, "self", self, 0, x) &&
	       acl_plan_tensor(plan, 1, "out", out, 0, y);
}

/* out = func(self) */
static aclnnStatus plan_unary(const char *planner, uint32_t func, const aclTensor *self,
			      const aclTensor *out, uint64_t *size, aclOpExecutor **executor)
{
	struct npu_tensor x, y;
	struct npu_elementwise op = { .size = sizeof(op), .func = func, .a = &x, .out = &y };
	struct acl_plan plan;

	if (begin_unary(&plan, planner, self, out, &x, &y) &&
	    require_result_shape(&plan, &x, NULL, &y))
		acl_plan_record(&plan, npu_cmdbuf_elementwise(plan.cmdbuf, &op));
	return acl_plan_end(&plan, size, executor);
}

/* out = func(self, factor * other) */
static void record_binary(struct acl_plan *plan, uint32_t func, const aclTensor *self,
			  const aclTensor *other, float factor, const aclTensor *out)
{
	struct npu_elementwise op = { .size = sizeof(op), .func = func, .beta = &factor };
	struct npu_tensor a, b, y;

	op.a = acl_plan_tensor(plan, 0, "self", self, 0, &a);
	op.b = acl_plan_tensor(plan, 1, "other", other, 0, &b);
	op.out = acl_plan_tensor(plan, 2, "out", out, 0, &y);
	if (op.a && op.b && op.out && require_result_shape(plan, &a, &b, &y))
		acl_plan_record(plan, npu_cmdbuf_elementwise(plan->cmdbuf, &op));
}

aclnnStatus aclnnAddGetWorkspaceSize(const aclTensor *self, const aclTensor *other,
				     const aclScalar *alpha, aclTensor *out, uint64_t *size,
				     aclOpExecutor **executor)
{
	struct acl_plan plan;

	acl_plan_begin(&plan, __func__);
	if (acl_plan_need(&plan, alpha))
		record_binary(&plan, NPU_ADD, self, other, (float)alpha->value, out);
	return acl_plan_end(&plan, size, executor);
}

aclnnStatus aclnnMulGetWorkspaceSize(const aclTensor *self, const aclTensor *other, aclTensor *out,
				     uint64_t *size, aclOpExecutor **executor)
{
	struct acl_plan plan;

	acl_plan_begin(&plan, __func__);
	record_binary(&plan, NPU_MUL, self, other, 1, out);
	return acl_plan_end(&plan, size, executor);
}

aclnnStatus aclnnGeluGetWorkspaceSize(const aclTensor *self, aclTensor *out, uint64_t *size,
				      aclOpExecutor **executor)
{
	return plan_unary(__func__, NPU_GELU, self, out, size, executor);
}

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor *self, aclDataType type, aclTensor *out,
				      uint64_t *size, aclOpExecutor **executor)
{
	struct npu_tensor x, y;
	struct acl_plan plan;

	if (begin_unary(&plan, __func__, self, out, &x, &y) &&
	    acl_plan_require(&plan, out->type == type, "out has type %d, not %d", out->type,
			     type) &&
	    acl_plan_require(&plan, type != ACL_BOOL || self->type == ACL_BOOL,
			     "a cast to ACL_BOOL is not supported") &&
	    require_result_shape(&plan, &x, NULL, &y))
		acl_plan_record(&plan, npu_cmdbuf_copy(plan.cmdbuf, &x, &y));
	return acl_plan_end(&plan, size, executor);
}

aclnnStatus aclnnSoftmaxGetWorkspaceSize(const aclTensor *self, int64_t dim, aclTensor *out,
					 uint64_t *size, aclOpExecutor **executor)
{
	struct npu_tensor x, y;
	struct npu_softmax op = { .size = sizeof(op), .axis = (int32_t)dim, .x = &x, .out = &y };
	struct acl_plan plan;

	if (!begin_unary(&plan, __func__, self, out, &x, &y))
		return acl_plan_end(&plan, size, executor);
	/* As in PyTorch, a tensor with no dims counts as a vector of one element. */
	if (!x.rank && !y.rank) {
		x.rank = 1;
		x.dims[0] = 1;
		y.rank = 1;
		y.dims[0] = 1;
	}
	if (acl_plan_require(&plan, dim >= -(int64_t)x.rank && dim < x.rank,
			     "dim is %" PRId64 ", but self is %s and out %s", dim,
			     acl_shape(&self->view), acl_shape(&out->view)))
		acl_plan_record(&plan, npu_cmdbuf_softmax(plan.cmdbuf, &op));
	return acl_plan_end(&plan, size, executor);
}

aclnnStatus aclnnConstantPadNdGetWorkspaceSize(const aclTensor *self, const aclIntArray *pad,
					       const aclScalar *value, aclTensor *out,
					       uint64_t *size, aclOpExecutor **executor)
{
	struct npu_tensor x, y;
	struct npu_pad op = { .size = sizeof(op), .src = &x, .dst = &y };
	struct acl_plan plan;

	if (begin_unary(&plan, __func__, self, out, &x, &y) && acl_plan_need(&plan, pad) &&
	    acl_plan_need(&plan, value) &&
	    acl_plan_require(&plan, !value->rounded, "value has more than 53 significant bits") &&
	    acl_plan_require(&plan, pad->count % 2 == 0 && pad->count / 2 <= x.rank,
			     "pad has %" PRIu64
			     " entries; it takes a pair for each of at most %u dims",
			     pad->count, x.rank)) {
		/* The pairs start from the last dim. */
		for (uint64_t i = 0; i < pad->count / 2; i++) {
			op.before[x.rank - 1 - i] = pad->values[2 * i];
			op.after[x.rank - 1 - i] = pad->values[2 * i + 1];
		}
		op.value = value->value;
		acl_plan_record(&plan, npu_cmdbuf_pad(plan.cmdbuf, &op));
	}
	return acl_plan_end(&plan, size, executor);
}
