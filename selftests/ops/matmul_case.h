/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making a product, running it, and judging it by a reference in double precision. */
#ifndef SELFTESTS_MATMUL_CASE_H
#define SELFTESTS_MATMUL_CASE_H

#include "common/rig.h"

/* How a matrix lies in memory. The tiled forms are for b. */
enum matmul_form {
	FORM_ROWS,
	FORM_COLUMNS,
	/* Neither dim is dense. */
	FORM_SCATTERED,
	FORM_NZ,
	FORM_NZ_TRANSPOSED,
	NR_FORMS,
};

/* Random values from -1 to 1, with NaN in all gaps and padding. */
struct npu_tensor *matmul_matrix(struct rig *rig, uint32_t dtype, enum matmul_form form,
				 uint64_t rows, uint64_t cols);

/* The plain product of two matrices, into a new dense one. */
struct npu_matmul matmul_of(struct rig *rig, const struct npu_tensor *a, const struct npu_tensor *b,
			    uint32_t out_dtype);

/* Run @op, whose a, b and out have one rank. Is the result within the bound? If not, says why. */
bool matmul_holds(struct rig *rig, const struct npu_matmul *op);

/* The same for a random product with an f32 result, in which every bit of the sums shows. */
bool matmul_shape_holds(struct rig *rig, uint32_t dtype, enum matmul_form a, enum matmul_form b,
			uint64_t m, uint64_t k, uint64_t n);

#endif
