// SPDX-License-Identifier: MIT
/* What all sides share: the data, the reference and the turns. */

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "side.h"

#define HUGE_PAGE	(2 << 20)
#define TURN_S		0.2
/* The share of a turn that is not timed. */
#define WARM_UP		0.25
#define SAMPLES		8

bool work_is(const char *word, const char *wanted)
{
	return !strcmp(word, wanted);
}

bool work_has(const struct work *work, const char *option)
{
	const char *at = work->options;

	while (*at) {
		size_t length = strcspn(at, ",");

		if (length == strlen(option) && !strncmp(at, option, length))
			return true;
		at += length + (at[length] == ',');
	}
	return false;
}

static uint64_t hash(uint64_t value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15ULL;
	return (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
}

float work_value(enum work_input input, uint64_t index)
{
	int byte = (int)(hash(index * WORK_INPUTS + input) >> 56);

	return (float)(input == WORK_VARIANCE ? byte + 1 : byte - 128) / 128;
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

/* The elements that are reduced together: @runs runs of @length elements, @step apart. */
struct group {
	uint64_t first;
	uint64_t runs;
	uint64_t length;
	uint64_t step;
};

static struct group group_of(const struct work *work, uint64_t index)
{
	const uint64_t *d = work->dims;
	uint64_t plane = d[2] * d[3], image = d[1] * plane, length = image / d[4];

	if (work_is(work->kind, "batch"))
		return (struct group){ index % image - index % plane, d[0], plane, image };
	if (work_is(work->kind, "softmax"))
		return (struct group){ index - index % image + index % plane, d[1], 1, plane };
	return (struct group){ index - index % length, 1, length, 0 };
}

static double channel_value(const struct work *work, enum work_input input, uint64_t index)
{
	return work_value(input, index / (work->dims[2] * work->dims[3]) % work->dims[1]);
}

static double softmax(const struct work *work, uint64_t index)
{
	struct group group = group_of(work, index);
	double sum = 0;

	for (uint64_t run = 0; run < group.runs; run++)
		sum += exp((double)work_value(WORK_X, group.first + run * group.step));
	return exp((double)work_value(WORK_X, index)) / sum;
}

/* y, or dx if the work is backward. In the names, g stands for scale * dy. */
static double norm(const struct work *work, uint64_t index)
{
	bool rms = work_is(work->kind, "rms"), backward = work_has(work, "backward");
	double mean = 0, mean_xx = 0, mean_g = 0, mean_gx = 0, variance, inv_std, xhat;
	double scale = channel_value(work, WORK_SCALE, index);
	struct group group = group_of(work, index);
	double weight = 1 / (double)(group.runs * group.length);

	for (uint64_t run = 0; run < group.runs; run++) {
		uint64_t first = group.first + run * group.step;

		for (uint64_t i = first; i < first + group.length; i++) {
			double x = work_value(WORK_X, i), g = 0;

			if (backward)
				g = channel_value(work, WORK_SCALE, i) * work_value(WORK_DY, i);
			mean += rms ? 0 : weight * x;
			mean_xx += weight * x * x;
			mean_g += rms ? 0 : weight * g;
			mean_gx += weight * g * x;
		}
	}
	variance = mean_xx - mean * mean;
	if (work_has(work, "inference")) {
		mean = channel_value(work, WORK_MEAN, index);
		variance = channel_value(work, WORK_VARIANCE, index);
	}
	inv_std = 1 / sqrt(variance + WORK_EPSILON);
	xhat = (work_value(WORK_X, index) - mean) * inv_std;
	if (backward)
		return inv_std * (scale * work_value(WORK_DY, index) - mean_g -
				  xhat * inv_std * (mean_gx - mean * mean_g));
	return scale * xhat + (rms ? 0 : channel_value(work, WORK_BIAS, index));
}

static double product(const struct work *work, uint64_t index)
{
	uint64_t m = work->dims[0], k = work->dims[1], n = work->dims[2];
	uint64_t row = index / n, batch = row / m;
	double sum = 0;

	for (uint64_t i = 0; i < k; i++)
		sum += (double)work_value(WORK_X, row * k + i) *
		       work_value(WORK_WEIGHT, (batch * k + i) * n + index % n);
	return sum;
}

/* Turn a random @index into that of a result, and compute it. */
static double reference(const struct work *work, uint64_t *index)
{
	const uint64_t *d = work->dims;
	uint64_t count = d[0] * d[1] * d[2] * d[3], i;

	if (work_is(work->kind, "matmul"))
		return product(work, *index %= count / d[1]);
	if (work_is(work->kind, "softmax"))
		return softmax(work, *index %= count);
	if (work_is(work->kind, "layer") || work_is(work->kind, "rms") ||
	    work_is(work->kind, "batch") || work_is(work->kind, "group"))
		return norm(work, *index %= count);
	if (work_is(work->kind, "pad")) {
		/* Every other sample is in the new column. */
		i = *index % 2 ? *index % (d[0] * (d[1] + 1)) : *index % d[0] * (d[1] + 1) + d[1];
		*index = i;
		return i % (d[1] + 1) == d[1] ? WORK_PAD_VALUE :
						work_value(WORK_X, i - i / (d[1] + 1));
	}
	if (work_is(work->kind, "pack"))
		return work_value(WORK_X, *index %= count);
	return 0;
}

static void check(const struct work *work, uint64_t turn)
{
	double unit = work_is(work->type, "bf16") ? 0x1p-7 : work_is(work->type, "f16") ? 0x1p-10 : 0;
	bool small = work_is(work->kind, "softmax");

	for (uint64_t sample = 0; sample < SAMPLES; sample++) {
		uint64_t index = hash(turn * SAMPLES + sample) >> 8;
		double want = reference(work, &index), got = side_result(index);

		if (!(fabs(got - want) <= unit * fabs(want) + (small ? 1e-4 * want + 1e-7 : 1e-3)))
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
	static struct work work = { .dims = { 1, 1, 1, 1, 1 } };
	char line[32];

	if (argc < 4 || argc > 9)
		errx(2, "this program is one side of the benchmark: run \"make bench\"");
	work.kind = argv[1];
	work.type = strtok(argv[2], "/");
	work.weight_type = strtok(NULL, "/") ?: work.type;
	work.options = argv[3];
	for (int i = 4; i < argc; i++)
		work.dims[i - 4] = strtoull(argv[i], NULL, 10);
	setlinebuf(stdout);
	side_prepare(&work);
	puts("ready");
	for (uint64_t turn = 1; fgets(line, sizeof(line), stdin); turn++) {
		double length = strtod(line, NULL) ?: TURN_S, seconds;

		run_for(WARM_UP * length);
		seconds = run_for((1 - WARM_UP) * length);
		check(&work, turn);
		printf("%.9g\n", seconds);
	}
	return 0;
}
