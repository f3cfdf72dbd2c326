// SPDX-License-Identifier: MIT
/* The matrix products, and NZ weights in all the forms that callers describe them in. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define TILE 16

enum cube_math {
	KEEP_DTYPE,
	ALLOW_FP32_DOWN_PRECISION,
	USE_FP16,
	USE_HF32,
};

static uint64_t tiles(uint64_t elements)
{
	return (elements + TILE - 1) / TILE;
}

static bool is_16_bit_float(const struct npu_tensor *t)
{
	return t->dtype == NPU_F16 || t->dtype == NPU_BF16;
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

/* The arguments of any product. */
struct product {
	struct acl_plan plan;
	struct npu_tensor a, b, out;
	struct npu_matmul op;
};

/* Its tensors have the indexes from @first on. @rank is that of all three, or 0 for any. */
static bool take_product(struct product *p, uint32_t first, const aclTensor *a, const aclTensor *b,
			 const aclTensor *out, int8_t math, uint32_t rank)
{
	p->op = (struct npu_matmul){ .size = sizeof(p->op), .a = &p->a, .b = &p->b,
				     .out = &p->out };
	acl_plan_tensor(&p->plan, first, first ? "mat1" : "self", a, 0, &p->a);
	acl_plan_tensor(&p->plan, first + 1, "mat2", b, ACL_MAY_BE_NZ, &p->b);
	acl_plan_tensor(&p->plan, first + 2, "out", out, 0, &p->out);
	return acl_plan_require(&p->plan, math >= KEEP_DTYPE && math <= USE_HF32,
				"cubeMathType is %d; it must be 0 to 3", math) &&
	       acl_plan_require(&p->plan, !rank || (p->a.rank == rank && p->b.rank == rank &&
						    p->out.rank == rank),
				"the operands are %s and %s, and out is %s; each needs %u dims",
				acl_shape(&p->a), acl_shape(&p->b), acl_shape(&p->out), rank);
}

/* Insert a dim of 1, leaving @behind dims after it. */
static void insert_dim(struct acl_plan *plan, struct npu_tensor *t, uint32_t behind)
{
	uint32_t at;

	if (!acl_plan_require(plan, t->rank >= behind && t->rank < NPU_MAX_RANK,
			      "out is %s, which does not fit the operands", acl_shape(t)))
		return;
	at = t->rank++ - behind;
	memmove(t->dims + at + 1, t->dims + at, behind * sizeof(*t->dims));
	memmove(t->strides + at + 1, t->strides + at, behind * sizeof(*t->strides));
	t->dims[at] = 1;
}

/* libnpu checks this too, but does not know the arguments' names. */
static void record_product(struct product *p)
{
	const struct npu_tensor *a = &p->a, *b = &p->b;

	(void)acl_plan_require(&p->plan, a->rank >= 2 && b->rank >= 2 &&
			       a->dims[a->rank - 1] == b->dims[b->rank - 2],
			       "%s is %s and mat2 is %s; they must be (m, k) and (k, n)",
			       p->plan.arguments[a->id].name, acl_shape(a), acl_shape(b));
	acl_plan_record(&p->plan, npu_cmdbuf_matmul(p->plan.cmdbuf, &p->op));
}

static aclnnStatus end_product(struct product *p, const aclTensor *b, uint64_t *size,
			       aclOpExecutor **executor)
{
	if (!p->plan.error && b->format == ACL_FORMAT_FRACTAL_NZ) {
		view_as_nz(&p->plan, &p->b, "mat2");
		check_storage(&p->plan, b, &p->b);
	}
	record_product(p);
	return acl_plan_end(&p->plan, size, executor);
}

aclnnStatus aclnnMatmulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					aclTensor *out, int8_t cubeMathType, uint64_t *size,
					aclOpExecutor **executor)
{
	struct product p;

	acl_plan_begin(&p.plan, __func__);
	/* A vector is a column on the right and a row on the left, and out lacks that dim. */
	if (take_product(&p, 0, self, mat2, out, cubeMathType, 0) && p.b.rank == 1) {
		insert_dim(&p.plan, &p.b, 0);
		insert_dim(&p.plan, &p.out, 0);
	}
	if (!p.plan.error && p.a.rank == 1) {
		insert_dim(&p.plan, &p.a, 1);
		insert_dim(&p.plan, &p.out, 1);
	}
	return end_product(&p, mat2, size, executor);
}

aclnnStatus aclnnMmGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2, aclTensor *out,
				    int8_t cubeMathType, uint64_t *size, aclOpExecutor **executor)
{
	struct product p;

	acl_plan_begin(&p.plan, __func__);
	take_product(&p, 0, self, mat2, out, cubeMathType, 2);
	return end_product(&p, mat2, size, executor);
}

aclnnStatus aclnnBatchMatMulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					     aclTensor *out, int8_t cubeMathType, uint64_t *size,
					     aclOpExecutor **executor)
{
	struct product p;

	acl_plan_begin(&p.plan, __func__);
	take_product(&p, 0, self, mat2, out, cubeMathType, 3);
	return end_product(&p, mat2, size, executor);
}

