/* SPDX-License-Identifier: MIT */
/*
 * Composing an operator from libnpu's operations, for the fronts and the ONNX Runtime provider.
 *
 * A composer records into one command buffer, and remembers its first failure. After that every
 * call does nothing, so an operator is written as a formula and checked once, at the end:
 *
 *	half = compose_slice(c, x, -1, 0, n / 2, 1);
 *	compose_binary(c, NPU_MUL, compose_unary(c, NPU_SILU, half, NULL), gate, out);
 *	return c->error;
 *
 * Each call that computes takes the tensor to write last. If that is NULL, the call makes a
 * temporary of the natural type and dims. Either way it returns the tensor that holds the result.
 * That tensor is written by the call's last command alone, so it may be the memory of an input
 * wherever libnpu allows that; the calls that write in pieces say so.
 *
 * No call returns NULL. After a failure they return a tensor of rank 0, so test c->error before
 * you rely on the dims of a result. Returned tensors live until compose_end().
 *
 * A negative axis counts from the end. Booleans are NPU_U8, holding 0 or 1.
 */
#ifndef NPU_COMPOSE_H
#define NPU_COMPOSE_H

#include <stdbool.h>

#include <npu.h>

#include "message.h"

#define COMPOSE_MOST_PIECES 128

struct composer_batch;

struct composer {
	struct npu_cmdbuf *cmdbuf;
	/* 0, or the first failure as a negative errno. front_message() has its cause. */
	int error;
	/* The id of the next temporary. */
	uint64_t next_id;
	/* A convolution is cut into about this many pieces at most. Fewer take fewer commands. */
	uint32_t most_pieces;
	struct composer_batch *kept;
	/* What the calls return after a failure. */
	struct npu_tensor nothing;
};

/* ---- The composer: compose.c ---- */

/* Temporaries get ids from @first_id on, so keep the ids of bound tensors below it. */
void compose_begin(struct composer *c, struct npu_cmdbuf *cmdbuf, uint64_t first_id);

/* Free the tensors that the calls have returned, and return c->error. */
int compose_end(struct composer *c);

/* Unless @condition holds, fail with @code and this message. Gives whether all is still well. */
#define compose_check(c, condition, code, ...) ({				\
	if (!(c)->error && !(condition))					\
		(c)->error = front_fail(code, __VA_ARGS__) ?: -EINVAL;		\
	!(c)->error;								\
})
#define compose_require(c, condition, ...) compose_check(c, condition, -EINVAL, __VA_ARGS__)

/* Unless the composer has failed, make a libnpu call and remember its failure. */
#define compose_call(c, call) ((void)((c)->error = (c)->error ?: front_check(call)))

/* A copy of @t that the composer owns, and that the caller may change. */
struct npu_tensor *compose_keep(struct composer *c, const struct npu_tensor *t);

/* What a call returns once the composer has failed. */
static inline const struct npu_tensor *compose_failed(struct composer *c)
{
	return compose_keep(c, &c->nothing);
}

/* Return @t, unless the composer has failed. */
static inline const struct npu_tensor *compose_result(struct composer *c,
						      const struct npu_tensor *t)
{
	return c->error ? compose_failed(c) : t;
}

/* Fail if a tensor cannot have @rank dims. Returns whether all is still well. */
static inline bool compose_check_rank(struct composer *c, uint64_t rank)
{
	return compose_check(c, rank <= NPU_MAX_RANK, -EOPNOTSUPP,
			     "this needs a tensor of %llu dims, but the most is %d",
			     (unsigned long long)rank, NPU_MAX_RANK);
}

/* A dense tensor in the workspace. It may be written whole, or in pieces through views. */
const struct npu_tensor *compose_temporary(struct composer *c, uint32_t dtype, uint32_t rank,
					   const uint64_t *dims);

/* A temporary with the dims of @shape. They lie in memory in the order of those of @like. */
const struct npu_tensor *compose_temporary_like(struct composer *c, uint32_t dtype,
						const struct npu_tensor *shape,
						const struct npu_tensor *like);

