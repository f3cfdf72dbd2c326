/* SPDX-License-Identifier: MIT */
/* The operators that the provider takes. operator.c has the table. */
#ifndef NPU_ONNX_OPERATOR_H
#define NPU_ONNX_OPERATOR_H

#include "graph.h"

struct onnx_recorder;

enum onnx_types {
	/* The first input is f16, bf16 or f32, and no operand is f64. */
	ONNX_FLOATS,
	/* Also integers and booleans. */
	ONNX_NUMBERS,
	/* Also f64, which the device can move and convert. */
	ONNX_ANY,
};

struct onnx_operator {
	const char *type;
	/* The opsets whose definitions are implemented. A later one may mean something else. */
	int first, last;
	enum onnx_types types;
	void (*record)(struct onnx_recorder *r);
	uint32_t func;
	/* Bit i is set if the elements of input i decide the shape of a result. */
	uint32_t shaping;
	/* Optional: why a node has to be left to the CPU, or NULL. */
	const char *(*refuse)(const struct onnx_node *node);
	/*
	 * Optional: compute the result without the device, as shape arithmetic needs. All inputs
	 * are known integers of at most one dim. Returns false to leave it to @record.
	 */
	bool (*fold)(struct onnx_recorder *r);
};

const struct onnx_operator *onnx_operator_find(const char *type);

/* Why the device cannot run @node, or NULL if it can. */
const char *onnx_node_refusal(const struct onnx_node *node);

/* What the nodes of a layer or RMS norm become. The inputs are x, a scale and a bias. */
extern const struct onnx_operator onnx_fused_layer_norm, onnx_fused_rms_norm;

/* elementwise.c */
void onnx_unary(struct onnx_recorder *r);
void onnx_binary(struct onnx_recorder *r);
void onnx_greater(struct onnx_recorder *r);
void onnx_pow(struct onnx_recorder *r);
void onnx_reciprocal(struct onnx_recorder *r);
void onnx_clip(struct onnx_recorder *r);
void onnx_not(struct onnx_recorder *r);
void onnx_xor(struct onnx_recorder *r);
void onnx_is_nan(struct onnx_recorder *r);
void onnx_where(struct onnx_recorder *r);
void onnx_cast(struct onnx_recorder *r);

/* product.c */
void onnx_matmul(struct onnx_recorder *r);
void onnx_gemm(struct onnx_recorder *r);

/* Whether @t is NULL or broadcasts to the dims of @shape, so that a command can add it. */
bool onnx_fits_into(const struct npu_tensor *t, const struct npu_tensor *shape);

/* A temporary with @x plus @addend, or @x itself if @addend is NULL. */
const struct npu_tensor *onnx_add_to(struct onnx_recorder *r, const struct npu_tensor *x,
				     const struct npu_tensor *addend);

/* spatial.c */
void onnx_conv(struct onnx_recorder *r);
void onnx_conv_transpose(struct onnx_recorder *r);
void onnx_max_pool(struct onnx_recorder *r);
void onnx_average_pool(struct onnx_recorder *r);

/* norm.c */
void onnx_layer_norm(struct onnx_recorder *r);
void onnx_spelled_norm(struct onnx_recorder *r);
void onnx_channel_norm(struct onnx_recorder *r);
void onnx_softmax(struct onnx_recorder *r);

/* reduce.c */
void onnx_reduce(struct onnx_recorder *r);
void onnx_global_pool(struct onnx_recorder *r);
void onnx_argmax(struct onnx_recorder *r);

/* view.c */
void onnx_identity(struct onnx_recorder *r);
void onnx_reshape(struct onnx_recorder *r);
void onnx_flatten(struct onnx_recorder *r);
void onnx_squeeze(struct onnx_recorder *r);
void onnx_unsqueeze(struct onnx_recorder *r);
void onnx_transpose(struct onnx_recorder *r);
void onnx_expand(struct onnx_recorder *r);
void onnx_slice(struct onnx_recorder *r);
void onnx_split(struct onnx_recorder *r);

/* The order of the dims that a Transpose gives to a tensor of @rank. False if it has another. */
bool onnx_permutation(const struct onnx_node *node, uint32_t rank, uint32_t *order);

/* Clamp a Slice's @start to a dim of @extent, and return how many indices it takes. */
uint64_t onnx_slice_range(uint64_t extent, int64_t *start, int64_t end, int64_t step);

/* move.c */
void onnx_concat(struct onnx_recorder *r);
void onnx_tile(struct onnx_recorder *r);
void onnx_gather(struct onnx_recorder *r);
void onnx_pad(struct onnx_recorder *r);
void onnx_range(struct onnx_recorder *r);
void onnx_constant_of_shape(struct onnx_recorder *r);

/* fold.c */
void onnx_shape(struct onnx_recorder *r);
void onnx_size(struct onnx_recorder *r);
bool onnx_fold_elementwise(struct onnx_recorder *r);
bool onnx_fold_where(struct onnx_recorder *r);
bool onnx_fold_cast(struct onnx_recorder *r);
bool onnx_fold_gather(struct onnx_recorder *r);
bool onnx_fold_concat(struct onnx_recorder *r);
bool onnx_fold_slice(struct onnx_recorder *r);
bool onnx_fold_constant_of_shape(struct onnx_recorder *r);

#endif
