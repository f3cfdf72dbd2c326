/* SPDX-License-Identifier: MIT */
/*
 * A recorder turns operations into libnpu's commands.
 *
 * Each operation is recorded twice. Finalizing it records it alone into a command buffer that only
 * checks, so that a mistake is reported early. Finalizing a graph records all its operations into
 * the graph's program.
 */
#ifndef NPU_CUDNN_RECORDER_H
#define NPU_CUDNN_RECORDER_H

#include "tensor.h"

struct recorder {
	struct npu_cmdbuf *cmdbuf;
	/* This is NULL while an operation is only checked. */
	struct cudnn_program *program;
	/* The sorted ids of the caller's tensors. Temporaries must not take any of them. */
	const int64_t *ids;
	size_t nr_ids;
	int64_t next_temporary;
};

/* What an operation accepts as one of its tensors. */
enum tensor_use {
	/* FLOAT, HALF or BFLOAT16, with any dims. */
	USE_FLOATS,
	/* One such element or one DOUBLE, which may be in the program's memory. */
	USE_SCALAR,
	/* One INT64, which may be in the program's memory. */
	USE_COUNT,
	/* As USE_FLOATS, or a BOOLEAN mask. That is described as a column of its bytes. */
	USE_FLOATS_OR_MASK,
};

/* Create the recorder's command buffer, with the flags of npu_cmdbuf_create(). */
int recorder_begin(struct recorder *recorder, uint32_t flags);

/* This is the finalize() hook of every kind of operation. */
int recorder_check_operation(struct desc *op);

/*
 * If the attribute @name of @op is set, describe its tensor in @tensor and point @field at that.
 * Otherwise leave both alone.
 */
int recorder_take(struct recorder *recorder, const struct desc *op,
		  cudnnBackendAttributeName_t name, enum tensor_use use, struct npu_tensor *tensor,
		  const struct npu_tensor **field);

/* Make @tensor a new dense virtual tensor. It has the dims of @like, or none if that is NULL. */
void recorder_temporary(struct recorder *recorder, uint32_t dtype, const struct npu_tensor *like,
			struct npu_tensor *tensor);

/* Record out = func(a, b), or out = func(a) if @b is NULL. */
int recorder_apply(struct recorder *recorder, uint32_t func, const struct npu_tensor *a,
		   const struct npu_tensor *b, const struct npu_tensor *out);

/* Compare two int64_t ids, or two structs that start with one, for qsort() and bsearch(). */
int compare_ids(const void *a, const void *b);

#endif
