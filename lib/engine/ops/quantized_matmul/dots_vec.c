// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A quantized weight for dot products, which are summed as integers: converting every weight to a
 * float would take twice as long.
 *
 * A column is read where it lies, in lines of 16 words, with one word in each lane. The 4 or 8
 * elements of a that go with a word are rounded to 16-bit multiples of one power of two. Their
 * products are summed exactly, and that sum times both scales is added to the lane's total. For an
 * output of f32, what the rounding left over is treated likewise, as a second term.
 *
 * If a column ends inside a line, the last line overlaps the one before it, and the words that are
 * repeated add zero.
 */

#include "parts.h"

#define TILE		NPU_GEMM_TILE
#define RUN		NPU_GEMM_GROUP
#define LINE		NPU_GEMM_LINE
/* The scales and the lanes of this many columns are in the scratch at once. */
#define CHUNK_COLS	32U
#define AHEAD_BYTES	4096U
/* Adding this rounds to an integer, which then stands in the low bits. */
#define ROUNDER		0x1.8p23f

typedef short signed_halves __attribute__((__vector_size__(sizeof(vf))));

/* What goes with one line: for each weight in the halves of a word, a pair of integers. */
struct quantized_line {
	u32 pairs[4][TILE];
	float units[TILE];
};

/* In the spare room of the core's scratch. */
struct quantized_scratch {
	/* A last line that overlaps may begin before the first scale. */
	float before[TILE];
	float scales[NPU_PATCH_ELEMENTS + TILE];
	struct npu_move_scratch move;
};

_Static_assert(sizeof(struct quantized_scratch) <= NPU_GEMM_SPARE, "the scales must fit");

static u64 nr_terms(const struct npu_gemm_unit *unit)
{
	return unit->gemm->matrices[NPU_GEMM_OUT].dtype == NPU_DTYPE_F32 ? 2 : 1;
}

static struct quantized_line *lines_of(const struct npu_gemm_unit *unit, u64 row, u64 term)
{
	const u64 most = NPU_GEMM_SEGMENT / LINE;

	return (struct quantized_line *)unit->scratch->a + (2 * row + term) * most;
}

/* Round the elements of some lanes into @line, and leave in @x what is left over. */
NPU_INLINE void round_lanes(struct quantized_line *line, u64 lane, vf *x, u64 count)
{
	/* The unit stays a normal float, and the largest element gets 15 bits. */
	vi exponent = 15 | (vi) {};
	vf unit, inverse;
	vu integers[8];

	for_each_unrolled(u64 i = 0; i < count; i++) {
		vi own = (vi)vf_abs(x[i]) >> 23;

		exponent = (vi)vf_select(own > exponent, (vf)own, (vf)exponent);
	}
	unit = (vf)((exponent - 14) << 23);
	inverse = (vf)((2 * 127 + 14 - exponent) << 23);
	for_each_unrolled(u64 i = 0; i < count; i++) {
		vf scaled = x[i] * inverse;
		vf rounded = vf_select(scaled > 32767.0f, vf_set1(32767), scaled) + ROUNDER;

		integers[i] = (vu)rounded & 0xffff;
		x[i] = (scaled - (rounded - ROUNDER)) * unit;
	}
	for_each_unrolled(u64 i = 0; i < count / 2; i++)
		vf_store(line->pairs[i] + lane, (vf)(integers[i] | integers[count / 2 + i] << 16));
	vf_store(line->units + lane, vf_select(exponent == 255, vf_set1(__builtin_nanf("")), unit));
}

/* Make the lines of one row of a, for words of @per_word weights. */
NPU_INLINE void load_a(const struct npu_gemm_unit *unit, u64 row, u64 per_word)
{
	const struct npu_gemm_matrix *a = &unit->gemm->matrices[NPU_GEMM_A];
	const u64 per_line = TILE * per_word, rest = unit->depth % per_line,
		  whole = unit->depth - rest;
	const u8 *from = unit->data[NPU_GEMM_A] + row * a->row.step;
	float *plain = unit->scratch->lanes, *turned = unit->scratch->row;

	npu_row_load(plain, from, a->dtype, a->col.step, whole);
	__builtin_memset(plain + whole, 0, per_line * sizeof(float));
	npu_row_load(plain + whole + per_line - rest, from + (rest ? whole : 0) * a->col.step,
		     a->dtype, a->col.step, rest);
	for (u64 line = 0; line * per_line < unit->depth; line++, plain += per_line) {
		for (u64 i = 0; i < per_word * 4; i += 4) {
			u64 word = i / per_word * 4, first = i % per_word;
			vf4 square[4];

			for_each_unrolled(u64 j = 0; j < 4; j++)
				square[j] = vf4_load(plain + (word + j) * per_word + first);
			vf4_transpose(square);
			for_each_unrolled(u64 j = 0; j < 4; j++)
				vf4_store(turned + (first + j) * TILE + word, square[j]);
		}
		for (u64 lane = 0; lane < TILE; lane += VF_LANES) {
			vf x[8];

			for_each_unrolled(u64 i = 0; i < per_word; i++)
				x[i] = vf_load(turned + i * TILE + lane);
			for (u64 term = 0; term < nr_terms(unit); term++)
				round_lanes(lines_of(unit, row, term) + line, lane, x, per_word);
		}
	}
}

