// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The sweep behind the table of errors in docs/numerics.md. Each function is given every Nth f32
 * bit pattern, and its largest error is printed as a row of that table. NPU_TEST_STRIDE sets N.
 * "make ulps" takes 127, as the docs do. The default is a multiple of that, so the quick test sees
 * a part of the same values, and must stay within the same figures.
 *
 * The minimax coefficients in the engine's exp and GELU can be fitted again by Lawson's algorithm:
 * solve a weighted least-squares problem for the relative error on some 600 Chebyshev points,
 * multiply each point's weight by its error, and repeat a few hundred times.
 *
 * - For exp, fit r + r^2 p(r) to expm1(r) for |r| <= ln(2)/2, with p of degree 4. Round the lowest
 *   coefficient to f32, fit the others again, and go on in that way.
 * - For GELU, fit p(t) / q(t) to exp(t^2/2) erfc(t/sqrt(2)) / 2 for t from 0 to 15, with degrees 4
 *   and 5, p(0) = 1/2 and q(0) = 1. To keep each step linear, divide p - f q, where f is that
 *   function, by the last step's f q.
 *
 * This gives the engine's coefficients to four digits or more. Their last bits depend on the points
 * and on the rounding, so judge a new fit by this sweep.
 */

#include <math.h>

#include "common/reference.h"
#include "common/test.h"

#define QUICK_STRIDE	(127ULL * 257)
#define CHUNK		65536

/* The instruction sets with FMA all give the same bits. The portable path has its own. */
enum path { BEST, PORTABLE, NR_PATHS };

static const struct row {
	uint32_t func;
	/* The documented errors, in units in the last place of f32. */
	double ulps[NR_PATHS];
	/* The second operand, for a function that takes one. */
	float b;
} rows[] = {
	{ NPU_SQRT, { 0.5, 0.5 } },
	{ NPU_LOG, { 0.5, 0.5 } },
	{ NPU_SIN, { 0.6, 0.6 } },
	{ NPU_COS, { 0.6, 0.6 } },
	{ NPU_POW, { 0.6, 0.6 }, 2.7f },
	{ NPU_EXP, { 1.1, 1.0 } },
	{ NPU_ERF, { 1.4, 1.4 } },
	{ NPU_RSQRT, { 1.5, 1.5 } },
	{ NPU_SIGMOID, { 2.3, 2.3 } },
	{ NPU_GELU_TANH, { 2.4, 2.6 } },
	{ NPU_TANH, { 2.5, 2.5 } },
	{ NPU_SILU, { 2.5, 2.5 } },
	{ NPU_GELU, { 5.3, 6.0 } },
};

FIXTURE(ulps) {
	struct rig rigs[NR_PATHS];
};

FIXTURE_SETUP(ulps)
{
	setenv("NPU_DEVICE", "embedded", 1);
	rig_open(&self->rigs[BEST], 0);
	setenv("NPU_ISA", "generic", 1);
	rig_open(&self->rigs[PORTABLE], 0);
}

FIXTURE_TEARDOWN(ulps)
{
	for (int path = 0; path < NR_PATHS; path++)
		rig_close(&self->rigs[path]);
}

static double error_in_ulps(double got, double want)
{
	if (isnan(got) || isnan(want))
		return isnan(got) && isnan(want) ? 0 : INFINITY;
	/* Infinity stands for 2^128 and all that lies beyond it. */
	if (isinf(got))
		got = copysign(0x1p128, got);
	if (fabs(want) > 0x1p128)
		want = copysign(0x1p128, want);
	return fabs(got - want) / dtype_ulp(NPU_F32, want);
}

/* The largest error on @count operands; infinite if the command fails. */
static double largest_error(struct rig *rig, const struct row *row, const float *a,
			    const double *want, uint64_t count)
{
	struct npu_tensor *t = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(count));
	struct npu_elementwise op = { .size = sizeof(op), .func = row->func, .a = t, .out = t };
	float *data = memcpy(tensor_at(t, 0), a, count * sizeof(*a));
	double largest = 0;

	if (reference_find(row->func)->binary)
		op.b = rig_tensor_of(rig, NPU_F32, DIMS(1), VALUES(row->b));
	if (npu_cmdbuf_elementwise(rig->cmdbuf, &op) || rig_run(rig)) {
		fprintf(stderr, "# %s\n", npu_error_message());
		largest = INFINITY;
	}
	for (uint64_t i = 0; i < count; i++)
		largest = fmax(largest, error_in_ulps(data[i], want[i]));
	rig_clear(rig);
	return largest;
}

static void sweep(struct rig *rigs, const struct row *row, uint64_t stride, double *errors)
{
	const struct reference *reference = reference_find(row->func);
	static double want[CHUNK];
	static float a[CHUNK];

	for (uint64_t bits = 0; bits <= UINT32_MAX;) {
		uint64_t count = 0;

		for (; count < CHUNK && bits <= UINT32_MAX; bits += stride) {
			memcpy(&a[count], &(uint32_t){ bits }, sizeof(*a));
			want[count] = reference_apply(reference, a[count], row->b);
			count++;
		}
		for (int path = 0; path < NR_PATHS; path++)
			errors[path] = fmax(errors[path],
					    largest_error(&rigs[path], row, a, want, count));
	}
}

/* The errors are rounded up. */
static void print_row(const struct row *row, const double *errors)
{
	const struct reference *reference = reference_find(row->func);

	printf("| %s", reference->name);
	if (reference->binary)
		printf(", with b = %g", row->b);
	printf(" | %.1f | %.1f |\n", ceil(errors[BEST] * 10) / 10,
	       ceil(errors[PORTABLE] * 10) / 10);
	fflush(stdout);
}

/* The time-out allows for a stride of 1. */
TEST_F_TIMEOUT(ulps, no_function_exceeds_its_documented_error, 7200)
{
	const char *text = getenv("NPU_TEST_STRIDE");
	uint64_t stride = text ? strtoull(text, NULL, 10) : QUICK_STRIDE;
	struct npu_device_info info = { .size = sizeof(info) };
	enum path best;

	ASSERT_TRUE(stride && stride <= UINT32_MAX) TH_LOG("NPU_TEST_STRIDE is \"%s\"", text);
	ASSERT_OK(npu_device_get_info(self->rigs[BEST].device, &info));
	best = strcmp(info.isa, "generic") ? BEST : PORTABLE;
	printf("| Function | %s | Portable path |\n|---|---|---|\n",
	       best == BEST ? "AVX2, AVX-512 and NEON" : "Portable path");
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		double errors[NR_PATHS] = {};

		sweep(self->rigs, row, stride, errors);
		print_row(row, errors);
		EXPECT_TRUE(errors[BEST] <= row->ulps[best]);
		EXPECT_TRUE(errors[PORTABLE] <= row->ulps[PORTABLE]);
	}
}

TEST(every_function_that_is_allowed_an_error_has_a_row)
{
	for (uint32_t i = 0; i < nr_references; i++) {
		bool found = false;

		for (size_t j = 0; j < ARRAY_SIZE(rows); j++)
			found |= rows[j].func == references[i].func;
		EXPECT_TRUE(found || !references[i].slack_ulps) TH_LOG("%s", references[i].name);
	}
}

TEST_HARNESS_MAIN
