// SPDX-License-Identifier: MIT
/* The matrix products. */

#include <inttypes.h>
#include <string.h>

#include "nz.h"
#include "operators.h"

/* libnpu checks the dims too, but does not know the arguments' names. */
static void record_product(struct composer *c, const char *name, struct npu_matmul *op)
{
	const struct npu_tensor *a = op->a, *b = op->b;

	compose_require(c, a->rank >= 2 && b->rank >= 2 &&
			a->dims[a->rank - 1] == b->dims[b->rank - 2],
			"%s is %s and mat2 is %s; they must be (m, k) and (k, n)", name,
			compose_shape(a), compose_shape(b));
	op->size = sizeof(*op);
	compose_call(c, npu_cmdbuf_matmul(c->cmdbuf, op));
}

static void require_rank(struct composer *c, uint32_t rank, const struct npu_tensor *a,
			 const struct npu_tensor *b, const struct npu_tensor *out)
{
	compose_require(c, a->rank == rank && b->rank == rank && out->rank == rank,
			"the operands are %s and %s, and out is %s; each needs %u dims",
			compose_shape(a), compose_shape(b), compose_shape(out), rank);
}

void acl_product(struct composer *c, uint32_t rank, const struct npu_tensor *self,
		 const struct npu_tensor *mat2, const struct npu_tensor *out)
{
	require_rank(c, rank, self, mat2, out);
	acl_matmul(c, self, mat2, out);
}

void acl_matmul(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *mat2,
		const struct npu_tensor *out)
{
	struct npu_matmul op = { .a = self, .b = mat2, .out = out };

	/* A vector is a column on the right and a row on the left, and out lacks that dim. */
	if (mat2->rank == 1) {
		op.b = compose_unsqueeze(c, mat2, -1);
		op.out = compose_unsqueeze(c, out, -1);
	}
	if (self->rank == 1) {
		compose_require(c, op.out->rank, "out is %s, which does not fit the operands",
				compose_shape(out));
		op.a = compose_unsqueeze(c, self, 0);
		op.out = compose_unsqueeze(c, op.out, -2);
	}
	op.b = acl_nz_from_matrix(c, mat2, op.b);
	record_product(c, "self", &op);
}

void acl_mv(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *vec,
	    const struct npu_tensor *out)
{
	compose_require(c, self->rank == 2 && vec->rank == 1 && self->dims[1] == vec->dims[0],
			"self is %s and vec is %s; they must be (m, k) and (k)",
			compose_shape(self), compose_shape(vec));
	compose_matmul(c, self, vec, out);
}

void acl_addmm(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *mat1,
	       const struct npu_tensor *mat2, double beta, double alpha,
	       const struct npu_tensor *out)
{
	const float factors[] = { (float)alpha, (float)beta };
	struct npu_matmul op = { .a = mat1, .out = out, .residual = self, .alpha = &factors[0],
				 .beta = &factors[1] };

	require_rank(c, 2, mat1, mat2, out);
	op.b = acl_nz_from_matrix(c, mat2, mat2);
	record_product(c, "mat1", &op);
}

/*
 * The vendor's page lets self be (k, m). No flag says so, so it is read that way only if it cannot
 * be (m, k): its rows do not match those of out, but its columns do, and its rows match mat2.
 */
static bool is_transposed(const struct npu_tensor *self, const struct npu_tensor *mat2,
			  const struct npu_tensor *out)
{
	uint64_t k = self->dims[0], m = out->dims[0];

	if (self->dims[0] == m || self->dims[1] != m)
		return false;
	return mat2->rank == 2 ? mat2->dims[0] == k : acl_nz_grid_fits(mat2, k, out->dims[1]);
}

/* With NPU_ACL_STRICT, refuse what the vendor's page rules out although real callers do it. */
static void check_strictly(struct composer *c, const struct npu_matmul *op, const aclTensor *mat2,
			   int64_t math, const char *setting)
{
	if (!setting || !*setting || !strcmp(setting, "0"))
		return;
	compose_require(c, !strcmp(setting, "1"), "NPU_ACL_STRICT is \"%s\"; it must be 0 or 1",
			setting);
	compose_require(c, math == ACL_KEEP_DTYPE ||
			(math == ACL_USE_FP16 && op->a->dtype == NPU_F16),
			"NPU_ACL_STRICT: cubeMathType %" PRId64 " is not supported for %s", math,
			npu_dtype_name(op->a->dtype));
	compose_require(c, mat2->view.rank == 4 || mat2->storage_rank == 4,
			"NPU_ACL_STRICT: neither mat2's view nor its storage has 4 dims");
	compose_require(c, op->b->layout == NPU_NZ || mat2->view.rank == 4 ||
			(op->b->dims[0] != 1 && op->b->dims[1] != 1),
			"NPU_ACL_STRICT: mat2 is transposed, with k = 1 or n = 1");
}

