/* SPDX-License-Identifier: MIT */
/* Operators that work along one or two dims of a tensor. They follow the rules in compose.h. */
#ifndef NPU_COMPOSE_SEQUENCE_H
#define NPU_COMPOSE_SEQUENCE_H

#include "compose.h"

/* The sum of each element and all before it along @axis, in the type of @out or else of @x. */
const struct npu_tensor *compose_cumsum(struct composer *c, const struct npu_tensor *x,
					int64_t axis, const struct npu_tensor *out);

/* Keep what has column - row >= @diagonal if @upper, or else <= @diagonal. The rest becomes 0. */
const struct npu_tensor *compose_triangle(struct composer *c, const struct npu_tensor *x,
					  bool upper, int64_t diagonal,
					  const struct npu_tensor *out);

/* Move each element @shift places on along @axis, and around the end. The result is a temporary. */
const struct npu_tensor *compose_roll(struct composer *c, const struct npu_tensor *x, int64_t axis,
				      int64_t shift);

/* Mirror @x at both ends of @axis, without repeating the edge. This writes @out in pieces. */
const struct npu_tensor *compose_reflect_pad(struct composer *c, const struct npu_tensor *x,
					     int64_t axis, int64_t before, int64_t after,
					     const struct npu_tensor *out);

/* Make @axis @length long. Element i comes from element i * extent / length, rounded down. */
const struct npu_tensor *compose_stretch(struct composer *c, const struct npu_tensor *x,
					 int64_t axis, uint64_t length,
					 const struct npu_tensor *out);

/* Slice indices[j] of @out along @axis becomes slice j of @x. The other slices are kept. */
const struct npu_tensor *compose_scatter_slices(struct composer *c, const struct npu_tensor *x,
						int64_t axis, const struct npu_tensor *indices,
						const struct npu_tensor *out);

/* The @p-norm over the dims in the mask @axes, in f32. @out is as for compose_reduce(). */
const struct npu_tensor *compose_vector_norm(struct composer *c, const struct npu_tensor *x,
					     double p, uint32_t axes,
					     const struct npu_tensor *out);

/* The logarithm of the softmax along @axis, as an f32 temporary. */
const struct npu_tensor *compose_log_softmax(struct composer *c, const struct npu_tensor *x,
					     int64_t axis);

/*
 * Solve a @ result = b, for an @a of [..., n, n] and a @b of [..., n, m] whose batch dims
 * broadcast. Only the @upper or lower triangle of @a is read, and with @unit its diagonal counts as
 * ones. Each of the n rows takes two commands.
 */
const struct npu_tensor *compose_triangular_solve(struct composer *c, const struct npu_tensor *a,
						  const struct npu_tensor *b, bool upper, bool unit,
						  const struct npu_tensor *out);

#endif
