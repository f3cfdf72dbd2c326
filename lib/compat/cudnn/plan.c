// SPDX-License-Identifier: MIT
/* From a graph to its execution. There is one engine, with no knobs, so each step only wraps. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

int engine_finalize(struct desc *engine)
{
	int64_t index = desc_integer(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX);

	if (!index)
		return 0;
	return front_fail(-EINVAL, "CUDNN_ATTR_ENGINE_GLOBAL_INDEX is %" PRId64 "; expected 0",
			  index);
}

static const struct program *program_of(const struct desc *config)
{
	const struct desc *engine = desc_child(config, CUDNN_ATTR_ENGINECFG_ENGINE);

	return desc_child(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH)->program;
}

static union value workspace_of(const struct desc *config)
{
	return (union value){ .integer = (int64_t)program_of(config)->workspace_size };
}

int config_finalize(struct desc *config)
{
	return desc_store(config, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, workspace_of(config));
}

int plan_finalize(struct desc *plan)
{
	return desc_store(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
			  workspace_of(desc_child(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)));
}

int heuristics_finalize(struct desc *heuristics)
{
	union value engine, config;
	int ret = -ENOMEM;

	engine.desc = desc_create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
	config.desc = desc_create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
	if (engine.desc && config.desc)
		ret = desc_store(engine.desc, CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
				 *desc_values(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)) ?:
		      desc_store(config.desc, CUDNN_ATTR_ENGINECFG_ENGINE, engine) ?:
		      config_finalize(config.desc) ?:
		      desc_store(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, config);
	desc_put(engine.desc);
	desc_put(config.desc);
	return ret;
}

/* The first position of @id in the pack, or its length. */
static int64_t position_in(const struct desc *pack, int64_t id)
{
	const union value *ids = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
	int64_t count = desc_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS), i = 0;

	while (i < count && ids[i].integer != id)
		i++;
	return i;
}

int pack_finalize(struct desc *pack)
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

static int bind(const struct operand *operand, const struct desc *pack, struct npu_binding *binding)
{
	int64_t at = position_in(pack, operand->id);
	const void *pointer;
	int ret;

	if (at == desc_count(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS))
		return front_fail(-EINVAL, "CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS lacks id %" PRId64,
				  operand->id);
	pointer = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)[at].pointer;
	*binding = (struct npu_binding){ .size = sizeof(*binding), .id = operand->id };
	/* Callers are careless about IS_BY_VALUE, so the pointer decides. */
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
				 pointer,
				 operand->alignment);
	if (ret)
		front_fail(ret, "CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, id %" PRId64 ": %s",
			   operand->id, front_message());
	return ret;
}

static int execute(const struct program *program, const struct desc *pack, cudaStream_t stream)
{
	struct npu_binding *bindings = calloc(program->nr_operands + 1, sizeof(*bindings));
	const union value *workspace = desc_values(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
	struct npu_job job = { .size = sizeof(job), .cmdbuf = program->cmdbuf, .bindings = bindings,
			       .nr_bindings = program->nr_operands,
			       .workspace_size = program->workspace_size };
	int ret = 0;

	if (!bindings)
		return front_fail(-ENOMEM, "out of host memory");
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
		  desc_find("the plan", plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, &found) ?:
		  desc_find("the pack", variantPack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack);

	if (!ret)
		ret = execute(program_of(desc_child(found,
						    CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)),
			      pack, stream);
	return cudnn_status(__func__, ret);
}
