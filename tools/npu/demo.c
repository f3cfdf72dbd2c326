// SPDX-License-Identifier: MIT
#include <float.h>
#include <math.h>

#include "session.h"

/* The sizes leave partial tiles, and come to 16 MFLOP, which even an emulated CPU does quickly. */
enum { M = 61, WIDTH = 500, K = 512, N = 250, PAD_VALUE = 1 };
enum { PACK, PAD, MATMUL, NORM, NR_STEPS };

#define EPSILON 1e-5f

struct demo {
	struct npu_session session;
	struct npu_tensor x, w, padded, product, y, times;
};

static struct npu_tensor matrix(struct demo *demo, uint64_t rows, uint64_t cols)
{
	return npu_session_tensor(&demo->session, NULL, NPU_F16, 2, (uint64_t[]){ rows, cols });
}

static struct npu_tensor random_matrix(struct demo *demo, uint64_t rows, uint64_t cols)
{
	struct npu_tensor tensor = matrix(demo, rows, cols);
	uint16_t *data = npu_buffer_data(tensor.buffer);
	unsigned short seed[] = { rows, cols, 1 };

	for (uint64_t i = 0; i < rows * cols; i++)
		data[i] = npu_f16_from_float((float)(2 * erand48(seed) - 1));
	return tensor;
}

static void stamp(struct demo *demo, int index)
{
	struct npu_tensor time = demo->times;

	time.dims[0] = 1;
	time.offset = index * sizeof(uint64_t);
	npu_cli_check(npu_cmdbuf_timestamp(demo->session.cmdbuf, &time), NULL);
}

static void record(struct demo *demo)
{
	struct npu_cmdbuf *cmdbuf = demo->session.cmdbuf;
	struct npu_tensor nz = npu_tensor_tiled(matrix(demo, K, npu_tiles(N) * NPU_TILE), NPU_NZ,
						K, N);
	struct npu_pad_rows pad = { .size = sizeof(pad), .right = K - WIDTH, .value = PAD_VALUE,
				    .src = &demo->x, .dst = &demo->padded };
	struct npu_matmul matmul = { .size = sizeof(matmul), .a = &demo->padded, .b = &nz,
				     .out = &demo->product };
	struct npu_norm norm = { .size = sizeof(norm), .mode = NPU_NORM_LAYER, .epsilon = EPSILON,
				 .x = &demo->product, .y = &demo->y };

	stamp(demo, PACK);
	npu_cli_check(npu_cmdbuf_copy(cmdbuf, &demo->w, &nz), NULL);
	stamp(demo, PAD);
	npu_cli_check(npu_cmdbuf_pad_rows(cmdbuf, &pad), NULL);
	stamp(demo, MATMUL);
	npu_cli_check(npu_cmdbuf_matmul(cmdbuf, &matmul), NULL);
	stamp(demo, NORM);
	npu_cli_check(npu_cmdbuf_norm(cmdbuf, &norm), NULL);
	stamp(demo, NR_STEPS);
}

static void read_row(const struct npu_tensor *tensor, int row, double *values)
{
	const uint16_t *data = npu_buffer_data(tensor->buffer);

	for (uint64_t i = 0; i < tensor->dims[1]; i++)
		values[i] = npu_f16_to_float(data[row * tensor->dims[1] + i]);
}

/* Rounding to f16 may cost a unit in the last place; @slack is for the f32 arithmetic before it. */
static double compare(const char *step, int row, int col, double got, double want, double slack)
{
	double error = fabs(got - want);

	if (!(error <= fmax(fabs(want) * 0x1p-10, 0x1p-24) + slack))
		npu_cli_fail("demo: %s is wrong at [%d,%d]: %g instead of %g", step, row, col, got,
			     want);
	return error;
}

static void check_pad(const struct demo *demo)
{
	double want[K] = {}, got[K] = {};

	for (int k = WIDTH; k < K; k++)
		want[k] = PAD_VALUE;
	for (int m = 0; m < M; m++) {
		read_row(&demo->x, m, want);
		read_row(&demo->padded, m, got);
		for (int k = 0; k < K; k++)
			if (got[k] != want[k])
				npu_cli_fail("demo: pad is wrong at [%d,%d]: %g instead of %g", m,
					     k, got[k], want[k]);
	}
}

