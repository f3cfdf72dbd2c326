// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A quantized weight for outer products. One block at a time is transposed as words, which shifts
 * then split into strips of f32.
 */

#include "parts.h"

#define TILE		NPU_GEMM_TILE
#define RUN		NPU_GEMM_GROUP
#define BLOCK_DEPTH	NPU_GEMM_BLOCK_DEPTH

_Static_assert(sizeof(u32) * BLOCK_DEPTH * NPU_GEMM_BLOCK_COLS <= NPU_GEMM_SPARE,
	       "the words must fit");

/* Lay out a block as strips of words. */
static void pack_words(u32 *words, const struct npu_gemm_unit *unit,
		       const struct npu_gemm_block *block)
{
	const struct npu_gemm_matrix *b = &unit->gemm->matrices[NPU_GEMM_B];
	const u64 bytes = npu_div_up((u64)block->depth * unit->gemm->problem.b_bits, 8);
	const u64 whole = b->row.step == 1 ? bytes / sizeof(u32) : 0;
	const struct npu_gemm_matrix as_words = {
		.row = { sizeof(u32), TILE * sizeof(u32) },
		.col = b->col,
		.size = sizeof(u32),
	};

	npu_gemm_pack_b((u8 *)words, &as_words, block->data, whole, block->cols);
	for (u64 i = whole * sizeof(u32); i < bytes; i++) {
		for (u64 col = 0; col < block->cols; col++) {
			u32 *word = words + (col / TILE * BLOCK_DEPTH + i / sizeof(u32)) * TILE;

			((u8 *)&word[col % TILE])[i % sizeof(u32)] =
				block->data[i * b->row.step + col * b->col.step];
		}
	}
}

NPU_INLINE void expand_run(float *to, const u32 *words, const float *scales, u32 bits)
{
	const u64 per_word = 32 / bits;

	for (u64 lane = 0; lane < TILE; lane += VF_LANES) {
		vf scale = vf_load(scales + lane);

		for (u64 k = 0; k < RUN; k += per_word) {
			vu word = (vu)vf_load(words + k / per_word * TILE + lane);

			for_each_unrolled(u64 i = 0; i < per_word; i++) {
				vi weight = (vi)(word << (32 - (i + 1) * bits)) >> (32 - bits);

				vf_store(to + (k + i) * TILE + lane,
					 __builtin_convertvector(weight, vf) * scale);
			}
		}
	}
}

static struct npu_gemm_strips expand_block(const struct npu_gemm_unit *unit,
					   const struct npu_gemm_block *block)
{
	u32 *packed = (u32 *)unit->scratch->spare;
	float *strips = (float *)unit->scratch->b, *scales = unit->scratch->row;
	const u32 bits = unit->gemm->problem.b_bits;

	pack_words(packed, unit, block);
	for (u64 k = 0; k < block->depth; k += RUN) {
		struct npu_view view = npu_quantized_scales(unit, block->k + k, block->col);

		npu_row_load(scales, view.data, view.dtype, view.pitch, block->cols);
		for (u64 col = 0; col < block->cols; col += TILE) {
			const u32 *words = packed + col * BLOCK_DEPTH + k * bits / 32 * TILE;
			float *to = strips + col * BLOCK_DEPTH + k * TILE;

			if (bits == 8)
				expand_run(to, words, scales + col, 8);
			else
				expand_run(to, words, scales + col, 4);
		}
	}
	return (struct npu_gemm_strips){ (const u8 *)strips, sizeof(float) * TILE * BLOCK_DEPTH,
					 sizeof(float) * TILE, NPU_GEMM_F32 };
}

void NPU_VEC_NAME(npu_quantized_matmul_task)(struct npu_worker *worker)
{
	static const struct npu_gemm_parts parts = { expand_block, npu_quantized_dots };

	npu_gemm_run(worker, &parts);
}
