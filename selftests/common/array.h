/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Arrays in the program's memory, for the tests of the fronts, which cannot reach libnpu's buffers.
 * They share the rig's conversions and its references of the functions.
 */
#ifndef SELFTESTS_ARRAY_H
#define SELFTESTS_ARRAY_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/number.h"
#include "common/random.h"
#include "common/reference.h"

enum number { F32, F16, BF16 };

/* It lives until the test's process ends. */
struct array {
	enum number type;
	int rank;
	int64_t dims[10], strides[10], count, bytes;
	/* The values that were drawn, and those last fetched from @device. */
	void *sent, *fetched, *device;
};

#define for_each_element(i, array) for (int64_t i = 0; (i) < (array)->count; (i)++)

static inline uint32_t number_dtype(enum number type)
{
	return type == F32 ? NPU_F32 : type == F16 ? NPU_F16 : NPU_BF16;
}

static inline int number_size(enum number type)
{
	return (int)dtype_size(number_dtype(type));
}

static inline double number_get(enum number type, const void *from, int64_t at)
{
	return number_load(number_dtype(type), (const char *)from + at * number_size(type));
}

static inline void number_set(enum number type, void *to, int64_t at, double value)
{
	number_store(number_dtype(type), (char *)to + at * number_size(type), value);
}

/* Read "2x3x4" up to any other character. */
static inline int parse_dims(const char *text, int64_t *dims)
{
	int rank = 0;
	char *end;

	do {
		dims[rank++] = strtoll(text, &end, 10);
		text = end + 1;
	} while (*end == 'x');
	return rank;
}

/* Random values from @low to 2. @shape is "2x3", or "2x3/1x2" with strides. */
static inline struct array *array_create(enum number type, const char *shape, double low)
{
	static struct rng rng = { 5 };
	struct array *a = calloc(1, sizeof(*a));
	int64_t span = 1;

	a->type = type;
	a->rank = parse_dims(shape, a->dims);
	a->count = 1;
	for (int d = a->rank; d--; a->count *= a->dims[d])
		a->strides[d] = a->count;
	if (strchr(shape, '/'))
		parse_dims(strchr(shape, '/') + 1, a->strides);
	for (int d = 0; d < a->rank; d++)
		span += (a->dims[d] - 1) * a->strides[d];
	a->bytes = span * number_size(type);
	a->sent = malloc(a->bytes);
	a->fetched = calloc(1, a->bytes);
	for (int64_t i = 0; i < span; i++)
		number_set(type, a->sent, i, (float)rng_uniform(&rng, low, 2));
	return a;
}

/* Where @a has what goes with element @i of @like. A shorter dim covers runs, so 1 broadcasts. */
static inline int64_t array_index(const struct array *a, const struct array *like, int64_t i)
{
	int64_t at = 0;

	for (int d = a->rank, e = like->rank; d-- && e--; i /= like->dims[e])
		at += i % like->dims[e] * a->dims[d] / like->dims[e] * a->strides[d];
	return at;
}

static inline double array_at(const struct array *a, const struct array *like, int64_t i)
{
	return number_get(a->type, a->sent, array_index(a, like, i));
}

/* Whether what was fetched is @wanted, within the type's rounding and f32 arithmetic. */
static inline bool array_has(const struct array *a, const struct array *like, int64_t i,
			     double wanted)
{
	double got = number_get(a->type, a->fetched, array_index(a, like, i));
	double rounding = a->type == F32 ? 0 : a->type == F16 ? 0x1p-11 : 0x1p-8;

	if (fabs(got - wanted) <= rounding * fabs(wanted) + 2e-5 * (1 + fabs(wanted)))
		return true;
	printf("# element %lld is %.9g, not %.9g\n", (long long)i, got, wanted);
	return false;
}

/* Element @i of @out = @a @ @b. */
static inline double reference_product(const struct array *a, const struct array *b,
				       const struct array *out, int64_t i)
{
	int64_t k = a->dims[a->rank - 1], n = out->dims[out->rank - 1];
	int64_t row = i / n % out->dims[out->rank - 2], matrix = i - row * n - i % n;
	int64_t x = array_index(a, out, matrix) + row * a->strides[a->rank - 2];
	int64_t y = array_index(b, out, matrix) + i % n * b->strides[b->rank - 1];
	double sum = 0;

	for (int64_t j = 0; j < k; j++)
		sum += number_get(a->type, a->sent, x + j * a->strides[a->rank - 1]) *
		       number_get(b->type, b->sent, y + j * b->strides[b->rank - 2]);
	return sum;
}

struct moments {
	double mean, variance, inv_std;
};

/* The statistics of each group, by its index in @groups, which is shaped like them. */
static inline struct moments *reference_moments(const struct array *x, const struct array *groups,
						bool rms, double epsilon)
{
	struct moments *all = calloc(groups->bytes, sizeof(*all));
	double share = (double)groups->count / (double)x->count;

	for_each_element(i, x)
		all[array_index(groups, x, i)].mean += rms ? 0 : array_at(x, x, i) * share;
	for_each_element(i, x) {
		struct moments *m = &all[array_index(groups, x, i)];

		m->variance += pow(array_at(x, x, i) - m->mean, 2) * share;
		m->inv_std = 1 / sqrt(m->variance + epsilon);
	}
	return all;
}

/* Fetch @array with the test's own fetch(), and compare it with @wanted, an expression in @i. */
#define EXPECT_VALUES(array, like, i, wanted) \
	do { \
		bool right = true; \
		fetch(array); \
		for_each_element(i, like) \
			right = right && array_has(array, like, i, wanted); \
		EXPECT_TRUE(right); \
	} while (0)

/* The call gives @status, with @text in the test's own last_message(). */
#define EXPECT_STATUS(status, text, call) \
	do { \
		int given = (call); \
		const char *message = last_message(); \
		EXPECT_EQ(status, given) TH_LOG("%s", message); \
		EXPECT_NE(NULL, strstr(message, text)) \
			TH_LOG("\"%s\" lacks \"%s\"", message, text); \
	} while (0)

/* Unlike an assertion, this works in any function. */
#define MUST(call) \
	do { \
		int given = (call); \
		if (given) { \
			fprintf(stderr, "# %s:%d: %d: %s\n", __FILE__, __LINE__, given, \
				last_message()); \
			abort(); \
		} \
	} while (0)

#endif
