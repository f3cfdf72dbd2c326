// SPDX-License-Identifier: MIT
/* The OpenBLAS side: sgemm, or sgemv for one row, which is faster. */

#include <cblas.h>

#include "side.h"

static float *a, *b, *c;
static int m, k, n;

void side_prepare(const struct work *work)
{
	m = (int)work->dims[0];
	k = (int)work->dims[1];
	n = (int)work->dims[2];
	a = work_allocate(sizeof(float) * m * k);
	b = work_allocate(sizeof(float) * k * n);
	c = work_allocate(sizeof(float) * m * n);
	for (int i = 0; i < m * k; i++)
		a[i] = work_value(WORK_X, i);
	for (int i = 0; i < k * n; i++)
		b[i] = work_value(WORK_WEIGHT, i);
}

void side_run(void)
{
	if (m == 1)
		cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, c, 1);
	else
		cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c,
			    n);
}

float side_result(uint64_t index)
{
	return c[index];
}