static double check_matmul(const struct demo *demo)
{
	double (*w)[N] = npu_cli_need(calloc(K, sizeof(*w)));
	double a[K] = {}, got[N] = {}, worst = 0;

	for (int k = 0; k < K; k++)
		read_row(&demo->w, k, w[k]);
	for (int m = 0; m < M; m++) {
		double want[N] = {}, slack = 0;

		read_row(&demo->padded, m, a);
		read_row(&demo->product, m, got);
		for (int k = 0; k < K; k++) {
			/* No weight is above 1, and no sum is rounded more than K times. */
			slack += fabs(a[k]) * K * FLT_EPSILON / 2;
			for (int n = 0; n < N; n++)
				want[n] += a[k] * w[k][n];
		}
		for (int n = 0; n < N; n++)
			worst = fmax(worst, compare("matmul", m, n, got[n], want[n], slack));
	}
	free(w);
	return worst;
}

static double check_norm(const struct demo *demo)
{
	double x[N] = {}, got[N] = {}, worst = 0;

	for (int m = 0; m < M; m++) {
		double mean = 0, var = 0;

		read_row(&demo->product, m, x);
		read_row(&demo->y, m, got);
		for (int n = 0; n < N; n++)
			mean += x[n] / N;
		for (int n = 0; n < N; n++)
			var += (x[n] - mean) * (x[n] - mean) / N;
		for (int n = 0; n < N; n++) {
			double want = (x[n] - mean) / sqrt(var + EPSILON);

			worst = fmax(worst, compare("norm", m, n, got[n], want, N * FLT_EPSILON));
		}
	}
	return worst;
}

static void report(const struct demo *demo, int64_t wall)
{
	const uint64_t *times = npu_buffer_data(demo->times.buffer);
	double ms[NR_STEPS], matmul, norm;

	check_pad(demo);
	matmul = check_matmul(demo);
	norm = check_norm(demo);
	for (int i = 0; i < NR_STEPS; i++)
		ms[i] = (double)(times[i + 1] - times[i]) / 1e6;
	printf("step       f16 shapes        device time  largest error\n");
	printf("pack NZ    %dx%d          %9.3f ms\n", K, N, ms[PACK]);
	printf("pad        %dx%d to %dx%d %9.3f ms  exact\n", M, WIDTH, M, K, ms[PAD]);
	printf("matmul-NZ  %dx%d @ %dx%d %9.3f ms  %.2g (%.3g GFLOPS)\n", M, K, K, N, ms[MATMUL],
	       matmul, 2e-6 * M * K * N / ms[MATMUL]);
	printf("layer norm %dx%d           %9.3f ms  %.2g\n", M, N, ms[NORM], norm);
	printf("submit to completion        %9.3f ms\n\n", (double)wall / 1e6);
	puts("PASS: all results agree with the double-precision reference.");
}

static void run(char **argv)
{
	struct npu_device_info info = { .size = sizeof(info) };
	struct demo demo;
	int64_t start;

	npu_cli_parse(argv, NULL, 0);
	npu_session_open(&demo.session);
	npu_cli_check(npu_device_get_info(demo.session.device, &info), NULL);
	printf("device %s: back end %s, submit %s, isa %s, threads %u\n\n", info.name, info.backend,
	       info.submit, info.isa, info.threads);

	demo.x = random_matrix(&demo, M, WIDTH);
	demo.w = random_matrix(&demo, K, N);
	demo.padded = matrix(&demo, M, K);
	demo.product = matrix(&demo, M, N);
	demo.y = matrix(&demo, M, N);
	demo.times = npu_session_tensor(&demo.session, NULL, NPU_U64, 1,
					(uint64_t[]){ NR_STEPS + 1 });
	record(&demo);
	start = npu_cli_now();
	npu_session_run(&demo.session);
	report(&demo, npu_cli_now() - start);
	npu_session_close(&demo.session);
}

const struct npu_cli_command npu_cli_demo = {
	.name = "demo",
	.summary = "Run pad, matmul-NZ and norm, check the results and time them",
	.usage = "",
	.help = "All run in one command buffer. A wrong result gives exit status 1.\n"
		"\n"
		"Examples:\n"
		"  npu demo\n"
		"  npu-vm -- npu demo            through the driver, in a guest\n"
		"  NPU_FAULT=error@1 npu demo    see a job fail\n",
	.run = run,
};
