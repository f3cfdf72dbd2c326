// SPDX-License-Identifier: MIT
/* Copying a graph from the runtime. */

#include <search.h>

#include "operator.h"

struct onnx_loader {
	struct onnx_graph *graph;
	struct onnx_arena *arena;
	/* A tree of the values, by name. */
	void *names;
	uint32_t room;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct onnx_value *)a)->name, ((const struct onnx_value *)b)->name);
}

/* A value whose type the runtime does not know keeps a dtype of 0. */
static int load_type(struct onnx_value *value)
{
	const OrtTensorTypeAndShapeInfo *tensor = NULL;
	ONNXTensorElementDataType element;
	const OrtTypeInfo *type = NULL;
	size_t rank;
	int ret;

	if (onnx_check(ort->GetValueInfoTypeInfo(value->info, &type)) || !type)
		return 0;
	ret = onnx_check(ort->CastTypeInfoToTensorInfo(type, &tensor));
	if (ret || !tensor)
		return ret;
	ret = onnx_check(ort->GetTensorElementType(tensor, &element)) ?:
	      onnx_check(ort->GetDimensionsCount(tensor, &rank));
	if (ret)
		return ret;
	value->dtype = onnx_dtype(element);
	value->is_boolean = element == ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL;
	value->rank = rank;
	return 0;
}

static int add_value(struct onnx_loader *loader, struct onnx_value *value)
{
	struct onnx_graph *graph = loader->graph;

	if (graph->nr_values == loader->room) {
		struct onnx_value **values;

		loader->room = 2 * loader->room + 16;
		values = onnx_arena_array(loader->arena, loader->room, sizeof(void *));
		if (!values)
			return -ENOMEM;
		for (uint32_t i = 0; i < graph->nr_values; i++)
			values[i] = graph->values[i];
		graph->values = values;
	}
	value->index = graph->nr_values++;
	graph->values[value->index] = value;
	return tsearch(value, &loader->names, compare_names) ? 0 : front_out_of_memory();
}

static int load_value(struct onnx_loader *loader, const OrtValueInfo *info, struct onnx_value **out)
{
	struct onnx_value key = {}, **found, *value;
	int ret = info ? onnx_check(ort->GetValueInfoName(info, &key.name)) : 0;

	if (ret || !key.name || !*key.name)
		return ret;
	found = tfind(&key, &loader->names, compare_names);
	if (found) {
		*out = *found;
		return 0;
	}
	value = onnx_arena_array(loader->arena, 1, sizeof(*value));
	if (!value)
		return -ENOMEM;
	*out = value;
	value->info = info;
	value->name = onnx_arena_print(loader->arena, "%s", key.name);
	if (!value->name)
		return -ENOMEM;
	return add_value(loader, value) ?: load_type(value);
}

/* Load a node's inputs, followed by those that its subgraphs take, or else its outputs. */
static int load_values(struct onnx_loader *loader, const OrtNode *node, bool inputs,
		       struct onnx_value ***values, uint32_t *total)
{
	size_t count = 0, implicit = 0;
	const OrtValueInfo **infos;
	int ret;

	ret = onnx_check((inputs ? ort->Node_GetNumInputs : ort->Node_GetNumOutputs)(node, &count));
	if (!ret && inputs)
		ret = onnx_check(ort->Node_GetNumImplicitInputs(node, &implicit));
	if (ret)
		return ret;
	infos = onnx_arena_array(loader->arena, count + implicit, sizeof(void *));
	*values = onnx_arena_array(loader->arena, count + implicit + ONNX_FUSED_INPUTS,
				   sizeof(void *));
	if (!infos || !*values)
		return -ENOMEM;
	*total = count + implicit;
	ret = onnx_check((inputs ? ort->Node_GetInputs : ort->Node_GetOutputs)(node, infos, count));
	if (!ret && implicit)
		ret = onnx_check(ort->Node_GetImplicitInputs(node, infos + count, implicit));
	for (uint32_t i = 0; !ret && i < *total; i++)
		ret = load_value(loader, infos[i], *values + i);
	return ret;
}