aclnnStatus aclnnAddmmGetWorkspaceSize(const aclTensor *self, const aclTensor *mat1,
				       const aclTensor *mat2, const aclScalar *beta,
				       const aclScalar *alpha, aclTensor *out, int8_t cubeMathType,
				       uint64_t *size, aclOpExecutor **executor)
{
	struct npu_tensor addend;
	struct product p;
	float factors[2];

	acl_plan_begin(&p.plan, __func__);
	acl_plan_tensor(&p.plan, 0, "self", self, 0, &addend);
	if (take_product(&p, 1, mat1, mat2, out, cubeMathType, 2) &&
	    acl_plan_need(&p.plan, alpha) && acl_plan_need(&p.plan, beta)) {
		factors[0] = (float)alpha->value;
		factors[1] = (float)beta->value;
		p.op.alpha = &factors[0];
		p.op.beta = &factors[1];
		p.op.residual = &addend;
	}
	return end_product(&p, mat2, size, executor);
}

/* The view is the tiles themselves: k comes from self and n from out. A square grid is plain. */
static void view_tiles_as_nz(struct product *p)
{
	uint64_t k = p->a.dims[1], n = p->out.dims[1], stride = 1;
	struct npu_tensor w = p->b;
	const uint64_t *d = p->b.dims;
	bool plain = d[0] == tiles(n) && d[1] == tiles(k), dense = true;

	if (!acl_plan_require(&p->plan, (plain || (d[0] == tiles(k) && d[1] == tiles(n))) &&
			      d[2] == TILE && d[3] == TILE,
			      "mat2 is %s, but k = %" PRIu64 " and n = %" PRIu64
			      " need (n1, k1, 16, 16) or (k1, n1, 16, 16), with k1 = %" PRIu64
			      " and n1 = %" PRIu64,
			      acl_shape(&w), k, n, tiles(k), tiles(n)))
		return;
	for (uint32_t i = 4; i--; stride *= d[i])
		dense &= d[i] == 1 || w.strides[i] == stride;
	if (!dense) {
		w = acl_plan_virtual(&p->plan, &p->b);
		acl_plan_record(&p->plan, npu_cmdbuf_copy(p->plan.cmdbuf, &p->b, &w));
	}
	p->b = (struct npu_tensor){ .size = sizeof(w), .flags = NPU_TENSOR_VIEW, .dtype = w.dtype,
				    .layout = plain ? NPU_NZ : NPU_NZ_TRANSPOSED,
				    .storage = w.storage, .id = w.id, .rank = 2, .dims = { k, n } };
}

/* What the vendor's page rules out, and real callers do all the same. */
static void check_strictly(struct product *p, const aclTensor *mat2, int8_t math)
{
	const char *setting = getenv("NPU_ACL_STRICT");

	if (!setting || !*setting || !strcmp(setting, "0"))
		return;
	(void)(acl_plan_require(&p->plan, !strcmp(setting, "1"),
				"NPU_ACL_STRICT is \"%s\"; it must be 0 or 1", setting) &&
	       acl_plan_require(&p->plan, math == KEEP_DTYPE ||
				(math == USE_FP16 && p->a.dtype == NPU_F16),
				"NPU_ACL_STRICT: cubeMathType %d is not supported for %s", math,
				npu_dtype_name(p->a.dtype)) &&
	       acl_plan_require(&p->plan, mat2->view.rank == 4 || mat2->storage_rank == 4,
				"NPU_ACL_STRICT: neither mat2's view nor its storage has 4 dims") &&
	       acl_plan_require(&p->plan, p->b.layout == NPU_NZ || mat2->view.rank == 4 ||
				(p->b.dims[0] != 1 && p->b.dims[1] != 1),
				"NPU_ACL_STRICT: mat2 is transposed, with k = 1 or n = 1"));
}

aclnnStatus aclnnMatmulWeightNzGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
						aclTensor *out, int8_t cubeMathType, uint64_t *size,
						aclOpExecutor **executor)
{
	struct product p;

	acl_plan_begin(&p.plan, __func__);
	if (take_product(&p, 0, self, mat2, out, cubeMathType, 0) &&
	    acl_plan_require(&p.plan, is_16_bit_float(&p.a) && p.b.dtype == p.a.dtype &&
			     p.out.dtype == p.a.dtype,
			     "self is %s, mat2 %s and out %s; all must be f16, or all bf16",
			     npu_dtype_name(p.a.dtype), npu_dtype_name(p.b.dtype),
			     npu_dtype_name(p.out.dtype)) &&
	    acl_plan_require(&p.plan, p.a.rank == 2 && p.out.rank == 2,
			     "self is %s and out is %s; each needs 2 dims", acl_shape(&p.a),
			     acl_shape(&p.out)) &&
	    acl_plan_require(&p.plan, self->format == ACL_FORMAT_ND && out->format == ACL_FORMAT_ND,
			     "self has format %d and out %d; both must be ND", self->format,
			     out->format) &&
	    acl_plan_require(&p.plan, mat2->format == ACL_FORMAT_FRACTAL_NZ,
			     "mat2 has format %d, not NZ: convert it with aclnnTransMatmulWeight",
			     mat2->format) &&
	    acl_plan_require(&p.plan, p.b.rank == 2 || p.b.rank == 4,
			     "mat2 is %s; it needs 4 dims, or 2 as a view of them",
			     acl_shape(&p.b))) {
		if (p.b.rank == 4) {
			view_tiles_as_nz(&p);
		} else {
			view_as_nz(&p.plan, &p.b, "mat2");
			check_storage(&p.plan, mat2, &p.b);
		}
		check_strictly(&p, mat2, cubeMathType);
	}
	record_product(&p);
	return acl_plan_end(&p.plan, size, executor);
}
