// SPDX-License-Identifier: MIT
/*
 * The first of an operator's two calls, aclnnXGetWorkspaceSize(), builds a plan.
 *
 * The operator describes each tensor argument with acl_plan_tensor() and records libnpu operations
 * on those views. Every argument is a bound tensor whose id is its index, so its address can change
 * between launches. A plan remembers its first failure and skips the later steps, so an operator
 * need not check each one. acl_plan_end() reports that failure, or turns the plan into an executor.
 */

#include <stdlib.h>
#include <string.h>

#include "internal.h"

void acl_plan_begin(struct acl_plan *plan, const char *planner)
{
	struct npu_device *device;

	*plan = (struct acl_plan){ .planner = planner, .error = front_device(&device) };
	acl_plan_record(plan, npu_cmdbuf_create(device, 0, &plan->cmdbuf));
}

static bool is_plain(aclFormat format)
{
	switch (format) {
	case ACL_FORMAT_UNDEFINED:
	case ACL_FORMAT_ND:
	case ACL_FORMAT_NC:
	case ACL_FORMAT_NCL:
	case ACL_FORMAT_NCHW:
	case ACL_FORMAT_NHWC:
	case ACL_FORMAT_HWCN:
	case ACL_FORMAT_NCDHW:
	case ACL_FORMAT_NDHWC:
		return true;
	default:
		return false;
	}
}

struct npu_tensor *acl_plan_tensor(struct acl_plan *plan, uint32_t index, const char *name,
				   const aclTensor *tensor, uint32_t flags, struct npu_tensor *view)
{
	if (!tensor && !(flags & ACL_OPTIONAL))
		plan->error = plan->error ?: front_fail(-EFAULT, "%s is NULL", name);
	if (!tensor ||
	    !acl_plan_require(plan, tensor->view.dtype, "%s has type %d, which is not supported",
			      name, tensor->type) ||
	    !acl_plan_require(plan, is_plain(tensor->format) ||
			      (tensor->format == ACL_FORMAT_FRACTAL_NZ && (flags & ACL_MAY_BE_NZ)),
			      "%s has format %d, but must be ND", name, tensor->format))
		return NULL;
	*view = tensor->view;
	view->storage = NPU_STORAGE_BOUND;
	view->id = index;
	/* The offset goes in the binding, so that a launch sees which arguments are the same. */
	view->offset = 0;
	plan->arguments[index] = (struct acl_argument){ name, tensor->data, tensor->view.offset,
							0 };
	acl_plan_measure(plan, view);
	return plan->error ? NULL : view;
}

void acl_plan_measure(struct acl_plan *plan, const struct npu_tensor *view)
{
	struct acl_argument *argument = &plan->arguments[view->id];

	if (!plan->error && npu_tensor_bytes(view, &argument->bytes))
		plan->error = front_fail(-EINVAL, "%s: %s", argument->name, npu_error_message());
}

struct npu_tensor acl_plan_virtual(struct acl_plan *plan, const struct npu_tensor *like)
{
	struct npu_tensor t = { .size = sizeof(t), .dtype = like->dtype, .rank = like->rank,
				.storage = NPU_STORAGE_VIRTUAL,
				.id = ACL_MAX_TENSORS + plan->nr_virtual++ };

	memcpy(t.dims, like->dims, sizeof(t.dims));
	return t;
}

int acl_plan_bind(const struct acl_plan *plan, bool planning, struct npu_binding *bindings)
{
	for (uint32_t i = 0; i < ACL_MAX_TENSORS; i++) {
		const struct acl_argument *a = &plan->arguments[i];
		struct npu_binding *binding = &bindings[i];
		uint64_t end;
		int ret;

		*binding = (struct npu_binding){ .size = sizeof(*binding), .id = i };
		if (!a->bytes || (planning && !a->data))
			continue;
		if (__builtin_add_overflow(a->offset, a->bytes, &end))
			end = UINT64_MAX;
		ret = front_locate(a->name, a->data, end, &binding->buffer, &binding->offset);
		if (ret)
			return ret;
		binding->offset += a->offset;
	}
	return 0;
}

aclnnStatus acl_plan_end(struct acl_plan *plan, uint64_t *size, aclOpExecutor **executor)
{
	struct npu_binding bindings[ACL_MAX_TENSORS];
	struct acl_plan *copy = NULL;
	void *handle = NULL;

	if (acl_plan_need(plan, size) && acl_plan_need(plan, executor))
		plan->error = acl_plan_bind(plan, true, bindings);
	acl_plan_record(plan, npu_cmdbuf_finalize(plan->cmdbuf));
	acl_plan_record(plan, npu_cmdbuf_workspace_size(plan->cmdbuf, &plan->workspace_size));
	if (!plan->error) {
		copy = malloc(sizeof(*copy));
		plan->error = front_handle_add(FRONT_EXECUTOR, copy, &handle);
	}
	if (executor)
		*executor = handle;
	if (plan->error) {
		npu_cmdbuf_release(plan->cmdbuf);
		free(copy);
		return acl_op_status(plan->planner, plan->error);
	}
	*copy = *plan;
	*size = plan->workspace_size;
	return ACLNN_SUCCESS;
}
