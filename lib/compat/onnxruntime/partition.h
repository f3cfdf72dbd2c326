/* SPDX-License-Identifier: MIT */
/* A partition is a part of a model that the device runs as one job. */
#ifndef NPU_ONNX_PARTITION_H
#define NPU_ONNX_PARTITION_H

#include <pthread.h>

#include "device.h"
#include "graph.h"

struct onnx_program;

struct onnx_partition {
	/* The runtime calls the partition through this. */
	OrtNodeComputeInfo base;
	struct onnx_graph graph;
	struct onnx_device *device;
	/* Holds all the constants. */
	struct npu_buffer *weights;
	/* Guards @programs, which starts with the one that ran last, and their references. */
	pthread_mutex_t lock;
	struct onnx_program *programs;
};

/* Tell the runtime which groups of the nodes of @graph the device takes: claim.c */
int onnx_claim(const OrtGraph *graph, OrtEpGraphSupportInfo *support, const OrtLogger *logger);

/* Products take their f32 weights as @weight_dtype. Release the partition also on failure. */
int onnx_partition_create(const OrtGraph *graph, const OrtNode *fused, uint32_t weight_dtype,
			  struct onnx_partition **partition);
void onnx_partition_release(struct onnx_partition *partition);

/* Move the constants to the device: weights.c */
int onnx_partition_store_weights(struct onnx_partition *partition, uint32_t weight_dtype);

/* run.c */
int onnx_partition_run(struct onnx_partition *partition, OrtKernelContext *context);
void onnx_partition_forget_programs(struct onnx_partition *partition);

#endif
