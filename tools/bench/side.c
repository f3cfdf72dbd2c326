// SPDX-License-Identifier: MIT
/* What all sides share: the data, the reference and the rounds. */

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "side.h"

#define HUGE_PAGE	(2 << 20)
#define WARM_UP_S	0.05
#define ROUND_S		0.15
#define SAMPLES		8

bool work_is(const char *word, const char *wanted)
{
	return !strcmp(word, wanted);
}

static uint64_t hash(uint64_t value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15ULL;
	return (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
}

float work_value(enum work_input input, uint64_t index)
{
	return (float)((int)(hash(index * 4 + input) >> 56) - 128) / 128;
}

uint64_t work_position(const struct work *work, uint64_t index)
{
	uint64_t channels = work->dims[1], plane = work->dims[2] * work->dims[3];

	if (!work_is(work->variant, "nhwc"))
		return index;
	return (index / plane / channels * plane + index % plane) * channels +
	       index / plane % channels;
}

void *work_allocate(uint64_t bytes)
{
	size_t size = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
	void *memory = aligned_alloc(HUGE_PAGE, size);

	if (!memory)
		err(1, "cannot allocate %zu bytes", size);
	madvise(memory, size, MADV_HUGEPAGE);
	return memset(memory, 0, size);
}

/* The group is @runs runs of @length elements, @step apart. */
static double normalized(const struct work *work, uint64_t index, uint64_t first, uint64_t runs,
			 uint64_t length, uint64_t step, uint64_t channel)
{
	double sum = 0, squares = 0, count = (double)(runs * length), mean;
	bool rms = work_is(work->kind, "rms");

	for (uint64_t i = 0; i < runs * length; i++) {
		double x = work_value(WORK_X, first + i / length * step + i % length);

		sum += x;
		squares += x * x;
	}
	mean = rms ? 0 : sum / count;
	return (work_value(WORK_X, index) - mean) * work_value(WORK_SCALE, channel) /
		       sqrt(squares / count - mean * mean + WORK_EPSILON) +
	       (rms ? 0 : work_value(WORK_BIAS, channel));
}

/* Turn a random @index into that of a result, and compute it. */
static double reference(const struct work *work, uint64_t *index)
{
	const uint64_t *d = work->dims;
	uint64_t plane = d[2] * d[3], i;
	double sum = 0;

	if (work_is(work->kind, "matmul")) {
		i = *index %= d[0] * d[2];
		for (uint64_t k = 0; k < d[1]; k++)
			sum += (double)work_value(WORK_X, i / d[2] * d[1] + k) *
			       work_value(WORK_WEIGHT, k * d[2] + i % d[2]);
		return sum;
	}
	if (work_is(work->kind, "layer") || work_is(work->kind, "rms")) {
		i = *index %= d[0] * d[1];
		return normalized(work, i, i - i % d[1], 1, d[1], 0, i % d[1]);
	}
	if (work_is(work->kind, "batch")) {
		i = *index %= d[0] * d[1] * plane;
		return normalized(work, i, i / plane % d[1] * plane, d[0], plane, d[1] * plane,
				  i / plane % d[1]);
	}
	if (work_is(work->kind, "pad")) {
		/* Every other sample is in the new column. */
		i = *index % 2 ? *index % (d[0] * (d[1] + 1)) : *index % d[0] * (d[1] + 1) + d[1];
		*index = i;
		return i % (d[1] + 1) == d[1] ? WORK_PAD_VALUE :
						work_value(WORK_X, i - i / (d[1] + 1));
	}
	if (work_is(work->kind, "pack"))
		return work_value(WORK_X, *index %= d[0] * d[1]);
	return 0;
}

static void check(const struct work *work, uint64_t round)
{
	double unit = work_is(work->type, "bf16") ? 0x1p-7 : work_is(work->type, "f16") ? 0x1p-10 : 0;

	for (uint64_t sample = 0; sample < SAMPLES; sample++) {
		uint64_t index = hash(round * SAMPLES + sample) >> 8;
		double want = reference(work, &index), got = side_result(index);

		if (!(fabs(got - want) <= unit * fabs(want) + 1e-3))
			errx(1, "%s: element %llu is %g, not %g", work->kind,
			     (unsigned long long)index, got, want);
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The clock is read ever more rarely, so that it does not weigh on short work. */
static double run_for(double seconds)
{
	double start = now(), spent;
	uint64_t runs = 0;

	do {
		for (uint64_t batch = runs / 8 + 1; batch; batch--, runs++)
			side_run();
		spent = now() - start;
	} while (spent < seconds);
	return spent / (double)runs;
}

int main(int argc, char **argv)
{
	static struct work work;
	char line[16];

	if (argc < 4 || argc > 8)
		errx(2, "this program is one side of the benchmark: run \"make bench\"");
	work = (struct work){ .kind = argv[1], .type = argv[2], .variant = argv[3] };
	for (int i = 4; i < argc; i++)
		work.dims[i - 4] = strtoull(argv[i], NULL, 10);
	setlinebuf(stdout);
	side_prepare(&work);
	puts("ready");
	for (uint64_t round = 1; fgets(line, sizeof(line), stdin); round++) {
		double seconds;

		run_for(WARM_UP_S);
		seconds = run_for(ROUND_S);
		check(&work, round);
		printf("%.9g\n", seconds);
	}
	return 0;
}
