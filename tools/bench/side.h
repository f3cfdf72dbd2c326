/* SPDX-License-Identifier: MIT */
/*
 * A side of the benchmark is a program: SIDE KIND TYPE OPTIONS [DIM...]. It sets the work up and
 * prints "ready". Each line of input then starts a turn, and may give its length in seconds. The
 * side checks the result, and answers with the seconds that one run took.
 *
 * KIND        DIMS             OPTIONS, joined by commas, or "-"
 * matmul      m k n [batch]    nz (b is packed), transposed (b is), a-transposed, uncached
 * layer, rms  rows columns     backward
 * batch       N C H W          nhwc, backward, inference
 * group       N C H W groups   nhwc, backward
 * softmax     N C [H W]        nhwc (it always works along C)
 * pad, pack   rows columns
 *
 * TYPE is that of every large tensor, or for a product "f32/f16": that of a and of the result, and
 * that of b.
 */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include <stdbool.h>
#include <stdint.h>

/* The exit status of a side that cannot do this work. */
#define SIDE_UNSUPPORTED	3
#define WORK_EPSILON		1e-5f
#define WORK_PAD_VALUE		321

struct work {
	const char *kind;
	const char *type;
	const char *weight_type;
	const char *options;
	/* Those that are not given are 1. */
	uint64_t dims[5];
};

enum work_input {
	WORK_X,
	WORK_WEIGHT,
	WORK_SCALE,
	WORK_BIAS,
	WORK_DY,
	WORK_MEAN,
	WORK_VARIANCE,
	WORK_INPUTS,
};

/* Each side provides these. */
void side_prepare(const struct work *work);
void side_run(void);
/* Element @index of the result, in logical C order. For work without one, 0 if all is well. */
float side_result(uint64_t index);

bool work_is(const char *word, const char *wanted);
bool work_has(const struct work *work, const char *option);

/* Irregular data, in logical C order, that f16 and bf16 both hold exactly. */
float work_value(enum work_input input, uint64_t index);

/* Zeroed, in huge pages where possible, like the embedded device's large buffers. */
void *work_allocate(uint64_t bytes);

#endif
