/* SPDX-License-Identifier: MIT */
/*
 * A side of the benchmark is a program: SIDE KIND TYPE VARIANT [DIM...]. It sets the work up, prints
 * "ready", and then answers each line of input with the seconds that one run took in a new round,
 * having checked the result.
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
	const char *variant;
	uint64_t dims[4];
};

enum work_input {
	WORK_X,
	WORK_WEIGHT,
	WORK_SCALE,
	WORK_BIAS,
};

/* Each side provides these. */
void side_prepare(const struct work *work);
void side_run(void);
/* Element @index of the result, in logical C order. For work without one, 0 if all is well. */
float side_result(uint64_t index);

bool work_is(const char *word, const char *wanted);

/* Irregular data, in logical C order, that f16 and bf16 both hold exactly. */
float work_value(enum work_input input, uint64_t index);

/* Where logical element @index of a batch norm's tensor lies. */
uint64_t work_position(const struct work *work, uint64_t index);

/* Zeroed, in huge pages where possible, like the embedded device's large buffers. */
void *work_allocate(uint64_t bytes);

#endif