/* Leave one scale for each run of @count columns, column by column. */
static void load_scales(const struct npu_gemm_unit *unit, u64 col, u64 count)
{
	const struct npu_cmd_quantized_matmul *cmd = unit->plan->command;
	struct quantized_scratch *own = (void *)unit->scratch->spare;
	const u64 nr_runs = unit->depth / RUN;
	struct npu_view view = npu_quantized_scales(unit, 0, col);

	if (cmd->group <= RUN) {
		npu_move_in(own->scales, &view, nr_runs, count, &own->move);
		/* Where they follow each other, fetch those of the next columns meanwhile. */
		if (unit->col + col + 2 * count <= unit->gemm->n &&
		    view.pitch == nr_runs * view.step)
			for (u64 i = 0; i < count * npu_min(view.pitch, 8ULL * LINE); i += LINE)
				__builtin_prefetch(view.data + count * view.pitch + i);
		return;
	}
	for (u64 run = 0; run < nr_runs; run++) {
		if (!run || (unit->k + run * RUN) % cmd->group == 0) {
			view = npu_quantized_scales(unit, run * RUN, col);
			npu_row_load(unit->scratch->row, view.data, view.dtype, view.pitch, count);
		}
		for (u64 i = 0; i < count; i++)
			own->scales[i * nr_runs + run] = unit->scratch->row[i];
	}
}

/* The scale of each lane of a vector whose first word is word @first of a line. */
NPU_INLINE vf spread_scales(const float *scales, u64 first, u32 bits)
{
	const u64 run_words = RUN * bits / 32;
	vf spread = vf_set1(scales[first / run_words]);

	for_each_unrolled(u64 lane = run_words; lane < VF_LANES; lane += run_words)
		spread = vf_select(vi_first(lane), spread,
				   vf_set1(scales[(first + lane) / run_words]));
	return spread;
}

/* Add the line at @b to @totals. Its first @repeated words add -0, which changes no total. */
NPU_INLINE void add_line(vf *totals, const struct quantized_line *line, const u8 *b,
			 const float *scales, u64 repeated, u32 bits)
{
	for_each_unrolled(u64 v = 0; v < VF_PARTS; v++) {
		const u64 lane = v * VF_LANES;
		vf scale = spread_scales(scales, lane, bits);
		vi sum = {};

		if (lane + VF_LANES <= repeated)
			continue;
		if (repeated)
			scale = vf_select(vi_first((s32)(repeated - lane)), vf_set1(-0.0f), scale);
		for_each_unrolled(u64 i = 0; i < 16 / bits; i++) {
			vs top = (vs)vf_load(b + v * sizeof(vf)) << (16 - (i + 1) * bits);

			sum += vi_dot_pairs((vu)((signed_halves)top >> (16 - bits)),
					    (vu)vf_load(line->pairs[i] + lane));
		}
		totals[v] = vf_fma(__builtin_convertvector(sum, vf),
				   vf_load(line->units + lane) * scale, totals[v]);
	}
}

/* Leave the lanes of one row and @count columns from @col on, for the core to fold. */
NPU_INLINE void dot_columns(const struct npu_gemm_unit *unit, u64 row, u64 col, u64 count, u32 bits)
{
	const struct quantized_scratch *own = (const void *)unit->scratch->spare;
	const u64 step = unit->gemm->matrices[NPU_GEMM_B].col.step, nr_runs = unit->depth / RUN;
	const u64 bytes = nr_runs * RUN * bits / 8, nr_lines = bytes / LINE, rest = bytes % LINE;
	const u64 line_runs = LINE * 8 / bits / RUN, terms = nr_terms(unit), rows = unit->rows;
	/* Even a prefetch stays inside b. */
	const u64 ahead = npu_min(AHEAD_BYTES, (unit->gemm->n - unit->col - col - count) * step);
	const struct quantized_line *const both[] = { lines_of(unit, row, 0),
						      lines_of(unit, row, 1) };
	float *lanes = unit->scratch->lanes + row * TILE;
	const u8 *first = unit->data[NPU_GEMM_B] + col * step;

	for (u64 c = 0; c < count; c++) {
		const float *scales = own->scales + c * nr_runs;
		const u8 *b = first + c * step;
		vf totals[VF_PARTS] = {};

		for (u64 term = 0; term < terms; term++) {
			const struct quantized_line *lines = both[term];

			for (u64 i = 0; i < nr_lines; i++) {
				__builtin_prefetch(b + i * LINE + ahead);
				add_line(totals, lines + i, b + i * LINE, scales + i * line_runs, 0,
					 bits);
			}
			if (!rest)
				continue;
			__builtin_prefetch(b + nr_lines * LINE + ahead);
			add_line(totals, lines + nr_lines, b + bytes - LINE,
				 scales + nr_runs - line_runs, (LINE - rest) / sizeof(u32), bits);
		}
		for_each_unrolled(u64 v = 0; v < VF_PARTS; v++)
			vf_store(lanes + c * rows * TILE + v * VF_LANES, totals[v]);
	}
}

NPU_INLINE void dot_unit(const struct npu_gemm_unit *unit, u32 bits)
{
	for (u64 row = 0; !unit->a_kept && row < unit->rows; row++)
		load_a(unit, row, 32 / bits);
	for (u64 col = 0; col < unit->cols; col += CHUNK_COLS) {
		u64 count = npu_min(unit->cols - col, CHUNK_COLS);

		load_scales(unit, col, count);
		for (u64 row = 0; row < unit->rows; row++)
			dot_columns(unit, row, col, count, bits);
		npu_gemm_fold(unit, col, count);
	}
}

void npu_quantized_dots(const struct npu_gemm_unit *unit)
{
	if (unit->gemm->problem.b_bits == 8)
		dot_unit(unit, 8);
	else
		dot_unit(unit, 4);
}
