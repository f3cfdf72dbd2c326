// SPDX-License-Identifier: MIT
/* Executors: changing their addresses, and launching them. */

#include <inttypes.h>
#include <stdlib.h>

#include "plan.h"

static int find(const aclOpExecutor *executor, struct acl_executor **found)
{
	*found = front_handle_find(FRONT_EXECUTOR, executor);
	if (*found || !executor)
		return FRONT_NEED(executor);
	return front_fail(-EINVAL, "the executor is destroyed, or was launched and not repeatable");
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor)
{
	struct acl_executor *found;
	int ret = find(executor, &found);

	if (!ret)
		found->repeatable = true;
	return acl_op_status(__func__, ret);
}

void acl_executor_free(struct acl_executor *executor)
{
	if (executor)
		acl_recording_put(executor->recording);
	free(executor);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor)
{
	acl_executor_free(front_handle_take(FRONT_EXECUTOR, executor));
	return ACLNN_SUCCESS;
}

static int set_address(struct acl_executor *executor, size_t index, aclTensor *tensor, void *data)
{
	acl_note_use(tensor);
	for (uint32_t i = 0; i < executor->nr_tensors; i++) {
		if (executor->tensors[i].index == index) {
			executor->tensors[i].data = data;
			tensor->data = data;
			return 0;
		}
	}
	return front_fail(-EINVAL, "%s was given no tensor %zu", executor->op->planner, index);
}

aclnnStatus AclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data)
{
	struct acl_executor *found;

	return acl_op_status(__func__, find(executor, &found) ?: FRONT_NEED(tensor) ?:
			     set_address(found, index, tensor, data));
}

aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor, void *data)
{
	return AclSetTensorAddr(executor, index, tensor, data);
}

int acl_executor_bind(const struct acl_executor *executor, uint32_t i, struct npu_binding *binding)
{
	const struct acl_address *address = &executor->tensors[i];
	uint64_t bytes = executor->recording->bytes[i], end;
	int ret;

	*binding = (struct npu_binding){ .size = sizeof(*binding), .id = address->index };
	if (!bytes)
		return 0;
	if (__builtin_add_overflow(address->offset, bytes, &end))
		end = UINT64_MAX;
	ret = front_locate(address->name, address->data, end, &binding->buffer, &binding->offset);
	binding->offset += address->offset;
	return ret;
}

/* libnpu's refusal of a binding, such as one that overlaps or is unaligned, gives only its id. */
static int name_ids(const struct acl_executor *executor, int result)
{
	for (uint32_t i = 0; result == -EINVAL && i < executor->nr_tensors; i++)
		front_fail(result, "%s%s id %u is %s", front_message(), i ? "," : ";",
			   executor->tensors[i].index, executor->tensors[i].name);
	return result;
}

static int submit(const struct acl_executor *executor, void *workspace, uint64_t size,
		  aclrtStream stream)
{
	const struct acl_recording *recording = executor->recording;
	struct npu_binding *bindings = malloc(executor->nr_tensors * sizeof(*bindings));
	struct npu_job job = { .size = sizeof(job), .cmdbuf = recording->cmdbuf,
			       .bindings = bindings, .nr_bindings = executor->nr_tensors,
			       .workspace_size = recording->workspace_size };
	int ret = bindings ? 0 : front_out_of_memory();

	for (uint32_t i = 0; !ret && i < executor->nr_tensors; i++)
		ret = acl_executor_bind(executor, i, &bindings[i]);
	if (!ret && size < job.workspace_size)
		ret = front_fail(-EINVAL, "the workspace has %" PRIu64 " bytes, but needs %" PRIu64,
				 size, job.workspace_size);
	if (!ret && job.workspace_size)
		ret = front_locate("the workspace", workspace, job.workspace_size, &job.workspace,
				   &job.workspace_offset);
	ret = ret ?: name_ids(executor, front_stream_submit(stream, &job));
	free(bindings);
	return ret;
}

/* A launch that is refused keeps its executor, so that it can be mended or destroyed. */
aclnnStatus acl_launch(const struct acl_operator *op, void *workspace, uint64_t size,
		       aclOpExecutor *handle, aclrtStream stream)
{
	struct acl_executor *executor;
	int ret = find(handle, &executor) ?: acl_need_context();

	if (!ret && executor->op != op)
		ret = front_fail(-EINVAL, "the executor comes from %s", executor->op->planner);
	if (!ret)
		ret = submit(executor, workspace, size, stream);
	if (!ret && !executor->repeatable)
		aclDestroyAclOpExecutor(handle);
	return acl_op_status(op->name, ret);
}
