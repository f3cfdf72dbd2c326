/* SPDX-License-Identifier: MIT */
/* The provider's own copy of a graph. The runtime's objects die when a callback returns. */
#ifndef NPU_ONNX_GRAPH_H
#define NPU_ONNX_GRAPH_H

#include "arena.h"
#include "compose.h"
#include "ort.h"

/* Tensors of up to this many elements may be shapes, axes and the like. */
#define ONNX_SMALL 64

/* An attribute, or the elements of a tensor that the program knows while it records. */
struct onnx_numbers {
	uint64_t count;
	/* The first element. Operators take only single floats in this way. */
	double real;
	/* All elements, if they are integers. */
	int64_t items[];
};

struct onnx_attribute {
	const char *name;
	/* One of the two, or neither for a kind that no supported operator has. */
	const struct onnx_numbers *numbers;
	const char *text;
};

struct onnx_value {
	const char *name;
	/* Its place among the graph's values. */
	uint32_t index;
	/* 0 if the device has no such type, or if the value is no tensor. */
	uint32_t dtype;
	bool is_boolean;
	/* 0 if it is not known before a run. */
	uint32_t rank;
	struct onnx_node *producer;
	/* How often nodes read it, plus 1 for an output, and the last of those nodes. */
	uint32_t uses;
	struct onnx_node *consumer;
	/* Its place among the outputs, counted from 1, or 0. */
	uint32_t output;
	/* A shape may depend on its elements. */
	bool shapes_results;

	/* The runtime's description, and a constant's elements. Both die when Compile returns. */
	const OrtValueInfo *info;
	const void *data;
	/* A constant's dims, and once the weights are stored, its place on the device. */
	struct npu_tensor *constant;
	/* A small constant's elements. */
	const struct onnx_numbers *known;
};

/* The inputs that a product or a convolution has, or gets when its successors are fused with it. */
enum { ONNX_BIAS = 2, ONNX_RESIDUAL = 3, ONNX_FUSED_INPUTS = 4 };

struct onnx_node {
	/* NULL if the provider has no such operator, or if the node was fused into another. */
	const struct onnx_operator *op;
	/* Such as "MatMul /layer.0/query", for messages. */
	const char *label;
	/* The opset in which the operator got the meaning that it has here. */
	int version;
	/* An absent input or output is NULL. There is room for ONNX_FUSED_INPUTS at least. */
	uint32_t nr_inputs, nr_outputs, nr_attributes;
	struct onnx_value **inputs, **outputs;
	struct onnx_attribute *attributes;

	/* An enum npu_func: that of an elementwise operator, or a fused activation. */
	uint32_t func;
	/* The factor of a product. */
	float alpha;
	/* Of a layer or RMS norm that was spelled out. */
	float epsilon;
	int64_t axis;
	/* The constant right factor or filter, in the layout that the product wants. */
	const struct npu_tensor *weight;

	const OrtNode *source;
};

struct onnx_graph {
	struct onnx_arena arena;
	/* A node comes after those that produce its inputs. */
	struct onnx_node *nodes;
	uint32_t nr_nodes;
	struct onnx_value **values;
	uint32_t nr_values;
	/* In the order in which a run passes them. */
	struct onnx_value **inputs, **outputs;
	uint32_t nr_inputs, nr_outputs;
};

/*
 * Copy @source. If it is a partition, @fused is the node that stands for it, and the graph gets its
 * inputs, outputs and constants too. Free the arena of @graph afterwards, also on failure.
 */
int onnx_graph_load(struct onnx_graph *graph, const OrtGraph *source, const OrtNode *fused);

/* Set the uses and the consumer of each value. */
void onnx_graph_count_uses(struct onnx_graph *graph);

/* Merge the runs of nodes that the device does in one command: fuse.c */
void onnx_graph_fuse(struct onnx_graph *graph);

/* Both return NULL, and set the message, if memory has run out. */
struct onnx_numbers *onnx_numbers_create(struct onnx_arena *arena, uint64_t count);
struct onnx_numbers *onnx_numbers_read(struct onnx_arena *arena, const struct npu_tensor *shape,
				       const void *data);

/* A node's attributes. The first returns NULL for one that is absent. */
const struct onnx_numbers *onnx_attribute(const struct onnx_node *node, const char *name);
int64_t onnx_int(const struct onnx_node *node, const char *name, int64_t otherwise);
float onnx_float(const struct onnx_node *node, const char *name, float otherwise);
const char *onnx_text(const struct onnx_node *node, const char *name, const char *otherwise);

static inline struct onnx_value *onnx_node_input(const struct onnx_node *node, uint32_t index)
{
	return index < node->nr_inputs ? node->inputs[index] : NULL;
}

static inline struct onnx_value *onnx_node_output(const struct onnx_node *node, uint32_t index)
{
	return index < node->nr_outputs ? node->outputs[index] : NULL;
}

/* Whether @node is there, and is the operator called @type. */
bool onnx_node_is(const struct onnx_node *node, const char *type);

#endif
