// SPDX-License-Identifier: MIT
/* Running a plan on the addresses that a variant pack gives for its tensors. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "handle.h"
#include "plan.h"

/* Returns the first position of @id in the pack, or the pack's length if it is not there. */
static int64_t position_in(const struct desc *pack, int64_t id)
{
	const union value *ids = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
	int64_t count = desc_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS), i = 0;

	while (i < count && ids[i].integer != id)
		i++;
	return i;
}

static int pack_finalize(struct desc *pack)
{
	const union value *ids = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
	const union value *pointers = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
	int64_t count = desc_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);

	if (count != desc_count(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS))
		return front_fail(-EINVAL,
				  "CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS: expected %" PRId64
				  ", one for each id",
				  count);
	/* One descriptor may be both the old and the new running statistic, and be listed twice. */
	for (int64_t i = 0; i < count; i++)
		if (pointers[position_in(pack, ids[i].integer)].pointer != pointers[i].pointer)
			return front_fail(CUDNN_STATUS_BAD_PARAM_DUPLICATED_ENTRIES,
					  "CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS has id %" PRId64
					  " twice, with different pointers",
					  ids[i].integer);
	return 0;
}

static const struct cudnn_attribute pack_attributes[] = {
	VALUE(VARIANT_PACK_UNIQUE_IDS, INT64, REQUIRED | LIST, 0),
	VALUE(VARIANT_PACK_DATA_POINTERS, VOID_PTR, REQUIRED | LIST, 0),
	VALUE(VARIANT_PACK_INTERMEDIATES, VOID_PTR, LIST | REFUSED, 0),
	VALUE(VARIANT_PACK_WORKSPACE, VOID_PTR, 0, 0),
	{},
};

const struct kind pack_kind = {
	KIND(VARIANT_PACK),
	.attributes = pack_attributes,
	.finalize = pack_finalize,
};

static int bind(const struct cudnn_operand *operand, const struct desc *pack,
		struct npu_binding *binding)
{
	int64_t at = position_in(pack, operand->id);
	const void *pointer;
	int ret;

	if (at == desc_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS))
		return front_fail(-EINVAL, "CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS lacks id %" PRId64,
				  operand->id);
	pointer = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)[at].pointer;
	*binding = (struct npu_binding){ .size = sizeof(*binding), .id = operand->id };
	/* Callers set IS_BY_VALUE wrongly either way, so the pointer says where a scalar is. */
	if (operand->by_value && pointer && !front_on_device(pointer)) {
		binding->inline_size = operand->bytes;
		memcpy(binding->data, pointer, operand->bytes);
		return 0;
	}
	ret = front_locate("its pointer", pointer, operand->bytes, &binding->buffer,
			   &binding->offset);
	if (!ret && (uintptr_t)pointer % operand->alignment)
		ret = front_fail(CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,
				 "%p lacks the CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT of %" PRIu64,
				 pointer, operand->alignment);
	if (ret)
		front_fail(ret, "CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, id %" PRId64 ": %s",
			   operand->id, front_message());
	return ret;
}

static int execute(const struct cudnn_program *program, const struct desc *pack,
		   cudaStream_t stream)
{
	struct npu_binding *bindings = calloc(program->nr_operands + 1, sizeof(*bindings));
	const union value *workspace = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
	struct npu_job job = { .size = sizeof(job), .cmdbuf = program->cmdbuf, .bindings = bindings,
			       .nr_bindings = program->nr_operands,
			       .workspace_size = program->workspace_size };
	int ret = 0;

	if (!bindings)
		return front_out_of_memory();
	for (uint32_t i = 0; i < program->nr_operands && !ret; i++)
		ret = bind(&program->operands[i], pack, &bindings[i]);
	if (!ret && job.workspace_size)
		ret = front_locate("CUDNN_ATTR_VARIANT_PACK_WORKSPACE",
				   workspace ? workspace->pointer : NULL, job.workspace_size,
				   &job.workspace, &job.workspace_offset);
	if (!ret)
		ret = front_stream_submit(stream, &job);
	free(bindings);
	return ret;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
				  cudnnBackendDescriptor_t variantPack)
{
	struct desc *found, *pack;
	cudaStream_t stream;
	int ret = handle_stream(handle, &stream) ?:
		  desc_find("the plan", plan, &plan_kind, &found) ?:
		  desc_find("the pack", variantPack, &pack_kind, &pack);

	if (!ret)
		ret = execute(plan_program(found), pack, stream);
	return cudnn_status(__func__, ret);
}
