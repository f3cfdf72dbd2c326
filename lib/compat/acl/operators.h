/* SPDX-License-Identifier: MIT */
/*
 * The functions by which operators.tbl records its operators. They follow the rules of compose.h,
 * except that their outputs are never NULL unless the table calls them optional.
 */
#ifndef NPU_ACL_OPERATORS_H
#define NPU_ACL_OPERATORS_H

#include "activation.h"
#include "plan.h"
#include "sequence.h"

/* A tensor argument. Every view that the table passes is the first member of one of these. */
struct acl_operand {
	aclTensor tensor;
	const char *name;
	/* The bytes that it spans, which must lie within its allocation. */
	uint64_t bytes;
};

static inline struct acl_operand *acl_operand(const struct npu_tensor *argument)
{
	return (struct acl_operand *)argument;
}

/* Keep the temporaries in the stream's own workspace, and ask the caller for none. */
void acl_use_stream_workspace(struct composer *c);

/* ---- operand.c. The checks that take an argument return it. ---- */

/* Say that @argument spans the bytes of @view. */
void acl_measure(struct composer *c, const struct npu_tensor *argument,
		 const struct npu_tensor *view);
const struct npu_tensor *acl_floats(struct composer *c, const struct npu_tensor *argument);
const struct npu_tensor *acl_typed(struct composer *c, const struct npu_tensor *argument,
				   int64_t type);
const struct npu_tensor *acl_shaped(struct composer *c, const struct npu_tensor *argument,
				    const struct npu_tensor *shape);
const struct npu_tensor *acl_index_vector(struct composer *c, const struct npu_tensor *argument);
void acl_require_zero(struct composer *c, const char *name, int64_t value);

/* As in PyTorch, an operator with a dim takes a tensor that has none for a vector. */
const struct npu_tensor *acl_with_dims(struct composer *c, const struct npu_tensor *t);

/* The axis of @argument that the parameter "dim" names, by the same rule. */
uint32_t acl_dim(struct composer *c, const struct npu_tensor *argument, int64_t dim);

/* Return @t, converted to f32 if it holds integers. */
const struct npu_tensor *acl_as_floats(struct composer *c, const struct npu_tensor *t);

/* ---- pointwise.c ---- */

/* Check that @out is what an operator on each element of @self gives. */
const struct npu_tensor *acl_like(struct composer *c, const struct npu_tensor *out,
				  const struct npu_tensor *self);
void acl_cast(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *out);
void acl_unary(struct composer *c, uint32_t func, const struct npu_tensor *self,
	       const struct npu_tensor *out);

/* Returns @value, which may have been rounded. That is refused if @out has integers. */
double acl_factor(struct composer *c, const struct npu_tensor *out, double value);

/* out = func(self, factor * other). Returns @out. */
const struct npu_tensor *acl_binary(struct composer *c, uint32_t func,
				    const struct npu_tensor *self, double factor,
				    const struct npu_tensor *other, const struct npu_tensor *out);
void acl_with_number(struct composer *c, uint32_t func, const struct npu_tensor *self, double value,
		     const struct npu_tensor *out);
void acl_divide(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *other,
		const struct npu_tensor *out);
void acl_greater(struct composer *c, const struct npu_tensor *self, double value,
		 const struct npu_tensor *out);
void acl_power_of_number(struct composer *c, double base, const struct npu_tensor *exponent,
			 const struct npu_tensor *out);
void acl_clamp(struct composer *c, const struct npu_tensor *self, const aclScalar *min,
	       const aclScalar *max, const struct npu_tensor *out);

/* The function that @approximate, which is 0 or 1, stands for. */
uint32_t acl_gelu_form(struct composer *c, int64_t approximate, uint32_t for_0, uint32_t for_1);
void acl_gated(struct composer *c, uint32_t func, const struct npu_tensor *self, int64_t dim,
	       bool left, const struct npu_tensor *out, const struct npu_tensor *activated);

/* ---- reduce.c ---- */

void acl_reduce(struct composer *c, uint32_t kind, const struct npu_tensor *self,
		const aclIntArray *dims, bool keep, const struct npu_tensor *out);
void acl_vector_norm(struct composer *c, const struct npu_tensor *self, double p,
		     const aclIntArray *dims, bool keep, const struct npu_tensor *out);
void acl_argmax(struct composer *c, const struct npu_tensor *self, int64_t dim, bool keep,
		const struct npu_tensor *out);
void acl_argsort(struct composer *c, const struct npu_tensor *self, int64_t dim, bool descending,
		 const struct npu_tensor *out);
void acl_cumsum(struct composer *c, const struct npu_tensor *self, int64_t dim,
		const struct npu_tensor *out);
void acl_softmax(struct composer *c, const struct npu_tensor *self, int64_t dim,
		 const struct npu_tensor *out);
void acl_cross_entropy(struct composer *c, const struct npu_tensor *logits,
		       const struct npu_tensor *labels, const struct npu_tensor *loss,
		       const struct npu_tensor *gradient);

/* ---- move.c ---- */