static int load_tensor_attribute(struct onnx_arena *arena, const OrtOpAttr *source,
				 struct onnx_attribute *attribute)
{
	struct npu_tensor shape;
	OrtValue *value = NULL;
	const void *data;
	int ret;

	ret = onnx_check(ort->OpAttr_GetTensorAttributeAsOrtValue(source, &value)) ?:
	      onnx_describe(value, &shape, &data);
	if (!ret) {
		attribute->numbers = onnx_numbers_read(arena, &shape, data);
		ret = attribute->numbers ? 0 : -ENOMEM;
	}
	ort->ReleaseValue(value);
	return ret;
}

static int load_attribute(struct onnx_arena *arena, const OrtOpAttr *source,
			  struct onnx_attribute *attribute)
{
	struct npu_tensor shape = { .dtype = NPU_I64, .rank = 1 };
	OrtOpAttrType type;
	const char *name;
	size_t size = 0;
	char *data;
	int ret;

	ret = onnx_check(ort->OpAttr_GetName(source, &name)) ?:
	      onnx_check(ort->OpAttr_GetType(source, &type));
	if (ret)
		return ret;
	attribute->name = onnx_arena_print(arena, "%s", name);
	if (!attribute->name)
		return -ENOMEM;
	if (type == ORT_OP_ATTR_TENSOR)
		return load_tensor_attribute(arena, source, attribute);
	if (type == ORT_OP_ATTR_FLOAT)
		shape.dtype = NPU_F32;
	else if (type != ORT_OP_ATTR_INT && type != ORT_OP_ATTR_INTS && type != ORT_OP_ATTR_STRING)
		return 0;

	/* Without room the call fails, but it gives the size. */
	ort->ReleaseStatus(ort->ReadOpAttr(source, type, NULL, 0, &size));
	data = onnx_arena_array(arena, size + 1, 1);
	if (!data)
		return -ENOMEM;
	ret = size ? onnx_check(ort->ReadOpAttr(source, type, data, size, &size)) : 0;
	if (ret || type == ORT_OP_ATTR_STRING) {
		attribute->text = data;
		return ret;
	}
	shape.dims[0] = size / npu_dtype_size(shape.dtype);
	attribute->numbers = onnx_numbers_read(arena, &shape, data);
	return attribute->numbers ? 0 : -ENOMEM;
}

static int load_attributes(struct onnx_arena *arena, struct onnx_node *node)
{
	const OrtOpAttr **sources;
	size_t count;
	int ret = onnx_check(ort->Node_GetNumAttributes(node->source, &count));

	if (ret || !count)
		return ret;
	sources = onnx_arena_array(arena, count, sizeof(void *));
	node->attributes = onnx_arena_array(arena, count, sizeof(*node->attributes));
	if (!sources || !node->attributes)
		return -ENOMEM;
	node->nr_attributes = count;
	ret = onnx_check(ort->Node_GetAttributes(node->source, sources, count));
	for (size_t i = 0; !ret && i < count; i++)
		ret = load_attribute(arena, sources[i], &node->attributes[i]);
	return ret;
}

static int load_node(struct onnx_loader *loader, struct onnx_node *node)
{
	const char *name, *type, *domain;
	int ret;

	ret = onnx_check(ort->Node_GetName(node->source, &name)) ?:
	      onnx_check(ort->Node_GetOperatorType(node->source, &type)) ?:
	      onnx_check(ort->Node_GetDomain(node->source, &domain)) ?:
	      onnx_check(ort->Node_GetSinceVersion(node->source, &node->version)) ?:
	      load_values(loader, node->source, true, &node->inputs, &node->nr_inputs) ?:
	      load_values(loader, node->source, false, &node->outputs, &node->nr_outputs);
	if (ret)
		return ret;
	for (uint32_t i = 0; i < node->nr_outputs; i++)
		if (node->outputs[i])
			node->outputs[i]->producer = node;

	/* A node need not have a name, but its outputs do. */
	if (!*name && node->outputs[0])
		name = node->outputs[0]->name;
	node->label = onnx_arena_print(loader->arena, "%s %s", type, name);
	if (!node->label)
		return -ENOMEM;
	node->op = !*domain || !strcmp(domain, "ai.onnx") ? onnx_operator_find(type) : NULL;
	ret = node->op ? load_attributes(loader->arena, node) : 0;
	if (ret || !node->op)
		return ret;
	node->func = node->op->func;
	if (node->func == NPU_GELU && !strcmp(onnx_text(node, "approximate", "none"), "tanh"))
		node->func = NPU_GELU_TANH;
	node->alpha = onnx_float(node, "alpha", 1);
	return 0;
}

