// SPDX-License-Identifier: MIT
/* Compiling a partition. Shapes are not known yet, so commands are recorded when it runs. */

#include "program.h"

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context,
			       void **state)
{
	*state = info;
	return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state)
{
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context)
{
	return onnx_status(onnx_partition_run(state, context));
}

/* Mark the values on whose elements some shape may depend. */
static void find_shaping_values(struct onnx_graph *graph)
{
	for (uint32_t i = graph->nr_nodes; i--;) {
		const struct onnx_node *node = &graph->nodes[i];
		bool passes_on = false;

		if (!node->op || onnx_node_is(node, "Shape") || onnx_node_is(node, "Size"))
			continue;
		for (uint32_t j = 0; j < node->nr_outputs; j++)
			passes_on |= node->outputs[j] && node->outputs[j]->shapes_results;
		for (uint32_t j = 0; j < node->nr_inputs; j++)
			if (node->inputs[j] &&
			    (passes_on || (j < 32 && node->op->shaping >> j & 1)))
				node->inputs[j]->shapes_results = true;
	}
}

int onnx_partition_create(const OrtGraph *graph, const OrtNode *fused, struct onnx_partition **out)
{
	struct onnx_partition *partition = calloc(1, sizeof(*partition));
	int ret;

	*out = partition;
	if (!partition)
		return front_out_of_memory();
	partition->base = (OrtNodeComputeInfo){ .ort_version_supported = ONNX_API_VERSION,
						.CreateState = create_state, .Compute = compute,
						.ReleaseState = release_state };
	ret = onnx_device_get(&partition->device) ?:
	      onnx_graph_load(&partition->graph, graph, fused);
	if (ret)
		return ret;
	onnx_graph_fuse(&partition->graph);
	find_shaping_values(&partition->graph);
	return 0;
}

void onnx_partition_release(struct onnx_partition *partition)
{
	if (!partition)
		return;
	onnx_programs_forget(partition);
	if (!partition->sibling)
		npu_buffer_release(partition->weights);
	onnx_device_put(partition->device);
	onnx_arena_free(&partition->graph.arena);
	free(partition);
}
