// SPDX-License-Identifier: MIT
/* An executor is a command buffer whose tensors are all bound, and their current addresses. */

#include <inttypes.h>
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

/* When @planning, an argument may still lack its address. */
static int bind(const struct acl_plan *plan, bool planning, struct npu_binding *bindings)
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
	struct acl_plan *kept = NULL;
	void *handle = NULL;

	if (acl_plan_need(plan, size) && acl_plan_need(plan, executor))
		plan->error = bind(plan, true, bindings);
	acl_plan_record(plan, npu_cmdbuf_finalize(plan->cmdbuf));
	acl_plan_record(plan, npu_cmdbuf_workspace_size(plan->cmdbuf, &plan->workspace_size));
	if (!plan->error) {
		kept = malloc(sizeof(*kept));
		plan->error = front_handle_add(FRONT_EXECUTOR, kept, &handle);
	}
	if (executor)
		*executor = handle;
	if (plan->error) {
		npu_cmdbuf_release(plan->cmdbuf);
		free(kept);
		return acl_op_status(plan->planner, plan->error);
	}
	*kept = *plan;
	*size = plan->workspace_size;
	return ACLNN_SUCCESS;
}

static int find(const aclOpExecutor *executor, struct acl_plan **plan)
{
	*plan = front_handle_find(FRONT_EXECUTOR, executor);
	if (*plan || !executor)
		return FRONT_NEED(executor);
	return front_fail(-EINVAL, "the executor is destroyed, or was launched and not repeatable");
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor)
{
	struct acl_plan *plan;
	int ret = find(executor, &plan);

	if (!ret)
		plan->repeatable = true;
	return acl_op_status(__func__, ret);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor)
{
	struct acl_plan *plan = front_handle_take(FRONT_EXECUTOR, executor);

	if (plan)
		npu_cmdbuf_release(plan->cmdbuf);
	free(plan);
	return ACLNN_SUCCESS;
}

aclnnStatus AclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data)
{
	struct acl_plan *plan;
	int ret = find(executor, &plan) ?: FRONT_NEED(tensor);

	if (!ret && (index >= ACL_MAX_TENSORS || !plan->arguments[index].name))
		ret = front_fail(-EINVAL, "%s was given no tensor %zu", plan->planner, index);
	if (!ret) {
		plan->arguments[index].data = data;
		tensor->data = data;
	}
	return acl_op_status(__func__, ret);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data)
{
	return AclSetTensorAddr(executor, index, tensor, data);
}

static int submit(const struct acl_plan *plan, void *workspace, uint64_t size, aclrtStream stream)
{
	struct npu_binding bindings[ACL_MAX_TENSORS];
	struct npu_job job = { .size = sizeof(job), .cmdbuf = plan->cmdbuf, .bindings = bindings,
			       .nr_bindings = ACL_MAX_TENSORS };
	int ret = bind(plan, false, bindings);

	if (!ret && size < plan->workspace_size)
		ret = front_fail(-EINVAL, "the workspace has %" PRIu64 " bytes, but needs %" PRIu64,
				 size, plan->workspace_size);
	if (!ret && plan->workspace_size) {
		job.workspace_size = plan->workspace_size;
		ret = front_locate("the workspace", workspace, job.workspace_size, &job.workspace,
				   &job.workspace_offset);
	}
	return ret ?: front_stream_submit(stream, &job);
}

/* A launch that is refused keeps its executor, so that it can be mended or destroyed. */
static aclnnStatus launch(const char *function, const char *planner, void *workspace, uint64_t size,
			  aclOpExecutor *executor, aclrtStream stream)
{
	struct acl_plan *plan;
	int ret = find(executor, &plan) ?: acl_need_context();

	if (!ret && strcmp(plan->planner, planner))
		ret = front_fail(-EINVAL, "the executor comes from %s", plan->planner);
	if (!ret)
		ret = submit(plan, workspace, size, stream);
	if (!ret && !plan->repeatable)
		aclDestroyAclOpExecutor(executor);
	return acl_op_status(function, ret);
}

#define LAUNCHER(name) \
aclnnStatus aclnn##name(void *workspace, uint64_t size, aclOpExecutor *executor, \
			aclrtStream stream) \
{ \
	return launch(__func__, "aclnn" #name "GetWorkspaceSize", workspace, size, executor, \
		      stream); \
}

LAUNCHER(Add)
LAUNCHER(Addmm)
LAUNCHER(BatchMatMul)
LAUNCHER(BatchNorm)
LAUNCHER(Cast)
LAUNCHER(ConstantPadNd)
LAUNCHER(Gelu)
LAUNCHER(GroupNorm)
LAUNCHER(LayerNorm)
LAUNCHER(Matmul)
LAUNCHER(MatmulWeightNz)
LAUNCHER(Mm)
LAUNCHER(Mul)
LAUNCHER(RmsNorm)
LAUNCHER(Softmax)
LAUNCHER(TransMatmulWeight)