static int load_nodes(struct onnx_loader *loader, const OrtGraph *source)
{
	struct onnx_graph *graph = loader->graph;
	const OrtNode **sources;
	size_t count;
	int ret = onnx_check(ort->Graph_GetNumNodes(source, &count));

	if (ret || !count)
		return ret;
	sources = onnx_arena_array(loader->arena, count, sizeof(void *));
	graph->nodes = onnx_arena_array(loader->arena, count, sizeof(*graph->nodes));
	if (!sources || !graph->nodes)
		return -ENOMEM;
	graph->nr_nodes = count;
	ret = onnx_check(ort->Graph_GetNodes(source, sources, count));
	for (size_t i = 0; !ret && i < count; i++) {
		graph->nodes[i].source = sources[i];
		ret = load_node(loader, &graph->nodes[i]);
	}
	return ret;
}

static int load_constant(struct onnx_arena *arena, struct onnx_value *value)
{
	const OrtValue *initializer = NULL;
	int ret = onnx_check(ort->ValueInfo_GetInitializerValue(value->info, &initializer));

	if (ret)
		return ret;
	if (!initializer)
		return front_fail(-EINVAL, "%s is neither an input nor a constant", value->name);
	value->constant = onnx_arena_array(arena, 1, sizeof(*value->constant));
	if (!value->constant)
		return -ENOMEM;
	ret = onnx_describe(initializer, value->constant, &value->data);
	if (ret || compose_elements(value->constant) > ONNX_SMALL)
		return ret;
	value->known = onnx_numbers_read(arena, value->constant, value->data);
	return value->known ? 0 : -ENOMEM;
}

static bool is_input(const struct onnx_graph *graph, const struct onnx_value *value)
{
	for (uint32_t i = 0; i < graph->nr_inputs; i++)
		if (graph->inputs[i] == value)
			return true;
	return false;
}

static int load_interface(struct onnx_loader *loader, const OrtNode *fused)
{
	struct onnx_graph *graph = loader->graph;
	int ret;

	ret = load_values(loader, fused, true, &graph->inputs, &graph->nr_inputs) ?:
	      load_values(loader, fused, false, &graph->outputs, &graph->nr_outputs);
	for (uint32_t i = 0; !ret && i < graph->nr_outputs; i++)
		graph->outputs[i]->output = i + 1;
	for (uint32_t i = 0; !ret && i < graph->nr_values; i++)
		if (!graph->values[i]->producer && !is_input(graph, graph->values[i]))
			ret = load_constant(loader->arena, graph->values[i]);
	return ret;
}

static void keep_value(void *value)
{
}

int onnx_graph_load(struct onnx_graph *graph, const OrtGraph *source, const OrtNode *fused)
{
	struct onnx_loader loader = { .graph = graph, .arena = &graph->arena };
	int ret = load_nodes(&loader, source);

	if (!ret && fused)
		ret = load_interface(&loader, fused);
	tdestroy(loader.names, keep_value);
	return ret;
}

void onnx_graph_count_uses(struct onnx_graph *graph)
{
	for (uint32_t i = 0; i < graph->nr_values; i++) {
		graph->values[i]->uses = !!graph->values[i]->output;
		graph->values[i]->consumer = NULL;
	}
	for (uint32_t i = 0; i < graph->nr_nodes; i++) {
		struct onnx_node *node = &graph->nodes[i];

		for (uint32_t j = 0; node->op && j < node->nr_inputs; j++) {
			if (node->inputs[j]) {
				node->inputs[j]->uses++;
				node->inputs[j]->consumer = node;
			}
		}
	}
}

bool onnx_node_is(const struct onnx_node *node, const char *type)
{
	return node && node->op && !strcmp(node->op->type, type);
}