/* Return @out after checking that it has these dims, or a temporary if it is NULL. */
const struct npu_tensor *compose_output(struct composer *c, const struct npu_tensor *out,
					uint32_t dtype, uint32_t rank, const uint64_t *dims);

/* ---- Shapes and types: shape.c. Nothing here records a command. ---- */

uint64_t compose_elements(const struct npu_tensor *t);
bool compose_same_dims(const struct npu_tensor *a, const struct npu_tensor *b);

/* The dims as text, such as "3x4". Each thread has four buffers for this, used in turn. */
const char *compose_shape(const struct npu_tensor *t);

/* Turn @axis into an index below @rank. If it is out of range, this fails and returns 0. */
uint32_t compose_axis(struct composer *c, int64_t axis, uint32_t rank);

/* The bit mask of @count axes. An axis that is given twice is a failure. */
uint32_t compose_axes(struct composer *c, const int64_t *axes, uint64_t count, uint32_t rank);

/* Widen the rank and dims of @shape until @t broadcasts to them. Start with rank 0. */
void compose_widen(struct composer *c, struct npu_tensor *shape, const struct npu_tensor *t);

/* Whether @dtype is f16, bf16 or f32. */
bool compose_is_float(uint32_t dtype);

/* Whether @dtype is a signed or unsigned integer type, and whether it is a signed one. */
bool compose_is_integer(uint32_t dtype);
bool compose_is_signed(uint32_t dtype);

/* The lowest value of a type, which for a float is minus infinity. */
double compose_lowest(uint32_t dtype);

/* The type in which two types meet, by PyTorch's rules. */
uint32_t compose_promote(uint32_t a, uint32_t b);

/* ---- Views: view.c. Only compose_reshape() may record a command. ---- */

/* The same elements with their strides spelled out, for making a view by hand. */
struct npu_tensor *compose_strided(struct composer *c, const struct npu_tensor *t);

/* Other dims for an input. If the strides allow no such view, the result is a dense copy. */
const struct npu_tensor *compose_reshape(struct composer *c, const struct npu_tensor *t,
					 uint32_t rank, const uint64_t *dims);

/* Other dims without a copy, as an output needs. Returns NULL if the strides do not allow it. */
const struct npu_tensor *compose_try_reshape(struct composer *c, const struct npu_tensor *t,
					     uint32_t rank, const uint64_t *dims);

/* Dim i of the view is dim order[i] of @t. */
const struct npu_tensor *compose_permute(struct composer *c, const struct npu_tensor *t,
					 const uint32_t *order);

/* Take dim @from out, and put it in again so that it becomes dim @to. */
const struct npu_tensor *compose_move_axis(struct composer *c, const struct npu_tensor *t,
					   int64_t from, int64_t to);
const struct npu_tensor *compose_slice(struct composer *c, const struct npu_tensor *t, int64_t axis,
				       uint64_t start, uint64_t count, uint64_t step);
const struct npu_tensor *compose_broadcast(struct composer *c, const struct npu_tensor *t,
					   uint32_t rank, const uint64_t *dims);

/* Insert a dim of 1, which becomes dim @axis. */
const struct npu_tensor *compose_unsqueeze(struct composer *c, const struct npu_tensor *t,
					   int64_t axis);

/* Drop the dims in the mask @axes, which must be 1. */
const struct npu_tensor *compose_squeeze(struct composer *c, const struct npu_tensor *t,
					 uint32_t axes);

/* Turn dim @axis into two, of which the first is @outer long. This works for any strides. */
const struct npu_tensor *compose_split_axis(struct composer *c, const struct npu_tensor *t,
					    int64_t axis, uint64_t outer);

/* ---- Moving elements: move.c ---- */

/* out = x, broadcast and converted. With a NULL @out this makes a dense copy. */
const struct npu_tensor *compose_copy(struct composer *c, const struct npu_tensor *x,
				      const struct npu_tensor *out);

/* Return @x if it has this type, and otherwise a converted copy. */
const struct npu_tensor *compose_cast(struct composer *c, const struct npu_tensor *x,
				      uint32_t dtype);

/* Like compose_cast(), but an integer that does not fit an integer type wraps, as it does in C. */
const struct npu_tensor *compose_wrap(struct composer *c, const struct npu_tensor *x,
				      uint32_t dtype);

