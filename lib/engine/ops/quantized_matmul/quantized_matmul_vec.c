// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The GEMM core's two parts for a weight of 8 or 4 bits. Both work in runs of 32 rows, which share a
 * scale.
 *
 * For outer products, one block at a time becomes strips of f32. Four bytes of a column are taken as
 * one word, so that the core's packing can transpose them, and each word is then split by shifts.
 *
 * Dot products read the bytes where they lie. In each run, 16 lanes add two products each, and that
 * sum times the scale is added to the lane's total.
 */

#include "engine/kernels/gemm/unit.h"
#include "engine/kernels/move.h"
#include "npu_cmd.h"
#include "quantized_matmul.h"

#define TILE		NPU_GEMM_TILE
#define RUN		NPU_GEMM_GROUP
#define BLOCK_DEPTH	NPU_GEMM_BLOCK_DEPTH
/* The columns that a dot product takes at once at most, and how many it fetches ahead. */
#define MAX_COLS	4U
#define AHEAD		8U

/* In the spare room of the core's scratch. */
struct quantized_scratch {
	union {
		u32 words[BLOCK_DEPTH * NPU_GEMM_BLOCK_COLS];
		float scales[NPU_PATCH_ELEMENTS + TILE];
	};
	struct npu_move_scratch move;
};

_Static_assert(sizeof(struct quantized_scratch) <= NPU_GEMM_SPARE, "it must fit");

/* The scales from row @k of the weight on: a view's columns are groups, and its rows columns of b. */
static struct npu_view scales_at(const struct npu_gemm_unit *unit, u64 k, u64 col)
{
	const struct npu_cmd_quantized_matmul *cmd = unit->plan->command;
	const u64 size = npu_element_size(cmd->scale.dtype);
	struct npu_view view = {
		.data = npu_plan_data(unit->plan, &cmd->scale),
		.step = npu_operand_stride(&cmd->scale, 0) * size,
		.pitch = npu_operand_stride(&cmd->scale, 1) * size,
		.dtype = cmd->scale.dtype,
	};

