/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The functions of &enum npu_func in double precision, for every test that needs one. */
#ifndef SELFTESTS_REFERENCE_H
#define SELFTESTS_REFERENCE_H

#include <stdbool.h>
#include <stdint.h>

struct reference {
	uint32_t func;
	/* As docs/numerics.md calls it. */
	const char *name;
	/* One of these two is set. */
	double (*unary)(double a);
	double (*binary)(double a, double b);
	/* The units of f32 that a result may be off, beyond one unit of the output's type. */
	double slack_ulps;
	/* The formula decides what a NaN gives. For the others, the result is NaN. */
	bool takes_nan;
};

/* One row for each function. */
extern const struct reference references[];
extern const uint32_t nr_references;

/* NULL if there is no such function. */
const struct reference *reference_find(uint32_t func);

/* @b is 0 for a function of one operand. */
double reference_apply(const struct reference *reference, double a, double b);

double reference_gelu(double a);

#endif
