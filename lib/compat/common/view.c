// SPDX-License-Identifier: MIT
/* Views that the composer owns, on top of those of libnpu. */

#include <inttypes.h>

#include "compose.h"

struct npu_tensor *compose_strided(struct composer *c, const struct npu_tensor *t)
{
	struct npu_tensor *view = compose_keep(c, t);

	compose_call(c, npu_tensor_broadcast(t, t->rank, t->dims, view));
	return c->error ? compose_keep(c, t) : view;
}

const struct npu_tensor *compose_try_reshape(struct composer *c, const struct npu_tensor *t,
					     uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor *view = compose_keep(c, t);
	int ret;

	if (!compose_check_rank(c, rank))
		return compose_failed(c);
	ret = npu_tensor_reshape(t, rank, dims, view);
	if (ret == -EOPNOTSUPP)
		return NULL;
	compose_call(c, ret);
	return compose_result(c, view);
}

const struct npu_tensor *compose_reshape(struct composer *c, const struct npu_tensor *t,
					 uint32_t rank, const uint64_t *dims)
{
	return compose_try_reshape(c, t, rank, dims) ?:
	       compose_try_reshape(c, compose_copy(c, t, NULL), rank, dims);
}

const struct npu_tensor *compose_permute(struct composer *c, const struct npu_tensor *t,
					 const uint32_t *order)
{
	struct npu_tensor *view = compose_keep(c, t);

	compose_call(c, npu_tensor_permute(t, order, view));
	return compose_result(c, view);
}

const struct npu_tensor *compose_move_axis(struct composer *c, const struct npu_tensor *t,
					   int64_t from, int64_t to)
{
	uint32_t source = compose_axis(c, from, t->rank), target = compose_axis(c, to, t->rank);
	uint32_t order[NPU_MAX_RANK], next = 0;

	for (uint32_t i = 0; i < t->rank; i++) {
		next += next == source;
		order[i] = i == target ? source : next++;
	}
	return compose_permute(c, t, order);
}

const struct npu_tensor *compose_slice(struct composer *c, const struct npu_tensor *t, int64_t axis,
				       uint64_t start, uint64_t count, uint64_t step)
{
	uint32_t dim = compose_axis(c, axis, t->rank);
	struct npu_tensor *view = compose_keep(c, t);

	compose_call(c, npu_tensor_slice(t, (int32_t)dim, start, count, step, view));
	return compose_result(c, view);
}

const struct npu_tensor *compose_broadcast(struct composer *c, const struct npu_tensor *t,
					   uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor *view = compose_keep(c, t);

	compose_call(c, npu_tensor_broadcast(t, rank, dims, view));
	return compose_result(c, view);
}

/* A view in which a new dim of @extent and @stride has become dim @dim. */
static struct npu_tensor *insert_dim(struct composer *c, const struct npu_tensor *t, uint32_t dim,
				     uint64_t extent, uint64_t stride)
{
	struct npu_tensor *view;

	compose_check_rank(c, t->rank + 1);
	compose_check(c, t->layout == NPU_ND || dim + 2 <= t->rank, -EOPNOTSUPP,
		      "the matrices of an NZ tensor cannot be given more dims");
	view = compose_strided(c, t);
	if (c->error)
		return view;
	for (uint32_t i = view->rank++; i > dim; i--) {
		view->dims[i] = view->dims[i - 1];
		view->strides[i] = view->strides[i - 1];
	}
	view->dims[dim] = extent;
	view->strides[dim] = stride;
	return view;
}

const struct npu_tensor *compose_unsqueeze(struct composer *c, const struct npu_tensor *t,
					   int64_t axis)
{
	return insert_dim(c, t, compose_axis(c, axis, t->rank + 1), 1, 0);
}

const struct npu_tensor *compose_squeeze(struct composer *c, const struct npu_tensor *t,
					 uint32_t axes)
{
	struct npu_tensor *view = compose_strided(c, t);
	uint32_t rank = 0;

	compose_check(c, t->layout == NPU_ND || !(axes >> (t->rank - 2)), -EOPNOTSUPP,
		      "the matrices of an NZ tensor cannot lose a dim");
	for (uint32_t i = 0; i < view->rank; i++) {
		if (axes & 1U << i) {
			compose_require(c, t->dims[i] == 1, "dim %u of %s is not 1", i,
					compose_shape(t));
			continue;
		}
		view->dims[rank] = view->dims[i];
		view->strides[rank++] = view->strides[i];
	}
	view->rank = rank;
	return compose_result(c, view);
}

const struct npu_tensor *compose_split_axis(struct composer *c, const struct npu_tensor *t,
					    int64_t axis, uint64_t outer)
{
	uint32_t dim = compose_axis(c, axis, t->rank);
	struct npu_tensor *view = compose_strided(c, t);

	compose_check(c, t->layout == NPU_ND || dim + 2 < t->rank, -EOPNOTSUPP,
		      "the matrices of an NZ tensor cannot be split");
	if (!compose_require(c, outer ? t->dims[dim] % outer == 0 : !t->dims[dim],
			     "dim %u of %s cannot be cut into %" PRIu64 " equal parts", dim,
			     compose_shape(t), outer))
		return compose_failed(c);
	view->dims[dim] = outer ? t->dims[dim] / outer : 0;
	return insert_dim(c, view, dim, outer, view->dims[dim] * view->strides[dim]);
}
