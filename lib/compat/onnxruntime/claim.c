// SPDX-License-Identifier: MIT
/*
 * Cutting a graph into partitions. No path may leave a partition and come back to it. So the CPU
 * and the device take turns, the CPU having the even ones, and each node joins the first turn of
 * its side in which its inputs are ready. Each turn of the device is a partition.
 */

#include "operator.h"
#include "partition.h"

/* Returns the last turn. */
static uint32_t assign_turns(const struct onnx_graph *graph, uint32_t *turns,
			     const OrtLogger *logger)
{
	uint32_t last = 0;

	for (uint32_t i = 0; i < graph->nr_nodes; i++) {
		const struct onnx_node *node = &graph->nodes[i];
		const char *refusal = onnx_node_refusal(node);
		uint32_t turn = 0;

		if (refusal)
			onnx_log(logger, "%s is left to the CPU: %s", node->label, refusal);
		for (uint32_t j = 0; j < node->nr_inputs; j++) {
			const struct onnx_value *input = node->inputs[j];

			if (input && input->producer &&
			    turns[input->producer - graph->nodes] > turn)
				turn = turns[input->producer - graph->nodes];
		}
		turns[i] = turn + (turn % 2 != !refusal);
		last = turns[i] > last ? turns[i] : last;
	}
	return last;
}

static int claim_turns(struct onnx_graph *graph, OrtEpGraphSupportInfo *support,
		       const OrtLogger *logger)
{
	static const OrtNodeFusionOptions options = { .ort_version_supported = ONNX_API_VERSION,
						      .drop_constant_initializers = true };
	const OrtNode **group = onnx_arena_array(&graph->arena, graph->nr_nodes, sizeof(void *));
	uint32_t *turns = onnx_arena_array(&graph->arena, graph->nr_nodes, sizeof(*turns));
	uint32_t last, claimed = 0;
	int ret = 0;

	if (!group || !turns)
		return -ENOMEM;
	last = assign_turns(graph, turns, logger);
	for (uint32_t turn = 1; !ret && turn <= last; turn += 2) {
		uint32_t count = 0;

		for (uint32_t i = 0; i < graph->nr_nodes; i++)
			if (turns[i] == turn)
				group[count++] = graph->nodes[i].source;
		claimed += count;
		ret = onnx_check(ort_ep->EpGraphSupportInfo_AddNodesToFuse(support, group, count,
									   &options));
	}
	onnx_log(logger, "nodes on the device: %u of %u; partitions: %u", claimed, graph->nr_nodes,
		 (last + 1) / 2);
	return ret;
}

int onnx_claim(const OrtGraph *source, OrtEpGraphSupportInfo *support, const OrtLogger *logger)
{
	struct onnx_graph graph = {};
	int ret = onnx_graph_load(&graph, source, NULL) ?: claim_turns(&graph, support, logger);

	onnx_arena_free(&graph.arena);
	return ret;
}
