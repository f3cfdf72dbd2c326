// SPDX-License-Identifier: MIT
/*
 * NZ weights: their size, packing them, and the two ways in which callers describe them.
 *
 * With k1 and n1 the numbers of tiles along k and n, a plain weight is stored as (n1, k1, k0, n0)
 * and a transposed one as (k1, n1, n0, k0). A descriptor's view is either the (k, n) matrix with
 * the strides that it had before it was packed, or those four dims themselves.
 *
 * libnpu tiles only 16-bit types. An f32 weight may be labelled NZ too, but stays as it is.
 */

#include <inttypes.h>
#include <string.h>

#include "nz.h"

#define TILE 16

static uint64_t tiles(uint64_t elements)
{
	return (elements + TILE - 1) / TILE;
}

static int weight_size(const aclIntArray *shape, uint32_t dtype, uint64_t *elements)
{
	int ret = FRONT_NEED(shape) ?: FRONT_NEED(elements);

	if (ret)
		return ret;
	acl_note_use(shape);
	if (!compose_is_float(dtype))
		return front_fail(-EINVAL, "the type must be ACL_FLOAT16, ACL_BF16 or ACL_FLOAT");
	if (shape->count < 2 || shape->count > NPU_MAX_RANK)
		return front_fail(-EINVAL, "the shape has %" PRIu64 " dims; it needs 2 to %d",
				  shape->count, NPU_MAX_RANK);
	*elements = 1;
	for (uint64_t i = 0; i < shape->count; i++) {
		bool tiled = i + 2 >= shape->count && dtype != NPU_F32;
		uint64_t dim = shape->values[i];

		if (shape->values[i] < 0 ||
		    __builtin_mul_overflow(*elements, tiled ? tiles(dim) * TILE : dim, elements))
			return front_fail(-EINVAL, "dim %" PRIu64 " is negative or too large", i);
	}
	return 0;
}

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray *shape, uint64_t *elements)
{
	return acl_op_status(__func__, weight_size(shape, NPU_F16, elements));
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *shape, aclDataType type,
					     size_t *elements)
{
	uint64_t count;
	int ret = FRONT_NEED(elements) ?: weight_size(shape, acl_dtype(type), &count);

	if (!ret)
		*elements = count;
	return acl_op_status(__func__, ret);
}

/* @w has the strides that it had before it was packed; they tell which way round it is stored. */
static uint32_t layout_of(const struct npu_tensor *w)
{
	const uint64_t *strides = w->strides + w->rank - 2;

	return strides[0] == w->dims[w->rank - 1] && strides[1] == 1 ? NPU_NZ : NPU_NZ_TRANSPOSED;
}

/* The four dims that each matrix of @w is stored as. */
static void stored_dims(const struct npu_tensor *w, uint64_t dims[4])
{
	bool plain = layout_of(w) == NPU_NZ;

	dims[0] = tiles(w->dims[w->rank - (plain ? 1 : 2)]);
	dims[1] = tiles(w->dims[w->rank - (plain ? 2 : 1)]);
	dims[2] = TILE;
	dims[3] = TILE;
}

/* @matrices is a view of @argument, with the strides that it had before it was packed. */
static const struct npu_tensor *view_as_nz(struct composer *c, const struct npu_tensor *argument,
					   const struct npu_tensor *matrices)
{
	const char *name = acl_operand(argument)->name;
	struct npu_tensor *w = compose_keep(c, matrices);
	uint64_t k, n, *strides;

	if (!compose_require(c, w->rank >= 2 && compose_is_float(w->dtype),
			     "%s is %s of %s, but NZ holds matrices of floats", name,
			     compose_shape(w), npu_dtype_name(w->dtype)))
		return compose_failed(c);
	if (w->dtype == NPU_F32)
		return w;
	k = w->dims[w->rank - 2];
	n = w->dims[w->rank - 1];
	strides = w->strides + w->rank - 2;
	w->layout = layout_of(w);
	if (!k || !n)
		return w;
	compose_require(c, w->layout == NPU_NZ || (strides[0] == 1 && strides[1] == k),
			"%s is %s, so for NZ its last strides must be (%" PRIu64
			", 1) or (1, %" PRIu64 ")", name, compose_shape(w), n, k);
	for (uint32_t i = 0; i + 2 < w->rank; i++)
		if (compose_require(c, w->dims[i] == 1 || w->strides[i] % (k * n) == 0,
				    "%s is NZ, so stride %u must step over whole matrices",
				    name, i))
			w->strides[i] = w->strides[i] / (k * n) * tiles(k) * tiles(n) * TILE * TILE;
	acl_measure(c, argument, w);
	return compose_result(c, w);
}

