/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Seeded numbers that are the same on every machine (SplitMix64). */
#ifndef SELFTESTS_RANDOM_H
#define SELFTESTS_RANDOM_H

#include <stdint.h>

struct rng {
	uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t z = rng->state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

/* From @low to @high, both included. */
static inline uint64_t rng_range(struct rng *rng, uint64_t low, uint64_t high)
{
	return low + rng_next(rng) % (high - low + 1);
}

static inline double rng_uniform(struct rng *rng, double low, double high)
{
	return low + (high - low) * ((double)(int64_t)(rng_next(rng) >> 11) * 0x1p-53);
}

#endif
