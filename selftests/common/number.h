/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Reading, writing and comparing one element of any &enum npu_dtype. This shares no code with the
 * library, and does not link it.
 *
 * A double cannot hold every 64-bit integer. The functions with "exact" in their names therefore
 * take an exact_t, which holds every value of every type. The others are faster.
 */
#ifndef SELFTESTS_NUMBER_H
#define SELFTESTS_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#include <npu.h>

typedef long double exact_t;

uint32_t dtype_size(uint32_t dtype);
bool dtype_is_integer(uint32_t dtype);

/* The range of an integer type. */
exact_t dtype_min(uint32_t dtype);
exact_t dtype_max(uint32_t dtype);

/* The distance between neighbouring values of f16, bf16 or f32 at @value. */
double dtype_ulp(uint32_t dtype, double value);

double number_load(uint32_t dtype, const void *from);
exact_t number_load_exact(uint32_t dtype, const void *from);

/*
 * A float type receives @value rounded once, to nearest even. An integer type receives it rounded
 * towards zero and saturated, and 0 for NaN.
 */
void number_store(uint32_t dtype, void *to, double value);
void number_store_exact(uint32_t dtype, void *to, exact_t value);

/*
 * Is the element within one unit in its last place, plus @slack, of @want? An integer or an f64
 * must equal @want. Any NaN matches any other.
 */
bool number_is_near(uint32_t dtype, const void *element, double want, double slack);

/* Has the element the bits that number_store_exact() gives @want? Any NaN matches any other. */
bool number_is_exactly(uint32_t dtype, const void *element, exact_t want);

#endif
