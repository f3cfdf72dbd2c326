/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tensors of any type and up to four dims, with seeded values and strides. A test says what each
 * element of a result must be by an expression in its coordinates i, j, k and l.
 */
#ifndef SELFTESTS_ACL_GRID_H
#define SELFTESTS_ACL_GRID_H

#include "rig.h"

#define GRID_RANK 4

/* It lives until the test's process ends. */
struct grid {
	uint32_t dtype;
	int rank;
	int64_t dims[GRID_RANK], strides[GRID_RANK], bytes;
	/* What was uploaded, and what was last fetched. */
	char *sent, *fetched;
	void *device;
};

static struct rng grid_rng = { 11 };

static inline int64_t draw(int64_t low, int64_t high)
{
	return low + (int64_t)rng_range(&grid_rng, 0, high - low);
}

/* Repeat a test for each float type, with other shapes and strides each time. */
#define for_each_float(dtype) \
	for (uint32_t turn = 0, (dtype) = NPU_F16; turn < 6; (dtype) = NPU_F16 + ++turn % 3)

#define COUNTED(...) \
	(int)(sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t)), (int64_t[]){ __VA_ARGS__ }

static inline struct grid *grid_upload(struct grid *g)
{
	if (g->bytes)
		MUST(aclrtMemcpy(g->device, g->bytes, g->sent, g->bytes, H2D));
	return g;
}

/* The dims lie in memory in a random order, and with random gaps. */
static inline struct grid *grid_create(uint32_t dtype, double low, double high, int rank,
				       const int64_t *dims)
{
	struct grid *g = calloc(1, sizeof(*g));
	int64_t span = 1, first = draw(0, 1) ? 0 : draw(0, rank - 1);

	g->dtype = dtype;
	g->rank = rank;
	for (int d = rank; d < GRID_RANK; d++)
		g->dims[d] = 1;
	for (int n = rank; n--;) {
		int64_t d = (first + n) % rank;

		g->dims[d] = dims[d];
		g->strides[d] = span + !draw(0, 3);
		span = g->strides[d] * dims[d];
	}
	g->bytes = span * dtype_size(dtype);
	g->sent = malloc(g->bytes + 1);
	g->fetched = malloc(g->bytes + 1);
	g->device = allocate(g->bytes);
	for (int64_t i = 0; i < span; i++)
		number_store(dtype, g->sent + i * dtype_size(dtype),
			     rng_uniform(&grid_rng, low, high));
	return grid_upload(g);
}

#define GRID_IN(dtype, low, high, ...) grid_create(dtype, low, high, COUNTED(__VA_ARGS__))
#define GRID(dtype, ...) GRID_IN(dtype, -4, 4, __VA_ARGS__)

static inline struct grid *grid_like(uint32_t dtype, const struct grid *g)
{
	return grid_create(dtype, -4, 4, g->rank, g->dims);
}

static inline aclDataType acl_type(uint32_t dtype)
{
	static const aclDataType types[] = {
		[NPU_F16] = ACL_FLOAT16, [NPU_BF16] = ACL_BF16, [NPU_F32] = ACL_FLOAT,
		[NPU_I8] = ACL_INT8,	 [NPU_U8] = ACL_UINT8,	[NPU_I16] = ACL_INT16,
		[NPU_I32] = ACL_INT32,	 [NPU_I64] = ACL_INT64,
	};

	return types[dtype];
}

/* The descriptor of @g. */
static inline aclTensor *of(const struct grid *g)
{
	return aclCreateTensor(g->dims, g->rank, acl_type(g->dtype), g->strides, 0, ND, NULL, 0,
			       g->device);
}

static inline aclIntArray *int_array(int count, const int64_t *values)
{
	return aclCreateIntArray(values, count);
}

#define INTS(...) int_array(COUNTED(__VA_ARGS__))
#define NO_INTS aclCreateIntArray(NULL, 0)
#define LIST(...) \
	aclCreateTensorList((const aclTensor *[]){ __VA_ARGS__ }, \
			    sizeof((const aclTensor *[]){ __VA_ARGS__ }) / sizeof(void *))

/* A dim of 1 repeats. */
static inline int64_t grid_offset(const struct grid *g, const int64_t *place)
{
	int64_t at = 0;

	for (int d = 0; d < g->rank; d++) {
		MUST(g->dims[d] != 1 && (place[d] < 0 || place[d] >= g->dims[d]));
		at += g->dims[d] == 1 ? 0 : place[d] * g->strides[d];
	}
	return at * dtype_size(g->dtype);
}

static inline double grid_at(const struct grid *g, const int64_t *place)
{
	return number_load(g->dtype, g->sent + grid_offset(g, place));
}

static inline struct grid *grid_set(struct grid *g, double value, const int64_t *place)
{
	number_store(g->dtype, g->sent + grid_offset(g, place), value);
	return grid_upload(g);
}

/* The element that was uploaded, and setting it. */
#define AT(g, ...) grid_at(g, (int64_t[GRID_RANK]) { __VA_ARGS__ })
#define SET(g, value, ...) grid_set(g, value, (int64_t[GRID_RANK]) { __VA_ARGS__ })

#define SUM(n, count, term) ({ \
	double sum_##n = 0; \
	for (int64_t n = 0; n < (count); n++) \
		sum_##n += (term); \
	sum_##n; \
})

/* Compare one element, and then put back what was sent, so that only stray writes differ. */
static inline bool grid_has(struct grid *g, const int64_t *place, double wanted, double slack)
{
	int64_t at = grid_offset(g, place);
	bool right = slack ? number_is_near(g->dtype, g->fetched + at, wanted, slack) :
			     number_is_exactly(g->dtype, g->fetched + at, wanted);

	if (!right)
		printf("# element %d, %d, %d, %d is %.9g, not %.9g\n", (int)place[0], (int)place[1],
		       (int)place[2], (int)place[3], number_load(g->dtype, g->fetched + at),
		       wanted);
	memcpy(g->fetched + at, g->sent + at, dtype_size(g->dtype));
	return right;
}

/*
 * Each element of @g is within one unit and @slack of @wanted, and nothing between the elements has
 * changed. With no slack, it has the very bits. @slack may use "want".
 */
#define EXPECT_GRID(g, slack, wanted) \
	do { \
		const int64_t *n_ = (g)->dims; \
		bool right = true; \
		if ((g)->bytes) \
			MUST(aclrtMemcpy((g)->fetched, (g)->bytes, (g)->device, (g)->bytes, D2H)); \
		for (int64_t e_ = 0; right && e_ < n_[0] * n_[1] * n_[2] * n_[3]; e_++) { \
			int64_t l = e_ % n_[3], k = e_ / n_[3] % n_[2]; \
			int64_t j = e_ / n_[3] / n_[2] % n_[1], i = e_ / n_[3] / n_[2] / n_[1]; \
			double want = (wanted); \
			right = grid_has(g, (int64_t[]){ i, j, k, l }, want, slack); \
		} \
		ASSERT_TRUE(right); \
		ASSERT_EQ(0, memcmp((g)->fetched, (g)->sent, (g)->bytes)); \
	} while (0)

/* The slack of a few f32 operations in which nothing cancels, and of sums of terms below 100. */
#define RELATIVE (fabs(want) * 0x1p-20 + 1e-37)
#define ABSOLUTE 1e-4

#endif
