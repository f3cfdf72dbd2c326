// SPDX-License-Identifier: MIT
/*
 * The descriptors between a graph and its execution: heuristics, engine, config and plan. The graph
 * is compiled already and there is one engine with no knobs, so each only refers to the one before.
 */

#include <inttypes.h>

#include "plan.h"

static int engine_finalize(struct desc *engine)
{
	int64_t index = desc_integer(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX);

	if (!index)
		return 0;
	return front_fail(-EINVAL, "CUDNN_ATTR_ENGINE_GLOBAL_INDEX is %" PRId64 "; expected 0",
			  index);
}

static const struct cudnn_program *program_of(const struct desc *config)
{
	const struct desc *engine = desc_child(config, CUDNN_ATTR_ENGINECFG_ENGINE);

	return desc_child(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH)->program;
}

const struct cudnn_program *plan_program(const struct desc *plan)
{
	return program_of(desc_child(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG));
}

static int config_finalize(struct desc *config)
{
	union value size = { .integer = (int64_t)program_of(config)->workspace_size };

	return desc_store(config, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, &size, 1);
}

static int plan_finalize(struct desc *plan)
{
	union value size = { .integer = (int64_t)plan_program(plan)->workspace_size };

	return desc_store(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, &size, 1);
}

/* The result of the heuristics is a single config, of the single engine. */
static int heuristics_finalize(struct desc *heuristics)
{
	union value graph = desc_value(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
	union value engine = { .desc = desc_create(&engine_kind) };
	union value config = { .desc = desc_create(&config_kind) };
	int ret = -ENOMEM;

	if (engine.desc && config.desc)
		ret = desc_store(engine.desc, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, &graph, 1) ?:
		      desc_store(config.desc, CUDNN_ATTR_ENGINECFG_ENGINE, &engine, 1) ?:
		      config_finalize(config.desc) ?:
		      desc_store(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, &config, 1);
	desc_put(engine.desc);
	desc_put(config.desc);
	return ret;
}

static const struct cudnn_attribute heuristics_attributes[] = {
	VALUE(ENGINEHEUR_MODE, HEUR_MODE, REQUIRED, 0),
	CHILD(ENGINEHEUR_OPERATION_GRAPH, &graph_kind, REQUIRED),
	CHILD(ENGINEHEUR_RESULTS, &config_kind, READ_ONLY | LIST),
	VALUE(ENGINEHEUR_SM_COUNT_TARGET, INT32, 0, 0),
	{},
};

const struct kind heuristics_kind = {
	KIND(ENGINEHEUR),
	.attributes = heuristics_attributes,
	.finalize = heuristics_finalize,
};

static const struct cudnn_attribute engine_attributes[] = {
	CHILD(ENGINE_OPERATION_GRAPH, &graph_kind, REQUIRED),
	VALUE(ENGINE_GLOBAL_INDEX, INT64, REQUIRED, 0),
	CHILD(ENGINE_KNOB_INFO, &knob_info_kind, READ_ONLY | LIST),
	VALUE(ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, READ_ONLY | LIST, 0),
	CHILD(ENGINE_LAYOUT_INFO, &layout_info_kind, READ_ONLY | LIST),
	VALUE(ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE, READ_ONLY | LIST, 0),
	VALUE(ENGINE_SM_COUNT_TARGET, INT32, 0, 0),
	{},
};

const struct kind engine_kind = {
	KIND(ENGINE),
	.attributes = engine_attributes,
	.finalize = engine_finalize,
};

static const struct cudnn_attribute config_attributes[] = {
	CHILD(ENGINECFG_ENGINE, &engine_kind, REQUIRED),
	CHILD(ENGINECFG_INTERMEDIATE_INFO, &intermediate_info_kind, READ_ONLY | LIST),
	CHILD(ENGINECFG_KNOB_CHOICES, &knob_choice_kind, LIST | REFUSED),
	VALUE(ENGINECFG_WORKSPACE_SIZE, INT64, READ_ONLY, 0),
	VALUE(ENGINECFG_SHARED_MEMORY_USED, INT32, READ_ONLY, 0),
	{},
};

const struct kind config_kind = {
	KIND(ENGINECFG),
	.attributes = config_attributes,
	.finalize = config_finalize,
};

static const struct cudnn_attribute plan_attributes[] = {
	VALUE(EXECUTION_PLAN_HANDLE, HANDLE, 0, 0),
	CHILD(EXECUTION_PLAN_ENGINE_CONFIG, &config_kind, REQUIRED),
	VALUE(EXECUTION_PLAN_WORKSPACE_SIZE, INT64, READ_ONLY, 0),
	VALUE(EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS, INT64, READ_ONLY | LIST, 0),
	VALUE(EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS, INT64, READ_ONLY | LIST, 0),
	VALUE(EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, LIST | REFUSED, 0),
	{},
};

const struct kind plan_kind = {
	KIND(EXECUTION_PLAN),
	.attributes = plan_attributes,
	.finalize = plan_finalize,
};

/* Callers create descriptors of these kinds for an engine to fill, and ours has nothing to say. */
static const struct cudnn_attribute none[] = {
	{},
};

const struct kind knob_choice_kind = { KIND(KNOB_CHOICE), .attributes = none };
const struct kind knob_info_kind = { KIND(KNOB_INFO), .attributes = none };
const struct kind layout_info_kind = { KIND(LAYOUT_INFO), .attributes = none };
const struct kind intermediate_info_kind = { KIND(INTERMEDIATE_INFO), .attributes = none };