static aclFormat format_of(const struct npu_tensor *argument)
{
	return acl_operand(argument)->tensor.format;
}

void acl_matmul_weight_nz(struct composer *c, const struct npu_tensor *self,
			  const struct npu_tensor *mat2, const struct npu_tensor *out, int64_t math,
			  const char *strict)
{
	struct npu_matmul op = { .a = self, .out = out };

	compose_require(c, is_16_bit_float(self) && mat2->dtype == self->dtype &&
			out->dtype == self->dtype,
			"self is %s, mat2 %s and out %s; all must be f16, or all bf16",
			npu_dtype_name(self->dtype), npu_dtype_name(mat2->dtype),
			npu_dtype_name(out->dtype));
	compose_require(c, self->rank == 2 && out->rank == 2,
			"self is %s and out is %s; each needs 2 dims", compose_shape(self),
			compose_shape(out));
	compose_require(c, format_of(self) == ACL_FORMAT_ND && format_of(out) == ACL_FORMAT_ND,
			"self has format %d and out %d; both must be ND", format_of(self),
			format_of(out));
	compose_require(c, format_of(mat2) == ACL_FORMAT_FRACTAL_NZ,
			"mat2 has format %d, not NZ: convert it with aclnnTransMatmulWeight",
			format_of(mat2));
	if (!compose_require(c, mat2->rank == 2 || mat2->rank == 4,
			     "mat2 is %s; it needs 4 dims, or 2 as a view of them",
			     compose_shape(mat2)))
		return;
	if (is_transposed(self, mat2, out))
		op.a = compose_move_axis(c, self, 0, 1);
	if (mat2->rank == 4)
		op.b = acl_nz_from_tiles(c, mat2, op.a->dims[1], out->dims[1]);
	else
		op.b = acl_nz_from_matrix(c, mat2, mat2);
	check_strictly(c, &op, &acl_operand(mat2)->tensor, math, strict);
	record_product(c, "self", &op);
}

/* View a (k, n) weight of 4-bit elements as the bytes that hold two of its rows each. */
static const struct npu_tensor *as_pairs(struct composer *c, const struct npu_tensor *weight)
{
	struct npu_tensor *pairs = compose_keep(c, weight);

	compose_require(c, weight->strides[0] == 1 &&
			(weight->strides[1] % 2 == 0 || weight->dims[1] == 1),
			"weight is ACL_INT4, so its strides must be 1 and an even number, not %"
			PRIu64 " and %" PRIu64, weight->strides[0], weight->strides[1]);
	pairs->dtype = NPU_U8;
	pairs->dims[0] = (weight->dims[0] + 1) / 2;
	pairs->strides[1] = weight->strides[1] / 2;
	acl_measure(c, weight, pairs);
	return pairs;
}

void acl_quantized_matmul(struct composer *c, const struct npu_tensor *x,
			  const struct npu_tensor *weight, const struct npu_tensor *scale,
			  int64_t group, const struct npu_tensor *y)
{
	aclDataType type = acl_operand(weight)->tensor.type;
	struct npu_quantized_matmul op = { .size = sizeof(op), .bits = type == ACL_INT4 ? 4 : 8,
					   .group = group, .a = x, .scale = scale, .out = y };

	compose_require(c, type == ACL_INT8 || type == ACL_INT4,
			"weight has type %d, but must be ACL_INT8 or ACL_INT4", type);
	compose_require(c, x->rank == 2 && weight->rank == 2 && x->dims[1] == weight->dims[0],
			"x is %s and weight is %s; they must be (m, k) and (k, n)",
			compose_shape(x), compose_shape(weight));
	compose_require(c, group >= 0 && group <= INT32_MAX && group % 32 == 0,
			"groupSize is %" PRId64 "; it must be 0 or a multiple of 32", group);
	op.b = type == ACL_INT4 ? as_pairs(c, weight) : weight;
	/* One group may have one scale for each column, or one for all. */
	if (!group)
		op.scale = compose_broadcast(c, scale, 2, (uint64_t[]){ 1, weight->dims[1] });
	compose_call(c, npu_cmdbuf_quantized_matmul(c->cmdbuf, &op));
}

void acl_triangular_solve(struct composer *c, const struct npu_tensor *self,
			  const struct npu_tensor *a, bool upper, bool transpose, bool unit,
			  const struct npu_tensor *x, const struct npu_tensor *copy)
{
	acl_floats(c, a);
	if (copy)
		compose_copy(c, a, acl_floats(c, copy));
	compose_triangular_solve(c, transpose ? compose_move_axis(c, a, -1, -2) : a,
				 acl_floats(c, self), upper != transpose, unit, acl_floats(c, x));
}
