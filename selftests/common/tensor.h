/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tensors for tests, addressed and rounded without any help from the library. A helper that cannot
 * do its job ends the test with the reason.
 */
#ifndef SELFTESTS_TENSOR_H
#define SELFTESTS_TENSOR_H

#include <stdbool.h>

#include <npu.h>

#include "common/random.h"

/* The device under test, one stream, and the tensors made so far. */
struct rig {
	struct npu_device *device;
	struct npu_stream *stream;
	/* Empty after rig_open(), rig_run() and rig_clear(). */
	struct npu_cmdbuf *cmdbuf;
	struct rng rng;
	uint64_t digest;
	struct rig_tensor *tensors;
};

enum rig_shape {
	RIG_DENSE,
	/* The dims in a random order in memory, with random gaps and a random offset. */
	RIG_STRIDED,
	/* Either, at random. */
	RIG_ANY,
	RIG_NZ,
	RIG_NZ_TRANSPOSED,
};

/* For the rank and dims arguments: rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(3, 4)). */
#define DIMS(...) (uint32_t)(sizeof((uint64_t[]){ __VA_ARGS__ }) / 8), (uint64_t[]){ __VA_ARGS__ }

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

uint32_t rig_float_type(struct rig *rig);

/* Fill with uniform values, rounded to the type; returns the tensor. */
struct npu_tensor *rig_randomize(struct rig *rig, struct npu_tensor *t, double low, double high);

/* All the values in C order, broadcast to the dims of @like if that is given. The rig owns them. */
double *rig_values(struct rig *rig, const struct npu_tensor *t, const struct npu_tensor *like);

/* Zeroed doubles that the rig owns. */
double *rig_doubles(struct rig *rig, uint64_t count);

/*
 * Is each element within one unit in the last place of its type, plus its slack (NULL for none), of
 * the wanted value, and every other byte of the buffer still 0xff? Prints the first difference. The
 * tensor's bits go into the digest.
 */
bool rig_matches(struct rig *rig, const struct npu_tensor *t, const double *want,
		 const double *slack);

/* Print the digest, which the runner compares between back ends. */
void rig_print_digest(struct rig *rig, const char *name);

uint64_t tensor_count(const struct npu_tensor *t);

/* @index counts elements in C order. */
void *tensor_at(const struct npu_tensor *t, uint64_t index);
double tensor_get(const struct npu_tensor *t, uint64_t index);
void tensor_set(const struct npu_tensor *t, uint64_t index, double value);

/* The distance between neighbouring values of a float type at @value. */
double dtype_ulp(uint32_t dtype, double value);

#endif