void acl_copy(struct composer *c, const struct npu_tensor *source, const struct npu_tensor *out);
void acl_fill(struct composer *c, double value, const struct npu_tensor *out);
void acl_index_fill(struct composer *c, const struct npu_tensor *self, int64_t dim,
		    const aclIntArray *index, double value);
void acl_arange(struct composer *c, double start, double end, double step,
		const struct npu_tensor *out);
void acl_constant_pad(struct composer *c, const struct npu_tensor *self, const aclIntArray *pad,
		      double value, const struct npu_tensor *out);
void acl_reflection_pad(struct composer *c, const struct npu_tensor *self,
			const aclIntArray *padding, const struct npu_tensor *out);
void acl_permute(struct composer *c, const struct npu_tensor *self, const aclIntArray *dims,
		 const struct npu_tensor *out);
void acl_repeat(struct composer *c, const struct npu_tensor *self, const aclIntArray *repeats,
		const struct npu_tensor *out);
void acl_repeat_each(struct composer *c, const struct npu_tensor *self, int64_t repeats,
		     int64_t dim, int64_t length, const struct npu_tensor *out);
void acl_roll(struct composer *c, const struct npu_tensor *self, const aclIntArray *shifts,
	      const aclIntArray *dims, const struct npu_tensor *out);
void acl_slice(struct composer *c, const struct npu_tensor *self, int64_t dim, int64_t start,
	       int64_t end, int64_t step, const struct npu_tensor *out);

/* ---- matmul.c ---- */

/* A product whose operands all have @rank dims. */
void acl_product(struct composer *c, uint32_t rank, const struct npu_tensor *self,
		 const struct npu_tensor *mat2, const struct npu_tensor *out);
void acl_matmul(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *mat2,
		const struct npu_tensor *out);
void acl_mv(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *vec,
	    const struct npu_tensor *out);
void acl_addmm(struct composer *c, const struct npu_tensor *self, const struct npu_tensor *mat1,
	       const struct npu_tensor *mat2, double beta, double alpha,
	       const struct npu_tensor *out);
void acl_matmul_weight_nz(struct composer *c, const struct npu_tensor *self,
			  const struct npu_tensor *mat2, const struct npu_tensor *out, int64_t math,
			  const char *strict);
void acl_quantized_matmul(struct composer *c, const struct npu_tensor *x,
			  const struct npu_tensor *weight, const struct npu_tensor *scale,
			  int64_t group, const struct npu_tensor *y);
void acl_triangular_solve(struct composer *c, const struct npu_tensor *self,
			  const struct npu_tensor *a, bool upper, bool transpose, bool unit,
			  const struct npu_tensor *x, const struct npu_tensor *copy);

/* ---- attention.c ---- */

void acl_attention(struct composer *c, const struct npu_tensor *query, const struct acl_views *key,
		   const struct acl_views *value, const struct npu_tensor *addend, int64_t heads,
		   int64_t key_heads, double scale, const char *layout,
		   const struct npu_tensor *out);
void acl_rotary_embedding(struct composer *c, const struct npu_tensor *x,
			  const struct npu_tensor *cos, const struct npu_tensor *sin, int64_t mode,
			  const struct npu_tensor *out);

/* ---- norm.c ---- */

void acl_layer_norm(struct composer *c, const struct npu_tensor *x, const aclIntArray *shape,
		    const struct npu_tensor *weight, const struct npu_tensor *bias, double eps,
		    const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *rstd);
void acl_rms_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *gamma,
		  double eps, const struct npu_tensor *y, const struct npu_tensor *rstd);
void acl_batch_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *weight,
		    const struct npu_tensor *bias, const struct npu_tensor *running_mean,
		    const struct npu_tensor *running_var, bool training, double momentum,
		    double eps, const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *inv_std);

/* Check that @x is @n by @channels planes of @plane elements. */
void acl_require_planes(struct composer *c, const struct npu_tensor *x, int64_t n, int64_t channels,
			int64_t plane);
void acl_group_norm(struct composer *c, const struct npu_tensor *x, const struct npu_tensor *gamma,
		    const struct npu_tensor *beta, int64_t groups, double eps,
		    const struct npu_tensor *out, const struct npu_tensor *mean,
		    const struct npu_tensor *rstd);

/* ---- image.c ---- */

void acl_average_pool(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		      const aclIntArray *stride, const aclIntArray *padding, bool ceil,
		      bool count_padding, const struct npu_tensor *out);
void acl_max_pool(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		  const aclIntArray *stride, const aclIntArray *padding,
		  const aclIntArray *dilation, bool ceil, const struct npu_tensor *out);
void acl_im2col(struct composer *c, const struct npu_tensor *self, const aclIntArray *size,
		const aclIntArray *dilation, const aclIntArray *padding, const aclIntArray *stride,
		const struct npu_tensor *out);
void acl_convolution(struct composer *c, const struct npu_tensor *input,
		     const struct npu_tensor *weight, const struct npu_tensor *bias,
		     const aclIntArray *stride, const aclIntArray *padding,
		     const aclIntArray *dilation, bool transposed, const aclIntArray *extra,
		     int64_t groups, const struct npu_tensor *out);
void acl_upsample_nearest(struct composer *c, const struct npu_tensor *self,
			  const aclIntArray *size, const struct npu_tensor *out);

#endif
