/* SPDX-License-Identifier: MIT */
#ifndef NPU_CUDNN_INTERNAL_H
#define NPU_CUDNN_INTERNAL_H

#include <stdatomic.h>

#include "cudnn_graph.h"
#include "front.h"

/* The most attributes that one kind of descriptor has. */
#define CUDNN_MAX_ATTRIBUTES 16

enum attribute_flags {
	REQUIRED = 1 << 0,
	READ_ONLY = 1 << 1,
	/* Any number of values, rather than one. */
	LIST = 1 << 2,
	/* Known, but outside the subset: giving it a value is NOT_SUPPORTED. */
	REFUSED = 1 << 3,
	/* A tensor that its operation writes, unless the operation says otherwise. */
	OUTPUT = 1 << 4,
};

struct attribute {
	const char *text;
	cudnnBackendAttributeName_t name;
	cudnnBackendAttributeType_t type;
	uint32_t flags;
	/* For a descriptor, the kind wanted; ANY_OPERATION stands for several. */
	int kind;
	/* What a number is while it is not set. */
	double fallback;
};

#define ANY_OPERATION (-1)

struct desc;
struct recorder;

struct kind {
	const char *text;
	cudnnBackendDescriptorType_t number;
	/* It ends with an empty entry. */
	const struct attribute *attributes;
	/* Called when all required attributes are there. May be NULL. */
	int (*finalize)(struct desc *desc);
	/* Operations only. */
	int (*record)(struct recorder *recorder, const struct desc *desc);
};

/* Whatever the caller's type, a value is kept as one of these. */
union value {
	int64_t integer;
	double real;
	void *pointer;
	struct desc *desc;
};

/* Once it is finalized it never changes, so those that refer to it share it. */
struct desc {
	atomic_uint references;
	const struct kind *kind;
	bool finalized;
	/* By position in the kind's attributes. */
	int64_t counts[CUDNN_MAX_ATTRIBUTES];
	union value *values[CUDNN_MAX_ATTRIBUTES];
	/* Of a finalized graph. */
	struct program *program;
};

/* A non-virtual tensor that a graph uses. */
struct operand {
	int64_t id;
	struct npu_tensor tensor;
	uint64_t bytes;
	uint64_t alignment;
	/* It is one element, which may come from host memory. */
	bool by_value;
};

struct program {
	atomic_uint references;
	struct npu_cmdbuf *cmdbuf;
	uint64_t workspace_size;
	uint32_t nr_operands;
	struct operand operands[];
};

/* One pass over operations. Without a program it only checks them. */
struct recorder {
	struct npu_cmdbuf *cmdbuf;
	struct program *program;
	uint64_t nr_temporaries;
};

/* status.c: the status of an API function, whose name goes in front of the message. */
cudnnStatus_t cudnn_status(const char *function, int result);

/* kinds.c; NULL for a kind outside the subset. */
const struct kind *kind_find(cudnnBackendDescriptorType_t number);

/* descriptor.c. The names given to these belong to the descriptor's kind. */
struct desc *desc_create(cudnnBackendDescriptorType_t kind);
void desc_put(struct desc *desc);
int desc_find(const char *what, const void *handle, int kind, struct desc **desc);
const char *desc_name(const struct desc *desc, cudnnBackendAttributeName_t name);
int64_t desc_count(const struct desc *desc, cudnnBackendAttributeName_t name);
const union value *desc_values(const struct desc *desc, cudnnBackendAttributeName_t name);
int64_t desc_integer(const struct desc *desc, cudnnBackendAttributeName_t name);
double desc_real(const struct desc *desc, cudnnBackendAttributeName_t name);
/* NULL if it is not set. */
struct desc *desc_child(const struct desc *desc, cudnnBackendAttributeName_t name);
/* Set one value, read-only or not. */
int desc_store(struct desc *desc, cudnnBackendAttributeName_t name, union value value);

/* tensor.c */
int tensor_finalize(struct desc *desc);
int tensor_check_compute_type(const struct desc *desc, cudnnBackendAttributeName_t name);

/*
 * Describe the tensor that is attribute @name of @op in @tensor, and point @field at that; or leave
 * @field NULL if there is none. With @scalar it is one element, and may come from the host.
 */
int tensor_take(struct recorder *recorder, const struct desc *op, cudnnBackendAttributeName_t name,
		bool scalar, struct npu_tensor *tensor, const struct npu_tensor **field);

/* Unless @tensor, which is attribute @name, is NULL, it must have the dims of @wanted. */
int tensor_check_dims(const struct desc *op, cudnnBackendAttributeName_t name,
		      const struct npu_tensor *tensor, const struct npu_tensor *wanted);

/* norm.c and math.c */
int norm_record_forward(struct recorder *recorder, const struct desc *op);
int norm_record_backward(struct recorder *recorder, const struct desc *op);
/* Of an attribute that its table calls an output. */
bool norm_forward_writes(const struct desc *op, cudnnBackendAttributeName_t name);
int matmul_finalize_settings(struct desc *desc);
int matmul_record(struct recorder *recorder, const struct desc *op);
int pointwise_finalize_settings(struct desc *desc);
int pointwise_record(struct recorder *recorder, const struct desc *op);

/* graph.c */
int operation_finalize(struct desc *op);
int graph_finalize(struct desc *graph);
void program_put(struct program *program);

/* plan.c */
int engine_finalize(struct desc *engine);
int config_finalize(struct desc *config);
int heuristics_finalize(struct desc *heuristics);
int plan_finalize(struct desc *plan);
int pack_finalize(struct desc *pack);

/* handle.c */
int handle_stream(cudnnHandle_t handle, cudaStream_t *stream);

#endif
