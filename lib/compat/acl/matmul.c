// SPDX-License-Identifier: MIT
/* The matrix products. */

#include <stdlib.h>
#include <string.h>

#include "nz.h"

enum cube_math {
	KEEP_DTYPE,
	ALLOW_FP32_DOWN_PRECISION,
	USE_FP16,
	USE_HF32,
};

/* The arguments of any product. */
struct acl_product {
	struct acl_plan plan;
	struct npu_tensor a, b, out;
	struct npu_matmul op;
};

/* Take three tensors as the arguments from @first on. Each needs @rank dims, unless that is 0. */
static bool take_product(struct acl_product *p, uint32_t first, const aclTensor *a,
			 const aclTensor *b, const aclTensor *out, int8_t math, uint32_t rank)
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
static void record_product(struct acl_product *p)
{
	const struct npu_tensor *a = &p->a, *b = &p->b;

	(void)acl_plan_require(&p->plan, a->rank >= 2 && b->rank >= 2 &&
			       a->dims[a->rank - 1] == b->dims[b->rank - 2],
			       "%s is %s and mat2 is %s; they must be (m, k) and (k, n)",
			       p->plan.arguments[a->id].name, acl_shape(a), acl_shape(b));
	acl_plan_record(&p->plan, npu_cmdbuf_matmul(p->plan.cmdbuf, &p->op));
}

static aclnnStatus end_product(struct acl_product *p, const aclTensor *b, uint64_t *size,
			       aclOpExecutor **executor)
{
	if (!p->plan.error && b->format == ACL_FORMAT_FRACTAL_NZ)
		acl_nz_from_matrix(&p->plan, b, &p->b);
	record_product(p);
	return acl_plan_end(&p->plan, size, executor);
}

aclnnStatus aclnnMatmulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					aclTensor *out, int8_t cubeMathType, uint64_t *size,
					aclOpExecutor **executor)
{
	struct acl_product p;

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
	struct acl_product p;

	acl_plan_begin(&p.plan, __func__);
	take_product(&p, 0, self, mat2, out, cubeMathType, 2);
	return end_product(&p, mat2, size, executor);
}

aclnnStatus aclnnBatchMatMulGetWorkspaceSize(const aclTensor *self, const aclTensor *mat2,
					     aclTensor *out, int8_t cubeMathType, uint64_t *size,
					     aclOpExecutor **executor)
{
	struct acl_product p;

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
	struct acl_product p;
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

/*
 * The vendor's page lets self be (k, m). No flag says so, so it is read that way only if it cannot
 * be (m, k): its rows do not match those of out, but its columns do, and its rows match mat2.
 */
static void orient_self(struct acl_product *p)
{
	const struct npu_tensor given = p->a;
	uint64_t k = given.dims[0], m = p->out.dims[0];
	bool fits_mat2 = p->b.rank == 2 ? p->b.dims[0] == k :
					  acl_nz_grid_fits(&p->b, k, p->out.dims[1]);

	if (given.dims[0] == m || given.dims[1] != m || !fits_mat2)
		return;
	for (uint32_t i = 0; i < 2; i++) {
		p->a.dims[i] = given.dims[1 - i];
		p->a.strides[i] = given.strides[1 - i];
	}
}

/* With NPU_ACL_STRICT, refuse what the vendor's page rules out although real callers do it. */
static void check_strictly(struct acl_product *p, const aclTensor *mat2, int8_t math)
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
	struct acl_product p;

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
		orient_self(&p);
		if (p.b.rank == 4)
			acl_nz_from_tiles(&p.plan, &p.b, p.a.dims[1], p.out.dims[1]);
		else
			acl_nz_from_matrix(&p.plan, mat2, &p.b);
		check_strictly(&p, mat2, cubeMathType);
	}
	record_product(&p);
	return acl_plan_end(&p.plan, size, executor);
}
