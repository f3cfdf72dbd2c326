/* SPDX-License-Identifier: MIT */
/* A partition is a part of a model that the device runs as one job. */
#ifndef NPU_ONNX_PARTITION_H
#define NPU_ONNX_PARTITION_H

#include <sys/queue.h>

#include "device.h"
#include "graph.h"

struct onnx_program;

struct onnx_partition {
	/* The runtime calls the partition through this. */
	OrtNodeComputeInfo base;
	struct onnx_graph graph;
	struct onnx_device *device;
	/* The next partition of the same graph. The runtime releases them together. */
	struct onnx_partition *sibling;
	/* Holds the constants of all those partitions, and belongs to the last. */
	struct npu_buffer *weights;
	/* These belong to program.c. The list starts with the program that ran last. */
	struct onnx_program *programs;

	LIST_ENTRY(onnx_partition) keeper;
};

/* Tell the runtime which groups of the nodes of @graph the device takes: claim.c */
int onnx_claim(const OrtGraph *graph, OrtEpGraphSupportInfo *support, const OrtLogger *logger);

/* Release the partition also on failure. */
int onnx_partition_create(const OrtGraph *graph, const OrtNode *fused,
			  struct onnx_partition **partition);
void onnx_partition_release(struct onnx_partition *partition);

/*
 * Move the constants of @first and its siblings to the device. Products take their f32 weights as
 * @weight_dtype. This is in weights.c.
 */
int onnx_store_weights(struct onnx_partition *first, uint32_t weight_dtype);

/* run.c */
int onnx_partition_run(struct onnx_partition *partition, OrtKernelContext *context);

#endif
