// SPDX-License-Identifier: MIT
/* The machine's limits: dims[0] multiply-adds, or bytes read or copied. */

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#ifdef __AVX__
#include <immintrin.h>
#endif

#include "side.h"

#if defined(__AVX512F__)
#define VECTOR 64
#elif defined(__AVX__)
#define VECTOR 32
#else
#define VECTOR 16
#endif
/* Enough independent sums to cover the latency of every FMA unit. */
#define CHAINS	12
/* Several streams at once read faster than one. */
#define STREAMS	4

typedef float floats __attribute__((vector_size(VECTOR)));
typedef uint64_t words __attribute__((vector_size(VECTOR)));

static bool (*part)(uint64_t first, uint64_t count);
static uint64_t amount, threads;
static char *from, *to;
static atomic_bool wrong;

static bool multiply(uint64_t first, uint64_t count)
{
	floats sums[CHAINS], half = 0.5f + (floats) {}, total = {};

	for (int i = 0; i < CHAINS; i++)
		sums[i] = half * (float)(first + i);
	for (uint64_t left = count / CHAINS / (VECTOR / sizeof(float)); left; left--) {
#pragma GCC unroll 16
		for (int i = 0; i < CHAINS; i++)
			sums[i] = sums[i] * half + half;
	}
	for (int i = 0; i < CHAINS; i++)
		total += sums[i];
	for (uint64_t lane = 0; lane < VECTOR / sizeof(float); lane++)
		if (!(total[lane] > CHAINS - 0.01f && total[lane] < CHAINS + 0.01f))
			return false;
	return true;
}

static bool read_all(uint64_t first, uint64_t count)
{
	const words *data = (const words *)(from + first);
	uint64_t length = count / VECTOR / STREAMS;
	words seen = {};

	for (uint64_t i = 0; i < length; i++) {
#pragma GCC unroll 16
		for (uint64_t stream = 0; stream < STREAMS; stream++)
			seen += data[stream * length + i];
	}
	for (uint64_t lane = 0; lane < VECTOR / sizeof(uint64_t); lane++)
		if (seen[lane] != length * STREAMS * 0x0101010101010101)
			return false;
	return true;
}

static bool copy_all(uint64_t first, uint64_t count)
{
	memcpy(to + first, from + first, count);
	return to[first + count - 1] == 1;
}

/* memcpy() may write through the caches, which reads the destination first. */
static bool stream_all(uint64_t first, uint64_t count)
{
#ifdef __AVX__
	const void *source = from + first;
	void *target = to + first;

	for (uint64_t at = 0; at + sizeof(__m256i) <= count; at += sizeof(__m256i))
		_mm256_stream_si256(target + at, _mm256_load_si256(source + at));
	_mm_sfence();
	return to[first + count - 1] == 1;
#else
	return copy_all(first, count);
#endif
}

void side_prepare(const struct work *work)
{
	amount = work->dims[0];
	threads = strtoul(getenv("OMP_NUM_THREADS") ?: "1", NULL, 10);
	if (work_is(work->kind, "fma")) {
		part = multiply;
	} else {
		part = work_is(work->kind, "read") ? read_all :
		       work_is(work->kind, "copy") ? copy_all : stream_all;
		from = memset(work_allocate(amount), 1, amount);
		to = part == read_all ? NULL : work_allocate(amount);
	}
}

void side_run(void)
{
	uint64_t share = amount / threads / VECTOR * VECTOR;

#pragma omp parallel for
	for (uint64_t i = 0; i < threads; i++)
		if (!part(i * share, share))
			wrong = true;
}

float side_result(uint64_t index)
{
	return wrong;
}
