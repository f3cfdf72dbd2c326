// SPDX-License-Identifier: MIT
/* An executor is a finished plan: a command buffer, and the current addresses of its arguments. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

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
	int ret = acl_plan_bind(plan, false, bindings);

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
aclnnStatus acl_launch(const char *function, const char *planner, void *workspace, uint64_t size,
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