void acl_nz_pack(struct composer *c, const struct npu_tensor *weight)
{
	const struct npu_tensor *packed = view_as_nz(c, weight, weight);

	if (packed->layout != NPU_ND)
		compose_copy(c, compose_copy(c, weight, NULL), packed);
}

void acl_nz_relabel(aclTensor *weight)
{
	const struct npu_tensor *w = &weight->view;

	weight->format = ACL_FORMAT_FRACTAL_NZ;
	weight->storage_rank = w->rank;
	memcpy(weight->storage_dims, w->dims, sizeof(w->dims));
	if (is_16_bit_float(w)) {
		stored_dims(w, weight->storage_dims + w->rank - 2);
		weight->storage_rank += 2;
	}
}

const struct npu_tensor *acl_nz_from_matrix(struct composer *c, const struct npu_tensor *mat2,
					    const struct npu_tensor *matrices)
{
	const aclTensor *descriptor = &acl_operand(mat2)->tensor;
	const struct npu_tensor *w;
	uint64_t stored[4];

	if (descriptor->format != ACL_FORMAT_FRACTAL_NZ)
		return matrices;
	w = view_as_nz(c, mat2, matrices);
	if (c->error || descriptor->storage_rank != w->rank + 2)
		return w;
	compose_require(c, is_16_bit_float(w),
			"mat2 is f32 and stored as tiles, but an f32 weight is never tiled here");
	stored_dims(matrices, stored);
	compose_require(c, !memcmp(descriptor->storage_dims + w->rank - 2, stored, sizeof(stored)),
			"mat2 is %s%s, so its storage must end in (%" PRIu64 ", %" PRIu64
			", 16, 16)", compose_shape(w), w->layout == NPU_NZ ? "" : ", transposed",
			stored[0], stored[1]);
	return w;
}

bool acl_nz_grid_fits(const struct npu_tensor *w, uint64_t k, uint64_t n)
{
	return (w->dims[0] == tiles(n) && w->dims[1] == tiles(k)) ||
	       (w->dims[0] == tiles(k) && w->dims[1] == tiles(n));
}

/* Whether the four dims of @w are dense when they are taken in @order, outermost first. */
static bool is_dense(const struct npu_tensor *w, const uint8_t order[4])
{
	uint64_t stride = 1;

	for (uint32_t i = 4; i--;) {
		if (w->dims[order[i]] != 1 && w->strides[order[i]] != stride)
			return false;
		stride *= w->dims[order[i]];
	}
	return true;
}

const struct npu_tensor *acl_nz_from_tiles(struct composer *c, const struct npu_tensor *w,
					   uint64_t k, uint64_t n)
{
	static const uint8_t as_given[] = { 0, 1, 2, 3 }, permuted[] = { 1, 0, 3, 2 };
	/* The dims of a square grid fit both forms. It is taken as plain. */
	bool plain = w->dims[0] == tiles(n) && w->dims[1] == tiles(k);
	struct npu_tensor *matrix;

	compose_require(c, acl_nz_grid_fits(w, k, n) && w->dims[2] == TILE && w->dims[3] == TILE,
			"mat2 is %s, but k = %" PRIu64 " and n = %" PRIu64
			" need (n1, k1, 16, 16) or (k1, n1, 16, 16), with k1 = %" PRIu64
			" and n1 = %" PRIu64, compose_shape(w), k, n, tiles(k), tiles(n));
	if (is_dense(w, permuted))
		/* This is a view of memory that holds the other form, so it needs no copy. */
		plain = !plain;
	else if (!is_dense(w, as_given))
		w = compose_copy(c, w, NULL);
	matrix = compose_keep(c, w);
	matrix->flags = NPU_TENSOR_VIEW;
	matrix->layout = plain ? NPU_NZ : NPU_NZ_TRANSPOSED;
	matrix->rank = 2;
	matrix->dims[0] = k;
	matrix->dims[1] = n;
	return compose_result(c, matrix);
}
