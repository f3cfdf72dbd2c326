// SPDX-License-Identifier: MIT
/*
 * NZ weights: their size, packing them, and the two ways in which callers describe them.
 *
 * With k1 and n1 the numbers of tiles along k and n, a plain weight is stored as (n1, k1, k0, n0)
 * and a transposed one as (k1, n1, n0, k0). A descriptor's view is either the (k, n) matrix with
 * the strides that it had before it was packed, or those four dims themselves.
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
	if (dtype != NPU_F16 && dtype != NPU_BF16)
		return front_fail(-EINVAL, "the type must be ACL_FLOAT16 or ACL_BF16");
	if (shape->count < 2 || shape->count > NPU_MAX_RANK)
		return front_fail(-EINVAL, "the shape has %" PRIu64 " dims; it needs 2 to %d",
				  shape->count, NPU_MAX_RANK);
	*elements = 1;
	for (uint64_t i = 0; i < shape->count; i++) {
		uint64_t dim = shape->values[i];

		if (shape->values[i] < 0 ||
		    __builtin_mul_overflow(*elements,
					   i + 2 < shape->count ? dim : tiles(dim) * TILE,
					   elements))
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

/* The leading two of the four dims that an NZ matrix is stored as. */
static void tile_grid(const struct npu_tensor *w, uint64_t grid[2])
{
	grid[0] = tiles(w->dims[w->rank - (w->layout == NPU_NZ ? 1 : 2)]);
	grid[1] = tiles(w->dims[w->rank - (w->layout == NPU_NZ ? 2 : 1)]);
}

/* @w has the strides that it had before it was packed; they tell which way round it is stored. */
static void view_as_nz(struct acl_plan *plan, struct npu_tensor *w, const char *name)
{
	uint64_t k, n, *strides;

	if (!acl_plan_require(plan, w->rank >= 2 && is_16_bit_float(w),
			      "%s is %s of %s, but NZ holds matrices of f16 or bf16", name,
			      acl_shape(w), npu_dtype_name(w->dtype)))
		return;
	k = w->dims[w->rank - 2];
	n = w->dims[w->rank - 1];
	strides = w->strides + w->rank - 2;
	w->layout = strides[0] == n && strides[1] == 1 ? NPU_NZ : NPU_NZ_TRANSPOSED;
	if (!k || !n ||
	    !acl_plan_require(plan, w->layout == NPU_NZ || (strides[0] == 1 && strides[1] == k),
			      "%s is %s, so for NZ its last strides must be (%" PRIu64
			      ", 1) or (1, %" PRIu64 ")",
			      name, acl_shape(w), n, k))
		return;
	for (uint32_t i = 0; i + 2 < w->rank; i++)
		if (acl_plan_require(plan, w->dims[i] == 1 || w->strides[i] % (k * n) == 0,
				     "%s is NZ, so stride %u must step over whole matrices", name,
				     i))
			w->strides[i] = w->strides[i] / (k * n) * tiles(k) * tiles(n) * TILE * TILE;
	acl_plan_measure(plan, w);
}

static void check_storage(struct acl_plan *plan, const aclTensor *mat2, const struct npu_tensor *w)
{
	const uint64_t *stored = mat2->storage_dims + w->rank - 2;
	uint64_t grid[2];

	if (plan->error || mat2->storage_rank != w->rank + 2)
		return;
	tile_grid(w, grid);
	(void)acl_plan_require(plan, stored[0] == grid[0] && stored[1] == grid[1] &&
			       stored[2] == TILE && stored[3] == TILE,
			       "mat2 is %s%s, so its storage must end in (%" PRIu64 ", %" PRIu64
			       ", 16, 16)",
			       acl_shape(w), w->layout == NPU_NZ ? "" : ", transposed", grid[0],
			       grid[1]);
}

aclnnStatus aclnnTransMatmulWeightGetWorkspaceSize(aclTensor *weight, uint64_t *size,
						   aclOpExecutor **executor)
{
	struct npu_tensor plain, packed, copy;
	struct acl_plan plan;
	aclnnStatus status;

	acl_plan_begin(&plan, __func__);
	if (!acl_plan_tensor(&plan, 0, "weight", weight, 0, &plain))
		return acl_plan_end(&plan, size, executor);
	packed = plain;
	packed.flags |= NPU_TENSOR_VIEW;
	view_as_nz(&plan, &packed, "weight");
	copy = acl_plan_virtual(&plan, &plain);
	acl_plan_record(&plan, npu_cmdbuf_copy(plan.cmdbuf, &plain, &copy));
	acl_plan_record(&plan, npu_cmdbuf_copy(plan.cmdbuf, &copy, &packed));
	status = acl_plan_end(&plan, size, executor);
	if (status)
		return status;

	weight->format = ACL_FORMAT_FRACTAL_NZ;
	weight->storage_rank = plain.rank + 2;
	memcpy(weight->storage_dims, plain.dims, sizeof(plain.dims));
	tile_grid(&packed, weight->storage_dims + plain.rank - 2);
	weight->storage_dims[plain.rank] = TILE;
	weight->storage_dims[plain.rank + 1] = TILE;
	return ACLNN_SUCCESS;
}

void acl_nz_from_matrix(struct acl_plan *plan, const aclTensor *mat2, struct npu_tensor *w)
{
	view_as_nz(plan, w, "mat2");
	check_storage(plan, mat2, w);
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

void acl_nz_from_tiles(struct acl_plan *plan, struct npu_tensor *w, uint64_t k, uint64_t n)
{
	static const uint8_t as_given[] = { 0, 1, 2, 3 }, permuted[] = { 1, 0, 3, 2 };
	/* The dims of a square grid fit both forms. It is taken as plain. */
	bool plain = w->dims[0] == tiles(n) && w->dims[1] == tiles(k);
	struct npu_tensor dense = *w;

	if (!acl_plan_require(plan, acl_nz_grid_fits(w, k, n) && w->dims[2] == TILE &&
			      w->dims[3] == TILE,
			      "mat2 is %s, but k = %" PRIu64 " and n = %" PRIu64
			      " need (n1, k1, 16, 16) or (k1, n1, 16, 16), with k1 = %" PRIu64
			      " and n1 = %" PRIu64,
			      acl_shape(w), k, n, tiles(k), tiles(n)))
		return;
	if (is_dense(w, permuted)) {
		/* This is a view of memory that holds the other form, so it needs no copy. */
		plain = !plain;
	} else if (!is_dense(w, as_given)) {
		dense = acl_plan_virtual(plan, w);
		acl_plan_record(plan, npu_cmdbuf_copy(plan->cmdbuf, w, &dense));
	}
	*w = (struct npu_tensor){ .size = sizeof(*w), .flags = NPU_TENSOR_VIEW,
				  .dtype = dense.dtype, .storage = dense.storage, .id = dense.id,
				  .layout = plain ? NPU_NZ : NPU_NZ_TRANSPOSED,
				  .rank = 2, .dims = { k, n } };
}