	return npu_view_at(view, cmd->group ? (unit->k + k) / cmd->group : 0, unit->col + col);
}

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
	struct quantized_scratch *own = (void *)unit->scratch->spare;
	float *strips = (float *)unit->scratch->b, *scales = unit->scratch->row;
	const u32 bits = unit->gemm->problem.b_bits;

	pack_words(own->words, unit, block);
	for (u64 k = 0; k < block->depth; k += RUN) {
		struct npu_view view = scales_at(unit, block->k + k, block->col);

		npu_row_load(scales, view.data, view.dtype, view.pitch, block->cols);
		for (u64 col = 0; col < block->cols; col += TILE) {
			const u32 *words = own->words + col * BLOCK_DEPTH + k * bits / 32 * TILE;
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

/* With 4 bits, each run of a is laid out as its even elements and then its odd ones. */
static void load_a(const struct npu_gemm_unit *unit, u64 row)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	float *to = unit->scratch->a + row * NPU_GEMM_A_PITCH;
	bool splits = unit->gemm->problem.b_bits == 4;
	float *line = splits ? unit->scratch->lanes : to;

	npu_row_load(line, unit->data[NPU_GEMM_A] + row * a->row.step, a->dtype, a->col.step,
		     unit->depth);
	for (u64 k = 0; splits && k < unit->depth; k += RUN) {
		for_each_unrolled(u64 i = 0; i < TILE; i++) {
			to[k + i] = line[k + 2 * i];
			to[k + TILE + i] = line[k + 2 * i + 1];
		}
	}
}

/* The two weights of some lanes of a run. */
NPU_INLINE void load_weights(vf weights[2], const u8 *b, u32 bits)
{
	vi bytes = vi_load_s8(b);

	if (bits == 8) {
		weights[0] = __builtin_convertvector(bytes, vf);
		weights[1] = __builtin_convertvector(vi_load_s8(b + TILE), vf);
		return;
	}
	/* The low half, plus 8, becomes the last bits of the float 2^23. That saves two shifts. */
	weights[0] = (vf)((bytes & 15) ^ (0x4b000000 + 8)) - (0x1p23f + 8);
	weights[1] = __builtin_convertvector(bytes >> 4, vf);
}

/* @cols columns from @col on, of which @count are there. In place of others, the last is repeated. */
NPU_INLINE void dot_columns(const struct npu_gemm_unit *unit, const float *scales, u64 col,
			    u64 count, u32 bits, u64 rows, u64 cols)
{
	const u64 step = unit->gemm->matrices[NPU_GEMM_B].col.step, nr_runs = unit->depth / RUN;
	/* Even a prefetch stays inside b. */
	const u64 ahead = unit->col + col + AHEAD + cols <= unit->gemm->n ? AHEAD * step : 0;
	const u8 *b = unit->data[NPU_GEMM_B] + col * step;
	vf totals[MAX_COLS * NPU_GEMM_DOT_ROWS][VF_PARTS];
	const float *a = unit->scratch->a;

	for_each_unrolled(u64 i = 0; i < rows * cols * VF_PARTS; i++)
		totals[i / VF_PARTS][i % VF_PARTS] = (vf){};
	for (u64 run = 0; run < nr_runs; run++, a += RUN, b += RUN * bits / 8) {
		for_each_unrolled(u64 i = 0; i < cols * VF_PARTS; i++) {
			const u64 c = npu_min(i / VF_PARTS, count - 1), v = i % VF_PARTS;
			const vf scale = vf_set1(scales[c * nr_runs + run]);
			vf weights[2];

			if (!v)
				__builtin_prefetch(b + c * step + ahead);
			load_weights(weights, b + c * step + v * VF_LANES, bits);
			for_each_unrolled(u64 r = 0; r < rows; r++) {
				const float *at = a + r * NPU_GEMM_A_PITCH + v * VF_LANES;
				vf sum = vf_fma(vf_load(at + TILE), weights[1], vf_load(at) * weights[0]);
				vf *total = &totals[r * cols + i / VF_PARTS][v];

				*total = vf_fma(sum, scale, *total);
			}
		}
	}
	/* A unit's rows have room for a multiple of 16 sums. */
	for_each_unrolled(u64 i = 0; i < rows * cols; i++)
		unit->scratch->sums[i / cols * unit->gemm->unit_cols + col + i % cols] =
			vf_sum16(totals[i]);
}

/* Leave one scale for each run of @count columns, column by column. */
static void load_scales(const struct npu_gemm_unit *unit, u64 col, u64 count)
{
	const struct npu_cmd_quantized_matmul *cmd = unit->plan->command;
	struct quantized_scratch *own = (void *)unit->scratch->spare;
	const u64 nr_runs = unit->depth / RUN;
	struct npu_view view = scales_at(unit, 0, col);

	if (cmd->group <= RUN) {
		npu_move_in(own->scales, &view, nr_runs, count, &own->move);
		return;
	}
	for (u64 run = 0; run < nr_runs; run++) {
		if (!run || (unit->k + run * RUN) % cmd->group == 0) {
			view = scales_at(unit, run * RUN, col);
			npu_row_load(unit->scratch->row, view.data, view.dtype, view.pitch, count);
		}
		for (u64 i = 0; i < count; i++)
			own->scales[i * nr_runs + run] = unit->scratch->row[i];
	}
}

#define DEFINE(bits, rows, cols) \
	static void dot_##bits##_##rows(const struct npu_gemm_unit *unit, u64 first, u64 count) \
	{ \
		const struct quantized_scratch *own = (const void *)unit->scratch->spare; \
		for (u64 i = 0; i < count; i += (cols)) \
			dot_columns(unit, own->scales + i * (unit->depth / RUN), first + i, count - i, \
				    bits, rows, cols); \
	}
#define LIST(bits, rows, cols) [(bits) / 8][rows] = dot_##bits##_##rows,
#define ROWS(ROW, bits) ROW(bits, 1, MAX_COLS) ROW(bits, 2, 2) ROW(bits, 3, 1)
#define VARIANTS(ROW) ROWS(ROW, 4) ROWS(ROW, 8)

VARIANTS(DEFINE)

static void dot_unit(const struct npu_gemm_unit *unit)
{
	static void (*const dot[][NPU_GEMM_DOT_ROWS + 1])(const struct npu_gemm_unit *, u64, u64) = {
		VARIANTS(LIST)
	};
	/* The scales of this many columns stay in the first-level cache. */
	const u64 most = NPU_PATCH_ELEMENTS / 4 / (unit->depth / RUN) / MAX_COLS * MAX_COLS;

	for (u64 row = 0; !unit->a_kept && row < unit->rows; row++)
		load_a(unit, row);
	for (u64 col = 0; col < unit->cols; col += most) {
		u64 count = npu_min(unit->cols - col, most);

		load_scales(unit, col, count);
		dot[unit->gemm->problem.b_bits / 8][unit->rows](unit, col, count);
	}
}

void NPU_VEC_NAME(npu_quantized_matmul_task)(struct npu_worker *worker)
{
	static const struct npu_gemm_parts parts = { expand_block, dot_unit };

	npu_gemm_run(worker, &parts);
}
