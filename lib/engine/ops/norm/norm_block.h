/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The loops over one block of a norm. For *_vec.c only. */
#ifndef NPU_ENGINE_NORM_BLOCK_H
#define NPU_ENGINE_NORM_BLOCK_H

#include "norm.h"
#include "engine/simd/vec.h"

#define npu_norm_block_run NPU_VEC_NAME(npu_norm_block_run)

#define NPU_NORM_LINE 64

/* With h as in &struct npu_norm_groups, and g = dy * scale: */
enum npu_norm_kernel {
	/* Sum x - centre and its square, with the centre of the group. */
	NPU_NORM_SUM_MOMENTS,
	/* Sum nothing, and the square of x. */
	NPU_NORM_SUM_SQUARES,
	/* Sum g and g * h, with the centre, gain and shift of the views. */
	NPU_NORM_SUM_GRADIENTS,
	/* out = h */
	NPU_NORM_MAP_PLAIN,
	/* out = x * gain * scale */
	NPU_NORM_MAP_SCALED,
	/* out = h * scale + bias */
	NPU_NORM_MAP_AFFINE,
	/* out = gain * (g - avg_g - h * avg_gh) */
	NPU_NORM_MAP_GRADIENT,
};

struct npu_norm_view {
	u8 *data;
	/* The bytes from row to row. */
	u64 pitch;
	/* The bytes from lane to lane: the element size, or 0 if each row is 16 equal floats. */
	u64 step;
};

struct npu_norm_block {
	/* Each lane is a group. Otherwise each row is. */
	bool across;
	/* Of x, dy and out, whose lanes are dense. The other views are f32. */
	u32 dtype;
	u64 rows;
	u64 lanes;
	const struct npu_norm_groups *groups;
	/*
	 * The bytes from an element of x to one that is worth fetching meanwhile; 0 if x is small.
	 */
	u64 ahead;
	/* Write around the caches. The rows of out are whole, aligned lines. */
	bool non_temporal;
	/* By role; only those that the kernel uses are set. */
	struct npu_norm_view views[NPU_NORM_NR_ROLES];
	/* Out: the two sums of each group. */
	float first[NPU_NORM_BUNDLE] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	float second[NPU_NORM_BUNDLE];
};

/* Make the non-temporal stores visible like any others. */
NPU_INLINE void npu_norm_block_drain(void)
{
#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2)
	_mm_sfence();
#endif
}

void npu_norm_block_run(struct npu_norm_block *block, enum npu_norm_kernel kernel);

#endif
