/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The rig on which every operation is tested.
 *
 * A case of an operation is a small struct: the operation's own arguments, or a description from
 * which they are made. Each operation has one function that takes a case, computes what the outputs
 * must become, says so with rig_expect() or rig_expect_exactly(), and returns rig_check() of the
 * call that records the command. ops/pad.c is the shortest example. The rig does the rest: it makes
 * tensors with seeded shapes, strides and values, runs the command, compares the outputs, looks for
 * stores outside them, and keeps a digest of their bits, which must be the same on all back ends.
 *
 * The rig owns all that it returns, until rig_clear(). A helper that cannot do its job ends the
 * test with the reason.
 */
#ifndef SELFTESTS_RIG_H
#define SELFTESTS_RIG_H

#include <stddef.h>

#include "common/random.h"
#include "common/tensor.h"

/* The bytes behind each tensor, which catch a store that runs over. */
#define RIG_GUARD	64
#define RIG_OUTPUTS	8

/* What one output must become. Either @want or @exact is set. */
struct rig_output {
	const char *name;
	const struct npu_tensor *tensor;
	const double *want;
	const double *slack;
	const exact_t *exact;
};

struct rig {
	struct npu_device *device;
	struct npu_stream *stream;
	/* Empty after rig_open(), rig_run(), rig_check() and rig_clear(). */
	struct npu_cmdbuf *cmdbuf;
	struct rng rng;
	uint64_t digest;
	/* The tensors and arrays made since the last rig_clear(), newest first. */
	struct rig_allocation *allocations;
	struct rig_output outputs[RIG_OUTPUTS];
	uint32_t nr_outputs;
};

/* How a tensor lies in memory. */
enum rig_shape {
	RIG_DENSE,
	/* The dims in a random order in memory, with random gaps and a random offset. */
	RIG_STRIDED,
	/* Either, at random. */
	RIG_ANY,
	RIG_NZ,
	RIG_NZ_TRANSPOSED,
};

struct shape {
	uint32_t rank;
	uint64_t dims[NPU_MAX_RANK];
};

/* These stand for a rank and dims: rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 4)). */
#define DIMS(...) (uint32_t)(sizeof((uint64_t[]){ __VA_ARGS__ }) / 8), (uint64_t[]){ __VA_ARGS__ }
#define SHAPE(shape) (shape).rank, (shape).dims

#define VALUES(...) ((const double[]){ __VA_ARGS__ })

/* rig.c: the device, and memory. */

void rig_open(struct rig *rig, uint64_t seed);
void rig_close(struct rig *rig);

/* Free the tensors, between the rounds of a property test. */
void rig_clear(struct rig *rig);

/* Finalize, submit and wait; returns the first error. */
int rig_run(struct rig *rig);

/*
 * A tensor with its strides filled in, in a buffer of its own. Every byte of that is 0xff, which
 * makes the elements, the gaps and the NZ padding NaN.
 */
struct npu_tensor *rig_tensor(struct rig *rig, uint32_t dtype, enum rig_shape shape, uint32_t rank,
			      const uint64_t *dims);

/* The same with given strides, and an offset in elements. */
struct npu_tensor *rig_tensor_at(struct rig *rig, uint32_t dtype, uint32_t rank,
				 const uint64_t *dims, const uint64_t *strides, uint64_t offset);

/* A dense tensor that holds @values. */
struct npu_tensor *rig_tensor_of(struct rig *rig, uint32_t dtype, uint32_t rank,
				 const uint64_t *dims, const double *values);

/* Zeroed memory. */
void *rig_alloc(struct rig *rig, size_t bytes);
double *rig_doubles(struct rig *rig, uint64_t count);

/* All the values in C order, broadcast to the dims of @like if that is given. */
double *rig_values(struct rig *rig, const struct npu_tensor *t, const struct npu_tensor *like);
exact_t *rig_exact_values(struct rig *rig, const struct npu_tensor *t,
			  const struct npu_tensor *like);

/* Print the tensors made since the last rig_clear(), newest first. */
void rig_print_tensors(struct rig *rig);

/* inputs.c: seeded types, shapes and values. Those that take a tensor fill it and return it. */

/* f16, bf16 or f32. */
uint32_t rig_float_type(struct rig *rig);

/* A shape of at most @most elements. */
struct shape rig_random_shape(struct rig *rig, uint32_t least_rank, uint64_t most);

/* @shape with some of its first @count dims set to 1. */
struct shape rig_broadcast_shape(struct rig *rig, struct shape shape, uint32_t count);

/* Uniform values, rounded to the type. */
struct npu_tensor *rig_randomize(struct rig *rig, struct npu_tensor *t, double low, double high);

/* Irregular positive values that suit the type, whichever it is. */
struct npu_tensor *rig_irregular(struct rig *rig, struct npu_tensor *t);

/* Integers of every size and sign that the type has, often its limits and those next to them. */
struct npu_tensor *rig_hard_integers(struct rig *rig, struct npu_tensor *t);

/* A new tensor of any float type and any strides, with values from -@range to @range. */
struct npu_tensor *rig_random_floats(struct rig *rig, struct shape shape, double range);

/* A new vector with every bit pattern of a 16-bit type, in order. */
struct npu_tensor *rig_every_value(struct rig *rig, uint32_t dtype);

/* expect.c: judging the outputs. */

/*
 * After the next command, each element of @t must be within one unit in the last place of its type,
 * plus its slack (NULL for none), of the wanted value. An absent output (NULL) is ignored.
 */
void rig_expect(struct rig *rig, const char *name, const struct npu_tensor *t, const double *want,
		const double *slack);

/* The same with no error at all: each element must be its value converted as number.h says. */
void rig_expect_exactly(struct rig *rig, const char *name, const struct npu_tensor *t,
			const exact_t *want);

/*
 * Run the command whose recording returned @recorded. Did it succeed, is each output as expected,
 * and is every other byte of their buffers still 0xff? If not, this prints the first difference and
 * the tensors of the case.
 */
bool rig_check(struct rig *rig, int recorded);

/* Judge one output of a command that has already run, as rig_expect() would. */
bool rig_matches(struct rig *rig, const struct npu_tensor *t, const double *want,
		 const double *slack);

/* Print the digest of all the outputs judged so far. The runner compares it between back ends. */
void rig_print_digest(struct rig *rig, const char *name);

#endif