/* Copy @x to @out, unless @out is NULL or @x itself. Returns the tensor that has the result. */
const struct npu_tensor *compose_deliver(struct composer *c, const struct npu_tensor *x,
					 const struct npu_tensor *out);

/* Set every element of @out, which must not be NULL. */
const struct npu_tensor *compose_fill(struct composer *c, double value,
				      const struct npu_tensor *out);

/* A temporary of rank 0. */
const struct npu_tensor *compose_constant(struct composer *c, uint32_t dtype, double value);

/* Add before[i] and after[i] elements of @value to each dim; a negative number crops. */
const struct npu_tensor *compose_pad(struct composer *c, const struct npu_tensor *x,
				     const int64_t *before, const int64_t *after, double value,
				     const struct npu_tensor *out);

/* Join @count tensors along @axis. This writes @out in pieces. */
const struct npu_tensor *compose_concat(struct composer *c, const struct npu_tensor *const *parts,
					uint32_t count, int64_t axis, const struct npu_tensor *out);

/* Repeat the whole of dim i counts[i] times. This may write @out in pieces. */
const struct npu_tensor *compose_repeat(struct composer *c, const struct npu_tensor *x,
					const uint64_t *counts, const struct npu_tensor *out);

/* The slices of @x along @axis that @indices names. Their dims take the place of that dim. */
const struct npu_tensor *compose_gather(struct composer *c, const struct npu_tensor *x,
					int64_t axis, const struct npu_tensor *indices,
					const struct npu_tensor *out);

/* Like compose_slice(), but @step may be negative, in which case the result is a copy. */
const struct npu_tensor *compose_walk(struct composer *c, const struct npu_tensor *x, int64_t axis,
				      uint64_t start, uint64_t count, int64_t step);

/* ---- Arithmetic: arithmetic.c ---- */

/*
 * out = func(alpha * a, beta * b), where @b is NULL for a function of one operand. The operands
 * broadcast and are promoted to one type. Integers become f32 if the function is for floats alone,
 * or if a factor is no whole number. A comparison's natural result is a boolean.
 */
const struct npu_tensor *compose_scaled(struct composer *c, uint32_t func, double alpha,
					const struct npu_tensor *a, double beta,
					const struct npu_tensor *b, const struct npu_tensor *out);

/* These are compose_scaled() with factors of 1. */
const struct npu_tensor *compose_unary(struct composer *c, uint32_t func,
				       const struct npu_tensor *x, const struct npu_tensor *out);
const struct npu_tensor *compose_binary(struct composer *c, uint32_t func,
					const struct npu_tensor *a, const struct npu_tensor *b,
					const struct npu_tensor *out);

/* out = func(x, value). The number is not rounded to a 16-bit type, and does not widen @x. */
const struct npu_tensor *compose_with_number(struct composer *c, uint32_t func,
					     const struct npu_tensor *x, double value,
					     const struct npu_tensor *out);

/* out = condition ? a : b. All three broadcast, and any non-zero @condition is true. */
const struct npu_tensor *compose_select(struct composer *c, const struct npu_tensor *condition,
					const struct npu_tensor *a, const struct npu_tensor *b,
					const struct npu_tensor *out);

/*
 * Reduce the dims in the mask @axes; @kind is an enum npu_reduction. A temporary result keeps those
 * dims as 1, and compose_squeeze() drops them. @out may have either form.
 */
const struct npu_tensor *compose_reduce(struct composer *c, uint32_t kind,
					const struct npu_tensor *x, uint32_t axes,
					const struct npu_tensor *out);

/* @count numbers: start, start + step and so on. Integers are exact, and floats are f32 sums. */
const struct npu_tensor *compose_range(struct composer *c, uint32_t dtype, double start,
				       double step, uint64_t count, const struct npu_tensor *out);

/* NumPy's a @ b, for floats: an operand of rank 1 is a vector, and the batch dims broadcast. */
const struct npu_tensor *compose_matmul(struct composer *c, const struct npu_tensor *a,
					const struct npu_tensor *b, const struct npu_tensor *out);

#endif
